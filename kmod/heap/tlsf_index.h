/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The index of free blocks: a list for each range of sizes, and a bitmap of
 * the lists that have any. Class 0 covers the sizes below TLSF_SMALLEST_CLASS
 * and each later class one doubling, in TLSF_SUBDIVISIONS lists of equal width.
 * The last list also takes all larger sizes.
 */
#ifndef TLSF_INDEX_H
#define TLSF_INDEX_H

#include "tlsf_block.h"

#define TLSF_SUB_BITS	((unsigned int)__builtin_ctz(TLSF_SUBDIVISIONS))
#define TLSF_STEP_BITS	((unsigned int)__builtin_ctz(TLSF_SMALLEST_CLASS) - TLSF_SUB_BITS)
#define TLSF_NO_LIST	((size_t)TLSF_LISTS)

static TLSF_INLINE size_t tlsf_list_of(size_t size)
{
	size_t shift, list;

	if (size < 2 * TLSF_SMALLEST_CLASS)
		return size >> TLSF_STEP_BITS;
	shift = tlsf_top_bit(size) - TLSF_SUB_BITS;
	list = ((shift - TLSF_STEP_BITS) << TLSF_SUB_BITS) + (size >> shift);
	return tlsf_likely(list < TLSF_LISTS) ? list : TLSF_LISTS - 1;
}

/* The least size on a list that tlsf_list_of() gave. */
static TLSF_INLINE size_t tlsf_list_floor(size_t list)
{
	size_t order = list >> TLSF_SUB_BITS;

	if (!order)
		return list << TLSF_STEP_BITS;
	return (TLSF_SUBDIVISIONS + list % TLSF_SUBDIVISIONS) << (order - 1 + TLSF_STEP_BITS);
}

#if TLSF_MAP_WORDS > 1
static TLSF_INLINE unsigned long tlsf_summary(const struct tlsf_heap *heap)
{
	return heap->summary;
}

static TLSF_INLINE void tlsf_flip_summary(struct tlsf_heap *heap, size_t word)
{
	heap->summary ^= 1UL << word;
}
#else
static TLSF_INLINE unsigned long tlsf_summary(const struct tlsf_heap *heap)
{
	return heap->map[0] != 0;
}

static TLSF_INLINE void tlsf_flip_summary(struct tlsf_heap *heap, size_t word)
{
	(void)heap;
	(void)word;
}
#endif

/* The first list after @list that has blocks, or TLSF_NO_LIST. */
static TLSF_INLINE size_t tlsf_list_after(const struct tlsf_heap *heap, size_t list)
{
	size_t word = list / TLSF_LONG_BITS;
	unsigned long bits = heap->map[word] >> list % TLSF_LONG_BITS >> 1;

	if (bits)
		return list + 1 + tlsf_low_bit(bits);
	bits = tlsf_summary(heap) >> word >> 1;
	if (!bits)
		return TLSF_NO_LIST;
	word += 1 + tlsf_low_bit(bits);
	return word * TLSF_LONG_BITS + tlsf_low_bit(heap->map[word]);
}

/* The size of the tail or of the first block on the last list in use, if larger. */
static TLSF_INLINE size_t tlsf_largest_block(const struct tlsf_heap *heap)
{
	size_t word, list, size = 0;

	if (tlsf_summary(heap)) {
		word = tlsf_top_bit(tlsf_summary(heap));
		list = word * TLSF_LONG_BITS + tlsf_top_bit(heap->map[word]);
		size = tlsf_free_size(tlsf_at(heap, heap->head[list]));
	}
	return TLSF_AT_LEAST(size, tlsf_tail_size(heap));
}

static TLSF_INLINE tlsf_link_t tlsf_head_link(size_t list)
{
	return (tlsf_link_t)(2 * list);
}

static TLSF_INLINE bool tlsf_is_head_link(tlsf_link_t prev)
{
	return !(prev & 1);
}

static TLSF_INLINE size_t tlsf_head_list(tlsf_link_t prev)
{
	return (size_t)prev / 2;
}

/* Makes a free block of @size at @at, and gives its list. The next block is not told. */
static TLSF_INLINE size_t tlsf_enlist(struct tlsf_heap *heap, tlsf_off_t at, size_t size)
{
	struct tlsf_block *block = tlsf_at(heap, at);
	size_t list, word;
	tlsf_link_t next;

	tlsf_write_free(block, size);
	if (size < TLSF_MIN_BLOCK)
		return 0;
	list = tlsf_list_of(size);
	next = heap->head[list];
	heap->head[list] = (tlsf_link_t)at;
	block->next = next;
	block->prev = tlsf_head_link(list);
	if (next) {
		tlsf_at(heap, next)->prev = (tlsf_link_t)at;
		return list;
	}
	word = list / TLSF_LONG_BITS;
	if (tlsf_unlikely(!heap->map[word]))
		tlsf_flip_summary(heap, word);
	heap->map[word] |= 1UL << list % TLSF_LONG_BITS;
	return list;
}

/* Takes the first block off @list; @next is its link, which has been checked. */
static TLSF_INLINE void tlsf_behead(struct tlsf_heap *heap, size_t list, tlsf_link_t next)
{
	size_t word = list / TLSF_LONG_BITS;

	heap->head[list] = next;
	if (next) {
		tlsf_at(heap, next)->prev = tlsf_head_link(list);
		return;
	}
	heap->map[word] &= ~(1UL << list % TLSF_LONG_BITS);
	if (tlsf_unlikely(!heap->map[word]))
		tlsf_flip_summary(heap, word);
}

/* Takes a free block, which tlsf_check_free() has passed, off its list if it has one. */
static TLSF_INLINE void tlsf_unlist(struct tlsf_heap *heap, tlsf_off_t at)
{
	const struct tlsf_block *block = tlsf_at(heap, at);
	tlsf_link_t next, prev;

	if (tlsf_free_size(block) < TLSF_MIN_BLOCK)
		return;
	next = block->next;
	prev = block->prev;
	if (tlsf_is_head_link(prev)) {
		tlsf_behead(heap, tlsf_head_list(prev), next);
		return;
	}
	tlsf_at(heap, prev)->next = next;
	if (next)
		tlsf_at(heap, next)->prev = prev;
}

static TLSF_INLINE bool tlsf_next_link_ok(const struct tlsf_heap *heap, tlsf_off_t at)
{
	tlsf_link_t next = tlsf_at(heap, at)->next, back;

	return !next || tlsf_likely(tlsf_in_bounds(heap, next) &&
				    TLSF_PEEK(back, &tlsf_at(heap, next)->prev) && back == at);
}

static TLSF_INLINE bool tlsf_prev_link_ok(const struct tlsf_heap *heap, tlsf_off_t at)
{
	tlsf_link_t prev = tlsf_at(heap, at)->prev, back;

	if (tlsf_is_head_link(prev))
		return tlsf_likely(prev >= 0 && prev < tlsf_head_link(TLSF_LISTS) &&
				   heap->head[tlsf_head_list(prev)] == at);
	return tlsf_likely(tlsf_in_bounds(heap, prev) &&
			   TLSF_PEEK(back, &tlsf_at(heap, prev)->next) && back == at);
}

/* Whether the size and the links of a free block may drive writes. */
static TLSF_INLINE enum tlsf_status tlsf_check_free(const struct tlsf_heap *heap, tlsf_off_t at)
{
	const struct tlsf_block *block = tlsf_at(heap, at);

	if (tlsf_unlikely(!tlsf_free_header_ok(block)))
		return TLSF_BAD_TAG;
	if (tlsf_free_size(block) >= TLSF_MIN_BLOCK &&
	    tlsf_unlikely(!tlsf_next_link_ok(heap, at) || !tlsf_prev_link_ok(heap, at)))
		return TLSF_BAD_LINK;
	return TLSF_OK;
}

#endif /* TLSF_INDEX_H */

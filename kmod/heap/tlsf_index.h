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
	shift = tlsf_shift(tlsf_top_bit(size) - TLSF_SUB_BITS);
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
	heap->summary ^= 1UL << tlsf_shift(word);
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
	unsigned long bits = heap->map[word] >> tlsf_shift(list) >> 1;

	if (bits)
		return list + 1 + tlsf_low_bit(bits);
	bits = tlsf_summary(heap) >> tlsf_shift(word) >> 1;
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

/* Whether a bounded allocation is sure of a block of @size. */
static TLSF_INLINE bool tlsf_has_block(const struct tlsf_heap *heap, size_t size)
{
	return tlsf_tail_size(heap) >= size || tlsf_largest_block(heap) >= size;
}

static TLSF_INLINE bool tlsf_heap_promoted(const struct tlsf_heap *heap)
{
	return heap->recent;
}

/* Even, unlike an offset, and not 0, so that a block's two links always differ. */
static TLSF_INLINE tlsf_link_t tlsf_head_link(size_t list)
{
	return (tlsf_link_t)(2 * list + 2);
}

static TLSF_INLINE bool tlsf_is_head_link(tlsf_link_t prev)
{
	return !(prev & 1);
}

static TLSF_INLINE size_t tlsf_head_list(tlsf_link_t prev)
{
	return (size_t)prev / 2 - 1;
}

/* Makes @block a free block, first on @list, which is that of @size. */
static TLSF_INLINE void tlsf_push(struct tlsf_heap *heap, size_t list, struct tlsf_block *block,
				  size_t size)
{
	tlsf_link_t next = heap->head[list], at = (tlsf_link_t)tlsf_offset(heap, block);
	size_t word = list / TLSF_LONG_BITS;

	heap->head[list] = at;
	tlsf_write_listed(block, size, next, tlsf_head_link(list));
	if (next) {
		tlsf_change_prev(tlsf_at(heap, next), tlsf_head_link(list), at);
		return;
	}
	if (tlsf_unlikely(!heap->map[word]))
		tlsf_flip_summary(heap, word);
	heap->map[word] |= 1UL << tlsf_shift(list);
}

/* Makes @block a free block of @size. The block after it is not told. */
static TLSF_INLINE void tlsf_enlist(struct tlsf_heap *heap, struct tlsf_block *block, size_t size)
{
	if (size < TLSF_MIN_BLOCK)
		tlsf_write_unlisted(block, size);
	else
		tlsf_push(heap, tlsf_list_of(size), block, size);
}

/* Takes off @list its first block, whose link @next has been checked. */
static TLSF_INLINE void tlsf_behead(struct tlsf_heap *heap, size_t list, tlsf_link_t next)
{
	size_t word = list / TLSF_LONG_BITS;

	if (next) {
		tlsf_change_prev(tlsf_at(heap, next), heap->head[list], tlsf_head_link(list));
		heap->head[list] = next;
		return;
	}
	heap->head[list] = 0;
	heap->map[word] &= ~(1UL << tlsf_shift(list));
	if (tlsf_unlikely(!heap->map[word]))
		tlsf_flip_summary(heap, word);
}

/* Takes a free block, which tlsf_free_ok() has passed, off its list if it has one. */
static TLSF_INLINE void tlsf_unlist(struct tlsf_heap *heap, const struct tlsf_block *block)
{
	tlsf_link_t next, prev, at;

	if (!tlsf_is_listed(block))
		return;
	next = block->next;
	prev = block->prev;
	if (tlsf_is_head_link(prev)) {
		tlsf_behead(heap, tlsf_head_list(prev), next);
		return;
	}
	at = (tlsf_link_t)tlsf_offset(heap, block);
	tlsf_change_next(tlsf_at(heap, prev), at, next);
	if (next)
		tlsf_change_prev(tlsf_at(heap, next), at, prev);
}

#endif /* TLSF_INDEX_H */

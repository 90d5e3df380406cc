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

/* The first two classes have lists of the same width. */
#define TLSF_LINEAR_LIMIT	((size_t)2 * TLSF_SMALLEST_CLASS)

/* The least size on a list beyond the first class. The last list's may be out of any reach. */
#define TLSF_FLOOR(one, list)	((one) * (TLSF_SUBDIVISIONS + (list) % TLSF_SUBDIVISIONS) << \
				 ((list) / TLSF_SUBDIVISIONS - 1 + TLSF_STEP_BITS))
#define TLSF_LAST_FLOOR		((size_t)TLSF_AT_MOST(TLSF_FLOOR(1ULL, TLSF_LISTS - 1), \
						      TLSF_MAX_REGION))
#define TLSF_AT_MOST(a, b)	((a) < (b) ? (a) : (b))

/* Whether @size has a list to itself. */
static TLSF_INLINE bool tlsf_has_own_list(size_t size)
{
	return (TLSF_GRAIN >> TLSF_STEP_BITS) != 0 && size < TLSF_LINEAR_LIMIT;
}

static TLSF_INLINE size_t tlsf_linear_list(size_t size)
{
	return size >> TLSF_STEP_BITS & (2 * TLSF_SUBDIVISIONS - 1);
}

static TLSF_INLINE size_t tlsf_list_of(size_t size)
{
	size_t shift;

	if (size < TLSF_LINEAR_LIMIT)
		return tlsf_linear_list(size);
	if (tlsf_unlikely(size >= TLSF_LAST_FLOOR)) {
		tlsf_opaque();	/* a branch is cheaper than a conditional move */
		return TLSF_LISTS - 1;
	}
	shift = tlsf_top_bit(size) - TLSF_SUB_BITS;
	return (shift << TLSF_SUB_BITS) + (size >> tlsf_shift(shift)) -
	       (TLSF_STEP_BITS << TLSF_SUB_BITS);
}

/* The least size on a list that tlsf_list_of() gave. */
static TLSF_INLINE size_t tlsf_list_floor(size_t list)
{
	return list < TLSF_SUBDIVISIONS ? list << TLSF_STEP_BITS : TLSF_FLOOR((size_t)1, list);
}

/* No search needs the first word's bit. It means nothing, so small blocks can leave it alone. */
#if TLSF_MAP_WORDS > 1
static TLSF_INLINE unsigned long tlsf_summary(const struct tlsf_heap *heap)
{
	return heap->summary;
}

static TLSF_INLINE void tlsf_set_summary(struct tlsf_heap *heap, unsigned long summary)
{
	heap->summary = summary;
}
#else
static TLSF_INLINE unsigned long tlsf_summary(const struct tlsf_heap *heap)
{
	(void)heap;
	return 0;
}

static TLSF_INLINE void tlsf_set_summary(struct tlsf_heap *heap, unsigned long summary)
{
	(void)heap;
	(void)summary;
}
#endif

/* Through a pointer, gcc folds the array's offset into the access. */
static TLSF_INLINE tlsf_link_t *tlsf_head(struct tlsf_heap *heap, size_t list)
{
	tlsf_link_t (*heads)[TLSF_LISTS] = &heap->head;

	return &TLSF_ELEMENT(*heads, list);
}

/* A word with one bit clear. As a rotation, it takes an instruction less. */
static TLSF_INLINE unsigned long tlsf_all_but(size_t bit)
{
	return ~1UL << tlsf_shift(bit) | ~1UL >> tlsf_shift(-bit);
}

static TLSF_INLINE void tlsf_mark(struct tlsf_heap *heap, size_t list)
{
	size_t word = list / TLSF_LONG_BITS;

	TLSF_ELEMENT(heap->map, word) |= 1UL << tlsf_shift(list);
	if (tlsf_known(!word))
		return;
	tlsf_set_summary(heap, tlsf_summary(heap) | 1UL << tlsf_shift(word));
}

static TLSF_INLINE void tlsf_unmark(struct tlsf_heap *heap, size_t list)
{
	size_t word = list / TLSF_LONG_BITS;
	unsigned long *bits = &TLSF_ELEMENT(heap->map, word);

	*bits &= tlsf_all_but(list);
	if (!tlsf_known(!word) && !*bits)
		tlsf_set_summary(heap, tlsf_summary(heap) & tlsf_all_but(word));
}

/* The first list after @list that has blocks, or TLSF_NO_LIST. */
static TLSF_INLINE size_t tlsf_list_after(const struct tlsf_heap *heap, size_t list)
{
	size_t word = list / TLSF_LONG_BITS;
	unsigned long bits = TLSF_ELEMENT(heap->map, word) & -2UL << tlsf_shift(list);

	if (!bits) {
		bits = tlsf_summary(heap) & -2UL << tlsf_shift(word);
		if (!bits)
			return TLSF_NO_LIST;
		word = tlsf_low_bit(bits);
		bits = TLSF_ELEMENT(heap->map, word);
	}
	return word * TLSF_LONG_BITS + tlsf_low_bit(bits);
}

/* The size of the first block on the last list in use, or 0. */
static TLSF_INLINE size_t tlsf_largest_listed(const struct tlsf_heap *heap)
{
	size_t word = tlsf_top_bit(tlsf_summary(heap) | 1), list;

	if (!TLSF_ELEMENT(heap->map, word))
		return 0;
	list = word * TLSF_LONG_BITS + tlsf_top_bit(TLSF_ELEMENT(heap->map, word));
	return tlsf_free_size(tlsf_at(heap, TLSF_ELEMENT(heap->head, list)));
}

/* The most that a bounded allocation is sure of. */
static TLSF_INLINE size_t tlsf_largest_block(const struct tlsf_heap *heap)
{
	size_t listed = tlsf_largest_listed(heap);

	return TLSF_AT_LEAST(listed, tlsf_remainder_size(heap));
}

static TLSF_INLINE bool tlsf_has_block(const struct tlsf_heap *heap, size_t size)
{
	return tlsf_remainder_size(heap) >= size || tlsf_largest_listed(heap) >= size;
}

static TLSF_INLINE bool tlsf_heap_promoted(const struct tlsf_heap *heap)
{
	return heap->promoted;
}

/*
 * The back link of a list's first block. It is even, unlike an offset, and not 0, so
 * that a block's two links always differ. Only coarse lists make use of list 0.
 */
#define TLSF_HEAD_BIAS (TLSF_STEP_BITS > 3)

static TLSF_INLINE tlsf_link_t tlsf_head_link(size_t list)
{
	return (tlsf_link_t)(8 * (list + TLSF_HEAD_BIAS));
}

static TLSF_INLINE bool tlsf_is_head_link(tlsf_off_t prev)
{
	return !(prev & 1);
}

static TLSF_INLINE size_t tlsf_head_list(tlsf_off_t prev)
{
	return (size_t)prev / 8 - TLSF_HEAD_BIAS;
}

static TLSF_INLINE void tlsf_link(struct tlsf_heap *heap, size_t list, tlsf_link_t head,
				  struct tlsf_block *block, tlsf_off_t at, size_t size)
{
	tlsf_off_t next = *tlsf_head(heap, list);

	*tlsf_head(heap, list) = (tlsf_link_t)at;
	tlsf_write_links(block, size, (tlsf_link_t)next, head);
	if (next)
		tlsf_change_prev(tlsf_at(heap, next), head, (tlsf_link_t)at);
	else
		tlsf_mark(heap, list);
}

/* Makes @block, which is at @at, a free block of a @size below TLSF_LINEAR_LIMIT. */
static TLSF_INLINE void tlsf_push_linear(struct tlsf_heap *heap, struct tlsf_block *block,
					 tlsf_off_t at, size_t size)
{
	size_t list = tlsf_linear_list(size);

	tlsf_write_free_size(block, size);
	/* By default the size is the back link too, and the two cancel out of the seal. */
	tlsf_link(heap, list, TLSF_STEP_BITS == 3 ? (tlsf_link_t)size : tlsf_head_link(list), block,
		  at, size);
}

/* The same for any size, even 0. The block after it is not told. */
static TLSF_INLINE void __tlsf_enlist(struct tlsf_heap *heap, tlsf_off_t at, size_t size)
{
	struct tlsf_block *block = tlsf_at(heap, at);
	size_t list;

	if (size >= TLSF_LINEAR_LIMIT) {
		tlsf_write_free_size(block, size);
		tlsf_opaque();
		list = tlsf_list_of(size);
		tlsf_link(heap, list, tlsf_head_link(list), block, at, size);
	} else if (size >= TLSF_MIN_BLOCK) {
		tlsf_push_linear(heap, block, at, size);
	} else if (size) {
		tlsf_write_unlisted(block, size);
	}
}

/* Takes off @list its first @block, at @at, whose seal has been checked. */
static TLSF_INLINE void tlsf_pop(struct tlsf_heap *heap, size_t list,
				 const struct tlsf_block *block, tlsf_off_t at)
{
	tlsf_off_t next = block->next;
	tlsf_link_t head = block->prev;

	*tlsf_head(heap, list) = (tlsf_link_t)next;
	if (next)
		tlsf_change_prev(tlsf_at(heap, next), (tlsf_link_t)at, head);
	else
		tlsf_unmark(heap, list);
}

/* The same, for any block of any list. */
static TLSF_INLINE void tlsf_unlink(struct tlsf_heap *heap, const struct tlsf_block *block,
				    tlsf_off_t at)
{
	tlsf_off_t next = block->next, prev = block->prev;

	if (tlsf_is_head_link(prev)) {
		*tlsf_head(heap, tlsf_head_list(prev)) = (tlsf_link_t)next;
		if (!next) {
			tlsf_unmark(heap, tlsf_head_list(prev));
			return;
		}
	} else {
		tlsf_change_next(tlsf_at(heap, prev), at, next);
		if (!next)
			return;
	}
	tlsf_change_prev(tlsf_at(heap, next), at, prev);
}

/* Takes a free block, which tlsf_free_ok() has passed, off its list if it has one. */
static TLSF_INLINE void tlsf_unlist(struct tlsf_heap *heap, const struct tlsf_block *block,
				    tlsf_off_t at)
{
	if (tlsf_is_listed(block))
		tlsf_unlink(heap, block, at);
}

#endif /* TLSF_INDEX_H */

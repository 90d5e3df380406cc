/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The steps that allocation and freeing are made of, for ports that put a lock
 * around each. Sizes here are block sizes, from tlsf_size_for(). A step that
 * meets corruption changes nothing, fails, and sets the heap's damage.
 */
#ifndef TLSF_ALLOC_H
#define TLSF_ALLOC_H

#include "tlsf_index.h"

/* Blocks that a bounded allocation tries on one list. */
#define TLSF_PROBES	4

/* How far an exhaustive search has come. It uses the heap's cursor. */
struct tlsf_search {
	size_t size;
	size_t align;
	size_t list;		/* TLSF_NO_LIST once every candidate has failed */
	tlsf_off_t at;		/* the next candidate, or 0 for the first on @list */
};

/* These return a payload, and do not count a failure. Ports use the two below. */
void *__tlsf_block_alloc(struct tlsf_heap *heap, size_t size);
void *__tlsf_block_alloc_aligned(struct tlsf_heap *heap, size_t size, size_t align);

static TLSF_INLINE struct tlsf_block *tlsf_block_or_null(const void *ptr)
{
	if (tlsf_unlikely(!ptr))
		return NULL;
	tlsf_assume(tlsf_block_of(ptr));
	return tlsf_block_of(ptr);
}

static TLSF_INLINE struct tlsf_block *tlsf_block_alloc(struct tlsf_heap *heap, size_t size)
{
	return tlsf_block_or_null(__tlsf_block_alloc(heap, size));
}

static TLSF_INLINE struct tlsf_block *tlsf_block_alloc_aligned(struct tlsf_heap *heap, size_t size,
							       size_t align)
{
	if (align <= TLSF_GRAIN)
		return tlsf_block_alloc(heap, size);
	return tlsf_block_or_null(__tlsf_block_alloc_aligned(heap, size, align));
}

/* One block of a multiple of @size, up to @most, from where one of @least fits best. */
struct tlsf_block *tlsf_block_alloc_run(struct tlsf_heap *heap, size_t size, size_t least,
					size_t most);

/* Tries one free block. */
struct tlsf_block *tlsf_search_step(struct tlsf_heap *heap, struct tlsf_search *search);
struct tlsf_block *tlsf_block_search(struct tlsf_heap *heap, size_t size, size_t align);

/* Frees a used block in any state, which the caller has checked. */
enum tlsf_status tlsf_block_free(struct tlsf_heap *heap, struct tlsf_block *block);

/* Frees the last @size bytes of a used block, from @rest on. */
enum tlsf_status tlsf_block_free_rest(struct tlsf_heap *heap, tlsf_off_t rest, size_t size);

/* Makes the @size bytes at @at a free block. Its neighbours are not told. Returns TLSF_OK. */
enum tlsf_status tlsf_enlist(struct tlsf_heap *heap, tlsf_off_t at, size_t size);

/* The halves of tlsf_block_resize(). To extend takes a block that free space follows. */
enum tlsf_status tlsf_block_shorten(struct tlsf_heap *heap, struct tlsf_block *block, size_t size);
enum tlsf_status tlsf_block_extend(struct tlsf_heap *heap, struct tlsf_block *block, size_t size);

/*
 * Grows a block backwards, to at least @size, and returns its new header. The
 * caller then moves the payload down, and trims with tlsf_block_resize().
 */
struct tlsf_block *tlsf_claim_before(struct tlsf_heap *heap, struct tlsf_block *block,
				     size_t size);

static inline void tlsf_search_start(struct tlsf_search *search, size_t size, size_t align)
{
	search->size = size;
	search->align = align;
	search->list = tlsf_list_of(size);
	search->at = 0;
}

static TLSF_INLINE void tlsf_count_used(struct tlsf_heap *heap, size_t size)
{
	heap->used += (tlsf_count_t)size;
	if (heap->used > heap->peak)
		heap->peak = heap->used;
}

static TLSF_INLINE bool tlsf_is_remainder(const struct tlsf_heap *heap, tlsf_off_t at)
{
	return (tlsf_link_t)at == heap->remainder;
}

/* Makes the free space from @start to @end the remainder. The caller lists the old one. */
static TLSF_INLINE size_t tlsf_swap_remainder(struct tlsf_heap *heap, tlsf_off_t start,
					      tlsf_off_t end, tlsf_off_t *old)
{
	size_t size = tlsf_remainder_size(heap);

	*old = heap->remainder;
	heap->remainder = (tlsf_link_t)start;
	heap->remainder_end = (tlsf_link_t)end;
	return size;
}

/* Uses up the first @size bytes of the remainder, which has as many. */
static TLSF_INLINE void tlsf_trim_remainder(struct tlsf_heap *heap, size_t size)
{
	tlsf_off_t start = tlsf_after(heap->remainder, size);

	heap->remainder = (tlsf_link_t)start;
	if (tlsf_likely((tlsf_link_t)start != heap->remainder_end))
		return;
	heap->remainder = 0;
	heap->remainder_end = 0;
	tlsf_set_follows_free(tlsf_at(heap, start), false);
}

/* Changes a used block's size where it is. */
static TLSF_INLINE enum tlsf_status tlsf_block_resize(struct tlsf_heap *heap,
						      struct tlsf_block *block, size_t size)
{
	size_t have = tlsf_size(block);
	struct tlsf_block *next = tlsf_beyond(block, have);

	if (size <= have)
		return size < have ? tlsf_block_shorten(heap, block, size) : TLSF_OK;
	if (!tlsf_is_remainder(heap, tlsf_offset(heap, next)) && !tlsf_is_free(next))
		return TLSF_NO_ROOM;
	return tlsf_block_extend(heap, block, size);
}

/* Finds and checks the free block before @block, if that is not the remainder. Moves *@at to it. */
static TLSF_INLINE enum tlsf_status tlsf_check_before(struct tlsf_heap *heap,
						      const struct tlsf_block *block,
						      tlsf_off_t *at, struct tlsf_block **prev)
{
	if (!tlsf_free_before(heap, block, at, prev))
		return tlsf_damaged(heap, TLSF_BAD_FOOTER);
	return tlsf_free_ok(*prev) ? TLSF_OK : tlsf_damaged(heap, TLSF_BAD_TAG);
}

/* Finds the start of the free space before the block at @at, or @at if there is none. */
static TLSF_INLINE enum tlsf_status tlsf_space_before(struct tlsf_heap *heap, tlsf_off_t at,
						      tlsf_off_t *start)
{
	struct tlsf_block *prev;

	*start = at == heap->remainder_end ? heap->remainder : at;
	if (*start != at || !tlsf_follows_free(tlsf_at(heap, at)))
		return TLSF_OK;
	return tlsf_check_before(heap, tlsf_at(heap, at), start, &prev);
}

/* Withdraws that free space, for a caller that rewrites the header at @end. */
static TLSF_INLINE void tlsf_withdraw(struct tlsf_heap *heap, tlsf_off_t start, tlsf_off_t end)
{
	if (tlsf_is_remainder(heap, start))
		tlsf_trim_remainder(heap, tlsf_distance(start, end));
	else if (start != end)
		tlsf_unlist(heap, tlsf_at(heap, start), start);
}

/* The headers after @start and before @end are gone: moves a cursor that was on one. */
static TLSF_INLINE void tlsf_move_cursor(struct tlsf_heap *heap, tlsf_off_t start, tlsf_off_t end)
{
	if (tlsf_unlikely(heap->cursor) &&
	    tlsf_distance(start, heap->cursor) - 1 < tlsf_distance(start, end))
		heap->cursor = (tlsf_link_t)end;
}

/* The same, for the headers within the @size bytes of @block. */
static TLSF_INLINE void tlsf_absorbed(struct tlsf_heap *heap, const struct tlsf_block *block,
				      size_t size)
{
	tlsf_off_t start = tlsf_offset(heap, block);

	tlsf_move_cursor(heap, start, tlsf_after(start, size));
}

static TLSF_INLINE void *tlsf_count_failure(struct tlsf_heap *heap)
{
	if (heap->failures != (uint32_t)-1)
		heap->failures++;
	return NULL;
}

/* Ends a public call that was to allocate @block. */
static TLSF_INLINE void *tlsf_hand_out(struct tlsf_heap *heap, struct tlsf_block *block)
{
	tlsf_diagnose(heap);
	return tlsf_likely(block) ? tlsf_payload(block) : tlsf_count_failure(heap);
}

#endif /* TLSF_ALLOC_H */

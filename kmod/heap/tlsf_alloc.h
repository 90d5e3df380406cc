/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The steps that allocation and freeing are made of, for ports that put a lock
 * around each. Sizes here are block sizes, from tlsf_size_for(). A step that
 * meets corruption changes nothing, fails, and sets the heap's damage.
 */
#ifndef TLSF_ALLOC_H
#define TLSF_ALLOC_H

#include "tlsf_index.h"

/* How far an exhaustive search has come. It uses the heap's cursor. */
struct tlsf_search {
	size_t size;
	size_t align;
	size_t list;		/* TLSF_NO_LIST once every candidate has failed */
	tlsf_off_t at;		/* the next candidate, or 0 for the first on @list */
};

struct tlsf_block *tlsf_block_alloc(struct tlsf_heap *heap, size_t size);
struct tlsf_block *tlsf_block_alloc_aligned(struct tlsf_heap *heap, size_t size, size_t align);

/* One block of @size times a power of two, up to @most, from where one of @size fits best. */
struct tlsf_block *tlsf_block_alloc_run(struct tlsf_heap *heap, size_t size, size_t most);

/* Tries one free block. */
struct tlsf_block *tlsf_search_step(struct tlsf_heap *heap, struct tlsf_search *search);
struct tlsf_block *tlsf_block_search(struct tlsf_heap *heap, size_t size, size_t align);

/* Frees a used block in any state, which the caller has checked. */
enum tlsf_status tlsf_block_free(struct tlsf_heap *heap, struct tlsf_block *block);

/* Frees @size bytes of a used block's end, at @rest. */
enum tlsf_status tlsf_block_free_rest(struct tlsf_heap *heap, struct tlsf_block *rest, size_t size);

/* Changes a used block's size where it is. */
enum tlsf_status tlsf_block_resize(struct tlsf_heap *heap, struct tlsf_block *block, size_t size);

/*
 * Grows a block backwards, to at least @size, and gives its new header. The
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

/* What is left of a free block starts at @rest, unless @size is 0. */
static TLSF_INLINE void tlsf_leave_rest(struct tlsf_heap *heap, struct tlsf_block *rest,
					size_t size)
{
	if (size)
		tlsf_enlist(heap, rest, size);
	else
		tlsf_set_follows_free(rest, false);
}

/* Finds and checks the free block that @block follows. */
static TLSF_INLINE enum tlsf_status tlsf_check_before(struct tlsf_heap *heap,
						      const struct tlsf_block *block,
						      struct tlsf_block **prev)
{
	if (!tlsf_free_before(heap, block, prev))
		return tlsf_damaged(heap, TLSF_BAD_FOOTER);
	return tlsf_free_ok(*prev) ? TLSF_OK : tlsf_damaged(heap, TLSF_BAD_TAG);
}

static TLSF_INLINE bool tlsf_is_tail(const struct tlsf_heap *heap, const struct tlsf_block *block)
{
	return tlsf_offset(heap, block) == heap->tail;
}

/* The headers within the @size bytes of @block are gone: moves a cursor that was on one. */
static TLSF_INLINE void tlsf_absorbed(struct tlsf_heap *heap, const struct tlsf_block *block,
				      size_t size)
{
	tlsf_off_t start = tlsf_offset(heap, block);

	if (tlsf_unlikely(heap->cursor) && heap->cursor != start &&
	    tlsf_distance(start, heap->cursor) < size)
		heap->cursor = (tlsf_link_t)tlsf_after(start, size);
}

/* Ends a public call that was to allocate @block. */
static TLSF_INLINE void *tlsf_hand_out(struct tlsf_heap *heap, struct tlsf_block *block)
{
	tlsf_diagnose(heap);
	if (tlsf_likely(block))
		return tlsf_payload(block);
	if (heap->failures != (tlsf_tally_t)-1)
		heap->failures++;
	return NULL;
}

#endif /* TLSF_ALLOC_H */

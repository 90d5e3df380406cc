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

struct tlsf_block *tlsf_take(struct tlsf_heap *heap, size_t size);
struct tlsf_block *tlsf_take_aligned(struct tlsf_heap *heap, size_t size, size_t align);

/* One block of @size times a power of two, up to @most, from where one of @size fits best. */
struct tlsf_block *tlsf_take_run(struct tlsf_heap *heap, size_t size, size_t most);

/* Tries one free block. */
struct tlsf_block *tlsf_search_step(struct tlsf_heap *heap, struct tlsf_search *search);
struct tlsf_block *tlsf_take_any(struct tlsf_heap *heap, size_t size, size_t align);

/* Frees a used block in any state, which the caller has checked. */
enum tlsf_status tlsf_give(struct tlsf_heap *heap, struct tlsf_block *block);

/* Frees the bytes from @start to @end, which no free block comes before. */
enum tlsf_status tlsf_give_span(struct tlsf_heap *heap, tlsf_off_t start, tlsf_off_t end);

/* Changes a used block's size where it is. */
enum tlsf_status tlsf_stretch(struct tlsf_heap *heap, struct tlsf_block *block, size_t size);

/*
 * Grows a block backwards, to at least @size, and gives its new header. The
 * caller then moves the payload down, and trims with tlsf_stretch().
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

/* A free block now starts at @at, or is used up if @rest is 0. */
static TLSF_INLINE void tlsf_leave_rest(struct tlsf_heap *heap, tlsf_off_t at, size_t rest)
{
	if (rest)
		tlsf_enlist(heap, at, rest);
	else
		tlsf_set_follows_free(tlsf_at(heap, at), false);
}

/* Finds and checks the free block that the block at @at follows. */
static TLSF_INLINE enum tlsf_status tlsf_check_before(struct tlsf_heap *heap, tlsf_off_t at,
						      tlsf_off_t *start)
{
	enum tlsf_status status = tlsf_free_before(heap, at, start) ?
				  tlsf_check_free(heap, *start) : TLSF_BAD_FOOTER;

	return tlsf_unlikely(status) ? tlsf_damaged(heap, status) : TLSF_OK;
}

/* The headers between @start and @end are gone: moves a cursor that was on one. */
static TLSF_INLINE void tlsf_absorbed(struct tlsf_heap *heap, tlsf_off_t start, tlsf_off_t end)
{
	if (tlsf_unlikely(heap->cursor > start && heap->cursor < end))
		heap->cursor = (tlsf_link_t)end;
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

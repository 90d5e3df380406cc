// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Freeing a block, and merging it with its neighbours. */
#include "tlsf_alloc.h"

/*
 * Frees from @at to @end. If @start is below @at, a free block that has been
 * checked lies between them.
 */
static TLSF_INLINE enum tlsf_status release(struct tlsf_heap *heap, tlsf_off_t start,
					    tlsf_off_t at, tlsf_off_t end, bool joins_previous)
{
	struct tlsf_block *next = tlsf_at(heap, end);
	bool rewinds = end == heap->tail;
	bool joins_next = !rewinds && tlsf_is_free(next);
	enum tlsf_status status = joins_next ? tlsf_check_free(heap, end) : TLSF_OK;

	if (tlsf_unlikely(status))
		return tlsf_damaged(heap, status);
	heap->used -= (tlsf_count_t)tlsf_distance(at, end);
	if (joins_previous)
		tlsf_unlist(heap, start);
	if (joins_previous || rewinds)
		tlsf_wipe(tlsf_at(heap, at));
	if (rewinds) {
		heap->tail = (tlsf_link_t)start;
		tlsf_absorbed(heap, start, heap->tail_end);
		return TLSF_OK;
	}
	if (joins_next) {
		tlsf_unlist(heap, end);
		end = tlsf_after(end, tlsf_free_size(next));
	} else {
		tlsf_set_follows_free(next, true);
	}
	if (joins_previous || joins_next)
		tlsf_absorbed(heap, start, end);
	heap->recent = (tlsf_list_t)(tlsf_enlist(heap, start, tlsf_distance(start, end)) + 1);
	return TLSF_OK;
}

static TLSF_INLINE enum tlsf_status give(struct tlsf_heap *heap, struct tlsf_block *block,
					 size_t size)
{
	tlsf_off_t start, at = tlsf_offset(heap, block), end = tlsf_after(at, size);
	enum tlsf_status status;

	if (!tlsf_follows_free(block))
		return release(heap, at, at, end, false);
	status = tlsf_check_before(heap, at, &start);
	return status ? status : release(heap, start, at, end, true);
}

enum tlsf_status tlsf_give(struct tlsf_heap *restrict heap, struct tlsf_block *block)
{
	return give(heap, block, tlsf_size(block));
}

enum tlsf_status tlsf_give_span(struct tlsf_heap *restrict heap, tlsf_off_t start, tlsf_off_t end)
{
	return release(heap, start, start, end, false);
}

/* NULL, an aligned block, or misuse. */
static TLSF_OUTLINE enum tlsf_status free_unusual(struct tlsf_heap *heap, void *ptr)
{
	enum tlsf_status status;
	tlsf_word_t state;

	if (!ptr)
		return TLSF_OK;
	status = tlsf_check_sole(heap, tlsf_block_of(ptr), &state);
	return status ? status : tlsf_give(heap, tlsf_block_of(ptr));
}

enum tlsf_status tlsf_heap_free(struct tlsf_heap *restrict heap, void *ptr)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	enum tlsf_status status;
	size_t size;

	if (tlsf_is_plain(heap, block, &size))
		status = give(heap, block, size);
	else
		status = free_unusual(heap, ptr);
	tlsf_diagnose(heap);
	return status;
}

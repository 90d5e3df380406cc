// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Freeing a block, and merging it with its neighbours. */
#include "tlsf_alloc.h"

/* Makes one free block of the @size bytes at @block. */
static TLSF_OUTLINE enum tlsf_status settle(struct tlsf_heap *restrict heap,
					    struct tlsf_block *block, size_t size)
{
	size_t list = tlsf_list_of(size);

	tlsf_absorbed(heap, block, size);
	heap->recent = (tlsf_list_t)(list + 1);
	tlsf_push(heap, list, block, size);
	return TLSF_OK;
}

static TLSF_INLINE enum tlsf_status rewind_to(struct tlsf_heap *heap, struct tlsf_block *block)
{
	heap->tail = (tlsf_link_t)tlsf_offset(heap, block);
	tlsf_absorbed(heap, block, tlsf_tail_size(heap));
	return TLSF_OK;
}

/* Takes in the free block after the @size bytes at @block, which has been checked. */
static TLSF_OUTLINE enum tlsf_status merge_next(struct tlsf_heap *restrict heap,
						struct tlsf_block *block, size_t size)
{
	struct tlsf_block *next = tlsf_beyond(block, size);

	size += tlsf_free_size(next);
	tlsf_unlist(heap, next);
	return settle(heap, block, size);
}

/* Frees the @size bytes at @block, which follow a used block and end before the tail. */
static TLSF_INLINE enum tlsf_status close_up(struct tlsf_heap *heap, struct tlsf_block *block,
					     size_t size)
{
	struct tlsf_block *next = tlsf_beyond(block, size);

	if (tlsf_is_free(next))
		return merge_next(heap, block, size);
	tlsf_set_follows_free(next, true);
	return settle(heap, block, size);
}

/* The block after @block has been checked. */
static TLSF_OUTLINE enum tlsf_status give_after_free(struct tlsf_heap *restrict heap,
						     struct tlsf_block *block, size_t size)
{
	struct tlsf_block *prev, *next = tlsf_beyond(block, size);
	enum tlsf_status status = tlsf_check_before(heap, block, &prev);

	if (status)
		return status;
	heap->used -= (tlsf_count_t)size;
	tlsf_wipe(block);
	tlsf_unlist(heap, prev);
	if (tlsf_is_tail(heap, next))
		return rewind_to(heap, prev);
	return close_up(heap, prev, (uintptr_t)next - (uintptr_t)prev);
}

/* What a resize cuts off can be too small for a list, even with the free block after it. */
static TLSF_INLINE enum tlsf_status close_up_rest(struct tlsf_heap *heap, struct tlsf_block *rest,
						  size_t size)
{
	struct tlsf_block *next = tlsf_beyond(rest, size);
	size_t merged = size + (tlsf_is_free(next) ? tlsf_free_size(next) : 0);

	if (merged >= TLSF_MIN_BLOCK)
		return close_up(heap, rest, size);
	tlsf_set_follows_free(tlsf_beyond(rest, merged), true);
	tlsf_absorbed(heap, rest, merged);
	tlsf_write_unlisted(rest, merged);
	return TLSF_OK;
}

/* A rest has no header yet, and follows a used block. */
static TLSF_INLINE enum tlsf_status give(struct tlsf_heap *heap, struct tlsf_block *block,
					 size_t size, bool is_rest)
{
	struct tlsf_block *next = tlsf_beyond(block, size);
	bool rewinds = tlsf_is_tail(heap, next);

	if (!rewinds && tlsf_is_free(next) && !tlsf_free_ok(next))
		return tlsf_damaged(heap, TLSF_BAD_TAG);
	if (!is_rest && tlsf_follows_free(block))
		return give_after_free(heap, block, size);
	heap->used -= (tlsf_count_t)size;
	if (!rewinds)
		return is_rest ? close_up_rest(heap, block, size) : close_up(heap, block, size);
	tlsf_wipe(block);
	return rewind_to(heap, block);
}

enum tlsf_status tlsf_block_free(struct tlsf_heap *restrict heap, struct tlsf_block *block)
{
	return give(heap, block, tlsf_size(block), false);
}

enum tlsf_status tlsf_block_free_rest(struct tlsf_heap *restrict heap, struct tlsf_block *rest,
				      size_t size)
{
	return give(heap, rest, size, true);
}

static TLSF_OUTLINE enum tlsf_status refuse(const struct tlsf_heap *heap, const void *ptr)
{
	tlsf_word_t state;

	/* What passes this check but not tlsf_is_sole() is a free block. */
	return ptr ? tlsf_check_sole(heap, ptr, &state) ?: TLSF_DOUBLE_FREE : TLSF_OK;
}

enum tlsf_status tlsf_heap_free(struct tlsf_heap *restrict heap, void *ptr)
{
	enum tlsf_status status;
	size_t size;

	if (tlsf_is_sole(heap, ptr, &size))
		status = give(heap, tlsf_block_of(ptr), size, false);
	else
		status = refuse(heap, ptr);
	tlsf_diagnose(heap);
	return status;
}

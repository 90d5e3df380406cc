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

/* Takes in @next if it is free, which has been checked, and gives its size. */
static TLSF_INLINE size_t absorb(struct tlsf_heap *heap, struct tlsf_block *next)
{
	if (!tlsf_is_free(next)) {
		tlsf_set_follows_free(next, true);
		return 0;
	}
	tlsf_unlist(heap, next);
	return tlsf_free_size(next);
}

static TLSF_INLINE bool is_broken(const struct tlsf_block *next)
{
	return tlsf_is_free(next) && !tlsf_free_ok(next);
}

static TLSF_OUTLINE enum tlsf_status give_after_free(struct tlsf_heap *restrict heap,
						     struct tlsf_block *block, size_t size)
{
	struct tlsf_block *prev, *next = tlsf_beyond(block, size);
	enum tlsf_status status = tlsf_check_before(heap, block, &prev);
	bool rewinds = tlsf_is_tail(heap, next);

	if (status)
		return status;
	if (!rewinds && is_broken(next))
		return tlsf_damaged(heap, TLSF_BAD_TAG);
	heap->used -= (tlsf_count_t)size;
	tlsf_wipe(block);
	tlsf_unlist(heap, prev);
	if (rewinds)
		return rewind_to(heap, prev);
	return settle(heap, prev, (uintptr_t)next + absorb(heap, next) - (uintptr_t)prev);
}

/* Only what a resize cuts off can be too small for a list. */
static TLSF_INLINE enum tlsf_status give_after_used(struct tlsf_heap *heap,
						    struct tlsf_block *block, size_t size,
						    bool is_rest)
{
	struct tlsf_block *next = tlsf_beyond(block, size);

	if (tlsf_is_tail(heap, next)) {
		heap->used -= (tlsf_count_t)size;
		tlsf_wipe(block);
		return rewind_to(heap, block);
	}
	if (is_broken(next))
		return tlsf_damaged(heap, TLSF_BAD_TAG);
	heap->used -= (tlsf_count_t)size;
	size += absorb(heap, next);
	if (!is_rest || size >= TLSF_MIN_BLOCK)
		return settle(heap, block, size);
	tlsf_absorbed(heap, block, size);
	tlsf_write_unlisted(block, size);
	return TLSF_OK;
}

static TLSF_INLINE enum tlsf_status give(struct tlsf_heap *heap, struct tlsf_block *block,
					 size_t size)
{
	if (tlsf_follows_free(block))
		return give_after_free(heap, block, size);
	return give_after_used(heap, block, size, false);
}

enum tlsf_status tlsf_give(struct tlsf_heap *restrict heap, struct tlsf_block *block)
{
	return give(heap, block, tlsf_size(block));
}

enum tlsf_status tlsf_give_rest(struct tlsf_heap *restrict heap, struct tlsf_block *rest,
				size_t size)
{
	return give_after_used(heap, rest, size, true);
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
		status = give(heap, tlsf_block_of(ptr), size);
	else
		status = refuse(heap, ptr);
	tlsf_diagnose(heap);
	return status;
}

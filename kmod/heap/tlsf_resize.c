// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Changing the size of a block. */
#include "tlsf_alloc.h"

static TLSF_INLINE enum tlsf_status extend(struct tlsf_heap *heap, struct tlsf_block *block,
					   size_t more)
{
	tlsf_count_used(heap, more);
	tlsf_change_size(block, more);
	tlsf_absorbed(heap, block, tlsf_size(block));
	return TLSF_OK;
}

/* Takes the first @more bytes of @next, the free block after @block, which has as many. */
static TLSF_OUTLINE enum tlsf_status annex(struct tlsf_heap *restrict heap,
					   struct tlsf_block *block, size_t more,
					   struct tlsf_block *next)
{
	if (!tlsf_free_ok(next))
		return tlsf_damaged(heap, TLSF_BAD_TAG);
	tlsf_unlist(heap, next);
	tlsf_leave_rest(heap, tlsf_beyond(next, more), tlsf_free_size(next) - more);
	return extend(heap, block, more);
}

static TLSF_OUTLINE enum tlsf_status shorten(struct tlsf_heap *restrict heap,
					     struct tlsf_block *block, size_t size)
{
	size_t less = tlsf_size(block) - size;
	enum tlsf_status status = tlsf_block_free_rest(heap, tlsf_beyond(block, size), less);

	if (!status)
		tlsf_change_size(block, -less);
	return status;
}

enum tlsf_status tlsf_block_resize(struct tlsf_heap *restrict heap, struct tlsf_block *block,
			      size_t size)
{
	size_t have = tlsf_size(block), more = size - have;
	struct tlsf_block *next = tlsf_beyond(block, have);

	if (size <= have)
		return more ? shorten(heap, block, size) : TLSF_OK;
	if (!tlsf_is_tail(heap, next))
		return tlsf_is_free(next) && tlsf_free_size(next) >= more ?
		       annex(heap, block, more, next) : TLSF_NO_ROOM;
	if (tlsf_tail_size(heap) < more)
		return TLSF_NO_ROOM;
	heap->tail = (tlsf_link_t)tlsf_after(heap->tail, more);
	return extend(heap, block, more);
}

struct tlsf_block *tlsf_claim_before(struct tlsf_heap *heap, struct tlsf_block *block, size_t size)
{
	tlsf_word_t state = tlsf_state(heap, block);
	struct tlsf_block *prev, *moved;
	size_t padding, gain;

	if (!tlsf_follows_free(block) || tlsf_check_before(heap, block, &prev))
		return NULL;
	/* The block is aligned itself, so the padding ends at or before it. */
	padding = tlsf_padding(prev, tlsf_alignment(state));
	moved = tlsf_beyond(prev, padding);
	gain = tlsf_free_size(prev) - padding;
	if (gain + tlsf_size(block) < size && tlsf_block_resize(heap, block, size - gain))
		return NULL;
	size = gain + tlsf_size(block);
	tlsf_unlist(heap, prev);
	tlsf_wipe(block);
	if (padding)
		tlsf_enlist(heap, prev, padding);
	tlsf_write_used(heap, moved, size, padding, state);
	tlsf_count_used(heap, gain);
	tlsf_absorbed(heap, moved, size);
	return moved;
}

/* Makes @block larger somewhere else, or further down. */
static struct tlsf_block *move(struct tlsf_heap *heap, struct tlsf_block *block, size_t size,
			       size_t align)
{
	struct tlsf_block *moved = tlsf_block_alloc_aligned(heap, size, align);
	size_t length = tlsf_payload_size(block);

	if (!moved) {
		moved = tlsf_claim_before(heap, block, size);
		if (moved) {
			tlsf_copy(tlsf_payload(moved), tlsf_payload(block), length);
			tlsf_block_resize(heap, moved, size);
			return moved;
		}
		moved = tlsf_block_search(heap, size, align);
	}
	if (moved) {
		tlsf_copy(tlsf_payload(moved), tlsf_payload(block), length);
		tlsf_block_free(heap, block);
	}
	return moved;
}

void *tlsf_heap_realloc(struct tlsf_heap *heap, void *ptr, size_t size)
{
	struct tlsf_block *block;
	enum tlsf_status status;
	tlsf_word_t state;

	if (!ptr)
		return tlsf_heap_search(heap, size, 1);
	if (!size) {
		tlsf_heap_free(heap, ptr);
		return NULL;
	}
	if (!tlsf_possible(size) || tlsf_check_sole(heap, ptr, &state))
		return NULL;
	block = tlsf_block_of(ptr);
	status = tlsf_block_resize(heap, block, tlsf_size_for(size));
	if (status == TLSF_NO_ROOM)
		block = move(heap, block, tlsf_size_for(size), tlsf_alignment(state));
	else if (status)
		block = NULL;
	return tlsf_hand_out(heap, block);
}

bool tlsf_heap_resize(struct tlsf_heap *heap, void *ptr, size_t size)
{
	tlsf_word_t state;
	bool done = tlsf_possible(size) && !tlsf_check_sole(heap, ptr, &state) &&
		    !tlsf_block_resize(heap, tlsf_block_of(ptr), tlsf_size_for(size));

	tlsf_diagnose(heap);
	return done;
}

size_t tlsf_heap_usable_size(const struct tlsf_heap *heap, const void *ptr)
{
	return tlsf_check_readable(heap, ptr) ? 0 : tlsf_payload_size(tlsf_block_of(ptr));
}

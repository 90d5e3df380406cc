// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Changing the size of a block. */
#include "tlsf_resize.h"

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

/* Gives the checked block @old a new @size, and its payload a new place if need be. */
static TLSF_INLINE struct tlsf_block *reallocate(struct tlsf_heap *heap, struct tlsf_block *old,
						 size_t size, size_t align)
{
	size_t length = tlsf_payload_size(old);
	struct tlsf_block *block = old;
	enum tlsf_room room = tlsf_find_room(heap, &block, size, size, TLSF_ROOM_BELOW);

	if (room == TLSF_ROOM_HERE)
		return block;
	if (room == TLSF_ROOM_NONE)
		block = heap->damage ? NULL : tlsf_block_search(heap, size, align);
	if (!block)
		return NULL;
	tlsf_copy(tlsf_payload(block), tlsf_payload(old), length);
	if (room == TLSF_ROOM_BELOW)
		tlsf_block_resize(heap, block, size);
	else
		tlsf_block_free(heap, old);
	return block;
}

void *tlsf_heap_realloc(struct tlsf_heap *heap, void *ptr, size_t size)
{
	tlsf_word_t state;

	if (!ptr)
		return tlsf_heap_alloc(heap, size);
	if (!size) {
		tlsf_heap_free(heap, ptr);
		return NULL;
	}
	if (!tlsf_possible(size) || tlsf_check_sole(heap, ptr, &state))
		return NULL;
	return tlsf_hand_out(heap, reallocate(heap, tlsf_block_of(ptr), tlsf_size_for(size),
					      tlsf_alignment(state)));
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

// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Changing the size of a block. */
#include "tlsf_alloc.h"

static void set_size(const struct tlsf_heap *heap, struct tlsf_block *block, size_t size)
{
	tlsf_write_used(heap, block, size, tlsf_follows_free(block), tlsf_state(heap, block));
}

/* Takes the first @more bytes of the free space at @at, if there are as many. */
static enum tlsf_status annex(struct tlsf_heap *heap, tlsf_off_t at, size_t more)
{
	struct tlsf_block *next = tlsf_at(heap, at);
	tlsf_off_t end = tlsf_after(at, more);
	enum tlsf_status status;
	size_t have;

	if (at == heap->tail) {
		if (tlsf_tail_size(heap) < more)
			return TLSF_NO_ROOM;
		heap->tail = (tlsf_link_t)end;
		return TLSF_OK;
	}
	if (!tlsf_is_free(next) || tlsf_free_size(next) < more)
		return TLSF_NO_ROOM;
	status = tlsf_check_free(heap, at);
	if (status)
		return tlsf_damaged(heap, status);
	have = tlsf_free_size(next);
	tlsf_unlist(heap, at);
	tlsf_leave_rest(heap, end, have - more);
	return TLSF_OK;
}

enum tlsf_status tlsf_stretch(struct tlsf_heap *restrict heap, struct tlsf_block *block,
			      size_t size)
{
	size_t have = tlsf_size(block);
	tlsf_off_t at = tlsf_offset(heap, block), end = tlsf_after(at, have);
	enum tlsf_status status;

	if (size == have)
		return TLSF_OK;
	if (size < have)
		status = tlsf_give_span(heap, tlsf_after(at, size), end);
	else
		status = annex(heap, end, size - have);
	if (status)
		return status;
	if (size > have) {
		tlsf_count_used(heap, size - have);
		tlsf_absorbed(heap, at, tlsf_after(at, size));
	}
	set_size(heap, block, size);
	return TLSF_OK;
}

struct tlsf_block *tlsf_claim_before(struct tlsf_heap *heap, struct tlsf_block *block, size_t size)
{
	tlsf_word_t state = tlsf_state(heap, block);
	tlsf_off_t start, end, at = tlsf_offset(heap, block);
	size_t padding, gain;

	if (!tlsf_follows_free(block) || tlsf_check_before(heap, at, &start))
		return NULL;
	/* The block is aligned itself, so the padding ends at or before it. */
	padding = tlsf_padding(tlsf_at(heap, start), tlsf_alignment(state));
	gain = tlsf_distance(start, at) - padding;
	if (gain + tlsf_size(block) < size && tlsf_stretch(heap, block, size - gain))
		return NULL;
	end = tlsf_after(at, tlsf_size(block));
	tlsf_unlist(heap, start);
	tlsf_wipe(block);
	if (padding)
		tlsf_enlist(heap, start, padding);
	start = tlsf_after(start, padding);
	block = tlsf_at(heap, start);
	tlsf_write_used(heap, block, tlsf_distance(start, end), padding, state);
	tlsf_count_used(heap, gain);
	tlsf_absorbed(heap, start, end);
	return block;
}

/* Makes @block larger somewhere else, or further down. */
static struct tlsf_block *move(struct tlsf_heap *heap, struct tlsf_block *block, size_t size,
			       size_t align)
{
	struct tlsf_block *moved = tlsf_take_aligned(heap, size, align);
	size_t length = tlsf_payload_size(block);

	if (!moved) {
		moved = tlsf_claim_before(heap, block, size);
		if (moved) {
			tlsf_copy(tlsf_payload(moved), tlsf_payload(block), length);
			tlsf_stretch(heap, moved, size);
			return moved;
		}
		moved = tlsf_take_any(heap, size, align);
	}
	if (moved) {
		tlsf_copy(tlsf_payload(moved), tlsf_payload(block), length);
		tlsf_give(heap, block);
	}
	return moved;
}

void *tlsf_heap_realloc(struct tlsf_heap *heap, void *ptr, size_t size)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	enum tlsf_status status;
	tlsf_word_t state;

	if (!ptr)
		return tlsf_heap_search(heap, size, 1);
	if (!size) {
		tlsf_heap_free(heap, ptr);
		return NULL;
	}
	if (!tlsf_possible(size) || tlsf_check_sole(heap, block, &state))
		return NULL;
	status = tlsf_stretch(heap, block, tlsf_size_for(size));
	if (status == TLSF_NO_ROOM)
		block = move(heap, block, tlsf_size_for(size), tlsf_alignment(state));
	else if (status)
		block = NULL;
	return tlsf_hand_out(heap, block);
}

bool tlsf_heap_resize(struct tlsf_heap *heap, void *ptr, size_t size)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	tlsf_word_t state;
	bool done = tlsf_possible(size) && !tlsf_check_sole(heap, block, &state) &&
		    !tlsf_stretch(heap, block, tlsf_size_for(size));

	tlsf_diagnose(heap);
	return done;
}

size_t tlsf_heap_usable_size(const struct tlsf_heap *heap, const void *ptr)
{
	const struct tlsf_block *block = tlsf_block_of(ptr);

	return tlsf_check_readable(heap, block) ? 0 : tlsf_payload_size(block);
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Changing the size of a block. */
#include "tlsf_resize.h"

static TLSF_INLINE void add_to(struct tlsf_heap *heap, struct tlsf_block *block, size_t more)
{
	tlsf_count_used(heap, more);
	tlsf_change_size(block, more);
	tlsf_absorbed(heap, block, tlsf_size(block));
}

/* Takes the first @more bytes of the free block at @next, which follows @block and has as many. */
static TLSF_OUTLINE enum tlsf_status extend_into(struct tlsf_heap *restrict heap,
						 struct tlsf_block *block, size_t more,
						 tlsf_off_t next)
{
	size_t have = tlsf_free_size(tlsf_at(heap, next));

	if (!tlsf_free_ok(tlsf_at(heap, next)))
		return tlsf_damaged(heap, TLSF_BAD_TAG);
	tlsf_unlist(heap, tlsf_at(heap, next), next);
	add_to(heap, block, more);
	if (have > more)
		return tlsf_enlist(heap, tlsf_after(next, more), have - more);
	tlsf_set_follows_free(tlsf_at(heap, tlsf_after(next, more)), false);
	return TLSF_OK;
}

enum tlsf_status tlsf_block_extend(struct tlsf_heap *restrict heap, struct tlsf_block *block,
				   size_t size)
{
	struct tlsf_block *next = tlsf_beyond(block, tlsf_size(block));
	tlsf_off_t end = tlsf_offset(heap, next);
	size_t more = size - tlsf_size(block);

	if (!tlsf_is_remainder(heap, end)) {
		if (tlsf_free_size(next) < more)
			return TLSF_NO_ROOM;
		return extend_into(heap, block, more, end);
	}
	if (tlsf_remainder_size(heap) < more)
		return TLSF_NO_ROOM;
	tlsf_trim_remainder(heap, more);
	add_to(heap, block, more);
	return TLSF_OK;
}

enum tlsf_status tlsf_block_shorten(struct tlsf_heap *restrict heap, struct tlsf_block *block,
				    size_t size)
{
	tlsf_off_t rest = tlsf_after(tlsf_offset(heap, block), size);
	size_t less = tlsf_size(block) - size;
	enum tlsf_status status = tlsf_block_free_rest(heap, rest, less);

	if (!status)
		tlsf_change_size(block, -less);
	return status;
}

struct tlsf_block *tlsf_claim_before(struct tlsf_heap *heap, struct tlsf_block *block, size_t size)
{
	tlsf_off_t start, at = tlsf_offset(heap, block);
	tlsf_word_t state = tlsf_state(heap, block);
	struct tlsf_block *moved;
	size_t padding, gain;

	if (tlsf_space_before(heap, at, &start) || start == at)
		return NULL;
	/* The block is aligned itself, so the padding ends at or before it. */
	padding = tlsf_padding(tlsf_at(heap, start), tlsf_alignment(state));
	moved = tlsf_beyond(tlsf_at(heap, start), padding);
	gain = tlsf_distance(start, at) - padding;
	if (gain + tlsf_size(block) < size && tlsf_block_resize(heap, block, size - gain))
		return NULL;
	size = gain + tlsf_size(block);
	tlsf_withdraw(heap, start, at);
	tlsf_wipe(block);
	if (padding)
		tlsf_enlist(heap, start, padding);
	tlsf_write_used(heap, moved, size, padding, state);
	tlsf_count_used(heap, gain);
	tlsf_absorbed(heap, moved, size);
	return moved;
}

/* The hole lets a block of @size double, or grow by half twice. */
struct tlsf_block *tlsf_block_alloc_spaced(struct tlsf_heap *heap, size_t size)
{
	size_t hole = TLSF_ROUND(size + size / 4 + size / 16);
	tlsf_count_t peak = heap->peak;
	struct tlsf_block *block, *front = tlsf_block_alloc(heap, hole + size);

	if (!front)
		return NULL;
	block = tlsf_beyond(front, hole);
	tlsf_write_used(heap, block, size, false, 0);
	tlsf_change_size(front, -size);
	tlsf_block_free(heap, front);
	heap->peak = TLSF_AT_LEAST(peak, heap->used);
	return block;
}

/* Gives the checked block @old room for @request, and its payload a new place if need be. */
static TLSF_INLINE struct tlsf_block *reallocate(struct tlsf_heap *heap, struct tlsf_block *old,
						 size_t request, tlsf_word_t state)
{
	size_t size = tlsf_size_for(request);
	size_t length = tlsf_payload_size(old), align = tlsf_alignment(state);
	struct tlsf_block *block = old;
	enum tlsf_room room = __tlsf_find_room(heap, &block, size, false, align, TLSF_ROOM_BELOW);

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

/* NULL, no size, an aligned block, or misuse. */
static TLSF_OUTLINE void *realloc_unusual(struct tlsf_heap *heap, void *ptr, size_t size)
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
	return tlsf_hand_out(heap, reallocate(heap, tlsf_block_of(ptr), size, state));
}

void *tlsf_heap_realloc(struct tlsf_heap *restrict heap, void *ptr, size_t size)
{
	size_t have;

	if (!tlsf_is_plain(heap, ptr, &have) || tlsf_unlikely(!tlsf_possible(size)))
		return realloc_unusual(heap, ptr, size);
	return tlsf_hand_out(heap, reallocate(heap, tlsf_block_of(ptr), size, 0));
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

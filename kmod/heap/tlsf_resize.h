/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Where a block that grows goes: the policy behind every realloc. */
#ifndef TLSF_RESIZE_H
#define TLSF_RESIZE_H

#include "tlsf_alloc.h"

/* In the order in which they are tried. */
enum tlsf_room {
	TLSF_ROOM_NONE,
	TLSF_ROOM_HERE,		/* the block has its new size */
	TLSF_ROOM_ELSEWHERE,	/* the caller copies the payload and frees the old block */
	TLSF_ROOM_BELOW,	/* the caller moves the payload down; see tlsf_claim_before() */
};

/* Allocates @size bytes with more than as many free bytes before them. */
struct tlsf_block *tlsf_block_alloc_spaced(struct tlsf_heap *heap, size_t size);

/*
 * A block that has grown once is likely to again, and copying a large one is slow. A hole before
 * it draws other requests away from its end, and lets the block that moved before it grow.
 */
static TLSF_INLINE bool tlsf_worth_spacing(const struct tlsf_heap *heap, size_t size, size_t align)
{
	return size > 4096 && align <= TLSF_GRAIN && heap->used < heap->usable / 2 &&
	       tlsf_largest_block(heap) / 4 >= size;
}

/* tlsf_find_room(), for a caller that knows the block's alignment. */
static TLSF_INLINE enum tlsf_room __tlsf_find_room(struct tlsf_heap *heap,
						   struct tlsf_block **block, size_t size,
						   bool spaced, size_t align,
						   enum tlsf_room last)
{
	enum tlsf_status status = tlsf_block_resize(heap, *block, size);
	enum tlsf_room room = TLSF_ROOM_ELSEWHERE;
	struct tlsf_block *found;

	if (status != TLSF_NO_ROOM || last < TLSF_ROOM_ELSEWHERE)
		return status ? TLSF_ROOM_NONE : TLSF_ROOM_HERE;
	if (spaced && tlsf_worth_spacing(heap, size, align))
		found = tlsf_block_alloc_spaced(heap, size);
	else
		found = tlsf_block_alloc_aligned(heap, size, align);
	if (!found && last == TLSF_ROOM_BELOW) {
		found = tlsf_claim_before(heap, *block, size);
		room = TLSF_ROOM_BELOW;
	}
	if (!found)
		return TLSF_ROOM_NONE;
	*block = found;
	return room;
}

/*
 * Finds room for the checked block *@block to have @size bytes, in constant time,
 * trying nothing after @last. A new block has the same alignment. @spaced lets it
 * split the free space so as to save copies later. Sets *@block to the block that has the room.
 */
static TLSF_INLINE enum tlsf_room tlsf_find_room(struct tlsf_heap *heap, struct tlsf_block **block,
						 size_t size, bool spaced, enum tlsf_room last)
{
	size_t align = tlsf_alignment(tlsf_state(heap, *block));

	return __tlsf_find_room(heap, block, size, spaced, align, last);
}

#endif /* TLSF_RESIZE_H */

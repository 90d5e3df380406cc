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

/* A second search would double the worst case, so @rounded is taken only if it is sure to fit. */
static TLSF_INLINE size_t tlsf_size_if_roomy(const struct tlsf_heap *heap, size_t size,
					     size_t rounded, size_t align)
{
	if (rounded == size || tlsf_largest_block(heap) / 2 < TLSF_AT_LEAST(rounded, align))
		return size;
	return rounded;
}

/* tlsf_find_room(), for a caller that knows the block's alignment. */
static TLSF_INLINE enum tlsf_room __tlsf_find_room(struct tlsf_heap *heap,
						   struct tlsf_block **block, size_t size,
						   size_t rounded, size_t align,
						   enum tlsf_room last)
{
	enum tlsf_status status = tlsf_block_resize(heap, *block, size);
	enum tlsf_room room = TLSF_ROOM_ELSEWHERE;
	struct tlsf_block *found;

	if (status != TLSF_NO_ROOM || last < TLSF_ROOM_ELSEWHERE)
		return status ? TLSF_ROOM_NONE : TLSF_ROOM_HERE;
	rounded = tlsf_size_if_roomy(heap, size, rounded, align);
	found = tlsf_block_alloc_aligned(heap, rounded, align);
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
 * trying nothing after @last. A new block has the same alignment, and @rounded
 * bytes if there is plenty of room. Sets *@block to the block that has the room.
 */
static TLSF_INLINE enum tlsf_room tlsf_find_room(struct tlsf_heap *heap, struct tlsf_block **block,
						 size_t size, size_t rounded, enum tlsf_room last)
{
	size_t align = tlsf_alignment(tlsf_state(heap, *block));

	return __tlsf_find_room(heap, block, size, rounded, align, last);
}

#endif /* TLSF_RESIZE_H */

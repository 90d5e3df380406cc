// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Visiting the blocks in address order, without trusting any of them. */
#include "tlsf_walk.h"

void tlsf_walk_start(struct tlsf_heap *heap, struct tlsf_walk *walk)
{
	tlsf_walk_enter(heap, walk, tlsf_first_region(heap));
}

static enum tlsf_block_state classify(unsigned int use)
{
	if (use < TLSF_MAX_REFS)
		return TLSF_BLOCK_USED;
	return use == TLSF_CACHED ? TLSF_BLOCK_CACHED : TLSF_BLOCK_GARBAGE;
}

/* Reads a header that has @room bytes before the remainder or its region's end. */
static enum tlsf_status read_block(const struct tlsf_heap *heap, const struct tlsf_block *block,
				   size_t room, struct tlsf_block_info *info)
{
	tlsf_word_t state = tlsf_state(heap, block);
	size_t least = tlsf_is_free(block) ? TLSF_GRAIN : TLSF_MIN_BLOCK;

	info->size = state == TLSF_CHUNK ? tlsf_chunk_size(block) : tlsf_size(block);
	if (info->size % TLSF_GRAIN || info->size < least || info->size > room)
		return TLSF_BAD_SIZE;
	if (tlsf_is_free(block))
		return tlsf_follows_free(block) ? TLSF_BAD_FLAG : TLSF_OK;
	info->state = classify(tlsf_use(state));
	return tlsf_state_ok(block, state) ? TLSF_OK : TLSF_BAD_TAG;
}

static size_t room_before_remainder(const struct tlsf_heap *heap, tlsf_off_t at, size_t room)
{
	size_t distance = tlsf_distance(at, heap->remainder);

	return heap->remainder && distance < room ? distance : room;
}

static enum tlsf_status read_remainder(const struct tlsf_heap *heap, size_t room,
				       struct tlsf_block_info *info)
{
	info->size = tlsf_remainder_size(heap);
	if (info->size % TLSF_GRAIN || info->size - 1 >= room ||
	    heap->remainder_end != tlsf_after(heap->remainder, info->size))
		return TLSF_BAD_TAIL;
	return TLSF_OK;
}

static enum tlsf_status leave(struct tlsf_heap *heap, struct tlsf_walk *walk,
			      const struct tlsf_region *region)
{
	if (!tlsf_end_ok(tlsf_at(heap, region->end)))
		return TLSF_BAD_REGION;
	tlsf_walk_enter(heap, walk, region->next);
	return TLSF_OK;
}

enum tlsf_status tlsf_walk_step(struct tlsf_heap *heap, struct tlsf_walk *walk)
{
	struct tlsf_region *region = tlsf_region_at(heap, walk->region);
	struct tlsf_block_info *info = &walk->block;
	tlsf_off_t at = heap->cursor;
	size_t room = tlsf_distance(at, region->end);
	enum tlsf_status status;

	walk->at = at;
	info->region = region;
	info->ptr = tlsf_payload(tlsf_at(heap, at));
	info->size = 0;
	info->state = TLSF_BLOCK_FREE;
	if (!tlsf_region_ok(region))
		return TLSF_BAD_REGION;
	if (at == region->end)
		return leave(heap, walk, region);
	if (at == heap->remainder)
		status = read_remainder(heap, room, info);
	else
		status = read_block(heap, tlsf_at(heap, at), room_before_remainder(heap, at, room),
				    info);
	heap->cursor = (tlsf_link_t)tlsf_after(at, info->size);
	return status;
}

enum tlsf_status tlsf_heap_walk(struct tlsf_heap *heap,
				bool (*visit)(const struct tlsf_block_info *block, void *ctx),
				void *ctx)
{
	enum tlsf_status status = TLSF_OK;
	struct tlsf_walk walk;

	for (tlsf_walk_start(heap, &walk); walk.region;) {
		tlsf_link_t cursor;

		status = tlsf_walk_step(heap, &walk);
		cursor = heap->cursor;
		if (status || (walk.block.size && !visit(&walk.block, ctx)))
			break;
		heap->cursor = cursor;	/* @visit may have walked or verified too */
	}
	return status;
}

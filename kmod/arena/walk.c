// SPDX-License-Identifier: GPL-2.0
/* Walks over an arena's blocks. The lock is held for one block at a time. */
#include <linux/export.h>

#include "backing.h"
#include "free.h"
#include "payload.h"
#include "regions.h"
#include "tlsf_ownership.h"
#include "trace.h"
#include "walk.h"

static void start(struct tlsf_arena *arena, struct tlsf_walk *walk)
{
	lockdep_assert_held(&arena->cursor_lock);
	guard(raw_spinlock_irqsave)(&arena->lock);
	tlsf_walk_start(&arena->heap, walk);
}

/* False at the end, and when the arena is or becomes frozen. */
static bool step(struct tlsf_arena *arena, struct tlsf_walk *walk)
{
	enum tlsf_status status;

	lockdep_assert_held(&arena->lock);
	if (!walk->region || arena->heap.damage)
		return false;
	status = tlsf_walk_step(&arena->heap, walk);
	if (status) {
		tlsf_damaged(&arena->heap, status);
		tlsf_arena_attend(arena);
	}
	return !status;
}

/* Gives the block found, if it is garbage, in @garbage; if it is live, its owner in @extent. */
static bool advance(struct tlsf_arena *arena, struct tlsf_walk *walk, struct tlsf_block **garbage,
		    struct tlsf_extent *extent)
{
	cond_resched();
	guard(raw_spinlock_irqsave)(&arena->lock);
	if (!step(arena, walk))
		return false;
	if (garbage)
		*garbage = tlsf_isolate(&arena->heap, walk);
	if (extent && arena->flags & TLSF_ARENA_DEBUG && walk->block.state == TLSF_BLOCK_USED)
		tlsf_read_owner(tlsf_block_of(walk->block.ptr), extent);
	return true;
}

static void describe(struct tlsf_arena *arena, const struct tlsf_walk *walk,
		     struct tlsf_extent *extent)
{
	static const enum tlsf_extent_state states[] = {
		[TLSF_BLOCK_FREE] = TLSF_EXTENT_FREE,
		[TLSF_BLOCK_USED] = TLSF_EXTENT_USED,
		[TLSF_BLOCK_CACHED] = TLSF_EXTENT_CACHED,
		[TLSF_BLOCK_GARBAGE] = TLSF_EXTENT_GARBAGE,
	};
	const struct tlsf_block_info *block = &walk->block;

	if (!extent->region_size) {
		tlsf_off_t end = tlsf_region_at(&arena->heap, walk->region)->end;

		extent->region_size = tlsf_distance(walk->region, end) + TLSF_REGION_OVERHEAD;
		extent->region_external = tlsf_backing_given(&arena->regions, block->region);
	}
	extent->offset = (void *)tlsf_block_of(block->ptr) - block->region;
	extent->size = block->size;
	extent->class_size = tlsf_list_floor(tlsf_list_of(block->size));
	extent->state = states[block->state];
}

int tlsf_arena_walk(struct tlsf_arena *arena,
		    int (*visit)(const struct tlsf_extent *extent, void *ctx), void *ctx)
{
	struct tlsf_extent extent = {};
	struct tlsf_walk walk;
	int err = 0;

	guard(tlsf_mutex)(&arena->cursor_lock);
	start(arena, &walk);
	while (!err && advance(arena, &walk, NULL, &extent)) {
		if (!walk.block.size) {
			extent = (struct tlsf_extent){ .region = extent.region + 1 };
			continue;
		}
		describe(arena, &walk, &extent);
		err = visit(&extent, ctx);
		extent.caller = 0;
		extent.requested = 0;
		extent.born = 0;
	}
	return !err && tlsf_arena_frozen(arena) ? -EUCLEAN : err;
}

void tlsf_drop_given(struct tlsf_arena *arena)
{
	const void *region = NULL;
	struct tlsf_walk walk;
	bool given = false;

	guard(tlsf_mutex)(&arena->cursor_lock);
	for (start(arena, &walk); advance(arena, &walk, NULL, NULL); region = walk.block.region) {
		if (walk.block.region != region)
			given = tlsf_backing_given(&arena->regions, walk.block.region);
		if (given && walk.block.state == TLSF_BLOCK_USED)
			tlsf_free_uncached(arena, tlsf_block_of(walk.block.ptr));
	}
}

void tlsf_close_all(struct tlsf_arena *arena)
{
	const struct tlsf_backing *backing;
	struct tlsf_walk walk;

	if (!tlsf_wipes(arena) && !trace_tlsf_free_enabled())
		return;
	for (start(arena, &walk); advance(arena, &walk, NULL, NULL);) {
		if (walk.block.state == TLSF_BLOCK_USED || walk.block.state == TLSF_BLOCK_GARBAGE)
			tlsf_take_back(arena, tlsf_block_of(walk.block.ptr), _RET_IP_);
	}
	if (!tlsf_arena_frozen(arena))
		return;
	list_for_each_entry(backing, &arena->regions, node)
		tlsf_regions_close(backing);
}

/*
 * Asks @keep with no lock held, as it may call anything. Nothing else can free
 * @block meanwhile, so the walk goes on from it. Returns the bytes freed.
 */
static size_t judge(struct tlsf_arena *arena, struct tlsf_held *held, struct tlsf_block *block,
		    bool (*keep)(void *ptr, void *ctx), void *ctx)
{
	size_t size = tlsf_size(block);
	bool kept = false;

	if (keep) {
		tlsf_drop(*held);
		kept = keep(tlsf_payload(block), ctx);
		*held = tlsf_hold(&arena->cursor_lock);
	}
	if (kept)
		tlsf_track_kept(arena, block);
	scoped_guard(raw_spinlock_irqsave, &arena->lock)
		tlsf_putback(&arena->heap, block);
	atomic_long_sub(size, &arena->garbage);
	if (kept)
		return 0;
	tlsf_free_uncached(arena, block);
	return size;
}

/**
 * tlsf_arena_collect() - settle the blocks given to tlsf_free_potential()
 * @arena: The arena.
 * @keep: Returns true for a block that is live after all, and its holder's
 *	again; the others are freed. NULL frees all. It may sleep and use the
 *	arena, but not reset or destroy it.
 * @ctx: Passed to @keep.
 *
 * Context: May sleep. Takes time in the number of blocks.
 * Return: The bytes freed, with headers.
 */
size_t tlsf_arena_collect(struct tlsf_arena *arena, bool (*keep)(void *ptr, void *ctx), void *ctx)
{
	struct tlsf_held held = tlsf_hold(&arena->cursor_lock);
	struct tlsf_block *block;
	struct tlsf_walk walk;
	size_t freed = 0;

	start(arena, &walk);
	while (atomic_long_read(&arena->garbage) && advance(arena, &walk, &block, NULL)) {
		if (block)
			freed += judge(arena, &held, block, keep, ctx);
	}
	tlsf_drop(held);
	return freed;
}
EXPORT_SYMBOL_GPL(tlsf_arena_collect);

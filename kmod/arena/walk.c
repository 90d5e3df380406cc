// SPDX-License-Identifier: GPL-2.0
/* Walks over an arena's blocks. The lock is held for one block at a time, or a few. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/export.h>
#include <linux/printk.h>

#include "cache.h"
#include "payload.h"
#include "tlsf_ownership.h"

/* Steps of the verifier with interrupts off. */
#define TLSF_VERIFY_SLICE 6

/* The arena knows of the walk, so that taking a region out can move it on. */
static void begin(struct tlsf_arena *arena, struct tlsf_walk *walk)
{
	lockdep_assert_held(&arena->walk_lock);
	guard(tlsf_lock)(arena);
	arena->walk = walk;
	tlsf_walk_start(&arena->heap, walk);
}

static void end(struct tlsf_arena *arena)
{
	guard(tlsf_lock)(arena);
	arena->walk = NULL;
}

/* Finds the next block, or a region's end. False at the heap's end, and once it is frozen. */
static bool step(struct tlsf_arena *arena, struct tlsf_walk *walk)
{
	enum tlsf_status status;

	lockdep_assert_held(&arena->lock);
	if (!walk->region || arena->heap.damage)
		return false;
	status = tlsf_walk_step(&arena->heap, walk);
	if (status)
		tlsf_damaged(&arena->heap, status);
	return !status;
}

/* Calls @look for each block under the lock, then @visit without it, until that returns nonzero. */
static int walk_blocks(struct tlsf_arena *arena,
		       void (*look)(struct tlsf_arena *, const struct tlsf_walk *, void *),
		       int (*visit)(struct tlsf_arena *, const struct tlsf_walk *, void *),
		       void *ctx)
{
	struct tlsf_walk walk;
	bool more = true;
	int err = 0;

	for (begin(arena, &walk); more && !err; cond_resched()) {
		scoped_guard(tlsf_lock, arena) {
			more = step(arena, &walk);
			if (more && walk.block.size && look)
				look(arena, &walk, ctx);
		}
		if (more && walk.block.size && visit)
			err = visit(arena, &walk, ctx);
	}
	end(arena);
	return err;
}

struct extent_walk {
	int (*visit)(const struct tlsf_extent *extent, void *ctx);
	void *ctx;
	const void *region;
	struct tlsf_extent extent;
};

static void convert_to_user(const struct tlsf_arena *arena, struct tlsf_extent *extent)
{
	extent->offset = tlsf_to_user(arena, extent->offset - TLSF_REGION_HEAD);
	extent->size = tlsf_to_user(arena, extent->size);
	extent->class_size = tlsf_to_user(arena, extent->class_size);
	extent->requested = extent->caller ? extent->size : 0;
}

static void read_extent(struct tlsf_arena *arena, const struct tlsf_walk *walk, void *data)
{
	static const enum tlsf_extent_state states[] = {
		[TLSF_BLOCK_FREE] = TLSF_EXTENT_FREE,
		[TLSF_BLOCK_USED] = TLSF_EXTENT_USED,
		[TLSF_BLOCK_CACHED] = TLSF_EXTENT_CACHED,
		[TLSF_BLOCK_GARBAGE] = TLSF_EXTENT_GARBAGE,
	};
	const struct tlsf_block_info *block = &walk->block;
	struct tlsf_extent *extent = &((struct extent_walk *)data)->extent;

	extent->offset = (void *)tlsf_block_of(block->ptr) - block->region;
	extent->size = block->size;
	extent->class_size = tlsf_list_floor(tlsf_list_of(block->size));
	extent->state = states[block->state];
	extent->caller = 0;
	extent->requested = 0;
	extent->born = 0;
	if (arena->flags & TLSF_ARENA_DEBUG && block->state == TLSF_BLOCK_USED)
		tlsf_read_owner(tlsf_block_of(block->ptr), extent);
	if (arena->granule)
		convert_to_user(arena, extent);
}

static int visit_extent(struct tlsf_arena *arena, const struct tlsf_walk *walk, void *data)
{
	struct extent_walk *state = data;
	struct tlsf_extent *extent = &state->extent;

	if (walk->block.region != state->region) {
		const struct tlsf_backing *backing;

		guard(rcu)();
		backing = tlsf_backing_find(arena, walk->block.region);
		if (!backing)
			return 0;	/* it has just been given back */
		extent->region += !!state->region;
		extent->region_size = ALIGN_DOWN(backing->mem + backing->size - walk->block.region,
						 TLSF_GRAIN);
		extent->region_size = tlsf_to_user(arena, extent->region_size);
		extent->region_external = backing->external;
		state->region = walk->block.region;
	}
	return state->visit(extent, state->ctx);
}

int tlsf_arena_walk(struct tlsf_arena *arena,
		    int (*visit)(const struct tlsf_extent *extent, void *ctx), void *ctx)
{
	struct extent_walk state = { visit, ctx };
	int err;

	guard(tlsf_noio)(&arena->walk_lock);
	err = walk_blocks(arena, read_extent, visit_extent, &state);
	return !err && tlsf_arena_frozen(arena) ? -EUCLEAN : err;
}

static void forget_owner(struct tlsf_arena *arena, const struct tlsf_walk *walk, void *mod)
{
	if (walk->block.state == TLSF_BLOCK_USED)
		tlsf_forget_owner(tlsf_block_of(walk->block.ptr), mod);
}

/* Another module may be loaded at the same address, and would get the blame. */
void tlsf_owners_forget_callers(struct tlsf_arena *arena, struct module *mod)
{
	if (!(arena->flags & TLSF_ARENA_DEBUG))
		return;
	guard(tlsf_noio)(&arena->walk_lock);
	walk_blocks(arena, forget_owner, NULL, mod);
}

struct last_region {
	const void *start;
	bool external;
};

static int drop_if_external(struct tlsf_arena *arena, const struct tlsf_walk *walk, void *data)
{
	struct last_region *last = data;

	if (walk->block.region != last->start) {
		last->start = walk->block.region;
		last->external = tlsf_is_external(arena, last->start);
	}
	if (last->external && walk->block.state == TLSF_BLOCK_USED)
		tlsf_free_uncached(arena, tlsf_block_of(walk->block.ptr), _RET_IP_);
	return 0;
}

/* Frees every block in external memory. */
void tlsf_drop_external(struct tlsf_arena *arena)
{
	guard(tlsf_noio)(&arena->walk_lock);
	walk_blocks(arena, NULL, drop_if_external, &(struct last_region){});
}

static int close_block(struct tlsf_arena *arena, const struct tlsf_walk *walk, void *unused)
{
	if (walk->block.state == TLSF_BLOCK_USED || walk->block.state == TLSF_BLOCK_GARBAGE)
		tlsf_payload_close(arena, tlsf_block_of(walk->block.ptr), _RET_IP_);
	return 0;
}

/* Takes every block back from the checkers and wipes it, ahead of a reset. */
void tlsf_close_all(struct tlsf_arena *arena)
{
	const struct tlsf_backing *backing;

	if (!tlsf_wipes(arena) && !trace_tlsf_free_enabled())
		return;
	walk_blocks(arena, NULL, close_block, NULL);
	if (!tlsf_arena_frozen(arena) || !tlsf_wipes(arena))
		return;
	list_for_each_entry(backing, &arena->regions.list, node)
		tlsf_payload_close_region(backing);
}

struct collector {
	bool (*keep)(void *ptr, void *ctx);
	void *ctx;
	struct tlsf_block *isolated;
	size_t freed;
};

static void isolate(struct tlsf_arena *arena, const struct tlsf_walk *walk, void *data)
{
	((struct collector *)data)->isolated = tlsf_isolate(&arena->heap, walk);
}

/* Asks keep() with no lock held, as it may call anything. */
static bool is_kept(struct tlsf_arena *arena, struct collector *collector, struct tlsf_block *block)
{
	bool kept = collector->keep && collector->keep(tlsf_payload(block), collector->ctx);

	if (kept)
		tlsf_track_kept(arena, block);
	return kept;
}

/* For a block that is live again. */
static void settle(struct tlsf_arena *arena, struct collector *collector, struct tlsf_block *block,
		   size_t size, bool kept)
{
	atomic_long_sub(size, &arena->garbage.potential);
	if (!kept) {
		tlsf_free_uncached(arena, block, _RET_IP_);
		collector->freed += size;
	}
}

/* Nothing else can free the isolated block meanwhile, so the walk goes on from it. */
static int collect_block(struct tlsf_arena *arena, const struct tlsf_walk *unused, void *data)
{
	struct collector *collector = data;
	struct tlsf_block *block = collector->isolated;
	struct tlsf_walk *walk = arena->walk;
	bool kept = false;
	size_t size;

	if (!block)
		return !atomic_long_read(&arena->garbage.potential);
	size = tlsf_size(block);
	if (collector->keep) {
		end(arena);
		mutex_unlock(&arena->walk_lock);
		kept = is_kept(arena, collector, block);
		mutex_lock(&arena->walk_lock);
	}
	scoped_guard(tlsf_lock, arena) {
		arena->walk = walk;
		tlsf_putback(&arena->heap, block);
	}
	settle(arena, collector, block, size, kept);
	return 0;
}

static void collect_nmi_reserve(struct tlsf_arena *arena, struct collector *collector)
{
	struct tlsf_block *block;
	size_t offset = 0;

	while (atomic_long_read(&arena->garbage.potential) &&
	       (block = tlsf_nmi_isolate(arena, &offset))) {
		size_t size = tlsf_size(block);
		bool kept = is_kept(arena, collector, block);

		tlsf_set_use(&arena->nmi->heap, block, 0);
		settle(arena, collector, block, size, kept);
	}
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
	struct collector collector = { keep, ctx };

	collect_nmi_reserve(arena, &collector);
	guard(mutex)(&arena->walk_lock);	/* keep() may start I/O, as it runs without */
	walk_blocks(arena, isolate, collect_block, &collector);
	return collector.freed;
}
EXPORT_SYMBOL_GPL(tlsf_arena_collect);

struct verification {
	struct tlsf_verifier verifier;
	struct tlsf_fault fault;
	u64 generation;		/* the arena's when it began */
};

static void verify_slice(struct tlsf_arena *arena, struct verification *run)
{
	enum tlsf_status status = TLSF_OK;

	guard(tlsf_lock)(arena);
	run->verifier.changed = arena->generation != run->generation;
	for (int i = 0; i < TLSF_VERIFY_SLICE && !status && !run->verifier.done; i++)
		status = tlsf_verify_step(&arena->heap, &run->verifier);
	if (status)
		tlsf_verify_report(&arena->heap, &run->verifier, status, &run->fault);
}

static void log_fault(struct tlsf_arena *arena, const struct verification *run)
{
	const struct tlsf_fault *fault = &run->fault;
	const char *reason = tlsf_status_name(fault->reason);

	if (fault->list >= 0)
		pr_err("%s: verifier: %s, on list %d\n", arena->name, reason, fault->list);
	else if (fault->place)
		pr_err("%s: verifier: %s, %#tx bytes into a region\n", arena->name, reason,
		       fault->place - run->verifier.walk.block.region);
	else
		pr_err("%s: verifier: %s\n", arena->name, reason);
	pr_err("%s: tag and size before: %08x %08x, there: %08x %08x, after: %08x %08x\n",
	       arena->name, fault->header[0][0], fault->header[0][1], fault->header[1][0],
	       fault->header[1][1], fault->header[2][0], fault->header[2][1]);
}

static void verify_heap(struct tlsf_arena *arena)
{
	struct verification run = {};

	scoped_guard(tlsf_lock, arena) {
		tlsf_verify_start(&arena->heap, &run.verifier);
		arena->walk = &run.verifier.walk;
		run.generation = arena->generation;
	}
	run.verifier.unlocked_states = true;
	while (!run.verifier.done && !run.fault.reason) {
		verify_slice(arena, &run);
		cond_resched();
	}
	end(arena);
	if (run.fault.reason) {
		tlsf_freeze(arena, run.fault.reason);
		log_fault(arena, &run);
	}
}

/**
 * tlsf_arena_verify() - check an arena's metadata
 * @arena: The arena. Others may go on using it: each block is then still checked
 *	against its neighbours, but the totals are not.
 *
 * Corruption freezes the arena, and the report goes to the kernel log.
 *
 * Context: May sleep. Takes time in the number of blocks.
 * Return: 0, or -EUCLEAN if the arena is frozen.
 */
int tlsf_arena_verify(struct tlsf_arena *arena)
{
	guard(tlsf_noio)(&arena->walk_lock);
	if (!arena->frozen.reported)
		verify_heap(arena);
	if (!tlsf_arena_frozen(arena))
		tlsf_caches_verify(arena);
	if (!tlsf_arena_frozen(arena))
		return 0;
	arena->frozen.reported = true;
	tlsf_frozen_prepare(arena);
	return -EUCLEAN;
}
EXPORT_SYMBOL_GPL(tlsf_arena_verify);

// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sizes.h>

#include "capacity.h"
#include "cpu_cache.h"
#include "drain.h"
#include "regions.h"
#include "report.h"
#include "trace.h"

#define TLSF_LEAST_GROWTH SZ_64K

static size_t largest_block(struct tlsf_arena *arena)
{
	guard(raw_spinlock_irqsave)(&arena->lock);
	return arena->heap.damage ? 0 : tlsf_largest_block(&arena->heap);
}

static int add_region(struct tlsf_arena *arena, size_t size)
{
	struct tlsf_backing *backing = tlsf_backing_alloc(size, arena->flags, arena->node);

	if (!backing)
		return -ENOMEM;
	if (!tlsf_regions_insert(arena, backing))
		return 0;
	tlsf_backing_free(backing);
	return -EUCLEAN;
}

void tlsf_note_growth(struct tlsf_arena *arena, size_t size)
{
	scoped_guard(raw_spinlock_irqsave, &arena->lock)
		arena->grows++;
	trace_tlsf_grow(arena->name, size, arena->heap.capacity);
	tlsf_raise(arena, TLSF_EV_GROWN, size, NULL, 0);
	tlsf_arena_ask(arena, TLSF_JOB_SHRINK);
}

void tlsf_give_back(struct tlsf_arena *arena, struct tlsf_backing *backing)
{
	scoped_guard(raw_spinlock_irqsave, &arena->lock)
		arena->shrinks++;
	trace_tlsf_shrink(arena->name, backing->size, arena->heap.capacity);
	tlsf_raise(arena, TLSF_EV_SHRUNK, backing->size, NULL, 0);
	tlsf_regions_dispose(backing);
}

/* Doubles the arena, or settles for less, down to a region that holds @size. */
static int grow(struct tlsf_arena *arena, size_t size)
{
	size_t least = max(size + TLSF_REGION_OVERHEAD, TLSF_MIN_REGION);
	size_t most, step;
	int err;

	guard(tlsf_mutex)(&arena->region_lock);
	if (largest_block(arena) >= size)
		return 0;	/* somebody else has grown it, or freed enough */
	if (size > arena->headroom || tlsf_arena_frozen(arena))
		return -ENOSPC;
	if (least > tlsf_backing_affordable())
		return -ENOMEM;
	most = arena->headroom + TLSF_REGION_OVERHEAD;
	step = min(max_t(size_t, arena->own_bytes, TLSF_LEAST_GROWTH),
		   tlsf_backing_affordable() / 2);
	least = min(PAGE_ALIGN(least), most);
	do {
		size = clamp(PAGE_ALIGN(step), least, most);
		step = size / 4;
		err = add_region(arena, size);
	} while (err == -ENOMEM && size > least);
	if (!err)
		tlsf_note_growth(arena, size);
	return err;
}

bool tlsf_could_grow(const struct tlsf_arena *arena, size_t size)
{
	size_t floor = READ_ONCE(arena->limits.size), ceiling = READ_ONCE(arena->limits.max_size);

	return ceiling > floor &&
	       size + TLSF_REGION_OVERHEAD <= min(ceiling - floor, tlsf_backing_max(arena->flags));
}

/* At the ceiling, small empty regions may make way for one large one. */
int tlsf_grow(struct tlsf_arena *arena, size_t size)
{
	int err = grow(arena, size);

	if (err == -ENOSPC && tlsf_could_grow(arena, size) &&
	    READ_ONCE(arena->headroom) + tlsf_surplus(arena) >= size && tlsf_shrink(arena))
		err = grow(arena, size);
	return err;
}

int tlsf_top_up(struct tlsf_arena *arena)
{
	return grow(arena, READ_ONCE(arena->reserve)) == -ENOMEM ? -ENOMEM : 0;
}

size_t tlsf_surplus(struct tlsf_arena *arena)
{
	struct tlsf_stats stats;
	size_t own = READ_ONCE(arena->own_bytes), floor = READ_ONCE(arena->limits.size);

	if (own <= floor)
		return 0;
	tlsf_arena_stats(arena, &stats);
	return min_t(size_t, own - floor, stats.free + stats.cached + stats.overhead);
}

/* The oldest regions make up the floor: gives the newest of them, or the list's head. */
static const struct list_head *floor_end(struct tlsf_arena *arena)
{
	const struct list_head *last = &arena->regions;
	const struct tlsf_backing *backing;
	size_t bytes = 0;

	list_for_each_entry(backing, &arena->regions, node) {
		if (bytes >= arena->limits.size)
			break;
		bytes += backing->pages ? backing->size : 0;
		last = &backing->node;
	}
	return last;
}

/*
 * Gives back empty regions, newest first, as long as @need bytes and a configured
 * reserve remain. A load that needs any would grow the default one again, too.
 */
static size_t shrink(struct tlsf_arena *arena, size_t need)
{
	const struct list_head *floor = floor_end(arena);
	struct tlsf_backing *backing, *older;
	size_t before = arena->own_bytes;
	bool flushed = false;

	list_for_each_entry_safe_reverse(backing, older, &arena->regions, node) {
		size_t rest = arena->heap.capacity - backing->size;

		if (&backing->node == floor)
			break;
		if (!backing->pages || rest < need)
			continue;
		if (!flushed)
			tlsf_caches_flush(arena);
		flushed = true;
		if (!tlsf_regions_extract(arena, backing, tlsf_reserve_at(arena, need ? rest : 0)))
			tlsf_give_back(arena, backing);
	}
	/* Caches that have started again since have their share of the old capacity. */
	if (arena->own_bytes < before)
		tlsf_caches_flush(arena);
	return before - arena->own_bytes;
}

size_t tlsf_shrink(struct tlsf_arena *arena)
{
	guard(tlsf_mutex)(&arena->cursor_lock);
	guard(tlsf_mutex)(&arena->region_lock);
	return shrink(arena, 0);
}

/* The reclaim may be for this very arena's growth, so it waits for neither lock. */
size_t tlsf_shrink_for_reclaim(struct tlsf_arena *arena)
{
	size_t released = 0;

	if (!mutex_trylock(&arena->cursor_lock))
		return 0;
	if (mutex_trylock(&arena->region_lock)) {
		released = shrink(arena, 0);
		mutex_unlock(&arena->region_lock);
	}
	mutex_unlock(&arena->cursor_lock);
	return released;
}

/* The most that has been out of the heap since the last call, but for what is cached. */
static size_t recent_peak(struct tlsf_arena *arena)
{
	struct tlsf_stats caches = {};
	size_t peak;

	tlsf_caches_count(arena, &caches);
	guard(raw_spinlock_irqsave)(&arena->lock);
	peak = arena->heap.peak;
	arena->peak_used = max(arena->peak_used, peak);
	arena->heap.peak = arena->heap.used;
	return peak - min_t(size_t, peak, caches.cached);
}

/* A quarter on top keeps the load clear of the default reserve, which would grow it again. */
bool tlsf_shrink_idle(struct tlsf_arena *arena)
{
	size_t peak = recent_peak(arena);

	guard(tlsf_mutex)(&arena->cursor_lock);
	guard(tlsf_mutex)(&arena->region_lock);
	shrink(arena, peak + peak / 4);
	return arena->own_bytes > arena->limits.size;
}

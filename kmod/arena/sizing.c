// SPDX-License-Identifier: GPL-2.0
/* When an arena grows and shrinks, and by how much. */
#include <linux/mm.h>

#include "cache.h"
#include "trace.h"

#define TLSF_LEAST_GROWTH SZ_64K

static size_t largest_block(struct tlsf_arena *arena)
{
	guard(tlsf_lock)(arena);
	return arena->heap.damage ? 0 : tlsf_largest_block(&arena->heap);
}

static int add_region(struct tlsf_arena *arena, size_t size)
{
	struct tlsf_backing *backing = tlsf_backing_alloc(arena, size);

	if (!backing)
		return -ENOMEM;
	if (!tlsf_region_insert(arena, backing))
		return 0;
	tlsf_backing_free(backing);
	return -EUCLEAN;
}

void tlsf_count_growth(struct tlsf_arena *arena, size_t size)
{
	scoped_guard(tlsf_lock, arena)
		arena->sizing.grows++;
	trace_tlsf_grow(arena->name, tlsf_to_user(arena, size),
			tlsf_to_user(arena, tlsf_capacity(arena)));
	tlsf_raise(arena, TLSF_EV_GROWN, size, NULL, 0);
	tlsf_kick(arena, TLSF_JOB_SHRINK);
}

/* Counts, announces and frees a region that has been extracted. */
void tlsf_release_region(struct tlsf_arena *arena, struct tlsf_backing *backing)
{
	scoped_guard(tlsf_lock, arena)
		arena->sizing.shrinks++;
	trace_tlsf_shrink(arena->name, tlsf_to_user(arena, backing->size),
			  tlsf_to_user(arena, tlsf_capacity(arena)));
	tlsf_raise(arena, TLSF_EV_SHRUNK, backing->size, NULL, 0);
	tlsf_region_dispose(backing);
}

/* Doubles the arena, or settles for less, down to a region that holds @size. */
static int grow(struct tlsf_arena *arena, size_t size)
{
	size_t least = max(size + arena->shape.overhead, tlsf_least_region(arena));
	size_t most, step, affordable;
	int err;

	guard(tlsf_noio)(&arena->regions.lock);
	if (largest_block(arena) >= size)
		return 0;	/* somebody else has grown it, or freed enough */
	if (size > arena->regions.headroom || tlsf_arena_frozen(arena))
		return -ENOSPC;
	affordable = tlsf_backing_affordable(arena);
	if (least > affordable)
		return -ENOMEM;
	most = arena->regions.headroom + arena->shape.overhead;
	step = max(arena->regions.own_bytes, tlsf_to_heap(arena, TLSF_LEAST_GROWTH));
	step = min(step, affordable / 2);
	least = min(ALIGN(least, arena->shape.page), most);
	do {
		size = clamp(ALIGN(step, arena->shape.page), least, most);
		step = size / 4;
		err = add_region(arena, size);
	} while (err == -ENOMEM && size > least);
	if (!err)
		tlsf_count_growth(arena, size);
	return err;
}

/* Whether tlsf_grow() could make a block of @size. */
bool tlsf_could_grow(const struct tlsf_arena *arena, size_t size)
{
	size_t floor = READ_ONCE(arena->regions.limits.size);
	size_t ceiling = READ_ONCE(arena->regions.limits.max_size);

	return ceiling > floor &&
	       size + arena->shape.overhead <= min(ceiling - floor, arena->shape.largest);
}

/*
 * Sees to it that a free block of @size exists: 0, -ENOSPC at the ceiling, or -ENOMEM.
 * At the ceiling, small empty regions may make way for one large one.
 */
int tlsf_grow(struct tlsf_arena *arena, size_t size)
{
	int err = grow(arena, size);

	if (err == -ENOSPC && tlsf_could_grow(arena, size) &&
	    READ_ONCE(arena->regions.headroom) + tlsf_surplus(arena) >= size && tlsf_shrink(arena))
		err = grow(arena, size);
	return err;
}

/* Has the worker flush the caches and grow, so that the same request succeeds later. */
void tlsf_want_room(struct tlsf_arena *arena, size_t size)
{
	size_t wanted = READ_ONCE(arena->sizing.wanted);

	/* Only a flush can help then, and it must not crowd out one that growth would serve. */
	if (!tlsf_could_grow(arena, size))
		size = tlsf_caches_in_use(arena);
	if (!size)
		return;
	while (size > wanted && !try_cmpxchg(&arena->sizing.wanted, &wanted, size))
		;
	tlsf_kick(arena, TLSF_JOB_REFILL);
}

/* Makes the room that failed requests wanted, and the reserve: 0 or -ENOMEM. */
int tlsf_refill(struct tlsf_arena *arena)
{
	size_t wanted = xchg(&arena->sizing.wanted, 0);
	int err = 0;

	if (wanted) {
		tlsf_caches_flush(arena);
		err = tlsf_grow(arena, wanted);
	}
	if (grow(arena, READ_ONCE(arena->regions.reserve)) == -ENOMEM || err == -ENOMEM)
		return -ENOMEM;
	return 0;
}

static size_t cached_bytes(struct tlsf_arena *arena)
{
	struct tlsf_stats caches = {};

	tlsf_caches_count(arena, &caches);
	return caches.cached;
}

/* The most that shrinking could give back. */
size_t tlsf_surplus(struct tlsf_arena *arena)
{
	size_t own = READ_ONCE(arena->regions.own_bytes);
	size_t floor = READ_ONCE(arena->regions.limits.size);
	size_t unused = READ_ONCE(arena->heap.capacity) - READ_ONCE(arena->heap.used);

	return own > floor ? min(own - floor, unused + cached_bytes(arena)) : 0;
}

/* The oldest regions make up the floor: gives the newest of them, or the list's head. */
static const struct list_head *floor_end(struct tlsf_arena *arena)
{
	const struct list_head *last = &arena->regions.list;
	const struct tlsf_backing *backing;
	size_t bytes = 0;

	list_for_each_entry(backing, &arena->regions.list, node) {
		if (bytes >= arena->regions.limits.size)
			break;
		bytes += backing->external ? 0 : backing->size;
		last = &backing->node;
	}
	return last;
}

/*
 * Gives back empty regions, newest first, as long as @need bytes and a configured
 * reserve remain. A load that needs any would grow the default one again, too.
 * Returns the bytes that went.
 */
static size_t shrink(struct tlsf_arena *arena, size_t need)
{
	const struct list_head *floor = floor_end(arena);
	size_t before = arena->regions.own_bytes;
	struct tlsf_backing *backing, *older;
	bool flushed = false;

	list_for_each_entry_safe_reverse(backing, older, &arena->regions.list, node) {
		size_t rest = tlsf_capacity(arena) - backing->size;

		if (&backing->node == floor)
			break;
		if (backing->external || rest < need)
			continue;
		if (!flushed)
			tlsf_caches_flush(arena);
		flushed = true;
		if (!tlsf_region_extract(arena, backing, tlsf_reserve_at(arena, need ? rest : 0)))
			tlsf_release_region(arena, backing);
	}
	/* Caches that have started again since have their share of the old capacity. */
	if (arena->regions.own_bytes < before)
		tlsf_caches_flush(arena);
	return before - arena->regions.own_bytes;
}

size_t tlsf_shrink(struct tlsf_arena *arena)
{
	guard(tlsf_noio)(&arena->regions.lock);
	return shrink(arena, 0);
}

/* The reclaim may be for this very arena's growth, so it does not wait for the lock. */
size_t tlsf_shrink_for_reclaim(struct tlsf_arena *arena)
{
	size_t released;

	if (!mutex_trylock(&arena->regions.lock))
		return 0;
	released = shrink(arena, 0);
	mutex_unlock(&arena->regions.lock);
	return released;
}

/* The most that has been out of the heap since the last call, but for what is cached. */
static size_t recent_peak(struct tlsf_arena *arena)
{
	size_t peak, cached = cached_bytes(arena);

	guard(tlsf_lock)(arena);
	peak = arena->heap.peak;
	arena->sizing.peak_used = max(arena->sizing.peak_used, peak);
	arena->heap.peak = arena->heap.used;
	return peak - min(peak, cached);
}

/*
 * Gives back the regions that were not needed since the last call; true if more may go later.
 * A quarter on top keeps the load clear of the default reserve, which would grow it again.
 */
bool tlsf_shrink_idle(struct tlsf_arena *arena)
{
	size_t peak = recent_peak(arena);

	guard(tlsf_noio)(&arena->regions.lock);
	shrink(arena, peak + peak / 4);
	return arena->regions.own_bytes > arena->regions.limits.size;
}

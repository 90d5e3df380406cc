// SPDX-License-Identifier: GPL-2.0
/* When an arena grows, and by how much. */
#include "cache.h"

#define TLSF_LEAST_GROWTH SZ_64K

/* A caller that retries misses the same bytes many times, so one round of failures is capped. */
#define TLSF_MISSED_FACTOR	3
#define TLSF_MISSED_BASE	SZ_256K

/* As the size that was blocked, it is less than any block: a flush is all that can help. */
#define TLSF_FLUSH_ONLY		1

static bool has_block(struct tlsf_arena *arena, size_t size)
{
	guard(tlsf_lock)(arena);
	return !arena->heap.damage && tlsf_largest_block(&arena->heap) >= size;
}

static size_t region_for(const struct tlsf_arena *arena, size_t size)
{
	return max(size + arena->shape.overhead, tlsf_least_region(arena));
}

/* Inserts @backing, or frees it. */
static int insert(struct tlsf_arena *arena, struct tlsf_backing *backing)
{
	if (!backing)
		return -ENOMEM;
	if (tlsf_region_insert(arena, backing)) {
		tlsf_backing_free(backing);
		return -EUCLEAN;
	}
	tlsf_count_growth(arena, backing->size);
	return 0;
}

/* Doubles the arena, or settles for less, down to a region that holds @size. */
static int add_region(struct tlsf_arena *arena, size_t size)
{
	size_t affordable = tlsf_backing_affordable(arena), least = region_for(arena, size);
	size_t most = arena->regions.headroom + arena->shape.overhead;
	size_t step = max(arena->regions.own_bytes, tlsf_to_heap(arena, TLSF_LEAST_GROWTH));
	int err;

	if (!arena->regions.headroom || size > arena->regions.headroom || tlsf_arena_frozen(arena))
		return -ENOSPC;
	if (least > affordable)
		return -ENOMEM;
	step = min(step, affordable / 2);
	least = min(ALIGN(least, arena->shape.page), most);
	do {
		size = clamp(ALIGN(step, arena->shape.page), least, most);
		step = size / 4;
		err = insert(arena, tlsf_backing_alloc(arena, size));
	} while (err == -ENOMEM && size > least);
	return err;
}

/* Sees to it that a free block of @size exists: 0, -ENOSPC at the ceiling, or -ENOMEM. */
int tlsf_grow(struct tlsf_arena *arena, size_t size)
{
	guard(tlsf_noio)(&arena->regions.lock);
	return has_block(arena, size) ? 0 : add_region(arena, size);
}

/* Grows to @own_bytes, in regions that each hold @size. */
static int grow_to(struct tlsf_arena *arena, size_t own_bytes, size_t size)
{
	int err = 0;

	guard(tlsf_noio)(&arena->regions.lock);
	while (!err && arena->regions.own_bytes < own_bytes)
		err = add_region(arena, size);
	return err;
}

/* Gives back empty regions until @new fits under the ceiling. The last stays until it is in. */
static int trade(struct tlsf_arena *arena, struct tlsf_backing *new)
{
	size_t most = tlsf_ceiling(&arena->regions.limits) - new->size;
	struct tlsf_backing *old, *older;

	if (arena->regions.own_bytes <= most)
		return insert(arena, new);
	list_for_each_entry_safe_reverse(old, older, &arena->regions.list, node) {
		if (old->external)
			continue;
		if (arena->regions.own_bytes - old->size > most) {
			if (!tlsf_region_extract(arena, old, 0))
				tlsf_release_region(arena, old);
		} else if (tlsf_region_replace(arena, old, new)) {
			return 0;
		}
	}
	/* Somebody has just used one of them. The refill restores the floor. */
	tlsf_backing_free(new);
	tlsf_kick(arena, TLSF_JOB_REFILL);
	return -ENOSPC;
}

/*
 * As tlsf_grow(), at the ceiling: empty regions, even those of the floor, make way for one that
 * holds @size. Others keep as much of the floor beside that block as the ceiling allows.
 */
int tlsf_make_way(struct tlsf_arena *arena, size_t size)
{
	const struct tlsf_limits *limits = &arena->regions.limits;
	size_t least = region_for(arena, size), occupied, room;
	struct tlsf_backing *new;

	guard(tlsf_noio)(&arena->regions.lock);
	if (has_block(arena, size))
		return 0;
	occupied = tlsf_occupied_bytes(arena);
	room = min(tlsf_ceiling(limits) - occupied, arena->shape.largest);
	if (least > room || !tlsf_arena_live(arena) || tlsf_arena_frozen(arena))
		return -ENOSPC;
	size = min(ALIGN(least + limits->size - min(limits->size, occupied), arena->shape.page),
		   room);
	new = size <= tlsf_backing_affordable(arena) ? tlsf_backing_alloc(arena, size) : NULL;
	return new ? trade(arena, new) : -ENOMEM;
}

static void raise_to(size_t *value, size_t least)
{
	size_t old = READ_ONCE(*value);

	while (least > old && !try_cmpxchg(value, &old, least))
		;
}

/*
 * Notes a failed request for a free block of @size, so that it succeeds later. One that growth
 * cannot serve wakes the refill thread only along with its event, whose rate is limited.
 */
void tlsf_want_room(struct tlsf_arena *arena, size_t size)
{
	struct tlsf_shortage *shortage = &arena->shortage;
	/* The refill thread goes by the limits as they are then. */
	size_t ceiling = data_race(tlsf_ceiling(&arena->regions.limits));

	/* Only a flush can help such a request, and only in external memory. */
	if (region_for(arena, size) > min(ceiling, arena->shape.largest))
		return raise_to(&shortage->blocked, TLSF_FLUSH_ONLY);
	WRITE_ONCE(shortage->own_bytes, READ_ONCE(arena->regions.own_bytes));
	WRITE_ONCE(shortage->level, READ_ONCE(arena->heap.used) + size);
	if (size > READ_ONCE(arena->regions.headroom))
		return raise_to(&shortage->blocked, size);
	atomic_long_add(size, &shortage->missed);
	raise_to(&shortage->wanted, size);
	tlsf_kick(arena, TLSF_JOB_REFILL);
}

/* The requests' holders may have freed everything by now, so this goes by what they missed. */
static int grow_by_missed(struct tlsf_arena *arena, size_t wanted)
{
	size_t missed = atomic_long_xchg(&arena->shortage.missed, 0);
	size_t had = READ_ONCE(arena->shortage.own_bytes);
	size_t base = max3(had, wanted, tlsf_to_heap(arena, TLSF_MISSED_BASE));
	size_t most = size_add(had, size_mul(base, TLSF_MISSED_FACTOR));
	size_t target = min(tlsf_capacity_for(arena, size_add(had, missed)), most);

	return grow_to(arena, target, wanted) ?: tlsf_grow(arena, wanted);
}

static int serve_failed_requests(struct tlsf_arena *arena)
{
	struct tlsf_shortage *shortage = &arena->shortage;
	size_t wanted = xchg(&shortage->wanted, 0), blocked = xchg(&shortage->blocked, 0);
	int err = wanted ? grow_by_missed(arena, wanted) : 0;

	if (err)
		blocked = max(blocked, wanted);
	if (blocked)
		tlsf_caches_flush(arena);
	if (blocked > TLSF_FLUSH_ONLY && err != -ENOMEM)
		err = tlsf_make_way(arena, blocked);
	if (wanted || blocked > TLSF_FLUSH_ONLY)
		tlsf_remember_failure(arena, READ_ONCE(shortage->own_bytes),
				      READ_ONCE(shortage->level));
	return err;
}

/* A burst that used up the reserve may have been freed by now, but the next may be larger. */
static int restore_reserve(struct tlsf_arena *arena)
{
	struct tlsf_regions *regions = &arena->regions;

	guard(tlsf_noio)(&regions->lock);
	if (!READ_ONCE(regions->ran_short) && has_block(arena, regions->reserve))
		return 0;
	return add_region(arena, regions->reserve);
}

/* Makes the room that failed requests wanted, the floor and the reserve: 0 or -ENOMEM. */
int tlsf_refill(struct tlsf_arena *arena)
{
	bool short_of_memory = serve_failed_requests(arena) == -ENOMEM;

	short_of_memory |= grow_to(arena, READ_ONCE(arena->regions.limits.size), 0) == -ENOMEM;
	short_of_memory |= restore_reserve(arena) == -ENOMEM;
	return short_of_memory ? -ENOMEM : 0;
}

// SPDX-License-Identifier: GPL-2.0
/* An arena's floor, ceiling and reserve. */
#include "cache.h"

const char *tlsf_limits_error(const struct tlsf_limits *limits)
{
	if (limits->max_size && limits->max_size < limits->size)
		return "the ceiling (max) is below the size";
	if (limits->reserve > tlsf_ceiling(limits))
		return "the reserve is larger than the arena may become";
	return NULL;
}

/*
 * Capacity comes in whole grains, and no less than the page that it takes anyway. A pool's
 * comes in whole pages, as coherent memory does.
 */
static size_t whole(const struct tlsf_arena *arena, size_t bytes)
{
	size_t unit = arena->granule ? arena->shape.page : TLSF_GRAIN;

	bytes = min(tlsf_to_heap(arena, bytes), SIZE_MAX - unit);
	return bytes ? max(ALIGN(bytes, unit), arena->shape.page) : 0;
}

static struct tlsf_limits rounded(const struct tlsf_arena *arena, const struct tlsf_limits *limits)
{
	return (struct tlsf_limits){
		.size = whole(arena, limits->size),
		.max_size = whole(arena, limits->max_size),
		.reserve = tlsf_to_heap(arena, limits->reserve),
	};
}

static void free_all(struct list_head *fresh)
{
	struct tlsf_backing *backing, *next;

	list_for_each_entry_safe(backing, next, fresh, node)
		tlsf_backing_free(backing);
}

/* Allocates all that the arena lacks of @floor, or nothing. */
static int alloc_floor(struct tlsf_arena *arena, size_t floor, struct list_head *fresh)
{
	size_t lacking = floor - min(floor, arena->regions.own_bytes);

	if (lacking > tlsf_backing_affordable(arena))
		return -ENOMEM;
	while (lacking >= tlsf_least_region(arena)) {
		size_t size = min(lacking, arena->shape.largest);
		struct tlsf_backing *backing = tlsf_backing_alloc(arena, size);

		if (!backing) {
			free_all(fresh);
			return -ENOMEM;
		}
		list_add_tail(&backing->node, fresh);
		lacking -= size;
	}
	return 0;
}

/* Only a frozen heap refuses a region. */
static void insert_all(struct tlsf_arena *arena, struct list_head *fresh, bool is_growth)
{
	struct tlsf_backing *backing, *next;

	list_for_each_entry_safe(backing, next, fresh, node) {
		if (tlsf_region_insert(arena, backing))
			tlsf_region_dispose(backing);
		else if (is_growth)
			tlsf_count_growth(arena, backing->size);
	}
}

static int init_floor(struct tlsf_arena *arena, const struct tlsf_limits *limits)
{
	struct tlsf_limits whole_limits = rounded(arena, limits);
	LIST_HEAD(fresh);
	int err;

	/* Nobody can be waiting for the arena yet, so this may start I/O. */
	err = alloc_floor(arena, whole_limits.size, &fresh);
	if (err)
		return err;
	guard(tlsf_noio)(&arena->regions.lock);
	tlsf_regions_rebuild(arena);
	insert_all(arena, &fresh, false);
	tlsf_regions_set_limits(arena, &whole_limits);
	return 0;
}

/* Gives a new arena its limits, its first regions and the reserve that it asks for. */
int tlsf_limits_init(struct tlsf_arena *arena, const struct tlsf_limits *limits)
{
	return init_floor(arena, limits) ?: limits->reserve ? tlsf_refill(arena) : 0;
}

/* Gives back empty regions, down to @floor. At no moment does a caller find less than that. */
static int lower_to(struct tlsf_arena *arena, size_t floor)
{
	struct tlsf_backing *old, *older;

	list_for_each_entry_safe_reverse(old, older, &arena->regions.list, node) {
		size_t excess = arena->regions.own_bytes - min(arena->regions.own_bytes, floor);

		if (!excess || old->external || !tlsf_region_is_empty(arena, old))
			continue;
		if (old->size >= excess + tlsf_least_region(arena)) {
			if (old->size - excess > tlsf_backing_affordable(arena) ||
			    tlsf_region_cut(arena, old, excess))
				return -ENOMEM;
		} else if (!tlsf_region_extract(arena, old, 0)) {
			tlsf_release_region(arena, old);
		}
	}
	return 0;
}

/* 0, -EBUSY or -ENOMEM. A region may come into use meanwhile, so the ceiling is tested twice. */
static int lower(struct tlsf_arena *arena, const struct tlsf_limits *limits)
{
	int err;

	if (limits->size >= arena->regions.limits.size &&
	    tlsf_ceiling(limits) >= arena->regions.own_bytes)
		return 0;
	tlsf_caches_flush(arena);
	if (tlsf_occupied_bytes(arena) > tlsf_ceiling(limits))
		return -EBUSY;
	err = lower_to(arena, limits->size);
	return err ?: arena->regions.own_bytes > tlsf_ceiling(limits) ? -EBUSY : 0;
}

static int resize(struct tlsf_arena *arena, const struct tlsf_limits *limits, const char **why)
{
	LIST_HEAD(fresh);
	int err = lower(arena, limits) ?: alloc_floor(arena, limits->size, &fresh);

	if (err) {
		*why = err == -EBUSY ? "regions that hold live blocks exceed the new ceiling" :
				       "the machine has too little free memory for that size";
		tlsf_kick(arena, TLSF_JOB_REFILL);	/* for any of the floor that has gone */
		return err;
	}
	insert_all(arena, &fresh, true);
	tlsf_regions_set_limits(arena, limits);
	return 0;
}

static int set_limits(struct tlsf_arena *arena, const struct tlsf_limits *limits, const char **why)
{
	guard(tlsf_noio)(&arena->regions.lock);
	if (!tlsf_arena_live(arena)) {
		*why = "the arena has been destroyed";
		return -ENOENT;
	}
	if (tlsf_arena_frozen(arena)) {
		*why = "the arena is frozen, as its metadata is corrupt";
		return -EUCLEAN;
	}
	return resize(arena, limits, why);
}

int tlsf_arena_set_limits(struct tlsf_arena *arena, const struct tlsf_limits *limits,
			  const char **why)
{
	struct tlsf_limits whole_limits = rounded(arena, limits);
	int err;

	if (arena->external_only) {
		*why = "its driver wants blocks only from the memory that it adds itself";
		return -EPERM;
	}
	*why = tlsf_limits_error(limits);
	err = *why ? -EINVAL : set_limits(arena, &whole_limits, why);
	if (err)
		return err;
	scoped_guard(tlsf_lock, arena)
		arena->regions.limits_time_ns = ktime_get_mono_fast_ns();
	if (tlsf_refill(arena))
		tlsf_kick(arena, TLSF_JOB_REFILL);
	tlsf_kick(arena, TLSF_JOB_SHRINK);
	return 0;
}

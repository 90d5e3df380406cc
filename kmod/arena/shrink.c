// SPDX-License-Identifier: GPL-2.0
/* When an arena gives regions back, and what it remembers of its load. */
#include "cache.h"

/* A load that recurs once a minute shows in every such period. */
#define TLSF_MEMORY_PERIOD	(70 * HZ)

/* In intervals. A pause must outlast the peaks that still count what the caches held. */
#define TLSF_PAUSE_LENGTH	4U
#define TLSF_PAUSE_BACKOFF_MAX	128U

/* Eight default reserves are the whole arena. */
#define TLSF_MARGIN_ORDER_MAX	3U

static size_t cached_bytes(struct tlsf_arena *arena)
{
	struct tlsf_stats caches = {};

	tlsf_caches_count(arena, &caches);
	return caches.cached;
}

static size_t above_floor(const struct tlsf_arena *arena)
{
	size_t own = READ_ONCE(arena->regions.own_bytes);

	return own - min(own, READ_ONCE(arena->regions.limits.size));
}

/* The oldest regions that make up *@size: gives the newest, or the list's head, and their sum. */
static const struct list_head *oldest_end(struct tlsf_arena *arena, size_t *size)
{
	const struct list_head *last = &arena->regions.list;
	const struct tlsf_backing *backing;
	size_t bytes = 0;

	list_for_each_entry(backing, &arena->regions.list, node) {
		if (bytes >= *size)
			break;
		bytes += backing->external ? 0 : backing->size;
		last = &backing->node;
	}
	*size = bytes;
	return last;
}

static const struct list_head *floor_end(struct tlsf_arena *arena)
{
	return oldest_end(arena, &(size_t){ arena->regions.limits.size });
}

/*
 * The last region that stays even if it is empty. A load can leave a large region only for smaller
 * ones. So the oldest that hold @need stay if they are under half of the arena, and else an eighth.
 */
static const struct list_head *kept_end(struct tlsf_arena *arena, size_t need)
{
	size_t own = arena->regions.own_bytes, floor = arena->regions.limits.size;
	size_t bytes = max(need, floor);
	const struct list_head *end = oldest_end(arena, &bytes);

	if (bytes < own / 2)
		return end;
	bytes = max(min(need, own / 8), floor);
	return oldest_end(arena, &bytes);
}

/* The free block that must remain at @capacity. Only a load needs the default reserve. */
static size_t reserve_for(const struct tlsf_arena *arena, size_t need, size_t capacity)
{
	unsigned int order = arena->demand.margin_order;

	if (!need)
		return tlsf_reserve_at(arena, 0);
	/* No region may have a hole of half the capacity, which must not stop a large shrink. */
	if (capacity / 4 > need)
		order = min(order, 1U);
	return size_mul(tlsf_reserve_at(arena, capacity), BIT(order));
}

/* Gives back empty regions, newest first, as long as @need bytes and the reserve remain. */
static void release_empty(struct tlsf_arena *arena, size_t need)
{
	const struct list_head *kept = kept_end(arena, need);
	struct tlsf_backing *backing, *older;

	list_for_each_entry_safe_reverse(backing, older, &arena->regions.list, node) {
		size_t rest = tlsf_capacity(arena) - backing->size;

		if (&backing->node == kept)
			break;
		if (!backing->external && rest >= need &&
		    !tlsf_region_extract(arena, backing, reserve_for(arena, need, rest)))
			tlsf_release_region(arena, backing);
	}
}

/* The last region of the floor may reach beyond it. An empty one is traded for a smaller. */
static void cut_to_floor(struct tlsf_arena *arena, size_t need)
{
	size_t excess = above_floor(arena), rest = tlsf_capacity(arena) - excess;
	size_t least = tlsf_least_region(arena) + reserve_for(arena, need, rest);
	struct tlsf_backing *old;

	if (!excess || !arena->regions.limits.size || rest < need)
		return;
	old = list_entry(floor_end(arena), struct tlsf_backing, node);
	if (old->size >= excess + least && tlsf_region_is_empty(arena, old))
		tlsf_region_cut(arena, old, excess);
}

static size_t recent_peak(const struct tlsf_arena *arena)
{
	const struct tlsf_demand *demand = &arena->demand;

	return max3(demand->peaks[0], demand->peaks[1], READ_ONCE(arena->heap.peak));
}

/*
 * A load can keep dipping into the one hole that holds the reserve. Each time that the arena
 * grows back under the same load, it needs twice the hole to shrink, until the load changes.
 */
static void adapt_margin(struct tlsf_arena *arena)
{
	struct tlsf_demand *demand = &arena->demand;
	size_t peak = recent_peak(arena), before = demand->shrunk_under;

	if (arena->regions.own_bytes > demand->shrunk_to) {
		demand->margin_order = min(demand->margin_order + 1, TLSF_MARGIN_ORDER_MAX);
		demand->shrunk_to = SIZE_MAX;
	}
	if (peak < before / 2 || peak >= before + before / 2)
		demand->margin_order = 0;
}

/* Returns the bytes that went. */
static size_t shrink(struct tlsf_arena *arena, size_t need, bool may_allocate)
{
	size_t before = arena->regions.own_bytes;

	adapt_margin(arena);
	release_empty(arena, need);
	if (may_allocate)
		cut_to_floor(arena, need);
	if (arena->regions.own_bytes < before) {
		arena->demand.shrunk_to = arena->regions.own_bytes;
		arena->demand.shrunk_under = need ? recent_peak(arena) : 0;
	}
	return before - arena->regions.own_bytes;
}

/* The arena has grown for a request that failed with @too_small of its own, and @level in use. */
void tlsf_remember_failure(struct tlsf_arena *arena, size_t too_small, size_t level)
{
	struct tlsf_demand *demand = &arena->demand;

	guard(tlsf_noio)(&arena->regions.lock);
	if (!above_floor(arena))
		return;
	demand->kept = tlsf_capacity(arena);
	demand->too_small = too_small + demand->kept - arena->regions.own_bytes;
	demand->level = level;
	demand->period_end = jiffies + TLSF_MEMORY_PERIOD;
	demand->peaks[0] = demand->kept;
	demand->peaks[1] = demand->kept;
}

/*
 * What is kept falls to what each period has needed. A load that failed for want of a large
 * block needs more than its bytes show, so it never gets the capacity that failed again.
 */
static void age_memory(struct tlsf_arena *arena, size_t peak)
{
	struct tlsf_demand *demand = &arena->demand;
	size_t need;

	demand->period_peak = max(demand->period_peak, peak);
	if (!demand->kept || time_before(jiffies, demand->period_end))
		return;
	need = tlsf_capacity_for(arena, demand->period_peak);
	if (demand->period_peak >= demand->level / 8 * 7)
		need = max(need, demand->too_small + 1);
	demand->kept = min(demand->kept, need);
	demand->period_peak = 0;
	demand->period_end = jiffies + TLSF_MEMORY_PERIOD;
}

/*
 * A burst that growth kept up with may not be so lucky again. So once the @live bytes have risen
 * from under half twice within a period, their @peak is remembered as if a request had failed.
 */
static void note_burst(struct tlsf_arena *arena, size_t peak, size_t live)
{
	struct tlsf_demand *demand = &arena->demand;
	size_t need = tlsf_capacity_for(arena, min(peak, demand->burst));

	if (demand->live >= live / 2)
		return;
	if (demand->live < demand->burst / 2 && time_before(jiffies, demand->burst_expiry)) {
		if (!demand->kept)
			demand->period_end = jiffies + TLSF_MEMORY_PERIOD;
		demand->kept = max(demand->kept, need);
	}
	demand->burst = peak;
	demand->burst_expiry = jiffies + TLSF_MEMORY_PERIOD;
}

/* Ends an interval, and returns the least that can have been live at its peak. */
static size_t sample(struct tlsf_arena *arena)
{
	struct tlsf_demand *demand = &arena->demand;
	size_t peak, used, live, cached = cached_bytes(arena);

	scoped_guard(tlsf_lock, arena) {
		peak = arena->heap.peak;
		used = arena->heap.used;
		demand->peak_used = max(demand->peak_used, peak);
		arena->heap.peak = used;
	}
	live = peak - min(peak, max(cached, demand->cached));
	note_burst(arena, peak, live);
	demand->peaks[1] = demand->peaks[0];
	demand->peaks[0] = peak;
	demand->cached = cached;
	demand->live = used - min(used, cached);
	age_memory(arena, peak);
	return live;
}

static void end_pause(struct tlsf_arena *arena)
{
	struct tlsf_demand *demand = &arena->demand;

	tlsf_caches_pause(arena, false);
	demand->paused = 0;
	demand->settled = tlsf_capacity(arena);
	demand->backoff = clamp(2 * demand->backoff, TLSF_PAUSE_LENGTH, TLSF_PAUSE_BACKOFF_MAX);
	demand->wait = demand->backoff;
}

/*
 * Caches recycle the same scattered blocks for ever, and so pin regions. They pause while an
 * arena is far too large for @live, and ever more rarely if that does not help for long.
 */
static void pace_caches(struct tlsf_arena *arena, size_t live, bool shrunk)
{
	struct tlsf_demand *demand = &arena->demand;
	size_t capacity = tlsf_capacity(arena);
	bool oversized = above_floor(arena) && capacity > demand->kept && capacity / 4 > live;

	if (live / 2 > demand->settled) {
		demand->backoff = 0;
		demand->wait = 0;
	}
	if (demand->paused) {
		demand->paused = shrunk ? TLSF_PAUSE_LENGTH : demand->paused - 1;
		if (!demand->paused || !oversized)
			end_pause(arena);
	} else if (demand->wait) {
		demand->wait--;
	} else if (oversized && tlsf_caches_in_use(arena)) {
		demand->paused = TLSF_PAUSE_LENGTH;
		tlsf_caches_pause(arena, true);
	}
}

static void forget_load(struct tlsf_demand *demand)
{
	demand->kept = 0;
	demand->period_peak = 0;
	demand->peaks[0] = 0;
	demand->peaks[1] = 0;
}

/*
 * Runs once an interval, for as long as it returns true, and gives back the regions that the last
 * two did not need. It interrupts no CPU.
 */
bool tlsf_shrink_idle(struct tlsf_arena *arena)
{
	struct tlsf_demand *demand = &arena->demand;
	size_t live, need;

	/* A stale figure only moves the flush to the next interval. */
	if (above_floor(arena) && data_race(tlsf_capacity(arena) > demand->kept))
		tlsf_caches_flush_idle(arena);
	guard(tlsf_noio)(&arena->regions.lock);
	live = sample(arena);
	need = max(tlsf_capacity_for(arena, max(demand->peaks[0], demand->peaks[1])), demand->kept);
	pace_caches(arena, live, shrink(arena, need, true));
	if (!above_floor(arena))
		forget_load(demand);
	return above_floor(arena);
}

/* Gives back every empty region, for a caller who knows that the load is over. */
size_t tlsf_shrink(struct tlsf_arena *arena)
{
	guard(tlsf_noio)(&arena->regions.lock);
	forget_load(&arena->demand);
	arena->demand.wait = 0;
	arena->demand.burst = 0;
	arena->demand.shrunk_under = 0;
	return shrink(arena, 0, true);
}

/*
 * What reclaim must leave. What was in use in both of the last two intervals is not idle. What is
 * kept after a failure goes only when the machine could not afford the arena's growth either.
 */
static size_t busy_capacity(const struct tlsf_arena *arena)
{
	const struct tlsf_demand *demand = &arena->demand;
	/* Counting reads these without the lock, as it only estimates. */
	size_t busy = tlsf_capacity_for(arena, data_race(min(demand->peaks[0], demand->peaks[1])));
	size_t kept = READ_ONCE(demand->kept);

	return kept > busy && tlsf_backing_affordable(arena) ? kept : busy;
}

/* The most that reclaim could have. */
size_t tlsf_reclaimable(struct tlsf_arena *arena)
{
	/* An estimate needs no lock. */
	size_t capacity = data_race(tlsf_capacity(arena)), used = READ_ONCE(arena->heap.used);

	if (!above_floor(arena))
		return 0;
	used = max(used - min(used, cached_bytes(arena)), busy_capacity(arena));
	return min(above_floor(arena), capacity - min(capacity, used));
}

/* The reclaim may be for this very arena's growth, so it does not wait for the lock. */
size_t tlsf_shrink_for_reclaim(struct tlsf_arena *arena)
{
	size_t released;

	if (!mutex_trylock(&arena->regions.lock))
		return 0;
	tlsf_caches_flush_housekeeping(arena);
	/* An arena that has just grown has no peaks yet, but its load needs the reserve. */
	released = shrink(arena, busy_capacity(arena) ?: READ_ONCE(arena->heap.used), false);
	mutex_unlock(&arena->regions.lock);
	return released;
}

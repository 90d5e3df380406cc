// SPDX-License-Identifier: GPL-2.0
/* Reading an arena's accounts and its configuration. */
#include <linux/export.h>
#include <linux/slab.h>

#include "cache.h"
#include "payload.h"

static void read_accounts(const struct tlsf_arena *arena, struct tlsf_stats *stats)
{
	const struct tlsf_heap *heap = &arena->heap;

	*stats = (struct tlsf_stats){
		.capacity = tlsf_capacity(arena),
		.peak_capacity = arena->regions.peak_capacity,
		.used = heap->used,
		.peak_used = max_t(size_t, arena->demand.peak_used, heap->peak),
		.free = heap->usable - heap->used,
		.overhead = tlsf_capacity(arena) - heap->usable,
		.allocs = arena->allocs,
		.frees = arena->frees + atomic_long_read(&arena->frozen.frees),
		.grows = arena->regions.grows,
		.shrinks = arena->regions.shrinks,
		.regions = arena->regions.count,
		.promoted = tlsf_heap_promoted(heap),
		.locks = arena->generation,
		.metadata = kmalloc_size_roundup(sizeof(*arena)) + arena->regions.metadata +
			    tlsf_caches_metadata(arena),
	};
}

/* An NMI that finds the lock taken makes do with figures that may be changing. */
static void read_heap(struct tlsf_arena *arena, struct tlsf_stats *stats)
{
	size_t largest = 0;

	if (!tlsf_lock(arena)) {
		read_accounts(arena, stats);
		return;
	}
	read_accounts(arena, stats);
	if (!arena->heap.damage)
		largest = tlsf_largest_block(&arena->heap);
	tlsf_unlock(arena);
	stats->largest = arena->granule ? largest : tlsf_request_within(arena->flags, largest);
}

static void read_failures(struct tlsf_arena *arena, struct tlsf_stats *stats)
{
	u64 *const counts[TLSF_FAILURES] = {
		[TLSF_FAIL_FULL] = &stats->failed_full,
		[TLSF_FAIL_FRAGMENTED] = &stats->failed_fragmented,
		[TLSF_FAIL_GARBAGE] = &stats->failed_garbage,
		[TLSF_FAIL_RESERVE] = &stats->failed_reserve,
		[TLSF_FAIL_CONTENDED] = &stats->failed_contended,
		[TLSF_FAIL_INJECTED] = &stats->failed_injected,
	};

	for (int i = 0; i < TLSF_FAILURES; i++) {
		*counts[i] = (unsigned long)atomic_long_read(&arena->events.failures[i]);
		stats->failures += *counts[i];
	}
	stats->misuses = (unsigned long)atomic_long_read(&arena->events.misuses);
}

static void convert_to_user(const struct tlsf_arena *arena, struct tlsf_stats *stats)
{
	u64 *const sizes[] = {
		&stats->capacity, &stats->peak_capacity, &stats->used, &stats->peak_used,
		&stats->free, &stats->cached, &stats->garbage, &stats->overhead, &stats->largest,
	};

	for (int i = 0; i < ARRAY_SIZE(sizes); i++)
		*sizes[i] = tlsf_to_user(arena, *sizes[i]);
}

/**
 * tlsf_arena_stats() - read an arena's accounts
 * @arena: The arena.
 * @stats: Filled in. The figures are exact while nobody else uses the arena.
 *
 * Context: Any. Takes time in the number of CPUs. An NMI that finds the arena
 * locked gets 0 for ``largest``.
 */
void tlsf_arena_stats(struct tlsf_arena *arena, struct tlsf_stats *stats)
{
	read_heap(arena, stats);
	read_failures(arena, stats);
	tlsf_caches_count(arena, stats);
	tlsf_nmi_count(arena, stats);

	/* The heap counts all three as used. They were read later, and may have grown. */
	stats->garbage = min_t(u64, tlsf_garbage_bytes(arena), stats->used);
	stats->cached = min(stats->cached, stats->used - stats->garbage);
	stats->used -= stats->garbage + stats->cached;
	convert_to_user(arena, stats);
}
EXPORT_SYMBOL_GPL(tlsf_arena_stats);

/* Regions double from 64 KiB. Each may leave a page unused, or half of a DMA arena's slab. */
size_t tlsf_max_metadata(const struct tlsf_limits *limits, unsigned int flags)
{
	size_t ceiling = tlsf_ceiling(limits), largest = tlsf_backing_max(flags);
	size_t regions = ceiling / largest + 1;
	size_t bytes = kmalloc_size_roundup(sizeof(struct tlsf_arena));

	if (ceiling > limits->size)
		regions += 1 + ilog2(min(ceiling, largest) / SZ_64K + 1);
	bytes += regions * (kmalloc_size_roundup(sizeof(struct tlsf_backing)) + PAGE_SIZE);
	bytes += ceiling / PAGE_SIZE * sizeof(struct page *);
	if (flags & TLSF_ARENA_DMA)
		bytes += min(ceiling, 2 * largest);
	return bytes + (flags & TLSF_ARENA_UNCACHED ? 0 : tlsf_caches_max_metadata());
}

const char *tlsf_arena_name(const struct tlsf_arena *arena)
{
	return arena->name;
}

static size_t max_capacity(const struct tlsf_arena *arena)
{
	size_t capacity = tlsf_capacity(arena) + (arena->nmi ? arena->nmi->size : 0);
	size_t ceiling = tlsf_ceiling(&arena->regions.limits);

	return size_add(capacity, ceiling - min(ceiling, arena->regions.own_bytes));
}

static size_t max_request(const struct tlsf_arena *arena)
{
	size_t block = arena->shape.largest - arena->shape.overhead;

	if (!arena->granule)
		block = tlsf_request_within(arena->flags, block);
	return min(block, TLSF_MAX_ALLOC);
}

void tlsf_arena_info(struct tlsf_arena *arena, struct tlsf_arena_info *info)
{
	struct tlsf_event last_failure;

	/* Not under the lock, which an interrupt of the event's writer may be waiting for. */
	tlsf_last_event(arena, TLSF_EV_EXHAUSTED, &last_failure);
	guard(tlsf_lock)(arena);
	*info = (struct tlsf_arena_info){
		.id = arena->entry.id,
		.name = arena->name,
		.owner = arena->owner,
		.limits.size = tlsf_to_user(arena, arena->regions.limits.size),
		.limits.max_size = tlsf_to_user(arena, arena->regions.limits.max_size),
		.limits.reserve = tlsf_to_user(arena, arena->regions.limits.reserve),
		.flags = arena->flags,
		.node = arena->node,
		.fail_every = arena->fail_every,
		.limits_time_ns = arena->regions.limits_time_ns,
		.max_capacity = tlsf_to_user(arena, max_capacity(arena)),
		.max_request = tlsf_to_user(arena, max_request(arena)),
		.reserve_now = tlsf_to_user(arena, arena->regions.reserve),
		.nmi_reserve = arena->nmi ? tlsf_to_user(arena, arena->nmi->size) : 0,
		.pool = arena->granule,
		.granule = arena->granule,
		.external_only = arena->external_only,
		.destroyed = arena->state != TLSF_LIVE,
		.corruption = arena->heap.damage ? tlsf_status_name(arena->heap.damage) : NULL,
		.last_failure = last_failure,
	};
}

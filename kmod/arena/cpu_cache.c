// SPDX-License-Identifier: GPL-2.0
/* What the caches may hold, and their traffic with the depot and the heap. */
#include <linux/cpumask.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "cpu_cache.h"

/* A zeroed cache is an empty one, with no room yet. */
int tlsf_caches_create(struct tlsf_arena *arena)
{
	if (arena->flags & TLSF_ARENA_UNCACHED)
		return 0;
	arena->seats = 1;
	if (num_possible_cpus() > 1) {
		arena->depot = kzalloc(sizeof(*arena->depot), GFP_KERNEL);
		if (!arena->depot)
			return -ENOMEM;
	}
	arena->cpu = alloc_percpu(struct tlsf_cpu);
	return arena->cpu ? 0 : -ENOMEM;
}

void tlsf_caches_free(struct tlsf_arena *arena)
{
	free_percpu(arena->cpu);
	kfree(arena->depot);
}

/* With several CPUs, an eighth of every share is standing room for those without a seat. */
static size_t seated_share(const struct tlsf_arena *arena, unsigned int order)
{
	size_t share = tlsf_cache_share(&arena->heap, order);

	return arena->depot ? share - DIV_ROUND_UP(share, 8) : share;
}

static size_t share_of(struct tlsf_arena *arena, struct tlsf_cpu *cpu)
{
	/* On its way offline or back, a CPU may be out of an IPI's reach. */
	if (unlikely(!cpu_active(smp_processor_id())))
		return 0;
	if (unlikely(!cpu->seat)) {
		WRITE_ONCE(cpu->seat, ++arena->cpus_seen);
		if (cpu->seat > arena->seats)
			tlsf_arena_ask(arena, TLSF_JOB_UPKEEP);
	}
	if (likely(cpu->seat <= arena->seats))
		return seated_share(arena, arena->cpu_order);
	return tlsf_cache_share(&arena->heap, order_base_2(nr_cpu_ids)) / 8;
}

static struct tlsf_cache *open_depot(const struct tlsf_arena *arena)
{
	return arena->seats > 1 ? arena->depot : NULL;
}

/* An arena that can grow is never tight. */
static void set_limits(struct tlsf_arena *arena, struct tlsf_cpu *cpu)
{
	bool idle = !arena->caching || (!arena->headroom && tlsf_heap_is_tight(&arena->heap));

	lockdep_assert_held(&arena->lock);
	tlsf_cache_set_limit(&cpu->cache, idle ? 0 : share_of(arena, cpu));
	if (open_depot(arena))
		tlsf_cache_set_limit(arena->depot, idle ? 0 : seated_share(arena, 1));
	cpu->cache.rounds = true;
}

struct tlsf_block *tlsf_cpu_refill(struct tlsf_arena *arena, struct tlsf_cpu *cpu, size_t request,
				   size_t align)
{
	set_limits(arena, cpu);
	return tlsf_cache_miss(&cpu->cache, open_depot(arena), &arena->heap, request, align);
}

void tlsf_cpu_overflow(struct tlsf_arena *arena, struct tlsf_cpu *cpu, struct tlsf_block *block)
{
	set_limits(arena, cpu);
	tlsf_cache_overflow(&cpu->cache, open_depot(arena), &arena->heap, block);
}

static size_t held(const struct tlsf_cache *cache)
{
	/* A limit that is changing can make it look negative for a moment. */
	return max_t(long, data_race(tlsf_cache_held(cache)), 0);
}

void tlsf_caches_count(struct tlsf_arena *arena, struct tlsf_stats *stats)
{
	unsigned int nr;

	if (!arena->cpu)
		return;
	for_each_possible_cpu(nr) {
		const struct tlsf_cpu *cpu = per_cpu_ptr(arena->cpu, nr);

		stats->allocs += READ_ONCE(cpu->allocs);
		stats->frees += READ_ONCE(cpu->frees);
		stats->cached += held(&cpu->cache);
	}
	if (arena->depot)
		stats->cached += held(arena->depot);
}

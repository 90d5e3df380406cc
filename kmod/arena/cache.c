// SPDX-License-Identifier: GPL-2.0
/* What the caches may hold, and how a caller that may sleep reaches those of other CPUs. */
#include <linux/cpumask.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "cache.h"

#define TLSF_DEPOT UINT_MAX

/* The contents of a CPU's cache, or of the depot, while a sleeping caller works on them. */
struct tlsf_detached {
	struct tlsf_arena *arena;
	unsigned int nr;	/* a CPU, or TLSF_DEPOT */
	void (*step)(struct tlsf_detached *det, struct tlsf_cache *cache);
	bool moved;
	struct tlsf_cache cache;
};

/* A zeroed cache is an empty one, with no room yet. */
int tlsf_caches_create(struct tlsf_arena *arena)
{
	if (arena->flags & TLSF_ARENA_UNCACHED)
		return 0;
	arena->caches.nr_shares = 1;
	/* A flush may be for reclaim, so it allocates nothing. */
	arena->caches.detached = kmalloc(sizeof(*arena->caches.detached), GFP_KERNEL);
	if (!arena->caches.detached)
		return -ENOMEM;
	arena->caches.detached->arena = arena;
	if (num_possible_cpus() > 1) {
		arena->caches.depot = kzalloc(sizeof(*arena->caches.depot), GFP_KERNEL);
		if (!arena->caches.depot)
			return -ENOMEM;
	}
	arena->cpu = alloc_percpu(struct tlsf_cpu);
	return arena->cpu ? 0 : -ENOMEM;
}

void tlsf_caches_free(struct tlsf_arena *arena)
{
	free_percpu(arena->cpu);
	kfree(arena->caches.depot);
	kfree(arena->caches.detached);
}

/* With several CPUs, an eighth of every share is kept for those that have none yet. */
static size_t full_share(const struct tlsf_arena *arena, unsigned int order)
{
	size_t share = tlsf_cache_share(&arena->heap, order);

	return arena->caches.depot ? share - DIV_ROUND_UP(share, 8) : share;
}

static size_t share_of(struct tlsf_arena *arena, struct tlsf_cpu *cpu)
{
	/* On its way offline or back, a CPU may be out of an IPI's reach. */
	if (unlikely(!cpu_active(smp_processor_id())))
		return 0;
	if (unlikely(!cpu->rank)) {
		WRITE_ONCE(cpu->rank, ++arena->caches.nr_users);
		if (cpu->rank > arena->caches.nr_shares)
			tlsf_kick_on_unlock(arena, TLSF_JOB_REFILL);
	}
	if (likely(cpu->rank <= arena->caches.nr_shares))
		return full_share(arena, arena->caches.order);
	return tlsf_cache_share(&arena->heap, order_base_2(nr_cpu_ids)) / 8;
}

static struct tlsf_cache *open_depot(const struct tlsf_arena *arena)
{
	return arena->caches.nr_shares > 1 ? arena->caches.depot : NULL;
}

/* An arena that can grow is never tight. */
static void set_limits(struct tlsf_arena *arena, struct tlsf_cpu *cpu)
{
	bool idle = !arena->paths.caching ||
		    (!arena->regions.headroom && tlsf_heap_is_tight(&arena->heap));

	lockdep_assert_held(&arena->lock);
	tlsf_cache_set_limit(&cpu->cache, idle ? 0 : share_of(arena, cpu));
	if (open_depot(arena))
		tlsf_cache_set_limit(arena->caches.depot, idle ? 0 : full_share(arena, 1));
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
	if (arena->caches.depot)
		stats->cached += held(arena->caches.depot);
}

static bool is_in_use(const struct tlsf_cache *cache)
{
	/* A cache that starts just now has nothing that the caller was waiting for. */
	return data_race(cache->limit || cache->room);
}

static void forget(struct tlsf_arena *arena, struct tlsf_cache *cache)
{
	tlsf_cache_init(cache, &arena->heap);
}

/*
 * An IPI may have interrupted tlsf_cpu_get() after it found the cache free, so it
 * cannot reserve the cache. It takes the contents, and leaves an empty one.
 */
static void detach(struct tlsf_detached *det, struct tlsf_cache *cache)
{
	det->cache = *cache;
	forget(det->arena, cache);
	det->moved = true;
}

/* Puts the contents back, unless the cache has started on new ones. */
static void reattach(struct tlsf_detached *det, struct tlsf_cache *cache)
{
	det->moved = !is_in_use(cache);
	if (det->moved)
		*cache = det->cache;
}

static void step_on_this_cpu(void *data)
{
	struct tlsf_detached *det = data;
	struct tlsf_cpu *cpu = tlsf_cpu_get(det->arena);

	if (cpu) {
		det->step(det, &cpu->cache);
		tlsf_cpu_put(cpu);
	}
}

/*
 * Work queued on the other CPU would wait for as long as a real-time task runs
 * there. An IPI does not. False if it is offline, and so has nothing cached.
 */
static bool visit(struct tlsf_detached *det,
		  void (*step)(struct tlsf_detached *, struct tlsf_cache *))
{
	struct tlsf_arena *arena = det->arena;

	lockdep_assert_held(&arena->caches.lock);
	det->moved = false;
	det->step = step;
	if (det->nr != TLSF_DEPOT)
		return !smp_call_function_single(det->nr, step_on_this_cpu, det, true);
	guard(tlsf_lock)(arena);
	step(det, arena->caches.depot);
	return true;
}

static void with_detached(struct tlsf_arena *arena, unsigned int nr,
			  void (*use)(struct tlsf_detached *det))
{
	struct tlsf_cache *cache = nr == TLSF_DEPOT ? arena->caches.depot :
						      &per_cpu_ptr(arena->cpu, nr)->cache;
	struct tlsf_detached *det = arena->caches.detached;

	if (!cache || !is_in_use(cache))
		return;
	det->nr = nr;
	while (visit(det, detach) && !det->moved)
		cond_resched();
	if (det->moved)
		use(det);
}

/* The depot comes last, as the CPUs may add to it until they are done. */
static void detach_each(struct tlsf_arena *arena, void (*use)(struct tlsf_detached *det))
{
	unsigned int nr;

	if (!arena->cpu)
		return;
	guard(tlsf_noio)(&arena->caches.lock);
	for_each_online_cpu(nr)
		with_detached(arena, nr, use);
	with_detached(arena, TLSF_DEPOT, use);
}

static void flush(struct tlsf_detached *det)
{
	struct tlsf_arena *arena = det->arena;

	while (tlsf_cache_held(&det->cache) && !tlsf_arena_frozen(arena)) {
		scoped_guard(tlsf_lock, arena) {
			if (tlsf_begin_change(arena))
				tlsf_cache_spill(&det->cache, &arena->heap);
		}
		cond_resched();
	}
	tlsf_strand(arena, tlsf_cache_held(&det->cache));
}

static void verify(struct tlsf_detached *det)
{
	if (!tlsf_cache_intact(&det->cache, &det->arena->heap))
		tlsf_freeze(det->arena, TLSF_BAD_LINK);
	else if (visit(det, reattach) && det->moved)
		return;
	flush(det);
}

void tlsf_caches_flush(struct tlsf_arena *arena)
{
	detach_each(arena, flush);
}

/* The caches give up their larger shares before the new ones are handed out. */
void tlsf_caches_rebalance(struct tlsf_arena *arena)
{
	unsigned int nr, order = 0;

	scoped_guard(tlsf_lock, arena) {
		if (arena->caches.nr_users <= arena->caches.nr_shares)
			return;
		order = order_base_2(arena->caches.nr_users);
		arena->caches.order = order + 1;
	}
	guard(tlsf_noio)(&arena->caches.lock);
	for_each_online_cpu(nr) {
		if (READ_ONCE(per_cpu_ptr(arena->cpu, nr)->rank) <= arena->caches.nr_shares)
			with_detached(arena, nr, flush);
	}
	guard(tlsf_lock)(arena);
	arena->caches.nr_shares = 1U << order;
}

void tlsf_caches_verify(struct tlsf_arena *arena)
{
	detach_each(arena, verify);
}

void tlsf_caches_forget(struct tlsf_arena *arena)
{
	unsigned int nr;

	if (!arena->cpu)
		return;
	guard(tlsf_noio)(&arena->caches.lock);
	for_each_possible_cpu(nr)
		forget(arena, &per_cpu_ptr(arena->cpu, nr)->cache);
	if (arena->caches.depot)
		forget(arena, arena->caches.depot);
}

/* What it freed may have gone on to the depot, where it would keep the heap in pieces. */
void tlsf_cache_flush_cpu(struct tlsf_arena *arena, unsigned int nr)
{
	if (!arena->cpu)
		return;
	guard(tlsf_noio)(&arena->caches.lock);
	with_detached(arena, nr, flush);
	with_detached(arena, TLSF_DEPOT, flush);
}

// SPDX-License-Identifier: GPL-2.0
/* Reaching the caches of other CPUs. */
#include <linux/smp.h>

#include "cpu_cache.h"

typedef void (*cache_fn)(struct tlsf_arena *arena, struct tlsf_cache *cache);

struct loan {
	struct tlsf_cpu *cpu;
	bool granted;
};

/* A zeroed cache is an empty one, with no room yet. */
int tlsf_caches_create(struct tlsf_arena *arena)
{
	if (arena->flags & (TLSF_ARENA_STRICT | TLSF_ARENA_DEBUG))
		return 0;
	arena->cpu_order = order_base_2(num_possible_cpus());
	arena->cpu = alloc_percpu(struct tlsf_cpu);
	return arena->cpu ? 0 : -ENOMEM;
}

void tlsf_caches_count(struct tlsf_arena *arena, struct tlsf_stats *stats)
{
	unsigned int nr;

	if (!arena->cpu)
		return;
	for_each_possible_cpu(nr) {
		const struct tlsf_cpu *cpu = per_cpu_ptr(arena->cpu, nr);

		stats->allocs += data_race(cpu->allocs);
		stats->frees += data_race(cpu->frees);
		/* A limit that is changing can make this negative for a moment. */
		stats->cached += max_t(long, data_race(tlsf_cache_held(&cpu->cache)), 0);
	}
}

static void lend(void *data)
{
	struct loan *loan = data;

	loan->granted = !READ_ONCE(loan->cpu->busy);
	WRITE_ONCE(loan->cpu->busy, 1);
}

/*
 * Work queued on the other CPU would wait for as long as a real-time task runs
 * there. An IPI does not, and leaves that CPU nothing more to do.
 */
static void borrow(struct tlsf_arena *arena, unsigned int nr, cache_fn use)
{
	struct loan loan = { per_cpu_ptr(arena->cpu, nr) };

	lockdep_assert_held(&arena->drain_lock);
	while (!loan.granted) {
		/* An offline CPU's cache is left to tlsf_cache_of_dead_cpu(). */
		if (smp_call_function_single(nr, lend, &loan, true))
			return;
	}
	use(arena, &loan.cpu->cache);
	smp_store_release(&loan.cpu->busy, 0);	/* pairs with tlsf_cpu_get() */
}

static void for_each_cache_in_use(struct tlsf_arena *arena, cache_fn use)
{
	unsigned int nr;

	if (!arena->cpu)
		return;
	guard(tlsf_mutex)(&arena->drain_lock);
	for_each_online_cpu(nr) {
		const struct tlsf_cache *cache = &per_cpu_ptr(arena->cpu, nr)->cache;

		if (data_race(cache->limit || cache->room))
			borrow(arena, nr, use);
	}
}

static void forget(struct tlsf_arena *arena, struct tlsf_cache *cache)
{
	tlsf_cache_init(cache, &arena->heap);
}

static void flush(struct tlsf_arena *arena, struct tlsf_cache *cache)
{
	while (tlsf_cache_held(cache) && !tlsf_arena_frozen(arena)) {
		unsigned long irqs = tlsf_lock(arena);

		if (!arena->heap.damage)
			tlsf_cache_spill(cache, &arena->heap);
		tlsf_unlock(arena, irqs);
		cond_resched();
	}
	forget(arena, cache);
}

static void verify(struct tlsf_arena *arena, struct tlsf_cache *cache)
{
	if (!tlsf_cache_intact(cache, &arena->heap))
		tlsf_arena_freeze(arena, TLSF_BAD_LINK);
}

void tlsf_caches_flush(struct tlsf_arena *arena)
{
	for_each_cache_in_use(arena, flush);
}

void tlsf_caches_verify(struct tlsf_arena *arena)
{
	for_each_cache_in_use(arena, verify);
}

void tlsf_caches_forget(struct tlsf_arena *arena)
{
	unsigned int nr;

	if (!arena->cpu)
		return;
	guard(tlsf_mutex)(&arena->drain_lock);
	for_each_possible_cpu(nr) {
		struct tlsf_cpu *cpu = per_cpu_ptr(arena->cpu, nr);

		forget(arena, &cpu->cache);
		guard(raw_spinlock_irqsave)(&arena->lock);
		arena->allocs += cpu->allocs;
		arena->frees += cpu->frees;
		cpu->allocs = 0;
		cpu->frees = 0;
	}
}

void tlsf_cache_of_dead_cpu(struct tlsf_arena *arena, unsigned int nr)
{
	if (!arena->cpu)
		return;
	guard(tlsf_mutex)(&arena->drain_lock);
	flush(arena, &per_cpu_ptr(arena->cpu, nr)->cache);
}

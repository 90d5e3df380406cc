// SPDX-License-Identifier: GPL-2.0
/* Reaching the caches of other CPUs. */
#include <linux/slab.h>
#include <linux/smp.h>

#include "cpu_cache.h"

/* The contents of a CPU's cache, while another CPU works on them. */
struct tlsf_loan {
	struct tlsf_arena *arena;
	unsigned int nr;
	bool moved;
	struct tlsf_cache cache;
};

/* A zeroed cache is an empty one, with no room yet. */
int tlsf_caches_create(struct tlsf_arena *arena)
{
	if (arena->flags & (TLSF_ARENA_STRICT | TLSF_ARENA_DEBUG))
		return 0;
	arena->cpu_order = order_base_2(num_possible_cpus());
	arena->loan = kmalloc(sizeof(*arena->loan), GFP_KERNEL);
	if (!arena->loan)
		return -ENOMEM;
	arena->loan->arena = arena;
	arena->cpu = alloc_percpu(struct tlsf_cpu);
	return arena->cpu ? 0 : -ENOMEM;
}

void tlsf_caches_free(struct tlsf_arena *arena)
{
	free_percpu(arena->cpu);
	kfree(arena->loan);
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

static bool is_in_use(const struct tlsf_cache *cache)
{
	return data_race(cache->limit || cache->room);
}

static void forget(struct tlsf_arena *arena, struct tlsf_cache *cache)
{
	tlsf_cache_init(cache, &arena->heap);
}

/*
 * This may have interrupted tlsf_cpu_get() after it found the cache free, so it
 * cannot reserve the cache. It takes the contents, and leaves an empty one.
 */
static void lend(void *data)
{
	struct tlsf_loan *loan = data;
	struct tlsf_cpu *cpu = tlsf_cpu_get(loan->arena);

	loan->moved = cpu;
	if (!cpu)
		return;
	loan->cache = cpu->cache;
	forget(loan->arena, &cpu->cache);
	tlsf_cpu_put(cpu);
}

/* Puts the contents back, unless the CPU has started on new ones. */
static void repay(void *data)
{
	struct tlsf_loan *loan = data;
	struct tlsf_cpu *cpu = tlsf_cpu_get(loan->arena);

	if (!cpu)
		return;
	loan->moved = !is_in_use(&cpu->cache);
	if (loan->moved)
		cpu->cache = loan->cache;
	tlsf_cpu_put(cpu);
}

/*
 * Work queued on the other CPU would wait for as long as a real-time task runs
 * there. An IPI does not. An offline CPU is left to tlsf_cache_of_dead_cpu().
 */
static bool borrow(struct tlsf_loan *loan)
{
	lockdep_assert_held(&loan->arena->drain_lock);
	if (!is_in_use(&per_cpu_ptr(loan->arena->cpu, loan->nr)->cache))
		return false;
	loan->moved = false;
	while (!loan->moved && !smp_call_function_single(loan->nr, lend, loan, true))
		cond_resched();
	return loan->moved;
}

static void for_each_cache_in_use(struct tlsf_arena *arena, void (*use)(struct tlsf_loan *loan))
{
	struct tlsf_loan *loan = arena->loan;

	if (!arena->cpu)
		return;
	guard(tlsf_mutex)(&arena->drain_lock);
	for_each_online_cpu(loan->nr) {
		if (borrow(loan))
			use(loan);
	}
}

static void spill_all(struct tlsf_arena *arena, struct tlsf_cache *cache)
{
	while (tlsf_cache_held(cache) && !tlsf_arena_frozen(arena)) {
		unsigned long irqs = tlsf_lock(arena);

		if (!arena->heap.damage)
			tlsf_cache_spill(cache, &arena->heap);
		tlsf_unlock(arena, irqs);
		cond_resched();
	}
}

static void flush(struct tlsf_loan *loan)
{
	spill_all(loan->arena, &loan->cache);
}

static void verify(struct tlsf_loan *loan)
{
	if (!tlsf_cache_intact(&loan->cache, &loan->arena->heap)) {
		tlsf_arena_freeze(loan->arena, TLSF_BAD_LINK);
		return;
	}
	loan->moved = false;
	smp_call_function_single(loan->nr, repay, loan, true);
	if (!loan->moved)
		flush(loan);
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
	spill_all(arena, &per_cpu_ptr(arena->cpu, nr)->cache);
	forget(arena, &per_cpu_ptr(arena->cpu, nr)->cache);
}

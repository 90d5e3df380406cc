// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/smp.h>

#include "cpu_cache.h"
#include "drain.h"

#define TLSF_DEPOT UINT_MAX

/* The contents of a CPU's cache, or of the depot, while a sleeping caller works on them. */
struct tlsf_loan {
	struct tlsf_arena *arena;
	unsigned int nr;	/* a CPU, or TLSF_DEPOT */
	void (*step)(struct tlsf_loan *loan, struct tlsf_cache *cache);
	bool moved;
	struct tlsf_cache cache;
};

/* A flush may be for reclaim, so it allocates nothing. */
int tlsf_drain_prepare(struct tlsf_arena *arena)
{
	if (!arena->cpu)
		return 0;
	arena->loan = kmalloc(sizeof(*arena->loan), GFP_KERNEL);
	if (!arena->loan)
		return -ENOMEM;
	arena->loan->arena = arena;
	return 0;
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
static void lend(struct tlsf_loan *loan, struct tlsf_cache *cache)
{
	loan->cache = *cache;
	forget(loan->arena, cache);
	loan->moved = true;
}

/* Puts the contents back, unless the cache has started on new ones. */
static void repay(struct tlsf_loan *loan, struct tlsf_cache *cache)
{
	loan->moved = !is_in_use(cache);
	if (loan->moved)
		*cache = loan->cache;
}

static void step_on_this_cpu(void *data)
{
	struct tlsf_loan *loan = data;
	struct tlsf_cpu *cpu = tlsf_cpu_get(loan->arena);

	if (cpu) {
		loan->step(loan, &cpu->cache);
		tlsf_cpu_put(cpu);
	}
}

/*
 * Work queued on the other CPU would wait for as long as a real-time task runs
 * there. An IPI does not. False if it is offline, and so has nothing cached.
 */
static bool visit(struct tlsf_loan *loan, void (*step)(struct tlsf_loan *, struct tlsf_cache *))
{
	struct tlsf_arena *arena = loan->arena;

	lockdep_assert_held(&arena->drain_lock);
	loan->moved = false;
	loan->step = step;
	if (loan->nr != TLSF_DEPOT)
		return !smp_call_function_single(loan->nr, step_on_this_cpu, loan, true);
	guard(raw_spinlock_irqsave)(&arena->lock);
	step(loan, arena->depot);
	return true;
}

static void borrow(struct tlsf_arena *arena, unsigned int nr, void (*use)(struct tlsf_loan *loan))
{
	struct tlsf_cache *cache = nr == TLSF_DEPOT ? arena->depot :
						      &per_cpu_ptr(arena->cpu, nr)->cache;
	struct tlsf_loan *loan = arena->loan;

	if (!cache || !is_in_use(cache))
		return;
	loan->nr = nr;
	while (visit(loan, lend) && !loan->moved)
		cond_resched();
	if (loan->moved)
		use(loan);
}

/* The depot comes last, as the CPUs may add to it until they are done. */
static void borrow_each(struct tlsf_arena *arena, void (*use)(struct tlsf_loan *loan))
{
	unsigned int nr;

	if (!arena->cpu)
		return;
	guard(tlsf_mutex)(&arena->drain_lock);
	for_each_online_cpu(nr)
		borrow(arena, nr, use);
	borrow(arena, TLSF_DEPOT, use);
}

static void flush(struct tlsf_loan *loan)
{
	struct tlsf_arena *arena = loan->arena;

	while (tlsf_cache_held(&loan->cache) && !tlsf_arena_frozen(arena)) {
		unsigned long irqs = tlsf_lock(arena);

		if (!arena->heap.damage)
			tlsf_cache_spill(&loan->cache, &arena->heap);
		tlsf_unlock(arena, irqs);
		cond_resched();
	}
}

static void verify(struct tlsf_loan *loan)
{
	if (!tlsf_cache_intact(&loan->cache, &loan->arena->heap)) {
		tlsf_arena_freeze(loan->arena, TLSF_BAD_LINK);
		return;
	}
	visit(loan, repay);
	if (!loan->moved)
		flush(loan);
}

void tlsf_caches_flush(struct tlsf_arena *arena)
{
	borrow_each(arena, flush);
}

/* The seated caches give up their larger shares before the new seats can be taken. */
void tlsf_caches_add_seats(struct tlsf_arena *arena)
{
	unsigned int nr, order = 0;

	scoped_guard(raw_spinlock_irqsave, &arena->lock) {
		if (arena->cpus_seen <= arena->seats)
			return;
		order = order_base_2(arena->cpus_seen);
		arena->cpu_order = order + 1;
	}
	guard(tlsf_mutex)(&arena->drain_lock);
	for_each_online_cpu(nr) {
		if (READ_ONCE(per_cpu_ptr(arena->cpu, nr)->seat) <= arena->seats)
			borrow(arena, nr, flush);
	}
	guard(raw_spinlock_irqsave)(&arena->lock);
	arena->seats = 1U << order;
}

void tlsf_caches_verify(struct tlsf_arena *arena)
{
	borrow_each(arena, verify);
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
	if (arena->depot)
		forget(arena, arena->depot);
}

/* What it freed may have gone on to the depot, where it would keep the heap in pieces. */
void tlsf_cache_flush_cpu(struct tlsf_arena *arena, unsigned int nr)
{
	if (!arena->cpu)
		return;
	guard(tlsf_mutex)(&arena->drain_lock);
	borrow(arena, nr, flush);
	borrow(arena, TLSF_DEPOT, flush);
}

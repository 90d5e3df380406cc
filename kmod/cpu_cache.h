/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache for each CPU. Its CPU uses it with preemption off and @busy set, but
 * with interrupts on: one that comes in between finds it busy and goes to the
 * heap. No other CPU touches it while its own is online: they send an IPI.
 */
#ifndef TLSF_CPU_CACHE_H
#define TLSF_CPU_CACHE_H

#include <linux/percpu.h>
#include <linux/preempt.h>

#include "arena.h"
#include "tlsf_cache.h"

struct tlsf_cpu {
	unsigned int busy;
	u64 allocs, frees;	/* those that did not take the arena's lock */
	struct tlsf_cache cache;
};

/* This CPU's cache, for tlsf_cpu_put(), or NULL if it is busy. */
static __always_inline struct tlsf_cpu *tlsf_cpu_get(struct tlsf_arena *arena)
{
	struct tlsf_cpu *cpu;

	preempt_disable();
	cpu = this_cpu_ptr(arena->cpu);
	if (unlikely(data_race(cpu->busy))) {
		preempt_enable();
		return NULL;
	}
	WRITE_ONCE(cpu->busy, 1);
	barrier();
	tlsf_assume(cpu);
	return cpu;
}

static __always_inline void tlsf_cpu_put(struct tlsf_cpu *cpu)
{
	barrier();
	WRITE_ONCE(cpu->busy, 0);
	preempt_enable();
}

/* Sets the limit before a refill or a spill. An arena that can grow is never tight. */
static inline struct tlsf_cache *tlsf_cpu_cache(struct tlsf_arena *arena, struct tlsf_cpu *cpu)
{
	bool idle = !arena->caching || (!arena->headroom && tlsf_heap_is_tight(&arena->heap));

	lockdep_assert_held(&arena->lock);
	tlsf_cache_set_limit(&cpu->cache,
			     idle ? 0 : tlsf_cache_share(&arena->heap, arena->cpu_order));
	cpu->cache.rounds = true;
	return &cpu->cache;
}

int tlsf_caches_create(struct tlsf_arena *arena);
void tlsf_caches_free(struct tlsf_arena *arena);

/* Adds the caches' part to @stats, from any context. */
void tlsf_caches_count(struct tlsf_arena *arena, struct tlsf_stats *stats);

/* The rest may sleep. A flushed cache takes nothing until its CPU next locks the heap. */
void tlsf_caches_flush(struct tlsf_arena *arena);
void tlsf_caches_verify(struct tlsf_arena *arena);
void tlsf_cache_of_dead_cpu(struct tlsf_arena *arena, unsigned int nr);

/* Drops what caches that nobody is using hold, and moves their counts into the arena's. */
void tlsf_caches_forget(struct tlsf_arena *arena);

#endif /* TLSF_CPU_CACHE_H */

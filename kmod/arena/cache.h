/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache for each CPU. Its CPU uses it with preemption off and @busy set, but
 * with interrupts on: one that comes in between finds it busy and goes to the
 * heap. No other CPU touches it while the arena is in use: they send an IPI.
 *
 * What caches may hold is shared among the CPUs that have used the arena, as
 * most arenas see only a few. Once there are two, half of it is for a depot, under
 * the arena's lock. Blocks freed on one CPU reach another through it, unmerged.
 */
#ifndef TLSF_ARENA_CACHE_H
#define TLSF_ARENA_CACHE_H

#include <linux/percpu.h>
#include <linux/preempt.h>

#include "internal.h"
#include "tlsf_cache.h"

struct tlsf_cpu {
	unsigned int busy;
	unsigned int rank;	/* from 1, in order of first use; under the arena's lock */
	u64 allocs, frees;	/* those that did not take the arena's lock */
	struct tlsf_cache cache;
};

/* This CPU's cache, for tlsf_cpu_put(), or NULL if it is busy. */
static __always_inline struct tlsf_cpu *tlsf_cpu_get(struct tlsf_arena *arena)
{
	struct tlsf_cpu *cpu;

	preempt_disable();
	cpu = this_cpu_ptr(arena->cpu);
	/* Whatever interrupts us here leaves it as it found it. */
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

static __always_inline bool tlsf_goes_to_cache(const struct tlsf_arena *arena, size_t payload)
{
	return tlsf_path(arena, caching) && tlsf_cache_serves(payload);
}

/* Allocates from this CPU's cache if the block is at hand; @request is one that it serves. */
static __always_inline struct tlsf_block *tlsf_cpu_alloc(struct tlsf_arena *arena, size_t request,
						       size_t align)
{
	struct tlsf_cpu *cpu = tlsf_cpu_get(arena);
	struct tlsf_block *block;

	if (!cpu)
		return NULL;
	if (align > TLSF_GRAIN)
		block = tlsf_cache_hit_aligned(&cpu->cache, &arena->heap, request, align);
	else
		block = tlsf_cache_hit_above(&cpu->cache, &arena->heap, request);
	if (!block) {
		tlsf_cpu_put(cpu);
		return NULL;
	}
	cpu->allocs++;
	tlsf_cpu_put(cpu);
	return block;
}

/*
 * Frees a block of a size that is cached to this CPU's cache, if it has room.
 * What that needs is worked out first, as the barriers would have it read again.
 */
static __always_inline bool tlsf_cpu_free(struct tlsf_arena *arena, const void *ptr, size_t size)
{
	size_t keyed = tlsf_keyed(&arena->heap, size);
	tlsf_off_t at = tlsf_offset_of(&arena->heap, ptr);
	struct tlsf_cpu *cpu = tlsf_cpu_get(arena);

	if (!cpu)
		return false;
	if (!tlsf_cache_admit(&cpu->cache, size)) {
		tlsf_cpu_put(cpu);
		return false;
	}
	tlsf_cache_push(&cpu->cache, tlsf_bin_below(size), ptr, at, keyed);
	cpu->frees++;
	tlsf_cpu_put(cpu);
	return true;
}

/* The slow steps, for a CPU that holds both its cache and the arena's lock. */
struct tlsf_block *tlsf_cpu_refill(struct tlsf_arena *arena, struct tlsf_cpu *cpu, size_t request,
				   size_t align);
void tlsf_cpu_overflow(struct tlsf_arena *arena, struct tlsf_cpu *cpu, struct tlsf_block *block);

/* Adds the caches' part to @stats, from any context. */
void tlsf_caches_count(struct tlsf_arena *arena, struct tlsf_stats *stats);

/* The rest may sleep. */
int tlsf_caches_create(struct tlsf_arena *arena);
void tlsf_caches_free(struct tlsf_arena *arena);

/* A flushed cache takes nothing until its CPU next locks the heap. */
void tlsf_caches_flush(struct tlsf_arena *arena);
void tlsf_cache_flush_cpu(struct tlsf_arena *arena, unsigned int nr);

void tlsf_caches_rebalance(struct tlsf_arena *arena);	/* for the worker alone */
void tlsf_caches_verify(struct tlsf_arena *arena);

/* Drops what the caches hold. The caller keeps every user out. */
void tlsf_caches_forget(struct tlsf_arena *arena);

#endif /* TLSF_ARENA_CACHE_H */

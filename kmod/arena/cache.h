/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache for each CPU that uses an arena; tlsf_cache.h has the policy. Its CPU uses it with
 * preemption off and @busy set, but with interrupts on: one that comes in between finds it
 * busy and goes to the heap.
 *
 * A CPU finds its cache through a per-CPU pointer, which any CPU may point at a stand-in that
 * is always busy. That "detaches" the cache: the CPU's next call takes the arena's lock, and
 * attaches it again unless it is to stay away.
 */
#ifndef TLSF_ARENA_CACHE_H
#define TLSF_ARENA_CACHE_H

#include <linux/percpu.h>
#include <linux/preempt.h>

#include "internal.h"
#include "tlsf_cache.h"

struct tlsf_cpu {
	struct tlsf_cache cache;
	u64 frees;		/* those that did not take the arena's lock */
	unsigned int busy;

	/* Under the arena's lock. */
	bool counted;		/* among the users that share the allowance */
	bool held_off;		/* it stays detached, and is out of use once @gp has passed */
	unsigned long gp;
	u64 calls_seen;		/* when it was last tested for being idle */
	struct tlsf_cpu *next_spare;
};

/* Written under the arena's lock. */
struct tlsf_cpu_slot {
	struct tlsf_cpu *active;	/* @own, or the stand-in */
	struct tlsf_cpu *own;		/* NULL until the CPU uses the arena */
};

extern struct tlsf_cpu tlsf_no_cache;
extern const struct tlsf_cache_group tlsf_no_allowance;

/* This CPU's cache, for tlsf_cpu_put(), or NULL if it is busy or detached. */
static __always_inline struct tlsf_cpu *tlsf_cpu_get(struct tlsf_arena *arena)
{
	struct tlsf_cpu *cpu;

	preempt_disable();
	cpu = this_cpu_read(arena->cpu->active);
	/* Whatever interrupts us here leaves it as it found it. */
	if (unlikely(data_race(cpu->busy != 0))) {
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

/* Allocates a @request that caches serve, if that needs no lock. */
static __always_inline struct tlsf_block *tlsf_cpu_alloc(struct tlsf_arena *arena,
							 struct tlsf_cpu *cpu, size_t request,
							 size_t align)
{
	if (align > TLSF_GRAIN)
		return tlsf_cache_get_aligned(&cpu->cache, &arena->heap, request, align);
	return tlsf_cache_get(&cpu->cache, &arena->heap, request);
}

/* Frees a block, if that needs no lock. */
static __always_inline bool tlsf_cpu_free(struct tlsf_cpu *cpu, const struct tlsf_freed *freed)
{
	if (!tlsf_cache_put(&cpu->cache, freed))
		return false;
	cpu->frees++;
	return true;
}

/* A free may have found the cache open just before the arena closed. */
static __always_inline const struct tlsf_cache_group *tlsf_group_of(const struct tlsf_arena *arena)
{
	lockdep_assert_held(&arena->lock);
	return likely(arena->paths.caching) ? &arena->caches.group : &tlsf_no_allowance;
}

/* A cache that may hold nothing steps aside, so that calls cost what a strict arena's do. */
static __always_inline void tlsf_cpu_detach_if_closed(struct tlsf_arena *arena,
						      const struct tlsf_cpu *cpu)
{
	if (unlikely(!cpu->cache.claim))
		this_cpu_write(arena->cpu->active, &tlsf_no_cache);
}

/* The two slow steps, for a CPU that holds both its cache and the arena's lock. */
static __always_inline struct tlsf_block *tlsf_cpu_refill(struct tlsf_arena *arena,
							  struct tlsf_cpu *cpu, size_t request,
							  size_t align)
{
	struct tlsf_block *block;

	block = tlsf_cache_refill(&cpu->cache, tlsf_group_of(arena), &arena->heap, request, align);
	tlsf_cpu_detach_if_closed(arena, cpu);
	return block;
}

static __always_inline enum tlsf_status tlsf_cpu_overflow(struct tlsf_arena *arena,
							  struct tlsf_cpu *cpu,
							  struct tlsf_block *block)
{
	enum tlsf_status status;

	status = tlsf_cache_overflow(&cpu->cache, tlsf_group_of(arena), &arena->heap, block);
	tlsf_cpu_detach_if_closed(arena, cpu);
	return status;
}

void __tlsf_cpu_attach(struct tlsf_arena *arena);

/* For a call that holds the lock and had no cache: gives the next one a cache, if it may. */
static __always_inline void tlsf_cpu_attach(struct tlsf_arena *arena)
{
	if (tlsf_path(arena, caching) &&
	    (arena->heap.claimed || tlsf_cache_group_open(&arena->caches.group, &arena->heap)))
		__tlsf_cpu_attach(arena);
}

/* Whether a flush could give the heap anything. */
static inline bool tlsf_caches_in_use(const struct tlsf_arena *arena)
{
	return READ_ONCE(arena->heap.claimed);
}

/* Follows a change of the capacity or the limits, under the arena's lock. */
void tlsf_caches_resize(struct tlsf_arena *arena, size_t ceiling, bool grows);

/* Adds the caches' part to @stats, from any context. */
void tlsf_caches_count(struct tlsf_arena *arena, struct tlsf_stats *stats);

/* The memory that the caches' structures take now, and the most that an arena's can. */
size_t tlsf_caches_metadata(const struct tlsf_arena *arena);
size_t tlsf_caches_max_metadata(void);

/* The rest may sleep. */
int tlsf_caches_init(void);
void tlsf_caches_exit(void);
int tlsf_caches_create(struct tlsf_arena *arena);
void tlsf_caches_free(struct tlsf_arena *arena);

/* These send an IPI to each CPU whose cache is in use. */
void tlsf_caches_flush(struct tlsf_arena *arena);
void tlsf_caches_flush_housekeeping(struct tlsf_arena *arena);
void tlsf_cache_flush_cpu(struct tlsf_arena *arena, unsigned int nr);
void tlsf_caches_verify(struct tlsf_arena *arena);

/* These send none. While the caches are paused, each CPU empties its own as it makes calls. */
void tlsf_caches_pause(struct tlsf_arena *arena, bool paused);

/* Flushes the caches that have not been used since the last call. It waits for a grace period. */
void tlsf_caches_flush_idle(struct tlsf_arena *arena);

/* The worker's, after a CPU has joined and then while they return true: see cache.c. */
bool tlsf_caches_rebalance(struct tlsf_arena *arena);
bool tlsf_caches_reclaim(struct tlsf_arena *arena);

/* Drops what the caches hold. The caller keeps every user out, and then resets the heap. */
void tlsf_caches_forget(struct tlsf_arena *arena);

#endif /* TLSF_ARENA_CACHE_H */

// SPDX-License-Identifier: GPL-2.0
/* Which CPUs have a cache, and how a caller that may sleep reaches those of other CPUs. */
#include <linux/cpumask.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "cache.h"

/* No call allocates its CPU's cache. An arena starts with this many, and stays as far ahead. */
#define TLSF_FIRST_CACHES 4U

struct tlsf_cpu tlsf_no_cache __ro_after_init = { .busy = 1 };
const struct tlsf_cache_group tlsf_no_allowance;

static struct kmem_cache *cpu_slab;

#define slot_of(arena, nr) per_cpu_ptr((arena)->cpu, nr)

/* NULL if CPU @nr has never had a cache. */
static struct tlsf_cpu *cache_of(const struct tlsf_arena *arena, unsigned int nr)
{
	/* Pairs with the store in take_spare(). */
	return arena->cpu ? smp_load_acquire(&slot_of(arena, nr)->own) : NULL;
}

static size_t claim_of(const struct tlsf_cpu *cpu)
{
	/* Only its CPU's calls raise it, and one that comes too late to be seen does not matter. */
	return data_race(cpu->cache.claim);
}

int __init tlsf_caches_init(void)
{
	cpu_slab = KMEM_CACHE(tlsf_cpu, SLAB_HWCACHE_ALIGN);
	return cpu_slab ? 0 : -ENOMEM;
}

void tlsf_caches_exit(void)
{
	kmem_cache_destroy(cpu_slab);
}

static bool wants_spares(const struct tlsf_caches *caches)
{
	unsigned int wanted = max(2 * READ_ONCE(caches->nr_owned), TLSF_FIRST_CACHES);

	return READ_ONCE(caches->nr_made) < min(wanted, num_possible_cpus());
}

/* A zeroed cache is an empty one, with no room yet. Two workers may make one too many. */
static int add_spares(struct tlsf_arena *arena, gfp_t gfp)
{
	struct tlsf_caches *caches = &arena->caches;

	while (wants_spares(caches)) {
		struct tlsf_cpu *cpu = kmem_cache_zalloc(cpu_slab, gfp);

		if (!cpu)
			return -ENOMEM;
		guard(tlsf_lock)(arena);
		cpu->next_spare = caches->spares;
		caches->spares = cpu;
		WRITE_ONCE(caches->nr_made, caches->nr_made + 1);
	}
	return 0;
}

int tlsf_caches_create(struct tlsf_arena *arena)
{
	unsigned int nr;

	if (arena->flags & TLSF_ARENA_UNCACHED)
		return 0;
	arena->caches.group.exact = arena->granule;
	/* A flush may be for reclaim, so it allocates nothing. */
	arena->caches.taken = kmem_cache_zalloc(cpu_slab, GFP_KERNEL);
	if (!arena->caches.taken)
		return -ENOMEM;
	arena->cpu = alloc_percpu(struct tlsf_cpu_slot);
	if (!arena->cpu)
		return -ENOMEM;
	for_each_possible_cpu(nr)
		slot_of(arena, nr)->active = &tlsf_no_cache;
	return add_spares(arena, GFP_KERNEL);
}

void tlsf_caches_free(struct tlsf_arena *arena)
{
	struct tlsf_cpu *cpu;
	unsigned int nr;

	if (arena->caches.taken)
		kmem_cache_free(cpu_slab, arena->caches.taken);
	if (!arena->cpu)
		return;
	for_each_possible_cpu(nr) {
		if (cache_of(arena, nr))
			kmem_cache_free(cpu_slab, cache_of(arena, nr));
	}
	while ((cpu = arena->caches.spares)) {
		arena->caches.spares = cpu->next_spare;
		kmem_cache_free(cpu_slab, cpu);
	}
	free_percpu(arena->cpu);
}

static size_t metadata_with(unsigned int nr_caches)
{
	return (nr_caches + 1) * L1_CACHE_ALIGN(sizeof(struct tlsf_cpu)) +
	       num_possible_cpus() * sizeof(struct tlsf_cpu_slot);
}

size_t tlsf_caches_metadata(const struct tlsf_arena *arena)
{
	return arena->cpu ? metadata_with(READ_ONCE(arena->caches.nr_made)) : 0;
}

size_t tlsf_caches_max_metadata(void)
{
	return metadata_with(num_possible_cpus() + 1);
}

void tlsf_caches_count(struct tlsf_arena *arena, struct tlsf_stats *stats)
{
	unsigned int nr;

	if (!arena->cpu)
		return;
	for_each_possible_cpu(nr) {
		const struct tlsf_cpu *cpu = cache_of(arena, nr);

		if (!cpu)
			continue;
		stats->allocs += data_race(cpu->cache.allocs);	/* any recent value will do */
		stats->frees += data_race(cpu->frees);		/* likewise */
		/* A limit that is changing can make it look negative for a moment. */
		stats->cached += max_t(long, data_race(tlsf_cache_held(&cpu->cache)), 0);
	}
}

static void update_group(struct tlsf_arena *arena)
{
	lockdep_assert_held(&arena->lock);
	tlsf_cache_group_update(&arena->caches.group, &arena->heap);
}

void tlsf_caches_resize(struct tlsf_arena *arena, size_t ceiling, bool grows)
{
	arena->caches.group.ceiling = ceiling;
	arena->caches.group.grows = grows;
	update_group(arena);
}

static void set_counted(struct tlsf_arena *arena, struct tlsf_cpu *cpu, bool counted)
{
	if (cpu->counted == counted)
		return;
	WRITE_ONCE(cpu->counted, counted);
	arena->caches.group.users += counted ? 1 : -1;
	update_group(arena);
}

static void detach(struct tlsf_arena *arena, unsigned int nr)
{
	lockdep_assert_held(&arena->lock);
	WRITE_ONCE(slot_of(arena, nr)->active, &tlsf_no_cache);
}

/* Only a CPU's first call kicks the worker, so an isolated CPU is left alone after that. */
static struct tlsf_cpu *take_spare(struct tlsf_arena *arena, struct tlsf_cpu_slot *slot)
{
	struct tlsf_caches *caches = &arena->caches;
	struct tlsf_cpu *cpu = caches->spares;

	if (!cpu)
		return NULL;
	caches->spares = cpu->next_spare;
	WRITE_ONCE(caches->nr_owned, caches->nr_owned + 1);
	smp_store_release(&slot->own, cpu);	/* pairs with cache_of() */
	if (caches->nr_owned > 1)
		tlsf_kick_on_unlock(arena, TLSF_JOB_REFILL);
	return cpu;
}

/* A call that this one has interrupted reads the cache only once it has set @busy. */
void __tlsf_cpu_attach(struct tlsf_arena *arena)
{
	struct tlsf_cpu_slot *slot = this_cpu_ptr(arena->cpu);
	struct tlsf_cpu *cpu = slot->own;

	if (slot->active == cpu)
		return;
	/* A cache that is to hold nothing has to be attached to drain. */
	if (!(cpu && claim_of(cpu)) &&
	    !tlsf_cache_group_open(&arena->caches.group, &arena->heap))
		return;
	cpu = cpu ?: take_spare(arena, slot);
	if (!cpu || cpu->held_off || cpu->busy)
		return;
	set_counted(arena, cpu, true);
	tlsf_cache_claim(&cpu->cache, &arena->caches.group, &arena->heap);
	WRITE_ONCE(slot->active, cpu);
}

/* A sleeping caller's access to the cache of CPU @nr. */
struct visit {
	struct tlsf_cache *taken;	/* the contents, while the caller works on them */
	struct tlsf_cpu *cpu;
	unsigned int nr;
	bool put_back;
	bool moved;
};

/*
 * An IPI may have interrupted tlsf_cpu_get() after it found the cache free, so it cannot
 * reserve the cache. It takes the contents, or puts them back unless there are new ones.
 */
static void move_contents(void *data)
{
	struct visit *visit = data;
	struct tlsf_cpu *cpu = visit->cpu;

	if (cpu->busy || (visit->put_back && cpu->cache.claim))
		return;
	WRITE_ONCE(cpu->busy, 1);	/* against an NMI */
	barrier();
	if (visit->put_back)
		tlsf_cache_move(&cpu->cache, visit->taken);
	else
		tlsf_cache_move(visit->taken, &cpu->cache);
	barrier();
	WRITE_ONCE(cpu->busy, 0);
	visit->moved = true;
}

/* Calls run with preemption off, so none uses the cache after the next grace period. */
static void hold_off(struct tlsf_arena *arena, struct tlsf_cpu *cpu, unsigned int nr)
{
	guard(tlsf_lock)(arena);
	detach(arena, nr);
	cpu->held_off = true;
	cpu->gp = get_state_synchronize_rcu();
}

static void move_held_off(struct tlsf_arena *arena, struct visit *visit)
{
	cond_synchronize_rcu(visit->cpu->gp);
	move_contents(visit);
	guard(tlsf_lock)(arena);
	visit->cpu->held_off = false;
	set_counted(arena, visit->cpu, false);
}

/* Work queued on that CPU would wait while a real-time task runs there. An IPI does not. */
static bool move_by_ipi(struct tlsf_arena *arena, struct visit *visit)
{
	lockdep_assert_held(&arena->caches.lock);
	visit->moved = false;
	return !smp_call_function_single(visit->nr, move_contents, visit, true);
}

/* False if there is nothing to take. A cache that starts just now is not waited for. */
static bool take_contents(struct tlsf_arena *arena, struct visit *visit)
{
	if (!claim_of(visit->cpu))
		return false;
	while (move_by_ipi(arena, visit) && !visit->moved)
		cond_resched();
	if (!visit->moved) {	/* the CPU is offline */
		hold_off(arena, visit->cpu, visit->nr);
		move_held_off(arena, visit);
	}
	return true;
}

static void free_contents(struct tlsf_arena *arena, struct tlsf_cache *taken)
{
	for (bool more = true; more; cond_resched()) {
		guard(tlsf_lock)(arena);
		more = tlsf_begin_change(arena) && tlsf_cache_drain(taken, &arena->heap);
	}
	tlsf_strand(arena, tlsf_cache_held(taken));
}

static struct visit visit_to(struct tlsf_arena *arena, struct tlsf_cpu *cpu, unsigned int nr)
{
	return (struct visit){ .taken = &arena->caches.taken->cache, .cpu = cpu, .nr = nr };
}

static void flush(struct tlsf_arena *arena, struct tlsf_cpu *cpu, unsigned int nr)
{
	struct visit visit = visit_to(arena, cpu, nr);

	if (take_contents(arena, &visit))
		free_contents(arena, visit.taken);
}

static void verify(struct tlsf_arena *arena, struct tlsf_cpu *cpu, unsigned int nr)
{
	struct visit visit = visit_to(arena, cpu, nr);

	if (!take_contents(arena, &visit))
		return;
	visit.put_back = true;
	if (!tlsf_cache_intact(visit.taken, &arena->heap))
		tlsf_freeze(arena, TLSF_BAD_LINK);
	else if (move_by_ipi(arena, &visit) && visit.moved)
		return;
	free_contents(arena, visit.taken);
}

static void forget(struct tlsf_arena *arena, struct tlsf_cpu *cpu, unsigned int nr)
{
	tlsf_cache_move(&arena->caches.taken->cache, &cpu->cache);
}

static void each_cache(struct tlsf_arena *arena,
		       void (*action)(struct tlsf_arena *, struct tlsf_cpu *, unsigned int))
{
	unsigned int nr;

	if (!arena->cpu)
		return;
	guard(tlsf_noio)(&arena->caches.lock);
	for_each_possible_cpu(nr) {
		if (cache_of(arena, nr))
			action(arena, cache_of(arena, nr), nr);
	}
}

void tlsf_caches_flush(struct tlsf_arena *arena)
{
	each_cache(arena, flush);
}

static void flush_unless_isolated(struct tlsf_arena *arena, struct tlsf_cpu *cpu, unsigned int nr)
{
	if (tlsf_is_housekeeping(nr))
		flush(arena, cpu, nr);
}

void tlsf_caches_flush_housekeeping(struct tlsf_arena *arena)
{
	each_cache(arena, flush_unless_isolated);
}

void tlsf_caches_verify(struct tlsf_arena *arena)
{
	each_cache(arena, verify);
}

void tlsf_caches_forget(struct tlsf_arena *arena)
{
	each_cache(arena, forget);
}

void tlsf_cache_flush_cpu(struct tlsf_arena *arena, unsigned int nr)
{
	struct tlsf_cpu *cpu = cache_of(arena, nr);

	if (!cpu)
		return;
	guard(tlsf_noio)(&arena->caches.lock);
	flush(arena, cpu, nr);
}

/* A CPU that only ever hits would not notice that its share has fallen. */
static void nudge(struct tlsf_arena *arena, struct tlsf_cpu *cpu, unsigned int nr)
{
	guard(tlsf_lock)(arena);
	if (claim_of(cpu) > arena->caches.group.share)
		detach(arena, nr);
}

void tlsf_caches_pause(struct tlsf_arena *arena, bool paused)
{
	scoped_guard(tlsf_lock, arena) {
		arena->caches.group.paused = paused;
		update_group(arena);
	}
	each_cache(arena, nudge);
}

static u64 calls_of(const struct tlsf_cpu *cpu)
{
	return data_race(cpu->cache.allocs + cpu->frees);	/* only a change matters */
}

static void hold_off_if_idle(struct tlsf_arena *arena, struct tlsf_cpu *cpu, unsigned int nr)
{
	u64 calls = calls_of(cpu);

	if (calls == cpu->calls_seen && (READ_ONCE(cpu->counted) || claim_of(cpu))) {
		hold_off(arena, cpu, nr);
		WRITE_ONCE(arena->caches.holding_off, true);
	}
	cpu->calls_seen = calls;
}

static void flush_if_held_off(struct tlsf_arena *arena, struct tlsf_cpu *cpu, unsigned int nr)
{
	struct visit visit = visit_to(arena, cpu, nr);

	WRITE_ONCE(arena->caches.holding_off, false);
	if (!cpu->held_off)
		return;
	move_held_off(arena, &visit);
	free_contents(arena, visit.taken);
}

/* The mutex is free during the grace period, as a flush for a failed request cannot wait. */
void tlsf_caches_flush_idle(struct tlsf_arena *arena)
{
	each_cache(arena, hold_off_if_idle);
	if (!READ_ONCE(arena->caches.holding_off))
		return;
	synchronize_rcu();
	each_cache(arena, flush_if_held_off);
}

/* Makes way for CPUs that have joined. Returns whether several have a cache. */
bool tlsf_caches_rebalance(struct tlsf_arena *arena)
{
	if (READ_ONCE(arena->caches.nr_owned) < 2)
		return false;
	add_spares(arena, GFP_NOIO | __GFP_NOWARN);
	each_cache(arena, nudge);
	return tlsf_arena_live(arena);
}

/* Takes the shares of CPUs that have left, if another could use them. Returns as above. */
bool tlsf_caches_reclaim(struct tlsf_arena *arena)
{
	bool used = false;
	unsigned int nr;

	for_each_possible_cpu(nr) {
		const struct tlsf_cpu *cpu = cache_of(arena, nr);

		used |= cpu && calls_of(cpu) != data_race(cpu->calls_seen);	/* a hint */
	}
	if (used)
		tlsf_caches_flush_idle(arena);
	return tlsf_caches_rebalance(arena);
}

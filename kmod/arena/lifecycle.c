// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/export.h>
#include <linux/mm.h>
#include <linux/printk.h>
#include <linux/slab.h>

#include "arena_limits.h"
#include "capacity.h"
#include "cpu_cache.h"
#include "drain.h"
#include "lifecycle.h"
#include "regions.h"
#include "report.h"
#include "tlsf_region.h"
#include "walk.h"
#include "worker.h"

/* Live blocks of a debug arena that its destruction lists. */
#define TLSF_LEAKS_SHOWN 10

static void free_arena(struct work_struct *work)
{
	struct tlsf_arena *arena = container_of(to_rcu_work(work), struct tlsf_arena, end_work);

	irq_work_sync(&arena->doorbell);
	kfree(arena->loan);
	tlsf_caches_free(arena);
	kfree(arena);
}

/* The call that freed the last block may still be returning, with preemption off. */
static void release(struct kref *ref)
{
	struct tlsf_arena *arena = container_of(ref, struct tlsf_arena, ref);

	INIT_RCU_WORK(&arena->end_work, free_arena);
	tlsf_queue_after_rcu(&arena->end_work);
}

void tlsf_arena_ref(struct tlsf_arena *arena)
{
	kref_get(&arena->ref);
}

void tlsf_arena_unref(struct tlsf_arena *arena)
{
	kref_put(&arena->ref, release);
}

bool tlsf_arena_enter(struct tlsf_arena *arena)
{
	down_read(&arena->users);
	if (!READ_ONCE(arena->destroyed))
		return true;
	up_read(&arena->users);
	return false;
}

void tlsf_arena_leave(struct tlsf_arena *arena)
{
	up_read(&arena->users);
}

static void init_fields(struct tlsf_arena *arena, const struct tlsf_arena_config *config)
{
	arena->flags = config->flags;
	arena->node = config->flags & TLSF_ARENA_NODE ? config->node : NUMA_NO_NODE;
	if (config->flags & TLSF_ARENA_ZERO || want_init_on_alloc(0))
		arena->gfp = __GFP_ZERO;
	strscpy(arena->name, config->name, sizeof(arena->name));
	tlsf_heap_setup(&arena->heap);
	raw_spin_lock_init(&arena->lock);
	init_rwsem(&arena->users);
	mutex_init(&arena->cursor_lock);
	mutex_init(&arena->region_lock);
	mutex_init(&arena->drain_lock);
	INIT_LIST_HEAD(&arena->regions);
	kref_init(&arena->ref);
	tlsf_worker_start(arena);
}

struct tlsf_arena *tlsf_arena_new(const struct tlsf_arena_config *config, const char *owner)
{
	struct tlsf_limits limits = { config->size, config->max_size, config->reserve };
	struct tlsf_arena *arena = kzalloc(sizeof(*arena), GFP_KERNEL);
	int err;

	if (!arena)
		return ERR_PTR(-ENOMEM);
	init_fields(arena, config);
	strscpy(arena->owner, owner, sizeof(arena->owner));
	err = tlsf_caches_create(arena) ?: tlsf_drain_prepare(arena);
	if (!err) {
		tlsf_regions_forget(arena);
		err = tlsf_limits_init(arena, &limits);
	}
	if (!err)
		return arena;
	tlsf_arena_unref(arena);
	return ERR_PTR(err);
}

/* Blocks that are dropped count as freed, so that allocs - frees stays the live ones. */
static void count_all_freed(struct tlsf_arena *arena)
{
	guard(raw_spinlock_irqsave)(&arena->lock);
	arena->frees = arena->allocs;
}

/**
 * tlsf_arena_reset() - drop every block at once
 * @arena: The arena. It keeps its regions, returns to bump mode, and thaws if
 *	it was frozen. The caller keeps all other users out meanwhile.
 *
 * Pending RCU frees are waited for. Freeing a dropped block is misuse.
 *
 * Context: May sleep. Takes time in the number of regions; in the number of
 * blocks if they must be wiped, or made known to a checker or a tracer.
 */
void tlsf_arena_reset(struct tlsf_arena *arena)
{
	guard(rwsem_write)(&arena->users);
	tlsf_notify(arena, TLSF_EV_EVICT, 0);
	tlsf_worker_finish_frees(arena);

	guard(tlsf_mutex)(&arena->cursor_lock);
	guard(tlsf_mutex)(&arena->region_lock);
	tlsf_caches_forget(arena);
	tlsf_close_all(arena);
	atomic_long_set(&arena->garbage, 0);
	atomic_long_set(&arena->pending, 0);	/* any behind a broken link */
	tlsf_regions_rebuild(arena);
	count_all_freed(arena);
}
EXPORT_SYMBOL_GPL(tlsf_arena_reset);

/**
 * tlsf_arena_trim() - give back the empty regions above an arena's size
 * @arena: The arena. Pending frees are finished and the caches flushed first.
 *	A reserve that was configured stays.
 *
 * Context: May sleep.
 * Return: The bytes given back.
 */
size_t tlsf_arena_trim(struct tlsf_arena *arena)
{
	tlsf_worker_finish_frees(arena);
	tlsf_caches_flush(arena);
	return tlsf_shrink(arena);
}
EXPORT_SYMBOL_GPL(tlsf_arena_trim);

static void refuse_users(struct tlsf_arena *arena)
{
	guard(rwsem_write)(&arena->users);
	tlsf_notify(arena, TLSF_EV_EVICT, 0);

	guard(tlsf_mutex)(&arena->region_lock);
	scoped_guard(raw_spinlock_irqsave, &arena->lock) {
		WRITE_ONCE(arena->destroyed, true);
		tlsf_arena_route(arena);
	}
	tlsf_regions_retune(arena);
}

static void with_regions_locked(struct tlsf_arena *arena, void (*change)(struct tlsf_arena *arena))
{
	guard(tlsf_mutex)(&arena->cursor_lock);
	guard(tlsf_mutex)(&arena->region_lock);
	change(arena);
}

struct leak_report {
	const char *name;
	unsigned int shown;
};

static int log_leak(const struct tlsf_extent *extent, void *ctx)
{
	struct leak_report *report = ctx;

	if (!extent->caller)
		return 0;
	pr_warn("%s: %zu bytes from %pS\n", report->name, extent->requested,
		(void *)extent->caller);
	return ++report->shown == TLSF_LEAKS_SHOWN;
}

static size_t report_leaks(struct tlsf_arena *arena)
{
	struct leak_report report = { arena->name };
	struct tlsf_stats stats;

	tlsf_arena_stats(arena, &stats);
	if (stats.allocs == stats.frees)
		return 0;
	pr_warn("%s: destroyed with %llu live blocks, %llu bytes; its pages stay until they are freed\n",
		arena->name, stats.allocs - stats.frees, stats.used);
	if (arena->flags & TLSF_ARENA_DEBUG)
		tlsf_arena_walk(arena, log_leak, &report);
	return stats.used + stats.garbage ?: TLSF_MIN_BLOCK;
}

size_t tlsf_arena_close(struct tlsf_arena *arena)
{
	refuse_users(arena);
	tlsf_worker_finish_frees(arena);
	tlsf_caches_flush(arena);
	tlsf_caches_forget(arena);
	tlsf_arena_collect(arena, NULL, NULL);
	if (arena->heap.capacity > arena->own_bytes)
		tlsf_drop_given(arena);
	tlsf_worker_finish_events(arena);
	with_regions_locked(arena, tlsf_regions_hand_back);
	return report_leaks(arena);
}

void tlsf_arena_linger(struct tlsf_arena *arena)
{
	unsigned long irqs = tlsf_lock(arena);

	arena->lingering = true;
	tlsf_unlock(arena, irqs);
}

void tlsf_arena_dismantle(struct tlsf_arena *arena)
{
	tlsf_worker_stop(arena);
	with_regions_locked(arena, tlsf_regions_dispose_all);
}

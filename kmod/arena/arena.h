/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An arena: a heap, the regions behind it, and the caches in front of it.
 *
 * Locks, outermost first:
 *
 *   users        Readers are users who do not own the arena; reset and destroy write.
 *   cursor_lock  The heap's one cursor, so walks and searches. Removing a region.
 *   region_lock  The regions and the limits. Adding or removing a region.
 *   drain_lock   Borrowing another CPU's cache. Stopping the workers.
 *   lock         The heap. It is raw, and held for a bounded number of steps.
 *
 * Allocations that must not start I/O wait for the three mutexes, so those are
 * held in a memalloc_noio scope.
 */
#ifndef TLSF_ARENA_H
#define TLSF_ARENA_H

#include <linux/cleanup.h>
#include <linux/hardirq.h>
#include <linux/irq_work.h>
#include <linux/kref.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/sched/mm.h>
#include <linux/spinlock.h>
#include <linux/tlsf.h>
#include <linux/workqueue.h>

#include "admin.h"
#include "admin.h"
#include "tlsf_alloc.h"

/* The flags that each make blocks larger, and those that each do without caches. */
#define TLSF_ARENA_PADDED	(TLSF_ARENA_DMA | TLSF_ARENA_DEBUG)
#define TLSF_ARENA_UNCACHED	(TLSF_ARENA_STRICT | TLSF_ARENA_DEBUG)

/* Work that any context may ask for. */
enum tlsf_job {
	TLSF_JOB_UPKEEP,	/* finish deferred frees, flush and grow */
	TLSF_JOB_SHRINK,	/* start the delay before shrinking */
	TLSF_JOB_RCU,
	TLSF_JOB_EVENTS,
};

enum tlsf_failure {
	TLSF_FAIL_FULL,
	TLSF_FAIL_FRAGMENTED,
	TLSF_FAIL_GARBAGE,
	TLSF_FAIL_RESERVE,
	TLSF_FAIL_CONTENDED,
	TLSF_FAIL_INJECTED,
	TLSF_FAILURES,
};

/* The latest event of one kind. A writer that finds another at work only counts. */
struct tlsf_event_slot {
	atomic_t sequence;	/* odd while @event is being written */
	atomic_t undelivered;
	struct tlsf_event event;
};

struct tlsf_arena {
	/*
	 * All that a cache hit reads: these, and the heap as far as its key.
	 * They fill a 64-byte line that the slow path does not write.
	 */
	struct tlsf_cpu __percpu *cpu;	/* NULL if it never caches */
	size_t fast_request;		/* the largest that the fastest paths take; */
	size_t fast_block;		/* 0 sends everything to the others */
	gfp_t gfp;			/* added to each request's */
	u8 flags;
	bool caching;
	bool refusing;			/* a request may be refused without asking the heap */
	bool plain;			/* not that, and it needs no padding */

	/* Under @lock. The heap's damage, once set, freezes the arena. */
	struct tlsf_heap heap;
	raw_spinlock_t lock;
	bool frozen;			/* the damage has been announced */
	bool destroyed;
	bool lingering;			/* destroyed, and waiting for its last block */
	bool low;
	u8 cpu_order;			/* a CPU's cache has 2^-this of what all may hold */
	unsigned int seats;		/* how many CPUs that leaves a share for */
	unsigned int cpus_seen;
	unsigned int fail_every;
	struct tlsf_cache *depot;	/* NULL with one CPU */
	size_t headroom;		/* the largest free block that growth could make */
	size_t reserve;			/* in force: 0 if it cannot grow */
	size_t low_mark;		/* @low changes when use passes this */
	size_t peak_used;		/* before the heap's peak was last restarted */
	size_t peak_capacity;
	u64 locks, allocs, frees, grows, shrinks, nr_regions;

	/* Under no lock. */
	unsigned long jobs;		/* a bit for each job asked for */
	size_t wanted;			/* the free block that a failed request needed */
	struct llist_head deferred;	/* freed in an NMI */
	struct llist_head retired;	/* waiting for a grace period */
	atomic_long_t pending;		/* bytes on those two */
	atomic_long_t garbage;		/* not the heap's count, which an NMI cannot lock */
	atomic_long_t misuses;
	atomic_long_t failures[TLSF_FAILURES];
	atomic_t attempts;		/* towards @fail_every */
	bool untracked;			/* it has blocks that kmemleak does not know */
	bool reported;			/* the verifier's report is in the log */
	bool stopped;			/* no more work may be queued */
	struct tlsf_event_slot events[TLSF_EV_NR_RAISED];

	/* Under @region_lock. */
	struct list_head regions;	/* oldest first; also readable under RCU */
	struct tlsf_limits limits;	/* written under @lock too */
	size_t own_bytes;		/* the capacity that was not given by the caller */

	struct rw_semaphore users;
	struct mutex cursor_lock;	/* see the top of this file, */
	struct mutex region_lock;	/* for this */
	struct mutex drain_lock;	/* and this too */

	struct tlsf_loan *loan;		/* under @drain_lock */

	struct irq_work doorbell;
	struct delayed_work upkeep_work, shrink_work, event_work;
	struct work_struct rcu_work;
	struct rcu_work end_work;

	/* The registry's. */
	struct kref ref;
	struct hlist_node name_node;
	u32 id;
	int node;
	char name[TLSF_ARENA_NAME_MAX + 1];
	char owner[MODULE_NAME_LEN];
};

/*
 * Reads one of the fields that route calls. A stale value only picks another path,
 * which checks again under the lock; unlike READ_ONCE() it folds into a comparison.
 */
#define tlsf_route(arena, field) data_race((arena)->field)

/* Decides which calls may take which path. */
void tlsf_arena_route(struct tlsf_arena *arena);

/* Announces fresh damage, or the end of a lingering arena's last block. */
void tlsf_arena_attend(struct tlsf_arena *arena);

void tlsf_arena_freeze(struct tlsf_arena *arena, enum tlsf_status why);

static inline bool tlsf_arena_frozen(const struct tlsf_arena *arena)
{
	return unlikely(READ_ONCE(arena->heap.damage));
}

/* By the time it lingers, the caches' counts have been moved into the arena's. */
static inline bool tlsf_arena_drained(const struct tlsf_arena *arena)
{
	lockdep_assert_held(&arena->lock);
	return arena->lingering && arena->allocs == arena->frees;
}

/* The bytes that are neither in use nor reusable yet. */
static inline size_t tlsf_arena_garbage(const struct tlsf_arena *arena)
{
	return atomic_long_read(&arena->garbage) + atomic_long_read(&arena->pending);
}

/* An irq_work stands between, because no workqueue can be woken from an NMI. */
static inline void tlsf_arena_ask(struct tlsf_arena *arena, enum tlsf_job job)
{
	if (!test_and_set_bit(job, &arena->jobs))
		irq_work_queue(&arena->doorbell);
}

/* Locks the heap in order to change it, from any context but NMI. */
static __always_inline unsigned long tlsf_lock(struct tlsf_arena *arena)
	__acquires(&arena->lock)
{
	unsigned long irqs;

	raw_spin_lock_irqsave(&arena->lock, irqs);
	arena->locks++;
	return irqs;
}

static __always_inline void tlsf_unlock(struct tlsf_arena *arena, unsigned long irqs)
	__releases(&arena->lock)
{
	if (unlikely(arena->heap.damage || arena->lingering))
		tlsf_arena_attend(arena);
	raw_spin_unlock_irqrestore(&arena->lock, irqs);
}

/*
 * As tlsf_lock(), but from any context: an NMI may have interrupted the holder,
 * so it only tries. Without SMP the lock has no state to try, and it gives up.
 */
#define tlsf_lock_any(arena, irqs) ({							\
	struct tlsf_arena *__arena = (arena);						\
	bool __locked = true;								\
											\
	if (likely(!in_nmi()))								\
		(irqs) = tlsf_lock(__arena);						\
	else if (IS_ENABLED(CONFIG_SMP) && raw_spin_trylock_irqsave(&__arena->lock, irqs)) \
		__arena->locks++;							\
	else										\
		__locked = false;							\
	__locked;									\
})

struct tlsf_held {
	struct mutex *mutex;	/* one of an arena's three */
	unsigned int noio;
};

static inline struct tlsf_held tlsf_hold(struct mutex *mutex)
{
	mutex_lock(mutex);
	return (struct tlsf_held){ mutex, memalloc_noio_save() };
}

static inline void tlsf_drop(struct tlsf_held held)
{
	memalloc_noio_restore(held.noio);
	mutex_unlock(held.mutex);
}

/* guard(tlsf_mutex)(&arena->region_lock) */
DEFINE_CLASS(tlsf_mutex, struct tlsf_held, tlsf_drop(_T), tlsf_hold(mutex), struct mutex *mutex)

#endif /* TLSF_ARENA_H */

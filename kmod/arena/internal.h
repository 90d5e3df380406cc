/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An arena: a heap, the regions behind it, and the caches in front of it.
 *
 * Locks, outermost first:
 *
 *   naming_lock     From choosing a name after a device until it is registered.
 *   users           Readers are users who do not own the arena; reset and destroy write.
 *   events.lock     Delivering events.
 *   pending[].lock  Finishing a batch of pending frees.
 *   walk_lock       The heap's cursor, so one walk or exhaustive search at a time.
 *   regions.lock    The regions and the limits.
 *   caches.lock     Visiting other CPUs' caches.
 *   lock            The heap. It is raw, and held for a bounded number of steps.
 *
 * Allocations that must not start I/O wait for the last three mutexes, so those are
 * held in a memalloc_noio scope.
 */
#ifndef TLSF_INTERNAL_H
#define TLSF_INTERNAL_H

#include <linux/hardirq.h>
#include <linux/irq_work.h>
#include <linux/kref.h>
#include <linux/kthread.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/sched/isolation.h>
#include <linux/sched/mm.h>
#include <linux/workqueue.h>

#include "admin.h"

/* Headers and free space are out of bounds to KASAN. The core's accessors alone may touch them. */
#define TLSF_INLINE __no_kasan_or_inline
#include "tlsf_cache.h"

/* The flags that each make blocks larger, and those that each do without caches. */
#define TLSF_ARENA_PADDED	(TLSF_ARENA_DMA | TLSF_ARENA_DEBUG)
#define TLSF_ARENA_UNCACHED	(TLSF_ARENA_STRICT | TLSF_ARENA_DEBUG)

/* In any of these, the heap's damage freezes the arena. */
enum tlsf_state {
	TLSF_LIVE,
	TLSF_CLOSING,	/* being destroyed: allocations are refused */
	TLSF_DYING,	/* destroyed, and waiting for its last block */
	TLSF_DEAD,	/* only references keep it */
};

/* Work that any context may ask for. */
enum tlsf_job {
	TLSF_JOB_REFILL,	/* finish deferred frees, flush and grow */
	TLSF_JOB_SHRINK,	/* start the delay before shrinking */
	TLSF_JOB_RCU,
	TLSF_JOB_EVENTS,
	TLSF_JOB_RELEASE,	/* a dying arena's last block has gone */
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

/* Which calls may take which path. Written by state.c, under the lock. */
struct tlsf_paths {
	size_t fast_request;	/* the largest that the inline hits take; */
	size_t fast_block;	/* 0 sends everything to the slow paths */
	bool caching;
	bool refusing;		/* a request may be refused, or held up, on entry */
	bool plain;		/* not that, and it needs no padding */
	bool throttled;		/* callers that may sleep wait for pending frees first */
};

/* The blocks that were freed to a frozen arena, which cannot mark them. Written by state.c. */
struct tlsf_frozen {
	bool announced;
	bool reported;			/* the verifier's report is in the log */
	atomic_long_t frees;
	atomic_long_t stranded;		/* bytes that the heap counts as used, and nobody holds */
	const void *early[8];		/* freed before the regions had their bitmaps */
};

/* The latest event of one kind. A writer that finds another at work only counts. */
struct tlsf_event_slot {
	atomic_t sequence;		/* odd while @event is being written */
	atomic_t undelivered;
	struct tlsf_event event;
};

/* Written by event.c. */
struct tlsf_events {
	struct mutex lock;		/* for delivery alone */
	atomic_long_t misuses;
	atomic_long_t failures[TLSF_FAILURES];
	struct tlsf_event_slot slots[TLSF_EV_NR_RAISED];
};

/* Written by cache.c. */
struct tlsf_caches {
	struct tlsf_cache_group group;	/* under the arena's lock, as are the next three */
	struct tlsf_cpu *spares;
	unsigned int nr_made, nr_owned;
	struct mutex lock;		/* for visiting the caches, and so for the rest */
	struct tlsf_cpu *taken;
	bool holding_off;
};

/* The memory behind one region. */
struct tlsf_backing {
	struct list_head node;
	void *mem;
	size_t size;
	u8 extra;			/* bytes after @size, which count against no limit */
	bool external;			/* the caller's own */
	struct tlsf_span *span;		/* a pool's, whose shadow @mem lies in */
	struct page **pages;		/* NULL if it is external, or a pool's */
	size_t nr_pages;
	struct kmem_cache *slab;	/* that @mem is an object of, or NULL */
	void *alias;			/* a second mapping, for kmemleak to scan */
	unsigned long *freed;		/* for a frozen arena: a bit for each least block */
	struct rcu_head rcu;
};

/* What an arena's regions are like. */
struct tlsf_shape {
	size_t overhead;		/* the part of a region's size that no block can have */
	size_t page;			/* regions are best a multiple of this */
	size_t largest;			/* that the arena can make */
};

/* Whether @backing's bytes may go away with their owner. A pool's shadow is always our own. */
static inline bool tlsf_backing_borrowed(const struct tlsf_backing *backing)
{
	return backing->external && !backing->span;
}

/* Written by region.c, under both its mutex and the arena's lock. */
struct tlsf_regions {
	struct mutex lock;		/* see the top of this file */
	struct list_head list;		/* oldest first; also readable under RCU */
	struct tlsf_limits limits;
	u64 limits_time_ns;		/* when the administrator last set them */
	size_t count;
	size_t own_bytes;		/* the capacity that is not external */
	size_t peak_capacity;
	size_t metadata;		/* what the regions cost beyond their sizes */
	u64 grows, shrinks;
	size_t headroom;		/* the largest free block that growth could make */
	size_t reserve;			/* in force: 0 if it cannot grow */
	size_t low_mark;		/* @low changes when use passes this */
	bool low;
	bool ran_short;			/* of the reserve, since the regions last changed */
};

/* What failed requests have asked of the refill thread. Written by grow.c, in any context. */
struct tlsf_shortage {
	size_t wanted;			/* the largest free block that growth can make for them */
	size_t blocked;			/* the largest that it cannot */
	atomic_long_t missed;		/* all that they wanted together */
	size_t own_bytes;		/* what the arena had at the latest failure, */
	size_t level;			/* and what it would have had in use without it */
};

/* What the load has needed. Written by shrink.c, under regions.lock. */
struct tlsf_demand {
	size_t peaks[2];		/* the most in use in each of the last two intervals */
	size_t peak_used;		/* and in any; under the arena's lock */
	size_t live, cached;		/* at the end of the last */
	size_t burst;			/* the last peak that rose from under half of it */
	unsigned long burst_expiry;

	/* After a failure, or a burst that recurs. */
	size_t kept;			/* the capacity that stays */
	size_t too_small;		/* the capacity that failed, */
	size_t level;			/* at this much in use */
	size_t period_peak;
	unsigned long period_end;

	/* After a shrink. */
	size_t shrunk_to;		/* its own bytes; SIZE_MAX once it has grown again */
	size_t shrunk_under;		/* the peak at that time; 0 for no load */
	unsigned int margin_order;	/* the next needs a hole of the reserve times 2^this */

	/* Pauses of the caches. */
	unsigned int paused;		/* intervals left */
	unsigned int backoff, wait;	/* intervals from one pause to the next; those left */
	size_t settled;			/* the capacity after the last */
};

/* Written by nmi.c. */
struct tlsf_nmi_reserve {
	struct gen_pool *map;
	struct tlsf_backing *backing;
	void *start;
	size_t size;
	atomic_long_t used, allocs, frees;
	struct tlsf_heap heap;		/* only its bounds and its key are used */
};

/* Frees that have to wait. Written by free.c. */
struct tlsf_pending {
	struct llist_head list;
	struct mutex lock;		/* held from taking a batch until it is freed */
};

struct tlsf_garbage {
	struct tlsf_pending deferred;	/* freed where the lock could not be had */
	struct tlsf_pending retired;	/* waiting for a grace period */
	atomic_long_t pending;		/* bytes on those two */
	atomic_long_t potential;	/* not the heap's count, which an NMI cannot lock */
};

/* Written by work.c, but for the bits that tlsf_kick() sets. */
struct tlsf_work {
	unsigned long jobs;
	struct irq_work irq;
	struct kthread_delayed_work refill;
	struct delayed_work shrink, events, caches;
	struct work_struct rcu, release;
};

/* Written by registry.c. */
struct tlsf_entry {
	struct kref ref;
	struct hlist_node name_node;
	u32 id;
};

struct tlsf_arena {
	/*
	 * All that a cache hit reads: these, and the heap as far as its key.
	 * They fill a 64-byte line that the slow path does not write.
	 */
	struct tlsf_cpu_slot __percpu *cpu;	/* NULL if it never caches */
	gfp_t gfp;			/* added to each request's */
	u8 flags;
	struct tlsf_paths paths;

	/* Under @lock. */
	struct tlsf_heap heap;
	raw_spinlock_t lock;
	u8 state;			/* an enum tlsf_state */
	u8 todo;			/* a bit for each job that unlocking is to kick */
	unsigned long irqs;		/* the holder's */
	u64 generation;			/* counts the holds of @lock that changed the heap */
	u64 allocs, frees;		/* those that the caches have not counted */
	unsigned int fail_every;
	struct tlsf_walk *walk;		/* the one in progress, or NULL */

	atomic_t attempts;		/* towards @fail_every */
	bool untracked;			/* it has blocks that kmemleak does not know */
	struct rw_semaphore users;
	struct mutex walk_lock;		/* see the top of this file */

	struct tlsf_caches caches;
	struct tlsf_regions regions;
	struct tlsf_shortage shortage;
	struct tlsf_demand demand;
	struct tlsf_garbage garbage;
	struct tlsf_frozen frozen;
	struct tlsf_events events;
	struct tlsf_work work;
	struct tlsf_entry entry;
	struct rcu_work free_work;

	/* Constant. */
	struct tlsf_nmi_reserve *nmi;	/* or NULL */
	size_t granule;			/* a pool's, or 0 */
	struct tlsf_shape shape;
	int node;
	bool external_only;		/* its driver wants no memory but what it adds itself */
	const struct device *device;	/* that destroys it, or NULL; only compared */
	char name[TLSF_ARENA_NAME_MAX + 1];
	char owner[MODULE_NAME_LEN];
};

/*
 * Reads one of the fields that route calls. A stale value only picks another path,
 * which checks again under the lock; unlike READ_ONCE() it folds into a comparison.
 */
#define tlsf_path(arena, field) data_race((arena)->paths.field)

static inline bool tlsf_arena_live(const struct tlsf_arena *arena)
{
	return likely(READ_ONCE(arena->state) == TLSF_LIVE);
}

static inline bool tlsf_arena_frozen(const struct tlsf_arena *arena)
{
	return unlikely(READ_ONCE(arena->heap.damage));
}

/*
 * A pool is an arena whose heap lies in a shadow, with a slot for each granule. All sizes in
 * an arena, its limits too, are the heap's. These two convert, and round up to whole granules.
 */
#define TLSF_SLOT 32UL

static inline size_t tlsf_to_heap(const struct tlsf_arena *arena, size_t bytes)
{
	if (!arena->granule || !bytes)
		return bytes;
	return size_mul(((bytes - 1) >> __ffs(arena->granule)) + 1, TLSF_SLOT);
}

static inline size_t tlsf_to_user(const struct tlsf_arena *arena, size_t bytes)
{
	if (!arena->granule || !bytes)
		return bytes;
	return size_mul((bytes - 1) / TLSF_SLOT + 1, arena->granule);
}

/* What the regions' sizes add up to. */
static inline size_t tlsf_capacity(const struct tlsf_arena *arena)
{
	return arena->granule ? arena->heap.usable : arena->heap.capacity;
}

static inline size_t tlsf_least_region(const struct tlsf_arena *arena)
{
	return arena->shape.overhead + TLSF_MIN_BLOCK;
}

static __always_inline bool tlsf_in_nmi_reserve(const struct tlsf_arena *arena, const void *ptr)
{
	return unlikely(arena->nmi) && (size_t)(ptr - arena->nmi->start) < arena->nmi->size;
}

/* The heap against which to check @ptr. */
static __always_inline struct tlsf_heap *tlsf_heap_of(struct tlsf_arena *arena, const void *ptr)
{
	return tlsf_in_nmi_reserve(arena, ptr) ? &arena->nmi->heap : &arena->heap;
}

/* The bytes that somebody still holds. The heap's own account says, and not the statistics. */
static inline size_t tlsf_held_bytes(const struct tlsf_arena *arena)
{
	lockdep_assert_held(&arena->lock);
	return arena->heap.used - atomic_long_read(&arena->frozen.stranded) +
	       (arena->nmi ? atomic_long_read(&arena->nmi->used) : 0);
}

/* The bytes that are neither in use nor reusable yet. */
static inline size_t tlsf_garbage_bytes(const struct tlsf_arena *arena)
{
	return atomic_long_read(&arena->garbage.potential) +
	       atomic_long_read(&arena->garbage.pending);
}

/* Whether @cpu is one of those that an unbound workqueue has. */
static inline bool tlsf_is_housekeeping(unsigned int cpu)
{
	guard(rcu)();
	return housekeeping_test_cpu(cpu, HK_TYPE_DOMAIN) && housekeeping_test_cpu(cpu, HK_TYPE_WQ);
}

/* An irq_work stands between, because no thread can be woken from an NMI. */
static inline void tlsf_kick(struct tlsf_arena *arena, enum tlsf_job job)
{
	if (!test_and_set_bit(job, &arena->work.jobs))
		irq_work_queue(&arena->work.irq);
}

/* Queueing an irq_work fires a tracepoint, whose probe may need the lock. */
static inline void tlsf_kick_on_unlock(struct tlsf_arena *arena, enum tlsf_job job)
{
	lockdep_assert_held(&arena->lock);
	arena->todo |= BIT(job);
}

/* Each file uses only those whose calls are declared before its own. */

/* event.c. The first four work in any context, and take no lock. */
void tlsf_record_event(struct tlsf_arena *arena, enum tlsf_ev type, size_t size,
		       const char *reason, unsigned long caller);
void tlsf_raise(struct tlsf_arena *arena, enum tlsf_ev type, size_t size, const char *reason,
		unsigned long caller);
void __cold tlsf_misuse(struct tlsf_arena *arena, const char *reason, unsigned long caller);
void __cold tlsf_failed(struct tlsf_arena *arena, enum tlsf_failure why, size_t size,
			unsigned long caller);
void tlsf_last_event(struct tlsf_arena *arena, enum tlsf_ev type, struct tlsf_event *event);
void tlsf_notify(struct tlsf_arena *arena, enum tlsf_ev type, size_t size);
bool tlsf_deliver(struct tlsf_arena *arena);
void tlsf_events_forget_callers(struct tlsf_arena *arena, const struct module *mod);

/* Counts @status as misuse unless it is TLSF_OK, and says whether it was. */
static __always_inline bool tlsf_misused(struct tlsf_arena *arena, enum tlsf_status status,
					 unsigned long caller)
{
	if (unlikely(status))
		tlsf_misuse(arena, tlsf_status_name(status), caller);
	return status;
}

/* Whether @caller is in code that @mod is about to give up. */
static inline bool tlsf_caller_is_going(unsigned long caller, const struct module *mod)
{
#ifdef CONFIG_MODULES
	return mod->state == MODULE_STATE_GOING ? within_module(caller, mod) :
						  within_module_init(caller, mod);
#else
	return false;
#endif
}

/* Tries hard, but fails rather than wake the OOM killer. */
#define TLSF_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* span.c has a header of its own. Then comes backing.c. */
int tlsf_backing_init(void);
void tlsf_backing_exit(void);
size_t tlsf_backing_max(unsigned int flags);
size_t tlsf_ram_to_spare(void);
size_t tlsf_backing_affordable(const struct tlsf_arena *arena);
struct tlsf_backing *tlsf_backing_alloc(struct tlsf_arena *arena, size_t size);
struct tlsf_backing *tlsf_backing_wrap(void *mem, size_t size);
struct tlsf_backing *tlsf_backing_of_span(struct tlsf_span *span);
void tlsf_backing_free(struct tlsf_backing *backing);
size_t tlsf_backing_metadata(const struct tlsf_backing *backing);
void tlsf_backing_scan(struct tlsf_backing *backing);
struct tlsf_backing *tlsf_backing_find(const struct tlsf_arena *arena, const void *address);
bool tlsf_is_external(const struct tlsf_arena *arena, const void *address);

/* state.c */
DECLARE_PER_CPU(unsigned int, tlsf_locks_held);

void tlsf_unlock_slow(struct tlsf_arena *arena) __releases(&arena->lock);
void tlsf_advance(struct tlsf_arena *arena, enum tlsf_state state);
void tlsf_freeze(struct tlsf_arena *arena, enum tlsf_status why);
void tlsf_thaw(struct tlsf_arena *arena);
void tlsf_throttle(struct tlsf_arena *arena, bool throttled);
void tlsf_frozen_prepare(struct tlsf_arena *arena);
void __cold tlsf_free_frozen(struct tlsf_arena *arena, struct tlsf_block *block,
			     unsigned long caller);

static inline void tlsf_strand(struct tlsf_arena *arena, size_t bytes)
{
	atomic_long_add(bytes, &arena->frozen.stranded);
}

static __always_inline bool __tlsf_lock(struct tlsf_arena *arena, bool may_nest)
{
	unsigned long irqs;

	local_irq_save(irqs);
	may_nest = may_nest && unlikely(__this_cpu_read(tlsf_locks_held) | in_nmi());
	__this_cpu_inc(tlsf_locks_held);
	if (!may_nest) {
		raw_spin_lock(&arena->lock);
	} else if (!IS_ENABLED(CONFIG_SMP) || !raw_spin_trylock(&arena->lock)) {
		__this_cpu_dec(tlsf_locks_held);
		local_irq_restore(irqs);
		return false;
	}
	arena->irqs = irqs;
	__release(&arena->lock);	/* sparse learns of it from the macro below */
	return true;
}

/*
 * Takes the lock from any context. An NMI, or a probe on the lock's own tracepoints, may have
 * interrupted the holder, so it only tries. Without SMP the lock has no state to try.
 * Code that may sleep cannot be either, and uses guard(tlsf_lock).
 */
#define tlsf_lock(arena) (__tlsf_lock(arena, true) ? ({ __acquire(&(arena)->lock); true; }) : false)

/* Nothing is woken under the lock, so no preemption point is lost here. */
static __always_inline void __tlsf_unlock(struct tlsf_arena *arena) __releases(&arena->lock)
{
	unsigned long irqs = arena->irqs;

	raw_spin_unlock(&arena->lock);
	__this_cpu_dec(tlsf_locks_held);
	local_irq_restore(irqs);
}

static __always_inline void tlsf_unlock(struct tlsf_arena *arena) __releases(&arena->lock)
{
	if (unlikely(arena->heap.damage | arena->todo))
		tlsf_unlock_slow(arena);
	else
		__tlsf_unlock(arena);
}

DEFINE_GUARD(tlsf_lock, struct tlsf_arena *, __tlsf_lock(_T, false),
	     ({ __acquire(&_T->lock); tlsf_unlock(_T); }))

/* Comes before changing the heap, once for each hold of the lock. False if it is frozen. */
static __always_inline bool tlsf_begin_change(struct tlsf_arena *arena)
{
	lockdep_assert_held(&arena->lock);
	arena->generation++;
	return likely(!arena->heap.damage);
}

struct tlsf_noio {
	struct mutex *mutex;		/* one of those three */
	unsigned int saved;
};

/* guard(tlsf_noio)(&arena->regions.lock) */
DEFINE_CLASS(tlsf_noio, struct tlsf_noio,
	     ({ memalloc_noio_restore(_T.saved); mutex_unlock(_T.mutex); }),
	     (mutex_lock(mutex), (struct tlsf_noio){ mutex, memalloc_noio_save() }),
	     struct mutex *mutex)

/* payload.c and cache.c come next, and have headers of their own. */

/* nmi.c. The last three work in any context. */
static inline bool tlsf_nmi_supported(void)
{
	return !IS_ENABLED(CONFIG_HAVE_NMI) || IS_ENABLED(CONFIG_ARCH_HAVE_NMI_SAFE_CMPXCHG);
}

const char *tlsf_nmi_error(const struct tlsf_arena_config *config);
int tlsf_nmi_adopt(struct tlsf_arena *arena, struct tlsf_backing *backing);
int tlsf_nmi_create(struct tlsf_arena *arena, size_t size);
void tlsf_nmi_destroy(struct tlsf_arena *arena);
void tlsf_nmi_reset(struct tlsf_arena *arena);
struct tlsf_block *tlsf_nmi_isolate(struct tlsf_arena *arena, size_t *offset);
struct tlsf_block *tlsf_nmi_alloc(struct tlsf_arena *arena, size_t size, size_t align);
void tlsf_nmi_free(struct tlsf_arena *arena, struct tlsf_block *block, unsigned long caller);
void tlsf_nmi_count(const struct tlsf_arena *arena, struct tlsf_stats *stats);

/* region.c. These need regions.lock. */
size_t tlsf_reserve_at(const struct tlsf_arena *arena, size_t capacity);
void tlsf_regions_set_limits(struct tlsf_arena *arena, const struct tlsf_limits *limits);
enum tlsf_status tlsf_region_insert(struct tlsf_arena *arena, struct tlsf_backing *backing);
enum tlsf_status tlsf_region_extract(struct tlsf_arena *arena, struct tlsf_backing *backing,
				     size_t reserve);
bool tlsf_region_is_empty(struct tlsf_arena *arena, const struct tlsf_backing *backing);
bool tlsf_region_replace(struct tlsf_arena *arena, struct tlsf_backing *old,
			 struct tlsf_backing *new);
int tlsf_region_cut(struct tlsf_arena *arena, struct tlsf_backing *old, size_t excess);
size_t tlsf_occupied_bytes(struct tlsf_arena *arena);
void tlsf_count_growth(struct tlsf_arena *arena, size_t size);
void tlsf_release_region(struct tlsf_arena *arena, struct tlsf_backing *backing);
void tlsf_region_dispose(struct tlsf_backing *backing);
void tlsf_regions_rebuild(struct tlsf_arena *arena);
void tlsf_regions_return_external(struct tlsf_arena *arena);
void tlsf_regions_forget_external(struct tlsf_arena *arena);
void tlsf_regions_dispose_all(struct tlsf_arena *arena);

/* And this one the arena's lock. */
void tlsf_pass_low_mark(struct tlsf_arena *arena);

/* Asks for growth or raises the alarm, after more has been allocated from the heap. */
static __always_inline void tlsf_check_watermarks(struct tlsf_arena *arena)
{
	struct tlsf_regions *regions = &arena->regions;

	if (regions->reserve) {
		if (unlikely(!tlsf_has_block(&arena->heap, regions->reserve))) {
			regions->ran_short = true;
			tlsf_kick_on_unlock(arena, TLSF_JOB_REFILL);
		}
	} else if (unlikely((arena->heap.used > regions->low_mark) != regions->low)) {
		tlsf_pass_low_mark(arena);
	}
}

static inline size_t tlsf_ceiling(const struct tlsf_limits *limits)
{
	return max(limits->size, limits->max_size);
}

/*
 * A quarter on top keeps a load clear of the default reserve, which would grow the arena again.
 * Another allows for what the caches of other CPUs may come to hold.
 */
static inline size_t tlsf_capacity_for(const struct tlsf_arena *arena, size_t load)
{
	return size_add(load, arena->cpu ? load / 2 : load / 4);
}

/* shrink.c */
#define TLSF_SHRINK_INTERVAL HZ

void tlsf_remember_failure(struct tlsf_arena *arena, size_t too_small, size_t level);
bool tlsf_shrink_idle(struct tlsf_arena *arena);
size_t tlsf_shrink(struct tlsf_arena *arena);
size_t tlsf_reclaimable(struct tlsf_arena *arena);
size_t tlsf_shrink_for_reclaim(struct tlsf_arena *arena);

/* grow.c. The first works in any context. */
void tlsf_want_room(struct tlsf_arena *arena, size_t size);
int tlsf_grow(struct tlsf_arena *arena, size_t size);
int tlsf_make_way(struct tlsf_arena *arena, size_t size);
int tlsf_refill(struct tlsf_arena *arena);

/* limits.c */
int tlsf_limits_init(struct tlsf_arena *arena, const struct tlsf_limits *limits);

/* free.c. All but the last four work in any context. */
void tlsf_free_slow(struct tlsf_arena *arena, const void *ptr, size_t size, unsigned long caller);
void tlsf_free_to_heap(struct tlsf_arena *arena, struct tlsf_block *block, unsigned long caller);
void tlsf_free_missed(struct tlsf_arena *arena, const void *ptr, struct tlsf_cpu *cpu,
		      unsigned long caller);
void tlsf_free_closed(struct tlsf_arena *arena, struct tlsf_block *block);
void tlsf_free_uncached(struct tlsf_arena *arena, struct tlsf_block *block, unsigned long caller);
void tlsf_free_deferred(struct tlsf_arena *arena);
void tlsf_free_retired(struct tlsf_arena *arena);
void tlsf_finish_frees(struct tlsf_arena *arena);
void tlsf_wait_for_garbage(struct tlsf_arena *arena);

/* alloc.c */
struct tlsf_request;

/* Whether tlsf_alloc_harder() could help. */
static inline bool tlsf_may_try_harder(const struct tlsf_arena *arena, gfp_t gfp)
{
	return gfpflags_allow_blocking(gfp) || arena->nmi;
}

void *tlsf_alloc_slow(struct tlsf_arena *arena, size_t size, gfp_t gfp, unsigned long caller,
		      size_t align);
struct tlsf_block *tlsf_alloc_locked(struct tlsf_arena *arena, struct tlsf_cpu *cpu, size_t payload,
				     size_t align);
bool tlsf_admit_unusual(struct tlsf_arena *arena, const struct tlsf_request *request);
struct tlsf_block *tlsf_alloc_harder(struct tlsf_arena *arena, const struct tlsf_request *request,
				     bool contended);
void tlsf_alloc_failed(struct tlsf_arena *arena, const struct tlsf_request *request,
		       bool contended);

/* walk.c. The first needs walk_lock and regions.lock. */
void tlsf_close_all(struct tlsf_arena *arena);
void tlsf_drop_external(struct tlsf_arena *arena);
void tlsf_owners_forget_callers(struct tlsf_arena *arena, struct module *mod);

/* work.c */
int tlsf_workers_init(void);
void tlsf_workers_exit(void);
void tlsf_queue_after_rcu(struct rcu_work *work);
void tlsf_work_init(struct tlsf_arena *arena, work_func_t release);
void tlsf_work_cancel(struct tlsf_arena *arena);

/* registry.c */
extern struct mutex tlsf_naming_lock;

const char *tlsf_name_for(char name[TLSF_ARENA_NAME_MAX + 1], const struct device *dev, bool pool);
bool tlsf_name_taken(const char *name);
int tlsf_register_name(struct tlsf_arena *arena);
void tlsf_unregister_name(struct tlsf_arena *arena);
void tlsf_publish(struct tlsf_arena *arena, bool visible);

/* arena.c */
extern tlsf_override_fn tlsf_override_hook;

int tlsf_arena_start(struct tlsf_arena *arena, const struct tlsf_arena_config *config,
		     const char *owner, const struct device *dev);
void tlsf_arena_abandon(struct tlsf_arena *arena);
void tlsf_arenas_reap(void);

#endif /* TLSF_INTERNAL_H */

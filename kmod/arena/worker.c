// SPDX-License-Identifier: GPL-2.0
#include <linux/rculist.h>

#include "backing.h"
#include "capacity.h"
#include "drain.h"
#include "free.h"
#include "report.h"
#include "worker.h"

#define TLSF_SHRINK_DELAY	(2 * HZ)
#define TLSF_EVENT_INTERVAL	(HZ / 10)
#define TLSF_GROWTH_BACKOFF	(HZ / 10)

/* What an atomic caller depends on must not queue behind reclaim or a listener. */
static struct workqueue_struct *upkeep_queue, *slow_queue;

static void start_job(struct tlsf_arena *arena, enum tlsf_job job)
{
	clear_bit(job, &arena->jobs);
	smp_mb__after_atomic();		/* pairs with tlsf_arena_ask() */
}

static void scan_regions(struct tlsf_arena *arena)
{
	struct tlsf_backing *backing;

	guard(tlsf_mutex)(&arena->region_lock);
	list_for_each_entry(backing, &arena->regions, node)
		tlsf_backing_scan(backing);
}

static void upkeep(struct work_struct *work)
{
	struct tlsf_arena *arena = container_of(work, struct tlsf_arena, upkeep_work.work);
	size_t wanted;
	int err = 0;

	start_job(arena, TLSF_JOB_UPKEEP);
	tlsf_free_deferred(arena);
	tlsf_caches_add_seats(arena);
	wanted = xchg(&arena->wanted, 0);
	if (wanted) {
		tlsf_caches_flush(arena);
		err = tlsf_grow(arena, wanted);
	}
	if (READ_ONCE(arena->untracked))
		scan_regions(arena);
	/* While this is queued, no allocation can have it try sooner. */
	if (tlsf_top_up(arena) || err == -ENOMEM)
		queue_delayed_work(upkeep_queue, &arena->upkeep_work, TLSF_GROWTH_BACKOFF);
}

static void shrink_idle(struct work_struct *work)
{
	struct tlsf_arena *arena = container_of(work, struct tlsf_arena, shrink_work.work);

	if (tlsf_shrink_idle(arena))
		queue_delayed_work(slow_queue, &arena->shrink_work, TLSF_SHRINK_DELAY);
}

static void free_retired(struct work_struct *work)
{
	struct tlsf_arena *arena = container_of(work, struct tlsf_arena, rcu_work);

	start_job(arena, TLSF_JOB_RCU);
	tlsf_free_retired(arena);
}

static bool drained(struct tlsf_arena *arena)
{
	guard(raw_spinlock_irqsave)(&arena->lock);
	return tlsf_arena_drained(arena);
}

/* After a delivery the work stays queued for an interval, which limits the rate. */
static void deliver(struct work_struct *work)
{
	struct tlsf_arena *arena = container_of(work, struct tlsf_arena, event_work.work);

	start_job(arena, TLSF_JOB_EVENTS);
	if (tlsf_deliver(arena))
		queue_delayed_work(slow_queue, &arena->event_work, TLSF_EVENT_INTERVAL);
	if (tlsf_arena_frozen(arena))
		tlsf_arena_verify(arena);	/* for its report */
	if (drained(arena))
		tlsf_notify(arena, TLSF_EV_DRAINED, 0);
}

static void ring(struct irq_work *doorbell)
{
	struct tlsf_arena *arena = container_of(doorbell, struct tlsf_arena, doorbell);

	if (READ_ONCE(arena->stopped))
		return;
	if (test_bit(TLSF_JOB_UPKEEP, &arena->jobs))
		queue_delayed_work(upkeep_queue, &arena->upkeep_work, 0);
	if (test_bit(TLSF_JOB_RCU, &arena->jobs))
		queue_work(slow_queue, &arena->rcu_work);
	if (test_bit(TLSF_JOB_EVENTS, &arena->jobs))
		queue_delayed_work(slow_queue, &arena->event_work, 0);
	if (test_and_clear_bit(TLSF_JOB_SHRINK, &arena->jobs))
		mod_delayed_work(slow_queue, &arena->shrink_work, TLSF_SHRINK_DELAY);
}

void tlsf_queue_slow(struct work_struct *work)
{
	queue_work(slow_queue, work);
}

void tlsf_queue_after_rcu(struct rcu_work *work)
{
	queue_rcu_work(slow_queue, work);
}

void tlsf_worker_start(struct tlsf_arena *arena)
{
	arena->doorbell = IRQ_WORK_INIT_HARD(ring);
	INIT_DELAYED_WORK(&arena->upkeep_work, upkeep);
	INIT_DELAYED_WORK(&arena->shrink_work, shrink_idle);
	INIT_DELAYED_WORK(&arena->event_work, deliver);
	INIT_WORK(&arena->rcu_work, free_retired);
}

/* The workers may be halfway through a batch, so they do it rather than the caller. */
void tlsf_worker_finish_frees(struct tlsf_arena *arena)
{
	if (!atomic_long_read_acquire(&arena->pending))
		return;
	mutex_lock(&arena->drain_lock);
	if (!arena->stopped) {
		queue_work(slow_queue, &arena->rcu_work);
		mod_delayed_work(upkeep_queue, &arena->upkeep_work, 0);
	}
	mutex_unlock(&arena->drain_lock);
	flush_work(&arena->rcu_work);
	flush_delayed_work(&arena->upkeep_work);
}

void tlsf_worker_finish_events(struct tlsf_arena *arena)
{
	mod_delayed_work(slow_queue, &arena->event_work, 0);
	flush_delayed_work(&arena->event_work);
}

void tlsf_worker_stop(struct tlsf_arena *arena)
{
	scoped_guard(mutex, &arena->drain_lock)
		WRITE_ONCE(arena->stopped, true);
	smp_mb();	/* a doorbell that starts after the sync sees it */
	irq_work_sync(&arena->doorbell);
	cancel_work_sync(&arena->rcu_work);
	cancel_delayed_work_sync(&arena->upkeep_work);
	cancel_delayed_work_sync(&arena->shrink_work);
	cancel_delayed_work_sync(&arena->event_work);
}

int __init tlsf_workers_init(void)
{
	upkeep_queue = alloc_workqueue("tlsf_upkeep", WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!upkeep_queue)
		return -ENOMEM;
	slow_queue = alloc_workqueue("tlsf", WQ_UNBOUND, 0);
	if (slow_queue)
		return 0;
	destroy_workqueue(upkeep_queue);
	return -ENOMEM;
}

void tlsf_workers_exit(void)
{
	rcu_barrier();	/* for tlsf_queue_after_rcu() */
	destroy_workqueue(slow_queue);
	destroy_workqueue(upkeep_queue);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The background work of arenas. Only the freeing of an arena waits for it: a caller on a
 * WQ_MEM_RECLAIM workqueue may not flush ours, so callers do such work themselves.
 */
#include "cache.h"

#define TLSF_IDLE_INTERVAL	HZ
#define TLSF_EVENT_INTERVAL	(HZ / 10)
#define TLSF_GROWTH_BACKOFF	(HZ / 10)

/*
 * What atomic callers depend on has a thread of its own, which waits for no listener and no
 * grace period, and whose priority and CPUs an administrator can set.
 */
static struct kthread_worker refill_worker;
static struct task_struct *refill_thread;
static struct workqueue_struct *queue;

static void start_job(struct tlsf_arena *arena, enum tlsf_job job)
{
	clear_bit(job, &arena->work.jobs);
	smp_mb__after_atomic();		/* pairs with tlsf_kick() */
}

static void scan_regions(struct tlsf_arena *arena)
{
	struct tlsf_backing *backing;

	guard(tlsf_noio)(&arena->regions.lock);
	list_for_each_entry(backing, &arena->regions.list, node)
		tlsf_backing_scan(backing);
}

static void refill(struct kthread_work *work)
{
	struct tlsf_arena *arena = container_of(work, struct tlsf_arena, work.refill.work);

	start_job(arena, TLSF_JOB_REFILL);
	tlsf_free_deferred(arena);
	if (tlsf_caches_rebalance(arena))
		queue_delayed_work(queue, &arena->work.caches, TLSF_IDLE_INTERVAL);
	if (READ_ONCE(arena->untracked))
		scan_regions(arena);
	/* While this is queued, no allocation can have it try sooner. */
	if (tlsf_refill(arena))
		kthread_queue_delayed_work(&refill_worker, &arena->work.refill,
					   TLSF_GROWTH_BACKOFF);
}

static void reclaim_caches(struct work_struct *work)
{
	struct tlsf_arena *arena = container_of(work, struct tlsf_arena, work.caches.work);

	if (tlsf_caches_reclaim(arena))
		queue_delayed_work(queue, &arena->work.caches, TLSF_IDLE_INTERVAL);
}

static void shrink_idle(struct work_struct *work)
{
	struct tlsf_arena *arena = container_of(work, struct tlsf_arena, work.shrink.work);

	if (tlsf_shrink_idle(arena))
		queue_delayed_work(queue, &arena->work.shrink, TLSF_SHRINK_INTERVAL);
}

/* A destroyed arena has no other collector, for garbage that was marked just too late. */
static void free_garbage(struct work_struct *work)
{
	struct tlsf_arena *arena = container_of(work, struct tlsf_arena, work.rcu);

	start_job(arena, TLSF_JOB_RCU);
	tlsf_free_retired(arena);
	if (!tlsf_arena_live(arena))
		tlsf_arena_collect(arena, NULL, NULL);
}

/* After a delivery the work stays queued for an interval, which limits the rate. */
static void deliver(struct work_struct *work)
{
	struct tlsf_arena *arena = container_of(work, struct tlsf_arena, work.events.work);

	start_job(arena, TLSF_JOB_EVENTS);
	/* An event during the delivery has queued it with no delay. */
	if (tlsf_deliver(arena))
		mod_delayed_work(queue, &arena->work.events, TLSF_EVENT_INTERVAL);
	if (READ_ONCE(arena->shortage.blocked))
		kthread_queue_delayed_work(&refill_worker, &arena->work.refill, 0);
	if (tlsf_arena_frozen(arena))
		tlsf_arena_verify(arena);	/* for its report */
	if (tlsf_arena_live(arena))
		return;
	guard(tlsf_lock)(arena);	/* unlocking sees whether a dying arena is empty */
}

static void queue_jobs(struct irq_work *irq)
{
	struct tlsf_arena *arena = container_of(irq, struct tlsf_arena, work.irq);
	struct tlsf_work *work = &arena->work;

	if (test_and_clear_bit(TLSF_JOB_RELEASE, &work->jobs))
		queue_work(queue, &work->release);
	if (READ_ONCE(arena->state) == TLSF_DEAD)
		return;
	if (test_bit(TLSF_JOB_REFILL, &work->jobs) || READ_ONCE(arena->shortage.blocked))
		kthread_queue_delayed_work(&refill_worker, &work->refill, 0);
	if (test_bit(TLSF_JOB_RCU, &work->jobs))
		queue_work(queue, &work->rcu);
	if (test_bit(TLSF_JOB_EVENTS, &work->jobs))
		queue_delayed_work(queue, &work->events, 0);
	if (test_and_clear_bit(TLSF_JOB_SHRINK, &work->jobs))
		mod_delayed_work(queue, &work->shrink, TLSF_SHRINK_INTERVAL);
}

void tlsf_work_init(struct tlsf_arena *arena, work_func_t release)
{
	struct tlsf_work *work = &arena->work;

	work->irq = IRQ_WORK_INIT_HARD(queue_jobs);
	kthread_init_delayed_work(&work->refill, refill);
	INIT_DELAYED_WORK(&work->shrink, shrink_idle);
	INIT_DEFERRABLE_WORK(&work->caches, reclaim_caches);
	INIT_DELAYED_WORK(&work->events, deliver);
	INIT_WORK(&work->rcu, free_garbage);
	INIT_WORK(&work->release, release);
}

/* For an arena that has been dead for a grace period, so that no kick queues anything. */
void tlsf_work_cancel(struct tlsf_arena *arena)
{
	struct tlsf_work *work = &arena->work;

	cancel_delayed_work_sync(&work->events);	/* which queues the next */
	kthread_cancel_delayed_work_sync(&work->refill);
	cancel_work_sync(&work->rcu);
	cancel_delayed_work_sync(&work->shrink);
	cancel_delayed_work_sync(&work->caches);
	irq_work_sync(&work->irq);
}

void tlsf_queue_after_rcu(struct rcu_work *work)
{
	queue_rcu_work(queue, work);
}

static void keep_off_isolated_cpus(struct task_struct *task)
{
	static struct cpumask cpus;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		if (tlsf_is_housekeeping(cpu))
			cpumask_set_cpu(cpu, &cpus);
	}
	set_cpus_allowed_ptr(task, &cpus);
}

int __init tlsf_workers_init(void)
{
	queue = alloc_workqueue("tlsf", WQ_UNBOUND, 0);
	if (!queue)
		return -ENOMEM;
	kthread_init_worker(&refill_worker);
	refill_thread = kthread_run(kthread_worker_fn, &refill_worker, "tlsf_refill");
	if (IS_ERR(refill_thread)) {
		destroy_workqueue(queue);
		return PTR_ERR(refill_thread);
	}
	set_user_nice(refill_thread, MIN_NICE);
	keep_off_isolated_cpus(refill_thread);
	return 0;
}

void tlsf_workers_exit(void)
{
	destroy_workqueue(queue);
	kthread_stop(refill_thread);
}

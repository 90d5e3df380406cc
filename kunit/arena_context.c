// SPDX-License-Identifier: GPL-2.0
/* Running a case's functions in other contexts, on other CPUs, and at tracepoints. */
#include <kunit/resource.h>
#include <linux/completion.h>
#include <linux/tracepoint.h>
#include <linux/workqueue.h>

#include "arena_test.h"
#include "compat.h"
#include "guest/nmi.h"

/* Long enough for an emulated guest with every checker on to get something done between. */
#define TICK_NS (500 * NSEC_PER_USEC)

struct ticker {
	struct hrtimer timer;
	void (*function)(void *data);
	void *data;
	bool repeats;
	struct completion done;
};

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct ticker *ticker = container_of(timer, struct ticker, timer);

	ticker->function(ticker->data);
	if (ticker->repeats) {
		hrtimer_set_expires(timer, ktime_add_ns(ktime_get(), TICK_NS));
		return HRTIMER_RESTART;
	}
	complete(&ticker->done);
	return HRTIMER_NORESTART;
}

KUNIT_DEFINE_ACTION_WRAPPER(cancel_timer, hrtimer_cancel, struct hrtimer *);

static struct ticker *start_timer(struct kunit *test, enum hrtimer_mode mode, bool repeats,
				  void (*function)(void *data), void *data)
{
	struct ticker *ticker = arena_memory(test, sizeof(*ticker));

	*ticker = (struct ticker){ .function = function, .data = data, .repeats = repeats };
	init_completion(&ticker->done);
	mode |= HRTIMER_MODE_REL_PINNED;
	hrtimer_setup(&ticker->timer, tick, CLOCK_MONOTONIC, mode);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, cancel_timer, &ticker->timer), 0);
	hrtimer_start(&ticker->timer, 0, mode);
	return ticker;
}

void arena_tick(struct kunit *test, void (*function)(void *data), void *data)
{
	start_timer(test, HRTIMER_MODE_HARD, true, function, data);
}

static void run_in_timer(struct kunit *test, enum hrtimer_mode mode, void (*function)(void *data),
			 void *data)
{
	wait_for_completion(&start_timer(test, mode, false, function, data)->done);
}

static void close_nmis(void *unused)
{
	nmi_close();
}

void arena_expect_nmis(struct kunit *test, void (*function)(void *data), void *data)
{
	if (nmi_open(function, data))
		kunit_skip(test, "this architecture lets no module send an NMI");
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_nmis, NULL), 0);
}

void arena_send_nmi(unsigned int cpu)
{
	nmi_send(cpu);
	nmi_wait();
}

void arena_run_in(struct kunit *test, enum arena_context context, void (*function)(void *data),
		  void *data)
{
	static DEFINE_RAW_SPINLOCK(lock);

	switch (context) {
	case ARENA_IN_TASK:
		function(data);
		break;
	case ARENA_IN_SOFTIRQ:
		run_in_timer(test, HRTIMER_MODE_SOFT, function, data);
		break;
	case ARENA_IN_HARDIRQ:
		run_in_timer(test, HRTIMER_MODE_HARD, function, data);
		break;
	case ARENA_IN_RAW_LOCK:
		scoped_guard(raw_spinlock_irqsave, &lock)
			function(data);
		break;
	case ARENA_IN_NMI:
		arena_expect_nmis(test, function, data);
		arena_send_nmi(raw_smp_processor_id());
		kunit_release_action(test, close_nmis, NULL);
		break;
	}
}

struct member {
	struct work_struct work;
	struct completion *start;
	void (*function)(void *data, unsigned int index);
	void *data;
	unsigned int index;
};

static void take_part(struct work_struct *work)
{
	struct member *member = container_of(work, struct member, work);

	wait_for_completion(member->start);
	member->function(member->data, member->index);
}

void arena_crowd(struct kunit *test, unsigned int count,
		 void (*function)(void *data, unsigned int index), void *data)
{
	struct member *members = arena_memory(test, count * sizeof(*members));
	DECLARE_COMPLETION_ONSTACK(start);

	if (num_online_cpus() < 2)
		kunit_skip(test, "needs two CPUs");
	for (unsigned int i = 0; i < count; i++) {
		members[i] = (struct member){ {}, &start, function, data, i };
		INIT_WORK(&members[i].work, take_part);
		queue_work_on(cpumask_nth(i % num_online_cpus(), cpu_online_mask), system_long_wq,
			      &members[i].work);
	}
	complete_all(&start);
	for (unsigned int i = 0; i < count; i++)
		flush_work(&members[i].work);
}

#ifdef CONFIG_TRACEPOINTS
struct attachment {
	const char *name;
	struct tracepoint *point;
	void *probe;
	void *data;
};

static void match(struct tracepoint *point, void *data)
{
	struct attachment *attachment = data;

	if (!strcmp(point->name, attachment->name))
		attachment->point = point;
}

static void detach(void *data)
{
	struct attachment *attachment = data;

	tracepoint_probe_unregister(attachment->point, attachment->probe, attachment->data);
	tracepoint_synchronize_unregister();
}

void arena_probe(struct kunit *test, const char *name, void *probe, void *data)
{
	struct attachment *attachment = arena_memory(test, sizeof(*attachment));

	*attachment = (struct attachment){ .name = name, .probe = probe, .data = data };
	for_each_kernel_tracepoint(match, attachment);
	if (!attachment->point)
		kunit_skip(test, "needs the tracepoint %s", name);
	KUNIT_ASSERT_EQ(test, tracepoint_probe_register(attachment->point, probe, data), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, detach, attachment), 0);
}
#else
void arena_probe(struct kunit *test, const char *name, void *probe, void *data)
{
	kunit_skip(test, "needs tracepoints");
}
#endif

struct lock_hook {
	struct task_struct *task;
	void (*function)(void *data);
	void *data;
};

static void run_hook(void *data, struct lockdep_map *map, unsigned long ip)
{
#ifdef CONFIG_LOCKDEP
	const struct lock_hook *hook = data;

	if (current == hook->task && in_task() && !strcmp(map->name ?: "", "&arena->lock"))
		hook->function(hook->data);
#endif
}

static void acquiring(void *data, struct lockdep_map *map, unsigned int subclass, int trylock,
		      int read, int check, struct lockdep_map *next, unsigned long ip)
{
	run_hook(data, map, ip);
}

static struct lock_hook *new_hook(struct kunit *test, void (*function)(void *data), void *data)
{
	struct lock_hook *hook = arena_memory(test, sizeof(*hook));

	*hook = (struct lock_hook){ current, function, data };
	return hook;
}

void arena_before_lock(struct kunit *test, void (*function)(void *data), void *data)
{
	arena_probe(test, "lock_acquire", acquiring, new_hook(test, function, data));
}

void arena_before_unlock(struct kunit *test, void (*function)(void *data), void *data)
{
	arena_probe(test, "lock_release", run_hook, new_hook(test, function, data));
}

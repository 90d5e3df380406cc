// SPDX-License-Identifier: GPL-2.0
/* Running a case's functions in other contexts, and on other CPUs. */
#include <kunit/resource.h>
#include <linux/completion.h>
#include <linux/workqueue.h>

#include "fixture.h"
#include "compat.h"
#include "../guest/nmi.h"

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

struct thread {
	struct work_struct work;
	struct completion *start;
	void (*function)(void *data, unsigned int index);
	void *data;
	unsigned int index;
};

static void run_thread(struct work_struct *work)
{
	struct thread *thread = container_of(work, struct thread, work);

	wait_for_completion(thread->start);
	thread->function(thread->data, thread->index);
}

void arena_crowd(struct kunit *test, unsigned int count,
		 void (*function)(void *data, unsigned int index), void *data)
{
	struct thread *threads = arena_memory(test, count * sizeof(*threads));
	DECLARE_COMPLETION_ONSTACK(start);

	if (num_online_cpus() < 2)
		kunit_skip(test, "needs two CPUs");
	for (unsigned int i = 0; i < count; i++) {
		threads[i] = (struct thread){ {}, &start, function, data, i };
		INIT_WORK(&threads[i].work, run_thread);
		queue_work_on(cpumask_nth(i % num_online_cpus(), cpu_online_mask), system_long_wq,
			      &threads[i].work);
	}
	complete_all(&start);
	for (unsigned int i = 0; i < count; i++)
		flush_work(&threads[i].work);
}

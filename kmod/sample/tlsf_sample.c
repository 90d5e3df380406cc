// SPDX-License-Identifier: GPL-2.0
/*
 * A consumer to copy from. A timer stands in for a device: its hard interrupt,
 * in which PREEMPT_RT forbids kmalloc(), makes records of varying size, and a
 * thread checks and frees them.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/llist.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/tlsf.h>

#include "compat.h"	/* only for hrtimer_setup() before Linux 6.13 */

static unsigned long size = SZ_256K;
module_param(size, ulong, 0444);
MODULE_PARM_DESC(size, "The arena's size in bytes");

static unsigned long max_size = SZ_4M;
module_param(max_size, ulong, 0444);
MODULE_PARM_DESC(max_size, "The arena's ceiling in bytes; 0 keeps it at its size");

static unsigned int period_us = 1000;
module_param(period_us, uint, 0444);
MODULE_PARM_DESC(period_us, "Microseconds between records, at least 50");

static unsigned int backlog;
module_param(backlog, uint, 0644);
MODULE_PARM_DESC(backlog, "Records that the thread holds on to before it frees any");

/* Each has one writer: the timer the first two, the thread the others. */
static unsigned long produced, dropped, consumed, corrupt;
module_param(produced, ulong, 0444);
MODULE_PARM_DESC(produced, "Records made so far");
module_param(dropped, ulong, 0444);
MODULE_PARM_DESC(dropped, "Records for which there was no memory");
module_param(consumed, ulong, 0444);
MODULE_PARM_DESC(consumed, "Records checked and freed");
module_param(corrupt, ulong, 0444);
MODULE_PARM_DESC(corrupt, "Records that were not as they had been made");

struct record {
	union {
		struct llist_node arrived;
		struct list_head held;
	};
	u32 length;
	u8 fill;
	u8 data[];
};

static struct tlsf_arena *arena;
static struct task_struct *thread;
static struct hrtimer timer;
static struct rnd_state lengths;
static LLIST_HEAD(arrivals);
static LIST_HEAD(held);
static unsigned long nr_held;

/* Mostly short, and up to 2 KiB. */
static u32 next_length(void)
{
	u32 bits = prandom_u32_state(&lengths);

	return 1 + (bits >> 8) % (16 << bits % 8);
}

static enum hrtimer_restart sample_interrupt(struct hrtimer *unused)
{
	u32 length = next_length();
	struct record *record = tlsf_alloc(arena, struct_size(record, data, length), GFP_ATOMIC);

	if (record) {
		record->length = length;
		record->fill = produced;
		memset(record->data, record->fill, length);
		WRITE_ONCE(produced, produced + 1);
		llist_add(&record->arrived, &arrivals);
	} else {
		WRITE_ONCE(dropped, dropped + 1);
	}
	wake_up_process(thread);
	hrtimer_forward_now(&timer, ns_to_ktime((u64)period_us * NSEC_PER_USEC));
	return HRTIMER_RESTART;
}

static void consume(struct record *record)
{
	if (record->fill != (u8)consumed || memchr_inv(record->data, record->fill, record->length))
		WRITE_ONCE(corrupt, corrupt + 1);
	WRITE_ONCE(consumed, consumed + 1);
	tlsf_free(arena, record);
}

/* Moves the arrivals to the held list, and consumes the oldest until @keep are left. */
static void work_off(unsigned int keep)
{
	struct llist_node *batch = llist_reverse_order(llist_del_all(&arrivals));
	struct record *record, *next;

	llist_for_each_entry_safe(record, next, batch, arrived) {
		list_add_tail(&record->held, &held);
		nr_held++;
	}
	for (; nr_held > keep; nr_held--) {
		record = list_first_entry(&held, struct record, held);
		list_del(&record->held);
		consume(record);
		cond_resched();
	}
}

static int sample_thread(void *unused)
{
	while (!kthread_should_stop()) {
		work_off(READ_ONCE(backlog));
		set_current_state(TASK_IDLE);
		if (llist_empty(&arrivals) && !kthread_should_stop())
			schedule();
		__set_current_state(TASK_RUNNING);
	}
	return 0;
}

static int __init sample_init(void)
{
	const struct tlsf_arena_config config = {
		.name = "sample",
		.size = size,
		.max_size = max_size,
	};

	if (period_us < 50) {
		pr_err("period_us must be at least 50\n");
		return -EINVAL;
	}
	arena = tlsf_arena_create(&config);
	if (IS_ERR(arena))
		return PTR_ERR(arena);
	thread = kthread_run(sample_thread, NULL, "tlsf_sample");
	if (IS_ERR(thread)) {
		tlsf_arena_destroy(arena);
		return PTR_ERR(thread);
	}
	prandom_seed_state(&lengths, get_random_u64());
	hrtimer_setup(&timer, sample_interrupt, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	hrtimer_start(&timer, 0, HRTIMER_MODE_REL_HARD);
	return 0;
}
module_init(sample_init);

static void __exit sample_exit(void)
{
	hrtimer_cancel(&timer);
	kthread_stop(thread);
	work_off(0);
	tlsf_arena_destroy(arena);
	pr_info("%lu records produced, %lu consumed, %lu dropped, %lu corrupt\n", produced,
		consumed, dropped, corrupt);
}
module_exit(sample_exit);

MODULE_DESCRIPTION("A sample consumer of tlsf arenas");
MODULE_LICENSE("GPL");

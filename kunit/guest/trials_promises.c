// SPDX-License-Identifier: GPL-2.0
/*
 * What arenas promise to callers that may not sleep. Each trial counts failures or interrupts.
 * They need four CPUs, of which the last is isolated, and the refill thread bound to the first.
 */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/prandom.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "isolation.h"
#include "trials.h"

#define REFILL_CPU	0
#define ISOLATED_CPU	3
#define FRAME		1500

static void move_to(unsigned int cpu)
{
	set_cpus_allowed_ptr(current, cpumask_of(cpu));
}

static void free_chain(struct tlsf_arena *arena, void **block)
{
	while (block) {
		void **next = *block;

		tlsf_free(arena, block);
		block = next;
	}
}

/* Returns how many blocks were refused. */
static unsigned int add_to_chain(struct tlsf_arena *arena, void ***chain, unsigned int count,
				 size_t size, gfp_t gfp)
{
	unsigned int failures = 0;

	while (count--) {
		void **block = tlsf_alloc(arena, size, gfp);

		failures += !block;
		if (block) {
			*block = *chain;
			*chain = block;
		}
	}
	return failures;
}

/* The refill thread gets to run only when all is freed again. Returns the failures. */
static unsigned int burst(struct tlsf_arena *arena, unsigned int count, size_t size)
{
	unsigned int failures;
	void **chain = NULL;

	move_to(REFILL_CPU);
	guard(preempt)();
	failures = add_to_chain(arena, &chain, count, size, GFP_ATOMIC);
	free_chain(arena, chain);
	return failures;
}

/* Runs bursts until one has no failure. Each that has must make the arena grow. */
static unsigned int rounds_to_learn(struct trial *trial, unsigned int count, size_t size)
{
	unsigned int rounds = 0;
	u64 grows = 0;

	while (burst(trial->arena, count, size) &&
	       TRIAL_HOLDS(trial, arena_await(trial_stats(trial).grows > grows))) {
		rounds++;
		grows = trial_stats(trial).grows;
	}
	return rounds;
}

/* Calls @step for as long as another arena takes to give back what it no longer needs. */
static void for_a_shrink(struct trial *trial, void (*step)(struct trial *trial))
{
	struct tlsf_arena_config config = { "clock", .max_size = SZ_1M,
					    .flags = TLSF_ARENA_STRICT };
	struct trial clock = { .arena = tlsf_arena_create(&config) };

	if (!TRIAL_HOLDS(trial, !IS_ERR(clock.arena)))
		return;
	tlsf_free(clock.arena, tlsf_alloc(clock.arena, 100, GFP_KERNEL));
	if (TRIAL_HOLDS(trial, !trial_stats(&clock).failures))
		TRIAL_HOLDS(trial, arena_await((step(trial), trial_stats(&clock).shrinks)));
	tlsf_arena_destroy(clock.arena);
}

static void do_nothing(struct trial *trial)
{
}

static void learn_from_failures(struct trial *trial)
{
	TRIAL_HOLDS(trial, rounds_to_learn(trial, 300, FRAME) == 1);
	TRIAL_HOLDS(trial, trial_stats(trial).capacity <= 4 * 300 * FRAME);
	for_a_shrink(trial, do_nothing);
	for_a_shrink(trial, do_nothing);
	TRIAL_HOLDS(trial, !burst(trial->arena, 300, FRAME) && !trial_stats(trial).shrinks);
	tlsf_arena_trim(trial->arena);
	TRIAL_HOLDS(trial, trial_stats(trial).capacity == trial->config.size);
}

/* The burst fits, but leaves less than the reserve. The second time, the arena remembers it. */
static void learn_from_a_near_miss(struct trial *trial)
{
	TRIAL_HOLDS(trial, !burst(trial->arena, 160, FRAME));
	TRIAL_HOLDS(trial, arena_await(trial_stats(trial).shrinks));
	TRIAL_HOLDS(trial, !burst(trial->arena, 160, FRAME));
	TRIAL_HOLDS(trial, arena_await(trial_stats(trial).grows == 2));
	for (int i = 0; i < 3; i++)
		for_a_shrink(trial, do_nothing);
	TRIAL_HOLDS(trial, !burst(trial->arena, 200, FRAME) && trial_stats(trial).shrinks == 1);
}

static void large_burst(struct trial *trial)
{
	TRIAL_HOLDS(trial, !burst(trial->arena, 500, 8000));
}

/* The test streams clean pages meanwhile. Regions that the burst does not need may still go. */
static void burst_under_reclaim(struct trial *trial)
{
	TRIAL_HOLDS(trial, rounds_to_learn(trial, 500, 8000) <= 4);
	for_a_shrink(trial, large_burst);
}

static void use_the_reserve_at_once(struct trial *trial)
{
	TRIAL_HOLDS(trial, trial_stats(trial).largest >= trial->config.reserve - 8);
	TRIAL_HOLDS(trial, !burst(trial->arena, 400, FRAME));
}

#define CHURN_BLOCKS 80

static void *churned[CHURN_BLOCKS];
static struct rnd_state random;

static size_t churn_size(void)
{
	return 64 + prandom_u32_state(&random) % 4000;
}

static void churn(struct trial *trial)
{
	for (int i = 0; i < 4 * CHURN_BLOCKS; i++) {
		void **slot = &churned[prandom_u32_state(&random) % CHURN_BLOCKS];

		tlsf_free(trial->arena, *slot);
		*slot = tlsf_alloc(trial->arena, churn_size(), GFP_ATOMIC);
		TRIAL_HOLDS(trial, *slot);
	}
}

/* The churn starts with blocks that lie all over a peak of 32 MB. */
static void return_to_the_floor(struct trial *trial)
{
	void **chain = NULL;

	prandom_seed_state(&random, 1);
	move_to(1);
	for (int i = 0; i < CHURN_BLOCKS; i++) {
		churned[i] = tlsf_alloc(trial->arena, churn_size(), GFP_KERNEL);
		for (int j = 0; j < 200; j++)
			add_to_chain(trial->arena, &chain, 1, churn_size(), GFP_KERNEL);
	}
	TRIAL_HOLDS(trial, trial_stats(trial).capacity >= 32000000);
	free_chain(trial->arena, chain);
	TRIAL_HOLDS(trial, arena_await((churn(trial), trial_stats(trial).capacity <= SZ_1M)));
}

/* The load is too large for the floor alone, and rests in a large region while others empty. */
static void leave_a_large_region(struct trial *trial)
{
	void **chain = NULL;

	prandom_seed_state(&random, 1);
	move_to(1);
	TRIAL_HOLDS(trial, tlsf_alloc(trial->arena, 120 * SZ_1K, GFP_KERNEL));
	add_to_chain(trial->arena, &chain, 5000, SZ_1K, GFP_KERNEL);
	for (int i = 0; i < CHURN_BLOCKS; i++)
		churned[i] = tlsf_alloc(trial->arena, churn_size(), GFP_KERNEL);
	free_chain(trial->arena, chain);
	TRIAL_HOLDS(trial, arena_await(trial_stats(trial).capacity < 5 * SZ_1M));
	for_a_shrink(trial, do_nothing);
	TRIAL_HOLDS(trial, arena_await((churn(trial), trial_stats(trial).capacity <= SZ_1M)));
}

static void serve_more_than_the_floor_leaves(struct trial *trial)
{
	void *block = tlsf_alloc(trial->arena, 5 * SZ_1M, GFP_KERNEL);

	TRIAL_HOLDS(trial, block && !burst(trial->arena, 600, FRAME));
	TRIAL_HOLDS(trial, trial_stats(trial).peak_capacity <= trial->config.max_size);
	tlsf_free(trial->arena, block);
	TRIAL_HOLDS(trial, arena_await(trial_stats(trial).capacity == trial->config.size));
}

struct retirer {
	struct work_struct work;
	struct trial *trial;
	u64 most_garbage;
};

static void retire_blocks(struct work_struct *work)
{
	struct retirer *retirer = container_of(work, struct retirer, work);
	struct trial *trial = retirer->trial;

	for (size_t bytes = 0; bytes < trial->config.size + trial->config.max_size;
	     bytes += SZ_32K) {
		struct {
			struct rcu_head rcu;
		} *item = tlsf_alloc(trial->arena, SZ_32K, GFP_KERNEL);

		tlsf_free_rcu(trial->arena, item, rcu);
		retirer->most_garbage = max(retirer->most_garbage, trial_stats(trial).garbage);
	}
}

/* Four threads retire four times what the arena can hold. */
static void outrun_grace_periods(struct trial *trial)
{
	struct retirer *retirers = kcalloc(4, sizeof(*retirers), GFP_KERNEL);

	if (!TRIAL_HOLDS(trial, retirers))
		return;
	for (int cpu = 0; cpu < 4; cpu++) {
		retirers[cpu].trial = trial;
		INIT_WORK(&retirers[cpu].work, retire_blocks);
		queue_work_on(cpu, system_long_wq, &retirers[cpu].work);
	}
	for (int cpu = 0; cpu < 4; cpu++) {
		flush_work(&retirers[cpu].work);
		TRIAL_HOLDS(trial, retirers[cpu].most_garbage <= 5 * SZ_1M);
	}
	TRIAL_HOLDS(trial, !trial_stats(trial).failures);
	kfree(retirers);
}

/* How often tlsf interrupts the isolated CPU during @load, by irq_work or a cross-CPU call. */
static unsigned int interrupts_during(struct trial *trial, void (*load)(struct trial *trial))
{
	isolation_watch(ISOLATED_CPU);
	load(trial);
	return isolation_unwatch();
}

static void churn_in_isolation(struct trial *trial)
{
	move_to(ISOLATED_CPU);
	churn(trial);
	move_to(1);
}

static void steady_load(struct trial *trial)
{
	for_a_shrink(trial, churn_in_isolation);
	for_a_shrink(trial, churn_in_isolation);
}

static void trim(struct trial *trial)
{
	churn_in_isolation(trial);
	tlsf_arena_trim(trial->arena);
}

/*
 * Each region that it has grown keeps a block for good. A CPU is interrupted once as it gets
 * its cache, so that comes first: the caches will be paused later on.
 */
static void leave_an_isolated_cpu_alone(struct trial *trial)
{
	void **chain = NULL;

	memset(churned, 0, sizeof(churned));
	move_to(ISOLATED_CPU);
	tlsf_free(trial->arena, tlsf_alloc(trial->arena, 100, GFP_ATOMIC));
	move_to(1);
	for (int i = 0; i < 60; i++) {
		add_to_chain(trial->arena, &chain, 1, 60000, GFP_KERNEL);
		TRIAL_HOLDS(trial, tlsf_alloc(trial->arena, 60000 / 6, GFP_KERNEL));
	}
	free_chain(trial->arena, chain);
	churn_in_isolation(trial);
	TRIAL_HOLDS(trial, !interrupts_during(trial, steady_load));
	TRIAL_HOLDS(trial, trial_stats(trial).capacity > 4 * trial->config.size);
	/* The probes do see an interrupt. */
	TRIAL_HOLDS(trial, arena_await(interrupts_during(trial, trim)));
}

/* Only the hole that holds the default reserve is large enough. */
static void dip_into_the_reserve(struct trial *trial)
{
	move_to(ISOLATED_CPU);
	tlsf_free(trial->arena, tlsf_alloc(trial->arena, 100 * SZ_1K, GFP_ATOMIC));
	move_to(1);
}

static void dip_for_a_while(struct trial *trial)
{
	for (int i = 0; i < 3; i++)
		for_a_shrink(trial, dip_into_the_reserve);
}

/* The load never touches the region that it makes the arena grow by. */
static void stop_shrinking_in_vain(struct trial *trial)
{
	void **pins = NULL, **gaps = NULL;

	move_to(1);
	for (int i = 0; i < 8; i++) {
		add_to_chain(trial->arena, &gaps, 1, 70 * SZ_1K, GFP_KERNEL);
		add_to_chain(trial->arena, &pins, 1, 36 * SZ_1K, GFP_KERNEL);
		tlsf_arena_trim(trial->arena);
	}
	free_chain(trial->arena, gaps);
	tlsf_arena_trim(trial->arena);
	dip_for_a_while(trial);
	TRIAL_HOLDS(trial, trial_stats(trial).grows);
	TRIAL_HOLDS(trial, !interrupts_during(trial, dip_for_a_while));
	TRIAL_HOLDS(trial, !trial_stats(trial).failures);
	free_chain(trial->arena, pins);
	TRIAL_HOLDS(trial, arena_await(trial_stats(trial).capacity == trial->config.size));
}

static void keep_failing(struct trial *trial)
{
	void **chain = NULL;

	move_to(ISOLATED_CPU);
	for (int i = 0; i < 1000; i++) {
		add_to_chain(trial->arena, &chain, 4, FRAME, GFP_ATOMIC);
		if (!(i % 100)) {
			free_chain(trial->arena, chain);
			chain = NULL;
		}
		usleep_range(500, 1000);
	}
	move_to(1);
}

/* As for a strict arena, only events interrupt: at most twice in each tenth of a second. */
static void fail_quietly(struct trial *trial)
{
	unsigned long start = jiffies;
	unsigned int count = interrupts_during(trial, keep_failing);

	TRIAL_HOLDS(trial, trial_stats(trial).failures > 3000);
	TRIAL_HOLDS(trial, count && count <= 2 * (jiffies - start) / (HZ / 10) + 4);
}

/* The test has given the refill thread a higher priority. */
static void grow_under_a_polling_task(struct trial *trial)
{
	void **chain = NULL;

	move_to(REFILL_CPU);
	sched_set_fifo(current);
	for (int i = 0; i < 2000; i++) {
		TRIAL_HOLDS(trial, !add_to_chain(trial->arena, &chain, 1, FRAME, GFP_ATOMIC));
		cond_resched();
	}
	sched_set_normal(current, 0);
}

struct storm {
	struct tlsf_arena *arena;
	atomic_t lost;
	void *records[NR_CPUS];
};

static void write_record(void *data)
{
	struct storm *storm = data;
	void *record = tlsf_alloc(storm->arena, 200, GFP_ATOMIC);

	if (!record)
		atomic_inc(&storm->lost);
	storm->records[smp_processor_id()] = record;
}

static int use_the_lock(void *arena)
{
	while (!kthread_should_stop()) {
		tlsf_free(arena, tlsf_alloc(arena, 100, GFP_ATOMIC));
		cond_resched();
	}
	return 0;
}

/* It goes on until the reserve has served many storms, whose records would have been lost. */
static void lose_no_record(struct trial *trial)
{
	struct storm *storm = kzalloc(sizeof(*storm), GFP_KERNEL);
	struct task_struct *task = kthread_run_on_cpu(use_the_lock, trial->arena, 2, "trial/%u");
	u64 overhead = trial_stats(trial).overhead;
	unsigned int cpu, served = 0;

	move_to(1);
	for (int i = 0; storm && !IS_ERR(task) && i < 100000 && served < 10 && !trial->failed;
	     i++) {
		*storm = (struct storm){ trial->arena };
		trial_in_all_nmis(trial, write_record, storm);
		TRIAL_HOLDS(trial, !atomic_read(&storm->lost));
		served += trial_stats(trial).overhead < overhead;
		for_each_online_cpu(cpu)
			tlsf_free(trial->arena, storm->records[cpu]);
	}
	TRIAL_HOLDS(trial, served == 10 && !trial_stats(trial).failures);
	if (!IS_ERR(task))
		kthread_stop(task);
	kfree(storm);
}

struct trial trials_of_promises[] = {
	{ { "learning", SZ_256K, SZ_64M }, learn_from_failures },
	{ { "near-miss", SZ_256K, SZ_4M }, learn_from_a_near_miss },
	{ { "reclaim", SZ_1M, SZ_64M }, burst_under_reclaim },
	{ { "reserve", SZ_256K, SZ_4M, 400000 }, use_the_reserve_at_once },
	{ { "floor", SZ_256K, SZ_64M }, return_to_the_floor },
	{ { "floor-late", SZ_256K, SZ_64M }, leave_a_large_region },
	{ { "beyond-floor", SZ_4M, 6 * SZ_1M }, serve_more_than_the_floor_leaves },
	{ { "rcu-growing", SZ_256K, SZ_32M }, outrun_grace_periods },
	{ { "rcu-fixed", SZ_512K }, outrun_grace_periods },
	{ { "nmi-storm", SZ_4M, .flags = TLSF_ARENA_STRICT, .nmi_reserve = 4 * 224 },
	  lose_no_record },
	{ { "isolated", SZ_256K, SZ_16M }, leave_an_isolated_cpu_alone },
	{ { "isolated-cramped", SZ_1M, SZ_4M }, stop_shrinking_in_vain },
	{ { "isolated-full", SZ_64K }, fail_quietly },
	{ { "polling", SZ_256K, SZ_16M }, grow_under_a_polling_task },
	{}
};

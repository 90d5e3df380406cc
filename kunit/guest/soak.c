// SPDX-License-Identifier: GPL-2.0
/*
 * Tasks, hard interrupts and NMIs on every housekeeping CPU allocate and free each other's
 * blocks, amid the operations of soak_background.c and the loads of soak_promises.c.
 * Loading the module takes as long as that; then the parameter "passed" tells the result.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/smp.h>
#include <linux/timekeeping.h>

#include "nmi.h"
#include "soak.h"

#define STEPS_BETWEEN_KICKS	8
#define PROGRESS_SECONDS	60
#define SETTLING_SECONDS	900

/* On a slow machine the run is longer, until it has done this much. */
#define LEAST_STEPS		1000	/* in each context */
#define LEAST_ROUNDS		2	/* of each background operation */

static unsigned int seconds = 60;
module_param(seconds, uint, 0444);
MODULE_PARM_DESC(seconds, "How long to run, at least");

static bool trim;
module_param(trim, bool, 0444);
MODULE_PARM_DESC(trim, "Trim the arenas at the end, rather than wait minutes for them to shrink");

/* Not the result of loading: modprobe answers a failure with a second try. */
static bool passed;
module_param(passed, bool, 0444);
MODULE_PARM_DESC(passed, "Set by the module: whether all was well");

struct soak_arena soak_arenas[SOAK_ARENAS] = {
	{ { "soak-growing", SZ_128K, SZ_32M, .flags = TLSF_ARENA_NODE } },
	{ { "soak-tight", SZ_1M } },
	{ { "soak-strict", SZ_256K, SZ_1M, .flags = TLSF_ARENA_STRICT } },
	{ { "soak-dma", SZ_64K, SZ_32M, .flags = TLSF_ARENA_DMA | TLSF_ARENA_NODE } },
	{ { "soak-debug", 0, SZ_32M, .flags = TLSF_ARENA_DEBUG } },
};

unsigned int soak_open_slots = SOAK_SLOTS;
atomic_t soak_faults;

enum context { IN_TASK, IN_HARDIRQ, IN_NMI, CONTEXTS };

/* The task is not bound to the CPU that it is listed under; the other contexts are. */
struct thread {
	struct rnd_state random[CONTEXTS];
	struct task_struct *task;
	call_single_data_t kick;
};

static DEFINE_PER_CPU(struct thread, threads);
static atomic_long_t steps[CONTEXTS];

/* Keeps single NMIs and broadcasts apart. */
static DEFINE_RAW_SPINLOCK(nmi_lock);

static struct operation {
	const char *name;
	void (*round)(unsigned long number);
	unsigned long rounds;
	struct task_struct *task;
} background[] = {
	{ "swings", soak_swing },
	{ "inspections", soak_inspect },
	{ "hotplugs", soak_hotplug },
	{ "squeezes", soak_squeeze },
	{ "tries to remove a span", soak_cycle_span },
	{ "small bursts", soak_small_burst },
	{ "large bursts", soak_large_burst },
	{ "broadcast NMIs", soak_broadcast },
	{ "rounds on the isolated CPU", soak_run_isolated },
};

static void step(struct thread *thread, enum context context, gfp_t gfp)
{
	soak_step(&thread->random[context], gfp);
	soak_pool_step(&thread->random[context], gfp);
	soak_promised_step(&thread->random[context], gfp);
	atomic_long_inc(&steps[context]);
}

static void interrupted(void *unused)
{
	step(this_cpu_ptr(&threads), in_nmi() ? IN_NMI : IN_HARDIRQ, GFP_ATOMIC);
}

/* Interrupts come at the rate that tasks make progress, so they swamp no machine. */
static void kick(struct thread *thread)
{
	u32 bits = prandom_u32_state(&thread->random[IN_TASK]);
	unsigned int cpu = bits / 2 % nr_cpu_ids;

	guard(preempt)();	/* no CPU can go offline */
	if (!cpu_online(cpu) || cpu == smp_processor_id() || cpu == soak_isolated_cpu())
		return;
	if (bits % 2) {
		smp_call_function_single_async(cpu, &thread->kick);
	} else if (raw_spin_trylock(&nmi_lock)) {
		nmi_send(cpu);
		raw_spin_unlock(&nmi_lock);
	}
}

void soak_in_nmi_on_each_cpu(void (*function)(void *unused))
{
	cpus_read_lock();
	scoped_guard(raw_spinlock_irqsave, &nmi_lock)
		nmi_broadcast(function);
	cpus_read_unlock();
}

static int run_steps(void *data)
{
	struct thread *thread = data;

	set_user_nice(current, 10);
	while (!kthread_should_stop()) {
		for (int i = 0; i < STEPS_BETWEEN_KICKS; i++)
			step(thread, IN_TASK, i % 2 ? GFP_ATOMIC : i % 4 ? GFP_NOFS : GFP_KERNEL);
		kick(thread);
		cond_resched();
	}
	return 0;
}

static int repeat_operation(void *data)
{
	struct operation *operation = data;

	do {
		operation->round(operation->rounds);
		WRITE_ONCE(operation->rounds, operation->rounds + 1);
	} while (!kthread_should_stop());
	return 0;
}

static struct task_struct *start(int (*function)(void *data), void *data)
{
	struct task_struct *task = kthread_create(function, data, KBUILD_MODNAME);

	if (IS_ERR(task)) {
		pr_err("no thread: %pe\n", task);
		atomic_inc(&soak_faults);
		return NULL;
	}
	set_cpus_allowed_ptr(task, housekeeping_cpumask(HK_TYPE_DOMAIN));
	wake_up_process(task);
	return task;
}

static void start_all(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct thread *thread = per_cpu_ptr(&threads, cpu);

		for (int context = 0; context < CONTEXTS; context++)
			prandom_seed_state(&thread->random[context], get_random_u64());
		INIT_CSD(&thread->kick, interrupted, NULL);
	}
	for_each_cpu(cpu, housekeeping_cpumask(HK_TYPE_DOMAIN))
		per_cpu(threads.task, cpu) = start(run_steps, per_cpu_ptr(&threads, cpu));
	for (int i = 0; i < ARRAY_SIZE(background); i++)
		background[i].task = start(repeat_operation, &background[i]);
}

static void stop_all(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		if (per_cpu(threads.task, cpu))
			kthread_stop(per_cpu(threads.task, cpu));
	}
	for (int i = 0; i < ARRAY_SIZE(background); i++) {
		if (background[i].task)
			kthread_stop(background[i].task);
	}
	kick_all_cpus_sync();	/* the last kicks have arrived, */
	synchronize_rcu();	/* and returned */
}

static void report_progress(unsigned int elapsed)
{
	pr_info("%u s: %ld steps in tasks, %ld in hard interrupts, %ld in NMIs; %d faults\n",
		elapsed, atomic_long_read(&steps[IN_TASK]), atomic_long_read(&steps[IN_HARDIRQ]),
		atomic_long_read(&steps[IN_NMI]), atomic_read(&soak_faults));
}

static bool has_done_enough(void)
{
	for (int context = 0; context < CONTEXTS; context++) {
		if (atomic_long_read(&steps[context]) < LEAST_STEPS)
			return false;
	}
	for (int i = 0; i < ARRAY_SIZE(background); i++) {
		if (READ_ONCE(background[i].rounds) < LEAST_ROUNDS)
			return false;
	}
	return true;
}

static bool run(void)
{
	time64_t began = ktime_get_seconds();
	unsigned int elapsed = 0, reported = 0;

	start_all();
	while ((elapsed < seconds || !has_done_enough()) && !atomic_read(&soak_faults)) {
		ssleep(1);
		elapsed = ktime_get_seconds() - began;
		if (elapsed - reported >= PROGRESS_SECONDS && elapsed < seconds) {
			report_progress(elapsed);
			reported = elapsed;
		}
	}
	stop_all();
	nmi_close();
	report_progress(elapsed);
	for (int i = 0; i < ARRAY_SIZE(background); i++)
		pr_info("%lu %s\n", background[i].rounds, background[i].name);
	return !atomic_read(&soak_faults);
}

/* An idle arena has to return to its floor, and by itself unless time is short. */
static bool settles(struct soak_arena *sa, struct tlsf_stats *stats)
{
	for (int tenths = 0; tenths < 10 * SETTLING_SECONDS; tenths++) {
		if (trim)
			tlsf_arena_trim(sa->arena);
		tlsf_arena_stats(sa->arena, stats);
		/* A shrink is counted just after its region has gone. */
		if (stats->capacity == sa->config.size && !stats->used && !stats->garbage &&
		    stats->grows + !!sa->config.size == stats->shrinks + stats->regions)
			return true;
		msleep(100);
	}
	return false;
}

/* A realloc that moves its block counts as an allocation, unless it moves into a neighbour. */
static bool adds_up(struct soak_arena *sa)
{
	u64 allocs = atomic_long_read(&sa->allocs), moves = atomic_long_read(&sa->moves);
	u64 failures = atomic_long_read(&sa->failures);
	struct tlsf_stats stats;
	bool settled = settles(sa, &stats);

	pr_info("%s: allocs %llu (callers: %llu, and %llu moves), frees %llu, failures %llu (callers: %llu)\n",
		sa->config.name, stats.allocs, allocs, moves, stats.frees, stats.failures,
		failures);
	pr_info("%s: contended %llu, misuses %llu, grows %llu, shrinks %llu, capacity %llu, used %llu\n",
		sa->config.name, stats.failed_contended, stats.misuses, stats.grows,
		stats.shrinks, stats.capacity, stats.used);
	return settled && !tlsf_arena_verify(sa->arena) && !stats.misuses &&
	       stats.allocs == stats.frees && stats.failures == failures &&
	       stats.allocs >= allocs && stats.allocs <= allocs + moves;
}

static int soak(void)
{
	int err = nmi_open(interrupted, NULL);
	bool sound;

	if (err)
		return err;
	sound = run();
	for (int i = 0; i < SOAK_ARENAS; i++) {
		soak_drain(&soak_arenas[i], 0);
		soak_collect(&soak_arenas[i]);
	}
	for (int i = 0; i < SOAK_ARENAS; i++)
		sound &= adds_up(&soak_arenas[i]);
	return sound ? 0 : -EUCLEAN;
}

static int __init soak_init(void)
{
	int err;

	if (num_online_cpus() < 3 || soak_isolated_cpu() >= nr_cpu_ids ||
	    num_node_state(N_MEMORY) < 2) {
		pr_err("needs three CPUs, one of them isolated, and two NUMA nodes\n");
		return -ENODEV;
	}
	err = soak_promises_begin() ?: soak_pools_begin();
	for (int i = 0; i < SOAK_ARENAS && !err; i++) {
		soak_arenas[i].config.node = soak_node();
		soak_arenas[i].arena = tlsf_arena_create(&soak_arenas[i].config);
		err = PTR_ERR_OR_ZERO(soak_arenas[i].arena);
	}
	err = err ?: soak();
	for (int i = 0; i < SOAK_ARENAS; i++)
		tlsf_arena_destroy(soak_arenas[i].arena);
	soak_pools_end();
	soak_promises_end();
	if (err)
		pr_err("failed: %pe\n", ERR_PTR(err));
	passed = !err && !atomic_read(&soak_faults);
	return 0;
}
module_init(soak_init);

static void __exit soak_exit(void)
{
}
module_exit(soak_exit);

MODULE_DESCRIPTION("A soak test of tlsf arenas");
MODULE_LICENSE("GPL");

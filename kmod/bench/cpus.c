// SPDX-License-Identifier: GPL-2.0
/* What CPUs that share an allocator cost each other. */
#include <linux/cpumask.h>
#include <linux/ktime.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "bench.h"

#define PASSES	2	/* of a load, in one timing */
#define TURN	256	/* blocks that one CPU hands another at a time */

struct worker {
	struct work_struct work;
	struct bench_run run;
	u32 first, last;	/* the operations to do */
	unsigned int times;
	bool served;
};

static void do_work(struct work_struct *work)
{
	struct worker *worker = container_of(work, struct worker, work);

	worker->served = true;
	for (unsigned int i = 0; i < worker->times && worker->served; i++) {
		worker->served = bench_replay(&worker->run, worker->first, worker->last);
		cond_resched();
	}
}

static void start_worker(struct worker *worker, unsigned int nth_cpu)
{
	queue_work_on(cpumask_local_spread(nth_cpu, NUMA_NO_NODE), system_long_wq, &worker->work);
}

static int await_worker(struct worker *worker)
{
	flush_work(&worker->work);
	return worker->served ? 0 : -ENOMEM;
}

/* Returns pairs a millisecond, of all the CPUs together, or -errno. */
static s64 throughput(struct worker *workers, unsigned int cpus)
{
	u64 pairs = (u64)cpus * workers->times * workers->last / 2;
	u64 start = ktime_get_ns();
	int err = 0;

	for (unsigned int i = 0; i < cpus; i++)
		start_worker(&workers[i], i);
	for (unsigned int i = 0; i < cpus; i++)
		err = await_worker(&workers[i]) ?: err;
	return err ?: div64_u64(pairs * NSEC_PER_MSEC, ktime_get_ns() - start);
}

/* The first round also warms each CPU's caches. */
static s64 best_throughput(struct worker *workers, unsigned int cpus)
{
	s64 best = 0, rate = 0;

	for (unsigned int round = 0; round <= bench_rounds && rate >= 0; round++) {
		rate = throughput(workers, cpus);
		best = max(best, rate);
	}
	return rate < 0 ? rate : best;
}

static int print_throughputs(struct seq_file *out, struct worker *workers, unsigned int all)
{
	s64 rate = 0;

	seq_puts(out, workers->run.load->name);
	for (unsigned int cpus = 1; cpus < 2 * all && rate >= 0; cpus *= 2) {
		rate = best_throughput(workers, min(cpus, all));
		seq_printf(out, " cpus%u=%lld", min(cpus, all), rate);
	}
	seq_putc(out, '\n');
	return min(rate, 0LL);
}

static int scale_load(struct seq_file *out, const struct bench_heap *heap,
		      const struct bench_load *load, unsigned int cpus)
{
	struct worker *workers = kcalloc(cpus, sizeof(*workers), GFP_KERNEL);
	int err = 0;

	if (!workers)
		return -ENOMEM;
	for (struct worker *worker = workers; !err && worker < workers + cpus; worker++) {
		*worker = (struct worker){ .last = load->count, .times = PASSES };
		INIT_WORK(&worker->work, do_work);
		err = bench_run_open(&worker->run, heap, load);
	}
	err = err ?: print_throughputs(out, workers, cpus);
	for (unsigned int i = 0; i < cpus; i++)
		bench_run_close(&workers[i].run);
	kfree(workers);
	return err;
}

/* Each CPU runs its own copy of the load, in one heap. */
int bench_scaling(struct seq_file *out, const struct bench_subject *subject)
{
	unsigned int cpus = num_online_cpus();
	const struct bench_load *load;

	for_each_load(load) {
		struct bench_heap heap;
		int err;

		if (!bench_may_use(2ULL * cpus * load->peak))
			continue;
		err = bench_heap_open(&heap, subject, cpus * load->peak);
		if (err)
			return err;
		err = scale_load(out, &heap, load, cpus);
		bench_heap_close(&heap);
		if (err)
			return err;
	}
	return 0;
}

static u64 locks_taken(const struct bench_heap *heap)
{
	struct tlsf_stats stats;

	tlsf_arena_stats(heap->arena, &stats);
	return stats.locks;
}

static int replay_on(unsigned int nth_cpu, const struct bench_run *run, u32 first, u32 last)
{
	struct worker worker = { .run = *run, .first = first, .last = last, .times = 1 };
	int err;

	INIT_WORK_ONSTACK(&worker.work, do_work);
	start_worker(&worker, nth_cpu);
	err = await_worker(&worker);
	destroy_work_on_stack(&worker.work);
	return err;
}

static int count_local_locks(struct seq_file *out, const struct bench_run *run)
{
	const struct bench_load *load = run->load;
	int err = replay_on(0, run, 0, load->first);
	u64 locks = locks_taken(run->heap);

	err = err ?: replay_on(0, run, load->first, load->last);
	seq_printf(out, " local=%llu", locks_taken(run->heap) - locks);
	return err ?: replay_on(0, run, load->last, load->count);
}

/*
 * One CPU allocates the load's sizes and another frees them. They take turns of
 * many blocks, which makes no difference to how often each needs the lock.
 */
static int pass_across(const struct bench_run *run)
{
	static struct bench_op ops[2 * TURN];
	static struct bench_slot slots[TURN];
	const struct bench_load *load = run->load, turn = { .ops = ops };
	const struct bench_run relay = { run->heap, &turn, slots };
	int err = 0;

	for (u32 next = load->first; !err && next < load->last;) {
		u32 count = 0;

		for (; count < TURN && next < load->last; next++) {
			ops[count] = (struct bench_op){ count, load->ops[next].size };
			ops[TURN + count] = (struct bench_op){ count };
			count += !!ops[count].size;
		}
		err = replay_on(0, &relay, 0, count);
		replay_on(1, &relay, TURN, TURN + count);
	}
	return err;
}

/* The earlier passes empty one CPU's cache and fill the other's. */
static int count_locks_across(struct seq_file *out, const struct bench_run *run)
{
	int err = pass_across(run) ?: pass_across(run) ?: pass_across(run);
	u64 locks = locks_taken(run->heap);

	err = err ?: pass_across(run);
	seq_printf(out, " across=%llu", locks_taken(run->heap) - locks);
	return err;
}

static int locks_row(struct seq_file *out, const struct bench_run *run)
{
	int err;

	seq_printf(out, "%s calls=%u", run->load->name, bench_measured_calls(run->load));
	err = count_local_locks(out, run);
	if (!err && num_online_cpus() > 1)
		err = count_locks_across(out, run);
	seq_putc(out, '\n');
	return err;
}

int bench_locks(struct seq_file *out, const struct bench_subject *subject)
{
	return bench_each_load(out, subject, locks_row);
}

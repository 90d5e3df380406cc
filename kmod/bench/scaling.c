// SPDX-License-Identifier: GPL-2.0
/* The throughput of CPUs that use one heap at the same time. */
#include <linux/cpumask.h>
#include <linux/ktime.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "bench.h"
#include "share.h"

#define CALLS	40000	/* that a lane makes in one timing, at least */

struct thread {
	struct work_struct work;
	struct bench_share *share;
	unsigned int nth_cpu;
	struct bench_run runs[2];	/* in a hand-off, one fills while the other empties */
	struct thread *peer;		/* the other CPU of a hand-off */
	u32 batches;			/* that it has finished */
	bool failed;
};

static u32 passes(const struct bench_load *load)
{
	return DIV_ROUND_UP(CALLS, load->count);
}

static void run_alone(struct work_struct *work)
{
	struct thread *thread = container_of(work, struct thread, work);
	const struct bench_load *load = thread->share->load;

	for (u32 i = 0; i < passes(load) && !thread->failed; i++) {
		thread->failed = !bench_replay(thread->runs, 0, load->count);
		cond_resched();
	}
}

/* Returns false if the peer has failed instead. */
static bool await_peer(const struct thread *thread, u32 batches)
{
	/* Pairs with the release in run_handoff(). */
	while (smp_load_acquire(&thread->peer->batches) < batches) {
		if (READ_ONCE(thread->peer->failed))
			return false;
		cpu_relax();
		cond_resched();
	}
	return true;
}

static void run_handoff(struct work_struct *work)
{
	struct thread *thread = container_of(work, struct thread, work);
	const struct bench_load *load = thread->share->load;
	u32 per_pass = load->count / (2 * load->turn);
	bool frees = thread->nth_cpu % 2;

	for (u32 batch = 0; batch < passes(load) * per_pass; batch++) {
		u32 at = (2 * (batch % per_pass) + frees) * load->turn;

		if (!await_peer(thread, frees ? batch + 1 : batch - !!batch) ||
		    !bench_replay(&thread->runs[batch % 2], at, at + load->turn)) {
			WRITE_ONCE(thread->failed, true);
			return;
		}
		/* Passes the batch's slots to the peer. */
		smp_store_release(&thread->batches, batch + 1);
	}
}

/* Returns pairs a millisecond, of all the CPUs together, or -ENOMEM. */
static s64 throughput(const struct bench_share *share, struct thread *threads)
{
	u64 pairs = (u64)share->nr_lanes * passes(share->load) * share->load->count / 2;
	u64 start = ktime_get_ns();
	bool failed = false;

	for (unsigned int i = 0; i < share->cpus; i++)
		threads[i].batches = 0;
	for (unsigned int i = 0; i < share->cpus; i++)
		queue_work_on(cpumask_nth(i, cpu_online_mask), system_long_wq, &threads[i].work);
	for (unsigned int i = 0; i < share->cpus; i++) {
		flush_work(&threads[i].work);
		failed |= threads[i].failed;
	}
	return failed ? -ENOMEM : div64_u64(pairs * NSEC_PER_MSEC, ktime_get_ns() - start);
}

/* The first round also warms each CPU's caches. */
static void print_throughput(struct seq_file *out, const struct bench_share *share,
			     struct thread *threads)
{
	s64 best = 0, rate = 0;

	for (unsigned int round = 0; round <= bench_rounds && rate >= 0; round++) {
		rate = throughput(share, threads);
		best = max(best, rate);
	}
	if (rate < 0)
		seq_puts(out, " failed=1");
	else
		seq_printf(out, " rate=%lld", best);
}

/* The first thread of a hand-off owns the second set of slots. */
static int init_thread(struct bench_share *share, struct thread *threads, unsigned int nth)
{
	struct bench_lane *lane = &share->lanes[share->load->handoff ? nth / 2 : nth];
	struct thread *thread = &threads[nth];

	*thread = (struct thread){ .share = share, .nth_cpu = nth, .runs = { lane->run } };
	if (!share->load->handoff || (nth ^ 1) >= share->cpus) {
		INIT_WORK(&thread->work, run_alone);
		return 0;
	}
	INIT_WORK(&thread->work, run_handoff);
	thread->peer = &threads[nth ^ 1];
	if (!(nth % 2))
		return bench_run_open(&thread->runs[1], &share->heap, &lane->load);
	thread->runs[1] = thread->peer->runs[1];
	return 0;
}

static int scaling_row(struct seq_file *out, struct bench_share *share)
{
	struct thread *threads = kcalloc(share->cpus, sizeof(*threads), GFP_KERNEL);
	int err = 0;

	if (!threads)
		return -ENOMEM;
	for (unsigned int i = 0; !err && i < share->cpus; i++)
		err = init_thread(share, threads, i);
	if (!err)
		print_throughput(out, share, threads);
	for (unsigned int i = 0; i < share->cpus; i += 2)
		bench_run_close(&threads[i].runs[1]);
	kfree(threads);
	return err;
}

int bench_scaling(struct seq_file *out, const struct bench_subject *subject)
{
	return bench_each_share(out, subject, true, scaling_row);
}

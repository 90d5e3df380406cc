// SPDX-License-Identifier: GPL-2.0
/*
 * What a load costs in a heap that CPUs share. One task moves from CPU to CPU, so
 * that only one runs at a time and an emulator can count the instructions.
 */
#include <linux/delay.h>

#include "bench.h"
#include "share.h"
#include "system.h"

#define QUIET_MS	200	/* for the work that the last row left behind */
#define WORKER_MS	2
#define MIN_LANES	4	/* fewer repeat their measured part, so that a tick weighs little */

struct usage {
	u64 time;		/* in the calls and the harness */
	size_t cached;		/* the most after any turn */
	size_t slab;		/* likewise */
};

static void sample_memory(const struct bench_heap *heap, struct usage *usage)
{
	struct tlsf_stats stats;

	if (!heap->arena) {
		usage->slab = max(usage->slab, bench_slab_bytes());
		return;
	}
	tlsf_arena_stats(heap->arena, &stats);
	usage->cached = max_t(size_t, usage->cached, stats.cached);
}

static unsigned int repeats(const struct bench_share *share)
{
	return DIV_ROUND_UP(MIN_LANES, share->nr_lanes);
}

static bool timed_replay(const struct bench_run *run, u32 first, u32 last, u64 *time)
{
	u64 start = bench_task_time();
	bool served = bench_replay(run, first, last);

	*time += bench_task_time() - start;
	return served;
}

static int take_turns(struct bench_share *share, u32 first, u32 last, struct usage *usage)
{
	for (u32 at = first, end; at < last; at = end) {
		end = min(bench_turn_end(share->load, at), last);
		for (unsigned int i = 0; i < share->nr_lanes; i++) {
			int err = bench_move_to(bench_nth_cpu(share, i, at));

			if (err)
				return err;
			if (!timed_replay(&share->lanes[i].run, at, end, &usage->time))
				return -ENOMEM;
			sample_memory(&share->heap, usage);
		}
	}
	return 0;
}

/* Every lane has as many calls of each kind as the first. */
static u64 harness_time(const struct bench_share *share)
{
	const struct bench_load *load = share->load;
	struct bench_run empty = { &bench_empty_heap, load, share->lanes->run.slots };
	u64 best = U64_MAX;

	for (int round = 0; round < 2; round++) {
		u64 time = 0;

		for (u32 at = load->first, end; at < load->last; at = end) {
			end = min(bench_turn_end(load, at), load->last);
			timed_replay(&empty, at, end, &time);
		}
		best = min(best, time);
	}
	memset(empty.slots, 0, load->slots * sizeof(*empty.slots));
	return best * share->nr_lanes * repeats(share);
}

static struct tlsf_stats read_stats(const struct bench_heap *heap)
{
	struct tlsf_stats stats = {};

	if (heap->arena)
		tlsf_arena_stats(heap->arena, &stats);
	return stats;
}

/* Work that was asked for before the measured part is not counted; all that it asks for is. */
static int measure(struct seq_file *out, struct bench_share *share, struct usage *usage)
{
	const struct bench_load *load = share->load;
	u64 locks, background;
	int err = 0;

	msleep(WORKER_MS);
	usage->time = 0;
	locks = read_stats(&share->heap).locks;
	background = bench_kthread_time();
	for (unsigned int i = 0; !err && i < repeats(share); i++)
		err = take_turns(share, load->first, load->last, usage);
	if (err)
		return err;
	msleep(WORKER_MS);
	background = bench_kthread_time() - background;
	seq_printf(out, " calls=%u time=%llu background=%lld locks=%llu",
		   repeats(share) * share->nr_lanes * bench_measured_calls(load), usage->time,
		   background, read_stats(&share->heap).locks - locks);
	return 0;
}

static void print_memory(struct seq_file *out, const struct bench_share *share,
			 const struct usage *usage, size_t slab_before)
{
	struct tlsf_stats stats = read_stats(&share->heap);

	seq_printf(out, " live=%zu", share->peak);
	if (share->heap.arena)
		seq_printf(out, " footprint=%llu ceiling=%zu cached=%zu metadata=%llu",
			   stats.peak_capacity, share->heap.ceiling, usage->cached, stats.metadata);
	else
		seq_printf(out, " footprint=%zu", usage->slab - slab_before);
}

/* "time" includes "harness". A trace has no part to warm up with, so it runs twice. */
static int matrix_row(struct seq_file *out, struct bench_share *share)
{
	const struct bench_load *load = share->load;
	struct usage usage = {};
	size_t slab_before;
	int err = bench_move_to(0);

	seq_printf(out, " harness=%llu", harness_time(share));
	if (!share->heap.arena)
		bench_shrink_kmalloc();
	msleep(QUIET_MS);
	slab_before = bench_slab_bytes();
	usage.slab = slab_before;
	err = err ?: take_turns(share, 0, load->first ?: load->count, &usage) ?:
	      measure(out, share, &usage);
	bench_move_freely();
	if (err == -ENOMEM)
		seq_puts(out, " failed=1");
	else if (err)
		return err;
	print_memory(out, share, &usage, slab_before);
	return 0;
}

int bench_matrix(struct seq_file *out, const struct bench_subject *subject)
{
	return bench_each_share(out, subject, false, matrix_row);
}

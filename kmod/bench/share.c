// SPDX-License-Identifier: GPL-2.0
#include <linux/cpumask.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "bench.h"
#include "share.h"

static unsigned int cpus[8] = { 1, 2, 4, 16 }, nr_cpus = 4;
module_param_array(cpus, uint, &nr_cpus, 0444);
MODULE_PARM_DESC(cpus, "Numbers of CPUs that share a heap, as far as they are online");

static unsigned int count_lanes(const struct bench_load *load, unsigned int cpus)
{
	return load->handoff ? DIV_ROUND_UP(cpus, 2) : cpus;
}

unsigned int bench_nth_cpu(const struct bench_share *share, unsigned int lane, u32 at)
{
	if (!share->load->handoff)
		return lane;
	return min(2 * lane + at / share->load->turn % 2, share->cpus - 1);
}

static size_t joint_peak(const struct bench_share *share)
{
	const struct bench_load *load = share->load;
	size_t live = 0, peak = 0;

	for (u32 at = 0; at < load->count; at += load->turn) {
		for (unsigned int i = 0; i < share->nr_lanes; i++) {
			const struct bench_op *ops = share->lanes[i].load.ops;
			struct bench_slot *slots = share->lanes[i].run.slots;

			for (u32 n = at, end = bench_turn_end(load, at); n < end; n++) {
				live = live + ops[n].size - slots[ops[n].slot].size;
				slots[ops[n].slot].size = ops[n].size;
				peak = max(peak, live);
			}
		}
	}
	return peak;
}

/* A lane's operations are kept for the next number of CPUs. */
static int open_lane(struct bench_share *share, unsigned int index)
{
	struct bench_lane *lane = &share->lanes[index];

	if (!lane->load.ops) {
		lane->load = *share->load;
		lane->load.ops = bench_load_variant(share->load, index);
	}
	return lane->load.ops ? bench_run_open(&lane->run, &share->heap, &lane->load) : -ENOMEM;
}

static void close_lanes(struct bench_share *share)
{
	while (share->nr_lanes)
		bench_run_close(&share->lanes[--share->nr_lanes].run);
}

static int open_lanes(struct bench_share *share)
{
	for (; share->nr_lanes < count_lanes(share->load, share->cpus); share->nr_lanes++) {
		int err = open_lane(share, share->nr_lanes);

		if (err)
			return err;
	}
	share->peak = joint_peak(share);
	if (share->at_once && share->load->handoff && share->cpus > 1)
		share->peak *= 2;
	return 0;
}

static int run_row(struct seq_file *out, struct bench_share *share,
		   const struct bench_subject *subject, bench_share_fn *row)
{
	int err = open_lanes(share) ?:
		  bench_heap_open(&share->heap, subject, share->peak, share->cpus);

	if (err) {
		close_lanes(share);
		return err;
	}
	seq_printf(out, "%s/%u", share->load->name, share->cpus);
	err = row(out, share);
	seq_putc(out, '\n');
	close_lanes(share);
	tlsf_arena_destroy(share->heap.arena);
	return err;
}

static int run_load(struct seq_file *out, struct bench_share *share,
		    const struct bench_subject *subject, bench_share_fn *row)
{
	unsigned int online = num_online_cpus();
	int err = 0;

	share->lanes = kcalloc(online, sizeof(*share->lanes), GFP_KERNEL);
	if (!share->lanes)
		return -ENOMEM;
	for (unsigned int i = 0; !err && i < nr_cpus; i++) {
		share->cpus = cpus[i];
		if (cpus[i] && cpus[i] <= online &&
		    bench_may_use(2ULL * cpus[i] * share->load->peak))
			err = run_row(out, share, subject, row);
	}
	for (unsigned int i = 0; i < online; i++)
		vfree(share->lanes[i].load.ops);
	kfree(share->lanes);
	return err;
}

int bench_each_share(struct seq_file *out, const struct bench_subject *subject, bool at_once,
		     bench_share_fn *row)
{
	const struct bench_load *load;

	for_each_load(load) {
		struct bench_share share = { .load = load, .at_once = at_once };
		int err = run_load(out, &share, subject, row);

		if (err)
			return err;
	}
	return 0;
}

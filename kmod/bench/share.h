/* SPDX-License-Identifier: GPL-2.0 */
/* Several CPUs that share one heap, each with its own variant of a load. */
#ifndef TLSF_BENCH_SHARE_H
#define TLSF_BENCH_SHARE_H

#include "run.h"

/* A lane is one CPU's part of the load; in a hand-off, that of two. */
struct bench_lane {
	struct bench_load load;
	struct bench_run run;
};

struct bench_share {
	const struct bench_load *load;
	struct bench_heap heap;
	bool at_once;
	unsigned int cpus, nr_lanes;
	struct bench_lane *lanes;
	size_t peak;		/* of all the lanes together, as they take turns */
};

/* The operation after the last of the turn that has operation @at. */
static inline u32 bench_turn_end(const struct bench_load *load, u32 at)
{
	return min(at - at % load->turn + load->turn, load->count);
}

/* Which of the CPUs, counted from 0, does the operation @at of @lane. */
unsigned int bench_nth_cpu(const struct bench_share *share, unsigned int lane, u32 at);

typedef int bench_share_fn(struct seq_file *out, struct bench_share *share);

/*
 * Calls @row for each load and each number of CPUs, with a heap of its own.
 * CPUs that run @at_once have two batches of a hand-off live, which the heap allows for.
 */
int bench_each_share(struct seq_file *out, const struct bench_subject *subject, bool at_once,
		     bench_share_fn *row);

#endif /* TLSF_BENCH_SHARE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Finds how long tlsf keeps interrupts off, by how late that makes a timer. */
#ifndef TLSF_BENCH_PROBE_H
#define TLSF_BENCH_PROBE_H

#include <linux/hrtimer.h>
#include <linux/prandom.h>

struct bench_probe {
	struct hrtimer timer;
	struct rnd_state rnd;
	unsigned int sequence;	/* of the timer's clock base */
	unsigned int step;	/* by which one timer moves that */
	u64 least;		/* lateness: what any interrupt takes to arrive */
	u64 most;		/* of the delays that tlsf caused */
	u32 samples;
};

/* Watches this CPU, to which it ties the caller, until bench_probe_stop(). */
void bench_probe_start(struct bench_probe *probe);

/* Returns the longest stretch that it saw. */
u64 bench_probe_stop(struct bench_probe *probe);

#endif /* TLSF_BENCH_PROBE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a trace on the core, in this process, as a fixed arena would. */
#ifndef TLSFCTL_SIMULATE_H
#define TLSFCTL_SIMULATE_H

#include "spool.h"

struct machine {
	unsigned int cpus;	/* a power of two; 0 stands for a strict arena, on any machine */
	__u32 seed;		/* of what is left to chance; with 0, the caller stays on one CPU */
};

/* Whether every request succeeds in an arena of @size bytes, for a caller that may sleep. */
bool simulate(const struct spool *spool, __u64 size, struct machine machine);

#endif /* TLSFCTL_SIMULATE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a trace on the core, in this process, as a fixed arena would. */
#ifndef TLSFCTL_SIMULATE_H
#define TLSFCTL_SIMULATE_H

#include "spool.h"

/* One on which the caller stays on one CPU places every block just as the kernel does. */
struct machine {
	unsigned int cpus;	/* that the caller moves among; 0: a strict arena */
	__u32 stay;		/* the most steps that it makes on one at a time */
	bool in_turn;		/* it always makes that many, and goes on to the next CPU */
	__u32 seed;		/* of what is left to chance */
};

/* Starts as { .spool = spool }. It keeps its memory, as page faults cost as much as a run. */
struct simulator {
	const struct spool *spool;
	char *memory;
	size_t length;
};

/* The peak_used of an arena of @size bytes, if no call may sleep; 0 if a request fails. */
__u64 simulate(struct simulator *simulator, __u64 size, struct machine machine);
void simulator_release(struct simulator *simulator);

#endif /* TLSFCTL_SIMULATE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Calls that are timed one by one, with interrupts off, in search of the worst case. */
#ifndef TLSF_BENCH_HUNT_H
#define TLSF_BENCH_HUNT_H

#include <linux/ktime.h>
#include <linux/sizes.h>

#include "run.h"

#define MAX_BLOCKS	SZ_256K

/* The first two are plain calls that succeed. */
enum call { ALLOC, FREE, ALIGNED, REALLOC, FAILED, OTHER, CALLS };

struct hunt {
	struct tlsf_arena *arena;
	size_t size;
	size_t budget;		/* bytes to work in: several times what a cache holds */
	struct rnd_state rnd;

	bool shared;		/* the online CPUs take turns */
	unsigned int turns;
	u32 calls_left;		/* of this turn */
	u32 idle_stamp;

	u64 worst[CALLS];
	u32 samples, dropped;
	u32 count;
	void *blocks[MAX_BLOCKS];
};

void hunt_begin_call(struct hunt *hunt);
void hunt_end_call(struct hunt *hunt, enum call kind, u64 time);

/* @kind is evaluated after @call. */
#define TIME(hunt, kind, call) do {		\
	u64 __time;				\
						\
	hunt_begin_call(hunt);			\
	__time = ktime_get_ns();		\
	call;					\
	__time = ktime_get_ns() - __time;	\
	hunt_end_call(hunt, kind, __time);	\
} while (0)

struct hunt_scenario {
	const char *name;
	void (*run)(struct hunt *hunt);
};

/* Prints a row for each scenario, up to one without a name. @label ends the rows' names. */
void hunt_rows(struct seq_file *out, struct hunt *hunt, const struct hunt_scenario *scenarios,
	       u64 label);

#endif /* TLSF_BENCH_HUNT_H */

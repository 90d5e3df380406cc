/* SPDX-License-Identifier: GPL-2.0 */
/* Loads are laid out beforehand, so that every allocator gets the same calls. */
#ifndef TLSF_BENCH_LOAD_H
#define TLSF_BENCH_LOAD_H

#include <linux/list.h>
#include <linux/prandom.h>

#include "op.h"

/* It ends with every block freed. Only the operations from @first to @last count. */
struct bench_load {
	struct list_head node;
	const char *name;
	const struct bench_recipe *recipe;	/* NULL for a trace */
	struct bench_op *ops;
	u32 first, last, count;
	u32 slots;
	u32 turn;		/* operations that one CPU does before the next goes on */
	bool handoff;		/* every other turn only frees, and is another CPU's */
	size_t peak;		/* of the bytes asked for and not yet freed */
};

extern struct list_head bench_loads;

#define for_each_load(load)	list_for_each_entry(load, &bench_loads, node)

static inline u32 bench_measured_calls(const struct bench_load *load)
{
	return load->last - load->first;
}

void bench_seed(struct rnd_state *rnd, unsigned int stream);
u32 bench_below(struct rnd_state *rnd, u32 limit);
u32 bench_size(struct rnd_state *rnd, u32 min, u32 max);

/* The operations of @load with other random numbers, for vfree(); or NULL. */
struct bench_op *bench_load_variant(const struct bench_load *load, unsigned int variant);

int bench_loads_create(void);
void bench_loads_destroy(void);

#endif /* TLSF_BENCH_LOAD_H */

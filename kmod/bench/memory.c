// SPDX-License-Identifier: GPL-2.0
/* The smallest fixed arena that runs each load. */
#include <linux/mm.h>

#include "bench.h"

/* Returns whether the load fits, or -errno. */
static int fits(const struct bench_load *load, size_t size, unsigned int flags, gfp_t gfp)
{
	struct bench_heap heap = { BENCH_TLSF, gfp | __GFP_NOWARN };
	struct bench_run run;
	int result;

	heap.arena = bench_arena(size, 0, flags);
	if (IS_ERR(heap.arena))
		return PTR_ERR(heap.arena);
	result = bench_run_open(&run, &heap, load) ?: bench_replay(&run, 0, load->count);
	bench_run_close(&run);
	tlsf_arena_destroy(heap.arena);
	return result;
}

/* Bisects by whole pages. Returns bytes, or -errno. */
static long smallest(const struct bench_load *load, unsigned int flags, gfp_t gfp)
{
	size_t fails = load->peak / PAGE_SIZE, serves = 0, pages = fails + fails / 4 + 1;

	while (serves != fails + 1) {
		int result = fits(load, pages * PAGE_SIZE, flags, gfp);

		if (result < 0)
			return result;
		if (result)
			serves = pages;
		else
			fails = pages;
		pages = serves ? (fails + serves) / 2 : 2 * fails;
	}
	return serves * PAGE_SIZE;
}

int bench_memory(struct seq_file *out, const struct bench_subject *subject)
{
	const struct bench_load *load;

	for_each_load(load) {
		long sleeping = smallest(load, subject->flags, GFP_KERNEL);
		long atomic = smallest(load, subject->flags, GFP_ATOMIC);

		if (sleeping < 0 || atomic < 0)
			return min(sleeping, atomic);
		seq_printf(out, "%s peak=%zu sleeping=%ld atomic=%ld\n",
			   load->name, load->peak, sleeping, atomic);
	}
	return 0;
}

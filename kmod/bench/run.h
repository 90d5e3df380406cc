/* SPDX-License-Identifier: GPL-2.0 */
/* Puts a load through an allocator. */
#ifndef TLSF_BENCH_RUN_H
#define TLSF_BENCH_RUN_H

#include <linux/seq_file.h>
#include <linux/tlsf.h>

#include "load.h"

enum bench_kind {
	BENCH_EMPTY,	/* calls nothing, so it costs what the harness does */
	BENCH_TLSF,
	BENCH_KMALLOC,
	BENCH_GEN_POOL,
};

enum bench_room {
	BENCH_ROOMY,	/* fixed, at 64 MiB or else twice the peak */
	BENCH_TIGHT,	/* fixed, at twice the peak */
	BENCH_GROWING,	/* from nothing */
};

/* An allocator, and how it is set up. */
struct bench_subject {
	const char *name;
	enum bench_kind kind;
	enum bench_room room;
	unsigned int flags;
};

struct bench_heap {
	enum bench_kind kind;
	gfp_t gfp;
	struct tlsf_arena *arena;
	struct gen_pool *pool;
	void *pool_memory;
};

struct bench_slot {
	void *ptr;
	size_t size;
};

/* One CPU's way through a load. Runs may share a heap. */
struct bench_run {
	const struct bench_heap *heap;
	const struct bench_load *load;
	struct bench_slot *slots;
};

struct tlsf_arena *bench_arena(size_t size, size_t max_size, unsigned int flags);

int bench_heap_open(struct bench_heap *heap, const struct bench_subject *subject, size_t peak);
void bench_heap_close(struct bench_heap *heap);

int bench_run_open(struct bench_run *run, const struct bench_heap *heap,
		   const struct bench_load *load);
void bench_run_close(struct bench_run *run);

/* Does the operations from @first up to @last. Returns false if an allocation failed. */
bool bench_replay(const struct bench_run *run, u32 first, u32 last);

typedef int bench_row_fn(struct seq_file *out, const struct bench_run *run);

/* Calls @row for each load, with a heap of its own. */
int bench_each_load(struct seq_file *out, const struct bench_subject *subject, bench_row_fn *row);

#endif /* TLSF_BENCH_RUN_H */

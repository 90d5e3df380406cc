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
	BENCH_NOLOCK,	/* kmalloc_nolock(), for the sizes that it serves */
};

enum bench_room {
	BENCH_ROOMY,	/* fixed, at 64 MiB or else twice the peak */
	BENCH_FIXED,	/* at twice the peak, or else 256 KiB a CPU */
	BENCH_GROWING,	/* from 256 KiB to four times that, or else 4 MiB */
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
	size_t ceiling;
	struct tlsf_arena *arena;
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

extern const struct bench_heap bench_empty_heap;

/* Whether this kernel has that allocator. */
bool bench_available(enum bench_kind kind);

struct tlsf_arena *bench_arena(size_t size, size_t max_size, unsigned int flags);

/* @peak is that of all the @cpus together. The caller destroys the arena. */
int bench_heap_open(struct bench_heap *heap, const struct bench_subject *subject, size_t peak,
		    unsigned int cpus);

int bench_run_open(struct bench_run *run, const struct bench_heap *heap,
		   const struct bench_load *load);
void bench_run_close(struct bench_run *run);

/* Does the operations from @first up to @last. Returns false if an allocation failed. */
bool bench_replay(const struct bench_run *run, u32 first, u32 last);

typedef int bench_row_fn(struct seq_file *out, const struct bench_run *run);

/* Calls @row for each load, on one CPU and with a heap of its own. */
int bench_each_load(struct seq_file *out, const struct bench_subject *subject, bench_row_fn *row);

#endif /* TLSF_BENCH_RUN_H */

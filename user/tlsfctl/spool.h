/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trace, checked from end to end and set aside in a temporary file. It can be
 * run any number of times, even if it came from a pipe, with no parsing and
 * without being held in memory.
 */
#ifndef TLSFCTL_SPOOL_H
#define TLSFCTL_SPOOL_H

#include <stdbool.h>

#include "trace.h"

#define SPOOL_CHUNK	1024

/* What a pool's granule takes in its shadow: the heap's least block, with its header. */
#define POOL_SLOT	32
#define POOL_HEADER	8

struct step {
	__u64 line : 48;
	__u64 kind : 8;		/* enum trace_kind */
	__u64 align_shift : 8;	/* the block's, in every step; 0: it asked for none */
	__u32 slot;
	__u32 size;
};

struct spool {
	FILE *file;
	__u64 steps;
	__u32 slots;		/* the most blocks live at once */
	__u64 peak;		/* the most bytes live at once */
	__u64 peak_padded;	/* likewise, with each block's header and alignment */
	__u64 max_align;
	__u64 granule;		/* if not 0, the steps and the last two are of a pool's shadow */
};

/* @path may be "-". A bad or empty trace ends the program. */
void spool_load(struct spool *spool, const char *path);

/* The same, but for a pool if there is a @granule, or if the trace notes one. */
void spool_load_to_fit(struct spool *spool, const char *path, __u64 granule);
void spool_close(struct spool *spool);

/* Reads from step @first on, and returns how many it got: 0 at the end. */
size_t spool_read(const struct spool *spool, __u64 first, struct step steps[SPOOL_CHUNK]);

#endif /* TLSFCTL_SPOOL_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* A trace held in memory, so that replaying it costs as little as can be. */
#ifndef BENCH_SCRIPT_H
#define BENCH_SCRIPT_H

#include <linux/types.h>
#include <stddef.h>

enum step_kind { STEP_ALLOC, STEP_FREE, STEP_ALIGNED, STEP_REALLOC };

struct step {
	__u32 slot;
	__u32 size;
	__u32 old_size;
	__u8 align_shift;
	__u8 kind;
};

struct script {
	struct step *steps;
	size_t count;
	size_t slots;
	size_t peak;		/* of the bytes asked for and not yet freed */
};

/* Exits with a message unless the trace is sound, and frees all that it allocates. */
void script_load(struct script *script, const char *path);

#endif /* BENCH_SCRIPT_H */

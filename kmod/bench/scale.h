/* SPDX-License-Identifier: GPL-2.0 */
/* Arenas from tiny to huge, on which a bound has to be the same. */
#ifndef TLSF_BENCH_SCALE_H
#define TLSF_BENCH_SCALE_H

#include "run.h"

#define FRAGMENT_SIZE	24

struct bench_scale {
	u64 size;
	u32 blocks;
};

/* Allocates @count small blocks and frees them. With @pin, one that stays follows each. */
int bench_churn(struct tlsf_arena *arena, u32 count, bool pin);

typedef int bench_scale_fn(struct seq_file *out, struct tlsf_arena *arena,
			   const struct bench_scale *scale);

/*
 * Calls @rows for each scale. Its arena may grow a little, and holds that many
 * small blocks, of which every other is free. Whatever @rows leaves is dropped.
 */
int bench_each_scale(struct seq_file *out, const struct bench_subject *subject,
		     bench_scale_fn *rows);

#endif /* TLSF_BENCH_SCALE_H */

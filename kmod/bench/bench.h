/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The benchmarks, one for each file in debugfs. Each prints lines of the form
 * "ROW name=value...". Times are in nanoseconds, which are instructions in a
 * guest started with "scripts/vm --icount".
 */
#ifndef TLSF_BENCH_H
#define TLSF_BENCH_H

#include <linux/seq_file.h>

#include "run.h"

extern unsigned int bench_rounds;

bool bench_may_use(u64 bytes);

/* One row for each load. */
int bench_speed(struct seq_file *out, const struct bench_subject *subject);
int bench_latency(struct seq_file *out, const struct bench_subject *subject);
int bench_scaling(struct seq_file *out, const struct bench_subject *subject);
int bench_memory(struct seq_file *out, const struct bench_subject *subject);

/* One row for each load and number of CPUs. */
int bench_matrix(struct seq_file *out, const struct bench_subject *subject);

/* One row for each interface and size of input. */
int bench_calls(struct seq_file *out, const struct bench_subject *subject);

/* One row for each scenario and size of arena. */
int bench_worst(struct seq_file *out, const struct bench_subject *subject);
int bench_worst_shared(struct seq_file *out, const struct bench_subject *subject);
int bench_irqs(struct seq_file *out, const struct bench_subject *subject);

/* One row for each load, granule and allocator: these compare pools with their peers. */
int bench_pools(struct seq_file *out, const struct bench_subject *subject);
int bench_dma_pools(struct seq_file *out, const struct bench_subject *subject);
int bench_pools_worst(struct seq_file *out, const struct bench_subject *subject);

#endif /* TLSF_BENCH_H */

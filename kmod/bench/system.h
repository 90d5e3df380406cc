/* SPDX-License-Identifier: GPL-2.0 */
/* What the benchmarks read from the scheduler and the slab allocator, and ask of them. */
#ifndef TLSF_BENCH_SYSTEM_H
#define TLSF_BENCH_SYSTEM_H

#include <linux/types.h>

/* Ties the caller to the @nth online CPU, and lets the one that it leaves go idle. */
int bench_move_to(unsigned int nth);
void bench_move_freely(void);

/* Whether every other CPU is idle. @stamp changes whenever one of them wakes. */
bool bench_others_idle(u32 *stamp);

/* A clock that stands still while the caller is off its CPU, to which it must be tied. */
u64 bench_task_time(void);

/* How long all kernel threads have run, but for those that move tasks between CPUs. */
u64 bench_kthread_time(void);

/* Bytes that kmalloc and the other unreclaimable slabs have taken from the page allocator. */
size_t bench_slab_bytes(void);
void bench_shrink_kmalloc(void);

#endif /* TLSF_BENCH_SYSTEM_H */

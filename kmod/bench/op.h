/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLSF_BENCH_OP_H
#define TLSF_BENCH_OP_H

#include <linux/types.h>

/* One step of a load. "tlsf-bench pack" writes a trace as an array of them. */
struct bench_op {
	__u32 slot;
	__u32 size;	/* to allocate; 0 frees the slot's block */
};

#endif /* TLSF_BENCH_OP_H */

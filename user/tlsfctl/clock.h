/* SPDX-License-Identifier: GPL-2.0 */
/* The time, as the kernel counts it and as people read it. */
#ifndef TLSFCTL_CLOCK_H
#define TLSFCTL_CLOCK_H

#include "util.h"

#define NSEC_PER_SEC	1000000000ULL

/* CLOCK_MONOTONIC, which the kernel's incidents use too. */
__u64 now_ns(void);

/* That clock's @time_ns as local time, in the form of RFC 3339. */
struct text wall_time(__u64 time_ns);

#endif /* TLSFCTL_CLOCK_H */

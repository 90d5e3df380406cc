/* SPDX-License-Identifier: GPL-2.0 */
/* Time, progress, and the signals that end a long command early. */
#ifndef TLSFCTL_CLOCK_H
#define TLSFCTL_CLOCK_H

#include <stdbool.h>
#include <stdio.h>

#include "util.h"

#define NSEC_PER_SEC	1000000000ULL

/* CLOCK_MONOTONIC, which the kernel's incidents use too. */
__u64 now_ns(void);

/* That clock's @time_ns as local time, in the form of RFC 3339. */
struct text wall_time(__u64 time_ns);

/*
 * Progress goes to standard error: a line that is rewritten on a terminal, and
 * otherwise a new line every few seconds, unless @json asks for quiet.
 */
void progress_start(bool json);
bool progress_due(void);
void progress_end_line(void);

#define progress(...)					\
	do {						\
		if (progress_due()) {			\
			fprintf(stderr, __VA_ARGS__);	\
			progress_end_line();		\
		}					\
	} while (0)

/* Returns the seconds since progress_start(). */
double progress_finish(void);

/* After this, a signal to end, or the passing of @seconds unless 0, only makes stopped() true. */
void stop_on_signal(unsigned int seconds);
bool stopped(void);

#endif /* TLSFCTL_CLOCK_H */

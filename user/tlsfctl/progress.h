/* SPDX-License-Identifier: GPL-2.0 */
/* How far a long command has come. */
#ifndef TLSFCTL_PROGRESS_H
#define TLSFCTL_PROGRESS_H

#include <stdbool.h>
#include <stdio.h>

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

#endif /* TLSFCTL_PROGRESS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* One arena's tracepoints, read in order from a tracefs instance of our own. */
#ifndef TLSFCTL_TRACER_H
#define TLSFCTL_TRACER_H

#include <linux/types.h>
#include <stdbool.h>

enum call_kind {
	CALL_ALLOC,
	CALL_REALLOC,
	CALL_FREE,
	CALL_FAILURE,
	CALL_KINDS,
};

enum call_value {
	CALL_BLOCK,
	CALL_NEW_BLOCK,
	CALL_SIZE,
	CALL_ALIGN,
	CALL_VALUES,
};

struct call {
	enum call_kind kind;
	__u64 values[CALL_VALUES];	/* 0 where its tracepoint has no such field */
};

/* Failure ends the program. The instance is removed at exit. */
void tracer_start(const char *arena);
void tracer_stop(void);

/* Takes the oldest call, or returns false if there is none for now. */
bool tracer_next(struct call *call);

/* How many events the kernel has dropped because they were not read in time. */
__u64 tracer_lost(void);

#endif /* TLSFCTL_TRACER_H */

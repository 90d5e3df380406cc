/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads a trace, one operation at a time. Documentation/administration.rst
 * describes the format.
 */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include <linux/types.h>
#include <stdio.h>

#include "slots.h"

enum trace_kind {
	TRACE_ALLOC = 'a',
	TRACE_REALLOC = 'r',
	TRACE_FREE = 'f',
};

/* Only a free slot is ever allocated, and only a live one reallocated or freed. */
struct trace_op {
	enum trace_kind kind;
	__u32 slot;		/* stands for the ID; at most one above any before it */
	__u64 size;		/* 0 for a free, and never otherwise */
	__u64 align;		/* a power of two, or 0 if none was asked for */
};

/* Starts as { .file = file }. The file stays the caller's to close. */
struct trace {
	FILE *file;
	__u64 line;		/* of the latest operation or error */
	__u64 granule;		/* from the comment in a pool's trace, or 0 */
	struct slots slots;
	char error[256];	/* "line 7: ...", all in printable ASCII */
};

/* Returns 1 and fills @op, 0 at the end, or -1 and fills @trace->error. */
int trace_read(struct trace *trace, struct trace_op *op);
void trace_release(struct trace *trace);

#endif /* TRACE_TRACE_H */

// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzzes the trace reader. What it returns must keep the promises of trace.h,
 * and be the same after the file has been saved with other white space.
 */
#include <assert.h>
#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "trace.h"

static void check_op(const struct trace_op *op, bool *live, __u32 *slots)
{
	assert(op->kind == TRACE_ALLOC || op->kind == TRACE_REALLOC || op->kind == TRACE_FREE);
	assert(!op->size == (op->kind == TRACE_FREE));
	assert(!op->align || (op->kind == TRACE_ALLOC && __builtin_popcountll(op->align) == 1));
	assert(op->slot <= *slots && live[op->slot] == (op->kind != TRACE_ALLOC));
	if (op->slot == *slots) {
		assert(!memchr(live, false, *slots));
		++*slots;
	}
	live[op->slot] = op->kind != TRACE_FREE;
}

/* Returns all that the reader says of @data, as a string. */
static char *transcribe(const char *data, size_t size)
{
	struct trace trace = { .file = fmemopen((char *)data, size, "r") };
	bool *live = calloc(size + 1, sizeof(*live));
	struct trace_op op;
	__u32 slots = 0;
	char *text;
	FILE *out = open_memstream(&text, &size);

	while (trace_read(&trace, &op) > 0) {
		check_op(&op, live, &slots);
		fprintf(out, "%llu %c %u %llu %llu\n", trace.line, op.kind, op.slot, op.size,
			op.align);
	}
	for (const char *c = trace.error; *c; c++)
		assert(isascii(*c) && isprint(*c));
	fputs(trace.error, out);
	fclose(out);
	fclose(trace.file);
	trace_release(&trace);
	free(live);
	return text;
}

static size_t save_again(char *to, const char *data, size_t size)
{
	char *start = to;

	for (size_t i = 0; i < size; i++) {
		if (data[i] == '\n' && (!i || data[i - 1] != '\r'))
			to = stpcpy(to, " \r");
		else if (data[i] == ' ')
			*to++ = '\t';
		*to++ = data[i];
	}
	return stpcpy(to, "\r\n\r\n") - start;
}

int fuzz_one(const char *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

int fuzz_one(const char *data, size_t size)
{
	char *saved = malloc(3 * size + 5);
	char *first = transcribe(data, size);
	char *second = transcribe(saved, save_again(saved, data, size));

	assert(!strcmp(first, second));
	free(second);
	free(first);
	free(saved);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdlib.h>

#include "../trace/trace.h"
#include "script.h"

#define DEFAULT_ALIGN	8

static struct step step_from(const struct trace_op *op)
{
	struct step step = { .slot = op->slot, .size = op->size };

	step.align_shift = __builtin_ctzll(op->align ?: DEFAULT_ALIGN);
	if (op->kind == TRACE_ALLOC)
		step.kind = op->align ? STEP_ALIGNED : STEP_ALLOC;
	else
		step.kind = op->kind == TRACE_FREE ? STEP_FREE : STEP_REALLOC;
	return step;
}

static void read_steps(struct script *script, const char *path)
{
	struct trace trace = { .file = fopen(path, "r") };
	size_t bytes;
	FILE *steps = open_memstream((char **)&script->steps, &bytes);
	struct trace_op op;
	int status;

	if (!trace.file || !steps)
		err(1, "%s", path);
	while ((status = trace_read(&trace, &op)) > 0) {
		struct step step = step_from(&op);

		if (step.size != op.size)
			errx(1, "%s: blocks must be under 4 GiB", path);
		fwrite(&step, sizeof(step), 1, steps);
	}
	if (status)
		errx(1, "%s: %s", path, trace.error);
	if (ferror(steps) || fclose(steps))
		err(1, "%s", path);
	script->count = bytes / sizeof(struct step);
	script->slots = trace.slots.count;
	trace_release(&trace);
	fclose(trace.file);
}

/* Tells each step what its block was, and returns the bytes that stay live. */
static size_t follow_blocks(struct script *script)
{
	struct step *latest = calloc(script->slots, sizeof(*latest));
	size_t live = 0;

	if (!latest)
		err(1, "calloc");
	for (struct step *step = script->steps; step < script->steps + script->count; step++) {
		step->old_size = latest[step->slot].size;
		if (step->old_size)
			step->align_shift = latest[step->slot].align_shift;
		latest[step->slot] = *step;
		live = live + step->size - step->old_size;
		if (live > script->peak)
			script->peak = live;
	}
	free(latest);
	return live;
}

void script_load(struct script *script, const char *path)
{
	*script = (struct script){};
	read_steps(script, path);
	if (!script->count)
		errx(1, "%s: the trace is empty", path);
	if (follow_blocks(script))
		errx(1, "%s: the trace must end by freeing its live blocks", path);
}

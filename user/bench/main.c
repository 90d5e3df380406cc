// SPDX-License-Identifier: GPL-2.0
/* Measures one allocator on one trace. scripts/bench runs it, and draws up the tables. */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "../../kmod/bench/op.h"
#include "measure.h"

static const struct {
	const char *name;
	void (*run)(const struct script *script, const struct plugin *allocator);
} measures[] = {
	{ "once", measure_once },
	{ "time", measure_time },
	{ "pool", measure_pool },
	{ "worst", measure_worst },
	{ "threads", measure_threads },
	{ "handoff", measure_handoff },
};

static const struct plugin *load_plugin(const char *path)
{
	void *object = dlopen(path, RTLD_NOW);
	const struct plugin *allocator = object ? dlsym(object, "plugin") : NULL;

	if (!allocator)
		errx(1, "%s", dlerror());
	return allocator;
}

/* Writes a trace in the form that tlsf_bench.ko reads. */
static void pack(const struct script *script)
{
	for (size_t i = 0; i < script->count; i++) {
		const struct step *step = &script->steps[i];
		struct bench_op op = { .slot = step->slot, .size = step->size };

		if (step->kind != STEP_ALLOC && step->kind != STEP_FREE)
			errx(1, "tlsf_bench.ko replays neither reallocs nor aligned allocations");
		fwrite(&op, sizeof(op), 1, stdout);
	}
}

static int finish(void)
{
	if (ferror(stdout) || fflush(stdout))
		err(1, "standard output");
	return 0;
}

int main(int argc, char **argv)
{
	struct script script;

	if (argc == 3 && !strcmp(argv[1], "pack")) {
		script_load(&script, argv[2]);
		pack(&script);
		return finish();
	}
	for (size_t i = 0; argc == 4 && i < sizeof(measures) / sizeof(*measures); i++) {
		if (strcmp(argv[1], measures[i].name))
			continue;
		script_load(&script, argv[2]);
		measures[i].run(&script, load_plugin(argv[3]));
		return finish();
	}
	fputs("Usage: tlsf-bench once|time|pool|worst|threads|handoff TRACE PLUGIN\n"
	      "       tlsf-bench pack TRACE\n", stderr);
	return 2;
}

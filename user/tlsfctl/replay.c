// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <errno.h>
#include <sched.h>
#include <string.h>

#include "batch.h"
#include "commands.h"
#include "print.h"
#include "progress.h"
#include "query.h"
#include "spool.h"

static_assert(SPOOL_CHUNK <= TLSF_BATCH_OPS_MAX, "a chunk goes in one batch");

struct run {
	struct link link;
	const char *arena;
	struct batch batch;
	bool *refused;		/* by slot: its allocation failed, so it has no block */
	__u64 failures;
	struct step first_failure;
	int first_error;
};

static struct tlsf_op op_of(const struct step *step)
{
	return (struct tlsf_op){
		.code = step->kind == TRACE_ALLOC ? TLSF_OP_ALLOC :
			step->kind == TRACE_REALLOC ? TLSF_OP_REALLOC : TLSF_OP_FREE,
		.align_shift = step->kind == TRACE_ALLOC ? step->align_shift : 0,
		.handle = step->slot,
		.size = step->size,
	};
}

static void take_result(struct run *run, const struct step *step, int result)
{
	if (step->kind == TRACE_ALLOC)
		run->refused[step->slot] = result;
	if (!result || (result == -EBADF && run->refused[step->slot]))
		return;
	if (result != -ENOMEM && result != -EDQUOT)
		errx(EXIT_FAILURE, "%s: line %llu: %s", run->arena, (__u64)step->line,
		     result == -EBADF ? "the arena was reset or destroyed" : strerror(-result));
	if (!run->failures++) {
		run->first_failure = *step;
		run->first_error = result;
	}
}

/* Each CPU has its own cache, so moving between them would make runs differ. */
static void stay_on_this_cpu(void)
{
	cpu_set_t cpus = {};

	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static void run_steps(struct run *run, const struct spool *spool)
{
	struct step steps[SPOOL_CHUNK];
	size_t count;

	stay_on_this_cpu();
	for (__u64 done = 0; (count = spool_read(spool, done, steps)); done += count) {
		progress("replay: %llu of %llu operations", done, spool->steps);
		batch_clear(&run->batch);
		for (size_t i = 0; i < count; i++)
			batch_add(&run->batch, op_of(&steps[i]));
		batch_run(&run->batch, &run->link, run->arena);
		for (size_t i = 0; i < count; i++)
			take_result(run, &steps[i], run->batch.results[i]);
	}
}

static struct json_object *summarize(const struct run *run, const struct spool *spool,
				     const struct json_object *arena, double seconds)
{
	struct json_object *result = object_of("arena", run->arena);

	put_rate(result, spool->steps, seconds);
	put_number(result, "failures", run->failures);
	if (run->failures)
		put_number(result, "first_failure_line", run->first_failure.line);
	put_number(result, "peak_live", spool->peak);
	put_number(result, "peak_used", get_number(arena, "peak_used"));
	put_number(result, "peak_capacity", get_number(arena, "peak_capacity"));
	return result;
}

static void report(const struct args *args, struct json_object *result)
{
	if (args->json) {
		print_json(stdout, result);
	} else {
		print_rate("replay", result);
		printf("replay: %s; at their peaks, %s live, %s used, %s capacity\n",
		       count_text(get_number(result, "failures"), "failure").text,
		       size_text(get_number(result, "peak_live")).text,
		       size_text(get_number(result, "peak_used")).text,
		       size_text(get_number(result, "peak_capacity")).text);
	}
	flush_output();
	json_object_put(result);
}

static const char *failure_cause(const struct run *run, const struct json_object *arena,
				 bool chosen)
{
	if (get_text(arena, "corruption"))
		return "were refused, as the arena is frozen; 'tlsfctl arena verify' says why";
	if (!chosen || run->first_error == -EDQUOT)
		return "would pass the limit for netlink clients: half of memory, if that is free";
	if (get_number(arena, "fail_every"))
		return "were refused, and the arena has fail-every set";
	return "did not fit; 'tlsfctl fit' finds a size that does";
}

static void conclude(const struct args *args, struct run *run, const struct spool *spool)
{
	double seconds = progress_finish();
	struct json_object *arena = query_arena(&run->link, run->arena);

	report(args, summarize(run, spool, arena, seconds));
	if (run->failures)
		warnx("line %llu was the first to fail: %u bytes %s",
		      (__u64)run->first_failure.line, run->first_failure.size,
		      failure_cause(run, arena, args->arena));
	json_object_put(arena);
}

int replay_main(const struct args *args)
{
	static struct run run;
	struct spool spool;

	link_open(&run.link);
	progress_start(args->json);
	spool_load(&spool, args->words[0]);
	if (spool.slots > TLSF_HANDLES_MAX)
		errx(EXIT_FAILURE, "the trace has %u blocks live at once; the kernel allows %u",
		     spool.slots, TLSF_HANDLES_MAX);
	run.arena = client_arena(&run.link, args->arena, spool.peak_padded);
	run.refused = allocated(calloc(spool.slots, sizeof(*run.refused)));

	progress_finish();
	progress_start(args->json);
	run_steps(&run, &spool);
	conclude(args, &run, &spool);
	free(run.refused);
	spool_close(&spool);
	link_close(&run.link);
	return run.failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

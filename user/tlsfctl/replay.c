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

static_assert(SPOOL_CHUNK == TLSF_BATCH_OPS_MAX, "a burst is one chunk and one batch");

struct run {
	struct link link;
	const char *arena;
	struct batch batch;
	int cpus[CPU_SETSIZE];	/* which take the bursts in turn */
	unsigned int cpu_count;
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

static void check_result(struct run *run, const struct step *step, int result)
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

static void choose_cpus(struct run *run, unsigned int wanted)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(EXIT_FAILURE, "cannot find the CPUs to run on");
	if (wanted > (unsigned int)CPU_COUNT(&allowed))
		errx(EXIT_FAILURE, "--cpus %u: this process may run on only %s", wanted,
		     count_text(CPU_COUNT(&allowed), "CPU").text);
	for (int cpu = sched_getcpu(); run->cpu_count < wanted; cpu = (cpu + 1) % CPU_SETSIZE)
		if (CPU_ISSET(cpu, &allowed))
			run->cpus[run->cpu_count++] = cpu;
}

/* Each CPU has its own cache, so leaving the choice to the scheduler would make runs differ. */
static void move_to(int cpu)
{
	cpu_set_t cpus = {};

	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(EXIT_FAILURE, "cannot move to CPU %d", cpu);
}

/*
 * The kernel runs each burst with preemption off, and this keeps the refill thread
 * from the CPU in between. An arena that grows depends on that thread, so there it may run.
 */
static void outrank_refill(struct run *run)
{
	static const struct sched_param lowest = { .sched_priority = 1 };
	struct json_object *arena = query_arena(&run->link, run->arena);

	if (get_number(arena, "max_size") <= get_number(arena, "size") &&
	    sched_setscheduler(0, SCHED_FIFO, &lowest))
		err(EXIT_FAILURE, "--atomic: cannot take a real-time priority");
	json_object_put(arena);
}

static void run_burst(struct run *run, const struct step *steps, size_t count)
{
	batch_clear(&run->batch);
	for (size_t i = 0; i < count; i++)
		batch_add(&run->batch, op_of(&steps[i]));
	batch_run(&run->batch, &run->link, run->arena);
	for (size_t i = 0; i < count; i++)
		check_result(run, &steps[i], run->batch.results[i]);
}

static void run_steps(struct run *run, const struct spool *spool, size_t burst)
{
	struct step steps[SPOOL_CHUNK];
	size_t count;

	for (__u64 done = 0; (count = spool_read(spool, done, steps)); done += burst) {
		progress("replay: %llu of %llu operations", done, spool->steps);
		move_to(run->cpus[done / burst % run->cpu_count]);
		run_burst(run, steps, MIN(count, burst));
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
	if (run->batch.atomic && get_number(arena, "failed_reserve"))
		return "came before the arena could grow; 'tlsfctl fit' finds limits that suffice";
	return "did not fit; 'tlsfctl fit' finds a size that does";
}

static void finish(const struct args *args, struct run *run, const struct spool *spool)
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

	choose_cpus(&run, args->cpus ?: 1);
	run.batch.atomic = args->given & OPTION_ATOMIC;
	link_open(&run.link);
	progress_start(args->json);
	spool_load(&spool, args->words[0]);
	if (spool.slots > TLSF_HANDLES_MAX)
		errx(EXIT_FAILURE, "the trace has %u blocks live at once; the kernel allows %u",
		     spool.slots, TLSF_HANDLES_MAX);
	run.arena = client_arena(&run.link, args->arena, spool.peak_padded, run.batch.atomic);
	if (run.batch.atomic)
		outrank_refill(&run);
	run.refused = allocated(calloc(spool.slots, sizeof(*run.refused)));

	progress_finish();
	progress_start(args->json);
	run_steps(&run, &spool,
		  args->burst ?: MIN(howmany(spool.steps, run.cpu_count), SPOOL_CHUNK));
	finish(args, &run, &spool);
	free(run.refused);
	spool_close(&spool);
	link_close(&run.link);
	return run.failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "commands.h"
#include "print.h"
#include "progress.h"
#include "query.h"
#include "stop.h"
#include "worker.h"

#define DEFAULT_THREADS		4
#define DEFAULT_OPS		200000
#define DEFAULT_MIN_SIZE	16
#define DEFAULT_MAX_SIZE	4096

/* A thread has fewer blocks if all threads' could pass LIVE_BYTES, but at least one. */
#define BLOCKS			1024
#define LIVE_BYTES		(32 << 20)

static void plan(const struct args *args, struct load *load, __u64 threads)
{
	load->seed = args->given & OPTION_SEED ? args->seed : arc4random();
	load->min_size = args->min_size ?: DEFAULT_MIN_SIZE;
	load->max_size = args->max_size ?: DEFAULT_MAX_SIZE;
	load->blocks = MAX(MIN(LIVE_BYTES / threads / load->max_size, BLOCKS), 1);
}

static void join(struct worker *worker)
{
	struct timespec limit;

	do {
		progress("stress: %llu operations", worker->load->done);
		clock_gettime(CLOCK_REALTIME, &limit);
		limit.tv_sec++;
	} while (pthread_timedjoin_np(worker->thread, NULL, &limit));
}

static void add_to(struct json_object *result, const char *key, __u64 amount)
{
	put_number(result, key, get_number(result, key) + amount);
}

static void collect(struct worker *worker, struct json_object *result)
{
	join(worker);
	add_to(result, "blocks", worker->model.allocated);
	add_to(result, "refused", worker->model.refused);
	add_to(result, "bytes_compared", worker->model.compared);
	add_to(result, "mismatches", !!worker->model.mismatch[0]);
	if (worker->model.mismatch[0])
		put_text(result, "error", worker->model.mismatch);
	model_release(&worker->model);
}

static void run_workers(const struct args *args, struct load *load, unsigned int threads,
			struct json_object *result)
{
	struct worker *workers = allocated(calloc(threads, sizeof(*workers)));
	__u64 ops = args->seconds ? LLONG_MAX : args->ops ?: DEFAULT_OPS;

	progress_start(args->json);
	stop_on_signal(args->seconds);
	for (unsigned int i = 0; i < threads; i++)
		worker_start(&workers[i], load, i, (ops + i) / threads);
	for (unsigned int i = 0; i < threads; i++)
		collect(&workers[i], result);
	put_rate(result, load->done, progress_finish());
	free(workers);
}

static void verify_arena(struct link *link, const char *arena, struct json_object *result)
{
	struct json_object *corruption = query_corruption(link, arena);

	if (corruption)
		put(result, "error", corruption);
	else if (!get_number(result, "blocks") && !get_text(result, "error"))
		put_text(result, "error", "the arena served no request: try smaller --sizes");
	put(result, "ok", json_object_new_boolean(!get_text(result, "error")));
}

static void print_text(struct json_object *result)
{
	print_rate("stress", result);
	printf("stress: %s allocated, %llu refused for lack of memory, %s read back\n",
	       count_text(get_number(result, "blocks"), "block").text,
	       get_number(result, "refused"),
	       size_text(get_number(result, "bytes_compared")).text);
	if (get_number(result, "ok"))
		puts("stress: ok: no mismatch, and the arena verifies");
}

static int report(const struct args *args, struct json_object *result)
{
	int status = get_number(result, "ok") ? EXIT_SUCCESS : EXIT_FAILURE;

	if (args->json)
		print_json(stdout, result);
	else
		print_text(result);
	flush_output();
	if (status)
		warnx("stress failed, with --seed %llu: %s", get_number(result, "seed"),
		      get_text(result, "error"));
	json_object_put(result);
	return status;
}

int stress_main(const struct args *args)
{
	__u64 threads = args->threads ?: DEFAULT_THREADS;
	struct json_object *result;
	struct load load = {};
	struct link link;

	if (args->ops && args->seconds)
		usage_error("give --ops or --seconds, not both");
	plan(args, &load, threads);
	link_open(&link);
	load.arena = client_arena(&link, args->arena, threads * load.blocks * load.max_size,
				  false);
	result = object_of("arena", load.arena);
	put_number(result, "seed", load.seed);
	put_number(result, "threads", threads);
	if (!args->json)
		printf("stress: seed %u, %s, sizes %u:%u, arena %s\n", load.seed,
		       count_text(threads, "thread").text, load.min_size, load.max_size,
		       load.arena);
	flush_output();

	run_workers(args, &load, threads, result);
	verify_arena(&link, load.arena, result);
	link_close(&link);
	return report(args, result);
}

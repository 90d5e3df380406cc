// SPDX-License-Identifier: GPL-2.0
/*
 * Every arena's figures, in Prometheus's text format. The kernel allows no
 * character in an arena's or a module's name that a label would have to escape.
 */
#include <string.h>

#include "commands.h"
#include "print.h"
#include "query.h"

#define FAILED		"failed_"

/* A metric's name is its key in "arena show", with the suffix of its kind. */
#define BYTES(key, help)	{ key, key "_bytes", "gauge", help }
#define RATIO(key, help)	{ key, key "_ratio", "gauge", help }
#define GAUGE(key, help)	{ key, key, "gauge", help }
#define COUNTER(key, help)	{ key, key "_total", "counter", help }

static const struct metric {
	const char *key, *name, *type, *help;
} metrics[] = {
	RATIO("utilization", "Used bytes and garbage, as a share of the most capacity allowed."),
	BYTES("size", "The floor that the capacity shrinks to."),
	BYTES("max_size", "The ceiling that was set, or 0 for a fixed arena."),
	BYTES("reserve", "The reserve that was set, or 0 for the default."),
	BYTES("nmi_reserve", "Memory set aside for NMI handlers."),
	BYTES("granule", "The unit that a pool allocates in."),
	BYTES("max_capacity", "The most that the capacity can become under the present limits."),
	BYTES("capacity", "Memory in regions."),
	BYTES("peak_capacity", "The most that the capacity has been."),
	BYTES("metadata", "Memory taken beyond the capacity, per-CPU structures included."),
	BYTES("used", "Memory in live blocks, with their headers."),
	BYTES("peak_used", "The most that has been used, cached and garbage together."),
	BYTES("free", "Reusable memory in the heap."),
	BYTES("cached", "Reusable memory in per-CPU caches."),
	BYTES("garbage", "Memory that awaits collection or an RCU grace period."),
	BYTES("overhead", "The rest of the capacity."),
	BYTES("largest", "The largest request that succeeds without growth."),
	GAUGE("regions", "Regions of memory."),
	GAUGE("promoted", "1 once the heap has left bump mode for its free lists."),
	GAUGE("fail_every", "Every Nth request is made to fail; with 0, none is."),
	COUNTER("allocs", "Blocks allocated."),
	COUNTER("frees", "Blocks freed."),
	COUNTER("locks", "Times that the lock was taken."),
	COUNTER("misuses", "Calls refused as the caller's mistake."),
	COUNTER("grows", "Regions added after creation."),
	COUNTER("shrinks", "Regions released."),
	{}
};

static void print_header(const char *name, const char *type, const char *help)
{
	printf("# HELP tlsf_%s %s\n# TYPE tlsf_%s %s\n", name, help, name, type);
}

static void print_metric(const struct json_object *live, const struct metric *metric)
{
	print_header(metric->name, metric->type, metric->help);
	json_object_object_foreach(live, name, arena)
		if (get_text(arena, metric->key))
			printf("tlsf_%s{arena=\"%s\"} %s\n", metric->name, name,
			       get_text(arena, metric->key));
}

static void print_info(const struct json_object *live)
{
	print_header("arena_info", "gauge", "Whose each arena or pool is, and of what kind.");
	json_object_object_foreach(live, name, arena)
		printf("tlsf_arena_info{arena=\"%s\",module=\"%s\",kind=\"%s\"} 1\n", name,
		       get_text(arena, "module"), get_number(arena, "pool") ? "pool" : "arena");
}

static void print_frozen(const struct json_object *live)
{
	print_header("frozen", "gauge", "1 if it is corrupt, and refuses every request.");
	json_object_object_foreach(live, name, arena)
		printf("tlsf_frozen{arena=\"%s\"} %d\n", name, !!get_text(arena, "corruption"));
}

static void print_reasons(const char *name, const struct json_object *arena)
{
	json_object_object_foreach(arena, key, count)
		if (!strncmp(key, FAILED, strlen(FAILED)))
			printf("tlsf_failures_total{arena=\"%s\",reason=\"%s\"} %s\n", name,
			       key + strlen(FAILED), json_object_get_string(count));
}

static void print_failures(const struct json_object *live)
{
	print_header("failures_total", "counter", "Requests that failed, by reason.");
	json_object_object_foreach(live, name, arena)
		print_reasons(name, arena);
}

/* Several destroyed arenas can have had one name, so these have the ID as well. */
static void print_leaks(const struct json_object *arenas)
{
	print_header("leaked_bytes", "gauge", "Memory that live blocks pin in a destroyed arena.");
	for (size_t i = 0; i < json_object_array_length(arenas); i++) {
		const struct json_object *arena = json_object_array_get_idx(arenas, i);

		if (get_number(arena, "destroyed"))
			printf("tlsf_leaked_bytes{arena=\"%s\",module=\"%s\",id=\"%llu\"} %llu\n",
			       get_text(arena, "name"), get_text(arena, "module"),
			       get_number(arena, "id"), get_number(arena, "footprint"));
	}
}

/* An interrupted dump can hold an arena and its successor; a series must not repeat. */
static struct json_object *live_by_name(const struct json_object *arenas)
{
	struct json_object *live = new_object();

	for (size_t i = 0; i < json_object_array_length(arenas); i++) {
		struct json_object *arena = json_object_array_get_idx(arenas, i);

		if (!get_number(arena, "destroyed"))
			put(live, get_text(arena, "name"), json_object_get(arena));
	}
	return live;
}

int metrics_main(const struct args *args)
{
	struct json_object *arenas, *live;
	struct link link;

	if (args->json)
		usage_error("'metrics' has one format: for JSON, use 'tlsfctl -j arena show'");
	link_open(&link);
	arenas = query_arenas(&link, NULL);
	live = live_by_name(arenas);

	print_info(live);
	for (const struct metric *metric = metrics; metric->key; metric++)
		print_metric(live, metric);
	print_failures(live);
	print_frozen(live);
	print_leaks(arenas);

	json_object_put(live);
	json_object_put(arenas);
	link_close(&link);
	return EXIT_SUCCESS;
}

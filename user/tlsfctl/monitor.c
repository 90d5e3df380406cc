// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "commands.h"
#include "print.h"
#include "query.h"

struct monitor {
	bool json;
	const char *key;	/* "name" or "id", if only one arena is followed */
	struct text value;
};

static void print_text(const struct json_object *event)
{
	static const char *const words[] = { "reason", "caller", "missed" };
	const struct json_object *arena = json_object_object_get(event, "arena");

	printf("%s %s", get_text(event, "time"), get_text(event, "event"));
	if (!arena) {
		puts(": events came faster than they were read, and some were dropped");
		return;
	}
	printf(" %s:", get_text(event, "name"));
	if (get_number(event, "size"))
		printf(" size %s", size_text(get_number(event, "size")).text);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (get_text(event, words[i]))
			printf(" %s %s", words[i], get_text(event, words[i]));
	printf(" used %s capacity %s%s\n", size_text(get_number(arena, "used")).text,
	       size_text(get_number(arena, "capacity")).text,
	       get_number(arena, "pool") ? " (pool)" : "");
}

static void print_event(struct json_object *event, bool json)
{
	if (json)
		print_json(stdout, event);
	else
		print_text(event);
	flush_output();
	json_object_put(event);
}

static void handle_event(struct nlmsghdr *message, void *context)
{
	struct json_object *arena = decode(message, arena_fields), *event;
	const struct monitor *monitor = context;

	if (monitor->key && strcmp(get_text(arena, monitor->key), monitor->value.text)) {
		json_object_put(arena);
		return;
	}
	event = decode(message, event_fields);
	put(event, "arena", arena);
	print_event(event, monitor->json);
}

/* A name outlasts its arena, so that a driver can be followed from before it loads. */
static void follow(struct monitor *monitor, const char *arena)
{
	struct json_object *description = NULL;
	struct link link;

	link_open(&link);
	monitor->key = *arena == '@' ? "id" : "name";
	if (*arena == '@')
		description = query_arena(&link, arena);
	else if (!arena_exists(&link, arena))
		warnx("%s: no such arena yet; waiting for it", arena);
	snprintf(monitor->value.text, sizeof(monitor->value), "%s",
		 get_text(description, "id") ?: arena);
	json_object_put(description);
	link_close(&link);
}

static struct json_object *overrun_event(void)
{
	struct json_object *event = object_of("event", "overrun");
	__u64 now = now_ns();

	put_text(event, "time", wall_time(now).text);
	put_number(event, "time_ns", now);
	return event;
}

/* Each event is written whole, so there is nothing to finish. */
static void leave(int number)
{
	(void)number;
	_exit(EXIT_SUCCESS);
}

int monitor_main(const struct args *args)
{
	const char *arena = args->words[0] ? arg_arena(args->words[0]) : NULL;
	struct monitor monitor = { .json = args->json };
	struct link link;

	if (arena)
		follow(&monitor, arena);
	link_open(&link);
	link_subscribe(&link);
	signal(SIGINT, leave);
	signal(SIGTERM, leave);
	if (isatty(STDOUT_FILENO))
		warnx("waiting for events; Ctrl-C stops");
	for (;;)
		if (!link_listen(&link, handle_event, &monitor))
			print_event(overrun_event(), monitor.json);
}

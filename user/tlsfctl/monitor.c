// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <unistd.h>

#include "clock.h"
#include "commands.h"
#include "decode.h"
#include "link.h"
#include "print.h"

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
	printf(" used %s capacity %s\n", size_text(get_number(arena, "used")).text,
	       size_text(get_number(arena, "capacity")).text);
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

static void handle_event(struct nlmsghdr *message, void *json)
{
	struct json_object *event = decode(message, event_fields);

	put(event, "arena", decode(message, arena_fields));
	print_event(event, *(bool *)json);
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
	bool json = args->json;
	struct link link;

	link_open(&link);
	link_subscribe(&link);
	signal(SIGINT, leave);
	signal(SIGTERM, leave);
	if (isatty(STDOUT_FILENO))
		warnx("waiting for events; Ctrl-C stops");
	for (;;)
		if (!link_listen(&link, handle_event, &json))
			print_event(overrun_event(), json);
}

// SPDX-License-Identifier: GPL-2.0
#include "clock.h"
#include "harness.h"

static struct link listener;

static void listen_for_events(void)
{
	link_open(&listener);
	link_subscribe(&listener);
}

static void keep_event(struct nlmsghdr *message, void *events)
{
	append(events, decode(message, event_fields));
}

/* Takes the next such event. Those of different types can come in any order. */
static struct json_object *await_event(const char *type, const char *arena)
{
	static struct json_object *events;

	events = events ?: json_object_new_array();
	for (size_t i = 0;; i++) {
		struct json_object *event;

		while (i == json_object_array_length(events))
			expect(link_listen(&listener, keep_event, events));
		event = json_object_array_get_idx(events, i);
		if (!strcmp(get_text(event, "event"), type) &&
		    !strcmp(get_text(event, "name"), arena)) {
			json_object_get(event);
			json_object_array_del_idx(events, i, 1);
			return event;
		}
	}
}

static void follows_an_arenas_life(void)
{
	__u64 before = now_ns(), created;

	listen_for_events();
	create("a", 64 * KIB, MIB, 0);
	created = get_number(await_event("created", "a"), "time_ns");
	expect(before <= created && created <= now_ns());

	expect_equal(0, run_op("a", ALLOC, 0, 900 * KIB));
	expect(get_number(await_event("grown", "a"), "size"));
	expect_equal(0, run_op("a", FREE, 0));
	expect_equal(0, send_command(TLSF_CMD_ARENA_TRIM, "a"));
	expect(get_number(await_event("shrunk", "a"), "size"));
	expect_equal(0, send_command(TLSF_CMD_ARENA_DEL, "a"));
	await_event("destroyed", "a");
}

static void warns_of_trouble(void)
{
	listen_for_events();
	create("a", 64 * KIB, 0, 0);
	expect_equal(0, run_op("a", ALLOC, 0, 63 * KIB));
	expect(get_number(await_event("low", "a"), "size") < KIB);
	expect_equal(-ENOMEM, run_op("a", ALLOC, 1, 5000));
	expect_equal(5000, get_number(await_event("exhausted", "a"), "size"));

	tenant_do("misuse");
	expect(strstr(get_text(await_event("misuse", "open"), "caller"), "[tenant]"));
	tenant_do("corrupt");
	expect_equal(-EUCLEAN, send_command(TLSF_CMD_ARENA_VERIFY, "open"));
	expect(get_text(await_event("corrupt", "open"), "reason"));
	tenant_do("reset");
	tenant_do("renew");
}

static void counts_what_it_holds_back(void)
{
	struct tlsf_op too_large = { .code = TLSF_OP_ALLOC, .size = MIB };
	int events = 0, failures = 0;
	__u64 start = now_ns();

	listen_for_events();
	create("a", 64 * KIB, 0, 0);
	expect_equal(-ENOMEM, run_many("a", &too_large, 1000, 0));
	for (; failures < 1000; events++)
		failures += 1 + get_number(await_event("exhausted", "a"), "missed");
	expect_equal(1000, failures);
	/* The limit is ten a second; this allows twice that. */
	expect(events <= 2 + (int)((now_ns() - start) / 50000000));
}

static void tells_a_slow_listener(void)
{
	listen_for_events();
	expect_equal(0, nl_socket_set_buffer_size(listener.socket, 1, 0));
	for (int i = 0; i < 10; i++)
		tenant_do("renew");
	expect(!link_listen(&listener, keep_event, json_object_new_array()));
}

const struct test event_tests[] = {
	{ "events: created, grown, shrunk and destroyed", follows_an_arenas_life },
	{ "events: low, exhausted, misuse and corrupt", warns_of_trouble },
	{ "events are limited in rate, and count those left out", counts_what_it_holds_back },
	{ "a listener that falls behind is told", tells_a_slow_listener },
	{}
};

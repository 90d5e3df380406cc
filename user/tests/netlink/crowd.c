// SPDX-License-Identifier: GPL-2.0
/* Too slow for a kernel with the checkers on. */
#include "harness.h"

#define MANY	1000

struct census {
	int seen[MANY];
	void (*on_first)(void);
};

static void count_arena(struct nlmsghdr *reply, void *context)
{
	const char *name = nla_get_string(link_attribute(reply, TLSF_A_NAME));
	struct census *census = context;

	if (!strncmp(name, "many", 4))
		census->seen[atoi(name + 4)]++;
	if (census->on_first)
		census->on_first();
	census->on_first = NULL;
}

/* An arena that is there throughout shows once, whether or not the dump is interrupted. */
static int dump_many(void (*on_first)(void))
{
	struct census census = { .on_first = on_first };
	int error = link_call(&nl, request_for(TLSF_CMD_ARENA_GET, NULL), count_arena, &census);

	for (int i = 0; i < MANY; i++)
		expect_equal(1, census.seen[i]);
	return error;
}

static void renew_open(void)
{
	tell_tenant("renew");
}

static void come_and_go(void)
{
	for (;;) {
		create("passing", 4 * KIB, 0, 0);
		expect_equal(0, ask(TLSF_CMD_ARENA_DEL, "passing"));
	}
}

static void dumps_many_arenas(void)
{
	char name[16];
	pid_t child;

	for (int i = 0; i < MANY; i++) {
		snprintf(name, sizeof(name), "many%d", i);
		create(name, 4 * KIB, 0, 0);
	}
	expect_equal(0, dump_many(NULL));
	expect_equal(-EAGAIN, dump_many(renew_open));

	child = spawn(come_and_go);
	for (int interrupted = 0; interrupted < 3;) {
		int error = dump_many(NULL);

		expect(!error || error == -EAGAIN);
		interrupted += !!error;
	}
	stop(child);
}

const struct test crowd_tests[] = {
	{ "a dump of 1,000 arenas is complete, and says when others came or went",
	  dumps_many_arenas },
	{}
};

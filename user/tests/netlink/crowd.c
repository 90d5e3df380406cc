// SPDX-License-Identifier: GPL-2.0
/* Too slow for a kernel with the checkers on. */
#include "harness.h"

#define MANY	1000

struct tally {
	int seen[MANY];
	void (*on_first)(void);
};

static void count_arena(struct nlmsghdr *reply, void *context)
{
	const char *name = nla_get_string(link_attribute(reply, TLSF_A_NAME));
	struct tally *tally = context;

	if (!strncmp(name, "many", 4))
		tally->seen[atoi(name + 4)]++;
	if (tally->on_first)
		tally->on_first();
	tally->on_first = NULL;
}

/* An arena that is there throughout shows once, whether or not the dump is interrupted. */
static int dump_many(void (*on_first)(void))
{
	struct tally tally = { .on_first = on_first };
	int error = link_call(&nl, request_for(TLSF_CMD_ARENA_GET, NULL), count_arena, &tally);

	for (int i = 0; i < MANY; i++)
		expect_equal(1, tally.seen[i]);
	return error;
}

static void renew_open(void)
{
	tenant_do("renew");
}

static void come_and_go(void)
{
	for (;;) {
		create("passing", 4 * KIB, 0, 0);
		expect_equal(0, send_command(TLSF_CMD_ARENA_DEL, "passing"));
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

// SPDX-License-Identifier: GPL-2.0
/* Usage: netlink-test SUITE... Prints a line of TAP for each case. */
#include <sys/wait.h>

#include "harness.h"

/* Against a hang only. */
#define CASE_SECONDS	1800

static const struct {
	const char *name;
	const struct test *tests;
} suites[] = {
	{ "arenas", arena_tests },
	{ "cost", cost_tests },
	{ "crowd", crowd_tests },
	{ "dumps", dump_tests },
	{ "events", event_tests },
	{ "handles", handle_tests },
	{ "limits", limit_tests },
	{ "malformed", malformed_tests },
	{ "pools", pool_tests },
	{ "privilege", privilege_tests },
	{ "unload", unload_tests },
};

static const struct test *find_suite(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(suites); i++)
		if (!strcmp(suites[i].name, name))
			return suites[i].tests;
	errx(2, "no suite is called %s", name);
}

static void run_case(const struct test *test)
{
	int status = -1;
	pid_t child = fork();

	if (!child) {
		alarm(CASE_SECONDS);
		link_open(&nl);
		expect_equal(0, quota("bytes"));
		test->run();
		exit(EXIT_SUCCESS);
	}
	waitpid(child, &status, 0);
	printf("%s - %s%s\n", status ? "not ok" : "ok", getenv("TAP_PREFIX") ?: "", test->claim);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		for (const struct test *test = find_suite(argv[i]); test->run; test++)
			run_case(test);
	return EXIT_SUCCESS;
}

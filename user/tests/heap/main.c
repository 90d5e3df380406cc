// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: [TLSF_SEED=N] heap-test [PATTERN]
 *
 * Runs the cases whose "suite.case" matches the shell pattern, and prints TAP.
 */
#include <err.h>
#include <fnmatch.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/time.h>

#include "fixture.h"

/* A case that hangs is killed. Only its own time counts, however busy the machine. */
static const struct itimerval patience = { .it_value.tv_sec = 20 };

static jmp_buf case_end;

u32 heap_seed(void)
{
	const char *given = getenv("TLSF_SEED");
	unsigned long long seed;
	char *end;

	if (!given)
		return arc4random();
	seed = strtoull(given, &end, 0);
	if (end == given || *end || seed > UINT32_MAX)
		errx(2, "TLSF_SEED is not a number of 32 bits");
	return seed;
}

void shim_end_case(struct kunit *test, enum kunit_status status)
{
	test->status = status;
	longjmp(case_end, 1);
}

static void attempt(void (*step)(struct kunit *test), struct kunit *test)
{
	if (!setjmp(case_end))
		step(test);
}

static bool run_case(const struct kunit_suite *suite, const struct kunit_case *one,
		     const char *name)
{
	struct kunit test = {};

	setitimer(ITIMER_PROF, &patience, NULL);
	if (setjmp(case_end) || suite->init(&test))
		errx(1, "%s could not be set up", name);
	attempt(one->run_case, &test);
	attempt(suite->exit, &test);
	shim_unmap_all();
	if (test.status == KUNIT_SKIPPED)
		printf("ok - %s # SKIP %s\n", name, test.skip_reason);
	else
		printf("%s - %s\n", test.status == KUNIT_SUCCESS ? "ok" : "not ok", name);
	return test.status != KUNIT_FAILURE;
}

int main(int argc, char **argv)
{
	unsigned int ran = 0, passed = 0;
	char name[128];

	setlinebuf(stdout);
	for (struct kunit_suite **suite = __start_suites; suite < __stop_suites; suite++) {
		for (const struct kunit_case *one = (*suite)->test_cases; one->name; one++) {
			snprintf(name, sizeof(name), "%s.%s", (*suite)->name, one->name);
			if (argc > 1 && fnmatch(argv[1], name, 0))
				continue;
			ran++;
			passed += run_case(*suite, one, name);
		}
	}
	printf("1..%u\n", ran);
	return !ran || passed != ran;
}

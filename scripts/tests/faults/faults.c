// SPDX-License-Identifier: GPL-2.0
/*
 * Faults on request, for harness.test to prove that each one fails a test.
 */
#include <kunit/test.h>
#include <linux/module.h>
#include <linux/slab.h>

static char *fault = "";
module_param(fault, charp, 0);
MODULE_PARM_DESC(fault, "case, skip, warning, overflow or leak");

static bool wanted(const char *name)
{
	return !strcmp(fault, name);
}

static void failing_case(struct kunit *test)
{
	KUNIT_EXPECT_FALSE(test, wanted("case"));
}

static void skipped_case(struct kunit *test)
{
	if (wanted("skip"))
		kunit_skip(test, "for no good reason");
}

static void warning(struct kunit *test)
{
	WARN_ON(wanted("warning"));
}

static void overflow(struct kunit *test)
{
	char *bytes = kunit_kzalloc(test, 8, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, bytes);
	READ_ONCE(bytes[wanted("overflow") ? 8 : 7]);
}

/* Several blocks, since a stale pointer on some stack may hide one. */
static void leak(struct kunit *test)
{
	int i;

	for (i = 0; i < 16 && wanted("leak"); i++)
		KUNIT_EXPECT_NOT_NULL(test, kzalloc(64, GFP_KERNEL));
}

static struct kunit_case faults_cases[] = {
	KUNIT_CASE(failing_case),
	KUNIT_CASE(skipped_case),
	KUNIT_CASE(warning),
	KUNIT_CASE(overflow),
	KUNIT_CASE(leak),
	{}
};

static struct kunit_suite faults_suite = {
	.name = "faults",
	.test_cases = faults_cases,
};

kunit_test_suite(faults_suite);

MODULE_DESCRIPTION("Faults that the test harness must notice");
MODULE_LICENSE("GPL");

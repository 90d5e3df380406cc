/* SPDX-License-Identifier: GPL-2.0 */
/* As much of KUnit and the kernel's headers as kunit/heap/ needs to run on the host. */
#ifndef SHIM_H
#define SHIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define u8 uint8_t
#define u32 uint32_t
#define u64 uint64_t

#define SZ_1K	0x400
#define SZ_4K	0x1000
#define SZ_32K	0x8000
#define SZ_64K	0x10000
#define SZ_1M	0x100000
#define SZ_1G	0x40000000

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define min_t(type, a, b) min((type)(a), (type)(b))

enum kunit_status { KUNIT_SUCCESS, KUNIT_FAILURE, KUNIT_SKIPPED };

struct kunit {
	void *priv;
	enum kunit_status status;
	const char *skip_reason;
};

struct kunit_case {
	void (*run_case)(struct kunit *test);
	const char *name;
};

struct kunit_suite {
	const char *name;
	int (*init)(struct kunit *test);
	void (*exit)(struct kunit *test);
	struct kunit_case *test_cases;
};

#define KUNIT_CASE(function) { function, #function }
#define KUNIT_CASE_SLOW KUNIT_CASE

#define kunit_test_suite(suite) \
	static struct kunit_suite *suite##_entry __attribute__((used, section("suites"))) = &(suite)
extern struct kunit_suite *__start_suites[], *__stop_suites[];

/* Leaves the case. The test runner and the fuzzer each have their own way. */
void shim_end_case(struct kunit *test, enum kunit_status status) __attribute__((noreturn));

/* As heap_map(), at a given address. */
void *heap_map_at(struct kunit *test, uintptr_t address, size_t size);

/* Undoes every heap_map(). */
void shim_unmap_all(void);

void shim_fail(struct kunit *test, const char *file, int line, const char *format, ...)
	__attribute__((noreturn, format(printf, 4, 5)));

#define kunit_info(test, ...) ((void)(test), printf("# " __VA_ARGS__))
#define kunit_skip(test, reason) \
	((test)->skip_reason = (reason), shim_end_case(test, KUNIT_SKIPPED))

#define KUNIT_ASSERT_TRUE_MSG(test, condition, format, ...) \
	((condition) ? (void)0 : \
	 shim_fail(test, __FILE__, __LINE__, "%s: " format, #condition, ##__VA_ARGS__))
#define KUNIT_ASSERT_TRUE(test, condition) KUNIT_ASSERT_TRUE_MSG(test, condition, "false")
#define KUNIT_ASSERT_FALSE(test, condition) KUNIT_ASSERT_TRUE(test, !(condition))
#define KUNIT_ASSERT_NULL KUNIT_ASSERT_FALSE

#define SHIM_COMPARE(test, left, op, right) ({						\
	typeof((left) + (right)) left_ = (left), right_ = (right);			\
											\
	KUNIT_ASSERT_TRUE_MSG(test, left_ op right_, "%s is %lld, %s is %lld", #left,	\
			      (long long)left_, #right, (long long)right_);		\
})

#define KUNIT_ASSERT_EQ(test, left, right) SHIM_COMPARE(test, left, ==, right)
#define KUNIT_ASSERT_NE(test, left, right) SHIM_COMPARE(test, left, !=, right)
#define KUNIT_ASSERT_LT(test, left, right) SHIM_COMPARE(test, left, <, right)
#define KUNIT_ASSERT_LE(test, left, right) SHIM_COMPARE(test, left, <=, right)
#define KUNIT_ASSERT_GT(test, left, right) SHIM_COMPARE(test, left, >, right)
#define KUNIT_ASSERT_GE(test, left, right) SHIM_COMPARE(test, left, >=, right)
#define KUNIT_ASSERT_PTR_EQ(test, left, right) \
	KUNIT_ASSERT_EQ(test, (uintptr_t)(left), (uintptr_t)(right))

void shim_same_text(struct kunit *test, const char *file, int line, const char *got,
		    const char *wanted);
#define KUNIT_ASSERT_STREQ(test, left, right) shim_same_text(test, __FILE__, __LINE__, left, right)

#endif /* SHIM_H */

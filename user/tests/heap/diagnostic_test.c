// SPDX-License-Identifier: GPL-2.0
/* The diagnostic build: each call that may change a heap ends by verifying it. */
#include <setjmp.h>
#include <stdlib.h>

#include "fixture.h"

static jmp_buf trap;
static bool expected;
static struct tlsf_fault report;
static u8 *block[4];

void port_trap(const struct tlsf_fault *fault)
{
	if (!expected)
		abort();
	report = *fault;
	longjmp(trap, 1);
}

/* The first block overflows into the second. No call on the last comes near them. */
static void overflow(struct kunit *test)
{
	expected = false;
	heap_restart(test, memory_of(test), SZ_32K);
	ASSERT_OK(test, tlsf_heap_add_region(heap_of(test), memory_of(test) + SZ_32K, SZ_1K));
	heap_alloc_row(test, block, ARRAY_SIZE(block), 100);
	memset(block[0], 0, tlsf_heap_usable_size(heap_of(test), block[0]) + sizeof(tlsf_word_t));
	expected = true;
}

static void check_report(struct kunit *test)
{
	ASSERT_STATUS(test, report.reason, TLSF_BAD_TAG);
	KUNIT_ASSERT_PTR_EQ(test, report.place, block[1] - TLSF_HEADER);
	KUNIT_ASSERT_EQ(test, report.header[1][1], TLSF_BLOCK_SIZE(100));
	expected = false;
	heap_restart(test, memory_of(test), HEAP_SIZE);
}

#define ASSERT_TRAPS(test, call) do {					\
	overflow(test);							\
	if (!setjmp(trap))						\
		KUNIT_ASSERT_TRUE_MSG(test, (call, false), "no trap");	\
	check_report(test);						\
} while (0)

static void calls_on_blocks_trap(struct kunit *test)
{
	ASSERT_TRAPS(test, tlsf_heap_alloc(heap_of(test), 10));
	ASSERT_TRAPS(test, tlsf_heap_zalloc(heap_of(test), 10));
	ASSERT_TRAPS(test, tlsf_heap_calloc(heap_of(test), 2, 10));
	ASSERT_TRAPS(test, tlsf_heap_alloc_aligned(heap_of(test), 10, 64));
	ASSERT_TRAPS(test, tlsf_heap_search(heap_of(test), 10, 1));
	ASSERT_TRAPS(test, tlsf_heap_realloc(heap_of(test), block[3], 200));
	ASSERT_TRAPS(test, tlsf_heap_resize(heap_of(test), block[3], 200));
	ASSERT_TRAPS(test, tlsf_heap_free(heap_of(test), block[3]));
	ASSERT_TRAPS(test, tlsf_heap_get(heap_of(test), block[3]));
	ASSERT_TRAPS(test, tlsf_heap_put(heap_of(test), block[3], NULL));
	ASSERT_TRAPS(test, tlsf_heap_free_potential(heap_of(test), block[3]));
	ASSERT_TRAPS(test, tlsf_heap_collect(heap_of(test), NULL, NULL));
}

static void calls_on_regions_trap(struct kunit *test)
{
	ASSERT_TRAPS(test, tlsf_heap_add_region(heap_of(test), memory_of(test) + 60000, SZ_1K));
	ASSERT_TRAPS(test, tlsf_heap_resize_region(heap_of(test), memory_of(test), SZ_4K));
	ASSERT_TRAPS(test, tlsf_heap_remove_region(heap_of(test), memory_of(test) + SZ_32K));
}

static void calls_on_a_cache_trap(struct kunit *test)
{
	ASSERT_TRAPS(test, tlsf_cache_alloc(cache_of(test), 10));
	ASSERT_TRAPS(test, tlsf_cache_alloc(cache_of(test), 20000));
	ASSERT_TRAPS(test, tlsf_cache_alloc_aligned(cache_of(test), 10, 64));
	ASSERT_TRAPS(test, tlsf_cache_realloc(cache_of(test), block[3], 200));
	ASSERT_TRAPS(test, tlsf_cache_free(cache_of(test), block[3]));
	ASSERT_TRAPS(test, tlsf_cache_flush(cache_of(test)));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(calls_on_blocks_trap),
	KUNIT_CASE(calls_on_regions_trap),
	KUNIT_CASE(calls_on_a_cache_trap),
	{}
};

HEAP_SUITE(tlsf_heap_diagnostic, cases);

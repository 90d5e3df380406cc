// SPDX-License-Identifier: GPL-2.0
/* Allocating and freeing: requests, bump mode, the lists and the accounts. */
#include "fixture.h"
#include "tlsf_index.h"

/* Every way to ask for a block refuses, and leaves the cache alone. */
static void assert_refused(struct kunit *test, size_t size, size_t align)
{
	struct tlsf_heap *heap = heap_of(test);

	KUNIT_ASSERT_NULL(test, tlsf_heap_alloc_aligned(heap, size, align));
	KUNIT_ASSERT_NULL(test, tlsf_heap_search(heap, size, align));
	KUNIT_ASSERT_NULL(test, tlsf_cache_alloc_aligned(cache_of(test), size, align));
	if (align == 1) {
		KUNIT_ASSERT_NULL(test, tlsf_heap_alloc(heap, size));
		KUNIT_ASSERT_NULL(test, tlsf_heap_zalloc(heap, size));
		KUNIT_ASSERT_NULL(test, tlsf_heap_calloc(heap, 1, size));
		KUNIT_ASSERT_NULL(test, tlsf_heap_realloc(heap, NULL, size));
		KUNIT_ASSERT_NULL(test, tlsf_cache_alloc(cache_of(test), size));
		KUNIT_ASSERT_NULL(test, tlsf_cache_realloc(cache_of(test), NULL, size));
	}
	KUNIT_ASSERT_EQ(test, heap_stats(test).failures, 0);
	ASSERT_LAYOUT(test, "CF");
}

static void sizes_that_overflow_change_nothing(struct kunit *test)
{
	heap_cache_free(test, heap_cache_alloc(test, 100));
	for (size_t k = 0; k <= 64; k++) {
		assert_refused(test, SIZE_MAX - k, 1);
		assert_refused(test, SIZE_MAX - k, 64);
		assert_refused(test, TLSF_MAX_REGION + k, 1);
	}
}

static void zero_sizes_and_bad_alignments_change_nothing(struct kunit *test)
{
	static const size_t aligns[] = { 0, 3, 6, 24, 4097, SIZE_MAX };

	heap_cache_free(test, heap_cache_alloc(test, 100));
	assert_refused(test, 0, 1);
	assert_refused(test, 0, 64);
	for (size_t i = 0; i < ARRAY_SIZE(aligns); i++)
		assert_refused(test, 100, aligns[i]);
}

static void huge_requests_do_not_wrap(struct kunit *test)
{
	struct tlsf_heap *heap = heap_of(test);
	u8 *hole = heap_alloc(test, 1000);

	heap_alloc(test, 1);
	heap_free(test, hole);
	for (size_t size = HEAP_SIZE; size; size *= 2) {
		for (size_t align = 1; align; align *= 2) {
			KUNIT_ASSERT_NULL(test, tlsf_heap_search(heap, size - 8, align));
			KUNIT_ASSERT_NULL(test, tlsf_heap_search(heap, size - 128, align));
		}
	}
}

static void calloc_refuses_products_that_overflow(struct kunit *test)
{
	const size_t root = (size_t)2 << 4 * sizeof(size_t);
	const size_t factors[][2] = {
		{ root, root }, { root / 2, root / 2 + 1 }, { SIZE_MAX / 2 + 2, 2 },
		{ SIZE_MAX / 3 + 2, 3 }, { SIZE_MAX, SIZE_MAX }, { TLSF_MAX_REGION / 2 - 1, 7 },
		{ SIZE_MAX, 0 }, { 0, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(factors); i++) {
		size_t a = factors[i][0], b = factors[i][1];

		KUNIT_ASSERT_NULL(test, tlsf_heap_calloc(heap_of(test), a, b));
		KUNIT_ASSERT_NULL(test, tlsf_heap_calloc(heap_of(test), b, a));
	}
	ASSERT_LAYOUT(test, "F");
}

static void calloc_clears_the_usable_size_and_no_more(struct kunit *test)
{
	for (size_t n = 1; n < 40; n++) {
		u8 *ptr = heap_alloc(test, 2000);
		size_t usable = TLSF_BLOCK_SIZE(n * 37) - TLSF_HEADER;

		memset(ptr, 0xff, 2000);
		heap_free(test, ptr);
		KUNIT_ASSERT_PTR_EQ(test, tlsf_heap_calloc(heap_of(test), n, 37), (void *)ptr);
		KUNIT_ASSERT_EQ(test, tlsf_heap_usable_size(heap_of(test), ptr), usable);
		KUNIT_ASSERT_TRUE(test, heap_all_bytes(ptr, usable, 0));
		KUNIT_ASSERT_EQ(test, ptr[usable], 0xff);
		heap_free(test, ptr);
	}
}

static void every_small_size_is_usable(struct kunit *test)
{
	u8 *last = NULL;

	for (size_t size = 1; size <= 600; size++) {
		u8 *ptr = heap_alloc(test, size);

		memset(ptr, 0xff, tlsf_heap_usable_size(heap_of(test), ptr));
		heap_free(test, last);
		ASSERT_OK(test, tlsf_heap_verify(heap_of(test), NULL));
		last = ptr;
	}
}

static void a_used_block_costs_one_header(struct kunit *test)
{
	u8 *first = heap_alloc(test, 64 - TLSF_HEADER_BITS / 4);

	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, 1), first + 64);
	KUNIT_ASSERT_EQ(test, heap_stats(test).used, 64 + TLSF_MIN_BLOCK);
}

static void a_fresh_heap_serves_nearly_all_of_itself(struct kunit *test)
{
	size_t largest = heap_stats(test).largest;

	KUNIT_ASSERT_GE(test, largest, HEAP_SIZE - 128);
	KUNIT_ASSERT_NULL(test, tlsf_heap_alloc(heap_of(test), largest + 1));
	memset(heap_alloc(test, largest), 0xff, largest);
	ASSERT_LAYOUT(test, "U");
	KUNIT_ASSERT_EQ(test, heap_stats(test).largest, 0);
}

static void the_sizing_macro_is_enough_at_any_address(struct kunit *test)
{
	static const size_t size = TLSF_HEAP_SIZE(7, 41);
	u8 *mem = memory_of(test);

	for (size_t skew = 0; skew <= TLSF_GRAIN; skew++) {
		heap_restart(test, mem + skew, size);
		for (int i = 0; i < 7; i++)
			heap_alloc(test, 41);
		ASSERT_LAYOUT(test, "UUUUUUU");
	}
}

static void freeing_the_newest_block_rewinds(struct kunit *test)
{
	u8 *first = heap_alloc(test, 100), *second = heap_alloc(test, 100);

	heap_free(test, heap_alloc_aligned(test, 100, 1024));
	heap_free(test, second);
	heap_free(test, first);
	KUNIT_ASSERT_FALSE(test, heap_stats(test).promoted);
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, 5000), first);
}

static void any_other_free_promotes_until_a_reset(struct kunit *test)
{
	u8 *first = heap_alloc(test, 100), *second = heap_alloc(test, 100);

	heap_free(test, first);
	KUNIT_ASSERT_TRUE(test, heap_stats(test).promoted);
	heap_free(test, second);
	ASSERT_LAYOUT(test, "F");
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, 5000), first);
	KUNIT_ASSERT_TRUE(test, heap_stats(test).promoted);
	tlsf_heap_reset(heap_of(test));
	KUNIT_ASSERT_FALSE(test, heap_stats(test).promoted);
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, 1), first);
}

static void a_free_merges_with_both_neighbours(struct kunit *test)
{
	u8 *ptr[4];

	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 100);
	heap_free(test, ptr[0]);
	heap_free(test, ptr[2]);
	ASSERT_LAYOUT(test, "FUFUF");
	heap_free(test, ptr[1]);
	ASSERT_LAYOUT(test, "FUF");
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, 3 * TLSF_BLOCK_SIZE(100) - TLSF_HEADER), ptr[0]);
}

static void a_freed_block_serves_the_same_request(struct kunit *test)
{
	u8 *ptr = heap_alloc(test, 20001);

	heap_exhaust(test);
	heap_free(test, ptr);
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, 20001), ptr);
}

static void a_merged_block_serves_the_same_request(struct kunit *test)
{
	u8 *ptr[3];

	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 20001);
	KUNIT_ASSERT_TRUE(test, tlsf_heap_resize(heap_of(test), ptr[0], 20001 - TLSF_GRAIN));
	heap_exhaust(test);
	heap_free(test, ptr[1]);
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, 20001), ptr[1] - TLSF_GRAIN);
}

static void small_requests_soon_leave_the_remainder_for_a_smaller_hole(struct kunit *test)
{
	static const size_t sizes[] = { 40, 300 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		u8 *hole, *ptr = NULL;

		tlsf_heap_reset(heap_of(test));
		hole = heap_alloc(test, SZ_4K);
		heap_alloc(test, 1);
		heap_free(test, hole);
		for (int round = 0; round < 100 && ptr != hole; round++) {
			ptr = heap_alloc(test, sizes[i]);
			heap_free(test, ptr);
		}
		KUNIT_ASSERT_PTR_EQ(test, ptr, hole);
	}
}

static void a_heap_sized_for_equal_blocks_never_refuses_them(struct kunit *test)
{
	u8 *mem = memory_of(test), *ptr[40];
	u32 state = 0;

	for (size_t size = 1; size < 1600; size += size / 2 + 1) {
		heap_restart(test, mem, TLSF_HEAP_SIZE(ARRAY_SIZE(ptr), size));
		memset(ptr, 0, sizeof(ptr));
		for (int round = 0; round < 20; round++) {
			for (size_t i = 0; i < ARRAY_SIZE(ptr); i++)
				ptr[i] = ptr[i] ?: heap_alloc(test, size);
			for (size_t i = 0; i < ARRAY_SIZE(ptr); i++) {
				u8 **victim = &ptr[heap_random(&state) % ARRAY_SIZE(ptr)];

				heap_free(test, *victim);
				*victim = NULL;
			}
		}
	}
}

static void the_test_for_a_block_agrees_with_the_largest(struct kunit *test)
{
	u8 *ptr[2] = { heap_alloc(test, SZ_4K), heap_alloc(test, 1) };

	for (int step = 0; step < 2; step++) {
		size_t largest = heap_stats(test).largest + TLSF_HEADER;

		KUNIT_ASSERT_TRUE(test, tlsf_has_block(heap_of(test), largest));
		KUNIT_ASSERT_FALSE(test, tlsf_has_block(heap_of(test), largest + 1));
		heap_exhaust(test);
		heap_free(test, ptr[step]);
	}
}

static void a_few_blocks_of_the_own_list_are_tried(struct kunit *test)
{
	u8 *hidden = heap_hide(test, 1);

	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, HEAP_HIDDEN_SIZE), hidden);
}

static void a_search_tries_them_all(struct kunit *test)
{
	u8 *hidden = heap_hide(test, HEAP_MOST_DECOYS);

	KUNIT_ASSERT_NULL(test, tlsf_heap_alloc(heap_of(test), HEAP_HIDDEN_SIZE));
	KUNIT_ASSERT_NULL(test, tlsf_heap_search(heap_of(test), HEAP_HIDDEN_SIZE + 1, 1));
	KUNIT_ASSERT_PTR_EQ(test, tlsf_heap_search(heap_of(test), HEAP_HIDDEN_SIZE, 1),
			    (void *)hidden);
}

static void the_last_list_takes_all_larger_blocks(struct kunit *test)
{
	const u64 beyond = (u64)TLSF_SMALLEST_CLASS << (TLSF_CLASSES - 1);
	size_t size = min_t(u64, beyond, SZ_1G) / 4 * 5;
	u8 *ptr;

	if (beyond > SZ_1G)
		kunit_skip(test, "these settings have a class for every size");
	heap_restart(test, heap_map(test, size + SZ_4K), size + SZ_4K);
	ptr = heap_alloc(test, size);
	heap_exhaust(test);
	heap_free(test, ptr);
	KUNIT_ASSERT_GE(test, heap_stats(test).largest, size);
	KUNIT_ASSERT_NULL(test, tlsf_heap_alloc(heap_of(test), size + size / 4));
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, size / 5 * 4), ptr);
	ASSERT_LAYOUT(test, "UFU");
}

static void large_sizes_stay_apart_from_flags(struct kunit *test)
{
	static const size_t sizes[] = { 16 * SZ_1M, 16 * SZ_1M + 8, 32 * SZ_1M };
	static const char *const layouts[] = { "FUUF", "FUF", "F" };
	u8 *ptr[ARRAY_SIZE(sizes)];

	heap_restart(test, heap_map(test, 65 * SZ_1M), 65 * SZ_1M);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		ptr[i] = heap_alloc(test, sizes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		KUNIT_ASSERT_EQ(test, tlsf_heap_usable_size(heap_of(test), ptr[i]),
				TLSF_BLOCK_SIZE(sizes[i]) - TLSF_HEADER);
		heap_free(test, ptr[i]);
		ASSERT_LAYOUT(test, layouts[i]);
	}
}

static void the_peak_and_the_failures_outlive_a_reset(struct kunit *test)
{
	heap_free(test, heap_alloc(test, 1000));
	heap_alloc(test, 10);
	KUNIT_ASSERT_NULL(test, tlsf_heap_alloc(heap_of(test), HEAP_SIZE));
	tlsf_heap_reset(heap_of(test));
	KUNIT_ASSERT_EQ(test, heap_stats(test).peak_used, TLSF_BLOCK_SIZE(1000));
	KUNIT_ASSERT_EQ(test, heap_stats(test).failures, 1);
	heap_restart(test, memory_of(test), HEAP_SIZE);
	KUNIT_ASSERT_EQ(test, heap_stats(test).peak_used + heap_stats(test).failures, 0);
}

static void the_failures_stop_at_their_limit(struct kunit *test)
{
	heap_of(test)->failures = (u32)-2;
	for (int i = 0; i < 3; i++)
		KUNIT_ASSERT_NULL(test, tlsf_heap_alloc(heap_of(test), HEAP_SIZE));
	KUNIT_ASSERT_EQ(test, heap_stats(test).failures, (u32)-1);
}

static void each_status_has_a_name_of_its_own(struct kunit *test)
{
	for (int i = TLSF_OK; i <= TLSF_BAD_COUNTER; i++)
		for (int j = i + 1; j <= TLSF_BAD_COUNTER + 1; j++)
			KUNIT_ASSERT_NE(test, strcmp(tlsf_status_name(i), tlsf_status_name(j)), 0);
	KUNIT_ASSERT_STREQ(test, tlsf_status_name(TLSF_DOUBLE_FREE), "double-free");
	KUNIT_ASSERT_STREQ(test, tlsf_status_name(-1), "unknown");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(sizes_that_overflow_change_nothing),
	KUNIT_CASE(zero_sizes_and_bad_alignments_change_nothing),
	KUNIT_CASE(huge_requests_do_not_wrap),
	KUNIT_CASE(calloc_refuses_products_that_overflow),
	KUNIT_CASE(calloc_clears_the_usable_size_and_no_more),
	KUNIT_CASE(every_small_size_is_usable),
	KUNIT_CASE(a_used_block_costs_one_header),
	KUNIT_CASE(a_fresh_heap_serves_nearly_all_of_itself),
	KUNIT_CASE(the_sizing_macro_is_enough_at_any_address),
	KUNIT_CASE(freeing_the_newest_block_rewinds),
	KUNIT_CASE(any_other_free_promotes_until_a_reset),
	KUNIT_CASE(a_free_merges_with_both_neighbours),
	KUNIT_CASE(a_freed_block_serves_the_same_request),
	KUNIT_CASE(a_merged_block_serves_the_same_request),
	KUNIT_CASE(small_requests_soon_leave_the_remainder_for_a_smaller_hole),
	KUNIT_CASE(a_heap_sized_for_equal_blocks_never_refuses_them),
	KUNIT_CASE(the_test_for_a_block_agrees_with_the_largest),
	KUNIT_CASE(a_few_blocks_of_the_own_list_are_tried),
	KUNIT_CASE(a_search_tries_them_all),
	KUNIT_CASE(the_last_list_takes_all_larger_blocks),
	KUNIT_CASE(large_sizes_stay_apart_from_flags),
	KUNIT_CASE(the_peak_and_the_failures_outlive_a_reset),
	KUNIT_CASE(the_failures_stop_at_their_limit),
	KUNIT_CASE(each_status_has_a_name_of_its_own),
	{}
};

HEAP_SUITE(tlsf_heap_alloc, cases);

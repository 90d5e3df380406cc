// SPDX-License-Identifier: GPL-2.0
/* Allocating and freeing, requests that cannot be met, and the accounts of both. */
#include "fixture.h"

static void a_fresh_arena_is_all_free(struct kunit *test)
{
	struct tlsf_stats stats = arena_stats(arena_new(test, .size = SZ_64K));
	struct tlsf_stats wanted = {
		.capacity = SZ_64K,
		.peak_capacity = SZ_64K,
		.free = SZ_64K - stats.overhead,
		.overhead = stats.overhead,
		.largest = stats.free - ARENA_HEADER,
		.regions = 1,
		.locks = stats.locks,
		.metadata = stats.metadata,
	};

	KUNIT_EXPECT_MEMEQ(test, &stats, &wanted, sizeof(stats));
	KUNIT_EXPECT_GE(test, stats.largest, SZ_64K - 128);
	KUNIT_EXPECT_TRUE(test, stats.metadata >= SZ_4K && stats.metadata <= 24 * SZ_1K);
}

static void a_fresh_arena_serves_its_size_less_256(struct kunit *test)
{
	static const size_t sizes[] = { 257, 1000, SZ_4K, SZ_8K + 3, SZ_64K, SZ_1M + 1 };

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct tlsf_arena *arena = arena_new(test, .size = sizes[i],
						     .flags = arena_kind(test));

		KUNIT_EXPECT_NOT_NULL_MSG(test, tlsf_alloc(arena, sizes[i] - 256, GFP_ATOMIC),
					  "an arena of %zu", sizes[i]);
	}
}

static void the_largest_request_succeeds(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = arena_kind(test));
	void *holes[] = { arena_block(test, arena, 9000), arena_block(test, arena, 1),
			  arena_block(test, arena, 30000), arena_block(test, arena, 1) };
	size_t largest;

	tlsf_free(arena, holes[0]);
	tlsf_free(arena, holes[2]);
	KUNIT_EXPECT_GE(test, arena_stats(arena).largest, 30000 - 256);
	while ((largest = arena_stats(arena).largest))
		KUNIT_ASSERT_NOT_NULL(test, tlsf_alloc(arena, largest, GFP_ATOMIC));
}

static void every_small_size_is_usable_in_full(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = arena_kind(test));

	for (size_t size = 1; size <= 600; size++) {
		void *block = arena_block(test, arena, size);

		KUNIT_ASSERT_TRUE(test, IS_ALIGNED((unsigned long)block, 8));
		KUNIT_ASSERT_GE(test, tlsf_usable_size(arena, block), size);
		memset(block, 0xa7, tlsf_usable_size(arena, block));
		tlsf_free(arena, block);
	}
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 0);
}

static void impossible_requests_get_null(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .max_size = SZ_1M,
					     .flags = arena_kind(test));
	const size_t half = (size_t)2 << BITS_PER_LONG / 2;

	for (size_t k = 0; k <= 64; k++) {
		KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, SIZE_MAX - k, GFP_KERNEL));
		KUNIT_EXPECT_NULL(test, tlsf_alloc_aligned(arena, SIZE_MAX - k, 64, GFP_ATOMIC));
	}
	KUNIT_EXPECT_NULL(test, tlsf_calloc(arena, half, half, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_calloc(arena, SIZE_MAX / 2 + 2, 2, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_alloc_array(arena, SIZE_MAX / 2 + 2, 2, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, 0, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, SZ_1M, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_alloc_aligned(arena, 8, 0, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_alloc_aligned(arena, 8, 3, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_alloc_aligned(arena, 8, SIZE_MAX / 2 + 1, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_alloc_aligned(arena, SZ_1G, SZ_1G, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).allocs, 0);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).capacity, SZ_64K);
}

static void a_freed_block_serves_the_same_request_again(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = arena_kind(test));
	void *block = arena_block(test, arena, 20001);
	struct arena_chain rest = {};

	arena_fill(arena, &rest, SIZE_MAX, 500, GFP_KERNEL);
	arena_fill(arena, &rest, SIZE_MAX, 8, GFP_KERNEL);
	tlsf_free(arena, block);
	KUNIT_EXPECT_PTR_EQ(test, tlsf_alloc(arena, 20001, GFP_ATOMIC), block);
}

static void alignment_is_absolute(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_4M, .flags = arena_kind(test));

	for (size_t align = 1; align <= SZ_1M; align *= 2) {
		void *block = tlsf_alloc_aligned(arena, 100, align, GFP_ATOMIC);

		KUNIT_ASSERT_NOT_NULL(test, block);
		KUNIT_EXPECT_TRUE(test, IS_ALIGNED((unsigned long)block, align));
	}
}

static void a_strict_arena_keeps_exact_accounts(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = TLSF_ARENA_STRICT);
	void *first = arena_block(test, arena, 1000), *second = arena_block(test, arena, 2000);
	struct tlsf_stats stats;

	tlsf_free(arena, arena_block(test, arena, 4000));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).promoted, 0);
	tlsf_free(arena, first);
	tlsf_free(arena, NULL);
	stats = arena_stats(arena);
	KUNIT_EXPECT_EQ(test, tlsf_usable_size(arena, second), 2000);
	KUNIT_EXPECT_EQ(test, tlsf_usable_size(arena, NULL), 0);
	KUNIT_EXPECT_EQ(test, stats.used, 2000 + ARENA_HEADER);
	KUNIT_EXPECT_EQ(test, stats.peak_used, 7000 + 3 * ARENA_HEADER);
	KUNIT_EXPECT_EQ(test, stats.free, SZ_64K - stats.overhead - stats.used);
	KUNIT_EXPECT_EQ(test, stats.cached, 0);
	KUNIT_EXPECT_EQ(test, stats.allocs, 3);
	KUNIT_EXPECT_EQ(test, stats.frees, 2);
	KUNIT_EXPECT_EQ(test, stats.misuses, 0);
	KUNIT_EXPECT_EQ(test, stats.promoted, 1);
}

static void failures_are_counted_by_reason(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = TLSF_ARENA_STRICT);
	void *first = arena_block(test, arena, 20000), *second = arena_block(test, arena, 20000);

	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, 30000, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failed_full, 1);
	tlsf_free(arena, first);
	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, 30000, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failed_fragmented, 1);
	tlsf_free_potential(arena, second);
	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, 50000, GFP_ATOMIC));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failed_garbage, 1);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failures, 3);
}

static void injected_failures_come_at_every_nth_call(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = arena_kind(test));
	void *block = arena_block(test, arena, 64);

	tlsf_arena_fail_every(arena, 3);
	for (int i = 1; i <= 30; i++) {
		void *other = tlsf_alloc(arena, 64, GFP_KERNEL);

		KUNIT_EXPECT_EQ(test, !other, i % 3 == 0);
		tlsf_free(arena, other);
	}
	tlsf_arena_fail_every(arena, 1);
	KUNIT_EXPECT_NULL(test, tlsf_realloc(arena, block, 128, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_alloc_aligned(arena, 64, 64, GFP_KERNEL));
	tlsf_arena_fail_every(arena, 0);
	KUNIT_EXPECT_NOT_NULL(test, tlsf_realloc(arena, block, 128, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failed_injected, 12);
}

/* One fitting block lies behind more of its class than a bounded search tries. */
static void a_sleeping_caller_searches_every_free_block(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_1M, .flags = TLSF_ARENA_STRICT);
	void *holes[40];

	for (int i = 0; i < ARRAY_SIZE(holes); i++) {
		holes[i] = arena_block(test, arena, i ? SZ_16K : SZ_16K + 512);
		arena_block(test, arena, 1);
	}
	arena_block(test, arena, arena_stats(arena).largest);
	for (int i = 0; i < ARRAY_SIZE(holes); i++)
		tlsf_free(arena, holes[i]);
	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, SZ_16K + 512, GFP_ATOMIC));
	KUNIT_EXPECT_PTR_EQ(test, tlsf_alloc(arena, SZ_16K + 512, GFP_KERNEL), holes[0]);
}

static void *leave_scope(struct tlsf_arena *arena, bool keep)
{
	CLASS(tlsf_block, block)(arena, 100, GFP_KERNEL);

	return keep ? no_free_ptr(block.ptr) : NULL;
}

static void the_scope_guard_frees_unless_told_to_keep(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K);

	leave_scope(arena, false);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).frees, 1);
	KUNIT_EXPECT_GE(test, tlsf_usable_size(arena, leave_scope(arena, true)), 100);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).frees, 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_fresh_arena_is_all_free),
	ARENA_CASE_EACH_KIND(a_fresh_arena_serves_its_size_less_256),
	ARENA_CASE_EACH_KIND(the_largest_request_succeeds),
	ARENA_CASE_EACH_KIND(every_small_size_is_usable_in_full),
	ARENA_CASE_EACH_KIND(impossible_requests_get_null),
	ARENA_CASE_EACH_KIND(a_freed_block_serves_the_same_request_again),
	ARENA_CASE_EACH_KIND(alignment_is_absolute),
	KUNIT_CASE(a_strict_arena_keeps_exact_accounts),
	KUNIT_CASE(failures_are_counted_by_reason),
	ARENA_CASE_EACH_KIND(injected_failures_come_at_every_nth_call),
	KUNIT_CASE(a_sleeping_caller_searches_every_free_block),
	KUNIT_CASE(the_scope_guard_frees_unless_told_to_keep),
	{}
};

ARENA_SUITE(tlsf_arena_alloc, cases);

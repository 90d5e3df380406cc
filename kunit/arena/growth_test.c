// SPDX-License-Identifier: GPL-2.0
/* Growth: by callers that may sleep, and in the background for those that may not. */
#include <linux/sched/mm.h>

#include "fixture.h"

/* What the case's own thread has had from the page allocator. */
struct pages {
	struct task_struct *task;
	unsigned long calls;
	gfp_t allowed;		/* all that any of those calls was allowed */
};

static void page_allocated(void *data, struct page *page, unsigned int order, gfp_t gfp, int type)
{
	struct pages *pages = data;

	if (current == pages->task && in_task()) {
		pages->calls++;
		pages->allowed |= gfp;
	}
}

static struct pages *watch_pages(struct kunit *test)
{
	struct pages *pages = arena_memory(test, sizeof(*pages));

	arena_probe(test, "mm_page_alloc", page_allocated, pages);
	WRITE_ONCE(pages->task, current);
	return pages;
}

static void growth_is_geometric_and_ends_at_the_ceiling(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .max_size = 4000000,
					     .flags = arena_kind(test));
	struct arena_chain chain = {};
	struct tlsf_stats stats;

	arena_fill(arena, &chain, SIZE_MAX, 20000, GFP_KERNEL);
	stats = arena_stats(arena);
	KUNIT_EXPECT_EQ(test, stats.capacity, 4000000);
	KUNIT_EXPECT_EQ(test, stats.peak_capacity, stats.capacity);
	KUNIT_EXPECT_GE(test, chain.count, 4000000 / 20000 - 10);
	KUNIT_EXPECT_LE(test, stats.regions, 8);
	KUNIT_EXPECT_EQ(test, stats.failures, 1);
}

static void an_arena_without_a_ceiling_stays_as_it_is(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K);

	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, SZ_64K, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).grows, 0);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failed_full, 1);
}

static void small_empty_regions_make_way_for_a_large_one(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .max_size = SZ_1M);
	struct arena_chain chain = {};

	arena_fill(arena, &chain, SIZE_MAX, 5000, GFP_KERNEL);
	arena_empty(arena, &chain);
	KUNIT_EXPECT_NOT_NULL(test, tlsf_alloc(arena, SZ_1M - 256, GFP_KERNEL));
}

static void an_atomic_request_fails_at_once_and_succeeds_later(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .max_size = SZ_4M,
					     .flags = arena_kind(test));
	struct pages *pages = watch_pages(test);

	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, SZ_1M, GFP_ATOMIC));
	KUNIT_EXPECT_EQ(test, pages->calls, 0);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failed_reserve, 1);
	ARENA_EVENTUALLY(test, arena_stats(arena).grows);
	KUNIT_EXPECT_NOT_NULL(test, tlsf_alloc(arena, SZ_1M, GFP_ATOMIC));
}

static void an_arena_of_no_size_comes_to_serve_atomic_requests(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .max_size = SZ_1M, .flags = arena_kind(test));

	ARENA_EVENTUALLY(test, tlsf_alloc_aligned(arena, 100, SZ_128K, GFP_ATOMIC));
}

static void the_reserve_is_kept_ready_and_never_withheld(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_4K, .max_size = SZ_2M,
					     .reserve = SZ_128K);
	size_t largest;

	for (int i = 0; i < 8; i++) {
		ARENA_EVENTUALLY(test, arena_stats(arena).largest >= SZ_128K - ARENA_HEADER);
		KUNIT_ASSERT_NOT_NULL(test, tlsf_alloc(arena, SZ_128K - ARENA_HEADER, GFP_ATOMIC));
	}
	ARENA_EVENTUALLY(test, arena_stats(arena).capacity == SZ_2M);
	while ((largest = arena_stats(arena).largest))
		KUNIT_ASSERT_NOT_NULL(test, tlsf_alloc(arena, largest, GFP_ATOMIC));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failures, 0);
}

static void the_default_reserve_grows_an_arena_before_it_is_full(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_256K, .max_size = SZ_4M);

	KUNIT_ASSERT_NOT_NULL(test, tlsf_alloc(arena, SZ_256K - SZ_4K, GFP_ATOMIC));
	ARENA_EVENTUALLY(test, arena_stats(arena).grows);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failures, 0);
}

static void growth_honours_noio_and_nofs(struct kunit *test)
{
	static const gfp_t masks[] = { GFP_NOIO, GFP_NOFS };
	struct tlsf_arena *arena = arena_new(test, .max_size = SZ_64M);
	struct pages *pages = watch_pages(test);

	for (int i = 0; i < ARRAY_SIZE(masks); i++) {
		*pages = (struct pages){ current };
		KUNIT_EXPECT_NOT_NULL(test, tlsf_alloc(arena, SZ_1M << 3 * i, masks[i]));
		KUNIT_EXPECT_GT(test, pages->calls, 0);
		KUNIT_EXPECT_FALSE(test, pages->allowed & ~masks[i] & (__GFP_IO | __GFP_FS));
	}
}

static void reclaim_does_not_grow_an_arena_itself(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .max_size = SZ_1M);
	unsigned int saved = memalloc_noreclaim_save();
	void *block = tlsf_alloc(arena, 100, GFP_KERNEL);

	memalloc_noreclaim_restore(saved);
	KUNIT_EXPECT_NULL(test, block);
	ARENA_EVENTUALLY(test, arena_stats(arena).grows);
}

/* Were the OOM killer woken, the kernel's log would fail the run. */
static void more_than_the_machine_has_is_refused(struct kunit *test)
{
	size_t size = min_t(u64, (u64)totalram_pages() << PAGE_SHIFT, SIZE_MAX);
	struct tlsf_arena_config config = { .name = "kunit-vast", .size = size };
	struct tlsf_arena *arena = arena_new(test, .max_size = SIZE_MAX);

	KUNIT_EXPECT_EQ(test, PTR_ERR_OR_ZERO(tlsf_arena_create(&config)), -ENOMEM);
	config.size = SIZE_MAX;
	KUNIT_EXPECT_EQ(test, PTR_ERR_OR_ZERO(tlsf_arena_create(&config)), -ENOMEM);
	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, size, GFP_KERNEL));
	KUNIT_EXPECT_NOT_NULL(test, tlsf_alloc(arena, 100, GFP_KERNEL));
}

static struct kunit_case cases[] = {
	ARENA_CASE_EACH_KIND(growth_is_geometric_and_ends_at_the_ceiling),
	KUNIT_CASE(an_arena_without_a_ceiling_stays_as_it_is),
	KUNIT_CASE(small_empty_regions_make_way_for_a_large_one),
	ARENA_CASE_EACH_KIND(an_atomic_request_fails_at_once_and_succeeds_later),
	ARENA_CASE_EACH_KIND(an_arena_of_no_size_comes_to_serve_atomic_requests),
	KUNIT_CASE(the_reserve_is_kept_ready_and_never_withheld),
	KUNIT_CASE(the_default_reserve_grows_an_arena_before_it_is_full),
	KUNIT_CASE(growth_honours_noio_and_nofs),
	KUNIT_CASE(reclaim_does_not_grow_an_arena_itself),
	KUNIT_CASE(more_than_the_machine_has_is_refused),
	{}
};

ARENA_SUITE(tlsf_arena_growth, cases);

// SPDX-License-Identifier: GPL-2.0
/* What a pool promises of its spans and ranges, and what it refuses. */
#include <kunit/device.h>

#include "pool_fixture.h"

#define MAX_RANGES SZ_4K

/* Allocates until the pool refuses, and frees it all. Returns how many ranges that was. */
static size_t count_room(struct kunit *test, struct tlsf_pool *pool, size_t size, size_t align,
			 gfp_t gfp)
{
	unsigned long *starts = arena_memory(test, (MAX_RANGES + 1) * sizeof(*starts));
	struct tlsf_range range;
	size_t count = 0;

	while (count <= MAX_RANGES && !tlsf_pool_alloc(pool, size, align, gfp, &range))
		starts[count++] = range.start;
	for (size_t i = 0; i < count; i++)
		tlsf_pool_free(pool, starts[i]);
	return count;
}

/* So small a pool has no caches, which would keep granules from the other CPU. */
static void every_page_is_usable(struct kunit *test)
{
	struct tlsf_pool *pool = pool_of_size(test, SZ_4K, SZ_256K, arena_kind(test));

	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		arena_pin(test, cpu);
		KUNIT_EXPECT_EQ(test, count_room(test, pool, SZ_4K, 0, GFP_ATOMIC), 64);
		KUNIT_EXPECT_EQ(test, count_room(test, pool, SZ_64K, SZ_64K, GFP_ATOMIC), 4);
		KUNIT_EXPECT_EQ(test, count_room(test, pool, SZ_256K, SZ_256K, GFP_ATOMIC), 1);
	}
	KUNIT_EXPECT_EQ(test, pool_stats(pool).peak_used, SZ_256K);
	KUNIT_EXPECT_EQ(test, pool_stats(pool).largest, SZ_256K);
	KUNIT_EXPECT_EQ(test, pool_stats(pool).overhead, 0);
}

/* What the caches hold may lie anywhere, so only single granules are sure to fill every gap. */
static void every_granule_is_usable_despite_caches(struct kunit *test)
{
	static const size_t sizes[] = { 64, 192, 4096, 4160, 4288, SZ_64K };
	struct tlsf_pool *pool = pool_of_size(test, 64, SZ_256K, 0);

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		arena_pin(test, 0);
		tlsf_pool_trim(pool);
		KUNIT_EXPECT_EQ(test, count_room(test, pool, sizes[i], 0, GFP_ATOMIC),
				SZ_256K / sizes[i]);
		arena_pin(test, 1);
		KUNIT_EXPECT_EQ(test, count_room(test, pool, 1, 0, GFP_KERNEL), SZ_256K / 64);
	}
	KUNIT_EXPECT_EQ(test, count_room(test, pool, SZ_256K, SZ_256K, GFP_KERNEL), 1);
}

static void most_calls_take_no_lock(struct kunit *test)
{
	struct tlsf_pool *pool = pool_of_size(test, 64, SZ_1M, 0);

	arena_pin(test, 0);
	for (int i = 0; i < 1000; i++)
		tlsf_pool_free(pool, pool_range(test, pool, 64 << i % 6, 0, GFP_ATOMIC).start);
	KUNIT_EXPECT_LT(test, pool_stats(pool).locks, 50);
}

static void alignment_is_the_device_s(struct kunit *test)
{
	struct tlsf_pool *pool = pool_new(test, .granule = SZ_4K);
	struct tlsf_range range;

	KUNIT_ASSERT_EQ(test, tlsf_pool_add(pool, POOL_START, SZ_16M - SZ_8K, SZ_32K), 0);
	KUNIT_EXPECT_EQ(test, tlsf_pool_alloc(pool, 1, SZ_32M, GFP_KERNEL, &range), -ENOMEM);
	range = pool_range(test, pool, 1, SZ_16M, GFP_KERNEL);
	KUNIT_EXPECT_EQ(test, range.dma, SZ_16M);
	KUNIT_EXPECT_EQ(test, range.start, POOL_START + SZ_8K);
}

/* Where a shadow lies is left to chance, and must never give a span an alignment. */
static void no_span_seems_more_aligned_than_it_is(struct kunit *test)
{
	struct tlsf_pool *pool = pool_new(test, .granule = 1);

	for (unsigned long i = 0; i < 64; i++)
		KUNIT_ASSERT_EQ(test, tlsf_pool_add(pool, 4 * i, (2 * i + 1) << i % 16, 1), 0);
	for (unsigned int order = 0; order <= 12; order++)
		KUNIT_EXPECT_EQ(test, count_room(test, pool, 1, BIT(order), GFP_KERNEL),
				64 - 4 * order);
	KUNIT_EXPECT_EQ(test, count_room(test, pool, 1, SZ_64K, GFP_KERNEL), 0);
}

#if BITS_PER_LONG == 64
static void ranges_and_alignments_pass_4g(struct kunit *test)
{
	struct tlsf_pool *pool = pool_new(test, .granule = SZ_2M);
	struct tlsf_range range;

	KUNIT_ASSERT_EQ(test, tlsf_pool_add(pool, 0, SZ_1T + SZ_8G, 4 * SZ_16G), 0);
	range = pool_range(test, pool, 4 * SZ_16G - 1, 0, GFP_ATOMIC);
	KUNIT_EXPECT_EQ(test, range.size, 4 * SZ_16G);
	KUNIT_EXPECT_EQ(test, pool_stats(pool).used, 4 * SZ_16G);
	tlsf_pool_free(pool, range.start);
	KUNIT_EXPECT_EQ(test, count_room(test, pool, SZ_16G, SZ_16G, GFP_KERNEL), 3);
	KUNIT_EXPECT_EQ(test, tlsf_pool_add(pool, SZ_1T, 0, SZ_64T + SZ_2M), -E2BIG);
}
#endif

static void metadata_is_32_bytes_a_granule(struct kunit *test)
{
	struct tlsf_pool *pool = pool_new(test, .granule = 64, .flags = TLSF_ARENA_STRICT);
	u64 empty = pool_stats(pool).metadata;

	KUNIT_ASSERT_EQ(test, tlsf_pool_add(pool, 0, 0, SZ_16M), 0);
	KUNIT_EXPECT_GE(test, pool_stats(pool).metadata - empty, SZ_16M / 64 * 32);
	KUNIT_EXPECT_LE(test, pool_stats(pool).metadata - empty,
			SZ_16M / 64 * 32 + PAGE_SIZE + SZ_1K);
	KUNIT_ASSERT_EQ(test, tlsf_pool_remove(pool, 0), 0);
	KUNIT_EXPECT_EQ(test, pool_stats(pool).metadata, empty);
}

static void bad_configurations_are_refused(struct kunit *test)
{
	static const struct tlsf_pool_config configs[] = {
		{ .granule = 64 },
		{ "bad name", 64 },
		{ "bad", 0 },
		{ "bad", 48 },
		{ "bad", 64, .size = SZ_4K },
		{ "bad", 64, .max_size = SZ_4K },
		{ "bad", 64, .reserve = 64 },
		{ "bad", 64, .flags = TLSF_ARENA_ZERO },
		{ "bad", 64, .flags = TLSF_ARENA_DMA },
		{ "bad", 64, .flags = TLSF_ARENA_NODE },
		{ "bad", 64, .flags = TLSF_ARENA_USER },
		{ "bad", 64, .flags = BIT(31) },
	};

	for (int i = 0; i < ARRAY_SIZE(configs); i++)
		KUNIT_EXPECT_EQ_MSG(test, PTR_ERR(tlsf_pool_create(&configs[i])), -EINVAL, "at %d",
				    i);
	KUNIT_EXPECT_EQ(test, PTR_ERR(tlsf_pool_create(NULL)), -EINVAL);
	tlsf_pool_destroy(NULL);
	tlsf_pool_destroy(ERR_PTR(-EINVAL));
}

static void names_are_shared_with_arenas(struct kunit *test)
{
	const struct tlsf_pool_config pool = { "kunit-an-arena", 1 };
	const struct tlsf_arena_config arena = { "kunit-a-pool" };

	arena_new(test, .name = pool.name);
	pool_new(test, .name = arena.name, .granule = 1);
	KUNIT_EXPECT_EQ(test, PTR_ERR(tlsf_pool_create(&pool)), -EEXIST);
	KUNIT_EXPECT_EQ(test, PTR_ERR(tlsf_arena_create(&arena)), -EEXIST);
}

static void bad_spans_are_refused(struct kunit *test)
{
	static const struct tlsf_range spans[] = {
		{ 0, 0, 0 },
		{ 32, 0, 64 },
		{ 0, 32, 64 },
		{ 0, 0, 96 },
		{ -64UL, 0, 128 },
		{ 0, (dma_addr_t)-64, 128 },
		{ POOL_START, 0, SZ_4K },
		{ POOL_START - 64, 0, 128 },
		{ POOL_START + 64, 0, 64 },
		{ POOL_START + SZ_4K - 64, 0, 128 },
		{ POOL_START - 64, 0, SZ_8K },
	};
	struct tlsf_pool *pool = pool_of_size(test, 64, SZ_4K, 0);
	struct tlsf_stats before = pool_stats(pool), after;

	for (const struct tlsf_range *span = spans; span < spans + ARRAY_SIZE(spans); span++)
		KUNIT_EXPECT_EQ_MSG(test, tlsf_pool_add(pool, span->start, span->dma, span->size),
				    -EINVAL, "at %td", span - spans);
	KUNIT_EXPECT_EQ(test, tlsf_pool_remove(pool, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, tlsf_pool_remove(pool, POOL_START + 64), -EINVAL);
	after = pool_stats(pool);
	KUNIT_EXPECT_MEMEQ(test, &before, &after, sizeof(before));
}

static void bad_requests_are_refused(struct kunit *test)
{
	struct tlsf_pool *pool = pool_of_size(test, 64, SZ_256K, arena_kind(test));
	struct tlsf_range range = {};
	dma_addr_t dma;

	tlsf_pool_free(pool, pool_range(test, pool, 64, 0, GFP_KERNEL).start);
	KUNIT_EXPECT_EQ(test, tlsf_pool_alloc(pool, 0, 0, GFP_KERNEL, &range), -EINVAL);
	KUNIT_EXPECT_EQ(test, tlsf_pool_alloc(pool, 64, 24, GFP_KERNEL, &range), -EINVAL);
	KUNIT_EXPECT_EQ(test, tlsf_pool_alloc(pool, 64, 192, GFP_KERNEL, &range), -EINVAL);
	KUNIT_EXPECT_EQ(test, tlsf_pool_alloc(pool, 64, SZ_256M, GFP_KERNEL, &range), -EINVAL);
	KUNIT_EXPECT_EQ(test, tlsf_pool_alloc(pool, 64, 0, GFP_KERNEL | __GFP_ZERO, &range),
			-EINVAL);
	KUNIT_EXPECT_EQ(test, tlsf_pool_alloc(pool, 64, 0, GFP_KERNEL | GFP_DMA, &range), -EINVAL);
	KUNIT_EXPECT_NULL(test, tlsf_dma_alloc(pool, 64, GFP_KERNEL, &dma));
	KUNIT_EXPECT_EQ(test, pool_stats(pool).misuses, 6);

	KUNIT_EXPECT_EQ(test, tlsf_pool_alloc(pool, SZ_256K + 1, 0, GFP_KERNEL, &range), -ENOMEM);
	KUNIT_EXPECT_EQ(test, tlsf_pool_alloc(pool, SIZE_MAX, 0, GFP_ATOMIC, &range), -ENOMEM);
	tlsf_pool_fail_every(pool, 1);
	KUNIT_EXPECT_EQ(test, tlsf_pool_alloc(pool, 64, 0, GFP_KERNEL, &range), -ENOMEM);
	KUNIT_EXPECT_EQ(test, pool_stats(pool).failures, 3);
	KUNIT_EXPECT_EQ(test, pool_stats(pool).allocs, 1);
	KUNIT_EXPECT_EQ(test, range.size, 0);
}

static void reset_drops_every_range(struct kunit *test)
{
	struct tlsf_pool *pool = pool_of_size(test, 64, SZ_256K, arena_kind(test));
	struct tlsf_range range;

	for (int i = 0; i < 10; i++)
		range = pool_range(test, pool, 1000, 0, GFP_ATOMIC);
	tlsf_pool_reset(pool);
	tlsf_pool_free(pool, range.start);
	KUNIT_EXPECT_EQ(test, pool_stats(pool).misuses, 1);
	KUNIT_EXPECT_EQ(test, count_room(test, pool, SZ_256K, 0, GFP_ATOMIC), 1);
}

static void a_live_range_outlasts_its_pool(struct kunit *test)
{
	struct tlsf_pool *pool = pool_new(test, .name = "kunit-dying-pool", .granule = 64);
	struct tlsf_range range, late;

	KUNIT_ASSERT_EQ(test, tlsf_pool_add(pool, 0, 0, SZ_64K), 0);
	range = pool_range(test, pool, 100, 0, GFP_KERNEL);
	KUNIT_ASSERT_EQ(test, tlsf_pool_add(pool, POOL_START, 0, SZ_64K), 0);
	pool_disown(test, pool);
	tlsf_pool_destroy(pool);

	pool_new(test, .name = "kunit-dying-pool", .granule = 64);
	KUNIT_EXPECT_EQ(test, tlsf_pool_alloc(pool, 64, 0, GFP_KERNEL, &late), -EINVAL);
	KUNIT_EXPECT_FALSE(test, tlsf_pool_contains(pool, POOL_START));
	KUNIT_EXPECT_EQ(test, pool_stats(pool).used, 128);
	tlsf_pool_free(pool, range.start);
}

static void a_managed_pool_ends_with_its_device(struct kunit *test)
{
	const struct tlsf_pool_config named = { "kunit-pool-device", 64 }, nameless = { NULL, 64 };
	const struct tlsf_arena_config arena = { .size = SZ_4K };
	struct device *dev = kunit_device_register(test, named.name);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, devm_tlsf_pool_create(dev, &named));
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, devm_tlsf_pool_create(dev, &nameless));
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, devm_tlsf_pool_create(dev, &nameless));
	KUNIT_EXPECT_EQ(test, PTR_ERR(devm_tlsf_pool_create(dev, &named)), -EEXIST);
	KUNIT_EXPECT_NOT_ERR_OR_NULL(test, devm_tlsf_arena_create(dev, &arena));
	KUNIT_EXPECT_EQ(test, PTR_ERR(devm_tlsf_arena_create(dev, &arena)), -EEXIST);
	kunit_device_unregister(test, dev);
	pool_from(test, named);
}

static struct kunit_case cases[] = {
	POOL_CASE_EACH_KIND(every_page_is_usable),
	KUNIT_CASE(every_granule_is_usable_despite_caches),
	KUNIT_CASE(most_calls_take_no_lock),
	KUNIT_CASE(alignment_is_the_device_s),
	KUNIT_CASE(no_span_seems_more_aligned_than_it_is),
#if BITS_PER_LONG == 64
	KUNIT_CASE(ranges_and_alignments_pass_4g),
#endif
	KUNIT_CASE(metadata_is_32_bytes_a_granule),
	KUNIT_CASE(bad_configurations_are_refused),
	KUNIT_CASE(names_are_shared_with_arenas),
	KUNIT_CASE(bad_spans_are_refused),
	POOL_CASE_EACH_KIND(bad_requests_are_refused),
	POOL_CASE_EACH_KIND(reset_drops_every_range),
	KUNIT_CASE(a_live_range_outlasts_its_pool),
	KUNIT_CASE(a_managed_pool_ends_with_its_device),
	{}
};

ARENA_SUITE(tlsf_pool, cases);

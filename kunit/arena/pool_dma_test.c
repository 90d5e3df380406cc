// SPDX-License-Identifier: GPL-2.0
/* DMA pools: their coherent memory, and how it grows and shrinks. */
#include <kunit/device.h>
#include <linux/dma-mapping.h>

#include "pool_fixture.h"

/* As arena_fill(). The device has no IOMMU, so its addresses are physical ones. */
static void fill(struct kunit *test, struct tlsf_pool *pool, struct arena_chain *chain,
		 size_t count, size_t size, gfp_t gfp)
{
	dma_addr_t dma;
	void **buffer;

	while (chain->count < count && (buffer = tlsf_dma_alloc(pool, size, gfp, &dma))) {
		KUNIT_EXPECT_EQ(test, dma,
				page_to_phys(arena_page_of(buffer)) + offset_in_page(buffer));
		*buffer = chain->last;
		chain->last = buffer;
		chain->count++;
	}
}

static void empty(struct tlsf_pool *pool, struct arena_chain *chain)
{
	for (; chain->count; chain->count--) {
		void **buffer = chain->last;

		chain->last = *buffer;
		tlsf_dma_free(pool, buffer);
	}
}

static void grows_to_its_ceiling_and_shrinks(struct kunit *test)
{
	for (size_t granule = 8; granule <= SZ_64K; granule *= 8) {
		size_t size = max_t(size_t, granule, SZ_1K);
		struct device *dev = dma_device(test);
		struct arena_chain chain = {};
		struct tlsf_pool *pool = devm_tlsf_dma_pool_create(dev, &(struct tlsf_pool_config){
			.granule = granule, .size = SZ_64K, .max_size = SZ_512K + SZ_64K });

		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pool);
		KUNIT_EXPECT_EQ(test, pool_stats(pool).capacity, SZ_64K);
		fill(test, pool, &chain, SIZE_MAX, size, GFP_KERNEL);
		KUNIT_EXPECT_EQ(test, chain.count * size, SZ_512K + SZ_64K);
		KUNIT_EXPECT_EQ(test, pool_stats(pool).peak_capacity, SZ_512K + SZ_64K);
		empty(pool, &chain);
		tlsf_pool_trim(pool);
		KUNIT_EXPECT_EQ(test, pool_stats(pool).capacity, SZ_64K);
		KUNIT_EXPECT_EQ(test, tlsf_pool_verify(pool), 0);
		kunit_device_unregister(test, dev);
	}
}

static void the_worker_keeps_the_reserve(struct kunit *test)
{
	struct tlsf_pool *pool = dma_pool_new(test, .granule = 64, .size = SZ_16K,
					      .max_size = SZ_2M, .reserve = SZ_32K);
	struct arena_chain chain = {};

	for (int round = 1; round <= 8; round++) {
		ARENA_EVENTUALLY(test, pool_stats(pool).largest >= SZ_32K);
		fill(test, pool, &chain, round * 16, 1500, GFP_ATOMIC);
	}
	KUNIT_EXPECT_EQ(test, pool_stats(pool).failures, 0);
	empty(pool, &chain);
}

static bool burst_fits(struct kunit *test, struct tlsf_pool *pool)
{
	struct arena_chain chain = {};
	bool fits;

	fill(test, pool, &chain, 300, 1500, GFP_ATOMIC);
	fits = chain.count == 300;
	empty(pool, &chain);
	return fits;
}

static void a_burst_that_recurs_stops_failing(struct kunit *test)
{
	struct tlsf_pool *pool =
		dma_pool_new(test, .granule = 64, .size = SZ_64K, .max_size = SZ_4M);

	ARENA_EVENTUALLY(test, burst_fits(test, pool));
}

/* Fills the pool's only page, frees it, and says what the next holder finds. */
static u8 *reused_page(struct kunit *test, struct tlsf_pool *pool, gfp_t gfp)
{
	u8 *page = (u8 *)pool_range(test, pool, PAGE_SIZE, 0, GFP_KERNEL).start;
	dma_addr_t dma;

	memset(page, 0xa7, PAGE_SIZE);
	tlsf_dma_free(pool, page);
	KUNIT_EXPECT_NULL(test, memchr_inv(page, 0xa7, PAGE_SIZE));
	KUNIT_ASSERT_PTR_EQ(test, tlsf_dma_alloc(pool, PAGE_SIZE - 1, gfp, &dma), page);
	tlsf_dma_free(pool, page);
	return page;
}

static void memory_is_cleared_only_when_asked(struct kunit *test)
{
	struct tlsf_pool *pool = dma_pool_new(test, .granule = 64, .size = PAGE_SIZE,
					      .flags = arena_kind(test));
	u8 left = want_init_on_alloc(GFP_KERNEL) ? 0 : 0xa7;

	KUNIT_EXPECT_NULL(test, memchr_inv(reused_page(test, pool, GFP_KERNEL), left, PAGE_SIZE));
	KUNIT_EXPECT_NULL(test, memchr_inv(reused_page(test, pool, __GFP_ZERO), 0, PAGE_SIZE));
}

static void cached_buffers_are_cleared_too(struct kunit *test)
{
	struct tlsf_pool *pool = dma_pool_new(test, .granule = 64, .size = SZ_256K,
					      .flags = TLSF_ARENA_ZERO);
	dma_addr_t dma;

	for (int i = 0; i < 20; i++) {
		u8 *buffer = i % 2 ? tlsf_dma_alloc(pool, 100, GFP_ATOMIC, &dma) :
				     (u8 *)pool_range(test, pool, 100, 0, GFP_ATOMIC).start;

		KUNIT_ASSERT_NOT_NULL(test, buffer);
		KUNIT_EXPECT_NULL(test, memchr_inv(buffer, 0, 128));
		memset(buffer, 0xa7, 128);
		tlsf_dma_free(pool, buffer);
	}
}

static void bad_arguments_are_refused(struct kunit *test)
{
	static const struct tlsf_pool_config configs[] = {
		{ .granule = 64 },
		{ .granule = 64, .size = SZ_64K, .max_size = SZ_4K },
		{ .granule = 64, .size = SZ_64K, .reserve = SZ_1M },
		{ .granule = SZ_1G, .max_size = SZ_1G },
		{ .granule = 64, .size = SZ_64K, .flags = TLSF_ARENA_USER },
	};
	struct tlsf_pool_config good = { .granule = 64, .size = SZ_64K };
	struct device *dev = dma_device(test);
	struct tlsf_pool *pool;
	dma_addr_t dma;
	void *buffer;

	for (int i = 0; i < ARRAY_SIZE(configs); i++)
		KUNIT_EXPECT_EQ(test, PTR_ERR(devm_tlsf_dma_pool_create(dev, &configs[i])),
				-EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(devm_tlsf_dma_pool_create(NULL, &good)), -EINVAL);
	pool = devm_tlsf_dma_pool_create(dev, &good);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pool);
	KUNIT_EXPECT_NULL(test, tlsf_dma_alloc(pool, 0, GFP_KERNEL, &dma));
	KUNIT_EXPECT_EQ(test, tlsf_pool_add(pool, 0, 0, SZ_4K), -EINVAL);
	buffer = tlsf_dma_alloc(pool, SZ_64K, GFP_KERNEL, &dma);
	tlsf_dma_free(pool, NULL);
	tlsf_dma_free(pool, buffer);
	KUNIT_EXPECT_EQ(test, tlsf_pool_remove(pool, (unsigned long)buffer), -EINVAL);
	KUNIT_EXPECT_EQ(test, pool_stats(pool).misuses, 0);
	tlsf_dma_free(pool, buffer);
	KUNIT_EXPECT_EQ(test, pool_stats(pool).misuses, 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(grows_to_its_ceiling_and_shrinks),
	KUNIT_CASE(the_worker_keeps_the_reserve),
	KUNIT_CASE(a_burst_that_recurs_stops_failing),
	POOL_CASE_EACH_KIND(memory_is_cleared_only_when_asked),
	KUNIT_CASE(cached_buffers_are_cleared_too),
	KUNIT_CASE(bad_arguments_are_refused),
	{}
};

ARENA_SUITE(tlsf_pool_dma, cases);

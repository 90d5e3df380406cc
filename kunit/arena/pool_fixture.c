// SPDX-License-Identifier: GPL-2.0
/* Pools and ranges that last as long as a case. */
#include <kunit/device.h>
#include <kunit/resource.h>
#include <kunit/test-bug.h>
#include <linux/dma-mapping.h>

#include "pool_fixture.h"

const struct arena_kind pool_kinds[] = {
	{ "plain", 0 },
	{ "strict", TLSF_ARENA_STRICT },
	{ "debug", TLSF_ARENA_DEBUG },
};

static void end_pool(void *pool)
{
	if (tlsf_pool_verify(pool))
		kunit_fail_current_test("the case left its pool corrupt");
	tlsf_pool_reset(pool);
	tlsf_pool_destroy(pool);
}

struct tlsf_pool *pool_from(struct kunit *test, struct tlsf_pool_config config)
{
	static unsigned int made;
	char name[TLSF_ARENA_NAME_MAX + 1];
	struct tlsf_pool *pool;

	snprintf(name, sizeof(name), "kunit-pool-%u", made++);
	config.name = config.name ?: name;
	pool = tlsf_pool_create(&config);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pool);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, end_pool, pool), 0);
	return pool;
}

struct tlsf_pool *pool_of_size(struct kunit *test, size_t granule, size_t size, unsigned int flags)
{
	struct tlsf_pool *pool = pool_new(test, .granule = granule, .flags = flags);

	KUNIT_ASSERT_EQ(test, tlsf_pool_add(pool, POOL_START, POOL_START, size), 0);
	return pool;
}

void pool_disown(struct kunit *test, struct tlsf_pool *pool)
{
	kunit_remove_action(test, end_pool, pool);
}

struct tlsf_stats pool_stats(struct tlsf_pool *pool)
{
	struct tlsf_stats stats;

	tlsf_pool_stats(pool, &stats);
	return stats;
}

struct tlsf_range pool_range(struct kunit *test, struct tlsf_pool *pool, size_t size, size_t align,
			     gfp_t gfp)
{
	struct tlsf_range range;

	KUNIT_ASSERT_EQ_MSG(test, tlsf_pool_alloc(pool, size, align, gfp, &range), 0,
			    "no range of %zu bytes at a multiple of %zu", size, align);
	return range;
}

struct device *dma_device(struct kunit *test)
{
	struct device *dev = kunit_device_register(test, test->name);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
	KUNIT_ASSERT_EQ(test, dma_coerce_mask_and_coherent(dev, DMA_BIT_MASK(32)), 0);
	return dev;
}

struct tlsf_pool *dma_pool_from(struct kunit *test, struct tlsf_pool_config config)
{
	struct tlsf_pool *pool = devm_tlsf_dma_pool_create(dma_device(test), &config);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pool);
	return pool;
}

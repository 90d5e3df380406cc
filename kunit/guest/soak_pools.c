// SPDX-License-Identifier: GPL-2.0
/* As soak_blocks.c, for a pool whose spans come and go, and for a DMA pool that grows. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/platform_device.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "soak.h"

#define SPAN		SZ_256K
#define POOL_SLOTS	256

/* A pool keeps nothing in its memory, so all of a range is ours to fill. */
struct range_data {
	u32 size;
	u8 fill;
	u8 data[];
};

static struct soak_pool {
	struct tlsf_pool_config config;
	struct tlsf_pool *pool;
	atomic_long_t allocs, failures;
	struct range_data *slots[POOL_SLOTS];
} pools[] = {
	{ { "soak-pool", 64 } },
	{ { "soak-dma-pool", 32, SZ_64K, SZ_8M } },
};

static struct platform_device *device;
static void *spans;

static void free_range(struct soak_pool *sp, struct range_data *range)
{
	if (!range)
		return;
	if (memchr_inv(range->data, range->fill, range->size - offsetof(struct range_data, data)))
		atomic_inc(&soak_faults);
	tlsf_pool_free(sp->pool, (unsigned long)range);
}

static struct range_data *alloc_range(struct soak_pool *sp, struct rnd_state *random, gfp_t gfp)
{
	size_t size = 1 + soak_below(random, 32U << soak_below(random, 9));
	size_t align = soak_below(random, 8) ? 1 : 64 << soak_below(random, 6);
	struct range_data *data;
	struct tlsf_range range;

	if (tlsf_pool_alloc(sp->pool, size, align, gfp, &range)) {
		atomic_long_inc(&sp->failures);
		return NULL;
	}
	atomic_long_inc(&sp->allocs);
	if (range.size < size || !IS_ALIGNED(range.dma, align) ||
	    !tlsf_pool_contains(sp->pool, range.start + range.size - 1))
		atomic_inc(&soak_faults);
	data = (void *)range.start;
	data->size = range.size;
	data->fill = prandom_u32_state(random);
	memset(data->data, data->fill, range.size - offsetof(struct range_data, data));
	return data;
}

void soak_pool_step(struct rnd_state *random, gfp_t gfp)
{
	struct soak_pool *sp = &pools[soak_below(random, ARRAY_SIZE(pools))];
	unsigned int open = READ_ONCE(soak_open_slots) * POOL_SLOTS / SOAK_SLOTS;

	free_range(sp, xchg(&sp->slots[soak_below(random, open)], alloc_range(sp, random, gfp)));
}

static void drain(struct soak_pool *sp)
{
	for (int i = 0; i < POOL_SLOTS; i++)
		free_range(sp, xchg(&sp->slots[i], NULL));
}

static int add_span(unsigned int index)
{
	return tlsf_pool_add(pools[0].pool, (unsigned long)spans + index * SPAN, index * SPAN,
			     SPAN);
}

/* The second span goes, if no range has come into it since the pool was drained, and returns. */
void soak_cycle_span(unsigned long round)
{
	int err;

	drain(&pools[round % ARRAY_SIZE(pools)]);
	err = tlsf_pool_remove(pools[0].pool, (unsigned long)spans + SPAN);
	msleep_interruptible(500);
	if (err ? err != -EBUSY : add_span(1))
		atomic_inc(&soak_faults);
	if (tlsf_pool_verify(pools[round % ARRAY_SIZE(pools)].pool))
		atomic_inc(&soak_faults);
}

/* If it fails, soak_pools_end() must still be called. */
int soak_pools_begin(void)
{
	spans = vmalloc(2 * SPAN);
	device = platform_device_register_simple(KBUILD_MODNAME, PLATFORM_DEVID_NONE, NULL, 0);
	if (!spans || IS_ERR(device) || dma_set_coherent_mask(&device->dev, DMA_BIT_MASK(64)))
		return -ENOMEM;
	pools[0].pool = devm_tlsf_pool_create(&device->dev, &pools[0].config);
	pools[1].pool = devm_tlsf_dma_pool_create(&device->dev, &pools[1].config);
	return PTR_ERR_OR_ZERO(pools[0].pool) ?: PTR_ERR_OR_ZERO(pools[1].pool) ?: add_span(0) ?:
	       add_span(1);
}

static bool adds_up(struct soak_pool *sp)
{
	u64 allocs = atomic_long_read(&sp->allocs), failures = atomic_long_read(&sp->failures);
	struct tlsf_stats stats;

	drain(sp);
	tlsf_pool_trim(sp->pool);
	tlsf_pool_stats(sp->pool, &stats);
	pr_info("%s: allocs %llu (callers: %llu), frees %llu, failures %llu (callers: %llu), capacity %llu, used %llu\n",
		sp->config.name, stats.allocs, allocs, stats.frees, stats.failures, failures,
		stats.capacity, stats.used);
	return allocs && stats.allocs == allocs && stats.frees == allocs &&
	       stats.failures == failures && !stats.misuses && !stats.used &&
	       stats.capacity == (sp->config.size ?: 2 * SPAN) && !tlsf_pool_verify(sp->pool);
}

void soak_pools_end(void)
{
	for (int i = 0; i < ARRAY_SIZE(pools); i++) {
		if (!IS_ERR_OR_NULL(pools[i].pool) && !adds_up(&pools[i]))
			atomic_inc(&soak_faults);
	}
	platform_device_unregister(device);
	vfree(spans);
}

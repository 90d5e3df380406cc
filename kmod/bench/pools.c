// SPDX-License-Identifier: GPL-2.0
/* What a pool costs in time and in memory, beside gen_pool and dma_pool. */
#include <linux/delay.h>
#include <linux/device.h>
#include <linux/dma-mapping.h>
#include <linux/ktime.h>
#include <linux/vmalloc.h>

#include "pools.h"

#define PAIRS		3072	/* that are measured, after as many to warm up */
#define MAX_LIVE	1500

/* dma_pool keeps this for each page, in a struct of its own: a list head and two addresses. */
#define DMA_POOL_PAGE_METADATA (sizeof(struct list_head) + sizeof(void *) + sizeof(dma_addr_t))

const char *const pool_names[] = {
	[POOL_TLSF] = "tlsf", [POOL_STRICT] = "strict", [POOL_GEN] = "gen_pool",
	[POOL_TLSF_DMA] = "tlsf", [POOL_DMA] = "dma_pool",
};

enum free_order {
	FREE_ANY,	/* one is freed, and one allocated */
	FREE_OLDEST,		/* likewise */
	FREE_ALL,	/* all are freed, oldest first, and then all allocated */
};

struct recipe {
	const char *name;
	u32 min, max;	/* each doubling between them is as likely as another */
	u32 live;
	enum free_order order;
	bool even;	/* each size is as likely, instead */
};

struct pool_load {
	struct bench_op ops[2 * MAX_LIVE + 4 * PAIRS];
	u32 filled, first, last, count;
	size_t peak;	/* of the bytes asked for */
	struct tlsf_range ranges[MAX_LIVE];
	u32 sizes[MAX_LIVE];
};

int pool_open(struct bench_pool *pool, enum pool_kind kind, size_t granule, size_t size,
	      unsigned int spans)
{
	struct tlsf_pool_config config = {
		.name = KBUILD_MODNAME,
		.granule = granule,
		.flags = kind == POOL_STRICT ? TLSF_ARENA_STRICT : 0,
	};
	int err;

	*pool = (struct bench_pool){ kind };
	if (kind == POOL_GEN)
		pool->gen = gen_pool_create(ilog2(granule), NUMA_NO_NODE);
	else
		pool->tlsf = tlsf_pool_create(&config);
	err = kind == POOL_GEN && !pool->gen ? -ENOMEM : PTR_ERR_OR_ZERO(pool->tlsf);
	for (unsigned long start = POOL_START; !err && start < POOL_START + size;
	     start += size / spans)
		err = pool->gen ? gen_pool_add(pool->gen, start, size / spans, NUMA_NO_NODE) :
				  tlsf_pool_add(pool->tlsf, start, start, size / spans);
	return err;
}

/* The DMA pool is the manual's. */
static int dma_open(struct bench_pool *pool, enum pool_kind kind, size_t size)
{
	struct tlsf_pool_config config = { .granule = 64, .size = SZ_256K, .max_size = SZ_4M };
	struct device *dev = root_device_register(KBUILD_MODNAME);

	*pool = (struct bench_pool){ kind };
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	pool->dev = dev;
	if (dma_coerce_mask_and_coherent(dev, DMA_BIT_MASK(64)))
		return -EIO;
	if (kind == POOL_TLSF_DMA) {
		pool->tlsf = devm_tlsf_dma_pool_create(dev, &config);
		return PTR_ERR_OR_ZERO(pool->tlsf);
	}
	pool->dma = dmam_pool_create(KBUILD_MODNAME, dev, size, config.granule, 0);
	return pool->dma ? 0 : -ENOMEM;
}

void pool_close(struct bench_pool *pool)
{
	if (pool->dev)
		root_device_unregister(pool->dev);
	else if (pool->gen)
		gen_pool_destroy(pool->gen);
	else
		tlsf_pool_destroy(pool->tlsf);
}

static void lay_out_allocs(struct pool_load *load, const struct recipe *recipe,
			   struct rnd_state *rnd, u32 slot, u32 count)
{
	size_t live = 0;

	for (u32 end = slot + count; slot < end; slot++) {
		load->sizes[slot] = recipe->even ?
				    recipe->min + bench_below(rnd, recipe->max - recipe->min) :
				    bench_size(rnd, recipe->min, recipe->max);
		load->ops[load->count++] = (struct bench_op){ slot, load->sizes[slot] };
	}
	for (slot = 0; slot < recipe->live; slot++)
		live += load->sizes[slot];
	load->peak = max(load->peak, live);
}

static void lay_out_frees(struct pool_load *load, u32 slot, u32 count)
{
	while (count--)
		load->ops[load->count++] = (struct bench_op){ slot++ };
}

static void lay_out(struct pool_load *load, const struct recipe *recipe)
{
	u32 batch = recipe->order == FREE_ALL ? recipe->live : 1;
	struct rnd_state rnd;

	memset(load, 0, sizeof(*load));
	bench_seed(&rnd, 0);
	lay_out_allocs(load, recipe, &rnd, 0, recipe->live);
	load->filled = load->count;
	for (u32 done = 0; done < 2 * PAIRS; done += batch) {
		u32 slot = recipe->order == FREE_ANY ? bench_below(&rnd, recipe->live) :
							done % recipe->live;

		lay_out_frees(load, slot, batch);
		lay_out_allocs(load, recipe, &rnd, slot, batch);
	}
	load->first = load->filled + 2 * PAIRS;
	load->last = load->count;
	lay_out_frees(load, 0, recipe->live);
}

static __always_inline u32 replay_as(const struct bench_pool *pool, enum pool_kind kind,
				     struct pool_load *load, u32 first, u32 last, gfp_t gfp)
{
	const struct bench_op *op = load->ops + first, *end = load->ops + last;

	for (; op < end; op++) {
		if (!op->size)
			pool_free(pool, kind, &load->ranges[op->slot]);
		else if (!pool_alloc(pool, kind, op->size, 0, gfp, &load->ranges[op->slot]))
			break;
	}
	return op - load->ops;
}

/* Does the operations from @first up to @last. Returns false if an allocation failed. */
static noinline bool replay(const struct bench_pool *pool, struct pool_load *load, u32 first,
			    u32 last, gfp_t gfp)
{
	switch (pool->kind) {
	case POOL_EMPTY:
		return replay_as(pool, POOL_EMPTY, load, first, last, gfp) == last;
	case POOL_GEN:
		return replay_as(pool, POOL_GEN, load, first, last, gfp) == last;
	case POOL_TLSF_DMA:
		return replay_as(pool, POOL_TLSF_DMA, load, first, last, gfp) == last;
	case POOL_DMA:
		return replay_as(pool, POOL_DMA, load, first, last, gfp) == last;
	default:
		return replay_as(pool, POOL_TLSF, load, first, last, gfp) == last;
	}
}

/* Leaves the load's last ranges live. The pause lets a DMA pool grow its reserve. */
static s64 time_load(const struct bench_pool *pool, struct pool_load *load)
{
	u64 time;

	if (!replay(pool, load, 0, load->first, GFP_KERNEL))
		return -ENOMEM;
	if (pool->dev)
		msleep(20);
	time = ktime_get_ns();
	if (!replay(pool, load, load->first, load->last, GFP_ATOMIC))
		return -ENOMEM;
	return ktime_get_ns() - time;
}

/* "time" includes "harness". A pool that has run out is left to leak, rather than hit a BUG(). */
static int print_time(struct seq_file *out, struct bench_pool *pool, struct pool_load *load)
{
	s64 harness = time_load(&(struct bench_pool){ POOL_EMPTY }, load);
	s64 time = time_load(pool, load);

	if (time < 0) {
		pool->gen = NULL;
		return time;
	}
	seq_printf(out, "/%s time=%lld harness=%lld pairs=%u peak=%zu", pool_names[pool->kind],
		   time, harness, PAIRS, load->peak);
	return 0;
}

/* The most that the load has live, in whole granules. */
static size_t rounded_peak(struct pool_load *load, size_t granule)
{
	size_t live = 0, peak = 0;

	for (const struct bench_op *op = load->ops; op < load->ops + load->count; op++) {
		if (op->size)
			load->sizes[op->slot] = ALIGN(op->size, granule);
		live += op->size ? load->sizes[op->slot] : -(size_t)load->sizes[op->slot];
		peak = max(peak, live);
	}
	return peak;
}

/* First fit places ranges alike in a pool of any size, so it needs as much as it reaches. */
static size_t gen_pool_reach(const struct bench_pool *pool, struct pool_load *load, size_t granule)
{
	size_t reach = 0;

	for (u32 i = 0; i < load->count; i++, cond_resched()) {
		const struct tlsf_range *range = &load->ranges[load->ops[i].slot];

		replay(pool, load, i, i + 1, GFP_ATOMIC);
		reach = max(reach, range->start + range->size - POOL_START);
	}
	return ALIGN(reach, granule);
}

/* The metadata of a pool of @size if the load fits it, with no call that may sleep; or else 0. */
static u64 try_size(enum pool_kind kind, struct pool_load *load, size_t granule, size_t size)
{
	struct tlsf_stats stats = {};
	struct bench_pool pool;

	if (!pool_open(&pool, kind, granule, size, 1)) {
		if (replay(&pool, load, 0, load->count, GFP_ATOMIC))
			tlsf_pool_stats(pool.tlsf, &stats);
		tlsf_pool_reset(pool.tlsf);
	}
	pool_close(&pool);
	return stats.metadata;
}

/* Climbs by 1% to the smallest pool that the load fits, which is @most if none is smaller. */
static void print_smallest(struct seq_file *out, enum pool_kind kind, struct pool_load *load,
			   size_t granule, size_t most)
{
	size_t size = rounded_peak(load, granule);
	u64 metadata;

	while (!(metadata = try_size(kind, load, granule, size)) && size < most)
		size = min(ALIGN(size + size / 100 + 1, granule), most);
	seq_printf(out, " pool=%zu metadata=%llu\n", size, metadata);
}

static void print_gen_pool_size(struct seq_file *out, size_t size, size_t granule)
{
	seq_printf(out, " pool=%zu metadata=%zu\n", size,
		   sizeof(struct gen_pool) + sizeof(struct gen_pool_chunk) +
		   BITS_TO_LONGS(size / granule) * sizeof(long));
}

/* The time is taken in a pool of twice the peak, but 256 granules and 256 KiB at least. */
static int pool_row(struct seq_file *out, enum pool_kind kind, const char *name,
		    struct pool_load *load, size_t granule)
{
	size_t size = max3(2 * rounded_peak(load, granule), 256 * granule, (size_t)SZ_256K);
	struct bench_pool pool;
	int err;

	seq_printf(out, "%s/%zu", name, granule);
	err = pool_open(&pool, kind, granule, size, 1) ?: print_time(out, &pool, load);
	if (!err)
		replay(&pool, load, load->last, load->count, GFP_ATOMIC);
	if (!err && kind == POOL_GEN)
		print_gen_pool_size(out, gen_pool_reach(&pool, load, granule), granule);
	pool_close(&pool);
	if (!err && kind != POOL_GEN)
		print_smallest(out, kind, load, granule, size);
	return err;
}

int bench_pools(struct seq_file *out, const struct bench_subject *subject)
{
	static const struct recipe recipes[] = {
		{ "churn", 48, 12 * SZ_1K, MAX_LIVE },
		{ "even", 48, 12 * SZ_1K, 500, .even = true },
		{ "small", 16, 512, 200 },
		{ "ring", 64, SZ_2K, 256, FREE_OLDEST },
		{ "burst", 64, SZ_2K, 256, FREE_ALL },
		{ "large", SZ_4K, SZ_128K, 32 },
		{ "hot", 256, 256, 1 },
	};
	static const size_t granules[] = { 8, 64, SZ_4K };
	struct pool_load *load = vmalloc(sizeof(*load));
	int err = load ? 0 : -ENOMEM;

	for (int i = 0; i < ARRAY_SIZE(recipes) && !err; i++) {
		lay_out(load, &recipes[i]);
		for (int j = 0; j < ARRAY_SIZE(granules); j++) {
			if (!bench_may_use(2 * rounded_peak(load, granules[j]) / granules[j] * 32))
				continue;
			for (enum pool_kind kind = POOL_TLSF; kind <= POOL_GEN && !err; kind++)
				err = pool_row(out, kind, recipes[i].name, load, granules[j]);
		}
	}
	vfree(load);
	return err;
}

/* dma_pool gives no page back, and these loads end with as many buffers as they ever have. */
static size_t count_pages(const struct pool_load *load)
{
	size_t pages = 0;

	for (u32 i = 0, j; i < load->filled; i++) {
		for (j = 0; PFN_DOWN(load->ranges[j].dma) != PFN_DOWN(load->ranges[i].dma); j++)
			;
		pages += j == i;
	}
	return pages;
}

static void print_footprint(struct seq_file *out, const struct bench_pool *pool,
			    const struct pool_load *load)
{
	struct tlsf_stats stats;

	if (pool->tlsf) {
		tlsf_pool_stats(pool->tlsf, &stats);
	} else {
		stats.capacity = count_pages(load) * PAGE_SIZE;
		stats.metadata = count_pages(load) * DMA_POOL_PAGE_METADATA;
	}
	seq_printf(out, " pool=%llu metadata=%llu\n", stats.capacity, stats.metadata);
}

static int dma_row(struct seq_file *out, enum pool_kind kind, const struct recipe *recipe,
		   struct pool_load *load)
{
	struct bench_pool pool;
	int err;

	lay_out(load, recipe);
	seq_printf(out, "%s/%u", recipe->name, recipe->min);
	err = dma_open(&pool, kind, recipe->min) ?: print_time(out, &pool, load);
	if (!err) {
		print_footprint(out, &pool, load);
		replay(&pool, load, load->last, load->count, GFP_ATOMIC);
	}
	pool_close(&pool);
	return err;
}

int bench_dma_pools(struct seq_file *out, const struct bench_subject *subject)
{
	static const struct recipe recipes[] = {
		{ "hot", 64, 64, 1 },
		{ "hot", 256, 256, 1 },
		{ "churn", 256, 256, MAX_LIVE },
		{ "churn", 1500, 1500, 500 },
		{ "ring", 256, 256, 256, FREE_OLDEST },
		{ "burst", 256, 256, 256, FREE_ALL },
		{ "burst", 1500, 1500, 256, FREE_ALL },
	};
	struct pool_load *load = vmalloc(sizeof(*load));
	int err = load ? 0 : -ENOMEM;

	for (int i = 0; i < ARRAY_SIZE(recipes) && !err; i++)
		err = dma_row(out, POOL_TLSF_DMA, &recipes[i], load) ?:
		      dma_row(out, POOL_DMA, &recipes[i], load);
	vfree(load);
	return err;
}

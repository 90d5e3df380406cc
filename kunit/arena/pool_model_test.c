// SPDX-License-Identifier: GPL-2.0
/* Random calls on a pool, each checked against a bitmap of its granules. */
#include <linux/bitmap.h>
#include <linux/dma-mapping.h>

#include "pool_fixture.h"

#define STEPS		4000
#define MAX_LIVE	300
#define MAX_SPANS	48

/* The manual promises this alignment, in granules, in a span of any size. */
#define SURE_ORDER	12

struct layout {
	const char *name;
	size_t granule;
	unsigned long start;
	size_t granules;	/* in the first span; the others have up to as many */
	unsigned int spans;
	unsigned int order;	/* requests are of up to 2^this granules */
	unsigned int flags;
};

static const struct layout layouts[] = {
	{ "1 B at address 0", 1, 0, SZ_32K, 1, 9 },
	{ "1 B at the last address", 1, -(unsigned long)SZ_4K, SZ_4K, 1, 7, TLSF_ARENA_STRICT },
	{ "8 B in many spans", 8, 0, 700, MAX_SPANS, 8 },
	{ "64 B", 64, POOL_START, SZ_64K, 1, 8 },
	{ "64 B and tight", 64, POOL_START, SZ_4K, 2, 8 },
	{ "64 B with owners", 64, POOL_START, SZ_4K, 3, 8, TLSF_ARENA_DEBUG },
	{ "4 KiB in tiny spans", SZ_4K, POOL_START, 9, MAX_SPANS, 3 },
	{ "4 KiB in many spans", SZ_4K, 0, 300, MAX_SPANS, 7, TLSF_ARENA_STRICT },
	{ "2 MiB", SZ_2M, 0, 500, 2, 5 },
#if BITS_PER_LONG == 64
	{ "2 MiB in 64 GiB", SZ_2M, SZ_4G, SZ_32K, 1, 13 },
	{ "256 KiB in 64 GiB", SZ_256K, 0, SZ_256K, 1, 16 },
#endif
};

KUNIT_ARRAY_PARAM_DESC(layout, layouts, name);

struct span {
	unsigned long start;
	dma_addr_t dma;
	size_t granules;
	unsigned long *used;
	bool added;
};

struct model {
	struct kunit *test;
	const struct layout *layout;
	struct tlsf_pool *pool;
	struct rnd_state random;
	struct span spans[MAX_SPANS];
	struct tlsf_range live[MAX_LIVE];
	unsigned int nr_live;
	unsigned long last_freed;
	u64 capacity, used, allocs, failures, misuses;
};

static u32 below(struct model *model, u32 limit)
{
	return arena_below(&model->random, limit);
}

static size_t bytes_of(const struct model *model, const struct span *span)
{
	return span->granules * model->layout->granule;
}

static struct span *span_at(struct model *model, unsigned long address)
{
	for (struct span *span = model->spans; span < model->spans + model->layout->spans; span++) {
		if (span->added && address - span->start < bytes_of(model, span))
			return span;
	}
	return NULL;
}

static void toggle_span(struct model *model, struct span *span)
{
	size_t size = bytes_of(model, span);
	bool busy = !bitmap_empty(span->used, span->granules);

	if (span->added)
		KUNIT_ASSERT_EQ(model->test, tlsf_pool_remove(model->pool, span->start),
				-EBUSY * busy);
	else
		KUNIT_ASSERT_EQ(model->test,
				tlsf_pool_add(model->pool, span->start, span->dma, size), 0);
	if (busy)
		return;
	span->added = !span->added;
	model->capacity += span->added ? size : -(u64)size;
}

/* Some spans touch. Device addresses are unrelated to the others, and aligned by chance. */
static void lay_out(struct model *model)
{
	const struct layout *layout = model->layout;
	unsigned long start = layout->start;

	for (struct span *span = model->spans; span < model->spans + layout->spans; span++) {
		size_t granules = span == model->spans ? layout->granules :
							 1 + below(model, layout->granules);

		*span = (struct span){
			.start = start,
			.dma = ((dma_addr_t)below(model, 1024) << below(model, 10)) *
			       layout->granule,
			.granules = granules,
			.used = arena_memory(model->test, bitmap_size(granules)),
		};
		start += (granules + below(model, 3)) * layout->granule;
		toggle_span(model, span);
	}
}

static bool has_room(struct model *model, size_t granules, size_t align)
{
	for (struct span *span = model->spans; span < model->spans + model->layout->spans; span++) {
		size_t offset = div64_u64(span->dma, model->layout->granule) & (align - 1);

		if (span->added &&
		    bitmap_find_next_zero_area_off(span->used, span->granules, 0, granules,
						   align - 1, offset) < span->granules)
			return true;
	}
	return false;
}

/* A caller that may sleep gets any room there is. Others get what is ample, but for caches. */
static void check_refusal(struct model *model, size_t granules, size_t align, gfp_t gfp)
{
	model->failures++;
	if (gfp == GFP_KERNEL)
		KUNIT_ASSERT_FALSE_MSG(model->test, has_room(model, granules, align),
				       "%zu granules at a multiple of %zu", granules, align);
	else if (model->layout->flags)
		KUNIT_ASSERT_FALSE(model->test, has_room(model, (granules + align) * 9 / 8 + 1, 1));
}

static void mark(struct model *model, const struct tlsf_range *range)
{
	struct span *span = span_at(model, range->start);
	size_t granule = model->layout->granule, first, end;

	KUNIT_ASSERT_NOT_NULL(model->test, span);
	first = (range->start - span->start) / granule;
	end = first + range->size / granule;
	KUNIT_ASSERT_EQ(model->test, range->start, span->start + first * granule);
	KUNIT_ASSERT_EQ(model->test, range->dma, span->dma + first * granule);
	KUNIT_ASSERT_LE(model->test, end, span->granules);
	KUNIT_ASSERT_EQ(model->test, find_next_bit(span->used, end, first), end);
	bitmap_set(span->used, first, end - first);
}

static void alloc_one(struct model *model)
{
	size_t granule = model->layout->granule;
	size_t granules = arena_random_size(&model->random, model->layout->order);
	size_t size = granules * granule - below(model, granule);
	size_t align = below(model, 4) ? 0 :
					 granule << below(model, SURE_ORDER + 1) >> below(model, 2);
	gfp_t gfp = below(model, 4) ? GFP_ATOMIC : GFP_KERNEL;
	struct tlsf_range *range = &model->live[model->nr_live];
	int err = tlsf_pool_alloc(model->pool, size, align, gfp, range);

	if (err == -ENOMEM)
		return check_refusal(model, granules, max(align / granule, 1UL), gfp);
	KUNIT_ASSERT_EQ(model->test, err, 0);
	KUNIT_ASSERT_EQ(model->test, range->size, granules * granule);
	KUNIT_ASSERT_TRUE(model->test, !align || IS_ALIGNED(range->dma, align));
	mark(model, range);
	model->nr_live++;
	model->allocs++;
	model->used += range->size;
}

static void free_one(struct model *model)
{
	struct tlsf_range *range = &model->live[below(model, model->nr_live)];
	struct span *span = span_at(model, range->start);
	size_t granule = model->layout->granule;

	tlsf_pool_free(model->pool, range->start);
	bitmap_clear(span->used, (range->start - span->start) / granule, range->size / granule);
	model->used -= range->size;
	model->last_freed = range->start;
	*range = model->live[--model->nr_live];
}

/* In a span or just outside it, and as often as not at the start of a granule. */
static unsigned long some_address(struct model *model)
{
	const struct span *span = &model->spans[below(model, model->layout->spans)];
	size_t granule = model->layout->granule;
	size_t index = below(model, 2) ? below(model, span->granules + 2) : below(model, 3);

	return span->start + (index - 1) * granule + below(model, 2) * below(model, granule);
}

static void free_wrongly(struct model *model, unsigned long address)
{
	for (unsigned int i = 0; i < model->nr_live; i++) {
		if (model->live[i].start == address)
			return;
	}
	tlsf_pool_free(model->pool, address);
	model->misuses++;
}

static void look_up(struct model *model, unsigned long address)
{
	const struct span *span = span_at(model, address);

	KUNIT_ASSERT_EQ(model->test, tlsf_pool_contains(model->pool, address), !!span);
	KUNIT_ASSERT_EQ(model->test, tlsf_pool_to_dma(model->pool, address),
			span ? span->dma + (address - span->start) : DMA_MAPPING_ERROR);
}

static void check_accounts(struct model *model)
{
	struct tlsf_stats stats = pool_stats(model->pool);

	KUNIT_ASSERT_EQ(model->test, stats.capacity, model->capacity);
	KUNIT_ASSERT_EQ(model->test, stats.allocs, model->allocs);
	KUNIT_ASSERT_EQ(model->test, stats.frees, model->allocs - model->nr_live);
	KUNIT_ASSERT_EQ(model->test, stats.failures, model->failures);
	KUNIT_ASSERT_EQ(model->test, stats.misuses, model->misuses);
	KUNIT_ASSERT_EQ(model->test, stats.used + stats.cached + stats.free, model->capacity);
}

/* The worker may be flushing after a failure, and what it holds counts as used meanwhile. */
static void check_at_rest(struct model *model)
{
	KUNIT_ASSERT_EQ(model->test, tlsf_pool_verify(model->pool), 0);
	tlsf_pool_trim(model->pool);
	check_accounts(model);
	KUNIT_ASSERT_EQ(model->test, pool_stats(model->pool).used, model->used);
}

/* The load swells and ebbs, so that the pool is seen both full and nearly empty. */
static void step(struct model *model, unsigned int nr)
{
	unsigned int dice = below(model, 100), allocs = nr / (STEPS / 4) % 2 ? 30 : 58;

	if (dice < allocs && model->nr_live < MAX_LIVE)
		alloc_one(model);
	else if (dice < 88 && model->nr_live)
		free_one(model);
	else if (dice < 92)
		free_wrongly(model, dice % 2 ? model->last_freed : some_address(model));
	else if (dice < 97)
		look_up(model, some_address(model));
	else if (dice < 99 || model->layout->spans == 1)
		check_accounts(model);
	else
		toggle_span(model, &model->spans[below(model, model->layout->spans)]);
}

static void agrees_with_a_bitmap(struct kunit *test)
{
	struct model *model = arena_memory(test, sizeof(*model));
	const struct layout *layout = test->param_value;

	model->test = test;
	model->layout = layout;
	model->pool = pool_new(test, .granule = layout->granule, .flags = layout->flags);
	arena_seed(test, &model->random);
	lay_out(model);
	for (unsigned int nr = 1; nr <= STEPS; nr++) {
		step(model, nr);
		if (!(nr % 500))
			check_at_rest(model);
	}
	KUNIT_EXPECT_GT(test, model->allocs, STEPS / 20);
	while (model->nr_live)
		free_one(model);
	check_at_rest(model);
	for (struct span *span = model->spans; span < model->spans + layout->spans; span++) {
		if (span->added)
			toggle_span(model, span);
	}
	check_accounts(model);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(agrees_with_a_bitmap, layout_gen_params),
	{}
};

ARENA_SUITE(tlsf_pool_model, cases);

// SPDX-License-Identifier: GPL-2.0
/* Comparing a heap with its model, and what the model's holes can hold. */
#include "model.h"

struct tour {
	struct model *m;
	size_t next_region, next_block;
	struct model_span left;		/* of the region in hand */
	size_t capacity, largest;
	size_t bytes[TLSF_BLOCK_GARBAGE + 1];
};

static void enter_next_region(struct tour *tour)
{
	struct kunit *test = tour->m->test;

	while (tour->left.start == tour->left.end && tour->next_region < MODEL_REGIONS) {
		const struct model_span *region = &tour->m->region[tour->next_region++];

		if (!region->start)
			continue;
		KUNIT_ASSERT_TRUE(test, heap_all_bytes(region->start - MODEL_MARGIN, MODEL_MARGIN,
						       MODEL_CANARY));
		KUNIT_ASSERT_TRUE(test, heap_all_bytes(region->end, MODEL_MARGIN, MODEL_CANARY));
		tour->left = model_interior(region);
		tour->capacity += tour->left.end - tour->left.start + TLSF_REGION_OVERHEAD;
	}
}

static void match_hole(struct tour *tour, size_t size)
{
	struct model *m = tour->m;
	u8 *start = tour->left.start;

	KUNIT_ASSERT_LT(m->test, m->holes, MODEL_HOLES);
	KUNIT_ASSERT_FALSE(m->test, m->holes && m->hole[m->holes - 1].end == start);
	m->hole[m->holes++] = (struct model_span){ start, start + size };
	tour->largest = max(tour->largest, size);
}

static void match_block(struct tour *tour, const struct tlsf_block_info *info)
{
	const struct model_block *block = &tour->m->block[tour->next_block];
	struct kunit *test = tour->m->test;

	KUNIT_ASSERT_LT(test, tour->next_block++, tour->m->blocks);
	KUNIT_ASSERT_PTR_EQ(test, info->ptr, (void *)block->ptr);
	KUNIT_ASSERT_EQ(test, info->size, block->size + TLSF_HEADER);
	KUNIT_ASSERT_EQ(test, info->state, block->refs ? TLSF_BLOCK_USED : TLSF_BLOCK_GARBAGE);
}

static bool visit(const struct tlsf_block_info *info, void *ctx)
{
	struct tour *tour = ctx;
	struct kunit *test = tour->m->test;

	KUNIT_ASSERT_PTR_EQ(test, info->ptr - TLSF_HEADER, (void *)tour->left.start);
	KUNIT_ASSERT_LE(test, info->size, (size_t)(tour->left.end - tour->left.start));
	KUNIT_ASSERT_EQ(test, (uintptr_t)info->region,
			TLSF_ROUND((uintptr_t)tour->m->region[tour->next_region - 1].start));
	if (info->state == TLSF_BLOCK_FREE)
		match_hole(tour, info->size);
	else if (info->state != TLSF_BLOCK_CACHED)
		match_block(tour, info);
	tour->bytes[info->state] += info->size;
	tour->left.start += info->size;
	enter_next_region(tour);
	return true;
}

static void check_largest(struct model *m, size_t claimed, size_t hole)
{
	size_t list_width = (hole + TLSF_SMALLEST_CLASS) / TLSF_SUBDIVISIONS;

	if (hole < TLSF_MIN_BLOCK) {
		KUNIT_ASSERT_EQ(m->test, claimed, 0);
		return;
	}
	KUNIT_ASSERT_LE(m->test, claimed + TLSF_HEADER, hole);
	KUNIT_ASSERT_GE(m->test, claimed + TLSF_HEADER + list_width, hole);
}

static void check_accounts(struct model *m, const struct tour *tour)
{
	struct tlsf_heap_stats stats = heap_stats(m->test);
	struct kunit *test = m->test;

	m->cached = tour->bytes[TLSF_BLOCK_CACHED];
	m->peak_capacity = max(m->peak_capacity, tour->capacity);
	KUNIT_ASSERT_LE(test, m->cached, m->peak_capacity / 16);
	KUNIT_ASSERT_EQ(test, stats.capacity, tour->capacity);
	KUNIT_ASSERT_EQ(test, stats.used, tour->bytes[TLSF_BLOCK_USED] + m->cached);
	KUNIT_ASSERT_EQ(test, stats.free, tour->bytes[TLSF_BLOCK_FREE]);
	KUNIT_ASSERT_EQ(test, stats.garbage, tour->bytes[TLSF_BLOCK_GARBAGE]);
	KUNIT_ASSERT_EQ(test, stats.failures, m->failures);
	KUNIT_ASSERT_GE(test, stats.peak_used, max(m->stats.peak_used, stats.used + stats.garbage));
	KUNIT_ASSERT_LE(test, stats.peak_used, m->peak_capacity);
	KUNIT_ASSERT_TRUE(test, stats.promoted || !m->stats.promoted);
	ASSERT_OK(test, stats.damage);
	check_largest(m, stats.largest, tour->largest);
	m->stats = stats;
}

void model_check(struct model *m)
{
	struct tour tour = { .m = m };

	ASSERT_OK(m->test, tlsf_heap_verify(m->heap, NULL));
	m->holes = 0;
	enter_next_region(&tour);
	ASSERT_OK(m->test, tlsf_heap_walk(m->heap, visit, &tour));
	KUNIT_ASSERT_PTR_EQ(m->test, tour.left.start, tour.left.end);
	KUNIT_ASSERT_EQ(m->test, tour.next_block, m->blocks);
	check_accounts(m, &tour);
}

void model_check_contents(struct model *m, const struct model_block *block)
{
	KUNIT_ASSERT_EQ(m->test, tlsf_heap_usable_size(m->heap, block->ptr), block->size);
	KUNIT_ASSERT_TRUE(m->test, heap_painted(block->ptr, block->size, block->stamp));
}

bool model_span_fits(struct model_span span, size_t size, size_t align)
{
	size_t padding = -((uintptr_t)span.start + TLSF_HEADER) & (align - 1);

	return padding + TLSF_BLOCK_SIZE(size) <= (size_t)(span.end - span.start);
}

bool model_fits(const struct model *m, size_t size, size_t align)
{
	for (size_t i = 0; i < m->holes; i++)
		if (model_span_fits(m->hole[i], size, align))
			return true;
	return false;
}

/* @span with the holes that touch it. */
struct model_span model_widen(const struct model *m, struct model_span span)
{
	struct model_span wide = span;

	for (size_t i = 0; i < m->holes; i++) {
		if (m->hole[i].end == span.start)
			wide.start = m->hole[i].start;
		if (m->hole[i].start == span.end)
			wide.end = m->hole[i].end;
	}
	return wide;
}

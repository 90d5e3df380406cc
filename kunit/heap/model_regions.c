// SPDX-License-Identifier: GPL-2.0
/* The model's operations on regions. A window without one is fenced off. */
#include "model.h"

#define BANK_SIZE	(MODEL_REGIONS * 2 * MODEL_WINDOW)
#define MOST_SKEW	32
#define MOST_SIZE	(MODEL_WINDOW - 2 * MODEL_MARGIN - MOST_SKEW)

static u8 *window(const struct model *m, const struct model_span *region)
{
	return m->bank + (region - m->region) * 2 * MODEL_WINDOW;
}

static struct model_span *draw_region(struct model *m)
{
	return &m->region[model_draw(m, MODEL_REGIONS)];
}

static size_t draw_region_size(struct model *m)
{
	return model_draw(m, model_draw(m, 4) ? MOST_SIZE : 256);
}

static bool too_small(const u8 *start, size_t size)
{
	return (uintptr_t)start + size < TLSF_ROUND((uintptr_t)start) + TLSF_MIN_REGION;
}

/* Where the free space at the end of @region starts. */
static u8 *last_used(const struct model *m, const struct model_span *region)
{
	u8 *end = model_interior(region).end;

	return model_widen(m, (struct model_span){ end, end }).start;
}

static void set_bounds(struct model_span *region, u8 *start, size_t size)
{
	*region = (struct model_span){ start, start + size };
	memset(start - MODEL_MARGIN, MODEL_CANARY, MODEL_MARGIN);
	memset(start + size, MODEL_CANARY, MODEL_MARGIN);
}

/* Adds a region in an empty window. */
static void add(struct model *m, struct model_span *region, size_t size)
{
	u8 *start = window(m, region) + MODEL_MARGIN + model_draw(m, MOST_SKEW);

	if (too_small(start, size)) {
		ASSERT_STATUS(m->test, tlsf_heap_add_region(m->heap, start, size), TLSF_TOO_SMALL);
		return;
	}
	heap_unfence(window(m, region), MODEL_WINDOW);
	set_bounds(region, start, size);
	ASSERT_OK(m->test, tlsf_heap_add_region(m->heap, start, size));
	if (!m->stats.capacity)
		m->origin = start;
}

void model_start(struct model *m)
{
	m->bank = heap_map(m->test, 2 * BANK_SIZE);
	m->spare_bank = m->bank + BANK_SIZE;
	heap_fence(m->bank, 2 * BANK_SIZE);
	ASSERT_STATUS(m->test, tlsf_heap_init(m->heap, NULL, 0), TLSF_TOO_SMALL);
	for (size_t i = 0; i < MODEL_CACHES; i++)
		tlsf_cache_init(&m->cache[i], m->heap);
	add(m, draw_region(m), MOST_SIZE);
}

void model_add_region(struct model *m)
{
	struct model_span *region = draw_region(m);
	u8 *inside;

	if (!region->start) {
		add(m, region, draw_region_size(m));
		return;
	}
	inside = region->start + model_draw(m, region->end - region->start - 2 * TLSF_GRAIN);
	ASSERT_STATUS(m->test, tlsf_heap_add_region(m->heap, inside, SZ_1K), TLSF_OVERLAP);
}

static enum tlsf_status resize_status(struct model *m, const struct model_span *region, size_t size)
{
	struct model_span resized = { region->start, region->start + size };

	if (too_small(region->start, size))
		return TLSF_TOO_SMALL;
	return last_used(m, region) > model_interior(&resized).end ? TLSF_BUSY : TLSF_OK;
}

void model_resize_region(struct model *m)
{
	struct model_span *region = draw_region(m);
	size_t size = draw_region_size(m);
	enum tlsf_status status;

	if (!region->start) {
		ASSERT_STATUS(m->test, tlsf_heap_resize_region(m->heap, window(m, region), size),
			      TLSF_NO_REGION);
		return;
	}
	if (model_draw(m, 2))
		size = min_t(size_t, last_used(m, region) - region->start + size % 64, MOST_SIZE);
	status = resize_status(m, region, size);
	ASSERT_STATUS(m->test, tlsf_heap_resize_region(m->heap, region->start, size), status);
	if (!status)
		set_bounds(region, region->start, size);
}

void model_remove_region(struct model *m)
{
	struct model_span *region = draw_region(m);
	enum tlsf_status status = TLSF_NO_REGION;

	if (region->start)
		status = last_used(m, region) > model_interior(region).start ? TLSF_BUSY : TLSF_OK;
	ASSERT_STATUS(m->test, tlsf_heap_remove_region(m->heap, region->start ?: window(m, region)),
		      status);
	if (status)
		return;
	heap_fence(window(m, region), MODEL_WINDOW);
	*region = (struct model_span){};
	m->stale = NULL;
}

static void move_region(struct model *m, struct model_span *region, ptrdiff_t by)
{
	heap_unfence(window(m, region) + by, MODEL_WINDOW);
	memcpy(window(m, region) + by, window(m, region), MODEL_WINDOW);
	heap_fence(window(m, region), MODEL_WINDOW);
	region->start += by;
	region->end += by;
}

void model_rebase(struct model *m)
{
	ptrdiff_t by = m->spare_bank - m->bank;

	for (size_t i = 0; i < MODEL_REGIONS; i++)
		if (m->region[i].start)
			move_region(m, &m->region[i], by);
	for (size_t i = 0; i < m->blocks; i++)
		m->block[i].ptr += by;
	m->spare_bank = m->bank;
	m->bank += by;
	m->origin += by;
	m->stale = NULL;
	tlsf_heap_rebase(m->heap, m->origin);
}

/* Regions can seldom go while there are blocks, so it tries one afterwards. */
void model_reset(struct model *m)
{
	if (m->blocks)
		m->stale = m->block[model_draw(m, m->blocks)].ptr;
	tlsf_heap_reset(m->heap);
	m->blocks = 0;
	m->stats.promoted = false;
	model_check(m);
	KUNIT_ASSERT_EQ(m->test, m->stats.used, 0);
	KUNIT_ASSERT_FALSE(m->test, m->stats.promoted);
	model_remove_region(m);
}

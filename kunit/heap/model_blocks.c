// SPDX-License-Identifier: GPL-2.0
/* The model's operations on blocks: each makes a call, and checks its result. */
#include "model.h"

static size_t draw_size(struct model *m)
{
	return 1 + model_draw(m, (size_t)8 << model_draw(m, m->scale - 2));
}

static size_t draw_align(struct model *m)
{
	return model_draw(m, 4) ? 1 : (size_t)1 << model_draw(m, m->scale + 1);
}

static struct tlsf_cache *draw_cache(struct model *m)
{
	return &m->cache[model_draw(m, MODEL_CACHES)];
}

static struct model_block *draw_block(struct model *m)
{
	struct model_block *block = &m->block[model_draw(m, m->blocks)];

	model_check_contents(m, block);
	return block;
}

static struct model_span extent(const struct model_block *block)
{
	return (struct model_span){ block->ptr - TLSF_HEADER, block->ptr + block->size };
}

/* What a call that needs the only reference has to say. */
static enum tlsf_status sole_status(const struct model_block *block)
{
	if (!block->refs)
		return TLSF_DOUBLE_FREE;
	return block->refs > 1 ? TLSF_SHARED : TLSF_OK;
}

/* The heap wastes nothing on a block; a cache may return a larger one. */
static void remember(struct model *m, u8 *ptr, size_t size, size_t align, bool by_cache)
{
	size_t usable = tlsf_heap_usable_size(m->heap, ptr), need = TLSF_BLOCK_SIZE(size);
	struct model_block *block = &m->block[m->blocks++];

	KUNIT_ASSERT_EQ(m->test, (uintptr_t)ptr & ((align - 1) | (TLSF_ALIGN - 1)), 0);
	KUNIT_ASSERT_GE(m->test, usable, size);
	KUNIT_ASSERT_LE(m->test, usable + TLSF_HEADER,
			by_cache ? 2 * need + 7 * TLSF_GRAIN : need);
	for (; block > m->block && block[-1].ptr > ptr; block--)
		block[0] = block[-1];
	*block = (struct model_block){ ptr, usable, align, 1, m->stamp++ };
	heap_paint(ptr, usable, block->stamp);
}

static void forget(struct model *m, struct model_block *block)
{
	m->stale = block->ptr;
	m->blocks--;
	memmove(block, block + 1, (m->block + m->blocks - block) * sizeof(*block));
}

static void note_failure(struct model *m)
{
	m->failures++;
	model_check(m);
}

/* A bounded search may miss a hole that only just fits, but none a whole list larger. */
static void check_bounded(struct model *m, u8 *ptr, size_t size, size_t align, bool by_cache)
{
	size_t ample = TLSF_BLOCK_SIZE(size) + align;

	if (ptr) {
		remember(m, ptr, size, align, by_cache);
		return;
	}
	note_failure(m);
	ample += (ample + TLSF_SMALLEST_CLASS) / TLSF_SUBDIVISIONS;
	KUNIT_ASSERT_FALSE(m->test, model_fits(m, ample, 1));
	KUNIT_ASSERT_TRUE(m->test, align > 1 || size > m->stats.largest);
}

void model_alloc(struct model *m)
{
	size_t size = draw_size(m), align = draw_align(m), n = model_draw(m, 8);
	u8 *ptr;

	if (align > 1) {
		ptr = tlsf_heap_alloc_aligned(m->heap, size, align);
	} else if (n > 3) {
		ptr = tlsf_heap_alloc(m->heap, size);
	} else {
		ptr = n ? tlsf_heap_calloc(m->heap, n, size) : tlsf_heap_zalloc(m->heap, size);
		size *= n ?: 1;
		KUNIT_ASSERT_TRUE(m->test,
				  heap_all_bytes(ptr, tlsf_heap_usable_size(m->heap, ptr), 0));
	}
	KUNIT_ASSERT_EQ(m->test, heap_stats(m->test).promoted, m->stats.promoted);
	check_bounded(m, ptr, size, align, false);
}

void model_cache_alloc(struct model *m)
{
	struct tlsf_cache *cache = draw_cache(m);
	size_t size = draw_size(m), align = draw_align(m);
	u8 *ptr = align > 1 ? tlsf_cache_alloc_aligned(cache, size, align) :
			      tlsf_cache_alloc(cache, size);

	check_bounded(m, ptr, size, align, true);
}

/* Asks for about the size of some hole, which is what a bounded search misses. */
void model_search(struct model *m)
{
	size_t size = draw_size(m), align = draw_align(m);
	u8 *ptr;

	if (m->holes) {
		const struct model_span *hole = &m->hole[model_draw(m, m->holes)];

		size = hole->end - hole->start;
		size -= model_draw(m, min_t(size_t, size, 64));
	}
	ptr = tlsf_heap_search(m->heap, size, align);
	KUNIT_ASSERT_EQ(m->test, !!ptr, model_fits(m, size, align));
	if (ptr)
		remember(m, ptr, size, align, false);
	else
		note_failure(m);
}

/* The heap has freed @block: only a free that reaches a region's end leaves it in bump mode. */
static void note_freed(struct model *m, struct model_block *block)
{
	const u8 *end = model_widen(m, extent(block)).end;
	bool rewinds = false;

	for (size_t i = 0; i < MODEL_REGIONS; i++)
		rewinds |= m->region[i].start && end == model_interior(&m->region[i]).end;
	KUNIT_ASSERT_EQ(m->test, heap_stats(m->test).promoted, m->stats.promoted || !rewinds);
	forget(m, block);
}

void model_free(struct model *m)
{
	struct model_block *block = draw_block(m);
	size_t size = block->size, align = block->align;

	ASSERT_STATUS(m->test, tlsf_heap_free(m->heap, block->ptr), sole_status(block));
	if (block->refs != 1)
		return;
	note_freed(m, block);
	if (!model_draw(m, 8))
		remember(m, heap_alloc_aligned(m->test, size, align), size, align, false);
}

void model_cache_free(struct model *m)
{
	struct model_block *block = draw_block(m);

	ASSERT_STATUS(m->test, tlsf_cache_free(draw_cache(m), block->ptr), sole_status(block));
	if (block->refs == 1)
		forget(m, block);
}

static bool fits_in_place(const struct model *m, const struct model_block *block, size_t size)
{
	struct model_span span = extent(block);

	span.end = model_widen(m, span).end;
	return model_span_fits(span, size, 1);
}

static void note_resized(struct model *m, struct model_block *block, u8 *ptr, size_t size,
			 bool by_cache)
{
	size_t align = block->align;

	KUNIT_ASSERT_TRUE(m->test, heap_painted(ptr, min(size, block->size), block->stamp));
	forget(m, block);
	remember(m, ptr, size, align, by_cache);
}

void model_realloc(struct model *m)
{
	struct model_block *block = draw_block(m);
	size_t size = draw_size(m) + (model_draw(m, 2) ? block->size : 0);
	bool by_cache = model_draw(m, 2);
	u8 *ptr = by_cache ? tlsf_cache_realloc(draw_cache(m), block->ptr, size) :
			     tlsf_heap_realloc(m->heap, block->ptr, size);

	if (block->refs != 1) {
		KUNIT_ASSERT_NULL(m->test, ptr);
	} else if (ptr) {
		KUNIT_ASSERT_TRUE(m->test,
				  by_cache || (ptr == block->ptr) == fits_in_place(m, block, size));
		note_resized(m, block, ptr, size, by_cache);
	} else {
		note_failure(m);
		model_check_contents(m, block);
		KUNIT_ASSERT_FALSE(m->test, model_fits(m, size, block->align));
		KUNIT_ASSERT_FALSE(m->test, model_span_fits(model_widen(m, extent(block)), size,
							    block->align));
	}
}

void model_resize(struct model *m)
{
	struct model_block *block = draw_block(m);
	size_t size = 1 + model_draw(m, block->size + draw_size(m));
	bool done = tlsf_heap_resize(m->heap, block->ptr, size);

	KUNIT_ASSERT_EQ(m->test, done, block->refs == 1 && fits_in_place(m, block, size));
	if (done)
		note_resized(m, block, block->ptr, size, false);
}

void model_get(struct model *m)
{
	struct model_block *block = draw_block(m);

	ASSERT_STATUS(m->test, tlsf_heap_get(m->heap, block->ptr),
		      block->refs ? TLSF_OK : TLSF_DOUBLE_FREE);
	if (block->refs)
		block->refs++;
}

void model_put(struct model *m)
{
	struct model_block *block = draw_block(m);
	bool freed;

	ASSERT_STATUS(m->test, tlsf_heap_put(m->heap, block->ptr, &freed),
		      block->refs ? TLSF_OK : TLSF_DOUBLE_FREE);
	KUNIT_ASSERT_EQ(m->test, freed, block->refs == 1);
	if (freed)
		note_freed(m, block);
	else if (block->refs)
		block->refs--;
}

void model_free_potential(struct model *m)
{
	struct model_block *block = draw_block(m);

	ASSERT_STATUS(m->test, tlsf_heap_free_potential(m->heap, block->ptr), sole_status(block));
	if (block->refs == 1)
		block->refs = 0;
}

static struct model_block *find(struct model *m, const void *ptr)
{
	for (size_t i = 0; i < m->blocks; i++)
		if (m->block[i].ptr == ptr)
			return &m->block[i];
	return NULL;
}

struct collection {
	struct model *m;
	size_t kept;
};

/* Calls back into the heap before it answers. */
static bool keep(void *ptr, void *ctx)
{
	static void (*const meddle[])(struct model *m) = {
		model_free, model_realloc, model_resize,
	};
	struct collection *collection = ctx;
	struct model *m = collection->m;
	struct model_block *block;

	model_check(m);
	meddle[model_draw(m, ARRAY_SIZE(meddle))](m);
	block = find(m, ptr);
	KUNIT_ASSERT_TRUE(m->test, block && !block->refs);
	model_check_contents(m, block);
	if (model_draw(m, 2)) {
		forget(m, block);
		return false;
	}
	block->refs = 1;
	collection->kept += block->size + TLSF_HEADER;
	return true;
}

void model_collect(struct model *m)
{
	struct collection collection = { .m = m };
	size_t freed, garbage = m->stats.garbage;
	bool asks = model_draw(m, 4);

	freed = tlsf_heap_collect(m->heap, asks ? keep : NULL, &collection);
	KUNIT_ASSERT_EQ(m->test, freed, garbage - collection.kept);
	for (size_t i = m->blocks; i--;) {
		if (m->block[i].refs)
			continue;
		KUNIT_ASSERT_FALSE(m->test, asks);
		forget(m, &m->block[i]);
	}
}

/* Only calls that need the sole reference: by chance, a count can take a stray word for one. */
void model_misuse(struct model *m)
{
	struct model_block *block = draw_block(m);
	u8 *ptr = model_draw(m, 4) ? m->stale : block->ptr + 1 + model_draw(m, block->size - 1);

	if (!ptr || find(m, ptr))
		return;
	KUNIT_ASSERT_NE(m->test, tlsf_heap_free(m->heap, ptr), TLSF_OK);
	KUNIT_ASSERT_NE(m->test, tlsf_cache_free(draw_cache(m), ptr), TLSF_OK);
	KUNIT_ASSERT_NE(m->test, tlsf_heap_free_potential(m->heap, ptr), TLSF_OK);
	KUNIT_ASSERT_NULL(m->test, tlsf_heap_realloc(m->heap, ptr, draw_size(m)));
	KUNIT_ASSERT_NULL(m->test, tlsf_cache_realloc(draw_cache(m), ptr, draw_size(m)));
	KUNIT_ASSERT_FALSE(m->test, tlsf_heap_resize(m->heap, ptr, draw_size(m)));
	model_check_contents(m, block);
}

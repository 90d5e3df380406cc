// SPDX-License-Identifier: GPL-2.0
/* Reading a script of operations for the model. */
#include "model.h"

static void flush(struct model *m)
{
	for (size_t i = 0; i < MODEL_CACHES; i++)
		tlsf_cache_flush(&m->cache[i]);
	model_check(m);
	KUNIT_ASSERT_EQ(m->test, m->cached, 0);
}

static void seed(struct model *m)
{
	tlsf_heap_seed(m->heap, model_draw(m, 256));
}

/* Small requests fill the caches, and large ones the heap. */
static void rescale(struct model *m)
{
	m->scale = 4 + model_draw(m, 13);
}

static void drain(struct model *m)
{
	void (*release)(struct model *m) = model_draw(m, 2) ? model_free : model_cache_free;

	for (size_t n = model_draw(m, 64); n && m->blocks; n--) {
		release(m);
		model_check(m);
	}
}

enum need { NOTHING, ROOM, BLOCK };

/* The weights add up to 256. */
static const struct operation {
	void (*run)(struct model *m);
	enum need need;
	unsigned int weight;
} operations[] = {
	{ model_alloc,		ROOM,		42 },
	{ model_cache_alloc,	ROOM,		52 },
	{ model_search,		ROOM,		8 },
	{ model_free,		BLOCK,		26 },
	{ model_cache_free,	BLOCK,		36 },
	{ model_realloc,	BLOCK,		28 },
	{ model_resize,		BLOCK,		10 },
	{ model_get,		BLOCK,		6 },
	{ model_put,		BLOCK,		14 },
	{ model_free_potential,	BLOCK,		8 },
	{ model_misuse,		BLOCK,		6 },
	{ model_collect,	NOTHING,	2 },
	{ model_add_region,	NOTHING,	4 },
	{ model_resize_region,	NOTHING,	4 },
	{ model_remove_region,	NOTHING,	2 },
	{ model_rebase,		NOTHING,	1 },
	{ model_reset,		NOTHING,	1 },
	{ flush,		NOTHING,	2 },
	{ seed,			NOTHING,	1 },
	{ rescale,		NOTHING,	2 },
	{ drain,		NOTHING,	1 },
};

static void step(struct model *m)
{
	const struct operation *operation = operations;

	for (size_t pick = model_draw(m, 256); pick >= operation->weight; operation++)
		pick -= operation->weight;
	if ((operation->need == ROOM && m->blocks == MODEL_BLOCKS) ||
	    (operation->need == BLOCK && !m->blocks))
		return;
	operation->run(m);
	model_check(m);
}

/* With every block freed, each region has to be one hole again. */
static void finish(struct model *m)
{
	tlsf_heap_collect(m->heap, NULL, NULL);
	for (struct model_block *block = m->block; block < m->block + m->blocks; block++) {
		if (block->refs)
			model_check_contents(m, block);
		while (block->refs--)
			ASSERT_OK(m->test, tlsf_heap_put(m->heap, block->ptr, NULL));
	}
	m->blocks = 0;
	flush(m);
}

void model_run(struct kunit *test, const u8 *script, size_t length)
{
	static struct model model;
	struct model *m = &model;

	memset(m, 0, sizeof(*m));
	m->test = test;
	m->heap = heap_of(test);
	m->script = script;
	m->script_left = length;
	rescale(m);
	model_start(m);
	model_check(m);
	while (m->script_left)
		step(m);
	finish(m);
}

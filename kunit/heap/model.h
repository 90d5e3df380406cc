/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A model of a heap that knows only the public header: a table of regions, and
 * a sorted table of the blocks that it was given. After each operation the
 * heap's walk must tile the regions with exactly those blocks. What is left
 * over, the holes, then tells which requests have to succeed.
 */
#ifndef HEAP_MODEL_H
#define HEAP_MODEL_H

#include "fixture.h"

#define MODEL_REGIONS	4
#define MODEL_CACHES	2
#define MODEL_BLOCKS	160
#define MODEL_HOLES	4096
#define MODEL_WINDOW	(2 * HEAP_MAP_ALIGN)	/* for a region and its margins; a fence follows */
#define MODEL_MARGIN	32
#define MODEL_CANARY	0xa5

struct model_span {
	u8 *start, *end;
};

struct model_block {
	u8 *ptr;
	size_t size;		/* usable, and all painted */
	size_t align;
	unsigned int refs;	/* 0 for potential garbage */
	u8 stamp;
};

struct model {
	struct kunit *test;
	struct tlsf_heap *heap;
	struct tlsf_cache cache[MODEL_CACHES];
	const u8 *script;
	size_t script_left;
	unsigned int scale;	/* log2 of the largest request */

	u8 *bank, *spare_bank;	/* a rebase moves every window from one to the other */
	u8 *origin;		/* where the first region is, or would be */
	struct model_span region[MODEL_REGIONS];	/* NULL where a window has none */

	struct model_block block[MODEL_BLOCKS];
	size_t blocks;
	u8 *stale;		/* a pointer that was a block once */
	u8 stamp;
	size_t failures;

	/* As of the last model_check(). */
	struct model_span hole[MODEL_HOLES];
	size_t holes, cached, peak_capacity;
	struct tlsf_heap_stats stats;
};

/* Runs the operations that @script spells. Any bytes make a script. */
void model_run(struct kunit *test, const u8 *script, size_t length);

/* The script's next choice, below @limit. */
static inline size_t model_draw(struct model *m, size_t limit)
{
	size_t value = 0;

	for (size_t range = 1; range < limit && m->script_left; range <<= 8, m->script_left--)
		value = value << 8 | *m->script++;
	return value % limit;
}

/* The bytes of a region that blocks tile. */
static inline struct model_span model_interior(const struct model_span *region)
{
	return (struct model_span){
		(u8 *)TLSF_ROUND((uintptr_t)region->start) + TLSF_REGION_HEAD,
		(u8 *)((uintptr_t)region->end & ~(TLSF_GRAIN - 1)) - TLSF_REGION_END,
	};
}

/* heap_model_check.c */
void model_check(struct model *m);
void model_check_contents(struct model *m, const struct model_block *block);
bool model_span_fits(struct model_span span, size_t size, size_t align);
bool model_fits(const struct model *m, size_t size, size_t align);
struct model_span model_widen(const struct model *m, struct model_span span);

/* heap_model_blocks.c */
void model_alloc(struct model *m);
void model_cache_alloc(struct model *m);
void model_search(struct model *m);
void model_free(struct model *m);
void model_cache_free(struct model *m);
void model_realloc(struct model *m);
void model_resize(struct model *m);
void model_get(struct model *m);
void model_put(struct model *m);
void model_free_potential(struct model *m);
void model_collect(struct model *m);
void model_misuse(struct model *m);

/* heap_model_regions.c */
void model_start(struct model *m);
void model_add_region(struct model *m);
void model_resize_region(struct model *m);
void model_remove_region(struct model *m);
void model_rebase(struct model *m);
void model_reset(struct model *m);

#endif /* HEAP_MODEL_H */

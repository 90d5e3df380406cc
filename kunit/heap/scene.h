/* SPDX-License-Identifier: GPL-2.0 */
/* A heap with a block of every kind, for the tests that corrupt it. */
#ifndef HEAP_SCENE_H
#define HEAP_SCENE_H

#include "fixture.h"
#include "tlsf_index.h"

#define SCENE_SIZE 200	/* what most of its blocks were allocated with */

/* In address order, with plain blocks in between. The remainder comes after the last. */
struct heap_scene {
	struct tlsf_block *first;
	struct tlsf_block *free[3];	/* one list, from its head on */
	struct tlsf_block *large;	/* free, and alone on its list */
	struct tlsf_block *padding;	/* free, and on no list */
	struct tlsf_block *aligned;
	struct tlsf_block *shared;
	struct tlsf_block *garbage;
	struct tlsf_block *cached[2];	/* one bin, from its top on */
	struct tlsf_block *last;
};

/* Stages it on the fixture's heap, which is empty. Blocks that are in use are painted. */
struct heap_scene heap_scene(struct kunit *test);

/*
 * Stages it in the second of three regions, which have fences between them.
 * The first region is full, and the third ends with a listed block.
 */
struct heap_scene heap_scene_between_fences(struct kunit *test);

static inline struct tlsf_block *block_after(struct tlsf_block *block)
{
	return (void *)block + tlsf_size(block);
}

/* The plain block before one of a scene's free ones. */
static inline struct tlsf_block *block_before(struct tlsf_block *block)
{
	return (void *)block - TLSF_BLOCK_SIZE(SCENE_SIZE);
}

static inline tlsf_link_t link_to(struct kunit *test, const void *address)
{
	return tlsf_offset(heap_of(test), address);
}

static inline struct tlsf_region *region_of(struct kunit *test)
{
	return (struct tlsf_region *)memory_of(test);
}

static inline struct tlsf_block *end_marker_of(struct kunit *test)
{
	return (struct tlsf_block *)(memory_of(test) + HEAP_SIZE - TLSF_REGION_END);
}

#endif /* HEAP_SCENE_H */

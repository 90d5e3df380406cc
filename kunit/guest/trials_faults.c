// SPDX-License-Identifier: GPL-2.0
/* A driver's faults, for which the test then looks in the log or asks kmemleak. */
#include <linux/preempt.h>
#include <linux/vmalloc.h>

#include "trials.h"

static void overflow(struct trial *trial)
{
	u8 *block = tlsf_alloc(trial->arena, 101, GFP_KERNEL);

	if (TRIAL_HOLDS(trial, block))
		WRITE_ONCE(block[101], 1);
}

static void read_after_free(struct trial *trial, size_t size)
{
	u8 *block = tlsf_alloc(trial->arena, size, GFP_KERNEL);

	tlsf_free(trial->arena, block);
	if (TRIAL_HOLDS(trial, block))
		READ_ONCE(block[size / 2]);
}

static void use_after_cached_free(struct trial *trial)
{
	read_after_free(trial, 100);
}

static void use_after_merged_free(struct trial *trial)
{
	read_after_free(trial, 20000);
}

/* A stale copy on a stack could hide any one of them. */
static noinline void leak_blocks(struct trial *trial)
{
	for (int i = 0; i < 8; i++)
		TRIAL_HOLDS(trial, tlsf_alloc(trial->arena, 12344, GFP_KERNEL));
}

/* The only pointer to each block of a list is in the one before it. */
static void **extend(struct trial *trial, void **link, gfp_t gfp)
{
	*link = tlsf_zalloc(trial->arena, 64, gfp);
	return TRIAL_HOLDS(trial, *link) ? *link : link;
}

static void hold_through_atomic_blocks(struct trial *trial)
{
	static void *root;
	void **link = &root;

	for (int i = 0; i < 8; i++) {
		scoped_guard(preempt)
			link = extend(trial, link, GFP_ATOMIC);
		link = extend(trial, link, GFP_KERNEL);
	}
}

static void hold_through_garbage(struct trial *trial)
{
	for (int i = 0; i < 8; i++) {
		void *garbage;

		extend(trial, extend(trial, &garbage, GFP_KERNEL), GFP_KERNEL);
		tlsf_free_potential(trial->arena, garbage);
	}
}

/* The memory is a block of another arena, and so an object to kmemleak already. */
static void allocate_inside_an_object(struct trial *trial)
{
	struct tlsf_arena *inner = tlsf_arena_create(&(struct tlsf_arena_config){ "inner" });
	void *mem = tlsf_alloc(trial->arena, SZ_4K, GFP_KERNEL);

	if (TRIAL_HOLDS(trial, !IS_ERR(inner) && !tlsf_arena_add_region(inner, mem, SZ_4K)))
		TRIAL_HOLDS(trial, tlsf_alloc(inner, 100, GFP_KERNEL));
	tlsf_arena_destroy(inner);
	tlsf_free(trial->arena, mem);
}

static void destroy(struct trial *trial)
{
	tlsf_arena_destroy(trial->arena);
	trial->arena = NULL;
}

/* Destroy delivers the events that are waiting. */
static noinline void free_twice(struct trial *trial)
{
	void *block = tlsf_alloc(trial->arena, 100, GFP_KERNEL);

	for (int i = 0; i <= 1000; i++)
		tlsf_free(trial->arena, block);
	destroy(trial);
}

static __no_sanitize_address void corrupt(struct trial *trial)
{
	u64 *block = tlsf_alloc(trial->arena, 96, GFP_KERNEL);

	if (!TRIAL_HOLDS(trial, block && tlsf_alloc(trial->arena, 96, GFP_KERNEL)))
		return;
	WRITE_ONCE(block[96 / sizeof(*block)], 0x4141414141414141);
	TRIAL_HOLDS(trial, tlsf_arena_verify(trial->arena) == -EUCLEAN);
	destroy(trial);
}

static noinline void abandon_a_block(struct trial *trial)
{
	for (int i = 0; i < trial->config.size / 3000; i++)
		TRIAL_HOLDS(trial, tlsf_alloc(trial->arena, 37, GFP_KERNEL));
	TRIAL_HOLDS(trial, IS_ERR(tlsf_arena_create(&trial->config)));
	destroy(trial);
}

static noinline void abandon_the_arena(struct trial *trial)
{
	TRIAL_HOLDS(trial, tlsf_alloc(trial->arena, 100, GFP_KERNEL));
	trial->arena = NULL;
}

/* The region is unmapped before anybody could know that the arena is abandoned. */
static void abandon_the_arena_and_its_region(struct trial *trial)
{
	void *mem = vmalloc(SZ_64K);

	if (TRIAL_HOLDS(trial, mem && !tlsf_arena_add_region(trial->arena, mem, SZ_64K)))
		abandon_the_arena(trial);
	vfree(mem);
	vm_unmap_aliases();
}

static void leave_the_arena(struct trial *trial)
{
}

static void free_scoped(void *data)
{
	const struct tlsf_scoped *block = data;

	tlsf_free(block->arena, block->ptr);
}

static void free_the_last_in_an_nmi(struct trial *trial)
{
	struct tlsf_scoped block = { trial->arena, tlsf_alloc(trial->arena, 100, GFP_KERNEL) };

	TRIAL_HOLDS(trial, block.ptr);
	destroy(trial);
	trial_in_nmi(trial, free_scoped, &block);
}

struct trial trials_of_faults[] = {
	{ { "overflow", SZ_64K }, overflow },
	{ { "dma-overflow", SZ_64K, .flags = TLSF_ARENA_DMA }, overflow },
	{ { "cached-use", SZ_1M }, use_after_cached_free },
	{ { "merged-use", SZ_64K }, use_after_merged_free },
	{ { "leak", SZ_128K, .flags = TLSF_ARENA_STRICT }, leak_blocks },
	{ { "atomic-holder", SZ_64K }, hold_through_atomic_blocks },
	{ { "garbage-holder", SZ_64K }, hold_through_garbage },
	{ { "nested", SZ_64K }, allocate_inside_an_object },
	{ { "free-twice", SZ_64K }, free_twice },
	{ { "corrupt", SZ_64K, .flags = TLSF_ARENA_STRICT }, corrupt },
	{ { "abandoned-block", SZ_64K, .flags = TLSF_ARENA_DEBUG }, abandon_a_block },
	{ { "abandoned-arena", SZ_64K }, abandon_the_arena },
	{ { "last-in-nmi", SZ_64K }, free_the_last_in_an_nmi },
	{ { "abandoned-debug", SZ_64K, .flags = TLSF_ARENA_DEBUG }, abandon_the_arena },
	{ { "abandoned-region" }, abandon_the_arena_and_its_region },
	{ { "external-only" }, leave_the_arena },
	{}
};

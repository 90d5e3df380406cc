// SPDX-License-Identifier: GPL-2.0
/* What is too large for a kernel with checkers, or takes another path there. */
#include <linux/device.h>
#include <linux/mm.h>

#include "trials.h"

#define HEADER	8
#define MILLION	1000000

static void serve_1g(struct trial *trial)
{
	TRIAL_HOLDS(trial, !tlsf_alloc(trial->arena, TLSF_MAX_ALLOC + 1, GFP_KERNEL));
	TRIAL_HOLDS(trial, tlsf_alloc(trial->arena, SZ_1G, GFP_ATOMIC));
}

#ifdef CONFIG_64BIT
#define FIVE_GIB (5UL * SZ_1G)

/* Each block starts with a pointer to the one before. Returns the last. */
static void **use_up(struct trial *trial, u64 *blocks, u64 *bytes)
{
	void **last = NULL, **block;

	for (size_t size = SZ_256M; size >= sizeof(*block); size /= 2) {
		while ((block = tlsf_alloc(trial->arena, size, GFP_KERNEL))) {
			*block = last;
			last = block;
			*bytes += tlsf_usable_size(trial->arena, block) + HEADER;
			++*blocks;
		}
	}
	return last;
}

static void count_5g(struct trial *trial)
{
	u64 blocks = 0, bytes = 0;
	void **block = use_up(trial, &blocks, &bytes), **before;
	struct tlsf_stats full = trial_stats(trial), empty;

	TRIAL_HOLDS(trial, full.capacity == FIVE_GIB && full.peak_capacity == FIVE_GIB);
	TRIAL_HOLDS(trial, full.used == bytes && full.peak_used >= bytes && full.allocs == blocks);
	TRIAL_HOLDS(trial, full.free + full.overhead == FIVE_GIB - bytes);
	TRIAL_HOLDS(trial, FIVE_GIB - bytes < SZ_4K);
	TRIAL_HOLDS(trial, !full.largest && !full.cached && !full.garbage && !full.frees);
	TRIAL_HOLDS(trial, !tlsf_arena_verify(trial->arena));
	for (; block; block = before) {
		before = *block;
		tlsf_free_potential(trial->arena, block);
	}
	TRIAL_HOLDS(trial, trial_stats(trial).garbage == bytes);
	TRIAL_HOLDS(trial, tlsf_arena_collect(trial->arena, NULL, NULL) == bytes);
	empty = trial_stats(trial);
	TRIAL_HOLDS(trial, empty.free == FIVE_GIB - empty.overhead && empty.frees == blocks);
	TRIAL_HOLDS(trial, tlsf_arena_trim(trial->arena) == FIVE_GIB - trial->config.size);
}
#endif

/* Stats cannot cost more for blocks that it does not read, and all of them are garbled here. */
static void stats_read_no_block(struct trial *trial)
{
	u8 *first = tlsf_alloc(trial->arena, 16, GFP_KERNEL), *last = first;
	struct tlsf_stats before, after;

	for (int i = 1; i < MILLION && last; i++)
		last = tlsf_alloc(trial->arena, 16, GFP_KERNEL);
	if (!TRIAL_HOLDS(trial, last > first && !tlsf_arena_verify(trial->arena)))
		return;
	before = trial_stats(trial);
	TRIAL_HOLDS(trial, before.allocs == MILLION && before.used >= MILLION * (16 + HEADER));
	memset(first, 0xff, last - first);
	after = trial_stats(trial);
	TRIAL_HOLDS(trial, !memcmp(&before, &after, sizeof(before)));
}

static void hit_the_cache(void *data)
{
	struct tlsf_scoped *block = data;

	tlsf_free(block->arena, block->ptr);
	block->ptr = tlsf_alloc(block->arena, 64, GFP_ATOMIC);
}

static void nmi_takes_the_fast_paths(struct trial *trial)
{
	struct tlsf_scoped block = { trial->arena };
	struct tlsf_stats before, after;

	migrate_disable();
	block.ptr = tlsf_alloc(trial->arena, 64, GFP_KERNEL);
	before = trial_stats(trial);
	trial_in_nmi(trial, hit_the_cache, &block);
	after = trial_stats(trial);
	migrate_enable();
	TRIAL_HOLDS(trial, block.ptr && after.allocs == 2 && after.frees == 1);
	TRIAL_HOLDS(trial, after.locks == before.locks);
}

/* A free block keeps its links at its start, and may keep its size at its end. */
static bool is_wiped(const void *mem, size_t size)
{
	return !memchr_inv(mem + 24, 0, size - 32);
}

static void *secret(struct trial *trial, size_t size)
{
	void *block = tlsf_alloc(trial->arena, size, GFP_KERNEL);

	if (TRIAL_HOLDS(trial, block))
		memset(block, 0x42, tlsf_usable_size(trial->arena, block));
	return block;
}

/* Goes through each way in which a block's bytes can become free space. */
static void wipe_on_free(struct trial *trial, size_t size)
{
	void *freed = secret(trial, size), *put = secret(trial, size);
	void *shrunk = secret(trial, size), *moved = secret(trial, size);
	void *garbage = secret(trial, size), *dropped = secret(trial, size);
	bool wanted = want_init_on_free();

	if (trial->failed)
		return;
	TRIAL_HOLDS(trial, tlsf_realloc(trial->arena, moved, 4 * size, GFP_KERNEL) != moved);
	TRIAL_HOLDS(trial, tlsf_resize(trial->arena, shrunk, size / 4));
	tlsf_free(trial->arena, freed);
	tlsf_put(trial->arena, put);
	tlsf_free_potential(trial->arena, garbage);
	tlsf_arena_collect(trial->arena, NULL, NULL);
	TRIAL_HOLDS(trial, is_wiped(freed, size) == wanted && is_wiped(put, size) == wanted);
	TRIAL_HOLDS(trial, is_wiped(moved, size) == wanted && is_wiped(garbage, size) == wanted);
	TRIAL_HOLDS(trial, is_wiped(shrunk + size / 2, size / 2) == wanted);
	tlsf_arena_reset(trial->arena);
	TRIAL_HOLDS(trial, is_wiped(dropped, size) == wanted);
}

static void clear_on_alloc(struct trial *trial, size_t size, gfp_t gfp)
{
	void *block;

	migrate_disable();
	block = secret(trial, size);
	tlsf_free(trial->arena, block);
	if (block)
		memset(block + 24, 0x42, size - 32);
	if (TRIAL_HOLDS(trial, block && tlsf_alloc(trial->arena, size, gfp) == block))
		TRIAL_HOLDS(trial, !memchr_inv(block, 0, tlsf_usable_size(trial->arena, block)) ==
				   want_init_on_alloc(gfp));
	migrate_enable();
	tlsf_arena_reset(trial->arena);
}

/* With kmemleak every free wipes, whatever init_on_free says. */
static void clear_as_kmalloc_does(struct trial *trial)
{
	for (size_t size = 1000; size <= 20000; size *= 20) {
		wipe_on_free(trial, size);
		clear_on_alloc(trial, size, GFP_ATOMIC);
		clear_on_alloc(trial, size, GFP_ATOMIC | __GFP_ZERO);
	}
}

/* The arena stays full, and the test then sees that the machine can still fork. */
static void fill_the_kernels_zones(struct trial *trial)
{
	while (tlsf_alloc(trial->arena, SZ_256K, GFP_KERNEL))
		;
	TRIAL_HOLDS(trial,
		    trial_stats(trial).capacity >= SZ_64M && trial_stats(trial).failures == 1);
}

static void serve_a_device_on_a_movable_node(struct trial *trial)
{
	struct device *dev = root_device_register("tlsf-movable");
	struct tlsf_arena *arena;

	if (!TRIAL_HOLDS(trial, !IS_ERR(dev)))
		return;
	TRIAL_HOLDS(trial, node_state(1, N_MEMORY) && !node_state(1, N_NORMAL_MEMORY));
	set_dev_node(dev, 1);
	arena = devm_tlsf_arena_create(dev, &(struct tlsf_arena_config){ .size = SZ_64K });
	TRIAL_HOLDS(trial, !IS_ERR(arena));
	root_device_unregister(dev);
}

struct trial trials_on_stock[] = {
	{ { "1g", SZ_1G + 256 }, serve_1g },
#ifdef CONFIG_64BIT
	{ { "5g", 2UL * SZ_1G, FIVE_GIB, .flags = TLSF_ARENA_STRICT }, count_5g },
#endif
	{ { "million", SZ_32M + SZ_1M, .flags = TLSF_ARENA_STRICT }, stats_read_no_block },
	{ { "nmi-hit", SZ_1M }, nmi_takes_the_fast_paths },
	{ { "clearing", SZ_1M }, clear_as_kmalloc_does },
	{ { "kernelcore", .max_size = SIZE_MAX }, fill_the_kernels_zones },
	{ { "movable-node" }, serve_a_device_on_a_movable_node },
	{}
};

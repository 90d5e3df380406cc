// SPDX-License-Identifier: GPL-2.0
/*
 * Hunts for the worst case of a call that may not sleep. Each scenario builds the
 * states that make some path longest, and times every call with interrupts off.
 */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/sort.h>
#include <linux/vmalloc.h>

#include "bench.h"
#include "hunt.h"
#include "scale.h"

#define SMALL		56	/* too large for the small fragments */
#define MAX_COPY	64	/* the bound leaves out copying, so reallocs move little */

static void *alloc(struct hunt *hunt, size_t size, size_t align)
{
	struct tlsf_arena *arena = hunt->arena;
	void *ptr;

	if (align)
		TIME(hunt, ptr ? ALIGNED : FAILED,
		     ptr = tlsf_alloc_aligned(arena, size, align, GFP_ATOMIC));
	else
		TIME(hunt, ptr ? ALLOC : FAILED, ptr = tlsf_alloc(arena, size, GFP_ATOMIC));
	return ptr;
}

static void release(struct hunt *hunt, void **block)
{
	struct tlsf_arena *arena = hunt->arena;
	void *ptr = *block;

	TIME(hunt, FREE, tlsf_free(arena, ptr));
	*block = NULL;
}

static void reallocate(struct hunt *hunt, void **block, size_t size)
{
	struct tlsf_arena *arena = hunt->arena;
	void *ptr = *block;

	if (ptr && min(size, tlsf_usable_size(arena, ptr)) > MAX_COPY)
		TIME(hunt, REALLOC, tlsf_resize(arena, ptr, size));
	else
		TIME(hunt, ptr ? REALLOC : FAILED,
		     ptr = tlsf_realloc(arena, ptr, size, GFP_ATOMIC));
	*block = ptr ?: *block;
}

/* Allocates one more block, if there is space. */
static bool add(struct hunt *hunt, size_t size, size_t align)
{
	void *ptr = hunt->count < MAX_BLOCKS ? alloc(hunt, size, align) : NULL;

	if (ptr)
		hunt->blocks[hunt->count++] = ptr;
	return ptr;
}

static int compare_addresses(const void *a, const void *b)
{
	const void *const *left = a, *const *right = b;

	return (*left > *right) - (*left < *right);
}

/* Adds about @bytes of blocks, and puts all in order, so that neighbours are next. */
static void fill(struct hunt *hunt, size_t bytes, u32 min, u32 max)
{
	for (size_t sum = 0, size; sum < bytes; sum += size + 8) {
		size = bench_size(&hunt->rnd, min, max);
		if (!add(hunt, size, 0))
			break;
	}
	sort(hunt->blocks, hunt->count, sizeof(void *), compare_addresses, NULL);
}

static void exhaust(struct hunt *hunt)
{
	for (size_t size = TLSF_MAX_ALLOC; size >= SMALL;) {
		if (!add(hunt, size, 0))
			size /= 2;
	}
}

static void release_every(struct hunt *hunt, u32 first, u32 step)
{
	for (u32 i = first; i < hunt->count; i += step)
		release(hunt, &hunt->blocks[i]);
}

/* Past the cache: trimming flushes it. */
static void punch_holes(struct hunt *hunt, u32 width)
{
	for (u32 i = 0; i < width; i++)
		release_every(hunt, i, width + 1);
	tlsf_arena_trim(hunt->arena);
}

static void release_all(struct hunt *hunt)
{
	release_every(hunt, 0, 1);
	hunt->count = 0;
	tlsf_arena_trim(hunt->arena);
}

static size_t any_size(struct hunt *hunt, u32 max)
{
	return bench_size(&hunt->rnd, 8, max);
}

static size_t any_alignment(struct hunt *hunt, u32 max)
{
	return 16UL << bench_below(&hunt->rnd, ilog2(max / 8));
}

/* Each free, and each block that a full cache spills, merges with both neighbours. */
static void merging(struct hunt *hunt)
{
	static const u32 sizes[][2] = {
		{ SMALL, SMALL }, { 64, SZ_1K }, { SZ_1K, SZ_16K }, { 64, SZ_256K },
	};

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		fill(hunt, hunt->budget, sizes[i][0], sizes[i][1]);
		punch_holes(hunt, 1);
		release_every(hunt, 1, 4);
		release_all(hunt);
	}
}

/* A refill has to gather its blocks from several holes, and split each. */
static void refills(struct hunt *hunt)
{
	size_t bytes = min_t(size_t, hunt->budget, SZ_128K);

	for (u32 width = 1; width <= 16; width++) {
		fill(hunt, bytes, SMALL + 8, SMALL + 8);
		punch_holes(hunt, width);
		fill(hunt, bytes / 2, SMALL, SMALL);
		release_all(hunt);
	}
}

/* Neighbours that are freed in a row go back as one, between two holes. Refills come between. */
static void runs(struct hunt *hunt)
{
	for (u32 width = 1; width <= 64; width *= 4) {
		fill(hunt, min_t(size_t, hunt->budget, SZ_4M), 64, SZ_2K);
		release_every(hunt, 0, width + 1);
		tlsf_arena_trim(hunt->arena);
		for (u32 i = 0, count = hunt->count; i < count; i++) {
			release(hunt, &hunt->blocks[i]);
			if (!bench_below(&hunt->rnd, 32))
				add(hunt, any_size(hunt, SZ_16K), 0);
		}
		release_all(hunt);
	}
}

/* Every class up to the last, with the middle block of three freed last. */
static void classes(struct hunt *hunt)
{
	for (size_t size = SMALL; size < min(hunt->size, TLSF_MAX_ALLOC); size += size / 8) {
		for (int i = 0; i < 4; i++)
			add(hunt, size, 0);
		release_every(hunt, 0, 2);
		release_all(hunt);
	}
}

/* Many holes are large enough, but at the wrong address. */
static void alignment(struct hunt *hunt)
{
	u32 most = min_t(size_t, hunt->size / 4, SZ_1G);

	fill(hunt, hunt->budget / 4, 64, SZ_4K);
	punch_holes(hunt, 1);
	for (int i = 0; i < 8192; i++) {
		add(hunt, any_size(hunt, SZ_4K), any_alignment(hunt, most));
		release(hunt, &hunt->blocks[bench_below(&hunt->rnd, hunt->count)]);
	}
	release_all(hunt);
}

/* The reserve runs low, and then out, while the arena could still grow. */
static void waking(struct hunt *hunt)
{
	fill(hunt, hunt->budget, 64, SZ_1K);
	add(hunt, hunt->size, 0);
	msleep(20);
	exhaust(hunt);
	release_all(hunt);
}

/* No room but holes that are nearly large enough, with the worker idle now and then. */
static void failure(struct hunt *hunt)
{
	fill(hunt, hunt->budget / 4, 256, SZ_8K);
	for (int i = 0; i < 4; i++) {
		exhaust(hunt);
		msleep(20);
	}
	for (u32 i = 0; i < hunt->count; i += 2) {
		if (tlsf_usable_size(hunt->arena, hunt->blocks[i]) <= SZ_8K)
			release(hunt, &hunt->blocks[i]);
	}
	for (int i = 0; i < 8192; i++) {
		if (!(i % 512))
			msleep(20);
		add(hunt, any_size(hunt, SZ_16K), i % 2 ? any_alignment(hunt, SZ_64K) : 0);
		add(hunt, FRAGMENT_SIZE, 0);
		reallocate(hunt, &hunt->blocks[hunt->count - 1], any_size(hunt, SZ_16K));
	}
	release_all(hunt);
}

static void misuse_pointer(struct hunt *hunt, void *ptr)
{
	TIME(hunt, OTHER, tlsf_free(hunt->arena, ptr));
	TIME(hunt, OTHER, tlsf_get(hunt->arena, ptr));
	TIME(hunt, OTHER, tlsf_put(hunt->arena, ptr));
	TIME(hunt, OTHER, tlsf_free_potential(hunt->arena, ptr));
	TIME(hunt, OTHER, ptr = tlsf_realloc(hunt->arena, ptr, SZ_1K, GFP_ATOMIC));
}

static void misuse(struct hunt *hunt)
{
	void *ptr = tlsf_zalloc(hunt->arena, SZ_1K, GFP_KERNEL);

	if (!ptr)
		return;
	misuse_pointer(hunt, ptr + 512);
	tlsf_free(hunt->arena, ptr);
	misuse_pointer(hunt, ptr);
	misuse_pointer(hunt, hunt->blocks);
	alloc(hunt, SIZE_MAX, 0);
	alloc(hunt, SMALL, 3);
	TIME(hunt, FAILED, ptr = tlsf_alloc(hunt->arena, SMALL, GFP_ATOMIC | __GFP_NOFAIL));
}

static void release_any_way(struct hunt *hunt, void **block)
{
	struct { struct rcu_head rcu; } *ptr = *block;
	struct tlsf_arena *arena = hunt->arena;

	switch (bench_below(&hunt->rnd, 64)) {
	case 0:
		TIME(hunt, OTHER, tlsf_free_rcu(arena, ptr, rcu));
		break;
	case 1:
		TIME(hunt, OTHER, tlsf_free_potential(arena, ptr));
		break;
	case 2 ... 15:
		TIME(hunt, OTHER, tlsf_get(arena, ptr));
		TIME(hunt, OTHER, tlsf_put(arena, ptr));
		TIME(hunt, OTHER, tlsf_put(arena, ptr));
		break;
	default:
		release(hunt, block);
	}
	*block = NULL;
}

/* For the states that nobody thought of. Each phase has other sizes, and fills or drains. */
static void mixed(struct hunt *hunt)
{
	hunt->count = hunt->budget / SZ_4K + 64;
	memset(hunt->blocks, 0, hunt->count * sizeof(void *));
	for (u32 i = 0; i < 200000; i++) {
		void **block = &hunt->blocks[bench_below(&hunt->rnd, hunt->count)];
		u32 phase = i / 8192, dice = bench_below(&hunt->rnd, 8);
		size_t size = sizeof(struct rcu_head) + any_size(hunt, SZ_256 << phase % 9);

		if (!*block && (phase % 2 || dice < 2))
			*block = alloc(hunt, size, dice == 7 ? any_alignment(hunt, SZ_4K) : 0);
		else if (*block && dice >= 5)
			reallocate(hunt, block, size);
		else if (*block)
			release_any_way(hunt, block);
	}
	tlsf_arena_collect(hunt->arena, NULL, NULL);
	release_all(hunt);
}

static const struct hunt_scenario scenarios[] = {
	{ "merging", merging },
	{ "refills", refills },
	{ "classes", classes },
	{ "alignment", alignment },
	{ "waking", waking },
	{ "failure", failure },
	{ "misuse", misuse },
	{ "mixed", mixed },
	{ "runs", runs },
	{}
};

static int hunt_in_arena(struct seq_file *out, struct tlsf_arena *arena,
			 const struct bench_scale *scale, bool shared)
{
	struct hunt *hunt = vzalloc(sizeof(*hunt));

	if (!hunt)
		return -ENOMEM;
	hunt->arena = arena;
	hunt->size = scale->size;
	hunt->budget = min_t(size_t, hunt->size / 2, SZ_16M);
	hunt->shared = shared;
	hunt_rows(out, hunt, scenarios, scale->blocks);
	vfree(hunt);
	return tlsf_arena_verify(arena);
}

static int worst_rows(struct seq_file *out, struct tlsf_arena *arena,
		      const struct bench_scale *scale)
{
	return hunt_in_arena(out, arena, scale, false);
}

static int shared_rows(struct seq_file *out, struct tlsf_arena *arena,
		       const struct bench_scale *scale)
{
	return hunt_in_arena(out, arena, scale, true);
}

/* Clearing is outside the bound, and here it would run with interrupts off. */
static int refuse_clearing(void)
{
	if (!want_init_on_alloc(GFP_ATOMIC) && !want_init_on_free())
		return 0;
	pr_err(KBUILD_MODNAME ": for \"worst\", boot with init_on_alloc=0 init_on_free=0\n");
	return -EOPNOTSUPP;
}

int bench_worst(struct seq_file *out, const struct bench_subject *subject)
{
	return refuse_clearing() ?: bench_each_scale(out, subject, worst_rows);
}

int bench_worst_shared(struct seq_file *out, const struct bench_subject *subject)
{
	return refuse_clearing() ?: bench_each_scale(out, subject, shared_rows);
}

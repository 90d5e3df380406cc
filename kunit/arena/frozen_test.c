// SPDX-License-Identifier: GPL-2.0
/* Corrupt metadata freezes its arena, however it is found, and a reset thaws it. */
#include <kunit/resource.h>
#include <linux/vmalloc.h>

#include "fixture.h"

#define SIZE	SZ_256K
#define LARGE	10000

/* Blocks side by side, and others for trying the frozen arena with. */
struct scene {
	struct tlsf_arena *arena;
	void *before, *victim, *after;
	void *small, *shared, *spare[4];
};

KUNIT_DEFINE_ACTION_WRAPPER(thaw, tlsf_arena_reset, struct tlsf_arena *);

static struct scene set_scene(struct kunit *test)
{
	struct scene scene = { arena_new(test, .size = SIZE, .max_size = SZ_4M) };

	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, thaw, scene.arena), 0);
	arena_pin(test, 0);
	scene.before = arena_block(test, scene.arena, LARGE);
	scene.victim = arena_block(test, scene.arena, LARGE);
	scene.after = arena_block(test, scene.arena, LARGE);
	scene.small = arena_block(test, scene.arena, 64);
	scene.shared = arena_block(test, scene.arena, 64);
	tlsf_get(scene.arena, scene.shared);
	for (int i = 0; i < ARRAY_SIZE(scene.spare); i++)
		scene.spare[i] = arena_block(test, scene.arena, i ? 200 : LARGE);
	return scene;
}

static void free_to_heap(struct tlsf_arena *arena, void *block)
{
	tlsf_free(arena, block);
	tlsf_arena_trim(arena);
}

static __no_sanitize_address unsigned long digest(const struct scene *scene)
{
	const unsigned long *words = PTR_ALIGN_DOWN(scene->before, PAGE_SIZE);
	unsigned long sum = 0;

	for (size_t i = 0; i < SIZE / sizeof(*words); i++)
		sum = sum * 31 + words[i];
	return sum;
}

static void try_every_change(struct kunit *test, const struct scene *scene)
{
	struct tlsf_arena *arena = scene->arena;

	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, 200, GFP_ATOMIC));
	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, SZ_1M, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_alloc_aligned(arena, 64, 64, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_realloc(arena, scene->spare[0], 100, GFP_KERNEL));
	KUNIT_EXPECT_FALSE(test, tlsf_resize(arena, scene->spare[0], 100));
	tlsf_free(arena, scene->spare[0]);
	tlsf_free(arena, scene->spare[1]);
	tlsf_free_potential(arena, scene->spare[2]);
	tlsf_free_rcu(arena, (struct arena_item *)scene->spare[3], rcu);
	tlsf_get(arena, scene->shared);
	tlsf_put(arena, scene->shared);
	KUNIT_EXPECT_EQ(test, tlsf_arena_collect(arena, NULL, NULL), 0);
	KUNIT_EXPECT_EQ(test, tlsf_arena_trim(arena), 0);
	KUNIT_EXPECT_EQ(test, tlsf_arena_verify(arena), -EUCLEAN);
}

/* After the reset, a block over one that kmemleak still knew would turn it off. */
static void check_frozen(struct kunit *test, const struct scene *scene)
{
	unsigned long before = digest(scene);

	try_every_change(test, scene);
	KUNIT_EXPECT_EQ(test, digest(scene), before);
	KUNIT_EXPECT_EQ(test, arena_stats(scene->arena).grows, 0);
	arena_block(test, arena_new(test, .size = SZ_4K), 64);

	tlsf_arena_reset(scene->arena);
	KUNIT_EXPECT_NOT_NULL(test, tlsf_zalloc(scene->arena, SIZE / 2, GFP_KERNEL));
}

static void verify_finds_an_overflow_into_a_header(struct kunit *test)
{
	struct scene scene = set_scene(test);

	arena_scribble(scene.before, scene.victim - scene.before, 0x41);
	KUNIT_EXPECT_EQ(test, tlsf_arena_verify(scene.arena), -EUCLEAN);
	check_frozen(test, &scene);
}

static void an_allocation_finds_a_write_to_a_free_block(struct kunit *test)
{
	struct scene scene = set_scene(test);

	free_to_heap(scene.arena, scene.victim);
	arena_scribble(scene.victim, 16, 0x41);
	KUNIT_EXPECT_NULL(test, tlsf_alloc(scene.arena, LARGE, GFP_KERNEL));
	check_frozen(test, &scene);
}

static void a_free_finds_a_write_to_its_free_neighbour(struct kunit *test)
{
	struct scene scene = set_scene(test);

	free_to_heap(scene.arena, scene.victim);
	arena_scribble(scene.after - ARENA_HEADER - 8, 8, 0x41);
	free_to_heap(scene.arena, scene.after);
	check_frozen(test, &scene);
}

static struct scene spoil_a_cached_block(struct kunit *test)
{
	struct scene scene = set_scene(test);

	tlsf_free(scene.arena, scene.small);
	arena_scribble(scene.small, 8, 0x41);
	return scene;
}

static void an_allocation_finds_a_write_to_a_cached_block(struct kunit *test)
{
	struct scene scene = spoil_a_cached_block(test);

	KUNIT_EXPECT_NULL(test, tlsf_alloc(scene.arena, 64, GFP_ATOMIC));
	check_frozen(test, &scene);
}

static void verify_finds_a_write_to_a_cached_block(struct kunit *test)
{
	struct scene scene = spoil_a_cached_block(test);

	KUNIT_EXPECT_EQ(test, tlsf_arena_verify(scene.arena), -EUCLEAN);
	check_frozen(test, &scene);
}

static void a_flush_finds_a_write_to_a_cached_block(struct kunit *test)
{
	struct scene scene = spoil_a_cached_block(test);

	tlsf_arena_trim(scene.arena);
	check_frozen(test, &scene);
}

static void the_worker_finds_a_write_to_an_rcu_head(struct kunit *test)
{
	struct scene scene = set_scene(test);

	scoped_guard(rcu) {
		tlsf_free_rcu(scene.arena, (struct arena_item *)scene.victim, rcu);
		arena_scribble(scene.victim, sizeof(struct arena_item), 0x41);
	}
	tlsf_arena_trim(scene.arena);
	check_frozen(test, &scene);
}

static void a_frozen_arena_ends_with_its_last_block(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K);
	void *victim = arena_block(test, arena, LARGE), *last = arena_block(test, arena, 100);
	struct page *page = arena_watch_page(test, last);

	free_to_heap(arena, victim);
	arena_scribble(victim, 16, 0x41);
	KUNIT_EXPECT_EQ(test, tlsf_arena_verify(arena), -EUCLEAN);
	arena_destroy(test, arena);
	tlsf_free(arena, last);
	ARENA_EVENTUALLY(test, arena_let_go(page));
}

/* vmalloc() takes the lowest hole that fits, so this fills those below @address for a while. */
static void *mapped_block_above(struct kunit *test, struct tlsf_arena *arena, void *address)
{
	struct arena_chain below = {};
	void **block;

	while ((void *)(block = arena_block(test, arena, ARENA_LEAST_MAPPED)) < address) {
		*block = below.last;
		below = (struct arena_chain){ block, below.count + 1 };
	}
	arena_empty(arena, &below);
	return block;
}

/* The heap lists regions by address, so the way to its own leads through the one given. */
static void a_frozen_arena_does_not_read_what_destroy_handed_back(struct kunit *test)
{
	void *mem = arena_memory(test, ARENA_LARGEST_LINEAR);
	struct tlsf_arena *arena = arena_new(test, .max_size = SZ_1G);
	void *own = mapped_block_above(test, arena, mem);
	struct page *page = arena_watch_page(test, own);

	KUNIT_ASSERT_EQ(test, tlsf_arena_add_region(arena, mem, ARENA_LARGEST_LINEAR), 0);
	arena_scribble(mem, 8, 0x41);
	KUNIT_EXPECT_EQ(test, tlsf_arena_verify(arena), -EUCLEAN);
	arena_destroy(test, arena);
	arena_free_memory(test, mem);
	vm_unmap_aliases();	/* from here on, a read faults */
	KUNIT_EXPECT_EQ(test, tlsf_arena_trim(arena), 0);
	KUNIT_EXPECT_EQ(test, tlsf_arena_verify(arena), -EUCLEAN);
	arena_write_file(test, "/proc/sys/vm/drop_caches", "2");
	tlsf_free(arena, own);
	ARENA_EVENTUALLY(test, arena_let_go(page));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(verify_finds_an_overflow_into_a_header),
	KUNIT_CASE(an_allocation_finds_a_write_to_a_free_block),
	KUNIT_CASE(a_free_finds_a_write_to_its_free_neighbour),
	KUNIT_CASE(an_allocation_finds_a_write_to_a_cached_block),
	KUNIT_CASE(verify_finds_a_write_to_a_cached_block),
	KUNIT_CASE(a_flush_finds_a_write_to_a_cached_block),
	KUNIT_CASE(the_worker_finds_a_write_to_an_rcu_head),
	KUNIT_CASE(a_frozen_arena_ends_with_its_last_block),
	KUNIT_CASE(a_frozen_arena_does_not_read_what_destroy_handed_back),
	{}
};

ARENA_SUITE(tlsf_arena_frozen, cases);

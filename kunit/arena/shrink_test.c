// SPDX-License-Identifier: GPL-2.0
/* Giving regions back: on trim, after a delay, and under memory pressure. */
#include <kunit/resource.h>
#include <linux/shrinker.h>

#include "arena/internal.h"
#include "fixture.h"

/* An arena of 64 KiB that has grown, and is empty again. */
static struct tlsf_arena *swollen(struct kunit *test, struct tlsf_arena_config config)
{
	struct arena_chain chain = {};
	struct tlsf_arena *arena;

	config.size = SZ_64K;
	config.max_size = config.max_size ?: SZ_2M;
	arena = arena_from(test, config);
	arena_fill(arena, &chain, 120, 5000, GFP_KERNEL);
	KUNIT_ASSERT_EQ(test, chain.count, 120);
	arena_empty(arena, &chain);
	return arena;
}

static void trim_returns_to_the_floor(struct kunit *test)
{
	struct tlsf_arena *arena = swollen(test, (struct tlsf_arena_config){
		.max_size = SZ_1M, .flags = arena_kind(test) });
	struct tlsf_stats stats;

	KUNIT_EXPECT_EQ(test, tlsf_arena_trim(arena), SZ_1M - SZ_64K);
	KUNIT_EXPECT_EQ(test, tlsf_arena_trim(arena), 0);
	stats = arena_stats(arena);
	KUNIT_EXPECT_EQ(test, stats.capacity, SZ_64K);
	KUNIT_EXPECT_EQ(test, stats.regions, 1);
	KUNIT_EXPECT_EQ(test, stats.shrinks, stats.grows);
	KUNIT_EXPECT_EQ(test, stats.peak_capacity, SZ_1M);
}

static void trim_keeps_live_blocks_and_the_reserve(struct kunit *test)
{
	struct tlsf_arena *arena = swollen(test, (struct tlsf_arena_config){ .reserve = SZ_128K });
	void *block = memset(arena_block(test, arena, 100000), 0x42, 100000);

	tlsf_arena_trim(arena);
	KUNIT_EXPECT_NULL(test, memchr_inv(block, 0x42, 100000));
	tlsf_free(arena, block);
	tlsf_arena_trim(arena);
	KUNIT_EXPECT_GE(test, arena_stats(arena).largest, SZ_128K - ARENA_HEADER);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).regions, 2);
}

static void a_cached_block_pins_no_region_and_cannot_be_freed_after(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .max_size = SZ_1M);
	void *block;

	arena_pin(test, 1);
	tlsf_free(arena, arena_block(test, arena, SZ_256K));
	block = arena_block(test, arena, 64);
	tlsf_free(arena, block);
	KUNIT_ASSERT_GT(test, arena_stats(arena).cached, 0);
	arena_pin(test, 0);
	tlsf_arena_trim(arena);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).capacity, 0);
	tlsf_free(arena, block);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 1);
}

/* With regions on both sides, the heap's bounds cannot refuse the address unread. */
static void a_block_of_an_unmapped_region_cannot_be_freed_again(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .max_size = SZ_1G, .reserve = 8);
	void *blocks[3];

	for (int i = 0; i < 3; i++)
		blocks[i] = arena_block(test, arena, ARENA_LEAST_MAPPED);
	for (int i = 0; i < 3; i++) {
		if (blocks[i] == min3(blocks[0], blocks[1], blocks[2]) ||
		    blocks[i] == max3(blocks[0], blocks[1], blocks[2]))
			continue;
		tlsf_free(arena, blocks[i]);
		tlsf_arena_trim(arena);
		KUNIT_ASSERT_NULL(test, vmalloc_to_page(blocks[i]));
		tlsf_free(arena, blocks[i]);
		tlsf_get(arena, blocks[i]);
		KUNIT_EXPECT_NULL(test, tlsf_realloc(arena, blocks[i], 8, GFP_KERNEL));
	}
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 3);
}

/* Leaves room in the first region only for small blocks, and less than the reserve in one. */
static struct tlsf_arena *fragmented(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_256K, .max_size = SZ_4M,
					     .flags = TLSF_ARENA_STRICT);
	struct arena_chain holes = {};

	for (int i = 1; i <= 15; i++) {
		arena_fill(arena, &holes, i, 16000, GFP_KERNEL);
		arena_block(test, arena, 8);
	}
	arena_empty(arena, &holes);
	ARENA_EVENTUALLY(test, arena_stats(arena).grows);
	return arena;
}

/* The idle arenas are a clock: the last shrinks a delay or two after the first. */
static void idle_regions_go_after_a_delay_and_busy_ones_stay(struct kunit *test)
{
	struct tlsf_arena *swinging = arena_new(test, .size = SZ_64K, .max_size = SZ_4M);
	struct tlsf_arena *holey = fragmented(test);

	arena_block(test, swinging, 40000);
	for (int round = 0; round < 2; round++) {
		struct tlsf_arena *idle = swollen(test, (struct tlsf_arena_config){});

		ARENA_EVENTUALLY(test, (tlsf_free(swinging, arena_block(test, swinging, 40000)),
					tlsf_free(holey, arena_block(test, holey, 100)),
					arena_stats(idle).capacity == SZ_64K));
	}
	KUNIT_EXPECT_EQ(test, arena_stats(swinging).grows, 1);
	KUNIT_EXPECT_EQ(test, arena_stats(swinging).shrinks, 0);
	KUNIT_EXPECT_EQ(test, arena_stats(holey).grows, 1);
	KUNIT_EXPECT_EQ(test, arena_stats(holey).shrinks, 0);
}

/* Stands in for the minutes that it would take. */
static void end_period(struct tlsf_arena *arena)
{
	guard(mutex)(&arena->regions.lock);
	arena->demand.period_end = jiffies;
}

static void a_failure_is_forgotten_once_the_load_has_gone(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .max_size = SZ_4M);

	KUNIT_ASSERT_NULL(test, tlsf_alloc(arena, SZ_1M, GFP_ATOMIC));
	ARENA_EVENTUALLY(test, READ_ONCE(arena->demand.kept) > SZ_1M);
	ARENA_EVENTUALLY(test, (end_period(arena), arena_stats(arena).capacity == SZ_64K));
}

static void the_shrinker_takes_empty_regions(struct kunit *test)
{
	struct tlsf_arena *arena = swollen(test, (struct tlsf_arena_config){ .max_size = SZ_1M });

	arena_write_file(test, "/proc/sys/vm/drop_caches", "2");
	KUNIT_EXPECT_EQ(test, arena_stats(arena).capacity, SZ_64K);
}

/* Reclaim asks every shrinker, so this one tells what the arenas' was called for. */
struct witness {
	struct task_struct *task;
	unsigned long calls;
	gfp_t allowed;
};

static unsigned long witness_reclaim(struct shrinker *shrinker, struct shrink_control *control)
{
	struct witness *witness = shrinker->private_data;

	if (current == witness->task) {
		witness->calls++;
		witness->allowed |= control->gfp_mask;
	}
	return 0;
}

KUNIT_DEFINE_ACTION_WRAPPER(free_shrinker, shrinker_free, struct shrinker *);

static struct witness *watch_reclaim(struct kunit *test)
{
	struct witness *witness = arena_memory(test, sizeof(*witness));
	struct shrinker *shrinker = shrinker_alloc(0, "tlsf-kunit");

	KUNIT_ASSERT_NOT_NULL(test, shrinker);
	witness->task = current;
	shrinker->count_objects = witness_reclaim;
	shrinker->private_data = witness;
	shrinker_register(shrinker);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_shrinker, shrinker), 0);
	return witness;
}

/* One node runs dry while the machine has plenty, so growth goes as far as reclaim. */
static void nofs_growth_enters_the_arenas_own_shrinker(struct kunit *test)
{
	struct tlsf_arena_config config = { .max_size = SIZE_MAX, .flags = TLSF_ARENA_NODE };
	struct tlsf_arena *growing, *other;
	struct witness *witness;
	size_t size;

	if (num_node_state(N_MEMORY) < 2)
		kunit_skip(test, "needs two NUMA nodes");
	config.node = next_node(first_memory_node, node_states[N_MEMORY]);
	size = node_present_pages(config.node) << PAGE_SHIFT;
	if (size > TLSF_MAX_ALLOC)
		kunit_skip(test, "needs a node of at most 1 GiB");
	witness = watch_reclaim(test);
	growing = swollen(test, config);
	other = swollen(test, config);
	KUNIT_EXPECT_NULL(test, tlsf_alloc(growing, size, GFP_NOFS));
	KUNIT_EXPECT_GT(test, witness->calls, 0);
	KUNIT_EXPECT_FALSE(test, witness->allowed & __GFP_FS);
	KUNIT_EXPECT_EQ(test, arena_stats(other).capacity, SZ_64K);
	KUNIT_EXPECT_NOT_NULL(test, tlsf_alloc(growing, SZ_4M, GFP_NOFS));
}

static struct kunit_case cases[] = {
	ARENA_CASE_EACH_KIND(trim_returns_to_the_floor),
	KUNIT_CASE(trim_keeps_live_blocks_and_the_reserve),
	KUNIT_CASE(a_cached_block_pins_no_region_and_cannot_be_freed_after),
	KUNIT_CASE(a_block_of_an_unmapped_region_cannot_be_freed_again),
	KUNIT_CASE_SLOW(idle_regions_go_after_a_delay_and_busy_ones_stay),
	KUNIT_CASE_SLOW(a_failure_is_forgotten_once_the_load_has_gone),
	KUNIT_CASE(the_shrinker_takes_empty_regions),
	KUNIT_CASE_SLOW(nofs_growth_enters_the_arenas_own_shrinker),
	{}
};

ARENA_SUITE(tlsf_arena_shrink, cases);

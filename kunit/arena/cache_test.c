// SPDX-License-Identifier: GPL-2.0
/* The per-CPU caches: what they hold, and when they give it back. */
#include <kunit/resource.h>
#include <linux/cpu.h>

#include "fixture.h"

/* Leaves a fixed arena empty, but for what @cpu's cache keeps of it. */
static struct tlsf_arena *cached_on(struct kunit *test, unsigned int cpu)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_256K);
	struct arena_chain chain = {};

	arena_pin(test, 0);
	arena_fill(arena, &chain, SIZE_MAX, 500, GFP_KERNEL);
	arena_pin(test, cpu);
	arena_empty(arena, &chain);
	arena_pin(test, 0);
	KUNIT_ASSERT_GT(test, arena_stats(arena).cached, 0);
	return arena;
}

static void a_hit_takes_no_lock(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_1M);
	u64 locks;

	arena_pin(test, 0);
	tlsf_free(arena, arena_block(test, arena, 64));
	locks = arena_stats(arena).locks;
	for (int i = 0; i < 100; i++)
		tlsf_free(arena, arena_block(test, arena, 64));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).locks, locks);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).frees, 101);
}

static void all_caches_hold_a_sixteenth_at_most(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_512K);
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		struct arena_chain chain = {};

		arena_pin(test, cpu);
		for (size_t size = 40; size < SZ_8K; size *= 3)
			arena_fill(arena, &chain, chain.count + 40, size, GFP_KERNEL);
		arena_empty(arena, &chain);
	}
	KUNIT_EXPECT_GT(test, arena_stats(arena).cached, 0);
	KUNIT_EXPECT_LE(test, arena_stats(arena).cached, SZ_512K / 16);
}

/* Whether the caller's cache comes to hold @count blocks of 500 bytes. */
static bool cache_holds(struct tlsf_arena *arena, size_t count)
{
	struct arena_chain chain = {};

	for (int round = 0; round < 100; round++) {
		u64 locks = arena_stats(arena).locks;

		arena_fill(arena, &chain, count, 500, GFP_KERNEL);
		arena_empty(arena, &chain);
		if (arena_stats(arena).locks == locks)
			return true;
	}
	return false;
}

/* A request that may not sleep cannot reach what other CPUs have cached. */
static void a_cpu_that_comes_late_adds_little_to_what_is_cached(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_2M, .max_size = SZ_1G);
	struct arena_chain chains[2] = {};

	for (int cpu = 0; cpu < 2; cpu++) {
		arena_pin(test, 0);
		arena_fill(arena, &chains[cpu], 90, 8000, GFP_KERNEL);
	}
	for (int cpu = 0; cpu < 2; cpu++) {
		arena_pin(test, cpu);
		arena_empty(arena, &chains[cpu]);
	}
	KUNIT_EXPECT_LE(test, arena_stats(arena).cached, SZ_2M / 3);
}

/* The allowance is 128 such blocks. */
static void the_cpus_that_use_an_arena_share_its_allowance(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_1M);

	arena_pin(test, 0);
	KUNIT_EXPECT_TRUE(test, cache_holds(arena, 80));
	ARENA_EVENTUALLY(test,
			 (arena_pin(test, 0), cache_holds(arena, 40)) &&
			 (arena_pin(test, 1), cache_holds(arena, 40)));
	KUNIT_EXPECT_LE(test, arena_stats(arena).cached, SZ_1M / 16);
	/* CPU 0 has left, so its share passes on. */
	ARENA_EVENTUALLY(test, cache_holds(arena, 80));
}

static void a_growing_arena_caches_by_its_ceiling(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_256K, .max_size = SZ_4M);

	arena_pin(test, 0);
	KUNIT_EXPECT_TRUE(test, cache_holds(arena, 80));
}

static void a_cache_stands_down_when_free_space_runs_low(struct kunit *test)
{
	struct tlsf_arena *arena = cached_on(test, 0);
	struct arena_chain chain = {}, small = {};
	u64 failures = arena_stats(arena).failures;

	arena_fill(arena, &chain, (SZ_256K - SZ_32K) / 1500, 1500, GFP_ATOMIC);
	arena_fill(arena, &small, 50, 64, GFP_ATOMIC);
	arena_empty(arena, &small);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failures, failures);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).cached, 0);
}

static void a_sleeping_caller_flushes_the_other_caches(struct kunit *test)
{
	KUNIT_EXPECT_NOT_NULL(test, tlsf_alloc(cached_on(test, 1), SZ_256K - 256, GFP_KERNEL));
}

static void an_atomic_failure_has_them_flushed_for_the_retry(struct kunit *test)
{
	struct tlsf_arena *arena = cached_on(test, 1);

	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, SZ_256K - 256, GFP_ATOMIC));
	ARENA_EVENTUALLY(test, arena_stats(arena).largest >= SZ_256K - 256);
	KUNIT_EXPECT_NOT_NULL(test, tlsf_alloc(arena, SZ_256K - 256, GFP_ATOMIC));
}

static void verify_leaves_the_caches_as_they_were(struct kunit *test)
{
	struct tlsf_arena *arena = cached_on(test, 1);
	struct tlsf_stats before = arena_stats(arena), after;

	KUNIT_EXPECT_EQ(test, tlsf_arena_verify(arena), 0);
	after = arena_stats(arena);
	KUNIT_EXPECT_MEMEQ(test, &before, &after, sizeof(before));
}

static void bring_back_cpu_1(void *unused)
{
	add_cpu(1);
}

static void a_cpu_that_goes_offline_gives_its_cache_back(struct kunit *test)
{
	struct tlsf_arena *arena = cached_on(test, 1);
	void *block;

	KUNIT_ASSERT_EQ(test, remove_cpu(1), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, bring_back_cpu_1, NULL), 0);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).cached, 0);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).allocs, arena_stats(arena).frees);
	block = tlsf_alloc(arena, SZ_256K - 256, GFP_ATOMIC);
	KUNIT_EXPECT_NOT_NULL(test, block);
	tlsf_free(arena, block);

	kunit_release_action(test, bring_back_cpu_1, NULL);
	arena_pin(test, 1);
	tlsf_free(arena, arena_block(test, arena, 64));
	KUNIT_EXPECT_GT(test, arena_stats(arena).cached, 0);
}

static struct tlsf_arena *unplugged;
static void *whole_arena;

static void use_the_cache(void *arena, unsigned int cpu, int state, int index, int result)
{
	if (raw_smp_processor_id() == 1)
		tlsf_free(arena, tlsf_alloc(arena, 500, GFP_ATOMIC));
}

/* Runs as soon as the CPU is offline, ahead of the callbacks that were there before. */
static int take_the_whole_arena(unsigned int cpu)
{
	whole_arena = tlsf_alloc(unplugged, SZ_256K - 256, GFP_KERNEL);
	tlsf_free(unplugged, whole_arena);
	return 0;
}

static void a_cpu_on_its_way_offline_hides_nothing(struct kunit *test)
{
	int state, err;

	unplugged = cached_on(test, 1);
	arena_probe(test, "cpuhp_exit", use_the_cache, unplugged);
	state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "tlsf-test:dead", NULL,
					  take_the_whole_arena);
	KUNIT_ASSERT_GE(test, state, 0);
	err = remove_cpu(1);
	cpuhp_remove_state_nocalls(state);
	KUNIT_ASSERT_EQ(test, err, 0);
	KUNIT_EXPECT_NOT_NULL(test, whole_arena);
	KUNIT_EXPECT_EQ(test, add_cpu(1), 0);
}

static void reset_empties_every_cache(struct kunit *test)
{
	struct tlsf_arena *arena = cached_on(test, 1);

	tlsf_arena_reset(arena);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).cached, 0);
	KUNIT_ASSERT_NOT_NULL(test, tlsf_alloc(arena, SZ_256K - 256, GFP_ATOMIC));
	arena_pin(test, 1);
	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, 500, GFP_ATOMIC));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_hit_takes_no_lock),
	KUNIT_CASE(all_caches_hold_a_sixteenth_at_most),
	KUNIT_CASE(a_cpu_that_comes_late_adds_little_to_what_is_cached),
	KUNIT_CASE(the_cpus_that_use_an_arena_share_its_allowance),
	KUNIT_CASE(a_growing_arena_caches_by_its_ceiling),
	KUNIT_CASE(a_cache_stands_down_when_free_space_runs_low),
	KUNIT_CASE(a_sleeping_caller_flushes_the_other_caches),
	KUNIT_CASE(an_atomic_failure_has_them_flushed_for_the_retry),
	KUNIT_CASE(verify_leaves_the_caches_as_they_were),
	KUNIT_CASE(a_cpu_that_goes_offline_gives_its_cache_back),
	KUNIT_CASE(a_cpu_on_its_way_offline_hides_nothing),
	KUNIT_CASE(reset_empties_every_cache),
	{}
};

ARENA_SUITE(tlsf_arena_cache, cases);

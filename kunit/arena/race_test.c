// SPDX-License-Identifier: GPL-2.0
/* CPUs, interrupts and NMIs in one arena at once. */
#include <linux/smp.h>

#include "fixture.h"

#define SLOTS		8
#define MAX_THREADS	8
#define SIZE_ORDER	9

struct slot {
	u8 *ptr;
	size_t size;
	u8 fill;
};

/* Blocks that one context holds, each filled with a byte of its own. */
struct slots {
	struct rnd_state random;
	unsigned long steps;
	struct slot blocks[SLOTS];
};

struct race {
	struct tlsf_arena *arena;
	unsigned int rounds;
	atomic_t spoiled, served;
	bool over;
	void *shared;
	struct slots slots[MAX_THREADS];
	struct arena_chain chains[MAX_THREADS];
};

static struct race *race_in(struct kunit *test, struct tlsf_arena *arena, unsigned int rounds)
{
	struct race *race = arena_memory(test, sizeof(*race));
	struct rnd_state random;

	race->arena = arena;
	race->rounds = rounds;
	arena_seed(test, &random);
	for (int i = 0; i < MAX_THREADS; i++)
		prandom_seed_state(&race->slots[i].random, prandom_u32_state(&random));
	return race;
}

static void discard(struct race *race, struct slots *slots, unsigned int i)
{
	struct slot *block = &slots->blocks[i];

	if (block->ptr && memchr_inv(block->ptr, block->fill, block->size))
		atomic_inc(&race->spoiled);
	tlsf_free(race->arena, block->ptr);
	block->ptr = NULL;
}

/* Replaces one block of a thread's. */
static void step(struct race *race, unsigned int thread)
{
	struct slots *slots = &race->slots[thread];
	unsigned int i = arena_below(&slots->random, SLOTS);
	struct slot *block = &slots->blocks[i];

	discard(race, slots, i);
	block->size = arena_random_size(&slots->random, SIZE_ORDER);
	block->fill = thread * SLOTS + i + 1;
	block->ptr = tlsf_alloc(race->arena, block->size, GFP_ATOMIC);
	if (block->ptr) {
		memset(block->ptr, block->fill, block->size);
		atomic_inc(&race->served);
	}
	WRITE_ONCE(slots->steps, slots->steps + 1);
}

static void settle(struct kunit *test, struct race *race)
{
	struct tlsf_stats stats;

	for (int thread = 0; thread < MAX_THREADS; thread++) {
		for (int i = 0; i < SLOTS; i++)
			discard(race, &race->slots[thread], i);
		arena_empty(race->arena, &race->chains[thread]);
	}
	tlsf_arena_trim(race->arena);
	stats = arena_stats(race->arena);
	KUNIT_EXPECT_EQ(test, atomic_read(&race->spoiled), 0);
	KUNIT_EXPECT_EQ(test, stats.misuses, 0);
	KUNIT_EXPECT_GT(test, stats.allocs, 0);
	KUNIT_EXPECT_EQ(test, stats.allocs, stats.frees);
	KUNIT_EXPECT_EQ(test, stats.free + stats.overhead, stats.capacity);
}

static void step_rounds(void *data, unsigned int thread)
{
	struct race *race = data;

	for (unsigned int i = 0; i < race->rounds; i++) {
		step(race, thread);
		cond_resched();
	}
}

static void many_cpus_share_a_4k_arena(struct kunit *test)
{
	struct race *race = race_in(test, arena_new(test, .size = SZ_4K), 500);

	arena_crowd(test, 4, step_rounds, race);
	KUNIT_EXPECT_EQ(test, atomic_read(&race->served) + arena_stats(race->arena).failures, 2000);
	settle(test, race);
}

static void step_as_thread_2(void *race)
{
	step(race, 2);
}

/* With preemption off, kmemleak is left out, and more of the time goes to the arena. */
static void step_until_over(struct race *race, unsigned int thread)
{
	while (!READ_ONCE(race->over)) {
		scoped_guard(preempt)
			step(race, thread);
		cond_resched();
	}
}

/*
 * In a round two CPUs wait for each other, which a busy host can stretch to many time
 * slices. KUnit's time limit is for each parameter, so 1,000 rounds come in ten batches.
 */
static const unsigned int batches[10] = { [0 ... 9] = 100 };

KUNIT_ARRAY_PARAM(batch, batches, NULL);

static struct race *race_of_a_batch(struct kunit *test)
{
	const unsigned int *rounds = test->param_value;

	return race_in(test, arena_new(test, .size = SZ_1M), *rounds);
}

/* Waits until the first thread has moved again. */
static bool next_round(struct race *race, unsigned int round)
{
	unsigned long steps = READ_ONCE(race->slots[0].steps);

	while (READ_ONCE(race->slots[0].steps) == steps)
		cond_resched();
	return round < race->rounds;
}

static void step_or_send_nmis(void *data, unsigned int thread)
{
	struct race *race = data;

	if (!thread)
		return step_until_over(race, thread);
	for (unsigned int i = 0; next_round(race, i); i++)
		arena_send_nmi(0);
	WRITE_ONCE(race->over, true);
}

static void nmis_land_anywhere_in_a_call(struct kunit *test)
{
	struct race *race = race_of_a_batch(test);

	arena_expect_nmis(test, step_as_thread_2, race);
	arena_crowd(test, 2, step_or_send_nmis, race);
	KUNIT_EXPECT_EQ(test, race->slots[2].steps, race->rounds);
	KUNIT_EXPECT_EQ(test, arena_stats(race->arena).failures,
			arena_stats(race->arena).failed_contended);
	settle(test, race);
}

static void step_or_flush(void *data, unsigned int thread)
{
	struct race *race = data;

	if (!thread)
		return step_until_over(race, thread);
	for (unsigned int i = 0; next_round(race, i); i++) {
		if (i % 8)
			tlsf_arena_trim(race->arena);
		else if (tlsf_arena_verify(race->arena))
			break;
	}
	WRITE_ONCE(race->over, true);
}

static void a_cache_is_flushed_and_verified_while_in_use(struct kunit *test)
{
	struct race *race = race_of_a_batch(test);

	arena_crowd(test, 2, step_or_flush, race);
	KUNIT_EXPECT_EQ(test, arena_stats(race->arena).failures, 0);
	settle(test, race);
}

static void exhaust(void *data)
{
	struct race *race = data;

	arena_fill(race->arena, &race->chains[smp_processor_id() % MAX_THREADS], SIZE_MAX, 500,
		   GFP_ATOMIC);
}

/* Each of two CPUs interrupts the other. */
static void exhaust_in_an_interrupt(void *race, unsigned int thread)
{
	smp_call_function_single(!thread, exhaust, race, true);
}

static void two_cpus_exhaust_an_arena_in_hard_interrupts(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_256K, .flags = arena_kind(test));
	struct race *race = race_in(test, arena, 0);
	struct tlsf_stats stats;

	arena_crowd(test, 2, exhaust_in_an_interrupt, race);
	stats = arena_stats(arena);
	KUNIT_EXPECT_EQ(test, stats.failures, 2);
	KUNIT_EXPECT_EQ(test, stats.allocs, race->chains[0].count + race->chains[1].count);
	KUNIT_EXPECT_GE(test, stats.used, SZ_256K / 8 * 7);
	ARENA_EVENTUALLY(test, !arena_stats(arena).cached);
	settle(test, race);
}

static void fill_sleeping(void *data, unsigned int thread)
{
	struct race *race = data;

	arena_fill(race->arena, &race->chains[thread], race->rounds, 10000, GFP_KERNEL);
}

/* They need 3 MiB, which doubling reaches in 4; the reserve may double it once more. */
static void many_sleepers_grow_an_arena_at_once(struct kunit *test)
{
	struct race *race = race_in(test, arena_new(test, .max_size = SZ_64M), 40);
	struct tlsf_stats stats;

	arena_crowd(test, MAX_THREADS, fill_sleeping, race);
	stats = arena_stats(race->arena);
	KUNIT_EXPECT_EQ(test, stats.allocs, MAX_THREADS * race->rounds);
	KUNIT_EXPECT_LE(test, stats.peak_capacity, SZ_8M);
	settle(test, race);
}

/* The quicker of the first two threads goes on until the slower has done its rounds. */
static bool both_are_done(struct race *race)
{
	return READ_ONCE(race->slots[0].steps) >= race->rounds &&
	       READ_ONCE(race->slots[1].steps) >= race->rounds;
}

/* Each of the first thread's calls changes the flags of the shared block, which comes next. */
static void count_or_free_the_neighbour(void *data, unsigned int thread)
{
	struct race *race = data;

	for (unsigned long i = 1; !both_are_done(race); i++) {
		WRITE_ONCE(race->slots[thread].steps, i);
		cond_resched();
		guard(preempt)();
		if (!thread) {
			tlsf_free(race->arena, tlsf_alloc(race->arena, 64, GFP_ATOMIC));
			continue;
		}
		tlsf_get(race->arena, race->shared);
		if (tlsf_put(race->arena, race->shared))
			atomic_inc(&race->spoiled);
	}
}

static void a_count_changes_while_a_neighbour_is_freed(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_4K, .flags = TLSF_ARENA_STRICT);
	struct race *race = race_in(test, arena, 3000);
	void *neighbour = arena_block(test, arena, 64);

	race->shared = arena_block(test, arena, arena_stats(arena).largest);
	tlsf_free(arena, neighbour);
	arena_crowd(test, min(3U, num_online_cpus()), count_or_free_the_neighbour, race);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failures, 0);
	KUNIT_EXPECT_TRUE(test, tlsf_put(arena, race->shared));
	settle(test, race);
}

static void destroy_or_free(void *data, unsigned int thread)
{
	struct race *race = data;

	if (thread)
		arena_empty(race->arena, &race->chains[0]);
	else
		tlsf_arena_destroy(race->arena);
}

static void the_last_blocks_are_freed_during_destroy(struct kunit *test)
{
	struct race *race = race_in(test, NULL, 0);

	for (size_t count = 1; count <= 512; count *= 2) {
		struct page *page;

		arena_pin(test, 1);
		race->arena = arena_new(test, .size = SZ_256K);
		arena_disown(test, race->arena);
		arena_fill(race->arena, &race->chains[0], count, 64, GFP_KERNEL);
		page = arena_watch_page(test, race->chains[0].last);
		arena_crowd(test, 2, destroy_or_free, race);
		ARENA_EVENTUALLY(test, arena_let_go(page));
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(many_cpus_share_a_4k_arena),
	KUNIT_CASE_PARAM(nmis_land_anywhere_in_a_call, batch_gen_params),
	KUNIT_CASE_PARAM(a_cache_is_flushed_and_verified_while_in_use, batch_gen_params),
	ARENA_CASE_EACH_KIND(two_cpus_exhaust_an_arena_in_hard_interrupts),
	KUNIT_CASE(many_sleepers_grow_an_arena_at_once),
	KUNIT_CASE(a_count_changes_while_a_neighbour_is_freed),
	KUNIT_CASE(the_last_blocks_are_freed_during_destroy),
	{}
};

ARENA_SUITE(tlsf_arena_irq_race, cases);

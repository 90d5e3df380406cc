// SPDX-License-Identifier: GPL-2.0
/* CPUs, interrupts and NMIs in one arena at once. */
#include <linux/smp.h>

#include "fixture.h"

#define HAND		8
#define MAX_PLAYERS	8
#define SIZE_ORDER	9

struct held {
	u8 *ptr;
	size_t size;
	u8 fill;
};

/* Blocks that one context holds, each filled with a byte of its own. */
struct hand {
	struct rnd_state random;
	unsigned long turns;
	struct held blocks[HAND];
};

struct race {
	struct tlsf_arena *arena;
	unsigned int rounds;
	unsigned long deadline;	/* for rounds in which two CPUs wait for each other */
	atomic_t spoiled, served;
	bool over;
	void *shared;
	struct hand hands[MAX_PLAYERS];
	struct arena_chain chains[MAX_PLAYERS];
};

static struct race *race_in(struct kunit *test, struct tlsf_arena *arena, unsigned int rounds)
{
	struct race *race = arena_memory(test, sizeof(*race));
	struct rnd_state random;

	race->arena = arena;
	race->rounds = rounds;
	race->deadline = jiffies + 3 * HZ;
	arena_seed(test, &random);
	for (int i = 0; i < MAX_PLAYERS; i++)
		prandom_seed_state(&race->hands[i].random, prandom_u32_state(&random));
	return race;
}

static void discard(struct race *race, struct hand *hand, unsigned int i)
{
	struct held *block = &hand->blocks[i];

	if (block->ptr && memchr_inv(block->ptr, block->fill, block->size))
		atomic_inc(&race->spoiled);
	tlsf_free(race->arena, block->ptr);
	block->ptr = NULL;
}

/* Replaces one block of a player's. */
static void play(struct race *race, unsigned int player)
{
	struct hand *hand = &race->hands[player];
	unsigned int i = arena_below(&hand->random, HAND);
	struct held *block = &hand->blocks[i];

	discard(race, hand, i);
	block->size = arena_random_size(&hand->random, SIZE_ORDER);
	block->fill = player * HAND + i + 1;
	block->ptr = tlsf_alloc(race->arena, block->size, GFP_ATOMIC);
	if (block->ptr) {
		memset(block->ptr, block->fill, block->size);
		atomic_inc(&race->served);
	}
	WRITE_ONCE(hand->turns, hand->turns + 1);
}

static void settle(struct kunit *test, struct race *race)
{
	struct tlsf_stats stats;

	for (int player = 0; player < MAX_PLAYERS; player++) {
		for (int i = 0; i < HAND; i++)
			discard(race, &race->hands[player], i);
		arena_empty(race->arena, &race->chains[player]);
	}
	tlsf_arena_trim(race->arena);
	stats = arena_stats(race->arena);
	KUNIT_EXPECT_EQ(test, atomic_read(&race->spoiled), 0);
	KUNIT_EXPECT_EQ(test, stats.misuses, 0);
	KUNIT_EXPECT_GT(test, stats.allocs, 0);
	KUNIT_EXPECT_EQ(test, stats.allocs, stats.frees);
	KUNIT_EXPECT_EQ(test, stats.free + stats.overhead, stats.capacity);
}

static void play_rounds(void *data, unsigned int player)
{
	struct race *race = data;

	for (unsigned int i = 0; i < race->rounds; i++) {
		play(race, player);
		cond_resched();
	}
}

static void many_cpus_share_a_4k_arena(struct kunit *test)
{
	struct race *race = race_in(test, arena_new(test, .size = SZ_4K), 500);

	arena_crowd(test, 4, play_rounds, race);
	KUNIT_EXPECT_EQ(test, atomic_read(&race->served) + arena_stats(race->arena).failures, 2000);
	settle(test, race);
}

static void play_as_player_2(void *race)
{
	play(race, 2);
}

/* With preemption off, kmemleak is left out, and more of the time goes to the arena. */
static void play_until_over(struct race *race, unsigned int player)
{
	while (!READ_ONCE(race->over)) {
		scoped_guard(preempt)
			play(race, player);
		cond_resched();
	}
}

/* Waits until the first player has moved again. A busy host makes for fewer rounds. */
static bool next_round(struct race *race, unsigned int round)
{
	unsigned long turns = READ_ONCE(race->hands[0].turns);

	while (READ_ONCE(race->hands[0].turns) == turns)
		cond_resched();
	return round < race->rounds && (round < 16 || time_before(jiffies, race->deadline));
}

static void play_or_send_nmis(void *data, unsigned int player)
{
	struct race *race = data;

	if (!player)
		return play_until_over(race, player);
	for (unsigned int i = 0; next_round(race, i); i++)
		arena_send_nmi(0);
	WRITE_ONCE(race->over, true);
}

static void nmis_land_anywhere_in_a_call(struct kunit *test)
{
	struct race *race = race_in(test, arena_new(test, .size = SZ_1M), 1000);

	arena_expect_nmis(test, play_as_player_2, race);
	arena_crowd(test, 2, play_or_send_nmis, race);
	KUNIT_EXPECT_GE(test, race->hands[2].turns, 16);
	KUNIT_EXPECT_EQ(test, arena_stats(race->arena).failures,
			arena_stats(race->arena).failed_contended);
	settle(test, race);
}

static void play_or_flush(void *data, unsigned int player)
{
	struct race *race = data;

	if (!player)
		return play_until_over(race, player);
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
	struct race *race = race_in(test, arena_new(test, .size = SZ_1M), 1000);

	arena_crowd(test, 2, play_or_flush, race);
	KUNIT_EXPECT_EQ(test, arena_stats(race->arena).failures, 0);
	settle(test, race);
}

static void exhaust(void *data)
{
	struct race *race = data;

	arena_fill(race->arena, &race->chains[smp_processor_id() % MAX_PLAYERS], SIZE_MAX, 500,
		   GFP_ATOMIC);
}

/* Each of two CPUs interrupts the other. */
static void exhaust_in_an_interrupt(void *race, unsigned int player)
{
	smp_call_function_single(!player, exhaust, race, true);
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

static void fill_sleeping(void *data, unsigned int player)
{
	struct race *race = data;

	arena_fill(race->arena, &race->chains[player], race->rounds, 10000, GFP_KERNEL);
}

/* They need 3 MiB, which doubling reaches in 4; the reserve may double it once more. */
static void many_sleepers_grow_an_arena_at_once(struct kunit *test)
{
	struct race *race = race_in(test, arena_new(test, .max_size = SZ_64M), 40);
	struct tlsf_stats stats;

	arena_crowd(test, MAX_PLAYERS, fill_sleeping, race);
	stats = arena_stats(race->arena);
	KUNIT_EXPECT_EQ(test, stats.allocs, MAX_PLAYERS * race->rounds);
	KUNIT_EXPECT_LE(test, stats.peak_capacity, SZ_8M);
	settle(test, race);
}

/* Each of the first player's calls changes the flags of the shared block, which comes next. */
static void count_or_free_the_neighbour(void *data, unsigned int player)
{
	struct race *race = data;

	for (unsigned int i = 0; player ? !READ_ONCE(race->over) : i < race->rounds; i++) {
		cond_resched();
		guard(preempt)();
		if (!player) {
			tlsf_free(race->arena, tlsf_alloc(race->arena, 64, GFP_ATOMIC));
			continue;
		}
		tlsf_get(race->arena, race->shared);
		if (tlsf_put(race->arena, race->shared))
			atomic_inc(&race->spoiled);
	}
	WRITE_ONCE(race->over, true);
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

static void destroy_or_free(void *data, unsigned int player)
{
	struct race *race = data;

	if (player)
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
	KUNIT_CASE(nmis_land_anywhere_in_a_call),
	KUNIT_CASE(a_cache_is_flushed_and_verified_while_in_use),
	ARENA_CASE_EACH_KIND(two_cpus_exhaust_an_arena_in_hard_interrupts),
	KUNIT_CASE(many_sleepers_grow_an_arena_at_once),
	KUNIT_CASE(a_count_changes_while_a_neighbour_is_freed),
	KUNIT_CASE(the_last_blocks_are_freed_during_destroy),
	{}
};

ARENA_SUITE(tlsf_arena_irq_race, cases);

// SPDX-License-Identifier: GPL-2.0
/* Reference counts, potential garbage, and frees that wait for a grace period. */
#include <linux/rcupdate.h>

#include "fixture.h"

#define MAX_REFS 1048572

static void the_last_put_frees(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = arena_kind(test));
	void *block = tlsf_alloc_aligned(arena, 100, 128, GFP_KERNEL);

	tlsf_get(arena, block);
	tlsf_get(arena, block);
	KUNIT_EXPECT_FALSE(test, tlsf_put(arena, block));
	KUNIT_EXPECT_FALSE(test, tlsf_put(arena, block));
	KUNIT_EXPECT_FALSE(test, tlsf_put(arena, NULL));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).frees, 0);
	KUNIT_EXPECT_TRUE(test, tlsf_put(arena, block));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).used, 0);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 0);
}

static void a_count_does_not_overflow(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K);
	void *block = arena_block(test, arena, 100);
	unsigned int refs;

	for (refs = 1; refs <= MAX_REFS; refs++)
		tlsf_get(arena, block);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 1);
	for (refs = 1; refs <= MAX_REFS && !tlsf_put(arena, block); refs++)
		;
	KUNIT_EXPECT_EQ(test, refs, MAX_REFS);
}

static bool is_marked(void *ptr, void *mark)
{
	return *(u8 *)ptr == *(u8 *)mark;
}

static void garbage_stays_until_it_is_collected(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = TLSF_ARENA_STRICT);
	void *kept = memset(arena_block(test, arena, 1000), 1, 1000);
	void *dead = memset(arena_block(test, arena, 2000), 2, 2000);
	struct arena_chain rest = {};

	tlsf_free_potential(arena, kept);
	tlsf_free_potential(arena, dead);
	tlsf_free_potential(arena, NULL);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).garbage, 3000 + 2 * ARENA_HEADER);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).used, 0);
	arena_fill(arena, &rest, SIZE_MAX, 1000, GFP_KERNEL);
	arena_empty(arena, &rest);
	KUNIT_EXPECT_NULL(test, memchr_inv(dead, 2, 2000));
	KUNIT_EXPECT_EQ(test, tlsf_arena_collect(arena, is_marked, kept), 2000 + ARENA_HEADER);
	KUNIT_EXPECT_NULL(test, memchr_inv(kept, 1, 1000));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).garbage, 0);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).used, 1000 + ARENA_HEADER);
	tlsf_free_potential(arena, kept);
	KUNIT_EXPECT_EQ(test, tlsf_arena_collect(arena, NULL, NULL), 1000 + ARENA_HEADER);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 0);
}

/* Garbage that points to the two live blocks after it. */
struct family {
	void *children[2];
};

struct collector {
	struct tlsf_arena *arena;
	unsigned int asked, unsound;
};

/* The frees merge away the block that the walk would have come to next. */
static bool free_children(void *ptr, void *ctx)
{
	struct collector *collector = ctx;
	struct tlsf_arena *arena = collector->arena;
	struct family *family = ptr;

	tlsf_free(arena, family->children[1]);
	tlsf_free(arena, family->children[0]);
	tlsf_free(arena, tlsf_alloc(arena, SZ_128K, GFP_KERNEL));
	tlsf_arena_trim(arena);
	collector->unsound += !!tlsf_arena_verify(arena);
	collector->asked++;
	return false;
}

static void keep_may_call_back_into_the_arena(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_16K, .max_size = SZ_1M,
					     .flags = arena_kind(test));
	struct collector collector = { arena };

	for (int i = 0; i < 6; i++) {
		struct family *family = arena_block(test, arena, sizeof(*family));

		family->children[0] = arena_block(test, arena, 9000);
		family->children[1] = arena_block(test, arena, 100);
		tlsf_free_potential(arena, family);
	}
	tlsf_arena_collect(arena, free_children, &collector);
	KUNIT_EXPECT_EQ(test, collector.asked, 6);
	KUNIT_EXPECT_EQ(test, collector.unsound, 0);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).allocs, 6 * 4);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).frees, 6 * 4);
}

struct item {
	u8 before[40];
	struct rcu_head rcu;
	u8 after[40];
};

/* One CPU frees an item and goes on reading it, while another waits for that free. */
struct grace {
	struct tlsf_arena *arena;
	struct item *item;
	void (*wait)(struct tlsf_arena *arena);
	struct completion freed;
	struct task_struct *waiter;	/* from just before its call */
	struct tlsf_stats stats;	/* at the end of the read section */
	bool intact, reading, outlasted;
};

static void read_on(struct grace *grace)
{
	struct item *item = grace->item;

	guard(rcu)();
	WRITE_ONCE(grace->reading, true);
	tlsf_free_rcu(grace->arena, item, rcu);
	complete(&grace->freed);
	/* A call that does not wait returns, and then its task goes to sleep too. */
	while (!READ_ONCE(grace->waiter) || task_is_running(grace->waiter))
		cpu_relax();
	mdelay(100);
	grace->intact = !memchr_inv(item->before, 0x42, sizeof(item->before)) &&
			!memchr_inv(item->after, 0x42, sizeof(item->after));
	tlsf_arena_stats(grace->arena, &grace->stats);
	WRITE_ONCE(grace->reading, false);
}

static void read_or_wait(void *data, unsigned int index)
{
	struct grace *grace = data;

	if (index)
		return read_on(grace);
	wait_for_completion(&grace->freed);
	WRITE_ONCE(grace->waiter, current);
	grace->wait(grace->arena);
	grace->outlasted = !READ_ONCE(grace->reading);
}

static void check_waits(struct kunit *test, struct tlsf_arena *arena,
			void (*wait)(struct tlsf_arena *arena))
{
	struct grace grace = { arena, arena_block(test, arena, sizeof(struct item)), wait };

	init_completion(&grace.freed);
	memset(grace.item, 0x42, sizeof(*grace.item));
	arena_crowd(test, 2, read_or_wait, &grace);
	KUNIT_EXPECT_TRUE(test, grace.intact);
	KUNIT_EXPECT_TRUE(test, grace.outlasted);
	KUNIT_EXPECT_EQ(test, grace.stats.frees, 0);
	KUNIT_EXPECT_GT(test, grace.stats.garbage, sizeof(struct item));
}

static void trim(struct tlsf_arena *arena)
{
	tlsf_arena_trim(arena);
}

static void trim_waits_for_an_rcu_free(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K);

	check_waits(test, arena, trim);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).frees, 1);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).garbage, 0);
}

static void reset_waits_for_an_rcu_free(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K);

	check_waits(test, arena, tlsf_arena_reset);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).frees, 1);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 0);
}

static void destroy_waits_for_an_rcu_free(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K);

	arena_pin(test, 1);
	arena_disown(test, arena);
	check_waits(test, arena, tlsf_arena_destroy);
}

static void rcu_frees_finish_by_themselves(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = arena_kind(test));

	for (int i = 0; i < 50; i++) {
		struct item *item = i ? arena_block(test, arena, sizeof(*item)) : NULL;

		tlsf_free_rcu(arena, item, rcu);
	}
	ARENA_EVENTUALLY(test, arena_stats(arena).frees == 49 && !arena_stats(arena).garbage);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).used, 0);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 0);
}

static struct kunit_case cases[] = {
	ARENA_CASE_EACH_KIND(the_last_put_frees),
	KUNIT_CASE_SLOW(a_count_does_not_overflow),
	KUNIT_CASE(garbage_stays_until_it_is_collected),
	ARENA_CASE_EACH_KIND(keep_may_call_back_into_the_arena),
	KUNIT_CASE(trim_waits_for_an_rcu_free),
	KUNIT_CASE(reset_waits_for_an_rcu_free),
	KUNIT_CASE(destroy_waits_for_an_rcu_free),
	ARENA_CASE_EACH_KIND(rcu_frees_finish_by_themselves),
	{}
};

ARENA_SUITE(tlsf_arena_ownership, cases);

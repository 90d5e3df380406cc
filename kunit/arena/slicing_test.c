// SPDX-License-Identifier: GPL-2.0
/*
 * Work that grows with the arena or the request is done unlocked or in slices.
 * Nothing is timed: the cases count lockings, or see what an interrupt finds.
 */
#include "fixture.h"

#define BLOCKS		2000
#define LONGEST_SLICE	64	/* blocks */

static void count(void *locks)
{
	++*(unsigned long *)locks;
}

static unsigned long *count_locks(struct kunit *test)
{
	unsigned long *locks = arena_memory(test, sizeof(*locks));

	arena_before_lock(test, count, locks);
	return locks;
}

static struct arena_chain crowd_with_blocks(struct kunit *test, struct tlsf_arena *arena)
{
	struct arena_chain chain = {};

	scoped_guard(preempt)	/* unknown to kmemleak, they come quicker */
		arena_fill(arena, &chain, BLOCKS, 32, GFP_ATOMIC);
	KUNIT_ASSERT_EQ(test, chain.count, BLOCKS);
	return chain;
}

struct churn {
	struct tlsf_arena *arena;
	void *blocks[16];
	unsigned int ticks;
};

static void churn_once(void *data)
{
	struct churn *churn = data;
	void **block = &churn->blocks[churn->ticks * 7 % ARRAY_SIZE(churn->blocks)];

	tlsf_free(churn->arena, *block);
	*block = tlsf_alloc(churn->arena, 1 + churn->ticks * 37 % 300, GFP_ATOMIC);
	WRITE_ONCE(churn->ticks, churn->ticks + 1);
}

static void verify_goes_in_slices_while_a_timer_allocates(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_256K, .flags = TLSF_ARENA_STRICT);
	struct churn *churn = arena_memory(test, sizeof(*churn));
	unsigned long *locks = count_locks(test);

	churn->arena = arena;
	arena_pin(test, 0);
	crowd_with_blocks(test, arena);
	arena_tick(test, churn_once, churn);
	do {
		*locks = 0;
		KUNIT_ASSERT_EQ(test, tlsf_arena_verify(arena), 0);
		KUNIT_ASSERT_GE(test, *locks, BLOCKS / LONGEST_SLICE);
	} while (READ_ONCE(churn->ticks) < 100);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failures, 0);
}

static void collect_and_flush_go_in_slices(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_8M);
	unsigned long *locks = count_locks(test);
	struct arena_chain chain;
	size_t cached;

	arena_pin(test, 0);
	chain = crowd_with_blocks(test, arena);
	tlsf_free_potential(arena, arena_block(test, arena, 20000));
	*locks = 0;
	KUNIT_EXPECT_GT(test, tlsf_arena_collect(arena, NULL, NULL), 20000);
	KUNIT_EXPECT_GE(test, *locks, BLOCKS / LONGEST_SLICE);

	arena_empty(arena, &chain);
	cached = arena_stats(arena).cached / (32 + ARENA_HEADER);
	KUNIT_ASSERT_GE(test, cached, BLOCKS / 10);
	*locks = 0;
	tlsf_arena_trim(arena);
	KUNIT_EXPECT_GE(test, *locks, cached / LONGEST_SLICE);
}

/* A long job turns the bytes at @first and @last to @byte. */
struct watch {
	struct tlsf_arena *arena;
	const u8 *first, *last;
	u8 byte;
	bool armed;		/* the job is running */
	unsigned int halfway;	/* interrupts that found one done, and could use the arena */
};

static void look(void *data)
{
	struct watch *watch = data;
	void *block = tlsf_alloc(watch->arena, 8, GFP_ATOMIC);

	if (block && READ_ONCE(watch->armed) &&
	    arena_bytes_are(watch->first, 1, watch->byte) !=
	    arena_bytes_are(watch->last, 1, watch->byte))
		watch->halfway++;
	tlsf_free(watch->arena, block);
}

/* Its first block is left free, for interrupts to take. */
static struct watch *watch_new_arena(struct kunit *test, size_t size)
{
	struct watch *watch = arena_memory(test, sizeof(*watch));
	void *spare;

	arena_pin(test, 0);
	watch->arena = arena_new(test, .size = size + SZ_4K, .flags = TLSF_ARENA_STRICT);
	spare = arena_block(test, watch->arena, 8);
	arena_block(test, watch->arena, 8);
	tlsf_free(watch->arena, spare);
	return watch;
}

static void arm(struct watch *watch, const u8 *first, const u8 *last, u8 byte)
{
	guard(irqsave)();
	watch->first = first;
	watch->last = last;
	watch->byte = byte;
	watch->armed = true;
}

static bool was_interrupted(struct watch *watch, void *block)
{
	WRITE_ONCE(watch->armed, false);
	tlsf_free(watch->arena, block);
	return READ_ONCE(watch->halfway);
}

static bool move_backwards(struct kunit *test, struct watch *watch)
{
	u8 *below = arena_block(test, watch->arena, SZ_1M);
	u8 *block = arena_block(test, watch->arena, SZ_64M);
	const size_t first = SZ_4K, last = SZ_64M - SZ_4K;

	below[first] = 0;
	block[last - (block - below)] = 0;
	block[first] = 0x71;
	block[last] = 0x71;
	tlsf_free(watch->arena, below);
	arm(watch, below + first, below + last, 0x71);
	block = tlsf_realloc(watch->arena, block, SZ_64M + SZ_512K, GFP_ATOMIC);
	KUNIT_ASSERT_PTR_EQ(test, block, below);
	KUNIT_ASSERT_EQ(test, block[first], 0x71);
	KUNIT_ASSERT_EQ(test, block[last], 0x71);
	return was_interrupted(watch, block);
}

/* A job may be over before the next tick, so these repeat it until one lands inside. */
static void interrupts_allocate_while_64m_move_backwards(struct kunit *test)
{
	struct watch *watch = watch_new_arena(test, SZ_64M + SZ_1M);

	arena_tick(test, look, watch);
	ARENA_EVENTUALLY(test, move_backwards(test, watch));
}

static bool clear_block(struct kunit *test, struct watch *watch, u8 *block)
{
	arena_scribble(block + SZ_4K, 1, 0x71);
	arena_scribble(block + SZ_32M - SZ_4K, 1, 0x71);
	arm(watch, block + SZ_4K, block + SZ_32M - SZ_4K, 0);
	KUNIT_ASSERT_PTR_EQ(test, tlsf_zalloc(watch->arena, SZ_32M, GFP_ATOMIC), (void *)block);
	return was_interrupted(watch, block);
}

static void interrupts_allocate_while_a_block_is_cleared(struct kunit *test)
{
	struct watch *watch = watch_new_arena(test, SZ_32M);
	u8 *block = arena_block(test, watch->arena, SZ_32M);

	tlsf_free(watch->arena, block);
	arena_tick(test, look, watch);
	ARENA_EVENTUALLY(test, clear_block(test, watch, block));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(verify_goes_in_slices_while_a_timer_allocates),
	KUNIT_CASE(collect_and_flush_go_in_slices),
	KUNIT_CASE(interrupts_allocate_while_64m_move_backwards),
	KUNIT_CASE(interrupts_allocate_while_a_block_is_cleared),
	{}
};

ARENA_SUITE(tlsf_arena_irq_slicing, cases);

// SPDX-License-Identifier: GPL-2.0
/* What is done to a block's bytes: clearing, and a debug arena's poison and red zones. */
#include <linux/poison.h>

#include "fixture.h"

/* The bytes at the start of a freed payload that hold its links. */
#define LINKS 16

static const size_t sizes[] = { 1, 100, 1001, 40001 };

/* Free space is dirtied after the free, since some kernels wipe it. */
static void *dirty_block(struct kunit *test, struct tlsf_arena *arena, size_t size, gfp_t gfp)
{
	void *block = arena_block(test, arena, size), *again;
	size_t usable = tlsf_usable_size(arena, block);

	memset(block, 0x42, usable);
	tlsf_free(arena, block);
	if (usable > LINKS)
		arena_scribble(block + LINKS, usable - LINKS, 0x42);
	again = tlsf_alloc(arena, size, gfp);
	KUNIT_ASSERT_PTR_EQ(test, again, block);
	return again;
}

static bool is_clear_from(struct tlsf_arena *arena, const void *block, size_t from)
{
	return !memchr_inv(block + from, 0, tlsf_usable_size(arena, block) - from);
}

static void blocks_are_cleared_in_full_when_and_only_when_asked(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_1M, .flags = arena_kind(test));
	bool always = arena_kind(test) & TLSF_ARENA_ZERO || want_init_on_alloc(GFP_KERNEL);

	arena_pin(test, 0);
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		void *asked = dirty_block(test, arena, sizes[i], GFP_ATOMIC | __GFP_ZERO);
		void *plain = dirty_block(test, arena, sizes[i] + LINKS, GFP_ATOMIC);

		KUNIT_EXPECT_TRUE(test, is_clear_from(arena, asked, 0));
		KUNIT_EXPECT_EQ(test, is_clear_from(arena, plain, 0), always);
	}
}

static void check_regrowth(struct kunit *test, struct tlsf_arena *arena, size_t size, size_t shrunk,
			   bool moves)
{
	void *block = dirty_block(test, arena, 30000, GFP_KERNEL);

	block = tlsf_realloc(arena, block, size, GFP_KERNEL | __GFP_ZERO);
	memset(block, 0x43, size);
	KUNIT_ASSERT_PTR_EQ(test, tlsf_realloc(arena, block, shrunk, GFP_KERNEL), block);
	if (moves)
		arena_block(test, arena, 10000);
	block = tlsf_realloc(arena, block, moves ? 15000 : size, GFP_KERNEL | __GFP_ZERO);
	KUNIT_ASSERT_NOT_NULL(test, block);
	KUNIT_EXPECT_NULL(test, memchr_inv(block, 0x43, shrunk));
	KUNIT_EXPECT_TRUE_MSG(test, is_clear_from(arena, block, shrunk), "down to %zu", shrunk);
	tlsf_arena_reset(arena);
}

static void realloc_clears_what_it_adds_even_after_a_shrink(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_128K, .flags = arena_kind(test));

	arena_pin(test, 0);
	for (int moves = 0; moves < 2; moves++) {
		check_regrowth(test, arena, 1000, 997, moves);
		check_regrowth(test, arena, 1000, 930, moves);
		check_regrowth(test, arena, 9000, 3, moves);
	}
}

static void a_debug_arena_poisons_new_and_freed_bytes(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = TLSF_ARENA_DEBUG);
	void *block = arena_block(test, arena, 101);

	KUNIT_EXPECT_EQ(test, tlsf_usable_size(arena, block), 101);
	KUNIT_EXPECT_NULL(test, memchr_inv(block, want_init_on_alloc(0) ? 0 : POISON_INUSE, 101));
	tlsf_free(arena, block);
	KUNIT_EXPECT_TRUE(test, arena_bytes_are(block + LINKS, 101 - LINKS, POISON_FREE));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 0);
}

static void a_debug_arena_notices_an_overrun_of_any_byte_of_its_red_zone(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = TLSF_ARENA_DEBUG);

	for (int past = 0; past < 40; past++) {
		u8 *block = arena_block(test, arena, 96);

		arena_scribble(block + 96 + past, 1, arena_bytes_are(block + 96 + past, 1, 0));
		if (past % 2)
			block = tlsf_realloc(arena, block, 200, GFP_KERNEL);
		tlsf_free(arena, block);
		KUNIT_ASSERT_EQ(test, arena_stats(arena).misuses, past + 1);
	}
	KUNIT_EXPECT_EQ(test, arena_stats(arena).used, 0);
}

static struct kunit_case cases[] = {
	ARENA_CASE_EACH_KIND(blocks_are_cleared_in_full_when_and_only_when_asked),
	ARENA_CASE_EACH_KIND(realloc_clears_what_it_adds_even_after_a_shrink),
	KUNIT_CASE(a_debug_arena_poisons_new_and_freed_bytes),
	KUNIT_CASE(a_debug_arena_notices_an_overrun_of_any_byte_of_its_red_zone),
	{}
};

ARENA_SUITE(tlsf_arena_payload, cases);

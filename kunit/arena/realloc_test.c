// SPDX-License-Identifier: GPL-2.0
/* Changing a block's size. */
#include "fixture.h"

static void *filled(struct kunit *test, struct tlsf_arena *arena, size_t size, u8 byte)
{
	return memset(arena_block(test, arena, size), byte, size);
}

static void a_failure_leaves_the_block_untouched(struct kunit *test)
{
	static const size_t sizes[] = { SZ_64K, TLSF_MAX_ALLOC + 1, (size_t)BIT_ULL(40) - 1,
					SIZE_MAX };
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = arena_kind(test));
	void *below = arena_block(test, arena, 10000), *block = filled(test, arena, 1000, 0x42);
	size_t usable = tlsf_usable_size(arena, block);

	tlsf_free(arena, below);
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		KUNIT_EXPECT_NULL(test, tlsf_realloc(arena, block, sizes[i], GFP_ATOMIC));
		KUNIT_EXPECT_NULL(test, tlsf_realloc(arena, block, sizes[i], GFP_KERNEL));
		KUNIT_EXPECT_FALSE(test, tlsf_resize(arena, block, sizes[i]));
	}
	KUNIT_EXPECT_FALSE(test, tlsf_resize(arena, block, 0));
	KUNIT_EXPECT_EQ(test, tlsf_usable_size(arena, block), usable);
	KUNIT_EXPECT_NULL(test, memchr_inv(block, 0x42, 1000));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failures, 2 * ARRAY_SIZE(sizes));
}

static void null_allocates_and_zero_frees(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K);
	void *block = tlsf_realloc(arena, NULL, 100, GFP_KERNEL);

	KUNIT_EXPECT_GE(test, tlsf_usable_size(arena, block), 100);
	KUNIT_EXPECT_NULL(test, tlsf_realloc(arena, block, 0, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_realloc(arena, NULL, 0, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).allocs, 1);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).frees, 1);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 0);
}

static void a_block_changes_in_place_where_it_can(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_256K, .flags = arena_kind(test));
	void *block = filled(test, arena, 10000, 0x42), *next = arena_block(test, arena, 20000);

	arena_block(test, arena, 10000);
	KUNIT_EXPECT_FALSE(test, tlsf_resize(arena, block, 15000));
	tlsf_free(arena, next);
	KUNIT_EXPECT_TRUE(test, tlsf_resize(arena, block, 15000));
	KUNIT_EXPECT_PTR_EQ(test, tlsf_realloc(arena, block, 30000, GFP_ATOMIC), block);
	KUNIT_EXPECT_NULL(test, memchr_inv(block, 0x42, 10000));
	KUNIT_EXPECT_PTR_EQ(test, tlsf_realloc(arena, block, 100, GFP_ATOMIC), block);
	KUNIT_EXPECT_LT(test, tlsf_usable_size(arena, block), 256);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failures, 0);
}

/* A cache rounds blocks up, and the last of a region has no room to spare. */
static void a_dma_block_can_be_resized_to_its_usable_size(struct kunit *test)
{
	for (size_t spare = 0; spare < 64; spare += 8) {
		struct tlsf_arena *arena = arena_new(test, .size = SZ_64K + spare,
						     .max_size = SZ_1M, .reserve = 8,
						     .flags = TLSF_ARENA_DMA);
		void *block;

		arena_block(test, arena, arena_stats(arena).largest - 320);
		block = arena_block(test, arena, 256);
		KUNIT_EXPECT_TRUE(test, tlsf_resize(arena, block, tlsf_usable_size(arena, block)));
	}
}

static void a_moved_block_keeps_its_alignment(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = arena_kind(test));
	void *block = tlsf_alloc_aligned(arena, 100, 256, GFP_KERNEL), *moved;

	KUNIT_ASSERT_NOT_NULL(test, block);
	memset(block, 0x42, 100);
	arena_block(test, arena, 10001);
	moved = tlsf_realloc(arena, block, 5000, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, moved);
	KUNIT_EXPECT_PTR_NE(test, moved, block);
	KUNIT_EXPECT_TRUE(test, IS_ALIGNED((unsigned long)moved, 256));
	KUNIT_EXPECT_NULL(test, memchr_inv(moved, 0x42, 100));
}

static void a_move_copies_no_more_than_the_old_block(struct kunit *test)
{
	void *mem = memset(arena_memory(test, SZ_64K), 0x11, SZ_64K), *block;
	struct tlsf_arena *arena = arena_new(test, .flags = TLSF_ARENA_STRICT);

	if (want_init_on_alloc(0))
		kunit_skip(test, "init_on_alloc clears the rest");
	KUNIT_ASSERT_EQ(test, tlsf_arena_add_region(arena, mem, SZ_64K), 0);
	block = filled(test, arena, 1000, 0x42);
	filled(test, arena, 8000, 0x43);
	block = tlsf_realloc(arena, block, 5000, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, block);
	KUNIT_EXPECT_NULL(test, memchr_inv(block, 0x42, 1000));
	KUNIT_EXPECT_NULL(test, memchr_inv(block + 1000, 0x11, 4000));
}

static void the_free_block_before_is_used_rather_than_fail(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = arena_kind(test));
	void *below = arena_block(test, arena, 20000), *block = filled(test, arena, 30000, 0x42);

	arena_block(test, arena, 10000);
	tlsf_free(arena, below);
	KUNIT_ASSERT_PTR_EQ(test, tlsf_realloc(arena, block, 45000, GFP_ATOMIC), below);
	KUNIT_EXPECT_NULL(test, memchr_inv(below, 0x42, 30000));
	KUNIT_EXPECT_LT(test, tlsf_usable_size(arena, below), 45256);
}

static void a_sleeping_realloc_grows_the_arena(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .max_size = SZ_4M,
					     .flags = arena_kind(test));
	void *block = tlsf_realloc(arena, filled(test, arena, 1000, 0x42), SZ_1M, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, block);
	KUNIT_EXPECT_NULL(test, memchr_inv(block, 0x42, 1000));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).frees, 1);
}

static struct kunit_case cases[] = {
	ARENA_CASE_EACH_KIND(a_failure_leaves_the_block_untouched),
	KUNIT_CASE(null_allocates_and_zero_frees),
	ARENA_CASE_EACH_KIND(a_block_changes_in_place_where_it_can),
	KUNIT_CASE(a_dma_block_can_be_resized_to_its_usable_size),
	ARENA_CASE_EACH_KIND(a_moved_block_keeps_its_alignment),
	KUNIT_CASE(a_move_copies_no_more_than_the_old_block),
	ARENA_CASE_EACH_KIND(the_free_block_before_is_used_rather_than_fail),
	ARENA_CASE_EACH_KIND(a_sleeping_realloc_grows_the_arena),
	{}
};

ARENA_SUITE(tlsf_arena_realloc, cases);

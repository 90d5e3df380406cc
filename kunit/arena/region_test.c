// SPDX-License-Identifier: GPL-2.0
/* Memory that the caller gives. Each case makes it before the arena, which so ends first. */
#include "fixture.h"

static struct tlsf_arena *arena_on(struct kunit *test, void *mem, size_t size, unsigned int flags)
{
	struct tlsf_arena *arena = arena_new(test, .flags = flags);

	KUNIT_ASSERT_EQ(test, tlsf_arena_add_region(arena, mem, size), 0);
	return arena;
}

static void an_arena_of_no_size_uses_only_what_it_is_given(struct kunit *test)
{
	u8 *mem = memset(arena_memory(test, SZ_16K), 0x11, SZ_16K), *block;
	struct tlsf_arena *arena = arena_new(test);

	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, 1, GFP_KERNEL));
	KUNIT_ASSERT_EQ(test, tlsf_arena_add_region(arena, mem + 1001, 10002), 0);
	while ((block = tlsf_zalloc(arena, 100, GFP_KERNEL)))
		KUNIT_ASSERT_TRUE(test, block >= mem + 1001 && block + 100 <= mem + 11003);
	KUNIT_EXPECT_GE(test, arena_stats(arena).allocs, 10002 / 112 - 1);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).grows, 0);
	KUNIT_EXPECT_NULL(test, memchr_inv(mem, 0x11, 1001));
	KUNIT_EXPECT_NULL(test, memchr_inv(mem + 11003, 0x11, SZ_16K - 11003));
}

static void an_arena_contains_its_blocks_and_nothing_else(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_4K, .max_size = SZ_16M);
	struct tlsf_arena *other = arena_new(test, .size = SZ_4K);
	void *mem = arena_memory(test, SZ_8K),
	     *large = arena_block(test, arena, ARENA_LEAST_MAPPED);

	KUNIT_ASSERT_EQ(test, tlsf_arena_add_region(other, mem, SZ_4K), 0);
	KUNIT_EXPECT_TRUE(test, tlsf_arena_contains(arena, arena_block(test, arena, 8)));
	KUNIT_EXPECT_TRUE(test, tlsf_arena_contains(arena, large + ARENA_LEAST_MAPPED - 1));
	KUNIT_EXPECT_TRUE(test, tlsf_arena_contains(other, mem + SZ_4K - 1));
	KUNIT_EXPECT_FALSE(test, tlsf_arena_contains(other, mem + SZ_4K));
	KUNIT_EXPECT_FALSE(test,
			   tlsf_arena_contains(other, large) || tlsf_arena_contains(arena, mem));
	KUNIT_EXPECT_FALSE(test, tlsf_arena_contains(arena, NULL));
	KUNIT_ASSERT_EQ(test, tlsf_arena_remove_region(other, mem), 0);
	KUNIT_EXPECT_FALSE(test, tlsf_arena_contains(other, mem));
}

static void a_bad_region_is_refused(struct kunit *test)
{
	void *mem = arena_memory(test, SZ_16K);
	struct tlsf_arena *arena = arena_on(test, mem + SZ_4K, SZ_4K, 0);

	KUNIT_EXPECT_EQ(test, tlsf_arena_add_region(arena, NULL, SZ_4K), -EINVAL);
	KUNIT_EXPECT_EQ(test, tlsf_arena_add_region(arena, mem, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, tlsf_arena_add_region(arena, mem + 1, 8), -EINVAL);
	KUNIT_EXPECT_EQ(test, tlsf_arena_add_region(arena, mem, SIZE_MAX), -E2BIG);
	KUNIT_EXPECT_EQ(test, tlsf_arena_add_region(arena, mem, SZ_4K + 8), -EEXIST);
	KUNIT_EXPECT_EQ(test, tlsf_arena_add_region(arena, mem + SZ_4K, SZ_4K), -EEXIST);
	KUNIT_EXPECT_EQ(test, tlsf_arena_add_region(arena, mem + SZ_8K - 8, SZ_4K), -EEXIST);
	KUNIT_EXPECT_EQ(test, tlsf_arena_remove_region(arena, mem), -ENOENT);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).capacity, SZ_4K);
	KUNIT_EXPECT_EQ(test, tlsf_arena_add_region(arena, mem, SZ_4K), 0);
	KUNIT_EXPECT_EQ(test, tlsf_arena_add_region(arena, mem + SZ_8K, 128), 0);
}

static void a_region_is_busy_until_its_last_block_is_freed(struct kunit *test)
{
	void *mem = arena_memory(test, SZ_64K);
	struct tlsf_arena *arena = arena_on(test, mem, SZ_64K, 0);
	void *block = arena_block(test, arena, 64);

	KUNIT_EXPECT_EQ(test, tlsf_arena_remove_region(arena, mem), -EBUSY);
	tlsf_free(arena, block);
	tlsf_free_potential(arena, arena_block(test, arena, 64));
	KUNIT_EXPECT_EQ(test, tlsf_arena_remove_region(arena, mem), -EBUSY);
	tlsf_arena_collect(arena, NULL, NULL);
	tlsf_free(arena, arena_block(test, arena, 64));
	KUNIT_ASSERT_EQ(test, tlsf_arena_remove_region(arena, mem), 0);
	memset(mem, 0x11, SZ_64K);
	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, 64, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).capacity, 0);
}

static void alignment_is_absolute_in_a_crooked_region(struct kunit *test)
{
	struct tlsf_arena *arena = arena_on(test, arena_memory(test, SZ_4M + 8) + 8, SZ_4M, 0);
	void *block = tlsf_alloc_aligned(arena, 100, SZ_1M, GFP_ATOMIC);

	KUNIT_ASSERT_NOT_NULL(test, block);
	KUNIT_EXPECT_TRUE(test, IS_ALIGNED((unsigned long)block, SZ_1M));
}

static void given_memory_is_neither_trimmed_nor_under_the_ceiling(struct kunit *test)
{
	void *mem = arena_memory(test, SZ_64K);
	struct tlsf_arena *arena = arena_new(test, .max_size = SZ_128K);

	KUNIT_ASSERT_EQ(test, tlsf_arena_add_region(arena, mem, SZ_64K), 0);
	tlsf_free(arena, arena_block(test, arena, SZ_128K - 256));
	KUNIT_EXPECT_EQ(test, tlsf_arena_trim(arena), SZ_128K);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).capacity, SZ_64K);
}

/* Leaves blocks of every state in @mem, and one in the arena's own pages, which it returns. */
static void *live_in_both(struct kunit *test, struct tlsf_arena *arena, void *mem)
{
	void *own = arena_block(test, arena, SZ_16K - 256);

	KUNIT_ASSERT_EQ(test, tlsf_arena_add_region(arena, mem, SZ_64K), 0);
	tlsf_get(arena, arena_block(test, arena, 1000));
	tlsf_free_potential(arena, arena_block(test, arena, 1000));
	tlsf_free(arena, arena_block(test, arena, 500));
	arena_block(test, arena, 20000);
	return own;
}

static void destroy_drops_the_blocks_in_given_memory_and_leaves_it(struct kunit *test)
{
	void *mem = arena_memory(test, SZ_64K);
	struct tlsf_arena *arena = arena_new(test, .size = SZ_16K);
	void *own = live_in_both(test, arena, mem);
	struct page *page = arena_watch_page(test, own);

	arena_destroy(test, arena);
	memset(mem, 0x11, SZ_64K);
	KUNIT_EXPECT_EQ(test, tlsf_arena_verify(arena), 0);
	tlsf_free(arena, own);
	ARENA_EVENTUALLY(test, arena_let_go(page));
	KUNIT_EXPECT_NULL(test, memchr_inv(mem, 0x11, SZ_64K));
}

/* The old block's header is put back, inside the new one. */
static void a_new_arena_on_the_same_memory_refuses_the_old_blocks(struct kunit *test)
{
	void *mem = arena_memory(test, SZ_64K), *old;
	struct tlsf_arena *arena = arena_on(test, mem, SZ_64K, TLSF_ARENA_STRICT);
	unsigned long header;

	arena_block(test, arena, 1000);
	old = arena_block(test, arena, 100);
	header = READ_ONCE_NOCHECK(((unsigned long *)old)[-1]);
	arena_destroy(test, arena);
	arena = arena_on(test, mem, SZ_64K, TLSF_ARENA_STRICT);
	arena_block(test, arena, SZ_32K);
	((unsigned long *)old)[-1] = header;
	tlsf_free(arena, old);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(an_arena_of_no_size_uses_only_what_it_is_given),
	KUNIT_CASE(an_arena_contains_its_blocks_and_nothing_else),
	KUNIT_CASE(a_bad_region_is_refused),
	KUNIT_CASE(a_region_is_busy_until_its_last_block_is_freed),
	KUNIT_CASE(alignment_is_absolute_in_a_crooked_region),
	KUNIT_CASE(given_memory_is_neither_trimmed_nor_under_the_ceiling),
	KUNIT_CASE(destroy_drops_the_blocks_in_given_memory_and_leaves_it),
	KUNIT_CASE(a_new_arena_on_the_same_memory_refuses_the_old_blocks),
	{}
};

ARENA_SUITE(tlsf_arena_region, cases);

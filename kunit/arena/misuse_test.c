// SPDX-License-Identifier: GPL-2.0
/* A caller's mistakes are counted, and change nothing else. */
#include "fixture.h"

/* Each of these calls needs the only reference to a live block. */
static unsigned int claim_as_owner(struct kunit *test, struct tlsf_arena *arena, void *ptr)
{
	tlsf_free(arena, ptr);
	tlsf_free_rcu(arena, (struct arena_item *)ptr, rcu);
	tlsf_free_potential(arena, ptr);
	KUNIT_EXPECT_NULL(test, tlsf_realloc(arena, ptr, 0, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tlsf_realloc(arena, ptr, 200, GFP_KERNEL));
	KUNIT_EXPECT_FALSE(test, tlsf_resize(arena, ptr, 8));
	return 6;
}

static unsigned int claim_as_holder(struct kunit *test, struct tlsf_arena *arena, void *ptr)
{
	tlsf_get(arena, ptr);
	KUNIT_EXPECT_FALSE(test, tlsf_put(arena, ptr));
	return 2 + claim_as_owner(test, arena, ptr);
}

static void check_refused(struct kunit *test, struct tlsf_arena *arena, void *ptr,
			  unsigned int (*claim)(struct kunit *, struct tlsf_arena *, void *))
{
	struct tlsf_stats before = arena_stats(arena), after;

	before.misuses += claim(test, arena, ptr);
	after = arena_stats(arena);
	KUNIT_EXPECT_MEMEQ(test, &after, &before, sizeof(before));
}

static void a_second_free_is_refused(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_1M, .flags = arena_kind(test));

	for (size_t size = 100; size <= 10000; size *= 100) {
		void *blocks[4];

		arena_pin(test, 0);
		for (int i = 0; i < ARRAY_SIZE(blocks); i++)
			blocks[i] = arena_block(test, arena, size);
		tlsf_free(arena, blocks[1]);
		check_refused(test, arena, blocks[1], claim_as_holder);
		arena_pin(test, num_online_cpus() > 1);
		check_refused(test, arena, blocks[1], claim_as_holder);
		tlsf_free(arena, blocks[0]);
		tlsf_free(arena, blocks[2]);
		tlsf_arena_trim(arena);
		for (int i = 0; i < 3; i++)
			check_refused(test, arena, blocks[i], claim_as_holder);
	}
}

static void *from_before_a_reset(struct kunit *test, struct tlsf_arena *arena)
{
	void *block;

	arena_block(test, arena, 5000);
	block = arena_block(test, arena, 100);
	tlsf_arena_reset(arena);
	return block;
}

static void a_pointer_that_is_no_block_is_refused(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = arena_kind(test));
	void *stale = from_before_a_reset(test, arena);
	void *foreign = arena_block(test, arena_new(test, .size = SZ_4K), 100);
	void *block = tlsf_zalloc(arena, 1000, GFP_KERNEL);
	void *const strays[] = { block + 1, block + 8, block + 512, block - 8, stale, foreign, test,
				 &arena, ZERO_SIZE_PTR, ERR_PTR(-ENOMEM), LIST_POISON1 };

	KUNIT_ASSERT_NOT_NULL(test, block);
	for (int i = 0; i < ARRAY_SIZE(strays); i++) {
		check_refused(test, arena, strays[i], claim_as_holder);
		KUNIT_EXPECT_EQ(test, tlsf_usable_size(arena, strays[i]), 0);
	}
	KUNIT_EXPECT_NULL(test, memchr_inv(block, 0, 1000));
}

static void a_shared_block_or_garbage_is_not_freed(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = arena_kind(test));
	void *block = arena_block(test, arena, 100);

	tlsf_get(arena, block);
	check_refused(test, arena, block, claim_as_owner);
	KUNIT_EXPECT_FALSE(test, tlsf_put(arena, block));
	tlsf_free_potential(arena, block);
	check_refused(test, arena, block, claim_as_holder);
}

static void a_block_awaiting_a_grace_period_is_not_freed_again(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K);
	struct arena_item *item = arena_block(test, arena, sizeof(*item));

	scoped_guard(rcu) {
		tlsf_free_rcu(arena, item, rcu);
		tlsf_free_rcu(arena, item, rcu);
		tlsf_free(arena, item);
	}
	tlsf_arena_trim(arena);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 2);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).frees, 1);
}

static void an_rcu_head_must_lie_in_its_block(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K);
	struct {
		u8 data[200];
		struct rcu_head rcu;
	} *item = arena_block(test, arena, 100);

	tlsf_free_rcu(arena, item, rcu);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 1);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).garbage, 0);
}

static void flags_that_cannot_be_honoured_are_refused(struct kunit *test)
{
	static const gfp_t flags[] = { __GFP_NOFAIL, __GFP_ACCOUNT, __GFP_DMA, __GFP_DMA32,
				       __GFP_HIGHMEM, __GFP_MOVABLE, __GFP_THISNODE };
	struct tlsf_arena *arena = arena_new(test, .size = SZ_1M, .flags = arena_kind(test));
	void *block = arena_block(test, arena, 64);

	tlsf_free(arena, arena_block(test, arena, 64));
	for (int i = 0; i < ARRAY_SIZE(flags); i++) {
		KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, 64, GFP_KERNEL | flags[i]));
		KUNIT_EXPECT_NULL(test, tlsf_alloc_aligned(arena, 64, 64, GFP_ATOMIC | flags[i]));
		KUNIT_EXPECT_NULL(test, tlsf_realloc(arena, block, 60, GFP_KERNEL | flags[i]));
	}
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 3 * ARRAY_SIZE(flags));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).allocs, 2);
}

/* The lower mapping is followed by its guard page, which lies within the heap's bounds. */
static void a_pointer_just_past_a_mapping_is_refused(struct kunit *test)
{
	void *one = arena_memory(test, SZ_16K), *other = arena_memory(test, SZ_16K);
	struct tlsf_arena *arena = arena_new(test);
	u64 calls = 0;

	KUNIT_ASSERT_EQ(test, tlsf_arena_add_region(arena, one, SZ_16K), 0);
	KUNIT_ASSERT_EQ(test, tlsf_arena_add_region(arena, other, SZ_16K), 0);
	for (int past = 0; past <= 2 * ARENA_HEADER; past++, calls += 4) {
		void *stray = min(one, other) + SZ_16K + past;

		tlsf_free(arena, stray);
		tlsf_get(arena, stray);
		KUNIT_EXPECT_EQ(test, tlsf_usable_size(arena, stray), 0);
		KUNIT_EXPECT_NULL(test, tlsf_realloc(arena, stray, 8, GFP_KERNEL));
	}
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, calls);
}

static struct kunit_case cases[] = {
	ARENA_CASE_EACH_KIND(a_second_free_is_refused),
	ARENA_CASE_EACH_KIND(a_pointer_that_is_no_block_is_refused),
	ARENA_CASE_EACH_KIND(a_shared_block_or_garbage_is_not_freed),
	KUNIT_CASE(a_block_awaiting_a_grace_period_is_not_freed_again),
	KUNIT_CASE(an_rcu_head_must_lie_in_its_block),
	ARENA_CASE_EACH_KIND(flags_that_cannot_be_honoured_are_refused),
	KUNIT_CASE(a_pointer_just_past_a_mapping_is_refused),
	{}
};

ARENA_SUITE(tlsf_arena_misuse, cases);

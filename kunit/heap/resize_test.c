// SPDX-License-Identifier: GPL-2.0
/* Realloc and resize. */
#include "fixture.h"
#include "tlsf_resize.h"

static u8 *painted(struct kunit *test, u8 *ptr)
{
	heap_paint(ptr, tlsf_heap_usable_size(heap_of(test), ptr), 0);
	return ptr;
}

/* Reallocates a painted block, whose bytes have to come along. */
static u8 *regrow(struct kunit *test, u8 *ptr, size_t size)
{
	size_t had = tlsf_heap_usable_size(heap_of(test), ptr);

	ptr = tlsf_heap_realloc(heap_of(test), ptr, size);
	KUNIT_ASSERT_EQ(test, tlsf_heap_usable_size(heap_of(test), ptr),
			TLSF_BLOCK_SIZE(size) - TLSF_HEADER);
	KUNIT_ASSERT_TRUE(test, heap_painted(ptr, min(had, size), 0));
	return ptr;
}

static void null_allocates_and_zero_frees(struct kunit *test)
{
	void *ptr = tlsf_heap_realloc(heap_of(test), NULL, 100);

	ASSERT_LAYOUT(test, "UF");
	KUNIT_ASSERT_FALSE(test, tlsf_heap_resize(heap_of(test), ptr, 0));
	KUNIT_ASSERT_FALSE(test, tlsf_heap_resize(heap_of(test), NULL, 100));
	KUNIT_ASSERT_NULL(test, tlsf_heap_realloc(heap_of(test), ptr, 0));
	ASSERT_LAYOUT(test, "F");
	ptr = tlsf_cache_realloc(cache_of(test), NULL, 100);
	ASSERT_LAYOUT(test, "UF");
	KUNIT_ASSERT_NULL(test, tlsf_cache_realloc(cache_of(test), ptr, 0));
	ASSERT_LAYOUT(test, "CF");
}

static void the_newest_block_resizes_into_the_remainder(struct kunit *test)
{
	u8 *ptr = painted(test, heap_alloc(test, 100));

	KUNIT_ASSERT_PTR_EQ(test, regrow(test, ptr, HEAP_SIZE - 128), ptr);
	KUNIT_ASSERT_PTR_EQ(test, regrow(test, ptr, 50), ptr);
	ASSERT_LAYOUT(test, "UF");
	KUNIT_ASSERT_FALSE(test, heap_stats(test).promoted);
}

static void a_block_shrinks_and_grows_in_place(struct kunit *test)
{
	u8 *ptr = painted(test, heap_alloc(test, 1000));

	heap_alloc(test, 1);
	KUNIT_ASSERT_PTR_EQ(test, regrow(test, ptr, 1000 - TLSF_GRAIN), ptr);
	ASSERT_LAYOUT(test, "UpUF");
	KUNIT_ASSERT_PTR_EQ(test, regrow(test, ptr, 100), ptr);
	ASSERT_LAYOUT(test, "UFUF");
	KUNIT_ASSERT_FALSE(test, tlsf_heap_resize(heap_of(test), ptr, 1000 + TLSF_GRAIN));
	KUNIT_ASSERT_TRUE(test, tlsf_heap_resize(heap_of(test), ptr, 1000));
	ASSERT_LAYOUT(test, "UUF");
}

static void a_block_moves_down_before_it_fails(struct kunit *test)
{
	const size_t all = 3 * TLSF_BLOCK_SIZE(1000) - TLSF_HEADER;
	u8 *ptr[3];

	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 1000);
	heap_exhaust(test);
	heap_free(test, ptr[0]);
	heap_free(test, ptr[2]);
	KUNIT_ASSERT_NULL(test, tlsf_heap_realloc(heap_of(test), painted(test, ptr[1]), all + 1));
	ASSERT_LAYOUT(test, "FUFU");
	KUNIT_ASSERT_PTR_EQ(test, regrow(test, ptr[1], all), ptr[0]);
	ASSERT_LAYOUT(test, "UU");
}

static void a_block_that_moves_down_stays_aligned(struct kunit *test)
{
	u8 *before = heap_alloc(test, 1000);
	u8 *ptr = painted(test, heap_alloc_aligned(test, 2000, 256));

	heap_alloc(test, heap_stats(test).largest);
	heap_free(test, before);
	KUNIT_ASSERT_PTR_EQ(test, regrow(test, ptr, 2100), memory_of(test) + 256);
	ASSERT_LAYOUT(test, "FUFU");
}

static void a_block_that_moves_away_stays_aligned(struct kunit *test)
{
	u8 *ptr = painted(test, heap_alloc_aligned(test, 100, 256)), *moved;

	heap_alloc(test, 300);
	moved = painted(test, regrow(test, ptr, 5000));
	KUNIT_ASSERT_TRUE(test, moved != ptr && (uintptr_t)moved % 256 == 0);
	heap_alloc(test, 1000);
	ptr = tlsf_cache_realloc(cache_of(test), regrow(test, moved, 4990), 6000);
	KUNIT_ASSERT_TRUE(test, ptr && ptr != moved && (uintptr_t)ptr % 256 == 0);
}

static void realloc_searches_before_it_fails(struct kunit *test)
{
	u8 *ptr = painted(test, heap_alloc(test, 100)), *hidden;

	heap_alloc(test, 1);
	hidden = heap_hide(test, HEAP_MOST_DECOYS);
	KUNIT_ASSERT_PTR_EQ(test, regrow(test, ptr, HEAP_HIDDEN_SIZE), hidden);
}

static void without_a_block_it_is_as_bounded_as_alloc(struct kunit *test)
{
	heap_hide(test, HEAP_MOST_DECOYS);
	KUNIT_ASSERT_NULL(test, tlsf_heap_realloc(heap_of(test), NULL, HEAP_HIDDEN_SIZE));
}

static enum tlsf_room find_room(struct kunit *test, u8 **ptr, size_t size, enum tlsf_room last)
{
	struct tlsf_block *block = tlsf_block_of(*ptr);
	enum tlsf_room room = tlsf_find_room(heap_of(test), &block, size, true, last);

	*ptr = tlsf_payload(block);
	return room;
}

static void a_port_says_how_far_a_block_may_go(struct kunit *test)
{
	u8 *ptr[3], *moved;

	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 1000);
	moved = ptr[1];
	KUNIT_ASSERT_EQ(test, find_room(test, &moved, 1536, TLSF_ROOM_HERE), TLSF_ROOM_NONE);
	KUNIT_ASSERT_EQ(test, find_room(test, &moved, 1536, TLSF_ROOM_BELOW), TLSF_ROOM_ELSEWHERE);
	KUNIT_ASSERT_EQ(test, tlsf_size(tlsf_block_of(moved)), 1536);
	heap_alloc(test, heap_stats(test).largest - 1536);
	moved = ptr[1];
	KUNIT_ASSERT_EQ(test, find_room(test, &moved, 1504, TLSF_ROOM_BELOW), TLSF_ROOM_ELSEWHERE);
	KUNIT_ASSERT_EQ(test, tlsf_size(tlsf_block_of(moved)), 1504);
	heap_free(test, ptr[0]);
	moved = ptr[1];
	KUNIT_ASSERT_EQ(test, find_room(test, &moved, 1536, TLSF_ROOM_ELSEWHERE), TLSF_ROOM_NONE);
	KUNIT_ASSERT_EQ(test, find_room(test, &moved, 1536, TLSF_ROOM_BELOW), TLSF_ROOM_BELOW);
	KUNIT_ASSERT_PTR_EQ(test, moved, ptr[0]);
}

static void large_blocks_that_move_leave_each_other_room(struct kunit *test)
{
	u8 *ptr[3];

	heap_restart(test, heap_map(test, SZ_1M), SZ_1M);
	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 100);
	for (size_t i = 0; i < 2; i++)
		KUNIT_ASSERT_EQ(test, find_room(test, &ptr[i], SZ_32K, TLSF_ROOM_BELOW),
				TLSF_ROOM_ELSEWHERE);
	KUNIT_ASSERT_EQ(test, heap_stats(test).peak_used, heap_stats(test).used);
	for (size_t i = 0; i < 2; i++)
		KUNIT_ASSERT_EQ(test, find_room(test, &ptr[i], SZ_64K, TLSF_ROOM_BELOW),
				TLSF_ROOM_HERE);
}

static void only_a_roomy_heap_is_split_for_a_plain_block(struct kunit *test)
{
	static const size_t rows[][3] = {	/* in use, alignment, size */
		{ 8, 64, SZ_32K }, { SZ_1M / 2, 1, SZ_32K }, { 8, 1, SZ_1M / 3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		heap_restart(test, heap_map(test, SZ_1M), SZ_1M);
		heap_alloc(test, rows[i][0]);
		KUNIT_ASSERT_FALSE(test, tlsf_worth_spacing(heap_of(test), rows[i][2], rows[i][1]));
	}
	KUNIT_ASSERT_NULL(test, tlsf_block_alloc_spaced(heap_of(test), SZ_1M / 2));
}

static void a_failure_leaves_the_block_untouched(struct kunit *test)
{
	static const size_t sizes[] = { HEAP_SIZE, (size_t)1 << 5 * sizeof(size_t), SIZE_MAX - 7 };
	u8 *ptr = painted(test, heap_alloc(test, 1000));
	size_t usable = tlsf_heap_usable_size(heap_of(test), ptr);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		KUNIT_ASSERT_NULL(test, tlsf_heap_realloc(heap_of(test), ptr, sizes[i]));
		KUNIT_ASSERT_NULL(test, tlsf_cache_realloc(cache_of(test), ptr, sizes[i]));
		KUNIT_ASSERT_FALSE(test, tlsf_heap_resize(heap_of(test), ptr, sizes[i]));
		KUNIT_ASSERT_EQ(test, tlsf_heap_usable_size(heap_of(test), ptr), usable);
		KUNIT_ASSERT_TRUE(test, heap_painted(ptr, usable, 0));
	}
	ASSERT_LAYOUT(test, "UF");
}

static void a_move_copies_only_the_old_size(struct kunit *test)
{
	for (int by_cache = 0; by_cache < 2; by_cache++) {
		size_t had = TLSF_BLOCK_SIZE(100) - TLSF_HEADER;
		u8 *ptr, *moved;

		memset(memory_of(test), 0xee, HEAP_SIZE);
		heap_restart(test, memory_of(test), HEAP_SIZE);
		ptr = painted(test, heap_alloc(test, 100));
		painted(test, heap_alloc(test, 1000));
		moved = by_cache ? tlsf_cache_realloc(cache_of(test), ptr, 500) :
				   tlsf_heap_realloc(heap_of(test), ptr, 500);
		KUNIT_ASSERT_TRUE(test, moved > ptr && heap_painted(moved, had, 0));
		KUNIT_ASSERT_TRUE(test, heap_all_bytes(moved + had, 500 - had, 0xee));
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(null_allocates_and_zero_frees),
	KUNIT_CASE(the_newest_block_resizes_into_the_remainder),
	KUNIT_CASE(a_block_shrinks_and_grows_in_place),
	KUNIT_CASE(a_block_moves_down_before_it_fails),
	KUNIT_CASE(a_block_that_moves_down_stays_aligned),
	KUNIT_CASE(a_block_that_moves_away_stays_aligned),
	KUNIT_CASE(realloc_searches_before_it_fails),
	KUNIT_CASE(without_a_block_it_is_as_bounded_as_alloc),
	KUNIT_CASE(a_port_says_how_far_a_block_may_go),
	KUNIT_CASE(large_blocks_that_move_leave_each_other_room),
	KUNIT_CASE(only_a_roomy_heap_is_split_for_a_plain_block),
	KUNIT_CASE(a_failure_leaves_the_block_untouched),
	KUNIT_CASE(a_move_copies_only_the_old_size),
	{}
};

HEAP_SUITE(tlsf_heap_resize, cases);

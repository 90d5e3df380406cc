// SPDX-License-Identifier: GPL-2.0
/* Aligned blocks, and what becomes of the space around them. */
#include "fixture.h"

static void padding_is_held_split_off_and_absorbed(struct kunit *test)
{
	u8 *one, *two, *three, *eight;

	ASSERT_LAYOUT(test, "F");
	one = heap_alloc(test, 1000);
	two = heap_misalign(test, 256, TLSF_GRAIN);
	ASSERT_LAYOUT(test, "UUF");
	three = heap_alloc_aligned(test, 40, 256);
	ASSERT_LAYOUT(test, "UUpUF");
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc_aligned(test, 40, 256), three + 256);
	ASSERT_LAYOUT(test, "UUpUFUF");
	heap_free(test, two);
	ASSERT_LAYOUT(test, "UFUFUF");
	heap_free(test, one);
	ASSERT_LAYOUT(test, "FUFUF");
	eight = heap_alloc_aligned(test, 400, 256);
	ASSERT_LAYOUT(test, "FUFUFUF");
	KUNIT_ASSERT_TRUE(test, one < eight && eight < three);
}

static void a_block_absorbs_its_own_padding(struct kunit *test)
{
	u8 *ptr;

	heap_misalign(test, 256, TLSF_GRAIN);
	ptr = heap_alloc_aligned(test, 40, 256);
	heap_alloc(test, 1);
	heap_free(test, ptr);
	ASSERT_LAYOUT(test, "UFUF");
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, 40 + TLSF_GRAIN), ptr - TLSF_GRAIN);
}

static void small_trailing_space_is_held_until_a_neighbour_goes(struct kunit *test)
{
	for (int side = 0; side < 2; side++) {
		u8 *ptr[3];

		tlsf_heap_reset(heap_of(test));
		heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 1000);
		heap_free(test, ptr[0]);
		KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, 1000 - TLSF_GRAIN), ptr[0]);
		ASSERT_LAYOUT(test, "UpUUF");
		heap_free(test, ptr[side]);
		ASSERT_LAYOUT(test, side ? "UFUF" : "FUUF");
	}
}

static void every_power_of_two_is_an_alignment(struct kunit *test)
{
	for (size_t align = 1; align <= HEAP_SIZE / 4; align *= 2) {
		u8 *ptr = heap_alloc_aligned(test, 100, align);

		KUNIT_ASSERT_EQ(test, tlsf_heap_usable_size(heap_of(test), ptr),
				TLSF_BLOCK_SIZE(100) - TLSF_HEADER);
		ASSERT_OK(test, tlsf_heap_verify(heap_of(test), NULL));
	}
}

static void alignment_is_absolute(struct kunit *test)
{
	u8 *mem = heap_map(test, 4 * SZ_1M + SZ_64K);

	heap_restart(test, mem + SZ_4K + 8, 4 * SZ_1M);
	for (int i = 0; i < 3; i++)
		KUNIT_ASSERT_EQ(test, (uintptr_t)heap_alloc_aligned(test, 100, SZ_1M) % SZ_1M, 0);
}

/* Many lists lie between the request's and the freed block's, and none of them helps. */
static void a_freed_aligned_block_serves_the_same_request(struct kunit *test)
{
	u8 *decoy[8], *ptr;

	for (size_t i = 0; i < ARRAY_SIZE(decoy); i++) {
		decoy[i] = heap_alloc(test, 200 + 400 * i);
		heap_alloc(test, 1);
	}
	heap_misalign(test, SZ_32K, SZ_4K + SZ_1K);
	ptr = heap_alloc_aligned(test, 100, SZ_32K);
	heap_alloc(test, heap_stats(test).largest);
	for (size_t i = 0; i < ARRAY_SIZE(decoy); i++)
		heap_free(test, decoy[i]);
	heap_free(test, ptr);
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc_aligned(test, 100, SZ_32K), ptr);
}

/* The alignment is wider than a list, or paddings would hide the holes on theirs. */
static void a_row_of_aligned_blocks_can_always_be_filled_again(struct kunit *test)
{
	const size_t align = TLSF_AT_LEAST(256, 2 * TLSF_SMALLEST_CLASS / TLSF_SUBDIVISIONS);
	u32 state = 0;
	u8 *ptr[40];

	heap_restart(test, heap_map(test, 256 * align), 256 * align);
	for (size_t size = 1; size < 1100; size += 13) {
		tlsf_heap_reset(heap_of(test));
		heap_alloc_aligned(test, size, align);
		for (size_t i = 0; i < ARRAY_SIZE(ptr); i++)
			ptr[i] = heap_alloc_aligned(test, size, align);
		heap_alloc_aligned(test, size, align);
		heap_alloc(test, heap_stats(test).largest);
		for (int round = 0; round < 5; round++) {
			for (size_t i = 0; i < ARRAY_SIZE(ptr) / 2; i++) {
				u8 **victim = &ptr[heap_random(&state) % ARRAY_SIZE(ptr)];

				heap_free(test, *victim);
				*victim = NULL;
			}
			for (size_t i = 0; i < ARRAY_SIZE(ptr); i++)
				ptr[i] = ptr[i] ?: heap_alloc_aligned(test, size, align);
		}
	}
}

static void a_search_finds_the_one_block_that_is_aligned(struct kunit *test)
{
	const size_t size = 128 - TLSF_HEADER;
	u8 *ptr[48];

	heap_misalign(test, SZ_32K, 0);
	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), size);
	heap_exhaust(test);
	for (size_t i = 0; i < ARRAY_SIZE(ptr); i += 2)
		heap_free(test, ptr[i]);
	KUNIT_ASSERT_NULL(test, tlsf_heap_alloc_aligned(heap_of(test), size, SZ_32K));
	KUNIT_ASSERT_PTR_EQ(test, tlsf_heap_search(heap_of(test), size, SZ_32K), (void *)ptr[0]);
	KUNIT_ASSERT_NULL(test, tlsf_heap_search(heap_of(test), size, SZ_32K));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(padding_is_held_split_off_and_absorbed),
	KUNIT_CASE(a_block_absorbs_its_own_padding),
	KUNIT_CASE(small_trailing_space_is_held_until_a_neighbour_goes),
	KUNIT_CASE(every_power_of_two_is_an_alignment),
	KUNIT_CASE(alignment_is_absolute),
	KUNIT_CASE(a_freed_aligned_block_serves_the_same_request),
	KUNIT_CASE(a_row_of_aligned_blocks_can_always_be_filled_again),
	KUNIT_CASE(a_search_finds_the_one_block_that_is_aligned),
	{}
};

HEAP_SUITE(tlsf_heap_align, cases);

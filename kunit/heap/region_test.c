// SPDX-License-Identifier: GPL-2.0
/* Adding, resizing, removing and moving regions. */
#include "fixture.h"

#define ASSERT_ADD(test, mem, size, status) \
	ASSERT_STATUS(test, tlsf_heap_add_region(heap_of(test), mem, size), status)
#define ASSERT_RESIZE(test, mem, size, status) \
	ASSERT_STATUS(test, tlsf_heap_resize_region(heap_of(test), mem, size), status)
#define ASSERT_REMOVE(test, mem, status) \
	ASSERT_STATUS(test, tlsf_heap_remove_region(heap_of(test), mem), status)

static void the_smallest_region_holds_one_block(struct kunit *test)
{
	u8 *mem = memory_of(test);

	ASSERT_STATUS(test, tlsf_heap_init(heap_of(test), NULL, SZ_4K), TLSF_TOO_SMALL);
	ASSERT_ADD(test, mem, TLSF_MIN_REGION - 1, TLSF_TOO_SMALL);
	ASSERT_ADD(test, mem + 1, TLSF_MIN_REGION, TLSF_TOO_SMALL);
	ASSERT_LAYOUT(test, "");
	KUNIT_ASSERT_NULL(test, tlsf_heap_search(heap_of(test), 1, 1));
	KUNIT_ASSERT_NULL(test, tlsf_cache_alloc(cache_of(test), 1));
	ASSERT_STATUS(test, tlsf_heap_free(heap_of(test), mem + 64), TLSF_BAD_POINTER);
	ASSERT_ADD(test, mem, TLSF_MIN_REGION, TLSF_OK);
	heap_alloc(test, 1);
	ASSERT_LAYOUT(test, "U");
}

static void a_region_past_the_limit_is_refused(struct kunit *test)
{
	u8 *mem = memory_of(test);

	ASSERT_RESIZE(test, mem, TLSF_MAX_REGION + 8, TLSF_TOO_LARGE);
	ASSERT_ADD(test, mem + HEAP_SIZE, SIZE_MAX, TLSF_TOO_LARGE);
	ASSERT_ADD(test, (void *)-(uintptr_t)SZ_4K, SZ_4K + 8, TLSF_TOO_LARGE);
	ASSERT_STATUS(test, tlsf_heap_init(heap_of(test), mem, TLSF_MAX_REGION + 8),
		      TLSF_TOO_LARGE);
}

/* No machine maps the 2^62 bytes of the widest settings: 5 GiB stand for them. */
static void the_largest_region_works_in_full(struct kunit *test)
{
	const size_t size = min_t(u64, TLSF_MAX_REGION, 5ULL * SZ_1G);
	size_t largest = size - TLSF_REGION_OVERHEAD - TLSF_HEADER;
	u8 *ptr, *pin;

	heap_restart(test, heap_map(test, size), size);
	KUNIT_ASSERT_EQ(test, heap_stats(test).capacity, size);
	ptr = heap_alloc(test, largest);
	ptr[largest - 1] = 0xff;
	KUNIT_ASSERT_EQ(test, heap_stats(test).used, largest + TLSF_HEADER);
	largest -= TLSF_MIN_BLOCK;
	KUNIT_ASSERT_TRUE(test, tlsf_heap_resize(heap_of(test), ptr, largest));
	pin = heap_alloc(test, 1);
	heap_free(test, ptr);
	ASSERT_LAYOUT(test, "FU");
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, largest), ptr);
	heap_free(test, ptr);
	heap_free(test, pin);
	ASSERT_LAYOUT(test, "F");
}

/* A refusal touches nothing, so these addresses need no memory. */
static void regions_beyond_a_link_are_refused(struct kunit *test)
{
	uintptr_t mem = (uintptr_t)memory_of(test), reach = 2UL * SZ_1G;
	enum tlsf_status status;

	if (sizeof(tlsf_link_t) >= sizeof(void *))
		kunit_skip(test, "these links reach every address");
	ASSERT_ADD(test, (void *)(mem + reach - SZ_4K), 2 * SZ_4K, TLSF_OUT_OF_REACH);
	ASSERT_ADD(test, (void *)(mem - reach), SZ_4K, TLSF_OUT_OF_REACH);
	ASSERT_ADD(test, (void *)(mem + reach), SZ_4K, TLSF_OUT_OF_REACH);
	ASSERT_ADD(test, (void *)(mem + SIZE_MAX / 2 - SZ_1K), SZ_4K, TLSF_OUT_OF_REACH);
	ASSERT_ADD(test, (void *)(mem - reach - SZ_4K), 2 * SZ_4K, TLSF_OUT_OF_REACH);
	ASSERT_LAYOUT(test, "F");

	/* The two ends of the address space are not neighbours. */
	tlsf_heap_rebase(heap_of(test), (void *)SZ_4K);
	status = tlsf_heap_add_region(heap_of(test), (void *)-(uintptr_t)SZ_1M, SZ_4K);
	tlsf_heap_rebase(heap_of(test), (void *)mem);
	ASSERT_STATUS(test, status, TLSF_OUT_OF_REACH);
}

static void regions_as_far_as_links_reach_work(struct kunit *test)
{
	const size_t apart = TLSF_LINK_BITS == 64 && sizeof(size_t) == 8 ? 9ULL * SZ_1G :
			     2UL * SZ_1G - SZ_4K;
	u8 *mem = heap_map(test, apart + SZ_4K);

	for (int downwards = 0; downwards < 2; downwards++) {
		u8 *ptr[2];

		heap_restart(test, mem + apart * downwards, SZ_4K);
		ASSERT_ADD(test, mem + apart * !downwards, SZ_4K, TLSF_OK);
		heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 3000);
		heap_exhaust(test);
		heap_free(test, ptr[0]);
		heap_free(test, ptr[1]);
		ASSERT_LAYOUT(test, "FUFU");
	}
}

static void regions_may_touch_but_not_overlap(struct kunit *test)
{
	u8 *mem = memory_of(test) + SZ_4K;

	heap_restart(test, mem, SZ_1K);
	ASSERT_ADD(test, mem, SZ_1K, TLSF_OVERLAP);
	ASSERT_ADD(test, mem + 256, 256, TLSF_OVERLAP);
	ASSERT_ADD(test, mem - SZ_1K, SZ_4K, TLSF_OVERLAP);
	ASSERT_ADD(test, mem - SZ_1K + TLSF_GRAIN, SZ_1K, TLSF_OVERLAP);
	ASSERT_ADD(test, mem + SZ_1K - TLSF_GRAIN, SZ_1K, TLSF_OVERLAP);
	ASSERT_ADD(test, mem - SZ_1K, SZ_1K, TLSF_OK);
	ASSERT_ADD(test, mem + SZ_1K, SZ_1K, TLSF_OK);
	ASSERT_RESIZE(test, mem, SZ_1K + TLSF_GRAIN, TLSF_OVERLAP);
	ASSERT_LAYOUT(test, "FFF");
	KUNIT_ASSERT_NULL(test, tlsf_heap_search(heap_of(test), SZ_1K, 1));
}

static void a_region_with_a_block_is_busy(struct kunit *test)
{
	u8 *mem = memory_of(test), *ptr = heap_alloc(test, 100);

	ASSERT_REMOVE(test, mem, TLSF_BUSY);
	ASSERT_REMOVE(test, mem + 64, TLSF_NO_REGION);
	ASSERT_REMOVE(test, mem - 64, TLSF_NO_REGION);
	ASSERT_OK(test, tlsf_heap_free_potential(heap_of(test), ptr));
	ASSERT_REMOVE(test, mem, TLSF_BUSY);
	tlsf_heap_collect(heap_of(test), NULL, NULL);
	heap_cache_free(test, heap_cache_alloc(test, 100));
	ASSERT_REMOVE(test, mem, TLSF_BUSY);
	tlsf_cache_flush(cache_of(test));
	ASSERT_REMOVE(test, mem, TLSF_OK);
	heap_fence(mem, HEAP_SIZE);
	ASSERT_REMOVE(test, mem, TLSF_NO_REGION);
	ASSERT_STATUS(test, tlsf_heap_free(heap_of(test), ptr), TLSF_BAD_POINTER);
	KUNIT_ASSERT_EQ(test, heap_stats(test).capacity, 0);
}

static void a_region_extends_and_truncates(struct kunit *test)
{
	u8 *mem = memory_of(test), *ptr;

	heap_restart(test, mem, SZ_4K);
	ptr = heap_alloc(test, heap_stats(test).largest);
	ASSERT_RESIZE(test, mem, SZ_4K - TLSF_GRAIN, TLSF_BUSY);
	ASSERT_RESIZE(test, mem, SZ_32K, TLSF_OK);
	KUNIT_ASSERT_TRUE(test, tlsf_heap_resize(heap_of(test), ptr, SZ_32K - 128));
	KUNIT_ASSERT_TRUE(test, tlsf_heap_resize(heap_of(test), ptr, 100));
	ASSERT_RESIZE(test, mem, TLSF_REGION_OVERHEAD + TLSF_BLOCK_SIZE(100), TLSF_OK);
	ASSERT_LAYOUT(test, "U");
	ASSERT_RESIZE(test, mem, TLSF_MIN_REGION - 1, TLSF_TOO_SMALL);
}

static void many_regions_come_and_go_in_any_order(struct kunit *test)
{
	const size_t count = 64, size = HEAP_SIZE / count;
	u8 *mem = memory_of(test);

	heap_restart(test, mem + 27 * size, size);
	for (size_t i = 2; i <= count; i++)
		ASSERT_ADD(test, mem + 27 * i % count * size, size, TLSF_OK);
	heap_exhaust(test);
	KUNIT_ASSERT_EQ(test, heap_bytes_in(test, TLSF_BLOCK_USED),
			count * (size - TLSF_REGION_OVERHEAD));
	tlsf_heap_reset(heap_of(test));
	for (size_t i = 0; i < count; i++) {
		ASSERT_REMOVE(test, mem + 11 * i % count * size, TLSF_OK);
		KUNIT_ASSERT_EQ(test, strlen(heap_layout(test)), count - 1 - i);
	}
}

static void small_blocks_spare_the_largest_region(struct kunit *test)
{
	u8 *mem = heap_map(test, 252 * SZ_1K);

	heap_restart(test, mem, 200 * SZ_1K);
	ASSERT_ADD(test, mem + 200 * SZ_1K, 20 * SZ_1K, TLSF_OK);
	ASSERT_ADD(test, mem + 220 * SZ_1K, 32 * SZ_1K, TLSF_OK);
	for (int i = 0; i < 680; i++)
		heap_alloc(test, 256 - TLSF_HEADER);
	heap_alloc(test, 36 * SZ_1K);
}

/* Each block is freed before the next, so that the load alone would never move on. */
static void a_light_load_lets_go_of_a_larger_region(struct kunit *test)
{
	u8 *mem = memory_of(test), *full;

	heap_restart(test, mem, SZ_4K);
	full = heap_alloc(test, heap_stats(test).largest);
	ASSERT_ADD(test, mem + SZ_32K, SZ_32K, TLSF_OK);
	heap_free(test, heap_alloc(test, 100));
	heap_free(test, full);
	for (int i = 0; i < 100; i++)
		heap_free(test, heap_alloc(test, 100));
	heap_alloc(test, 100);
	ASSERT_REMOVE(test, mem + SZ_32K, TLSF_OK);
}

static void a_heap_follows_its_memory(struct kunit *test)
{
	u8 *from = memory_of(test), *to = heap_map(test, HEAP_SIZE), *ptr[4];

	heap_restart(test, from + SZ_32K + 1, SZ_32K - 1);
	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 100);
	heap_free(test, ptr[0]);
	heap_cache_free(test, ptr[2]);
	ASSERT_ADD(test, from, SZ_4K, TLSF_OK);
	memcpy(to, from, HEAP_SIZE);
	heap_fence(from, HEAP_SIZE);
	tlsf_heap_rebase(heap_of(test), to + SZ_32K + 1);
	ASSERT_LAYOUT(test, "FFUCUF");
	KUNIT_ASSERT_PTR_EQ(test, heap_cache_alloc(test, 100), to + (ptr[2] - from));
	for (size_t i = 1; i < ARRAY_SIZE(ptr); i++)
		heap_free(test, to + (ptr[i] - from));
	ASSERT_REMOVE(test, to, TLSF_OK);
	ASSERT_LAYOUT(test, "F");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_smallest_region_holds_one_block),
	KUNIT_CASE(a_region_past_the_limit_is_refused),
	KUNIT_CASE(the_largest_region_works_in_full),
	KUNIT_CASE(regions_beyond_a_link_are_refused),
	KUNIT_CASE(regions_as_far_as_links_reach_work),
	KUNIT_CASE(regions_may_touch_but_not_overlap),
	KUNIT_CASE(a_region_with_a_block_is_busy),
	KUNIT_CASE(a_region_extends_and_truncates),
	KUNIT_CASE(many_regions_come_and_go_in_any_order),
	KUNIT_CASE(small_blocks_spare_the_largest_region),
	KUNIT_CASE(a_light_load_lets_go_of_a_larger_region),
	KUNIT_CASE(a_heap_follows_its_memory),
	{}
};

HEAP_SUITE(tlsf_heap_region, cases);

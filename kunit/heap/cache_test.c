// SPDX-License-Identifier: GPL-2.0
/* The cache in front of a heap. */
#include "fixture.h"

/* Fills a quarter of the heap, frees it all to the cache, and gives the most that this held. */
static size_t flood(struct kunit *test, size_t size)
{
	size_t live = 0, most = 0;
	void **last = NULL;

	while (heap_stats(test).used < heap_stats(test).capacity / 4) {
		void **ptr = (void **)heap_cache_alloc(test, size);

		live += tlsf_heap_usable_size(heap_of(test), ptr) + TLSF_HEADER;
		*ptr = last;
		last = ptr;
	}
	while (last) {
		void **ptr = last;

		last = *ptr;
		live -= tlsf_heap_usable_size(heap_of(test), ptr) + TLSF_HEADER;
		heap_cache_free(test, ptr);
		most = max(most, heap_stats(test).used - live);
	}
	return most;
}

static void freed_blocks_stay_unmerged_and_come_back(struct kunit *test)
{
	u8 *ptr[3];

	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 100);
	for (size_t i = 0; i < ARRAY_SIZE(ptr); i++)
		heap_cache_free(test, ptr[i]);
	ASSERT_LAYOUT(test, "CCCF");
	KUNIT_ASSERT_FALSE(test, heap_stats(test).promoted);
	KUNIT_ASSERT_PTR_EQ(test, heap_cache_alloc(test, 100), ptr[2]);
	heap_free(test, ptr[2]);
	tlsf_cache_flush(cache_of(test));
	ASSERT_LAYOUT(test, "F");
}

static void every_size_comes_back_to_its_bin(struct kunit *test)
{
	heap_restart(test, heap_map(test, 128 * TLSF_CACHE_MAX), 128 * TLSF_CACHE_MAX);
	for (size_t size = 1; size <= TLSF_CACHE_MAX; size += 1 + size / 4096) {
		u8 *ptr = heap_cache_alloc(test, size);

		KUNIT_ASSERT_LE(test, tlsf_heap_usable_size(heap_of(test), ptr),
				TLSF_BLOCK_SIZE(size + size / 8));
		heap_cache_free(test, ptr);
		KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_try_alloc(cache_of(test), size), (void *)ptr);
		heap_cache_free(test, ptr);
		tlsf_cache_flush(cache_of(test));
	}
}

static void large_blocks_pass_it_by(struct kunit *test)
{
	heap_restart(test, heap_map(test, SZ_1M), SZ_1M);
	heap_cache_free(test, heap_cache_alloc(test, TLSF_CACHE_MAX + TLSF_GRAIN + 1));
	ASSERT_LAYOUT(test, "F");
}

static void it_holds_a_sixteenth_of_the_heap_at_most(struct kunit *test)
{
	const size_t capacity = 2 * HEAP_SIZE;	/* whose sixteenth holds several of the largest */

	heap_restart(test, heap_map(test, capacity), capacity);
	for (size_t size = 8; size < 2000; size *= 3) {
		size_t most = flood(test, size);

		KUNIT_ASSERT_GT(test, most, capacity / 32);
		KUNIT_ASSERT_LE(test, most, capacity / 16);
	}
}

static void it_holds_its_limit_at_most(struct kunit *test)
{
	size_t most;

	heap_restart(test, heap_map(test, 20 * TLSF_CACHE_LIMIT), 20 * TLSF_CACHE_LIMIT);
	most = flood(test, 8000);
	KUNIT_ASSERT_GT(test, most, TLSF_CACHE_LIMIT / 2);
	KUNIT_ASSERT_LE(test, most, TLSF_CACHE_LIMIT);
}

static void many_caches_hold_no_more_than_one(struct kunit *test)
{
	struct tlsf_cache *cache = heap_map(test, 24 * sizeof(*cache));
	size_t count = 0;
	u8 **ptr = heap_map(test, SZ_1M / 64 * sizeof(*ptr));

	heap_restart(test, heap_map(test, SZ_1M), SZ_1M);
	for (size_t i = 0; i < 24; i++)
		tlsf_cache_init(&cache[i], heap_of(test));
	while ((ptr[count] = tlsf_heap_alloc(heap_of(test), 64)))
		count++;
	for (size_t i = 0; i < count; i++)
		ASSERT_OK(test, tlsf_cache_free(&cache[i * 24 / count], ptr[i]));
	KUNIT_ASSERT_GT(test, heap_stats(test).used, 0);
	KUNIT_ASSERT_LE(test, heap_stats(test).used, SZ_1M / 16);
	heap_alloc(test, 120);
}

static void try_alloc_does_not_flush(struct kunit *test)
{
	const size_t all = heap_stats(test).largest;

	flood(test, 100);
	KUNIT_ASSERT_NULL(test, tlsf_cache_try_alloc(cache_of(test), all));
	KUNIT_ASSERT_NULL(test, tlsf_cache_try_alloc(cache_of(test), 0));
	KUNIT_ASSERT_NULL(test, tlsf_cache_try_alloc(cache_of(test), SIZE_MAX));
	KUNIT_ASSERT_EQ(test, heap_stats(test).failures, 1);
	KUNIT_ASSERT_GT(test, heap_bytes_in(test, TLSF_BLOCK_CACHED), 0);
	heap_cache_alloc(test, all);
}

static void it_is_flushed_before_a_request_fails(struct kunit *test)
{
	const size_t all = heap_stats(test).largest;

	flood(test, 100);
	heap_free(test, heap_cache_alloc(test, all));
	flood(test, 100);
	heap_free(test, tlsf_cache_alloc_aligned(cache_of(test), all - 64, 64));
	flood(test, 100);
	heap_free(test, tlsf_cache_realloc(cache_of(test), heap_alloc(test, 1), all));
	KUNIT_ASSERT_EQ(test, heap_stats(test).failures, 0);
}

static void small_requests_flush_it_too(struct kunit *test)
{
	u8 *ptr[8];

	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 100);
	for (size_t i = 0; i < ARRAY_SIZE(ptr); i++)
		heap_cache_free(test, ptr[i]);
	heap_exhaust(test);
	KUNIT_ASSERT_PTR_EQ(test, heap_cache_alloc(test, 800), ptr[0]);
}

static void it_stands_down_on_a_full_heap(struct kunit *test)
{
	u8 *ptr;

	heap_alloc(test, HEAP_SIZE - SZ_4K);
	ptr = heap_cache_alloc(test, 1001);
	KUNIT_ASSERT_EQ(test, tlsf_heap_usable_size(heap_of(test), ptr) + TLSF_HEADER,
			TLSF_BLOCK_SIZE(1001));
	heap_cache_free(test, ptr);
	ASSERT_LAYOUT(test, "UF");
}

static void a_cached_block_serves_an_aligned_request(struct kunit *test)
{
	const size_t size = 128 - TLSF_HEADER;
	u8 *ptr[3], *moved;

	heap_misalign(test, 512, 0);
	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), size);
	for (size_t i = 0; i < ARRAY_SIZE(ptr); i++)
		heap_cache_free(test, ptr[i]);
	KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_alloc_aligned(cache_of(test), size, 512),
			    (void *)ptr[0]);
	moved = tlsf_cache_realloc(cache_of(test), ptr[0], 1000);
	KUNIT_ASSERT_TRUE(test, moved && (uintptr_t)moved % 512 == 0);
	KUNIT_ASSERT_PTR_EQ(test, heap_cache_alloc(test, size), ptr[2]);
	KUNIT_ASSERT_PTR_EQ(test, heap_cache_alloc(test, size), ptr[1]);
}

/* The new block lies where the cached one did, but is too small for its bin. */
static void a_reset_empties_it_before_the_next_free(struct kunit *test)
{
	u8 *ptr = heap_cache_alloc(test, 200);

	heap_cache_free(test, ptr);
	tlsf_heap_reset(heap_of(test));
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, 40), ptr);
	heap_cache_free(test, ptr);
	heap_cache_free(test, heap_cache_alloc(test, 200));
	tlsf_cache_flush(cache_of(test));
	ASSERT_LAYOUT(test, "F");
}

static void a_reset_empties_it_before_the_next_hit(struct kunit *test)
{
	for (size_t align = 1; align <= 64; align *= 64) {
		u8 *old = memory_of(test), *new = heap_map(test, HEAP_SIZE);

		heap_cache_free(test, heap_cache_alloc(test, 200));
		tlsf_heap_reset(heap_of(test));
		ASSERT_OK(test, tlsf_heap_add_region(heap_of(test), new, HEAP_SIZE));
		ASSERT_OK(test, tlsf_heap_remove_region(heap_of(test), old));
		heap_fence(old, HEAP_SIZE);
		heap_free(test, tlsf_cache_alloc_aligned(cache_of(test), 200, align));
		KUNIT_ASSERT_EQ(test, heap_stats(test).failures, 0);
		heap_restart(test, new, HEAP_SIZE);
	}
}

static void a_size_that_repeats_is_not_rounded(struct kunit *test)
{
	const size_t size = 380 * TLSF_GRAIN - TLSF_HEADER;
	u8 *ptr, *small;

	heap_restart(test, heap_map(test, SZ_1M), SZ_1M);
	small = heap_alloc(test, 100);
	ptr = heap_cache_alloc(test, size);
	KUNIT_ASSERT_EQ(test, tlsf_heap_usable_size(heap_of(test), ptr), size);
	heap_cache_free(test, ptr);
	KUNIT_ASSERT_PTR_EQ(test, heap_cache_alloc(test, size), ptr);
	heap_cache_free(test, ptr);
	KUNIT_ASSERT_TRUE(test, heap_cache_alloc(test, size + 1) != ptr);
	KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_realloc(cache_of(test), small, size), (void *)ptr);
}

static void an_aligned_request_passes_over_a_block_that_is_too_small(struct kunit *test)
{
	const size_t size = 380 * TLSF_GRAIN - TLSF_HEADER;
	u8 *smaller, *ptr[2];

	heap_restart(test, heap_map(test, SZ_1M), SZ_1M);
	heap_misalign(test, 512, 0);
	smaller = heap_alloc(test, size - TLSF_GRAIN);
	heap_misalign(test, 512, 0);
	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), size);
	heap_cache_free(test, smaller);
	heap_cache_free(test, ptr[1]);
	heap_cache_free(test, ptr[0]);
	KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_alloc_aligned(cache_of(test), size, 512),
			    (void *)ptr[0]);
	ptr[0] = tlsf_cache_alloc_aligned(cache_of(test), size, 512);
	KUNIT_ASSERT_GE(test, tlsf_heap_usable_size(heap_of(test), ptr[0]), size);
}

static void a_large_block_shrinks_by_however_little(struct kunit *test)
{
	const size_t size = 2 * TLSF_CACHE_MAX;
	u8 *ptr;

	heap_restart(test, heap_map(test, 2 * size), 2 * size);
	ptr = heap_cache_alloc(test, size + 64);
	KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_realloc(cache_of(test), ptr, size), (void *)ptr);
	KUNIT_ASSERT_EQ(test, heap_stats(test).used, TLSF_BLOCK_SIZE(size));
}

static void it_stands_down_once_the_free_space_is_in_small_pieces(struct kunit *test)
{
	for (size_t piece = SZ_1M; piece <= 3 * SZ_1M; piece *= 3) {
		u8 *ptr[8];

		heap_restart(test, heap_map(test, 8 * piece + SZ_4K), 8 * piece + SZ_4K);
		heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), piece);
		for (size_t i = 0; i < ARRAY_SIZE(ptr); i += 2)
			heap_free(test, ptr[i]);
		heap_cache_free(test, heap_cache_alloc(test, 100));
		KUNIT_ASSERT_EQ(test, heap_bytes_in(test, TLSF_BLOCK_CACHED) != 0, piece > SZ_1M);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(freed_blocks_stay_unmerged_and_come_back),
	KUNIT_CASE(every_size_comes_back_to_its_bin),
	KUNIT_CASE(large_blocks_pass_it_by),
	KUNIT_CASE(it_holds_a_sixteenth_of_the_heap_at_most),
	KUNIT_CASE(it_holds_its_limit_at_most),
	KUNIT_CASE(many_caches_hold_no_more_than_one),
	KUNIT_CASE(try_alloc_does_not_flush),
	KUNIT_CASE(it_is_flushed_before_a_request_fails),
	KUNIT_CASE(small_requests_flush_it_too),
	KUNIT_CASE(it_stands_down_on_a_full_heap),
	KUNIT_CASE(a_cached_block_serves_an_aligned_request),
	KUNIT_CASE(a_reset_empties_it_before_the_next_free),
	KUNIT_CASE(a_reset_empties_it_before_the_next_hit),
	KUNIT_CASE(a_size_that_repeats_is_not_rounded),
	KUNIT_CASE(an_aligned_request_passes_over_a_block_that_is_too_small),
	KUNIT_CASE(a_large_block_shrinks_by_however_little),
	KUNIT_CASE(it_stands_down_once_the_free_space_is_in_small_pieces),
	{}
};

HEAP_SUITE(tlsf_heap_cache, cases);

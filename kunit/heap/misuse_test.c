// SPDX-License-Identifier: GPL-2.0
/* Pointers that may not be freed: each call refuses them, and changes no byte. */
#include "fixture.h"
#include "tlsf_block.h"

/* Gives the reason, which every call has to agree on. */
static enum tlsf_status refusal(struct kunit *test, void *ptr)
{
	struct tlsf_heap *heap = heap_of(test);
	enum tlsf_status status;
	size_t have;

	heap_snapshot(test);
	KUNIT_ASSERT_FALSE(test, tlsf_is_sole(heap, ptr, &have));
	status = tlsf_heap_free(heap, ptr);
	KUNIT_ASSERT_NE(test, status, TLSF_OK);
	ASSERT_STATUS(test, tlsf_cache_free(cache_of(test), ptr), status);
	ASSERT_STATUS(test, tlsf_heap_free_potential(heap, ptr), status);
	for (size_t size = 0; size < 5000; size = size * 8 + 1) {
		KUNIT_ASSERT_NULL(test, tlsf_heap_realloc(heap, ptr, size));
		KUNIT_ASSERT_NULL(test, tlsf_cache_realloc(cache_of(test), ptr, size));
		KUNIT_ASSERT_FALSE(test, tlsf_heap_resize(heap, ptr, size));
	}
	KUNIT_ASSERT_TRUE(test, heap_unchanged(test));
	return status;
}

static void assert_dead(struct kunit *test, void *ptr, enum tlsf_status status)
{
	bool freed = true;

	ASSERT_STATUS(test, refusal(test, ptr), status);
	ASSERT_STATUS(test, tlsf_heap_get(heap_of(test), ptr), status);
	ASSERT_STATUS(test, tlsf_heap_put(heap_of(test), ptr, &freed), status);
	KUNIT_ASSERT_TRUE(test, !freed && heap_unchanged(test));
}

static void freeing_null_is_no_misuse(struct kunit *test)
{
	heap_pass_null(test);
}

static void a_zeroed_heap_is_an_empty_one(struct kunit *test)
{
	memset(heap_of(test), 0, sizeof(struct tlsf_heap));
	tlsf_cache_init(cache_of(test), heap_of(test));
	heap_pass_null(test);
	assert_dead(test, memory_of(test) + 64, TLSF_BAD_POINTER);
	KUNIT_ASSERT_NULL(test, tlsf_heap_alloc(heap_of(test), 1));
	KUNIT_ASSERT_NULL(test, tlsf_heap_search(heap_of(test), 1000, 64));
	KUNIT_ASSERT_NULL(test, tlsf_cache_alloc(cache_of(test), 1));
	ASSERT_LAYOUT(test, "");
}

/* The orders merge a block forwards, backwards, both ways and into the remainder. */
static void a_second_free_is_refused_after_any_merge(struct kunit *test)
{
	static const char *const orders[] = { "0123", "3210", "1023", "0213", "2031" };

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		u8 *ptr[4];

		heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 100);
		for (const char *next = orders[i]; *next; next++) {
			heap_free(test, ptr[*next - '0']);
			for (const char *done = orders[i]; done <= next; done++)
				assert_dead(test, ptr[*done - '0'], TLSF_DOUBLE_FREE);
		}
	}
}

static void a_second_free_is_refused_inside_a_newer_block(struct kunit *test)
{
	u8 *ptr[3];

	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 100);
	for (size_t i = 0; i < ARRAY_SIZE(ptr); i++)
		heap_free(test, ptr[i]);
	KUNIT_ASSERT_PTR_EQ(test, heap_alloc(test, 1000), ptr[0]);
	assert_dead(test, ptr[1], TLSF_DOUBLE_FREE);
	assert_dead(test, ptr[2], TLSF_DOUBLE_FREE);
}

static void a_block_that_moved_down_is_not_freed_at_its_old_place(struct kunit *test)
{
	u8 *before = heap_alloc(test, 1000), *ptr = heap_alloc(test, 100);

	heap_exhaust(test);
	heap_free(test, before);
	KUNIT_ASSERT_PTR_EQ(test, tlsf_heap_realloc(heap_of(test), ptr, 1050), (void *)before);
	assert_dead(test, ptr, TLSF_DOUBLE_FREE);
}

static void cached_blocks_and_garbage_are_freed_already(struct kunit *test)
{
	u8 *cached = heap_cache_alloc(test, 100), *garbage = heap_alloc(test, 100);

	heap_cache_free(test, cached);
	ASSERT_OK(test, tlsf_heap_free_potential(heap_of(test), garbage));
	assert_dead(test, cached, TLSF_DOUBLE_FREE);
	assert_dead(test, garbage, TLSF_DOUBLE_FREE);
	KUNIT_ASSERT_EQ(test, tlsf_heap_usable_size(heap_of(test), cached), 0);
	tlsf_cache_flush(cache_of(test));
	assert_dead(test, cached, TLSF_DOUBLE_FREE);
}

static void a_shared_block_is_not_freed(struct kunit *test)
{
	u8 *ptr = heap_alloc(test, 100);

	heap_cache_free(test, heap_cache_alloc(test, 100));
	ASSERT_OK(test, tlsf_heap_get(heap_of(test), ptr));
	ASSERT_STATUS(test, refusal(test, ptr), TLSF_SHARED);
}

static void pointers_outside_the_heap_are_not_read(struct kunit *test)
{
	u8 *mem = memory_of(test);

	assert_dead(test, mem, TLSF_BAD_POINTER);
	assert_dead(test, mem - SZ_1K, TLSF_BAD_POINTER);
	assert_dead(test, mem + HEAP_SIZE, TLSF_BAD_POINTER);
	assert_dead(test, mem + HEAP_SIZE + SZ_1K, TLSF_BAD_POINTER);
	assert_dead(test, (void *)1, TLSF_BAD_POINTER);
	assert_dead(test, (void *)-8L, TLSF_BAD_POINTER);
}

/* Chance plays no part in these: keys keep clear of such words. */
static void pointers_into_cleared_or_filled_blocks_are_refused(struct kunit *test)
{
	u8 *ptr = heap_alloc(test, 64);

	for (int byte = 0; byte < 256; byte += 85) {
		memset(ptr, byte, 64);
		for (size_t offset = TLSF_HEADER; offset < 32; offset += 3)
			assert_dead(test, ptr + offset, TLSF_BAD_POINTER);
	}
}

/* On a big-endian CPU that byte has the flags, which no tag covers, as neighbours write them. */
static void an_underflow_of_one_byte_is_noticed(struct kunit *test)
{
	u8 *ptr = heap_alloc(test, 100), was = ptr[-1];
	tlsf_word_t size = tlsf_block_of(ptr)->size;

	heap_alloc(test, 100);
	for (unsigned int change = 1; change < 256; change++) {
		ptr[-1] = was ^ change;
		KUNIT_ASSERT_NE(test, tlsf_heap_verify(heap_of(test), NULL), TLSF_OK);
		if ((tlsf_block_of(ptr)->size ^ size) & ~TLSF_FLAGS)
			refusal(test, ptr);
	}
	ptr[-1] = was;
}

static void pointers_into_random_data_seldom_pass(struct kunit *test)
{
	const size_t size = HEAP_SIZE - 128;
	u8 *ptr = heap_alloc(test, size);
	size_t passed = 0;

	heap_paint(ptr, size, 0);
	for (size_t offset = 16; offset < size; offset += 8)
		passed += tlsf_heap_usable_size(heap_of(test), ptr + offset) != 0;
	KUNIT_ASSERT_LT(test, passed, size / 8 / 64);
	refusal(test, ptr + 64);
}

static void a_block_of_another_heap_is_refused(struct kunit *test)
{
	struct tlsf_heap *inner = heap_map(test, sizeof(*inner));

	ASSERT_OK(test, tlsf_heap_init(inner, heap_alloc(test, SZ_4K), SZ_4K));
	refusal(test, tlsf_heap_alloc(inner, 100));
	ASSERT_OK(test, tlsf_heap_verify(inner, NULL));
}

static void blocks_from_before_a_reset_or_an_init_are_refused(struct kunit *test)
{
	u8 *ptr[16];

	/* Each block is smaller than the last, so the older headers survive. */
	for (size_t round = 0; round < ARRAY_SIZE(ptr); round++) {
		heap_alloc(test, SZ_1K * (ARRAY_SIZE(ptr) - round));
		ptr[round] = heap_alloc(test, 100);
		if (round % 2)
			tlsf_heap_reset(heap_of(test));
		else
			heap_restart(test, memory_of(test), HEAP_SIZE);
		for (size_t i = 0; i <= round; i++)
			KUNIT_ASSERT_NE(test, tlsf_heap_free(heap_of(test), ptr[i]), TLSF_OK);
		refusal(test, ptr[round]);
	}
}

static void a_seed_changes_the_key_only_while_the_heap_is_empty(struct kunit *test)
{
	struct tlsf_heap *twin = heap_map(test, sizeof(*twin));
	u8 *ptr;

	*twin = *heap_of(test);
	tlsf_heap_seed(twin, 1);
	tlsf_heap_seed(heap_of(test), 2);
	ptr = heap_alloc(test, 100);
	KUNIT_ASSERT_NE(test, tlsf_heap_free(twin, ptr), TLSF_OK);
	tlsf_heap_seed(heap_of(test), 3);
	heap_free(test, ptr);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(freeing_null_is_no_misuse),
	KUNIT_CASE(a_zeroed_heap_is_an_empty_one),
	KUNIT_CASE(a_second_free_is_refused_after_any_merge),
	KUNIT_CASE(a_second_free_is_refused_inside_a_newer_block),
	KUNIT_CASE(a_block_that_moved_down_is_not_freed_at_its_old_place),
	KUNIT_CASE(cached_blocks_and_garbage_are_freed_already),
	KUNIT_CASE(a_shared_block_is_not_freed),
	KUNIT_CASE(pointers_outside_the_heap_are_not_read),
	KUNIT_CASE(pointers_into_cleared_or_filled_blocks_are_refused),
	KUNIT_CASE(an_underflow_of_one_byte_is_noticed),
	KUNIT_CASE(pointers_into_random_data_seldom_pass),
	KUNIT_CASE(a_block_of_another_heap_is_refused),
	KUNIT_CASE(blocks_from_before_a_reset_or_an_init_are_refused),
	KUNIT_CASE(a_seed_changes_the_key_only_while_the_heap_is_empty),
	{}
};

HEAP_SUITE(tlsf_heap_misuse, cases);

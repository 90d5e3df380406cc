// SPDX-License-Identifier: GPL-2.0
/* Reference counts and potential garbage. */
#include "fixture.h"

static bool put(struct kunit *test, void *ptr)
{
	bool freed;

	ASSERT_OK(test, tlsf_heap_put(heap_of(test), ptr, &freed));
	return freed;
}

static void suspect(struct kunit *test, void *ptr)
{
	ASSERT_OK(test, tlsf_heap_free_potential(heap_of(test), ptr));
}

static void the_last_put_frees(struct kunit *test)
{
	u8 *ptr = heap_alloc(test, 100);

	ASSERT_OK(test, tlsf_heap_get(heap_of(test), ptr));
	KUNIT_ASSERT_FALSE(test, put(test, ptr));
	ASSERT_LAYOUT(test, "UF");
	KUNIT_ASSERT_TRUE(test, put(test, ptr));
	ASSERT_LAYOUT(test, "F");
}

static void the_count_does_not_overflow(struct kunit *test)
{
	u8 *ptr = heap_alloc_aligned(test, 100, 64);
	unsigned int refs = 1;
	bool freed = false;

	while (refs <= TLSF_MAX_REFS && !tlsf_heap_get(heap_of(test), ptr))
		refs++;
	KUNIT_ASSERT_EQ(test, refs, TLSF_MAX_REFS);
	ASSERT_STATUS(test, tlsf_heap_get(heap_of(test), ptr), TLSF_TOO_MANY_REFS);
	KUNIT_ASSERT_EQ(test, heap_bytes_in(test, TLSF_BLOCK_USED), TLSF_BLOCK_SIZE(100));
	while (!tlsf_heap_put(heap_of(test), ptr, &freed) && !freed)
		refs--;
	KUNIT_ASSERT_TRUE(test, freed && refs == 1);
}

static void garbage_keeps_its_contents_and_its_place(struct kunit *test)
{
	u8 *ptr = heap_alloc(test, 100);

	heap_paint(ptr, 100, 0);
	suspect(test, NULL);
	suspect(test, ptr);
	KUNIT_ASSERT_EQ(test, heap_stats(test).garbage, TLSF_BLOCK_SIZE(100));
	KUNIT_ASSERT_EQ(test, heap_stats(test).used, 0);
	heap_exhaust(test);
	KUNIT_ASSERT_NULL(test, tlsf_heap_search(heap_of(test), 1, 1));
	KUNIT_ASSERT_GE(test, tlsf_heap_usable_size(heap_of(test), ptr), 100);
	KUNIT_ASSERT_TRUE(test, heap_painted(ptr, 100, 0));
	KUNIT_ASSERT_EQ(test, tlsf_heap_collect(heap_of(test), NULL, NULL), TLSF_BLOCK_SIZE(100));
	ASSERT_LAYOUT(test, "FU");
}

static bool keep_only(void *ptr, void *ctx)
{
	return ptr == ctx;
}

static void a_kept_block_is_live_and_aligned_again(struct kunit *test)
{
	u8 *kept = heap_alloc_aligned(test, 100, 256), *ptr[3];

	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 300);
	suspect(test, kept);
	suspect(test, ptr[1]);
	suspect(test, ptr[2]);
	KUNIT_ASSERT_EQ(test, tlsf_heap_collect(heap_of(test), keep_only, kept),
			2 * TLSF_BLOCK_SIZE(300));
	ASSERT_LAYOUT(test, "FUUF");
	kept = tlsf_heap_realloc(heap_of(test), kept, 1000);
	KUNIT_ASSERT_TRUE(test, kept && (uintptr_t)kept % 256 == 0);
}

/* Each candidate holds the address of the live block after it. */
static bool free_the_next(void *ptr, void *ctx)
{
	struct kunit *test = ctx;

	heap_free(test, *(void **)ptr);
	ASSERT_OK(test, tlsf_heap_verify(heap_of(test), NULL));
	return false;
}

static void keep_may_free_the_block_under_the_cursor(struct kunit *test)
{
	u8 *ptr[6];

	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 100);
	for (size_t i = 0; i < ARRAY_SIZE(ptr); i += 2) {
		*(void **)ptr[i] = ptr[i + 1];
		suspect(test, ptr[i]);
	}
	KUNIT_ASSERT_EQ(test, tlsf_heap_collect(heap_of(test), free_the_next, test),
			3 * TLSF_BLOCK_SIZE(100));
	ASSERT_LAYOUT(test, "F");
}

static bool collect_the_rest(void *ptr, void *ctx)
{
	struct kunit *test = ctx;

	KUNIT_ASSERT_EQ(test, tlsf_heap_collect(heap_of(test), NULL, NULL), TLSF_BLOCK_SIZE(200));
	KUNIT_ASSERT_EQ(test, tlsf_heap_usable_size(heap_of(test), ptr) + TLSF_HEADER,
			TLSF_BLOCK_SIZE(100));
	return false;
}

static void keep_may_collect(struct kunit *test)
{
	suspect(test, heap_alloc(test, 100));
	suspect(test, heap_alloc(test, 200));
	KUNIT_ASSERT_EQ(test, tlsf_heap_collect(heap_of(test), collect_the_rest, test),
			TLSF_BLOCK_SIZE(100));
	ASSERT_LAYOUT(test, "F");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_last_put_frees),
	KUNIT_CASE(the_count_does_not_overflow),
	KUNIT_CASE(garbage_keeps_its_contents_and_its_place),
	KUNIT_CASE(a_kept_block_is_live_and_aligned_again),
	KUNIT_CASE(keep_may_free_the_block_under_the_cursor),
	KUNIT_CASE(keep_may_collect),
	{}
};

HEAP_SUITE(tlsf_heap_ownership, cases);

// SPDX-License-Identifier: GPL-2.0
/* Walks, and the steps between which a port drops its lock and lets the heap change. */
#include "scene.h"
#include "tlsf_alloc.h"
#include "tlsf_walk.h"

struct churn {
	struct kunit *test;
	u32 state;
	u8 *ptr[48];
};

/* Anything that leaves the cursor to its owner: no search, and so no realloc. */
static void churn_once(struct churn *churn)
{
	u32 dice = heap_random(&churn->state);
	u8 **ptr = &churn->ptr[dice % ARRAY_SIZE(churn->ptr)];
	size_t size = 1 + (dice >> 8) % 300;

	if (!*ptr) {
		*ptr = heap_alloc_aligned(churn->test, size, 1 << (dice >> 29));
	} else if (dice >> 30) {
		heap_free(churn->test, *ptr);
		*ptr = NULL;
	} else {
		tlsf_heap_resize(heap_of(churn->test), *ptr, size);
	}
}

static bool stop_at_a_free_block(const struct tlsf_block_info *block, void *ctx)
{
	struct kunit *test = ctx;

	ASSERT_OK(test, tlsf_heap_verify(heap_of(test), NULL));
	((u8 *)block->ptr)[16]++;
	return block->state != TLSF_BLOCK_FREE;
}

static void a_visitor_may_verify_and_stop(struct kunit *test)
{
	u8 *ptr[4];

	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 100);
	for (size_t i = 0; i < ARRAY_SIZE(ptr); i++)
		ptr[i][16] = 0;
	heap_free(test, ptr[2]);
	ASSERT_OK(test, tlsf_heap_walk(heap_of(test), stop_at_a_free_block, test));
	for (size_t i = 0; i < ARRAY_SIZE(ptr); i++)
		KUNIT_ASSERT_EQ(test, ptr[i][16], i <= 2);
}

/* Gives how often it met @pin. */
static int walk_while_churning(struct churn *churn, const void *pin)
{
	struct tlsf_heap *heap = heap_of(churn->test);
	struct tlsf_walk walk;
	void *last = NULL;
	int met = 0;

	for (tlsf_walk_start(heap, &walk); walk.region; churn_once(churn)) {
		ASSERT_OK(churn->test, tlsf_walk_step(heap, &walk));
		KUNIT_ASSERT_TRUE(churn->test, walk.block.ptr > last);
		last = walk.block.ptr;
		met += last == pin;
	}
	return met;
}

static void a_walk_meets_a_lasting_block_once(struct kunit *test)
{
	struct churn churn = { .test = test };

	for (int round = 0; round < 100; round++) {
		u8 *pin = heap_alloc(test, 1 + 3 * round);

		KUNIT_ASSERT_EQ(test, walk_while_churning(&churn, pin), 1);
		heap_free(test, pin);
	}
}

static enum tlsf_status verify_while_churning(struct churn *churn)
{
	struct tlsf_heap *heap = heap_of(churn->test);
	struct tlsf_verifier verifier;
	enum tlsf_status status;

	tlsf_verify_start(heap, &verifier);
	verifier.unlocked_states = true;
	do {
		churn_once(churn);
		verifier.changed = true;
		status = tlsf_verify_step(heap, &verifier);
	} while (!status && !verifier.done);
	return status;
}

static void a_changing_heap_verifies_as_far_as_it_can(struct kunit *test)
{
	struct churn churn = { .test = test };
	struct tlsf_block *pin = tlsf_block_of(heap_alloc(test, 1));

	for (int round = 0; round < 20; round++)
		ASSERT_OK(test, verify_while_churning(&churn));
	pin->size += 4;
	ASSERT_STATUS(test, verify_while_churning(&churn), TLSF_BAD_SIZE);
	heap_restart(test, memory_of(test), HEAP_SIZE);
}

/* Each of these does away with the candidate that a search is to go on from. */
static void take_it(struct kunit *test, struct tlsf_block *block)
{
	while (tlsf_is_free(block))
		heap_alloc(test, tlsf_payload_size(block));
}

static void merge_it_downwards(struct kunit *test, struct tlsf_block *block)
{
	heap_free(test, tlsf_payload((void *)block - TLSF_MIN_BLOCK));
}

static void merge_it_upwards(struct kunit *test, struct tlsf_block *block)
{
	heap_free(test, tlsf_payload(block_after(block)));
}

static void merge_it_into_the_remainder(struct kunit *test, struct tlsf_block *block)
{
	struct tlsf_block *second_pin = block_after(block_after(block_after(block)));

	heap_free(test, tlsf_payload(block_after(second_pin)));
	heap_free(test, tlsf_payload(second_pin));
	merge_it_upwards(test, block);
}

/* A second merge displaces the first from the remainder, and so puts it on a larger list. */
static void merge_it_onto_another_list(struct kunit *test, struct tlsf_block *block)
{
	void *lower_pin = (void *)block - tlsf_size(block) - 2 * TLSF_MIN_BLOCK;

	merge_it_upwards(test, block);
	heap_free(test, tlsf_payload(lower_pin));
}

/* At every other address, all that is left of it is padding. */
static void take_it_aligned(struct kunit *test, struct tlsf_block *block)
{
	heap_alloc(test, tlsf_payload_size(block));
	heap_alloc_aligned(test, 100, 2 * TLSF_GRAIN);
}

/* Gives the block found, after @meddle has been at the second candidate. */
static void *search_despite(struct kunit *test,
			    void (*meddle)(struct kunit *test, struct tlsf_block *block))
{
	struct tlsf_heap *heap = heap_of(test);
	struct tlsf_block *block = NULL;
	struct tlsf_search search;

	tlsf_search_start(&search, TLSF_BLOCK_SIZE(HEAP_HIDDEN_SIZE), 1);
	KUNIT_ASSERT_NULL(test, tlsf_search_step(heap, &search));
	meddle(test, tlsf_at(heap, search.at));
	while (!block && search.list != TLSF_NO_LIST)
		block = tlsf_search_step(heap, &search);
	return tlsf_payload(block);
}

static void a_search_outlives_its_candidate(struct kunit *test)
{
	static void (*const meddle[])(struct kunit *test, struct tlsf_block *block) = {
		take_it, take_it_aligned, merge_it_downwards, merge_it_upwards,
		merge_it_into_the_remainder, merge_it_onto_another_list,
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(meddle); i++) {
		u8 *hidden;

		tlsf_heap_reset(heap_of(test));
		heap_misalign(test, 64, i % 2 * TLSF_GRAIN);
		hidden = heap_hide(test, 8);
		KUNIT_ASSERT_PTR_EQ(test, search_despite(test, meddle[i / 2]), (void *)hidden);
		ASSERT_OK(test, tlsf_heap_verify(heap_of(test), NULL));
	}
}

static void a_search_finds_what_was_merged_meanwhile(struct kunit *test)
{
	struct tlsf_heap *heap = heap_of(test);
	u8 *hidden = heap_hide(test, 8);
	struct tlsf_block *block = NULL;
	struct tlsf_search search;

	tlsf_search_start(&search, TLSF_BLOCK_SIZE(HEAP_HIDDEN_SIZE), 1);
	KUNIT_ASSERT_NULL(test, tlsf_search_step(heap, &search));
	merge_it_upwards(test, tlsf_block_of(hidden));
	while (!block && search.list != TLSF_NO_LIST)
		block = tlsf_search_step(heap, &search);
	KUNIT_ASSERT_PTR_EQ(test, block, tlsf_block_of(hidden));
}

static void each_list_starts_where_the_one_before_ends(struct kunit *test)
{
	for (size_t size = TLSF_GRAIN; size < TLSF_MAX_REGION / 2; size += size / 50 + 1) {
		size_t list = tlsf_list_of(size), floor = tlsf_list_floor(list);

		KUNIT_ASSERT_LE(test, floor, size);
		KUNIT_ASSERT_EQ(test, tlsf_list_of(floor), list);
		KUNIT_ASSERT_TRUE(test, !list || tlsf_list_of(floor - 1) == list - 1);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_visitor_may_verify_and_stop),
	KUNIT_CASE(a_walk_meets_a_lasting_block_once),
	KUNIT_CASE(a_changing_heap_verifies_as_far_as_it_can),
	KUNIT_CASE(a_search_outlives_its_candidate),
	KUNIT_CASE(a_search_finds_what_was_merged_meanwhile),
	KUNIT_CASE(each_list_starts_where_the_one_before_ends),
	{}
};

HEAP_SUITE(tlsf_heap_steps, cases);

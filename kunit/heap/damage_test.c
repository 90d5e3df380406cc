// SPDX-License-Identifier: GPL-2.0
/* Calls that run into corruption: each gives up, says why, and writes nothing. */
#include "scene.h"

static struct heap_scene stage(struct kunit *test)
{
	heap_restart(test, memory_of(test), HEAP_SIZE);
	return heap_scene(test);
}

/* Checks the calls since the snapshot, and leaves a sound heap. */
static void gave_up(struct kunit *test, enum tlsf_status reason)
{
	ASSERT_STATUS(test, heap_stats(test).damage, reason);
	KUNIT_ASSERT_TRUE(test, heap_unchanged(test));
	heap_restart(test, memory_of(test), HEAP_SIZE);
}

static void assert_not_freed(struct kunit *test, struct tlsf_block *block, enum tlsf_status reason)
{
	bool freed = true;

	heap_snapshot(test);
	ASSERT_STATUS(test, tlsf_heap_free(heap_of(test), tlsf_payload(block)), reason);
	ASSERT_STATUS(test, tlsf_heap_put(heap_of(test), tlsf_payload(block), &freed), reason);
	KUNIT_ASSERT_FALSE(test, freed);
	gave_up(test, reason);
}

static void a_free_checks_the_block_after(struct kunit *test)
{
	struct heap_scene scene = stage(test);

	scene.free[0]->next = link_to(test, scene.last);
	assert_not_freed(test, block_before(scene.free[0]), TLSF_BAD_TAG);
	stage(test).free[0]->tag += TLSF_GRAIN;
	assert_not_freed(test, block_before(scene.free[0]), TLSF_BAD_TAG);
}

static void a_free_after_a_free_block_checks_it_too(struct kunit *test)
{
	struct heap_scene scene = stage(test);

	scene.free[1]->next = 0;
	assert_not_freed(test, block_after(scene.free[0]), TLSF_BAD_TAG);
}

static void a_free_checks_the_block_before(struct kunit *test)
{
	struct heap_scene scene = stage(test);

	scene.large->prev = link_to(test, scene.last);
	assert_not_freed(test, block_after(scene.large), TLSF_BAD_TAG);
	*tlsf_footer_before(block_after(stage(test).large)) += TLSF_GRAIN;
	assert_not_freed(test, block_after(scene.large), TLSF_BAD_FOOTER);
}

static void an_allocation_checks_the_block_that_it_takes(struct kunit *test)
{
	struct heap_scene scene = stage(test);

	heap_alloc(test, heap_stats(test).largest);
	scene.large->next = link_to(test, scene.last);
	heap_snapshot(test);
	KUNIT_ASSERT_NULL(test, tlsf_heap_alloc(heap_of(test), 1000));
	KUNIT_ASSERT_NULL(test, tlsf_heap_alloc_aligned(heap_of(test), 1000, 64));
	KUNIT_ASSERT_NULL(test, tlsf_heap_search(heap_of(test), 1000, 1));
	gave_up(test, TLSF_BAD_TAG);
}

static void a_search_checks_the_links_that_it_follows(struct kunit *test)
{
	for (int exhaustive = 0; exhaustive < 2; exhaustive++) {
		struct tlsf_block *hidden = tlsf_block_of(heap_hide(test, exhaustive ? 16 : 1));
		struct tlsf_block *decoy = tlsf_at(heap_of(test), hidden->prev);

		decoy->next = link_to(test, decoy);
		heap_snapshot(test);
		KUNIT_ASSERT_NULL(test, tlsf_heap_search(heap_of(test), HEAP_HIDDEN_SIZE, 1));
		gave_up(test, TLSF_BAD_TAG);
	}
}

static void so_does_the_last_resort_of_an_aligned_request(struct kunit *test)
{
	u8 *hole;

	heap_misalign(test, SZ_1K, SZ_1K / 2);
	hole = heap_alloc(test, SZ_1K + TLSF_GRAIN - TLSF_HEADER);
	heap_exhaust(test);
	heap_free(test, hole);
	tlsf_block_of(hole)->next = link_to(test, memory_of(test) + HEAP_SIZE);
	heap_snapshot(test);
	KUNIT_ASSERT_NULL(test, tlsf_heap_alloc_aligned(heap_of(test),
							SZ_1K - TLSF_GRAIN - TLSF_HEADER, SZ_1K));
	gave_up(test, TLSF_BAD_TAG);
}

static void a_resize_checks_the_block_after(struct kunit *test)
{
	struct heap_scene scene = stage(test);
	void *ptr = tlsf_payload(block_before(scene.large));

	scene.large->prev = 0;
	heap_snapshot(test);
	KUNIT_ASSERT_FALSE(test, tlsf_heap_resize(heap_of(test), ptr, SCENE_SIZE / 2));
	KUNIT_ASSERT_NULL(test, tlsf_heap_realloc(heap_of(test), ptr, SCENE_SIZE * 2));
	gave_up(test, TLSF_BAD_TAG);
}

static void a_move_down_checks_the_block_before(struct kunit *test)
{
	struct heap_scene scene = stage(test);
	void *ptr = tlsf_payload(block_after(scene.large));

	heap_alloc(test, heap_stats(test).largest);
	*tlsf_footer_before(block_after(scene.large)) = 0;
	heap_snapshot(test);
	KUNIT_ASSERT_NULL(test, tlsf_heap_realloc(heap_of(test), ptr, 11 * SCENE_SIZE));
	gave_up(test, TLSF_BAD_FOOTER);
}

static void a_collection_stops_at_a_bad_header(struct kunit *test)
{
	stage(test).shared->size = 0;
	heap_snapshot(test);
	KUNIT_ASSERT_EQ(test, tlsf_heap_collect(heap_of(test), NULL, NULL), 0);
	gave_up(test, TLSF_BAD_SIZE);
}

static void garbage_that_cannot_be_freed_is_not_counted(struct kunit *test)
{
	struct heap_scene scene = stage(test);

	ASSERT_OK(test, tlsf_heap_free_potential(heap_of(test),
						 tlsf_payload(block_after(scene.large))));
	scene.large->prev = 0;
	KUNIT_ASSERT_EQ(test, tlsf_heap_collect(heap_of(test), NULL, NULL),
			TLSF_BLOCK_SIZE(SCENE_SIZE));
	ASSERT_STATUS(test, heap_stats(test).damage, TLSF_BAD_TAG);
	stage(test);
}

static void region_calls_check_the_regions(struct kunit *test)
{
	struct tlsf_heap *heap = heap_of(test);
	u8 *mem = memory_of(test);

	region_of(test)->next = link_to(test, mem + HEAP_SIZE);
	heap_snapshot(test);
	ASSERT_STATUS(test, tlsf_heap_add_region(heap, mem + HEAP_SIZE, SZ_4K), TLSF_BAD_REGION);
	ASSERT_STATUS(test, tlsf_heap_resize_region(heap, mem, SZ_4K), TLSF_BAD_REGION);
	ASSERT_STATUS(test, tlsf_heap_remove_region(heap, mem), TLSF_BAD_REGION);
	KUNIT_ASSERT_TRUE(test, heap_unchanged(test));
	tlsf_heap_reset(heap);
	ASSERT_STATUS(test, heap_stats(test).damage, TLSF_BAD_REGION);
	KUNIT_ASSERT_EQ(test, heap_stats(test).capacity, 0);
}

static void a_removal_checks_the_last_block(struct kunit *test)
{
	u8 *mem = memory_of(test);

	heap_restart(test, mem, SZ_32K);
	ASSERT_OK(test, tlsf_heap_add_region(heap_of(test), mem + SZ_32K, SZ_32K));
	*tlsf_footer_before(end_marker_of(test)) = 0;
	heap_snapshot(test);
	ASSERT_STATUS(test, tlsf_heap_remove_region(heap_of(test), mem + SZ_32K), TLSF_BAD_FOOTER);
	gave_up(test, TLSF_BAD_FOOTER);
}

static void a_cache_follows_no_link_whose_seal_is_broken(struct kunit *test)
{
	for (size_t align = 1; align <= 32; align *= 32) {
		struct heap_scene scene = stage(test);
		size_t size = tlsf_payload_size(scene.cached[0]);

		scene.cached[0]->next = link_to(test, scene.last);
		for (int i = 0; i < 2; i++) {
			void *ptr = tlsf_cache_alloc_aligned(cache_of(test), size, align);

			KUNIT_ASSERT_TRUE(test, ptr && ptr != tlsf_payload(scene.last));
		}
		tlsf_cache_flush(cache_of(test));
		ASSERT_STATUS(test, heap_stats(test).damage, TLSF_BAD_LINK);
		KUNIT_ASSERT_TRUE(test, heap_painted(tlsf_payload(scene.last), SCENE_SIZE, 0));
	}
	stage(test);
}

static void nor_in_a_bin_of_several_sizes(struct kunit *test)
{
	u8 *ptr = heap_cache_alloc(test, 1000);

	heap_cache_free(test, ptr);
	tlsf_block_of(ptr)->prev ^= 1;
	KUNIT_ASSERT_TRUE(test, heap_cache_alloc(test, 1000) != ptr);
	ASSERT_STATUS(test, heap_stats(test).damage, TLSF_BAD_LINK);
	stage(test);
}

static void a_free_that_spills_reports_a_broken_seal(struct kunit *test)
{
	enum tlsf_status status = TLSF_OK;

	for (size_t i = 0; i < HEAP_SIZE / 8 / TLSF_MIN_BLOCK && !status; i++) {
		struct tlsf_block *block = tlsf_block_of(heap_alloc(test, 1));

		status = tlsf_cache_free(cache_of(test), tlsf_payload(block));
		if (tlsf_state(heap_of(test), block) == TLSF_CACHED)
			block->prev ^= 1;
	}
	ASSERT_STATUS(test, status, TLSF_BAD_LINK);
	stage(test);
}

static void a_cache_that_is_full_passes_the_reason_on(struct kunit *test)
{
	struct heap_scene scene = stage(test);
	void *ptr = tlsf_payload(block_before(scene.large));

	heap_alloc(test, heap_stats(test).largest);
	tlsf_cache_flush(cache_of(test));
	scene.large->next = -1;
	heap_snapshot(test);
	ASSERT_STATUS(test, tlsf_cache_free(cache_of(test), ptr), TLSF_BAD_TAG);
	KUNIT_ASSERT_NULL(test, tlsf_cache_realloc(cache_of(test), ptr, SCENE_SIZE / 2));
	gave_up(test, TLSF_BAD_TAG);
}

static void a_port_can_survive_reads_between_regions(struct kunit *test)
{
	struct heap_scene scene = heap_scene_between_fences(test);
	struct tlsf_block *block = block_after(scene.large);

	if (!TLSF_PEEK_IS_SAFE)
		kunit_skip(test, "needs TLSF_PEEK");
	ASSERT_STATUS(test, tlsf_heap_free(heap_of(test), memory_of(test) - SZ_4K),
		      TLSF_BAD_POINTER);
	/* Half of each header is mapped. */
	for (ptrdiff_t edge = -HEAP_SIZE; edge <= (ptrdiff_t)(2 * HEAP_SIZE); edge += HEAP_SIZE)
		KUNIT_ASSERT_EQ(test, tlsf_heap_usable_size(heap_of(test), memory_of(test) + edge +
							    sizeof(tlsf_word_t)), 0);
	*tlsf_footer_before(block) += SZ_32K;
	assert_not_freed(test, block, TLSF_BAD_FOOTER);
}

/* Links that reach far enough can make a seal any word at all. */
static void a_free_block_whose_seal_looks_like_a_tag_is_not_freed_again(struct kunit *test)
{
	struct tlsf_block *block = stage(test).large;
	size_t size;

	block->tag = tlsf_plain_tag(heap_of(test), tlsf_size(block));
	KUNIT_ASSERT_FALSE(test, tlsf_is_sole(heap_of(test), tlsf_payload(block), &size));
	heap_snapshot(test);
	ASSERT_STATUS(test, tlsf_heap_free(heap_of(test), tlsf_payload(block)), TLSF_DOUBLE_FREE);
	gave_up(test, TLSF_OK);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_free_checks_the_block_after),
	KUNIT_CASE(a_free_after_a_free_block_checks_it_too),
	KUNIT_CASE(a_free_checks_the_block_before),
	KUNIT_CASE(an_allocation_checks_the_block_that_it_takes),
	KUNIT_CASE(a_search_checks_the_links_that_it_follows),
	KUNIT_CASE(so_does_the_last_resort_of_an_aligned_request),
	KUNIT_CASE(a_resize_checks_the_block_after),
	KUNIT_CASE(a_move_down_checks_the_block_before),
	KUNIT_CASE(a_collection_stops_at_a_bad_header),
	KUNIT_CASE(garbage_that_cannot_be_freed_is_not_counted),
	KUNIT_CASE(region_calls_check_the_regions),
	KUNIT_CASE(a_removal_checks_the_last_block),
	KUNIT_CASE(a_cache_follows_no_link_whose_seal_is_broken),
	KUNIT_CASE(nor_in_a_bin_of_several_sizes),
	KUNIT_CASE(a_free_that_spills_reports_a_broken_seal),
	KUNIT_CASE(a_cache_that_is_full_passes_the_reason_on),
	KUNIT_CASE(a_port_can_survive_reads_between_regions),
	KUNIT_CASE(a_free_block_whose_seal_looks_like_a_tag_is_not_freed_again),
	{}
};

HEAP_SUITE(tlsf_heap_damage, cases);

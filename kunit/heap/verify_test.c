// SPDX-License-Identifier: GPL-2.0
/* Each of the verifier's reasons, and the report that comes with it. */
#include "scene.h"

/* Verifies a heap that has been corrupted since the snapshot, then mends it. */
static struct tlsf_fault found(struct kunit *test, enum tlsf_status reason, const void *place)
{
	struct tlsf_fault fault;

	ASSERT_STATUS(test, tlsf_heap_verify(heap_of(test), NULL), reason);
	ASSERT_STATUS(test, tlsf_heap_verify(heap_of(test), &fault), reason);
	ASSERT_STATUS(test, fault.reason, reason);
	KUNIT_ASSERT_PTR_EQ(test, (const void *)fault.place, place);
	heap_roll_back(test);
	return fault;
}

static struct heap_scene stage(struct kunit *test)
{
	struct heap_scene scene = heap_scene_between_fences(test);

	heap_snapshot(test);
	return scene;
}

static size_t list_of(const struct tlsf_block *block)
{
	return tlsf_list_of(tlsf_size(block));
}

/* Makes @to follow @from, with both their seals intact. */
static void forge_link(struct kunit *test, struct tlsf_block *from, struct tlsf_block *to)
{
	tlsf_change_next(from, from->next, link_to(test, to));
	tlsf_change_prev(to, to->prev, link_to(test, from));
}

static void a_sound_heap_gets_an_empty_report(struct kunit *test)
{
	struct tlsf_fault fault;

	stage(test);
	fault = found(test, TLSF_OK, NULL);
	KUNIT_ASSERT_EQ(test, fault.list, -1);
	KUNIT_ASSERT_TRUE(test, heap_all_bytes(fault.header, sizeof(fault.header), 0));
}

static void a_report_has_the_neighbouring_headers(struct kunit *test)
{
	struct tlsf_block *block = stage(test).large;
	struct tlsf_fault fault;

	*tlsf_footer_before(block_after(block)) = 0;
	fault = found(test, TLSF_BAD_FOOTER, block);
	KUNIT_ASSERT_EQ(test, fault.list, -1);
	KUNIT_ASSERT_EQ(test, memcmp(fault.header[0], block_before(block), TLSF_HEADER), 0);
	KUNIT_ASSERT_EQ(test, memcmp(fault.header[1], block, TLSF_HEADER), 0);
	KUNIT_ASSERT_EQ(test, memcmp(fault.header[2], block_after(block), TLSF_HEADER), 0);
}

static void bad_region(struct kunit *test)
{
	struct heap_scene scene = stage(test);

	region_of(test)->end -= TLSF_GRAIN;
	found(test, TLSF_BAD_REGION, scene.first);
	end_marker_of(test)->tag = 1;
	found(test, TLSF_BAD_REGION, end_marker_of(test));
	heap_of(test)->span += TLSF_GRAIN;
	found(test, TLSF_BAD_REGION, (void *)end_marker_of(test) + 2 * HEAP_SIZE);
}

static void bad_size(struct kunit *test)
{
	struct heap_scene scene = stage(test);

	scene.shared->size += 4;
	found(test, TLSF_BAD_SIZE, scene.shared);
	scene.first->size = TLSF_MIN_BLOCK - TLSF_GRAIN;
	found(test, TLSF_BAD_SIZE, scene.first);
	scene.last->size += TLSF_GRAIN;
	found(test, TLSF_BAD_SIZE, scene.last);
}

static void bad_tag(struct kunit *test)
{
	struct heap_scene scene = stage(test);

	scene.first->tag = 0;
	found(test, TLSF_BAD_TAG, scene.first);
	scene.large->tag += TLSF_GRAIN;
	found(test, TLSF_BAD_TAG, scene.large);
}

static void bad_flag(struct kunit *test)
{
	struct heap_scene scene = stage(test);

	tlsf_set_follows_free(scene.first, true);
	found(test, TLSF_BAD_FLAG, scene.first);
	tlsf_set_follows_free(scene.aligned, false);
	found(test, TLSF_BAD_FLAG, scene.padding);
	tlsf_set_follows_free(end_marker_of(test), false);
	found(test, TLSF_BAD_FLAG, block_after(scene.last));
}

static void unmerged(struct kunit *test)
{
	struct heap_scene scene = stage(test);
	struct tlsf_block *before = block_before(scene.large);

	tlsf_write_unlisted(before, tlsf_size(before));
	found(test, TLSF_UNMERGED, scene.free[2]);
	tlsf_write_unlisted(scene.last, tlsf_size(scene.last));
	found(test, TLSF_UNMERGED, scene.last);
}

static void bad_link(struct kunit *test)
{
	struct heap_scene scene = stage(test);
	u8 *fence = memory_of(test) + HEAP_SIZE + TLSF_REGION_HEAD;

	scene.large->next = link_to(test, fence);
	found(test, TLSF_BAD_LINK, scene.large);
	scene.free[2]->next = link_to(test, scene.free[0]);
	found(test, TLSF_BAD_LINK, scene.free[2]);
	scene.cached[0]->next = 0;
	found(test, TLSF_BAD_LINK, scene.cached[0]);
	tlsf_mark(heap_of(test), TLSF_LISTS - 1);
	heap_of(test)->head[TLSF_LISTS - 1] = link_to(test, fence + 2 * HEAP_SIZE);
	found(test, TLSF_BAD_LINK, fence + 2 * HEAP_SIZE);
}

static void wrong_list(struct kunit *test)
{
	struct heap_scene scene = stage(test);
	size_t list = list_of(scene.free[0]);

	tlsf_unlist(heap_of(test), scene.large, link_to(test, scene.large));
	forge_link(test, scene.free[2], scene.large);
	KUNIT_ASSERT_EQ(test, found(test, TLSF_WRONG_LIST, scene.large).list, (int)list);
}

static void not_free(struct kunit *test)
{
	struct heap_scene scene = stage(test);

	tlsf_change_next(scene.free[2], 0, link_to(test, scene.last));
	scene.last->prev = link_to(test, scene.free[2]);
	found(test, TLSF_NOT_FREE, scene.last);
	tlsf_mark(heap_of(test), TLSF_LISTS - 1);
	heap_of(test)->head[TLSF_LISTS - 1] = link_to(test, scene.padding);
	found(test, TLSF_NOT_FREE, scene.padding);
}

/* The ring's links are all returned, but no head leads to it. */
static void unlisted(struct kunit *test)
{
	struct heap_scene scene = stage(test);

	tlsf_change_next(scene.free[0], scene.free[0]->next, 0);
	forge_link(test, scene.free[2], scene.free[1]);
	found(test, TLSF_UNLISTED, NULL);
}

static void bad_bitmap(struct kunit *test)
{
	size_t list = list_of(stage(test).large) + 1;

	heap_of(test)->map[list / TLSF_LONG_BITS] ^= 1UL << list % TLSF_LONG_BITS;
	KUNIT_ASSERT_EQ(test, found(test, TLSF_BAD_BITMAP, NULL).list, (int)list);
	/* The summary's first bit means nothing. */
	for (size_t word = 1; word < TLSF_LONG_BITS && TLSF_MAP_WORDS > 1; word++) {
		tlsf_set_summary(heap_of(test), tlsf_summary(heap_of(test)) ^ 1UL << word);
		found(test, TLSF_BAD_BITMAP, NULL);
	}
}

static void bad_tail(struct kunit *test)
{
	struct heap_scene scene = stage(test);
	struct tlsf_heap *heap = heap_of(test);

	heap->remainder_end += TLSF_GRAIN;
	found(test, TLSF_BAD_TAIL, block_after(scene.last));
	heap->remainder_end -= 4;
	found(test, TLSF_BAD_TAIL, block_after(scene.last));
	heap_exhaust(test);
	heap->remainder_end = link_to(test, scene.first);
	ASSERT_STATUS(test, tlsf_heap_verify(heap, NULL), TLSF_BAD_TAIL);
	heap->remainder_end = 0;
	heap->remainder = link_to(test, memory_of(test) + HEAP_SIZE);
	ASSERT_STATUS(test, tlsf_heap_verify(heap, NULL), TLSF_BAD_TAIL);
	heap->remainder = 0;
}

static void bad_counter(struct kunit *test)
{
	stage(test);
	heap_of(test)->used -= TLSF_GRAIN;
	found(test, TLSF_BAD_COUNTER, NULL);
	heap_of(test)->peak = heap_of(test)->used - 1;
	found(test, TLSF_BAD_COUNTER, NULL);
}

static void a_list_that_is_a_ring_is_not_followed(struct kunit *test)
{
	struct heap_scene scene = stage(test);

	forge_link(test, scene.free[2], scene.free[0]);
	found(test, TLSF_BAD_LINK, scene.free[0]);
}

static void a_bad_region_is_not_believed_about_a_link(struct kunit *test)
{
	struct heap_scene scene = stage(test);
	struct tlsf_region *third = (void *)region_of(test) + 2 * HEAP_SIZE;

	scene.large->next = link_to(test, (void *)third + TLSF_REGION_HEAD);
	third->end = ~third->end;
	found(test, TLSF_BAD_LINK, scene.large);
	third->end = ~third->end;
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_sound_heap_gets_an_empty_report),
	KUNIT_CASE(a_report_has_the_neighbouring_headers),
	KUNIT_CASE(bad_region),
	KUNIT_CASE(bad_size),
	KUNIT_CASE(bad_tag),
	KUNIT_CASE(bad_flag),
	KUNIT_CASE(unmerged),
	KUNIT_CASE(bad_link),
	KUNIT_CASE(wrong_list),
	KUNIT_CASE(not_free),
	KUNIT_CASE(unlisted),
	KUNIT_CASE(bad_bitmap),
	KUNIT_CASE(bad_tail),
	KUNIT_CASE(bad_counter),
	KUNIT_CASE(a_list_that_is_a_ring_is_not_followed),
	KUNIT_CASE(a_bad_region_is_not_believed_about_a_link),
	{}
};

HEAP_SUITE(tlsf_heap_verify, cases);

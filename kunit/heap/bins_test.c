// SPDX-License-Identifier: GPL-2.0
/* The cache's steps, put together as a port with a cache for each CPU does. */
#include "scene.h"
#include "tlsf_cache.h"

static struct tlsf_cache *new_cache(struct kunit *test, size_t limit)
{
	struct tlsf_cache *cache = heap_map(test, sizeof(*cache));

	tlsf_cache_init(cache, heap_of(test));
	tlsf_cache_set_limit(cache, limit);
	cache->rounds = true;
	return cache;
}

static bool put(struct kunit *test, struct tlsf_cache *cache, struct tlsf_block *block)
{
	return tlsf_cache_put(cache, heap_of(test), tlsf_payload(block), tlsf_size(block));
}

static void a_refill_makes_a_block_that_the_next_hit_finds(struct kunit *test)
{
	struct tlsf_heap *heap = heap_of(test);
	struct tlsf_cache *cache;

	heap_restart(test, heap_map(test, SZ_1M), SZ_1M);
	cache = new_cache(test, 64 * TLSF_CACHE_MAX_BLOCK);
	for (size_t size = 1; size <= TLSF_CACHE_MAX; size += 1 + size / 40) {
		struct tlsf_block *block = tlsf_cache_refill(cache, heap, size);

		KUNIT_ASSERT_EQ(test, tlsf_size(block), tlsf_cache_block_size(size));
		KUNIT_ASSERT_TRUE(test, put(test, cache, block));
		KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_hit_above(cache, heap, size), block);
		heap_free(test, tlsf_payload(block));
		while (tlsf_cache_held(cache))
			ASSERT_OK(test, tlsf_cache_spill(cache, heap));
	}
}

static void rounding_up_never_makes_a_request_fail(struct kunit *test)
{
	const size_t size = 380 * TLSF_GRAIN - TLSF_HEADER;
	struct tlsf_cache *cache = new_cache(test, SZ_32K);
	struct tlsf_heap *heap = heap_of(test);
	struct tlsf_block *only;

	heap_misalign(test, 64, 0);
	only = tlsf_block_of(heap_alloc(test, size));
	heap_exhaust(test);
	heap_free(test, tlsf_payload(only));
	KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_refill(cache, heap, size), only);
	heap_free(test, tlsf_payload(only));
	KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_refill_aligned(cache, heap, size, 64), only);
}

static void a_refill_makes_do_with_the_last_block(struct kunit *test)
{
	struct tlsf_cache *cache = new_cache(test, SZ_32K);
	struct tlsf_block *only = tlsf_block_of(heap_alloc(test, 100));

	heap_exhaust(test);
	for (int batch = 0; batch < 8; batch++) {
		heap_free(test, tlsf_payload(only));
		KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_refill(cache, heap_of(test), 100), only);
		KUNIT_ASSERT_EQ(test, tlsf_cache_held(cache), 0);
	}
}

struct relay {
	struct kunit *test;
	struct tlsf_cache *taker, *giver, *depot;
	size_t live, drawn, evicted;
};

static struct tlsf_block *take(struct relay *relay, size_t size, size_t align)
{
	struct tlsf_heap *heap = heap_of(relay->test);
	size_t in_depot = tlsf_cache_held(relay->depot);
	struct tlsf_block *block = NULL;

	if (align <= TLSF_GRAIN)
		block = tlsf_cache_hit_above(relay->taker, heap, size);
	block = block ?: tlsf_cache_miss(relay->taker, relay->depot, heap, size, align);
	KUNIT_ASSERT_GE(relay->test, tlsf_heap_usable_size(heap, tlsf_payload(block)), size);
	KUNIT_ASSERT_EQ(relay->test, tlsf_padding(block, align), 0);
	relay->drawn += tlsf_cache_held(relay->depot) < in_depot;
	relay->live += tlsf_size(block);
	return block;
}

static void give(struct relay *relay, struct tlsf_block *block)
{
	struct tlsf_heap *heap = heap_of(relay->test);
	size_t used = heap_stats(relay->test).used;

	relay->live -= tlsf_size(block);
	ASSERT_OK(relay->test, tlsf_cache_overflow(relay->giver, relay->depot, heap, block));
	relay->evicted += heap_stats(relay->test).used < used;
}

static void check_relay(struct relay *relay)
{
	const struct tlsf_cache *caches[] = { relay->taker, relay->giver, relay->depot };
	struct kunit *test = relay->test;
	size_t held = 0;

	for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
		KUNIT_ASSERT_TRUE(test, tlsf_cache_intact(caches[i], heap_of(test)));
		KUNIT_ASSERT_LE(test, tlsf_cache_held(caches[i]), caches[i]->limit);
		held += tlsf_cache_held(caches[i]);
	}
	KUNIT_ASSERT_EQ(test, heap_bytes_in(test, TLSF_BLOCK_CACHED), held);
	KUNIT_ASSERT_EQ(test, heap_stats(test).used, relay->live + held);
}

static void blocks_go_from_one_cache_to_another_through_a_depot(struct kunit *test)
{
	struct relay relay = {
		.test = test,
		.taker = new_cache(test, SZ_4K),
		.giver = new_cache(test, 2 * SZ_1K),
		.depot = new_cache(test, SZ_4K),
	};
	struct tlsf_block *block[128];
	u32 state = 0;

	for (size_t round = 0; round < 40; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(block); i++)
			block[i] = take(&relay, 1 + heap_random(&state) % (1 + round % 8 * 30),
					i % 16 ? 1 : 64);
		check_relay(&relay);
		for (size_t i = 0; i < ARRAY_SIZE(block); i++)
			give(&relay, block[i]);
		check_relay(&relay);
	}
	KUNIT_ASSERT_TRUE(test, relay.drawn && relay.evicted);
}

static void a_cache_does_without_a_depot_that_is_missing_or_closed(struct kunit *test)
{
	struct tlsf_cache *cache = new_cache(test, 0), *depots[] = { NULL, new_cache(test, 0) };
	struct tlsf_heap *heap = heap_of(test);

	for (size_t i = 0; i < ARRAY_SIZE(depots); i++) {
		struct tlsf_block *block = tlsf_cache_miss(cache, depots[i], heap, 100, 1);

		ASSERT_LAYOUT(test, "UF");
		ASSERT_OK(test, tlsf_cache_overflow(cache, depots[i], heap, block));
		ASSERT_LAYOUT(test, "F");
	}
}

static void a_draw_stops_at_a_broken_seal(struct kunit *test)
{
	struct tlsf_cache *cache = new_cache(test, SZ_32K);
	struct heap_scene scene = heap_scene(test);

	scene.cached[1]->prev ^= 1;
	KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_draw(cache, cache_of(test), heap_of(test), SCENE_SIZE),
			    scene.cached[0]);
	KUNIT_ASSERT_EQ(test, tlsf_cache_held(cache), 0);
	scene.cached[1]->prev ^= 1;
}

static void a_cache_can_be_checked_by_itself(struct kunit *test)
{
	struct heap_scene scene = heap_scene(test);
	size_t keyed = tlsf_keyed(heap_of(test), tlsf_size(scene.cached[0]));

	heap_snapshot(test);
	KUNIT_ASSERT_TRUE(test, tlsf_cache_intact(cache_of(test), heap_of(test)));
	scene.cached[1]->next = link_to(test, scene.cached[0]);
	KUNIT_ASSERT_FALSE(test, tlsf_cache_intact(cache_of(test), heap_of(test)));
	tlsf_write_cached(scene.cached[1], keyed, link_to(test, scene.cached[0]));
	KUNIT_ASSERT_FALSE(test, tlsf_cache_intact(cache_of(test), heap_of(test)));
	tlsf_write_cached(scene.cached[0], keyed, 0);
	KUNIT_ASSERT_FALSE(test, tlsf_cache_intact(cache_of(test), heap_of(test)));
	heap_roll_back(test);
}

static void an_aligned_block_comes_back_to_its_bin_too(struct kunit *test)
{
	struct tlsf_cache *cache = new_cache(test, SZ_32K);
	struct tlsf_heap *heap = heap_of(test);

	for (size_t size = 1; size <= 200 * TLSF_GRAIN; size += TLSF_GRAIN) {
		struct tlsf_block *block = tlsf_cache_refill_aligned(cache, heap, size, 64);

		KUNIT_ASSERT_TRUE(test, put(test, cache, block));
		KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_hit_aligned(cache, heap, size, 64), block);
		heap_free(test, tlsf_payload(block));
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_refill_makes_a_block_that_the_next_hit_finds),
	KUNIT_CASE(rounding_up_never_makes_a_request_fail),
	KUNIT_CASE(a_refill_makes_do_with_the_last_block),
	KUNIT_CASE(blocks_go_from_one_cache_to_another_through_a_depot),
	KUNIT_CASE(a_cache_does_without_a_depot_that_is_missing_or_closed),
	KUNIT_CASE(a_draw_stops_at_a_broken_seal),
	KUNIT_CASE(a_cache_can_be_checked_by_itself),
	KUNIT_CASE(an_aligned_block_comes_back_to_its_bin_too),
	{}
};

HEAP_SUITE(tlsf_heap_bins, cases);

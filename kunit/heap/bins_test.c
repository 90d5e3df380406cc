// SPDX-License-Identifier: GPL-2.0
/* The cache's steps, put together as a port with a cache for each CPU does. */
#include "scene.h"
#include "tlsf_cache.h"

#define PORT_CACHES 4

struct port {
	struct kunit *test;
	struct tlsf_heap *heap;
	struct tlsf_cache_group group;
	struct tlsf_cache cache[PORT_CACHES];
	size_t live;
	size_t locks;		/* calls that needed the heap */
};

/* Gives the case a new heap of @size, which @users caches share. */
static struct port *new_port(struct kunit *test, size_t size, unsigned int users)
{
	struct port *port = heap_map(test, sizeof(*port));

	heap_restart(test, heap_map(test, size), size);
	port->test = test;
	port->heap = heap_of(test);
	port->group.users = users;
	tlsf_cache_group_update(&port->group, port->heap);
	return port;
}

static struct tlsf_block *try_alloc(struct port *port, size_t nr, size_t size, size_t align)
{
	struct tlsf_cache *cache = &port->cache[nr];
	struct tlsf_block *block;

	if (align > TLSF_GRAIN)
		block = tlsf_cache_hit_aligned(cache, port->heap, size, align) ?:
			tlsf_cache_get_aligned(cache, port->heap, size, align);
	else
		block = tlsf_cache_get(cache, port->heap, size);
	port->locks += !block;
	block = block ?: tlsf_cache_refill(cache, &port->group, port->heap, size, align);
	port->live += block ? tlsf_size(block) : 0;
	return block;
}

static struct tlsf_block *port_alloc(struct port *port, size_t nr, size_t size, size_t align)
{
	struct tlsf_block *block = try_alloc(port, nr, size, align);

	KUNIT_ASSERT_TRUE(port->test, block);
	KUNIT_ASSERT_GE(port->test, tlsf_heap_usable_size(port->heap, tlsf_payload(block)), size);
	KUNIT_ASSERT_EQ(port->test, tlsf_padding(block, align), 0);
	return block;
}

static void port_free(struct port *port, size_t nr, struct tlsf_block *block)
{
	struct tlsf_freed *freed = tlsf_freed(port->heap, tlsf_payload(block), tlsf_size(block));
	struct tlsf_cache *cache = &port->cache[nr];

	KUNIT_ASSERT_TRUE(port->test, tlsf_is_sole(port->heap, freed->ptr, &freed->size));
	port->live -= freed->size;
	if (!tlsf_may_cache(port->heap, block, freed->size)) {
		ASSERT_OK(port->test, tlsf_block_free(port->heap, block));
	} else if (!tlsf_cache_put(cache, freed)) {
		port->locks++;
		ASSERT_OK(port->test, tlsf_cache_overflow(cache, &port->group, port->heap, block));
	}
}

static void drain(struct port *port, size_t nr)
{
	while (tlsf_cache_drain(&port->cache[nr], port->heap))
		;
}

static void check_port(struct port *port)
{
	struct kunit *test = port->test;
	size_t held = 0, claimed = 0;

	for (size_t i = 0; i < PORT_CACHES; i++) {
		KUNIT_ASSERT_TRUE(test, tlsf_cache_intact(&port->cache[i], port->heap));
		KUNIT_ASSERT_LE(test, tlsf_cache_held(&port->cache[i]), port->cache[i].claim);
		held += tlsf_cache_held(&port->cache[i]);
		claimed += port->cache[i].claim;
	}
	ASSERT_OK(test, tlsf_heap_verify(port->heap, NULL));
	KUNIT_ASSERT_EQ(test, heap_bytes_in(test, TLSF_BLOCK_CACHED), held);
	KUNIT_ASSERT_EQ(test, heap_stats(test).used, port->live + held);
	KUNIT_ASSERT_EQ(test, port->heap->claimed, claimed);
	KUNIT_ASSERT_LE(test, claimed, heap_stats(test).capacity / 16);
}

static void every_size_comes_back_to_its_bin(struct kunit *test)
{
	struct port *port = new_port(test, 128 * TLSF_CACHE_MAX, 1);

	for (size_t size = 1; size <= TLSF_CACHE_MAX; size += 1 + size / 40) {
		for (size_t align = 1; align <= 2 * TLSF_GRAIN; align *= 2 * TLSF_GRAIN) {
			struct tlsf_block *block = port_alloc(port, 0, size, align);
			size_t locks;

			port_free(port, 0, block);
			locks = port->locks;
			KUNIT_ASSERT_PTR_EQ(test, port_alloc(port, 0, size, align), block);
			KUNIT_ASSERT_EQ(test, port->locks, locks);
			port_free(port, 0, block);
			drain(port, 0);
		}
	}
	ASSERT_LAYOUT(test, "F");
}

static void an_empty_bin_borrows_unless_sizes_are_to_be_exact(struct kunit *test)
{
	for (int exact = 0; exact < 2; exact++) {
		struct port *port = new_port(test, SZ_1M, 1);
		struct tlsf_block *larger;

		port->group.exact = exact;
		larger = port_alloc(port, 0, 1200, 1);
		port_free(port, 0, larger);
		KUNIT_ASSERT_EQ(test, port_alloc(port, 0, 1000, 1) == larger, !exact);
	}
}

static void a_small_exact_heap_has_no_caches(struct kunit *test)
{
	struct tlsf_cache_group group = { .exact = true };
	struct tlsf_heap *heap = new_port(test, 4 * SZ_1K, 1)->heap;

	tlsf_cache_group_update(&group, heap);
	KUNIT_ASSERT_FALSE(test, tlsf_cache_group_open(&group, heap));
	group.ceiling = 8 * SZ_1K;
	tlsf_cache_group_update(&group, heap);
	KUNIT_ASSERT_TRUE(test, tlsf_cache_group_open(&group, heap));
}

static void an_aligned_block_comes_back_if_it_is_large_enough(struct kunit *test)
{
	const size_t size = 2 * SZ_1K - 4 * TLSF_GRAIN;
	struct port *port = new_port(test, SZ_1M, 1);
	struct tlsf_block *block = port_alloc(port, 0, size, 64);

	port_free(port, 0, block);
	KUNIT_ASSERT_TRUE(test, port_alloc(port, 0, size + TLSF_GRAIN, 64) != block);
	KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_get_aligned(&port->cache[0], port->heap, size, 64),
			    block);
	port->live += tlsf_size(block);
	check_port(port);
}

static void a_block_beyond_the_last_bin_goes_to_the_heap(struct kunit *test)
{
	struct port *port = new_port(test, 2 * TLSF_CACHE_MAX, 1);

	port_free(port, 0, tlsf_block_alloc(port->heap, TLSF_CACHE_MAX_BLOCK + TLSF_GRAIN));
	KUNIT_ASSERT_EQ(test, port->locks, 0);
	ASSERT_LAYOUT(test, "F");
}

static void an_exact_bin_keeps_to_one_size(struct kunit *test)
{
	const size_t size = 4 * SZ_1K, other = size - TLSF_GRAIN;
	struct port *port = new_port(test, SZ_1M, 1);
	struct tlsf_cache *cache = &port->cache[0];

	port->group.exact = true;
	KUNIT_ASSERT_TRUE(test, tlsf_cache_suits(cache, port->heap, other));
	KUNIT_ASSERT_NULL(test, tlsf_cache_hit_exact(cache, port->heap, size, 1));
	port_free(port, 0, port_alloc(port, 0, size - TLSF_HEADER, 1));
	KUNIT_ASSERT_TRUE(test, tlsf_cache_suits(cache, port->heap, size));
	KUNIT_ASSERT_FALSE(test, tlsf_cache_suits(cache, port->heap, other));
	KUNIT_ASSERT_NULL(test, tlsf_cache_hit_exact(cache, port->heap, other, 1));
	KUNIT_ASSERT_TRUE(test, tlsf_cache_suits(cache, port->heap, TLSF_MIN_BLOCK));
	KUNIT_ASSERT_FALSE(test, tlsf_cache_suits(cache, port->heap, TLSF_COMMON_BLOCK));
	check_port(port);
}

static void an_exact_hit_checks_the_alignment_and_the_seal(struct kunit *test)
{
	struct port *port = new_port(test, SZ_1M, 1);
	struct tlsf_cache *cache = &port->cache[0];
	struct tlsf_block *block = port_alloc(port, 0, 100, 64);
	const size_t size = tlsf_size(block);
	uintptr_t address = (uintptr_t)tlsf_payload(block);

	for (size_t align = 1; align <= 64; align *= 64) {
		port_free(port, 0, block);
		KUNIT_ASSERT_NULL(test, tlsf_cache_hit_exact(cache, port->heap, size,
							     2 * (address & -address)));
		block->prev ^= 1;
		KUNIT_ASSERT_NULL(test, tlsf_cache_hit_exact(cache, port->heap, size, align));
		block->prev ^= 1;
		KUNIT_ASSERT_PTR_EQ(test, tlsf_cache_hit_exact(cache, port->heap, size, align),
				    block);
		KUNIT_ASSERT_EQ(test, tlsf_alignment(tlsf_state(port->heap, block)), align);
		port->live += size;
	}
	check_port(port);
}

/* The batches are far larger than a cache. */
static void a_hand_off_seldom_needs_the_heap(struct kunit *test)
{
	struct port *port = new_port(test, SZ_1M, 2);
	const size_t count = 1000, rounds = 6;
	struct tlsf_block **block = heap_map(test, count * sizeof(*block));
	u32 state = 0;

	for (size_t round = 0; round < rounds; round++) {
		for (size_t i = 0; i < count; i++)
			block[i] = port_alloc(port, 0, 1 + heap_random(&state) % 800, 1);
		check_port(port);
		for (size_t i = 0; i < count; i++)
			port_free(port, 1, block[round % 2 ? i : count - 1 - i]);
		check_port(port);
	}
	KUNIT_ASSERT_LT(test, port->locks, 2 * count * rounds / 25);
}

/* Series of allocations and of frees, in order or not, on any cache, up to a full heap. */
static void random_series_keep_the_accounts(struct kunit *test)
{
	struct port *port = new_port(test, 4 * HEAP_SIZE, PORT_CACHES);
	const size_t slots = 1024;
	struct tlsf_block **block = heap_map(test, slots * sizeof(*block));
	u32 state = heap_seed();

	for (int series = 0; series < 200; series++) {
		size_t nr = heap_random(&state) % PORT_CACHES, slot = heap_random(&state);
		size_t step = series % 3 ? 1 : heap_random(&state) | 1;
		size_t most = 16 << heap_random(&state) % 10, kind = heap_random(&state) % 3;

		for (size_t n = heap_random(&state) % slots; n; n--, slot += step) {
			struct tlsf_block **at = &block[slot % slots];

			if (*at && kind != 0) {
				port_free(port, nr, *at);
				*at = NULL;
			}
			if (!*at && kind != 1)
				*at = try_alloc(port, nr, 1 + heap_random(&state) % most,
						n % 16 ? 1 : 64);
		}
		check_port(port);
	}
}

static void a_late_cache_gets_its_share(struct kunit *test)
{
	struct port *port = new_port(test, SZ_1M, 0);
	const size_t allowance = heap_stats(test).capacity / 16;

	port_free(port, 0, port_alloc(port, 0, 100, 1));
	KUNIT_ASSERT_GT(test, port->cache[0].claim, allowance / 8 * 7);
	port->group.users = 3;
	tlsf_cache_group_update(&port->group, port->heap);
	for (size_t i = 0; i < 3; i++) {
		tlsf_cache_claim(&port->cache[i], &port->group, port->heap);
		KUNIT_ASSERT_GT(test, port->cache[i].claim, allowance / 4);
	}
	check_port(port);
}

static void a_paused_cache_empties_itself_as_it_is_used(struct kunit *test)
{
	struct port *port = new_port(test, SZ_1M, 1);
	struct tlsf_block *block[60];

	for (size_t i = 0; i < ARRAY_SIZE(block); i++)
		block[i] = port_alloc(port, 0, 10 * i + 1, 1);
	for (size_t i = 0; i < ARRAY_SIZE(block); i++)
		port_free(port, 0, block[i]);
	port->group.paused = true;
	tlsf_cache_group_update(&port->group, port->heap);
	KUNIT_ASSERT_FALSE(test, tlsf_cache_group_open(&port->group, port->heap));
	tlsf_cache_claim(&port->cache[0], &port->group, port->heap);
	for (size_t i = 0; i < ARRAY_SIZE(block); i++)
		port_free(port, 0, port_alloc(port, 0, 2000, 1));
	ASSERT_LAYOUT(test, "F");
	KUNIT_ASSERT_EQ(test, port->heap->claimed, 0);
}

static void contents_move_with_their_claim(struct kunit *test)
{
	struct port *port = new_port(test, SZ_1M, 1);
	struct tlsf_block *block = port_alloc(port, 0, 100, 1);

	port_free(port, 0, block);
	tlsf_cache_move(&port->cache[1], &port->cache[0]);
	KUNIT_ASSERT_EQ(test, port->cache[0].claim, 0);
	check_port(port);
	KUNIT_ASSERT_PTR_EQ(test, port_alloc(port, 1, 100, 1), block);
}

static void a_full_heap_is_served_from_a_bin_too_large_to_borrow_from(struct kunit *test)
{
	struct port *port = new_port(test, 2 * SZ_1M, 1);
	u8 *ptr = heap_alloc(test, 20000);

	port_free(port, 0, tlsf_block_of(ptr));
	ASSERT_LAYOUT(test, "CF");
	heap_exhaust(test);
	KUNIT_ASSERT_NULL(test, try_alloc(port, 0, 30000, 1));
	port_alloc(port, 0, 300, 64);
}

static void rounding_up_never_makes_a_request_fail(struct kunit *test)
{
	const size_t size = 380 * TLSF_GRAIN - TLSF_HEADER;

	for (size_t align = 1; align <= 64; align *= 64) {
		struct port *port = new_port(test, 2 * SZ_1M, 1);
		u8 *smaller = heap_alloc(test, size - TLSF_GRAIN), *only;

		port->group.grows = true;
		port_free(port, 0, tlsf_block_of(smaller));
		heap_misalign(test, 64, 0);
		only = heap_alloc(test, size);
		heap_exhaust(test);
		heap_free(test, only);
		KUNIT_ASSERT_PTR_EQ(test, port_alloc(port, 0, size, align), tlsf_block_of(only));
	}
}

/* Leaves cache 0 with a chunk, and cache 1 with bins, a closed run and an open one. */
static struct port *streaming_port(struct kunit *test)
{
	struct port *port = new_port(test, HEAP_SIZE, 2);
	struct tlsf_cache *cache = &port->cache[1];
	u8 *ptr[100];
	size_t i = 0;

	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), 100);
	port->live = ARRAY_SIZE(ptr) * TLSF_BLOCK_SIZE(100);
	for (; !cache->nr_runs; i += 2)
		port_free(port, 1, tlsf_block_of(ptr[i]));
	while (!port->cache[0].rest)
		port_alloc(port, 0, 50, 1);
	check_port(port);
	return port;
}

static void a_full_heap_is_served_from_a_chunk_or_a_run(struct kunit *test)
{
	struct port *port = streaming_port(test);

	heap_exhaust(test);
	port_alloc(port, 0, (size_t)port->cache[0].rest - TLSF_HEADER, 1);
	port->cache[1].borrows = false;
	port_alloc(port, 1, 20, 1);
	KUNIT_ASSERT_EQ(test, port->cache[1].nr_runs, 0);
}

static void a_second_free_within_a_run_is_refused(struct kunit *test)
{
	struct port *port = streaming_port(test);
	void *ptr = tlsf_payload_at(port->heap, port->cache[1].open.start);

	ASSERT_STATUS(test, tlsf_heap_free(port->heap, ptr), TLSF_DOUBLE_FREE);
	drain(port, 1);
	KUNIT_ASSERT_NE(test, tlsf_heap_free(port->heap, ptr), TLSF_OK);
	ptr = tlsf_payload_at(port->heap, port->cache[0].chunk);
	ASSERT_STATUS(test, tlsf_heap_free(port->heap, ptr), TLSF_DOUBLE_FREE);
}

static void an_overwritten_run_or_chunk_is_not_freed(struct kunit *test)
{
	for (size_t nr = 0; nr < 2; nr++) {
		struct port *port = streaming_port(test);
		struct tlsf_cache *cache = &port->cache[nr];
		struct tlsf_block *block =
			tlsf_at(port->heap, nr ? cache->open.start : cache->chunk);

		block->tag ^= 1;
		drain(port, nr);
		KUNIT_ASSERT_TRUE(test, cache->broken);
		ASSERT_STATUS(test, heap_stats(test).damage, TLSF_BAD_LINK);
		heap_restart(test, memory_of(test), HEAP_SIZE);
	}
}

static void a_refill_meets_an_overwritten_chunk(struct kunit *test)
{
	struct port *port = streaming_port(test);
	struct tlsf_cache *cache = &port->cache[0];

	tlsf_at(port->heap, cache->chunk)->tag ^= 1;
	while (!cache->broken)
		port_alloc(port, 0, 50, 1);
	ASSERT_STATUS(test, heap_stats(test).damage, TLSF_BAD_LINK);
	heap_restart(test, memory_of(test), HEAP_SIZE);
}

static void a_fast_path_starts_no_run(struct kunit *test)
{
	struct port *port = streaming_port(test);
	u8 *ptr = heap_alloc(test, 100);
	struct tlsf_freed *freed = tlsf_freed(port->heap, ptr, TLSF_BLOCK_SIZE(100));

	port_alloc(port, 1, 100, 1);
	port_alloc(port, 1, 100, 1);
	KUNIT_ASSERT_FALSE(test, __tlsf_cache_put(&port->cache[1], freed, false));
	KUNIT_ASSERT_TRUE(test, tlsf_cache_put(&port->cache[1], freed));
}

static void a_check_covers_the_runs(struct kunit *test)
{
	struct port *port = streaming_port(test);
	struct tlsf_cache *cache = &port->cache[1];

	for (int open = 0; open < 2; open++) {
		struct tlsf_run run = open ? cache->open : cache->run[0];

		tlsf_at(port->heap, run.start)->next ^= 1;
		KUNIT_ASSERT_FALSE(test, tlsf_cache_intact(cache, port->heap));
		tlsf_at(port->heap, run.start)->next ^= 1;
	}
}

static void a_check_covers_the_bins(struct kunit *test)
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

static struct kunit_case cases[] = {
	KUNIT_CASE(every_size_comes_back_to_its_bin),
	KUNIT_CASE(an_empty_bin_borrows_unless_sizes_are_to_be_exact),
	KUNIT_CASE(a_small_exact_heap_has_no_caches),
	KUNIT_CASE(an_aligned_block_comes_back_if_it_is_large_enough),
	KUNIT_CASE(a_block_beyond_the_last_bin_goes_to_the_heap),
	KUNIT_CASE(an_exact_bin_keeps_to_one_size),
	KUNIT_CASE(an_exact_hit_checks_the_alignment_and_the_seal),
	KUNIT_CASE(a_hand_off_seldom_needs_the_heap),
	KUNIT_CASE(random_series_keep_the_accounts),
	KUNIT_CASE(a_late_cache_gets_its_share),
	KUNIT_CASE(a_paused_cache_empties_itself_as_it_is_used),
	KUNIT_CASE(contents_move_with_their_claim),
	KUNIT_CASE(a_full_heap_is_served_from_a_bin_too_large_to_borrow_from),
	KUNIT_CASE(a_full_heap_is_served_from_a_chunk_or_a_run),
	KUNIT_CASE(rounding_up_never_makes_a_request_fail),
	KUNIT_CASE(a_second_free_within_a_run_is_refused),
	KUNIT_CASE(an_overwritten_run_or_chunk_is_not_freed),
	KUNIT_CASE(a_refill_meets_an_overwritten_chunk),
	KUNIT_CASE(a_fast_path_starts_no_run),
	KUNIT_CASE(a_check_covers_the_runs),
	KUNIT_CASE(a_check_covers_the_bins),
	{}
};

HEAP_SUITE(tlsf_heap_bins, cases);

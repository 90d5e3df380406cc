// SPDX-License-Identifier: GPL-2.0
/* Sizing, creating, resetting and destroying arenas. */
#include <kunit/resource.h>
#include <linux/device.h>

#include "fixture.h"

#define LONGEST_NAME "Az09_.:-01234567890123456789012345678901234567890123456789abcde"

static_assert(sizeof(LONGEST_NAME) == TLSF_ARENA_NAME_MAX + 1);

/* What creating it comes to; it is not kept. */
static int attempt(const struct tlsf_arena_config *config)
{
	struct tlsf_arena *arena = tlsf_arena_create(config);

	tlsf_arena_destroy(arena);
	return PTR_ERR_OR_ZERO(arena);
}

static bool name_is_taken(const char *name)
{
	return attempt(&(struct tlsf_arena_config){ name }) == -EEXIST;
}

static void a_bad_configuration_is_refused(struct kunit *test)
{
	static const struct tlsf_arena_config bad[] = {
		{ NULL }, { "" }, { ".hidden" }, { ".." }, { "a b" }, { "a/b" }, { "a\n" },
		{ "caf\xc3\xa9" }, { "\033[2J" }, { LONGEST_NAME "f" },
		{ "bad", .size = SZ_8K, .max_size = SZ_4K },
		{ "bad", .size = SZ_4K, .reserve = SZ_8K },
		{ "bad", .flags = BIT(31) },
		{ "bad", .flags = TLSF_ARENA_NODE, .node = NUMA_NO_NODE },
		{ "bad", .flags = TLSF_ARENA_NODE, .node = MAX_NUMNODES },
	};

	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ_MSG(test, attempt(&bad[i]), -EINVAL, "number %d", i);
	KUNIT_EXPECT_EQ(test, attempt(NULL), -EINVAL);
	KUNIT_EXPECT_FALSE(test, name_is_taken("bad"));
	tlsf_arena_destroy(NULL);
}

static void a_name_is_copied_unique_and_released(struct kunit *test)
{
	char name[] = LONGEST_NAME;
	struct tlsf_arena *arena = arena_new(test, .name = name, .size = SZ_4K);

	name[0] = 'a';
	KUNIT_EXPECT_TRUE(test, name_is_taken(LONGEST_NAME));
	KUNIT_EXPECT_FALSE(test, name_is_taken(name));
	arena_destroy(test, arena);
	KUNIT_EXPECT_FALSE(test, name_is_taken(LONGEST_NAME));
}

static void race_for_a_name(void *data, unsigned int index)
{
	struct tlsf_arena **arenas = data;

	arenas[index] = tlsf_arena_create(&(struct tlsf_arena_config){ "kunit-prize", SZ_256K });
}

static void of_many_who_want_a_name_one_gets_it(struct kunit *test)
{
	struct tlsf_arena *arenas[6];
	unsigned int refused = 0;

	arena_crowd(test, ARRAY_SIZE(arenas), race_for_a_name, arenas);
	for (int i = 0; i < ARRAY_SIZE(arenas); i++) {
		refused += PTR_ERR_OR_ZERO(arenas[i]) == -EEXIST;
		tlsf_arena_destroy(arenas[i]);
	}
	KUNIT_EXPECT_EQ(test, refused, ARRAY_SIZE(arenas) - 1);
}

KUNIT_DEFINE_ACTION_WRAPPER(remove_device, root_device_unregister, struct device *);

static void the_devm_form_takes_its_name_node_and_life_from_the_device(struct kunit *test)
{
	struct device *dev = root_device_register(".usb 1,2");
	struct tlsf_arena_config config = { .size = SZ_64K };
	int node = find_last_bit(nodes_addr(node_states[N_MEMORY]), MAX_NUMNODES);
	struct tlsf_arena *arena;
	void *block;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_device, dev), 0);
	arena_pin(test, 0);
	set_dev_node(dev, node);
	arena = devm_tlsf_arena_create(dev, &config);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, arena);
	KUNIT_EXPECT_TRUE(test, name_is_taken("_usb_1_2"));
	KUNIT_EXPECT_EQ(test, PTR_ERR_OR_ZERO(devm_tlsf_arena_create(dev, &config)), -EEXIST);
	config.name = "kunit-second";
	KUNIT_EXPECT_NOT_ERR_OR_NULL(test, devm_tlsf_arena_create(dev, &config));
	block = arena_block(test, arena, 100);
	KUNIT_EXPECT_EQ(test, page_to_nid(arena_page_of(block)), node);
	tlsf_free(arena, block);

	kunit_release_action(test, remove_device, dev);
	KUNIT_EXPECT_FALSE(test, name_is_taken("_usb_1_2"));
	KUNIT_EXPECT_FALSE(test, name_is_taken("kunit-second"));
}

static void devices_whose_names_are_alike_each_get_an_arena(struct kunit *test)
{
	static const char *const names[] = { "kunit 0", "kunit,0", "kunit+0" };
	struct tlsf_arena_config config = { .size = SZ_4K };

	for (int i = 0; i < ARRAY_SIZE(names); i++) {
		struct device *dev = root_device_register(names[i]);

		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
		KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_device, dev), 0);
		KUNIT_EXPECT_NOT_ERR_OR_NULL(test, devm_tlsf_arena_create(dev, &config));
	}
	KUNIT_EXPECT_TRUE(test, name_is_taken("kunit_0") && name_is_taken("kunit_0:2"));
	KUNIT_EXPECT_TRUE(test, name_is_taken("kunit_0:3"));
}

static void reset_drops_every_block(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = arena_kind(test));
	struct tlsf_stats fresh = arena_stats(arena), stats;
	void *hole = arena_block(test, arena, 10000), *shared = arena_block(test, arena, 100);

	tlsf_get(arena, shared);
	tlsf_free_potential(arena, arena_block(test, arena, 100));
	tlsf_free(arena, hole);
	tlsf_arena_reset(arena);
	stats = arena_stats(arena);
	KUNIT_EXPECT_EQ(test, stats.free, fresh.free);
	KUNIT_EXPECT_EQ(test, stats.largest, fresh.largest);
	KUNIT_EXPECT_EQ(test, stats.garbage, 0);
	KUNIT_EXPECT_EQ(test, stats.promoted, 0);
	KUNIT_EXPECT_EQ(test, stats.frees, stats.allocs);
	KUNIT_EXPECT_FALSE(test, tlsf_put(arena, shared));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 1);
}

static void live_blocks_outlast_their_arena(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .name = "kunit-outlasted", .size = SZ_64K,
					     .max_size = SZ_1M);
	void *small = memset(arena_block(test, arena, 100), 0x42, 100);
	void *large = memset(arena_block(test, arena, SZ_128K), 0x43, SZ_128K);
	struct arena_item *item = arena_block(test, arena, sizeof(*item));
	struct page *pages[] = { arena_watch_page(test, small), arena_watch_page(test, large) };

	tlsf_get(arena, small);
	arena_destroy(test, arena);
	KUNIT_EXPECT_FALSE(test, name_is_taken("kunit-outlasted"));
	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, 100, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, memchr_inv(large, 0x43, SZ_128K));
	tlsf_free(arena, large);
	KUNIT_EXPECT_FALSE(test, tlsf_put(arena, small));
	KUNIT_EXPECT_NULL(test, memchr_inv(small, 0x42, 100));
	KUNIT_EXPECT_TRUE(test, tlsf_put(arena, small));
	KUNIT_EXPECT_FALSE(test, arena_let_go(pages[0]));
	tlsf_free_rcu(arena, item, rcu);
	ARENA_EVENTUALLY(test, arena_let_go(pages[0]) && arena_let_go(pages[1]));
}

static void garbage_does_not_keep_a_destroyed_arena(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K);
	void *before = arena_block(test, arena, 100), *after = arena_block(test, arena, 100);
	struct page *page = arena_watch_page(test, after);

	tlsf_free_potential(arena, before);
	arena_destroy(test, arena);
	tlsf_free_potential(arena, after);
	ARENA_EVENTUALLY(test, arena_let_go(page));
}

/* The CPUs take turns, so that each cache keeps as much as it will. */
static void check_size_for(struct kunit *test, size_t count, size_t size, size_t align)
{
	size_t bytes = tlsf_arena_size_for(count, size, align, arena_kind(test));
	struct tlsf_arena *arena = arena_new(test, .size = bytes, .flags = arena_kind(test));
	const unsigned int turns = min_t(size_t, count, 2 * num_online_cpus());
	size_t got = 0;

	for (unsigned int turn = 1; turn <= turns; turn++) {
		arena_pin(test, turn % num_online_cpus());
		guard(preempt)();
		while (got < count * turn / turns &&
		       tlsf_alloc_aligned(arena, size, align ?: 1, GFP_ATOMIC))
			got++;
	}
	KUNIT_EXPECT_EQ_MSG(test, got, count, "%zu bytes aligned to %zu", size, align);
	KUNIT_EXPECT_LE(test, bytes, (count + 1) * (size + align + 256) / 4 * 5);
	tlsf_arena_reset(arena);
	arena_destroy(test, arena);
}

static void size_for_holds_its_blocks(struct kunit *test)
{
	static const size_t rows[][3] = {
		{ 1, 1 }, { 500, 1 }, { 13, 257 }, { 300, 1025 }, { 40, 8192 }, { 5, 8193 },
		{ 1, 100, SZ_64K }, { 200, 64, 64 }, { 30, 1500, 2048 }, { 5, 1500000 },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++)
		check_size_for(test, rows[i][0], rows[i][1], rows[i][2]);
}

static void size_for_saturates(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, tlsf_arena_size_for(0, 100, 0, 0), 0);
	KUNIT_EXPECT_EQ(test, tlsf_arena_size_for(SIZE_MAX / 64, 100, 0, 0), SIZE_MAX);
	KUNIT_EXPECT_EQ(test, tlsf_arena_size_for(SIZE_MAX, 1, 0, 0), SIZE_MAX);
	KUNIT_EXPECT_EQ(test, tlsf_arena_size_for(1, SIZE_MAX, 0, 0), SIZE_MAX);
	KUNIT_EXPECT_EQ(test, tlsf_arena_size_for(1, 100, 3, 0), SIZE_MAX);
	KUNIT_EXPECT_EQ(test, tlsf_arena_size_for(1, SZ_1G, 0, TLSF_ARENA_DMA), SIZE_MAX);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_bad_configuration_is_refused),
	KUNIT_CASE(a_name_is_copied_unique_and_released),
	KUNIT_CASE(of_many_who_want_a_name_one_gets_it),
	KUNIT_CASE(the_devm_form_takes_its_name_node_and_life_from_the_device),
	KUNIT_CASE(devices_whose_names_are_alike_each_get_an_arena),
	ARENA_CASE_EACH_KIND(reset_drops_every_block),
	KUNIT_CASE(live_blocks_outlast_their_arena),
	KUNIT_CASE(garbage_does_not_keep_a_destroyed_arena),
	ARENA_CASE_EACH_KIND(size_for_holds_its_blocks),
	KUNIT_CASE(size_for_saturates),
	{}
};

ARENA_SUITE(tlsf_arena_lifecycle, cases);

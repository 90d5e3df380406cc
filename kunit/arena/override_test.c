// SPDX-License-Identifier: GPL-2.0
/* The module parameter "arenas", by which an administrator overrides a driver's settings. */
#include <kunit/resource.h>

#include "fixture.h"

#define PARAMETER "/sys/module/tlsf/parameters/arenas"

static void clear_parameter(void *unused)
{
	arena_try_write_file(PARAMETER, "\n");
}

static void set(struct kunit *test, const char *text)
{
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, clear_parameter, NULL), 0);
	arena_write_file(test, PARAMETER, text);
}

/* What an arena called "nic" comes out with, when its driver asks for 16 KiB. */
static size_t capacity(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .name = "nic", .size = SZ_16K);
	size_t bytes = arena_stats(arena).capacity;

	arena_destroy(test, arena);
	return bytes;
}

static void a_size_means_the_same_however_it_is_typed(struct kunit *test)
{
	static const char *const texts[] = {
		"nic,size=1048576", "nic,size=0x100000", "nic,size=0X100000", "nic,size=1024k",
		"nic,size=1M", "nic,size=1m", "nic,size=1MiB", "nic,size=1 MiB", "nic,size=1mib",
		"nic,size=1Mi", "nic,size=01024K", "nic,size=1048576 B", "nic,SIZE=1M",
		"nic,size=1M\n", "nic,size=1M\r\n", " nic , size = 1M , ", ";;nic,size=1M;",
		"other,size=2M;nic,size=1M", "other,size=2M\r\n\r\nnic,size=1M\r\n",
		"nic,size=2M;nic,size=1M", "other,size=2M\rnic,size=1M\r",
	};

	for (int i = 0; i < ARRAY_SIZE(texts); i++) {
		set(test, texts[i]);
		KUNIT_EXPECT_EQ_MSG(test, capacity(test), SZ_1M, "'%s'", texts[i]);
	}
}

static void bad_input_is_refused_and_changes_nothing(struct kunit *test)
{
	static const char *const texts[] = {
		"nic,size=", "nic,size", "nic,size=M", "nic,size=-1", "nic,size=1.5M",
		"nic,size=1MB", "nic,size=1 kb", "nic,size=1X", "nic,size=1M1", "nic,size=1 0",
		"nic,size=0x",
		"nic,size=18446744073709551616", "nic,size=16777216T", "nic,sise=1M", "nic,debug=1",
		"nic,strict=0", "nic,stricter", "nic,max_size",
		"nic,fail-every=-1", "nic,fail-every=2k", "nic,size=2M,max=1M",
		"nic,max=1M,reserve=2M", "nic size=1M", "size=1M", ",size=1M", ".nic,size=1M",
		"nic,size=1M;other,size=big",
	};
	char *endless = memset(arena_memory(test, SZ_4K), ';', SZ_2K);

	set(test, "nic,size=32k");
	for (int i = 0; i < ARRAY_SIZE(texts); i++) {
		KUNIT_EXPECT_EQ_MSG(test, arena_try_write_file(PARAMETER, texts[i]), -EINVAL,
				    "'%s'", texts[i]);
	}
	KUNIT_EXPECT_EQ(test, arena_try_write_file(PARAMETER, endless), -E2BIG);
	KUNIT_EXPECT_EQ(test, capacity(test), SZ_32K);
}

static void only_the_arena_named_is_changed(struct kunit *test)
{
	set(test, "NIC,size=1M;ni,size=1M;nic0,size=1M");
	KUNIT_EXPECT_EQ(test, capacity(test), SZ_16K);
	set(test, "nic,size=1M");
	set(test, "\n");
	KUNIT_EXPECT_EQ(test, capacity(test), SZ_16K);
}

static void a_ceiling_and_a_reserve_make_a_fixed_arena_grow(struct kunit *test)
{
	struct tlsf_arena *arena;

	set(test, "nic,max=1M,reserve=256k");
	arena = arena_new(test, .name = "nic", .size = SZ_16K);
	ARENA_EVENTUALLY(test, arena_stats(arena).largest >= SZ_256K - ARENA_HEADER);
	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, SZ_1M, GFP_KERNEL));
}

static void the_drivers_other_limits_give_way(struct kunit *test)
{
	struct tlsf_arena *low, *high;

	set(test, "low,max=32k;high,size=2M");
	low = arena_new(test, .name = "low", .size = SZ_64K, .max_size = SZ_1M, .reserve = SZ_256K);
	high = arena_new(test, .name = "high", .size = SZ_64K, .max_size = SZ_1M);
	KUNIT_EXPECT_EQ(test, arena_stats(low).capacity, SZ_32K);
	KUNIT_EXPECT_NULL(test, tlsf_alloc(low, SZ_32K, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, arena_stats(high).capacity, SZ_2M);
}

static void debug_and_injected_failures_can_be_turned_on(struct kunit *test)
{
	struct tlsf_arena *arena;

	set(test, "nic,Debug,fail-every=2");
	arena = arena_new(test, .name = "nic", .size = SZ_16K);
	KUNIT_EXPECT_EQ(test, tlsf_usable_size(arena, arena_block(test, arena, 101)), 101);
	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, 101, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).failed_injected, 1);
}

static void an_arena_of_external_memory_gets_no_other(struct kunit *test)
{
	static const char *const texts[] = { "nic,max=1M", "nic,size=1M",
					     "nic,max=1M,reserve=64k" };
	void *mem = arena_memory(test, SZ_16K), *block;

	for (int i = 0; i < ARRAY_SIZE(texts); i++) {
		struct tlsf_arena *arena;

		set(test, texts[i]);
		arena = arena_new(test, .name = "nic");
		KUNIT_ASSERT_EQ(test, tlsf_arena_add_region(arena, mem, SZ_16K), 0);
		while ((block = tlsf_alloc(arena, 1000, GFP_KERNEL)))
			KUNIT_ASSERT_TRUE_MSG(test, block > mem && block < mem + SZ_16K, "%s",
					      texts[i]);
		KUNIT_EXPECT_EQ(test, arena_stats(arena).capacity, SZ_16K);
		arena_destroy(test, arena);
	}
}

static void caches_can_be_turned_off(struct kunit *test)
{
	struct tlsf_arena *arena;

	set(test, "nic, Strict ,max_size=512k");
	arena = arena_new(test, .name = "nic", .size = SZ_1M);
	tlsf_free(arena, tlsf_alloc(arena, 100, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).frees, 1);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).cached, 0);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).capacity, SZ_512K);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_size_means_the_same_however_it_is_typed),
	KUNIT_CASE(bad_input_is_refused_and_changes_nothing),
	KUNIT_CASE(only_the_arena_named_is_changed),
	KUNIT_CASE(a_ceiling_and_a_reserve_make_a_fixed_arena_grow),
	KUNIT_CASE(the_drivers_other_limits_give_way),
	KUNIT_CASE(debug_and_injected_failures_can_be_turned_on),
	KUNIT_CASE(an_arena_of_external_memory_gets_no_other),
	KUNIT_CASE(caches_can_be_turned_off),
	{}
};

ARENA_SUITE(tlsf_arena_override, cases);

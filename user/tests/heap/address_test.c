// SPDX-License-Identifier: GPL-2.0
/* Regions where a 32-bit microcontroller has them: over half of the address space apart. */
#include "fixture.h"

static void use_both(struct kunit *test, uintptr_t first, uintptr_t second, size_t size)
{
	u8 *mem = heap_map_at(test, first, HEAP_SIZE), *more = heap_map_at(test, second, size);
	u8 *ptr[4];

	heap_restart(test, mem, HEAP_SIZE);
	ASSERT_OK(test, tlsf_heap_add_region(heap_of(test), more, size));
	heap_pass_null(test);
	heap_alloc_row(test, ptr, ARRAY_SIZE(ptr), size / 5);
	ASSERT_LAYOUT(test, first < second ? "FUUUUF" : "UUUUFF");
	for (size_t i = 0; i < ARRAY_SIZE(ptr); i++)
		heap_free(test, ptr[(2 * i + i / 2) % ARRAY_SIZE(ptr)]);
	ASSERT_OK(test, tlsf_heap_remove_region(heap_of(test), mem));
	ASSERT_LAYOUT(test, "F");
}

static void null_does_not_lie_between_two_regions(struct kunit *test)
{
	use_both(test, 0x24000000, 0xc0000000, SZ_1M);
}

static void nor_when_the_first_is_the_higher(struct kunit *test)
{
	use_both(test, 0xc0000000, 0x24000000, SZ_1M);
}

static void a_region_may_cross_where_offsets_wrap(struct kunit *test)
{
	use_both(test, 0x20200000, 0xa0000000, 8 * SZ_1M);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(null_does_not_lie_between_two_regions),
	KUNIT_CASE(nor_when_the_first_is_the_higher),
	KUNIT_CASE(a_region_may_cross_where_offsets_wrap),
	{}
};

HEAP_SUITE(tlsf_heap_address, cases);

// SPDX-License-Identifier: GPL-2.0
/* What the core's tests need of their surroundings, in the kernel. */
#include <kunit/resource.h>
#include <linux/module.h>
#include <linux/poison.h>
#include <linux/random.h>
#include <linux/vmalloc.h>

#include "fixture.h"

static unsigned int seed;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "replays the random operations that printed it (default: a new one)");

u32 heap_seed(void)
{
	return seed ?: get_random_u32() | 1;
}

KUNIT_DEFINE_ACTION_WRAPPER(unmap, vfree, const void *);

void *heap_map(struct kunit *test, size_t size)
{
	void *mem;

	if (size > SZ_1G)
		kunit_skip(test, "needs memory that is mapped on demand");
	mem = vzalloc(size + HEAP_MAP_ALIGN);
	KUNIT_ASSERT_NOT_NULL(test, mem);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, unmap, mem), 0);
	return PTR_ALIGN(mem, HEAP_MAP_ALIGN);
}

/* A module cannot unmap part of an area, but it can spoil what was there. */
void heap_fence(void *mem, size_t size)
{
	memset(mem, POISON_FREE, size);
}

void heap_unfence(void *mem, size_t size)
{
}

MODULE_DESCRIPTION("KUnit tests of the TLSF heap");
MODULE_LICENSE("GPL");

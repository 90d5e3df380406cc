// SPDX-License-Identifier: GPL-2.0
/* Where the pages lie: on a NUMA node, and fit for DMA. */
#include <kunit/device.h>
#include <linux/dma-mapping.h>
#include <linux/net.h>
#include <linux/uio.h>

#include "fixture.h"

static void check_node(struct kunit *test, const void *block, size_t size, int node)
{
	KUNIT_ASSERT_NOT_NULL(test, block);
	for (const void *at = block; at < block + size; at += PAGE_SIZE)
		KUNIT_ASSERT_EQ(test, page_to_nid(arena_page_of(at)), node);
}

static void pages_come_from_the_node_asked_for(struct kunit *test)
{
	int node;

	if (num_node_state(N_MEMORY) < 2)
		kunit_skip(test, "needs two NUMA nodes");
	for_each_node_state(node, N_MEMORY) {
		struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .max_size = SZ_4M,
						     .flags = arena_kind(test) | TLSF_ARENA_NODE,
						     .node = node);
		void *block;

		check_node(test, arena_block(test, arena, 50000), 50000, node);
		check_node(test, arena_block(test, arena, SZ_128K), SZ_128K, node);
		ARENA_EVENTUALLY(test, block = tlsf_alloc(arena, SZ_512K, GFP_ATOMIC));
		check_node(test, block, SZ_512K, node);
	}
}

static size_t line(void)
{
	return max(dma_get_cache_alignment(), L1_CACHE_BYTES);
}

/* A payload that is whole lines shares none with its own header or the next. */
static void dma_payloads_have_their_lines_to_themselves(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_1M, .flags = TLSF_ARENA_DMA);

	for (size_t size = 1; size < 10000; size += 1 + size / 8) {
		void *block = tlsf_realloc(arena, arena_block(test, arena, 1 + size / 3), size,
					   GFP_KERNEL);
		size_t usable = tlsf_usable_size(arena, block);

		KUNIT_ASSERT_GE(test, usable, size);
		KUNIT_ASSERT_TRUE(test, IS_ALIGNED((unsigned long)block | usable, line()));
		memset(block, 0xff, usable);
	}
}

static void dma_payloads_can_be_mapped(struct kunit *test)
{
	struct device *dev = kunit_device_register(test, "tlsf-dma");
	struct tlsf_arena *arena = arena_new(test, .size = SZ_16K, .max_size = SZ_8M,
					     .flags = arena_kind(test) | TLSF_ARENA_DMA);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
	KUNIT_ASSERT_EQ(test, dma_coerce_mask_and_coherent(dev, DMA_BIT_MASK(64)), 0);
	for (size_t size = 3; size < SZ_1M; size *= 7) {
		void *block = arena_block(test, arena, size);
		dma_addr_t handle;

		KUNIT_ASSERT_TRUE(test, virt_addr_valid(block));
		KUNIT_ASSERT_TRUE(test, virt_addr_valid(block + size - 1));
		handle = dma_map_single(dev, block, size, DMA_BIDIRECTIONAL);
		KUNIT_ASSERT_FALSE(test, dma_mapping_error(dev, handle));
		dma_unmap_single(dev, handle, size, DMA_BIDIRECTIONAL);
	}
}

static void a_dma_block_is_capped_at_the_largest_order(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = 2 * ARENA_LARGEST_LINEAR,
					     .max_size = 8 * ARENA_LARGEST_LINEAR,
					     .flags = TLSF_ARENA_DMA);

	KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, ARENA_LARGEST_LINEAR, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).grows, 0);
	for (int i = 0; i < 3; i++)
		arena_block(test, arena, ARENA_LARGEST_LINEAR - 256);
}

static void a_dma_arena_takes_only_linear_memory(struct kunit *test)
{
	void *linear = kunit_kzalloc(test, SZ_4K, GFP_KERNEL), *mapped = arena_memory(test, SZ_4K);
	struct tlsf_arena *arena = arena_new(test, .flags = TLSF_ARENA_DMA);

	KUNIT_EXPECT_EQ(test, tlsf_arena_add_region(arena, mapped, SZ_4K), -EINVAL);
	KUNIT_ASSERT_EQ(test, tlsf_arena_add_region(arena, linear + 8, SZ_2K), 0);
	KUNIT_EXPECT_TRUE(test, IS_ALIGNED((unsigned long)arena_block(test, arena, 1), line()));
}

static void check_page_interfaces(struct kunit *test, void *block, size_t size)
{
	struct kvec copy = { arena_memory(test, size), size };
	struct iov_iter iter;

	/* A page that passes this is sent by reference, and read after the block's free. */
	KUNIT_EXPECT_FALSE(test, sendpage_ok(virt_to_page(block)));
	KUNIT_EXPECT_FALSE(test, sendpage_ok(virt_to_page(block + size - 1)));
	memset(block, 0x42, size);
	iov_iter_kvec(&iter, ITER_DEST, &copy, 1, size);
	KUNIT_EXPECT_EQ(test, copy_page_to_iter(virt_to_page(block), offset_in_page(block), size,
						&iter), size);
	KUNIT_EXPECT_NULL(test, memchr_inv(copy.iov_base, 0x42, size));
	check_object_size(block, size, true);	/* hardened usercopy would stop the kernel */
}

static void dma_payloads_suit_page_based_interfaces(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = 5 * SZ_4K, .max_size = SZ_8M,
					     .flags = TLSF_ARENA_DMA);

	for (size_t size = 60; size < SZ_1M; size *= 10)
		check_page_interfaces(test, arena_block(test, arena, size), size);
}

static struct kunit_case cases[] = {
	ARENA_CASE_EACH_KIND(pages_come_from_the_node_asked_for),
	KUNIT_CASE(dma_payloads_have_their_lines_to_themselves),
	ARENA_CASE_EACH_KIND(dma_payloads_can_be_mapped),
	KUNIT_CASE(a_dma_block_is_capped_at_the_largest_order),
	KUNIT_CASE(a_dma_arena_takes_only_linear_memory),
	KUNIT_CASE(dma_payloads_suit_page_based_interfaces),
	{}
};

ARENA_SUITE(tlsf_arena_placement, cases);

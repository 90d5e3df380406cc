// SPDX-License-Identifier: GPL-2.0
/*
 * A driver whose memory is special, for the control tests to look at. Its arena
 * "external" has only a region of the driver's, and "dma" only contiguous ones.
 * Its debug pool "sram" has addresses that nothing is mapped at. Each has one
 * live block, and has refused one request.
 */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/tlsf.h>

static struct tlsf_arena *external, *dma;
static struct tlsf_pool *sram;
static u64 memory[SZ_16K / sizeof(u64)];

static int create_external(void)
{
	external = tlsf_arena_create(&(struct tlsf_arena_config){ .name = "external" });
	if (IS_ERR(external))
		return PTR_ERR(external);
	WARN_ON(tlsf_arena_add_region(external, memory, sizeof(memory)));
	WARN_ON(!tlsf_alloc(external, SZ_4K, GFP_KERNEL));
	WARN_ON(tlsf_alloc(external, SZ_16K, GFP_KERNEL));
	return 0;
}

static int create_dma(void)
{
	dma = tlsf_arena_create(&(struct tlsf_arena_config){
		.name = "dma", .size = SZ_64K, .flags = TLSF_ARENA_DMA, .nmi_reserve = SZ_64K });
	if (IS_ERR(dma))
		return PTR_ERR(dma);
	WARN_ON(!tlsf_alloc(dma, SZ_32K, GFP_KERNEL));
	WARN_ON(tlsf_alloc(dma, SZ_16M, GFP_KERNEL));
	return 0;
}

static int create_sram(void)
{
	struct tlsf_range range;

	sram = tlsf_pool_create(&(struct tlsf_pool_config){
		.name = "sram", .granule = 64, .flags = TLSF_ARENA_DEBUG });
	if (IS_ERR(sram))
		return PTR_ERR(sram);
	WARN_ON(tlsf_pool_add(sram, 0x5eed5eed00000000, 0x0d3a0d3a00000000, SZ_256K));
	WARN_ON(tlsf_pool_alloc(sram, SZ_64K, 0, GFP_KERNEL, &range));
	WARN_ON(!tlsf_pool_alloc(sram, SZ_256K, 0, GFP_KERNEL, &range));
	return 0;
}

static void drop(struct tlsf_arena *arena)
{
	if (!IS_ERR_OR_NULL(arena))
		tlsf_arena_reset(arena);
	tlsf_arena_destroy(arena);
}

static void destroy_all(void)
{
	drop(external);
	drop(dma);
	if (!IS_ERR_OR_NULL(sram))
		tlsf_pool_reset(sram);
	tlsf_pool_destroy(sram);
}

static int onchip_init(void)
{
	int err = create_external() ?: create_dma() ?: create_sram();

	if (err)
		destroy_all();
	return err;
}
module_init(onchip_init);
module_exit(destroy_all);

MODULE_DESCRIPTION("Owns special memory for the tests of netlink, debugfs and tlsfctl");
MODULE_LICENSE("GPL");

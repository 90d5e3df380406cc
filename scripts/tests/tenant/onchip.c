// SPDX-License-Identifier: GPL-2.0
/*
 * A driver whose memory is special, for the control tests to look at. Its arena
 * "external" has only a region of the driver's, and "dma" only contiguous ones.
 * Each has refused one request.
 */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/tlsf.h>

static struct tlsf_arena *external, *dma;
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
}

static int onchip_init(void)
{
	int err = create_external() ?: create_dma();

	if (err)
		destroy_all();
	return err;
}
module_init(onchip_init);
module_exit(destroy_all);

MODULE_DESCRIPTION("Owns special memory for the tests of netlink, debugfs and tlsfctl");
MODULE_LICENSE("GPL");

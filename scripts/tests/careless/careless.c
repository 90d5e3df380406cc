// SPDX-License-Identifier: GPL-2.0
/* For tlsfctl to show: a reset, a failure, a leak, garbage, and a write before a block. */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/tlsf.h>

static struct tlsf_arena *leaky, *littered, *corrupted;
static void *leaked;

static struct tlsf_arena *create(const char *name, unsigned int flags)
{
	return tlsf_arena_create(&(struct tlsf_arena_config){ name, SZ_64K, .flags = flags });
}

static int litter(void)
{
	void *block;

	littered = create("littered", 0);
	if (IS_ERR(littered))
		return PTR_ERR(littered);
	while ((block = tlsf_alloc(littered, 10000, GFP_KERNEL)))
		tlsf_free_potential(littered, block);
	return 0;
}

/* Not __init, whose symbols are gone by the time that anybody asks who called. */
static int careless_init(void)
{
	u8 *block;

	leaky = create("leaky", TLSF_ARENA_DEBUG);
	corrupted = create("corrupted", TLSF_ARENA_STRICT);
	if (IS_ERR(leaky) || IS_ERR(corrupted))
		return -ENOMEM;
	leaked = tlsf_alloc(leaky, 1000, GFP_KERNEL);
	if (!leaked || tlsf_alloc(leaky, SZ_1M, GFP_KERNEL) ||
	    !tlsf_alloc(corrupted, 500, GFP_KERNEL))
		return -ENOMEM;
	tlsf_arena_reset(corrupted);
	block = tlsf_alloc(corrupted, 1000, GFP_KERNEL);
	if (!block)
		return -ENOMEM;
	tlsf_arena_destroy(leaky);
	memset(block - 8, 0xff, 8);
	return litter();
}
module_init(careless_init);

static void __exit careless_exit(void)
{
	tlsf_free(leaky, leaked);
	tlsf_arena_reset(corrupted);
	tlsf_arena_destroy(corrupted);
	tlsf_arena_destroy(littered);
}
module_exit(careless_exit);

MODULE_DESCRIPTION("Misuses tlsf arenas, for the tests of tlsfctl");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
/*
 * A driver for the control tests to look at. Clients may allocate from its arena
 * "open". Its debug arena "closed" has an external region, 5000 bytes from one
 * caller, three times 1000 from another, one block of garbage and one failure.
 */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/tlsf.h>

static struct tlsf_arena *open_arena, *closed_arena;
static u64 external[SZ_16K / sizeof(u64)];
static unsigned int small_blocks = 3;
static void *held[4];

static int create_open(void)
{
	open_arena = tlsf_arena_create(&(struct tlsf_arena_config){
		.name = "open", .size = SZ_256K, .max_size = SZ_1G, .flags = TLSF_ARENA_USER });
	return PTR_ERR_OR_ZERO(open_arena);
}

/* A tail call would be its caller's allocation. */
static noinline void hold_large(void)
{
	WRITE_ONCE(held[0], tlsf_alloc(closed_arena, 5000, GFP_KERNEL));
}

/* An unrolled loop would be three callers. */
static noinline void hold_small(void)
{
	for (unsigned int i = 1; i <= READ_ONCE(small_blocks); i++)
		WRITE_ONCE(held[i], tlsf_alloc(closed_arena, 1000, GFP_KERNEL));
}

static noinline int create_closed(void)
{
	closed_arena = tlsf_arena_create(&(struct tlsf_arena_config){
		.name = "closed", .size = SZ_64K, .flags = TLSF_ARENA_DEBUG });
	if (IS_ERR(closed_arena))
		return PTR_ERR(closed_arena);
	hold_large();
	hold_small();
	tlsf_free_potential(closed_arena, tlsf_alloc(closed_arena, 2000, GFP_KERNEL));
	WARN_ON(tlsf_alloc(closed_arena, SZ_1M, GFP_KERNEL));
	WARN_ON(tlsf_arena_add_region(closed_arena, external, sizeof(external)));
	return 0;
}

static int free_twice(void)
{
	void *block = tlsf_alloc(open_arena, 100, GFP_KERNEL);

	tlsf_free(open_arena, block);
	tlsf_free(open_arena, block);
	return block ? 0 : -ENOMEM;
}

static int corrupt_header(void)
{
	u64 *block = tlsf_alloc(open_arena, 10000, GFP_KERNEL);

	if (!block)
		return -ENOMEM;
	block[-1] = U64_MAX;
	return 0;
}

/* One arena is destroyed with its blocks live, and the other never. */
static int abandon(void)
{
	tlsf_arena_destroy(closed_arena);
	closed_arena = NULL;
	open_arena = NULL;
	return 0;
}

/* Holds tlsf in the moment when rmmod has dropped its last reference, and not yet marked it. */
static int swap_references(void)
{
	struct kobject *tlsf = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, "tlsf");
	static int saved;

	if (!tlsf)
		return -ENOENT;
	saved = atomic_xchg(&container_of(tlsf, struct module_kobject, kobj)->mod->refcnt, saved);
	kobject_put(tlsf);
	return 0;
}

static int run_action(const char *action, const struct kernel_param *param)
{
	if (sysfs_streq(action, "misuse"))
		return free_twice();
	if (sysfs_streq(action, "swap-references"))
		return swap_references();
	if (sysfs_streq(action, "corrupt"))
		return corrupt_header();
	if (sysfs_streq(action, "reset")) {
		tlsf_arena_reset(open_arena);
		return 0;
	}
	if (sysfs_streq(action, "renew")) {
		tlsf_arena_destroy(open_arena);
		return create_open();
	}
	return sysfs_streq(action, "abandon") ? abandon() : -EINVAL;
}

static const struct kernel_param_ops action_ops = { .set = run_action };
module_param_cb(action, &action_ops, NULL, 0200);
MODULE_PARM_DESC(action, "On open: misuse, corrupt, reset or renew. On both: abandon. On tlsf: swap-references");

static void drop(struct tlsf_arena *arena)
{
	if (!IS_ERR_OR_NULL(arena))
		tlsf_arena_reset(arena);
	tlsf_arena_destroy(arena);
}

static int __init tenant_init(void)
{
	int err = create_open() ?: create_closed();

	if (err)
		drop(open_arena);
	return err;
}
module_init(tenant_init);

static void __exit tenant_exit(void)
{
	drop(open_arena);
	drop(closed_arena);
}
module_exit(tenant_exit);

MODULE_DESCRIPTION("Owns arenas for the tests of netlink and debugfs");
MODULE_LICENSE("GPL");

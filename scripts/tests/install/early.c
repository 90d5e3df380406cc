// SPDX-License-Identifier: GPL-2.0
/* Built into drivers/, this logs what each level of initcall gets from a built-in tlsf. */
#include <linux/init.h>
#include <linux/printk.h>
#include <linux/tlsf.h>

static int __init try(const char *level)
{
	struct tlsf_arena_config config = { .name = level, .size = PAGE_SIZE };
	struct tlsf_arena *arena = tlsf_arena_create(&config);

	pr_info("early: %s %d\n", level, PTR_ERR_OR_ZERO(arena));
	tlsf_arena_destroy(arena);
	return 0;
}

static int __init too_early(void)
{
	return try("arch");
}
arch_initcall(too_early);

static int __init in_time(void)
{
	return try("subsys");
}
subsys_initcall(in_time);

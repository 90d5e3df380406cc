// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "arena/admin.h"
#include "control/control.h"
#include "control/override.h"
#include "trace.h"

static int __init tlsf_init(void)
{
	int err;

	tlsf_trace_init();
	err = tlsf_arenas_init(tlsf_override);
	if (err)
		return err;
	tlsf_leaks_init();
	tlsf_debugfs_init();
	err = tlsf_netlink_init();
	if (err) {
		tlsf_debugfs_exit();
		tlsf_arenas_exit();
	}
	return err;
}

static void __exit tlsf_exit(void)
{
	tlsf_netlink_exit();
	tlsf_debugfs_exit();
	tlsf_arenas_exit();
}

/* Built in, it must be there for drivers, and comes after generic netlink. */
subsys_initcall(tlsf_init);
module_exit(tlsf_exit);

MODULE_DESCRIPTION("Named arenas with bounded-time allocation from any context");
MODULE_LICENSE("GPL");
MODULE_VERSION(TLSF_VERSION);

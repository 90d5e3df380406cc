// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "control/control.h"
#include "arena/admin.h"
#include "arena/system.h"
#include "trace.h"
#include "arena/worker.h"

static int __init tlsf_init(void)
{
	int err;

	tlsf_trace_init();
	err = tlsf_workers_init();
	if (err)
		return err;
	tlsf_registry_init();
	err = tlsf_system_init();
	if (err)
		goto out_registry;
	tlsf_debugfs_init();
	err = tlsf_netlink_init();
	if (err)
		goto out_debugfs;
	return 0;

out_debugfs:
	tlsf_debugfs_exit();
	tlsf_system_exit();
out_registry:
	tlsf_registry_exit();
	tlsf_workers_exit();
	return err;
}

static void __exit tlsf_exit(void)
{
	tlsf_netlink_exit();
	tlsf_debugfs_exit();
	tlsf_system_exit();
	tlsf_registry_exit();
	tlsf_workers_exit();
}

/* Built in, it must be there for drivers, and comes after generic netlink. */
subsys_initcall(tlsf_init);
module_exit(tlsf_exit);

MODULE_DESCRIPTION("Named arenas with bounded-time allocation from any context");
MODULE_LICENSE("GPL");
MODULE_VERSION(TLSF_VERSION);

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernels that have <linux/cleanup.h> and gen_pool. Kbuild includes this ahead of every
 * file, and DKMS preprocesses it alone, to pass over a kernel rather than fail on it.
 */
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 79) || \
	(LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0) && \
	 LINUX_VERSION_CODE < KERNEL_VERSION(6, 5, 0))
#error "tlsf needs Linux 6.5 or later, or 6.1 from 6.1.79 on"
#endif

#ifndef CONFIG_GENERIC_ALLOCATOR
#error "tlsf needs a kernel with CONFIG_GENERIC_ALLOCATOR, which CONFIG_SRAM selects"
#endif

// SPDX-License-Identifier: GPL-2.0
/* The one limit on the memory that all netlink clients together can pin. */
#include <linux/atomic.h>
#include <linux/mm.h>

#include "netlink.h"

static atomic_long_t used;

unsigned long tlsf_quota_max(void)
{
	return round_down(tlsf_kernel_ram() / 2, PAGE_SIZE);
}

unsigned long tlsf_quota_used(void)
{
	return atomic_long_read(&used);
}

bool tlsf_quota_charge(u64 bytes)
{
	unsigned long max = tlsf_quota_max();
	long old = atomic_long_read(&used);

	do {
		if (bytes > max || old > max - bytes)
			return false;
	} while (!atomic_long_try_cmpxchg(&used, &old, old + bytes));
	return true;
}

void tlsf_quota_uncharge(unsigned long bytes)
{
	atomic_long_sub(bytes, &used);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* The one limit on the memory that all netlink clients together can pin. */
#ifndef TLSF_NETLINK_QUOTA_H
#define TLSF_NETLINK_QUOTA_H

#include <linux/types.h>

#define TLSF_QUOTA_EXCEEDED "netlink's arenas and blocks may take at most half of the machine's memory"

unsigned long tlsf_quota_max(void);
unsigned long tlsf_quota_used(void);
bool tlsf_quota_charge(u64 bytes);
void tlsf_quota_refund(unsigned long bytes);

#endif /* TLSF_NETLINK_QUOTA_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family, as the rest of the module sees it. */
#ifndef TLSF_NETLINK_FAMILY_H
#define TLSF_NETLINK_FAMILY_H

int tlsf_netlink_init(void);
void tlsf_netlink_exit(void);

#endif /* TLSF_NETLINK_FAMILY_H */

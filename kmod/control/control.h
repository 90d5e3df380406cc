/* SPDX-License-Identifier: GPL-2.0 */
/* The administrator's interfaces, as the rest of the module sees them. */
#ifndef TLSF_CONTROL_H
#define TLSF_CONTROL_H

void tlsf_leaks_init(void);

void tlsf_debugfs_init(void);
void tlsf_debugfs_exit(void);

int tlsf_netlink_init(void);
void tlsf_netlink_exit(void);

#endif /* TLSF_CONTROL_H */

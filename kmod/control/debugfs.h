/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLSF_DEBUGFS_H
#define TLSF_DEBUGFS_H

void tlsf_debugfs_init(void);
void tlsf_debugfs_exit(void);

#endif /* TLSF_DEBUGFS_H */

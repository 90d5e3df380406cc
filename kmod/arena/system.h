/* SPDX-License-Identifier: GPL-2.0 */
/* Passes on to every arena what befalls the machine: memory pressure, and a CPU going offline. */
#ifndef TLSF_SYSTEM_H
#define TLSF_SYSTEM_H

int tlsf_system_init(void);
void tlsf_system_exit(void);

#endif /* TLSF_SYSTEM_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The administrator's settings by arena name, from the module parameter "arenas". */
#ifndef TLSF_OVERRIDE_H
#define TLSF_OVERRIDE_H

#include <linux/tlsf.h>

/* Applies those for @config's name, keeping it valid. Returns its fail-every, or 0. */
unsigned int tlsf_override(struct tlsf_arena_config *config);

#endif /* TLSF_OVERRIDE_H */

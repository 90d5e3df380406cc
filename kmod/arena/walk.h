/* SPDX-License-Identifier: GPL-2.0 */
/* Walks that drop blocks. They may sleep. inspect.h has the one that only looks. */
#ifndef TLSF_KMOD_WALK_H
#define TLSF_KMOD_WALK_H

#include "arena.h"

/* Frees every block in memory that the caller gave. */
void tlsf_drop_given(struct tlsf_arena *arena);

/* Takes every block back from the checkers and wipes it, ahead of a reset. */
void tlsf_close_all(struct tlsf_arena *arena);

#endif /* TLSF_KMOD_WALK_H */

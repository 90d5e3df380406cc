/* SPDX-License-Identifier: GPL-2.0 */
/* An arena from birth to death, apart from its name and its place in the registry. */
#ifndef TLSF_LIFECYCLE_H
#define TLSF_LIFECYCLE_H

#include "arena.h"

/* Takes a checked configuration. Returns the arena with one reference, or ERR_PTR(). */
struct tlsf_arena *tlsf_arena_new(const struct tlsf_arena_config *config, const char *owner);

/* Ends allocation and drops what may be dropped. Returns the bytes that are still live. */
size_t tlsf_arena_close(struct tlsf_arena *arena);

/* Has TLSF_EV_DRAINED sent once a closed arena's last block is freed. */
void tlsf_arena_linger(struct tlsf_arena *arena);

/* Stops its work and frees its pages. Only the references keep what is left. */
void tlsf_arena_dismantle(struct tlsf_arena *arena);

#endif /* TLSF_LIFECYCLE_H */

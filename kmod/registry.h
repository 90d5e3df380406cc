/* SPDX-License-Identifier: GPL-2.0 */
/* Finding arenas by name or in order, and holding on to them. */
#ifndef TLSF_REGISTRY_H
#define TLSF_REGISTRY_H

#include "inspect.h"

/* Why tlsf_arena_create() would refuse @config with -EINVAL, or NULL. */
const char *tlsf_config_error(const struct tlsf_arena_config *config);

/*
 * Both return NULL or a reference, for tlsf_arena_unref(). It keeps all of
 * inspect.h, and stats, verify and trim, safe to call even after a destroy.
 * tlsf_arena_next() gives the arena with the lowest id from *@id up, and sets
 * *@id to it. It alone also finds destroyed arenas that still have live blocks.
 */
struct tlsf_arena *tlsf_arena_find(const char *name);
struct tlsf_arena *tlsf_arena_next(unsigned long *id);

/* The body holds a reference, which it must drop if it leaves the loop early. */
#define tlsf_for_each_arena(arena, id) \
	for ((id) = 0; ((arena) = tlsf_arena_next(&(id))); tlsf_arena_unref(arena), (id)++)

/* Never 0. It changes whenever an arena appears or disappears. */
unsigned int tlsf_registry_generation(void);

void tlsf_registry_init(void);
void tlsf_registry_exit(void);

#endif /* TLSF_REGISTRY_H */

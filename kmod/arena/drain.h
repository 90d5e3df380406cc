/* SPDX-License-Identifier: GPL-2.0 */
/* Reaching into the caches of all CPUs, and the depot. All of it may sleep. */
#ifndef TLSF_DRAIN_H
#define TLSF_DRAIN_H

#include "arena.h"

/* Allocates the arena's loan, for kfree(). */
int tlsf_drain_prepare(struct tlsf_arena *arena);

/* A flushed cache takes nothing until its CPU next locks the heap. */
void tlsf_caches_flush(struct tlsf_arena *arena);
void tlsf_cache_flush_cpu(struct tlsf_arena *arena, unsigned int nr);

void tlsf_caches_add_seats(struct tlsf_arena *arena);	/* for the worker alone */
void tlsf_caches_verify(struct tlsf_arena *arena);

/* Drops what caches that nobody is using hold, and moves their counts into the arena's. */
void tlsf_caches_forget(struct tlsf_arena *arena);

#endif /* TLSF_DRAIN_H */

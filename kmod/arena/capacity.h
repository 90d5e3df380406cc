/* SPDX-License-Identifier: GPL-2.0 */
/* When an arena grows and shrinks, and by how much. All of it may sleep. */
#ifndef TLSF_CAPACITY_H
#define TLSF_CAPACITY_H

#include "arena.h"

struct tlsf_backing;

/* Count and announce a region that has been inserted, and free one that has been extracted. */
void tlsf_note_growth(struct tlsf_arena *arena, size_t size);
void tlsf_give_back(struct tlsf_arena *arena, struct tlsf_backing *backing);

/* Sees to it that a free block of @size exists: 0, -ENOSPC at the ceiling, or -ENOMEM. */
int tlsf_grow(struct tlsf_arena *arena, size_t size);

/* Grows until the reserve is ready or the ceiling is reached: 0 or -ENOMEM. */
int tlsf_top_up(struct tlsf_arena *arena);

/* Whether tlsf_grow() could make a block of @size; from any context. */
bool tlsf_could_grow(const struct tlsf_arena *arena, size_t size);

/* Gives back the empty regions above the floor. Each returns the bytes that went. */
size_t tlsf_shrink(struct tlsf_arena *arena);
size_t tlsf_shrink_for_reclaim(struct tlsf_arena *arena);

/* The same, for those that were not needed since the last call; true if more may go later. */
bool tlsf_shrink_idle(struct tlsf_arena *arena);

/* The most that shrinking could give back. */
size_t tlsf_surplus(struct tlsf_arena *arena);

#endif /* TLSF_CAPACITY_H */

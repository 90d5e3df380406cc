/* SPDX-License-Identifier: GPL-2.0 */
/* Putting regions into an arena's heap and taking them out. All of it may sleep. */
#ifndef TLSF_REGIONS_H
#define TLSF_REGIONS_H

#include "arena.h"
#include "backing.h"

static inline size_t tlsf_ceiling(const struct tlsf_limits *limits)
{
	return max(limits->size, limits->max_size);
}

/* These need region_lock. Whatever takes a region out needs cursor_lock too. */

/* The free block that the arena would keep ready at @capacity, given room to grow. */
size_t tlsf_reserve_at(const struct tlsf_arena *arena, size_t capacity);

/* Derives the reserve, the headroom and the low mark from the limits and the regions. */
void tlsf_regions_retune(struct tlsf_arena *arena);

enum tlsf_status tlsf_regions_insert(struct tlsf_arena *arena, struct tlsf_backing *backing);

/* Takes out an empty region, unless that leaves no free block of @reserve. */
enum tlsf_status tlsf_regions_extract(struct tlsf_arena *arena, struct tlsf_backing *backing,
				      size_t reserve);

/* Takes all of a frozen heap's region back from the checkers, and wipes it. */
void tlsf_regions_close(const struct tlsf_backing *backing);

/* Frees a region that is out of the heap, or hands it back to the caller. */
void tlsf_regions_dispose(struct tlsf_backing *backing);

/* Empties the heap, whatever state it is in, and draws a new key. */
void tlsf_regions_forget(struct tlsf_arena *arena);

/* The same, and then puts the regions back in. */
void tlsf_regions_rebuild(struct tlsf_arena *arena);

/* Disposes of the caller's regions, which are empty by now. */
void tlsf_regions_hand_back(struct tlsf_arena *arena);

/* Disposes of all, whatever they hold. */
void tlsf_regions_dispose_all(struct tlsf_arena *arena);

#endif /* TLSF_REGIONS_H */

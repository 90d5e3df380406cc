/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Walks over a heap, one block a step. A port may unlock between steps, if it
 * runs one walk or search at a time and moves it past a region that it removes: merges
 * move the heap's cursor on, so a walk never meets a block twice.
 */
#ifndef TLSF_WALK_H
#define TLSF_WALK_H

#include "tlsf_block.h"

struct tlsf_walk {
	tlsf_off_t region;		/* 0 once the walk is over */
	tlsf_off_t at;			/* where the last step looked */
	struct tlsf_block_info block;	/* what it found; size 0 for a region's end */
};

struct tlsf_verifier {
	struct tlsf_walk walk;
	bool changed;		/* set by the port: only local invariants still hold */
	bool unlocked_states;	/* set by the port: states change even during a step */
	bool done;
	bool saw_remainder;
	bool on_lists;
	tlsf_off_t before;	/* the block before @at, or 0 */
	tlsf_off_t at;		/* the block in hand, or 0 */
	size_t list;
	size_t capacity, usable, used, garbage;
	size_t unmatched;	/* sum of free blocks' offsets: regions' less lists' */
};

void tlsf_walk_start(struct tlsf_heap *heap, struct tlsf_walk *walk);
enum tlsf_status tlsf_walk_step(struct tlsf_heap *heap, struct tlsf_walk *walk);

/* Goes on at the start of @region, or with 0 ends the walk. */
static inline void tlsf_walk_enter(struct tlsf_heap *heap, struct tlsf_walk *walk,
				   tlsf_off_t region)
{
	walk->region = region;
	heap->cursor = (tlsf_link_t)region;
}

/* Goes on after @block, of the same region, when others have used the cursor. */
static inline void tlsf_walk_resume(struct tlsf_heap *heap, const struct tlsf_block *block)
{
	heap->cursor = (tlsf_link_t)tlsf_after(tlsf_offset(heap, block), tlsf_size(block));
}

void tlsf_verify_start(struct tlsf_heap *heap, struct tlsf_verifier *verifier);
enum tlsf_status tlsf_verify_step(struct tlsf_heap *heap, struct tlsf_verifier *verifier);

/* Describes the step that returned @status, before the heap changes again. */
void tlsf_verify_report(const struct tlsf_heap *heap, const struct tlsf_verifier *verifier,
			enum tlsf_status status, struct tlsf_fault *fault);

#endif /* TLSF_WALK_H */

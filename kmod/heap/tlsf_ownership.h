/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The steps behind reference counts and potential garbage. */
#ifndef TLSF_OWNERSHIP_H
#define TLSF_OWNERSHIP_H

#include "tlsf_walk.h"

/* These two need no lock where TLSF_SWAP is atomic. */
static TLSF_INLINE enum tlsf_status tlsf_ref(const struct tlsf_heap *heap, const void *ptr)
{
	enum tlsf_status status;
	tlsf_word_t state;

	do {
		status = tlsf_check_live(heap, ptr, &state);
		if (!status && tlsf_use(state) == TLSF_MAX_REFS - 1)
			status = TLSF_TOO_MANY_REFS;
	} while (!status && !tlsf_swap_state(heap, tlsf_block_of(ptr), state, state + 1));
	return status;
}

/* Leaves the last reference in place, and sets @last: the caller frees the block. */
static TLSF_INLINE enum tlsf_status tlsf_unref(const struct tlsf_heap *heap, const void *ptr,
					       bool *last)
{
	enum tlsf_status status;
	tlsf_word_t state;

	do {
		status = tlsf_check_live(heap, ptr, &state);
		*last = !status && !tlsf_use(state);
	} while (!status && !*last &&
		 !tlsf_swap_state(heap, tlsf_block_of(ptr), state, state - 1));
	return status;
}

/*
 * The block that a walk has just found, if it is garbage. Until tlsf_putback()
 * nothing else can free it, so the walk can be resumed from it.
 */
static inline struct tlsf_block *tlsf_isolate(struct tlsf_heap *heap, const struct tlsf_walk *walk)
{
	struct tlsf_block *block = tlsf_block_of(walk->block.ptr);

	if (walk->block.state != TLSF_BLOCK_GARBAGE ||
	    tlsf_use(tlsf_state(heap, block)) != TLSF_GARBAGE)
		return NULL;
	tlsf_set_use(heap, block, TLSF_ISOLATED);
	return block;
}

/* Makes it live again, for the collector to keep or free, and resumes the walk. */
static inline void tlsf_putback(struct tlsf_heap *heap, struct tlsf_block *block)
{
	tlsf_set_use(heap, block, 0);
	tlsf_walk_resume(heap, block);
}

#endif /* TLSF_OWNERSHIP_H */

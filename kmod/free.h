/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of a free, for blocks that have been checked. */
#ifndef TLSF_FREE_H
#define TLSF_FREE_H

#include "payload.h"
#include "trace.h"

static __always_inline void tlsf_take_back(struct tlsf_arena *arena, struct tlsf_block *block,
					   unsigned long caller)
{
	trace_tlsf_free(arena->name, tlsf_payload(block));
	tlsf_payload_close(arena, block, caller);
}

/* Both work in any context. The second is for a closed payload, and never spills. */
void tlsf_free_for(struct tlsf_arena *arena, const void *ptr, unsigned long caller);
void tlsf_recycle(struct tlsf_arena *arena, struct tlsf_block *block);

/* Frees a live block straight to the heap, from process context. */
void tlsf_free_uncached(struct tlsf_arena *arena, struct tlsf_block *block);

/* Finish the frees that NMIs left, and those that need a grace period. Both may sleep. */
void tlsf_free_deferred(struct tlsf_arena *arena);
void tlsf_free_retired(struct tlsf_arena *arena);

#endif /* TLSF_FREE_H */

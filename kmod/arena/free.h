/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of a free. */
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

void __cold tlsf_refuse_free(struct tlsf_arena *arena, const void *ptr, unsigned long caller);

/* Whether @ptr may be freed, and if so its block's size. All else but NULL is misuse. */
static __always_inline bool tlsf_is_sole_holder(struct tlsf_arena *arena, const void *ptr,
						size_t *size, unsigned long caller)
{
	if (tlsf_is_sole(&arena->heap, ptr, size))
		return true;
	tlsf_refuse_free(arena, ptr, caller);
	return false;
}

/* These work in any context. The last is for a closed payload, and never spills. */
void tlsf_free_for(struct tlsf_arena *arena, const void *ptr, unsigned long caller);
void tlsf_free_checked(struct tlsf_arena *arena, const void *ptr, size_t size,
		       unsigned long caller);
void tlsf_recycle(struct tlsf_arena *arena, struct tlsf_block *block);

/* Frees a live block straight to the heap, from process context. */
void tlsf_free_uncached(struct tlsf_arena *arena, struct tlsf_block *block);

/* Finish the frees that NMIs left, and those that need a grace period. Both may sleep. */
void tlsf_free_deferred(struct tlsf_arena *arena);
void tlsf_free_retired(struct tlsf_arena *arena);

#endif /* TLSF_FREE_H */

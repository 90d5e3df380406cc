/* SPDX-License-Identifier: GPL-2.0 */
/* When an arena runs short: noticing it early, waiting for room, and giving up. */
#ifndef TLSF_SHORTAGE_H
#define TLSF_SHORTAGE_H

#include "payload.h"

void tlsf_pass_low_mark(struct tlsf_arena *arena);

/* Asks for growth or raises the alarm, after more has been taken from the heap. */
static __always_inline void tlsf_watch_level(struct tlsf_arena *arena)
{
	lockdep_assert_held(&arena->lock);
	if (arena->reserve) {
		if (tlsf_tail_size(&arena->heap) < arena->reserve &&
		    unlikely(tlsf_largest_block(&arena->heap) < arena->reserve))
			tlsf_arena_ask(arena, TLSF_JOB_UPKEEP);
	} else if (unlikely((arena->heap.used > arena->low_mark) != arena->low)) {
		tlsf_pass_low_mark(arena);
	}
}

/* Follows each attempt to take a new block from the heap. */
static __always_inline void tlsf_taken(struct tlsf_arena *arena, const struct tlsf_block *block)
{
	if (likely(block)) {
		arena->allocs++;
		tlsf_watch_level(arena);
	}
}

/* After the bounded attempt has failed: searches, flushes and grows, if the request may sleep. */
struct tlsf_block *tlsf_wait(struct tlsf_arena *arena, const struct tlsf_request *request);

/* Counts the failure, and has the worker make room. @contended: an NMI found the lock taken. */
void tlsf_give_up(struct tlsf_arena *arena, const struct tlsf_request *request, bool contended);

#endif /* TLSF_SHORTAGE_H */

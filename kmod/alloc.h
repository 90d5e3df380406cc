/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of an allocation, which a realloc goes through too. */
#ifndef TLSF_KMOD_ALLOC_H
#define TLSF_KMOD_ALLOC_H

#include "payload.h"

/* Flags that an arena cannot honour, and that it would be wrong to ignore. */
#define TLSF_GFP_REFUSED (__GFP_NOFAIL | __GFP_ACCOUNT | __GFP_THISNODE | GFP_ZONEMASK)

/* Whether @request may go ahead. If not, it has been counted as misuse or failure. */
bool tlsf_admit(struct tlsf_arena *arena, const struct tlsf_request *request);

/* In bounded time: a block for @request, NULL, or ERR_PTR(-EBUSY) in an NMI. */
struct tlsf_block *tlsf_try(struct tlsf_arena *arena, const struct tlsf_request *request);

/* After that has failed: searches, flushes and grows, if the request may sleep. */
struct tlsf_block *tlsf_wait(struct tlsf_arena *arena, const struct tlsf_request *request);

/* Counts the failure, and has the worker make room. @tried is what tlsf_try() gave. */
void tlsf_give_up(struct tlsf_arena *arena, const struct tlsf_request *request,
		  const struct tlsf_block *tried);

/* Asks for growth or raises the alarm, after more has been taken from the heap. */
void tlsf_watch_level(struct tlsf_arena *arena);

void *tlsf_alloc_for(struct tlsf_arena *arena, size_t size, gfp_t gfp, unsigned long caller);

#endif /* TLSF_KMOD_ALLOC_H */

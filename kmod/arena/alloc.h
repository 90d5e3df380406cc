/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of an allocation, which a realloc goes through too. */
#ifndef TLSF_KMOD_ALLOC_H
#define TLSF_KMOD_ALLOC_H

#include "payload.h"

/* Flags that an arena cannot honour, and that it would be wrong to ignore. */
#define TLSF_GFP_REFUSED (__GFP_NOFAIL | __GFP_ACCOUNT | __GFP_THISNODE | GFP_ZONEMASK)

/* Catches a sleeping flag in the wrong context on the first call, not on the first miss. */
static __always_inline void tlsf_check_context(gfp_t gfp)
{
	if (IS_ENABLED(CONFIG_DEBUG_ATOMIC_SLEEP))
		might_sleep_if(gfpflags_allow_blocking(gfp));
}

static __always_inline bool tlsf_is_valid_request(size_t size, gfp_t gfp)
{
	return !(gfp & TLSF_GFP_REFUSED) && size - 1 < TLSF_MAX_ALLOC;
}

bool tlsf_admit_unusual(struct tlsf_arena *arena, const struct tlsf_request *request);

/* Whether @request may go ahead. If not, it has been counted as misuse or failure. */
static __always_inline bool tlsf_admit(struct tlsf_arena *arena, const struct tlsf_request *request)
{
	return likely(tlsf_is_valid_request(request->size, request->gfp) &&
		      !tlsf_route(arena, refusing)) || tlsf_admit_unusual(arena, request);
}

void *tlsf_alloc_for(struct tlsf_arena *arena, size_t size, gfp_t gfp, unsigned long caller);

#endif /* TLSF_KMOD_ALLOC_H */

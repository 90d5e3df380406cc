/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A block's payload: how much room a request needs, and what is done to the
 * bytes as they pass to a caller and back. None of it needs the arena's lock.
 *
 *   plain   | usable                                  |
 *   DMA     | usable, in whole lines | rest of a line |
 *   debug   | usable, as asked | red zone | owner     |
 *   pool    | unused             | owner, if debug    |
 */
#ifndef TLSF_PAYLOAD_H
#define TLSF_PAYLOAD_H

#include <linux/mm.h>

#include "compat.h"
#include "internal.h"
#include "trace.h"

/* Whether this kernel has a checker that must hear of every block. */
#define TLSF_WATCHED (TLSF_SHADOW || IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))

struct tlsf_request {
	size_t size;
	size_t align;		/* 0 if none was asked for */
	gfp_t gfp;
	unsigned long caller;
};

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

static __always_inline bool tlsf_serves_alignment(size_t align)
{
	return likely(is_power_of_2(align) && align <= TLSF_MAX_ALLOC);
}

/* The payload that @size bytes need, and the alignment that @align comes to. */
size_t tlsf_pad(unsigned int flags, size_t size);
size_t tlsf_pad_alignment(unsigned int flags, size_t align);

/* The largest request that a free block of @size serves wherever it lies. */
size_t tlsf_request_within(unsigned int flags, size_t size);

size_t tlsf_padded_usable(const struct tlsf_arena *arena, const struct tlsf_block *block);
void tlsf_write_owner(struct tlsf_block *block, unsigned long caller);
void tlsf_read_owner(const struct tlsf_block *block, struct tlsf_extent *extent);
void tlsf_forget_owner(struct tlsf_block *block, const struct module *mod);

/* Tells kmemleak that a block is gone. It takes locks, so this does nothing in an NMI. */
void __tlsf_untrack(struct tlsf_arena *arena, const struct tlsf_block *block);

/* Nothing need point to potential garbage, so kmemleak forgets it unless it is kept. */
void tlsf_track_garbage(struct tlsf_arena *arena, const struct tlsf_block *block);
void tlsf_track_kept(struct tlsf_arena *arena, const struct tlsf_block *block);

/* Sets KASAN's view of all that the heap uses of a region. */
void tlsf_shadow_region(const struct tlsf_backing *backing, u8 value);

/* Untracks and wipes a region whose blocks cannot be found. May sleep. */
void tlsf_payload_close_region(const struct tlsf_backing *backing);

/* The slow halves of the functions below. */
void __tlsf_payload_ready(struct tlsf_arena *arena, struct tlsf_block *block, size_t kept,
			  const struct tlsf_request *request);
void __tlsf_payload_check(struct tlsf_arena *arena, const struct tlsf_block *block,
			  unsigned long caller);
void __tlsf_payload_wipe(const struct tlsf_arena *arena, void *mem, size_t size);

void *tlsf_zero_by_page(void *mem, size_t size);

/* Returns @mem. On many CPUs memset() is only half as fast as clear_page(). */
static __always_inline void *tlsf_zero(void *mem, size_t size)
{
	return likely(size < 2 * PAGE_SIZE) ? memset(mem, 0, size) : tlsf_zero_by_page(mem, size);
}

static __always_inline size_t tlsf_payload_for(const struct tlsf_arena *arena, size_t size)
{
	if (unlikely(arena->flags & TLSF_ARENA_PADDED) && !arena->granule)
		return tlsf_pad(arena->flags, size);
	return size;
}

static __always_inline size_t tlsf_alignment_for(const struct tlsf_arena *arena, size_t align)
{
	return unlikely(arena->flags & TLSF_ARENA_DMA) ? tlsf_pad_alignment(arena->flags, align) :
							 align;
}

static __always_inline size_t tlsf_usable(const struct tlsf_arena *arena,
					  const struct tlsf_block *block)
{
	if (unlikely(arena->flags & TLSF_ARENA_PADDED))
		return tlsf_padded_usable(arena, block);
	return tlsf_payload_size(block);
}

static __always_inline bool tlsf_payload_watched(const struct tlsf_arena *arena)
{
	return TLSF_WATCHED || unlikely(arena->flags & TLSF_ARENA_DEBUG);
}

/* Readies a block for @request's caller, leaving its first @kept bytes alone. */
static __always_inline void tlsf_payload_ready(struct tlsf_arena *arena, struct tlsf_block *block,
					       size_t kept, const struct tlsf_request *request)
{
	size_t rest = tlsf_payload_size(block) - kept;

	if (tlsf_payload_watched(arena))
		__tlsf_payload_ready(arena, block, kept, &(struct tlsf_request){
			request->size, request->align, request->gfp, request->caller });
	else if (request->gfp & __GFP_ZERO && rest)
		tlsf_zero(tlsf_payload(block) + kept, rest);
}

/* Reports a debug block that has been overrun. */
static __always_inline void tlsf_payload_check(struct tlsf_arena *arena,
					       const struct tlsf_block *block, unsigned long caller)
{
	if (unlikely(arena->flags & TLSF_ARENA_DEBUG))
		__tlsf_payload_check(arena, block, caller);
}

/* Kmemleak cannot be told from an NMI, and must be before a block's bytes are reused. */
static __always_inline bool tlsf_cannot_untrack(void)
{
	return IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && in_nmi();
}

static __always_inline void tlsf_untrack(struct tlsf_arena *arena, const struct tlsf_block *block)
{
	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))
		__tlsf_untrack(arena, block);
}

/* Takes a block back from the checkers, so that we may touch all of it. */
static __always_inline void tlsf_payload_recall(struct tlsf_arena *arena,
						const struct tlsf_block *block)
{
	tlsf_untrack(arena, block);
	if (TLSF_SHADOW)
		tlsf_shadow(tlsf_payload(block), tlsf_payload_size(block), TLSF_SHADOW_OPEN);
}

/* No caller ever sees the payloads of a pool. */
static __always_inline bool tlsf_wipes(const struct tlsf_arena *arena)
{
	return (tlsf_payload_watched(arena) || want_init_on_free()) && !arena->granule;
}

/* Wipes recalled bytes that are about to become free space. */
static __always_inline void tlsf_payload_wipe(const struct tlsf_arena *arena, void *mem,
					      size_t size)
{
	if (tlsf_wipes(arena))
		__tlsf_payload_wipe(arena, mem, size);
}

/* Takes a block back from its holder. */
static __always_inline void tlsf_payload_close(struct tlsf_arena *arena, struct tlsf_block *block,
					       unsigned long caller)
{
	trace_tlsf_free(arena->name, tlsf_payload(block));
	if (!tlsf_wipes(arena))
		return;
	tlsf_payload_recall(arena, block);
	tlsf_payload_check(arena, block, caller);
	__tlsf_payload_wipe(arena, tlsf_payload(block), tlsf_payload_size(block));
}

#endif /* TLSF_PAYLOAD_H */

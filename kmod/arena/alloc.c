// SPDX-License-Identifier: GPL-2.0
/* Allocation in bounded time: from this CPU's cache, or else from the heap. */
#include <linux/export.h>

#include "alloc.h"
#include "cpu_cache.h"
#include "report.h"
#include "shortage.h"
#include "trace.h"

static bool injected(struct tlsf_arena *arena)
{
	unsigned int every = READ_ONCE(arena->fail_every);

	return every && !((unsigned int)atomic_inc_return(&arena->attempts) % every);
}

bool tlsf_admit_unusual(struct tlsf_arena *arena, const struct tlsf_request *request)
{
	if (request->gfp & TLSF_GFP_REFUSED)
		tlsf_misuse(arena, "unsupported-gfp-flags", request->caller);
	else if (READ_ONCE(arena->destroyed))
		tlsf_misuse(arena, "arena-destroyed", request->caller);
	else if (!request->size)
		return false;
	else if (request->size > TLSF_MAX_ALLOC || tlsf_arena_frozen(arena))
		tlsf_failed(arena, TLSF_FAIL_FULL, request->size, request->caller);
	else if (injected(arena))
		tlsf_failed(arena, TLSF_FAIL_INJECTED, request->size, request->caller);
	else
		return true;
	return false;
}

/* Allocates under the lock; with @cpu, through its cache. ERR_PTR(-EBUSY) in an NMI. */
static __always_inline struct tlsf_block *take(struct tlsf_arena *arena, struct tlsf_cpu *cpu,
					       size_t payload, size_t align)
{
	struct tlsf_heap *heap = &arena->heap;
	struct tlsf_block *block;
	unsigned long irqs;

	if (!tlsf_lock_any(arena, irqs))
		return ERR_PTR(-EBUSY);
	if (unlikely(heap->damage))
		block = NULL;
	else if (cpu)
		block = tlsf_cpu_refill(arena, cpu, payload, align);
	else if (align <= TLSF_GRAIN)
		block = tlsf_block_alloc(heap, tlsf_size_for(payload));
	else
		block = tlsf_block_alloc_aligned(heap, tlsf_size_for(payload), align);
	tlsf_taken(arena, block);
	tlsf_unlock(arena, irqs);
	return block;
}

static noinline struct tlsf_block *take_cached(struct tlsf_arena *arena, size_t payload,
					       size_t align)
{
	struct tlsf_cpu *cpu = tlsf_cpu_get(arena);
	struct tlsf_block *block;

	if (!cpu)
		return take(arena, NULL, payload, align);
	if (align <= TLSF_GRAIN)
		block = tlsf_cache_hit(&cpu->cache, &arena->heap, payload);
	else
		block = tlsf_cache_pop_aligned(&cpu->cache, &arena->heap, payload, align);
	if (block)
		cpu->allocs++;
	else
		block = take(arena, cpu, payload, align);
	tlsf_cpu_put(cpu);
	return block;
}

/* Takes over from the bounded attempt, which gave @tried, and does all that may be needed. */
static noinline void *conclude(struct tlsf_arena *arena, struct tlsf_block *tried, size_t size,
			       size_t align, gfp_t gfp, unsigned long caller)
{
	struct tlsf_request request = { size, align, gfp | arena->gfp, caller };
	struct tlsf_block *block = IS_ERR(tried) ? NULL : tried;

	if (!block && gfpflags_allow_blocking(gfp))
		block = tlsf_wait(arena, &request);
	if (!block) {
		tlsf_give_up(arena, &request, IS_ERR(tried));
		return NULL;
	}
	tlsf_payload_ready(arena, block, 0, &request);
	trace_tlsf_alloc(arena->name, tlsf_payload(block), size, align);
	return tlsf_payload(block);
}

static __always_inline bool wants_clearing(const struct tlsf_arena *arena, gfp_t gfp)
{
	return (gfp | arena->gfp) & __GFP_ZERO;
}

static __always_inline void *cleared(struct tlsf_block *block)
{
	return tlsf_zero(tlsf_payload(block), tlsf_payload_size(block));
}

/* As conclude(), for a plain request, which needs at most clearing if it has succeeded. */
static __always_inline void *conclude_plain(struct tlsf_arena *arena, struct tlsf_block *tried,
					    size_t size, size_t align, gfp_t gfp,
					    unsigned long caller)
{
	if (TLSF_WATCHED || IS_ERR_OR_NULL(tried))
		return conclude(arena, tried, size, align, gfp, caller);
	return wants_clearing(arena, gfp) ? cleared(tried) : tlsf_payload(tried);
}

/* Serves any request. The functions after it are shorter ways for plain ones. */
static noinline void *alloc_any(struct tlsf_arena *arena, size_t size, size_t align, gfp_t gfp,
				unsigned long caller)
{
	size_t payload, real_align = tlsf_alignment_for(arena, align);
	struct tlsf_block *block;

	if (!tlsf_admit(arena, &(struct tlsf_request){ size, align, gfp, caller }))
		return NULL;
	payload = tlsf_payload_for(arena, size);
	if (tlsf_goes_to_cache(arena, payload))
		block = take_cached(arena, payload, real_align);
	else
		block = take(arena, NULL, payload, real_align);
	return conclude(arena, block, size, align, gfp, caller);
}

static __always_inline bool is_plain(const struct tlsf_arena *arena, size_t size, gfp_t gfp)
{
	return likely(tlsf_route(arena, plain) && tlsf_is_valid_request(size, gfp)) &&
	       !trace_tlsf_alloc_enabled();
}

static noinline void *alloc_uncached(struct tlsf_arena *arena, size_t size, gfp_t gfp,
				     unsigned long caller)
{
	return conclude_plain(arena, take(arena, NULL, size, 0), size, 0, gfp, caller);
}

static noinline void *alloc_missed(struct tlsf_arena *arena, size_t size, gfp_t gfp,
				   unsigned long caller, size_t align)
{
	return conclude_plain(arena, take_cached(arena, size, align), size, align, gfp, caller);
}

static noinline notrace void *alloc_cached(struct tlsf_arena *arena, size_t size, gfp_t gfp,
					   unsigned long caller)
{
	struct tlsf_block *block = tlsf_cpu_hit(arena, size, 0);

	if (!block)
		return alloc_missed(arena, size, gfp, caller, 0);
	return conclude_plain(arena, block, size, 0, gfp, caller);
}

noinline notrace void *tlsf_alloc_for(struct tlsf_arena *arena, size_t size, gfp_t gfp,
				      unsigned long caller)
{
	if (!is_plain(arena, size, gfp))
		return alloc_any(arena, size, 0, gfp, caller);
	if (tlsf_goes_to_cache(arena, size))
		return alloc_cached(arena, size, gfp, caller);
	return alloc_uncached(arena, size, gfp, caller);
}

/* One comparison shows that the arena is plain and caches, and that the size is common. */
static __always_inline bool is_fast(const struct tlsf_arena *arena, size_t size)
{
	if (unlikely(size - 1 >= tlsf_route(arena, fast_request)) || trace_tlsf_alloc_enabled())
		return false;
	tlsf_assume(tlsf_is_common(size));
	return true;
}

/* Part of an exported call, so _RET_IP_ is its caller; only a miss spends a register on that. */
static __always_inline void *alloc_fast(struct tlsf_arena *arena, size_t size, size_t align,
					gfp_t gfp, bool clear)
{
	struct tlsf_block *block = tlsf_cpu_hit(arena, size, align);

	if (!block)
		return alloc_missed(arena, size, gfp, _RET_IP_, align);
	if (TLSF_WATCHED)
		return conclude(arena, block, size, align, gfp, _RET_IP_);
	return clear ? cleared(block) : tlsf_payload(block);
}

/**
 * tlsf_alloc() - allocate a block
 * @arena: Where from.
 * @size: Bytes wanted, up to 1 GiB. The block is aligned to 8 bytes.
 * @gfp: If it allows sleeping, the call searches every free block, flushes the
 *	caches and grows the arena before it fails; otherwise it takes bounded
 *	time. %__GFP_ZERO is honoured. %__GFP_NOFAIL, %__GFP_ACCOUNT,
 *	%__GFP_THISNODE and zone flags are refused as misuse.
 *
 * Context: Any, if @gfp does not allow sleeping: hard interrupts and raw
 * spinlock sections on PREEMPT_RT too. In an NMI it fails rather than wait.
 * Return: A block that the caller owns, or NULL, also for a @size of 0.
 */
notrace void *tlsf_alloc(struct tlsf_arena *arena, size_t size, gfp_t gfp)
{
	tlsf_check_context(gfp);
	if (!is_fast(arena, size))
		return tlsf_alloc_for(arena, size, gfp, _RET_IP_);
	gfp |= arena->gfp;
	if (likely(!(gfp & (TLSF_GFP_REFUSED | __GFP_ZERO))))
		return alloc_fast(arena, size, 0, gfp, false);
	if (unlikely(gfp & TLSF_GFP_REFUSED))
		return tlsf_alloc_for(arena, size, gfp, _RET_IP_);
	return alloc_fast(arena, size, 0, gfp, true);
}
EXPORT_SYMBOL_GPL(tlsf_alloc);

static noinline void *alloc_aligned(struct tlsf_arena *arena, size_t size, size_t align, gfp_t gfp,
				    unsigned long caller)
{
	if (!tlsf_serves_alignment(align)) {
		tlsf_misuse(arena, "bad-alignment", caller);
		return NULL;
	}
	if (!is_plain(arena, size, gfp))
		return alloc_any(arena, size, align, gfp, caller);
	if (tlsf_goes_to_cache(arena, size))
		return alloc_missed(arena, size, gfp, caller, align);
	return conclude_plain(arena, take(arena, NULL, size, align), size, align, gfp, caller);
}

/**
 * tlsf_alloc_aligned() - allocate a block at a multiple of an alignment
 * @arena: Where from.
 * @size: Bytes wanted. With @align added, it must fit in 1 GiB to be sure of room.
 * @align: A power of two up to 1 GiB, for the virtual address; anything else is
 *	misuse. The block keeps it through tlsf_realloc().
 * @gfp: As for tlsf_alloc().
 *
 * Context: As tlsf_alloc().
 * Return: A block that the caller owns, or NULL.
 */
notrace void *tlsf_alloc_aligned(struct tlsf_arena *arena, size_t size, size_t align, gfp_t gfp)
{
	tlsf_check_context(gfp);
	if (!is_fast(arena, size) || !tlsf_serves_alignment(align) || gfp & TLSF_GFP_REFUSED)
		return alloc_aligned(arena, size, align, gfp, _RET_IP_);
	return alloc_fast(arena, size, align, gfp, wants_clearing(arena, gfp));
}
EXPORT_SYMBOL_GPL(tlsf_alloc_aligned);

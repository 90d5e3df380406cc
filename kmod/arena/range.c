// SPDX-License-Identifier: GPL-2.0
/* Allocating and freeing a pool's ranges. Unlike a block, a range has no granule to spare. */
#include <linux/export.h>

#include "cache.h"
#include "payload.h"
#include "span.h"

static __always_inline void describe(struct tlsf_pool *pool, const struct tlsf_block *block,
				     size_t granules, struct tlsf_range *range)
{
	range->start = tlsf_start_of(pool, block, &range->dma);
	range->size = granules << pool->order;
}

static __always_inline bool clears(const struct tlsf_pool *pool, gfp_t gfp)
{
	return (gfp | pool->arena.gfp) & __GFP_ZERO;
}

static const char *request_error(const struct tlsf_pool *pool, size_t align, gfp_t gfp)
{
	if (align & (align - 1) || align >> pool->order > BIT(TLSF_POOL_ALIGN_ORDER))
		return "bad-alignment";
	if (gfp & pool->refused)
		return "unsupported-gfp-flags";
	return tlsf_arena_live(&pool->arena) ? NULL : "arena-destroyed";
}

/* ERR_PTR(-EBUSY) if the lock cannot be had. */
static __always_inline struct tlsf_block *alloc_bounded(struct tlsf_arena *arena, size_t payload,
							size_t align)
{
	struct tlsf_cpu *cpu = tlsf_goes_to_cache(arena, payload) ? tlsf_cpu_get(arena) : NULL;
	struct tlsf_block *block;

	if (!cpu)
		return tlsf_alloc_locked(arena, NULL, payload, align);
	block = tlsf_cache_get_exact(&cpu->cache, &arena->heap, payload + TLSF_HEADER, align) ?:
		tlsf_alloc_locked(arena, cpu, payload, align);
	tlsf_cpu_put(cpu);
	return block;
}

static struct tlsf_block *alloc_block(struct tlsf_arena *arena, const struct tlsf_request *request)
{
	struct tlsf_block *tried, *block;

	if (unlikely(tlsf_path(arena, refusing) || request->size > TLSF_MAX_ALLOC) &&
	    !tlsf_admit_unusual(arena, request))
		return NULL;
	tried = alloc_bounded(arena, request->size, request->align);
	if (!IS_ERR_OR_NULL(tried))
		return tried;
	block = tlsf_alloc_harder(arena, request, IS_ERR(tried));
	if (!block)
		tlsf_alloc_failed(arena, request, IS_ERR(tried));
	return block;
}

static noinline int alloc_slow(struct tlsf_pool *pool, size_t size, size_t align, gfp_t gfp,
			       struct tlsf_range *range, unsigned long caller)
{
	const char *why = request_error(pool, align, gfp);
	struct tlsf_arena *arena = &pool->arena;
	struct tlsf_request request = {
		.size = tlsf_to_heap(arena, size) - TLSF_HEADER,
		.align = align > arena->granule ? tlsf_to_heap(arena, align) : 0,
		.gfp = gfp,
		.caller = caller,
	};
	struct tlsf_block *block;

	if (why)
		tlsf_misuse(arena, why, caller);
	if (why || !size)
		return -EINVAL;
	block = alloc_block(arena, &request);
	if (!block)
		return -ENOMEM;
	if (arena->flags & TLSF_ARENA_DEBUG)
		tlsf_write_owner(block, 0, caller);
	scoped_guard(preempt)
		describe(pool, block, tlsf_size(block) / TLSF_SLOT, range);
	if (clears(pool, gfp))
		memset((void *)range->start, 0, range->size);
	trace_tlsf_alloc(arena->name, tlsf_payload(block), size, align);
	return 0;
}

/* Allocates from this CPU's cache, if the range is at hand. The caller clears it. */
static __always_inline bool alloc_fast(struct tlsf_pool *pool, size_t size, gfp_t gfp,
				       struct tlsf_range *range)
{
	struct tlsf_arena *arena = &pool->arena;
	size_t last = (size - 1) >> pool->order;
	struct tlsf_block *block;
	struct tlsf_cpu *cpu;

	if (unlikely(last >= tlsf_path(arena, fast_request) / TLSF_SLOT || gfp & pool->refused) ||
	    trace_tlsf_alloc_enabled())
		return false;
	tlsf_assume(last < TLSF_COMMON_REQUEST / TLSF_SLOT);
	cpu = tlsf_cpu_get(arena);
	if (!cpu)
		return false;
	block = tlsf_cache_get_exact(&cpu->cache, &arena->heap, (last + 1) * TLSF_SLOT, 0);
	if (likely(block))
		describe(pool, block, last + 1, range);
	tlsf_cpu_put(cpu);
	return block;
}

/**
 * tlsf_pool_alloc() - allocate a range
 * @pool: Where from.
 * @size: Bytes wanted. The range has the fewest granules that hold them.
 * @align: A power of two for the range's ``dma`` address, up to 2^21 granules, or 0.
 * @gfp: As for tlsf_alloc(), but only a DMA pool takes %__GFP_ZERO.
 * @range: Filled in on success, and otherwise left alone.
 *
 * Context: As tlsf_alloc().
 * Return: 0, -ENOMEM, or -EINVAL for a @size of 0, or a bad @align or @gfp,
 * which also counts as misuse.
 */
notrace int tlsf_pool_alloc(struct tlsf_pool *pool, size_t size, size_t align, gfp_t gfp,
			    struct tlsf_range *range)
{
	tlsf_check_context(gfp);
	if (unlikely(align && (align > pool->arena.granule || align & (align - 1))) ||
	    !alloc_fast(pool, size, gfp, range))
		return alloc_slow(pool, size, align, gfp, range, _RET_IP_);
	if (clears(pool, gfp))
		memset((void *)range->start, 0, range->size);
	return 0;
}
EXPORT_SYMBOL_GPL(tlsf_pool_alloc);

static noinline void *dma_alloc_slow(struct tlsf_pool *pool, size_t size, gfp_t gfp,
				     dma_addr_t *dma, unsigned long caller)
{
	struct tlsf_range range __uninitialized;

	if (unlikely(pool->arena.external_only)) {
		tlsf_misuse(&pool->arena, "not-a-dma-pool", caller);
		return NULL;
	}
	if (alloc_slow(pool, size, 0, gfp, &range, caller))
		return NULL;
	*dma = range.dma;
	return (void *)range.start;
}

/**
 * tlsf_dma_alloc() - allocate a coherent buffer
 * @pool: A DMA pool.
 * @size: Bytes wanted. For an alignment above the granule, use tlsf_pool_alloc().
 * @gfp: As for tlsf_alloc().
 * @dma: Gets the device's address for the buffer.
 *
 * Context: As tlsf_alloc().
 * Return: The CPU's address for the buffer, or NULL.
 */
notrace void *tlsf_dma_alloc(struct tlsf_pool *pool, size_t size, gfp_t gfp, dma_addr_t *dma)
{
	struct tlsf_range range;

	tlsf_check_context(gfp);
	if (unlikely(pool->arena.external_only) || !alloc_fast(pool, size, gfp, &range))
		return dma_alloc_slow(pool, size, gfp, dma, _RET_IP_);
	*dma = range.dma;
	return clears(pool, gfp) ? memset((void *)range.start, 0, range.size) : (void *)range.start;
}
EXPORT_SYMBOL_GPL(tlsf_dma_alloc);

static noinline void free_slow(struct tlsf_pool *pool, unsigned long start, unsigned long caller)
{
	void *slot;

	scoped_guard(preempt)
		slot = tlsf_slot_at(pool, start);
	if (!tlsf_misused(&pool->arena, slot ? TLSF_OK : TLSF_BAD_POINTER, caller))
		tlsf_free_slow(&pool->arena, slot, 0, caller);
}

/* Part of an exported call, so _RET_IP_ is its caller. */
static __always_inline void free_range(struct tlsf_pool *pool, unsigned long start)
{
	struct tlsf_arena *arena = &pool->arena;
	struct tlsf_cpu *cpu;
	size_t size;
	void *slot;

	if (unlikely(!tlsf_path(arena, caching)) || trace_tlsf_free_enabled())
		return free_slow(pool, start, _RET_IP_);
	cpu = tlsf_cpu_get(arena);
	if (!cpu)
		return free_slow(pool, start, _RET_IP_);
	slot = tlsf_slot_at(pool, start);
	if (!tlsf_is_plain(&arena->heap, slot, &size) || unlikely(size > TLSF_COMMON_BLOCK)) {
		tlsf_cpu_put(cpu);
		return free_slow(pool, start, _RET_IP_);
	}
	if (!tlsf_cpu_free(cpu, tlsf_freed(&arena->heap, slot, size)))
		return tlsf_free_missed(arena, slot, cpu, _RET_IP_);
	tlsf_cpu_put(cpu);
}

/**
 * tlsf_pool_free() - free a range
 * @pool: The pool that it came from, even if that has been destroyed since.
 * @start: The start of a live range. Anything else is counted and logged as
 *	misuse, and changes nothing.
 *
 * Context: Any, NMI included.
 */
notrace void tlsf_pool_free(struct tlsf_pool *pool, unsigned long start)
{
	free_range(pool, start);
}
EXPORT_SYMBOL_GPL(tlsf_pool_free);

/**
 * tlsf_dma_free() - free a coherent buffer
 * @pool: The pool that it came from.
 * @vaddr: From tlsf_dma_alloc(), or NULL. The device must be done with it.
 *
 * Context: Any, NMI included.
 */
notrace void tlsf_dma_free(struct tlsf_pool *pool, void *vaddr)
{
	if (vaddr)
		free_range(pool, (unsigned long)vaddr);
}
EXPORT_SYMBOL_GPL(tlsf_dma_free);

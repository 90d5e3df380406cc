// SPDX-License-Identifier: GPL-2.0
/* Allocating and freeing a pool's ranges. Unlike a block, a range has no granule to spare. */
#include <linux/export.h>

#include "cache.h"
#include "payload.h"
#include "span.h"

#define TLSF_FEW_LINES 512

/* The size of the block for a request of @size, which is not 0, and not too large. */
static __always_inline size_t slots_for(const struct tlsf_pool *pool, size_t size)
{
	return (((size - 1) >> tlsf_shift(pool->order)) + 1) * TLSF_SLOT;
}

static __always_inline size_t bytes_of(const struct tlsf_pool *pool, size_t slots)
{
	return slots / TLSF_SLOT * pool->granule;
}

static __always_inline bool clears(const struct tlsf_pool *pool, gfp_t gfp)
{
	return (gfp | pool->arena.gfp) & __GFP_ZERO;
}

/* For a few whole lines, memset() spends much of its time on starting up. Returns @start. */
static noinline notrace void *clear(void *start, size_t size)
{
	u64 *word = start, *end = start + size;

	if (size > TLSF_FEW_LINES || !IS_ALIGNED((unsigned long)start | size, 64))
		return memset(start, 0, size);
	do {
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++)
			word[i] = 0;
		barrier();	/* or the compiler makes a memset() of it */
		word += 8;
	} while (word < end);
	return start;
}

static __always_inline bool is_valid(const struct tlsf_pool *pool, size_t size, gfp_t gfp)
{
	return size && (size - 1) >> tlsf_shift(pool->order) < TLSF_SPAN_MAX &&
	       !(gfp & pool->refused);
}

static __always_inline bool is_bad_alignment(const struct tlsf_pool *pool, size_t align)
{
	return align && (align & (align - 1) ||
			 align >> tlsf_shift(pool->order) > BIT(TLSF_POOL_ALIGN_ORDER));
}

/* 0 if the request may go ahead. If not, it has been counted as misuse or failure. */
static noinline __cold int admit(struct tlsf_pool *pool, size_t size, size_t align, gfp_t gfp,
				 unsigned long caller)
{
	struct tlsf_arena *arena = &pool->arena;
	struct tlsf_request request = { tlsf_to_heap(arena, size), 0, gfp, caller };

	if (is_bad_alignment(pool, align))
		tlsf_misuse(arena, "bad-alignment", caller);
	else if (gfp & pool->refused)
		tlsf_misuse(arena, "unsupported-gfp-flags", caller);
	else if (tlsf_admit_unusual(arena, &request))
		return 0;
	else if (size && tlsf_arena_live(arena))
		return -ENOMEM;
	return -EINVAL;
}

/* Takes over from the bounded attempt. @contended: it could not have the lock. */
static noinline struct tlsf_block *alloc_harder(struct tlsf_arena *arena, bool contended,
						size_t slots, size_t align, gfp_t gfp,
						unsigned long caller)
{
	struct tlsf_request request = { slots - TLSF_HEADER, align, gfp, caller };
	struct tlsf_block *block = NULL;

	if (tlsf_may_try_harder(arena, gfp))
		block = tlsf_alloc_harder(arena, &request, contended);
	if (!block)
		tlsf_alloc_failed(arena, &request, contended);
	return block;
}

/* Such a call has no time left to refill a cache too. */
static __always_inline bool raises_low(const struct tlsf_arena *arena, size_t slots)
{
	/* This is only a hint. */
	return unlikely(data_race(arena->regions.low_mark - arena->heap.used) < slots);
}

/*
 * Goes on after the top of the bin has failed a request, and ends the use of @cpu if there is one.
 * A cache has nothing more for an aligned request.
 */
static __always_inline struct tlsf_block *alloc_missed(struct tlsf_arena *arena, size_t slots,
						       size_t align, gfp_t gfp,
						       struct tlsf_cpu *cpu, unsigned long caller)
{
	struct tlsf_cpu *through = align ? NULL : cpu;
	struct tlsf_block *block;

	if (through) {
		block = tlsf_cache_carve(&cpu->cache, &arena->heap, slots);
		if (tlsf_cache_count(&cpu->cache, block)) {
			tlsf_cpu_put(cpu);
			return block;
		}
		if (!tlsf_cache_suits(&cpu->cache, &arena->heap, slots) || raises_low(arena, slots))
			through = NULL;
	}
	block = tlsf_alloc_locked(arena, through, slots - TLSF_HEADER, align);
	if (cpu)
		tlsf_cpu_put(cpu);
	if (IS_ERR_OR_NULL(block))
		return alloc_harder(arena, block, slots, align, gfp, caller);
	return block;
}

/* A block at the top of this CPU's bin; or else NULL, and *@cpu is for alloc_missed(). */
static __always_inline struct tlsf_block *alloc_hit(struct tlsf_arena *arena, size_t slots,
						    size_t align, struct tlsf_cpu **cpu)
{
	struct tlsf_block *block;

	*cpu = tlsf_cpu_get(arena);
	if (!*cpu)
		return NULL;
	tlsf_assume(slots <= TLSF_COMMON_REQUEST);
	block = tlsf_cache_hit_exact(&(*cpu)->cache, &arena->heap, slots, align);
	if (likely(block))
		tlsf_cpu_put(*cpu);
	return block;
}

static __always_inline int fill_range(const struct tlsf_pool *pool, const struct tlsf_block *block,
				      size_t slots, struct tlsf_range *range)
{
	range->size = bytes_of(pool, slots);
	range->start = tlsf_start_of(pool, block, &range->dma);
	return 0;
}

static __always_inline void *make_buffer(const struct tlsf_pool *pool,
					 const struct tlsf_block *block, size_t slots, gfp_t gfp,
					 dma_addr_t *dma)
{
	void *start = (void *)tlsf_start_of(pool, block, dma);

	return clears(pool, gfp) ? clear(start, bytes_of(pool, slots)) : start;
}

/* Does all that any request may need. */
static noinline notrace int alloc_any(struct tlsf_pool *pool, size_t size, size_t align, gfp_t gfp,
				      struct tlsf_range *range, unsigned long caller)
{
	size_t slots = slots_for(pool, size);
	size_t slot_align = align > pool->granule ? slots_for(pool, align) : 0;
	struct tlsf_arena *arena = &pool->arena;
	struct tlsf_block *block = NULL;
	struct tlsf_cpu *cpu = NULL;

	if (unlikely(!is_valid(pool, size, gfp) || is_bad_alignment(pool, align) ||
		     tlsf_path(arena, refusing))) {
		int err = admit(pool, size, align, gfp, caller);

		if (err)
			return err;
	}
	if (tlsf_path(arena, caching) && slots <= TLSF_COMMON_REQUEST)
		block = alloc_hit(arena, slots, slot_align, &cpu);
	block = block ?: alloc_missed(arena, slots, slot_align, gfp, cpu, caller);
	if (!block)
		return -ENOMEM;
	if (unlikely(arena->flags & TLSF_ARENA_DEBUG))
		tlsf_write_owner(block, caller);
	fill_range(pool, block, slots, range);
	if (clears(pool, gfp))
		clear((void *)range->start, range->size);
	trace_tlsf_alloc(arena->name, tlsf_payload(block), size, align);
	return 0;
}

/* One comparison shows that the pool is plain and caches, and that the size is common. */
static __always_inline bool is_fast(const struct tlsf_pool *pool, size_t size, gfp_t gfp)
{
	return likely(size - 1 < tlsf_path(&pool->arena, fast_request)) &&
	       likely(!(gfp & pool->refused)) && !trace_tlsf_alloc_enabled();
}

/* For a request that is not fast: whether it needs no more than the heap. */
static __always_inline bool is_plain(const struct tlsf_pool *pool, size_t size, gfp_t gfp)
{
	return tlsf_path(&pool->arena, plain) && is_valid(pool, size, gfp) &&
	       !trace_tlsf_alloc_enabled();
}

static noinline notrace int range_missed(struct tlsf_pool *pool, size_t slots, struct tlsf_cpu *cpu,
					 gfp_t gfp, struct tlsf_range *range, unsigned long caller)
{
	struct tlsf_block *block = alloc_missed(&pool->arena, slots, 0, gfp, cpu, caller);

	return block ? fill_range(pool, block, slots, range) : -ENOMEM;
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
	size_t slots = slots_for(pool, size);
	struct tlsf_block *block;
	struct tlsf_cpu *cpu;

	tlsf_check_context(gfp);
	if (unlikely(align && (align > pool->granule || !is_power_of_2(align))) ||
	    unlikely(clears(pool, gfp)))
		return alloc_any(pool, size, align, gfp, range, _RET_IP_);
	if (!is_fast(pool, size, gfp)) {
		if (is_plain(pool, size, gfp))
			return range_missed(pool, slots, NULL, gfp, range, _RET_IP_);
		return alloc_any(pool, size, align, gfp, range, _RET_IP_);
	}
	block = alloc_hit(&pool->arena, slots, 0, &cpu);
	if (!block)
		return range_missed(pool, slots, cpu, gfp, range, _RET_IP_);
	return fill_range(pool, block, slots, range);
}
EXPORT_SYMBOL_GPL(tlsf_pool_alloc);

static noinline notrace void *buffer_missed(struct tlsf_pool *pool, size_t slots, gfp_t gfp,
					    dma_addr_t *dma, struct tlsf_cpu *cpu,
					    unsigned long caller)
{
	struct tlsf_block *block = alloc_missed(&pool->arena, slots, 0, gfp, cpu, caller);

	return block ? make_buffer(pool, block, slots, gfp, dma) : NULL;
}

static noinline notrace void *buffer_slow(struct tlsf_pool *pool, size_t size, gfp_t gfp,
					  dma_addr_t *dma, unsigned long caller)
{
	struct tlsf_range range __uninitialized;

	if (unlikely(!pool->is_dma)) {
		tlsf_misuse(&pool->arena, "not-a-dma-pool", caller);
		return NULL;
	}
	if (is_plain(pool, size, gfp))
		return buffer_missed(pool, slots_for(pool, size), gfp, dma, NULL, caller);
	if (alloc_any(pool, size, 0, gfp, &range, caller))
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
	size_t slots = slots_for(pool, size);
	struct tlsf_block *block;
	struct tlsf_cpu *cpu;

	tlsf_check_context(gfp);
	if (unlikely(!pool->is_dma) || !is_fast(pool, size, gfp))
		return buffer_slow(pool, size, gfp, dma, _RET_IP_);
	block = alloc_hit(&pool->arena, slots, 0, &cpu);
	if (!block)
		return buffer_missed(pool, slots, gfp, dma, cpu, _RET_IP_);
	return make_buffer(pool, block, slots, gfp, dma);
}
EXPORT_SYMBOL_GPL(tlsf_dma_alloc);

/* Ends a free that has had @cpu. The block is checked, and may be cached. */
static noinline notrace void free_other(struct tlsf_arena *arena, void *slot, size_t size,
					struct tlsf_cpu *cpu, unsigned long caller)
{
	if (!tlsf_cache_suits(&cpu->cache, &arena->heap, size)) {
		tlsf_cpu_put(cpu);
		return tlsf_free_to_heap(arena, tlsf_block_of(slot), caller);
	}
	if (!tlsf_cpu_free(cpu, tlsf_freed(&arena->heap, slot, size)))
		return tlsf_free_missed(arena, slot, cpu, caller);
	tlsf_cpu_put(cpu);
}

/* Does all that any free may need. @slot is NULL unless a granule starts at the address. */
static noinline notrace void free_slot(struct tlsf_arena *arena, void *slot, unsigned long caller)
{
	struct tlsf_cpu *cpu = NULL;
	size_t size;

	if (tlsf_misused(arena, slot ? TLSF_OK : TLSF_BAD_POINTER, caller))
		return;
	if (!tlsf_is_sole(&arena->heap, slot, &size))
		return tlsf_free_slow(arena, slot, 0, caller);	/* misuse, or the NMI reserve's */
	trace_tlsf_free(arena->name, slot);
	if (tlsf_path(arena, caching) && tlsf_may_cache(&arena->heap, tlsf_block_of(slot), size))
		cpu = tlsf_cpu_get(arena);
	if (!cpu)
		return tlsf_free_to_heap(arena, tlsf_block_of(slot), caller);
	free_other(arena, slot, size, cpu, caller);
}

static __always_inline void free_unusual(struct tlsf_arena *arena, void *slot, struct tlsf_cpu *cpu,
					 unsigned long caller)
{
	tlsf_cpu_put(cpu);
	free_slot(arena, slot, caller);
}

/* For a call that has no cache, or is traced. */
static noinline notrace void free_slow(struct tlsf_pool *pool, unsigned long start,
				       unsigned long caller)
{
	const struct tlsf_span *span;
	void *slot = NULL;
	size_t size;

	preempt_disable();
	span = tlsf_span_at(pool, start);
	if (likely(span && !((start - span->start) & pool->mask)))
		slot = tlsf_slot_at(pool, span, start - span->start);
	preempt_enable();
	if (likely(slot) && tlsf_slot_is_plain(pool, slot, &size) && !trace_tlsf_free_enabled())
		return tlsf_free_to_heap(&pool->arena, tlsf_block_of(slot), caller);
	free_slot(&pool->arena, slot, caller);
}

/* Goes on with the @span that has @start. Within an exported call @caller is 0, as in alloc.c. */
static __always_inline void free_in(struct tlsf_pool *pool, const struct tlsf_span *span,
				    unsigned long start, struct tlsf_cpu *cpu, unsigned long caller)
{
	void *slot = tlsf_slot_at(pool, span, start - span->start);
	struct tlsf_arena *arena = &pool->arena;
	size_t size;

	if (unlikely((start - span->start) & pool->mask))
		return free_unusual(arena, NULL, cpu, caller ?: _RET_IP_);
	if (!tlsf_slot_is_plain(pool, slot, &size))
		return free_unusual(arena, slot, cpu, caller ?: _RET_IP_);
	if (!tlsf_cache_suits(&cpu->cache, &arena->heap, size) ||
	    !__tlsf_cache_put(&cpu->cache, tlsf_freed(&arena->heap, slot, size), false))
		return free_other(arena, slot, size, cpu, caller ?: _RET_IP_);
	cpu->frees++;
	tlsf_cpu_put(cpu);
}

static noinline notrace void free_in_any(struct tlsf_pool *pool, unsigned long start,
					 struct tlsf_cpu *cpu, unsigned long caller)
{
	const struct tlsf_span *span = tlsf_span_search(pool, start);

	tlsf_assume(caller);
	if (unlikely(!span))
		return free_unusual(&pool->arena, NULL, cpu, caller);
	free_in(pool, span, start, cpu, caller);
}

/* Part of an exported call, so _RET_IP_ is its caller. */
static __always_inline void free_range(struct tlsf_pool *pool, unsigned long start)
{
	const struct tlsf_span *span;
	struct tlsf_cpu *cpu;

	if (unlikely(!tlsf_path(&pool->arena, caching)) || trace_tlsf_free_enabled())
		return free_slow(pool, start, _RET_IP_);
	cpu = tlsf_cpu_get(&pool->arena);
	if (!cpu)
		return free_slow(pool, start, _RET_IP_);
	span = READ_ONCE(pool->largest);
	if (unlikely(start - span->start >= span->size))
		return free_in_any(pool, start, cpu, _RET_IP_);
	free_in(pool, span, start, cpu, 0);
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

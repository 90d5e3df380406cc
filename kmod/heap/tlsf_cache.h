/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The steps that a cache is made of. A hit and a put touch only the cache and
 * the block, so a port needs the heap's lock just for a refill or a spill.
 *
 * Bins are stacks of freed blocks, which the heap still counts as used. Sizes
 * up to 128 grains of payload have a bin each, and each doubling after that has
 * 16. A block goes into the bin at or below its size. A request looks in the one
 * at or above, where every block fits, and failing that at the top of the one below.
 */
#ifndef TLSF_CACHE_H
#define TLSF_CACHE_H

#include "tlsf_resize.h"

#define TLSF_CACHE_MAX_BLOCK	(TLSF_CACHE_MAX + TLSF_GRAIN)
#define TLSF_EXACT_GRAINS	129

/* The bin of a block of more @grains than that. @top is the top bit of its payload's. */
#define TLSF_MIXED_BIN(grains, top) \
	(TLSF_EXACT_GRAINS - 128 + 16 * (top) + (((grains) - 1) >> ((top) - 4)))

/* For the common sizes the compiler has worked the bins out, by grains. */
#define TLSF_COMMON_REQUEST	(1024 * TLSF_GRAIN)
#define TLSF_COMMON_BLOCK	(TLSF_COMMON_REQUEST + TLSF_GRAIN)
extern const uint8_t tlsf_bins[] __attribute__((__visibility__("hidden")));

/* The largest block that a refill makes for @request. */
size_t tlsf_cache_block_size(size_t request);

/* Rounds a block's @size up to that, if the heap has plenty of room for it at @align. */
size_t tlsf_round_if_roomy(const struct tlsf_heap *heap, size_t size, size_t align);

/* Checks the seal of every block, and that their sizes add up. */
bool tlsf_cache_intact(const struct tlsf_cache *cache, const struct tlsf_heap *heap);

/* Allocates @request bytes after a miss, and stocks their bin for the next few. */
struct tlsf_block *tlsf_cache_refill(struct tlsf_cache *cache, struct tlsf_heap *heap,
				     size_t request);

/* Allocates an aligned block after a miss, at a size that will come back to the same bin. */
struct tlsf_block *tlsf_cache_refill_aligned(struct tlsf_cache *cache, struct tlsf_heap *heap,
					     size_t request, size_t align);

/* Looks for an aligned block among the first few of a bin. It needs no lock either. */
struct tlsf_block *tlsf_cache_pop_aligned(struct tlsf_cache *cache, const struct tlsf_heap *heap,
					  size_t request, size_t align);

/*
 * Caches can pass blocks on through another, a depot, more cheaply than through
 * the heap. The first takes a block for @request and more for the next few. The
 * second leaves @block, and more to make room, unless the depot is full.
 */
struct tlsf_block *tlsf_cache_draw(struct tlsf_cache *cache, struct tlsf_cache *depot,
				   const struct tlsf_heap *heap, size_t request);
bool tlsf_cache_deposit(struct tlsf_cache *cache, struct tlsf_cache *depot,
			const struct tlsf_heap *heap, struct tlsf_block *block);

/* Gives a bounded number of blocks back to the heap. */
enum tlsf_status tlsf_cache_spill(struct tlsf_cache *cache, struct tlsf_heap *heap);

/* Frees a checked block that there was no room for, and makes room for the next. */
enum tlsf_status tlsf_cache_evict(struct tlsf_cache *cache, struct tlsf_heap *heap,
				  struct tlsf_block *block);

static TLSF_INLINE bool tlsf_cache_serves(size_t request)
{
	return request - 1 < TLSF_CACHE_MAX;
}

static TLSF_INLINE size_t tlsf_bin_below(size_t size)
{
	if (tlsf_likely(size <= TLSF_COMMON_BLOCK))
		return tlsf_bins[size / TLSF_GRAIN];
	return TLSF_MIXED_BIN(size / TLSF_GRAIN, tlsf_top_bit(size / TLSF_GRAIN - 1));
}

static TLSF_INLINE bool tlsf_is_common(size_t request)
{
	return tlsf_likely(request - 1 < TLSF_COMMON_REQUEST);
}

/* One more than the bin of a block that is a grain too small. */
static TLSF_INLINE size_t tlsf_bin_above(size_t request)
{
	if (tlsf_is_common(request) && TLSF_HEADER == TLSF_GRAIN)
		return (size_t)(tlsf_bins + 1)[(request - 1) / TLSF_GRAIN] + 1;
	return tlsf_bin_below((request - 1 + TLSF_HEADER) & ~(TLSF_GRAIN - 1)) + 1;
}

static TLSF_INLINE size_t tlsf_cache_held(const struct tlsf_cache *cache)
{
	return cache->limit - (size_t)cache->room;
}

/* One block that is large for the cache would push out many, and split the heap's free space. */
static TLSF_INLINE bool tlsf_too_large_for(const struct tlsf_cache *cache, size_t size)
{
	return size > cache->limit / 64;
}

static TLSF_INLINE bool tlsf_cache_keeps(const struct tlsf_cache *cache, size_t size)
{
	return tlsf_likely(size <= TLSF_COMMON_BLOCK) || !tlsf_too_large_for(cache, size);
}

/* A cache that holds more than its limit spills whenever a block is freed to it. */
static TLSF_INLINE void tlsf_cache_set_limit(struct tlsf_cache *cache, size_t limit)
{
	cache->room += (ptrdiff_t)(limit - cache->limit);
	cache->limit = limit;
}

/* Unmerged and rounded-up blocks cost memory, so caches stand down on a full heap. */
static TLSF_INLINE bool tlsf_heap_is_tight(const struct tlsf_heap *heap)
{
	return heap->usable - heap->used < heap->usable / 4;
}

/* What one of 2^@order caches of a heap may hold. */
static TLSF_INLINE size_t tlsf_cache_share(const struct tlsf_heap *heap, unsigned int order)
{
	size_t share = heap->capacity / 16 >> order;

	return share < TLSF_CACHE_LIMIT ? share : TLSF_CACHE_LIMIT;
}

/* The top block of @bin, in state 0. NULL if there is none, or its seal is broken. */
static TLSF_INLINE struct tlsf_block *tlsf_cache_pop(struct tlsf_cache *cache,
						     const struct tlsf_heap *heap, size_t bin)
{
	tlsf_off_t at = cache->bin[bin];
	struct tlsf_block *block;
	tlsf_link_t next;
	size_t size;

	if (tlsf_unlikely(!at))
		return NULL;
	block = tlsf_block_of(tlsf_payload_at(heap, at));
	if (!tlsf_read_cached(heap, block, &size, &next))
		return NULL;
	tlsf_set_state(heap, block, size, 0);
	cache->bin[bin] = next;
	cache->room += (ptrdiff_t)size;
	tlsf_assume(block);
	return block;
}

/* The quickest way to a block for a @request that the cache serves. */
static TLSF_INLINE struct tlsf_block *tlsf_cache_hit_above(struct tlsf_cache *cache,
							   const struct tlsf_heap *heap,
							   size_t request)
{
	return tlsf_cache_pop(cache, heap, tlsf_bin_above(request));
}

/* The bin whose top block, if it has one, serves @request. */
static TLSF_INLINE size_t tlsf_bin_serving(const struct tlsf_cache *cache,
					   const struct tlsf_heap *heap, size_t request)
{
	size_t bin = tlsf_bin_above(request);
	tlsf_link_t below = cache->bin[bin - 1];

	if (bin > TLSF_EXACT_GRAINS && !cache->bin[bin] && below &&
	    tlsf_payload_size(tlsf_at(heap, below)) >= request)
		return bin - 1;
	return bin;
}

static TLSF_INLINE struct tlsf_block *tlsf_cache_hit(struct tlsf_cache *cache,
						     const struct tlsf_heap *heap, size_t request)
{
	return tlsf_cache_pop(cache, heap, tlsf_bin_serving(cache, heap, request));
}

/* As tlsf_cache_hit_above(), if the top block happens to be aligned; @align is above the grain. */
static TLSF_INLINE struct tlsf_block *tlsf_cache_hit_aligned(struct tlsf_cache *cache,
							     const struct tlsf_heap *heap,
							     size_t request, size_t align)
{
	size_t bin = tlsf_bin_above(request);
	struct tlsf_block *block;

	if ((uintptr_t)tlsf_payload_at(heap, cache->bin[bin]) & (align - 1))
		return NULL;
	block = tlsf_cache_pop(cache, heap, bin);
	if (block)
		tlsf_add_alignment(block, align);
	return block;
}

/* Counts a block of @size in, if there is room for it. */
static TLSF_INLINE bool tlsf_cache_admit(struct tlsf_cache *cache, size_t size)
{
	if (!tlsf_cache_keeps(cache, size))
		return false;
	/* Subtracting first, and undoing that if need be, makes the test free. */
	cache->room -= (ptrdiff_t)size;
	if (tlsf_likely(cache->room >= 0))
		return true;
	tlsf_opaque();
	cache->room += (ptrdiff_t)size;
	return false;
}

/* Then puts it on @bin, given its offset and its keyed size. */
static TLSF_INLINE void tlsf_cache_push(struct tlsf_cache *cache, size_t bin, const void *ptr,
					tlsf_off_t at, size_t keyed)
{
	tlsf_link_t next = cache->bin[bin];

	cache->bin[bin] = (tlsf_link_t)at;
	tlsf_write_cached(tlsf_block_of(ptr), keyed, next);
}

/* Caches a checked block of @size, up to TLSF_CACHE_MAX_BLOCK, if there is room. */
static TLSF_INLINE bool tlsf_cache_put(struct tlsf_cache *cache, const struct tlsf_heap *heap,
				       const void *ptr, size_t size)
{
	tlsf_off_t at = tlsf_offset_of(heap, ptr);
	size_t keyed = tlsf_keyed(heap, size);

	if (!tlsf_cache_admit(cache, size))
		return false;
	tlsf_cache_push(cache, tlsf_bin_below(size), ptr, at, keyed);
	return true;
}

/* All that follows a miss. @depot may be NULL, here and below. */
static TLSF_INLINE struct tlsf_block *tlsf_cache_miss(struct tlsf_cache *cache,
						      struct tlsf_cache *depot,
						      struct tlsf_heap *heap, size_t request,
						      size_t align)
{
	struct tlsf_block *block = NULL;

	if (align > TLSF_GRAIN)
		return tlsf_cache_refill_aligned(cache, heap, request, align);
	if (depot)
		block = tlsf_cache_draw(cache, depot, heap, request);
	return block ?: tlsf_cache_refill(cache, heap, request);
}

/*
 * Frees a checked block that the cache had no room for before its limit was last
 * set. The depot has the older blocks, so it spills first.
 */
static TLSF_INLINE enum tlsf_status tlsf_cache_overflow(struct tlsf_cache *cache,
							struct tlsf_cache *depot,
							struct tlsf_heap *heap,
							struct tlsf_block *block)
{
	if (tlsf_cache_put(cache, heap, tlsf_payload(block), tlsf_size(block)) ||
	    (depot && tlsf_cache_deposit(cache, depot, heap, block)))
		return TLSF_OK;
	return tlsf_cache_evict(depot && tlsf_cache_held(depot) ? depot : cache, heap, block);
}

/* Whether a block of @have bytes, which holds @request, is not worth trimming to it. */
static TLSF_INLINE bool tlsf_cache_close_enough(size_t have, size_t request)
{
	return have <= TLSF_CACHE_MAX_BLOCK && have - request <= have / 8 + TLSF_MIN_BLOCK;
}

/* Whether free space follows a used block; only a hint if read without the lock. */
static TLSF_INLINE bool tlsf_might_grow(const struct tlsf_heap *heap,
					const struct tlsf_block *block)
{
	tlsf_off_t end = tlsf_after(tlsf_offset(heap, block), tlsf_size(block));

	return end == TLSF_LOAD(heap->remainder) || TLSF_LOAD(tlsf_at(heap, end)->size) & TLSF_FREE;
}

#endif /* TLSF_CACHE_H */

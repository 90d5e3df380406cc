/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The steps that a cache is made of. A hit and a put touch only the cache and
 * the block, so a port needs the heap's lock just for a refill or a spill.
 *
 * Bins are stacks of freed blocks, which the heap still counts as used. Sizes
 * up to 32 grains have a bin each, and each doubling after that has 16. A block
 * goes into the bin at or below its size and a request looks in the one at or
 * above, so whatever it finds there fits.
 */
#ifndef TLSF_CACHE_H
#define TLSF_CACHE_H

#include "tlsf_alloc.h"

#define TLSF_CACHE_MAX_BLOCK (TLSF_CACHE_MAX + TLSF_GRAIN)

/* The bin at or below each block size, in grains. */
extern const uint8_t tlsf_bins[] __attribute__((__visibility__("hidden")));

/* The size of the block that a refill makes for @request. */
size_t tlsf_cache_block_size(size_t request);

/* Checks the seal of every block, and that their sizes add up. */
bool tlsf_cache_intact(const struct tlsf_cache *cache, const struct tlsf_heap *heap);

/* Allocates @request bytes after a miss, and stocks their bin for the next few. */
struct tlsf_block *tlsf_cache_refill(struct tlsf_cache *cache, struct tlsf_heap *heap,
				     size_t request);

/* Allocates after a miss, at a size that will come back to the same bin. */
struct tlsf_block *tlsf_cache_take_aligned(struct tlsf_cache *cache, struct tlsf_heap *heap,
					   size_t request, size_t align);

/* Takes a cached block that happens to be aligned, from among the first few. */
struct tlsf_block *tlsf_cache_hit_aligned(struct tlsf_cache *cache, const struct tlsf_heap *heap,
					  size_t request, size_t align);

/* Gives a bounded number of blocks back to the heap. */
enum tlsf_status tlsf_cache_spill(struct tlsf_cache *cache, struct tlsf_heap *heap);

/* Frees a checked block that tlsf_cache_put() had no room for. */
enum tlsf_status tlsf_cache_overflow(struct tlsf_cache *cache, struct tlsf_heap *heap,
				     struct tlsf_block *block);

static TLSF_INLINE bool tlsf_cache_serves(size_t request)
{
	return request - 1 < TLSF_CACHE_MAX;
}

static TLSF_INLINE size_t tlsf_bin_for(size_t request)
{
	return (size_t)tlsf_bins[(request + TLSF_HEADER - 1) / TLSF_GRAIN] + 1;
}

static TLSF_INLINE size_t tlsf_cache_held(const struct tlsf_cache *cache)
{
	return cache->limit - (size_t)cache->room;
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
	struct tlsf_block *block = tlsf_at(heap, cache->bin[bin]);
	tlsf_link_t next;
	size_t size;

	if (tlsf_unlikely(!cache->bin[bin] || !tlsf_read_cached(heap, block, &size, &next)))
		return NULL;
	tlsf_set_state(heap, block, size, 0);
	cache->bin[bin] = next;
	cache->room += (ptrdiff_t)size;
	tlsf_assume(block);
	return block;
}

static TLSF_INLINE struct tlsf_block *tlsf_cache_hit(struct tlsf_cache *cache,
						     const struct tlsf_heap *heap, size_t request)
{
	return tlsf_cache_pop(cache, heap, tlsf_bin_for(request));
}

/* Caches a checked block of @size, up to TLSF_CACHE_MAX_BLOCK, if there is room. */
static TLSF_INLINE bool tlsf_cache_put(struct tlsf_cache *cache, const struct tlsf_heap *heap,
				       struct tlsf_block *block, size_t size)
{
	size_t bin = tlsf_bins[size / TLSF_GRAIN];
	ptrdiff_t room = cache->room - (ptrdiff_t)size;
	tlsf_off_t at = tlsf_offset(heap, block);

	if (tlsf_unlikely(room < 0))
		return false;
	tlsf_write_cached(heap, block, size, cache->bin[bin]);
	cache->bin[bin] = (tlsf_link_t)at;
	cache->room = room;
	return true;
}

/* Whether a block of @have bytes is near enough to @size not to be worth trimming. */
static TLSF_INLINE bool tlsf_cache_close_enough(size_t have, size_t size)
{
	return have <= TLSF_CACHE_MAX_BLOCK && size <= have && have - size <= have / 8;
}

/* Whether free space follows a used block; only a hint if read without the lock. */
static TLSF_INLINE bool tlsf_might_stretch(const struct tlsf_heap *heap,
					   const struct tlsf_block *block)
{
	tlsf_off_t end = tlsf_after(tlsf_offset(heap, block), tlsf_size(block));

	return end == TLSF_LOAD(heap->tail) || TLSF_LOAD(tlsf_at(heap, end)->size) & TLSF_FREE;
}

#endif /* TLSF_CACHE_H */

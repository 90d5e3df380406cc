// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The cache's calls, for a caller that has the heap to itself. */
#include "tlsf_cache.h"

#undef tlsf_cache_init

void tlsf_cache_init(struct tlsf_cache *cache, struct tlsf_heap *heap)
{
	tlsf_clear(cache, sizeof(*cache));
	cache->heap = heap;
	cache->key = heap->key;
}

/* A reset changes the key. The bins then lead to blocks, perhaps regions, that are gone. */
static TLSF_INLINE bool is_current(const struct tlsf_cache *cache)
{
	return tlsf_likely(cache->key == cache->heap->key);
}

static TLSF_INLINE struct tlsf_block *hit(struct tlsf_cache *cache, size_t size)
{
	return is_current(cache) ? tlsf_cache_hit(cache, cache->heap, size) : NULL;
}

/* Starts each slow path. */
static TLSF_INLINE struct tlsf_heap *catch_up(struct tlsf_cache *cache)
{
	struct tlsf_heap *heap = cache->heap;

	if (!is_current(cache))
		tlsf_cache_init(cache, heap);
	tlsf_cache_set_limit(cache, tlsf_heap_is_tight(heap) ? 0 : tlsf_cache_share(heap, 0));
	return heap;
}

void tlsf_cache_flush(struct tlsf_cache *cache)
{
	struct tlsf_heap *heap = catch_up(cache);

	while (tlsf_cache_held(cache))
		tlsf_cache_spill(cache, heap);
	tlsf_diagnose(heap);
}

static TLSF_OUTLINE void *flush_and_alloc(struct tlsf_cache *cache, size_t size, size_t align)
{
	if (tlsf_possible(size))
		tlsf_cache_flush(cache);
	return tlsf_heap_alloc_aligned(cache->heap, size, align);
}

static TLSF_OUTLINE void *alloc_missed(struct tlsf_cache *cache, size_t size)
{
	struct tlsf_block *block = tlsf_cache_refill(cache, catch_up(cache), size);

	return block ? tlsf_hand_out(cache->heap, block) : flush_and_alloc(cache, size, 1);
}

static TLSF_OUTLINE void *alloc_large(struct tlsf_cache *cache, size_t size, size_t align)
{
	struct tlsf_block *block = NULL;

	if (tlsf_possible(size))
		block = tlsf_take_aligned(cache->heap, tlsf_size_for(size), align);
	return block ? tlsf_hand_out(cache->heap, block) : flush_and_alloc(cache, size, align);
}

void *tlsf_cache_alloc(struct tlsf_cache *restrict cache, size_t size)
{
	struct tlsf_block *block;

	if (tlsf_unlikely(!tlsf_cache_serves(size)))
		return alloc_large(cache, size, 1);
	block = hit(cache, size);
	return block ? tlsf_hand_out(cache->heap, block) : alloc_missed(cache, size);
}

void *tlsf_cache_alloc_aligned(struct tlsf_cache *cache, size_t size, size_t align)
{
	struct tlsf_block *block;

	if (!tlsf_valid_alignment(align))
		return NULL;
	if (align <= TLSF_GRAIN)
		return tlsf_cache_alloc(cache, size);
	if (!tlsf_cache_serves(size))
		return alloc_large(cache, size, align);
	block = is_current(cache) ? tlsf_cache_hit_aligned(cache, cache->heap, size, align) : NULL;
	if (!block)
		block = tlsf_cache_take_aligned(cache, catch_up(cache), size, align);
	return block ? tlsf_hand_out(cache->heap, block) : flush_and_alloc(cache, size, align);
}

static TLSF_OUTLINE enum tlsf_status free_missed(struct tlsf_cache *cache, struct tlsf_block *block)
{
	return tlsf_cache_overflow(cache, catch_up(cache), block);
}

static TLSF_INLINE enum tlsf_status free_checked(struct tlsf_cache *cache,
						 struct tlsf_block *block, size_t size)
{
	if (tlsf_unlikely(size > TLSF_CACHE_MAX_BLOCK))
		return tlsf_give(cache->heap, block);
	if (is_current(cache) && tlsf_cache_put(cache, cache->heap, block, size))
		return TLSF_OK;
	return free_missed(cache, block);
}

/* NULL, an aligned block, or misuse. */
static TLSF_OUTLINE enum tlsf_status free_unusual(struct tlsf_cache *restrict cache, void *ptr)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	enum tlsf_status status;
	tlsf_word_t state;

	if (!ptr)
		return TLSF_OK;
	status = tlsf_check_sole(cache->heap, block, &state);
	return status ? status : free_checked(cache, block, tlsf_size(block));
}

enum tlsf_status tlsf_cache_free(struct tlsf_cache *restrict cache, void *ptr)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	enum tlsf_status status;
	size_t size;

	if (tlsf_is_plain(cache->heap, block, &size))
		status = free_checked(cache, block, size);
	else
		status = free_unusual(cache, ptr);
	tlsf_diagnose(cache->heap);
	return status;
}

/* Reallocates a small block without the heap's lists, where that is quicker. */
static TLSF_INLINE void *realloc_small(struct tlsf_cache *cache, struct tlsf_block *block,
				       size_t have, size_t size)
{
	struct tlsf_block *moved;

	if (tlsf_cache_close_enough(have, tlsf_size_for(size)))
		return tlsf_payload(block);
	if (tlsf_size_for(size) < have || tlsf_might_stretch(cache->heap, block))
		return NULL;
	moved = hit(cache, size);
	if (!moved)
		moved = tlsf_cache_refill(cache, catch_up(cache), size);
	if (!moved)
		return NULL;
	tlsf_copy(tlsf_payload(moved), tlsf_payload(block), have - TLSF_HEADER);
	free_checked(cache, block, have);
	return tlsf_hand_out(cache->heap, moved);
}

void *tlsf_cache_realloc(struct tlsf_cache *cache, void *ptr, size_t size)
{
	struct tlsf_heap *heap = cache->heap;
	tlsf_tally_t failures = heap->failures;
	void *moved = NULL;
	size_t have;

	if (!ptr)
		return tlsf_cache_alloc(cache, size);
	if (!size) {
		tlsf_cache_free(cache, ptr);
		return NULL;
	}
	if (tlsf_cache_serves(size) && tlsf_is_plain(heap, tlsf_block_of(ptr), &have))
		moved = realloc_small(cache, tlsf_block_of(ptr), have, size);
	if (!moved)
		moved = tlsf_heap_realloc(heap, ptr, size);
	if (moved || !tlsf_possible(size) || !tlsf_heap_usable_size(heap, ptr))
		return moved;
	heap->failures = failures;
	tlsf_cache_flush(cache);
	return tlsf_heap_realloc(heap, ptr, size);
}

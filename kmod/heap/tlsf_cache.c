// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The cache's calls, for a caller that has the heap to itself. */
#include "tlsf_cache.h"

#define TLSF_LARGE_HOLE (2UL << 20)

/* A reset changes the key. The bins then lead to blocks, perhaps regions, that are gone. */
static TLSF_INLINE bool is_current(const struct tlsf_cache *cache)
{
	return tlsf_likely(cache->key == cache->heap->key);
}

/*
 * How blocks are placed while a heap fills decides how full it can get. So from
 * 5/16 full the cache keeps an eighth of its share, and it stands down once
 * the free space is scarce or in pieces.
 */
static TLSF_INLINE size_t limit_for(const struct tlsf_heap *heap)
{
	size_t largest, quarter = heap->usable / 4;

	if (heap->used < quarter + quarter / 4)
		return tlsf_cache_share(heap, 0);
	largest = tlsf_largest_block(heap);
	if (tlsf_heap_is_tight(heap) || (largest < quarter && largest < TLSF_LARGE_HOLE))
		return 0;
	return tlsf_cache_share(heap, 3);
}

/* Starts each slow path. */
static TLSF_INLINE struct tlsf_heap *catch_up(struct tlsf_cache *cache)
{
	struct tlsf_heap *heap = cache->heap;

	if (!is_current(cache))
		tlsf_cache_init(cache, heap);
	tlsf_cache_set_limit(cache, limit_for(heap));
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

static TLSF_OUTLINE void *alloc_uncached(struct tlsf_cache *cache, size_t size, size_t align)
{
	struct tlsf_block *block = NULL;

	if (tlsf_possible(size))
		block = tlsf_block_alloc_aligned(cache->heap, tlsf_size_for(size), align);
	return block ? tlsf_hand_out(cache->heap, block) : flush_and_alloc(cache, size, align);
}

static TLSF_OUTLINE void *alloc_any_size(struct tlsf_cache *restrict cache, size_t size)
{
	struct tlsf_block *block;

	if (tlsf_unlikely(!tlsf_cache_serves(size)))
		return alloc_uncached(cache, size, 1);
	block = is_current(cache) ? tlsf_cache_hit(cache, cache->heap, size) : NULL;
	return block ? tlsf_hand_out(cache->heap, block) : alloc_missed(cache, size);
}

/* These requests have their block's size in grains for a bin, which is quicker than the table. */
#define FIRST_EXACT	(TLSF_MIN_BLOCK - TLSF_HEADER - TLSF_GRAIN + 1)
#define LAST_EXACT	(TLSF_EXACT_GRAINS * TLSF_GRAIN - TLSF_HEADER)

static TLSF_INLINE bool is_exact(size_t size)
{
	return tlsf_likely(size - FIRST_EXACT <= LAST_EXACT - FIRST_EXACT);
}

static TLSF_INLINE struct tlsf_block *hit_exact(struct tlsf_cache *cache, size_t size)
{
	size_t bin = (size - FIRST_EXACT) / TLSF_GRAIN + TLSF_MIN_BLOCK / TLSF_GRAIN;

	return is_current(cache) ? tlsf_cache_pop(cache, cache->heap, bin) : NULL;
}

static TLSF_INLINE void *alloc_exact(struct tlsf_cache *cache, size_t size)
{
	struct tlsf_block *block = hit_exact(cache, size);

	return block ? tlsf_hand_out(cache->heap, block) : alloc_missed(cache, size);
}

/* Each rarer case is a function of its own, so that the commonest has the registers. */
static TLSF_OUTLINE void *alloc_tiny(struct tlsf_cache *restrict cache)
{
	return alloc_exact(cache, FIRST_EXACT);
}

void *tlsf_cache_alloc(struct tlsf_cache *restrict cache, size_t size)
{
	if (is_exact(size))
		return alloc_exact(cache, size);
	return size - 1 < FIRST_EXACT - 1 ? alloc_tiny(cache) : alloc_any_size(cache, size);
}

static TLSF_OUTLINE void *aligned_missed(struct tlsf_cache *cache, size_t size, size_t align)
{
	struct tlsf_block *block;

	if (!tlsf_cache_serves(size))
		return alloc_uncached(cache, size, align);
	block = is_current(cache) ? tlsf_cache_pop_aligned(cache, cache->heap, size, align) : NULL;
	if (!block)
		block = tlsf_cache_refill_aligned(cache, catch_up(cache), size, align);
	return block ? tlsf_hand_out(cache->heap, block) : flush_and_alloc(cache, size, align);
}

void *tlsf_cache_alloc_aligned(struct tlsf_cache *restrict cache, size_t size, size_t align)
{
	struct tlsf_block *block = NULL;

	if (tlsf_unlikely(align & (align - 1)))
		return NULL;
	if (tlsf_unlikely(align <= TLSF_GRAIN))
		return align ? tlsf_cache_alloc(cache, size) : NULL;
	if (tlsf_is_common(size) && is_current(cache))
		block = tlsf_cache_hit_aligned(cache, cache->heap, size, align);
	return block ? tlsf_hand_out(cache->heap, block) : aligned_missed(cache, size, align);
}

static TLSF_OUTLINE enum tlsf_status free_missed(struct tlsf_cache *cache, void *ptr)
{
	return tlsf_cache_overflow(cache, NULL, catch_up(cache), tlsf_block_of(ptr));
}

static TLSF_OUTLINE enum tlsf_status free_any_size(struct tlsf_cache *restrict cache, void *ptr,
						   size_t size)
{
	if (tlsf_unlikely(size > TLSF_CACHE_MAX_BLOCK))
		return tlsf_block_free(cache->heap, tlsf_block_of(ptr));
	return tlsf_cache_put(cache, cache->heap, ptr, size) ? TLSF_OK : free_missed(cache, ptr);
}

/* For a cache that is current. */
static TLSF_INLINE enum tlsf_status free_checked(struct tlsf_cache *cache, void *ptr, size_t size)
{
	tlsf_off_t at = tlsf_offset_of(cache->heap, ptr);
	size_t keyed = tlsf_keyed(cache->heap, size);

	if (tlsf_unlikely(size > LAST_EXACT + TLSF_HEADER))
		return free_any_size(cache, ptr, size);
	if (!tlsf_cache_admit(cache, size))
		return free_missed(cache, ptr);
	tlsf_cache_push(cache, size / TLSF_GRAIN, ptr, at, keyed);
	return TLSF_OK;
}

static TLSF_OUTLINE enum tlsf_status free_uncached(struct tlsf_cache *cache, void *ptr)
{
	return tlsf_heap_free(cache->heap, ptr);
}

/* An aligned block, or misuse. */
static TLSF_OUTLINE enum tlsf_status free_unusual(struct tlsf_cache *restrict cache, void *ptr,
						  size_t size)
{
	if (cache->aligned && tlsf_header_is_sole(cache->heap, ptr, tlsf_block_of(ptr)->tag, size))
		return free_checked(cache, ptr, size);
	return free_uncached(cache, ptr);
}

enum tlsf_status tlsf_cache_free(struct tlsf_cache *restrict cache, void *ptr)
{
	enum tlsf_status status;
	tlsf_word_t tag;
	size_t size;

	if (!is_current(cache) || !tlsf_peek_header(cache->heap, ptr, &tag, &size))
		status = free_uncached(cache, ptr);
	else if (tlsf_likely(tag == tlsf_plain_tag(cache->heap, size)))
		status = free_checked(cache, ptr, size);
	else
		status = free_unusual(cache, ptr, size);
	tlsf_diagnose(cache->heap);
	return status;
}

static TLSF_OUTLINE void *realloc_in_heap(struct tlsf_cache *cache, void *ptr, size_t size)
{
	struct tlsf_heap *heap = cache->heap;
	tlsf_tally_t failures = heap->failures;
	tlsf_word_t state;
	void *moved;

	if (!ptr)
		return tlsf_cache_alloc(cache, size);
	if (!size) {
		tlsf_cache_free(cache, ptr);
		return NULL;
	}
	moved = tlsf_heap_realloc(heap, ptr, size);
	if (moved || !tlsf_possible(size) || tlsf_check_sole(heap, ptr, &state))
		return moved;
	heap->failures = failures;
	tlsf_cache_flush(cache);
	return tlsf_heap_realloc(heap, ptr, size);
}

static TLSF_OUTLINE void *move_to(struct tlsf_cache *restrict cache, void *ptr, void *moved,
				  size_t length)
{
	tlsf_copy(moved, ptr, length);
	free_checked(cache, ptr, tlsf_size(tlsf_block_of(ptr)));
	tlsf_diagnose(cache->heap);
	return moved;
}

/* Growing in place saves the copy; failing that, a cached block is the quickest. */
static TLSF_OUTLINE void *realloc_missed(struct tlsf_cache *cache, void *ptr, size_t size)
{
	struct tlsf_block *moved, *block = tlsf_block_of(ptr);
	size_t length = tlsf_payload_size(block);

	if (!tlsf_cache_serves(size))
		return realloc_in_heap(cache, ptr, size);
	if (!tlsf_block_resize(cache->heap, block, tlsf_size_for(size)))
		return tlsf_hand_out(cache->heap, block);
	if (size < length)
		return NULL;	/* only corruption stops a block from shrinking */
	moved = tlsf_cache_hit(cache, catch_up(cache), size);
	if (!moved)
		moved = tlsf_cache_refill(cache, cache->heap, size);
	return moved ? move_to(cache, ptr, tlsf_payload(moved), length) :
		       realloc_in_heap(cache, ptr, size);
}

void *tlsf_cache_realloc(struct tlsf_cache *restrict cache, void *ptr, size_t size)
{
	struct tlsf_block *moved = NULL;
	size_t have;

	if (!tlsf_is_plain(cache->heap, ptr, &have))
		return realloc_in_heap(cache, ptr, size);
	if (size > have - TLSF_HEADER)
		moved = is_exact(size) ? hit_exact(cache, size) : NULL;
	else if (size && tlsf_cache_close_enough(have, size))
		return ptr;
	return moved ? move_to(cache, ptr, tlsf_payload(moved), have - TLSF_HEADER) :
		       realloc_missed(cache, ptr, size);
}

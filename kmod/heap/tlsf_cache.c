// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The cache's calls, for a caller that has the heap to itself. */
#include "tlsf_cache.h"

#define TLSF_LARGE_HOLE (2UL << 20)

/* A reset changes the key. The bins then lead to blocks, perhaps regions, that are gone. */
static TLSF_INLINE bool is_current(const struct tlsf_cache *cache)
{
	return tlsf_likely(cache->key == cache->heap->key);
}

static TLSF_INLINE bool is_roomy(const struct tlsf_heap *heap)
{
	return heap->used < heap->usable / 4 + heap->usable / 16;
}

/*
 * How blocks are placed while a heap fills decides how full it can get. So from
 * 5/16 full the cache keeps an eighth of its share, and it stands down once
 * the free space is scarce or in pieces.
 */
static TLSF_INLINE size_t allowance_for(const struct tlsf_heap *heap)
{
	size_t largest, quarter = heap->usable / 4;

	if (is_roomy(heap))
		return heap->capacity / 16;
	largest = tlsf_largest_block(heap);
	if (tlsf_heap_is_tight(heap) || (largest < quarter && largest < TLSF_LARGE_HOLE))
		return 0;
	return heap->capacity / 128;
}

/* Starts each slow path. What a broken cache holds stays used, and the cache goes on. */
static TLSF_INLINE struct tlsf_heap *catch_up(struct tlsf_cache *cache)
{
	struct tlsf_heap *heap = cache->heap;

	if (is_current(cache) && tlsf_likely(!cache->broken))
		return heap;
	if (is_current(cache))
		heap->claimed -= (tlsf_count_t)cache->claim;
	tlsf_cache_init(cache, heap);
	return heap;
}

/* A cache may have what the heap's others leave, and wastes memory only while the heap is roomy. */
static TLSF_INLINE void set_group(struct tlsf_cache_group *group, const struct tlsf_heap *heap)
{
	/* By field, as an initializer may become a call to memset(). The rest is for updates. */
	group->grows = true;
	group->exact = !is_roomy(heap);
	group->frugal = heap->used > heap->usable / 8;
	group->allowance = allowance_for(heap);
	group->share = TLSF_CACHE_LIMIT;
}

void tlsf_cache_flush(struct tlsf_cache *cache)
{
	struct tlsf_heap *heap = catch_up(cache);

	while (tlsf_cache_drain(cache, heap))
		;
	tlsf_diagnose(catch_up(cache));
}

static TLSF_INLINE struct tlsf_block *refill(struct tlsf_cache *cache, size_t size, size_t align)
{
	struct tlsf_cache_group group;

	set_group(&group, catch_up(cache));
	return tlsf_cache_refill(cache, &group, cache->heap, size, align);
}

static TLSF_OUTLINE void *alloc_missed(struct tlsf_cache *cache, size_t size, size_t align,
				       bool may_flush)
{
	struct tlsf_block *block;

	if (tlsf_cache_serves(size))
		block = refill(cache, size, align);
	else if (tlsf_possible(size))
		block = tlsf_block_alloc_aligned(cache->heap, tlsf_size_for(size), align);
	else
		return NULL;
	if (block || !may_flush)
		return tlsf_hand_out(cache->heap, block);
	tlsf_cache_flush(cache);
	return tlsf_heap_alloc_aligned(cache->heap, size, align);
}

static TLSF_INLINE void *alloc_any(struct tlsf_cache *cache, size_t size, bool may_flush)
{
	struct tlsf_block *block = NULL;

	if (tlsf_likely(tlsf_cache_serves(size)) && is_current(cache))
		block = tlsf_cache_get(cache, cache->heap, size);
	return block ? tlsf_hand_out(cache->heap, block) : alloc_missed(cache, size, 1, may_flush);
}

static TLSF_OUTLINE void *alloc_rare(struct tlsf_cache *restrict cache, size_t size)
{
	return alloc_any(cache, size, true);
}

/* These requests have their block's size in grains for a bin, which is quicker than the table. */
#define FIRST_EXACT	(TLSF_MIN_BLOCK - TLSF_HEADER - TLSF_GRAIN + 1)
#define LAST_EXACT	(TLSF_EXACT_GRAINS * TLSF_GRAIN - TLSF_HEADER)

static TLSF_INLINE bool is_exact(size_t size)
{
	return tlsf_likely(size - FIRST_EXACT <= LAST_EXACT - FIRST_EXACT);
}

static TLSF_INLINE struct tlsf_block *get_exact(struct tlsf_cache *cache, size_t size)
{
	size_t grains = (size - FIRST_EXACT) / TLSF_GRAIN + TLSF_MIN_BLOCK / TLSF_GRAIN;

	if (!is_current(cache))
		return NULL;
	cache->allocs_seen = (uint64_t)-1;	/* which tells of it more cheaply than a count */
	if (!cache->bin[grains])
		return tlsf_cache_carve(cache, cache->heap, grains * TLSF_GRAIN);
	return tlsf_cache_pop(cache, cache->heap, &cache->bin[grains], 0);
}

/* These blocks are small enough for a refill to be better than borrowing. */
static TLSF_OUTLINE void *alloc_exact_missed(struct tlsf_cache *restrict cache, size_t size)
{
	return alloc_missed(cache, size, 1, true);
}

static TLSF_INLINE void *alloc_exact(struct tlsf_cache *cache, size_t size)
{
	struct tlsf_block *block = get_exact(cache, size);

	return block ? tlsf_hand_out(cache->heap, block) : alloc_exact_missed(cache, size);
}

/* Each rarer case is a function of its own, so that the commonest has the registers. */
static TLSF_OUTLINE void *alloc_tiny(struct tlsf_cache *restrict cache)
{
	return alloc_exact(cache, FIRST_EXACT);
}

static TLSF_OUTLINE void *alloc_other(struct tlsf_cache *restrict cache, size_t size, uint8_t bin)
{
	struct tlsf_block *block;

	tlsf_assume(size > LAST_EXACT && size <= TLSF_COMMON_REQUEST);
	block = cache->bin[bin] ? tlsf_cache_get_other(cache, cache->heap, bin, size) : NULL;
	return block ? tlsf_hand_out(cache->heap, block) : alloc_missed(cache, size, 1, true);
}

static TLSF_INLINE void *alloc_common(struct tlsf_cache *cache, size_t size)
{
	struct tlsf_block *block;
	uint8_t bin;

	tlsf_assume(size > LAST_EXACT && size <= TLSF_COMMON_REQUEST);
	if (!is_current(cache))
		return alloc_rare(cache, size);
	bin = tlsf_bin_for(size);
	block = tlsf_cache_hit(cache, cache->heap, bin, size, true);
	return block ? tlsf_hand_out(cache->heap, block) : alloc_other(cache, size, bin);
}

void *tlsf_cache_alloc(struct tlsf_cache *restrict cache, size_t size)
{
	if (is_exact(size))
		return alloc_exact(cache, size);
	if (tlsf_likely(size - FIRST_EXACT <= TLSF_COMMON_REQUEST - FIRST_EXACT))
		return alloc_common(cache, size);
	return size - 1 < FIRST_EXACT - 1 ? alloc_tiny(cache) : alloc_rare(cache, size);
}

void *tlsf_cache_try_alloc(struct tlsf_cache *restrict cache, size_t size)
{
	return alloc_any(cache, size, false);
}

/* No chunk serves these, so a cache that is in order goes straight to the heap. */
static TLSF_OUTLINE void *aligned_missed(struct tlsf_cache *cache, size_t size, size_t align)
{
	struct tlsf_heap *heap = cache->heap;
	struct tlsf_block *block = NULL;

	if (tlsf_cache_serves(size) && is_current(cache) && cache->aligned && is_roomy(heap)) {
		size_t rounded = tlsf_cache_new_size(cache, tlsf_bin_for(size), size);

		block = tlsf_block_alloc_aligned(heap, rounded, align);
	}
	if (block)
		return tlsf_hand_out(heap, block);
	catch_up(cache);
	cache->aligned = true;
	return alloc_missed(cache, size, align, true);
}

static TLSF_OUTLINE void *aligned_other(struct tlsf_cache *restrict cache, size_t size,
					size_t align)
{
	struct tlsf_block *block = NULL;

	if (tlsf_cache_serves(size) && is_current(cache))
		block = tlsf_cache_get_aligned(cache, cache->heap, size, align);
	return block ? tlsf_hand_out(cache->heap, block) : aligned_missed(cache, size, align);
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
	return block ? tlsf_hand_out(cache->heap, block) : aligned_other(cache, size, align);
}

static TLSF_OUTLINE enum tlsf_status free_missed(struct tlsf_cache *cache, void *ptr)
{
	struct tlsf_cache_group group;
	enum tlsf_status status;

	set_group(&group, catch_up(cache));
	status = tlsf_cache_overflow(cache, &group, cache->heap, tlsf_block_of(ptr));
	return cache->broken ? (enum tlsf_status)catch_up(cache)->damage : status;
}

static TLSF_INLINE enum tlsf_status put(struct tlsf_cache *cache, void *ptr, size_t size)
{
	if (tlsf_cache_put(cache, tlsf_freed(cache->heap, ptr, size)))
		return TLSF_OK;
	return free_missed(cache, ptr);
}

static TLSF_OUTLINE enum tlsf_status free_any_size(struct tlsf_cache *restrict cache, void *ptr,
						   size_t size)
{
	return put(cache, ptr, size);
}

/* For a cache that is current. */
static TLSF_INLINE enum tlsf_status free_checked(struct tlsf_cache *cache, void *ptr, size_t size)
{
	if (tlsf_likely(size <= TLSF_EXACT_GRAINS * TLSF_GRAIN))
		return put(cache, ptr, size);
	return size <= TLSF_COMMON_BLOCK ? put(cache, ptr, size) : free_any_size(cache, ptr, size);
}

static TLSF_OUTLINE enum tlsf_status free_uncached(struct tlsf_cache *cache, void *ptr)
{
	tlsf_opaque();	/* passing the heap instead would cost each hit a move */
	return tlsf_heap_free(cache->heap, ptr);
}

/* An aligned block, or misuse. */
static TLSF_OUTLINE enum tlsf_status free_unusual(struct tlsf_cache *restrict cache, void *ptr,
						  size_t size)
{
	if (!cache->aligned ||
	    !tlsf_header_is_sole(cache->heap, ptr, tlsf_block_of(ptr)->tag, size))
		return free_uncached(cache, ptr);
	return free_checked(cache, ptr, size);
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
	uint32_t failures = heap->failures;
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

/* The arguments are in the order of the copy's, which saves moving them. */
static TLSF_OUTLINE void *move_to(void *moved, void *ptr, size_t length,
				  struct tlsf_cache *restrict cache)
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
	moved = is_current(cache) ? tlsf_cache_get(cache, cache->heap, size) : NULL;
	if (!moved)
		moved = refill(cache, size, 1);
	return moved ? move_to(tlsf_payload(moved), ptr, length, cache) :
		       realloc_in_heap(cache, ptr, size);
}

void *tlsf_cache_realloc(struct tlsf_cache *restrict cache, void *ptr, size_t size)
{
	struct tlsf_block *moved = NULL;
	size_t have;

	if (!tlsf_is_plain(cache->heap, ptr, &have))
		return realloc_in_heap(cache, ptr, size);
	if (size > have - TLSF_HEADER)
		moved = is_exact(size) ? get_exact(cache, size) : NULL;
	else if (size && tlsf_cache_close_enough(have, size))
		return ptr;
	return moved ? move_to(tlsf_payload(moved), ptr, have - TLSF_HEADER, cache) :
		       realloc_missed(cache, ptr, size);
}

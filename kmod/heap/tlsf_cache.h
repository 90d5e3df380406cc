/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The steps that a cache is made of. A cache holds memory that the heap counts
 * as used, in three forms:
 *
 *   bins   Stacks of freed blocks, by size. They serve a load that reuses its blocks.
 *   chunk  One block from whose end new blocks of any size are carved. It serves
 *          a series of allocations.
 *   runs   Ranges of freed blocks that touch, each of which goes back to the heap
 *          as one. They replace the bins during a series of frees: "streaming".
 *
 * The inline steps touch only the cache and its blocks, so a port with a cache for
 * each CPU needs the heap's lock just for the others. Caches exchange memory only
 * through the heap.
 */
#ifndef TLSF_CACHE_H
#define TLSF_CACHE_H

#include "tlsf_resize.h"

#define TLSF_CACHE_MAX_BLOCK	(TLSF_CACHE_MAX + TLSF_GRAIN)

/*
 * Sizes up to TLSF_EXACT_GRAINS have a bin each, numbered by their grains. Each
 * doubling after that has 2^TLSF_BIN_ORDER, in which sizes may differ.
 */
#define TLSF_EXACT_ORDER	5
#define TLSF_BIN_ORDER		3
#define TLSF_EXACT_GRAINS	(1U << TLSF_EXACT_ORDER)

/* The bin of a block of more @grains than that. @top is the top bit of @grains - 1. */
#define TLSF_MIXED_BIN(grains, top)						\
	(TLSF_EXACT_GRAINS + 1 + ((top) - TLSF_EXACT_ORDER - 1) * (1 << TLSF_BIN_ORDER) + \
	 (((grains) - 1) >> tlsf_shift((top) - TLSF_BIN_ORDER)))

/* A request borrows from this many bins above its own: up to twice what it needs. */
#define TLSF_BORROW_BINS	7

/* Blocks of a bin that an aligned request tries. */
#define TLSF_ALIGNED_DEPTH	5

/* For the common sizes the compiler has worked the bins out, by grains. */
#define TLSF_COMMON_REQUEST	(1024 * TLSF_GRAIN)
#define TLSF_COMMON_BLOCK	(TLSF_COMMON_REQUEST + TLSF_GRAIN)
extern const uint8_t tlsf_bins[] __attribute__((__visibility__("hidden")));

/* What the caches of one heap may hold. It is under the heap's lock. */
struct tlsf_cache_group {
	/* The port sets these, and then calls tlsf_cache_group_update(). */
	size_t ceiling;		/* the most that the heap's capacity may become */
	unsigned int users;	/* caches that share the allowance */
	bool grows;		/* the port adds memory before the heap is full */
	bool paused;		/* the caches are to hold nothing */
	bool exact;		/* no block may be larger than its request needs */
	bool frugal;		/* a chunk fills the best hole, however small that is */

	size_t allowance;	/* for all the caches together */
	size_t share;		/* for one */
};

/* Works out the allowance, after a change to @group or to the heap's capacity. */
void tlsf_cache_group_update(struct tlsf_cache_group *group, const struct tlsf_heap *heap);

/*
 * The next four need the heap's lock, and take constant time. One that meets corruption
 * among the blocks that it gives back marks the cache as broken, and leaves them held.
 */

/* Brings the cache's claim on the allowance up to date. */
void tlsf_cache_claim(struct tlsf_cache *cache, const struct tlsf_cache_group *group,
		      struct tlsf_heap *heap);

/* Allocates after tlsf_cache_get() has failed, and prepares for the next few requests. */
struct tlsf_block *tlsf_cache_refill(struct tlsf_cache *cache, const struct tlsf_cache_group *group,
				     struct tlsf_heap *heap, size_t request, size_t align);

/* Frees @block after tlsf_cache_put() has failed, and makes room for the next few. */
enum tlsf_status tlsf_cache_overflow(struct tlsf_cache *cache, const struct tlsf_cache_group *group,
				     struct tlsf_heap *heap, struct tlsf_block *block);

/* Gives some of what the cache holds back. False once it is empty, with no claim, or broken. */
bool tlsf_cache_drain(struct tlsf_cache *cache, struct tlsf_heap *heap);

/* Overwrites @to with the contents and the claim of @from, which is left empty. */
void tlsf_cache_move(struct tlsf_cache *to, struct tlsf_cache *from);

/* Checks the seal of every block, and that their sizes add up. */
bool tlsf_cache_intact(const struct tlsf_cache *cache, const struct tlsf_heap *heap);

static TLSF_INLINE bool tlsf_cache_serves(size_t request)
{
	return request - 1 < TLSF_CACHE_MAX;
}

static TLSF_INLINE bool tlsf_is_common(size_t request)
{
	return tlsf_likely(request - 1 < TLSF_COMMON_REQUEST);
}

/* For a block of up to TLSF_CACHE_MAX_BLOCK. The type keeps every index within the bins. */
static TLSF_INLINE uint8_t tlsf_bin_of(size_t size)
{
	size_t grains = size / TLSF_GRAIN;

	/* A caller that has told the exact sizes apart needs no table for them. */
	if (__builtin_constant_p(grains <= TLSF_EXACT_GRAINS) && grains <= TLSF_EXACT_GRAINS)
		return (uint8_t)(grains & 0xff);	/* sparse looks at dead code too */
	if (tlsf_likely(size <= TLSF_COMMON_BLOCK))
		return tlsf_bins[grains];
	return (uint8_t)TLSF_MIXED_BIN(grains, tlsf_shift(tlsf_top_bit(grains - 1)));
}

/* The bin of the block that @request needs. */
static TLSF_INLINE uint8_t tlsf_bin_for(size_t request)
{
	if (tlsf_is_common(request) && TLSF_HEADER == TLSF_GRAIN)
		return (tlsf_bins + 2)[(request - 1) / TLSF_GRAIN];
	return tlsf_bin_of(TLSF_ROUND(request + TLSF_HEADER));
}

/* The largest size in the bin of a block of @size. A multiple of 2^n stays one. */
static TLSF_INLINE size_t tlsf_bin_top(size_t size)
{
	if (size <= TLSF_EXACT_GRAINS * TLSF_GRAIN)
		return size;
	size--;
	return (size | (((size_t)1 << tlsf_shift(tlsf_top_bit(size))) - 1) >> TLSF_BIN_ORDER) + 1;
}

static TLSF_INLINE size_t tlsf_cache_held(const struct tlsf_cache *cache)
{
	return cache->limit - (size_t)cache->room;
}

/* Unmerged and rounded-up blocks cost memory, so caches stand down on a full heap. */
static TLSF_INLINE bool tlsf_heap_is_tight(const struct tlsf_heap *heap)
{
	return heap->usable - heap->used < heap->usable / 4;
}

static TLSF_INLINE bool tlsf_cache_group_open(const struct tlsf_cache_group *group,
					      const struct tlsf_heap *heap)
{
	return group->allowance && (group->grows || !tlsf_heap_is_tight(heap));
}

/* Takes @block, of @size, from the top of @bin, in state 0. NULL if it is unsealed. */
static TLSF_INLINE struct tlsf_block *__tlsf_cache_pop(struct tlsf_cache *cache,
						       const struct tlsf_heap *heap,
						       tlsf_link_t *bin, struct tlsf_block *block,
						       size_t size)
{
	if (!tlsf_cached_ok(heap, block, size))
		return NULL;
	tlsf_set_state(heap, block, size, 0);
	*bin = TLSF_LOAD(block->next);	/* reading it again spares an arena's hit a register */
	cache->room += (ptrdiff_t)size;
	tlsf_assume(block);
	return block;
}

/* The same, for the top block of a @bin that has one. NULL also if that is under @least. */
static TLSF_INLINE struct tlsf_block *tlsf_cache_pop(struct tlsf_cache *cache,
						     const struct tlsf_heap *heap, tlsf_link_t *bin,
						     size_t least)
{
	struct tlsf_block *block = tlsf_block_of(tlsf_payload_at(heap, *bin));
	size_t size = tlsf_size(block);

	return tlsf_unlikely(size < least) ? NULL : __tlsf_cache_pop(cache, heap, bin, block, size);
}

/*
 * Cuts a block of @size from the end of the chunk, which leaves a block there. The one before
 * the chunk may be freed meanwhile, which writes the chunk's header, so that is left as it is.
 */
static TLSF_INLINE struct tlsf_block *__tlsf_cache_carve(struct tlsf_cache *cache,
							 const struct tlsf_heap *heap, size_t size)
{
	struct tlsf_block *chunk = tlsf_at(heap, cache->chunk), *block;
	ptrdiff_t rest = cache->rest - (ptrdiff_t)size;

	tlsf_store_alone(cache->rest, rest);
	cache->room += (ptrdiff_t)size;
	block = tlsf_beyond(chunk, (size_t)rest);
	tlsf_write_used(heap, block, size, false, 0);
	tlsf_set_chunk_size(chunk, (size_t)rest);
	tlsf_assume(block);
	return block;
}

/* The same, for a chunk that may be too small. */
static TLSF_INLINE struct tlsf_block *tlsf_cache_carve(struct tlsf_cache *cache,
						       const struct tlsf_heap *heap, size_t size)
{
	if (cache->rest - (ptrdiff_t)size < (ptrdiff_t)TLSF_MIN_BLOCK)
		return NULL;
	return __tlsf_cache_carve(cache, heap, size);
}

/*
 * The size of a new block for @request, which its @bin has failed. Many loads repeat a few
 * sizes, which need no rounding. A block there that was too small shows that these vary.
 */
static TLSF_INLINE size_t tlsf_cache_new_size(const struct tlsf_cache *cache, uint8_t bin,
					      size_t request)
{
	size_t size = tlsf_size_for(request);

	return tlsf_unlikely(cache->bin[bin]) && cache->borrows ? tlsf_bin_top(size) : size;
}

static TLSF_INLINE struct tlsf_block *tlsf_cache_borrow(struct tlsf_cache *cache,
							const struct tlsf_heap *heap, uint8_t bin)
{
	tlsf_link_t *own = &cache->bin[bin];

	if (!cache->borrows)
		return NULL;
#pragma GCC unroll 8
	for (size_t i = 1; i <= TLSF_BORROW_BINS; i++) {
		if (own[i])
			return tlsf_cache_pop(cache, heap, own + i, 0);
	}
	return NULL;
}

static TLSF_INLINE struct tlsf_block *tlsf_cache_count(struct tlsf_cache *cache,
						       struct tlsf_block *block)
{
	if (block)
		cache->allocs++;
	return block;
}

/*
 * Whether the chunk is sure to serve @request, which is quicker to tell than its block's size.
 * The test is exact for a caller that knows the block to be larger than the least: @not_tiny.
 */
static TLSF_INLINE bool tlsf_chunk_holds(const struct tlsf_cache *cache, size_t request,
					 bool not_tiny)
{
	return cache->rest >=
	       (ptrdiff_t)(request + (not_tiny ? TLSF_HEADER : TLSF_MIN_BLOCK) + TLSF_MIN_BLOCK);
}

/* For a @request that its @bin has failed. */
static TLSF_INLINE struct tlsf_block *tlsf_cache_get_other(struct tlsf_cache *cache,
							   const struct tlsf_heap *heap,
							   uint8_t bin, size_t request)
{
	struct tlsf_block *block = NULL;

	/* A block that was large enough is unsealed, which a refill reports. */
	if (cache->bin[bin] && tlsf_size(tlsf_at(heap, cache->bin[bin])) >= request + TLSF_HEADER)
		return NULL;
	if (tlsf_chunk_holds(cache, request, false))
		block = tlsf_cache_carve(cache, heap, tlsf_cache_new_size(cache, bin, request));
	return tlsf_cache_count(cache, block ?: tlsf_cache_borrow(cache, heap, bin));
}

/* Allocates a @request that the cache serves: from its bin, the chunk, or a bin above. */
static TLSF_INLINE struct tlsf_block *tlsf_cache_get(struct tlsf_cache *cache,
						     const struct tlsf_heap *heap, size_t request)
{
	uint8_t bin = tlsf_bin_for(request);
	struct tlsf_block *block = NULL;

	if (tlsf_likely(cache->bin[bin]))
		block = tlsf_cache_pop(cache, heap, &cache->bin[bin], request + TLSF_HEADER);
	return tlsf_cache_count(cache, block) ?: tlsf_cache_get_other(cache, heap, bin, request);
}

/*
 * The part of tlsf_cache_get() that fits a fast path's registers. If it fails although
 * @bin has a block, tlsf_cache_get_other() does the rest.
 */
static TLSF_INLINE struct tlsf_block *tlsf_cache_hit(struct tlsf_cache *cache,
						     const struct tlsf_heap *heap, uint8_t bin,
						     size_t request, bool not_tiny)
{
	struct tlsf_block *block;

	if (tlsf_likely(cache->bin[bin]))
		block = tlsf_cache_pop(cache, heap, &cache->bin[bin], request + TLSF_HEADER);
	else if (tlsf_chunk_holds(cache, request, not_tiny))
		block = __tlsf_cache_carve(cache, heap, tlsf_size_for(request));
	else
		block = tlsf_cache_borrow(cache, heap, bin);
	return tlsf_cache_count(cache, block);
}

/* The top of the request's bin, if that happens to be aligned; @align is above the grain. */
static TLSF_INLINE struct tlsf_block *tlsf_cache_hit_aligned(struct tlsf_cache *cache,
							     const struct tlsf_heap *heap,
							     size_t request, size_t align)
{
	uint8_t bin = tlsf_bin_for(request);
	struct tlsf_block *block;

	if (!cache->bin[bin] || (uintptr_t)tlsf_payload_at(heap, cache->bin[bin]) & (align - 1))
		return NULL;
	block = tlsf_cache_pop(cache, heap, &cache->bin[bin], request + TLSF_HEADER);
	if (block)
		tlsf_add_alignment(block, align);
	return tlsf_cache_count(cache, block);
}

/*
 * Whether the cache of an exact group is to deal with blocks of @size. A bin could hand out
 * little of a mixture, so each keeps to one size, and others go straight to the heap.
 */
static TLSF_INLINE bool tlsf_cache_suits(const struct tlsf_cache *cache,
					 const struct tlsf_heap *heap, size_t size)
{
	tlsf_link_t top;

	/* Up to here, the sizes of a pool's blocks have a bin each. */
	if (tlsf_likely(size <= 2 * TLSF_EXACT_GRAINS * TLSF_GRAIN))
		return true;
	if (size > TLSF_COMMON_REQUEST)
		return false;
	top = cache->bin[tlsf_bin_of(size)];
	return !top || tlsf_size(tlsf_at(heap, top)) == size;
}

/* The top of the bin for a common @size, if it has just that size, and the alignment. */
static TLSF_INLINE struct tlsf_block *tlsf_cache_hit_exact(struct tlsf_cache *cache,
							   const struct tlsf_heap *heap,
							   size_t size, size_t align)
{
	tlsf_link_t *bin = &cache->bin[tlsf_bin_of(size)];
	struct tlsf_block *block = tlsf_block_of(tlsf_payload_at(heap, *bin));

	if (tlsf_unlikely(!*bin) || tlsf_unlikely(tlsf_size(block) != size) ||
	    (align > TLSF_GRAIN && tlsf_padding(block, align)))
		return NULL;
	block = __tlsf_cache_pop(cache, heap, bin, block, size);
	if (block && align > TLSF_GRAIN)
		tlsf_add_alignment(block, align);
	return tlsf_cache_count(cache, block);
}

/* Looks for an aligned block among the first few of a bin. */
static TLSF_INLINE struct tlsf_block *tlsf_cache_get_aligned(struct tlsf_cache *cache,
							     const struct tlsf_heap *heap,
							     size_t request, size_t align)
{
	uint8_t bin = tlsf_bin_for(request);
	struct tlsf_block *block, *above = NULL;
	tlsf_link_t at = cache->bin[bin];
	size_t size;

	for (unsigned int i = 0; at && i < TLSF_ALIGNED_DEPTH; i++, above = block) {
		block = tlsf_at(heap, at);
		if (!tlsf_read_cached(heap, block, &size, &at))
			break;
		if (tlsf_padding(block, align) || size - TLSF_HEADER < request)
			continue;
		if (above)
			tlsf_write_cached(above, tlsf_keyed(heap, tlsf_size(above)), at);
		else
			cache->bin[bin] = at;
		cache->room += (ptrdiff_t)size;
		tlsf_set_state(heap, block, size, tlsf_aligned_state(align));
		return tlsf_cache_count(cache, block);
	}
	return NULL;
}

/* For a realloc, which has too much else to do to look deeper for an aligned block. */
static TLSF_INLINE struct tlsf_block *tlsf_cache_get_for_move(struct tlsf_cache *cache,
							      const struct tlsf_heap *heap,
							      size_t request, size_t align)
{
	if (align > TLSF_GRAIN)
		return tlsf_cache_hit_aligned(cache, heap, request, align);
	return tlsf_cache_get(cache, heap, request);
}

/* Adds the block from @start to @end to the open run, if they touch. Carving goes downwards. */
static TLSF_INLINE bool tlsf_cache_join(struct tlsf_cache *cache, tlsf_off_t start, tlsf_off_t end)
{
	if (tlsf_likely(end == cache->open.start))
		cache->open.start = (tlsf_link_t)start;
	else if (start == cache->open.end)
		cache->open.end = (tlsf_link_t)end;
	else
		return false;
	return true;
}

/* By field, as an assignment may become a call to memcpy(). */
static TLSF_INLINE void tlsf_copy_run(struct tlsf_run *to, const struct tlsf_run *from)
{
	to->start = from->start;
	to->end = from->end;
}

/* Makes that block the open run, if there is a place for the one before. */
static TLSF_INLINE bool tlsf_cache_start_run(struct tlsf_cache *cache, tlsf_off_t start,
					     tlsf_off_t end)
{
	if (cache->open.start) {
		size_t nr = cache->nr_runs;

		if (nr >= TLSF_CACHE_RUNS)
			return false;
		tlsf_copy_run(&TLSF_ELEMENT(cache->run, nr), &cache->open);
		cache->nr_runs = (uint8_t)(nr + 1);
	}
	tlsf_store_alone(cache->open.start, (tlsf_link_t)start);
	cache->open.end = (tlsf_link_t)end;
	return true;
}

/* One block that is large for the cache would push out many, and split the heap's free space. */
static TLSF_INLINE bool tlsf_cache_keeps(const struct tlsf_cache *cache, size_t size)
{
	return tlsf_likely(size <= TLSF_COMMON_BLOCK) || size <= cache->max_block;
}

/*
 * Whether a port may cache a used block. One with a large alignment would keep far more from
 * other such requests than it counts for; the rest keep up to twice their size.
 */
static TLSF_INLINE bool tlsf_may_cache(const struct tlsf_heap *heap, const struct tlsf_block *block,
				       size_t size)
{
	return size <= TLSF_CACHE_MAX_BLOCK && tlsf_alignment(tlsf_state(heap, block)) / 2 <= size;
}

/* A checked block on its way into a cache. */
struct tlsf_freed {
	const void *ptr;
	size_t size;
	size_t keyed;
	tlsf_off_t at;
};

/*
 * A port does this before any barrier, which would have the heap's fields read again. It is a
 * macro and gives a pointer, as some compilers call memcpy() to pass or return a structure.
 */
#define tlsf_freed(heap, ptr, size) \
	(&(struct tlsf_freed){ ptr, size, tlsf_keyed(heap, size), tlsf_offset_of(heap, ptr) })

/* Blocks of a run keep their headers, as a walk may be among them. */
static TLSF_INLINE bool tlsf_cache_stream(struct tlsf_cache *cache, const struct tlsf_freed *freed,
					  bool may_start)
{
	tlsf_off_t end = tlsf_after(freed->at, freed->size);

	if (cache->room < cache->floor)
		return false;
	if (!tlsf_cache_join(cache, freed->at, end) &&
	    !(may_start && tlsf_cache_start_run(cache, freed->at, end)))
		return false;
	tlsf_write_cached(tlsf_block_of(freed->ptr), freed->keyed, 0);
	return true;
}

/* Without @may_start it starts no run, which spares a port's fast path some registers. */
static TLSF_INLINE bool __tlsf_cache_put(struct tlsf_cache *cache, const struct tlsf_freed *freed,
					 bool may_start)
{
	if (!tlsf_cache_keeps(cache, freed->size))
		return false;
	/* Subtracting first, and undoing that if need be, makes the test free. */
	cache->room -= (ptrdiff_t)freed->size;
	if (tlsf_likely(cache->room >= 0)) {
		uint8_t bin = tlsf_bin_of(freed->size);
		tlsf_link_t next = cache->bin[bin];

		cache->bin[bin] = (tlsf_link_t)freed->at;
		tlsf_write_cached(tlsf_block_of(freed->ptr), freed->keyed, next);
		return true;
	}
	tlsf_opaque();
	if (tlsf_cache_stream(cache, freed, may_start))
		return true;
	cache->room += (ptrdiff_t)freed->size;
	return false;
}

/* Frees a block of any size to the cache, if there is room. */
static TLSF_INLINE bool tlsf_cache_put(struct tlsf_cache *cache, const struct tlsf_freed *freed)
{
	return __tlsf_cache_put(cache, freed, true);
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

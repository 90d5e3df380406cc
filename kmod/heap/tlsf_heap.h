/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * A freestanding TLSF heap. The caller owns the structures and does the
 * locking. Calls take constant time unless they say otherwise.
 */
#ifndef TLSF_HEAP_H
#define TLSF_HEAP_H

#include "tlsf_config.h"

#ifdef __cplusplus
extern "C" {
#endif

enum tlsf_status {
	TLSF_OK,

	/* A request that cannot be met. */
	TLSF_TOO_SMALL,		/* the region is NULL or under TLSF_MIN_REGION */
	TLSF_TOO_LARGE,		/* the region is over TLSF_MAX_REGION */
	TLSF_OUT_OF_REACH,	/* the region is too far from the first for a link */
	TLSF_OVERLAP,		/* the region overlaps another */
	TLSF_NO_REGION,		/* no region starts there */
	TLSF_BUSY,		/* that memory holds a block */
	TLSF_NO_ROOM,		/* the block cannot grow where it is */

	/* Misuse. */
	TLSF_BAD_POINTER,	/* not a block of this heap, or its header is overwritten */
	TLSF_DOUBLE_FREE,	/* the block is free, cached or garbage already */
	TLSF_SHARED,		/* the block has other references */
	TLSF_TOO_MANY_REFS,	/* it has TLSF_MAX_REFS */

	/* Corruption. */
	TLSF_BAD_REGION,	/* a region's header or end marker, or the heap's bounds */
	TLSF_BAD_SIZE,		/* a size is unaligned or leaves its region */
	TLSF_BAD_TAG,		/* a tag does not go with its size, or its links */
	TLSF_BAD_FLAG,		/* a block is wrong about the one before being free */
	TLSF_BAD_FOOTER,	/* a free block's two ends disagree */
	TLSF_UNMERGED,		/* two free blocks touch */
	TLSF_BAD_LINK,		/* a link leaves the regions or is not returned */
	TLSF_WRONG_LIST,	/* a free block is on another size's list */
	TLSF_NOT_FREE,		/* a list holds something that is not a free block */
	TLSF_UNLISTED,		/* the lists and the regions hold different free blocks */
	TLSF_BAD_BITMAP,	/* a bit disagrees with its list */
	TLSF_BAD_TAIL,		/* the remainder does not lie between two blocks */
	TLSF_BAD_COUNTER,	/* the accounts do not add up */
};

/* Private. Offsets count from @base, which makes them odd: 0 is "none". */
struct tlsf_heap {
	uintptr_t base;
	tlsf_bound_t lo;		/* the block at the lowest address */
	tlsf_span_t span;		/* every block starts less than this above it */
	uint32_t key;
	tlsf_link_t remainder;		/* the free block that was last split or merged, */
	tlsf_link_t remainder_end;	/* and the block after it; both 0 if there is none */
	tlsf_link_t cursor;		/* a walk's next block; merges keep it valid */
	tlsf_count_t capacity;
	tlsf_count_t usable;		/* capacity less the regions' overhead */
	tlsf_count_t used;		/* with garbage and cached blocks */
	tlsf_count_t garbage;
	tlsf_count_t peak;
	tlsf_count_t claimed;		/* what its caches may hold together */
	uint32_t failures;
	int8_t credit;			/* small requests that the remainder may still serve */
	bool promoted;			/* a free has left a hole before a used block */
	uint8_t damage;			/* the last corruption that a call ran into */
	tlsf_link_t head[TLSF_LISTS];
	unsigned long map[TLSF_MAP_WORDS];	/* a bit for each list that has blocks */
#if TLSF_MAP_WORDS > 1
	unsigned long summary;		/* a bit for each nonzero word of @map but the first */
#endif
};

/* The largest request that a cache serves itself. */
#define TLSF_CACHE_ORDER 15
#define TLSF_CACHE_MAX	(TLSF_GRAIN << TLSF_CACHE_ORDER)
#define TLSF_CACHE_RUNS	4

/* Private: the offsets of a block, and of the one after the last that touches it. */
struct tlsf_run {
	tlsf_link_t start, end;
};

/* Private. tlsf_cache.h explains the parts. What a hit needs is together at the end. */
struct tlsf_cache {
	tlsf_link_t bin[256 + 8];	/* any uint8_t and the next few: no index checks */
	struct tlsf_run run[TLSF_CACHE_RUNS];
	uint64_t allocs_seen;		/* @allocs at the last overflow */
	size_t limit;			/* for the bins to take a block */
	size_t claim;			/* of the heap's @claimed; at least what it holds */
	size_t max_block;		/* the largest that it keeps, beyond the common sizes */
	uint32_t batch;			/* the size of the next chunk */
	uint8_t streaming;		/* the credit left until frees go to the bins again */
	uint8_t hand;			/* the bin that spills take from */
	uint8_t nr_runs;
	bool broken;			/* it holds blocks that it cannot give back */
	bool borrows;			/* a block may be larger than its request needs */
	struct tlsf_run open;		/* the newest run; zero if there is none */
	tlsf_link_t chunk;
	ptrdiff_t rest;			/* the size of @chunk; 0 if there is none */
	ptrdiff_t floor;		/* how far runs may take @room below 0 */
	ptrdiff_t room;			/* @limit less the bytes held */

	/* These stay when the contents move to another cache. */
	uint64_t allocs;		/* those that it served without the heap */
	struct tlsf_heap *heap;
	uint32_t key;			/* the heap's, when the contents were taken */
	bool aligned;			/* it has been asked for aligned blocks, so keeps them */
};

/* Sizes include headers. */
struct tlsf_heap_stats {
	size_t capacity;	/* bytes in regions */
	size_t used;		/* in live blocks, and in blocks that a cache holds */
	size_t free;
	size_t garbage;
	size_t largest;		/* a request that succeeds, within one class of the largest */
	size_t peak_used;	/* the most that @used and @garbage have been together */
	size_t failures;	/* valid requests that found no room; it does not wrap */
	bool promoted;		/* false in bump mode */
	enum tlsf_status damage;	/* the last corruption that made a call give up */
};

enum tlsf_block_state {
	TLSF_BLOCK_FREE,
	TLSF_BLOCK_USED,
	TLSF_BLOCK_CACHED,
	TLSF_BLOCK_GARBAGE,
};

/**
 * struct tlsf_block_info - one block, as a walk sees it
 * @region: The start of its region.
 * @ptr: Its payload.
 * @size: Its size, with the header.
 * @state: What it is used for.
 */
struct tlsf_block_info {
	void *region;
	void *ptr;
	size_t size;
	enum tlsf_block_state state;
};

/**
 * struct tlsf_fault - what the verifier found
 * @reason: The invariant that is broken.
 * @place: The header where it is broken, or NULL if that is in the heap itself.
 * @list: The list that was being checked, or -1.
 * @header: The tag and size words of the block before, the block at @place and
 *	the block after. Zero where they could not be read.
 */
struct tlsf_fault {
	enum tlsf_status reason;
	void *place;
	int list;
	tlsf_word_t header[3][2];
};

/* The bytes that a block of @size takes from a heap. */
#define TLSF_BLOCK_SIZE(size) \
	TLSF_AT_LEAST(TLSF_ROUND((size_t)(size) + TLSF_HEADER), TLSF_MIN_BLOCK)
#define TLSF_AT_LEAST(a, b) ((a) > (b) ? (a) : (b))

/* A constant expression: memory of this size, however aligned, holds @n blocks of @size. */
#define TLSF_HEAP_SIZE(n, size) \
	((size_t)(n) * TLSF_BLOCK_SIZE(size) + TLSF_REGION_OVERHEAD + TLSF_GRAIN - 1)

/**
 * tlsf_status_name() - spell a status
 * @status: Any value.
 *
 * Return: A constant string such as "double-free".
 */
const char *tlsf_status_name(enum tlsf_status status);

/**
 * tlsf_heap_init() - make a heap of one region
 * @heap: The control structure. What it held before is forgotten.
 * @mem: The region, at any alignment.
 * @size: Its length.
 *
 * Return: As tlsf_heap_add_region(). After a refusal the heap has no regions.
 */
enum tlsf_status tlsf_heap_init(struct tlsf_heap *heap, void *mem, size_t size);

/**
 * tlsf_heap_add_region() - give a heap more memory
 * @heap: The heap.
 * @mem: The region, above or below the others.
 * @size: Its length.
 *
 * Like every call that names a region, this takes time in the number of regions.
 *
 * Return: %TLSF_OK, %TLSF_TOO_SMALL, %TLSF_TOO_LARGE, %TLSF_OUT_OF_REACH or
 * %TLSF_OVERLAP.
 */
enum tlsf_status tlsf_heap_add_region(struct tlsf_heap *heap, void *mem, size_t size);

/**
 * tlsf_heap_resize_region() - extend or truncate a region at its end
 * @heap: The heap.
 * @mem: The region.
 * @size: Its new length.
 *
 * Return: As tlsf_heap_add_region(), %TLSF_NO_REGION, or %TLSF_BUSY if a block
 * would be cut.
 */
enum tlsf_status tlsf_heap_resize_region(struct tlsf_heap *heap, void *mem, size_t size);

/**
 * tlsf_heap_remove_region() - take back a region that holds no block
 * @heap: The heap.
 * @mem: The region; it may be the first.
 *
 * Return: %TLSF_OK, %TLSF_NO_REGION or %TLSF_BUSY.
 */
enum tlsf_status tlsf_heap_remove_region(struct tlsf_heap *heap, void *mem);

/**
 * tlsf_heap_rebase() - follow memory that has moved
 * @heap: The heap, all of whose regions moved by one multiple of %TLSF_GRAIN.
 * @mem: Where its first region now is.
 *
 * Aligned blocks must move by a multiple of their alignment.
 */
void tlsf_heap_rebase(struct tlsf_heap *heap, void *mem);

/**
 * tlsf_heap_reset() - drop every block and return to bump mode
 * @heap: The heap. It keeps its regions, and takes time in their number.
 */
void tlsf_heap_reset(struct tlsf_heap *heap);

/**
 * tlsf_heap_seed() - make the key behind the misuse check unpredictable
 * @heap: The heap. Nothing happens unless it is empty.
 * @entropy: Random bits.
 */
void tlsf_heap_seed(struct tlsf_heap *heap, unsigned long entropy);

/**
 * tlsf_heap_alloc() - allocate a block
 * @heap: The heap.
 * @size: Bytes wanted.
 *
 * Return: The block, or NULL if @size is 0 or the bounded search finds no room.
 */
void *tlsf_heap_alloc(struct tlsf_heap *heap, size_t size);

/**
 * tlsf_heap_zalloc() - allocate a block and clear its whole usable size
 * @heap: The heap.
 * @size: Bytes wanted.
 *
 * Return: As tlsf_heap_alloc().
 */
void *tlsf_heap_zalloc(struct tlsf_heap *heap, size_t size);

/**
 * tlsf_heap_calloc() - allocate a cleared array
 * @heap: The heap.
 * @n: Number of elements.
 * @size: Bytes in each.
 *
 * Return: As tlsf_heap_alloc(); NULL if the product overflows.
 */
void *tlsf_heap_calloc(struct tlsf_heap *heap, size_t n, size_t size);

/**
 * tlsf_heap_alloc_aligned() - allocate a block at a multiple of an alignment
 * @heap: The heap.
 * @size: Bytes wanted.
 * @align: A power of two. The block keeps it when it is reallocated.
 *
 * Return: As tlsf_heap_alloc(); NULL for any other @align.
 */
void *tlsf_heap_alloc_aligned(struct tlsf_heap *heap, size_t size, size_t align);

/**
 * tlsf_heap_search() - allocate, trying every free block that might fit
 * @heap: The heap.
 * @size: Bytes wanted.
 * @align: A power of two.
 *
 * Takes time in the number of free blocks from @size to @size + @align.
 *
 * Return: The block, or NULL if no free block fits.
 */
void *tlsf_heap_search(struct tlsf_heap *heap, size_t size, size_t align);

/**
 * tlsf_heap_realloc() - change a block's size, moving it if need be
 * @heap: The heap.
 * @ptr: A block with one reference, or NULL to allocate.
 * @size: Bytes wanted, or 0 to free.
 *
 * Tries in place, then a bounded allocation, then the free block before @ptr,
 * and last tlsf_heap_search(). With a NULL @ptr it is tlsf_heap_alloc().
 *
 * Return: The block, or NULL with @ptr untouched.
 */
void *tlsf_heap_realloc(struct tlsf_heap *heap, void *ptr, size_t size);

/**
 * tlsf_heap_resize() - change a block's size without moving it
 * @heap: The heap.
 * @ptr: A block with one reference.
 * @size: Bytes wanted; not 0.
 *
 * Return: Whether it was done.
 */
bool tlsf_heap_resize(struct tlsf_heap *heap, void *ptr, size_t size);

/**
 * tlsf_heap_usable_size() - how much of a block may be used
 * @heap: The heap.
 * @ptr: The block.
 *
 * Return: At least the size asked for; 0 if @ptr is neither live nor garbage.
 */
size_t tlsf_heap_usable_size(const struct tlsf_heap *heap, const void *ptr);

/**
 * tlsf_heap_free() - free a block, merging it with both neighbours
 * @heap: The heap.
 * @ptr: A block with one reference, or NULL.
 *
 * Return: %TLSF_OK, or the misuse or corruption that left everything as it was.
 */
enum tlsf_status tlsf_heap_free(struct tlsf_heap *heap, void *ptr);

/**
 * tlsf_heap_get() - add a reference to a block, which starts with one
 * @heap: The heap.
 * @ptr: The block.
 *
 * Return: %TLSF_OK, or the misuse that left the count as it was.
 */
enum tlsf_status tlsf_heap_get(struct tlsf_heap *heap, void *ptr);

/**
 * tlsf_heap_put() - drop a reference, and free the block if it was the last
 * @heap: The heap.
 * @ptr: The block.
 * @freed: Set to whether the block was freed. May be NULL.
 *
 * Return: As tlsf_heap_free().
 */
enum tlsf_status tlsf_heap_put(struct tlsf_heap *heap, void *ptr, bool *freed);

/**
 * tlsf_heap_free_potential() - mark a block that may be dead
 * @heap: The heap.
 * @ptr: A block with one reference, or NULL. Its contents stay.
 *
 * Return: As tlsf_heap_free().
 */
enum tlsf_status tlsf_heap_free_potential(struct tlsf_heap *heap, void *ptr);

/**
 * tlsf_heap_collect() - settle the potential garbage
 * @heap: The heap.
 * @keep: Returns true for a block that is live after all, or NULL to free all.
 *	It may call into the heap, but not reset it.
 * @ctx: Passed to @keep.
 *
 * Takes time in the number of blocks.
 *
 * Return: The bytes freed, with headers.
 */
size_t tlsf_heap_collect(struct tlsf_heap *heap, bool (*keep)(void *ptr, void *ctx), void *ctx);

/**
 * tlsf_heap_stats() - read the accounts
 * @heap: The heap.
 * @stats: Filled in with the bytes in regions (``capacity``), how many of them are
 *	``used``, ``free`` and ``garbage``, the ``largest`` request that succeeds,
 *	``peak_used``, ``failures``, ``promoted``, and any ``damage`` met.
 */
void tlsf_heap_stats(const struct tlsf_heap *heap, struct tlsf_heap_stats *stats);

/**
 * tlsf_heap_walk() - visit every block, in address order
 * @heap: The heap.
 * @visit: Returns false to stop. It must not change the heap.
 * @ctx: Passed to @visit.
 *
 * Return: %TLSF_OK, or the corruption that ended the walk.
 */
enum tlsf_status tlsf_heap_walk(struct tlsf_heap *heap,
				bool (*visit)(const struct tlsf_block_info *block, void *ctx),
				void *ctx);

/**
 * tlsf_heap_verify() - check every invariant
 * @heap: The heap.
 * @fault: Filled in with the result. May be NULL.
 *
 * Takes time in the number of blocks, plus free blocks times regions. It ends
 * on any corruption, and reads nothing outside the regions.
 *
 * Return: %TLSF_OK, or the first corruption found.
 */
enum tlsf_status tlsf_heap_verify(struct tlsf_heap *heap, struct tlsf_fault *fault);

/**
 * tlsf_cache_init() - put a cache of small blocks in front of a heap
 * @cache: The cache. What it held before is forgotten.
 * @heap: The heap. The cache follows it through a reset or a rebase.
 */
void tlsf_cache_init(struct tlsf_cache *cache, struct tlsf_heap *heap);

/**
 * tlsf_cache_alloc() - allocate a block, from the cache if it has one
 * @cache: The cache. It is flushed before the call fails.
 * @size: Bytes wanted.
 *
 * Return: As tlsf_heap_alloc().
 */
void *tlsf_cache_alloc(struct tlsf_cache *cache, size_t size);

/**
 * tlsf_cache_try_alloc() - tlsf_cache_alloc() in constant time
 * @cache: The cache. It is not flushed, so the call can fail while it holds enough.
 * @size: Bytes wanted.
 *
 * Return: As tlsf_heap_alloc().
 */
void *tlsf_cache_try_alloc(struct tlsf_cache *cache, size_t size);

/**
 * tlsf_cache_alloc_aligned() - tlsf_heap_alloc_aligned() through a cache
 * @cache: The cache. It is flushed before the call fails.
 * @size: Bytes wanted.
 * @align: A power of two.
 *
 * Return: As tlsf_heap_alloc_aligned().
 */
void *tlsf_cache_alloc_aligned(struct tlsf_cache *cache, size_t size, size_t align);

/**
 * tlsf_cache_realloc() - tlsf_heap_realloc() through a cache
 * @cache: The cache. It is flushed before the call fails.
 * @ptr: Any block of its heap that has one reference, or NULL to allocate.
 * @size: Bytes wanted, or 0 to free.
 *
 * Return: As tlsf_heap_realloc().
 */
void *tlsf_cache_realloc(struct tlsf_cache *cache, void *ptr, size_t size);

/**
 * tlsf_cache_free() - free a block, into the cache if there is room
 * @cache: The cache.
 * @ptr: Any block of its heap that has one reference, or NULL.
 *
 * Return: As tlsf_heap_free().
 */
enum tlsf_status tlsf_cache_free(struct tlsf_cache *cache, void *ptr);

/**
 * tlsf_cache_flush() - give every cached block back to the heap
 * @cache: The cache. This costs one free for each block that it holds.
 */
void tlsf_cache_flush(struct tlsf_cache *cache);

/* Private. Callers of the two init functions read this, so their settings must be the core's. */
extern const char TLSF_SETTINGS;

static inline void tlsf_check_settings(void)
{
	(void)*(const volatile char *)&TLSF_SETTINGS;
}

static inline enum tlsf_status tlsf_heap_init_checked(struct tlsf_heap *heap, void *mem,
						      size_t size)
{
	tlsf_check_settings();
	return tlsf_heap_init(heap, mem, size);
}

static inline void tlsf_cache_init_checked(struct tlsf_cache *cache, struct tlsf_heap *heap)
{
	tlsf_check_settings();
	tlsf_cache_init(cache, heap);
}

#define tlsf_heap_init tlsf_heap_init_checked
#define tlsf_cache_init tlsf_cache_init_checked

#ifdef __cplusplus
}
#endif

#endif /* TLSF_HEAP_H */

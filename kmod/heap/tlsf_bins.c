// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* What a cache may hold, and moving memory between it and the heap, a bounded amount at a time. */
#include "tlsf_cache.h"

#undef tlsf_cache_init

#define TLSF_CHUNK_STEP		512UL		/* what a chunk has beyond twice the last */
#define TLSF_CHUNK_MAX		(64UL << 10)
#define TLSF_GOOD_HOLE		4096UL		/* passing over larger ones would spread the load */
#define TLSF_CLAIM_AHEAD	(128UL << 10)	/* what a cache claims beyond twice what it holds */
#define TLSF_SHARE_AHEAD	(32UL << 10)	/* a share, beyond its part of the capacity */

/* Less would gain little, and the user of a small exact heap counts on every block of it. */
#define TLSF_EXACT_ALLOWANCE	512UL

/* Streaming ends once visits to the heap have used up its credit: see note_overflow(). */
#define TLSF_STREAM_CREDIT	64
#define TLSF_SCATTERED_DEBIT	8

/* A spill goes on until it has spent its effort. A unit is about a dozen instructions. */
#define TLSF_SPILL_EFFORT	27
#define TLSF_REFILL_EFFORT	13	/* what is left beside a refill */
#define TLSF_FREE_EFFORT	11
#define TLSF_MERGE_EFFORT	5
#define TLSF_SKIP_EFFORT	4	/* for passing eight empty bins */
#define TLSF_EXACT_EFFORT	11	/* what an exact group's port spends on addresses */

#define LEAST_BIN	(TLSF_MIN_BLOCK / TLSF_GRAIN)
#define LAST_BIN	TLSF_MIXED_BIN(TLSF_CACHE_MAX_BLOCK / TLSF_GRAIN, TLSF_CACHE_ORDER)
#define TOP(n)		((n) > 1024 ? 10 : (n) > 512 ? 9 : (n) > 256 ? 8 : (n) > 128 ? 7 : \
			 (n) > 64 ? 6 : 5)
#define BIN(n)		((n) < LEAST_BIN ? LEAST_BIN : (n) <= TLSF_EXACT_GRAINS ? (uint8_t)(n) : \
			 (uint8_t)TLSF_MIXED_BIN((n) + !(n), TOP(n)))
#define BIN4(n)		BIN(n), BIN((n) + 1), BIN((n) + 2), BIN((n) + 3)
#define BIN16(n)	BIN4(n), BIN4((n) + 4), BIN4((n) + 8), BIN4((n) + 12)
#define BIN64(n)	BIN16(n), BIN16((n) + 16), BIN16((n) + 32), BIN16((n) + 48)
#define BIN256(n)	BIN64(n), BIN64((n) + 64), BIN64((n) + 128), BIN64((n) + 192)

const uint8_t tlsf_bins[TLSF_COMMON_BLOCK / TLSF_GRAIN + 1] = {
	BIN256(0U), BIN256(256U), BIN256(512U), BIN256(768U), BIN(1024U), BIN(1025U),
};

void tlsf_cache_init(struct tlsf_cache *cache, struct tlsf_heap *heap)
{
	tlsf_clear(cache, sizeof(*cache));
	cache->heap = heap;
	cache->key = heap->key;
}

void tlsf_cache_move(struct tlsf_cache *to, struct tlsf_cache *from)
{
	tlsf_copy(to, from, offsetof(struct tlsf_cache, allocs));
	tlsf_clear(from, offsetof(struct tlsf_cache, allocs));
}

static TLSF_INLINE size_t at_most(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Shifts and subtractions, as some CPUs need a library to divide. Up to 1/32 too low. */
static size_t part_of(size_t whole, unsigned int parts)
{
	unsigned int order = tlsf_top_bit(parts), rest = 1U << tlsf_shift(order);
	size_t part = 0;

	whole >>= tlsf_shift(order);
	for (unsigned int i = 0; i < 7; i++, rest *= 2, whole /= 2) {
		if (rest >= parts) {
			rest -= parts;
			part += whole;
		}
	}
	return part;
}

/*
 * A heap that grows does so for what its caches hold too, so they follow its capacity. That
 * bounds their sum: an idle cache keeps the larger share that it had when there were fewer.
 */
void tlsf_cache_group_update(struct tlsf_cache_group *group, const struct tlsf_heap *heap)
{
	unsigned int users = group->users ?: 1;
	size_t most = group->paused ? 0 : TLSF_AT_LEAST(group->ceiling, heap->capacity) / 16;
	size_t wanted = heap->capacity / 4 + users * TLSF_SHARE_AHEAD;

	if (group->exact && most < TLSF_EXACT_ALLOWANCE)
		most = 0;
	group->allowance = at_most(most, wanted + wanted / 8);
	group->share = at_most(part_of(at_most(most - most / 16, wanted), users), TLSF_CACHE_LIMIT);
}

/* The most that the cache may hold, and what it may still take: negative if it holds more. */
static TLSF_INLINE size_t limit_of(const struct tlsf_cache *cache)
{
	return cache->limit - (size_t)cache->floor;
}

static TLSF_INLINE ptrdiff_t room_of(const struct tlsf_cache *cache)
{
	return cache->room - cache->floor;
}

/* While streaming, the bins take nothing, and runs have the room down to the floor. */
static TLSF_INLINE void set_limit(struct tlsf_cache *cache, struct tlsf_heap *heap, size_t limit)
{
	size_t held = tlsf_cache_held(cache), claim = TLSF_AT_LEAST(limit, held);

	heap->claimed += (tlsf_count_t)(claim - cache->claim);
	cache->claim = claim;
	cache->limit = cache->streaming ? 0 : limit;
	cache->floor = (ptrdiff_t)(cache->limit - limit);
	cache->room = (ptrdiff_t)(cache->limit - held);
}

/*
 * Sets the limit of a cache that wants @more bytes. Claims never add up to more than the
 * allowance. Each leaves a sixteenth of what is to be had, so that a late cache can start.
 */
static TLSF_OUTLINE void claim(struct tlsf_cache *restrict cache,
			       const struct tlsf_cache_group *group, struct tlsf_heap *heap,
			       size_t more)
{
	size_t others = heap->claimed - cache->claim, most = 0;

	if (others < group->allowance && tlsf_cache_group_open(group, heap)) {
		most = group->allowance - others;
		most = at_most(most - most / 16, group->share);
	}
	cache->max_block = at_most(most / 4, TLSF_CACHE_MAX_BLOCK);
	cache->borrows = most && !group->exact;
	set_limit(cache, heap, at_most(most, 2 * tlsf_cache_held(cache) + more + TLSF_CLAIM_AHEAD));
}

void tlsf_cache_claim(struct tlsf_cache *cache, const struct tlsf_cache_group *group,
		      struct tlsf_heap *heap)
{
	claim(cache, group, heap, 0);
}

/* The caches that come to the heap most often are small, and have all of their share. */
static TLSF_INLINE void renew_claim(struct tlsf_cache *cache, const struct tlsf_cache_group *group,
				    struct tlsf_heap *heap, size_t more)
{
	if (cache->claim != group->share || limit_of(cache) != group->share ||
	    cache->borrows == group->exact || !tlsf_cache_group_open(group, heap))
		claim(cache, group, heap, more);
}

static TLSF_INLINE int effort_for(const struct tlsf_cache_group *group, int effort)
{
	return group->exact ? effort - TLSF_EXACT_EFFORT : effort;
}

/* What freeing @block will cost, which goes by the neighbours that it merges with. */
static TLSF_INLINE int effort_to_free(const struct tlsf_heap *heap, const struct tlsf_block *block)
{
	return TLSF_FREE_EFFORT +
	       TLSF_MERGE_EFFORT * (tlsf_follows_free(block) + tlsf_might_grow(heap, block));
}

/* Makes one block of the @size bytes at @at. NULL unless the header there is in @state. */
static TLSF_INLINE struct tlsf_block *detach(struct tlsf_cache *cache, struct tlsf_heap *heap,
					     tlsf_off_t at, size_t size, tlsf_word_t state)
{
	struct tlsf_block *block = tlsf_at(heap, at);

	if (tlsf_unlikely(tlsf_state(heap, block) != state))
		return NULL;
	cache->room += (ptrdiff_t)size;
	tlsf_change_size(block, size - tlsf_size(block));
	return block;
}

static TLSF_INLINE struct tlsf_block *detach_chunk(struct tlsf_cache *cache, struct tlsf_heap *heap)
{
	size_t size = (size_t)cache->rest;

	cache->rest = 0;
	return detach(cache, heap, cache->chunk, size, TLSF_CHUNK);
}

/* The headers within the run stay those of cached blocks, so a second free is still refused. */
static TLSF_INLINE struct tlsf_block *detach_run(struct tlsf_cache *cache, struct tlsf_heap *heap)
{
	tlsf_off_t start = cache->open.start;
	size_t size = tlsf_distance(start, cache->open.end);

	cache->open.start = 0;
	cache->open.end = 0;
	if (cache->nr_runs)
		tlsf_copy_run(&cache->open, &TLSF_ELEMENT(cache->run, --cache->nr_runs));
	tlsf_absorbed(heap, tlsf_at(heap, start), size);
	return detach(cache, heap, start, size, TLSF_CACHED);
}

/* Frees what has been detached, which is NULL if that met corruption. */
static TLSF_INLINE bool release(struct tlsf_cache *cache, struct tlsf_heap *heap,
				struct tlsf_block *block)
{
	if (tlsf_unlikely(!block))
		tlsf_damaged(heap, TLSF_BAD_LINK);
	else if (tlsf_unlikely(tlsf_block_free(heap, block)))
		cache->room -= (ptrdiff_t)tlsf_size(block);
	else
		return true;
	cache->broken = true;
	return false;
}

static TLSF_INLINE bool eight_are_empty(const tlsf_link_t *bin)
{
	return !(bin[0] | bin[1] | bin[2] | bin[3] | bin[4] | bin[5] | bin[6] | bin[7]);
}

/* Moves the hand down to the next bin that has a block, or past eight that have none. */
static TLSF_INLINE void pass_empty_bins(struct tlsf_cache *cache)
{
	uint8_t hand = cache->hand ?: LAST_BIN + 1, last = hand > 8 ? hand - 8 : 0;
	const tlsf_link_t *bin = cache->bin + hand;

	if (eight_are_empty(cache->bin + last)) {
		cache->hand = last;
		return;
	}
	while (!*--bin && bin > cache->bin)
		;
	cache->hand = (uint8_t)(bin - cache->bin);
}

/*
 * Frees the runs, and then the chunk and the bins until the cache has @room. The
 * hand stays on a bin until it is empty. A bin that has swollen with blocks that
 * nobody wants is thus drained, while a busy one soon sends the hand on.
 */
static void spill(struct tlsf_cache *restrict cache, struct tlsf_heap *heap, size_t room,
		  int effort)
{
	while (effort > 0) {
		struct tlsf_block *block;

		if (cache->open.start) {
			block = detach_run(cache, heap);
		} else if (room_of(cache) >= (ptrdiff_t)room) {
			return;
		} else if (cache->rest) {
			block = detach_chunk(cache, heap);
		} else if (cache->bin[cache->hand]) {
			block = tlsf_cache_pop(cache, heap, &cache->bin[cache->hand], 0);
		} else {
			pass_empty_bins(cache);
			effort -= TLSF_SKIP_EFFORT;
			continue;
		}
		effort -= block ? effort_to_free(heap, block) : 0;
		if (!release(cache, heap, block))
			return;
	}
}

bool tlsf_cache_drain(struct tlsf_cache *cache, struct tlsf_heap *heap)
{
	set_limit(cache, heap, 0);
	spill(cache, heap, 0, TLSF_SPILL_EFFORT);
	set_limit(cache, heap, 0);
	return cache->claim && !cache->broken;
}

/*
 * Streaming starts when the cache overflows twice with no allocation between. If
 * allocations come between, the bins may do better, and much better if the frees
 * are so scattered that the runs are what has run out.
 */
static TLSF_INLINE void note_overflow(struct tlsf_cache *cache, struct tlsf_heap *heap)
{
	bool streamed = cache->streaming;
	size_t debit = cache->nr_runs == TLSF_CACHE_RUNS ? TLSF_SCATTERED_DEBIT : 1;

	if (cache->allocs == cache->allocs_seen)
		cache->streaming = TLSF_STREAM_CREDIT;
	else if (cache->streaming)
		cache->streaming -= (uint8_t)at_most(cache->streaming, debit);
	else
		cache->batch = 0;
	cache->allocs_seen = cache->allocs;
	if (streamed == !cache->streaming)
		set_limit(cache, heap, limit_of(cache));
}

/* A series of frees empties the bins too, as a large request may be next. */
static TLSF_INLINE enum tlsf_status make_room(struct tlsf_cache *cache, struct tlsf_heap *heap,
					      struct tlsf_block *block, int effort)
{
	size_t size = tlsf_size(block);
	struct tlsf_freed *freed = tlsf_freed(heap, tlsf_payload(block), size);
	size_t room = cache->streaming ? limit_of(cache) : limit_of(cache) / 8;
	enum tlsf_status status;

	if (tlsf_cache_join(cache, freed->at, tlsf_after(freed->at, freed->size))) {
		tlsf_write_cached(block, freed->keyed, 0);
		cache->room -= (ptrdiff_t)freed->size;
	} else {
		effort -= effort_to_free(heap, block);
		status = tlsf_block_free(heap, block);
		if (status)
			return status;
	}
	spill(cache, heap, room, effort);
	return TLSF_OK;
}

enum tlsf_status tlsf_cache_overflow(struct tlsf_cache *cache, const struct tlsf_cache_group *group,
				     struct tlsf_heap *heap, struct tlsf_block *block)
{
	size_t size = tlsf_size(block);
	bool keeps, has_room;

	renew_claim(cache, group, heap, size);
	keeps = tlsf_cache_keeps(cache, size);
	has_room = room_of(cache) >= (ptrdiff_t)(keeps ? size : 0);
	if (keeps && (cache->streaming || !has_room))
		note_overflow(cache, heap);
	if (has_room && !keeps)
		return tlsf_block_free(heap, block);
	if (!has_room || cache->floor || cache->open.start)
		return make_room(cache, heap, block, effort_for(group, TLSF_SPILL_EFFORT));
	tlsf_cache_put(cache, tlsf_freed(heap, tlsf_payload(block), size));
	return TLSF_OK;
}

/*
 * Takes a chunk of up to @most bytes, and gives its last @size. The chunk is a multiple
 * of that, so a load of one size leaves no hole that it cannot use. Without @any_hole it
 * passes over holes that would soon bring the cache back. Asking for all of @most would
 * speed up hand-offs, but blocks that are freed out of order then need nearly twice the room.
 */
static TLSF_INLINE struct tlsf_block *new_chunk(struct tlsf_cache *cache, struct tlsf_heap *heap,
						size_t size, size_t most, bool any_hole)
{
	size_t least = any_hole ? size : TLSF_AT_LEAST(at_most(most / 4, TLSF_GOOD_HOLE), size);
	struct tlsf_block *chunk = tlsf_block_alloc_run(heap, size, least, most);

	if (!chunk || tlsf_size(chunk) == size)
		return chunk;
	tlsf_set_state(heap, chunk, tlsf_size(chunk), TLSF_CHUNK);
	cache->chunk = (tlsf_link_t)tlsf_offset(heap, chunk);
	cache->rest = (ptrdiff_t)tlsf_size(chunk);
	cache->room -= cache->rest;
	return tlsf_cache_carve(cache, heap, size);
}

/*
 * Chunks double with each refill, and start again from nothing once the bins overflow.
 * They leave most of the free space to other caches, however little that is.
 */
static TLSF_INLINE struct tlsf_block *alloc_with_chunk(struct tlsf_cache *cache,
						       const struct tlsf_cache_group *group,
						       struct tlsf_heap *heap, size_t size)
{
	bool any_hole = group->frugal || group->exact;
	size_t most =
		at_most(at_most(cache->batch, limit_of(cache)), (heap->usable - heap->used) / 8);
	int effort = effort_for(group, TLSF_REFILL_EFFORT);

	cache->batch = (uint32_t)at_most(2 * cache->batch + TLSF_CHUNK_STEP, TLSF_CHUNK_MAX);
	if (most >= 2 * size && cache->rest) {
		struct tlsf_block *old = detach_chunk(cache, heap);

		effort -= old ? effort_to_free(heap, old) : 0;
		release(cache, heap, old);
	}
	if (cache->open.start || room_of(cache) < 0)
		spill(cache, heap, 0, effort);
	if (most < 2 * size || room_of(cache) < (ptrdiff_t)(2 * size))
		return NULL;
	return new_chunk(cache, heap, size, at_most(most, (size_t)room_of(cache)) + size, any_hole);
}

static TLSF_INLINE bool top_is_sealed(const struct tlsf_cache *cache, const struct tlsf_heap *heap,
				      uint8_t bin)
{
	tlsf_link_t next;
	size_t size;

	return !cache->bin[bin] ||
	       tlsf_read_cached(heap, tlsf_at(heap, cache->bin[bin]), &size, &next);
}

/* The first bin above @bin that has a block, or 0. The array has room to look past the last. */
static TLSF_INLINE uint8_t bin_above(const struct tlsf_cache *cache, uint8_t bin)
{
	uint8_t last = tlsf_bin_of(at_most(tlsf_cache_held(cache), TLSF_CACHE_MAX_BLOCK));
	const tlsf_link_t *at = cache->bin + bin + 1;

	for (; at <= cache->bin + last; at += 8) {
		if (eight_are_empty(at))
			continue;
		while (!*at)
			at++;
		return (uint8_t)(at - cache->bin);
	}
	return 0;
}

/* For a heap that has no free block of @size: frees one, if the cache has it. */
static TLSF_OUTLINE void scavenge(struct tlsf_cache *cache, struct tlsf_heap *heap, size_t size)
{
	uint8_t bin;

	if ((size_t)cache->rest >= size) {
		release(cache, heap, detach_chunk(cache, heap));
	} else if (tlsf_distance(cache->open.start, cache->open.end) >= size) {
		release(cache, heap, detach_run(cache, heap));
	} else if (size <= at_most(tlsf_cache_held(cache), TLSF_CACHE_MAX_BLOCK)) {
		bin = bin_above(cache, tlsf_bin_of(size));
		if (bin)
			release(cache, heap, tlsf_cache_pop(cache, heap, &cache->bin[bin], 0));
	}
}

struct tlsf_block *tlsf_cache_refill(struct tlsf_cache *cache, const struct tlsf_cache_group *group,
				     struct tlsf_heap *heap, size_t request, size_t align)
{
	size_t size, padding = align > TLSF_GRAIN ? align - TLSF_GRAIN : 0;
	uint8_t bin = tlsf_bin_for(request);
	struct tlsf_block *block = NULL;

	if (tlsf_unlikely(!top_is_sealed(cache, heap, bin))) {
		release(cache, heap, NULL);
		return NULL;
	}
	if (cache->streaming && cache->open.start && !--cache->streaming)
		set_limit(cache, heap, limit_of(cache));
	cache->allocs_seen = cache->allocs - 1;
	size = tlsf_cache_new_size(cache, bin, request);
	/* A call that may fail is the longest, so it leaves the claim to the next. */
	if (tlsf_unlikely(!tlsf_has_block(heap, size + padding))) {
		size = tlsf_size_for(request);
		scavenge(cache, heap, size + padding);
	} else {
		renew_claim(cache, group, heap, 0);
		block = padding ? NULL : alloc_with_chunk(cache, group, heap, size);
	}
	return block ?: tlsf_block_alloc_aligned(heap, size, align);
}

/* Counts the block at @at off @left, and gives its link and its size. */
static bool count_off(const struct tlsf_heap *heap, tlsf_off_t at, size_t *left, size_t *size,
		      tlsf_link_t *next)
{
	if (!tlsf_read_cached(heap, tlsf_at(heap, at), size, next) || *size > *left)
		return false;
	*left -= *size;
	return true;
}

static bool run_intact(const struct tlsf_heap *heap, const struct tlsf_run *run, size_t *left)
{
	tlsf_link_t next;
	size_t size;

	for (tlsf_off_t at = run->start; at != run->end; at = tlsf_after(at, size)) {
		if (!count_off(heap, at, left, &size, &next))
			return false;
	}
	return true;
}

bool tlsf_cache_intact(const struct tlsf_cache *cache, const struct tlsf_heap *heap)
{
	size_t size, left = tlsf_cache_held(cache) - (size_t)cache->rest;

	for (size_t bin = 0; bin <= LAST_BIN; bin++) {
		for (tlsf_link_t at = cache->bin[bin]; at;) {
			if (!count_off(heap, at, &left, &size, &at))
				return false;
		}
	}
	for (size_t i = 0; i < cache->nr_runs; i++) {
		if (!run_intact(heap, &cache->run[i], &left))
			return false;
	}
	return run_intact(heap, &cache->open, &left) && !left;
}

// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Moving blocks between a cache's bins and the heap, a bounded number at a time. */
#include "tlsf_cache.h"

#undef tlsf_cache_init

#define TLSF_REFILL_ORDER	5	/* a refill takes up to 32 blocks, */
#define TLSF_REFILL_BYTES	4096	/* or about this many bytes */
#define TLSF_MOVE_BLOCKS	24	/* blocks that go between two caches at a time */
#define TLSF_ALIGNED_DEPTH	6	/* blocks of a bin that an aligned request tries */

/* A spill goes on until it has spent its effort. A unit is about ten instructions. */
#define TLSF_SPILL_EFFORT	34
#define TLSF_GIVE_EFFORT	12
#define TLSF_MERGE_EFFORT	5
#define TLSF_JOIN_EFFORT	2
#define TLSF_SKIP_EFFORT	8	/* for passing */
#define TLSF_SPILL_SKIPS	16	/* this many empty bins */

/* Sizes under the least block's lead tlsf_bin_above() to that block's bin. */
#define LEAST_BIN	(TLSF_MIN_BLOCK / TLSF_GRAIN)
#define TOP(n)		((n) > 1024 ? 10 : (n) > 512 ? 9 : (n) > 256 ? 8 : 7)
#define BIN(n)		((n) < LEAST_BIN ? LEAST_BIN - 1 : \
			 (n) <= TLSF_EXACT_GRAINS ? (uint8_t)(n) : \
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

/* The least size in the bin at or above @size. */
static TLSF_INLINE size_t round_to_bin(size_t size)
{
	size_t step, grains = size / TLSF_GRAIN - 1;

	if (grains < TLSF_EXACT_GRAINS)
		return size;
	step = (size_t)1 << (tlsf_top_bit(grains) - 4);
	return (((grains + step - 1) & -step) + 1) * TLSF_GRAIN;
}

size_t tlsf_cache_block_size(size_t request)
{
	return round_to_bin(tlsf_size_for(request));
}

/*
 * Many programs repeat a few sizes, and rounding those only makes a hit a little
 * quicker. A block in the bin below that was too small shows that sizes do vary.
 */
static TLSF_INLINE bool wants_rounding(const struct tlsf_cache *cache, size_t size, size_t above)
{
	return above > TLSF_EXACT_GRAINS && cache->limit && tlsf_cache_keeps(cache, size) &&
	       (cache->rounds || cache->bin[above - 1]);
}

bool tlsf_cache_intact(const struct tlsf_cache *cache, const struct tlsf_heap *heap)
{
	size_t size, left = tlsf_cache_held(cache);

	for (size_t bin = 0; bin < TLSF_CACHE_BINS; bin++) {
		for (tlsf_link_t at = cache->bin[bin]; at; left -= size) {
			if (!tlsf_read_cached(heap, tlsf_at(heap, at), &size, &at) || size > left)
				return false;
		}
	}
	return !left;
}

/* Cuts @run into blocks of @size, and caches them all but the first @kept bytes. */
static TLSF_INLINE void stock(struct tlsf_cache *cache, const struct tlsf_heap *heap, size_t bin,
			      struct tlsf_block *run, size_t size, size_t kept)
{
	struct tlsf_block *first = tlsf_beyond(run, kept);
	struct tlsf_block *block = tlsf_beyond(run, tlsf_size(run));
	size_t keyed = tlsf_keyed(heap, size);
	tlsf_off_t at = tlsf_offset(heap, block);
	tlsf_link_t top = cache->bin[bin];

	cache->room -= (ptrdiff_t)(tlsf_size(run) - kept);
	do {
		block = tlsf_beyond(block, -size);
		at = tlsf_after(at, -size);
		tlsf_write_size(block, size);
		tlsf_write_cached(block, keyed, top);
		top = (tlsf_link_t)at;
	} while (block != first);
	cache->bin[bin] = top;
}

/* Small holes are used up first, so a batch may need a second run. */
static TLSF_OUTLINE void stock_more(struct tlsf_cache *cache, struct tlsf_heap *heap, size_t size,
				    size_t want)
{
	struct tlsf_block *run = tlsf_block_alloc_run(heap, size, want);

	if (run)
		stock(cache, heap, tlsf_bin_below(size), run, size, 0);
}

/* A bin's refills start at one block and double, so that a rare size wastes nothing. */
static TLSF_INLINE struct tlsf_block *take_batch(struct tlsf_cache *cache, struct tlsf_heap *heap,
						 size_t size)
{
	size_t got, bin = tlsf_bin_below(size), want = size << cache->batch[bin];
	struct tlsf_block *block;

	if (cache->room < (ptrdiff_t)want || !tlsf_cache_keeps(cache, size))
		return tlsf_block_alloc(heap, size);
	if (cache->batch[bin] < TLSF_REFILL_ORDER && want < TLSF_REFILL_BYTES)
		cache->batch[bin]++;
	block = tlsf_block_alloc_run(heap, size, want);
	if (!block)
		return NULL;
	got = tlsf_size(block);
	if (got > size) {
		stock(cache, heap, bin, block, size, size);
		tlsf_write_used(heap, block, size, false, 0);
	}
	if (got < want / 2)
		stock_more(cache, heap, size, want / 2);
	return block;
}

struct tlsf_block *tlsf_cache_refill(struct tlsf_cache *restrict cache,
				     struct tlsf_heap *restrict heap, size_t request)
{
	size_t size = tlsf_size_for(request), above = tlsf_bin_above(request);
	size_t taken = wants_rounding(cache, size, above) ? round_to_bin(size) : size;
	struct tlsf_block *block;

	/* A hit has failed, so a block there has a broken seal. */
	if (tlsf_unlikely(cache->bin[above])) {
		tlsf_damaged(heap, TLSF_BAD_LINK);
		return NULL;
	}
	block = take_batch(cache, heap, taken);
	return block || taken == size ? block : tlsf_block_alloc(heap, size);
}

size_t tlsf_round_if_roomy(const struct tlsf_heap *heap, size_t size, size_t align)
{
	return tlsf_size_if_roomy(heap, size, round_to_bin(size), align);
}

struct tlsf_block *tlsf_cache_refill_aligned(struct tlsf_cache *cache, struct tlsf_heap *heap,
					     size_t request, size_t align)
{
	size_t size = tlsf_size_for(request);

	cache->aligned = true;
	if (wants_rounding(cache, size, tlsf_bin_above(request)))
		size = tlsf_round_if_roomy(heap, size, align);
	return tlsf_block_alloc_aligned(heap, size, align);
}

struct tlsf_block *tlsf_cache_pop_aligned(struct tlsf_cache *restrict cache,
					  const struct tlsf_heap *restrict heap, size_t request,
					  size_t align)
{
	size_t size, bin = tlsf_bin_serving(cache, heap, request);
	struct tlsf_block *block, *above = NULL;
	tlsf_link_t at = cache->bin[bin];

	for (unsigned int i = 0; at && i < TLSF_ALIGNED_DEPTH; i++, above = block) {
		block = tlsf_at(heap, at);
		if (!tlsf_read_cached(heap, block, &size, &at))
			break;
		if ((uintptr_t)tlsf_payload(block) & (align - 1) || size - TLSF_HEADER < request)
			continue;
		if (above)
			tlsf_write_cached(above, tlsf_keyed(heap, tlsf_size(above)), at);
		else
			cache->bin[bin] = at;
		cache->room += (ptrdiff_t)size;
		tlsf_set_state(heap, block, size, tlsf_aligned_state(align));
		return block;
	}
	return NULL;
}

/* Moves the hand on by a few empty bins. */
static TLSF_INLINE void pass_empty_bins(struct tlsf_cache *cache)
{
	size_t hand = cache->hand ? cache->hand : TLSF_CACHE_BINS;
	size_t last = hand > TLSF_SPILL_SKIPS ? hand - TLSF_SPILL_SKIPS : 0;

	while (--hand > last && !cache->bin[hand])
		;
	cache->hand = (uint8_t)hand;
}

/* Moves the top of @bin to another cache, up to @most bytes, which it has room for. */
static void move(struct tlsf_cache *restrict from, struct tlsf_cache *restrict to,
		 const struct tlsf_heap *restrict heap, size_t bin, ptrdiff_t most)
{
	tlsf_link_t next, first = from->bin[bin], at = first;
	struct tlsf_block *last = NULL;
	ptrdiff_t room = most;
	size_t size;

	for (unsigned int i = TLSF_MOVE_BLOCKS; at && i; i--, at = next) {
		if (!tlsf_read_cached(heap, tlsf_at(heap, at), &size, &next) ||
		    room < (ptrdiff_t)size)
			break;
		room -= (ptrdiff_t)size;
		last = tlsf_at(heap, at);
	}
	if (!last)
		return;
	tlsf_write_cached(last, tlsf_keyed(heap, tlsf_size(last)), to->bin[bin]);
	to->bin[bin] = first;
	from->bin[bin] = at;
	from->room += most - room;
	to->room -= most - room;
}

struct tlsf_block *tlsf_cache_draw(struct tlsf_cache *cache, struct tlsf_cache *depot,
				   const struct tlsf_heap *heap, size_t request)
{
	size_t bin = tlsf_bin_above(request);
	struct tlsf_block *block = tlsf_cache_pop(depot, heap, bin);

	/* Filling the cache up would have the next free make room again. */
	if (block)
		move(depot, cache, heap, bin, cache->room / 8);
	return block;
}

bool tlsf_cache_deposit(struct tlsf_cache *cache, struct tlsf_cache *depot,
			const struct tlsf_heap *heap, struct tlsf_block *block)
{
	if (!tlsf_cache_put(depot, heap, tlsf_payload(block), tlsf_size(block)))
		return false;
	if (!cache->bin[cache->hand])
		pass_empty_bins(cache);
	move(cache, depot, heap, cache->hand, depot->room);
	return true;
}

/* What lies behind a broken seal cannot be reached: it stays used, and the cache goes on. */
static enum tlsf_status abandon(struct tlsf_cache *cache, struct tlsf_heap *heap)
{
	tlsf_cache_init(cache, heap);
	return tlsf_damaged(heap, TLSF_BAD_LINK);
}

/*
 * Blocks that were made or freed one after another often touch. Takes those
 * at the top of @bin that continue @run, while there is @effort, and gives the whole.
 */
static TLSF_INLINE struct tlsf_block *join(struct tlsf_cache *cache, struct tlsf_heap *heap,
					   size_t bin, struct tlsf_block *run, int *effort)
{
	size_t size, length = tlsf_size(run), first = length;
	tlsf_link_t next, at = cache->bin[bin];

	for (; at && *effort >= TLSF_JOIN_EFFORT; at = next, *effort -= TLSF_JOIN_EFFORT) {
		struct tlsf_block *block = tlsf_at(heap, at);

		if (!tlsf_read_cached(heap, block, &size, &next))
			break;
		if (block == tlsf_beyond(run, length)) {
			tlsf_wipe(block);
		} else if (run == tlsf_beyond(block, size)) {
			tlsf_wipe(run);
			run = block;
		} else {
			break;
		}
		length += size;
	}
	if (length == first)
		return run;
	cache->bin[bin] = at;
	cache->room += (ptrdiff_t)(length - first);
	tlsf_change_size(run, length - tlsf_size(run));
	tlsf_absorbed(heap, run, length);
	return run;
}

/* What freeing @block will cost, which goes by the neighbours that it merges with. */
static TLSF_INLINE int effort_to_give(const struct tlsf_heap *heap, const struct tlsf_block *block)
{
	return TLSF_GIVE_EFFORT +
	       TLSF_MERGE_EFFORT * (tlsf_follows_free(block) + tlsf_might_grow(heap, block));
}

/*
 * The hand stays on a bin until it is empty. A bin that has swollen with blocks
 * that nobody wants is thus drained, while a busy one soon sends the hand on.
 */
static enum tlsf_status spill(struct tlsf_cache *restrict cache, struct tlsf_heap *heap, int effort)
{
	enum tlsf_status status = TLSF_OK;

	while (effort > 0 && !status) {
		struct tlsf_block *block = tlsf_cache_pop(cache, heap, cache->hand);

		if (block) {
			cache->batch[cache->hand] = 0;
			block = join(cache, heap, cache->hand, block, &effort);
			effort -= effort_to_give(heap, block);
			status = tlsf_block_free(heap, block);
		} else if (cache->bin[cache->hand]) {
			status = abandon(cache, heap);
		} else if (tlsf_cache_held(cache)) {
			pass_empty_bins(cache);
			effort -= TLSF_SKIP_EFFORT;
		} else {
			break;
		}
	}
	return status;
}

enum tlsf_status tlsf_cache_spill(struct tlsf_cache *cache, struct tlsf_heap *heap)
{
	return spill(cache, heap, TLSF_SPILL_EFFORT);
}

enum tlsf_status tlsf_cache_evict(struct tlsf_cache *cache, struct tlsf_heap *heap,
				  struct tlsf_block *block)
{
	size_t size = tlsf_size(block);
	int effort = TLSF_SPILL_EFFORT - effort_to_give(heap, block);
	enum tlsf_status status = tlsf_block_free(heap, block);

	if (status || (cache->room >= 0 && tlsf_too_large_for(cache, size)))
		return status;
	return spill(cache, heap, effort);
}

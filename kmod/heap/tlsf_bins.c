// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Moving blocks between a cache's bins and the heap, a bounded number at a time. */
#include "tlsf_cache.h"

#define TLSF_REFILL_ORDER	4	/* a refill takes up to 16 blocks, */
#define TLSF_REFILL_BYTES	4096	/* about this many bytes, */
#define TLSF_REFILL_RUNS	3	/* from this many free blocks */
#define TLSF_SPILL_STEPS	7	/* a spill frees this many blocks; */
#define TLSF_SPILL_SKIPS	12	/* passing this many empty bins counts as one */
#define TLSF_ALIGNED_DEPTH	6	/* blocks of a bin that an aligned request tries */

/* The least block size in bin @n, in grains. One grain is for the header. */
#define GRAINS(n) (1 + (((n) % 16 + 16U * ((n) >= 16)) << ((n) / 16 - ((n) >= 16))))

/* Requests under the least block size look up a bin that leads to that size's. */
#define LEAST_BIN (TLSF_MIN_BLOCK / TLSF_GRAIN - 1)
#define BIN(n) [GRAINS(n) ... GRAINS((n) + 1) - 1] = TLSF_AT_LEAST(n, LEAST_BIN - 1)
#define BIN4(n) BIN(n), BIN((n) + 1), BIN((n) + 2), BIN((n) + 3)
#define BIN16(n) BIN4(n), BIN4((n) + 4), BIN4((n) + 8), BIN4((n) + 12)

const uint8_t tlsf_bins[] = {
	BIN16(0), BIN16(16), BIN16(32), BIN16(48), BIN16(64), BIN16(80), BIN16(96),
	[GRAINS(112)] = 112,
};

_Static_assert(sizeof(tlsf_bins) == TLSF_CACHE_MAX_BLOCK / TLSF_GRAIN + 1, "a bin for each size");

static size_t bin_size(size_t bin)
{
	return GRAINS(bin) * TLSF_GRAIN;
}

size_t tlsf_cache_block_size(size_t request)
{
	return bin_size(tlsf_bin_for(request));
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
	tlsf_off_t start = tlsf_after(tlsf_offset(heap, run), kept);
	tlsf_off_t at = tlsf_after(tlsf_offset(heap, run), tlsf_size(run));
	tlsf_link_t top = cache->bin[bin];

	cache->room -= (ptrdiff_t)tlsf_distance(start, at);
	while (at != start) {
		at = tlsf_after(at, -size);
		tlsf_write_used(heap, tlsf_at(heap, at), size, false, 0);
		tlsf_write_cached(heap, tlsf_at(heap, at), size, top);
		top = (tlsf_link_t)at;
	}
	cache->bin[bin] = top;
}

/* A bin's refills start at one block and double, so that a rare size wastes nothing. */
static size_t refill_bytes(struct tlsf_cache *cache, size_t bin, size_t size)
{
	size_t bytes = size << cache->batch[bin];

	if (cache->room < (ptrdiff_t)bytes)
		return size;
	if (cache->batch[bin] < TLSF_REFILL_ORDER && bytes < TLSF_REFILL_BYTES)
		cache->batch[bin]++;
	return bytes;
}

struct tlsf_block *tlsf_cache_refill(struct tlsf_cache *restrict cache,
				     struct tlsf_heap *restrict heap, size_t request)
{
	size_t bin = tlsf_bin_for(request), size = bin_size(bin), want, got;
	struct tlsf_block *block, *run;

	if (tlsf_unlikely(cache->bin[bin])) {
		/* The hit refused its top block, or another caller has filled the bin since. */
		block = tlsf_cache_pop(cache, heap, bin);
		if (!block)
			tlsf_damaged(heap, TLSF_BAD_LINK);
		return block;
	}
	if (cache->limit < size)
		return tlsf_take(heap, tlsf_size_for(request));
	want = refill_bytes(cache, bin, size);
	block = tlsf_take_run(heap, size, want);
	if (!block)
		return tlsf_take(heap, tlsf_size_for(request));
	got = tlsf_size(block);
	if (got > size) {
		stock(cache, heap, bin, block, size, size);
		tlsf_write_used(heap, block, size, false, 0);
	}
	for (unsigned int i = 1; i < TLSF_REFILL_RUNS && got <= want / 2; i++) {
		run = tlsf_take_run(heap, size, want / 2);
		if (!run)
			break;
		got += tlsf_size(run);
		stock(cache, heap, bin, run, size, 0);
	}
	return block;
}

struct tlsf_block *tlsf_cache_take_aligned(struct tlsf_cache *cache, struct tlsf_heap *heap,
					   size_t request, size_t align)
{
	size_t size = tlsf_cache_block_size(request);
	struct tlsf_block *block = NULL;

	if (cache->limit >= size)
		block = tlsf_take_aligned(heap, size, align);
	return block ? block : tlsf_take_aligned(heap, tlsf_size_for(request), align);
}

struct tlsf_block *tlsf_cache_hit_aligned(struct tlsf_cache *restrict cache,
					  const struct tlsf_heap *restrict heap, size_t request,
					  size_t align)
{
	size_t size, bin = tlsf_bin_for(request);
	struct tlsf_block *block, *above = NULL;
	tlsf_link_t at = cache->bin[bin];

	for (unsigned int i = 0; at && i < TLSF_ALIGNED_DEPTH; i++, above = block) {
		block = tlsf_at(heap, at);
		if (!tlsf_read_cached(heap, block, &size, &at))
			break;
		if (tlsf_padding(block, align))
			continue;
		if (above)
			tlsf_write_cached(heap, above, tlsf_size(above), at);
		else
			cache->bin[bin] = at;
		cache->room += (ptrdiff_t)size;
		tlsf_set_state(heap, block, size, tlsf_aligned_state(align));
		return block;
	}
	return NULL;
}

static void pass_empty_bins(struct tlsf_cache *cache)
{
	size_t hand = cache->hand;

	for (unsigned int i = 0; i < TLSF_SPILL_SKIPS && !cache->bin[hand]; i++)
		hand = hand ? hand - 1 : TLSF_CACHE_BINS - 1;
	cache->hand = (uint8_t)hand;
}

/* What lies behind a broken seal cannot be reached: it stays used, and the cache goes on. */
static enum tlsf_status abandon(struct tlsf_cache *cache, struct tlsf_heap *heap)
{
	tlsf_cache_init(cache, heap);
	return tlsf_damaged(heap, TLSF_BAD_LINK);
}

/*
 * The hand stays on a bin until it is empty. A bin that has swollen with blocks
 * that nobody wants is thus drained, while a busy one soon sends the hand on.
 */
enum tlsf_status tlsf_cache_spill(struct tlsf_cache *restrict cache, struct tlsf_heap *heap)
{
	enum tlsf_status status = TLSF_OK;

	for (unsigned int i = 0; i < TLSF_SPILL_STEPS && !status && tlsf_cache_held(cache); i++) {
		struct tlsf_block *block;

		if (!cache->bin[cache->hand]) {
			pass_empty_bins(cache);
			continue;
		}
		block = tlsf_cache_pop(cache, heap, cache->hand);
		status = block ? tlsf_give(heap, block) : abandon(cache, heap);
	}
	return status;
}

enum tlsf_status tlsf_cache_overflow(struct tlsf_cache *cache, struct tlsf_heap *heap,
				     struct tlsf_block *block)
{
	enum tlsf_status status;

	/* The limit may have just been raised. */
	if (tlsf_cache_put(cache, heap, block, tlsf_size(block)))
		return TLSF_OK;
	status = tlsf_cache_spill(cache, heap);
	return status ? status : tlsf_give(heap, block);
}

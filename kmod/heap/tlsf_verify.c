// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * The verifier. It walks the regions, then the lists, and compares what the
 * two walks saw. Each link is checked to be returned before it is followed, so
 * no list can lead it in a circle.
 */
#include "tlsf_index.h"
#include "tlsf_walk.h"

/* Whether the header and links of a block at @at can be read. */
static bool readable(const struct tlsf_heap *heap, tlsf_off_t at)
{
	tlsf_off_t first = tlsf_first_region(heap);
	tlsf_link_t link;
	tlsf_word_t tag;

	if (at != (ptrdiff_t)at || !tlsf_within(heap, at) || (uintptr_t)tlsf_at(heap, at) % 8)
		return false;
	if (TLSF_PEEK_IS_SAFE)
		return TLSF_PEEK(tag, &tlsf_at(heap, at)->tag) &&
		       TLSF_PEEK(link, &tlsf_at(heap, at)->prev);
	while (first && !tlsf_below(heap, at, first)) {
		const struct tlsf_region *region = tlsf_region_at(heap, first);

		if (!tlsf_region_ok(region))
			break;
		if (tlsf_below(heap, at, region->end))
			return tlsf_distance(at, region->end) >= TLSF_MIN_BLOCK;
		first = region->next;
	}
	return false;
}

static bool next_returns(const struct tlsf_heap *heap, tlsf_link_t next, tlsf_off_t at)
{
	return !next || (readable(heap, next) && tlsf_at(heap, next)->prev == at);
}

static bool prev_returns(const struct tlsf_heap *heap, tlsf_link_t prev, tlsf_off_t at)
{
	if (tlsf_is_head_link(prev))
		return prev > 0 && prev < tlsf_head_link(TLSF_LISTS) &&
		       heap->head[tlsf_head_list(prev)] == at;
	return readable(heap, prev) && tlsf_at(heap, prev)->next == at;
}

static enum tlsf_status check_links(const struct tlsf_heap *heap, tlsf_off_t at)
{
	const struct tlsf_block *block = tlsf_at(heap, at);

	if (!next_returns(heap, block->next, at) || !prev_returns(heap, block->prev, at))
		return TLSF_BAD_LINK;
	return tlsf_listed_ok(block) ? TLSF_OK : TLSF_BAD_TAG;
}

/* Checks the block in hand, of @size, against the one after it. */
static enum tlsf_status check_neighbours(const struct tlsf_heap *heap,
					 const struct tlsf_verifier *verifier, size_t size)
{
	tlsf_off_t end = tlsf_after(verifier->at, size);
	bool is_free = verifier->walk.block.state == TLSF_BLOCK_FREE;

	if (end == heap->remainder)
		return is_free ? TLSF_UNMERGED : TLSF_OK;
	if (is_free && tlsf_is_free(tlsf_at(heap, end)))
		return TLSF_UNMERGED;
	return is_free == tlsf_follows_free(tlsf_at(heap, end)) ? TLSF_OK : TLSF_BAD_FLAG;
}

static enum tlsf_status check_block(const struct tlsf_heap *heap, struct tlsf_verifier *verifier,
				    size_t size)
{
	const struct tlsf_block *block = tlsf_at(heap, verifier->at);
	enum tlsf_status status = check_neighbours(heap, verifier, size);

	if (verifier->at == heap->remainder) {
		verifier->saw_remainder = true;
		return status;
	}
	if (verifier->at == verifier->walk.region && tlsf_follows_free(block))
		return TLSF_BAD_FLAG;
	if (status || !tlsf_is_free(block))
		return status;
	if (*tlsf_footer_before(tlsf_beyond(block, size)) != block->size)
		return TLSF_BAD_FOOTER;
	if (!tlsf_is_listed(block))
		return tlsf_free_ok(block) ? TLSF_OK : TLSF_BAD_TAG;
	verifier->unmatched += (size_t)verifier->at;
	return check_links(heap, verifier->at);
}

static enum tlsf_status check_region_end(const struct tlsf_heap *heap,
					 struct tlsf_verifier *verifier)
{
	verifier->capacity += TLSF_REGION_OVERHEAD;
	if (!verifier->walk.region && heap->span != tlsf_span_to(heap, verifier->at))
		return TLSF_BAD_REGION;
	return TLSF_OK;
}

/* Counts a block that is garbage, and checks the seal of one that is cached. */
static bool state_holds(const struct tlsf_heap *heap, struct tlsf_verifier *verifier)
{
	const struct tlsf_block_info *info = &verifier->walk.block;
	tlsf_link_t next;
	size_t size;

	if (info->state == TLSF_BLOCK_GARBAGE)
		verifier->garbage += info->size;
	return info->state != TLSF_BLOCK_CACHED ||
	       tlsf_state(heap, tlsf_at(heap, verifier->at)) == TLSF_CHUNK ||
	       tlsf_read_cached(heap, tlsf_at(heap, verifier->at), &size, &next);
}

static enum tlsf_status step_regions(struct tlsf_heap *heap, struct tlsf_verifier *verifier)
{
	const struct tlsf_block_info *info = &verifier->walk.block;
	bool follows = info->size && tlsf_after(verifier->at, info->size) == heap->cursor;
	enum tlsf_status status = tlsf_walk_step(heap, &verifier->walk);

	verifier->before = follows ? verifier->at : 0;
	verifier->at = verifier->walk.at;
	if (status)
		return status;
	if (!info->size)
		return check_region_end(heap, verifier);
	verifier->usable += info->size;
	if (info->state != TLSF_BLOCK_FREE)
		verifier->used += info->size;
	if (!verifier->unlocked_states && !state_holds(heap, verifier))
		return TLSF_BAD_LINK;
	return check_block(heap, verifier, info->size);
}

static enum tlsf_status check_listed(const struct tlsf_heap *heap, struct tlsf_verifier *verifier)
{
	const struct tlsf_block *block = tlsf_at(heap, verifier->at);

	if (!readable(heap, verifier->at))
		return TLSF_BAD_LINK;
	if (!tlsf_is_free(block) || !tlsf_is_listed(block))
		return TLSF_NOT_FREE;
	if (tlsf_list_of(tlsf_free_size(block)) != verifier->list)
		return TLSF_WRONG_LIST;
	if (!verifier->before && block->prev != tlsf_head_link(verifier->list))
		return TLSF_BAD_LINK;
	verifier->unmatched -= (size_t)verifier->at;
	return check_links(heap, verifier->at);
}

/* Checks one word of the bitmap, and the summary, against the heads. */
static bool bit_agrees(const struct tlsf_heap *heap, size_t list)
{
	size_t word = list / TLSF_LONG_BITS;
	unsigned long bits = heap->map[word] >> list % TLSF_LONG_BITS;
	unsigned long words = tlsf_summary(heap) >> word;

	if (list == TLSF_LISTS - 1 && (bits | words) > 1)
		return false;
	return (bits & 1) == (heap->head[list] != 0) &&
	       (!word || (words & 1) == (heap->map[word] != 0));
}

static enum tlsf_status check_totals(const struct tlsf_heap *heap,
				     const struct tlsf_verifier *verifier)
{
	if (!verifier->saw_remainder && (heap->remainder || heap->remainder_end))
		return TLSF_BAD_TAIL;
	if (verifier->unmatched)
		return TLSF_UNLISTED;
	if (verifier->usable != heap->usable || verifier->used != heap->used ||
	    verifier->usable + verifier->capacity != heap->capacity ||
	    verifier->garbage != heap->garbage || heap->peak < heap->used)
		return TLSF_BAD_COUNTER;
	return TLSF_OK;
}

/* On a heap that changes, only each list's first block can be found. */
static enum tlsf_status step_lists(const struct tlsf_heap *heap, struct tlsf_verifier *verifier)
{
	verifier->before = verifier->changed ? 0 : verifier->at;
	verifier->at = verifier->before ? tlsf_at(heap, verifier->before)->next : 0;
	if (verifier->at)
		return check_listed(heap, verifier);
	verifier->before = 0;
	if (++verifier->list == TLSF_LISTS) {
		verifier->done = true;
		return verifier->changed ? TLSF_OK : check_totals(heap, verifier);
	}
	if (!bit_agrees(heap, verifier->list))
		return TLSF_BAD_BITMAP;
	verifier->at = heap->head[verifier->list];
	return verifier->at ? check_listed(heap, verifier) : TLSF_OK;
}

void tlsf_verify_start(struct tlsf_heap *heap, struct tlsf_verifier *verifier)
{
	tlsf_clear(verifier, sizeof(*verifier));
	verifier->list = (size_t)-1;
	tlsf_walk_start(heap, &verifier->walk);
}

enum tlsf_status tlsf_verify_step(struct tlsf_heap *heap, struct tlsf_verifier *verifier)
{
	if (verifier->walk.region)
		return step_regions(heap, verifier);
	if (!verifier->on_lists) {
		verifier->on_lists = true;
		verifier->at = 0;
	}
	return step_lists(heap, verifier);
}

static void copy_header(const struct tlsf_heap *heap, tlsf_off_t at, tlsf_word_t *words)
{
	words[0] = at ? tlsf_at(heap, at)->tag : 0;
	words[1] = at ? tlsf_at(heap, at)->size : 0;
}

void tlsf_verify_report(const struct tlsf_heap *heap, const struct tlsf_verifier *verifier,
			enum tlsf_status status, struct tlsf_fault *fault)
{
	tlsf_off_t next = 0, at = status ? verifier->at : 0;
	bool in_region = at && !verifier->on_lists;

	fault->reason = status;
	fault->place = at ? tlsf_at(heap, at) : NULL;
	fault->list = verifier->list < TLSF_LISTS ? (int)verifier->list : -1;
	if (in_region && status > TLSF_BAD_TAG && status != TLSF_BAD_TAIL)
		next = tlsf_after(at, verifier->walk.block.size);
	copy_header(heap, at ? verifier->before : 0, fault->header[0]);
	copy_header(heap, in_region || readable(heap, at) ? at : 0, fault->header[1]);
	copy_header(heap, next == heap->remainder ? 0 : next, fault->header[2]);
}

enum tlsf_status tlsf_heap_verify(struct tlsf_heap *heap, struct tlsf_fault *fault)
{
	struct tlsf_verifier verifier;
	enum tlsf_status status;

	tlsf_verify_start(heap, &verifier);
	do {
		status = tlsf_verify_step(heap, &verifier);
	} while (!status && !verifier.done);
	if (fault)
		tlsf_verify_report(heap, &verifier, status, fault);
	return status;
}

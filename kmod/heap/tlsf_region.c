// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* A heap's life, and the regions that it is made of. */
#include "tlsf_alloc.h"
#include "tlsf_region.h"

#undef tlsf_heap_init

const char TLSF_SETTINGS = 1;

/*
 * Tells apart heaps made one after another in the same memory. Threads that
 * race for it have different heaps, whose addresses go into the key as well.
 */
static uint32_t generation;

static uint32_t mix(uint32_t state, unsigned long input)
{
	state += (uint32_t)input + (uint32_t)(input >> 16 >> 16);
	for (unsigned int round = 0; round < 6; round++) {
		state += 0x9e3779b9;
		state ^= state << 13;
		state ^= state >> 17;
		state ^= state << 5;
	}
	return state;
}

/* Keys stay far from 0, where free headers and small integers would look like states. */
static void draw_key(struct tlsf_heap *heap, unsigned long entropy)
{
	heap->key = mix(heap->key, entropy) / 2 + (1U << 30);
}

void tlsf_heap_forget(struct tlsf_heap *heap)
{
	tlsf_count_t peak = heap->peak;
	uint32_t failures = heap->failures;
	uintptr_t base = heap->base;
	uint32_t key = heap->key;

	tlsf_clear(heap, sizeof(*heap));
	heap->base = base;
	heap->peak = peak;
	heap->failures = failures;
	heap->key = mix(key, (uintptr_t)heap);
	draw_key(heap, ++generation);
}

void tlsf_heap_setup(struct tlsf_heap *heap)
{
	tlsf_clear(heap, sizeof(*heap));
	tlsf_heap_forget(heap);
}

void tlsf_heap_seed(struct tlsf_heap *heap, unsigned long entropy)
{
	if (!heap->used)
		draw_key(heap, entropy);
}

static uintptr_t region_start(const void *mem)
{
	return TLSF_ROUND((uintptr_t)mem);
}

void tlsf_heap_rebase(struct tlsf_heap *heap, void *mem)
{
	heap->base = region_start(mem) + TLSF_HEADER - 1;
}

static tlsf_off_t first_block(const struct tlsf_heap *heap, const void *mem)
{
	return tlsf_offset_of(heap, (void *)(region_start(mem) + TLSF_REGION_HEAD + TLSF_HEADER));
}

/* A link as wide as an address reaches every address, as both wrap alike. */
static bool within_reach(const struct tlsf_heap *heap, tlsf_off_t at)
{
	if (sizeof(tlsf_link_t) >= sizeof(uintptr_t))
		return true;
	return (tlsf_link_t)at == at && tlsf_below(heap, at, 0) == (at < 0);
}

/* Finds where the blocks of a region would start and end. */
static enum tlsf_status measure(const struct tlsf_heap *heap, void *mem, size_t size,
				struct tlsf_place *place)
{
	size_t skipped = region_start(mem) - (uintptr_t)mem;

	if (!mem || size < skipped + TLSF_MIN_REGION)
		return TLSF_TOO_SMALL;
	if (size > TLSF_MAX_REGION || size - 1 > ~(uintptr_t)mem)
		return TLSF_TOO_LARGE;
	size = (size - skipped) & ~(TLSF_GRAIN - 1);
	place->first = first_block(heap, mem);
	place->end = tlsf_after(place->first, size - TLSF_REGION_OVERHEAD);
	if (!within_reach(heap, tlsf_after(place->first, -TLSF_REGION_HEAD - TLSF_HEADER)) ||
	    !within_reach(heap, place->end))
		return TLSF_OUT_OF_REACH;
	return TLSF_OK;
}

/* Finds the last region below @place and the first that is not. */
static enum tlsf_status locate(const struct tlsf_heap *heap, struct tlsf_place *place)
{
	place->prev = 0;
	for (place->next = tlsf_first_region(heap); place->next;
	     place->next = tlsf_region_at(heap, place->prev)->next) {
		if (!tlsf_region_ok(tlsf_region_at(heap, place->next)))
			return TLSF_BAD_REGION;
		if (!tlsf_below(heap, place->next, place->first))
			break;
		place->prev = place->next;
	}
	return TLSF_OK;
}

static bool collide(const struct tlsf_heap *heap, tlsf_off_t end, tlsf_off_t first)
{
	return tlsf_below(heap, first, end) || tlsf_distance(end, first) < TLSF_REGION_OVERHEAD;
}

static bool overlaps(const struct tlsf_heap *heap, const struct tlsf_place *place)
{
	if (place->prev && collide(heap, tlsf_region_at(heap, place->prev)->end, place->first))
		return true;
	return place->next && collide(heap, place->end, place->next);
}

enum tlsf_status tlsf_region_plan(struct tlsf_heap *heap, void *mem, size_t size,
				  struct tlsf_place *place)
{
	enum tlsf_status status;

	if (!heap->capacity)
		tlsf_heap_rebase(heap, mem);
	status = measure(heap, mem, size, place);
	if (!status)
		status = locate(heap, place);
	return !status && overlaps(heap, place) ? TLSF_OVERLAP : status;
}

enum tlsf_status tlsf_region_find(const struct tlsf_heap *heap, void *mem, struct tlsf_place *place)
{
	enum tlsf_status status;

	place->first = first_block(heap, mem);
	status = locate(heap, place);
	if (status)
		return status;
	if (!place->next || place->next != place->first)
		return TLSF_NO_REGION;
	place->end = tlsf_region_at(heap, place->first)->end;
	place->next = tlsf_region_at(heap, place->first)->next;
	return TLSF_OK;
}

/* Makes @next, or the end of the list, follow the region @prev, or the list's start. */
static void chain(struct tlsf_heap *heap, tlsf_off_t prev, tlsf_off_t next)
{
	struct tlsf_region *region = tlsf_region_at(heap, prev);

	if (prev) {
		tlsf_write_region(region, next, region->end);
	} else {
		heap->span += (tlsf_span_t)tlsf_distance(next, heap->lo);
		heap->lo = (tlsf_bound_t)next;
	}
	if (!next)
		heap->span = (tlsf_span_t)(prev ? tlsf_span_to(heap, region->end) : 0);
}

/* Ends the region at @place with free space from @start on. */
static void open_end(struct tlsf_heap *heap, const struct tlsf_place *place, tlsf_off_t start)
{
	tlsf_write_end(tlsf_at(heap, place->end));
	tlsf_region_at(heap, place->first)->end = (tlsf_link_t)place->end;
	chain(heap, place->first, place->next);
	if (start == place->end)
		return;
	tlsf_enlist(heap, start, tlsf_distance(start, place->end));
	tlsf_set_follows_free(tlsf_at(heap, place->end), true);
}

/* Withdraws the free space before the end marker at @end, unless it starts above @keep. */
static enum tlsf_status close_end(struct tlsf_heap *heap, tlsf_off_t end, tlsf_off_t keep,
				  tlsf_off_t *start)
{
	enum tlsf_status status = tlsf_space_before(heap, end, start);

	if (status)
		return status;
	if (tlsf_below(heap, keep, *start))
		return TLSF_BUSY;
	tlsf_withdraw(heap, *start, end);
	return TLSF_OK;
}

/* Both amounts may be negative. */
static void count_bytes(struct tlsf_heap *heap, size_t usable, size_t overhead)
{
	heap->usable += (tlsf_count_t)usable;
	heap->capacity += (tlsf_count_t)(usable + overhead);
}

void tlsf_region_attach(struct tlsf_heap *heap, const struct tlsf_place *place)
{
	open_end(heap, place, place->first);
	chain(heap, place->prev, place->first);
	count_bytes(heap, tlsf_distance(place->first, place->end), TLSF_REGION_OVERHEAD);
}

enum tlsf_status tlsf_region_detach(struct tlsf_heap *heap, const struct tlsf_place *place)
{
	tlsf_off_t start;
	enum tlsf_status status = close_end(heap, place->end, place->first, &start);

	if (status)
		return status;
	chain(heap, place->prev, place->next);
	count_bytes(heap, -tlsf_distance(place->first, place->end), -TLSF_REGION_OVERHEAD);
	return TLSF_OK;
}

enum tlsf_status tlsf_heap_add_region(struct tlsf_heap *heap, void *mem, size_t size)
{
	struct tlsf_place place;
	enum tlsf_status status = tlsf_region_plan(heap, mem, size, &place);

	if (!status)
		tlsf_region_attach(heap, &place);
	tlsf_diagnose(heap);
	return status;
}

enum tlsf_status tlsf_heap_init(struct tlsf_heap *heap, void *mem, size_t size)
{
	tlsf_heap_setup(heap);
	return tlsf_heap_add_region(heap, mem, size);
}

enum tlsf_status tlsf_heap_remove_region(struct tlsf_heap *heap, void *mem)
{
	struct tlsf_place place;
	enum tlsf_status status = tlsf_region_find(heap, mem, &place);

	if (!status)
		status = tlsf_region_detach(heap, &place);
	tlsf_diagnose(heap);
	return status;
}

/* Moves the end of the region at @place from @old_end. */
static enum tlsf_status move_end(struct tlsf_heap *heap, const struct tlsf_place *place,
				 tlsf_off_t old_end)
{
	enum tlsf_status status;
	tlsf_off_t start;

	if (overlaps(heap, place))
		return TLSF_OVERLAP;
	status = close_end(heap, old_end, place->end, &start);
	if (status)
		return status;
	open_end(heap, place, start);
	count_bytes(heap, tlsf_distance(old_end, place->end), 0);
	return TLSF_OK;
}

enum tlsf_status tlsf_heap_resize_region(struct tlsf_heap *heap, void *mem, size_t size)
{
	struct tlsf_place place;
	enum tlsf_status status = tlsf_region_find(heap, mem, &place);
	tlsf_off_t old_end;

	if (status)
		return status;
	old_end = place.end;
	status = measure(heap, mem, size, &place);
	if (!status)
		status = move_end(heap, &place, old_end);
	tlsf_diagnose(heap);
	return status;
}

void tlsf_heap_reset(struct tlsf_heap *heap)
{
	struct tlsf_place place;

	place.prev = 0;
	place.first = tlsf_first_region(heap);
	tlsf_heap_forget(heap);
	while (place.first) {
		const struct tlsf_region *region = tlsf_region_at(heap, place.first);
		tlsf_off_t next = region->next;

		if (!tlsf_region_ok(region)) {
			tlsf_damaged(heap, TLSF_BAD_REGION);
			break;
		}
		place.end = region->end;
		place.next = 0;
		tlsf_region_attach(heap, &place);
		place.prev = place.first;
		place.first = next;
	}
	tlsf_diagnose(heap);
}

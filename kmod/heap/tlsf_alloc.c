// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Finding free space, and cutting a block from it. */
#include "tlsf_alloc.h"

/* Blocks tried on one list, and lists tried for an aligned request. */
#define TLSF_PROBES 4

static TLSF_INLINE bool fits(const struct tlsf_heap *heap, tlsf_off_t at, size_t have,
			     size_t size, size_t align)
{
	return have >= size && have - size >= tlsf_padding(tlsf_at(heap, at), align);
}

static TLSF_INLINE bool block_fits(const struct tlsf_heap *heap, tlsf_off_t at, size_t size,
				   size_t align)
{
	return at && fits(heap, at, tlsf_free_size(tlsf_at(heap, at)), size, align);
}

/* Halves @most until @have holds it. The caller knows that some step will. */
static TLSF_INLINE size_t run_within(size_t have, size_t most)
{
	while (most > have)
		most /= 2;
	return most;
}

static TLSF_INLINE struct tlsf_block *claim(struct tlsf_heap *heap, tlsf_off_t at, size_t size,
					    size_t padding, tlsf_word_t state)
{
	struct tlsf_block *block = tlsf_at(heap, tlsf_after(at, padding));

	if (padding)
		tlsf_enlist(heap, at, padding);
	tlsf_write_used(heap, block, size, padding, state);
	tlsf_count_used(heap, size);
	return block;
}

static TLSF_INLINE struct tlsf_block *bump(struct tlsf_heap *heap, size_t size, size_t padding,
					   tlsf_word_t state)
{
	tlsf_off_t at = heap->tail;

	heap->tail = (tlsf_link_t)tlsf_after(at, padding + size);
	return claim(heap, at, size, padding, state);
}

/* Cuts from a free block of @have bytes that is already off its list. */
static TLSF_INLINE struct tlsf_block *split(struct tlsf_heap *heap, tlsf_off_t at, size_t have,
					    size_t size, size_t padding, tlsf_word_t state)
{
	tlsf_leave_rest(heap, tlsf_after(at, padding + size), have - padding - size);
	return claim(heap, at, size, padding, state);
}

/* Cuts from any listed block, or from the tail, that is known to fit. */
static struct tlsf_block *cut(struct tlsf_heap *restrict heap, tlsf_off_t at, size_t size,
			      size_t align)
{
	size_t padding = tlsf_padding(tlsf_at(heap, at), align);
	tlsf_word_t state = tlsf_aligned_state(align);
	enum tlsf_status status;

	if (at == heap->tail)
		return bump(heap, size, padding, state);
	status = tlsf_check_free(heap, at);
	if (status) {
		tlsf_damaged(heap, status);
		return NULL;
	}
	tlsf_unlist(heap, at);
	return split(heap, at, tlsf_free_size(tlsf_at(heap, at)), size, padding, state);
}

/* The block after @at on its list, or 0. */
static TLSF_INLINE tlsf_off_t follow(struct tlsf_heap *heap, tlsf_off_t at)
{
	if (tlsf_next_link_ok(heap, at))
		return tlsf_at(heap, at)->next;
	tlsf_damaged(heap, TLSF_BAD_LINK);
	return 0;
}

/* The last resort: a few blocks of the request's own list, which may all be too small. */
static TLSF_OUTLINE struct tlsf_block *probe_own_list(struct tlsf_heap *heap, size_t size,
						      size_t align)
{
	tlsf_off_t at = heap->head[tlsf_list_of(size)];

	for (unsigned int i = 1; at && i < TLSF_PROBES; i++) {
		at = follow(heap, at);
		if (block_fits(heap, at, size, align))
			return cut(heap, at, size, align);
	}
	return NULL;
}

/*
 * Once promoted, the tail competes as a free block of its size would. Were it
 * always last, a light load would keep some otherwise empty region in use.
 */
static TLSF_INLINE bool tail_is_better(const struct tlsf_heap *heap, size_t have)
{
	return tlsf_unlikely(!heap->recent || tlsf_tail_size(heap) <= have);
}

/* The first block of @size's own list if that fits, else of the next list in use. */
static TLSF_INLINE struct tlsf_block *take(struct tlsf_heap *heap, size_t size, size_t most,
					   bool run)
{
	size_t have, list = tlsf_list_of(size);
	tlsf_off_t at = heap->head[list];

	if (!at || tlsf_free_size(tlsf_at(heap, at)) < size) {
		list = tlsf_list_after(heap, list);
		at = list == TLSF_NO_LIST ? 0 : heap->head[list];
		have = tlsf_tail_size(heap);
		if ((!at || tail_is_better(heap, tlsf_free_size(tlsf_at(heap, at)))) &&
		    tlsf_likely(have >= size))
			return bump(heap, run ? run_within(have, most) : size, 0, 0);
		if (tlsf_unlikely(!at))
			return probe_own_list(heap, size, 1);
	}
	have = tlsf_free_size(tlsf_at(heap, at));
	if (tlsf_unlikely(!tlsf_free_header_ok(tlsf_at(heap, at)) ||
			  !tlsf_next_link_ok(heap, at))) {
		tlsf_damaged(heap, tlsf_check_free(heap, at));
		return NULL;
	}
	tlsf_behead(heap, list, tlsf_at(heap, at)->next);
	return split(heap, at, have, run ? run_within(have, most) : size, 0, 0);
}

struct tlsf_block *tlsf_take(struct tlsf_heap *restrict heap, size_t size)
{
	return take(heap, size, size, false);
}

struct tlsf_block *tlsf_take_run(struct tlsf_heap *restrict heap, size_t size, size_t most)
{
	return take(heap, size, most, true);
}

/*
 * Whether a block under @size + @align fits depends on its address. A few are
 * tried, and the one last freed, before a list on which every block fits.
 */
static tlsf_off_t find_aligned(const struct tlsf_heap *heap, size_t size, size_t align)
{
	size_t list = tlsf_list_of(size);

	for (unsigned int i = 0; i < TLSF_PROBES; i++) {
		if (block_fits(heap, heap->head[list], size, align))
			return heap->head[list];
		list = tlsf_list_after(heap, list);
		if (list == TLSF_NO_LIST)
			return 0;
	}
	if (heap->recent && block_fits(heap, heap->head[heap->recent - 1], size, align))
		return heap->head[heap->recent - 1];
	list = tlsf_list_of(size + (align - TLSF_GRAIN));
	if (!block_fits(heap, heap->head[list], size, align))
		list = tlsf_list_after(heap, list);
	return list == TLSF_NO_LIST ? 0 : heap->head[list];
}

struct tlsf_block *tlsf_take_aligned(struct tlsf_heap *restrict heap, size_t size, size_t align)
{
	tlsf_off_t at;

	if (align <= TLSF_GRAIN)
		return tlsf_take(heap, size);
	at = find_aligned(heap, size, align);
	if ((!at || tail_is_better(heap, tlsf_free_size(tlsf_at(heap, at)))) &&
	    fits(heap, heap->tail, tlsf_tail_size(heap), size, align))
		at = heap->tail;
	return at ? cut(heap, at, size, align) : probe_own_list(heap, size, align);
}

/* Whether the block that a search stopped at is still on its list. */
static bool search_can_resume(const struct tlsf_heap *heap, const struct tlsf_search *search)
{
	const struct tlsf_block *block = tlsf_at(heap, search->at);

	return search->at && search->at == heap->cursor && search->at != heap->tail &&
	       tlsf_is_free(block) && tlsf_free_size(block) >= TLSF_MIN_BLOCK &&
	       tlsf_list_of(tlsf_free_size(block)) == search->list;
}

struct tlsf_block *tlsf_search_step(struct tlsf_heap *heap, struct tlsf_search *search)
{
	tlsf_off_t at = search_can_resume(heap, search) ? search->at : heap->head[search->list];

	if (block_fits(heap, at, search->size, search->align)) {
		search->list = TLSF_NO_LIST;
		return cut(heap, at, search->size, search->align);
	}
	if (at && tlsf_check_free(heap, at)) {
		tlsf_damaged(heap, tlsf_check_free(heap, at));
		search->list = TLSF_NO_LIST;
		return NULL;
	}
	search->at = at ? tlsf_at(heap, at)->next : 0;
	heap->cursor = (tlsf_link_t)search->at;
	if (!search->at)
		search->list = tlsf_list_after(heap, search->list);
	return NULL;
}

struct tlsf_block *tlsf_take_any(struct tlsf_heap *heap, size_t size, size_t align)
{
	struct tlsf_block *block = tlsf_take_aligned(heap, size, align);
	struct tlsf_search search;

	tlsf_search_start(&search, size, align);
	while (!block && search.list != TLSF_NO_LIST)
		block = tlsf_search_step(heap, &search);
	return block;
}

void *tlsf_heap_alloc(struct tlsf_heap *restrict heap, size_t size)
{
	if (tlsf_unlikely(!tlsf_possible(size)))
		return NULL;
	return tlsf_hand_out(heap, take(heap, tlsf_size_for(size), 0, false));
}

void *tlsf_heap_alloc_aligned(struct tlsf_heap *heap, size_t size, size_t align)
{
	if (!tlsf_possible(size) || !tlsf_valid_alignment(align))
		return NULL;
	return tlsf_hand_out(heap, tlsf_take_aligned(heap, tlsf_size_for(size), align));
}

void *tlsf_heap_search(struct tlsf_heap *heap, size_t size, size_t align)
{
	if (!tlsf_possible(size) || !tlsf_valid_alignment(align))
		return NULL;
	return tlsf_hand_out(heap, tlsf_take_any(heap, tlsf_size_for(size), align));
}

void *tlsf_heap_zalloc(struct tlsf_heap *heap, size_t size)
{
	void *ptr = tlsf_heap_alloc(heap, size);

	if (ptr)
		tlsf_clear(ptr, tlsf_payload_size(tlsf_block_of(ptr)));
	return ptr;
}

/* Shifts and adds, as some CPUs need a library to multiply. Saturates. */
static size_t product(size_t a, size_t b)
{
	size_t sum = 0;

	for (; a; a /= 2, b *= 2) {
		if (b > TLSF_MAX_REGION - sum)
			return TLSF_MAX_REGION;
		if (a & 1)
			sum += b;
		if (a > 1 && b >= TLSF_MAX_REGION / 2)
			return TLSF_MAX_REGION;
	}
	return sum;
}

void *tlsf_heap_calloc(struct tlsf_heap *heap, size_t n, size_t size)
{
	return tlsf_heap_zalloc(heap, product(n, size));
}

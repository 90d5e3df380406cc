// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Finding free space, and cutting a block from it. */
#include "tlsf_alloc.h"

/* Blocks tried on one list. */
#define TLSF_PROBES 4

static TLSF_INLINE bool fits(const struct tlsf_block *block, size_t have, size_t size, size_t align)
{
	return have >= size && have - size >= tlsf_padding(block, align);
}

static TLSF_INLINE bool block_fits(const struct tlsf_heap *heap, tlsf_off_t at, size_t size,
				   size_t align)
{
	return at && fits(tlsf_at(heap, at), tlsf_free_size(tlsf_at(heap, at)), size, align);
}

/* Halves @most until @have holds it. The caller knows that some step will. */
static TLSF_INLINE size_t run_within(size_t have, size_t most)
{
	while (most > have)
		most /= 2;
	return most;
}

static TLSF_INLINE struct tlsf_block *claim(struct tlsf_heap *heap, struct tlsf_block *block,
					    size_t size, bool follows_free, tlsf_word_t state)
{
	tlsf_count_used(heap, size);
	tlsf_write_used(heap, block, size, follows_free, state);
	tlsf_assume(block);
	return block;
}

static TLSF_INLINE struct tlsf_block *bump(struct tlsf_heap *heap, size_t size)
{
	struct tlsf_block *block = tlsf_at(heap, heap->tail);

	heap->tail = (tlsf_link_t)tlsf_after(heap->tail, size);
	return block;
}

static TLSF_INLINE bool sound(struct tlsf_heap *heap, const struct tlsf_block *listed)
{
	if (tlsf_listed_ok(listed))
		return true;
	tlsf_damaged(heap, TLSF_BAD_TAG);
	return false;
}

/* Cuts from any listed block, or from the tail, that is known to fit. */
static struct tlsf_block *cut(struct tlsf_heap *restrict heap, tlsf_off_t at, size_t size,
			      size_t align)
{
	struct tlsf_block *start = tlsf_at(heap, at);
	size_t padding = tlsf_padding(start, align), taken = padding + size;

	if (at == heap->tail) {
		bump(heap, taken);
	} else if (sound(heap, start)) {
		tlsf_unlist(heap, start);
		tlsf_leave_rest(heap, tlsf_beyond(start, taken), tlsf_free_size(start) - taken);
	} else {
		return NULL;
	}
	if (padding)
		tlsf_enlist(heap, start, padding);
	return claim(heap, tlsf_beyond(start, padding), size, padding, tlsf_aligned_state(align));
}

/* The last resort: a few blocks of the request's own list, which may all be too small. */
static TLSF_OUTLINE struct tlsf_block *probe_own_list(struct tlsf_heap *heap, size_t size)
{
	tlsf_off_t at = heap->head[tlsf_list_of(size)];

	for (unsigned int i = 1; at && i < TLSF_PROBES && sound(heap, tlsf_at(heap, at)); i++) {
		at = tlsf_at(heap, at)->next;
		if (block_fits(heap, at, size, 1))
			return cut(heap, at, size, 1);
	}
	return NULL;
}

/*
 * Once promoted, the tail competes as a free block of its size would. Were it
 * always last, a light load would keep some otherwise empty region in use.
 */
static TLSF_INLINE bool tail_is_smaller(const struct tlsf_heap *heap, tlsf_off_t at)
{
	return tlsf_unlikely(tlsf_tail_size(heap) <= tlsf_free_size(tlsf_at(heap, at)));
}

/* Takes the first block of @list, or as much of it as a run of @size wants. */
static TLSF_INLINE struct tlsf_block *split(struct tlsf_heap *heap, size_t list, size_t size,
					    bool run)
{
	struct tlsf_block *block = tlsf_at(heap, heap->head[list]);
	size_t have = tlsf_free_size(block);

	if (!sound(heap, block))
		return NULL;
	tlsf_behead(heap, list, block->next);
	if (run)
		size = run_within(have, size);
	claim(heap, block, size, false, 0);
	tlsf_leave_rest(heap, tlsf_beyond(block, size), have - size);
	return block;
}

/* The first block of @size's own list if that fits, else of the next list in use. */
static TLSF_INLINE struct tlsf_block *take(struct tlsf_heap *heap, size_t size, size_t most,
					   bool run)
{
	size_t list = tlsf_list_of(size);
	tlsf_off_t at = heap->head[list];

	if (!at || tlsf_at(heap, at)->size < size) {
		list = tlsf_list_after(heap, list);
		if (list == TLSF_NO_LIST || tail_is_smaller(heap, heap->head[list]) ||
		    tlsf_unlikely(!heap->recent)) {
			if (tlsf_likely(tlsf_tail_size(heap) >= size)) {
				size = run ? run_within(tlsf_tail_size(heap), most) : size;
				return claim(heap, bump(heap, size), size, false, 0);
			}
			if (list == TLSF_NO_LIST)
				return probe_own_list(heap, size);
		}
	}
	return split(heap, list, run ? most : size, run);
}

struct tlsf_block *tlsf_block_alloc(struct tlsf_heap *restrict heap, size_t size)
{
	return take(heap, size, size, false);
}

struct tlsf_block *tlsf_block_alloc_run(struct tlsf_heap *restrict heap, size_t size, size_t most)
{
	return take(heap, size, most, true);
}

static TLSF_INLINE bool head_fits(const struct tlsf_heap *heap, size_t list, size_t size,
				  size_t align)
{
	return list != TLSF_NO_LIST && block_fits(heap, heap->head[list], size, align);
}

/*
 * A block under @size + @align fits by chance, and more likely the larger it
 * is. So the lists tried go up in steps, to one on which every block fits. The
 * block last freed is tried on the way, as it may have held the same request.
 */
static TLSF_INLINE size_t find_aligned(const struct tlsf_heap *heap, size_t size, size_t align)
{
	size_t list = tlsf_list_of(size);

	if (head_fits(heap, list, size, align))
		return list;
	for (size_t slack = align / 4; slack < align; slack *= 2) {
		list = tlsf_list_after(heap, tlsf_list_of(size + slack - TLSF_GRAIN));
		if (head_fits(heap, list, size, align))
			return list;
	}
	if (heap->recent && head_fits(heap, heap->recent - 1U, size, align))
		return heap->recent - 1U;
	list = tlsf_list_of(size + (align - TLSF_GRAIN));
	return head_fits(heap, list, size, align) ? list : tlsf_list_after(heap, list);
}

struct tlsf_block *tlsf_block_alloc_aligned(struct tlsf_heap *restrict heap, size_t size,
					    size_t align)
{
	tlsf_off_t at;
	size_t list;

	if (align <= TLSF_GRAIN)
		return tlsf_block_alloc(heap, size);
	list = find_aligned(heap, size, align);
	at = list == TLSF_NO_LIST ? 0 : heap->head[list];
	if ((!at || tail_is_smaller(heap, at)) &&
	    fits(tlsf_at(heap, heap->tail), tlsf_tail_size(heap), size, align))
		at = heap->tail;
	return at ? cut(heap, at, size, align) : NULL;
}

/* Whether the block that a search stopped at is still on its list. */
static bool search_can_resume(const struct tlsf_heap *heap, const struct tlsf_search *search)
{
	const struct tlsf_block *block = tlsf_at(heap, search->at);

	return search->at && search->at == heap->cursor && search->at != heap->tail &&
	       tlsf_is_free(block) && tlsf_is_listed(block) &&
	       tlsf_list_of(tlsf_free_size(block)) == search->list;
}

struct tlsf_block *tlsf_search_step(struct tlsf_heap *heap, struct tlsf_search *search)
{
	tlsf_off_t at = search_can_resume(heap, search) ? search->at : heap->head[search->list];

	if (block_fits(heap, at, search->size, search->align)) {
		search->list = TLSF_NO_LIST;
		heap->cursor = 0;
		return cut(heap, at, search->size, search->align);
	}
	if (at && !sound(heap, tlsf_at(heap, at))) {
		search->list = TLSF_NO_LIST;
		return NULL;
	}
	search->at = at ? tlsf_at(heap, at)->next : 0;
	heap->cursor = (tlsf_link_t)search->at;
	if (!search->at)
		search->list = tlsf_list_after(heap, search->list);
	return NULL;
}

struct tlsf_block *tlsf_block_search(struct tlsf_heap *heap, size_t size, size_t align)
{
	struct tlsf_block *block = tlsf_block_alloc_aligned(heap, size, align);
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
	return tlsf_hand_out(heap, tlsf_block_alloc_aligned(heap, tlsf_size_for(size), align));
}

void *tlsf_heap_search(struct tlsf_heap *heap, size_t size, size_t align)
{
	if (!tlsf_possible(size) || !tlsf_valid_alignment(align))
		return NULL;
	return tlsf_hand_out(heap, tlsf_block_search(heap, tlsf_size_for(size), align));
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

// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Finding free space, and cutting a block from it. */
#include "tlsf_alloc.h"

/*
 * A small request takes the remainder without looking for a better fit. After
 * this many in a row, the next one looks, so that smaller holes get used.
 */
#define TLSF_SMALL	512
#define TLSF_CREDIT	64

static TLSF_INLINE bool fits(const struct tlsf_block *block, size_t have, size_t size, size_t align)
{
	return have >= size && have - size >= tlsf_padding(block, align);
}

static TLSF_INLINE bool block_fits(const struct tlsf_heap *heap, tlsf_off_t at, size_t size,
				   size_t align)
{
	return at && fits(tlsf_at(heap, at), tlsf_free_size(tlsf_at(heap, at)), size, align);
}

static TLSF_INLINE bool remainder_fits(const struct tlsf_heap *heap, size_t size, size_t align)
{
	return fits(tlsf_at(heap, heap->remainder), tlsf_remainder_size(heap), size, align);
}

/* The largest multiple of @size within @have and @most. Small CPUs need a library to divide. */
static TLSF_INLINE size_t run_within(size_t have, size_t size, size_t most)
{
	size_t whole = have < most ? have : most, rest = whole;

#if TLSF_INTRINSICS && (defined(__x86_64__) || defined(__aarch64__))
	rest %= size;
#else
	/* @have comes from a header that is yet to be checked, so it may be less than @size. */
	for (size_t part = size << (tlsf_top_bit(whole | size) - tlsf_top_bit(size)); part >= size;
	     part /= 2)
		rest -= rest >= part ? part : 0;
#endif
	return whole - rest;
}

static TLSF_INLINE void *claim(struct tlsf_heap *heap, struct tlsf_block *block, size_t size,
			       bool follows_free, tlsf_word_t state)
{
	tlsf_count_used(heap, size);
	tlsf_write_used(heap, block, size, follows_free, state);
	return tlsf_payload(block);
}

static TLSF_INLINE bool check_seal(struct tlsf_heap *heap, tlsf_off_t listed)
{
	if (tlsf_listed_ok(tlsf_at(heap, listed)))
		return true;
	tlsf_damaged(heap, TLSF_BAD_TAG);
	return false;
}

/* The remainder competes as a listed block of its size would. @list may be TLSF_NO_LIST. */
static TLSF_INLINE bool remainder_is_smaller(const struct tlsf_heap *heap, size_t list)
{
	return list == TLSF_NO_LIST ||
	       tlsf_remainder_size(heap) < tlsf_at(heap, TLSF_ELEMENT(heap->head, list))->size;
}

/*
 * An allocation is a chain of short functions, each of which jumps to the next, so
 * that none has registers to save. They return the payload, or NULL, which adds to the
 * heap's failures if the request is "counted". This is tlsf_enlist() as the last link.
 */
static TLSF_OUTLINE void *enlist_and_return(struct tlsf_heap *restrict heap, size_t size,
					    tlsf_off_t at, void *ptr)
{
	__tlsf_enlist(heap, at, size);
	return ptr;
}

/* The @left bytes at @rest are what a split has left of a listed block. */
static TLSF_INLINE void *leave_remainder(struct tlsf_heap *heap, tlsf_off_t rest, size_t left,
					 void *ptr)
{
	if (left >= TLSF_MIN_BLOCK) {
		left = tlsf_swap_remainder(heap, rest, tlsf_after(rest, left), &rest);
		return enlist_and_return(heap, left, rest, ptr);
	}
	if (left)
		tlsf_write_unlisted(tlsf_at(heap, rest), left);
	else
		tlsf_set_follows_free(tlsf_at(heap, rest), false);
	return ptr;
}

static TLSF_OUTLINE void *cut_first(struct tlsf_heap *restrict heap, size_t size, size_t list)
{
	tlsf_off_t at = *tlsf_head(heap, list);
	struct tlsf_block *block = tlsf_at(heap, at);
	size_t left;
	void *ptr;

	if (!check_seal(heap, at))
		return NULL;
	tlsf_pop(heap, list, block, at);
	tlsf_opaque();
	left = tlsf_free_size(block) - size;
	ptr = claim(heap, block, size, false, 0);
	return leave_remainder(heap, tlsf_after(at, size), left, ptr);
}

static TLSF_INLINE void *cut_remainder(struct tlsf_heap *heap, size_t size)
{
	void *ptr = claim(heap, tlsf_at(heap, heap->remainder), size, false, 0);

	tlsf_trim_remainder(heap, size);
	return ptr;
}

/* For a block of the request's own list. Its rest is too small for a good remainder. */
static TLSF_OUTLINE void *cut_own_list(struct tlsf_heap *restrict heap, size_t size, tlsf_off_t at)
{
	struct tlsf_block *block = tlsf_at(heap, at);
	size_t left;
	void *ptr;

	if (!check_seal(heap, at))
		return NULL;
	tlsf_unlink(heap, block, at);
	tlsf_opaque();
	left = tlsf_free_size(block) - size;
	ptr = claim(heap, block, size, false, 0);
	if (left)
		return enlist_and_return(heap, left, tlsf_after(at, size), ptr);
	tlsf_set_follows_free(tlsf_beyond(block, size), false);
	return ptr;
}

/* The last resort: a few more blocks of the request's own list, whose first is at @at. */
static TLSF_OUTLINE void *probe_own_list(struct tlsf_heap *restrict heap, size_t size, bool counted,
					 tlsf_off_t at)
{
#pragma GCC unroll 3
	for (unsigned int i = 1; i < TLSF_PROBES; i++) {
		if (!at || !check_seal(heap, at))
			break;
		at = tlsf_at(heap, at)->next;
		if (at && tlsf_at(heap, at)->size > size)
			return cut_own_list(heap, size, at);
	}
	return counted ? tlsf_count_failure(heap) : NULL;
}

/* Takes the smaller of the remainder and the first block on a list after @own. */
static TLSF_INLINE void *best_fit(struct tlsf_heap *heap, size_t size, size_t own, bool counted)
{
	size_t list = tlsf_list_after(heap, own);

	if (tlsf_remainder_size(heap) >= size && remainder_is_smaller(heap, list))
		return cut_remainder(heap, size);
	if (tlsf_unlikely(list == TLSF_NO_LIST))
		return probe_own_list(heap, size, counted, TLSF_ELEMENT(heap->head, own));
	/* A large block's rest may well be a poor place for small ones. */
	if (size >= TLSF_SMALL)
		heap->credit = 0;
	return cut_first(heap, size, list);
}

static TLSF_INLINE bool can_bump(struct tlsf_heap *heap, size_t size)
{
	return tlsf_likely(tlsf_remainder_size(heap) > size) && tlsf_likely(--heap->credit >= 0);
}

static TLSF_INLINE void *bump(struct tlsf_heap *heap, size_t size)
{
	tlsf_off_t at = heap->remainder;

	heap->remainder = (tlsf_link_t)tlsf_after(at, size);
	return claim(heap, tlsf_at(heap, at), size, false, 0);
}

static TLSF_OUTLINE void *alloc_exact_slow(struct tlsf_heap *restrict heap, size_t size,
					   bool counted)
{
	tlsf_assume(size < TLSF_LINEAR_LIMIT);
	heap->credit = TLSF_CREDIT;
	/* A remainder this close is not worth sparing. */
	if (tlsf_remainder_size(heap) - size < TLSF_SMALL)
		return cut_remainder(heap, size);
	return best_fit(heap, size, tlsf_linear_list(size), counted);
}

/* For a size that has a list to itself. */
static TLSF_INLINE void *alloc_exact(struct tlsf_heap *heap, size_t size, bool counted)
{
	size_t list = tlsf_linear_list(size);
	tlsf_off_t at = *tlsf_head(heap, list);
	struct tlsf_block *block = tlsf_at(heap, at);

	if (!at && can_bump(heap, size))
		return bump(heap, size);
	if (!at)
		return alloc_exact_slow(heap, size, counted);
	if (!check_seal(heap, at))
		return NULL;
	tlsf_pop(heap, list, block, at);
	tlsf_set_follows_free(tlsf_beyond(block, size), false);
	return claim(heap, block, size, false, 0);
}

static TLSF_INLINE void *alloc_inexact(struct tlsf_heap *heap, size_t size, bool counted)
{
	size_t list = tlsf_list_of(size);
	tlsf_off_t at = TLSF_ELEMENT(heap->head, list);

	if (at && tlsf_at(heap, at)->size > size)
		return cut_own_list(heap, size, at);
	if (size < TLSF_SMALL) {
		if (can_bump(heap, size))
			return bump(heap, size);
		heap->credit = TLSF_CREDIT;
	}
	return best_fit(heap, size, list, counted);
}

/* A copy for each range of sizes tests the size once. */
static TLSF_OUTLINE void *alloc_small(struct tlsf_heap *restrict heap, size_t size, bool counted)
{
	tlsf_assume(!tlsf_has_own_list(size) && size < TLSF_SMALL);
	return alloc_inexact(heap, size, counted);
}

static TLSF_OUTLINE void *alloc_large(struct tlsf_heap *restrict heap, size_t size, bool counted)
{
	tlsf_assume(!tlsf_has_own_list(size) && size >= TLSF_SMALL);
	return alloc_inexact(heap, size, counted);
}

static TLSF_INLINE void *alloc(struct tlsf_heap *heap, size_t size, bool counted)
{
	if (tlsf_has_own_list(size))
		return alloc_exact(heap, size, counted);
	if (size < TLSF_SMALL)
		return alloc_small(heap, size, counted);
	return alloc_large(heap, size, counted);
}

void *__tlsf_block_alloc(struct tlsf_heap *restrict heap, size_t size)
{
	return alloc(heap, size, false);
}

struct tlsf_block *tlsf_block_alloc_run(struct tlsf_heap *restrict heap, size_t size, size_t least,
					size_t most)
{
	size_t list = tlsf_list_of(least), have = tlsf_remainder_size(heap);

	if (!block_fits(heap, TLSF_ELEMENT(heap->head, list), least, 1)) {
		list = tlsf_list_after(heap, list);
		if (have >= least && remainder_is_smaller(heap, list))
			return tlsf_block_of(cut_remainder(heap, run_within(have, size, most)));
		if (list == TLSF_NO_LIST)
			return NULL;
	}
	have = tlsf_free_size(tlsf_at(heap, TLSF_ELEMENT(heap->head, list)));
	heap->credit = 0;
	return tlsf_block_or_null(cut_first(heap, run_within(have, size, most), list));
}

static TLSF_INLINE void *claim_aligned(struct tlsf_heap *heap, tlsf_off_t at, size_t padding,
				       size_t size, size_t align)
{
	return claim(heap, tlsf_at(heap, tlsf_after(at, padding)), size, padding,
		     tlsf_aligned_state(align));
}

/* These two cut from a block that is known to fit. */
static TLSF_OUTLINE void *cut_remainder_aligned(struct tlsf_heap *restrict heap, size_t size,
						size_t align)
{
	tlsf_off_t at = heap->remainder;
	size_t padding = tlsf_padding(tlsf_at(heap, at), align);

	tlsf_trim_remainder(heap, padding + size);
	return enlist_and_return(heap, padding, at, claim_aligned(heap, at, padding, size, align));
}

static TLSF_OUTLINE void *cut_aligned(struct tlsf_heap *restrict heap, size_t size, size_t align,
				      tlsf_off_t at)
{
	struct tlsf_block *block = tlsf_at(heap, at);
	size_t padding = tlsf_padding(block, align), left = tlsf_free_size(block) - padding - size;
	void *ptr;

	if (!check_seal(heap, at))
		return NULL;
	tlsf_unlink(heap, block, at);
	heap->credit = 0;
	ptr = claim_aligned(heap, at, padding, size, align);
	if (padding)
		ptr = enlist_and_return(heap, padding, at, ptr);
	return leave_remainder(heap, tlsf_after(at, padding + size), left, ptr);
}

static TLSF_INLINE bool head_fits(const struct tlsf_heap *heap, size_t list, size_t size,
				  size_t align)
{
	return list < TLSF_NO_LIST && block_fits(heap, TLSF_ELEMENT(heap->head, list), size, align);
}

/*
 * A block under @size + @align fits by chance, and more likely the larger it
 * is. So the lists tried go up in two steps, to one on which every block fits.
 */
static TLSF_INLINE size_t find_aligned(const struct tlsf_heap *heap, size_t size, size_t align)
{
	size_t list = tlsf_list_of(size);

	if (head_fits(heap, list, size, align))
		return list;
	list = tlsf_list_after(heap, tlsf_list_of(size + align / 2 - TLSF_GRAIN));
	if (head_fits(heap, list, size, align))
		return list;
	list = tlsf_list_of(size + (align - TLSF_GRAIN));
	return head_fits(heap, list, size, align) ? list : tlsf_list_after(heap, list);
}

/*
 * The last resort. A block that is freed from a row of its like leaves itself and
 * the padding on both sides, so a few blocks of that size and one larger are tried.
 */
static TLSF_OUTLINE void *probe_aligned(struct tlsf_heap *restrict heap, size_t size, size_t align)
{
	size_t list = tlsf_list_of(size + 2 * (-size & (align - 1)));
	tlsf_off_t at = TLSF_ELEMENT(heap->head, list);

	for (unsigned int i = 0; at && i < TLSF_PROBES; i++) {
		if (block_fits(heap, at, size, align))
			return cut_aligned(heap, size, align, at);
		if (!check_seal(heap, at))
			return NULL;
		at = tlsf_at(heap, at)->next;
	}
	list = tlsf_list_after(heap, list);
	if (!head_fits(heap, list, size, align))
		return NULL;
	return cut_aligned(heap, size, align, TLSF_ELEMENT(heap->head, list));
}

void *__tlsf_block_alloc_aligned(struct tlsf_heap *restrict heap, size_t size, size_t align)
{
	size_t list;

	tlsf_assume(align > TLSF_GRAIN);
	list = find_aligned(heap, size, align);
	if (remainder_fits(heap, size, align) && remainder_is_smaller(heap, list))
		return cut_remainder_aligned(heap, size, align);
	if (tlsf_unlikely(list == TLSF_NO_LIST))
		return probe_aligned(heap, size, align);
	return cut_aligned(heap, size, align, TLSF_ELEMENT(heap->head, list));
}

/* Whether the block that a search stopped at is still on its list. */
static bool search_can_resume(const struct tlsf_heap *heap, const struct tlsf_search *search)
{
	const struct tlsf_block *block = tlsf_at(heap, search->at);

	return search->at && search->at == heap->cursor && !tlsf_is_remainder(heap, search->at) &&
	       tlsf_is_free(block) && tlsf_is_listed(block) &&
	       tlsf_list_of(tlsf_free_size(block)) == search->list;
}

static struct tlsf_block *end_search(struct tlsf_heap *heap, struct tlsf_search *search,
				     tlsf_off_t at)
{
	search->list = TLSF_NO_LIST;
	heap->cursor = 0;
	if (tlsf_is_remainder(heap, at))
		return tlsf_block_of(cut_remainder_aligned(heap, search->size, search->align));
	return tlsf_block_or_null(cut_aligned(heap, search->size, search->align, at));
}

struct tlsf_block *tlsf_search_step(struct tlsf_heap *heap, struct tlsf_search *search)
{
	tlsf_off_t at = search_can_resume(heap, search) ? search->at : heap->head[search->list];

	if (block_fits(heap, at, search->size, search->align))
		return end_search(heap, search, at);
	if (at && !check_seal(heap, at)) {
		search->list = TLSF_NO_LIST;
		return NULL;
	}
	search->at = at ? tlsf_at(heap, at)->next : 0;
	heap->cursor = (tlsf_link_t)search->at;
	if (!search->at)
		search->list = tlsf_list_after(heap, search->list);
	/* Between two steps, a candidate may have been merged into the remainder. */
	if (search->list == TLSF_NO_LIST && remainder_fits(heap, search->size, search->align))
		return end_search(heap, search, heap->remainder);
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

/* The requests that have a list to themselves, and need no rounding up to the least block. */
#define FIRST_EXACT	(TLSF_MIN_BLOCK - TLSF_HEADER - TLSF_GRAIN + 1)
#define END_EXACT	(TLSF_LINEAR_LIMIT - TLSF_HEADER - TLSF_GRAIN + 1)

/* The first beyond those whose block is not small. */
#define FIRST_LARGE	TLSF_AT_LEAST(TLSF_SMALL - TLSF_HEADER - TLSF_GRAIN + 1, END_EXACT)

static TLSF_INLINE void *alloc_request(struct tlsf_heap *heap, size_t request)
{
	size_t size = TLSF_ROUND(request + TLSF_HEADER);

	if (tlsf_likely(request - FIRST_EXACT < END_EXACT - FIRST_EXACT)) {
		tlsf_assume(size < TLSF_LINEAR_LIMIT);
		return alloc(heap, size, true);
	}
	if (request - FIRST_LARGE < TLSF_MAX_REQUEST - FIRST_LARGE + 1)
		return alloc_large(heap, size, true);
	if (request - 1 < FIRST_EXACT - 1)
		return alloc(heap, TLSF_MIN_BLOCK, true);
	return tlsf_possible(request) ? alloc_small(heap, size, true) : NULL;
}

void *tlsf_heap_alloc(struct tlsf_heap *restrict heap, size_t size)
{
	void *ptr = alloc_request(heap, size);

	tlsf_diagnose(heap);
	return ptr;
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

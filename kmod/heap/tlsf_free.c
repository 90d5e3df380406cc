// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Freeing a block. One between two used blocks goes on its list. One that merges
 * joins the remainder or becomes it, so that the next of a row of frees only
 * moves an edge. Both neighbours are checked before anything is written.
 */
#include "tlsf_alloc.h"

TLSF_OUTLINE enum tlsf_status tlsf_enlist(struct tlsf_heap *restrict heap, tlsf_off_t at,
					  size_t size)
{
	__tlsf_enlist(heap, at, size);
	return TLSF_OK;
}

/* Bump mode lasts while each free reaches the end of a region. This one reaches @next. */
static TLSF_INLINE void note_free_up_to(struct tlsf_heap *heap, const struct tlsf_block *next)
{
	if (tlsf_unlikely(!heap->promoted))
		heap->promoted = !tlsf_is_end(next);
}

/* In bump mode and during a walk, a merge has more to do. One comparison tests for both. */
static TLSF_INLINE bool is_watched(const struct tlsf_heap *heap)
{
	return tlsf_unlikely((size_t)heap->cursor >= heap->promoted);
}

/* The remainder has taken in a block. Lists the @size bytes at @old, if there are any. */
static TLSF_OUTLINE enum tlsf_status note_merge(struct tlsf_heap *restrict heap, tlsf_off_t old,
						size_t size)
{
	note_free_up_to(heap, tlsf_at(heap, heap->remainder_end));
	tlsf_move_cursor(heap, heap->remainder, heap->remainder_end);
	return tlsf_enlist(heap, old, size);
}

static TLSF_INLINE enum tlsf_status extend_down(struct tlsf_heap *heap, tlsf_off_t start)
{
	heap->remainder = (tlsf_link_t)start;
	return is_watched(heap) ? note_merge(heap, 0, 0) : TLSF_OK;
}

static TLSF_INLINE enum tlsf_status extend_up(struct tlsf_heap *heap, tlsf_off_t end)
{
	heap->remainder_end = (tlsf_link_t)end;
	return is_watched(heap) ? note_merge(heap, 0, 0) : TLSF_OK;
}

/* Small requests may have a better place than this, so it starts with no credit. */
static TLSF_INLINE enum tlsf_status become_remainder(struct tlsf_heap *heap, tlsf_off_t start,
						     tlsf_off_t end)
{
	tlsf_off_t old;
	size_t size = tlsf_swap_remainder(heap, start, end, &old);

	heap->credit = 0;
	if (is_watched(heap))
		return note_merge(heap, old, size);
	return tlsf_enlist(heap, old, size);
}

static TLSF_INLINE void retire(struct tlsf_heap *heap, struct tlsf_block *block, size_t size)
{
	heap->used -= (tlsf_count_t)size;
	tlsf_wipe(block);
}

/* Takes the checked free block at @at off its list, and returns its end. */
static TLSF_INLINE tlsf_off_t absorb(struct tlsf_heap *heap, const struct tlsf_block *block,
				     tlsf_off_t at)
{
	tlsf_off_t end = tlsf_after(at, tlsf_free_size(block));

	tlsf_unlist(heap, block, at);
	tlsf_opaque();
	return end;
}

/*
 * One function for each pair of neighbours, so that none has registers to save.
 * They free the block @ptr, of @size and at @at. A hole is a free block
 * other than the remainder.
 */
static TLSF_OUTLINE enum tlsf_status free_before_hole(struct tlsf_heap *restrict heap,
						      void *ptr, size_t size, tlsf_off_t at)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	struct tlsf_block *next = tlsf_beyond(block, size);

	if (!tlsf_free_ok(next))
		return tlsf_damaged(heap, TLSF_BAD_TAG);
	retire(heap, block, size);
	return become_remainder(heap, at, absorb(heap, next, tlsf_after(at, size)));
}

static TLSF_OUTLINE enum tlsf_status free_remainder_to_hole(struct tlsf_heap *restrict heap,
							    void *ptr, size_t size, tlsf_off_t at)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	struct tlsf_block *next = tlsf_beyond(block, size);

	if (!tlsf_free_ok(next))
		return tlsf_damaged(heap, TLSF_BAD_TAG);
	retire(heap, block, size);
	return extend_up(heap, absorb(heap, next, tlsf_after(at, size)));
}

static TLSF_OUTLINE enum tlsf_status free_after_hole(struct tlsf_heap *restrict heap,
						     void *ptr, size_t size, tlsf_off_t at)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	tlsf_off_t end = tlsf_after(at, size);
	struct tlsf_block *prev;

	if (!tlsf_free_before(heap, block, &at, &prev))
		return tlsf_damaged(heap, TLSF_BAD_FOOTER);
	if (!tlsf_free_ok(prev))
		return tlsf_damaged(heap, TLSF_BAD_TAG);
	retire(heap, block, size);
	if (tlsf_is_remainder(heap, end)) {
		tlsf_unlist(heap, prev, at);
		return extend_down(heap, at);
	}
	tlsf_set_follows_free(tlsf_beyond(block, size), true);
	absorb(heap, prev, at);
	return become_remainder(heap, at, end);
}

static TLSF_OUTLINE enum tlsf_status free_between_holes(struct tlsf_heap *restrict heap,
							void *ptr, size_t size, tlsf_off_t at)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	tlsf_off_t end = tlsf_after(at, size);
	struct tlsf_block *prev;

	if (!tlsf_free_ok(tlsf_beyond(block, size)))
		return tlsf_damaged(heap, TLSF_BAD_TAG);
	tlsf_opaque();
	if (!tlsf_free_before(heap, block, &at, &prev))
		return tlsf_damaged(heap, TLSF_BAD_FOOTER);
	if (!tlsf_free_ok(prev))
		return tlsf_damaged(heap, TLSF_BAD_TAG);
	retire(heap, block, size);
	absorb(heap, prev, at);
	return become_remainder(heap, at, absorb(heap, tlsf_beyond(block, size), end));
}

/* A rest is what a resize cuts off: it has no header yet, and may be too small for a list. */
static TLSF_INLINE enum tlsf_status free_after_used(struct tlsf_heap *heap,
						    struct tlsf_block *block, size_t size,
						    tlsf_off_t at, bool is_rest)
{
	struct tlsf_block *next = tlsf_beyond(block, size);

	if (tlsf_is_remainder(heap, tlsf_after(at, size))) {
		retire(heap, block, size);
		return extend_down(heap, at);
	}
	if (tlsf_is_free(next))
		return free_before_hole(heap, tlsf_payload(block), size, at);
	note_free_up_to(heap, next);
	tlsf_set_follows_free(next, true);
	heap->used -= (tlsf_count_t)size;
	if (is_rest || size >= TLSF_LINEAR_LIMIT)
		return tlsf_enlist(heap, at, size);
	tlsf_push_linear(heap, block, at, size);
	return TLSF_OK;
}

static TLSF_INLINE enum tlsf_status free_after_free(struct tlsf_heap *heap,
						    struct tlsf_block *block, size_t size,
						    tlsf_off_t at)
{
	struct tlsf_block *next = tlsf_beyond(block, size);
	tlsf_off_t end = tlsf_after(at, size);

	if ((tlsf_link_t)at != heap->remainder_end) {
		if (tlsf_is_remainder(heap, end) || !tlsf_is_free(next))
			return free_after_hole(heap, tlsf_payload(block), size, at);
		return free_between_holes(heap, tlsf_payload(block), size, at);
	}
	if (tlsf_is_free(next))
		return free_remainder_to_hole(heap, tlsf_payload(block), size, at);
	tlsf_set_follows_free(next, true);
	retire(heap, block, size);
	return extend_up(heap, end);
}

enum tlsf_status tlsf_block_free(struct tlsf_heap *restrict heap, struct tlsf_block *block)
{
	tlsf_off_t at = tlsf_offset(heap, block);

	if (tlsf_follows_free(block))
		return free_after_free(heap, block, tlsf_size(block), at);
	return free_after_used(heap, block, tlsf_size(block), at, false);
}

enum tlsf_status tlsf_block_free_rest(struct tlsf_heap *restrict heap, tlsf_off_t rest, size_t size)
{
	return free_after_used(heap, tlsf_at(heap, rest), size, rest, true);
}

static TLSF_OUTLINE enum tlsf_status refuse(const struct tlsf_heap *heap, const void *ptr)
{
	tlsf_word_t state;

	/* What passes this check but not free_pointer()'s is a free block. */
	return ptr ? tlsf_check_sole(heap, ptr, &state) ?: TLSF_DOUBLE_FREE : TLSF_OK;
}

/* The checks are tlsf_is_sole()'s, with its test of the flags folded into the choice of path. */
static TLSF_INLINE enum tlsf_status free_pointer(struct tlsf_heap *heap, void *ptr)
{
	tlsf_off_t at = tlsf_offset_of(heap, ptr);
	struct tlsf_block *block;
	tlsf_word_t tag;
	size_t size;

	if (!tlsf_peek_header(heap, ptr, &tag, &size) || !tlsf_tag_is_sole(heap, tag, size))
		return refuse(heap, ptr);
	block = tlsf_block_of(ptr);
	if (!(block->size & (TLSF_FLAGS | TLSF_TOO_WIDE)))
		return free_after_used(heap, block, size, at, false);
	if (tlsf_unlikely(block->size & (TLSF_FREE | TLSF_TOO_WIDE)))
		return refuse(heap, ptr);
	return free_after_free(heap, block, size, at);
}

enum tlsf_status tlsf_heap_free(struct tlsf_heap *restrict heap, void *ptr)
{
	enum tlsf_status status = free_pointer(heap, ptr);

	tlsf_diagnose(heap);
	return status;
}

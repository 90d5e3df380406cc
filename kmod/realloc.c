// SPDX-License-Identifier: GPL-2.0
/* Changing a block's size. Bytes are copied and cleared with the arena unlocked. */
#include <linux/export.h>

#include "alloc.h"
#include "free.h"
#include "report.h"
#include "tlsf_cache.h"
#include "trace.h"

/* A block on its way to a new size. */
struct change {
	struct tlsf_request request;
	struct tlsf_block *block;
	size_t size;		/* of the block that the request needs */
	size_t usable;		/* before */
};

static __always_inline bool begin(struct tlsf_arena *arena, struct change *change, void *ptr)
{
	struct tlsf_request *request = &change->request;
	tlsf_word_t state;

	change->block = tlsf_block_of(ptr);
	if (tlsf_misused(arena, tlsf_check_sole(&arena->heap, ptr, &state), request->caller))
		return false;
	request->gfp |= arena->gfp;
	request->align = tlsf_alignment(state);
	change->size = tlsf_size_for(tlsf_payload_for(arena, request->size));
	change->usable = tlsf_usable(arena, change->block);
	tlsf_payload_check(arena, change->block, request->caller);
	return true;
}

/* Must come before the old address can be handed out again. */
static __always_inline void trace_move(struct tlsf_arena *arena, const struct change *change,
				       const struct tlsf_block *block)
{
	trace_tlsf_realloc(arena->name, tlsf_payload(change->block), tlsf_payload(block),
			   change->request.size);
}

/*
 * What a shrunk block has beyond the request is always cleared: a later realloc
 * with __GFP_ZERO may add those bytes without knowing that they were once used.
 */
static __always_inline void *finish(struct tlsf_arena *arena, struct change *change,
				    struct tlsf_block *block)
{
	struct tlsf_request *request = &change->request;

	if (request->size < change->usable)
		request->gfp |= __GFP_ZERO;
	tlsf_payload_ready(arena, block, min(request->size, change->usable), request);
	return tlsf_payload(block);
}

/* Returns 0, -ENOSPC, or -EBUSY in an NMI. */
static int stretch(struct tlsf_arena *arena, struct tlsf_block *block, size_t size)
{
	unsigned long irqs;
	int err = -ENOSPC;

	if (!tlsf_lock_any(arena, irqs))
		return -EBUSY;
	if (!arena->heap.damage && !tlsf_stretch(&arena->heap, block, size)) {
		tlsf_watch_level(arena);
		err = 0;
	}
	tlsf_unlock(arena, irqs);
	return err;
}

/* If an NMI cannot have the lock, the block just stays larger. */
static void trim(struct tlsf_arena *arena, struct tlsf_block *block, size_t size)
{
	size_t have = tlsf_size(block);

	if (size == have || tlsf_cannot_untrack())
		return;
	tlsf_payload_wipe(arena, (void *)block + size, have - size);
	stretch(arena, block, size);
}

static __always_inline bool in_place(struct tlsf_arena *arena, struct change *change)
{
	struct tlsf_block *block = change->block;
	size_t have = tlsf_size(block);

	if (change->size > have &&
	    (!tlsf_might_stretch(&arena->heap, block) || stretch(arena, block, change->size)))
		return false;
	tlsf_payload_recall(arena, block);
	if (change->size < have &&
	    (!READ_ONCE(arena->caching) || !tlsf_cache_close_enough(have, change->size - TLSF_HEADER)))
		trim(arena, block, change->size);
	trace_move(arena, change, block);
	finish(arena, change, block);
	return true;
}

static struct tlsf_block *claim_before(struct tlsf_arena *arena, const struct change *change)
{
	struct tlsf_block *block = NULL;
	unsigned long irqs;

	if (!tlsf_lock_any(arena, irqs))
		return NULL;
	if (!arena->heap.damage)
		block = tlsf_claim_before(&arena->heap, change->block, change->size);
	if (block)
		tlsf_watch_level(arena);
	tlsf_unlock(arena, irqs);
	return block;
}

static noinline void *move_down(struct tlsf_arena *arena, struct change *change)
{
	struct tlsf_block *block = tlsf_cannot_untrack() ? NULL : claim_before(arena, change);

	if (!block)
		return NULL;
	tlsf_untrack(arena, change->block);
	tlsf_shadow(tlsf_payload(block), tlsf_payload_size(block), TLSF_SHADOW_OPEN);
	memmove(tlsf_payload(block), tlsf_payload(change->block), change->usable);
	trace_move(arena, change, block);
	trim(arena, block, change->size);
	return finish(arena, change, block);
}

static void *move_to(struct tlsf_arena *arena, struct change *change, struct tlsf_block *block)
{
	struct tlsf_block *old = change->block;

	tlsf_payload_recall(arena, old);
	tlsf_shadow(tlsf_payload(block), tlsf_payload_size(block), TLSF_SHADOW_OPEN);
	memcpy(tlsf_payload(block), tlsf_payload(old), change->usable);
	trace_move(arena, change, block);
	tlsf_payload_wipe(arena, tlsf_payload(old), tlsf_payload_size(old));
	tlsf_recycle(arena, old);
	return finish(arena, change, block);
}

/* A sleeping caller's flush may free a neighbour, so those are tried once more at the end. */
static noinline void *move_or_fail(struct tlsf_arena *arena, struct change *change,
				   struct tlsf_block *tried)
{
	void *ptr = move_down(arena, change);
	struct tlsf_block *block;

	if (ptr)
		return ptr;
	block = tlsf_wait(arena, &change->request);
	if (block)
		return move_to(arena, change, block);
	if (gfpflags_allow_blocking(change->request.gfp))
		ptr = in_place(arena, change) ? tlsf_payload(change->block) : move_down(arena, change);
	if (!ptr)
		tlsf_give_up(arena, &change->request, tried);
	return ptr;
}

/**
 * tlsf_realloc() - change a block's size, moving it if need be
 * @arena: The arena that @ptr came from.
 * @ptr: A block with one reference, or NULL to allocate.
 * @size: Bytes wanted, or 0 to free.
 * @gfp: As for tlsf_alloc(). For %__GFP_ZERO to clear all the bytes added, the
 *	block must have been allocated and always grown with it.
 *
 * Context: As tlsf_alloc(), plus the time to copy the block.
 * Return: The block, with its alignment kept, in place of @ptr; or NULL, and
 * unless @size was 0 the caller still owns @ptr, unchanged.
 */
void *tlsf_realloc(struct tlsf_arena *arena, void *ptr, size_t size, gfp_t gfp)
{
	struct change change = { .request = { .size = size, .gfp = gfp, .caller = _RET_IP_ } };
	struct tlsf_block *block;

	if (!ptr)
		return tlsf_alloc_for(arena, size, gfp, _RET_IP_);
	if (!size) {
		tlsf_free_for(arena, ptr, _RET_IP_);
		return NULL;
	}
	if (!begin(arena, &change, ptr) || !tlsf_admit(arena, &change.request))
		return NULL;
	if (in_place(arena, &change))
		return ptr;
	block = tlsf_try(arena, &change.request);
	if (IS_ERR_OR_NULL(block))
		return move_or_fail(arena, &change, block);
	return move_to(arena, &change, block);
}
EXPORT_SYMBOL_GPL(tlsf_realloc);

/**
 * tlsf_resize() - change a block's size without moving it
 * @arena: The arena that @ptr came from.
 * @ptr: A block with one reference.
 * @size: Bytes wanted; not 0. Those added are cleared if the arena clears
 *	every payload, or with ``init_on_alloc``.
 *
 * Context: Any.
 * Return: Whether it was done. A refusal for lack of room is not a failure.
 */
bool tlsf_resize(struct tlsf_arena *arena, void *ptr, size_t size)
{
	struct change change = { .request = { .size = size, .gfp = GFP_NOWAIT, .caller = _RET_IP_ } };

	return begin(arena, &change, ptr) && size && size <= TLSF_MAX_ALLOC &&
	       !tlsf_arena_frozen(arena) && in_place(arena, &change);
}
EXPORT_SYMBOL_GPL(tlsf_resize);

/**
 * tlsf_usable_size() - how much of a block may be used
 * @arena: The arena that @ptr came from.
 * @ptr: A block that is live or potential garbage, or NULL.
 *
 * KASAN guards the bytes beyond the size asked for until this is called.
 *
 * Context: Any.
 * Return: At least the size asked for, and just that in a debug arena; 0 for
 * NULL and on misuse.
 */
size_t tlsf_usable_size(struct tlsf_arena *arena, const void *ptr)
{
	const struct tlsf_block *block = tlsf_block_of(ptr);
	size_t usable;

	if (!ptr || tlsf_misused(arena, tlsf_check_readable(&arena->heap, ptr), _RET_IP_))
		return 0;
	usable = tlsf_usable(arena, block);
	tlsf_shadow(ptr, ALIGN_DOWN(usable, TLSF_SHADOW_GRANULE), TLSF_SHADOW_OPEN);
	return usable;
}
EXPORT_SYMBOL_GPL(tlsf_usable_size);

// SPDX-License-Identifier: GPL-2.0
/* Changing a block's size. Bytes are copied and cleared with the arena unlocked. */
#include <linux/export.h>

#include "cache.h"
#include "payload.h"
#include "tlsf_resize.h"

/* A block on its way to a new size. begin() sets all of it, more cheaply than clearing would. */
struct change {
	struct tlsf_request request;
	struct tlsf_block *block;
	size_t size;		/* of the block that the request needs */
	size_t usable;		/* before */
};

static __always_inline bool begin(struct tlsf_arena *arena, struct change *change, void *ptr,
				  size_t size, gfp_t gfp, unsigned long caller)
{
	tlsf_word_t state = 0;
	size_t have;

	if (!tlsf_is_plain(&arena->heap, ptr, &have) &&
	    tlsf_misused(arena, tlsf_check_sole(tlsf_heap_of(arena, ptr), ptr, &state), caller))
		return false;
	change->request = (struct tlsf_request){
		size, tlsf_alignment(state), gfp | arena->gfp, caller
	};
	change->block = tlsf_block_of(ptr);
	change->size = tlsf_size_for(tlsf_payload_for(arena, size));
	change->usable = tlsf_usable(arena, change->block);
	tlsf_payload_check(arena, change->block, caller);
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

/* If an NMI cannot have the lock, the block just stays larger. */
static noinline void trim(struct tlsf_arena *arena, struct tlsf_block *block, size_t size)
{
	size_t have = tlsf_size(block);

	if (size == have || tlsf_cannot_untrack() ||
	    tlsf_in_nmi_reserve(arena, tlsf_payload(block)))
		return;
	tlsf_payload_wipe(arena, (void *)block + size, have - size);
	if (!tlsf_lock(arena))
		return;
	if (tlsf_begin_change(arena))
		tlsf_block_resize(&arena->heap, block, size);
	tlsf_unlock(arena);
}

/* For a block that is large enough by now. */
static __always_inline void *stay(struct tlsf_arena *arena, struct change *change)
{
	struct tlsf_block *block = change->block;
	size_t have = tlsf_size(block);

	tlsf_payload_recall(arena, block);
	if (have > change->size && (!tlsf_path(arena, caching) ||
				    !tlsf_cache_close_enough(have, change->size - TLSF_HEADER)))
		trim(arena, block, change->size);
	trace_move(arena, change, block);
	return finish(arena, change, block);
}

static noinline void *move_down(struct tlsf_arena *arena, struct change *change,
				struct tlsf_block *block)
{
	tlsf_untrack(arena, change->block);
	tlsf_shadow(tlsf_payload(block), tlsf_payload_size(block), TLSF_SHADOW_OPEN);
	memmove(tlsf_payload(block), tlsf_payload(change->block), change->usable);
	trace_move(arena, change, block);
	trim(arena, block, change->size);
	return finish(arena, change, block);
}

static __always_inline void *move_to(struct tlsf_arena *arena, struct change *change,
				     struct tlsf_block *block)
{
	struct tlsf_block *old = change->block;

	tlsf_payload_recall(arena, old);
	tlsf_shadow(tlsf_payload(block), tlsf_payload_size(block), TLSF_SHADOW_OPEN);
	memcpy(tlsf_payload(block), tlsf_payload(old), change->usable);
	trace_move(arena, change, block);
	tlsf_payload_wipe(arena, tlsf_payload(old), tlsf_payload_size(old));
	tlsf_free_closed(arena, old);
	return finish(arena, change, block);
}

/* Finds a larger block room in bounded time, trying nothing after @last. -EBUSY: no lock. */
static __always_inline int make_room(struct tlsf_arena *arena, struct change *change,
				     enum tlsf_room last, struct tlsf_block **block)
{
	enum tlsf_room room = TLSF_ROOM_NONE;

	*block = change->block;
	if (!tlsf_lock(arena))
		return -EBUSY;
	if (tlsf_begin_change(arena))
		room = tlsf_find_room(&arena->heap, block, change->size, arena->cpu, last);
	arena->allocs += room == TLSF_ROOM_ELSEWHERE;
	if (room != TLSF_ROOM_NONE)
		tlsf_check_watermarks(arena);
	tlsf_unlock(arena);
	return room;
}

/* After make_room() has failed, with the result @room. Returns as that does. */
static noinline int make_room_harder(struct tlsf_arena *arena, struct change *change,
				     enum tlsf_room last, struct tlsf_block **block, int room)
{
	*block = tlsf_alloc_harder(arena, &change->request, room == -EBUSY);
	if (*block)
		return TLSF_ROOM_ELSEWHERE;
	if (!gfpflags_allow_blocking(change->request.gfp))
		return room;
	return make_room(arena, change, last, block);	/* after its flush */
}

static noinline void *grow(struct tlsf_arena *arena, struct change *change)
{
	enum tlsf_room last = tlsf_cannot_untrack() ? TLSF_ROOM_ELSEWHERE : TLSF_ROOM_BELOW;
	struct tlsf_block *block;
	int room = make_room(arena, change, last, &block);

	if ((room == TLSF_ROOM_NONE || room == -EBUSY) &&
	    tlsf_may_try_harder(arena, change->request.gfp))
		room = make_room_harder(arena, change, last, &block, room);
	switch (room) {
	case TLSF_ROOM_HERE:
		return stay(arena, change);
	case TLSF_ROOM_ELSEWHERE:
		return move_to(arena, change, block);
	case TLSF_ROOM_BELOW:
		return move_down(arena, change, block);
	default:
		tlsf_alloc_failed(arena, &change->request, room == -EBUSY);
		return NULL;
	}
}

/* A block of the NMI reserve has no neighbours to grow into. */
static noinline void *leave_reserve(struct tlsf_arena *arena, const struct change *change)
{
	const struct tlsf_request *request = &change->request;
	void *ptr = tlsf_alloc_slow(arena, request->size, request->gfp, request->caller,
				    request->align);

	if (!ptr)
		return NULL;
	tlsf_payload_recall(arena, change->block);
	memcpy(ptr, tlsf_payload(change->block), change->usable);
	tlsf_free_uncached(arena, change->block, request->caller);
	return ptr;
}

/* A cached block is the quickest, unless the old one might grow where it is. */
static __always_inline struct tlsf_block *hit(struct tlsf_arena *arena, const struct change *change)
{
	size_t payload = change->size - TLSF_HEADER;
	struct tlsf_block *block;
	struct tlsf_cpu *cpu;

	if (!tlsf_goes_to_cache(arena, payload) || tlsf_might_grow(&arena->heap, change->block))
		return NULL;
	cpu = tlsf_cpu_get(arena);
	if (!cpu)
		return NULL;
	block = tlsf_cache_get_for_move(&cpu->cache, &arena->heap, payload, change->request.align);
	tlsf_cpu_put(cpu);
	return block;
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
	struct change change __uninitialized;
	struct tlsf_block *block;

	if (!ptr)
		return tlsf_alloc_slow(arena, size, gfp, _RET_IP_, 0);
	if (!size) {
		tlsf_free_slow(arena, ptr, 0, _RET_IP_);
		return NULL;
	}
	tlsf_check_context(gfp);
	if (!begin(arena, &change, ptr, size, gfp, _RET_IP_))
		return NULL;
	if (tlsf_in_nmi_reserve(arena, ptr) && change.size > tlsf_size(change.block))
		return leave_reserve(arena, &change);
	if (unlikely(!tlsf_is_valid_request(size, gfp) || tlsf_path(arena, refusing)) &&
	    !tlsf_admit_unusual(arena, &change.request))
		return NULL;
	if (change.size <= tlsf_size(change.block))
		return stay(arena, &change);
	block = hit(arena, &change);
	return block ? move_to(arena, &change, block) : grow(arena, &change);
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
	struct change change __uninitialized;
	struct tlsf_block *block;

	if (!begin(arena, &change, ptr, size, GFP_NOWAIT, _RET_IP_) || size - 1 >= TLSF_MAX_ALLOC ||
	    tlsf_arena_frozen(arena))
		return false;
	if (change.size > tlsf_size(change.block) &&
	    (tlsf_in_nmi_reserve(arena, ptr) ||
	     make_room(arena, &change, TLSF_ROOM_HERE, &block) != TLSF_ROOM_HERE))
		return false;
	return stay(arena, &change);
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

	if (!ptr ||
	    tlsf_misused(arena, tlsf_check_readable(tlsf_heap_of(arena, ptr), ptr), _RET_IP_))
		return 0;
	usable = tlsf_usable(arena, block);
	tlsf_shadow(ptr, ALIGN_DOWN(usable, TLSF_SHADOW_GRANULE), TLSF_SHADOW_OPEN);
	return usable;
}
EXPORT_SYMBOL_GPL(tlsf_usable_size);

// SPDX-License-Identifier: GPL-2.0
/* Putting regions into an arena's heap and taking them out. */
#include <linux/export.h>
#include <linux/random.h>
#include <linux/rculist.h>

#include "cache.h"
#include "payload.h"
#include "tlsf_region.h"
#include "tlsf_walk.h"

/* The free block that the arena would keep ready at @capacity, given room to grow. */
size_t tlsf_reserve_at(const struct tlsf_arena *arena, size_t capacity)
{
	size_t reserve = arena->regions.limits.reserve ?:
			 min(capacity / 8, tlsf_to_heap(arena, SZ_16M));

	return min(reserve, arena->shape.largest - arena->shape.overhead);
}

static void update_watermarks(struct tlsf_arena *arena)
{
	struct tlsf_regions *regions = &arena->regions;
	size_t ceiling = tlsf_arena_live(arena) ? tlsf_ceiling(&regions->limits) : 0;
	size_t room =
		min(ceiling - min(ceiling, regions->own_bytes), arena->shape.largest);

	lockdep_assert_held(&regions->lock);
	regions->headroom = room < tlsf_least_region(arena) ? 0 : room - arena->shape.overhead;
	regions->reserve = min(tlsf_reserve_at(arena, tlsf_capacity(arena)), regions->headroom);
	tlsf_caches_resize(arena, ceiling, regions->headroom);
	regions->low = false;
	regions->low_mark = regions->headroom ? SIZE_MAX : arena->heap.usable / 8 * 7;
	regions->peak_capacity = max(regions->peak_capacity, tlsf_capacity(arena));
}

/* Low starts at 7/8 in use and ends at 3/4, so that a load near the mark raises it once. */
void tlsf_pass_low_mark(struct tlsf_arena *arena)
{
	struct tlsf_regions *regions = &arena->regions;
	const struct tlsf_heap *heap = &arena->heap;

	regions->low = !regions->low;
	regions->low_mark = heap->usable / 8 * (regions->low ? 6 : 7);
	if (regions->low) {
		tlsf_record_event(arena, TLSF_EV_LOW, heap->usable - heap->used, NULL, 0);
		tlsf_kick_on_unlock(arena, TLSF_JOB_EVENTS);
	}
}

void tlsf_regions_set_limits(struct tlsf_arena *arena, const struct tlsf_limits *limits)
{
	guard(tlsf_lock)(arena);
	arena->regions.limits = *limits;
	update_watermarks(arena);
}

static void account(struct tlsf_arena *arena, const struct tlsf_backing *backing, long sign)
{
	arena->regions.count += sign;
	if (!backing->external)
		arena->regions.own_bytes += sign * backing->size;
	update_watermarks(arena);
}

static enum tlsf_status attach(struct tlsf_arena *arena, struct tlsf_backing *backing, bool is_new)
{
	struct tlsf_place place;
	enum tlsf_status status;

	/* A frozen heap may still list memory that has been returned. */
	status = READ_ONCE(arena->heap.damage) ?:
						 tlsf_region_plan(&arena->heap, backing->mem,
								  backing->size + backing->extra, &place);
	if (status)
		return status;
	tlsf_shadow_region(backing, TLSF_SHADOW_REDZONE);
	scoped_guard(tlsf_lock, arena) {
		if (tlsf_begin_change(arena)) {
			tlsf_region_attach(&arena->heap, &place);
			if (is_new)
				list_add_tail_rcu(&backing->node, &arena->regions.list);
			account(arena, backing, is_new);
		}
		status = arena->heap.damage;
	}
	if (status)
		tlsf_shadow_region(backing, TLSF_SHADOW_OPEN);
	return status;
}

static enum tlsf_status freeze_if_corrupt(struct tlsf_arena *arena, enum tlsf_status status)
{
	if (tlsf_is_corruption(status))
		tlsf_freeze(arena, status);
	return status;
}

enum tlsf_status tlsf_region_insert(struct tlsf_arena *arena, struct tlsf_backing *backing)
{
	if (READ_ONCE(arena->untracked))
		tlsf_backing_scan(backing);
	return freeze_if_corrupt(arena, attach(arena, backing, true));
}

static void unlist(struct tlsf_arena *arena, struct tlsf_backing *backing)
{
	list_del_rcu(&backing->node);
	account(arena, backing, -1);
}

/* Takes out an empty region, unless that leaves no free block of @reserve. */
enum tlsf_status tlsf_region_extract(struct tlsf_arena *arena, struct tlsf_backing *backing,
				     size_t reserve)
{
	struct tlsf_heap *heap = &arena->heap;
	struct tlsf_place place;
	enum tlsf_status status;

	status = READ_ONCE(heap->damage) ?: tlsf_region_find(heap, backing->mem, &place);
	if (status)
		return freeze_if_corrupt(arena, status);
	guard(tlsf_lock)(arena);
	status = tlsf_begin_change(arena) ? tlsf_region_detach(heap, &place) : heap->damage;
	if (status)
		return status;
	if (tlsf_largest_block(heap) < reserve) {
		tlsf_region_attach(heap, &place);
		return TLSF_BUSY;
	}
	if (arena->walk && arena->walk->region == place.first)
		tlsf_walk_enter(heap, arena->walk, place.next);
	unlist(arena, backing);
	return TLSF_OK;
}

/* Frees a region that is out of the heap, or returns it to the caller. */
void tlsf_region_dispose(struct tlsf_backing *backing)
{
	tlsf_shadow_region(backing, TLSF_SHADOW_OPEN);
	tlsf_backing_free(backing);
}

/* Empties the heap, whatever state it is in, and draws a new key. */
static void forget_heap(struct tlsf_arena *arena)
{
	unsigned long entropy = get_random_long();

	guard(tlsf_lock)(arena);
	tlsf_begin_change(arena);
	tlsf_heap_forget(&arena->heap);
	tlsf_heap_seed(&arena->heap, entropy);
	if (arena->walk)
		tlsf_walk_enter(&arena->heap, arena->walk, 0);
	tlsf_thaw(arena);
}

/* Drops every block. It goes by our own list, as the heap's lies in memory that may be corrupt. */
void tlsf_regions_rebuild(struct tlsf_arena *arena)
{
	struct tlsf_backing *backing;

	forget_heap(arena);
	list_for_each_entry(backing, &arena->regions.list, node) {
		kvfree(xchg(&backing->freed, NULL));
		attach(arena, backing, false);
		cond_resched();
	}
}

/* For a frozen heap, which gives nothing up. Only the verifier would still read the region. */
static void disown(struct tlsf_arena *arena, struct tlsf_backing *backing)
{
	guard(tlsf_lock)(arena);
	arena->frozen.reported = true;
	unlist(arena, backing);
}

/* Disposes of the external regions, which are empty by now unless the arena is frozen. */
void tlsf_regions_return_external(struct tlsf_arena *arena)
{
	struct tlsf_backing *backing, *next;

	list_for_each_entry_safe(backing, next, &arena->regions.list, node) {
		if (!backing->external)
			continue;
		if (tlsf_region_extract(arena, backing, 0))
			disown(arena, backing);
		tlsf_region_dispose(backing);
	}
}

/* For external regions that may have been freed: freezes an arena that has any. */
void tlsf_regions_forget_external(struct tlsf_arena *arena)
{
	struct tlsf_backing *backing, *next;

	list_for_each_entry_safe(backing, next, &arena->regions.list, node) {
		if (!backing->external)
			continue;
		disown(arena, backing);
		tlsf_freeze(arena, TLSF_BAD_REGION);
		tlsf_backing_free(backing);
	}
}

void tlsf_regions_dispose_all(struct tlsf_arena *arena)
{
	struct tlsf_backing *backing, *next;

	forget_heap(arena);
	list_for_each_entry_safe(backing, next, &arena->regions.list, node) {
		scoped_guard(tlsf_lock, arena)
			unlist(arena, backing);
		tlsf_region_dispose(backing);
	}
}

static int to_errno(enum tlsf_status status)
{
	switch (status) {
	case TLSF_OK:
		return 0;
	case TLSF_TOO_SMALL:
		return -EINVAL;
	case TLSF_TOO_LARGE:
	case TLSF_OUT_OF_REACH:
		return -E2BIG;
	case TLSF_OVERLAP:
		return -EEXIST;
	case TLSF_BUSY:
		return -EBUSY;
	default:
		return -EUCLEAN;
	}
}

/**
 * tlsf_arena_add_region() - give an arena memory of the caller's own
 * @arena: The arena. The memory does not count towards its size or ceiling.
 * @mem: Ordinary kernel memory, at any alignment; for a DMA arena, in the
 *	linear mapping. The caller leaves it alone until it is removed again or
 *	the arena is destroyed.
 * @size: From 128 bytes to 2 GiB.
 *
 * Context: May sleep.
 * Return: 0, -EINVAL if it is too small or unfit for DMA, -E2BIG, -EEXIST if it
 * overlaps a region, -ENOMEM, or -EUCLEAN if the arena is frozen.
 */
int tlsf_arena_add_region(struct tlsf_arena *arena, void *mem, size_t size)
{
	struct tlsf_backing *backing;
	enum tlsf_status status;

	if (arena->flags & TLSF_ARENA_DMA &&
	    !(virt_addr_valid(mem) && virt_addr_valid(mem + size - 1)))
		return -EINVAL;
	backing = tlsf_backing_wrap(mem, size);
	if (!backing)
		return -ENOMEM;
	guard(tlsf_noio)(&arena->regions.lock);
	status = tlsf_region_insert(arena, backing);
	if (status)
		tlsf_backing_free(backing);
	return to_errno(status);
}
EXPORT_SYMBOL_GPL(tlsf_arena_add_region);

/**
 * tlsf_arena_remove_region() - take back memory that the caller gave
 * @arena: The arena.
 * @mem: As given to tlsf_arena_add_region(). It is the caller's again on success.
 *
 * Context: May sleep.
 * Return: 0, -ENOENT if no such region was given, -EBUSY if it holds a block
 * that is live or garbage, or -EUCLEAN if the arena is frozen.
 */
int tlsf_arena_remove_region(struct tlsf_arena *arena, void *mem)
{
	struct tlsf_backing *backing;
	enum tlsf_status status;

	guard(tlsf_noio)(&arena->regions.lock);
	list_for_each_entry(backing, &arena->regions.list, node) {
		if (!backing->external || backing->mem != mem)
			continue;
		tlsf_caches_flush(arena);
		status = tlsf_region_extract(arena, backing, 0);
		if (!status)
			tlsf_region_dispose(backing);
		return to_errno(status);
	}
	return -ENOENT;
}
EXPORT_SYMBOL_GPL(tlsf_arena_remove_region);

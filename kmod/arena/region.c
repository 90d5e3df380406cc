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
	regions->ran_short = false;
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
	arena->regions.metadata += sign * tlsf_backing_metadata(backing);
	if (!backing->external)
		arena->regions.own_bytes += sign * backing->size;
	update_watermarks(arena);
}

/* Finds a region its place, and closes it to KASAN. */
static enum tlsf_status plan(struct tlsf_arena *arena, struct tlsf_backing *backing,
			     struct tlsf_place *place)
{
	/* A frozen heap may still list memory that has been returned. */
	enum tlsf_status status = READ_ONCE(arena->heap.damage);

	if (!status)
		status = tlsf_region_plan(&arena->heap, backing->mem,
					  backing->size + backing->extra, place);
	if (status)
		return status;
	if (READ_ONCE(arena->untracked))
		tlsf_backing_scan(backing);
	tlsf_shadow_region(backing, TLSF_SHADOW_REDZONE);
	return TLSF_OK;
}

static void enlist(struct tlsf_arena *arena, struct tlsf_backing *backing)
{
	list_add_tail_rcu(&backing->node, &arena->regions.list);
	account(arena, backing, 1);
}

static enum tlsf_status attach(struct tlsf_arena *arena, struct tlsf_backing *backing, bool is_new)
{
	struct tlsf_place place;
	enum tlsf_status status = plan(arena, backing, &place);

	if (status)
		return status;
	scoped_guard(tlsf_lock, arena) {
		if (tlsf_begin_change(arena)) {
			tlsf_region_attach(&arena->heap, &place);
			if (is_new)
				enlist(arena, backing);
			else
				update_watermarks(arena);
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
	return freeze_if_corrupt(arena, attach(arena, backing, true));
}

static void unlist(struct tlsf_arena *arena, struct tlsf_backing *backing)
{
	list_del_rcu(&backing->node);
	account(arena, backing, -1);
}

static enum tlsf_status find(struct tlsf_arena *arena, const struct tlsf_backing *backing,
			     struct tlsf_place *place)
{
	enum tlsf_status status = READ_ONCE(arena->heap.damage);

	return freeze_if_corrupt(arena,
				 status ?: tlsf_region_find(&arena->heap, backing->mem, place));
}

/* Takes out the empty region at @place, unless that leaves no free block of @reserve. */
static enum tlsf_status detach(struct tlsf_arena *arena, struct tlsf_backing *backing,
			       const struct tlsf_place *place, size_t reserve)
{
	struct tlsf_heap *heap = &arena->heap;
	enum tlsf_status status;

	status = tlsf_begin_change(arena) ? tlsf_region_detach(heap, place) : heap->damage;
	if (status)
		return status;
	if (tlsf_largest_block(heap) < reserve) {
		tlsf_region_attach(heap, place);
		return TLSF_BUSY;
	}
	if (arena->walk && arena->walk->region == place->first)
		tlsf_walk_enter(heap, arena->walk, place->next);
	unlist(arena, backing);
	return TLSF_OK;
}

enum tlsf_status tlsf_region_extract(struct tlsf_arena *arena, struct tlsf_backing *backing,
				     size_t reserve)
{
	struct tlsf_place place;
	enum tlsf_status status = find(arena, backing, &place);

	if (status)
		return status;
	guard(tlsf_lock)(arena);
	return detach(arena, backing, &place, reserve);
}

bool tlsf_region_is_empty(struct tlsf_arena *arena, const struct tlsf_backing *backing)
{
	struct tlsf_place place;
	tlsf_off_t start;

	if (find(arena, backing, &place))
		return false;
	guard(tlsf_lock)(arena);
	return !arena->heap.damage && !tlsf_space_before(&arena->heap, place.end, &start) &&
	       start == place.first;
}

/* The sizes of the arena's own regions that hold a block. */
size_t tlsf_occupied_bytes(struct tlsf_arena *arena)
{
	const struct tlsf_backing *backing;
	size_t bytes = 0;

	list_for_each_entry(backing, &arena->regions.list, node) {
		if (!backing->external && !tlsf_region_is_empty(arena, backing))
			bytes += backing->size;
	}
	return bytes;
}

void tlsf_count_growth(struct tlsf_arena *arena, size_t size)
{
	scoped_guard(tlsf_lock, arena)
		arena->regions.grows++;
	trace_tlsf_grow(arena->name, tlsf_to_user(arena, size),
			tlsf_to_user(arena, tlsf_capacity(arena)));
	tlsf_raise(arena, TLSF_EV_GROWN, size, NULL, 0);
	tlsf_kick(arena, TLSF_JOB_SHRINK);
}

/* Counts, announces and frees a region that has been extracted. */
void tlsf_release_region(struct tlsf_arena *arena, struct tlsf_backing *backing)
{
	scoped_guard(tlsf_lock, arena)
		arena->regions.shrinks++;
	trace_tlsf_shrink(arena->name, tlsf_to_user(arena, backing->size),
			  tlsf_to_user(arena, tlsf_capacity(arena)));
	tlsf_raise(arena, TLSF_EV_SHRUNK, backing->size, NULL, 0);
	tlsf_region_dispose(backing);
}

/* No request finds the arena with neither region: the lock is held once for both. */
static bool swap_regions(struct tlsf_arena *arena, struct tlsf_backing *old,
			 const struct tlsf_place *from, struct tlsf_backing *new,
			 struct tlsf_place *to)
{
	if (to->prev == from->first)
		to->prev = from->prev;
	if (to->next == from->first)
		to->next = from->next;
	guard(tlsf_lock)(arena);
	if (detach(arena, old, from, 0))
		return false;
	tlsf_region_attach(&arena->heap, to);
	enlist(arena, new);
	return true;
}

/* Puts @new in the place of @old, and releases that. False, with nothing done, if it is in use. */
bool tlsf_region_replace(struct tlsf_arena *arena, struct tlsf_backing *old,
			 struct tlsf_backing *new)
{
	struct tlsf_place from, to;

	if (find(arena, old, &from) || plan(arena, new, &to))
		return false;
	if (!swap_regions(arena, old, &from, new, &to)) {
		tlsf_shadow_region(new, TLSF_SHADOW_OPEN);
		return false;
	}
	tlsf_release_region(arena, old);
	tlsf_count_growth(arena, new->size);
	return true;
}

/* Trades @old, if it is still empty by then, for one that is @excess smaller: 0 or -ENOMEM. */
int tlsf_region_cut(struct tlsf_arena *arena, struct tlsf_backing *old, size_t excess)
{
	struct tlsf_backing *new = tlsf_backing_alloc(arena, old->size - excess);

	if (!new)
		return -ENOMEM;
	if (!tlsf_region_replace(arena, old, new))
		tlsf_backing_free(new);
	return 0;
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
		if (!tlsf_backing_borrowed(backing))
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
		if (!tlsf_backing_borrowed(backing))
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

/**
 * tlsf_arena_contains() - tell whether an address lies in an arena's memory
 * @arena: The arena.
 * @ptr: Any address. Nothing is read through it.
 *
 * For a driver that mixes allocators, and must know whose block it is freeing.
 *
 * Context: Any, NMI included. Takes time in the number of regions.
 * Return: True for every byte of a live block of @arena, and false for every
 * byte of other memory. What is free in the arena counts as its own.
 */
bool tlsf_arena_contains(struct tlsf_arena *arena, const void *ptr)
{
	guard(preempt)();
	return tlsf_backing_find(arena, ptr) || tlsf_in_nmi_reserve(arena, ptr);
}
EXPORT_SYMBOL_GPL(tlsf_arena_contains);

// SPDX-License-Identifier: GPL-2.0
#include <linux/export.h>
#include <linux/random.h>
#include <linux/rculist.h>
#include <linux/sizes.h>

#include "drain.h"
#include "payload.h"
#include "regions.h"
#include "tlsf_region.h"

/* The part of a region that the heap uses, and KASAN can describe. */
static size_t aligned_part(const struct tlsf_backing *backing, void **mem)
{
	*mem = PTR_ALIGN(backing->mem, TLSF_GRAIN);
	return ALIGN_DOWN(backing->size - (*mem - backing->mem), TLSF_GRAIN);
}

static void shadow(const struct tlsf_backing *backing, u8 value)
{
	void *mem;
	size_t size = aligned_part(backing, &mem);

	tlsf_shadow(mem, size, value);
}

size_t tlsf_reserve_at(const struct tlsf_arena *arena, size_t capacity)
{
	size_t reserve = arena->limits.reserve ?: min_t(size_t, capacity / 8, SZ_16M);

	return min(reserve, tlsf_backing_max(arena->flags) - TLSF_REGION_OVERHEAD);
}

static void retune(struct tlsf_arena *arena)
{
	size_t ceiling = arena->destroyed ? 0 : tlsf_ceiling(&arena->limits);
	size_t room = min(ceiling - min(ceiling, arena->own_bytes), tlsf_backing_max(arena->flags));

	arena->headroom = room < TLSF_MIN_REGION ? 0 : room - TLSF_REGION_OVERHEAD;
	arena->reserve = min(tlsf_reserve_at(arena, arena->heap.capacity), arena->headroom);
	arena->low = false;
	arena->low_mark = arena->headroom ? SIZE_MAX : arena->heap.usable / 8 * 7;
	arena->peak_capacity = max_t(size_t, arena->peak_capacity, arena->heap.capacity);
}

void tlsf_regions_retune(struct tlsf_arena *arena)
{
	unsigned long irqs = tlsf_lock(arena);

	lockdep_assert_held(&arena->region_lock);
	retune(arena);
	tlsf_unlock(arena, irqs);
}

static void account(struct tlsf_arena *arena, const struct tlsf_backing *backing, long sign)
{
	arena->nr_regions += sign;
	if (backing->pages)
		arena->own_bytes += sign * backing->size;
	retune(arena);
}

static enum tlsf_status attach(struct tlsf_arena *arena, struct tlsf_backing *backing, bool is_new)
{
	struct tlsf_place place;
	enum tlsf_status status;
	unsigned long irqs;

	status = tlsf_region_plan(&arena->heap, backing->mem, backing->size, &place);
	if (status)
		return status;
	shadow(backing, TLSF_SHADOW_REDZONE);
	irqs = tlsf_lock(arena);
	status = arena->heap.damage;
	if (!status) {
		tlsf_region_attach(&arena->heap, &place);
		if (is_new)
			list_add_tail_rcu(&backing->node, &arena->regions);
		account(arena, backing, is_new);
	}
	tlsf_unlock(arena, irqs);
	if (status)
		shadow(backing, TLSF_SHADOW_OPEN);
	return status;
}

static enum tlsf_status frozen_if_corrupt(struct tlsf_arena *arena, enum tlsf_status status)
{
	if (tlsf_is_corruption(status))
		tlsf_arena_freeze(arena, status);
	return status;
}

enum tlsf_status tlsf_regions_insert(struct tlsf_arena *arena, struct tlsf_backing *backing)
{
	lockdep_assert_held(&arena->region_lock);
	if (READ_ONCE(arena->untracked))
		tlsf_backing_scan(backing);
	return frozen_if_corrupt(arena, attach(arena, backing, true));
}

static enum tlsf_status detach(struct tlsf_heap *heap, const struct tlsf_place *place,
			       size_t reserve)
{
	enum tlsf_status status = heap->damage ?: tlsf_region_detach(heap, place);

	if (status || tlsf_largest_block(heap) >= reserve)
		return status;
	tlsf_region_attach(heap, place);
	return TLSF_BUSY;
}

enum tlsf_status tlsf_regions_extract(struct tlsf_arena *arena, struct tlsf_backing *backing,
				      size_t reserve)
{
	struct tlsf_place place;
	enum tlsf_status status;
	unsigned long irqs;

	lockdep_assert_held(&arena->cursor_lock);
	lockdep_assert_held(&arena->region_lock);
	/* A frozen heap may still list memory that destroy has handed back. */
	status = READ_ONCE(arena->heap.damage) ?:
		 tlsf_region_find(&arena->heap, backing->mem, &place);
	if (status)
		return frozen_if_corrupt(arena, status);
	irqs = tlsf_lock(arena);
	status = detach(&arena->heap, &place, reserve);
	if (!status) {
		list_del_rcu(&backing->node);
		account(arena, backing, -1);
	}
	tlsf_unlock(arena, irqs);
	return status;
}

void tlsf_regions_close(const struct tlsf_backing *backing)
{
	shadow(backing, TLSF_SHADOW_OPEN);
	tlsf_payload_close_region(backing);
}

void tlsf_regions_dispose(struct tlsf_backing *backing)
{
	shadow(backing, TLSF_SHADOW_OPEN);
	tlsf_backing_free(backing);
}

void tlsf_regions_forget(struct tlsf_arena *arena)
{
	unsigned long entropy = get_random_long(), irqs = tlsf_lock(arena);

	tlsf_heap_forget(&arena->heap);
	tlsf_heap_seed(&arena->heap, entropy);
	arena->frozen = false;
	WRITE_ONCE(arena->reported, false);
	tlsf_arena_route(arena);
	tlsf_unlock(arena, irqs);
}

/* It goes by our own list, as the heap's lies in memory that may be corrupt. */
void tlsf_regions_rebuild(struct tlsf_arena *arena)
{
	struct tlsf_backing *backing;

	lockdep_assert_held(&arena->cursor_lock);
	tlsf_regions_forget(arena);
	list_for_each_entry(backing, &arena->regions, node) {
		attach(arena, backing, false);
		cond_resched();
	}
}

/* For a region that the heap has forgotten, or will never be asked about again. */
static void strike_off(struct tlsf_arena *arena, struct tlsf_backing *backing)
{
	unsigned long irqs = tlsf_lock(arena);

	list_del_rcu(&backing->node);
	account(arena, backing, -1);
	tlsf_unlock(arena, irqs);
}

void tlsf_regions_hand_back(struct tlsf_arena *arena)
{
	struct tlsf_backing *backing, *next;

	list_for_each_entry_safe(backing, next, &arena->regions, node) {
		if (backing->pages)
			continue;
		/* A frozen heap gives nothing up. Only the verifier would still read it. */
		if (tlsf_regions_extract(arena, backing, 0)) {
			WRITE_ONCE(arena->reported, true);
			strike_off(arena, backing);
		}
		tlsf_regions_dispose(backing);
	}
}

void tlsf_regions_dispose_all(struct tlsf_arena *arena)
{
	struct tlsf_backing *backing, *next;

	lockdep_assert_held(&arena->cursor_lock);
	tlsf_regions_forget(arena);
	list_for_each_entry_safe(backing, next, &arena->regions, node) {
		strike_off(arena, backing);
		tlsf_regions_dispose(backing);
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

	if (arena->flags & TLSF_ARENA_DMA && !virt_addr_valid(mem))
		return -EINVAL;
	backing = tlsf_backing_wrap(mem, size);
	if (!backing)
		return -ENOMEM;
	guard(tlsf_mutex)(&arena->region_lock);
	status = tlsf_regions_insert(arena, backing);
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

	guard(tlsf_mutex)(&arena->cursor_lock);
	guard(tlsf_mutex)(&arena->region_lock);
	list_for_each_entry(backing, &arena->regions, node) {
		if (backing->pages || backing->mem != mem)
			continue;
		tlsf_caches_flush(arena);
		status = tlsf_regions_extract(arena, backing, 0);
		if (!status)
			tlsf_regions_dispose(backing);
		return to_errno(status);
	}
	return -ENOENT;
}
EXPORT_SYMBOL_GPL(tlsf_arena_remove_region);

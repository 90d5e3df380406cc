// SPDX-License-Identifier: GPL-2.0
/* An arena's state: which paths are open, whether it is frozen, and when it ends. */
#include <linux/export.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "internal.h"

DEFINE_PER_CPU(unsigned int, tlsf_locks_held);

static void update_paths(struct tlsf_arena *arena)
{
	struct tlsf_paths *paths = &arena->paths;
	bool open = !arena->heap.damage && arena->state == TLSF_LIVE;
	bool caching = open && arena->cpu;
	bool refusing = !open || arena->fail_every || paths->throttled;
	bool plain = !refusing && !(arena->flags & TLSF_ARENA_PADDED);

	lockdep_assert_held(&arena->lock);
	WRITE_ONCE(paths->caching, caching);
	WRITE_ONCE(paths->plain, plain);
	WRITE_ONCE(paths->refusing, refusing);
	WRITE_ONCE(paths->fast_request,
		   caching && plain ? tlsf_to_user(arena, TLSF_COMMON_REQUEST) : 0);
	WRITE_ONCE(paths->fast_block, caching && !want_init_on_free() ? TLSF_COMMON_BLOCK : 0);
}

/* Returns the jobs to kick. A dying arena keeps a bit in its todo, so that each unlock looks. */
static unsigned long check_state(struct tlsf_arena *arena)
{
	unsigned long jobs = arena->todo & ~BIT(TLSF_JOB_RELEASE);

	if (arena->heap.damage && !arena->frozen.announced) {
		arena->frozen.announced = true;
		update_paths(arena);
		tlsf_record_event(arena, TLSF_EV_CORRUPT, 0, tlsf_status_name(arena->heap.damage),
				  0);
		jobs |= BIT(TLSF_JOB_EVENTS);
	}
	if (arena->state == TLSF_DYING && !tlsf_held_bytes(arena)) {
		WRITE_ONCE(arena->state, TLSF_DEAD);
		jobs |= BIT(TLSF_JOB_RELEASE);
	}
	arena->todo = arena->state == TLSF_DYING ? BIT(TLSF_JOB_RELEASE) : 0;
	return jobs;
}

/* With preemption off, an arena that has just died outlasts the call: it is freed through RCU. */
void tlsf_unlock_slow(struct tlsf_arena *arena) __releases(&arena->lock)
{
	unsigned long jobs = check_state(arena);

	preempt_disable();
	__tlsf_unlock(arena);
	for (; jobs; jobs &= jobs - 1)
		tlsf_kick(arena, __ffs(jobs));
	preempt_enable();
}

void tlsf_advance(struct tlsf_arena *arena, enum tlsf_state state)
{
	guard(tlsf_lock)(arena);
	WRITE_ONCE(arena->state, state);
	update_paths(arena);
	if (state == TLSF_DYING)
		tlsf_kick_on_unlock(arena, TLSF_JOB_RELEASE);
}

void tlsf_freeze(struct tlsf_arena *arena, enum tlsf_status why)
{
	guard(tlsf_lock)(arena);
	if (tlsf_begin_change(arena))
		tlsf_damaged(&arena->heap, why);
}

/* For a heap that has just been emptied. */
void tlsf_thaw(struct tlsf_arena *arena)
{
	arena->frozen = (struct tlsf_frozen){};
	update_paths(arena);
}

/* Any context. A call that cannot have the lock leaves it to the next. */
void tlsf_throttle(struct tlsf_arena *arena, bool throttled)
{
	if (tlsf_path(arena, throttled) == throttled || !tlsf_lock(arena))
		return;
	WRITE_ONCE(arena->paths.throttled, throttled);
	update_paths(arena);
	tlsf_unlock(arena);
}

/* Gives each region of a frozen arena its bitmap of freed blocks. */
void tlsf_frozen_prepare(struct tlsf_arena *arena)
{
	struct tlsf_backing *backing;

	guard(tlsf_noio)(&arena->regions.lock);
	list_for_each_entry(backing, &arena->regions.list, node) {
		size_t longs = BITS_TO_LONGS(backing->size / TLSF_MIN_BLOCK + 1);

		if (!backing->freed)	/* pairs with note_freed() */
			smp_store_release(&backing->freed,
					  kvcalloc(longs, sizeof(long), GFP_KERNEL));
	}
}

/* 0, -EEXIST if @ptr has been noted before, or -ENOSPC. */
static int note_freed(struct tlsf_arena *arena, const void *ptr)
{
	struct tlsf_backing *backing = tlsf_backing_find(arena, ptr);
	/* Pairs with tlsf_frozen_prepare(). */
	unsigned long *freed = backing ? smp_load_acquire(&backing->freed) : NULL;

	for (int i = 0; i < ARRAY_SIZE(arena->frozen.early); i++) {
		const void **slot = &arena->frozen.early[i];
		const void *old = freed ? READ_ONCE(*slot) : cmpxchg(slot, NULL, ptr);

		if (old == ptr)
			return -EEXIST;
		if (!old && !freed)
			return 0;
	}
	if (!freed)
		return -ENOSPC;
	return test_and_set_bit((size_t)(ptr - backing->mem) / TLSF_MIN_BLOCK, freed) ? -EEXIST : 0;
}

/*
 * Nothing is written to a frozen heap, so a freed block's header goes on saying that it is
 * live. A free that cannot be noted elsewhere is not counted, and the arena's pages stay.
 */
void tlsf_free_frozen(struct tlsf_arena *arena, struct tlsf_block *block, unsigned long caller)
{
	int err;

	guard(preempt)();
	err = note_freed(arena, tlsf_payload(block));
	if (err == -EEXIST)
		tlsf_misused(arena, TLSF_DOUBLE_FREE, caller);
	if (err)
		return;
	atomic_long_inc(&arena->frozen.frees);
	tlsf_strand(arena, tlsf_size(block));
	smp_mb__after_atomic();			/* pairs with start_job() */
	tlsf_kick(arena, TLSF_JOB_EVENTS);	/* which sees whether that was the last */
}

/**
 * tlsf_arena_fail_every() - make allocations fail, to test error paths
 * @arena: The arena.
 * @n: Every @n-th allocation or realloc from now on returns NULL; 0 ends that.
 *
 * Context: Any but NMI.
 */
void tlsf_arena_fail_every(struct tlsf_arena *arena, unsigned int n)
{
	guard(tlsf_lock)(arena);
	atomic_set(&arena->attempts, 0);
	WRITE_ONCE(arena->fail_every, n);
	update_paths(arena);
}
EXPORT_SYMBOL_GPL(tlsf_arena_fail_every);

// SPDX-License-Identifier: GPL-2.0
/* An arena's state: which paths are open, and whether it is frozen. */
#include <linux/export.h>
#include <linux/mm.h>

#include "arena.h"
#include "report.h"
#include "tlsf_cache.h"

void tlsf_arena_route(struct tlsf_arena *arena)
{
	bool open = !arena->heap.damage && !arena->destroyed;
	bool caching = open && arena->cpu;
	bool refusing = !open || arena->fail_every;
	bool plain = !refusing && !(arena->flags & TLSF_ARENA_PADDED);

	lockdep_assert_held(&arena->lock);
	WRITE_ONCE(arena->caching, caching);
	WRITE_ONCE(arena->plain, plain);
	WRITE_ONCE(arena->refusing, refusing);
	WRITE_ONCE(arena->fast_request, caching && plain ? TLSF_COMMON_REQUEST : 0);
	WRITE_ONCE(arena->fast_block, caching && !want_init_on_free() ? TLSF_COMMON_BLOCK : 0);
}

void tlsf_arena_attend(struct tlsf_arena *arena)
{
	lockdep_assert_held(&arena->lock);
	if (arena->heap.damage && !arena->frozen) {
		arena->frozen = true;
		tlsf_arena_route(arena);
		tlsf_raise(arena, TLSF_EV_CORRUPT, 0, tlsf_status_name(arena->heap.damage), 0);
	}
	if (tlsf_arena_drained(arena))
		tlsf_arena_ask(arena, TLSF_JOB_EVENTS);
}

void tlsf_arena_freeze(struct tlsf_arena *arena, enum tlsf_status why)
{
	unsigned long irqs = tlsf_lock(arena);

	if (!arena->heap.damage)
		tlsf_damaged(&arena->heap, why);
	tlsf_unlock(arena, irqs);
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
	unsigned long irqs = tlsf_lock(arena);

	atomic_set(&arena->attempts, 0);
	WRITE_ONCE(arena->fail_every, n);
	tlsf_arena_route(arena);
	tlsf_unlock(arena, irqs);
}
EXPORT_SYMBOL_GPL(tlsf_arena_fail_every);

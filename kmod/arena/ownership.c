// SPDX-License-Identifier: GPL-2.0
/* Blocks with several holders, or perhaps none. walk.c has the collector. */
#include <linux/export.h>

#include "free.h"
#include "report.h"
#include "tlsf_ownership.h"

/**
 * tlsf_get() - add a reference to a block, which starts with one
 * @arena: The arena that @ptr came from.
 * @ptr: A block that the caller has a reference to. It can have 1,048,572;
 *	one more is misuse, and is not added.
 *
 * Context: Any, NMI included.
 */
void tlsf_get(struct tlsf_arena *arena, const void *ptr)
{
	if (!tlsf_arena_frozen(arena))
		tlsf_misused(arena, tlsf_ref(&arena->heap, ptr), _RET_IP_);
}
EXPORT_SYMBOL_GPL(tlsf_get);

/**
 * tlsf_put() - drop a reference, and free the block if it was the last
 * @arena: The arena that @ptr came from.
 * @ptr: A block that the caller has a reference to, or NULL.
 *
 * Context: Any, NMI included.
 * Return: True if that freed it.
 */
bool tlsf_put(struct tlsf_arena *arena, const void *ptr)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	bool last;

	if (!ptr || tlsf_arena_frozen(arena) ||
	    tlsf_misused(arena, tlsf_unref(&arena->heap, ptr, &last), _RET_IP_) || !last)
		return false;
	smp_acquire__after_ctrl_dep();	/* pairs with the other holders' cmpxchg */
	tlsf_free_checked(arena, ptr, tlsf_size(block), _RET_IP_);
	return true;
}
EXPORT_SYMBOL_GPL(tlsf_put);

/**
 * tlsf_free_potential() - mark a block that may be dead
 * @arena: The arena that @ptr came from.
 * @ptr: A block with one reference, or NULL. Its contents stay, and it is not
 *	handed out, until tlsf_arena_collect() keeps or frees it. A destroyed
 *	arena has no collector any more, and frees it at once.
 *
 * Context: Any, NMI included.
 */
void tlsf_free_potential(struct tlsf_arena *arena, const void *ptr)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	size_t size;

	if (unlikely(READ_ONCE(arena->destroyed)))
		return tlsf_free_for(arena, ptr, _RET_IP_);
	if (!tlsf_is_sole_holder(arena, ptr, &size, _RET_IP_) || tlsf_arena_frozen(arena))
		return;
	tlsf_track_garbage(arena, block);
	atomic_long_add(size, &arena->garbage);
	smp_mb__after_atomic();		/* a collector that finds it subtracts it */
	tlsf_set_use(&arena->heap, block, TLSF_GARBAGE);
}
EXPORT_SYMBOL_GPL(tlsf_free_potential);

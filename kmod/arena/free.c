// SPDX-License-Identifier: GPL-2.0
/* Freeing a block: now, or later if an NMI cannot or RCU readers may still see it. */
#include <linux/export.h>
#include <linux/rcupdate.h>

#include "cpu_cache.h"
#include "free.h"
#include "payload.h"
#include "report.h"
#include "trace.h"

/* Lies in a block that waits to be freed: over its rcu_head, or its first bytes. */
struct tlsf_pending {
	struct llist_node node;
	struct tlsf_block *block;
};

static_assert(sizeof(struct tlsf_pending) == sizeof(struct rcu_head));

/* The read side keeps a destroyed arena, whose last block this may be, until we are done. */
static void postpone(struct tlsf_arena *arena, struct tlsf_block *block,
		     struct tlsf_pending *pending, struct llist_head *list, enum tlsf_job job)
{
	guard(preempt)();
	tlsf_set_use(&arena->heap, block, TLSF_PENDING);
	atomic_long_add(tlsf_size(block), &arena->pending);
	pending->block = block;
	if (llist_add(&pending->node, list))
		tlsf_arena_ask(arena, job);
}

static noinline void defer(struct tlsf_arena *arena, struct tlsf_block *block)
{
	tlsf_shadow(tlsf_payload(block), TLSF_ROUND(sizeof(struct tlsf_pending)), TLSF_SHADOW_OPEN);
	postpone(arena, block, tlsf_payload(block), &arena->deferred, TLSF_JOB_UPKEEP);
}

/* Frees under the lock; with @cpu, so as to make room in its cache. */
static __always_inline void give(struct tlsf_arena *arena, struct tlsf_cpu *cpu,
				 struct tlsf_block *block)
{
	unsigned long irqs;

	if (!tlsf_lock_any(arena, irqs)) {
		defer(arena, block);
		return;
	}
	if (likely(!arena->heap.damage)) {
		if (cpu)
			tlsf_cpu_overflow(arena, cpu, block);
		else
			tlsf_block_free(&arena->heap, block);
	}
	arena->frees++;
	tlsf_unlock(arena, irqs);
}

static noinline void give_uncached(struct tlsf_arena *arena, const void *ptr)
{
	give(arena, NULL, tlsf_block_of(ptr));
}

/* For a block that tlsf_cpu_keep() has not taken. */
static noinline void give_cached(struct tlsf_arena *arena, const void *ptr)
{
	struct tlsf_cpu *cpu = tlsf_cpu_get(arena);

	if (!cpu)
		return give_uncached(arena, ptr);
	give(arena, cpu, tlsf_block_of(ptr));
	tlsf_cpu_put(cpu);
}

/* Frees a block whose payload is closed; without @may_spill, in less time. */
static __always_inline void recycle(struct tlsf_arena *arena, const void *ptr, size_t size,
				    bool may_spill)
{
	if (tlsf_cannot_untrack())
		defer(arena, tlsf_block_of(ptr));
	else if (!tlsf_route(arena, caching) || size > TLSF_CACHE_MAX_BLOCK)
		give_uncached(arena, ptr);
	else if (!tlsf_cpu_keep(arena, ptr, size))
		(may_spill ? give_cached : give_uncached)(arena, ptr);
}

void tlsf_recycle(struct tlsf_arena *arena, struct tlsf_block *block)
{
	recycle(arena, tlsf_payload(block), tlsf_size(block), false);
}

static noinline void free_block(struct tlsf_arena *arena, struct tlsf_block *block,
				unsigned long caller)
{
	tlsf_take_back(arena, block, caller);
	recycle(arena, tlsf_payload(block), tlsf_size(block), true);
}

void tlsf_free_uncached(struct tlsf_arena *arena, struct tlsf_block *block)
{
	tlsf_take_back(arena, block, _RET_IP_);
	give_uncached(arena, tlsf_payload(block));
}

void tlsf_refuse_free(struct tlsf_arena *arena, const void *ptr, unsigned long caller)
{
	tlsf_word_t state;

	if (ptr)
		tlsf_misused(arena, tlsf_check_sole(&arena->heap, ptr, &state) ?: TLSF_SHARED,
			     caller);
}

noinline notrace void tlsf_free_checked(struct tlsf_arena *arena, const void *ptr, size_t size,
					unsigned long caller)
{
	if (tlsf_wipes(arena) || trace_tlsf_free_enabled())
		free_block(arena, tlsf_block_of(ptr), caller);
	else
		recycle(arena, ptr, size, true);
}

noinline notrace void tlsf_free_for(struct tlsf_arena *arena, const void *ptr, unsigned long caller)
{
	size_t size;

	if (tlsf_is_sole_holder(arena, ptr, &size, caller))
		tlsf_free_checked(arena, ptr, size, caller);
}

/**
 * tlsf_free() - free a block
 * @arena: The arena that @ptr came from, even if it has been destroyed since.
 * @ptr: A block with one reference, which passes to the arena, or NULL.
 *	Anything else is counted and logged as misuse, and changes nothing.
 *
 * Context: Any, NMI included.
 */
notrace void tlsf_free(struct tlsf_arena *arena, const void *ptr)
{
	size_t size;

	if (!tlsf_is_plain(&arena->heap, ptr, &size))
		return tlsf_free_for(arena, ptr, _RET_IP_);
	if (unlikely(size > tlsf_route(arena, fast_block)) || trace_tlsf_free_enabled() ||
	    tlsf_cannot_untrack())
		return tlsf_free_checked(arena, ptr, size, _RET_IP_);
	tlsf_assume(size <= TLSF_COMMON_BLOCK);
	if (TLSF_WATCHED)
		tlsf_payload_close(arena, tlsf_block_of(ptr), _RET_IP_);
	if (!tlsf_cpu_keep(arena, ptr, size))
		give_cached(arena, ptr);
}
EXPORT_SYMBOL_GPL(tlsf_free);

/* Use tlsf_free_rcu(). */
void __tlsf_free_rcu(struct tlsf_arena *arena, const void *ptr, size_t head_offset)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	size_t size;

	if (!tlsf_is_sole_holder(arena, ptr, &size, _RET_IP_) || tlsf_arena_frozen(arena))
		return;
	if (unlikely(head_offset + sizeof(struct rcu_head) > tlsf_usable(arena, block)))
		tlsf_misuse(arena, "rcu-head-outside-block", _RET_IP_);
	else
		postpone(arena, block, tlsf_payload(block) + head_offset, &arena->retired,
			 TLSF_JOB_RCU);
}
EXPORT_SYMBOL_GPL(__tlsf_free_rcu);

static bool within_heap(const struct tlsf_heap *heap, const void *address)
{
	tlsf_off_t at = tlsf_offset_of(heap, address);

	return tlsf_distance(heap->lo, at) < heap->span + TLSF_MIN_BLOCK - 1;
}

/* The next block of a pending list. A use after free may have written over the links. */
static struct tlsf_block *next_pending(struct tlsf_arena *arena, struct llist_node **node)
{
	const struct tlsf_pending *pending = container_of(*node, struct tlsf_pending, node);
	struct tlsf_block *block;
	tlsf_word_t state = 0;

	if (!*node)
		return NULL;
	if (within_heap(&arena->heap, pending) && TLSF_PEEK(block, &pending->block))
		tlsf_check_live(&arena->heap, tlsf_payload(block), &state);
	if (tlsf_use(state) != TLSF_PENDING) {
		tlsf_arena_freeze(arena, TLSF_BAD_LINK);
		return NULL;
	}
	*node = pending->node.next;
	return block;
}

/* The bytes count as pending until the block is back, for those who wait for that. */
static void finish_pending(struct tlsf_arena *arena, struct llist_node *node,
			   void (*finish)(struct tlsf_arena *arena, struct tlsf_block *block))
{
	struct tlsf_block *block;

	while ((block = next_pending(arena, &node))) {
		size_t size = tlsf_size(block);

		finish(arena, block);
		smp_mb__before_atomic();	/* pairs with tlsf_worker_finish_frees() */
		atomic_long_sub(size, &arena->pending);
		cond_resched();
	}
}

static void finish_deferred(struct tlsf_arena *arena, struct tlsf_block *block)
{
	tlsf_untrack(arena, block);
	tlsf_shadow(tlsf_payload(block), tlsf_payload_size(block), TLSF_SHADOW_FREED);
	give_uncached(arena, tlsf_payload(block));
}

void tlsf_free_deferred(struct tlsf_arena *arena)
{
	finish_pending(arena, llist_del_all(&arena->deferred), finish_deferred);
}

static void finish_retired(struct tlsf_arena *arena, struct tlsf_block *block)
{
	free_block(arena, block, _THIS_IP_);
}

void tlsf_free_retired(struct tlsf_arena *arena)
{
	struct llist_node *batch = llist_del_all(&arena->retired);

	if (batch)
		synchronize_rcu();
	finish_pending(arena, batch, finish_retired);
}

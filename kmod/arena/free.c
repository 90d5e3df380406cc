// SPDX-License-Identifier: GPL-2.0
/* Letting go of a block: now, with its last reference, or once it is safe to. */
#include <linux/export.h>
#include <linux/rcupdate.h>

#include "cache.h"
#include "payload.h"
#include "tlsf_ownership.h"

/* Lies in a block that waits to be freed: over its rcu_head, or its first bytes. */
struct tlsf_pending_node {
	struct llist_node node;
	struct tlsf_block *block;
};

static_assert(sizeof(struct tlsf_pending_node) == sizeof(struct rcu_head));

/* The read side keeps a destroyed arena, whose last block this may be, until we are done. */
static void add_pending(struct tlsf_arena *arena, struct tlsf_block *block,
			struct tlsf_pending_node *node, struct tlsf_pending *pending,
			enum tlsf_job job)
{
	guard(preempt)();
	tlsf_shadow(node, sizeof(*node), TLSF_SHADOW_OPEN);
	tlsf_set_use(tlsf_heap_of(arena, tlsf_payload(block)), block, TLSF_PENDING);
	atomic_long_add(tlsf_size(block), &arena->garbage.pending);
	node->block = block;
	if (llist_add(&node->node, &pending->list))
		tlsf_kick(arena, job);
}

static noinline void defer(struct tlsf_arena *arena, struct tlsf_block *block)
{
	if (tlsf_arena_frozen(arena))
		tlsf_free_frozen(arena, block, 0);
	else
		add_pending(arena, block, tlsf_payload(block), &arena->garbage.deferred,
			    TLSF_JOB_REFILL);
}

/* Frees a block whose payload is closed; with @cpu, so as to make room in its cache. */
static __always_inline void free_locked(struct tlsf_arena *arena, struct tlsf_cpu *cpu,
					struct tlsf_block *block, unsigned long caller)
{
	bool freed;

	if (tlsf_cannot_untrack() || !tlsf_lock(arena))
		return defer(arena, block);
	freed = tlsf_begin_change(arena);
	if (freed && cpu) {
		freed = !tlsf_cpu_overflow(arena, cpu, block);
	} else if (freed) {
		freed = !tlsf_block_free(&arena->heap, block);
		tlsf_cpu_attach(arena);
	}
	arena->frees += freed;
	tlsf_unlock(arena);
	if (unlikely(!freed))
		tlsf_free_frozen(arena, block, caller);
}

noinline void tlsf_free_to_heap(struct tlsf_arena *arena, struct tlsf_block *block,
				unsigned long caller)
{
	free_locked(arena, NULL, block, caller);
}

/* Ends a free that @cpu had no room for. */
noinline notrace void tlsf_free_missed(struct tlsf_arena *arena, const void *ptr,
				       struct tlsf_cpu *cpu, unsigned long caller)
{
	tlsf_assume(cpu);
	free_locked(arena, cpu, tlsf_block_of(ptr), caller);
	tlsf_cpu_put(cpu);
}

/* Goes on with a block that may have to start a run. */
static noinline notrace void free_other(struct tlsf_arena *arena, const void *ptr, size_t size,
					struct tlsf_cpu *cpu, unsigned long caller)
{
	if (!tlsf_cpu_free(cpu, tlsf_freed(&arena->heap, ptr, size)))
		return tlsf_free_missed(arena, ptr, cpu, caller);
	tlsf_cpu_put(cpu);
}

/* Within an exported call @caller is 0, so that only a miss spends a register on it. */
static __always_inline void free_fast(struct tlsf_arena *arena, const void *ptr, size_t size,
				      unsigned long caller)
{
	struct tlsf_freed *freed = tlsf_freed(&arena->heap, ptr, size);
	struct tlsf_cpu *cpu = tlsf_cpu_get(arena);

	if (!cpu)
		return tlsf_free_to_heap(arena, tlsf_block_of(ptr), caller ?: _RET_IP_);
	if (!__tlsf_cache_put(&cpu->cache, freed, false))
		return free_other(arena, ptr, size, cpu, caller ?: _RET_IP_);
	cpu->frees++;
	tlsf_cpu_put(cpu);
}

static __always_inline struct tlsf_cpu *cache_for(struct tlsf_arena *arena,
						  const struct tlsf_block *block, size_t size)
{
	if (!tlsf_path(arena, caching) || !tlsf_may_cache(&arena->heap, block, size) ||
	    tlsf_cannot_untrack())
		return NULL;
	return tlsf_cpu_get(arena);
}

/* For a realloc, which has closed the payload and has no time left to spill. */
void tlsf_free_closed(struct tlsf_arena *arena, struct tlsf_block *block)
{
	size_t size = tlsf_size(block);
	struct tlsf_freed *freed = tlsf_freed(&arena->heap, tlsf_payload(block), size);
	struct tlsf_cpu *cpu = cache_for(arena, block, size);
	bool cached = cpu && tlsf_cpu_free(cpu, freed);

	if (cpu)
		tlsf_cpu_put(cpu);
	if (!cached)
		tlsf_free_to_heap(arena, block, 0);
}

/* Frees a live block straight to the heap, or to the NMI reserve. */
void tlsf_free_uncached(struct tlsf_arena *arena, struct tlsf_block *block, unsigned long caller)
{
	tlsf_payload_close(arena, block, caller);
	if (tlsf_in_nmi_reserve(arena, tlsf_payload(block)))
		tlsf_nmi_free(arena, block, caller);
	else
		tlsf_free_to_heap(arena, block, caller);
}

static noinline __cold void refuse_free(struct tlsf_arena *arena, const void *ptr,
					unsigned long caller)
{
	tlsf_word_t state;

	if (ptr)
		tlsf_misused(arena,
			     tlsf_check_sole(tlsf_heap_of(arena, ptr), ptr, &state) ?: TLSF_SHARED,
			     caller);
}

/* Whether @ptr may be freed, and if so its block's size. All else but NULL is misuse. */
static __always_inline bool is_sole_holder(struct tlsf_arena *arena, const void *ptr, size_t *size,
					   unsigned long caller)
{
	if (tlsf_is_sole(tlsf_heap_of(arena, ptr), ptr, size))
		return true;
	refuse_free(arena, ptr, caller);
	return false;
}

/* @size is the block's if the caller has found @ptr to be a block of the heap, and otherwise 0. */
noinline void tlsf_free_slow(struct tlsf_arena *arena, const void *ptr, size_t size,
			     unsigned long caller)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	struct tlsf_cpu *cpu;

	if (!size) {
		if (!is_sole_holder(arena, ptr, &size, caller))
			return;
		if (tlsf_in_nmi_reserve(arena, ptr))
			return tlsf_free_uncached(arena, block, caller);
	}
	tlsf_payload_close(arena, block, caller);
	cpu = cache_for(arena, block, size);
	if (!cpu)
		return tlsf_free_to_heap(arena, block, caller);
	free_other(arena, ptr, size, cpu, caller);
}

/* For a plain block that nothing traces, and that the inline path does not take. */
static noinline notrace void free_large(struct tlsf_arena *arena, const void *ptr, size_t size,
					unsigned long caller)
{
	tlsf_assume(caller);
	if (tlsf_wipes(arena))
		return tlsf_free_slow(arena, ptr, size, caller);
	if (!tlsf_path(arena, caching) || size > TLSF_CACHE_MAX_BLOCK)
		return tlsf_free_to_heap(arena, tlsf_block_of(ptr), caller);
	free_fast(arena, ptr, size, caller);
}

/* For a block with an alignment, as all of a DMA arena's have; or one of the reserve, or misuse. */
static noinline notrace void free_aligned(struct tlsf_arena *arena, const void *ptr,
					  unsigned long caller)
{
	size_t size;

	tlsf_assume(caller);
	if (TLSF_WATCHED || !tlsf_path(arena, fast_block) || trace_tlsf_free_enabled() ||
	    !tlsf_is_sole(&arena->heap, ptr, &size) ||
	    !tlsf_may_cache(&arena->heap, tlsf_block_of(ptr), size))
		return tlsf_free_slow(arena, ptr, 0, caller);
	free_fast(arena, ptr, size, caller);
}

static void free_checked(struct tlsf_arena *arena, struct tlsf_block *block, unsigned long caller)
{
	if (tlsf_in_nmi_reserve(arena, tlsf_payload(block)))
		tlsf_free_uncached(arena, block, caller);
	else
		tlsf_free_slow(arena, tlsf_payload(block), tlsf_size(block), caller);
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
		return free_aligned(arena, ptr, _RET_IP_);
	if (TLSF_WATCHED || trace_tlsf_free_enabled())
		return tlsf_free_slow(arena, ptr, size, _RET_IP_);
	if (unlikely(size > tlsf_path(arena, fast_block)))
		return free_large(arena, ptr, size, _RET_IP_);
	tlsf_assume(size <= TLSF_COMMON_BLOCK);
	free_fast(arena, ptr, size, 0);
}
EXPORT_SYMBOL_GPL(tlsf_free);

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
		tlsf_misused(arena, tlsf_ref(tlsf_heap_of(arena, ptr), ptr), _RET_IP_);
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
	bool last;

	if (!ptr || tlsf_arena_frozen(arena) ||
	    tlsf_misused(arena, tlsf_unref(tlsf_heap_of(arena, ptr), ptr, &last), _RET_IP_) ||
	    !last)
		return false;
	smp_acquire__after_ctrl_dep();	/* pairs with the other holders' cmpxchg */
	free_checked(arena, tlsf_block_of(ptr), _RET_IP_);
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

	if (!tlsf_arena_live(arena))
		return tlsf_free_slow(arena, ptr, 0, _RET_IP_);
	if (!is_sole_holder(arena, ptr, &size, _RET_IP_) || tlsf_arena_frozen(arena))
		return;
	tlsf_track_garbage(arena, block);

	guard(preempt)();		/* as in add_pending() */
	atomic_long_add(size, &arena->garbage.potential);
	smp_mb__after_atomic();		/* a collector that finds it subtracts it */
	tlsf_set_use(tlsf_heap_of(arena, ptr), block, TLSF_GARBAGE);
	smp_mb();			/* a destroy finds the block, or we find the destroy */
	if (!tlsf_arena_live(arena))
		tlsf_kick(arena, TLSF_JOB_RCU);
}
EXPORT_SYMBOL_GPL(tlsf_free_potential);

/* Several CPUs can retire blocks faster than one worker frees them. Beyond this, they help. */
static bool too_much_pending(const struct tlsf_arena *arena)
{
	size_t limit = max_t(size_t, READ_ONCE(arena->regions.limits.size) / 16, SZ_4M);

	return atomic_long_read(&arena->garbage.pending) > limit;
}

/* Use tlsf_free_rcu(). */
void __tlsf_free_rcu(struct tlsf_arena *arena, const void *ptr, size_t head_offset)
{
	struct tlsf_block *block = tlsf_block_of(ptr);
	size_t size;

	if (!is_sole_holder(arena, ptr, &size, _RET_IP_) || tlsf_arena_frozen(arena))
		return;
	if (unlikely(head_offset + sizeof(struct rcu_head) > tlsf_usable(arena, block)))
		return tlsf_misuse(arena, "rcu-head-outside-block", _RET_IP_);
	if (unlikely(too_much_pending(arena)))
		tlsf_throttle(arena, true);
	add_pending(arena, block, tlsf_payload(block) + head_offset, &arena->garbage.retired,
		    TLSF_JOB_RCU);
}
EXPORT_SYMBOL_GPL(__tlsf_free_rcu);

static bool within_heap(const struct tlsf_heap *heap, const void *address)
{
	tlsf_off_t at = tlsf_offset_of(heap, address);

	return tlsf_distance(heap->lo, at) < heap->span + TLSF_MIN_BLOCK - 1;
}

/* The next block of a pending list. A use after free may have written over the links. */
static struct tlsf_block *next_pending(struct tlsf_arena *arena, struct llist_node **next)
{
	struct tlsf_pending_node node;
	tlsf_word_t state = 0;

	if (!*next)
		return NULL;
	if (within_heap(tlsf_heap_of(arena, *next), *next) &&
	    !copy_from_kernel_nofault(&node, *next, sizeof(node)))
		tlsf_check_live(tlsf_heap_of(arena, *next), tlsf_payload(node.block), &state);
	if (tlsf_use(state) != TLSF_PENDING) {
		tlsf_freeze(arena, TLSF_BAD_LINK);
		return NULL;
	}
	*next = node.node.next;
	return node.block;
}

/* Callers finish the frees themselves: flushing a worker is not allowed to all of them. */
static void free_pending(struct tlsf_arena *arena, struct tlsf_pending *pending, bool retired)
{
	struct llist_node *next;
	struct tlsf_block *block;

	lockdep_assert_held(&pending->lock);
	next = llist_del_all(&pending->list);
	if (next && retired)
		synchronize_rcu();
	while ((block = next_pending(arena, &next))) {
		size_t size = tlsf_size(block);

		if (retired) {
			free_checked(arena, block, _THIS_IP_);
		} else {
			tlsf_untrack(arena, block);
			tlsf_shadow(tlsf_payload(block), size - TLSF_HEADER, TLSF_SHADOW_FREED);
			tlsf_free_to_heap(arena, block, 0);
		}
		atomic_long_sub(size, &arena->garbage.pending);
		cond_resched();
	}
	if (!too_much_pending(arena))
		tlsf_throttle(arena, false);
}

void tlsf_free_deferred(struct tlsf_arena *arena)
{
	guard(mutex)(&arena->garbage.deferred.lock);
	free_pending(arena, &arena->garbage.deferred, false);
}

void tlsf_free_retired(struct tlsf_arena *arena)
{
	guard(mutex)(&arena->garbage.retired.lock);
	free_pending(arena, &arena->garbage.retired, true);
}

void tlsf_finish_frees(struct tlsf_arena *arena)
{
	tlsf_free_retired(arena);
	tlsf_free_deferred(arena);
}

/* For a throttled arena: waits for the batch in progress, and frees the next if that is large. */
void tlsf_wait_for_garbage(struct tlsf_arena *arena)
{
	guard(mutex)(&arena->garbage.retired.lock);
	if (too_much_pending(arena))
		free_pending(arena, &arena->garbage.retired, true);
}

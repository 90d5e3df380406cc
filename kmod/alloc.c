// SPDX-License-Identifier: GPL-2.0
/* Allocation: this CPU's cache, then the heap, then whatever a sleeping caller can wait for. */
#include <linux/export.h>

#include "alloc.h"
#include "capacity.h"
#include "cpu_cache.h"
#include "report.h"
#include "trace.h"

/* Free blocks that an exhaustive search tries with interrupts off. */
#define TLSF_SEARCH_SLICE 8

static __always_inline size_t alignment_for(const struct tlsf_arena *arena, size_t align)
{
	return unlikely(arena->flags & TLSF_ARENA_DMA) ? tlsf_pad_alignment(arena->flags, align) :
							 align;
}

/* As the page allocator does, never recurse from within reclaim. */
static bool may_sleep(gfp_t gfp)
{
	return gfpflags_allow_blocking(gfp) && !(current->flags & PF_MEMALLOC);
}

/* Catches a sleeping flag in the wrong context on the first call, not on the first miss. */
static __always_inline void check_context(gfp_t gfp)
{
	if (IS_ENABLED(CONFIG_DEBUG_ATOMIC_SLEEP))
		might_sleep_if(gfpflags_allow_blocking(gfp));
}

static bool injected(struct tlsf_arena *arena)
{
	unsigned int every = READ_ONCE(arena->fail_every);

	return every && !((unsigned int)atomic_inc_return(&arena->attempts) % every);
}

static noinline bool admit_unusual(struct tlsf_arena *arena, const struct tlsf_request *request)
{
	if (request->gfp & TLSF_GFP_REFUSED)
		tlsf_misuse(arena, "unsupported-gfp-flags", request->caller);
	else if (READ_ONCE(arena->destroyed))
		tlsf_misuse(arena, "arena-destroyed", request->caller);
	else if (!request->size)
		return false;
	else if (request->size > TLSF_MAX_ALLOC || tlsf_arena_frozen(arena))
		tlsf_failed(arena, TLSF_FAIL_FULL, request->size, request->caller);
	else if (injected(arena))
		tlsf_failed(arena, TLSF_FAIL_INJECTED, request->size, request->caller);
	else
		return true;
	return false;
}

static __always_inline bool is_usual(const struct tlsf_arena *arena, size_t size, gfp_t gfp)
{
	return likely(!(gfp & TLSF_GFP_REFUSED) && size - 1 < TLSF_MAX_ALLOC &&
		      !READ_ONCE(arena->refusing));
}

bool tlsf_admit(struct tlsf_arena *arena, const struct tlsf_request *request)
{
	check_context(request->gfp);
	return is_usual(arena, request->size, request->gfp) || admit_unusual(arena, request);
}

/* Low starts at 7/8 in use and ends at 3/4, so that a load near the mark raises it once. */
static noinline void pass_low_mark(struct tlsf_arena *arena)
{
	const struct tlsf_heap *heap = &arena->heap;

	arena->low = !arena->low;
	arena->low_mark = heap->usable / 8 * (arena->low ? 6 : 7);
	if (arena->low)
		tlsf_raise(arena, TLSF_NOTICE_LOW, heap->usable - heap->used, NULL, 0);
}

static __always_inline void watch_level(struct tlsf_arena *arena)
{
	lockdep_assert_held(&arena->lock);
	if (arena->reserve) {
		if (tlsf_tail_size(&arena->heap) < arena->reserve &&
		    unlikely(tlsf_largest_block(&arena->heap) < arena->reserve))
			tlsf_arena_ask(arena, TLSF_JOB_UPKEEP);
	} else if (unlikely((arena->heap.used > arena->low_mark) != arena->low)) {
		pass_low_mark(arena);
	}
}

void tlsf_watch_level(struct tlsf_arena *arena)
{
	watch_level(arena);
}

static __always_inline struct tlsf_block *taken(struct tlsf_arena *arena, struct tlsf_block *block)
{
	if (likely(block)) {
		arena->allocs++;
		watch_level(arena);
	}
	return block;
}

/* Allocates under the lock; with @cpu, in a way that suits its cache. */
static __always_inline struct tlsf_block *take(struct tlsf_arena *arena, struct tlsf_cpu *cpu,
					       size_t payload, size_t align)
{
	struct tlsf_heap *heap = &arena->heap;
	struct tlsf_block *block;
	unsigned long irqs;

	if (!tlsf_lock_any(arena, irqs))
		return ERR_PTR(-EBUSY);
	if (unlikely(heap->damage))
		block = NULL;
	else if (cpu && align <= TLSF_GRAIN)
		block = tlsf_cache_refill(tlsf_cpu_cache(arena, cpu), heap, payload);
	else if (cpu)
		block = tlsf_cache_take_aligned(tlsf_cpu_cache(arena, cpu), heap, payload, align);
	else if (align <= TLSF_GRAIN)
		block = tlsf_take(heap, tlsf_size_for(payload));
	else
		block = tlsf_take_aligned(heap, tlsf_size_for(payload), align);
	taken(arena, block);
	tlsf_unlock(arena, irqs);
	return block;
}

static noinline struct tlsf_block *take_cached(struct tlsf_arena *arena, size_t payload,
					       size_t align)
{
	struct tlsf_cpu *cpu = tlsf_cpu_get(arena);
	struct tlsf_block *block;

	if (!cpu)
		return take(arena, NULL, payload, align);
	if (align <= TLSF_GRAIN)
		block = tlsf_cache_hit(&cpu->cache, &arena->heap, payload);
	else
		block = tlsf_cache_hit_aligned(&cpu->cache, &arena->heap, payload, align) ?:
			tlsf_cache_dig(&cpu->cache, &arena->heap, payload, align);
	if (block)
		cpu->allocs++;
	else
		block = take(arena, cpu, payload, align);
	tlsf_cpu_put(cpu);
	return block;
}

static __always_inline struct tlsf_block *try(struct tlsf_arena *arena, size_t size, size_t align)
{
	size_t payload = tlsf_payload_for(arena, size);

	align = alignment_for(arena, align);
	if (READ_ONCE(arena->caching) && tlsf_cache_serves(payload))
		return take_cached(arena, payload, align);
	return take(arena, NULL, payload, align);
}

struct tlsf_block *tlsf_try(struct tlsf_arena *arena, const struct tlsf_request *request)
{
	return try(arena, request->size, request->align);
}

/* A request in the heap's terms. */
struct need {
	size_t size;
	size_t align;
	size_t room;	/* a free block of this size serves it, wherever that lies */
};

static struct need need_of(const struct tlsf_arena *arena, const struct tlsf_request *request)
{
	size_t size = tlsf_size_for(tlsf_payload_for(arena, request->size));
	size_t align = tlsf_pad_alignment(arena->flags, request->align);

	return (struct need){ size, align, size + align - TLSF_GRAIN };
}

static struct tlsf_block *search_slice(struct tlsf_arena *arena, struct tlsf_search *search)
{
	unsigned long irqs = tlsf_lock(arena);
	struct tlsf_heap *heap = &arena->heap;
	struct tlsf_block *block = NULL;

	if (heap->damage)
		search->list = TLSF_NO_LIST;
	else
		block = tlsf_take_aligned(heap, search->size, search->align);
	for (int i = 0; i < TLSF_SEARCH_SLICE && !block && search->list != TLSF_NO_LIST; i++)
		block = tlsf_search_step(heap, search);
	taken(arena, block);
	tlsf_unlock(arena, irqs);
	return block;
}

static struct tlsf_block *search_all(struct tlsf_arena *arena, const struct need *need)
{
	struct tlsf_search search;
	struct tlsf_block *block;

	guard(tlsf_mutex)(&arena->cursor_lock);
	tlsf_search_start(&search, need->size, need->align);
	while (!(block = search_slice(arena, &search)) && search.list != TLSF_NO_LIST)
		cond_resched();
	return block;
}

/* Others may take what growth adds, so this goes on until the arena can grow no more. */
struct tlsf_block *tlsf_wait(struct tlsf_arena *arena, const struct tlsf_request *request)
{
	struct tlsf_block *block;
	struct need need;
	int err = 0;

	if (!may_sleep(request->gfp))
		return NULL;
	need = need_of(arena, request);
	block = search_all(arena, &need);
	if (!block && arena->cpu) {
		tlsf_caches_flush(arena);
		block = search_all(arena, &need);
	}
	while (!block && !err && tlsf_could_grow(arena, need.room)) {
		err = tlsf_grow(arena, need.room);
		block = search_all(arena, &need);
	}
	return block;
}

/* Has the worker flush the caches and grow, so that the same request succeeds later. */
static void ask_for_room(struct tlsf_arena *arena, size_t need)
{
	size_t wanted = READ_ONCE(arena->wanted);

	if (!arena->cpu && !tlsf_could_grow(arena, need))
		return;
	/* No amount of growth serves it, but it must not crowd out one that growth would. */
	if (!tlsf_could_grow(arena, need))
		need = 1;
	while (need > wanted && !try_cmpxchg(&arena->wanted, &wanted, need))
		;
	tlsf_arena_ask(arena, TLSF_JOB_UPKEEP);
}

static enum tlsf_failure diagnose(struct tlsf_arena *arena, size_t size)
{
	const struct tlsf_heap *heap = &arena->heap;
	size_t free = data_race(heap->usable - heap->used);

	if (free >= size)
		return TLSF_FAIL_FRAGMENTED;
	return free + tlsf_arena_garbage(arena) >= size ? TLSF_FAIL_GARBAGE : TLSF_FAIL_FULL;
}

void tlsf_give_up(struct tlsf_arena *arena, const struct tlsf_request *request,
		  const struct tlsf_block *tried)
{
	struct need need = need_of(arena, request);
	enum tlsf_failure why = diagnose(arena, need.size);

	if (IS_ERR(tried)) {
		why = TLSF_FAIL_CONTENDED;
	} else if (!may_sleep(request->gfp) && !tlsf_arena_frozen(arena)) {
		if (need.room <= data_race(arena->headroom))
			why = TLSF_FAIL_RESERVE;
		ask_for_room(arena, need.room);
	}
	tlsf_failed(arena, why, request->size, request->caller);
}

static __always_inline void *clear(struct tlsf_block *block)
{
	return memset(tlsf_payload(block), 0, tlsf_payload_size(block));
}

static __always_inline void *hand_out(struct tlsf_arena *arena, struct tlsf_block *block,
				      size_t size, size_t align, gfp_t gfp, unsigned long caller)
{
	tlsf_payload_ready(arena, block, 0, &(struct tlsf_request){ size, align, gfp, caller });
	trace_tlsf_alloc(arena->name, tlsf_payload(block), size, align);
	return tlsf_payload(block);
}

static noinline void *alloc_unusual(struct tlsf_arena *arena, size_t size, size_t align, gfp_t gfp,
				    unsigned long caller, struct tlsf_block *tried)
{
	struct tlsf_request request = { size, align, gfp, caller };
	struct tlsf_block *block;

	if (IS_ERR(tried) && PTR_ERR(tried) == -EAGAIN) {
		if (!admit_unusual(arena, &request))
			return NULL;
		tried = tlsf_try(arena, &request);
	}
	block = IS_ERR_OR_NULL(tried) ? tlsf_wait(arena, &request) : tried;
	if (block)
		return hand_out(arena, block, size, align, gfp, caller);
	tlsf_give_up(arena, &request, tried);
	return NULL;
}

static __always_inline void *alloc(struct tlsf_arena *arena, size_t size, size_t align, gfp_t gfp,
				   unsigned long caller)
{
	struct tlsf_block *block = ERR_PTR(-EAGAIN);

	gfp |= arena->gfp;
	if (is_usual(arena, size, gfp))
		block = try(arena, size, align);
	if (IS_ERR_OR_NULL(block))
		return alloc_unusual(arena, size, align, gfp, caller, block);
	return hand_out(arena, block, size, align, gfp, caller);
}

static noinline void *alloc_missed(struct tlsf_arena *arena, size_t size, gfp_t gfp,
				   unsigned long caller)
{
	return alloc(arena, size, 0, gfp, caller);
}

static __always_inline struct tlsf_block *hit(struct tlsf_arena *arena, size_t size)
{
	struct tlsf_cpu *cpu = tlsf_cpu_get(arena);
	struct tlsf_block *block;

	if (!cpu)
		return NULL;
	block = tlsf_cache_hit_above(&cpu->cache, &arena->heap, size);
	if (!block) {
		tlsf_cpu_put(cpu);
		return NULL;
	}
	cpu->allocs++;
	tlsf_cpu_put(cpu);
	return block;
}

/* The second fastest path: a hit of any size, which may have to be cleared. */
noinline notrace void *tlsf_alloc_for(struct tlsf_arena *arena, size_t size, gfp_t gfp,
				      unsigned long caller)
{
	struct tlsf_block *block;

	if (!data_race(arena->hitting) || gfp & TLSF_GFP_REFUSED || TLSF_WATCHED ||
	    !tlsf_cache_serves(size) || trace_tlsf_alloc_enabled())
		return alloc_missed(arena, size, gfp, caller);
	block = hit(arena, size);
	if (!block)
		return alloc_missed(arena, size, gfp, caller);
	return (gfp | arena->gfp) & __GFP_ZERO ? clear(block) : tlsf_payload(block);
}

/**
 * tlsf_alloc() - allocate a block
 * @arena: Where from.
 * @size: Bytes wanted, up to 1 GiB. The block is aligned to 8 bytes.
 * @gfp: If it allows sleeping, the call searches every free block, flushes the
 *	caches and grows the arena before it fails; otherwise it takes bounded
 *	time. %__GFP_ZERO is honoured. %__GFP_NOFAIL, %__GFP_ACCOUNT,
 *	%__GFP_THISNODE and zone flags are refused as misuse.
 *
 * Context: Any, if @gfp does not allow sleeping: hard interrupts and raw
 * spinlock sections on PREEMPT_RT too. In an NMI it fails rather than wait.
 * Return: A block that the caller owns, or NULL, also for a @size of 0.
 */
notrace void *tlsf_alloc(struct tlsf_arena *arena, size_t size, gfp_t gfp)
{
	struct tlsf_block *block;

	check_context(gfp);
	if (unlikely(size - 1 >= data_race(arena->fast_request) ||
		     gfp & (TLSF_GFP_REFUSED | __GFP_ZERO)) || trace_tlsf_alloc_enabled())
		return tlsf_alloc_for(arena, size, gfp, _RET_IP_);
	tlsf_assume(tlsf_is_common(size));
	block = hit(arena, size);
	if (!block)
		return alloc_missed(arena, size, gfp, _RET_IP_);
	return TLSF_WATCHED ? hand_out(arena, block, size, 0, gfp, _RET_IP_) : tlsf_payload(block);
}
EXPORT_SYMBOL_GPL(tlsf_alloc);

/**
 * tlsf_alloc_aligned() - allocate a block at a multiple of an alignment
 * @arena: Where from.
 * @size: Bytes wanted.
 * @align: A power of two up to 1 GiB, for the virtual address; anything else is
 *	misuse. The block keeps it through tlsf_realloc().
 * @gfp: As for tlsf_alloc().
 *
 * Context: As tlsf_alloc().
 * Return: A block that the caller owns, or NULL.
 */
void *tlsf_alloc_aligned(struct tlsf_arena *arena, size_t size, size_t align, gfp_t gfp)
{
	check_context(gfp);
	if (unlikely(!is_power_of_2(align) || align > TLSF_MAX_ALLOC)) {
		tlsf_misuse(arena, "bad-alignment", _RET_IP_);
		return NULL;
	}
	return alloc(arena, size, align, gfp, _RET_IP_);
}
EXPORT_SYMBOL_GPL(tlsf_alloc_aligned);

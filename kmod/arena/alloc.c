// SPDX-License-Identifier: GPL-2.0
/* Allocation: from this CPU's cache, from the heap in bounded time, or by sleeping for room. */
#include <linux/export.h>

#include "cache.h"
#include "payload.h"

/* Free blocks that an exhaustive search tries with interrupts off. */
#define TLSF_SEARCH_SLICE 8

/* Grace periods that a sleeping request waits for, while others take what they free. */
#define TLSF_GARBAGE_RETRIES 16

/* As the page allocator does, never recurse from within reclaim. */
static bool may_sleep(gfp_t gfp)
{
	return gfpflags_allow_blocking(gfp) && !(current->flags & PF_MEMALLOC);
}

static bool injected(struct tlsf_arena *arena)
{
	unsigned int every = READ_ONCE(arena->fail_every);

	return every && !((unsigned int)atomic_inc_return(&arena->attempts) % every);
}

/* Whether @request may go ahead. If not, it has been counted as misuse or failure. */
bool tlsf_admit_unusual(struct tlsf_arena *arena, const struct tlsf_request *request)
{
	if (tlsf_path(arena, throttled) && may_sleep(request->gfp))
		tlsf_wait_for_garbage(arena);
	if (request->gfp & TLSF_GFP_REFUSED)
		tlsf_misuse(arena, "unsupported-gfp-flags", request->caller);
	else if (!tlsf_arena_live(arena))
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

/* Follows each attempt to allocate from the heap. */
static __always_inline void count_alloc(struct tlsf_arena *arena, const struct tlsf_block *block)
{
	if (likely(block)) {
		arena->allocs++;
		tlsf_check_watermarks(arena);
	}
}

/* A request in the heap's terms. */
struct need {
	size_t size;
	size_t align;
	size_t room;	/* a free block of this size serves it, wherever that lies */
};

static __always_inline struct need need_of(const struct tlsf_arena *arena,
					   const struct tlsf_request *request)
{
	size_t size = tlsf_size_for(tlsf_payload_for(arena, request->size));
	size_t align = max(tlsf_alignment_for(arena, request->align), TLSF_GRAIN);

	return (struct need){ size, align, size + align - TLSF_GRAIN };
}

static struct tlsf_block *search_slice(struct tlsf_arena *arena, struct tlsf_search *search)
{
	struct tlsf_heap *heap = &arena->heap;
	struct tlsf_block *block = NULL;

	guard(tlsf_lock)(arena);
	if (tlsf_begin_change(arena))
		block = tlsf_block_alloc_aligned(heap, search->size, search->align);
	else
		search->list = TLSF_NO_LIST;
	for (int i = 0; i < TLSF_SEARCH_SLICE && !block && search->list != TLSF_NO_LIST; i++)
		block = tlsf_search_step(heap, search);
	count_alloc(arena, block);
	return block;
}

/* The search shares the heap's cursor with walks. Without @wait, it is skipped during one. */
static struct tlsf_block *search(struct tlsf_arena *arena, const struct need *need, bool wait)
{
	struct tlsf_search search = { .size = need->size,
				      .align = need->align,
				      .list = TLSF_NO_LIST };
	struct tlsf_block *block;

	if (wait)
		mutex_lock(&arena->walk_lock);
	else if (!mutex_trylock(&arena->walk_lock))
		return search_slice(arena, &search);
	mutex_lock(&arena->regions.lock);
	tlsf_search_start(&search, need->size, need->align);
	while (!(block = search_slice(arena, &search)) && search.list != TLSF_NO_LIST)
		cond_resched();
	mutex_unlock(&arena->regions.lock);
	mutex_unlock(&arena->walk_lock);
	return block;
}

/*
 * Growth comes before a flush, which interrupts other CPUs, and a walk is waited for last.
 * Others may take what growth adds, so each step goes on until it can add no more.
 */
static struct tlsf_block *find_or_make_room(struct tlsf_arena *arena, const struct need *need)
{
	struct tlsf_block *block = search(arena, need, false);
	int err = 0;

	while (!block && !err) {
		err = tlsf_grow(arena, need->room);
		if (err)
			tlsf_caches_flush(arena);
		block = search(arena, need, false);
	}
	while (!block && err == -ENOSPC && !tlsf_make_way(arena, need->room))
		block = search(arena, need, false);
	return block ?: search(arena, need, true);
}

/* Whether @size would fit beside what is live. A free counts as pending until it is done. */
static bool fits_without_pending(const struct tlsf_arena *arena, size_t size)
{
	size_t room = atomic_long_read_acquire(&arena->garbage.pending);

	room += READ_ONCE(arena->heap.usable) - READ_ONCE(arena->heap.used);
	return size <= room + READ_ONCE(arena->regions.headroom) && !tlsf_arena_frozen(arena);
}

static struct tlsf_block *alloc_sleeping(struct tlsf_arena *arena, const struct need *need)
{
	const atomic_long_t *pending = &arena->garbage.pending;

	for (int retries = TLSF_GARBAGE_RETRIES;; retries--) {
		bool had_pending = atomic_long_read(pending);
		struct tlsf_block *block = find_or_make_room(arena, need);

		if (block || !retries || !(had_pending || atomic_long_read(pending)) ||
		    !fits_without_pending(arena, need->size))
			return block;
		tlsf_finish_frees(arena);
	}
}

/* After the bounded attempt has failed. @contended: it could not have the lock. */
struct tlsf_block *tlsf_alloc_harder(struct tlsf_arena *arena, const struct tlsf_request *request,
				     bool contended)
{
	struct need need = need_of(arena, request);

	if (may_sleep(request->gfp))
		return alloc_sleeping(arena, &need);
	return contended || in_nmi() ? tlsf_nmi_alloc(arena, need.size, need.align) : NULL;
}

static enum tlsf_failure diagnose(struct tlsf_arena *arena, size_t size)
{
	const struct tlsf_heap *heap = &arena->heap;
	size_t free = READ_ONCE(heap->usable) - READ_ONCE(heap->used);
	size_t garbage = tlsf_garbage_bytes(arena);

	/* A full arena has small fragments too, but they are not the cause. */
	if (free >= max_t(size_t, size, READ_ONCE(heap->usable) / 4))
		return TLSF_FAIL_FRAGMENTED;
	return garbage && free + garbage >= size ? TLSF_FAIL_GARBAGE : TLSF_FAIL_FULL;
}

/* An arena can run out before its low mark, or with headroom that is too small to use. */
static void raise_low(struct tlsf_arena *arena)
{
	if (READ_ONCE(arena->regions.low) || !tlsf_lock(arena))
		return;
	if (!arena->regions.low && arena->heap.used > arena->heap.usable / 4 * 3)
		tlsf_pass_low_mark(arena);
	tlsf_unlock(arena);
}

/* Counts the failure, and has the worker make room. @contended: the lock could not be had. */
void tlsf_alloc_failed(struct tlsf_arena *arena, const struct tlsf_request *request, bool contended)
{
	struct need need = need_of(arena, request);
	enum tlsf_failure why = contended ? TLSF_FAIL_CONTENDED : diagnose(arena, need.size);
	bool could_grow = need.room <= READ_ONCE(arena->regions.headroom);

	if (!contended && !tlsf_arena_frozen(arena)) {
		if (!could_grow)
			raise_low(arena);
		if (!may_sleep(request->gfp)) {
			why = could_grow ? TLSF_FAIL_RESERVE : why;
			tlsf_want_room(arena, need.room);
		}
	}
	tlsf_failed(arena, why, request->size, request->caller);
}

/* With @cpu, through its cache. ERR_PTR(-EBUSY) if the lock cannot be had. */
static __always_inline struct tlsf_block *alloc_locked(struct tlsf_arena *arena,
						       struct tlsf_cpu *cpu, size_t payload,
						       size_t align)
{
	struct tlsf_heap *heap = &arena->heap;
	struct tlsf_block *block;

	if (!tlsf_lock(arena))
		return ERR_PTR(-EBUSY);
	if (!tlsf_begin_change(arena))
		block = NULL;
	else if (cpu)
		block = tlsf_cpu_refill(arena, cpu, payload, align);
	else if (align <= TLSF_GRAIN)
		block = tlsf_block_alloc(heap, tlsf_size_for(payload));
	else
		block = tlsf_block_alloc_aligned(heap, tlsf_size_for(payload), align);
	if (!cpu && block)
		tlsf_cpu_attach(arena);
	count_alloc(arena, block);
	tlsf_unlock(arena);
	return block;
}

/* For pools. The commonest case has a copy of its own, without the others' tests. */
notrace struct tlsf_block *tlsf_alloc_locked(struct tlsf_arena *arena, struct tlsf_cpu *cpu,
					     size_t payload, size_t align)
{
	if (!cpu && !align)
		return alloc_locked(arena, NULL, payload, 0);
	return alloc_locked(arena, cpu, payload, align);
}

static __always_inline struct tlsf_block *alloc_bounded(struct tlsf_arena *arena, size_t payload,
							size_t align)
{
	struct tlsf_cpu *cpu = tlsf_goes_to_cache(arena, payload) ? tlsf_cpu_get(arena) : NULL;
	struct tlsf_block *block;

	if (!cpu)
		return alloc_locked(arena, NULL, payload, align);
	block = tlsf_cpu_alloc(arena, cpu, payload, align) ?:
		alloc_locked(arena, cpu, payload, align);
	tlsf_cpu_put(cpu);
	return block;
}

/* Takes over from the bounded attempt, which gave @tried, and does all that may be needed. */
static noinline void *finish(struct tlsf_arena *arena, struct tlsf_block *tried, size_t size,
			     size_t align, gfp_t gfp, unsigned long caller)
{
	struct tlsf_request request = { size, align, gfp | arena->gfp, caller };
	struct tlsf_block *block = IS_ERR(tried) ? NULL : tried;

	if (!block && tlsf_may_try_harder(arena, gfp))
		block = tlsf_alloc_harder(arena, &request, IS_ERR(tried));
	if (!block) {
		tlsf_alloc_failed(arena, &request, IS_ERR(tried));
		return NULL;
	}
	tlsf_payload_ready(arena, block, 0, &request);
	trace_tlsf_alloc(arena->name, tlsf_payload(block), size, align);
	return tlsf_payload(block);
}

static __always_inline void *payload_of(struct tlsf_block *block, bool clear)
{
	return clear ? tlsf_zero(tlsf_payload(block), tlsf_payload_size(block)) :
		       tlsf_payload(block);
}

static noinline void *alloc_any(struct tlsf_arena *arena, size_t size, gfp_t gfp,
				unsigned long caller, size_t align)
{
	size_t payload = size, real_align = align;
	struct tlsf_block *block;

	if (unlikely(!tlsf_path(arena, plain) || !tlsf_is_valid_request(size, gfp))) {
		if ((tlsf_path(arena, refusing) || !tlsf_is_valid_request(size, gfp)) &&
		    !tlsf_admit_unusual(arena, &(struct tlsf_request){ size, align, gfp, caller }))
			return NULL;
		payload = tlsf_payload_for(arena, size);
		real_align = tlsf_alignment_for(arena, align);
	}
	block = alloc_bounded(arena, payload, real_align);
	if (IS_ERR_OR_NULL(block) || tlsf_payload_watched(arena) || trace_tlsf_alloc_enabled())
		return finish(arena, block, size, align, gfp, caller);
	return payload_of(block, (gfp | arena->gfp) & __GFP_ZERO);
}

/* For a plain request that nothing traces, and that has no cache. */
static noinline notrace void *alloc_from_heap(struct tlsf_arena *arena, size_t size, gfp_t gfp,
					      unsigned long caller)
{
	struct tlsf_block *block = alloc_locked(arena, NULL, size, 0);

	if (TLSF_WATCHED || IS_ERR_OR_NULL(block))
		return finish(arena, block, size, 0, gfp, caller);
	return payload_of(block, gfp & __GFP_ZERO);
}

/* One comparison shows that the arena is plain and caches, and that the size is common. */
static __always_inline bool is_fast(const struct tlsf_arena *arena, size_t size)
{
	if (unlikely(size - 1 >= tlsf_path(arena, fast_request)) || trace_tlsf_alloc_enabled())
		return false;
	tlsf_assume(tlsf_is_common(size));
	return true;
}

/* Ends a plain request that has had @cpu, and has got @block or an error. */
static __always_inline void *finish_fast(struct tlsf_arena *arena, struct tlsf_cpu *cpu,
					 struct tlsf_block *block, size_t size, size_t align,
					 gfp_t gfp, unsigned long caller)
{
	tlsf_cpu_put(cpu);
	if (TLSF_WATCHED || IS_ERR_OR_NULL(block))
		return finish(arena, block, size, align, gfp, caller);
	return payload_of(block, gfp & __GFP_ZERO);
}

/* These two go on with a plain request, and its CPU's cache, when the request's bin fails it. */
static noinline notrace void *alloc_missed(struct tlsf_arena *arena, size_t size, gfp_t gfp,
					   unsigned long caller, struct tlsf_cpu *cpu)
{
	tlsf_assume(cpu);
	return finish_fast(arena, cpu, alloc_locked(arena, cpu, size, 0), size, 0, gfp, caller);
}

static noinline notrace void *alloc_other(struct tlsf_arena *arena, size_t size, gfp_t gfp,
					  unsigned long caller, struct tlsf_cpu *cpu)
{
	struct tlsf_block *block;
	u8 bin;

	tlsf_assume(tlsf_is_common(size));
	bin = tlsf_bin_for(size);
	if (!cpu->cache.bin[bin])
		return alloc_missed(arena, size, gfp, caller, cpu);
	block = tlsf_cache_get_other(&cpu->cache, &arena->heap, bin, size);
	if (!block)
		return alloc_missed(arena, size, gfp, caller, cpu);
	tlsf_assume(!IS_ERR(block));
	return finish_fast(arena, cpu, block, size, 0, gfp, caller);
}

static noinline notrace void *alloc_large(struct tlsf_arena *arena, size_t size, gfp_t gfp,
					  unsigned long caller)
{
	struct tlsf_cpu *cpu = tlsf_cpu_get(arena);
	struct tlsf_block *block;

	if (!cpu)
		return alloc_from_heap(arena, size, gfp, caller);
	block = tlsf_cache_get(&cpu->cache, &arena->heap, size);
	if (!block)
		return alloc_missed(arena, size, gfp, caller, cpu);
	tlsf_assume(!IS_ERR(block));
	return finish_fast(arena, cpu, block, size, 0, gfp, caller);
}

noinline notrace void *tlsf_alloc_slow(struct tlsf_arena *arena, size_t size, gfp_t gfp,
				       unsigned long caller, size_t align)
{
	if (!tlsf_path(arena, plain) || align > TLSF_GRAIN || !tlsf_is_valid_request(size, gfp) ||
	    trace_tlsf_alloc_enabled())
		return alloc_any(arena, size, gfp, caller, align);
	if (tlsf_goes_to_cache(arena, size))
		return alloc_large(arena, size, gfp | arena->gfp, caller);
	return alloc_from_heap(arena, size, gfp | arena->gfp, caller);
}

/* Within an exported call @caller is 0, so that only a miss spends a register on it. */
static __always_inline void *alloc_fast(struct tlsf_arena *arena, size_t size, size_t align,
					gfp_t gfp, bool clear, unsigned long caller)
{
	struct tlsf_cpu *cpu = tlsf_cpu_get(arena);
	struct tlsf_block *block;
	u8 bin = tlsf_bin_for(size);

	if (!cpu && align > TLSF_GRAIN)
		return alloc_any(arena, size, gfp, caller ?: _RET_IP_, align);
	if (!cpu)
		return alloc_from_heap(arena, size, gfp, caller ?: _RET_IP_);
	if (align > TLSF_GRAIN)
		block = tlsf_cache_hit_aligned(&cpu->cache, &arena->heap, size, align);
	else
		block = tlsf_cache_hit(&cpu->cache, &arena->heap, bin, size, false);
	if (!block && align <= TLSF_GRAIN)
		return alloc_other(arena, size, gfp, caller ?: _RET_IP_, cpu);
	tlsf_cpu_put(cpu);
	if (!block)
		return alloc_any(arena, size, gfp, caller ?: _RET_IP_, align);
	if (TLSF_WATCHED)
		return finish(arena, block, size, align, gfp, caller ?: _RET_IP_);
	return payload_of(block, clear);
}

static noinline notrace void *alloc_cleared(struct tlsf_arena *arena, size_t size, gfp_t gfp,
					    unsigned long caller)
{
	tlsf_assume(tlsf_is_common(size) && caller);
	return alloc_fast(arena, size, 0, gfp, true, caller);
}

/**
 * tlsf_alloc() - allocate a block
 * @arena: Where from.
 * @size: Bytes wanted, up to 1 GiB. The block is aligned to 8 bytes.
 * @gfp: If it allows sleeping, the call searches every free block, grows the
 *	arena, flushes the caches and waits for RCU frees before it fails;
 *	otherwise it takes bounded time. %__GFP_ZERO is honoured. %__GFP_NOFAIL,
 *	%__GFP_ACCOUNT, %__GFP_THISNODE and zone flags are refused as misuse.
 *
 * Context: Any, if @gfp does not allow sleeping: hard interrupts and raw
 * spinlock sections on PREEMPT_RT too. An NMI never waits for the arena's
 * lock: it takes from the ``nmi_reserve``, or fails.
 * Return: A block that the caller owns, or NULL, also for a @size of 0.
 */
notrace void *tlsf_alloc(struct tlsf_arena *arena, size_t size, gfp_t gfp)
{
	tlsf_check_context(gfp);
	if (is_fast(arena, size)) {
		gfp |= arena->gfp;
		if (likely(!(gfp & (TLSF_GFP_REFUSED | __GFP_ZERO))))
			return alloc_fast(arena, size, 0, gfp, false, 0);
		if (likely(!(gfp & TLSF_GFP_REFUSED)))
			return alloc_cleared(arena, size, gfp, _RET_IP_);
	}
	return tlsf_alloc_slow(arena, size, gfp, _RET_IP_, 0);
}
EXPORT_SYMBOL_GPL(tlsf_alloc);

/**
 * tlsf_alloc_aligned() - allocate a block at a multiple of an alignment
 * @arena: Where from.
 * @size: Bytes wanted. With @align added, it must fit in 1 GiB to be sure of room.
 * @align: A power of two up to 1 GiB, for the virtual address; anything else is
 *	misuse. The block keeps it through tlsf_realloc().
 * @gfp: As for tlsf_alloc().
 *
 * Context: As tlsf_alloc().
 * Return: A block that the caller owns, or NULL.
 */
notrace void *tlsf_alloc_aligned(struct tlsf_arena *arena, size_t size, size_t align, gfp_t gfp)
{
	tlsf_check_context(gfp);
	if (!tlsf_serves_alignment(align)) {
		tlsf_misuse(arena, "bad-alignment", _RET_IP_);
		return NULL;
	}
	if (!is_fast(arena, size) || gfp & TLSF_GFP_REFUSED)
		return tlsf_alloc_slow(arena, size, gfp, _RET_IP_, align);
	gfp |= arena->gfp;
	return alloc_fast(arena, size, align, gfp, gfp & __GFP_ZERO, 0);
}
EXPORT_SYMBOL_GPL(tlsf_alloc_aligned);

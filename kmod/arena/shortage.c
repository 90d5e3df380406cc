// SPDX-License-Identifier: GPL-2.0
#include "capacity.h"
#include "drain.h"
#include "report.h"
#include "shortage.h"

/* Free blocks that an exhaustive search tries with interrupts off. */
#define TLSF_SEARCH_SLICE 8

/* Low starts at 7/8 in use and ends at 3/4, so that a load near the mark raises it once. */
void tlsf_pass_low_mark(struct tlsf_arena *arena)
{
	const struct tlsf_heap *heap = &arena->heap;

	arena->low = !arena->low;
	arena->low_mark = heap->usable / 8 * (arena->low ? 6 : 7);
	if (arena->low)
		tlsf_raise(arena, TLSF_EV_LOW, heap->usable - heap->used, NULL, 0);
}

/* As the page allocator does, never recurse from within reclaim. */
static bool may_sleep(gfp_t gfp)
{
	return gfpflags_allow_blocking(gfp) && !(current->flags & PF_MEMALLOC);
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
	unsigned long irqs = tlsf_lock(arena);
	struct tlsf_heap *heap = &arena->heap;
	struct tlsf_block *block = NULL;

	if (heap->damage)
		search->list = TLSF_NO_LIST;
	else
		block = tlsf_block_alloc_aligned(heap, search->size, search->align);
	for (int i = 0; i < TLSF_SEARCH_SLICE && !block && search->list != TLSF_NO_LIST; i++)
		block = tlsf_search_step(heap, search);
	tlsf_taken(arena, block);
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

	/* Only a flush can help then, and it must not crowd out one that growth would serve. */
	if (!tlsf_could_grow(arena, need))
		need = !!arena->cpu;
	if (!need)
		return;
	while (need > wanted && !try_cmpxchg(&arena->wanted, &wanted, need))
		;
	tlsf_arena_ask(arena, TLSF_JOB_UPKEEP);
}

static enum tlsf_failure diagnose(struct tlsf_arena *arena, size_t size)
{
	const struct tlsf_heap *heap = &arena->heap;
	size_t free = READ_ONCE(heap->usable) - READ_ONCE(heap->used);
	size_t garbage = tlsf_arena_garbage(arena);

	/* The crumbs of a full arena add up to a small request, but are not the cause. */
	if (free >= max_t(size_t, size, READ_ONCE(heap->usable) / 16))
		return TLSF_FAIL_FRAGMENTED;
	return garbage && free + garbage >= size ? TLSF_FAIL_GARBAGE : TLSF_FAIL_FULL;
}

void tlsf_give_up(struct tlsf_arena *arena, const struct tlsf_request *request, bool contended)
{
	struct need need = need_of(arena, request);
	enum tlsf_failure why = diagnose(arena, need.size);

	if (contended) {
		why = TLSF_FAIL_CONTENDED;
	} else if (!may_sleep(request->gfp) && !tlsf_arena_frozen(arena)) {
		if (need.room <= READ_ONCE(arena->headroom))
			why = TLSF_FAIL_RESERVE;
		ask_for_room(arena, need.room);
	}
	tlsf_failed(arena, why, request->size, request->caller);
}

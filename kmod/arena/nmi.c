// SPDX-License-Identifier: GPL-2.0
/*
 * The NMI reserve, for requests that cannot have the arena's lock. It is memory outside the heap,
 * handed out through a gen_pool, whose bitmap needs no lock. Its blocks have the usual headers,
 * under a key of their own: each fast path takes them for strangers, and the slow paths look here.
 */
#include <linux/genalloc.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "payload.h"
#include "span.h"
#include "tlsf_region.h"

/* The gen_pool's addresses are those of payloads, so each block starts one header earlier. */
#define TLSF_NMI_GRANULE	32UL

static_assert(TLSF_NMI_GRANULE == TLSF_SLOT);

/* Leaves the ends of the region to the heap, at either side. A pool's shadow does so itself. */
#define TLSF_NMI_MARGIN		128UL

const char *tlsf_nmi_error(const struct tlsf_arena_config *config)
{
	if (!config->nmi_reserve)
		return NULL;
	if (!tlsf_nmi_supported())
		return "this architecture cannot keep an NMI reserve without a lock";
	if (!config->size && !config->max_size)
		return "an arena with only its driver's memory can have no NMI reserve";
	if (config->nmi_reserve > tlsf_backing_max(config->flags) - 2 * TLSF_NMI_MARGIN)
		return "the NMI reserve is larger than a region can be";
	return NULL;
}

/* Makes a reserve of @backing, which it takes over on success. The arena may be in use. */
int tlsf_nmi_adopt(struct tlsf_arena *arena, struct tlsf_backing *backing)
{
	struct tlsf_nmi_reserve *nmi = kzalloc_node(sizeof(*nmi), GFP_KERNEL, arena->node);

	if (!nmi)
		return -ENOMEM;
	nmi->backing = backing;
	nmi->start = backing->span ? backing->span->slots : backing->mem + TLSF_NMI_MARGIN;
	nmi->size = backing->span ? backing->size : backing->size - 2 * TLSF_NMI_MARGIN;
	nmi->map = gen_pool_create(ilog2(TLSF_NMI_GRANULE), arena->node);
	if (!nmi->map ||
	    gen_pool_add(nmi->map, (unsigned long)nmi->start, nmi->size, arena->node)) {
		if (nmi->map)
			gen_pool_destroy(nmi->map);
		kfree(nmi);
		return -ENOMEM;
	}
	tlsf_backing_scan(backing);
	tlsf_shadow_region(backing, TLSF_SHADOW_REDZONE);
	tlsf_heap_init(&nmi->heap, backing->mem, backing->size + backing->extra);
	tlsf_heap_seed(&nmi->heap, get_random_long());
	smp_store_release(&arena->nmi, nmi);	/* it is constant from here on */
	return 0;
}

int tlsf_nmi_create(struct tlsf_arena *arena, size_t size)
{
	struct tlsf_backing *backing = NULL;
	int err;

	if (!size)
		return 0;
	size = arena->granule ? ALIGN(tlsf_to_heap(arena, size), arena->shape.page) :
				ALIGN(size, TLSF_NMI_GRANULE) + 2 * TLSF_NMI_MARGIN;
	if (size <= tlsf_backing_affordable(arena))
		backing = tlsf_backing_alloc(arena, size);
	if (!backing)
		return -ENOMEM;
	err = tlsf_nmi_adopt(arena, backing);
	if (err)
		tlsf_backing_free(backing);
	return err;
}

/* Overflows may have ruined headers, so blocks cannot be dropped one by one. */
static void clear_chunk(struct gen_pool *map, struct gen_pool_chunk *chunk, void *data)
{
	const struct tlsf_nmi_reserve *nmi = data;

	bitmap_zero(chunk->bits, nmi->size / TLSF_NMI_GRANULE);
	atomic_long_set(&chunk->avail, nmi->size);
}

void tlsf_nmi_destroy(struct tlsf_arena *arena)
{
	struct tlsf_nmi_reserve *nmi = arena->nmi;

	if (!nmi)
		return;
	gen_pool_for_each_chunk(nmi->map, clear_chunk, nmi);
	gen_pool_destroy(nmi->map);
	tlsf_shadow_region(nmi->backing, TLSF_SHADOW_OPEN);
	tlsf_backing_free(nmi->backing);
	arena->nmi = NULL;
	kfree(nmi);
}

/* The first block from *@offset on that is live or garbage, and its state. Moves past its start. */
static struct tlsf_block *next_block(struct tlsf_nmi_reserve *nmi, size_t *offset,
				     tlsf_word_t *state)
{
	while (nmi && *offset < nmi->size) {
		void *ptr = nmi->start + *offset;

		*offset += TLSF_NMI_GRANULE;
		if (!tlsf_check_live(&nmi->heap, ptr, state) || tlsf_use(*state) == TLSF_GARBAGE)
			return tlsf_block_of(ptr);
		cond_resched();
	}
	return NULL;
}

/* Drops every block. The caller keeps all users out. */
void tlsf_nmi_reset(struct tlsf_arena *arena)
{
	struct tlsf_nmi_reserve *nmi = arena->nmi;
	struct tlsf_block *block;
	tlsf_word_t state;
	size_t offset = 0;

	if (!nmi)
		return;
	while ((block = next_block(nmi, &offset, &state)))
		tlsf_payload_close(arena, block, _RET_IP_);
	tlsf_heap_seed(&nmi->heap, get_random_long());
	gen_pool_for_each_chunk(nmi->map, clear_chunk, nmi);
	atomic_long_set(&nmi->used, 0);
}

/* As tlsf_isolate(), for the next potential garbage from *@offset on. */
struct tlsf_block *tlsf_nmi_isolate(struct tlsf_arena *arena, size_t *offset)
{
	struct tlsf_block *block;
	tlsf_word_t state;

	while ((block = next_block(arena->nmi, offset, &state))) {
		if (tlsf_use(state) == TLSF_GARBAGE &&
		    tlsf_swap_state(&arena->nmi->heap, block, state,
				    state - TLSF_GARBAGE + TLSF_ISOLATED))
			break;
	}
	return block;
}

struct tlsf_block *tlsf_nmi_alloc(struct tlsf_arena *arena, size_t size, size_t align)
{
	struct genpool_data_align alignment = { align };
	struct tlsf_nmi_reserve *nmi = arena->nmi;
	void *ptr;

	if (!nmi)
		return NULL;
	size = ALIGN(size, TLSF_NMI_GRANULE);
	ptr = (void *)gen_pool_alloc_algo(nmi->map, size, gen_pool_first_fit_align, &alignment);
	if (!ptr)
		return NULL;
	tlsf_write_used(&nmi->heap, tlsf_block_of(ptr), size, false, tlsf_aligned_state(align));
	atomic_long_add(size, &nmi->used);
	atomic_long_inc(&nmi->allocs);
	return tlsf_block_of(ptr);
}

/* For a block whose payload is closed. Of two frees at once one loses, as gen_pool would BUG(). */
void tlsf_nmi_free(struct tlsf_arena *arena, struct tlsf_block *block, unsigned long caller)
{
	struct tlsf_nmi_reserve *nmi = arena->nmi;
	tlsf_word_t state = tlsf_state(&nmi->heap, block);
	size_t size = tlsf_size(block);

	if (tlsf_use(state) == TLSF_CACHED ||
	    !tlsf_swap_state(&nmi->heap, block, state, TLSF_CACHED)) {
		tlsf_misused(arena, TLSF_DOUBLE_FREE, caller);
		return;
	}
	guard(preempt)();	/* a dying arena is freed through RCU */
	gen_pool_free(nmi->map, (unsigned long)tlsf_payload(block), size);
	atomic_long_inc(&nmi->frees);
	atomic_long_sub_return(size, &nmi->used);	/* ordered against refuse_users() */
	if (!tlsf_arena_live(arena))
		tlsf_kick(arena, TLSF_JOB_EVENTS);	/* which sees whether that was the last */
}

/* Other callers cannot have what is free in the reserve, so that counts as overhead. */
void tlsf_nmi_count(const struct tlsf_arena *arena, struct tlsf_stats *stats)
{
	const struct tlsf_nmi_reserve *nmi = arena->nmi;
	size_t used;

	if (!nmi)
		return;
	used = min_t(size_t, atomic_long_read(&nmi->used), nmi->size);
	stats->capacity += nmi->size;
	stats->peak_capacity += nmi->size;
	stats->used += used;
	stats->peak_used = max(stats->peak_used, stats->used);
	stats->overhead += nmi->size - used;
	stats->allocs += (unsigned long)atomic_long_read(&nmi->allocs);
	stats->frees += (unsigned long)atomic_long_read(&nmi->frees);
	stats->metadata += kmalloc_size_roundup(sizeof(*nmi)) + 2 * TLSF_NMI_MARGIN +
			   nmi->size / TLSF_NMI_GRANULE / BITS_PER_BYTE +
			   tlsf_backing_metadata(nmi->backing);
}

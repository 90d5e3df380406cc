/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A pool is an arena whose heap lies in a shadow. Each span of the pool is one region, in which
 * a granule has a slot of TLSF_SLOT bytes, and a range is the block made of its slots:
 *
 *   span          | granule 0    | granule 1    | granule 2    |
 *   region | head | hdr | slot 0 | hdr | slot 1 | hdr | slot 2 | end |
 *
 * A slot goes by the address that its payload would have. Every size that the heap is asked
 * for is a whole number of slots, so all that it splits off, pads or caches is one too. Thus
 * a word of each slot, between the links and the footer, is never the heap's. It has the slot's
 * index, which leads back to the span's origin: that lies just before the region.
 */
#ifndef TLSF_SPAN_H
#define TLSF_SPAN_H

#include <linux/rbtree_latch.h>

#include "internal.h"

static_assert(TLSF_ROUND(TLSF_SLOT) == TLSF_BLOCK_SIZE(TLSF_SLOT - TLSF_HEADER));

/* In granules. The first lets one request have a whole span. */
#define TLSF_SPAN_MAX		(TLSF_MAX_ALLOC / TLSF_SLOT)
#define TLSF_POOL_ALIGN_ORDER	21

/* Where a slot has its index. */
#define TLSF_SLOT_INDEX		(TLSF_SLOT - TLSF_HEADER - 2 * sizeof(u32))

static_assert(TLSF_HEADER + TLSF_SLOT_INDEX >= sizeof(struct tlsf_block) &&
	      sizeof(tlsf_footer_t) == sizeof(u32));

struct tlsf_origin {
	unsigned long start;
	dma_addr_t dma;
} __aligned(TLSF_GRAIN);

/* Constant, but for the node. */
struct tlsf_span {
	unsigned long start;
	size_t size;
	void *slots;			/* the first */
	struct latch_tree_node node;
	dma_addr_t dma;
	struct tlsf_pool *pool;
	void *shadow;			/* as allocated: the slots lie somewhere within */
	struct list_head pages;		/* behind @shadow, unless that is from kmalloc() */
	size_t metadata;
	struct rcu_head rcu;
};

struct tlsf_pool {
	struct tlsf_arena arena;	/* first, as freeing it frees the pool */
	struct device *dev;		/* a DMA pool's, until it is destroyed */
	struct mutex lock;		/* for changing the next two; nothing nests in it */

	/* Any context may search these, as an RCU reader. */
	struct latch_tree_root spans ____cacheline_aligned;
	const struct tlsf_span *largest;	/* tried first; never NULL */

	/* Constant, and read by each call. */
	size_t granule;
	size_t mask;			/* the granule less one */
	unsigned int order;
	gfp_t refused;
	bool is_dma;
};

static inline struct tlsf_pool *tlsf_pool_of(struct tlsf_arena *arena)
{
	return container_of(arena, struct tlsf_pool, arena);
}

/* For RCU readers, which any caller with preemption off is. NULL if no span has @address. */
const struct tlsf_span *tlsf_span_search(struct tlsf_pool *pool, unsigned long address);

static __always_inline const struct tlsf_span *tlsf_span_at(struct tlsf_pool *pool,
							    unsigned long address)
{
	const struct tlsf_span *largest = READ_ONCE(pool->largest);

	return likely(address - largest->start < largest->size) ? largest :
								  tlsf_span_search(pool, address);
}

/* The slot of the granule that starts @offset bytes into @span. */
static __always_inline void *tlsf_slot_at(const struct tlsf_pool *pool,
					  const struct tlsf_span *span, size_t offset)
{
	return span->slots + (offset >> tlsf_shift(pool->order)) * TLSF_SLOT;
}

/* As tlsf_is_plain(), for what is known to be a slot. It may have been unmapped meanwhile. */
static TLSF_INLINE bool tlsf_slot_is_plain(const struct tlsf_pool *pool, const void *slot,
					   size_t *size)
{
	tlsf_word_t tag, word;

	if (unlikely(!TLSF_PEEK(tag, &tlsf_block_of(slot)->tag) ||
		     !TLSF_PEEK(word, &tlsf_block_of(slot)->size)))
		return false;
	*size = word & ~TLSF_FLAGS;
	return likely(tag == tlsf_plain_tag(&pool->arena.heap, *size));
}

/* Where the heap's region starts, given the first slot. */
static __always_inline void *tlsf_slots_region(const void *slots)
{
	return (void *)slots - TLSF_HEADER - TLSF_REGION_HEAD;
}

static __always_inline struct tlsf_origin *tlsf_slots_origin(const void *slots)
{
	return tlsf_slots_region(slots) - sizeof(struct tlsf_origin);
}

/* The start of the range that an allocated @block stands for. */
static TLSF_INLINE unsigned long tlsf_start_of(const struct tlsf_pool *pool,
					       const struct tlsf_block *block, dma_addr_t *dma)
{
	size_t index = *(u32 *)(tlsf_payload(block) + TLSF_SLOT_INDEX);
	const struct tlsf_origin *origin =
		tlsf_slots_origin(tlsf_payload(block) - index * TLSF_SLOT);
	unsigned long start = origin->start + index * pool->granule;

	*dma = origin->dma + index * pool->granule;
	return start;
}

/* These may sleep. A span can be found from its creation until it is freed. */
void tlsf_spans_init(struct tlsf_pool *pool);
struct tlsf_span *tlsf_span_create(struct tlsf_pool *pool, unsigned long start, dma_addr_t dma,
				   size_t size);
struct tlsf_span *tlsf_span_alloc_coherent(struct tlsf_pool *pool, size_t size);
void tlsf_span_free_coherent(const struct tlsf_span *span);
void tlsf_span_free(struct tlsf_span *span);

#endif /* TLSF_SPAN_H */

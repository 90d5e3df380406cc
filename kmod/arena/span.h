/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A pool is an arena whose heap lies in a shadow. Each span of the pool is one region, in which
 * a granule has a slot of TLSF_SLOT bytes, and a range is the block made of its slots:
 *
 *   span          | granule 0    | granule 1    | granule 2    |
 *   region | head | hdr | slot 0 | hdr | slot 1 | hdr | slot 2 | end |
 *
 * A slot goes by the address that its payload would have. Every size that the heap is asked
 * for is a whole number of slots, so all that it splits off, pads or caches is one too.
 */
#ifndef TLSF_SPAN_H
#define TLSF_SPAN_H

#include <linux/rbtree_latch.h>

#include "internal.h"

static_assert(TLSF_ROUND(TLSF_SLOT) == TLSF_BLOCK_SIZE(TLSF_SLOT - TLSF_HEADER));

/* In granules. The first lets one request have a whole span. */
#define TLSF_SPAN_MAX		(TLSF_MAX_ALLOC / TLSF_SLOT)
#define TLSF_POOL_ALIGN_ORDER	21

/* The addresses that a span has in one space: the pool's, or the shadow. */
struct tlsf_interval {
	unsigned long start;
	size_t size;
	struct latch_tree_node node;
};

/* Intervals that do not overlap. Any context may search them, as an RCU reader. */
struct tlsf_space {
	const struct tlsf_interval *largest;	/* tried first; never NULL */
	struct latch_tree_root tree;
};

/* Constant, but for the nodes. */
struct tlsf_span {
	dma_addr_t dma;
	struct tlsf_interval memory;
	struct tlsf_interval slots;
	struct tlsf_pool *pool;
	void *shadow;			/* as allocated: the slots lie somewhere within */
	struct list_head pages;		/* behind @shadow, unless that is from kmalloc() */
	size_t metadata;
	struct rcu_head rcu;
};

struct tlsf_pool {
	struct tlsf_arena arena;	/* first, as freeing it frees the pool */
	unsigned int order;		/* of the granule */
	gfp_t refused;
	struct tlsf_space memory;
	struct tlsf_space slots;
	struct mutex lock;		/* for changing the two spaces; nothing nests in it */
	struct device *dev;		/* a DMA pool's, until it is destroyed */
};

static inline struct tlsf_pool *tlsf_pool_of(struct tlsf_arena *arena)
{
	return container_of(arena, struct tlsf_pool, arena);
}

static __always_inline int tlsf_compare_address(void *address, struct latch_tree_node *node)
{
	const struct tlsf_interval *interval = container_of(node, struct tlsf_interval, node);

	if ((unsigned long)address < interval->start)
		return -1;
	return (unsigned long)address - interval->start >= interval->size;
}

static __always_inline const struct tlsf_interval *tlsf_space_find(struct tlsf_space *space,
								   unsigned long address)
{
	static const struct latch_tree_ops ops = { .comp = tlsf_compare_address };
	const struct tlsf_interval *largest = READ_ONCE(space->largest);
	struct latch_tree_node *node;

	if (likely(address - largest->start < largest->size)) {
		tlsf_assume(largest);
		return largest;
	}
	node = latch_tree_find((void *)address, &space->tree, &ops);
	return node ? container_of(node, struct tlsf_interval, node) : NULL;
}

/* These three are for RCU readers, which includes any caller with preemption off. */
static __always_inline const struct tlsf_span *tlsf_span_at(struct tlsf_pool *pool,
							    unsigned long address)
{
	const struct tlsf_interval *memory = tlsf_space_find(&pool->memory, address);

	return memory ? container_of(memory, struct tlsf_span, memory) : NULL;
}

/* The slot of the granule that starts at @address, or NULL. */
static __always_inline void *tlsf_slot_at(struct tlsf_pool *pool, unsigned long address)
{
	const struct tlsf_interval *memory = tlsf_space_find(&pool->memory, address);
	size_t offset;

	if (unlikely(!memory))
		return NULL;
	offset = address - memory->start;
	if (unlikely(offset & (pool->arena.granule - 1)))
		return NULL;
	return (void *)container_of(memory, struct tlsf_span, memory)->slots.start +
	       (offset >> pool->order) * TLSF_SLOT;
}

/* The start of the range that an allocated @block stands for. */
static __always_inline unsigned long tlsf_start_of(struct tlsf_pool *pool,
						   const struct tlsf_block *block, dma_addr_t *dma)
{
	unsigned long slot = (unsigned long)tlsf_payload(block);
	const struct tlsf_span *span =
		container_of(tlsf_space_find(&pool->slots, slot), struct tlsf_span, slots);
	size_t offset = (slot - span->slots.start) / TLSF_SLOT << pool->order;

	*dma = span->dma + offset;
	return span->memory.start + offset;
}

/* Where the heap's region starts. */
static inline void *tlsf_span_region(const struct tlsf_span *span)
{
	return (void *)span->slots.start - TLSF_HEADER - TLSF_REGION_HEAD;
}

/* These may sleep. A span can be found from its creation until it is freed. */
void tlsf_spans_init(struct tlsf_pool *pool);
struct tlsf_span *tlsf_span_create(struct tlsf_pool *pool, unsigned long start, dma_addr_t dma,
				   size_t size);
struct tlsf_span *tlsf_span_alloc_coherent(struct tlsf_pool *pool, size_t size);
void tlsf_span_free(struct tlsf_span *span);

#endif /* TLSF_SPAN_H */

// SPDX-License-Identifier: GPL-2.0
/* A pool's spans: their shadows, their coherent memory, and the tree that finds them. */
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "span.h"

/* However small a span is, it serves alignments of up to 2^this granules. */
#define TLSF_LEAST_ALIGN_ORDER 12

static const struct tlsf_span no_span;

void tlsf_spans_init(struct tlsf_pool *pool)
{
	mutex_init(&pool->lock);
	pool->largest = &no_span;
}

static __always_inline struct tlsf_span *span_of(struct latch_tree_node *node)
{
	return container_of(node, struct tlsf_span, node);
}

static bool starts_before(struct latch_tree_node *a, struct latch_tree_node *b)
{
	return span_of(a)->start < span_of(b)->start;
}

struct search {
	unsigned long address;
	const struct tlsf_span *found;
};

/* It never claims a match, as one comparison a level is quicker than two with an early end. */
static __always_inline int note_if_below(void *key, struct latch_tree_node *node)
{
	struct search *search = key;

	if (search->address < span_of(node)->start)
		return -1;
	search->found = span_of(node);
	return 1;
}

static const struct latch_tree_ops span_ops = { starts_before, note_if_below };

/* The last span that starts at @address or below, or an empty one. */
static __always_inline const struct tlsf_span *span_below(struct tlsf_pool *pool,
							  unsigned long address)
{
	struct search search = { address, &no_span };

	latch_tree_find(&search, &pool->spans, &span_ops);
	return search.found;
}

notrace const struct tlsf_span *tlsf_span_search(struct tlsf_pool *pool, unsigned long address)
{
	const struct tlsf_span *span = span_below(pool, address);

	return address - span->start < span->size ? span : NULL;
}

static void consider(struct tlsf_pool *pool, const struct tlsf_span *span)
{
	if (span->size > pool->largest->size)
		smp_store_release(&pool->largest, span);	/* for tlsf_span_at() */
}

static bool publish(struct tlsf_span *span)
{
	struct tlsf_pool *pool = span->pool;
	const struct tlsf_span *below;

	guard(mutex)(&pool->lock);
	below = span_below(pool, span->start + span->size - 1);
	if (below->size && below->start + below->size - 1 >= span->start)
		return false;
	latch_tree_insert(&span->node, &pool->spans, &span_ops);
	consider(pool, span);
	return true;
}

static void unpublish(struct tlsf_span *span)
{
	struct tlsf_pool *pool = span->pool;

	guard(mutex)(&pool->lock);
	latch_tree_erase(&span->node, &pool->spans, &span_ops);
	if (pool->largest != span)
		return;
	WRITE_ONCE(pool->largest, &no_span);
	for (struct rb_node *node = rb_first(&pool->spans.tree[0]); node; node = rb_next(node))
		consider(pool, container_of(node, struct tlsf_span, node.node[0]));
}

/* The first slot must lie at @residue, modulo @modulus. */
struct placement {
	unsigned long residue;
	unsigned long modulus;
};

/*
 * The heap aligns slots, and callers ask for aligned device addresses. So each slot has to be
 * as aligned as its granule, and no more. That holds for all once it holds for the most aligned
 * granule. This one may be made less so, as long as it stays ahead of the others.
 */
static struct placement place(u64 first, size_t count)
{
	u64 last = first + count - 1;
	unsigned int order = fls64((first - 1) ^ last) - 1;
	size_t index = (last >> order << order) - first;

	order = min(order, clamp_t(unsigned int, order_base_2(count), TLSF_LEAST_ALIGN_ORDER,
				   TLSF_POOL_ALIGN_ORDER));
	return (struct placement){
		.residue = (BIT(order) - index) * TLSF_SLOT,
		.modulus = TLSF_SLOT << min_t(unsigned int, order + 1, TLSF_POOL_ALIGN_ORDER),
	};
}

static bool alloc_pages_for(struct tlsf_span *span, struct page **pages, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		pages[i] = alloc_page(TLSF_GFP | __GFP_ZERO);
		if (!pages[i])
			return false;
		list_add(&pages[i]->lru, &span->pages);
		span->metadata += PAGE_SIZE;
		cond_resched();
	}
	return true;
}

/*
 * Gives @size + @slack bytes of addresses, of which any @size in a row may be used. vmap() aligns
 * to no more than a page, so the slack repeats the same pages, and costs no memory. The line to
 * spare keeps the two ends apart in a cache that goes by virtual addresses.
 */
static void *map_ring(struct tlsf_span *span, size_t size, size_t slack)
{
	size_t distinct = PFN_UP(size + L1_CACHE_BYTES), count = distinct + PFN_UP(slack);
	struct page **pages = kvmalloc_array(count, sizeof(*pages), TLSF_GFP);
	void *ring = NULL;

	if (pages && alloc_pages_for(span, pages, distinct)) {
		for (size_t i = distinct; i < count; i++)
			pages[i] = pages[i - distinct];
		ring = vmap(pages, count, VM_MAP, PAGE_KERNEL);
	}
	kvfree(pages);
	return ring;
}

/* The rest of a shadow starts out as zeros, so that no slot passes for the start of a range. */
static void number_slots(const struct tlsf_span *span, size_t count)
{
	*tlsf_slots_origin(span->slots) = (struct tlsf_origin){ span->start, span->dma };
	for (size_t i = 0; i < count; i++) {
		*(u32 *)(span->slots + i * TLSF_SLOT + TLSF_SLOT_INDEX) = i;
		if (!(i % SZ_4K))
			cond_resched();
	}
}

static bool alloc_shadow(struct tlsf_span *span)
{
	size_t count = span->size >> span->pool->order;
	size_t size = sizeof(struct tlsf_origin) + count * TLSF_SLOT + TLSF_REGION_OVERHEAD;
	struct placement placement = place(span->dma >> span->pool->order, count);

	if (size + placement.modulus <= PAGE_SIZE) {
		span->shadow = kzalloc(size + placement.modulus, TLSF_GFP);
		span->metadata += kmalloc_size_roundup(size + placement.modulus);
	} else {
		span->shadow = map_ring(span, size, placement.modulus);
	}
	if (!span->shadow)
		return false;
	span->slots = span->shadow + sizeof(struct tlsf_origin) + TLSF_REGION_HEAD + TLSF_HEADER;
	span->slots += (placement.residue - (unsigned long)span->slots) & (placement.modulus - 1);
	number_slots(span, count);
	return true;
}

static void free_shadow(struct tlsf_span *span)
{
	struct page *page, *next;

	if (list_empty(&span->pages))
		kfree(span->shadow);
	else
		vunmap(span->shadow);
	list_for_each_entry_safe(page, next, &span->pages, lru) {
		list_del(&page->lru);
		__free_page(page);
		cond_resched();
	}
}

/* For whole granules that do not wrap. ERR_PTR() of -ENOMEM, or -EEXIST for an overlap. */
struct tlsf_span *tlsf_span_create(struct tlsf_pool *pool, unsigned long start, dma_addr_t dma,
				   size_t size)
{
	struct tlsf_span *span = kmalloc(sizeof(*span), TLSF_GFP);
	int err;

	if (!span)
		return ERR_PTR(-ENOMEM);
	*span = (struct tlsf_span){
		.start = start,
		.size = size,
		.dma = dma,
		.pool = pool,
		.pages = LIST_HEAD_INIT(span->pages),
		.metadata = sizeof(*span),
	};
	err = !alloc_shadow(span) ? -ENOMEM : !publish(span) ? -EEXIST : 0;
	if (!err)
		return span;
	free_shadow(span);
	kfree(span);
	return ERR_PTR(err);
}

/* The DMA API aligns to the size, but CMA stops at CONFIG_CMA_ALIGNMENT. */
struct tlsf_span *tlsf_span_alloc_coherent(struct tlsf_pool *pool, size_t size)
{
	struct tlsf_span *span = ERR_PTR(-ENOMEM);
	dma_addr_t dma;
	void *mem;

	mem = dma_alloc_coherent(pool->dev, size, &dma, TLSF_GFP);
	if (!mem)
		return span;
	if (IS_ALIGNED(dma, pool->granule))
		span = tlsf_span_create(pool, (unsigned long)mem, dma, size);
	if (IS_ERR(span))
		dma_free_coherent(pool->dev, size, mem, dma);
	return span;
}

/* Coherent memory that outlives its driver is lost, as the device's mappings may have changed. */
void tlsf_span_free_coherent(const struct tlsf_span *span)
{
	if (span->pool->dev)
		dma_free_coherent(span->pool->dev, span->size, (void *)span->start, span->dma);
}

void tlsf_span_free(struct tlsf_span *span)
{
	unpublish(span);
	tlsf_span_free_coherent(span);
	free_shadow(span);
	kfree_rcu(span, rcu);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Pages come from the page allocator, joined with vmap() if need be. kvmalloc()
 * would make the region a kmemleak object, inside which no block can be one.
 */
#include <linux/kmemleak.h>
#include <linux/mm.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/tlsf.h>
#include <linux/vmalloc.h>

#include "backing.h"
#include "compat.h"

/* Tries hard, but fails rather than wake the OOM killer. */
#define TLSF_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

size_t tlsf_backing_max(unsigned int flags)
{
	return flags & TLSF_ARENA_DMA ? PAGE_SIZE << MAX_PAGE_ORDER : TLSF_MAX_ALLOC + PAGE_SIZE;
}

size_t tlsf_backing_affordable(void)
{
	long spared = min(totalram_pages() / 16, (unsigned long)SZ_128M >> PAGE_SHIFT);
	size_t pages = max(si_mem_available() - spared, 0L);

	return min(pages, SIZE_MAX >> PAGE_SHIFT) << PAGE_SHIFT;
}

/* Adds up to 2^@order neighbouring pages, until there are @wanted. */
static bool take_pages(struct tlsf_backing *backing, size_t wanted, unsigned int order, gfp_t gfp,
		       int node)
{
	struct page *page = alloc_pages_node(node, gfp, order);

	if (!page)
		return false;
	split_page(page, order);
	for (size_t i = 0; i < 1UL << order; i++) {
		if (backing->nr_pages < wanted)
			backing->pages[backing->nr_pages++] = page + i;
		else
			__free_page(page + i);
	}
	return true;
}

static void *map_contiguous(struct tlsf_backing *backing, size_t wanted, gfp_t gfp, int node)
{
	unsigned int order = order_base_2(wanted);

	if (order > MAX_PAGE_ORDER || !take_pages(backing, wanted, order, gfp, node))
		return NULL;
	return page_address(backing->pages[0]);
}

/* Many pages at a time are quicker, for as long as they come without reclaim. */
static void *map_scattered(struct tlsf_backing *backing, size_t wanted, gfp_t gfp, int node)
{
	unsigned int order = MAX_PAGE_ORDER;

	while (backing->nr_pages < wanted) {
		order = min_t(unsigned int, order, ilog2(wanted - backing->nr_pages));
		if (!take_pages(backing, wanted, order, order ? gfp & ~__GFP_RECLAIM : gfp, node) &&
		    !order--)
			return NULL;
		cond_resched();
	}
	return vmap(backing->pages, wanted, VM_MAP, PAGE_KERNEL);
}

/* As kvmalloc() does, prefers the linear mapping: it is there already, and spares the TLB. */
static void *map(struct tlsf_backing *backing, size_t wanted, bool dma, gfp_t gfp, int node)
{
	if (dma)
		return map_contiguous(backing, wanted, gfp, node);
	return map_contiguous(backing, wanted, gfp & ~__GFP_RECLAIM, node) ?:
	       map_scattered(backing, wanted, gfp, node);
}

struct tlsf_backing *tlsf_backing_wrap(void *mem, size_t size)
{
	struct tlsf_backing *backing = kzalloc(sizeof(*backing), TLSF_GFP);

	if (backing) {
		backing->mem = mem;
		backing->size = size;
	}
	return backing;
}

struct tlsf_backing *tlsf_backing_alloc(size_t size, unsigned int flags, int node)
{
	struct tlsf_backing *backing = tlsf_backing_wrap(NULL, size);
	size_t wanted = DIV_ROUND_UP(size, PAGE_SIZE);
	gfp_t gfp = TLSF_GFP;

	if (!backing)
		return NULL;
	if (flags & TLSF_ARENA_NODE)
		gfp |= __GFP_THISNODE;
	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))
		gfp |= __GFP_ZERO;	/* stale pointers would hide leaks */
	backing->pages = kvmalloc_array(wanted, sizeof(*backing->pages), TLSF_GFP);
	if (backing->pages)
		backing->mem = map(backing, wanted, flags & TLSF_ARENA_DMA, gfp, node);
	if (backing->mem)
		return backing;
	tlsf_backing_free(backing);
	return NULL;
}

static void free_pages_of(struct tlsf_backing *backing)
{
	if (backing->alias) {
		kmemleak_free(backing->alias);
		vunmap(backing->alias);
	}
	if (is_vmalloc_addr(backing->mem))
		vunmap(backing->mem);
	for (size_t i = 0; i < backing->nr_pages; i++) {
		__free_page(backing->pages[i]);
		if (!(i % 256))
			cond_resched();
	}
	kvfree(backing->pages);
}

void tlsf_backing_free(struct tlsf_backing *backing)
{
	if (backing->pages)
		free_pages_of(backing);
	kfree_rcu(backing, rcu);
}

void tlsf_backing_scan(struct tlsf_backing *backing)
{
	if (!IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) || !backing->pages || backing->alias)
		return;
	backing->alias = vmap(backing->pages, backing->nr_pages, VM_MAP, PAGE_KERNEL_RO);
	kmemleak_alloc(backing->alias, backing->size, 0, GFP_KERNEL);
}

bool tlsf_backing_given(const struct list_head *regions, const void *address)
{
	const struct tlsf_backing *backing;

	guard(rcu)();
	list_for_each_entry_rcu(backing, regions, node) {
		if (address >= backing->mem && address < backing->mem + backing->size)
			return !backing->pages;
	}
	return false;
}

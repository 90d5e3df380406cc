// SPDX-License-Identifier: GPL-2.0
/*
 * Pages come from the page allocator, joined with vmap() if need be. kvmalloc()
 * would make the region a kmemleak object, inside which no block can be one.
 *
 * A DMA arena's regions are slab objects instead. Its blocks go to interfaces that
 * take a page, as kmalloc()'s do, and those need one compound page. They also send
 * any page that is not a slab's by reference, and would see the block's next user.
 */
#include <linux/kmemleak.h>
#include <linux/mm.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "span.h"

/* By order. */
static struct kmem_cache *dma_caches[MAX_PAGE_ORDER + 1];

/* The largest region that an arena with these flags can make. */
size_t tlsf_backing_max(unsigned int flags)
{
	return flags & TLSF_ARENA_DMA ? PAGE_SIZE << MAX_PAGE_ORDER : TLSF_MAX_ALLOC + PAGE_SIZE;
}

/* Adds up @count over the zones that GFP_KERNEL cannot use. */
static long sum_other_zones(long (*count)(struct zone *zone))
{
	long pages = 0;
	int node;

	for_each_online_node(node) {
		for (int i = gfp_zone(GFP_KERNEL) + 1; i < MAX_NR_ZONES; i++)
			pages += count(&NODE_DATA(node)->node_zones[i]);
	}
	return pages;
}

static long managed_pages(struct zone *zone)
{
	return zone_managed_pages(zone);
}

/* As si_mem_available() counts them, or a few more. */
static long available_pages(struct zone *zone)
{
	long pages = zone_page_state(zone, NR_FREE_PAGES) - high_wmark_pages(zone) +
		     zone_page_state(zone, NR_ZONE_ACTIVE_FILE) +
		     zone_page_state(zone, NR_ZONE_INACTIVE_FILE);

	return max(pages, 0L);
}

static size_t pages_to_bytes(long pages)
{
	return min_t(size_t, max(pages, 0L), SIZE_MAX >> PAGE_SHIFT) << PAGE_SHIFT;
}

size_t tlsf_kernel_ram(void)
{
	return pages_to_bytes(totalram_pages() - sum_other_zones(managed_pages));
}

/* Asking for more would drain the machine, until others woke the OOM killer. */
size_t tlsf_ram_to_spare(void)
{
	long spared = min_t(size_t, tlsf_kernel_ram() / 16, SZ_128M) >> PAGE_SHIFT;
	long movable = sum_other_zones(available_pages) + global_zone_page_state(NR_FREE_CMA_PAGES);

	return pages_to_bytes(si_mem_available() - movable - spared);
}

/* The most that @arena may grow by. Each of a pool's slots comes with a granule. */
size_t tlsf_backing_affordable(const struct tlsf_arena *arena)
{
	size_t bytes = tlsf_ram_to_spare();

	return arena->granule ? bytes / (arena->granule + TLSF_SLOT) * TLSF_SLOT : bytes;
}

/* Adds up to 2^@order neighbouring pages, until there are @wanted. */
static bool get_pages(struct tlsf_backing *backing, size_t wanted, unsigned int order, gfp_t gfp,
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

	if (order > MAX_PAGE_ORDER || !get_pages(backing, wanted, order, gfp, node))
		return NULL;
	return page_address(backing->pages[0]);
}

/* Many pages at a time are quicker, for as long as they come without reclaim. */
static void *map_scattered(struct tlsf_backing *backing, size_t wanted, gfp_t gfp, int node)
{
	unsigned int order = MAX_PAGE_ORDER;

	while (backing->nr_pages < wanted) {
		order = min_t(unsigned int, order, ilog2(wanted - backing->nr_pages));
		if (!get_pages(backing, wanted, order, order ? gfp & ~__GFP_RECLAIM : gfp, node) &&
		    !order--)
			return NULL;
		cond_resched();
	}
	return vmap(backing->pages, wanted, VM_MAP, PAGE_KERNEL);
}

/* The slab allocator keeps empty slabs. Shrinking takes locks that reclaim must not wait for. */
static void shrink_dma_caches(struct work_struct *work)
{
	for (int order = 0; order <= MAX_PAGE_ORDER; order++)
		kmem_cache_shrink(dma_caches[order]);
}

static DECLARE_WORK(shrink_work, shrink_dma_caches);

static void *map_slab(struct tlsf_backing *backing, size_t wanted, gfp_t gfp, int node)
{
	struct kmem_cache *slab = dma_caches[order_base_2(wanted)];
	void *mem = kmem_cache_alloc_node(slab, gfp, node);

	if (!mem)
		return NULL;
	backing->slab = slab;
	for (; backing->nr_pages < wanted; backing->nr_pages++)
		backing->pages[backing->nr_pages] =
			virt_to_page(mem + backing->nr_pages * PAGE_SIZE);
	queue_work(system_dfl_wq, &shrink_work);	/* it may have stocked more */
	return mem;
}

/* As kvmalloc() does, prefers the linear mapping: it is there already, and spares the TLB. */
static void *map(struct tlsf_backing *backing, size_t wanted, bool dma, gfp_t gfp, int node)
{
	if (dma)
		return map_slab(backing, wanted, gfp, node);
	return map_contiguous(backing, wanted, gfp & ~__GFP_RECLAIM, node) ?:
	       map_scattered(backing, wanted, gfp, node);
}

struct tlsf_backing *tlsf_backing_wrap(void *mem, size_t size)
{
	struct tlsf_backing *backing = kzalloc(sizeof(*backing), TLSF_GFP);

	if (backing) {
		backing->mem = mem;
		backing->size = size;
		backing->external = true;
	}
	return backing;
}

/* Takes over @span, which may be an ERR_PTR(), even if it fails. */
struct tlsf_backing *tlsf_backing_of_span(struct tlsf_span *span)
{
	struct tlsf_backing *backing;

	if (IS_ERR(span))
		return NULL;
	backing = tlsf_backing_wrap(tlsf_slots_region(span->slots),
				    tlsf_to_heap(&span->pool->arena, span->size));
	if (!backing) {
		tlsf_span_free(span);
		return NULL;
	}
	backing->span = span;
	backing->extra = TLSF_REGION_OVERHEAD;
	backing->external = !span->pool->is_dma;
	return backing;
}

static struct tlsf_backing *alloc_own_pages(struct tlsf_arena *arena, size_t size)
{
	struct tlsf_backing *backing = kzalloc(sizeof(*backing), TLSF_GFP);
	size_t wanted = DIV_ROUND_UP(size, PAGE_SIZE);
	gfp_t gfp = TLSF_GFP;

	if (!backing)
		return NULL;
	backing->size = size;
	if (arena->flags & TLSF_ARENA_NODE)
		gfp |= __GFP_THISNODE;
	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))
		gfp |= __GFP_ZERO;	/* stale pointers would hide leaks */
	backing->pages = kvmalloc_array(wanted, sizeof(*backing->pages), TLSF_GFP);
	if (backing->pages)
		backing->mem =
			map(backing, wanted, arena->flags & TLSF_ARENA_DMA, gfp, arena->node);
	if (backing->mem)
		return backing;
	tlsf_backing_free(backing);
	return NULL;
}

struct tlsf_backing *tlsf_backing_alloc(struct tlsf_arena *arena, size_t size)
{
	if (!arena->granule)
		return alloc_own_pages(arena, size);
	return tlsf_backing_of_span(tlsf_span_alloc_coherent(tlsf_pool_of(arena),
							     tlsf_to_user(arena, size)));
}

static void free_pages_of(struct tlsf_backing *backing)
{
	if (is_vmalloc_addr(backing->mem))
		vunmap(backing->mem);
	for (size_t i = 0; i < backing->nr_pages; i++) {
		__free_page(backing->pages[i]);
		if (!(i % 256))
			cond_resched();
	}
}

static void free_backing(struct rcu_head *rcu)
{
	struct tlsf_backing *backing = container_of(rcu, struct tlsf_backing, rcu);

	kvfree(backing->freed);
	kfree(backing);
}

void tlsf_backing_free(struct tlsf_backing *backing)
{
	if (backing->alias) {
		kmemleak_free(backing->alias);
		vunmap(backing->alias);
	}
	if (backing->span) {
		tlsf_span_free(backing->span);
	} else if (backing->slab) {
		kmem_cache_free(backing->slab, backing->mem);
		queue_work(system_dfl_wq, &shrink_work);
	} else if (backing->pages) {
		free_pages_of(backing);
	}
	kvfree(backing->pages);
	call_rcu(&backing->rcu, free_backing);
}

/* What @backing costs beyond its size: its records, and the unused end of its memory. */
size_t tlsf_backing_metadata(const struct tlsf_backing *backing)
{
	size_t pages = backing->slab ? roundup_pow_of_two(backing->nr_pages) : backing->nr_pages;
	size_t bytes = kmalloc_size_roundup(sizeof(*backing));

	if (backing->span)
		bytes += backing->span->metadata;
	if (backing->pages)
		bytes += backing->nr_pages * sizeof(*backing->pages) + pages * PAGE_SIZE -
			 backing->size;
	return bytes;
}

/* Has kmemleak take the pointers in these pages as references. */
void tlsf_backing_scan(struct tlsf_backing *backing)
{
	if (!IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) || !backing->pages || backing->alias)
		return;
	backing->alias = vmap(backing->pages, backing->nr_pages, VM_MAP, PAGE_KERNEL_RO);
	kmemleak_alloc(backing->alias, backing->size, 0, GFP_KERNEL);
}

/* The region that @address lies in, or NULL. The caller is an RCU reader. */
struct tlsf_backing *tlsf_backing_find(const struct tlsf_arena *arena, const void *address)
{
	struct tlsf_backing *backing;

	list_for_each_entry_rcu(backing, &arena->regions.list, node, rcu_read_lock_any_held()) {
		if ((size_t)(address - backing->mem) < backing->size + backing->extra)
			return backing;
	}
	return NULL;
}

bool tlsf_is_external(const struct tlsf_arena *arena, const void *address)
{
	const struct tlsf_backing *backing;

	guard(rcu)();
	backing = tlsf_backing_find(arena, address);
	return backing && tlsf_backing_borrowed(backing);
}

void tlsf_backing_exit(void)
{
	rcu_barrier();
	cancel_work_sync(&shrink_work);
	for (int order = 0; order <= MAX_PAGE_ORDER; order++)
		kmem_cache_destroy(dma_caches[order]);
}

/* The red zones of slab_debug would not fit beside the largest. */
int __init tlsf_backing_init(void)
{
	slab_flags_t flags = SLAB_NOLEAKTRACE | SLAB_NO_USER_FLAGS;

	for (int order = 0; order <= MAX_PAGE_ORDER; order++) {
		unsigned int size = PAGE_SIZE << order;
		char name[32];

		snprintf(name, sizeof(name), "tlsf-dma-%uk", size / SZ_1K);
		dma_caches[order] = kmem_cache_create_usercopy(name, size, PAGE_SIZE, flags, 0,
							       size, NULL);
		if (!dma_caches[order]) {
			tlsf_backing_exit();
			return -ENOMEM;
		}
	}
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Named arenas with variable-size allocation in bounded time, from any
 * context. See Documentation/driver-guide.rst.
 */
#ifndef _LINUX_TLSF_H
#define _LINUX_TLSF_H

#include <linux/bits.h>
#include <linux/cleanup.h>
#include <linux/err.h>
#include <linux/gfp.h>
#include <linux/overflow.h>
#include <linux/sizes.h>
#include <linux/types.h>

struct device;
struct tlsf_arena;
struct tlsf_pool;

#define TLSF_ARENA_STRICT	BIT(0)	/* no per-CPU caches */
#define TLSF_ARENA_ZERO		BIT(1)	/* clear every payload */
#define TLSF_ARENA_DMA		BIT(2)	/* payloads suit dma_map_single() */
#define TLSF_ARENA_NODE		BIT(3)	/* take pages from config.node */
#define TLSF_ARENA_USER		BIT(4)	/* netlink clients may allocate */
#define TLSF_ARENA_DEBUG	BIT(5)	/* red zones, poison and owners */

/* The longest name, without its terminator. */
#define TLSF_ARENA_NAME_MAX	63

/* No arena serves a larger request. */
#define TLSF_MAX_ALLOC		((size_t)SZ_1G)

/**
 * struct tlsf_arena_config - what an arena is created with
 * @name: Unique; 1 to 63 letters, digits and ``_.:-``, not starting with a dot.
 *	It is copied.
 * @size: Capacity at creation, and the floor that the arena shrinks to. If
 *	@max_size is 0 too, the arena has only what tlsf_arena_add_region() gives.
 * @max_size: The ceiling that it grows to, or 0 to stay at @size.
 * @reserve: The arena grows in the background once no free block is this
 *	large, and starts with such a block. 0 stands for an eighth of the
 *	capacity, 16 MiB at most.
 * @flags: ``TLSF_ARENA_*``.
 * @node: The NUMA node to take pages from, with %TLSF_ARENA_NODE.
 * @nmi_reserve: Bytes set aside, on top of @size and @max_size, for the NMIs of
 *	all CPUs together. They serve an NMI that finds the arena locked or full.
 */
struct tlsf_arena_config {
	const char *name;
	size_t size;
	size_t max_size;
	size_t reserve;
	unsigned int flags;
	int node;
	size_t nmi_reserve;
};

/**
 * struct tlsf_stats - an arena's accounts
 * @capacity: Bytes in regions and in the NMI reserve. At rest it is the sum of
 *	@used, @free, @cached, @garbage and @overhead.
 * @peak_capacity: The most that @capacity has been.
 * @used: Bytes in live blocks, with their headers.
 * @peak_used: The most that @used, @cached and @garbage have been together.
 * @free: Reusable bytes in the heap.
 * @cached: Reusable bytes in per-CPU caches.
 * @garbage: Bytes of potential garbage, and of blocks whose free is pending.
 * @overhead: Bytes that mark the ends of regions, or are free in the NMI reserve.
 * @largest: A request of this size succeeds without growth, at rest.
 * @allocs: Blocks handed out.
 * @frees: Blocks taken back.
 * @failures: Requests refused for any of the six reasons below.
 * @misuses: Calls refused as the caller's mistake.
 * @grows: Regions added after creation.
 * @shrinks: Regions given back.
 * @regions: Regions now.
 * @promoted: 0 in bump mode, 1 in TLSF mode.
 * @locks: Times the arena's lock was taken to change the heap.
 * @failed_full: Too little was free, and the arena could not grow; or it is frozen.
 * @failed_fragmented: Enough was free, and a quarter at least, but not in one
 *	block.
 * @failed_garbage: Enough would have been free without the garbage.
 * @failed_reserve: The caller could not wait for the arena to grow.
 * @failed_contended: An NMI found the lock taken, and no room in an NMI reserve.
 * @failed_injected: tlsf_arena_fail_every() asked for it.
 * @metadata: Bytes that the arena costs beyond @capacity, per-CPU caches included.
 */
struct tlsf_stats {
	u64 capacity;
	u64 peak_capacity;
	u64 used;
	u64 peak_used;
	u64 free;
	u64 cached;
	u64 garbage;
	u64 overhead;
	u64 largest;
	u64 allocs;
	u64 frees;
	u64 failures;
	u64 misuses;
	u64 grows;
	u64 shrinks;
	u64 regions;
	u64 promoted;
	u64 locks;
	u64 failed_full;
	u64 failed_fragmented;
	u64 failed_garbage;
	u64 failed_reserve;
	u64 failed_contended;
	u64 failed_injected;
	u64 metadata;
};

struct tlsf_arena *__tlsf_arena_create(const struct tlsf_arena_config *config, const char *owner);
struct tlsf_arena *__devm_tlsf_arena_create(struct device *dev,
					    const struct tlsf_arena_config *config,
					    const char *owner);
void tlsf_arena_destroy(struct tlsf_arena *arena);
size_t tlsf_arena_size_for(size_t count, size_t size, size_t align, unsigned int flags);
int tlsf_arena_add_region(struct tlsf_arena *arena, void *mem, size_t size);
int tlsf_arena_remove_region(struct tlsf_arena *arena, void *mem);
bool tlsf_arena_contains(struct tlsf_arena *arena, const void *ptr);
void tlsf_arena_reset(struct tlsf_arena *arena);
size_t tlsf_arena_trim(struct tlsf_arena *arena);
int tlsf_arena_verify(struct tlsf_arena *arena);
void tlsf_arena_stats(struct tlsf_arena *arena, struct tlsf_stats *stats);
void tlsf_arena_fail_every(struct tlsf_arena *arena, unsigned int n);

/*
 * These carry no __alloc_size(): callers may use all of tlsf_usable_size(),
 * and tlsf_resize() changes a block's size behind the compiler's back.
 */
void *tlsf_alloc(struct tlsf_arena *arena, size_t size, gfp_t gfp) __must_check;
void *tlsf_alloc_aligned(struct tlsf_arena *arena, size_t size, size_t align,
			 gfp_t gfp) __must_check;
void *tlsf_realloc(struct tlsf_arena *arena, void *ptr, size_t size, gfp_t gfp) __must_check;
bool tlsf_resize(struct tlsf_arena *arena, void *ptr, size_t size);
size_t tlsf_usable_size(struct tlsf_arena *arena, const void *ptr);
void tlsf_free(struct tlsf_arena *arena, const void *ptr);
void __tlsf_free_rcu(struct tlsf_arena *arena, const void *ptr, size_t head_offset);

void tlsf_get(struct tlsf_arena *arena, const void *ptr);
bool tlsf_put(struct tlsf_arena *arena, const void *ptr);

void tlsf_free_potential(struct tlsf_arena *arena, const void *ptr);
size_t tlsf_arena_collect(struct tlsf_arena *arena, bool (*keep)(void *ptr, void *ctx), void *ctx);

/**
 * tlsf_arena_create() - create an arena
 * @config: Its name, limits and flags. Not needed after the call.
 *
 * Context: May sleep.
 * Return: The arena, which the caller ends with tlsf_arena_destroy(), or
 * ERR_PTR() of -EINVAL for a bad @config, -EEXIST for a name in use, -ENOMEM, or
 * -EPROBE_DEFER before a built-in tlsf has started.
 */
static inline struct tlsf_arena *tlsf_arena_create(const struct tlsf_arena_config *config)
{
	return __tlsf_arena_create(config, KBUILD_MODNAME);
}

/**
 * devm_tlsf_arena_create() - create an arena that ends when a driver unbinds
 * @dev: The device that owns it.
 * @config: As for tlsf_arena_create(). With a NULL name the arena is named
 *	after @dev and, unless @config names a node, uses @dev's. If that name is
 *	taken by a pool or by another device, it gets ``:2``, ``:3`` and so on.
 *
 * Context: May sleep.
 * Return: As tlsf_arena_create(). The caller must not destroy the arena.
 */
static inline struct tlsf_arena *devm_tlsf_arena_create(struct device *dev,
							const struct tlsf_arena_config *config)
{
	return __devm_tlsf_arena_create(dev, config, KBUILD_MODNAME);
}

/**
 * tlsf_zalloc() - allocate a cleared block
 * @arena: Where from.
 * @size: Bytes wanted.
 * @gfp: As for tlsf_alloc().
 *
 * Context: As tlsf_alloc().
 * Return: A block that the caller owns, or NULL.
 */
static __always_inline __must_check void *tlsf_zalloc(struct tlsf_arena *arena, size_t size,
						      gfp_t gfp)
{
	return tlsf_alloc(arena, size, gfp | __GFP_ZERO);
}

/**
 * tlsf_alloc_array() - allocate an array
 * @arena: Where from.
 * @n: Number of elements.
 * @size: Bytes in each.
 * @gfp: As for tlsf_alloc().
 *
 * Context: As tlsf_alloc().
 * Return: A block that the caller owns, or NULL, also if the product overflows.
 */
static __always_inline __must_check void *tlsf_alloc_array(struct tlsf_arena *arena, size_t n,
							   size_t size, gfp_t gfp)
{
	return tlsf_alloc(arena, size_mul(n, size), gfp);
}

/**
 * tlsf_calloc() - allocate a cleared array
 * @arena: Where from.
 * @n: Number of elements.
 * @size: Bytes in each.
 * @gfp: As for tlsf_alloc().
 *
 * Context: As tlsf_alloc().
 * Return: A block that the caller owns, or NULL, also if the product overflows.
 */
static __always_inline __must_check void *tlsf_calloc(struct tlsf_arena *arena, size_t n,
						      size_t size, gfp_t gfp)
{
	return tlsf_alloc_array(arena, n, size, gfp | __GFP_ZERO);
}

/**
 * tlsf_free_rcu() - free a block after an RCU grace period
 * @arena: The arena that @ptr came from.
 * @ptr: The block, which passes to the arena, or NULL.
 * @member: The name of a &struct rcu_head in it.
 *
 * As with kfree_rcu(), frees are batched, so rcu_barrier() does not wait for
 * them. tlsf_arena_trim(), tlsf_arena_reset() and tlsf_arena_destroy() do.
 *
 * Context: Any.
 */
#define tlsf_free_rcu(arena, ptr, member) ({					\
	typeof(ptr) __tlsf_ptr = (ptr);						\
										\
	typecheck(struct rcu_head, ((typeof(ptr))NULL)->member);		\
	__tlsf_free_rcu(arena, __tlsf_ptr, offsetof(typeof(*__tlsf_ptr), member));	\
})

/**
 * struct tlsf_scoped - a block that is freed when its variable leaves scope
 * @arena: The arena that @ptr came from.
 * @ptr: The block, or NULL. To keep it, take it with ``no_free_ptr(var.ptr)``.
 *
 * Declare one with ``CLASS(tlsf_block, var)(arena, size, gfp)``, which
 * allocates as tlsf_alloc() does.
 */
struct tlsf_scoped {
	struct tlsf_arena *arena;
	void *ptr;
};

DEFINE_CLASS(tlsf_block, struct tlsf_scoped, tlsf_free(_T.arena, _T.ptr),
	     ((struct tlsf_scoped){ arena, tlsf_alloc(arena, size, gfp) }),
	     struct tlsf_arena *arena, size_t size, gfp_t gfp)

/* Pools, for memory that the allocator must not touch. See Documentation/pools.rst. */

/**
 * struct tlsf_pool_config - what a pool is created with
 * @name: As an arena's, and unique among both.
 * @granule: A power of two. Every range is a multiple of it, and aligned to it.
 *	Each granule costs 32 bytes of metadata.
 * @size: As an arena's, in whole pages; for DMA pools only.
 * @max_size: Likewise.
 * @reserve: As an arena's; for DMA pools only.
 * @flags: %TLSF_ARENA_STRICT; %TLSF_ARENA_DEBUG, which records owners but has no
 *	red zones or poison; and for a DMA pool, %TLSF_ARENA_ZERO.
 * @nmi_reserve: As an arena's, in whole pages; for DMA pools only. Others have
 *	tlsf_pool_add_nmi_reserve().
 */
struct tlsf_pool_config {
	const char *name;
	size_t granule;
	size_t size, max_size, reserve;
	unsigned int flags;
	size_t nmi_reserve;
};

/**
 * struct tlsf_range - what tlsf_pool_alloc() hands out
 * @start: Its first address.
 * @dma: The device's address for @start.
 * @size: What was asked, rounded up to the granule.
 */
struct tlsf_range {
	unsigned long start;
	dma_addr_t dma;
	size_t size;
};

struct tlsf_pool *__tlsf_pool_create(const struct tlsf_pool_config *config, const char *owner);
struct tlsf_pool *__devm_tlsf_pool_create(struct device *dev, const struct tlsf_pool_config *config,
					  const char *owner, bool dma);
void tlsf_pool_destroy(struct tlsf_pool *pool);
int tlsf_pool_add(struct tlsf_pool *pool, unsigned long start, dma_addr_t dma, size_t size);
int tlsf_pool_add_nmi_reserve(struct tlsf_pool *pool, unsigned long start, dma_addr_t dma,
			      size_t size);
int tlsf_pool_remove(struct tlsf_pool *pool, unsigned long start);
void tlsf_pool_reset(struct tlsf_pool *pool);
size_t tlsf_pool_trim(struct tlsf_pool *pool);
int tlsf_pool_verify(struct tlsf_pool *pool);
void tlsf_pool_stats(struct tlsf_pool *pool, struct tlsf_stats *stats);
void tlsf_pool_fail_every(struct tlsf_pool *pool, unsigned int n);

int tlsf_pool_alloc(struct tlsf_pool *pool, size_t size, size_t align, gfp_t gfp,
		    struct tlsf_range *range);
void tlsf_pool_free(struct tlsf_pool *pool, unsigned long start);
bool tlsf_pool_contains(struct tlsf_pool *pool, unsigned long address);
dma_addr_t tlsf_pool_to_dma(struct tlsf_pool *pool, unsigned long address);

void *tlsf_dma_alloc(struct tlsf_pool *pool, size_t size, gfp_t gfp, dma_addr_t *dma) __must_check;
void tlsf_dma_free(struct tlsf_pool *pool, void *vaddr);

/**
 * tlsf_pool_create() - create a pool, with no spans yet
 * @config: Its name, granule and flags. Not needed after the call.
 *
 * Context: May sleep.
 * Return: The pool, which the caller ends with tlsf_pool_destroy(), or ERR_PTR()
 * of an error as for tlsf_arena_create().
 */
static inline struct tlsf_pool *tlsf_pool_create(const struct tlsf_pool_config *config)
{
	return __tlsf_pool_create(config, KBUILD_MODNAME);
}

/**
 * devm_tlsf_pool_create() - create a pool that ends when a driver unbinds
 * @dev: The device that owns it.
 * @config: As for tlsf_pool_create(). With a NULL name the pool is named after @dev.
 *
 * Context: May sleep.
 * Return: As tlsf_pool_create(). The caller must not destroy the pool.
 */
static inline struct tlsf_pool *devm_tlsf_pool_create(struct device *dev,
						      const struct tlsf_pool_config *config)
{
	return __devm_tlsf_pool_create(dev, config, KBUILD_MODNAME, false);
}

/**
 * devm_tlsf_dma_pool_create() - create a pool of a device's coherent memory
 * @dev: The device, whose DMA mask has been set.
 * @config: As for devm_tlsf_pool_create(), with a size, a ceiling or both.
 *
 * The pool takes its memory from dma_alloc_coherent(), and grows and shrinks as
 * an arena does.
 *
 * Context: May sleep.
 * Return: As devm_tlsf_pool_create().
 */
static inline struct tlsf_pool *devm_tlsf_dma_pool_create(struct device *dev,
							  const struct tlsf_pool_config *config)
{
	return __devm_tlsf_pool_create(dev, config, KBUILD_MODNAME, true);
}

#endif /* _LINUX_TLSF_H */

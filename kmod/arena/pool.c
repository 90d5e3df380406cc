// SPDX-License-Identifier: GPL-2.0
/* A pool's life, and the spans that its driver adds. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/device.h>
#include <linux/dma-mapping.h>
#include <linux/export.h>
#include <linux/slab.h>

#include "payload.h"
#include "span.h"

#define TLSF_POOL_FLAGS (TLSF_ARENA_STRICT | TLSF_ARENA_ZERO | TLSF_ARENA_DEBUG)

static_assert(!offsetof(struct tlsf_pool, arena));

/* dma_alloc_coherent() may well come from the page allocator. */
static size_t largest_coherent(void)
{
	return tlsf_backing_max(TLSF_ARENA_DMA);
}

static struct tlsf_arena_config arena_config_of(const struct tlsf_pool_config *config)
{
	return (struct tlsf_arena_config){
		.name = config->name,
		.size = config->size,
		.max_size = config->max_size,
		.reserve = config->reserve,
		.nmi_reserve = config->nmi_reserve,
		.flags = config->flags,
	};
}

static const char *config_error(const struct tlsf_pool_config *config, bool dma)
{
	struct tlsf_arena_config arena_config = arena_config_of(config);

	if (!is_power_of_2(config->granule))
		return "the granule is not a power of two";
	if (config->flags & ~TLSF_POOL_FLAGS)
		return "a pool's flags are STRICT, DEBUG and ZERO";
	if (!dma && config->flags & TLSF_ARENA_ZERO)
		return "only a DMA pool can clear its memory";
	if (!dma && (config->size || config->max_size || config->reserve))
		return "only a DMA pool has a size, a ceiling or a reserve";
	if (!dma && config->nmi_reserve)
		return "this pool takes its NMI reserve from tlsf_pool_add_nmi_reserve()";
	if (dma && !config->size && !config->max_size)
		return "a DMA pool needs a size or a ceiling";
	if (dma && max(config->granule, config->nmi_reserve) > largest_coherent())
		return "the granule or the NMI reserve is larger than a region can be";
	return tlsf_config_error(&arena_config);
}

static struct tlsf_pool *refuse_pool(const char *owner, const char *why)
{
	pr_warn_ratelimited("%s cannot create a pool: %s\n", owner, why);
	return ERR_PTR(-EINVAL);
}

static struct tlsf_pool *alloc_pool(size_t granule, struct device *dma_dev)
{
	struct tlsf_pool *pool = kzalloc(sizeof(*pool), GFP_KERNEL);
	struct tlsf_arena *arena;

	if (!pool)
		return NULL;
	arena = &pool->arena;
	arena->granule = granule;
	arena->shape.page = tlsf_to_heap(arena, PAGE_SIZE);
	arena->shape.largest = min(tlsf_to_heap(arena, largest_coherent()), TLSF_MAX_ALLOC);
	pool->granule = granule;
	pool->mask = granule - 1;
	pool->order = ilog2(granule);
	pool->is_dma = dma_dev;
	pool->refused = TLSF_GFP_REFUSED | (dma_dev ? 0 : __GFP_ZERO);
	pool->dev = dma_dev;
	tlsf_spans_init(pool);
	return pool;
}

/* @dev is NULL unless it is to destroy the pool. */
static struct tlsf_pool *create(struct device *dev, const struct tlsf_pool_config *config,
				const char *owner, bool dma)
{
	const char *why = config ? config_error(config, dma) : "no configuration";
	struct tlsf_arena_config arena_config;
	struct tlsf_pool *pool;
	int err;

	if (why)
		return refuse_pool(owner, why);
	pool = alloc_pool(config->granule, dma ? dev : NULL);
	if (!pool)
		return ERR_PTR(-ENOMEM);
	arena_config = arena_config_of(config);
	err = tlsf_arena_start(&pool->arena, &arena_config, owner, dev);
	if (err)
		return ERR_PTR(err);
	if (!dma)
		pool->arena.gfp = 0;	/* whatever init_on_alloc says */
	return pool;
}

static struct tlsf_pool *create_for_device(struct device *dev, struct tlsf_pool_config config,
					   const char *owner, bool dma)
{
	char name[TLSF_ARENA_NAME_MAX + 1];

	guard(mutex)(&tlsf_naming_lock);
	config.name = tlsf_name_for(name, dev, true);
	return create(dev, &config, owner, dma);
}

/* Use tlsf_pool_create(). */
struct tlsf_pool *__tlsf_pool_create(const struct tlsf_pool_config *config, const char *owner)
{
	return create(NULL, config, owner, false);
}
EXPORT_SYMBOL_GPL(__tlsf_pool_create);

static void destroy_action(void *pool)
{
	tlsf_pool_destroy(pool);
}

/* Use devm_tlsf_pool_create() or devm_tlsf_dma_pool_create(). */
struct tlsf_pool *__devm_tlsf_pool_create(struct device *dev, const struct tlsf_pool_config *config,
					  const char *owner, bool dma)
{
	struct tlsf_pool *pool;

	if (!dev)
		return refuse_pool(owner, "no device");
	if (dma && !dev->coherent_dma_mask)
		return refuse_pool(owner, "the device has no coherent DMA mask");
	pool = config && !config->name ? create_for_device(dev, *config, owner, dma) :
					 create(dev, config, owner, dma);
	if (!IS_ERR(pool) && devm_add_action_or_reset(dev, destroy_action, pool))
		return ERR_PTR(-ENOMEM);
	return pool;
}
EXPORT_SYMBOL_GPL(__devm_tlsf_pool_create);

/* A pool may outlast its destruction, and its device may be gone by the time that it ends. */
static void leave_device(struct tlsf_pool *pool)
{
	struct tlsf_arena *arena = &pool->arena;
	struct tlsf_backing *backing, *next;

	guard(tlsf_noio)(&arena->regions.lock);
	list_for_each_entry_safe(backing, next, &arena->regions.list, node) {
		if (!tlsf_region_extract(arena, backing, 0))
			tlsf_region_dispose(backing);
	}
	if (arena->nmi && !atomic_long_read(&arena->nmi->used))
		tlsf_span_free_coherent(arena->nmi->backing->span);
	pool->dev = NULL;
}

/**
 * tlsf_pool_destroy() - destroy a pool
 * @pool: The pool, NULL or an ERR_PTR().
 *
 * Live ranges are reported, and stay valid: @pool can still be used to free
 * them, and ends with the last. As with dma_pool_destroy(), the coherent memory
 * that they lie in is never given back. To drop them on purpose, call
 * tlsf_pool_reset() first.
 *
 * Context: May sleep.
 */
void tlsf_pool_destroy(struct tlsf_pool *pool)
{
	if (IS_ERR_OR_NULL(pool))
		return;
	tlsf_arena_ref(&pool->arena);
	tlsf_arena_destroy(&pool->arena);
	leave_device(pool);
	tlsf_arena_unref(&pool->arena);
}
EXPORT_SYMBOL_GPL(tlsf_pool_destroy);

static int refuse_span(const struct tlsf_pool *pool, int err, const char *why)
{
	pr_warn_ratelimited("%s: cannot add a span: %s\n", pool->arena.name, why);
	return err;
}

static int check_span(const struct tlsf_pool *pool, unsigned long start, dma_addr_t dma,
		      size_t size)
{
	const struct tlsf_arena *arena = &pool->arena;

	if (pool->is_dma)
		return refuse_span(pool, -EINVAL, "a DMA pool finds its own memory");
	if (!size)
		return refuse_span(pool, -EINVAL, "it is empty");
	if (!IS_ALIGNED((u64)start | dma | size, arena->granule))
		return refuse_span(pool, -EINVAL, "it is not aligned to the granule");
	if (size - 1 > ~start || size - 1 > (dma_addr_t)~dma)
		return refuse_span(pool, -EINVAL, "its addresses wrap");
	if (size >> pool->order > TLSF_SPAN_MAX)
		return refuse_span(pool, -E2BIG, "it has over 2^25 granules");
	if (tlsf_to_heap(arena, size) > tlsf_ram_to_spare())
		return refuse_span(pool, -ENOMEM, "too little memory is free for its metadata");
	return 0;
}

static int insert_region(struct tlsf_pool *pool, struct tlsf_backing *backing)
{
	return tlsf_region_insert(&pool->arena, backing) ? -EUCLEAN : 0;
}

static int insert_nmi_reserve(struct tlsf_pool *pool, struct tlsf_backing *backing)
{
	if (pool->arena.nmi)
		return refuse_span(pool, -EBUSY, "the pool has an NMI reserve already");
	return tlsf_nmi_adopt(&pool->arena, backing);
}

static int add_span(struct tlsf_pool *pool, unsigned long start, dma_addr_t dma, size_t size,
		    int (*insert)(struct tlsf_pool *pool, struct tlsf_backing *backing))
{
	int err = check_span(pool, start, dma, size);
	struct tlsf_backing *backing;
	struct tlsf_span *span;

	if (err)
		return err;
	span = tlsf_span_create(pool, start, dma, size);
	if (span == ERR_PTR(-EEXIST))
		return refuse_span(pool, -EINVAL, "it overlaps another");
	backing = tlsf_backing_of_span(span);
	if (!backing)
		return -ENOMEM;
	guard(tlsf_noio)(&pool->arena.regions.lock);
	err = insert(pool, backing);
	if (err)
		tlsf_backing_free(backing);
	return err;
}

/**
 * tlsf_pool_add() - give a pool a span of addresses to manage
 * @pool: A pool, but not a DMA pool.
 * @start: The first address, which may be 0. Nothing need be mapped there.
 * @dma: The device's address for @start. Alignments are of this one, so pass
 *	@start again if there is no device.
 * @size: Up to 2^25 granules. Like @start and @dma, it is a multiple of the granule.
 *
 * No range reaches across two spans, even if they touch.
 *
 * Context: May sleep. Takes time in the number of granules.
 * Return: 0, -EINVAL if the span is empty, wraps, is misaligned or overlaps
 * another, -E2BIG, -ENOMEM, or -EUCLEAN if the pool is frozen.
 */
int tlsf_pool_add(struct tlsf_pool *pool, unsigned long start, dma_addr_t dma, size_t size)
{
	return add_span(pool, start, dma, size, insert_region);
}
EXPORT_SYMBOL_GPL(tlsf_pool_add);

/**
 * tlsf_pool_add_nmi_reserve() - give a pool a span that is set aside for NMI handlers
 * @pool: A pool, but not a DMA pool, which has ``nmi_reserve`` for this.
 * @start: As for tlsf_pool_add(). The span cannot be removed.
 * @dma: Likewise.
 * @size: Likewise.
 *
 * Context: May sleep.
 * Return: As tlsf_pool_add(), -EBUSY if the pool has such a span already, or
 * -EOPNOTSUPP if the architecture has no cmpxchg() that works in an NMI.
 */
int tlsf_pool_add_nmi_reserve(struct tlsf_pool *pool, unsigned long start, dma_addr_t dma,
			      size_t size)
{
	if (!tlsf_nmi_supported())
		return -EOPNOTSUPP;
	return add_span(pool, start, dma, size, insert_nmi_reserve);
}
EXPORT_SYMBOL_GPL(tlsf_pool_add_nmi_reserve);

static void *region_at(struct tlsf_pool *pool, unsigned long start)
{
	const struct tlsf_span *span;

	guard(rcu)();
	span = tlsf_span_at(pool, start);
	return span && span->start == start ? tlsf_slots_region(span->slots) : NULL;
}

/**
 * tlsf_pool_remove() - take back a span
 * @pool: The pool.
 * @start: As given to tlsf_pool_add().
 *
 * Context: May sleep.
 * Return: 0, -EINVAL if no span was added there, -EBUSY if it has a live range,
 * or -EUCLEAN if the pool is frozen.
 */
int tlsf_pool_remove(struct tlsf_pool *pool, unsigned long start)
{
	int err;

	tlsf_free_deferred(&pool->arena);
	err = tlsf_arena_remove_region(&pool->arena, region_at(pool, start));
	return err == -ENOENT ? -EINVAL : err;
}
EXPORT_SYMBOL_GPL(tlsf_pool_remove);

/**
 * tlsf_pool_contains() - whether an address lies in one of a pool's spans
 * @pool: The pool.
 * @address: Any address. It need not be allocated.
 *
 * Context: Any, NMI included.
 * Return: True if it does.
 */
bool tlsf_pool_contains(struct tlsf_pool *pool, unsigned long address)
{
	guard(preempt)();
	return tlsf_span_at(pool, address);
}
EXPORT_SYMBOL_GPL(tlsf_pool_contains);

/**
 * tlsf_pool_to_dma() - the device's address for an address of a pool
 * @pool: The pool.
 * @address: Any address. It need not start a range.
 *
 * Context: Any, NMI included.
 * Return: That address, or %DMA_MAPPING_ERROR if the pool does not contain @address.
 */
dma_addr_t tlsf_pool_to_dma(struct tlsf_pool *pool, unsigned long address)
{
	const struct tlsf_span *span;

	guard(preempt)();
	span = tlsf_span_at(pool, address);
	return span ? span->dma + (address - span->start) : DMA_MAPPING_ERROR;
}
EXPORT_SYMBOL_GPL(tlsf_pool_to_dma);

/**
 * tlsf_pool_stats() - read a pool's accounts
 * @pool: The pool.
 * @stats: Filled in. Every size but ``metadata`` counts managed bytes alone.
 *
 * Context: As tlsf_arena_stats().
 */
void tlsf_pool_stats(struct tlsf_pool *pool, struct tlsf_stats *stats)
{
	tlsf_arena_stats(&pool->arena, stats);
}
EXPORT_SYMBOL_GPL(tlsf_pool_stats);

/**
 * tlsf_pool_reset() - drop every range at once
 * @pool: The pool. It keeps its spans. The caller keeps all other users out meanwhile.
 *
 * Context: May sleep.
 */
void tlsf_pool_reset(struct tlsf_pool *pool)
{
	tlsf_arena_reset(&pool->arena);
}
EXPORT_SYMBOL_GPL(tlsf_pool_reset);

/**
 * tlsf_pool_trim() - flush a pool's caches, and shrink a DMA pool towards its size
 * @pool: The pool.
 *
 * Context: May sleep.
 * Return: The bytes of coherent memory given back.
 */
size_t tlsf_pool_trim(struct tlsf_pool *pool)
{
	return tlsf_arena_trim(&pool->arena);
}
EXPORT_SYMBOL_GPL(tlsf_pool_trim);

/**
 * tlsf_pool_verify() - check a pool's metadata, as tlsf_arena_verify() does
 * @pool: The pool.
 *
 * Context: May sleep.
 * Return: 0, or -EUCLEAN if the pool is frozen.
 */
int tlsf_pool_verify(struct tlsf_pool *pool)
{
	return tlsf_arena_verify(&pool->arena);
}
EXPORT_SYMBOL_GPL(tlsf_pool_verify);

/**
 * tlsf_pool_fail_every() - make allocations fail, to test error paths
 * @pool: The pool.
 * @n: Every @n-th allocation from now on fails; 0 ends that.
 *
 * Context: Any but NMI.
 */
void tlsf_pool_fail_every(struct tlsf_pool *pool, unsigned int n)
{
	tlsf_arena_fail_every(&pool->arena, n);
}
EXPORT_SYMBOL_GPL(tlsf_pool_fail_every);

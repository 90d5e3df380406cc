// SPDX-License-Identifier: GPL-2.0
/* The core behind its cache. */
#include "../plugin.h"
#include "tlsf_heap.h"

/* The cache comes first, so that a pointer to both is a pointer to it. */
struct cached_heap {
	struct tlsf_cache cache;
	struct tlsf_heap heap;
};

static void *cache_create(void *pool, size_t size)
{
	struct cached_heap *both = pool;

	if (size < sizeof(*both) || tlsf_heap_init(&both->heap, both + 1, size - sizeof(*both)))
		return NULL;
	tlsf_cache_init(&both->cache, &both->heap);
	return both;
}

static void *cache_alloc(void *heap, size_t size)
{
	return tlsf_cache_alloc(heap, size);
}

static void *cache_alloc_aligned(void *heap, size_t size, size_t align)
{
	return tlsf_cache_alloc_aligned(heap, size, align);
}

static void *cache_realloc(void *heap, void *ptr, size_t size, size_t old_size, size_t align)
{
	return tlsf_cache_realloc(heap, ptr, size);
}

static void cache_free(void *heap, void *ptr, size_t old_size, size_t align)
{
	tlsf_cache_free(heap, ptr);
}

const struct plugin plugin = {
	.create = cache_create,
	.alloc = cache_alloc,
	.alloc_aligned = cache_alloc_aligned,
	.realloc = cache_realloc,
	.free = cache_free,
};

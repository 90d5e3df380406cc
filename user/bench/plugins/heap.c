// SPDX-License-Identifier: GPL-2.0
/* The core alone. */
#include "../plugin.h"
#include "tlsf_heap.h"

static void *heap_create(void *pool, size_t size)
{
	struct tlsf_heap *heap = pool;

	if (size < sizeof(*heap) || tlsf_heap_init(heap, heap + 1, size - sizeof(*heap)))
		return NULL;
	return heap;
}

static void *heap_alloc(void *heap, size_t size)
{
	return tlsf_heap_alloc(heap, size);
}

static void *heap_alloc_aligned(void *heap, size_t size, size_t align)
{
	return tlsf_heap_alloc_aligned(heap, size, align);
}

static void *heap_realloc(void *heap, void *ptr, size_t size, size_t old_size, size_t align)
{
	return tlsf_heap_realloc(heap, ptr, size);
}

static void heap_free(void *heap, void *ptr, size_t old_size, size_t align)
{
	tlsf_heap_free(heap, ptr);
}

const struct plugin plugin = {
	.create = heap_create,
	.alloc = heap_alloc,
	.alloc_aligned = heap_alloc_aligned,
	.realloc = heap_realloc,
	.free = heap_free,
};

// SPDX-License-Identifier: GPL-2.0
/* mimalloc, as the distribution builds it. */
#include <mimalloc.h>

#include "../plugin.h"

static void *mimalloc_alloc(void *heap, size_t size)
{
	return mi_malloc(size);
}

static void *mimalloc_alloc_aligned(void *heap, size_t size, size_t align)
{
	return mi_malloc_aligned(size, align);
}

static void *mimalloc_realloc(void *heap, void *ptr, size_t size, size_t old_size, size_t align)
{
	return mi_realloc(ptr, size);
}

static void mimalloc_free(void *heap, void *ptr, size_t old_size, size_t align)
{
	mi_free(ptr);
}

const struct plugin plugin = {
	.alloc = mimalloc_alloc,
	.alloc_aligned = mimalloc_alloc_aligned,
	.realloc = mimalloc_realloc,
	.free = mimalloc_free,
};

// SPDX-License-Identifier: GPL-2.0
/* The C library's allocator. */
#include <malloc.h>

#include "../plugin.h"

static void *glibc_alloc(void *heap, size_t size)
{
	return malloc(size);
}

static void *glibc_alloc_aligned(void *heap, size_t size, size_t align)
{
	return memalign(align, size);
}

static void *glibc_realloc(void *heap, void *ptr, size_t size, size_t old_size, size_t align)
{
	return realloc(ptr, size);
}

static void glibc_free(void *heap, void *ptr, size_t old_size, size_t align)
{
	free(ptr);
}

const struct plugin plugin = {
	.alloc = glibc_alloc,
	.alloc_aligned = glibc_alloc_aligned,
	.realloc = glibc_realloc,
	.free = glibc_free,
};

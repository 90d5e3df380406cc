// SPDX-License-Identifier: GPL-2.0
/* Allocates nothing: its figures are the harness's own. */
#include "../plugin.h"

static void *empty_alloc(void *heap, size_t size)
{
	return (void *)&plugin;
}

static void *empty_alloc_aligned(void *heap, size_t size, size_t align)
{
	return (void *)&plugin;
}

static void *empty_realloc(void *heap, void *ptr, size_t size, size_t old_size, size_t align)
{
	return ptr;
}

static void empty_free(void *heap, void *ptr, size_t old_size, size_t align)
{
}

const struct plugin plugin = {
	.alloc = empty_alloc,
	.alloc_aligned = empty_alloc_aligned,
	.realloc = empty_realloc,
	.free = empty_free,
};

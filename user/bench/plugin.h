/* SPDX-License-Identifier: GPL-2.0 */
/* A plug-in is a shared object that defines "plugin": one allocator to measure. */
#ifndef BENCH_PLUGIN_H
#define BENCH_PLUGIN_H

#include <stddef.h>

/*
 * Sizes are never 0. @old_size and @align are what the block was last asked
 * for with, 8 being the default alignment, for allocators that do not remember.
 */
struct plugin {
	/*
	 * Builds an empty heap in @pool, control structures included, and
	 * returns it, or NULL if @size is too small. @pool is page-aligned.
	 * Left out by an allocator that finds its own memory.
	 */
	void *(*create)(void *pool, size_t size);
	void *(*alloc)(void *heap, size_t size);
	void *(*alloc_aligned)(void *heap, size_t size, size_t align);
	void *(*realloc)(void *heap, void *ptr, size_t size, size_t old_size, size_t align);
	void (*free)(void *heap, void *ptr, size_t old_size, size_t align);
};

extern const struct plugin plugin;

#endif /* BENCH_PLUGIN_H */

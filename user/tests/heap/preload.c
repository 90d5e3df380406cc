// SPDX-License-Identifier: GPL-2.0
/*
 * For tests only: the C library's allocator, replaced through LD_PRELOAD by a
 * heap and its cache. The heap grows by regions. Misuse aborts, and at exit the
 * heap is verified and its figures go to standard error.
 */
#include <assert.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tlsf_heap.h"

#define REGION_SIZE ((size_t)1 << 20)

static_assert(__alignof__(max_align_t) <= TLSF_ALIGN, "malloc() has to align for any type");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tlsf_heap heap;
static struct tlsf_cache cache;
static size_t regions, requests;

static void expect_ok(enum tlsf_status status)
{
	if (!status)
		return;
	fprintf(stderr, "tlsf: %s\n", tlsf_status_name(status));
	abort();
}

static bool grow(size_t size, size_t align)
{
	void *mem;

	if (size > TLSF_MAX_REGION / 4 || align > TLSF_MAX_REGION / 4)
		return false;
	size = 2 * (size + align) + REGION_SIZE;
	mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mem == MAP_FAILED)
		return false;
	if (regions++) {
		expect_ok(tlsf_heap_add_region(&heap, mem, size));
	} else {
		expect_ok(tlsf_heap_init(&heap, mem, size));
		tlsf_cache_init(&cache, &heap);
	}
	return true;
}

static void *attempt(void *ptr, size_t size, size_t align)
{
	if (!regions)
		return NULL;
	return ptr ? tlsf_cache_realloc(&cache, ptr, size) :
		     tlsf_cache_alloc_aligned(&cache, size, align);
}

/* Programs expect a block for size 0 too. */
static void *serve(void *ptr, size_t size, size_t align)
{
	void *result;

	size = size ?: 1;
	pthread_mutex_lock(&lock);
	requests++;
	result = attempt(ptr, size, align);
	if (!result && grow(size, align))
		result = attempt(ptr, size, align);
	pthread_mutex_unlock(&lock);
	return result;
}

void *malloc(size_t size)
{
	return serve(NULL, size, 1);
}

void *calloc(size_t n, size_t size)
{
	void *ptr = __builtin_mul_overflow(n, size, &size) ? NULL : serve(NULL, size, 1);

	return ptr ? memset(ptr, 0, size) : NULL;
}

void *realloc(void *ptr, size_t size)
{
	return serve(ptr, size, 1);
}

void *memalign(size_t align, size_t size)
{
	return serve(NULL, size, align);
}

void *aligned_alloc(size_t align, size_t size)
{
	return serve(NULL, size, align);
}

int posix_memalign(void **ptr, size_t align, size_t size)
{
	*ptr = serve(NULL, size, align);
	return *ptr ? 0 : ENOMEM;
}

void free(void *ptr)
{
	if (!ptr)
		return;
	pthread_mutex_lock(&lock);
	expect_ok(tlsf_cache_free(&cache, ptr));
	pthread_mutex_unlock(&lock);
}

size_t malloc_usable_size(void *ptr)
{
	size_t size;

	pthread_mutex_lock(&lock);
	size = tlsf_heap_usable_size(&heap, ptr);
	pthread_mutex_unlock(&lock);
	return size;
}

static void __attribute__((destructor)) report(void)
{
	expect_ok(tlsf_heap_verify(&heap, NULL));
	fprintf(stderr, "tlsf: verified after %zu requests in %zu regions\n", requests, regions);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A cache for each of two threads, and one heap under a spinlock: the steps of a
 * fixed arena, with threads for CPUs. It has no realloc and no alignment.
 */
#include <pthread.h>
#include <stdalign.h>
#include <stdlib.h>

#include "../plugin.h"
#include "tlsf_cache.h"

struct shared {
	/* As in an arena, the fields that a hit reads end a cache line. */
	char padding[64 - offsetof(struct tlsf_heap, remainder)];
	struct tlsf_heap heap;
	struct tlsf_cache_group group;
	pthread_spinlock_t lock;
	struct {
		alignas(64) struct tlsf_cache cache;
	} threads[2];
};

static __thread struct tlsf_cache *own __attribute__((__tls_model__("initial-exec")));

/* The threads that use it must start after this. */
static void *shared_create(void *pool, size_t size)
{
	struct shared *shared = pool;

	if (size < sizeof(*shared))
		return NULL;
	*shared = (struct shared){};
	if (tlsf_heap_init(&shared->heap, shared + 1, size - sizeof(*shared)) ||
	    pthread_spin_init(&shared->lock, PTHREAD_PROCESS_PRIVATE))
		return NULL;
	return shared;
}

/* A thread's first call also gives it a cache. */
static void lock(struct shared *shared)
{
	pthread_spin_lock(&shared->lock);
	if (own)
		return;
	own = &shared->threads[shared->group.users++].cache;
	tlsf_cache_group_update(&shared->group, &shared->heap);
}

static TLSF_OUTLINE void *alloc_slow(struct shared *shared, size_t size)
{
	struct tlsf_block *block;

	lock(shared);
	if (tlsf_cache_serves(size))
		block = tlsf_cache_refill(own, &shared->group, &shared->heap, size, 1);
	else
		block = tlsf_block_alloc(&shared->heap, tlsf_size_for(size));
	pthread_spin_unlock(&shared->lock);
	return block ? tlsf_payload(block) : NULL;
}

static void *shared_alloc(void *heap, size_t size)
{
	struct shared *shared = heap;
	struct tlsf_block *block = NULL;

	if (own && tlsf_cache_serves(size))
		block = tlsf_cache_get(own, &shared->heap, size);
	return block ? tlsf_payload(block) : alloc_slow(shared, size);
}

static TLSF_OUTLINE void free_slow(struct shared *shared, void *ptr)
{
	lock(shared);
	if (tlsf_cache_overflow(own, &shared->group, &shared->heap, tlsf_block_of(ptr)))
		abort();
	pthread_spin_unlock(&shared->lock);
}

static void shared_free(void *heap, void *ptr, size_t old_size, size_t align)
{
	struct shared *shared = heap;
	size_t size;

	if (!tlsf_is_plain(&shared->heap, ptr, &size))
		abort();
	if (!own || !tlsf_cache_put(own, tlsf_freed(&shared->heap, ptr, size)))
		free_slow(shared, ptr);
}

const struct plugin plugin = {
	.create = shared_create,
	.alloc = shared_alloc,
	.free = shared_free,
};

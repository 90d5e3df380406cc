// SPDX-License-Identifier: GPL-2.0
/* The heap that each case starts with, and ways to fill it and to look at it. */
#include "fixture.h"

#define NOISE_PERIOD SZ_4K

void heap_restart(struct kunit *test, void *mem, size_t size)
{
	struct heap_fixture *fixture = test->priv;

	fixture->mem = mem;
	ASSERT_OK(test, tlsf_heap_init(&fixture->heap, mem, size));
	tlsf_cache_init(&fixture->cache, &fixture->heap);
}

int heap_case_init(struct kunit *test)
{
	test->priv = heap_map(test, sizeof(struct heap_fixture));
	heap_restart(test, heap_map(test, HEAP_SIZE), HEAP_SIZE);
	return 0;
}

void heap_case_exit(struct kunit *test)
{
	if (test->status != KUNIT_FAILURE)
		ASSERT_OK(test, tlsf_heap_verify(heap_of(test), NULL));
}

static u8 *granted(struct kunit *test, void *ptr, size_t size, size_t align)
{
	KUNIT_ASSERT_TRUE_MSG(test, ptr, "%zu bytes at a multiple of %zu", size, align);
	KUNIT_ASSERT_EQ(test, (uintptr_t)ptr & (align - 1), 0);
	KUNIT_ASSERT_GE(test, tlsf_heap_usable_size(heap_of(test), ptr), size);
	return ptr;
}

u8 *heap_alloc(struct kunit *test, size_t size)
{
	return granted(test, tlsf_heap_alloc(heap_of(test), size), size, TLSF_ALIGN);
}

u8 *heap_alloc_aligned(struct kunit *test, size_t size, size_t align)
{
	return granted(test, tlsf_heap_alloc_aligned(heap_of(test), size, align), size, align);
}

u8 *heap_cache_alloc(struct kunit *test, size_t size)
{
	return granted(test, tlsf_cache_alloc(cache_of(test), size), size, TLSF_ALIGN);
}

void heap_free(struct kunit *test, void *ptr)
{
	ASSERT_OK(test, tlsf_heap_free(heap_of(test), ptr));
}

void heap_cache_free(struct kunit *test, void *ptr)
{
	ASSERT_OK(test, tlsf_cache_free(cache_of(test), ptr));
}

struct tlsf_heap_stats heap_stats(struct kunit *test)
{
	struct tlsf_heap_stats stats;

	tlsf_heap_stats(heap_of(test), &stats);
	return stats;
}

void heap_pass_null(struct kunit *test)
{
	struct tlsf_heap *heap = heap_of(test);

	heap_free(test, NULL);
	heap_cache_free(test, NULL);
	ASSERT_OK(test, tlsf_heap_free_potential(heap, NULL));
	ASSERT_STATUS(test, tlsf_heap_get(heap, NULL), TLSF_BAD_POINTER);
	ASSERT_STATUS(test, tlsf_heap_put(heap, NULL, NULL), TLSF_BAD_POINTER);
	KUNIT_ASSERT_EQ(test, tlsf_heap_usable_size(heap, NULL), 0);
	KUNIT_ASSERT_FALSE(test, tlsf_heap_resize(heap, NULL, 1));
	KUNIT_ASSERT_NULL(test, tlsf_heap_realloc(heap, NULL, 0));
	KUNIT_ASSERT_NULL(test, tlsf_cache_realloc(cache_of(test), NULL, 0));
}

void heap_exhaust(struct kunit *test)
{
	while (heap_stats(test).largest)
		heap_alloc(test, heap_stats(test).largest);
}

void heap_alloc_row(struct kunit *test, u8 **ptr, size_t count, size_t size)
{
	for (size_t i = 0; i < count; i++)
		ptr[i] = heap_alloc(test, size);
}

u8 *heap_hide(struct kunit *test, size_t decoys)
{
	u8 *ptr[1 + HEAP_MOST_DECOYS];

	for (size_t i = 0; i <= decoys; i++) {
		ptr[i] = heap_alloc(test, HEAP_HIDDEN_SIZE - (i ? 16 : 0));
		heap_alloc(test, 1);
	}
	heap_exhaust(test);
	for (size_t i = 0; i <= decoys; i++)
		heap_free(test, ptr[i]);
	return ptr[0];
}

u8 *heap_misalign(struct kunit *test, size_t align, size_t padding)
{
	u8 *ptr = heap_alloc(test, 1);
	size_t size = TLSF_MIN_BLOCK + (-((uintptr_t)ptr + TLSF_MIN_BLOCK + padding) & (align - 1));

	KUNIT_ASSERT_TRUE(test, tlsf_heap_resize(heap_of(test), ptr, size - TLSF_HEADER));
	return ptr;
}

struct census {
	char layout[64];
	size_t blocks;
	size_t bytes[TLSF_BLOCK_GARBAGE + 1];
};

static bool count_block(const struct tlsf_block_info *block, void *ctx)
{
	struct census *census = ctx;
	char letter = block->size < TLSF_MIN_BLOCK ? 'p' : "FUCG"[block->state];

	if (census->blocks < sizeof(census->layout) - 1)
		census->layout[census->blocks++] = letter;
	census->bytes[block->state] += block->size;
	return true;
}

static const struct census *take_census(struct kunit *test)
{
	static struct census census;

	memset(&census, 0, sizeof(census));
	ASSERT_OK(test, tlsf_heap_verify(heap_of(test), NULL));
	ASSERT_OK(test, tlsf_heap_walk(heap_of(test), count_block, &census));
	return &census;
}

const char *heap_layout(struct kunit *test)
{
	return take_census(test)->layout;
}

size_t heap_bytes_in(struct kunit *test, enum tlsf_block_state state)
{
	return take_census(test)->bytes[state];
}

struct heap_snapshot {
	struct tlsf_heap heap;
	struct tlsf_cache cache;
	u8 mem[HEAP_SIZE];
};

void heap_snapshot(struct kunit *test)
{
	struct heap_fixture *fixture = test->priv;

	if (!fixture->snapshot)
		fixture->snapshot = heap_map(test, sizeof(*fixture->snapshot));
	fixture->snapshot->heap = fixture->heap;
	fixture->snapshot->cache = fixture->cache;
	memcpy(fixture->snapshot->mem, fixture->mem, HEAP_SIZE);
}

bool heap_unchanged(struct kunit *test)
{
	const struct heap_snapshot *old = ((struct heap_fixture *)test->priv)->snapshot;
	const struct tlsf_heap *heap = heap_of(test);

	return !memcmp(old->mem, memory_of(test), HEAP_SIZE) &&
	       !memcmp(old->heap.head, heap->head, sizeof(heap->head)) &&
	       !memcmp(old->heap.map, heap->map, sizeof(heap->map)) &&
	       !memcmp(old->cache.bin, cache_of(test)->bin, sizeof(old->cache.bin)) &&
	       old->heap.remainder == heap->remainder &&
	       old->heap.remainder_end == heap->remainder_end && old->heap.used == heap->used &&
	       old->heap.garbage == heap->garbage && old->heap.capacity == heap->capacity;
}

void heap_roll_back(struct kunit *test)
{
	struct heap_fixture *fixture = test->priv;

	fixture->heap = fixture->snapshot->heap;
	fixture->cache = fixture->snapshot->cache;
	memcpy(fixture->mem, fixture->snapshot->mem, HEAP_SIZE);
}

/* A counter under MurmurHash3's finalizer: the same on every target, from any seed. */
u32 heap_random(u32 *state)
{
	u32 x = *state += 0x9e3779b9;

	x = (x ^ x >> 16) * 0x85ebca6b;
	x = (x ^ x >> 13) * 0xc2b2ae35;
	return x ^ x >> 16;
}

static const u8 *noise(u8 stamp)
{
	static u8 bytes[NOISE_PERIOD + 256];
	static u32 state;

	if (!state)
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = heap_random(&state);
	return bytes + stamp;
}

void heap_paint(void *ptr, size_t size, u8 stamp)
{
	for (size_t done = 0; done < size; done += NOISE_PERIOD)
		memcpy(ptr + done, noise(stamp++), min_t(size_t, size - done, NOISE_PERIOD));
}

bool heap_painted(const void *ptr, size_t size, u8 stamp)
{
	for (size_t done = 0; done < size; done += NOISE_PERIOD)
		if (memcmp(ptr + done, noise(stamp++), min_t(size_t, size - done, NOISE_PERIOD)))
			return false;
	return true;
}

bool heap_all_bytes(const void *ptr, size_t size, u8 value)
{
	return !size || (*(const u8 *)ptr == value && !memcmp(ptr, ptr + 1, size - 1));
}

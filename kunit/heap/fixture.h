/* SPDX-License-Identifier: GPL-2.0 */
/* What the core's tests share. They run under KUnit, and on the host over user/tests/heap/. */
#ifndef HEAP_TEST_H
#define HEAP_TEST_H

#ifdef __KERNEL__
#include <kunit/test.h>
#include <linux/minmax.h>
#include <linux/sizes.h>
#include <linux/string.h>
#else
#include "shim.h"
#endif

#include "tlsf_heap.h"

/* From the surroundings: kernel.c, or user/tests/heap/memory.c. */

#define HEAP_MAP_ALIGN ((size_t)SZ_64K)

/* Cleared memory until the case ends, at a multiple of HEAP_MAP_ALIGN. May skip a huge one. */
void *heap_map(struct kunit *test, size_t size);

/* Where it can, makes any access to these pages a crash. Their contents are lost. */
void heap_fence(void *mem, size_t size);
void heap_unfence(void *mem, size_t size);

/* The user's seed, or a random one. */
u32 heap_seed(void);

/* From heap_fixture.c. Each case starts with this in test->priv, and must leave it sound. */

#define HEAP_SIZE ((size_t)SZ_64K)

struct heap_fixture {
	struct tlsf_heap heap;
	struct tlsf_cache cache;
	u8 *mem;
	struct heap_snapshot *snapshot;
};

int heap_case_init(struct kunit *test);
void heap_case_exit(struct kunit *test);

#define HEAP_SUITE(suite, cases)			\
	static struct kunit_suite suite##_suite = {	\
		.name = #suite,				\
		.init = heap_case_init,			\
		.exit = heap_case_exit,			\
		.test_cases = cases,			\
	};						\
	kunit_test_suite(suite##_suite)

static inline struct tlsf_heap *heap_of(struct kunit *test)
{
	return &((struct heap_fixture *)test->priv)->heap;
}

static inline struct tlsf_cache *cache_of(struct kunit *test)
{
	return &((struct heap_fixture *)test->priv)->cache;
}

static inline u8 *memory_of(struct kunit *test)
{
	return ((struct heap_fixture *)test->priv)->mem;
}

/* Starts the fixture again, on other memory. */
void heap_restart(struct kunit *test, void *mem, size_t size);

/* These fail the case if the heap refuses. */
u8 *heap_alloc(struct kunit *test, size_t size);
u8 *heap_alloc_aligned(struct kunit *test, size_t size, size_t align);
u8 *heap_cache_alloc(struct kunit *test, size_t size);
void heap_free(struct kunit *test, void *ptr);
void heap_cache_free(struct kunit *test, void *ptr);

/* Allocates @count blocks, which in bump mode lie side by side. */
void heap_alloc_row(struct kunit *test, u8 **ptr, size_t count, size_t size);

/* Fills the heap, but for one free block behind @decoys smaller ones on its list. */
#define HEAP_HIDDEN_SIZE (1024 + 16 - TLSF_HEADER)
#define HEAP_MOST_DECOYS 24
u8 *heap_hide(struct kunit *test, size_t decoys);

/* Gives NULL to every call that takes a block. */
void heap_pass_null(struct kunit *test);

/* Allocates until no request can succeed. */
void heap_exhaust(struct kunit *test);

/* Allocates the block after which the remainder's next payload is @padding short of @align. */
u8 *heap_misalign(struct kunit *test, size_t align, size_t padding);

struct tlsf_heap_stats heap_stats(struct kunit *test);

/* A letter for each block: Free, Used, Cached, Garbage, or p for free but too small to list. */
const char *heap_layout(struct kunit *test);
size_t heap_bytes_in(struct kunit *test, enum tlsf_block_state state);

/* Whether the first HEAP_SIZE bytes of memory, the lists, bins and accounts are as they were. */
void heap_snapshot(struct kunit *test);
bool heap_unchanged(struct kunit *test);
void heap_roll_back(struct kunit *test);

/* Bytes that depend on @stamp and on their position. */
void heap_paint(void *ptr, size_t size, u8 stamp);
bool heap_painted(const void *ptr, size_t size, u8 stamp);

bool heap_all_bytes(const void *ptr, size_t size, u8 value);
u32 heap_random(u32 *state);

#define ASSERT_STATUS(test, call, status) \
	KUNIT_ASSERT_STREQ(test, tlsf_status_name(call), tlsf_status_name(status))
#define ASSERT_OK(test, call) ASSERT_STATUS(test, call, TLSF_OK)
#define ASSERT_LAYOUT(test, layout) KUNIT_ASSERT_STREQ(test, heap_layout(test), layout)

#endif /* HEAP_TEST_H */

// SPDX-License-Identifier: GPL-2.0
/* Staging a heap with a block of every kind. */
#include "scene.h"

static struct tlsf_block *painted(u8 *ptr)
{
	heap_paint(ptr, tlsf_payload_size(tlsf_block_of(ptr)), 0);
	return tlsf_block_of(ptr);
}

/* A block of @size, after a plain one. */
static struct tlsf_block *apart(struct kunit *test, size_t size)
{
	painted(heap_alloc(test, SCENE_SIZE));
	return painted(heap_alloc(test, size));
}

static void allocate(struct kunit *test, struct heap_scene *scene)
{
	scene->first = painted(heap_alloc(test, SCENE_SIZE));
	for (size_t i = 0; i < ARRAY_SIZE(scene->free); i++)
		scene->free[i] = apart(test, SCENE_SIZE);
	scene->large = apart(test, 10 * SCENE_SIZE);
	painted(heap_alloc(test, SCENE_SIZE));
	scene->padding = block_after(painted(heap_misalign(test, 64, TLSF_GRAIN)));
	scene->aligned = painted(heap_alloc_aligned(test, SCENE_SIZE, 64));
	scene->shared = apart(test, SCENE_SIZE);
	scene->garbage = apart(test, SCENE_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(scene->cached); i++)
		scene->cached[i] = apart(test, SCENE_SIZE);
	scene->last = apart(test, SCENE_SIZE);
}

struct heap_scene heap_scene(struct kunit *test)
{
	struct heap_scene scene;

	allocate(test, &scene);
	for (size_t i = ARRAY_SIZE(scene.free); i--;)
		heap_free(test, tlsf_payload(scene.free[i]));
	heap_free(test, tlsf_payload(scene.large));
	ASSERT_OK(test, tlsf_heap_get(heap_of(test), tlsf_payload(scene.shared)));
	ASSERT_OK(test, tlsf_heap_free_potential(heap_of(test), tlsf_payload(scene.garbage)));
	for (size_t i = ARRAY_SIZE(scene.cached); i--;)
		heap_cache_free(test, tlsf_payload(scene.cached[i]));
	ASSERT_LAYOUT(test, "UUFUFUFUFUUpUUUUGUCUCUUF");
	return scene;
}

struct heap_scene heap_scene_between_fences(struct kunit *test)
{
	u8 *mem = heap_map(test, 5 * HEAP_SIZE);
	struct heap_scene scene;

	heap_fence(mem + HEAP_SIZE, HEAP_SIZE);
	heap_fence(mem + 3 * HEAP_SIZE, HEAP_SIZE);
	heap_restart(test, mem + 2 * HEAP_SIZE, HEAP_SIZE);
	scene = heap_scene(test);
	ASSERT_OK(test, tlsf_heap_add_region(heap_of(test), mem, HEAP_SIZE));
	painted(heap_alloc(test, heap_stats(test).largest));
	ASSERT_OK(test, tlsf_heap_add_region(heap_of(test), mem + 4 * HEAP_SIZE, HEAP_SIZE));
	painted(heap_alloc(test, HEAP_SIZE - SZ_4K));
	/* That took the remainder along. This splits the scene's own, which brings it back. */
	heap_free(test, heap_alloc(test, SZ_32K));
	return scene;
}

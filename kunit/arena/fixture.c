// SPDX-License-Identifier: GPL-2.0
/* Arenas, blocks and files that last as long as a case. */
#include <kunit/resource.h>
#include <kunit/test-bug.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/vmalloc.h>

#include "fixture.h"

static unsigned int seed;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "Replays the random cases; 0 draws a new seed for each");

const struct arena_kind arena_kinds[] = {
	{ "plain", 0 },
	{ "strict", TLSF_ARENA_STRICT },
	{ "zero", TLSF_ARENA_ZERO },
	{ "dma", TLSF_ARENA_DMA },
	{ "debug", TLSF_ARENA_DEBUG },
	{ "debug dma", TLSF_ARENA_DEBUG | TLSF_ARENA_DMA },
};

unsigned int arena_kind(struct kunit *test)
{
	const struct arena_kind *kind = test->param_value;

	return kind->flags;
}

static void end_arena(void *arena)
{
	if (tlsf_arena_verify(arena))
		kunit_fail_current_test("the case left its arena corrupt");
	tlsf_arena_reset(arena);
	tlsf_arena_destroy(arena);
}

struct tlsf_arena *arena_from(struct kunit *test, struct tlsf_arena_config config)
{
	static unsigned int made;
	char name[TLSF_ARENA_NAME_MAX + 1];
	struct tlsf_arena *arena;

	snprintf(name, sizeof(name), "kunit-%u", made++);
	config.name = config.name ?: name;
	arena = tlsf_arena_create(&config);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, arena);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, end_arena, arena), 0);
	return arena;
}

void arena_disown(struct kunit *test, struct tlsf_arena *arena)
{
	kunit_remove_action(test, end_arena, arena);
}

void arena_destroy(struct kunit *test, struct tlsf_arena *arena)
{
	arena_disown(test, arena);
	tlsf_arena_destroy(arena);
}

struct tlsf_stats arena_stats(struct tlsf_arena *arena)
{
	struct tlsf_stats stats;

	tlsf_arena_stats(arena, &stats);
	return stats;
}

void *arena_block(struct kunit *test, struct tlsf_arena *arena, size_t size)
{
	void *block = tlsf_alloc(arena, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL_MSG(test, block, "no block of %zu bytes", size);
	return block;
}

KUNIT_DEFINE_ACTION_WRAPPER(free_memory, vfree, const void *);

void *arena_memory(struct kunit *test, size_t size)
{
	void *mem = vzalloc(size);

	KUNIT_ASSERT_NOT_NULL(test, mem);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_memory, mem), 0);
	return mem;
}

void arena_free_memory(struct kunit *test, void *mem)
{
	kunit_release_action(test, free_memory, mem);
}

KUNIT_DEFINE_ACTION_WRAPPER(drop_page, put_page, struct page *);

struct page *arena_watch_page(struct kunit *test, const void *ptr)
{
	struct page *page = arena_page_of(ptr);

	get_page(page);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, drop_page, page), 0);
	KUNIT_ASSERT_FALSE(test, arena_let_go(page));
	return page;
}

/* Each case has a thread of its own, so there is nothing to undo. */
void arena_pin(struct kunit *test, unsigned int cpu)
{
	if (cpu >= nr_cpu_ids || !cpu_online(cpu))
		kunit_skip(test, "needs CPU %u", cpu);
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(cpu)), 0);
}

/* On the latest kernels, a kernel thread sees no files unless it asks to. */
#ifndef scoped_with_init_fs
#define scoped_with_init_fs()
#endif

struct file *arena_open(const char *path, int flags)
{
	struct file *file;

	scoped_with_init_fs()
		file = filp_open(path, flags, 0);
	return file;
}

int arena_try_write_file(const char *path, const char *text)
{
	struct file *file = arena_open(path, O_WRONLY);
	loff_t position = 0;
	ssize_t written;

	if (IS_ERR(file))
		return PTR_ERR(file);
	written = kernel_write(file, text, strlen(text), &position);
	filp_close(file, NULL);
	return min_t(ssize_t, written, 0);
}

void arena_write_file(struct kunit *test, const char *path, const char *text)
{
	KUNIT_ASSERT_EQ_MSG(test, arena_try_write_file(path, text), 0, "'%s' to %s", text, path);
}

void arena_fill(struct tlsf_arena *arena, struct arena_chain *chain, size_t count, size_t size,
		gfp_t gfp)
{
	void **block;

	while (chain->count < count && (block = tlsf_alloc(arena, size, gfp))) {
		*block = chain->last;
		chain->last = block;
		chain->count++;
	}
}

void arena_empty(struct tlsf_arena *arena, struct arena_chain *chain)
{
	for (; chain->count; chain->count--) {
		void **block = chain->last;

		chain->last = *block;
		tlsf_free(arena, block);
	}
}

__no_sanitize_address bool arena_bytes_are(const void *mem, size_t size, u8 byte)
{
	for (const u8 *at = mem; size; size--) {
		if (*at++ != byte)
			return false;
	}
	return true;
}

__no_sanitize_address void arena_scribble(void *mem, size_t size, u8 byte)
{
	for (u8 *at = mem; size; size--, at++)
		WRITE_ONCE(*at, byte);
}

void arena_seed(struct kunit *test, struct rnd_state *random)
{
	u32 value = seed ?: get_random_u32_above(0);

	kunit_info(test, "seed=%u\n", value);
	prandom_seed_state(random, value);
}

MODULE_DESCRIPTION("KUnit suites for tlsf's arenas");
MODULE_LICENSE("GPL");

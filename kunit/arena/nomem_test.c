// SPDX-License-Identifier: GPL-2.0
/*
 * Each page and slab allocation of create and growth is failed in turn. Lost
 * pages are counted here; lost slab objects are left to kmemleak's scan. A DMA
 * arena's regions are slab objects that kmemleak does not know: one that was lost would
 * be reported when tlsf.ko destroys its cache.
 */
#include <kunit/device.h>
#include <linux/device.h>
#include <linux/slab.h>
#include <linux/stacktrace.h>

#include "fixture.h"

#if defined(CONFIG_FAULT_INJECTION) && defined(CONFIG_STACKTRACE)

/* No whole number of what the page allocator gives at a time. */
#define LINEAR_REGION	(19 * PAGE_SIZE)

struct trial {
	struct kunit *test;
	struct tlsf_arena *arena;
	struct device *dev;
	void *mem;
	size_t size;		/* of the region that a success makes */
	unsigned int flags;
	struct task_struct *task;
	unsigned long end_pfn;
	unsigned long *held;	/* a bit for each page that the task took, and nobody has freed */
};

/*
 * Two of the kernel's helpers take pages with their caller's flags, and keep them
 * after its free: the slab allocator, and KASAN for the shadow of a vmalloc().
 */
static bool is_for_the_kernel(void)
{
	unsigned long stack[16];
	unsigned int depth = stack_trace_save(stack, ARRAY_SIZE(stack), 0);
	char name[32];

	for (unsigned int i = 0; i < depth; i++) {
		snprintf(name, sizeof(name), "%ps", (void *)stack[i]);
		if (strstarts(name, "___slab_alloc") || strstarts(name, "kasan_populate_vmalloc"))
			return true;
	}
	return false;
}

/* The flag marks what an arena asks for, as against page tables and the checkers' records. */
static void page_allocated(void *data, struct page *page, unsigned int order, gfp_t gfp, int type)
{
	struct trial *trial = data;

	if (current != READ_ONCE(trial->task) || !in_task() || !(gfp & __GFP_RETRY_MAYFAIL) ||
	    is_for_the_kernel())
		return;
	for (unsigned int i = 0; page && i < 1U << order; i++)
		set_bit(page_to_pfn(page) + i, trial->held);
}

static void page_freed(void *data, struct page *page, unsigned int order)
{
	struct trial *trial = data;

	for (unsigned int i = 0; i < 1U << order; i++)
		clear_bit(page_to_pfn(page) + i, trial->held);
}

static unsigned int pages_held(const struct trial *trial)
{
	return bitmap_weight(trial->held, trial->end_pfn);
}

/* By default the kernel spares whatever may sleep, and single pages. */
static bool everything_can_fail(void)
{
	unsigned long page;
	void *object;

	current->fail_nth = 1;
	object = kmalloc(8, GFP_KERNEL | __GFP_NOWARN);
	current->fail_nth = 1;
	page = __get_free_page(GFP_KERNEL | __GFP_NOWARN);
	current->fail_nth = 0;
	kfree(object);
	free_page(page);
	return !object && !page;
}

static struct trial *prepare(struct kunit *test, size_t size)
{
	struct trial *trial = arena_memory(test, sizeof(*trial));
	int node;

	if (!everything_can_fail())
		kunit_skip(test, "needs ignore-gfp-wait=N and min-order=0 for fault injection");
	trial->test = test;
	trial->size = size;
	for_each_online_node(node)
		trial->end_pfn = max(trial->end_pfn, node_end_pfn(node));
	trial->held = arena_memory(test, BITS_TO_LONGS(trial->end_pfn) * sizeof(long));
	arena_probe(test, "mm_page_alloc", page_allocated, trial);
	arena_probe(test, "mm_page_free", page_freed, trial);
	return trial;
}

/*
 * @attempt returns 0 or -errno; @undo follows a success. A slab that happens to
 * need a page shifts the numbers of the allocations after it, so each is tried twice.
 */
static void fail_each(struct trial *trial, int (*attempt)(struct trial *trial),
		      void (*undo)(struct trial *trial), unsigned int least_refusals)
{
	unsigned int refusals = 0, unused = 0;

	for (unsigned int turn = 0; !unused; turn++) {
		unsigned int nth = 1 + turn / 2;
		int err;

		WRITE_ONCE(trial->task, current);
		current->fail_nth = nth;
		err = attempt(trial);
		unused = xchg(&current->fail_nth, 0);
		WRITE_ONCE(trial->task, NULL);
		KUNIT_ASSERT_TRUE_MSG(trial->test, !err || (err == -ENOMEM && !unused),
				      "%d with number %u failed", err, nth);
		refusals += !!err;
		if (!err) {
			if (!(trial->flags & TLSF_ARENA_DMA))
				KUNIT_EXPECT_GE(trial->test, pages_held(trial),
						trial->size / PAGE_SIZE);
			undo(trial);
		}
		KUNIT_ASSERT_EQ_MSG(trial->test, pages_held(trial), 0, "after number %u", nth);
	}
	KUNIT_EXPECT_GE(trial->test, refusals, least_refusals);
}

static int create(struct trial *trial)
{
	struct tlsf_arena_config config = { .size = trial->size, .flags = trial->flags };

	trial->arena = devm_tlsf_arena_create(trial->dev, &config);
	return PTR_ERR_OR_ZERO(trial->arena);
}

static void use_and_destroy(struct trial *trial)
{
	tlsf_free(trial->arena, arena_block(trial->test, trial->arena, trial->size - 256));
	KUNIT_EXPECT_EQ(trial->test, tlsf_arena_verify(trial->arena), 0);
	devres_release_group(trial->dev, trial);
	KUNIT_ASSERT_NOT_NULL(trial->test, devres_open_group(trial->dev, trial, GFP_KERNEL));
}

/* The devm form makes all the allocations of the plain one, and one more. */
static void create_fails_cleanly(struct kunit *test)
{
	struct trial *trial = prepare(test, LINEAR_REGION);

	trial->dev = kunit_device_register(test, "tlsf-nomem");
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, trial->dev);
	KUNIT_ASSERT_NOT_NULL(test, devres_open_group(trial->dev, trial, GFP_KERNEL));
	fail_each(trial, create, use_and_destroy, 5);
	trial->flags = TLSF_ARENA_DMA;
	fail_each(trial, create, use_and_destroy, 5);
}

static int grow(struct trial *trial)
{
	trial->mem = tlsf_alloc(trial->arena, trial->size - 256, GFP_KERNEL);
	return trial->mem ? 0 : -ENOMEM;
}

static void free_and_trim(struct trial *trial)
{
	memset(trial->mem, 0x42, PAGE_SIZE);
	tlsf_free(trial->arena, trial->mem);
	KUNIT_EXPECT_EQ(trial->test, tlsf_arena_trim(trial->arena), trial->size);
}

static void fail_growth(struct kunit *test, size_t size, unsigned int flags)
{
	struct trial *trial = prepare(test, size);

	trial->flags = flags;
	trial->arena = arena_new(test, .max_size = size, .flags = flags);
	fail_each(trial, grow, free_and_trim, 3);
	KUNIT_EXPECT_EQ(test, arena_stats(trial->arena).capacity, 0);
}

static void growth_fails_cleanly(struct kunit *test)
{
	fail_growth(test, LINEAR_REGION, 0);
	fail_growth(test, LINEAR_REGION, TLSF_ARENA_DMA);
	fail_growth(test, ARENA_LEAST_MAPPED, 0);
}

static int add_region(struct trial *trial)
{
	return tlsf_arena_add_region(trial->arena, trial->mem, SZ_4K);
}

static void remove_region(struct trial *trial)
{
	KUNIT_EXPECT_EQ(trial->test, tlsf_arena_remove_region(trial->arena, trial->mem), 0);
}

static void adding_a_region_fails_cleanly(struct kunit *test)
{
	struct trial *trial = prepare(test, 0);

	trial->mem = arena_memory(test, SZ_4K);
	trial->arena = arena_new(test);
	fail_each(trial, add_region, remove_region, 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(create_fails_cleanly),
	KUNIT_CASE_SLOW(growth_fails_cleanly),
	KUNIT_CASE(adding_a_region_fails_cleanly),
	{}
};

ARENA_SUITE(tlsf_arena_nomem, cases);

#endif /* CONFIG_FAULT_INJECTION && CONFIG_STACKTRACE */

// SPDX-License-Identifier: GPL-2.0
/* Seeded random operations over the kernel API, against a model and the verifier. */
#include <linux/module.h>

#include "fixture.h"

#define SLOTS		96
#define VERIFY_EVERY	32

static unsigned int operations = 1000;
module_param(operations, uint, 0444);
MODULE_PARM_DESC(operations, "Random operations on each arena");

struct slot {
	u8 *ptr;
	size_t usable;
	size_t align;
	unsigned int refs;	/* 0 for potential garbage */
	bool kept;		/* what a collector will be told */
	u8 fill;
};

struct model {
	struct kunit *test;
	struct tlsf_arena *arena;
	struct rnd_state random;
	unsigned int flags;
	bool grows;
	size_t ceiling;
	u64 failures, misuses;
	struct slot slots[SLOTS];
};

static u32 below(struct model *model, u32 limit)
{
	return arena_below(&model->random, limit);
}

/* Where there is room, some are larger than any that a cache takes. */
static size_t random_size(struct model *model)
{
	return arena_random_size(&model->random, model->grows && !below(model, 4) ? 18 : 14);
}

static gfp_t random_gfp(struct model *model)
{
	return (below(model, 2) ? GFP_KERNEL : GFP_ATOMIC) | (below(model, 4) ? 0 : __GFP_ZERO);
}

static bool clears(const struct model *model, gfp_t gfp)
{
	return gfp & __GFP_ZERO || model->flags & TLSF_ARENA_ZERO;
}

static void check_bytes(struct model *model, const u8 *ptr, size_t from, size_t to, u8 byte)
{
	KUNIT_ASSERT_NULL_MSG(model->test, memchr_inv(ptr + from, byte, to - from),
			      "bytes %zu to %zu are not all %#x", from, to, byte);
}

static void check_apart(struct model *model, const struct slot *slot)
{
	for (const struct slot *other = model->slots; other < model->slots + SLOTS; other++) {
		if (other->ptr && other != slot &&
		    other->ptr < slot->ptr + slot->usable + ARENA_HEADER &&
		    slot->ptr < other->ptr + other->usable + ARENA_HEADER)
			KUNIT_FAIL(model->test, "two blocks overlap");
	}
}

/* Takes on a block of @size that has the slot's old bytes, if any, at its start. */
static void adopt(struct model *model, struct slot *slot, void *ptr, size_t size, gfp_t gfp)
{
	size_t kept = min(size, slot->usable);

	slot->ptr = ptr;
	slot->usable = tlsf_usable_size(model->arena, ptr);
	KUNIT_ASSERT_GE(model->test, slot->usable, size);
	KUNIT_ASSERT_TRUE(model->test, IS_ALIGNED((unsigned long)ptr, slot->align));
	check_apart(model, slot);
	check_bytes(model, ptr, 0, kept, slot->fill);
	if (clears(model, gfp))
		check_bytes(model, ptr, kept, slot->usable, 0);
	slot->fill = 1 + below(model, 255);
	memset(ptr, slot->fill, slot->usable);
}

/* A caller that may sleep is refused only if nothing would do. */
static void refused(struct model *model, size_t size, size_t align, gfp_t gfp)
{
	model->failures++;
	if (!gfpflags_allow_blocking(gfp))
		return;
	KUNIT_ASSERT_FALSE(model->test, model->grows);
	KUNIT_ASSERT_LT(model->test, arena_stats(model->arena).largest, size + align - 8);
}

static void allocate(struct model *model, struct slot *slot)
{
	size_t size = random_size(model);
	size_t align = below(model, 4) ? 8 : 8 << below(model, 10);
	gfp_t gfp = random_gfp(model);
	void *ptr = align == 8 ? tlsf_alloc(model->arena, size, gfp) :
				 tlsf_alloc_aligned(model->arena, size, align, gfp);

	*slot = (struct slot){ .align = align, .refs = 1 };
	if (ptr)
		adopt(model, slot, ptr, size, gfp);
	else
		refused(model, size, align, gfp);
}

/* Half are near the old size, where the rounding is. */
static size_t new_size(struct model *model, const struct slot *slot)
{
	if (below(model, 2))
		return random_size(model);
	return max_t(long, 1, slot->usable + below(model, 129) - 64);
}

static void reallocate(struct model *model, struct slot *slot)
{
	size_t size = new_size(model, slot);
	gfp_t gfp = random_gfp(model);
	void *ptr = tlsf_realloc(model->arena, slot->ptr, size, gfp);

	if (size <= slot->usable)
		KUNIT_ASSERT_PTR_EQ_MSG(model->test, ptr, (void *)slot->ptr, "%zu bytes to %zu",
					slot->usable, size);
	if (ptr)
		adopt(model, slot, ptr, size, gfp);
	else
		refused(model, size, slot->align, gfp);
}

static void resize(struct model *model, struct slot *slot)
{
	size_t size = new_size(model, slot);

	if (tlsf_resize(model->arena, slot->ptr, size))
		adopt(model, slot, slot->ptr, size, 0);
	else
		KUNIT_ASSERT_GT(model->test, size, slot->usable);
}

static void get(struct model *model, struct slot *slot)
{
	tlsf_get(model->arena, slot->ptr);
	slot->refs++;
}

static void put(struct model *model, struct slot *slot)
{
	KUNIT_ASSERT_EQ(model->test, tlsf_put(model->arena, slot->ptr), slot->refs == 1);
	if (!--slot->refs)
		slot->ptr = NULL;
}

static void release(struct model *model, struct slot *slot)
{
	tlsf_free(model->arena, slot->ptr);
	if (!below(model, 16)) {
		tlsf_free(model->arena, slot->ptr);
		model->misuses++;
	}
	slot->ptr = NULL;
}

static void doubt(struct model *model, struct slot *slot)
{
	tlsf_free_potential(model->arena, slot->ptr);
	slot->refs = 0;
	slot->kept = below(model, 2);
}

static void misuse(struct model *model, struct slot *slot)
{
	if (below(model, 2))
		tlsf_free(model->arena, slot->ptr);
	else
		KUNIT_ASSERT_NULL(model->test, tlsf_realloc(model->arena, slot->ptr, 64, 0));
	model->misuses++;
}

static bool keep(void *ptr, void *ctx)
{
	struct model *model = ctx;

	for (struct slot *slot = model->slots; slot < model->slots + SLOTS; slot++) {
		if (slot->ptr != ptr || slot->refs)
			continue;
		slot->refs = slot->kept;
		slot->ptr = slot->kept ? ptr : NULL;
		return slot->kept;
	}
	KUNIT_FAIL(model->test, "asked about a block that is not garbage");
	return true;
}

static void collect(struct model *model)
{
	tlsf_arena_collect(model->arena, keep, model);
	for (struct slot *slot = model->slots; slot < model->slots + SLOTS; slot++)
		KUNIT_ASSERT_FALSE_MSG(model->test, slot->ptr && !slot->refs, "garbage is left");
}

static void change_block(struct model *model, struct slot *slot)
{
	static void (*const sole[])(struct model *, struct slot *) = {
		release, release, release, release, put, reallocate, reallocate, resize, get, doubt,
	};
	static void (*const shared[])(struct model *, struct slot *) = { put, put, get, misuse };

	check_bytes(model, slot->ptr, 0, slot->usable, slot->fill);
	if (slot->refs == 1)
		sole[below(model, ARRAY_SIZE(sole))](model, slot);
	else if (slot->refs)
		shared[below(model, ARRAY_SIZE(shared))](model, slot);
	else if (below(model, 4))
		misuse(model, slot);
	else
		collect(model);
}

static void step(struct model *model)
{
	struct slot *slot = &model->slots[below(model, SLOTS)];

	if (!below(model, 1000)) {
		tlsf_arena_reset(model->arena);
		memset(model->slots, 0, sizeof(model->slots));
	} else if (!below(model, 200)) {
		tlsf_arena_trim(model->arena);
	} else if (slot->ptr) {
		change_block(model, slot);
	} else {
		allocate(model, slot);
	}
}

/* The worker may be flushing the caches, and the bytes are exact only at rest. */
static void check_bytes_counted(struct model *model, u64 used, u64 garbage)
{
	struct tlsf_stats stats;

	ARENA_EVENTUALLY(model->test, (stats = arena_stats(model->arena)).used == used);
	KUNIT_ASSERT_EQ(model->test, stats.garbage, garbage);
	KUNIT_ASSERT_EQ(model->test, stats.capacity,
			used + garbage + stats.free + stats.cached + stats.overhead);
}

static void check_accounts(struct model *model)
{
	struct tlsf_stats stats = arena_stats(model->arena);
	u64 blocks = 0, used = 0, garbage = 0;

	for (struct slot *slot = model->slots; slot < model->slots + SLOTS; slot++) {
		if (!slot->ptr)
			continue;
		blocks++;
		*(slot->refs ? &used : &garbage) += slot->usable + ARENA_HEADER;
	}
	KUNIT_ASSERT_EQ(model->test, tlsf_arena_verify(model->arena), 0);
	KUNIT_ASSERT_EQ(model->test, stats.allocs - stats.frees, blocks);
	KUNIT_ASSERT_EQ(model->test, stats.failures, model->failures);
	KUNIT_ASSERT_EQ(model->test, stats.misuses, model->misuses);
	KUNIT_ASSERT_LE(model->test, stats.cached, model->ceiling / 16);
	KUNIT_ASSERT_GE(model->test, stats.peak_used, used + garbage);
	if (!(model->flags & (TLSF_ARENA_DMA | TLSF_ARENA_DEBUG)))
		check_bytes_counted(model, used, garbage);
}

static void release_all(struct model *model)
{
	collect(model);
	for (struct slot *slot = model->slots; slot < model->slots + SLOTS; slot++) {
		while (slot->ptr) {
			check_bytes(model, slot->ptr, 0, slot->usable, slot->fill);
			put(model, slot);
		}
	}
}

static void run(struct kunit *test, size_t size, size_t max_size)
{
	struct model *model = arena_memory(test, sizeof(*model));

	model->test = test;
	model->flags = arena_kind(test);
	model->grows = max_size;
	model->ceiling = max(size, max_size);
	model->arena = arena_new(test, .size = size, .max_size = max_size, .flags = model->flags);
	arena_pin(test, 0);
	arena_seed(test, &model->random);
	for (unsigned int i = 0; i < operations; i++) {
		step(model);
		if (!(i % VERIFY_EVERY))
			check_accounts(model);
	}
	release_all(model);
	check_accounts(model);
	ARENA_EVENTUALLY(test, (tlsf_arena_trim(model->arena),
				arena_stats(model->arena).capacity == size));
	KUNIT_EXPECT_GE(test, arena_stats(model->arena).largest, size - 256);
}

static void a_tight_arena_agrees_with_the_model(struct kunit *test)
{
	run(test, SZ_128K, 0);
}

static void a_growing_arena_agrees_with_the_model(struct kunit *test)
{
	run(test, SZ_16K, SZ_64M);
}

static struct kunit_case cases[] = {
	ARENA_CASE_EACH_KIND(a_tight_arena_agrees_with_the_model),
	ARENA_CASE_EACH_KIND(a_growing_arena_agrees_with_the_model),
	{}
};

ARENA_SUITE(tlsf_arena_random, cases);

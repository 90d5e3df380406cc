// SPDX-License-Identifier: GPL-2.0
/* The NMI reserve, whose blocks are to be like any other. */
#include "fixture.h"

#define RECORD		1000
#define RECORDS		8

struct nmi_call {
	struct tlsf_arena *arena;
	void *ptr;
	size_t size, align;
	bool armed;
};

static void allocate(void *data)
{
	struct nmi_call *call = data;

	if (call->align)
		call->ptr = tlsf_alloc_aligned(call->arena, call->size, call->align, GFP_ATOMIC);
	else
		call->ptr = tlsf_realloc(call->arena, call->ptr, call->size, GFP_ATOMIC);
}

static void interrupt_once(void *data)
{
	struct nmi_call *call = data;

	if (call->armed) {
		call->armed = false;
		arena_send_nmi(smp_processor_id());
	}
}

/* A debug or DMA arena's blocks are up to 152 bytes larger. */
static struct nmi_call *prepare(struct kunit *test, unsigned int flags)
{
	struct nmi_call *call = arena_memory(test, sizeof(*call));

	arena_pin(test, 0);
	call->arena = arena_new(test, .size = SZ_64K, .flags = flags,
				.nmi_reserve = RECORDS * (RECORD + 152));
	arena_expect_nmis(test, allocate, call);
	arena_before_unlock(test, interrupt_once, call);
	return call;
}

/* Reallocates @ptr, or allocates, in an NMI that has interrupted the holder of the lock. */
static void *contended(struct nmi_call *call, void *ptr, size_t size, size_t align)
{
	*call = (struct nmi_call){ call->arena, ptr, size, align, true };
	arena_stats(call->arena);
	return call->ptr;
}

static void *record(struct kunit *test, struct nmi_call *call)
{
	u64 overhead = arena_stats(call->arena).overhead;
	void *ptr = contended(call, NULL, RECORD, 0);

	KUNIT_ASSERT_NOT_NULL(test, ptr);
	KUNIT_ASSERT_LT(test, arena_stats(call->arena).overhead, overhead);
	return memset(ptr, 0x42, RECORD);
}

static void expect_empty(struct kunit *test, struct tlsf_arena *arena, u64 misuses)
{
	struct tlsf_stats stats = arena_stats(arena);

	KUNIT_EXPECT_EQ(test, stats.used + stats.garbage, 0);
	KUNIT_EXPECT_EQ(test, stats.allocs, stats.frees);
	KUNIT_EXPECT_EQ(test, stats.capacity, stats.free + stats.cached + stats.overhead);
	KUNIT_EXPECT_EQ(test, stats.misuses, misuses);
}

static void the_reserve_holds_what_the_rule_says_again_and_again(struct kunit *test)
{
	struct nmi_call *call = prepare(test, arena_kind(test));
	void *records[RECORDS];

	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < RECORDS; i++)
			records[i] = record(test, call);
		KUNIT_EXPECT_NULL(test, contended(call, NULL, 4 * RECORD, 0));
		for (int i = 0; i < RECORDS; i++) {
			KUNIT_EXPECT_NULL(test, memchr_inv(records[i], 0x42, RECORD));
			KUNIT_EXPECT_TRUE(test, tlsf_arena_contains(call->arena, records[i]));
			KUNIT_EXPECT_GE(test, tlsf_usable_size(call->arena, records[i]), RECORD);
			tlsf_free(call->arena, records[i]);
		}
	}
	KUNIT_EXPECT_EQ(test, arena_stats(call->arena).failed_contended, 3);
	expect_empty(test, call->arena, 0);
}

static void only_nmis_have_it_when_the_arena_is_full(struct kunit *test)
{
	struct nmi_call *call = prepare(test, 0);
	struct arena_chain chain = {};

	arena_fill(call->arena, &chain, SIZE_MAX, RECORD, GFP_KERNEL);
	KUNIT_EXPECT_NULL(test, tlsf_alloc(call->arena, RECORD, GFP_ATOMIC));
	call->size = RECORD;
	arena_send_nmi(0);
	KUNIT_EXPECT_NOT_NULL(test, call->ptr);
}

static bool keep_one(void *ptr, void *kept)
{
	return ptr == kept;
}

static void every_way_to_let_go_works(struct kunit *test)
{
	struct nmi_call *call = prepare(test, arena_kind(test));
	struct tlsf_arena *arena = call->arena;
	void *shared = record(test, call), *kept = record(test, call), *dead = record(test, call);
	struct arena_item *retired = record(test, call);

	tlsf_get(arena, shared);
	tlsf_free(arena, shared);
	KUNIT_EXPECT_FALSE(test, tlsf_put(arena, shared));
	KUNIT_EXPECT_TRUE(test, tlsf_put(arena, shared));
	tlsf_free(arena, shared);
	tlsf_free_potential(arena, kept);
	tlsf_free_potential(arena, dead);
	KUNIT_EXPECT_GT(test, tlsf_arena_collect(arena, keep_one, kept), RECORD);
	KUNIT_EXPECT_NULL(test, memchr_inv(kept, 0x42, RECORD));
	tlsf_free(arena, kept + 32);
	tlsf_free(arena, kept);
	tlsf_free_rcu(arena, retired, rcu);
	tlsf_arena_trim(arena);
	expect_empty(test, arena, 3);
}

static void realloc_moves_blocks_in_and_out(struct kunit *test)
{
	struct nmi_call *call = prepare(test, arena_kind(test));
	struct tlsf_arena *arena = call->arena;
	void *ptr = tlsf_alloc_aligned(arena, 100, 256, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, ptr);
	memset(ptr, 0x42, 100);
	for (size_t size = 1000; size <= 2000; size += 1000) {
		ptr = contended(call, ptr, size, 0);
		KUNIT_ASSERT_TRUE(test, ptr && IS_ALIGNED((unsigned long)ptr, 256));
	}
	KUNIT_EXPECT_FALSE(test, tlsf_resize(arena, ptr, 3000));
	KUNIT_EXPECT_TRUE(test, tlsf_resize(arena, ptr, 100));
	ptr = tlsf_realloc(arena, ptr, 30000, GFP_KERNEL);
	KUNIT_ASSERT_TRUE(test, ptr && IS_ALIGNED((unsigned long)ptr, 256));
	KUNIT_EXPECT_NULL(test, memchr_inv(ptr, 0x42, 100));
	tlsf_free(arena, ptr);
	tlsf_arena_trim(arena);
	expect_empty(test, arena, 0);
}

static void reset_drops_its_blocks(struct kunit *test)
{
	struct nmi_call *call = prepare(test, 0);
	void *dropped = record(test, call);

	tlsf_free_potential(call->arena, record(test, call));
	tlsf_arena_reset(call->arena);
	tlsf_free(call->arena, dropped);
	expect_empty(test, call->arena, 1);
	KUNIT_EXPECT_NOT_NULL(test, contended(call, NULL, RECORDS * RECORD, 0));
}

static void its_block_keeps_a_destroyed_arena(struct kunit *test)
{
	struct nmi_call *call = prepare(test, 0);
	void *ptr = record(test, call);
	struct page *page = arena_watch_page(test, ptr);

	arena_destroy(test, call->arena);
	synchronize_rcu();
	KUNIT_ASSERT_FALSE(test, arena_let_go(page));
	KUNIT_EXPECT_NULL(test, memchr_inv(ptr, 0x42, RECORD));
	tlsf_free(call->arena, ptr);
	ARENA_EVENTUALLY(test, arena_let_go(page));
}

static void a_reserve_that_cannot_be_is_refused(struct kunit *test)
{
	struct tlsf_arena_config config = { .name = "kunit-nmi", .nmi_reserve = SZ_4K };

	KUNIT_EXPECT_EQ(test, PTR_ERR_OR_ZERO(tlsf_arena_create(&config)), -EINVAL);
	config.size = SZ_64K;
	config.nmi_reserve = SIZE_MAX;
	KUNIT_EXPECT_EQ(test, PTR_ERR_OR_ZERO(tlsf_arena_create(&config)), -EINVAL);
}

static struct kunit_case cases[] = {
	ARENA_CASE_EACH_KIND(the_reserve_holds_what_the_rule_says_again_and_again),
	KUNIT_CASE(only_nmis_have_it_when_the_arena_is_full),
	ARENA_CASE_EACH_KIND(every_way_to_let_go_works),
	ARENA_CASE_EACH_KIND(realloc_moves_blocks_in_and_out),
	KUNIT_CASE(reset_drops_its_blocks),
	KUNIT_CASE(its_block_keeps_a_destroyed_arena),
	KUNIT_CASE(a_reserve_that_cannot_be_is_refused),
	{}
};

ARENA_SUITE(tlsf_arena_irq_nmi, cases);

// SPDX-License-Identifier: GPL-2.0
/* Every call that may not sleep, from every context; and NMIs at the worst moments. */
#include "fixture.h"

struct record {
	u64 value;
	struct rcu_head rcu;
};

struct visit {
	struct tlsf_arena *arena;
	void *block;
	const char *failed;	/* the first call that did not do as it should */
	struct tlsf_stats stats;
	bool armed;		/* for one NMI */
};

static bool holds(struct visit *visit, bool condition, const char *call)
{
	if (!condition && !visit->failed)
		visit->failed = call;
	return condition;
}

static void change_one_block(struct visit *visit, size_t size)
{
	struct tlsf_arena *arena = visit->arena;
	void *block = tlsf_zalloc(arena, size, GFP_ATOMIC), *pin = tlsf_alloc(arena, size, 0);

	if (!holds(visit, block && pin && !memchr_inv(block, 0, size), "alloc"))
		return;
	memset(block, 0x3c, size);
	block = tlsf_realloc(arena, block, 3 * size, GFP_NOWAIT);
	if (!holds(visit, block && !memchr_inv(block, 0x3c, size), "realloc"))
		return;
	holds(visit, tlsf_resize(arena, block, size), "resize");
	holds(visit, tlsf_usable_size(arena, block) >= size, "usable size");
	tlsf_get(arena, block);
	holds(visit, !tlsf_put(arena, block) && tlsf_put(arena, block), "put");
	tlsf_free(arena, pin);
}

/* Those that wake the worker come last: it could take the lock that an NMI needs. */
static void make_every_call(void *data)
{
	struct visit *visit = data;
	struct tlsf_arena *arena = visit->arena;
	struct record *record = tlsf_alloc_aligned(arena, sizeof(*record), 256, GFP_ATOMIC);
	void *doubtful = tlsf_alloc(arena, 100, GFP_ATOMIC);

	holds(visit, record && doubtful && IS_ALIGNED((unsigned long)record, 256), "aligned alloc");
	change_one_block(visit, 100);
	change_one_block(visit, 20000);
	tlsf_free_potential(arena, doubtful);
	tlsf_free_rcu(arena, record, rcu);
	holds(visit, !tlsf_alloc(arena, SZ_2M, GFP_ATOMIC), "failing alloc");
	tlsf_free(arena, visit);
	tlsf_arena_stats(arena, &visit->stats);
}

static void check_every_call(struct kunit *test, enum arena_context context)
{
	struct visit visit = { arena_new(test, .size = SZ_1M, .flags = arena_kind(test)) };

	arena_pin(test, 0);
	arena_run_in(test, context, make_every_call, &visit);
	KUNIT_ASSERT_NULL_MSG(test, visit.failed, "%s", visit.failed);
	KUNIT_EXPECT_EQ(test, visit.stats.failures, 1);
	KUNIT_EXPECT_EQ(test, visit.stats.misuses, 1);
	KUNIT_EXPECT_GT(test, tlsf_arena_collect(visit.arena, NULL, NULL), 100);
	ARENA_EVENTUALLY(test, arena_stats(visit.arena).frees == visit.stats.allocs);
}

static void every_call_works_in_a_task(struct kunit *test)
{
	check_every_call(test, ARENA_IN_TASK);
}

static void every_call_works_in_a_softirq(struct kunit *test)
{
	check_every_call(test, ARENA_IN_SOFTIRQ);
}

static void every_call_works_in_a_hard_interrupt(struct kunit *test)
{
	check_every_call(test, ARENA_IN_HARDIRQ);
}

static void every_call_works_under_a_raw_spinlock(struct kunit *test)
{
	check_every_call(test, ARENA_IN_RAW_LOCK);
}

static void every_call_works_in_an_nmi(struct kunit *test)
{
	check_every_call(test, ARENA_IN_NMI);
}

static void trade_block(void *data)
{
	struct visit *visit = data;

	tlsf_free(visit->arena, visit->block);
	visit->block = tlsf_alloc(visit->arena, 64, GFP_ATOMIC);
	tlsf_arena_stats(visit->arena, &visit->stats);
}

static void interrupt_once(void *data)
{
	struct visit *visit = data;

	if (!visit->armed)
		return;
	visit->armed = false;
	arena_send_nmi(smp_processor_id());
}

/* The NMI will find a block to free, and another in the cache that would serve it. */
static struct visit *prepare_visit(struct kunit *test, void **cached)
{
	struct visit *visit = arena_memory(test, sizeof(*visit));

	arena_pin(test, 0);
	visit->arena = arena_new(test, .size = SZ_1M);
	visit->block = arena_block(test, visit->arena, 500);
	*cached = arena_block(test, visit->arena, 64);
	tlsf_free(visit->arena, *cached);
	arena_expect_nmis(test, trade_block, visit);
	return visit;
}

/* A miss takes the lock while the cache is in use. */
static void miss_with_an_nmi(struct kunit *test, struct visit *visit)
{
	visit->armed = true;
	arena_block(test, visit->arena, 2000);
	KUNIT_ASSERT_FALSE(test, visit->armed);
	ARENA_EVENTUALLY(test, arena_stats(visit->arena).frees == 2);
}

static void an_nmi_frees_while_the_lock_is_held(struct kunit *test)
{
	void *cached;
	struct visit *visit = prepare_visit(test, &cached);

	arena_before_unlock(test, interrupt_once, visit);
	miss_with_an_nmi(test, visit);
	KUNIT_EXPECT_NULL(test, visit->block);
	KUNIT_EXPECT_EQ(test, visit->stats.failed_contended, 1);
	KUNIT_EXPECT_EQ(test, visit->stats.failures, 1);
	KUNIT_EXPECT_GT(test, visit->stats.garbage, 500);
}

static void an_nmi_passes_by_a_cache_in_use(struct kunit *test)
{
	void *cached;
	struct visit *visit = prepare_visit(test, &cached);

	arena_before_lock(test, interrupt_once, visit);
	miss_with_an_nmi(test, visit);
	KUNIT_EXPECT_NOT_NULL(test, visit->block);
	KUNIT_EXPECT_PTR_NE(test, visit->block, cached);
}

static void free_block(void *data)
{
	struct visit *visit = data;

	tlsf_free(visit->arena, visit->block);
}

static void an_nmi_frees_the_last_block_of_a_destroyed_arena(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K);
	struct visit visit = { arena, arena_block(test, arena, 64) };
	struct page *page = arena_watch_page(test, visit.block);

	arena_expect_nmis(test, free_block, &visit);
	arena_destroy(test, arena);
	KUNIT_ASSERT_FALSE(test, arena_let_go(page));
	arena_send_nmi(0);
	ARENA_EVENTUALLY(test, arena_let_go(page));
}

static void shrink_and_move(void *data)
{
	struct visit *visit = data;
	void *moved;

	holds(visit, tlsf_resize(visit->arena, visit->block, 1000), "resize");
	moved = tlsf_realloc(visit->arena, visit->block, 40000, GFP_ATOMIC);
	visit->block = moved ?: visit->block;
}

/* A block over bytes that kmemleak still knows would turn it off, and fail the run. */
static void what_an_nmi_reallocates_can_be_used_again(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = TLSF_ARENA_STRICT);
	void *below = arena_block(test, arena, 20000);
	struct visit visit = { arena, arena_block(test, arena, 30000) };
	struct arena_chain rest = {};

	arena_block(test, arena, 64);
	tlsf_free(arena, below);
	arena_pin(test, 0);
	arena_run_in(test, ARENA_IN_NMI, shrink_and_move, &visit);
	KUNIT_EXPECT_NULL(test, visit.failed);
	arena_fill(arena, &rest, SIZE_MAX, 1000, GFP_KERNEL);
	tlsf_free(arena, visit.block);
	arena_fill(arena, &rest, SIZE_MAX, 1000, GFP_KERNEL);
	KUNIT_EXPECT_GE(test, rest.count, 60);
}

static struct kunit_case cases[] = {
	ARENA_CASE_EACH_KIND(every_call_works_in_a_task),
	ARENA_CASE_EACH_KIND(every_call_works_in_a_softirq),
	ARENA_CASE_EACH_KIND(every_call_works_in_a_hard_interrupt),
	ARENA_CASE_EACH_KIND(every_call_works_under_a_raw_spinlock),
	ARENA_CASE_EACH_KIND(every_call_works_in_an_nmi),
	KUNIT_CASE(an_nmi_frees_while_the_lock_is_held),
	KUNIT_CASE(an_nmi_passes_by_a_cache_in_use),
	KUNIT_CASE(an_nmi_frees_the_last_block_of_a_destroyed_arena),
	KUNIT_CASE(what_an_nmi_reallocates_can_be_used_again),
	{}
};

ARENA_SUITE(tlsf_arena_irq_context, cases);

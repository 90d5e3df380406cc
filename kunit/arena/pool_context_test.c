// SPDX-License-Identifier: GPL-2.0
/* Pools in every context, and on several CPUs while their spans come and go. */
#include <linux/bitmap.h>

#include "pool_fixture.h"

#define GRANULE		64
#define SPANS		8
#define SPAN_GRANULES	2048
#define SPAN_SIZE	(SPAN_GRANULES * GRANULE)
#define HELD		16

struct visit {
	struct tlsf_pool *pool;
	bool right;
};

static bool alloc_and_free(struct tlsf_pool *pool, size_t size, size_t align)
{
	struct tlsf_range range;

	if (tlsf_pool_alloc(pool, size, align, GFP_ATOMIC, &range))
		return false;
	tlsf_pool_free(pool, range.start);
	return tlsf_pool_contains(pool, range.start) &&
	       tlsf_pool_to_dma(pool, range.start) == range.dma;
}

/* The misuse wakes the worker, which could take the lock that an NMI needs, so it comes last. */
static void make_every_call(void *data)
{
	struct visit *visit = data;
	struct tlsf_pool *pool = visit->pool;

	visit->right = alloc_and_free(pool, 100, 0) && alloc_and_free(pool, 100, SZ_4K) &&
		       alloc_and_free(pool, SZ_256K, 0) && !tlsf_pool_contains(pool, 0);
	tlsf_pool_free(pool, 0);
}

static void works_in(struct kunit *test, enum arena_context context)
{
	struct visit visit = { pool_of_size(test, GRANULE, SZ_2M, arena_kind(test)) };

	arena_run_in(test, context, make_every_call, &visit);
	KUNIT_EXPECT_TRUE_MSG(test, visit.right, "in context %d", context);
	tlsf_pool_trim(visit.pool);
	KUNIT_EXPECT_EQ(test, pool_stats(visit.pool).misuses, 1);
	ARENA_EVENTUALLY(test, pool_stats(visit.pool).free == SZ_2M);
}

static void works_in_every_context(struct kunit *test)
{
	arena_pin(test, 0);
	for (enum arena_context context = ARENA_IN_TASK; context < ARENA_IN_NMI; context++)
		works_in(test, context);
	if (IS_ENABLED(CONFIG_X86_LOCAL_APIC))
		works_in(test, ARENA_IN_NMI);
}

struct logger {
	struct tlsf_pool *pool;
	struct tlsf_range ranges[5];
	unsigned int count;
	bool armed;
};

static void log_until_refused(void *data)
{
	struct logger *logger = data;

	while (logger->count < ARRAY_SIZE(logger->ranges) &&
	       !tlsf_pool_alloc(logger->pool, PAGE_SIZE / 4, PAGE_SIZE / 4, GFP_ATOMIC,
				&logger->ranges[logger->count]))
		logger->count++;
}

static void interrupt_the_holder(void *data)
{
	struct logger *logger = data;

	if (logger->armed) {
		logger->armed = false;
		arena_send_nmi(raw_smp_processor_id());
	}
}

/* The pool has a reserve of one page, all of which an NMI gets while the lock is held. */
static void check_nmi_reserve(struct kunit *test, struct tlsf_pool *pool)
{
	struct logger *logger = arena_memory(test, sizeof(*logger));

	logger->pool = pool;
	KUNIT_EXPECT_EQ(test, pool_stats(pool).overhead, PAGE_SIZE);
	arena_pin(test, 0);
	arena_expect_nmis(test, log_until_refused, logger);
	arena_before_unlock(test, interrupt_the_holder, logger);
	logger->armed = true;
	pool_stats(pool);
	KUNIT_ASSERT_EQ(test, logger->count, 4);
	KUNIT_EXPECT_EQ(test, pool_stats(pool).used, PAGE_SIZE);
	for (int i = 0; i < 4; i++) {
		const struct tlsf_range *range = &logger->ranges[i];

		KUNIT_EXPECT_EQ(test, range->start, logger->ranges[0].start + i * PAGE_SIZE / 4);
		KUNIT_EXPECT_EQ(test, range->dma, tlsf_pool_to_dma(pool, range->start));
		tlsf_pool_free(pool, range->start);
	}
	KUNIT_EXPECT_EQ(test, pool_stats(pool).used, 0);
	tlsf_pool_free(pool, logger->ranges[0].start);
	KUNIT_EXPECT_EQ(test, pool_stats(pool).misuses, 1);
}

static void an_nmi_has_its_span(struct kunit *test)
{
	struct tlsf_pool *pool = pool_of_size(test, GRANULE, SZ_256K, arena_kind(test));

	KUNIT_EXPECT_EQ(test, tlsf_pool_add_nmi_reserve(pool, POOL_START, 0, PAGE_SIZE), -EINVAL);
	KUNIT_ASSERT_EQ(test, tlsf_pool_add_nmi_reserve(pool, 0, SZ_1M, PAGE_SIZE), 0);
	KUNIT_EXPECT_EQ(test, tlsf_pool_add_nmi_reserve(pool, SZ_1M, 0, PAGE_SIZE), -EBUSY);
	KUNIT_EXPECT_EQ(test, tlsf_pool_remove(pool, 0), -EINVAL);
	check_nmi_reserve(test, pool);
}

static void an_nmi_has_its_coherent_memory(struct kunit *test)
{
	check_nmi_reserve(test, dma_pool_new(test, .granule = GRANULE, .size = SZ_64K,
					     .nmi_reserve = 1));
}

struct race {
	struct tlsf_pool *pool;
	atomic_t threads;
	atomic_t faults;
	unsigned int removals;
	DECLARE_BITMAP(taken, SPANS * SPAN_GRANULES);
};

/* Counts a granule that two hold at once. The spans lie side by side, from address 0. */
static void flip(struct race *race, const struct tlsf_range *range, bool was)
{
	for (size_t at = 0; at < range->size; at += GRANULE) {
		if (test_and_change_bit((range->start + at) / GRANULE, race->taken) != was)
			atomic_inc(&race->faults);
	}
}

static void replace(struct race *race, struct tlsf_range *range, size_t size)
{
	if (range->size) {
		flip(race, range, true);
		tlsf_pool_free(race->pool, range->start);
		range->size = 0;
	}
	if (!size || tlsf_pool_alloc(race->pool, size, 0, GFP_ATOMIC, range))
		return;
	if (range->dma != POOL_START + range->start ||
	    !tlsf_pool_contains(race->pool, range->start))
		atomic_inc(&race->faults);
	flip(race, range, false);
}

static void interrupt(void *race)
{
	struct tlsf_range range = {};

	replace(race, &range, 200);
	replace(race, &range, 0);
}

static int add_span(struct race *race, unsigned int nr)
{
	return tlsf_pool_add(race->pool, nr * SPAN_SIZE, POOL_START + nr * SPAN_SIZE, SPAN_SIZE);
}

static void cycle_spans(struct race *race)
{
	for (unsigned int i = 0; atomic_read(&race->threads) || i < SPANS; i++, cond_resched()) {
		if (tlsf_pool_remove(race->pool, i % SPANS * SPAN_SIZE))
			continue;
		race->removals++;
		if (add_span(race, i % SPANS))
			atomic_inc(&race->faults);
	}
}

static void play(void *data, unsigned int index)
{
	struct tlsf_range held[HELD] = {};
	struct race *race = data;
	struct rnd_state random;

	if (index == 2)
		return cycle_spans(race);
	prandom_seed_state(&random, index);
	for (int i = 0; i < 3000; i++, cond_resched())
		replace(race, &held[arena_below(&random, HELD)], arena_random_size(&random, 11));
	for (int i = 0; i < HELD; i++)
		replace(race, &held[i], 0);
	atomic_dec(&race->threads);
}

static void no_granule_has_two_holders(struct kunit *test)
{
	struct race *race = arena_memory(test, sizeof(*race));

	race->pool = pool_new(test, .granule = GRANULE, .flags = arena_kind(test));
	atomic_set(&race->threads, 2);
	for (unsigned int nr = 0; nr < SPANS; nr++)
		KUNIT_ASSERT_EQ(test, add_span(race, nr), 0);
	arena_pin(test, 1);
	arena_tick(test, interrupt, race);
	arena_crowd(test, 3, play, race);
	KUNIT_EXPECT_EQ(test, atomic_read(&race->faults), 0);
	KUNIT_EXPECT_GT(test, race->removals, 0);
	KUNIT_EXPECT_EQ(test, pool_stats(race->pool).misuses, 0);
}

static struct kunit_case cases[] = {
	POOL_CASE_EACH_KIND(works_in_every_context),
	POOL_CASE_EACH_KIND(an_nmi_has_its_span),
	KUNIT_CASE(an_nmi_has_its_coherent_memory),
	POOL_CASE_EACH_KIND(no_granule_has_two_holders),
	{}
};

ARENA_SUITE(tlsf_arena_irq_pool, cases);

// SPDX-License-Identifier: GPL-2.0
/* A fixed arena of the size from tlsf_arena_size_for() never refuses its load. */
#include "fixture.h"

struct load {
	size_t count, size, align;
	unsigned int flags, rounds;
};

struct run {
	struct kunit *test;
	struct rnd_state *random;
	const struct load *load;
	struct tlsf_arena *arena;
	void **block;		/* the live ones, roughly oldest first */
	size_t live;
};

static void move_to_any_cpu(struct run *run)
{
	unsigned int nth = arena_below(run->random, num_online_cpus());

	arena_pin(run->test, cpumask_nth(nth, cpu_online_mask));
}

/* With preemption off, the worker cannot step in on this CPU. */
static bool fill_to(struct run *run, size_t count)
{
	const struct load *load = run->load;

	guard(preempt)();
	for (; run->live < count; run->live++) {
		run->block[run->live] = load->align ?
			tlsf_alloc_aligned(run->arena, load->size, load->align, GFP_ATOMIC) :
			tlsf_alloc(run->arena, load->size, GFP_ATOMIC);
		if (!run->block[run->live])
			return false;
	}
	return true;
}

/* Frees up to half of the blocks: the newest, a series, every other one, or any. */
static void free_some(struct run *run)
{
	unsigned int order = arena_below(run->random, 4);
	size_t at = arena_below(run->random, run->live);

	for (size_t n = 1 + arena_below(run->random, (run->live + 1) / 2); n; n--) {
		if (order == 3)
			at = arena_below(run->random, run->live);
		else
			at = order ? (at + order) % run->live : run->live - 1;
		tlsf_free(run->arena, run->block[at]);
		run->block[at] = run->block[--run->live];
	}
}

static void check_load(struct kunit *test, struct rnd_state *random, const struct load *load)
{
	size_t bytes = tlsf_arena_size_for(load->count, load->size, load->align, load->flags);
	struct run run = {
		.test = test,
		.random = random,
		.load = load,
		.arena = arena_new(test, .size = bytes, .flags = load->flags),
		.block = arena_memory(test, load->count * sizeof(void *)),
	};

	for (unsigned int round = 0; round < load->rounds; round++) {
		for (size_t part = 2; part; part--) {
			move_to_any_cpu(&run);
			KUNIT_ASSERT_TRUE_MSG(test, fill_to(&run, load->count / part),
					      "%zu of %zu blocks of %zu, aligned to %zu", run.live,
					      load->count, load->size, load->align);
		}
		/* Caches only fill once the arena is a quarter empty. */
		for (unsigned int i = 1 + arena_below(random, 4); i && run.live; i--) {
			move_to_any_cpu(&run);
			free_some(&run);
		}
	}
	tlsf_arena_reset(run.arena);
	arena_destroy(test, run.arena);
}

static void frames_never_fail(struct kunit *test)
{
	struct rnd_state random;

	arena_seed(test, &random);
	check_load(test, &random, &(struct load){ 1024, 1500, 0, arena_kind(test), 12 });
}

static void no_load_fails(struct kunit *test)
{
	struct rnd_state random;

	arena_seed(test, &random);
	for (int i = 0; i < 12; i++) {
		struct load load = {
			.size = arena_random_size(&random, 17),
			.align = i % 2 ? 1UL << arena_below(&random, 15) : 0,
			.flags = arena_kind(test),
			.rounds = 5,
		};

		load.count = min(arena_random_size(&random, 9), SZ_2M / (load.size + load.align));
		check_load(test, &random, &load);
	}
}

static void the_first_and_last_holes_are_not_counted_on(struct kunit *test)
{
	struct rnd_state random;

	arena_seed(test, &random);
	check_load(test, &random, &(struct load){ 4, 27000, SZ_16K, TLSF_ARENA_STRICT, 40 });
	check_load(test, &random, &(struct load){ 26, 176, 32, TLSF_ARENA_STRICT, 40 });
}

/* Each region holds 30 of these, and nearly one more. */
static void the_ends_of_many_regions_hide_no_hole(struct kunit *test)
{
	struct rnd_state random;

	arena_seed(test, &random);
	check_load(test, &random,
		   &(struct load){ 150, ARENA_LARGEST_LINEAR / 31, 0, TLSF_ARENA_DMA, 12 });
}

static struct kunit_case cases[] = {
	ARENA_CASE_EACH_KIND(frames_never_fail),
	ARENA_CASE_EACH_KIND(no_load_fails),
	KUNIT_CASE(the_first_and_last_holes_are_not_counted_on),
	KUNIT_CASE(the_ends_of_many_regions_hide_no_hole),
	{}
};

ARENA_SUITE(tlsf_arena_size_for_loads, cases);

// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <valgrind/callgrind.h>
#include <x86intrin.h>

#include "measure.h"
#include "run.h"

#define TIME_ROUNDS	25
#define WORST_ROUNDS	3

/* For "valgrind --tool=callgrind --instr-atstart=no" to count. */
void measure_once(const struct script *script, const struct plugin *allocator)
{
	struct run run = prepare(script, allocator);

	require(start(&run, POOL_SIZE));
	CALLGRIND_START_INSTRUMENTATION;
	require(replay(&run));
	CALLGRIND_STOP_INSTRUMENTATION;
	printf("operations=%zu\n", script->count);
}

/* The fastest round is the one that page faults and other programs disturbed least. */
void measure_time(const struct script *script, const struct plugin *allocator)
{
	struct run run = prepare(script, allocator);
	double best = __builtin_inf();

	for (int round = 0; round < TIME_ROUNDS; round++) {
		double time;

		require(start(&run, POOL_SIZE));
		time = now();
		require(replay(&run));
		time = now() - time;
		best = MIN(best, time);
	}
	printf("ns=%.3f\n", best / script->count);
}

/* Bisects to within 0.05%. An allocator that finds its own memory has no figure. */
void measure_pool(const struct script *script, const struct plugin *allocator)
{
	struct run run = prepare(script, allocator);
	size_t fails = script->peak - 1, fits = POOL_SIZE;

	if (!allocator->create)
		return;
	require(start(&run, fits) && replay(&run));
	while (fits - fails > script->peak / 2000 + 1) {
		size_t size = fails + (fits - fails) / 2;

		if (start(&run, size) && replay(&run))
			fits = size;
		else
			fails = size;
	}
	printf("pool=%zu peak=%zu\n", fits, script->peak);
}

/* Interrupts and page faults seldom strike the same step twice: keep its least cost. */
static void time_each_step(struct run *run, size_t pool_size, __u64 *costs)
{
	require(start(run, pool_size));
	for (size_t i = 0; i < run->script->count; i++) {
		const struct step *step = &run->script->steps[i];
		__u64 cost = 0;

		if (!step->old_size || run->blocks[step->slot]) {
			cost = __rdtsc();
			run_step(run, step);
			cost = __rdtsc() - cost;
		}
		costs[i] = MIN(costs[i], cost);
	}
}

static void find_worst(struct run *run, size_t pool_size, __u64 *worst)
{
	const struct script *script = run->script;
	__u64 *costs = map(script->count * sizeof(*costs));

	memset(costs, 0xff, script->count * sizeof(*costs));
	for (int round = 0; round < WORST_ROUNDS; round++)
		time_each_step(run, pool_size, costs);
	for (size_t i = 0; i < script->count; i++)
		worst[script->steps[i].kind] = MAX(worst[script->steps[i].kind], costs[i]);
}

/*
 * In a roomy pool, and in one so small that calls fail. The figures are ticks
 * of the time-stamp counter, and include the harness's own.
 */
void measure_worst(const struct script *script, const struct plugin *allocator)
{
	struct run run = prepare(script, allocator);
	__u64 worst[STEP_REALLOC + 1] = {};

	find_worst(&run, POOL_SIZE, worst);
	find_worst(&run, MIN(script->peak, POOL_SIZE), worst);
	printf("alloc=%llu free=%llu aligned=%llu\n",
	       worst[STEP_ALLOC], worst[STEP_FREE], worst[STEP_ALIGNED]);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A larger arena places blocks differently, and can fail where a smaller one
 * did not. So nothing is inferred: each size that is reported has been run.
 */
#include <unistd.h>

#include "commands.h"
#include "print.h"
#include "progress.h"
#include "simulate.h"
#include "tlsf_heap.h"

#define MAX_PEAK	(1ULL << 40)

/* Searches end within this fraction of the size, and climb by that one. */
#define PRECISION	1024
#define CLIMB		64
#define MARGIN		32

/* The caller moves among 2, 4 ... 64 CPUs. Short traces leave time for more trials. */
#define CPU_ORDERS	6
#define MAX_STAY	4096
#define MIN_TRIALS	CPU_ORDERS
#define MAX_TRIALS	256
#define CLIMB_TRIALS	(4 * CPU_ORDERS)
#define TRIAL_STEPS	(8 << 20)

/* The calls that "replay --atomic" makes at a time, and so those between two runs of the worker. */
#define BURST		SPOOL_CHUNK

static const struct machine strict;

/* Every size is a multiple of this: 8, or a pool's granule. */
static __u64 grain;

struct growing {
	__u64 size, max, reserve;
};

static __u64 plus_part(__u64 size, unsigned int parts)
{
	return roundup(size + size / parts + 1, grain);
}

static bool fits(struct simulator *simulator, __u64 size, struct machine machine)
{
	progress("fit: trying %s", size_text(size).text);
	return simulate(simulator, size, machine);
}

static __u64 bisect_strict(struct simulator *simulator)
{
	__u64 page = simulator->spool->granule ?: (__u64)getpagesize();
	__u64 low = MAX(simulator->spool->peak / grain * grain, page);
	__u64 high = plus_part(low, 8);

	/* No arena is smaller, and a pool may be full to the last byte. */
	if (fits(simulator, low, strict))
		return low;
	while (!fits(simulator, high, strict)) {
		low = high;
		high = plus_part(high, 2);
	}
	while (high - low > MAX(grain, low / PRECISION)) {
		__u64 middle = roundup((low + high) / 2, grain);

		*(fits(simulator, middle, strict) ? &high : &low) = middle;
	}
	return high;
}

/* Raises @size until it passes on every one of @machines. */
static __u64 climb(struct simulator *simulator, __u64 size, const struct machine *machines,
		   unsigned int count)
{
	for (unsigned int i = 0, passed = 0; passed < count;) {
		if (fits(simulator, size, machines[i])) {
			i = (i + 1) % count;
			passed++;
		} else {
			size = plus_part(size, CLIMB);
			passed = 0;
		}
	}
	return size;
}

/*
 * For a layout that depends on chance: what passes many trials, and a margin for
 * the rest. The more that chance has added to @least, the more its runs differ,
 * and the more trials it takes to meet the worst.
 */
static __u64 settle(struct simulator *simulator, __u64 least, bool caches)
{
	unsigned int most = MIN(MAX(TRIAL_STEPS / simulator->spool->steps, MIN_TRIALS), MAX_TRIALS);
	struct machine machines[MAX_TRIALS];
	unsigned int trials = 0, wanted;
	__u64 size = least;

	for (unsigned int i = 0; i < most; i++)
		machines[i] = (struct machine){
			.cpus = caches << (1 + i % CPU_ORDERS),
			.stay = MAX_STAY >> (2 * (i % 5)),
			.seed = i,
		};
	while ((wanted = MIN(CLIMB_TRIALS * (1 + (size - least) * CLIMB / least), most)) > trials) {
		size = climb(simulator, size, machines + trials, wanted - trials);
		trials = wanted;
	}
	return plus_part(size, MARGIN);
}

/* Only an alignment above a page leaves a strict arena's layout to chance. */
static __u64 fit_strict(struct simulator *simulator)
{
	__u64 size = bisect_strict(simulator);

	if (simulator->spool->granule || simulator->spool->max_align <= (__u64)getpagesize())
		return size;
	return climb(simulator, settle(simulator, size, false), &strict, 1);
}

/* The last runs are those of "replay --atomic", on 1, 2, 4, 8 and 16 CPUs, and a strict one. */
static __u64 fit_any(struct simulator *simulator, __u64 strict_size)
{
	struct machine machines[6] = {};

	for (unsigned int i = 0; i < ARRAY_SIZE(machines) - 1; i++)
		machines[i] = (struct machine){
			.cpus = 1 << i,
			.stay = MIN(BURST, howmany(simulator->spool->steps, 1 << i)),
			.in_turn = true,
		};
	return climb(simulator, settle(simulator, strict_size, true), machines,
		     ARRAY_SIZE(machines));
}

/* The most that two bursts in a row take, with headers and padding, if they reuse nothing. */
static __u64 largest_demand(const struct spool *spool)
{
	__u64 most = 0, before = 0;
	struct step steps[BURST];
	size_t count;

	for (__u64 done = 0; (count = spool_read(spool, done, steps)); done += count) {
		__u64 demand = 0;

		for (size_t i = 0; i < count; i++)
			if (steps[i].kind != TRACE_FREE)
				demand += TLSF_BLOCK_SIZE(steps[i].size) +
					  (1ULL << steps[i].align_shift);
		most = MAX(most, before + demand);
		before = demand;
	}
	return spool->granule ? most / POOL_SLOT * spool->granule : most;
}

/*
 * The reserve lasts until the worker has run, and the arena starts with just that. The
 * ceiling leaves as much again as a fixed arena needs, for what is lost between regions.
 */
static struct growing suggest_growing(const struct spool *spool, __u64 fixed)
{
	__u64 page = getpagesize(), reserve = roundup(MIN(largest_demand(spool), fixed), page);

	return (struct growing){ reserve + page, roundup(2 * fixed, page) + reserve, reserve };
}

static void print_size(const char *label, __u64 size, const struct spool *spool, const char *use)
{
	printf("%-12s %11llu  %7s  %.2f x peak, %s\n", label, size, size_text(size).text,
	       (double)size / spool->peak, use);
}

static void print_text(const struct spool *spool, __u64 size, __u64 strict_size,
		       struct growing growing)
{
	print_size("size", size, spool,
		   spool->granule ? "for any pool" : "for any arena but a debug or DMA one");
	print_size("strict_size", strict_size, spool,
		   spool->granule ? "for a strict pool of one aligned span" :
				    "for a strict arena only");
	printf("%-12s %11llu  %7s  over %s, with up to %s\n", "peak_live", spool->peak,
	       size_text(spool->peak).text, count_text(spool->steps, "operation").text,
	       count_text(spool->slots, "block").text);
	printf("%-12s size %llu max %llu reserve %llu\n", "growing", growing.size, growing.max,
	       growing.reserve);
	if (spool->granule)
		printf("%-12s %11llu\n", "granule", spool->granule);
}

static void print_object(const struct spool *spool, __u64 size, __u64 strict_size,
			 struct growing growing)
{
	struct json_object *result = new_object();

	put_number(result, "size", size);
	put_number(result, "strict_size", strict_size);
	put_number(result, "growing_size", growing.size);
	put_number(result, "growing_max", growing.max);
	put_number(result, "growing_reserve", growing.reserve);
	put_number(result, "peak_live", spool->peak);
	put_number(result, "peak_blocks", spool->slots);
	if (spool->granule)
		put_number(result, "granule", spool->granule);
	put_number(result, "ops", spool->steps);
	print_json(stdout, result);
	json_object_put(result);
}

int fit_main(const struct args *args)
{
	__u64 size, strict_size;
	struct spool spool;
	struct simulator simulator = { .spool = &spool };

	progress_start(args->json);
	spool_load_to_fit(&spool, args->words[0], args->granule);
	grain = spool.granule ?: 8;
	if (spool.peak_padded > MAX_PEAK)
		errx(EXIT_FAILURE, "the trace has over 1T live at once; does it free its blocks?");

	strict_size = fit_strict(&simulator);
	size = fit_any(&simulator, strict_size);
	simulator_release(&simulator);
	progress_finish();

	(args->json ? print_object : print_text)(&spool, size, strict_size,
						 suggest_growing(&spool, size));
	spool_close(&spool);
	return EXIT_SUCCESS;
}

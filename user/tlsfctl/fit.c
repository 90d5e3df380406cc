// SPDX-License-Identifier: GPL-2.0
/*
 * A larger arena places blocks differently, and can fail where a smaller one
 * did not. So nothing is inferred: each size that is reported has been run.
 */
#include <unistd.h>

#include "clock.h"
#include "commands.h"
#include "print.h"
#include "simulate.h"

#define GRAIN		8
#define MAX_PEAK	(1ULL << 40)

/* Searches end within this fraction of the size, and climb by that one. */
#define PRECISION	1024
#define CLIMB		64
#define MARGIN		32

/* Machines have 1, 2, 4 ... 64 CPUs. Short traces leave time for more trials. */
#define MACHINES	7
#define MIN_TRIALS	4
#define MAX_TRIALS	256
#define TRIAL_STEPS	(8 << 20)

static __u64 plus_part(__u64 size, unsigned int parts)
{
	return roundup(size + size / parts + 1, GRAIN);
}

static bool fits(const struct spool *spool, __u64 size, struct machine machine)
{
	progress("fit: trying %s", size_text(size).text);
	return simulate(spool, size, machine);
}

static __u64 bisect_strict(const struct spool *spool)
{
	__u64 page = getpagesize(), low = MAX(spool->peak / GRAIN * GRAIN, page);
	__u64 high = plus_part(low, 8);

	/* No arena is smaller. */
	if (low == page && fits(spool, page, (struct machine){}))
		return page;
	while (!fits(spool, high, (struct machine){})) {
		low = high;
		high = plus_part(high, 2);
	}
	while (high - low > MAX(GRAIN, low / PRECISION)) {
		__u64 middle = roundup((low + high) / 2, GRAIN);

		*(fits(spool, middle, (struct machine){}) ? &high : &low) = middle;
	}
	return high;
}

static struct machine by_chance(unsigned int trial)
{
	return (struct machine){ .cpus = 1 << trial % MACHINES, .seed = trial };
}

static struct machine strict_by_chance(unsigned int trial)
{
	return (struct machine){ .seed = trial };
}

/* What "replay" meets: a caller that stays on one CPU, of any machine, and a strict arena. */
static struct machine as_replayed(unsigned int trial)
{
	return (struct machine){ .cpus = trial < MACHINES ? 1 << trial : 0 };
}

/* Raises @size until it passes every one of @trials. */
static __u64 climb(const struct spool *spool, __u64 size,
		   struct machine (*machine)(unsigned int trial), unsigned int trials)
{
	for (unsigned int trial = 0, passed = 0; passed < trials;) {
		if (fits(spool, size, machine(trial))) {
			trial = (trial + 1) % trials;
			passed++;
		} else {
			size = plus_part(size, CLIMB);
			passed = 0;
		}
	}
	return size;
}

/* For a layout that depends on chance: what passes many trials, and a margin for the rest. */
static __u64 settle(const struct spool *spool, __u64 size,
		    struct machine (*machine)(unsigned int trial))
{
	unsigned int trials = MIN(MAX(TRIAL_STEPS / spool->steps, MIN_TRIALS), MAX_TRIALS);

	return plus_part(climb(spool, size, machine, trials), MARGIN);
}

/* Only an alignment above a page leaves a strict arena's layout to chance. */
static __u64 fit_strict(const struct spool *spool)
{
	__u64 size = bisect_strict(spool);

	if (spool->max_align <= (__u64)getpagesize())
		return size;
	return climb(spool, settle(spool, size, strict_by_chance), strict_by_chance, 1);
}

static void print_size(const char *label, __u64 size, const struct spool *spool, const char *use)
{
	printf("%-12s %11llu  %7s  %.2f x peak, %s\n", label, size, size_text(size).text,
	       (double)size / spool->peak, use);
}

static void print_text(const struct spool *spool, __u64 size, __u64 strict_size)
{
	print_size("size", size, spool, "for any arena that is not debug");
	print_size("strict_size", strict_size, spool, "for a strict arena only");
	printf("%-12s %11llu  %7s  over %s, with up to %s\n", "peak_live", spool->peak,
	       size_text(spool->peak).text, count_text(spool->steps, "operation").text,
	       count_text(spool->slots, "block").text);
}

static void print_object(const struct spool *spool, __u64 size, __u64 strict_size)
{
	struct json_object *result = new_object();

	put_number(result, "size", size);
	put_number(result, "strict_size", strict_size);
	put_number(result, "peak_live", spool->peak);
	put_number(result, "peak_blocks", spool->slots);
	put_number(result, "ops", spool->steps);
	print_json(stdout, result);
	json_object_put(result);
}

int fit_main(const struct args *args)
{
	__u64 size, strict_size;
	struct spool spool;

	progress_start(args->json);
	spool_load(&spool, args->words[0]);
	if (spool.peak_padded > MAX_PEAK)
		errx(EXIT_FAILURE, "the trace has over 1T live at once; does it free its blocks?");

	strict_size = fit_strict(&spool);
	size = climb(&spool, settle(&spool, strict_size, by_chance), as_replayed, MACHINES + 1);
	progress_finish();

	(args->json ? print_object : print_text)(&spool, size, strict_size);
	spool_close(&spool);
	return EXIT_SUCCESS;
}

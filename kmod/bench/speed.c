// SPDX-License-Identifier: GPL-2.0
/* What a load costs: for each pair of calls on average, and call by call. */
#include <linux/kernel_stat.h>
#include <linux/ktime.h>
#include <linux/sort.h>
#include <linux/vmalloc.h>

#include "bench.h"

/* The time of the load's measured part, or -ENOMEM. */
static s64 time_pass(const struct bench_run *run)
{
	const struct bench_load *load = run->load;
	u64 time;

	if (!bench_replay(run, 0, load->first))
		return -ENOMEM;
	cond_resched();
	time = ktime_get_ns();
	if (!bench_replay(run, load->first, load->last))
		return -ENOMEM;
	time = ktime_get_ns() - time;
	bench_replay(run, load->last, load->count);
	return time;
}

/* The fastest pass is the one that interrupts and other tasks disturbed least. */
static s64 time_best_pass(const struct bench_run *run)
{
	s64 best = S64_MAX;

	for (unsigned int round = 0; round < bench_rounds && best >= 0; round++)
		best = min(best, time_pass(run));
	return best;
}

static void print_per_pair(struct seq_file *out, const char *name, u64 time,
			   const struct bench_load *load)
{
	u32 hundredths = div_u64(200 * time, bench_measured_calls(load));

	seq_printf(out, " %s=%u.%02u", name, hundredths / 100, hundredths % 100);
}

/* "first" and "warm" include "harness". */
static int speed_row(struct seq_file *out, const struct bench_run *run)
{
	struct bench_run empty = { &bench_empty_heap, run->load, run->slots };
	s64 harness = time_best_pass(&empty);
	s64 first = time_pass(run);
	s64 warm = first < 0 ? first : time_best_pass(run);

	seq_puts(out, run->load->name);
	if (warm < 0) {
		seq_puts(out, " failed=1\n");
		return 0;
	}
	print_per_pair(out, "first", first, run->load);
	print_per_pair(out, "warm", warm, run->load);
	print_per_pair(out, "harness", harness, run->load);
	seq_putc(out, '\n');
	return 0;
}

int bench_speed(struct seq_file *out, const struct bench_subject *subject)
{
	return bench_each_load(out, subject, speed_row);
}

/* Moves on with each tick, device interrupt and context switch. */
static unsigned long disturbances(void)
{
	barrier();
	return jiffies + kstat_cpu_irqs_sum(raw_smp_processor_id()) +
	       current->nvcsw + current->nivcsw;
}

static int compare_samples(const void *a, const void *b)
{
	return *(const u32 *)a - *(const u32 *)b;
}

/* Times each call of one pass. Returns how many were not disturbed, or -ENOMEM. */
static int take_samples(const struct bench_run *run, u32 *samples)
{
	const struct bench_load *load = run->load;
	int count = 0;

	for (u32 i = 0; i < load->count; i++) {
		unsigned long before = disturbances();
		u64 time = ktime_get_ns();

		if (!bench_replay(run, i, i + 1))
			return -ENOMEM;
		time = ktime_get_ns() - time;
		if (i >= load->first && i < load->last && disturbances() == before)
			samples[count++] = min_t(u64, time, INT_MAX);
	}
	sort(samples, count, sizeof(*samples), compare_samples, NULL);
	return count ?: -EAGAIN;
}

static void print_percentiles(struct seq_file *out, const u32 *samples, u32 count, u32 harness)
{
	static const struct { const char *name; u32 rank; } percentiles[] = {
		{ "10", 1000 }, { "25", 2500 }, { "50", 5000 }, { "75", 7500 }, { "90", 9000 },
		{ "95", 9500 }, { "99", 9900 }, { "99.9", 9990 }, { "99.99", 9999 },
		{ "100", 10000 },
	};

	for (int i = 0; i < ARRAY_SIZE(percentiles); i++) {
		u32 sample = samples[mult_frac(count - 1, percentiles[i].rank, 10000)];

		seq_printf(out, " p%s=%u", percentiles[i].name, sample - min(sample, harness));
	}
}

static int sample_load(struct seq_file *out, const struct bench_run *run, u32 *samples)
{
	struct bench_run empty = { &bench_empty_heap, run->load, run->slots };
	int count = take_samples(&empty, samples);
	u32 harness;

	if (count < 0)
		return count;
	harness = samples[count / 2];
	count = time_pass(run) < 0 ? -ENOMEM : take_samples(run, samples);
	if (count < 0)
		return count;
	seq_puts(out, run->load->name);
	print_percentiles(out, samples, count, harness);
	seq_printf(out, " dropped=%u\n", bench_measured_calls(run->load) - count);
	return 0;
}

static int latency_row(struct seq_file *out, const struct bench_run *run)
{
	u32 *samples = vcalloc(run->load->count, sizeof(*samples));
	int err = samples ? sample_load(out, run, samples) : -ENOMEM;

	vfree(samples);
	return err;
}

int bench_latency(struct seq_file *out, const struct bench_subject *subject)
{
	return bench_each_load(out, subject, latency_row);
}

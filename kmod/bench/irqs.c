// SPDX-License-Identifier: GPL-2.0
/* The longest stretch with interrupts off, in each operation that may sleep. */
#include <linux/sizes.h>
#include <linux/spinlock.h>

#include "bench.h"
#include "probe.h"
#include "scale.h"

#define GFP_QUIET	(GFP_KERNEL | __GFP_NOWARN)
#define CONTROL_NS	1500
#define MAX_GARBAGE	50000U

struct job {
	struct tlsf_arena *arena;
	const struct bench_scale *scale;
};

/* A stretch of known length, which shows that the probe works. */
static int control(const struct job *job)
{
	static DEFINE_RAW_SPINLOCK(lock);

	for (int i = 0; i < 100; i++) {
		u64 end = ktime_get_ns() + CONTROL_NS;

		raw_spin_lock_irq(&lock);
		while (ktime_get_ns() < end)
			;
		raw_spin_unlock_irq(&lock);
	}
	return 0;
}

static int verify(const struct job *job)
{
	return tlsf_arena_verify(job->arena);
}

/* The garbage fills the small fragments. */
static int collect(const struct job *job)
{
	for (u32 i = 0; i < min(job->scale->blocks / 2, MAX_GARBAGE); i++)
		tlsf_free_potential(job->arena, tlsf_alloc(job->arena, FRAGMENT_SIZE, GFP_KERNEL));
	return tlsf_arena_collect(job->arena, NULL, NULL) ? 0 : -ENOENT;
}

/* The cache is full of blocks that will merge. */
static int trim(const struct job *job)
{
	int err = bench_churn(job->arena, min(job->scale->blocks / 2, MAX_GARBAGE), false);

	tlsf_arena_trim(job->arena);
	return err;
}

/* Leaves only the small fragments, after growing to the ceiling. */
static void exhaust(const struct job *job)
{
	for (size_t size = TLSF_MAX_ALLOC; size > FRAGMENT_SIZE;) {
		if (!tlsf_alloc(job->arena, size, GFP_QUIET))
			size /= 2;
	}
}

/* Every hole is large enough, and next to none is aligned. */
static int search(const struct job *job)
{
	size_t align = min_t(u64, job->scale->size / 4, SZ_512M);

	exhaust(job);
	tlsf_free(job->arena, tlsf_alloc_aligned(job->arena, FRAGMENT_SIZE, align, GFP_QUIET));
	return 0;
}

static int reset(const struct job *job)
{
	tlsf_arena_reset(job->arena);
	return 0;
}

static int grow_and_shrink(const struct job *job)
{
	exhaust(job);
	tlsf_arena_reset(job->arena);
	return tlsf_arena_trim(job->arena) ? 0 : -ENOENT;
}

/* The only room is just before the block, which is of 64 MiB in the largest arena. */
static int realloc_backwards(const struct job *job)
{
	size_t size = min_t(u64, job->scale->size / 4, SZ_64M);
	void *block = tlsf_alloc(job->arena, size / 2 + size, GFP_KERNEL);
	void *before = block;

	if (!block || !tlsf_resize(job->arena, before, size / 2))
		return -ENOMEM;
	block = tlsf_alloc(job->arena, size, GFP_KERNEL);
	exhaust(job);
	tlsf_free(job->arena, before);
	block = tlsf_realloc(job->arena, block, size + size / 4, GFP_KERNEL);
	tlsf_arena_reset(job->arena);
	return block == before ? 0 : -EAGAIN;
}

/* In this order: the first reset drops the small fragments. */
static const struct operation {
	const char *name;
	int (*run)(const struct job *job);
} operations[] = {
	{ "control", control },
	{ "verify", verify },
	{ "collect", collect },
	{ "trim", trim },
	{ "search", search },
	{ "reset", reset },
	{ "growth", grow_and_shrink },
	{ "realloc", realloc_backwards },
};

/* Repeats what is short, so that the probe meets each stretch often. */
static int watch(struct seq_file *out, const struct job *job, const struct operation *operation)
{
	static struct bench_probe probe;
	u64 longest;
	int err;

	bench_probe_start(&probe);
	do {
		cond_resched();
		err = operation->run(job);
	} while (!err && probe.samples < bench_rounds * 10000);
	longest = bench_probe_stop(&probe);
	seq_printf(out, "%s/%u longest=%llu\n", operation->name, job->scale->blocks, longest);
	return err;
}

static int irqs_rows(struct seq_file *out, struct tlsf_arena *arena,
		     const struct bench_scale *scale)
{
	struct job job = { arena, scale };
	int err = 0;

	for (int i = 0; !err && i < ARRAY_SIZE(operations); i++)
		err = watch(out, &job, &operations[i]);
	return err;
}

int bench_irqs(struct seq_file *out, const struct bench_subject *subject)
{
	return bench_each_scale(out, subject, irqs_rows);
}

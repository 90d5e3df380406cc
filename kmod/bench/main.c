// SPDX-License-Identifier: GPL-2.0
/*
 * Reading tlsf_bench/BENCHMARK/SUBJECT in debugfs runs that benchmark. See
 * Documentation/performance.rst.
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sizes.h>

#include "bench.h"

unsigned int bench_rounds = 25;

static int set_rounds(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, 1000);
}

module_param_call(rounds, set_rounds, param_get_uint, &bench_rounds, 0444);
MODULE_PARM_DESC(rounds, "Times to repeat each measurement, from 1 to 1000");

static unsigned int max_mib = 256;
module_param(max_mib, uint, 0644);
MODULE_PARM_DESC(max_mib, "Leave out the rows that need an arena larger than this");

bool bench_may_use(u64 bytes)
{
	return bytes <= min_t(u64, (u64)READ_ONCE(max_mib) * SZ_1M, SIZE_MAX);
}

static const struct bench_subject tlsf = { "tlsf", BENCH_TLSF };
static const struct bench_subject fixed = { "fixed", BENCH_TLSF, BENCH_FIXED };
static const struct bench_subject growing = { "growing", BENCH_TLSF, BENCH_GROWING };
static const struct bench_subject strict = { "strict", BENCH_TLSF, BENCH_FIXED, TLSF_ARENA_STRICT };
static const struct bench_subject nolock = { "nolock", BENCH_NOLOCK };
static const struct bench_subject slab = { "kmalloc", BENCH_KMALLOC };

static const struct benchmark {
	const char *name;
	int (*run)(struct seq_file *out, const struct bench_subject *subject);
	const struct bench_subject *subjects[7];	/* up to a NULL */
} benchmarks[] = {
	{ "matrix", bench_matrix, { &growing, &fixed, &strict, &slab, &nolock } },
	{ "speed", bench_speed, { &tlsf, &growing, &fixed, &strict, &slab } },
	{ "latency", bench_latency, { &fixed, &strict, &slab } },
	{ "scaling", bench_scaling, { &growing, &fixed, &strict, &slab } },
	{ "memory", bench_memory, { &tlsf, &strict } },
	{ "calls", bench_calls, { &tlsf, &slab } },
	{ "worst", bench_worst, { &tlsf, &strict } },
	{ "worst-shared", bench_worst_shared, { &tlsf } },
	{ "irqs", bench_irqs, { &tlsf } },
	{ "pools", bench_pools, { &tlsf } },
	{ "pools-dma", bench_dma_pools, { &tlsf } },
	{ "pools-worst", bench_pools_worst, { &tlsf } },
};

static struct job {
	const struct benchmark *benchmark;
	const struct bench_subject *subject;
} jobs[ARRAY_SIZE(benchmarks)][ARRAY_SIZE(benchmarks->subjects)];

static struct dentry *root;

/* Two benchmarks at once would spoil each other's figures. */
static DEFINE_MUTEX(running);

static int job_show(struct seq_file *out, void *unused)
{
	const struct job *job = out->private;
	int err = mutex_lock_interruptible(&running);

	if (err)
		return err;
	err = job->benchmark->run(out, job->subject);
	mutex_unlock(&running);
	return err;
}

/* With too small a buffer, seq_file would run the benchmark again. */
static int job_open(struct inode *inode, struct file *file)
{
	return single_open_size(file, job_show, inode->i_private, SZ_64K);
}

static const struct file_operations job_fops = {
	.owner = THIS_MODULE,
	.open = job_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = single_release,
};

static void __init create_files(const struct benchmark *benchmark, struct job *job)
{
	struct dentry *dir = debugfs_create_dir(benchmark->name, root);

	for (int i = 0; benchmark->subjects[i]; i++) {
		if (!bench_available(benchmark->subjects[i]->kind))
			continue;
		job[i] = (struct job){ benchmark, benchmark->subjects[i] };
		debugfs_create_file(job[i].subject->name, 0400, dir, &job[i], &job_fops);
	}
}

static int __init bench_init(void)
{
	int err = bench_loads_create();

	if (err)
		return err;
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for (int i = 0; i < ARRAY_SIZE(benchmarks); i++)
		create_files(&benchmarks[i], jobs[i]);
	return 0;
}

static void __exit bench_exit(void)
{
	debugfs_remove(root);
	bench_loads_destroy();
}

module_init(bench_init);
module_exit(bench_exit);

MODULE_DESCRIPTION("Benchmarks of tlsf, beside kmalloc and gen_pool");
MODULE_LICENSE("GPL");

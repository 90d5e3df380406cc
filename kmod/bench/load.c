// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/log2.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "load.h"

enum order {
	CHURN,		/* a random live block is replaced */
	QUEUE,		/* the oldest is */
	BURST,		/* all are allocated, and then all are freed */
};

static const struct recipe {
	const char *name;
	enum order order;
	u32 min, max;	/* powers of two, between which sizes are log-uniform */
	u32 live, pairs;
} recipes[] = {
	{ "hot",	CHURN, 64, 64, 1, 50000 },
	{ "small",	CHURN, 16, SZ_1K, 4096, 50000 },
	{ "wide",	CHURN, 16, SZ_8K, 4096, 50000 },
	{ "large",	CHURN, SZ_8K, SZ_256K, 256, 5000 },
	{ "burst",	BURST, 128, 128, 10000 },
	/* These have no target: they show whether tuning to the others went too far. */
	{ "few",	CHURN, 16, SZ_1K, 64, 20000 },
	{ "many",	CHURN, 8, 256, 32768, 100000 },
	{ "medium",	CHURN, 512, SZ_4K, 1024, 20000 },
	{ "queue",	QUEUE, 64, SZ_2K, 1024, 20000 },
	{ "wave",	BURST, 16, SZ_2K, 2000 },
};

static unsigned int seed = 1;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "Where the random sizes and orders come from");

static char *loads[ARRAY_SIZE(recipes)];
module_param_array(loads, charp, NULL, 0);
MODULE_PARM_DESC(loads, "Which of the built-in loads to run (default: all)");

static char *traces[8];
module_param_array(traces, charp, NULL, 0);
MODULE_PARM_DESC(traces, "Files from \"tlsf-bench pack\" to replay as further loads");

LIST_HEAD(bench_loads);

void bench_seed(struct rnd_state *rnd, unsigned int stream)
{
	prandom_seed_state(rnd, ((u64)seed << 8 | stream) * 0x9e3779b97f4a7c15ULL);
}

u32 bench_below(struct rnd_state *rnd, u32 limit)
{
	return reciprocal_scale(prandom_u32_state(rnd), limit);
}

/* Log-uniform: any octave is as likely, and in it a size is kept in inverse proportion. */
u32 bench_size(struct rnd_state *rnd, u32 min, u32 max)
{
	u32 base = min << bench_below(rnd, ilog2(max / min)), size;

	if (min == max)
		return min;
	do {
		size = base + bench_below(rnd, base);
	} while (bench_below(rnd, size) >= base);
	return size;
}

static void follow_recipe(struct bench_op *op, const struct recipe *recipe)
{
	struct rnd_state rnd;

	bench_seed(&rnd, recipe - recipes);
	for (u32 i = 0; i < recipe->live; i++)
		*op++ = (struct bench_op){ i, bench_size(&rnd, recipe->min, recipe->max) };
	for (u32 i = 0; i < recipe->pairs; i++) {
		u32 slot = recipe->order == QUEUE ? i % recipe->live :
						    bench_below(&rnd, recipe->live);

		*op++ = (struct bench_op){ slot };
		*op++ = (struct bench_op){ slot, bench_size(&rnd, recipe->min, recipe->max) };
	}
	for (u32 i = 0; i < recipe->live; i++)
		*op++ = (struct bench_op){ i };
}

/* Finds the load's slots and peak, unless it would free twice or leak. */
static int survey(struct bench_load *load, u32 *sizes)
{
	size_t live = 0;

	for (const struct bench_op *op = load->ops; op < load->ops + load->count; op++) {
		if (op->slot >= load->count || !op->size == !sizes[op->slot])
			return -EINVAL;
		live = live + op->size - sizes[op->slot];
		sizes[op->slot] = op->size;
		load->peak = max(load->peak, live);
		load->slots = max(load->slots, op->slot + 1);
	}
	return live || !load->peak ? -EINVAL : 0;
}

/* Takes @ops over. @margin operations at each end only fill and empty the heap. */
static int add_load(const char *name, struct bench_op *ops, u32 count, u32 margin)
{
	struct bench_load *load = kmalloc(sizeof(*load), GFP_KERNEL);
	u32 *sizes;
	int err;

	if (!load) {
		vfree(ops);
		return -ENOMEM;
	}
	*load = (struct bench_load){
		.name = name, .ops = ops, .first = margin, .last = count - margin, .count = count,
	};
	list_add_tail(&load->node, &bench_loads);

	sizes = kvcalloc(count, sizeof(*sizes), GFP_KERNEL);
	err = sizes ? survey(load, sizes) : -ENOMEM;
	kvfree(sizes);
	return err;
}

static int add_recipe(const struct recipe *recipe)
{
	u32 count = 2 * (recipe->live + recipe->pairs);
	struct bench_op *ops = vcalloc(count, sizeof(*ops));

	if (!ops)
		return -ENOMEM;
	follow_recipe(ops, recipe);
	return add_load(recipe->name, ops, count, recipe->order == BURST ? 0 : recipe->live);
}

static int add_named(const char *name)
{
	for (int i = 0; i < ARRAY_SIZE(recipes); i++) {
		if (!strcmp(recipes[i].name, name))
			return add_recipe(&recipes[i]);
	}
	pr_err("there is no load called %s\n", name);
	return -EINVAL;
}

/* Not kernel_read_file(): it has no kind for a trace, and IPE warns of READING_UNKNOWN. */
static int add_file(const char *name, struct file *file)
{
	loff_t size = i_size_read(file_inode(file)), position = 0;
	void *ops;

	if (!size || size > SZ_1G || size & (sizeof(struct bench_op) - 1))
		return -EINVAL;
	ops = vmalloc(size);
	if (!ops)
		return -ENOMEM;
	if (kernel_read(file, ops, size, &position) == size)
		return add_load(name, ops, (u32)size / sizeof(struct bench_op), 0);
	vfree(ops);
	return -EIO;
}

static int add_trace(const char *path)
{
	struct file *file = filp_open(path, O_RDONLY, 0);
	int err = PTR_ERR_OR_ZERO(file);

	if (!err) {
		err = add_file(kbasename(path), file);
		fput(file);
	}
	if (err)
		pr_err("cannot take %s as a packed trace: %pe\n", path, ERR_PTR(err));
	return err;
}

int bench_loads_create(void)
{
	int err = 0;

	for (int i = 0; !err && i < ARRAY_SIZE(recipes); i++) {
		if (!loads[0])
			err = add_recipe(&recipes[i]);
		else if (loads[i])
			err = add_named(loads[i]);
	}
	for (int i = 0; !err && i < ARRAY_SIZE(traces) && traces[i]; i++)
		err = add_trace(traces[i]);
	if (err)
		bench_loads_destroy();
	return err;
}

void bench_loads_destroy(void)
{
	struct bench_load *load, *next;

	list_for_each_entry_safe(load, next, &bench_loads, node) {
		vfree(load->ops);
		kfree(load);
	}
}

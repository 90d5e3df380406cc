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

#define TURN	512

enum order {
	CHURN,		/* a random live block is replaced */
	QUEUE,		/* the oldest is */
	BURST,		/* all are allocated, and then all are freed in order */
	HANDOFF,	/* the same, but another CPU frees them */
};

static const struct bench_recipe {
	const char *name;
	enum order order;
	u32 min, max;	/* powers of two, between which sizes are log-uniform */
	u32 live;
	u32 pairs;	/* that count; with bursts, a multiple of @live */
	u32 warm_up;	/* pairs before those, likewise */
} recipes[] = {
	{ "hot",	  CHURN, 64, 64, 1, 50000 },
	{ "small",	  CHURN, 16, SZ_1K, 4096, 50000 },
	{ "wide",	  CHURN, 16, SZ_8K, 4096, 50000 },
	{ "large",	  CHURN, SZ_8K, SZ_256K, 256, 5000 },
	{ "burst",	  BURST, 128, 128, 10000, 10000 },
	/* These have no target: they show whether tuning to the others went too far. */
	{ "medium",	  CHURN, 512, SZ_4K, 1024, 20000 },
	{ "queue",	  QUEUE, 64, SZ_2K, 1024, 20000 },
	{ "wave",	  BURST, 16, SZ_2K, 2000, 2000 },
	/* These are for CPUs that share a heap, so the counts are of one CPU. */
	{ "small-few",	  CHURN, 16, SZ_1K, 256, 4096, 4096 },
	{ "small-many",	  CHURN, 16, SZ_1K, 4096, 4096, 12288 },
	{ "wide-few",	  CHURN, 16, SZ_8K, 256, 4096, 4096 },
	{ "wide-many",	  CHURN, 16, SZ_8K, 4096, 4096, 12288 },
	{ "large-few",	  CHURN, SZ_8K, SZ_256K, 16, 1024, 1024 },
	{ "large-many",	  CHURN, SZ_8K, SZ_256K, 256, 1024, 1024 },
	{ "handoff-few",  HANDOFF, 64, SZ_2K, 64, 4096, 4096 },
	{ "handoff-many", HANDOFF, 64, SZ_2K, 1024, 8192, 8192 },
	{ "burst-few",	  BURST, 128, 128, 256, 2048, 2048 },
	{ "burst-many",	  BURST, 128, 128, 10240, 10240, 10240 },
};

static unsigned int seed = 1;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "Where the random sizes and orders come from");

static char *loads[ARRAY_SIZE(recipes)];
module_param_array(loads, charp, NULL, 0);
MODULE_PARM_DESC(loads, "Which of the built-in loads to run (default: all, or with traces none)");

static char *traces[8];
module_param_array(traces, charp, NULL, 0);
MODULE_PARM_DESC(traces, "Files from \"tlsf-bench pack\" to replay as loads");

LIST_HEAD(bench_loads);

void bench_seed(struct rnd_state *rnd, unsigned int stream)
{
	prandom_seed_state(rnd, ((u64)seed << 32 | stream) * 0x9e3779b97f4a7c15ULL);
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

static bool in_bursts(const struct bench_recipe *recipe)
{
	return recipe->order == BURST || recipe->order == HANDOFF;
}

static struct bench_op *alloc_all(struct bench_op *op, const struct bench_recipe *recipe,
				  struct rnd_state *rnd)
{
	for (u32 i = 0; i < recipe->live; i++)
		*op++ = (struct bench_op){ i, bench_size(rnd, recipe->min, recipe->max) };
	return op;
}

static struct bench_op *free_all(struct bench_op *op, const struct bench_recipe *recipe)
{
	for (u32 i = 0; i < recipe->live; i++)
		*op++ = (struct bench_op){ i };
	return op;
}

static struct bench_op *churn(struct bench_op *op, const struct bench_recipe *recipe,
			      struct rnd_state *rnd)
{
	for (u32 i = 0; i < recipe->warm_up + recipe->pairs; i++) {
		u32 slot = recipe->order == QUEUE ? i % recipe->live :
						    bench_below(rnd, recipe->live);

		*op++ = (struct bench_op){ slot };
		*op++ = (struct bench_op){ slot, bench_size(rnd, recipe->min, recipe->max) };
	}
	return op;
}

struct bench_op *bench_load_variant(const struct bench_load *load, unsigned int variant)
{
	struct bench_op *ops = vmalloc(array_size(load->count, sizeof(*ops))), *op = ops;
	const struct bench_recipe *recipe = load->recipe;
	struct rnd_state rnd;

	if (!ops)
		return NULL;
	if (!recipe)
		return memcpy(ops, load->ops, load->count * sizeof(*ops));
	bench_seed(&rnd, recipe - recipes + variant * ARRAY_SIZE(recipes));
	while (op < ops + load->count) {
		op = alloc_all(op, recipe, &rnd);
		if (!in_bursts(recipe))
			op = churn(op, recipe, &rnd);
		op = free_all(op, recipe);
	}
	return ops;
}

/* Finds the load's slots and peak, unless it would free twice or leak. */
static int validate(struct bench_load *load, u32 *sizes)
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

/* Takes the operations of @draft over. */
static int add_load(const struct bench_load *draft)
{
	struct bench_load *load = kmemdup(draft, sizeof(*load), GFP_KERNEL);
	u32 *sizes;
	int err;

	if (!load) {
		vfree(draft->ops);
		return -ENOMEM;
	}
	list_add_tail(&load->node, &bench_loads);

	sizes = kvcalloc(load->count, sizeof(*sizes), GFP_KERNEL);
	err = sizes ? validate(load, sizes) : -ENOMEM;
	kvfree(sizes);
	return err;
}

static int add_recipe(const struct bench_recipe *recipe)
{
	/* Churn only fills the heap at its start, and only empties it at its end. */
	u32 margin = in_bursts(recipe) ? 0 : recipe->live;
	struct bench_load load = {
		.name = recipe->name,
		.recipe = recipe,
		.handoff = recipe->order == HANDOFF,
		.first = margin + 2 * recipe->warm_up,
	};

	load.last = load.first + 2 * recipe->pairs;
	load.count = load.last + margin;
	load.turn = in_bursts(recipe) ? recipe->live : TURN;
	load.ops = bench_load_variant(&load, 0);
	return load.ops ? add_load(&load) : -ENOMEM;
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
	struct bench_load load = { .name = name, .turn = TURN };
	loff_t size = i_size_read(file_inode(file)), position = 0;

	if (!size || size > SZ_1G || size & (sizeof(struct bench_op) - 1))
		return -EINVAL;
	load.count = (u32)size / sizeof(struct bench_op);
	load.last = load.count;
	load.ops = vmalloc(size);
	if (!load.ops)
		return -ENOMEM;
	if (kernel_read(file, load.ops, size, &position) == size)
		return add_load(&load);
	vfree(load.ops);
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
		if (!loads[0] && !traces[0])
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

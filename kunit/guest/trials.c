// SPDX-License-Identifier: GPL-2.0
/*
 * Cases that KUnit cannot run. Writing one's name to the parameter "run" runs
 * it, and fails if it does; "tidy" ends the arenas that they have left. Each thus
 * also creates its arena under the kernel's lock for parameters, as a driver may.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "nmi.h"
#include "trials.h"

static struct trial *const tables[] = { trials_of_faults, trials_of_promises, trials_on_stock };

bool trial_holds(struct trial *trial, bool holds, const char *condition)
{
	if (!holds) {
		pr_err_ratelimited("%s: not so: %s\n", trial->config.name, condition);
		trial->failed = true;
	}
	return holds;
}

struct tlsf_stats trial_stats(struct trial *trial)
{
	struct tlsf_stats stats;

	tlsf_arena_stats(trial->arena, &stats);
	return stats;
}

void trial_in_all_nmis(struct trial *trial, void (*function)(void *data), void *data)
{
	if (!TRIAL_HOLDS(trial, !nmi_open(function, data)))
		return;
	scoped_guard(preempt)
		nmi_broadcast(function);
	nmi_close();
}

void trial_in_nmi(struct trial *trial, void (*function)(void *data), void *data)
{
	if (!TRIAL_HOLDS(trial, !nmi_open(function, data)))
		return;
	nmi_send(raw_smp_processor_id());
	nmi_close();
}

static void end_arena(struct trial *trial)
{
	if (trial->arena)
		tlsf_arena_reset(trial->arena);
	tlsf_arena_destroy(trial->arena);
	trial->arena = NULL;
}

static void tidy(void)
{
	for (int i = 0; i < ARRAY_SIZE(tables); i++) {
		for (struct trial *trial = tables[i]; trial->run; trial++)
			end_arena(trial);
	}
}

static int run(struct trial *trial)
{
	struct tlsf_arena *arena = tlsf_arena_create(&trial->config);

	if (IS_ERR(arena))
		return PTR_ERR(arena);
	trial->arena = arena;
	trial->failed = false;
	trial->run(trial);
	return trial->failed ? -EUCLEAN : 0;
}

static int run_by_name(const char *name, const struct kernel_param *unused)
{
	if (sysfs_streq(name, "tidy")) {
		tidy();
		return 0;
	}
	for (int i = 0; i < ARRAY_SIZE(tables); i++) {
		for (struct trial *trial = tables[i]; trial->run; trial++) {
			if (sysfs_streq(name, trial->config.name))
				return run(trial);
		}
	}
	return -ENOENT;
}

module_param_call(run, run_by_name, NULL, NULL, 0200);
MODULE_PARM_DESC(run, "The trial to run");

static void __exit trials_exit(void)
{
	tidy();
}
module_exit(trials_exit);

MODULE_DESCRIPTION("Trials of tlsf arenas, for tests to run one by one");
MODULE_LICENSE("GPL");

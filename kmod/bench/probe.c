// SPDX-License-Identifier: GPL-2.0
#include <linux/irq.h>
#include <linux/kallsyms.h>
#include <linux/sched/stat.h>
#include <linux/spinlock.h>
#include <linux/stacktrace.h>

#include "compat.h"
#include "load.h"
#include "probe.h"

/*
 * The timer is set for between one and two gaps ahead, at random. It cannot miss
 * a stretch longer than that, and lands ever nearer the start of one that recurs.
 */
#define GAP_NS	2000

/* The code that has just turned interrupts on, looking past the unlock itself. */
static unsigned long interrupted_ip(void)
{
	unsigned long at = instruction_pointer(get_irq_regs());
#ifdef CONFIG_STACKTRACE
	unsigned long stack[16];
	unsigned int depth = stack_trace_save(stack, ARRAY_SIZE(stack), 0);

	for (unsigned int i = 1; in_lock_functions(at) && i < depth; i++) {
		if (stack[i - 1] == at)
			return stack[i];
	}
#endif
	return at;
}

/* A tail call to the unlock leaves only this module on the stack, so it counts too. */
static bool caused_by_tlsf(void)
{
	char symbol[KSYM_SYMBOL_LEN];

	sprint_symbol(symbol, interrupted_ip());
	return strstr(symbol, "[tlsf");
}

static ktime_t next_expiry(struct bench_probe *probe)
{
	return ktime_get() + GAP_NS + bench_below(&probe->rnd, GAP_NS);
}

/*
 * Another interrupt makes the timer late too. It will have woken a task, or run
 * a timer, each of which moves the clock base's sequence on by a fixed step.
 */
static bool undisturbed(struct bench_probe *probe)
{
	unsigned int step = raw_read_seqcount(&probe->timer.base->seq) - probe->sequence;

	probe->sequence += step;
	probe->step = min(probe->step, step);
	return probe->samples >= 2 && step == probe->step && single_task_running();
}

static enum hrtimer_restart sample(struct hrtimer *timer)
{
	struct bench_probe *probe = container_of(timer, struct bench_probe, timer);
	u64 late = ktime_get() - hrtimer_get_expires(timer);

	if (undisturbed(probe) && late > probe->most && caused_by_tlsf())
		probe->most = late;
	probe->least = min(probe->least, late);
	probe->samples++;
	hrtimer_set_expires(timer, next_expiry(probe));
	return HRTIMER_RESTART;
}

void bench_probe_start(struct bench_probe *probe)
{
	*probe = (struct bench_probe){ .least = U64_MAX, .step = UINT_MAX };
	bench_seed(&probe->rnd, 0);
	migrate_disable();
	hrtimer_setup(&probe->timer, sample, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	hrtimer_start(&probe->timer, next_expiry(probe), HRTIMER_MODE_ABS_PINNED_HARD);
}

u64 bench_probe_stop(struct bench_probe *probe)
{
	hrtimer_cancel(&probe->timer);
	migrate_enable();
	return probe->most - min(probe->most, probe->least);
}

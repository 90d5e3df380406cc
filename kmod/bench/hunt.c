// SPDX-License-Identifier: GPL-2.0
#include <linux/cpumask.h>
#include <linux/sched/signal.h>

#include "hunt.h"
#include "system.h"

#define MAX_TURN	2048

static const char * const call_names[] = {
	"alloc", "free", "aligned", "realloc", "failed", "other",
};

/* An emulator's clock counts the other CPUs' instructions too, so a call waits for them to idle. */
static void take_turn(struct hunt *hunt)
{
	if (!hunt->calls_left--) {
		hunt->calls_left = bench_size(&hunt->rnd, MAX_TURN / 64, MAX_TURN);
		bench_move_to(hunt->turns++ % num_online_cpus());
	}
	while (!bench_others_idle(&hunt->idle_stamp) && !fatal_signal_pending(current))
		cpu_relax();
}

void hunt_begin_call(struct hunt *hunt)
{
	if (hunt->shared)
		take_turn(hunt);
	local_irq_disable();
}

void hunt_end_call(struct hunt *hunt, enum call kind, u64 time)
{
	u32 stamp;

	hunt->samples++;
	if (hunt->shared && (!bench_others_idle(&stamp) || stamp != hunt->idle_stamp))
		hunt->dropped++;
	else
		hunt->worst[kind] = max(hunt->worst[kind], time);
	local_irq_enable();
	cond_resched();
}

static u64 clock_cost(struct hunt *hunt)
{
	u64 least = U64_MAX;

	for (int i = 0; i < 100; i++) {
		hunt->worst[OTHER] = 0;
		TIME(hunt, OTHER, barrier());
		least = min(least, hunt->worst[OTHER] ?: U64_MAX);
	}
	return least;
}

static void print_costs(struct seq_file *out, const struct hunt *hunt, u64 clock)
{
	for (int call = 0; call < CALLS; call++) {
		if (hunt->worst[call] > clock)
			seq_printf(out, " %s=%llu", call_names[call], hunt->worst[call] - clock);
	}
	seq_printf(out, " samples=%u dropped=%u\n", hunt->samples, hunt->dropped);
}

void hunt_rows(struct seq_file *out, struct hunt *hunt, const struct hunt_scenario *scenarios,
	       u64 label)
{
	u64 clock = clock_cost(hunt);

	for (int i = 0; scenarios[i].name; i++) {
		memset(hunt->worst, 0, sizeof(hunt->worst));
		hunt->samples = 0;
		hunt->dropped = 0;
		bench_seed(&hunt->rnd, i);
		scenarios[i].run(hunt);
		seq_printf(out, "%s/%llu", scenarios[i].name, label);
		print_costs(out, hunt, clock);
	}
	if (hunt->shared)
		bench_move_freely();
}

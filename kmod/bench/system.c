// SPDX-License-Identifier: GPL-2.0
#include <linux/context_tracking_state.h>
#include <linux/cpumask.h>
#include <linux/delay.h>
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "system.h"

#define SETTLE_US	500

int bench_move_to(unsigned int nth)
{
	int err = set_cpus_allowed_ptr(current, cpumask_of(cpumask_nth(nth, cpu_online_mask)));

	usleep_range(SETTLE_US, SETTLE_US + 10);
	return err;
}

void bench_move_freely(void)
{
	set_cpus_allowed_ptr(current, cpu_possible_mask);
}

/* How often a CPU has woken or gone idle: odd while it is awake. Tiny RCU keeps no count. */
static u32 transitions(unsigned int cpu)
{
#if !defined(CONFIG_CONTEXT_TRACKING_IDLE)
	return 0;
#elif defined(RCU_DYNTICKS_IDX)
	return (u32)ct_dynticks_cpu(cpu) / RCU_DYNTICKS_IDX;
#else
	return (u32)ct_rcu_watching_cpu(cpu) / CT_RCU_WATCHING;
#endif
}

bool bench_others_idle(u32 *stamp)
{
	unsigned int cpu, awake = 0;

	*stamp = 0;
	for_each_online_cpu(cpu) {
		u32 count = cpu == raw_smp_processor_id() ? 0 : transitions(cpu);

		awake |= count & 1;
		*stamp += count;
	}
	return !awake;
}

/* The scheduler advances both fields alike while the task runs, and then only exec_start. */
u64 bench_task_time(void)
{
	guard(irqsave)();
	return ktime_get_ns() + current->se.sum_exec_runtime - current->se.exec_start;
}

u64 bench_kthread_time(void)
{
	const struct task_struct *task;
	u64 time = 0;

	guard(rcu)();
	for_each_process(task) {
		if (task->flags & PF_KTHREAD && !str_has_prefix(task->comm, "migration/"))
			time += READ_ONCE(task->se.sum_exec_runtime);
	}
	return time;
}

/* A node's counter lags by what each CPU has yet to add, which can be more than a load takes. */
static long slab_pages(struct pglist_data *node)
{
	long pages = atomic_long_read(&node->vm_stat[NR_SLAB_UNRECLAIMABLE_B]);
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		const struct per_cpu_nodestat *stat = per_cpu_ptr(node->per_cpu_nodestats, cpu);

		pages += READ_ONCE(stat->vm_node_stat_diff[NR_SLAB_UNRECLAIMABLE_B]);
	}
	return pages;
}

size_t bench_slab_bytes(void)
{
	long pages = 0;
	int node;

	for_each_online_node(node)
		pages += slab_pages(NODE_DATA(node));
	return pages * PAGE_SIZE;
}

void bench_shrink_kmalloc(void)
{
	for (int type = 0; type < NR_KMALLOC_TYPES; type++) {
		for (int i = 0; i <= KMALLOC_SHIFT_HIGH; i++) {
			if (kmalloc_caches[type][i])
				kmem_cache_shrink(kmalloc_caches[type][i]);
		}
	}
}

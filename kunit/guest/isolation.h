/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the interrupts and the work that tlsf brings to one CPU. For one file of a module. */
#ifndef TLSF_TEST_ISOLATION_H
#define TLSF_TEST_ISOLATION_H

#include <linux/kthread.h>
#include <linux/smp.h>
#include <linux/tracepoint.h>
#include <linux/workqueue.h>

static struct {
	unsigned int cpu;
	atomic_t count;
	bool saw_control;
} isolation;

static void isolation_control(void *unused)
{
}

static void isolation_count(unsigned int cpu, const void *function)
{
	char name[128];

	if (cpu != isolation.cpu)
		return;
	if (function == isolation_control)
		WRITE_ONCE(isolation.saw_control, true);
	snprintf(name, sizeof(name), "%ps", function);
	if (strstr(name, "[tlsf]") && atomic_inc_return(&isolation.count) == 1)
		pr_info("the isolated CPU runs %s\n", name);
}

static void isolation_call(void *unused, smp_call_func_t function, call_single_data_t *csd)
{
	isolation_count(raw_smp_processor_id(), function);
}

/* An irq_work. One that an NMI asks for is no part of a steady state. */
static void isolation_irq_work(void *unused, unsigned int cpu, unsigned long caller, void *function)
{
	if (cpu == raw_smp_processor_id() && !in_nmi())
		isolation_count(cpu, function);
}

static void isolation_work(void *unused, struct work_struct *work)
{
	isolation_count(raw_smp_processor_id(), work->func);
}

static void isolation_kthread_work(void *unused, struct kthread_work *work)
{
	isolation_count(raw_smp_processor_id(), work->func);
}

static struct isolation_probe {
	const char *name;
	void *function;
	struct tracepoint *point;
} isolation_probes[] = {
	{ "csd_function_entry", isolation_call },
	{ "ipi_send_cpu", isolation_irq_work },
	{ "workqueue_execute_start", isolation_work },
	{ "sched_kthread_work_execute_start", isolation_kthread_work },
};

static void isolation_attach(struct tracepoint *point, void *data)
{
	struct isolation_probe *probe = data;

	if (!strcmp(point->name, probe->name) &&
	    !tracepoint_probe_register(point, probe->function, NULL))
		probe->point = point;
}

static void isolation_watch(unsigned int cpu)
{
	isolation.cpu = cpu;
	isolation.saw_control = false;
	atomic_set(&isolation.count, 0);
	for (int i = 0; i < ARRAY_SIZE(isolation_probes); i++)
		for_each_kernel_tracepoint(isolation_attach, &isolation_probes[i]);
}

/* Returns the count, or UINT_MAX if a probe is missing or overlooks a call of our own. */
static unsigned int isolation_unwatch(void)
{
	bool complete;

	smp_call_function_single(isolation.cpu, isolation_control, NULL, true);
	complete = READ_ONCE(isolation.saw_control);
	for (int i = 0; i < ARRAY_SIZE(isolation_probes); i++) {
		struct isolation_probe *probe = &isolation_probes[i];

		if (probe->point)
			tracepoint_probe_unregister(probe->point, probe->function, NULL);
		else
			complete = false;
		probe->point = NULL;
	}
	tracepoint_synchronize_unregister();
	return complete ? atomic_read(&isolation.count) : UINT_MAX;
}

#endif /* TLSF_TEST_ISOLATION_H */

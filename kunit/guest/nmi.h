/* SPDX-License-Identifier: GPL-2.0 */
/* Real NMIs, which only x86 lets a module send. One file of a module may include this. */
#ifndef TLSF_TEST_NMI_H
#define TLSF_TEST_NMI_H

#include <linux/atomic.h>
#include <linux/cpumask.h>
#include <linux/errno.h>
#include <linux/minmax.h>

#ifdef CONFIG_X86_LOCAL_APIC
#include <asm/apic.h>
#include <asm/nmi.h>

static void (*nmi_function)(void *data);
static void *nmi_data;

/* Two NMIs to one CPU could merge, so a second is sent only after the first has run. */
static struct cpumask nmi_awaited;

/* During a broadcast: the CPUs that it goes to, and how often they have come to nmi_meet(). */
static unsigned int nmi_cpus;
static atomic_t nmi_arrivals;

static void nmi_meet(unsigned int times)
{
	if (!nmi_cpus)
		return;
	atomic_inc(&nmi_arrivals);
	while (atomic_read(&nmi_arrivals) < times * nmi_cpus)
		cpu_relax();
}

static int nmi_arrives(unsigned int type, struct pt_regs *regs)
{
	unsigned int cpu = raw_smp_processor_id();

	if (!cpumask_test_cpu(cpu, &nmi_awaited))
		return NMI_DONE;
	nmi_meet(1);
	nmi_function(nmi_data);
	nmi_meet(2);
	smp_mb__before_atomic();	/* pairs with nmi_wait() */
	cpumask_clear_cpu(cpu, &nmi_awaited);
	return NMI_HANDLED;
}

static int nmi_open(void (*function)(void *data), void *data)
{
	nmi_function = function;
	nmi_data = data;
	return register_nmi_handler(NMI_LOCAL, nmi_arrives, 0, KBUILD_MODNAME);
}

/* From any context. The caller sees to it that @cpu stays online until it has arrived. */
static void nmi_send(unsigned int cpu)
{
	unsigned long irqs;

	local_irq_save(irqs);
	if (!cpumask_test_and_set_cpu(cpu, &nmi_awaited))
		apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
	local_irq_restore(irqs);
}

static void nmi_wait(void)
{
	while (!cpumask_empty(&nmi_awaited))
		cpu_relax();
	smp_rmb();	/* pairs with nmi_arrives() */
}

/*
 * Runs @function in an NMI on every CPU at once: no handler begins it until all have
 * arrived, or returns until all are done. The caller has interrupts off, and keeps
 * nmi_send() and CPU hotplug away.
 */
static inline void nmi_broadcast(void (*function)(void *data))
{
	unsigned int cpu;

	nmi_wait();
	swap(nmi_function, function);
	nmi_cpus = num_online_cpus();
	atomic_set(&nmi_arrivals, 0);
	for_each_online_cpu(cpu) {
		if (cpu != smp_processor_id())
			nmi_send(cpu);
	}
	nmi_send(smp_processor_id());
	nmi_wait();
	nmi_cpus = 0;
	nmi_function = function;
}

static void nmi_close(void)
{
	nmi_wait();
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
#else
static inline int nmi_open(void (*function)(void *data), void *data)
{
	return -EOPNOTSUPP;
}

static inline void nmi_send(unsigned int cpu) { }
static inline void nmi_wait(void) { }
static inline void nmi_broadcast(void (*function)(void *data)) { }
static inline void nmi_close(void) { }
#endif

#endif /* TLSF_TEST_NMI_H */

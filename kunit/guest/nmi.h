/* SPDX-License-Identifier: GPL-2.0 */
/* Real NMIs, which only x86 lets a module send. One file of a module may include this. */
#ifndef TLSF_TEST_NMI_H
#define TLSF_TEST_NMI_H

#include <linux/atomic.h>
#include <linux/cpumask.h>
#include <linux/errno.h>

#ifdef CONFIG_X86_LOCAL_APIC
#include <asm/apic.h>
#include <asm/nmi.h>

static void (*nmi_function)(void *data);
static void *nmi_data;

/* Two NMIs to one CPU could merge, so a second is sent only after the first has run. */
static struct cpumask nmi_awaited;

static int nmi_arrives(unsigned int type, struct pt_regs *regs)
{
	unsigned int cpu = raw_smp_processor_id();

	if (!cpumask_test_cpu(cpu, &nmi_awaited))
		return NMI_DONE;
	nmi_function(nmi_data);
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
static inline void nmi_close(void) { }
#endif

#endif /* TLSF_TEST_NMI_H */

// SPDX-License-Identifier: GPL-2.0
/* What goes on around the allocations. Being told to stop cuts their pauses short. */
#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/mm.h>

#include "soak.h"

/* The quiet part of a swing outlasts the delay after which arenas shrink. */
#define BUSY_MS		3000
#define QUIET_MS	5000

void soak_swing(unsigned long round)
{
	unsigned int slots = round % 2 ? SOAK_SLOTS / 64 : SOAK_SLOTS;

	WRITE_ONCE(soak_open_slots, slots);
	for (int i = 0; i < SOAK_ARENAS; i++)
		soak_drain(&soak_arenas[i], slots);
	msleep_interruptible(round % 2 ? QUIET_MS : BUSY_MS);
}

/* Each arena goes untrimmed for long stretches, which leaves it to the delay and the shrinker. */
void soak_inspect(unsigned long round)
{
	struct soak_arena *sa = &soak_arenas[round % SOAK_ARENAS];

	if (tlsf_arena_verify(sa->arena))
		atomic_inc(&soak_faults);
	soak_collect(sa);
	if (round / 256 % 2 == round % SOAK_ARENAS % 2)
		tlsf_arena_trim(sa->arena);
	msleep_interruptible(20);
}

void soak_hotplug(unsigned long round)
{
	unsigned int cpu = 1 + round % (num_present_cpus() - 1);

	if (cpu == soak_isolated_cpu())
		return;
	msleep_interruptible(1000);
	if (remove_cpu(cpu))
		atomic_inc(&soak_faults);
	msleep_interruptible(300);
	if (add_cpu(cpu))
		atomic_inc(&soak_faults);
}

int soak_node(void)
{
	return next_node(first_memory_node, node_states[N_MEMORY]);
}

static void alloc_all(struct list_head *pages, unsigned int order)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_THISNODE | __GFP_NORETRY | __GFP_NOWARN | __GFP_COMP;
	struct page *page;

	while ((page = alloc_pages_node(soak_node(), gfp, order))) {
		list_add(&page->lru, pages);
		cond_resched();
	}
}

/* Takes a node's every page, so that reclaim runs, and growth there fails for a while. */
void soak_squeeze(unsigned long round)
{
	struct page *page, *next;
	LIST_HEAD(pages);

	alloc_all(&pages, 8);
	for (int i = 0; i < 10; i++) {
		alloc_all(&pages, 0);
		msleep_interruptible(200);
	}
	list_for_each_entry_safe(page, next, &pages, lru) {
		list_del(&page->lru);
		put_page(page);
		cond_resched();
	}
	msleep_interruptible(3000);
}

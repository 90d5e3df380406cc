// SPDX-License-Identifier: GPL-2.0
/*
 * Loads that an arena promises never to refuse, each in an arena of its own. Nobody trims
 * or verifies these until the end, so they rely on what a driver gets by default.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "isolation.h"
#include "soak.h"

#define SIZED_BLOCKS		256
#define FRAME			1500
#define SLEEPING_BLOCKS		8
#define LEARNING_BURSTS		16	/* so many may fail, */
#define WARM_BURSTS		16	/* until so many in a row have not */
#define NMI_RECORDS		4	/* of each CPU at a time */
#define PINNING_BLOCKS		2048

/* A slot that holds this counts as a live block, while its user allocates or frees. */
#define BUSY ZERO_SIZE_PTR

struct load {
	struct tlsf_arena_config config;
	unsigned int count;
	size_t size;
	struct tlsf_arena *arena;
	void **slots;
	atomic_long_t served, refused;
	unsigned int failed_bursts, clean_bursts;
	unsigned int cpu;		/* of the last burst, */
	time64_t began;			/* and its time */
	struct tlsf_stats at_refusal;	/* the first */
};

enum { SIZED, SLEEPING, SMALL_BURST, LARGE_BURST, NMI, ISOLATED, LOADS };

static struct load loads[LOADS] = {
	[SIZED] = { { "promise-sized" }, SIZED_BLOCKS },
	[SLEEPING] = { { "promise-sleeping", 0, SZ_4M }, SLEEPING_BLOCKS },
	[SMALL_BURST] = { { "promise-small-burst", SZ_256K, SZ_64M }, 300, FRAME },
	[LARGE_BURST] = { { "promise-large-burst", SZ_1M, SZ_64M }, 500, 8000 },
	[NMI] = { { "promise-nmi", SZ_1M } },
	[ISOLATED] = { { "promise-isolated", SZ_256K, SZ_64M }, PINNING_BLOCKS },
};

static void break_promise(struct load *load, unsigned int refusals)
{
	if (atomic_long_add_return(refusals, &load->refused) == refusals)
		tlsf_arena_stats(load->arena, &load->at_refusal);
	atomic_inc(&soak_faults);
}

static void *alloc_promised(struct load *load, size_t size, gfp_t gfp)
{
	void *block = tlsf_alloc(load->arena, size, gfp);

	if (block && tlsf_arena_contains(load->arena, block))
		atomic_long_inc(&load->served);
	else
		break_promise(load, 1);
	return block;
}

static void free_slots(struct load *load, unsigned int first, unsigned int count)
{
	for (unsigned int i = first; i < first + count; i++) {
		tlsf_free(load->arena, load->slots[i]);
		load->slots[i] = NULL;
	}
}

/* Mostly full, with holes in random places. */
static void step_sized(struct load *load, struct rnd_state *random)
{
	void **slot = &load->slots[soak_below(random, load->count)];
	void *block = xchg(slot, BUSY);

	if (block == BUSY)
		return;
	tlsf_free(load->arena, block);
	xchg(slot, soak_below(random, 16) ? alloc_promised(load, FRAME, GFP_ATOMIC) : NULL);
}

struct retired {
	struct rcu_head rcu;
};

/* What is live takes a quarter of the ceiling at most. Garbage would take all of it. */
static void step_sleeping(struct load *load, struct rnd_state *random)
{
	void **slot = &load->slots[soak_below(random, load->count)];
	struct retired *block = xchg(slot, BUSY);

	if (block == BUSY)
		return;
	if (block)
		tlsf_free_rcu(load->arena, block, rcu);
	xchg(slot, alloc_promised(load, sizeof(*block) + soak_below(random, SZ_128K), GFP_KERNEL));
}

void soak_promised_step(struct rnd_state *random, gfp_t gfp)
{
	struct load *nmi = &loads[NMI];

	if (in_nmi())
		return;
	step_sized(&loads[SIZED], random);
	/* Too large for a cache, so that broadcasts find the lock held. */
	tlsf_free(nmi->arena, alloc_promised(nmi, SZ_32K, GFP_ATOMIC));
	if (gfp == GFP_KERNEL && !soak_below(random, 8))
		step_sleeping(&loads[SLEEPING], random);
}

static u64 grows(struct load *load)
{
	struct tlsf_stats stats;

	tlsf_arena_stats(load->arena, &stats);
	return stats.grows;
}

/* What other CPUs have cached is part of the load, so each takes its turn from the start. */
static void move_on(struct load *load)
{
	const struct cpumask *cpus = housekeeping_cpumask(HK_TYPE_DOMAIN);

	load->cpu = cpumask_next(load->cpu, cpus);
	if (load->cpu >= nr_cpu_ids)
		load->cpu = cpumask_first(cpus);
	set_cpus_allowed_ptr(current, cpumask_of(load->cpu));
	set_cpus_allowed_ptr(current, cpus);
}

/* Returns how many blocks were refused. */
static unsigned int fill_slots(struct load *load)
{
	unsigned int refusals = 0;

	for (unsigned int i = 0; i < load->count; i++) {
		load->slots[i] = tlsf_alloc(load->arena, load->size, GFP_ATOMIC);
		refusals += !load->slots[i];
	}
	atomic_long_add(load->count - refusals, &load->served);
	return refusals;
}

/* On a host so slow that the load does not recur within a minute, it is a new load. */
static void note_recurrence(struct load *load, time64_t began)
{
	if (ktime_get_seconds() - load->began >= 60) {
		load->clean_bursts = 0;
		load->failed_bursts = 0;
	}
	load->began = began;
}

/* Returns whether the arena had learnt the load before this burst. */
static bool burst(struct load *load)
{
	time64_t began = ktime_get_seconds();
	u64 grown = grows(load);
	unsigned int refusals;
	bool warm;

	move_on(load);
	refusals = fill_slots(load);
	note_recurrence(load, began);
	warm = load->clean_bursts >= WARM_BURSTS;
	if (refusals && (warm || ++load->failed_bursts > LEARNING_BURSTS))
		break_promise(load, refusals);
	load->clean_bursts = refusals ? 0 : load->clean_bursts + 1;
	free_slots(load, 0, load->count);
	/* On a slow host, growth needs more than the pause between two bursts. */
	for (int polls = 500; refusals && polls && grows(load) == grown; polls--)
		msleep(20);
	return warm;
}

/* Now and then the pause is longer than the delay after which arenas shrink. */
static void burst_until_warm(struct load *load, unsigned long round)
{
	while (!burst(load) && !atomic_read(&soak_faults))
		msleep(20);
	msleep_interruptible(round % 256 == 255 ? 10000 : 20);
}

void soak_small_burst(unsigned long round)
{
	burst_until_warm(&loads[SMALL_BURST], round);
}

void soak_large_burst(unsigned long round)
{
	burst_until_warm(&loads[LARGE_BURST], round);
}

static void write_records(void *unused)
{
	struct load *load = &loads[NMI];
	unsigned int first = smp_processor_id() * NMI_RECORDS;

	free_slots(load, first, NMI_RECORDS);
	for (unsigned int i = 0; i < NMI_RECORDS; i++)
		load->slots[first + i] = alloc_promised(load, 64 << i, GFP_ATOMIC);
}

/* The records are freed by a task and by the next NMI in turn. */
void soak_broadcast(unsigned long round)
{
	soak_in_nmi_on_each_cpu(write_records);
	if (round % 2)
		free_slots(&loads[NMI], 0, loads[NMI].count);
	msleep_interruptible(50);
}

/* Grows the arena, and leaves a block in each region, so that shrinking is tried in vain. */
static void pin_regions(struct load *load)
{
	for (unsigned int i = 0; i < load->count; i++)
		load->slots[i] = alloc_promised(load, FRAME, GFP_KERNEL);
	for (unsigned int i = 0; i < load->count; i += 32)
		free_slots(load, i + 1, 31);
}

void soak_run_isolated(unsigned long round)
{
	struct load *load = &loads[ISOLATED];

	if (!round) {
		set_cpus_allowed_ptr(current, cpumask_of(soak_isolated_cpu()));
		pin_regions(load);
		isolation_watch(soak_isolated_cpu());
	}
	for (unsigned int i = 1; i < 32; i++)
		load->slots[i] = alloc_promised(load, FRAME, GFP_ATOMIC);
	free_slots(load, 1, 31);
	msleep_interruptible(20);
}

/* If it fails, soak_promises_end() must still be called. */
int soak_promises_begin(void)
{
	loads[SIZED].config.size = tlsf_arena_size_for(SIZED_BLOCKS, FRAME, 0, 0);
	loads[NMI].config.nmi_reserve = nr_cpu_ids * SZ_16K;
	loads[NMI].count = nr_cpu_ids * NMI_RECORDS;
	for (struct load *load = loads; load < loads + LOADS; load++) {
		load->slots = kvcalloc(load->count, sizeof(*load->slots), GFP_KERNEL);
		if (!load->slots)
			return -ENOMEM;
		load->arena = tlsf_arena_create(&load->config);
		if (IS_ERR(load->arena))
			return PTR_ERR(load->arena);
	}
	return 0;
}

static void report(struct load *load)
{
	const struct tlsf_stats *stats = &load->at_refusal;

	pr_info("%s: %ld served, %ld refused\n", load->config.name, atomic_long_read(&load->served),
		atomic_long_read(&load->refused));
	if (load->failed_bursts)
		pr_info("%s: %u bursts failed while it learnt\n", load->config.name,
			load->failed_bursts);
	if (atomic_long_read(&load->refused))
		pr_err("%s: first refused at capacity %llu, used %llu, cached %llu, free %llu, grows %llu, shrinks %llu\n",
		       load->config.name, stats->capacity, stats->used, stats->cached, stats->free,
		       stats->grows, stats->shrinks);
}

static void check_isolation(void)
{
	unsigned int count = isolation_unwatch();

	pr_info("%u interrupts and work items of tlsf's on the isolated CPU\n", count);
	if (count)
		atomic_inc(&soak_faults);
}

void soak_promises_end(void)
{
	check_isolation();
	for (struct load *load = loads; load < loads + LOADS; load++) {
		if (!IS_ERR_OR_NULL(load->arena)) {
			report(load);
			free_slots(load, 0, load->count);
			if (tlsf_arena_verify(load->arena) || !atomic_long_read(&load->served))
				atomic_inc(&soak_faults);
			tlsf_arena_destroy(load->arena);
		}
		kvfree(load->slots);
	}
}

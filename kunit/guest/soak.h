/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLSF_SOAK_H
#define TLSF_SOAK_H

#include <linux/atomic.h>
#include <linux/prandom.h>
#include <linux/sched/isolation.h>
#include <linux/tlsf.h>

#define SOAK_ARENAS 5
#define SOAK_SLOTS 1024

/* An arena, and the slots through which its blocks pass between CPUs and contexts. */
struct soak_arena {
	struct tlsf_arena_config config;
	struct tlsf_arena *arena;
	atomic_long_t allocs, moves, failures;	/* as the callers saw them */
	struct soak_block *slots[SOAK_SLOTS];
};

extern struct soak_arena soak_arenas[SOAK_ARENAS];

/* Only so many of the slots get new blocks. It swings, so that arenas grow and shrink. */
extern unsigned int soak_open_slots;

/* Blocks that were not as they had been left, arenas that did not verify, and broken promises. */
extern atomic_t soak_faults;

static inline u32 soak_below(struct rnd_state *random, u32 limit)
{
	return prandom_u32_state(random) % limit;
}

/* At least nr_cpu_ids if isolcpus= names none. */
static inline unsigned int soak_isolated_cpu(void)
{
	return cpumask_next_zero(-1, housekeeping_cpumask(HK_TYPE_DOMAIN));
}

/* From soak.c */
void soak_in_nmi_on_each_cpu(void (*function)(void *unused));

/* From soak_blocks.c. The first works in any context that @gfp allows. */
void soak_step(struct rnd_state *random, gfp_t gfp);
void soak_drain(struct soak_arena *sa, unsigned int first_slot);
void soak_collect(struct soak_arena *sa);

/* From soak_background.c. Each does one round of its work, and is called again and again. */
void soak_swing(unsigned long round);
void soak_inspect(unsigned long round);
void soak_hotplug(unsigned long round);
void soak_squeeze(unsigned long round);

/* The node that is squeezed; the others keep the OOM killer away. */
int soak_node(void);

/* From soak_pools.c. The step is like soak_step(), and the last like soak_swing(). */
int soak_pools_begin(void);
void soak_pools_end(void);
void soak_pool_step(struct rnd_state *random, gfp_t gfp);
void soak_cycle_span(unsigned long round);

/* From soak_promises.c. The step is like soak_step(), and the last four like soak_swing(). */
int soak_promises_begin(void);
void soak_promises_end(void);
void soak_promised_step(struct rnd_state *random, gfp_t gfp);
void soak_small_burst(unsigned long round);
void soak_large_burst(unsigned long round);
void soak_broadcast(unsigned long round);
void soak_run_isolated(unsigned long round);

#endif /* TLSF_SOAK_H */

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLSF_SOAK_H
#define TLSF_SOAK_H

#include <linux/atomic.h>
#include <linux/prandom.h>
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

/* Blocks that were not as they had been left, and arenas that did not verify. */
extern atomic_t soak_faults;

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

#endif /* TLSF_SOAK_H */

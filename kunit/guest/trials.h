/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLSF_TRIALS_H
#define TLSF_TRIALS_H

#include <linux/delay.h>
#include <linux/printk.h>
#include <linux/sizes.h>
#include <linux/tlsf.h>

#include "await.h"

/* A trial gets a new arena of its name, which lasts until "tidy" or the module's end. */
struct trial {
	struct tlsf_arena_config config;
	void (*run)(struct trial *trial);
	struct tlsf_arena *arena;	/* a trial that destroys it clears this */
	bool failed;
};

/* Each ends with an empty entry. */
extern struct trial trials_of_faults[], trials_of_promises[], trials_on_stock[];

#define TRIAL_HOLDS(trial, condition) trial_holds(trial, condition, #condition)
bool trial_holds(struct trial *trial, bool holds, const char *condition);

struct tlsf_stats trial_stats(struct trial *trial);

/* These run @function in an NMI, on this CPU or on all, where each waits for the others. */
void trial_in_nmi(struct trial *trial, void (*function)(void *data), void *data);
void trial_in_all_nmis(struct trial *trial, void (*function)(void *data), void *data);

#endif /* TLSF_TRIALS_H */

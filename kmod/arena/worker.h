/* SPDX-License-Identifier: GPL-2.0 */
/* The background work of arenas. All of this may sleep. */
#ifndef TLSF_WORKER_H
#define TLSF_WORKER_H

#include "arena.h"

int tlsf_workers_init(void);
void tlsf_workers_exit(void);

void tlsf_queue_slow(struct work_struct *work);
void tlsf_queue_after_rcu(struct rcu_work *work);

void tlsf_worker_start(struct tlsf_arena *arena);

/* Waits for every free that was pending when it was called. */
void tlsf_worker_finish_frees(struct tlsf_arena *arena);

/* Delivers the events raised so far. */
void tlsf_worker_finish_events(struct tlsf_arena *arena);

/* Afterwards no work runs. The doorbell may still ring, to no effect. */
void tlsf_worker_stop(struct tlsf_arena *arena);

#endif /* TLSF_WORKER_H */

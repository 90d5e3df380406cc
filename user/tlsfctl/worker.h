/* SPDX-License-Identifier: GPL-2.0 */
/* One thread of "stress", with its own socket, blocks and random numbers. */
#ifndef TLSFCTL_WORKER_H
#define TLSFCTL_WORKER_H

#include <pthread.h>
#include <stdatomic.h>

#include "model.h"

struct load {
	const char *arena;
	__u32 seed;
	__u32 min_size, max_size;
	__u32 blocks;		/* for each worker */
	atomic_ullong done;	/* operations, by all workers */
	atomic_bool failed;	/* one found a mismatch, so all stop */
};

struct worker {
	struct load *load;
	__u64 left;		/* operations */
	unsigned short random[3];
	pthread_t thread;
	struct link link;
	struct batch batch;
	struct model model;	/* the results, once the thread has ended */
};

/* @worker starts zeroed. Its operations depend on @index and the load's seed alone. */
void worker_start(struct worker *worker, struct load *load, unsigned int index, __u64 ops);

#endif /* TLSFCTL_WORKER_H */

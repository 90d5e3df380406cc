/* SPDX-License-Identifier: GPL-2.0 */
/* What one client's blocks must hold, and how the kernel must answer it. */
#ifndef TLSFCTL_MODEL_H
#define TLSFCTL_MODEL_H

#include "batch.h"

struct block {
	__u8 *bytes;		/* a copy of the kernel's; NULL while the handle is free */
	__u32 size;
	int references;
};

struct model {
	struct block *blocks;	/* by handle */
	__u32 count;
	__u64 allocated;	/* blocks that the arena gave */
	__u64 refused;		/* requests that it had no memory for, which is no fault */
	__u64 compared;		/* bytes */
	char mismatch[160];
};

void model_init(struct model *model, __u32 count);
void model_release(struct model *model);

/* Follows a batch that has run. Returns false, and fills @model->mismatch, if it went wrong. */
bool model_follow(struct model *model, const struct batch *batch);

#endif /* TLSFCTL_MODEL_H */

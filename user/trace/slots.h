/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives each live key a small number. Numbers are reused, so none reaches the
 * most keys that were ever live at once: the last released is the next taken.
 */
#ifndef TRACE_SLOTS_H
#define TRACE_SLOTS_H

#include <linux/types.h>

#define NO_SLOT	(~0U)

/* Starts zeroed. */
struct slots {
	struct slot *live;
	struct slot *spare;
	__u32 count;		/* every number given out so far is below it */
};

/* Each returns the key's number, or NO_SLOT if, in turn, it is live, or is not. */
__u32 slots_alloc(struct slots *slots, __u64 key);
__u32 slots_find(const struct slots *slots, __u64 key);
__u32 slots_free(struct slots *slots, __u64 key);

void slots_clear(struct slots *slots);

#endif /* TRACE_SLOTS_H */

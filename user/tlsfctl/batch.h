/* SPDX-License-Identifier: GPL-2.0 */
/* Many operations on blocks, sent in one message. */
#ifndef TLSFCTL_BATCH_H
#define TLSFCTL_BATCH_H

#include "link.h"

/* Starts zeroed, and empty again after batch_clear(). */
struct batch {
	bool atomic;	/* no operation may sleep */
	unsigned int count;
	size_t written_size, read_size;
	struct tlsf_op ops[TLSF_BATCH_OPS_MAX];
	__u8 written[TLSF_BATCH_DATA_MAX];

	/* From batch_run(). */
	__s32 results[TLSF_BATCH_OPS_MAX];
	__u8 read[TLSF_BATCH_DATA_MAX];
};

/* Whether @ops more operations fit, which read @bytes in all and write as many. */
bool batch_has_room(const struct batch *batch, unsigned int ops, size_t bytes);

/* For a write, returns where the caller puts its bytes. */
void *batch_add(struct batch *batch, struct tlsf_op op);

/* Ends the program if the kernel refuses the batch as a whole. */
void batch_run(struct batch *batch, struct link *link, const char *arena);
void batch_clear(struct batch *batch);

#endif /* TLSFCTL_BATCH_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* An arena's blocks added up by class, region or owner, for netlink and debugfs. */
#ifndef TLSF_SNAPSHOT_H
#define TLSF_SNAPSHOT_H

#include <linux/list.h>

#include "arena/admin.h"

#define TLSF_EXTENT_STATES	(TLSF_EXTENT_GARBAGE + 1)

/* Longer symbols are cut short. */
#define TLSF_CALLER_LEN		128

enum tlsf_snapshot_kind {
	TLSF_SNAPSHOT_CLASSES,	/* smallest first */
	TLSF_SNAPSHOT_REGIONS,	/* in the walk's order */
	TLSF_SNAPSHOT_OWNERS,	/* most bytes first */
};

struct tlsf_usage {
	u64 bytes[TLSF_EXTENT_STATES];
	u64 blocks[TLSF_EXTENT_STATES];
};

struct tlsf_row {
	struct list_head node;
	unsigned long key;	/* the class's size, the region's index, or the caller */
	struct tlsf_usage usage;
	union {
		struct {
			u64 size;
			u64 largest;
			bool external;
		} region;
		struct {
			u64 requested;
			u64 oldest_ms;
			char caller[TLSF_CALLER_LEN];
		} owner;
	};
	u8 map[][TLSF_EXTENT_STATES];	/* each cell's percentage in each state, rounded up */
};

/* It does not refer to its arena. */
struct tlsf_snapshot {
	enum tlsf_snapshot_kind kind;
	unsigned int cells;	/* in each row's map */
	struct list_head rows;
};

/*
 * Only regions have a map, so @cells is 0 for the other kinds. Fails with
 * -EOPNOTSUPP for the owners of an arena that records none, -EUCLEAN, -EINTR or
 * -ENOMEM.
 */
struct tlsf_snapshot *tlsf_snapshot(struct tlsf_arena *arena, enum tlsf_snapshot_kind kind,
				    unsigned int cells);
void tlsf_snapshot_free(struct tlsf_snapshot *snapshot);

/* Writes the symbol at @caller to @name, or "unknown": never an address. */
const char *tlsf_caller_name(unsigned long caller, char name[TLSF_CALLER_LEN]);

#endif /* TLSF_SNAPSHOT_H */

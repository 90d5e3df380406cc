/* SPDX-License-Identifier: GPL-2.0 */
/* What an administrator may see of an arena, and change. All of it may sleep. */
#ifndef TLSF_INSPECT_H
#define TLSF_INSPECT_H

#include <linux/module.h>
#include <linux/tlsf.h>

#include "event.h"

struct tlsf_limits {
	size_t size;
	size_t max_size;	/* 0: fixed at size */
	size_t reserve;		/* 0: the default */
};

struct tlsf_arena_info {
	unsigned long id;
	const char *name;	/* both last as long as the caller's reference */
	const char *owner;
	struct tlsf_limits limits;
	unsigned int flags;
	int node;		/* NUMA_NO_NODE without TLSF_ARENA_NODE */
	unsigned int fail_every;
	bool destroyed;		/* but some of its blocks are still live */
	const char *corruption;	/* why it is frozen, or NULL */
	struct tlsf_event last_failure;
};

void tlsf_arena_ref(struct tlsf_arena *arena);
void tlsf_arena_unref(struct tlsf_arena *arena);

/*
 * A user who does not own the arena touches its blocks only between these two,
 * which hold off reset and destroy. Entering fails once it is destroyed.
 */
bool tlsf_arena_enter(struct tlsf_arena *arena);
void tlsf_arena_leave(struct tlsf_arena *arena);

const char *tlsf_arena_name(const struct tlsf_arena *arena);
void tlsf_arena_info(struct tlsf_arena *arena, struct tlsf_arena_info *info);

/* Takes effect in full, or returns -errno, sets *@why and changes nothing. */
int tlsf_arena_set_limits(struct tlsf_arena *arena, const struct tlsf_limits *limits,
			  const char **why);

enum tlsf_extent_state {
	TLSF_EXTENT_FREE,
	TLSF_EXTENT_USED,
	TLSF_EXTENT_CACHED,
	TLSF_EXTENT_GARBAGE,
};

/* One block, as a walk saw it. */
struct tlsf_extent {
	unsigned int region;	/* counts from 0, in the order of the walk */
	size_t region_size;
	bool region_given;	/* by tlsf_arena_add_region() */
	size_t offset;		/* in the region; it only rises */
	size_t size;		/* with the header */
	size_t class_size;	/* the least size in this size's class */
	enum tlsf_extent_state state;

	/* For the live blocks of a debug arena; otherwise 0. */
	unsigned long caller;
	size_t requested;
	unsigned long born;	/* in jiffies */
};

/*
 * Visits each block, while others go on allocating: a block that changes
 * meanwhile may be left out. @visit may sleep, but must not call into the
 * arena. Returns its first nonzero result, or -EUCLEAN if the arena is corrupt.
 */
int tlsf_arena_walk(struct tlsf_arena *arena,
		    int (*visit)(const struct tlsf_extent *extent, void *ctx), void *ctx);

#endif /* TLSF_INSPECT_H */

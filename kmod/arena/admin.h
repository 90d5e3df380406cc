/* SPDX-License-Identifier: GPL-2.0 */
/* All that control code may see of arenas, and change. These calls may sleep. */
#ifndef TLSF_ADMIN_H
#define TLSF_ADMIN_H

#include <linux/module.h>
#include <linux/notifier.h>
#include <linux/tlsf.h>

enum tlsf_ev {
	/* Raised in any context, and delivered by a worker, at a limited rate. */
	TLSF_EV_GROWN,	/* size: of the region */
	TLSF_EV_SHRUNK,	/* size: of the region */
	TLSF_EV_LOW,	/* size: bytes free; it cannot grow any more */
	TLSF_EV_EXHAUSTED,	/* size: of the request; reason; caller */
	TLSF_EV_MISUSE,	/* reason; caller */
	TLSF_EV_CORRUPT,	/* reason */
	TLSF_EV_NR_RAISED,

	/* Delivered within the call that causes them. */
	TLSF_EV_CREATED = TLSF_EV_NR_RAISED,
	TLSF_EV_DESTROYED,	/* size: bytes still live; the name is not yet free */
	/*
	 * A reset or destroy is starting, and nobody is inside
	 * tlsf_arena_enter(): listeners free the blocks that they hold.
	 */
	TLSF_EV_EVICT,
};

struct tlsf_event {
	struct tlsf_arena *arena;
	u64 time_ns;		/* CLOCK_MONOTONIC; 0 if it never happened */
	size_t size;
	const char *reason;	/* a constant string, or NULL */
	unsigned long caller;	/* a text address, or 0: show it only as a symbol */
	unsigned int missed;	/* earlier ones of this kind that were never delivered */
};

/*
 * Listeners get the type as their action and a struct tlsf_event as their
 * data. They may sleep, but must not create, reset or destroy an arena.
 */
void tlsf_event_listen(struct notifier_block *listener);
void tlsf_event_unlisten(struct notifier_block *listener);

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
	u64 limits_time_ns;	/* of the last tlsf_arena_set_limits(), or 0 */
	size_t max_capacity;	/* the ceiling, the external regions and the NMI reserve */
	size_t max_request;	/* no limits would let it serve a larger one */
	size_t reserve_now;	/* the reserve in force */
	size_t nmi_reserve;
	bool pool;		/* every size, in each view, is of the memory that it manages */
	size_t granule;		/* a pool's, or 0 */
	bool external_only;	/* it takes no memory but its driver's, and has no limits to set */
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
	bool region_external;	/* from tlsf_arena_add_region() */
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

/* Why tlsf_arena_create() would refuse these with -EINVAL, or NULL. */
const char *tlsf_name_error(const char *name);
const char *tlsf_limits_error(const struct tlsf_limits *limits);
const char *tlsf_config_error(const struct tlsf_arena_config *config);

/*
 * Both return NULL or a reference, for tlsf_arena_unref(). It keeps the calls
 * above, and stats, verify and trim, safe to call even after a destroy.
 * tlsf_arena_next() gives the arena with the lowest id from *@id up, and sets
 * *@id to it. It alone also finds destroyed arenas that still have live blocks.
 */
struct tlsf_arena *tlsf_arena_find(const char *name);
struct tlsf_arena *tlsf_arena_next(unsigned long *id);

/* The body holds a reference, which it must drop if it leaves the loop early. */
#define tlsf_for_each_arena(arena, id) \
	for ((id) = 0; ((arena) = tlsf_arena_next(&(id))); tlsf_arena_unref(arena), (id)++)

/* Never 0. It changes whenever an arena appears or disappears. */
unsigned int tlsf_registry_generation(void);

/* What the ``metadata`` of an arena can come to, with every CPU using it. */
size_t tlsf_max_metadata(const struct tlsf_limits *limits, unsigned int flags);

/* The bytes of RAM that the kernel's own allocations can use. */
size_t tlsf_kernel_ram(void);

/* Applies the administrator's settings to @config, keeping it valid. Returns a fail-every. */
typedef unsigned int (*tlsf_override_fn)(struct tlsf_arena_config *config);

int tlsf_arenas_init(tlsf_override_fn override);
void tlsf_arenas_exit(void);

#endif /* TLSF_ADMIN_H */

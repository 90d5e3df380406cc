/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * The generic netlink family that controls TLSF arenas. tlsf.yaml specifies
 * the same protocol for tools.
 *
 * The family exists in the initial network namespace only, and every request
 * and the event group need CAP_SYS_ADMIN in the initial user namespace. A
 * refusal carries an extended-ack message: in NLMSG_ERROR or, for a dump, in
 * either that or NLMSG_DONE.
 */
#ifndef _UAPI_LINUX_TLSF_NETLINK_H
#define _UAPI_LINUX_TLSF_NETLINK_H

#include <linux/types.h>

#define TLSF_FAMILY_NAME	"tlsf"
#define TLSF_FAMILY_VERSION	1
#define TLSF_MCGRP_EVENTS	"events"

#define TLSF_NAME_MAX		63	/* without the terminator */
#define TLSF_ARENAS_MAX		2048	/* that netlink has created, at one time */
#define TLSF_ARENA_CHARGE	32768	/* the least that the metadata of each is charged */
#define TLSF_HANDLES_MAX	4194304	/* handles are below this */
#define TLSF_REFS_MAX		255	/* to one block */
#define TLSF_BLOCK_MAX		1073741824	/* bytes; no arena serves more */
#define TLSF_ALIGN_SHIFT_MAX	30
#define TLSF_BATCH_OPS_MAX	1024
#define TLSF_BATCH_DATA_MAX	32768	/* bytes written by one batch; and bytes read */
#define TLSF_MAP_CELLS_MAX	512	/* for each region */

/*
 * "Arena" below stands for one of TLSF_A_NAME and TLSF_A_ID, of an arena or a
 * pool; an unknown one gives ENOENT. Attributes in brackets are optional. A reply
 * has the command of its request.
 *
 * ARENA_GET	do: arena. Or dump, which sets NLM_F_DUMP_INTR if arenas came or
 *		went meanwhile. The reply is an arena's description: ID, NAME,
 *		MODULE, SIZE, MAX_SIZE, RESERVE, FLAGS, FAIL_EVERY, STATS,
 *		MAX_CAPACITY, MAX_REQUEST, RESERVE_NOW, [NMI_RESERVE], [NODE],
 *		[MANAGED], [EXTERNAL_ONLY], [LIMITS_TIME], [DESTROYED],
 *		[CORRUPTION], [LAST_FAILURE], and for a pool POOL and GRANULE.
 * ARENA_NEW	NAME, SIZE, [MAX_SIZE], [RESERVE], [FLAGS], [TRANSIENT]. EEXIST,
 *		EINVAL, ENOMEM, or EDQUOT past a limit of QUOTA_GET.
 * ARENA_SET	arena, [SIZE], [MAX_SIZE], [RESERVE], [FAIL_EVERY]. All or nothing.
 *		EPERM for the limits of an EXTERNAL_ONLY arena.
 * ARENA_DEL	arena. EPERM unless it is MANAGED, EBUSY while it has handles.
 * ARENA_VERIFY	arena. EUCLEAN if corrupt: ARENA_GET then has the report.
 * ARENA_TRIM	arena. The reply has TRIMMED.
 * CLASS_GET	dump: arena. A message of TLSF_A_CLASS_* for each size class that
 *		has blocks, smallest first.
 * REGION_GET	dump: arena, [CELLS]. A message of TLSF_A_REGION_* for each region.
 * OWNER_GET	dump: arena. A message of TLSF_A_OWNER_* for each caller that has
 *		live blocks, most bytes first. EOPNOTSUPP without TLSF_FLAG_DEBUG.
 * QUOTA_GET	do. The reply has TLSF_A_QUOTA_*.
 * BATCH	arena, OPS, [DATA], [ATOMIC]. The reply has RESULTS and, after reads,
 *		DATA. EPERM unless the arena has TLSF_FLAG_USER, which no pool has.
 *		See struct tlsf_op.
 * EVENT	Sent to the event group: EVENT, INCIDENT and the arena's
 *		description. A listener that fell behind gets ENOBUFS from recv().
 */
enum {
	TLSF_CMD_ARENA_GET = 1,
	TLSF_CMD_ARENA_NEW,
	TLSF_CMD_ARENA_SET,
	TLSF_CMD_ARENA_DEL,
	TLSF_CMD_ARENA_VERIFY,
	TLSF_CMD_ARENA_TRIM,
	TLSF_CMD_CLASS_GET,
	TLSF_CMD_REGION_GET,
	TLSF_CMD_OWNER_GET,
	TLSF_CMD_QUOTA_GET,
	TLSF_CMD_BATCH,
	TLSF_CMD_EVENT,

	__TLSF_CMD_MAX,
	TLSF_CMD_MAX = (__TLSF_CMD_MAX - 1)
};

enum {
	TLSF_A_PAD = 1,
	TLSF_A_ID,		/* u32; the only way to name a DESTROYED arena */
	TLSF_A_NAME,		/* string */
	TLSF_A_MODULE,		/* string: the module that created it */
	TLSF_A_SIZE,		/* u64: the floor */
	TLSF_A_MAX_SIZE,	/* u64: the ceiling; 0: fixed at SIZE */
	TLSF_A_RESERVE,		/* u64; 0: the default */
	TLSF_A_FLAGS,		/* u32: enum tlsf_flag */
	TLSF_A_NODE,		/* u32 */
	TLSF_A_FAIL_EVERY,	/* u32: every Nth request fails; 0: none does */
	TLSF_A_MANAGED,		/* flag: netlink created it, and may delete it */
	TLSF_A_TRANSIENT,	/* flag: delete it when the creating socket closes */
	TLSF_A_DESTROYED,	/* flag: destroyed, but some blocks are still live */
	TLSF_A_CORRUPTION,	/* string: why it is frozen */
	TLSF_A_STATS,		/* nest: TLSF_A_STAT_* */
	TLSF_A_LAST_FAILURE,	/* nest: TLSF_A_INCIDENT_* */
	TLSF_A_EVENT,		/* u32: enum tlsf_event_type */
	TLSF_A_INCIDENT,	/* nest: TLSF_A_INCIDENT_* */
	TLSF_A_TRIMMED,		/* u64: bytes given back */
	TLSF_A_CELLS,		/* u32: draw each region's map in this many cells */
	TLSF_A_OPS,		/* binary: struct tlsf_op[] */
	TLSF_A_DATA,		/* binary */
	TLSF_A_RESULTS,		/* binary: __s32[], one for each operation */

	TLSF_A_CLASS_SIZE,	/* u64: of the smallest block that belongs to it */
	TLSF_A_CLASS_USAGE,	/* nest: TLSF_A_USAGE_* */

	TLSF_A_REGION_INDEX,	/* u32: counts from 0 */
	TLSF_A_REGION_SIZE,	/* u64 */
	TLSF_A_REGION_GIVEN,	/* flag: the owner's memory, not the arena's own pages */
	TLSF_A_REGION_LARGEST,	/* u64: its largest free block, with the header */
	TLSF_A_REGION_USAGE,	/* nest: TLSF_A_USAGE_* */
	TLSF_A_REGION_MAP,	/* binary: struct tlsf_cell[CELLS], if CELLS was given */

	TLSF_A_OWNER_CALLER,	/* string: a symbol, or "unknown" */
	TLSF_A_OWNER_BYTES,	/* u64: as requested */
	TLSF_A_OWNER_BLOCKS,	/* u64 */
	TLSF_A_OWNER_OLDEST_MS,	/* u64: the age of its oldest block */

	TLSF_A_ATOMIC,		/* flag: run the batch with GFP_ATOMIC and preemption off */

	TLSF_A_MAX_CAPACITY,	/* u64: the ceiling, its module's regions and NMI_RESERVE */
	TLSF_A_MAX_REQUEST,	/* u64: no limits would let it serve a larger request */
	TLSF_A_RESERVE_NOW,	/* u64: the reserve in force */
	TLSF_A_NMI_RESERVE,	/* u64: set aside for NMI handlers; left out if 0 */
	TLSF_A_EXTERNAL_ONLY,	/* flag: only its module adds memory, so it has no limits to set */
	TLSF_A_LIMITS_TIME,	/* u64: CLOCK_MONOTONIC, in ns, when ARENA_SET last changed them */
	TLSF_A_POOL,		/* flag: a pool, whose sizes count the bytes that it manages */
	TLSF_A_GRANULE,		/* u64: the unit that a pool allocates in */

	__TLSF_A_MAX,
	TLSF_A_MAX = (__TLSF_A_MAX - 1)
};

/* ARENA_NEW takes STRICT, ZERO and DEBUG, and adds USER. */
enum tlsf_flag {
	TLSF_FLAG_STRICT = 1,
	TLSF_FLAG_ZERO = 2,
	TLSF_FLAG_DMA = 4,
	TLSF_FLAG_NODE = 8,
	TLSF_FLAG_USER = 16,
	TLSF_FLAG_DEBUG = 32,
};

/*
 * An arena's stats, as X(attribute, name, unit). Each is a u64 whose unit is
 * BYTES or COUNT. The order gives the attribute numbers: add only at the end.
 */
#define TLSF_STATS(X)					\
	X(CAPACITY, capacity, BYTES)			\
	X(PEAK_CAPACITY, peak_capacity, BYTES)		\
	X(USED, used, BYTES)				\
	X(PEAK_USED, peak_used, BYTES)			\
	X(FREE, free, BYTES)				\
	X(CACHED, cached, BYTES)			\
	X(GARBAGE, garbage, BYTES)			\
	X(OVERHEAD, overhead, BYTES)			\
	X(LARGEST, largest, BYTES)			\
	X(ALLOCS, allocs, COUNT)			\
	X(FREES, frees, COUNT)				\
	X(FAILURES, failures, COUNT)			\
	X(MISUSES, misuses, COUNT)			\
	X(GROWS, grows, COUNT)				\
	X(SHRINKS, shrinks, COUNT)			\
	X(REGIONS, regions, COUNT)			\
	X(PROMOTED, promoted, COUNT)			\
	X(LOCKS, locks, COUNT)				\
	X(FAILED_FULL, failed_full, COUNT)		\
	X(FAILED_FRAGMENTED, failed_fragmented, COUNT)	\
	X(FAILED_GARBAGE, failed_garbage, COUNT)	\
	X(FAILED_RESERVE, failed_reserve, COUNT)	\
	X(FAILED_CONTENDED, failed_contended, COUNT)	\
	X(FAILED_INJECTED, failed_injected, COUNT)	\
	X(METADATA, metadata, BYTES)

#define __TLSF_A_STAT(attribute, ...) TLSF_A_STAT_##attribute,

enum {
	TLSF_A_STAT_PAD = 1,
	TLSF_STATS(__TLSF_A_STAT)

	__TLSF_A_STAT_MAX,
	TLSF_A_STAT_MAX = (__TLSF_A_STAT_MAX - 1)
};

/* Each comment says what the incident's SIZE is. */
enum tlsf_event_type {
	TLSF_EVENT_CREATED,
	TLSF_EVENT_DESTROYED,	/* bytes still live */
	TLSF_EVENT_GROWN,	/* the new region */
	TLSF_EVENT_SHRUNK,	/* the region given back */
	TLSF_EVENT_LOW,		/* bytes free, in an arena that cannot grow */
	TLSF_EVENT_EXHAUSTED,	/* the request that failed */
	TLSF_EVENT_MISUSE,
	TLSF_EVENT_CORRUPT,
};

/* All but TIME are left out when they are zero or unknown. */
enum {
	TLSF_A_INCIDENT_PAD = 1,
	TLSF_A_INCIDENT_TIME,	/* u64: CLOCK_MONOTONIC, in nanoseconds */
	TLSF_A_INCIDENT_SIZE,	/* u64 */
	TLSF_A_INCIDENT_REASON,	/* string */
	TLSF_A_INCIDENT_CALLER,	/* string: a symbol, or "unknown" */
	TLSF_A_INCIDENT_MISSED,	/* u32: earlier ones of this type, dropped to limit the rate */

	__TLSF_A_INCIDENT_MAX,
	TLSF_A_INCIDENT_MAX = (__TLSF_A_INCIDENT_MAX - 1)
};

/* Blocks in each state, and their bytes with headers. All are u64. */
enum {
	TLSF_A_USAGE_PAD = 1,
	TLSF_A_USAGE_FREE,
	TLSF_A_USAGE_FREE_BLOCKS,
	TLSF_A_USAGE_USED,
	TLSF_A_USAGE_USED_BLOCKS,
	TLSF_A_USAGE_CACHED,
	TLSF_A_USAGE_CACHED_BLOCKS,
	TLSF_A_USAGE_GARBAGE,
	TLSF_A_USAGE_GARBAGE_BLOCKS,

	__TLSF_A_USAGE_MAX,
	TLSF_A_USAGE_MAX = (__TLSF_A_USAGE_MAX - 1)
};

/* One of a region's equal parts: the percentage of it in each state, rounded up. */
struct tlsf_cell {
	__u8 free;
	__u8 used;
	__u8 cached;
	__u8 garbage;
};

/*
 * What all clients together hold, and may. The bytes are the ceiling of each
 * MANAGED arena and the most that its metadata can take, blocks in other arenas,
 * and 4 KiB for each run of 256 handles that a socket has touched.
 */
enum {
	TLSF_A_QUOTA_PAD = 1,
	TLSF_A_QUOTA_ARENAS,	/* u32: at most TLSF_ARENAS_MAX */
	TLSF_A_QUOTA_BYTES,	/* u64 */
	TLSF_A_QUOTA_MAX_BYTES,	/* u64: half of the memory that the kernel can use */

	__TLSF_A_QUOTA_MAX,
	TLSF_A_QUOTA_MAX = (__TLSF_A_QUOTA_MAX - 1)
};

enum tlsf_op_code {
	TLSF_OP_ALLOC = 1,	/* size, align_shift; the block is cleared */
	TLSF_OP_REALLOC,	/* size; keeps the alignment, and clears the bytes added */
	TLSF_OP_FREE,
	TLSF_OP_READ,		/* size, offset: appends to the reply's DATA */
	TLSF_OP_WRITE,		/* size, offset: takes the next bytes of the request's DATA */
	TLSF_OP_GET,		/* its result is the new count of references */
	TLSF_OP_PUT,		/* likewise; at 0 the block is freed */
};

/**
 * struct tlsf_op - one operation of a batch
 * @code: An &enum tlsf_op_code.
 * @align_shift: Aligns the block to 1 << @align_shift.
 * @reserved: Zero, as is every field that @code does not use.
 * @handle: The client's own number for the block. Each socket has a separate
 *	set of handles for each arena.
 * @size: Bytes.
 * @offset: Where in the block.
 *
 * A malformed batch is refused whole, with EINVAL: an unknown code, a field out
 * of range, an allocation of size 0, or DATA that is not exactly what the writes
 * take. Otherwise each operation runs, in order, and has a result, which is 0
 * unless said above, or a negated errno:
 *
 *	EBADF	no block has this handle; a reset or destroy voids them all
 *	EEXIST	ALLOC: a block has this handle already
 *	ENOMEM	the arena could not serve it; a reallocated block is as before
 *	EDQUOT	it would pass TLSF_A_QUOTA_MAX_BYTES
 *	ERANGE	READ, WRITE: past the block's size
 *	EBUSY	FREE, REALLOC: the block has more than one reference
 *	EMLINK	GET: the block has TLSF_REFS_MAX references
 *	EINTR	the client is being killed
 *
 * The acknowledgment then has error 0, and a message for the first failure. A
 * failed read gives zeros and a failed write skips its bytes, so places in DATA
 * depend on the request alone. Closing the socket frees all its blocks.
 */
struct tlsf_op {
	__u8 code;
	__u8 align_shift;
	__u16 reserved;
	__u32 handle;
	__u32 size;
	__u32 offset;
};

#endif /* _UAPI_LINUX_TLSF_NETLINK_H */

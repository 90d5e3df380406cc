// SPDX-License-Identifier: GPL-2.0
/* Replies, dumps and events that describe an arena, or the rows of a snapshot of it. */
#include "control/snapshot.h"
#include "netlink.h"

static_assert(TLSF_NAME_MAX == TLSF_ARENA_NAME_MAX && TLSF_BLOCK_MAX == TLSF_MAX_ALLOC);
static_assert(TLSF_FLAG_STRICT == TLSF_ARENA_STRICT && TLSF_FLAG_ZERO == TLSF_ARENA_ZERO &&
	      TLSF_FLAG_DMA == TLSF_ARENA_DMA && TLSF_FLAG_NODE == TLSF_ARENA_NODE &&
	      TLSF_FLAG_USER == TLSF_ARENA_USER && TLSF_FLAG_DEBUG == TLSF_ARENA_DEBUG);

#define STAT_OFFSET(attribute, name, ...) offsetof(struct tlsf_stats, name),

static const u16 stat_offsets[] = { TLSF_STATS(STAT_OFFSET) };

static_assert(ARRAY_SIZE(stat_offsets) * sizeof(u64) == sizeof(struct tlsf_stats),
	      "TLSF_STATS() must list every field");

static int put_stats(struct sk_buff *skb, struct tlsf_arena *arena)
{
	struct nlattr *nest = nla_nest_start(skb, TLSF_A_STATS);
	struct tlsf_stats stats;

	if (!nest)
		return -EMSGSIZE;
	tlsf_arena_stats(arena, &stats);
	for (int i = 0; i < ARRAY_SIZE(stat_offsets); i++)
		if (nla_put_64bit(skb, TLSF_A_STAT_PAD + 1 + i, sizeof(u64),
				  (void *)&stats + stat_offsets[i], TLSF_A_STAT_PAD))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_incident(struct sk_buff *skb, int attr, const struct tlsf_event *event)
{
	struct nlattr *nest = nla_nest_start(skb, attr);
	/* A failure always had a caller, even if its module has gone since. */
	bool has_caller = event->caller || attr == TLSF_A_LAST_FAILURE;
	char caller[TLSF_CALLER_LEN];

	if (!nest ||
	    nla_put_u64_64bit(skb, TLSF_A_INCIDENT_TIME, event->time_ns, TLSF_A_INCIDENT_PAD) ||
	    (event->size &&
	     nla_put_u64_64bit(skb, TLSF_A_INCIDENT_SIZE, event->size, TLSF_A_INCIDENT_PAD)) ||
	    (event->reason && nla_put_string(skb, TLSF_A_INCIDENT_REASON, event->reason)) ||
	    (has_caller && nla_put_string(skb, TLSF_A_INCIDENT_CALLER,
					  tlsf_caller_name(event->caller, caller))) ||
	    (event->missed && nla_put_u32(skb, TLSF_A_INCIDENT_MISSED, event->missed)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_config(struct sk_buff *skb, const struct tlsf_arena_info *info)
{
	if (nla_put_u32(skb, TLSF_A_ID, info->id) ||
	    nla_put_string(skb, TLSF_A_NAME, info->name) ||
	    nla_put_string(skb, TLSF_A_MODULE, info->owner) ||
	    nla_put_u64_64bit(skb, TLSF_A_SIZE, info->limits.size, TLSF_A_PAD) ||
	    nla_put_u64_64bit(skb, TLSF_A_MAX_SIZE, info->limits.max_size, TLSF_A_PAD) ||
	    nla_put_u64_64bit(skb, TLSF_A_RESERVE, info->limits.reserve, TLSF_A_PAD) ||
	    nla_put_u32(skb, TLSF_A_FLAGS, info->flags) ||
	    nla_put_u32(skb, TLSF_A_FAIL_EVERY, info->fail_every) ||
	    (info->nmi_reserve &&
	     nla_put_u64_64bit(skb, TLSF_A_NMI_RESERVE, info->nmi_reserve, TLSF_A_PAD)) ||
	    (info->node != NUMA_NO_NODE && nla_put_u32(skb, TLSF_A_NODE, info->node)) ||
	    (info->pool && (nla_put_flag(skb, TLSF_A_POOL) ||
			    nla_put_u64_64bit(skb, TLSF_A_GRANULE, info->granule, TLSF_A_PAD))) ||
	    (tlsf_nl_is_managed(info) && nla_put_flag(skb, TLSF_A_MANAGED)))
		return -EMSGSIZE;
	return 0;
}

/* What the limits come to, for a client that has to say whether a change would help. */
static int put_bounds(struct sk_buff *skb, const struct tlsf_arena_info *info)
{
	if (nla_put_u64_64bit(skb, TLSF_A_MAX_CAPACITY, info->max_capacity, TLSF_A_PAD) ||
	    nla_put_u64_64bit(skb, TLSF_A_MAX_REQUEST, info->max_request, TLSF_A_PAD) ||
	    nla_put_u64_64bit(skb, TLSF_A_RESERVE_NOW, info->reserve_now, TLSF_A_PAD) ||
	    (info->external_only && nla_put_flag(skb, TLSF_A_EXTERNAL_ONLY)) ||
	    (info->limits_time_ns &&
	     nla_put_u64_64bit(skb, TLSF_A_LIMITS_TIME, info->limits_time_ns, TLSF_A_PAD)))
		return -EMSGSIZE;
	return 0;
}

static int put_arena(struct sk_buff *skb, void *arena)
{
	struct tlsf_arena_info info;

	tlsf_arena_info(arena, &info);
	if (put_config(skb, &info) || put_bounds(skb, &info) ||
	    (info.destroyed && nla_put_flag(skb, TLSF_A_DESTROYED)) ||
	    (info.corruption && nla_put_string(skb, TLSF_A_CORRUPTION, info.corruption)) ||
	    (info.last_failure.time_ns &&
	     put_incident(skb, TLSF_A_LAST_FAILURE, &info.last_failure)))
		return -EMSGSIZE;
	return put_stats(skb, arena);
}

int tlsf_nl_arena_get(struct sk_buff *request, struct genl_info *info)
{
	return tlsf_nl_reply(info, GENLMSG_DEFAULT_SIZE, put_arena, tlsf_nl_arena(info));
}

/* Adds one message to a page of a dump, or returns -EMSGSIZE and adds nothing. */
static int dump_one(struct sk_buff *skb, struct netlink_callback *cb,
		    int (*fill)(struct sk_buff *skb, void *ctx), void *ctx)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);
	void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
				   &tlsf_nl_family, NLM_F_MULTI, request->cmd);

	if (!header || fill(skb, ctx)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genl_dump_check_consistent(cb, header);
	genlmsg_end(skb, header);
	return 0;
}

int tlsf_nl_arena_dump_start(struct netlink_callback *cb)
{
	int err = tlsf_nl_check_privilege(cb->skb, cb->extack);

	if (!err && nlmsg_attrlen(cb->nlh, GENL_HDRLEN))
		return tlsf_nl_error(cb->extack, -EINVAL, "a dump of arenas takes no attributes");
	return err;
}

int tlsf_nl_arena_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	unsigned long *id = (unsigned long *)cb->ctx;
	struct tlsf_arena *arena;
	int err;

	/* See TLSF_DUMP_START(). */
	err = *id ? 0 : tlsf_nl_arena_dump_start(cb);
	if (err)
		return err;

	cb->seq = tlsf_registry_generation();
	for (; (arena = tlsf_arena_next(id)); ++*id) {
		err = dump_one(skb, cb, put_arena, arena);
		tlsf_arena_unref(arena);
		if (err)
			return skb->len ?: err;
	}
	/* NLMSG_DONE then reports a change during the last page too. */
	cb->seq = tlsf_registry_generation();
	return 0;
}

static const u8 event_types[] = {
	[TLSF_EV_CREATED] = TLSF_EVENT_CREATED,
	[TLSF_EV_DESTROYED] = TLSF_EVENT_DESTROYED,
	[TLSF_EV_GROWN] = TLSF_EVENT_GROWN,
	[TLSF_EV_SHRUNK] = TLSF_EVENT_SHRUNK,
	[TLSF_EV_LOW] = TLSF_EVENT_LOW,
	[TLSF_EV_EXHAUSTED] = TLSF_EVENT_EXHAUSTED,
	[TLSF_EV_MISUSE] = TLSF_EVENT_MISUSE,
	[TLSF_EV_CORRUPT] = TLSF_EVENT_CORRUPT,
};

static int put_event(struct sk_buff *skb, enum tlsf_ev type, const struct tlsf_event *event)
{
	void *header = genlmsg_put(skb, 0, 0, &tlsf_nl_family, 0, TLSF_CMD_EVENT);

	if (!header || nla_put_u32(skb, TLSF_A_EVENT, event_types[type]) ||
	    put_incident(skb, TLSF_A_INCIDENT, event) || put_arena(skb, event->arena))
		return -EMSGSIZE;
	genlmsg_end(skb, header);
	return 0;
}

void tlsf_nl_notify(enum tlsf_ev type, const struct tlsf_event *event)
{
	struct sk_buff *skb;

	if (!genl_has_listeners(&tlsf_nl_family, &init_net, 0))
		return;

	skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL | __GFP_NOWARN);
	if (skb && !put_event(skb, type, event)) {
		genlmsg_multicast(&tlsf_nl_family, skb, 0, 0, GFP_KERNEL);
		return;
	}
	/* Tell listeners of the loss as an overflow of their socket would. */
	nlmsg_free(skb);
	genl_set_err(&tlsf_nl_family, &init_net, 0, 0, -ENOBUFS);
}

struct cursor {
	struct tlsf_snapshot *snapshot;
	struct tlsf_row *row;	/* the next to send */
};

static_assert(sizeof(struct cursor) <= sizeof_field(struct netlink_callback, ctx));

static struct cursor *dump_cursor(struct netlink_callback *cb)
{
	return (struct cursor *)cb->ctx;
}

static int put_usage(struct sk_buff *skb, int type, const struct tlsf_usage *usage)
{
	static const struct { u8 bytes, blocks; } types[TLSF_EXTENT_STATES] = {
		[TLSF_EXTENT_FREE] = { TLSF_A_USAGE_FREE, TLSF_A_USAGE_FREE_BLOCKS },
		[TLSF_EXTENT_USED] = { TLSF_A_USAGE_USED, TLSF_A_USAGE_USED_BLOCKS },
		[TLSF_EXTENT_CACHED] = { TLSF_A_USAGE_CACHED, TLSF_A_USAGE_CACHED_BLOCKS },
		[TLSF_EXTENT_GARBAGE] = { TLSF_A_USAGE_GARBAGE, TLSF_A_USAGE_GARBAGE_BLOCKS },
	};
	struct nlattr *nest = nla_nest_start(skb, type);

	if (!nest)
		return -EMSGSIZE;
	for (int i = 0; i < TLSF_EXTENT_STATES; i++)
		if (nla_put_u64_64bit(skb, types[i].bytes, usage->bytes[i], TLSF_A_USAGE_PAD) ||
		    nla_put_u64_64bit(skb, types[i].blocks, usage->blocks[i], TLSF_A_USAGE_PAD))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_class(struct sk_buff *skb, const struct tlsf_row *row)
{
	if (nla_put_u64_64bit(skb, TLSF_A_CLASS_SIZE, row->key, TLSF_A_PAD))
		return -EMSGSIZE;
	return put_usage(skb, TLSF_A_CLASS_USAGE, &row->usage);
}

static_assert(sizeof(struct tlsf_cell) == TLSF_EXTENT_STATES &&
	      offsetof(struct tlsf_cell, used) == TLSF_EXTENT_USED &&
	      offsetof(struct tlsf_cell, cached) == TLSF_EXTENT_CACHED &&
	      offsetof(struct tlsf_cell, garbage) == TLSF_EXTENT_GARBAGE);

static int put_region(struct sk_buff *skb, const struct tlsf_row *row, unsigned int cells)
{
	if (nla_put_u32(skb, TLSF_A_REGION_INDEX, row->key) ||
	    nla_put_u64_64bit(skb, TLSF_A_REGION_SIZE, row->region.size, TLSF_A_PAD) ||
	    nla_put_u64_64bit(skb, TLSF_A_REGION_LARGEST, row->region.largest, TLSF_A_PAD) ||
	    (row->region.external && nla_put_flag(skb, TLSF_A_REGION_GIVEN)) ||
	    (cells && nla_put(skb, TLSF_A_REGION_MAP, flex_array_size(row, map, cells), row->map)))
		return -EMSGSIZE;
	return put_usage(skb, TLSF_A_REGION_USAGE, &row->usage);
}

static int put_owner(struct sk_buff *skb, const struct tlsf_row *row)
{
	if (nla_put_string(skb, TLSF_A_OWNER_CALLER, row->owner.caller) ||
	    nla_put_u64_64bit(skb, TLSF_A_OWNER_BYTES, row->owner.requested, TLSF_A_PAD) ||
	    nla_put_u64_64bit(skb, TLSF_A_OWNER_BLOCKS, row->usage.blocks[TLSF_EXTENT_USED],
			      TLSF_A_PAD) ||
	    nla_put_u64_64bit(skb, TLSF_A_OWNER_OLDEST_MS, row->owner.oldest_ms, TLSF_A_PAD))
		return -EMSGSIZE;
	return 0;
}

static int put_row(struct sk_buff *skb, void *ctx)
{
	const struct cursor *cursor = ctx;

	switch (cursor->snapshot->kind) {
	case TLSF_SNAPSHOT_REGIONS:
		return put_region(skb, cursor->row, cursor->snapshot->cells);
	case TLSF_SNAPSHOT_OWNERS:
		return put_owner(skb, cursor->row);
	default:
		return put_class(skb, cursor->row);
	}
}

static int snapshot_error(struct netlink_ext_ack *extack, int err)
{
	switch (err) {
	case -EOPNOTSUPP:
		return tlsf_nl_error(extack, err, "only debug arenas record their owners");
	case -EUCLEAN:
		return tlsf_nl_error(extack, err, "the arena is corrupt, and cannot be walked");
	case -ENOMEM:
		return tlsf_nl_no_memory(extack);
	default:
		return tlsf_nl_error(extack, err, "the walk was interrupted");
	}
}

static struct tlsf_snapshot *snapshot_for(struct netlink_callback *cb, struct tlsf_arena *arena)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);
	const struct nlattr *cells;

	if (request->cmd == TLSF_CMD_CLASS_GET)
		return tlsf_snapshot(arena, TLSF_SNAPSHOT_CLASSES, 0);
	if (request->cmd == TLSF_CMD_OWNER_GET)
		return tlsf_snapshot(arena, TLSF_SNAPSHOT_OWNERS, 0);
	cells = genl_info_dump(cb)->attrs[TLSF_A_CELLS];
	return tlsf_snapshot(arena, TLSF_SNAPSHOT_REGIONS, cells ? nla_get_u32(cells) : 0);
}

int tlsf_nl_rows_start(struct netlink_callback *cb)
{
	struct tlsf_snapshot *snapshot;
	struct tlsf_arena *arena;
	int err;

	err = tlsf_nl_check_privilege(cb->skb, cb->extack);
	if (err)
		return err;
	arena = tlsf_nl_find_arena(genl_info_dump(cb)->attrs, cb->extack);
	if (IS_ERR(arena))
		return PTR_ERR(arena);

	snapshot = snapshot_for(cb, arena);
	tlsf_arena_unref(arena);
	if (IS_ERR(snapshot))
		return snapshot_error(cb->extack, PTR_ERR(snapshot));
	dump_cursor(cb)->snapshot = snapshot;
	dump_cursor(cb)->row = list_first_entry(&snapshot->rows, struct tlsf_row, node);
	return 0;
}

int tlsf_nl_rows_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct cursor *cursor = dump_cursor(cb);
	int err;

	/* See TLSF_DUMP_START(). */
	err = cursor->snapshot ? 0 : tlsf_nl_rows_start(cb);
	if (err)
		return err;

	list_for_each_entry_from(cursor->row, &cursor->snapshot->rows, node)
		if (dump_one(skb, cb, put_row, cursor))
			return skb->len ?: -EMSGSIZE;
	return 0;
}

int tlsf_nl_rows_done(struct netlink_callback *cb)
{
	tlsf_snapshot_free(dump_cursor(cb)->snapshot);
	return 0;
}

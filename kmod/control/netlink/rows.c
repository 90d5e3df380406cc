// SPDX-License-Identifier: GPL-2.0
/* Dumps of classes, regions and owners: one survey, sent a row to a message. */
#include "commands.h"
#include "arena/admin.h"
#include "control/snapshot.h"

struct cursor {
	struct tlsf_snapshot *survey;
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

static int put_region(struct sk_buff *skb, const struct tlsf_row *row, unsigned int cells)
{
	if (nla_put_u32(skb, TLSF_A_REGION_INDEX, row->key) ||
	    nla_put_u64_64bit(skb, TLSF_A_REGION_SIZE, row->region.size, TLSF_A_PAD) ||
	    nla_put_u64_64bit(skb, TLSF_A_REGION_LARGEST, row->region.largest, TLSF_A_PAD) ||
	    (row->region.given && nla_put_flag(skb, TLSF_A_REGION_GIVEN)) ||
	    (cells && nla_put(skb, TLSF_A_REGION_MAP, flex_array_size(row, map, cells), row->map)))
		return -EMSGSIZE;
	return put_usage(skb, TLSF_A_REGION_USAGE, &row->usage);
}

static int put_owner(struct sk_buff *skb, const struct tlsf_row *row)
{
	char caller[TLSF_CALLER_LEN];

	if (nla_put_string(skb, TLSF_A_OWNER_CALLER, tlsf_caller_name(row->key, caller)) ||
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

	switch (cursor->survey->kind) {
	case TLSF_SNAPSHOT_REGIONS:
		return put_region(skb, cursor->row, cursor->survey->cells);
	case TLSF_SNAPSHOT_OWNERS:
		return put_owner(skb, cursor->row);
	default:
		return put_class(skb, cursor->row);
	}
}

static int refuse_survey(struct netlink_ext_ack *extack, int err)
{
	switch (err) {
	case -EOPNOTSUPP:
		return tlsf_nl_refuse(extack, err, "only debug arenas record their owners");
	case -EUCLEAN:
		return tlsf_nl_refuse(extack, err, "the arena is corrupt, and cannot be walked");
	case -ENOMEM:
		return tlsf_nl_no_memory(extack);
	default:
		return tlsf_nl_refuse(extack, err, "the walk was interrupted");
	}
}

static struct tlsf_snapshot *survey_for(struct netlink_callback *cb, struct tlsf_arena *arena)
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
	struct tlsf_snapshot *survey;
	struct tlsf_arena *arena;
	int err;

	err = tlsf_nl_check_privilege(cb->skb, cb->extack);
	if (err)
		return err;
	arena = tlsf_nl_find_arena(genl_info_dump(cb)->attrs, cb->extack);
	if (IS_ERR(arena))
		return PTR_ERR(arena);

	survey = survey_for(cb, arena);
	tlsf_arena_unref(arena);
	if (IS_ERR(survey))
		return refuse_survey(cb->extack, PTR_ERR(survey));
	dump_cursor(cb)->survey = survey;
	dump_cursor(cb)->row = list_first_entry(&survey->rows, struct tlsf_row, node);
	return 0;
}

int tlsf_nl_rows_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct cursor *cursor = dump_cursor(cb);
	int err;

	/* See TLSF_DUMP_START(). */
	err = cursor->survey ? 0 : tlsf_nl_rows_start(cb);
	if (err)
		return err;

	list_for_each_entry_from(cursor->row, &cursor->survey->rows, node)
		if (tlsf_nl_dump_one(skb, cb, put_row, cursor))
			return skb->len ?: -EMSGSIZE;
	return 0;
}

int tlsf_nl_rows_done(struct netlink_callback *cb)
{
	tlsf_snapshot_free(dump_cursor(cb)->survey);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* An arena's description, which a reply, a dump and an event all carry. */
#include "commands.h"
#include "arena/admin.h"
#include "control/snapshot.h"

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

static int put_incident(struct sk_buff *skb, int type, const struct tlsf_event *event)
{
	struct nlattr *nest = nla_nest_start(skb, type);
	char caller[TLSF_CALLER_LEN];

	if (!nest ||
	    nla_put_u64_64bit(skb, TLSF_A_INCIDENT_TIME, event->time_ns, TLSF_A_INCIDENT_PAD) ||
	    (event->size &&
	     nla_put_u64_64bit(skb, TLSF_A_INCIDENT_SIZE, event->size, TLSF_A_INCIDENT_PAD)) ||
	    (event->reason && nla_put_string(skb, TLSF_A_INCIDENT_REASON, event->reason)) ||
	    (event->caller && nla_put_string(skb, TLSF_A_INCIDENT_CALLER,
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
	    (info->node != NUMA_NO_NODE && nla_put_u32(skb, TLSF_A_NODE, info->node)) ||
	    (tlsf_nl_is_managed(info) && nla_put_flag(skb, TLSF_A_MANAGED)))
		return -EMSGSIZE;
	return 0;
}

static int put_arena(struct sk_buff *skb, void *arena)
{
	struct tlsf_arena_info info;

	tlsf_arena_info(arena, &info);
	if (put_config(skb, &info) ||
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

int tlsf_nl_arena_dump_start(struct netlink_callback *cb)
{
	int err = tlsf_nl_check_privilege(cb->skb, cb->extack);

	if (!err && nlmsg_attrlen(cb->nlh, GENL_HDRLEN))
		return tlsf_nl_refuse(cb->extack, -EINVAL, "a dump of arenas takes no attributes");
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
		err = tlsf_nl_dump_one(skb, cb, put_arena, arena);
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

// SPDX-License-Identifier: GPL-2.0
/* The family: its policies, the path of a request to its command and back, and its listeners. */
#include <linux/module.h>

#include "control/control.h"
#include "netlink.h"

/*
 * Lengths and the spelling of names are left to the commands, whose refusals
 * can say what the limit is.
 */
#define ARENA_POLICY					\
	[TLSF_A_ID] = { .type = NLA_U32 },		\
	[TLSF_A_NAME] = { .type = NLA_NUL_STRING }

#define LIMITS_POLICY					\
	[TLSF_A_SIZE] = { .type = NLA_U64 },		\
	[TLSF_A_MAX_SIZE] = { .type = NLA_U64 },	\
	[TLSF_A_RESERVE] = { .type = NLA_U64 }

static const struct nla_policy arena_policy[] = {
	ARENA_POLICY,
};

static const struct nla_policy new_policy[] = {
	[TLSF_A_NAME] = { .type = NLA_NUL_STRING },
	LIMITS_POLICY,
	[TLSF_A_FLAGS] = { .type = NLA_U32 },
	[TLSF_A_TRANSIENT] = { .type = NLA_FLAG },
};

static const struct nla_policy set_policy[] = {
	ARENA_POLICY,
	LIMITS_POLICY,
	[TLSF_A_FAIL_EVERY] = { .type = NLA_U32 },
};

static const struct nla_policy region_policy[] = {
	ARENA_POLICY,
	[TLSF_A_CELLS] = NLA_POLICY_RANGE(NLA_U32, 1, TLSF_MAP_CELLS_MAX),
};

static const struct nla_policy batch_policy[] = {
	ARENA_POLICY,
	[TLSF_A_OPS] = { .type = NLA_BINARY },
	[TLSF_A_DATA] = { .type = NLA_BINARY },
	[TLSF_A_ATOMIC] = { .type = NLA_FLAG },
};

#define NEEDS_ARENA	BIT(0)

#define POLICY(name)	.policy = name##_policy, .maxattr = ARRAY_SIZE(name##_policy) - 1
#define ON_ARENA(fn)	.doit = (fn), .internal_flags = NEEDS_ARENA
#define ROWS		.start = TLSF_DUMP_START(tlsf_nl_rows_start), \
			.dumpit = tlsf_nl_rows_dump, .done = tlsf_nl_rows_done

static const struct genl_ops commands[] = {
	{ .cmd = TLSF_CMD_ARENA_GET, POLICY(arena), ON_ARENA(tlsf_nl_arena_get),
	  .start = TLSF_DUMP_START(tlsf_nl_arena_dump_start), .dumpit = tlsf_nl_arena_dump },
	{ .cmd = TLSF_CMD_ARENA_NEW, POLICY(new), .doit = tlsf_nl_arena_new },
	{ .cmd = TLSF_CMD_ARENA_SET, POLICY(set), ON_ARENA(tlsf_nl_arena_set) },
	{ .cmd = TLSF_CMD_ARENA_DEL, POLICY(arena), ON_ARENA(tlsf_nl_arena_del) },
	{ .cmd = TLSF_CMD_ARENA_VERIFY, POLICY(arena), ON_ARENA(tlsf_nl_arena_verify) },
	{ .cmd = TLSF_CMD_ARENA_TRIM, POLICY(arena), ON_ARENA(tlsf_nl_arena_trim) },
	{ .cmd = TLSF_CMD_CLASS_GET, POLICY(arena), ROWS },
	{ .cmd = TLSF_CMD_REGION_GET, POLICY(region), ROWS },
	{ .cmd = TLSF_CMD_OWNER_GET, POLICY(arena), ROWS },
	{ .cmd = TLSF_CMD_QUOTA_GET, .doit = tlsf_nl_quota_get },
	{ .cmd = TLSF_CMD_BATCH, POLICY(batch), ON_ARENA(tlsf_nl_batch) },
};

/*
 * Not GENL_ADMIN_PERM: CAP_NET_ADMIN is no licence to pin memory or to fail a
 * driver's allocations, and that check refuses without a message.
 */
int tlsf_nl_check_privilege(const struct sk_buff *request, struct netlink_ext_ack *extack)
{
	if (netlink_capable(request, CAP_SYS_ADMIN))
		return 0;
	return tlsf_nl_error(extack, -EPERM, "needs CAP_SYS_ADMIN in the initial user namespace");
}

static struct tlsf_arena *find_by_id(unsigned long wanted)
{
	unsigned long id = wanted;
	struct tlsf_arena *arena = tlsf_arena_next(&id);

	if (!arena || id == wanted)
		return arena;
	tlsf_arena_unref(arena);
	return NULL;
}

/* A reference to the arena that a request names, or an ERR_PTR(). */
struct tlsf_arena *tlsf_nl_find_arena(struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	const struct nlattr *name = attrs[TLSF_A_NAME], *id = attrs[TLSF_A_ID];
	struct tlsf_arena *arena;

	if (!name == !id)
		return ERR_PTR(tlsf_nl_error(extack, -EINVAL, "give an arena's name or its id"));

	arena = name ? tlsf_arena_find(nla_data(name)) : find_by_id(nla_get_u32(id));
	return arena ?: ERR_PTR(tlsf_nl_no_arena(extack));
}

/* Answers with up to @size bytes of attributes, which @fill adds. */
int tlsf_nl_reply(struct genl_info *info, size_t size,
		  int (*fill)(struct sk_buff *skb, void *ctx), void *ctx)
{
	struct sk_buff *skb = genlmsg_new(size, GFP_KERNEL | __GFP_NOWARN);
	void *header;

	if (!skb)
		return tlsf_nl_no_memory(info->extack);

	header = genlmsg_put_reply(skb, info, &tlsf_nl_family, 0, info->genlhdr->cmd);
	if (!header || fill(skb, ctx)) {
		nlmsg_free(skb);
		return tlsf_nl_error(info->extack, -EMSGSIZE, "the reply does not fit a message");
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static int pre_doit(const struct genl_split_ops *op, struct sk_buff *request,
		    struct genl_info *info)
{
	int err = tlsf_nl_check_privilege(request, info->extack);

	if (err || !(op->internal_flags & NEEDS_ARENA))
		return err;
	info->user_ptr[0] = tlsf_nl_find_arena(info->attrs, info->extack);
	return PTR_ERR_OR_ZERO(info->user_ptr[0]);
}

static void post_doit(const struct genl_split_ops *op, struct sk_buff *request,
		      struct genl_info *info)
{
	if (op->internal_flags & NEEDS_ARENA)
		tlsf_arena_unref(tlsf_nl_arena(info));
}

static const struct genl_multicast_group groups[] = {
	{ .name = TLSF_MCGRP_EVENTS, .flags = GENL_MCAST_CAP_SYS_ADMIN },
};

/*
 * No netnsok: arenas belong to the machine, and a group's capability is checked
 * against whichever user namespace owns the listener's network namespace.
 */
struct genl_family tlsf_nl_family __ro_after_init = {
	.name = TLSF_FAMILY_NAME,
	.version = TLSF_FAMILY_VERSION,
	.module = THIS_MODULE,
	.parallel_ops = true,
	.pre_doit = pre_doit,
	.post_doit = post_doit,
	.ops = commands,
	.n_ops = ARRAY_SIZE(commands),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};
MODULE_ALIAS_GENL_FAMILY(TLSF_FAMILY_NAME);

static int arena_event(struct notifier_block *listener, unsigned long type, void *data)
{
	const struct tlsf_event *event = data;

	if (type == TLSF_EV_EVICT)
		tlsf_clients_evict(event->arena);
	else
		tlsf_nl_notify(type, event);
	return NOTIFY_DONE;
}

static int socket_event(struct notifier_block *listener, unsigned long action, void *data)
{
	const struct netlink_notify *closed = data;

	if (action == NETLINK_URELEASE && closed->protocol == NETLINK_GENERIC &&
	    net_eq(closed->net, &init_net)) {
		tlsf_clients_close(closed->portid);
		tlsf_nl_delete_orphans();
	}
	return NOTIFY_DONE;
}

static struct notifier_block arena_listener = { .notifier_call = arena_event };
static struct notifier_block socket_listener = { .notifier_call = socket_event };

static void stop_listening(void)
{
	netlink_unregister_notifier(&socket_listener);
	tlsf_event_unlisten(&arena_listener);
}

int __init tlsf_netlink_init(void)
{
	int err;

	tlsf_event_listen(&arena_listener);
	netlink_register_notifier(&socket_listener);
	err = genl_register_family(&tlsf_nl_family);
	if (err)
		stop_listening();
	return err;
}

/*
 * Netlink's arenas go first, so that listeners hear of it while the group still
 * exists. Any others were left by unloaded modules, but can still have clients.
 */
void tlsf_netlink_exit(void)
{
	struct tlsf_arena *arena;
	unsigned long id;

	tlsf_nl_delete_all();
	stop_listening();
	genl_unregister_family(&tlsf_nl_family);
	tlsf_for_each_arena(arena, id)
		tlsf_clients_evict(arena);
}

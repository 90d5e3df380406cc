// SPDX-License-Identifier: GPL-2.0
/* The family's commands and policies, and what it listens to. */
#include <linux/module.h>

#include "client.h"
#include "commands.h"
#include "family.h"
#include "arena/admin.h"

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
};

#define POLICY(name)	.policy = name##_policy, .maxattr = ARRAY_SIZE(name##_policy) - 1
#define ON_ARENA(fn)	.doit = (fn), .internal_flags = TLSF_NL_ON_ARENA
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

static int before_command(const struct genl_split_ops *op, struct sk_buff *request,
			  struct genl_info *info)
{
	int err = tlsf_nl_check_privilege(request, info->extack);

	if (err || !(op->internal_flags & TLSF_NL_ON_ARENA))
		return err;
	info->user_ptr[0] = tlsf_nl_find_arena(info->attrs, info->extack);
	return PTR_ERR_OR_ZERO(info->user_ptr[0]);
}

static void after_command(const struct genl_split_ops *op, struct sk_buff *request,
			  struct genl_info *info)
{
	if (op->internal_flags & TLSF_NL_ON_ARENA)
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
	.pre_doit = before_command,
	.post_doit = after_command,
	.ops = commands,
	.n_ops = ARRAY_SIZE(commands),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};
MODULE_ALIAS_GENL_FAMILY(TLSF_FAMILY_NAME);

static int follow_arenas(struct notifier_block *listener, unsigned long notice, void *data)
{
	const struct tlsf_event *event = data;

	if (notice == TLSF_EV_EVICT)
		tlsf_clients_evict(event->arena);
	else if (notice != TLSF_EV_DRAINED)
		tlsf_nl_notify(notice, event);
	return NOTIFY_DONE;
}

static int follow_sockets(struct notifier_block *listener, unsigned long action, void *data)
{
	const struct netlink_notify *closed = data;

	if (action == NETLINK_URELEASE && closed->protocol == NETLINK_GENERIC &&
	    net_eq(closed->net, &init_net)) {
		tlsf_clients_close(closed->portid);
		tlsf_nl_delete_orphans();
	}
	return NOTIFY_DONE;
}

static struct notifier_block arena_listener = { .notifier_call = follow_arenas };
static struct notifier_block socket_listener = { .notifier_call = follow_sockets };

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

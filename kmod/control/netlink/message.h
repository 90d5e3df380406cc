/* SPDX-License-Identifier: GPL-2.0 */
/* What every command needs to read its request and to answer. */
#ifndef TLSF_NETLINK_MESSAGE_H
#define TLSF_NETLINK_MESSAGE_H

#include <linux/tlsf_netlink.h>
#include <net/genetlink.h>

#include "compat.h"
#include "arena/admin.h"

extern struct genl_family tlsf_nl_family;

/* Returns @err. @why must be a constant string: it is sent after the command returns. */
int tlsf_nl_refuse(struct netlink_ext_ack *extack, int err, const char *why);
int tlsf_nl_no_memory(struct netlink_ext_ack *extack);
int tlsf_nl_no_arena(struct netlink_ext_ack *extack);

int tlsf_nl_check_privilege(const struct sk_buff *request, struct netlink_ext_ack *extack);

/* A reference to the arena that a request names, or an ERR_PTR(). */
struct tlsf_arena *tlsf_nl_find_arena(struct nlattr **attrs, struct netlink_ext_ack *extack);

/* The arena of a command with TLSF_NL_ON_ARENA in its internal_flags. */
#define TLSF_NL_ON_ARENA	BIT(0)

static inline struct tlsf_arena *tlsf_nl_arena(const struct genl_info *info)
{
	return info->user_ptr[0];
}

/* Nothing else in this module creates arenas. */
static inline bool tlsf_nl_is_managed(const struct tlsf_arena_info *info)
{
	return !strcmp(info->owner, KBUILD_MODNAME);
}

/* Answers with up to @size bytes of attributes, which @fill adds. */
int tlsf_nl_reply(struct genl_info *info, size_t size,
		  int (*fill)(struct sk_buff *skb, void *ctx), void *ctx);

/* Adds one message to a page of a dump, or returns -EMSGSIZE and adds nothing. */
int tlsf_nl_dump_one(struct sk_buff *skb, struct netlink_callback *cb,
		     int (*fill)(struct sk_buff *skb, void *ctx), void *ctx);

#endif /* TLSF_NETLINK_MESSAGE_H */

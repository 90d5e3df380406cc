// SPDX-License-Identifier: GPL-2.0
#include "message.h"
#include "arena/admin.h"

int tlsf_nl_refuse(struct netlink_ext_ack *extack, int err, const char *why)
{
	/* NL_SET_ERR_MSG() takes only literals, and some reasons come from the arena. */
	if (extack)
		extack->_msg = why;
	return err;
}

int tlsf_nl_no_memory(struct netlink_ext_ack *extack)
{
	return tlsf_nl_refuse(extack, -ENOMEM, "the machine is short of memory");
}

int tlsf_nl_no_arena(struct netlink_ext_ack *extack)
{
	return tlsf_nl_refuse(extack, -ENOENT, "no such arena");
}

/*
 * Not GENL_ADMIN_PERM: CAP_NET_ADMIN is no licence to pin memory or to fail a
 * driver's allocations, and that check refuses without a message.
 */
int tlsf_nl_check_privilege(const struct sk_buff *request, struct netlink_ext_ack *extack)
{
	if (netlink_capable(request, CAP_SYS_ADMIN))
		return 0;
	return tlsf_nl_refuse(extack, -EPERM, "needs CAP_SYS_ADMIN in the initial user namespace");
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

struct tlsf_arena *tlsf_nl_find_arena(struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	const struct nlattr *name = attrs[TLSF_A_NAME], *id = attrs[TLSF_A_ID];
	struct tlsf_arena *arena;

	if (!name == !id)
		return ERR_PTR(tlsf_nl_refuse(extack, -EINVAL, "give an arena's name or its id"));

	arena = name ? tlsf_arena_find(nla_data(name)) : find_by_id(nla_get_u32(id));
	return arena ?: ERR_PTR(tlsf_nl_no_arena(extack));
}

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
		return tlsf_nl_refuse(info->extack, -EMSGSIZE, "the reply does not fit a message");
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

int tlsf_nl_dump_one(struct sk_buff *skb, struct netlink_callback *cb,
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

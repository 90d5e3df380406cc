/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the netlink family share. */
#ifndef TLSF_NETLINK_H
#define TLSF_NETLINK_H

#include <linux/tlsf_netlink.h>
#include <net/genetlink.h>

#include "arena/admin.h"
#include "compat.h"

/* Returns @err. @why must be a constant string: it is sent after the command returns. */
static inline int tlsf_nl_error(struct netlink_ext_ack *extack, int err, const char *why)
{
	/* NL_SET_ERR_MSG() takes only literals, and some reasons come from the arena. */
	if (extack)
		extack->_msg = why;
	return err;
}

#define tlsf_nl_no_memory(extack) tlsf_nl_error(extack, -ENOMEM, "the machine is short of memory")
#define tlsf_nl_no_arena(extack)  tlsf_nl_error(extack, -ENOENT, "no such arena")

/* The arena that a "do" request names. */
static inline struct tlsf_arena *tlsf_nl_arena(const struct genl_info *info)
{
	return info->user_ptr[0];
}

/* Nothing else in this module creates arenas. */
static inline bool tlsf_nl_is_managed(const struct tlsf_arena_info *info)
{
	return !strcmp(info->owner, KBUILD_MODNAME);
}

/* family.c */
extern struct genl_family tlsf_nl_family;

int tlsf_nl_check_privilege(const struct sk_buff *request, struct netlink_ext_ack *extack);
struct tlsf_arena *tlsf_nl_find_arena(struct nlattr **attrs, struct netlink_ext_ack *extack);
int tlsf_nl_reply(struct genl_info *info, size_t size,
		  int (*fill)(struct sk_buff *skb, void *ctx), void *ctx);

/* describe.c */
int tlsf_nl_arena_get(struct sk_buff *request, struct genl_info *info);
int tlsf_nl_arena_dump_start(struct netlink_callback *cb);
int tlsf_nl_arena_dump(struct sk_buff *skb, struct netlink_callback *cb);
int tlsf_nl_rows_start(struct netlink_callback *cb);
int tlsf_nl_rows_dump(struct sk_buff *skb, struct netlink_callback *cb);
int tlsf_nl_rows_done(struct netlink_callback *cb);
void tlsf_nl_notify(enum tlsf_ev type, const struct tlsf_event *event);

/* manage.c */
int tlsf_nl_arena_new(struct sk_buff *request, struct genl_info *info);
int tlsf_nl_arena_set(struct sk_buff *request, struct genl_info *info);
int tlsf_nl_arena_del(struct sk_buff *request, struct genl_info *info);
int tlsf_nl_arena_verify(struct sk_buff *request, struct genl_info *info);
int tlsf_nl_arena_trim(struct sk_buff *request, struct genl_info *info);
int tlsf_nl_quota_get(struct sk_buff *request, struct genl_info *info);
void tlsf_nl_delete_orphans(void);
void tlsf_nl_delete_all(void);

/* batch.c */
int tlsf_nl_batch(struct sk_buff *request, struct genl_info *info);

/* client.c */
struct tlsf_client *tlsf_client_begin(const struct sk_buff *request, struct tlsf_arena *arena,
				      bool precharged);
int tlsf_client_prepare(struct tlsf_client *client, const struct tlsf_op *op);
int tlsf_client_run(struct tlsf_client *client, const struct tlsf_op *op, void *data, gfp_t gfp);
void tlsf_client_end(struct tlsf_client *client);
void tlsf_clients_close(u32 portid);
void tlsf_clients_evict(struct tlsf_arena *arena);
bool tlsf_clients_block(struct tlsf_arena *arena);
void tlsf_clients_unblock(void);

/* quota.c */
#define TLSF_QUOTA_EXCEEDED "netlink's arenas and blocks may take at most half of the machine's memory"

unsigned long tlsf_quota_max(void);
unsigned long tlsf_quota_used(void);
bool tlsf_quota_charge(u64 bytes);
void tlsf_quota_uncharge(unsigned long bytes);

#endif /* TLSF_NETLINK_H */

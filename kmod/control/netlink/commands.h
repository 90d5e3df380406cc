/* SPDX-License-Identifier: GPL-2.0 */
/* What family.c dispatches to, by the file that holds it. */
#ifndef TLSF_NETLINK_COMMANDS_H
#define TLSF_NETLINK_COMMANDS_H

#include "message.h"

/* describe.c */
int tlsf_nl_arena_get(struct sk_buff *request, struct genl_info *info);
int tlsf_nl_arena_dump_start(struct netlink_callback *cb);
int tlsf_nl_arena_dump(struct sk_buff *skb, struct netlink_callback *cb);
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

/* rows.c */
int tlsf_nl_rows_start(struct netlink_callback *cb);
int tlsf_nl_rows_dump(struct sk_buff *skb, struct netlink_callback *cb);
int tlsf_nl_rows_done(struct netlink_callback *cb);

/* batch.c */
int tlsf_nl_batch(struct sk_buff *request, struct genl_info *info);

#endif /* TLSF_NETLINK_COMMANDS_H */

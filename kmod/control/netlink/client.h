/* SPDX-License-Identifier: GPL-2.0 */
/* Which socket holds which handles, and for how long. */
#ifndef TLSF_NETLINK_CLIENT_H
#define TLSF_NETLINK_CLIENT_H

#include <linux/skbuff.h>

#include "handle.h"

/*
 * Between these two the caller has the sole use of the handles that the sender
 * of @request holds in @arena, and the arena is neither reset nor destroyed.
 * The first fails with ERR_PTR() of -ENOENT, if the arena is going, or -ENOMEM.
 */
struct tlsf_handles *tlsf_client_begin(const struct sk_buff *request, struct tlsf_arena *arena,
				       bool prepaid);
void tlsf_client_end(struct tlsf_handles *handles);

/* Frees the blocks of the socket that had @portid, or of every socket in @arena. */
void tlsf_clients_close(u32 portid);
void tlsf_clients_evict(struct tlsf_arena *arena);

/*
 * Keeps clients out of @arena, unless it has some. Only one arena can be barred
 * at a time, which the caller sees to.
 */
bool tlsf_clients_bar(struct tlsf_arena *arena);
void tlsf_clients_unbar(void);

#endif /* TLSF_NETLINK_CLIENT_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The blocks that one socket holds in one arena, by the socket's numbers for them. */
#ifndef TLSF_NETLINK_HANDLE_H
#define TLSF_NETLINK_HANDLE_H

#include <linux/tlsf.h>
#include <linux/tlsf_netlink.h>
#include <linux/xarray.h>

struct tlsf_handles {
	struct tlsf_arena *arena;
	bool prepaid;		/* the arena's whole ceiling is charged to the quota */
	unsigned int live;
	struct xarray tables;
};

void tlsf_handles_init(struct tlsf_handles *handles, struct tlsf_arena *arena, bool prepaid);

/*
 * For both, the caller keeps out reset, destroy and other users of @handles.
 * @op is well formed, and @data is where it reads to or writes from.
 */
int tlsf_handles_run(struct tlsf_handles *handles, const struct tlsf_op *op, void *data);
void tlsf_handles_release(struct tlsf_handles *handles);

#endif /* TLSF_NETLINK_HANDLE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* A socket to the kernel's generic netlink family. */
#ifndef TLSFCTL_LINK_H
#define TLSFCTL_LINK_H

#include <linux/tlsf_netlink.h>
#include <netlink/genl/genl.h>
#include <stdbool.h>

struct link {
	struct nl_sock *socket;
	int family;
	const char *arena;	/* what the latest request was about, or NULL */
	char message[256];	/* its extended ack, or empty */
};

typedef void link_reply_fn(struct nlmsghdr *reply, void *context);

/* These two end the program if they fail. A link subscribes before it makes any request. */
void link_open(struct link *link);
void link_subscribe(struct link *link);
void link_close(struct link *link);

/*
 * Starts a request about @arena: a name, an @ID or NULL. It has room for the
 * largest batch, so adding attributes cannot fail.
 */
struct nl_msg *link_request(struct link *link, int command, int flags, const char *arena);

/*
 * Sends and frees @request, and passes each reply to @reply, if there is one.
 * Returns 0 or the kernel's -errno; -EAGAIN if a dump may have missed something.
 */
int link_call(struct link *link, struct nl_msg *request, link_reply_fn *reply, void *context);

/* Ends the program if @error is not 0, saying why and what to do next. */
void link_check(const struct link *link, int error);

/* Waits for events, and passes them to @event. Returns false if some were dropped. */
bool link_listen(struct link *link, link_reply_fn *event, void *context);

/* A reply's attribute, or NULL. */
struct nlattr *link_attribute(struct nlmsghdr *reply, int type);

#endif /* TLSFCTL_LINK_H */

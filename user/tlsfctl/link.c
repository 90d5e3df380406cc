// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <netlink/genl/ctrl.h>
#include <string.h>
#include <unistd.h>

#include "link.h"
#include "size.h"
#include "util.h"

/* Holds a full batch, its reply, or any part of a dump. */
#define MESSAGE_SIZE	(64 << 10)
#define QUEUE_SIZE	(1 << 20)

#define MODULE_DIR	"/sys/module/tlsf/"
#define UNLOADING	"the tlsf module is being unloaded"
#define UNLOADED	"the tlsf module was unloaded"

static void check_libnl(int result, const char *what)
{
	if (result < 0)
		errx(EXIT_FAILURE, "cannot %s: %s", what, nl_geterror(result));
}

static int set_option(struct link *link, int option, int value)
{
	return setsockopt(nl_socket_get_fd(link->socket), SOL_NETLINK, option, &value,
			  sizeof(value));
}

static bool resolve_family(struct link *link)
{
	link->family = genl_ctrl_resolve(link->socket, TLSF_FAMILY_NAME);
	if (link->family != -NLE_OBJ_NOTFOUND)
		check_libnl(link->family, "look up the tlsf family");
	return link->family >= 0;
}

/* Reading @initstate fails once its module has gone, even if another has taken the name. */
static void need_live_module(int initstate)
{
	char state[16] = "";

	if (pread(initstate, state, sizeof(state) - 1, 0) < 0)
		errx(EXIT_FAILURE, UNLOADED);
	if (!strcmp(state, "going\n"))
		errx(EXIT_FAILURE, UNLOADING);
	if (!strcmp(state, "coming\n"))
		errx(EXIT_FAILURE, "the tlsf module is still loading: try again");
}

/* A loadable module's folder has "holders" from before it has parameters until after. */
static bool is_built_in(void)
{
	return !access(MODULE_DIR "parameters", F_OK) && access(MODULE_DIR "holders", F_OK) &&
	       !access(MODULE_DIR "parameters", F_OK);
}

/* The namespace is to blame only if one module was live throughout a lookup that failed. */
static void find_family(struct link *link)
{
	int initstate;

	if (resolve_family(link))
		return;
	initstate = open(MODULE_DIR "initstate", O_RDONLY);
	if (initstate < 0 && !is_built_in())
		errx(EXIT_FAILURE, "the tlsf module is not loaded: run 'modprobe tlsf' as root");
	if (initstate >= 0) {
		need_live_module(initstate);
		if (resolve_family(link)) {
			close(initstate);
			return;
		}
		need_live_module(initstate);
	}
	errx(EXIT_FAILURE, "tlsf answers only in the host's network namespace: %s",
	     "run this outside any container");
}

void link_open(struct link *link)
{
	*link = (struct link){ .socket = allocated(nl_socket_alloc()) };
	check_libnl(genl_connect(link->socket), "open a netlink socket");
	check_libnl(nl_socket_set_buffer_size(link->socket, QUEUE_SIZE, QUEUE_SIZE),
		    "size the socket's queues");
	nl_socket_set_msg_buf_size(link->socket, MESSAGE_SIZE);
	find_family(link);
	if (set_option(link, NETLINK_EXT_ACK, 1) || set_option(link, NETLINK_CAP_ACK, 1))
		err(EXIT_FAILURE, "cannot ask for extended acks");
}

void link_close(struct link *link)
{
	nl_socket_free(link->socket);
}

/* The controller's group tells when the family goes away. */
void link_subscribe(struct link *link)
{
	int events = genl_ctrl_resolve_grp(link->socket, TLSF_FAMILY_NAME, TLSF_MCGRP_EVENTS);

	if (events == -NLE_OBJ_NOTFOUND)
		errx(EXIT_FAILURE, UNLOADED);
	check_libnl(events, "look up the event group");
	if (set_option(link, NETLINK_ADD_MEMBERSHIP, events) ||
	    set_option(link, NETLINK_ADD_MEMBERSHIP, GENL_ID_CTRL))
		link_check(link, -errno);
}

struct nl_msg *link_request(struct link *link, int command, int flags, const char *arena)
{
	struct nl_msg *request = allocated(nlmsg_alloc_size(MESSAGE_SIZE));
	__u64 id;

	link->arena = arena;
	genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, link->family, 0, flags, command,
		    TLSF_FAMILY_VERSION);
	if (arena && *arena == '@' && !parse_number(arena + 1, &id))
		nla_put_u32(request, TLSF_A_ID, id);
	else if (arena)
		nla_put_string(request, TLSF_A_NAME, arena);
	return request;
}

struct nlattr *link_attribute(struct nlmsghdr *reply, int type)
{
	return nlmsg_find_attr(reply, GENL_HDRLEN, type);
}

/*
 * libnl drops the extended ack and blurs the errno, so both are read here. An
 * ack and the end of a dump each start with the errno.
 */
static int read_ack(struct link *link, struct nlmsghdr *ack)
{
	int header = ack->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(int);
	struct nlattr *message = nlmsg_find_attr(ack, header, NLMSGERR_ATTR_MSG);

	link->message[0] = '\0';
	if (message)
		nla_strlcpy(link->message, message, sizeof(link->message));
	return *(int *)nlmsg_data(ack);
}

/* Returns the length of what the kernel sent, or 0 if it dropped messages. */
static int receive(struct link *link, struct nlmsghdr **messages)
{
	struct sockaddr_nl sender;
	int length = nl_recv(link->socket, &sender, (unsigned char **)messages, NULL);

	if (length < 0 && errno == ENOBUFS)
		return 0;
	check_libnl(length, "read from the kernel");
	return length;
}

int link_call(struct link *link, struct nl_msg *request, link_reply_fn *reply, void *context)
{
	bool interrupted = false;
	int result = 1;

	check_libnl(nl_send_auto(link->socket, request), "write to the kernel");
	nlmsg_free(request);
	while (result > 0) {
		struct nlmsghdr *messages, *message;
		int length = receive(link, &messages);

		if (!length)
			errx(EXIT_FAILURE, "the kernel had no memory for its reply");
		for (message = messages; nlmsg_ok(message, length);
		     message = nlmsg_next(message, &length)) {
			interrupted |= message->nlmsg_flags & NLM_F_DUMP_INTR;
			if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
				result = read_ack(link, message);
			else if (reply)
				reply(message, context);
		}
		free(messages);
	}
	return result ?: interrupted ? -EAGAIN : 0;
}

static bool family_left(const struct link *link, struct nlmsghdr *message)
{
	struct nlattr *family = link_attribute(message, CTRL_ATTR_FAMILY_ID);

	return genlmsg_hdr(message)->cmd == CTRL_CMD_DELFAMILY && family &&
	       nla_get_u16(family) == link->family;
}

bool link_listen(struct link *link, link_reply_fn *event, void *context)
{
	struct nlmsghdr *messages, *message;
	int length = receive(link, &messages);

	if (!length)
		return false;
	for (message = messages; nlmsg_ok(message, length);
	     message = nlmsg_next(message, &length)) {
		if (message->nlmsg_type == link->family)
			event(message, context);
		else if (family_left(link, message))
			errx(EXIT_FAILURE, UNLOADED);
	}
	free(messages);
	return true;
}

/* Generic netlink's own refusals, unlike the family's, come without a message. */
void link_check(const struct link *link, int error)
{
	const char *why = *link->message ? link->message : strerror(-error);

	if (!error)
		return;
	if (error == -EPERM && (!*link->message || strstr(why, "CAP_SYS_ADMIN")))
		errx(EXIT_FAILURE, "permission denied: run this as root, outside any container");
	if (!*link->message && error == -ENOENT)
		errx(EXIT_FAILURE, UNLOADED);
	if (!*link->message && error == -EPROTONOSUPPORT)
		errx(EXIT_FAILURE, UNLOADING);
	if (!link->arena)
		errx(EXIT_FAILURE, "%s", why);
	errx(EXIT_FAILURE, "%s: %s%s", link->arena, why,
	     strcmp(why, "no such arena") ? "" : "; 'tlsfctl arena show' lists them");
}

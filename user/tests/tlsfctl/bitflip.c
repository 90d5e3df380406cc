// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into tlsfctl by the tests, to show that "stress" notices a wrong
 * answer. Flips one bit of one batch's reply: in its data or, if FLIP_RESULT
 * is set, in its results.
 */
#include <dlfcn.h>
#include <linux/tlsf_netlink.h>
#include <netlink/genl/genl.h>
#include <stdatomic.h>
#include <stdlib.h>

#define FLIPPED_REPLY	10

static atomic_int replies;

static void flip_bit(struct nlmsghdr *reply)
{
	int type = getenv("FLIP_RESULT") ? TLSF_A_RESULTS : TLSF_A_DATA;
	struct nlattr *attribute;

	if (reply->nlmsg_type <= GENL_ID_CTRL || genlmsg_hdr(reply)->cmd != TLSF_CMD_BATCH)
		return;
	attribute = nlmsg_find_attr(reply, GENL_HDRLEN, type);
	if (attribute && ++replies == FLIPPED_REPLY)
		*(char *)nla_data(attribute) ^= 1;
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	typeof(recvmsg) *next = dlsym(RTLD_NEXT, __func__);
	ssize_t length = next(fd, message, flags);

	if (length > 0 && !(flags & MSG_PEEK))
		flip_bit(message->msg_iov->iov_base);
	return length;
}

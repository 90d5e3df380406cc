// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <netlink/genl/ctrl.h>
#include <sched.h>

#include "harness.h"

#define NOBODY	65534

static int join_events(int group)
{
	int fd = nl_socket_get_fd(nl.socket);

	if (setsockopt(fd, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group)))
		return -errno;
	return 0;
}

static int event_group(void)
{
	struct link fresh;
	int group;

	link_open(&fresh);
	group = genl_ctrl_resolve_grp(fresh.socket, TLSF_FAMILY_NAME, TLSF_MCGRP_EVENTS);
	link_close(&fresh);
	expect(group > 0);
	return group;
}

/* Every command, and then the dump of arenas. */
static int ask_nth(int n)
{
	if (n == TLSF_CMD_EVENT)
		return send_command(TLSF_CMD_ARENA_GET, NULL);
	return send_command(n, n == TLSF_CMD_QUOTA_GET ? NULL : "closed");
}

/* With the socket that was opened as root, and with a new one. */
static void expect_all_refused(void)
{
	for (int round = 0; round < 2; round++) {
		for (int n = 1; n <= TLSF_CMD_MAX; n++)
			expect_refusal(EPERM, "CAP_SYS_ADMIN", ask_nth(n));
		expect_equal(-EPERM, join_events(event_group()));
		link_open(&nl);
	}
}

static void refuses_a_user(void)
{
	expect_equal(0, setuid(NOBODY));
	expect_all_refused();
}

static void refuses_namespace_root(void)
{
	expect_equal(0, unshare(CLONE_NEWUSER));
	expect_equal(5, write(open("/proc/self/uid_map", O_WRONLY), "0 0 1", 5));
	expect_equal(0, getuid());
	expect_all_refused();
}

/* There it may join the group, as it owns the network namespace. */
static void is_absent_from_containers(void)
{
	int action = open("/sys/module/tenant/parameters/action", O_WRONLY), group = event_group();
	char byte;

	expect_equal(0, unshare(CLONE_NEWUSER | CLONE_NEWNET));
	nl_close(nl.socket);
	expect_equal(0, genl_connect(nl.socket));
	for (int n = 1; n <= TLSF_CMD_MAX; n++)
		expect_equal(-ENOENT, ask_nth(n));

	join_events(group);
	expect_equal(5, write(action, "renew", 5));
	expect_equal(-1, recv(nl_socket_get_fd(nl.socket), &byte, 1, MSG_DONTWAIT));
	expect_equal(EAGAIN, errno);
}

const struct test privilege_tests[] = {
	{ "an unprivileged user is refused everything, events included", refuses_a_user },
	{ "so is root in a user namespace", refuses_namespace_root },
	{ "root of another network namespace gets no reply or event", is_absent_from_containers },
	{}
};

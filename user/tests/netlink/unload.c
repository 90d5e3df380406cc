// SPDX-License-Identifier: GPL-2.0
/* These unload tenant.ko, and then tlsf.ko, so they come last. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "harness.h"

static int unload(const char *module)
{
	return syscall(SYS_delete_module, module, O_NONBLOCK) ? -errno : 0;
}

static void expect_none_about(const char *arena)
{
	static const int commands[] = {
		TLSF_CMD_ARENA_GET, TLSF_CMD_CLASS_GET, TLSF_CMD_REGION_GET, TLSF_CMD_OWNER_GET,
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		int count = 0;

		link_call(&nl, request_for(commands[i], arena), expect_no_address, &count);
		expect(count || commands[i] != TLSF_CMD_ARENA_GET);
	}
}

static void shows_no_address(void)
{
	struct link listener;
	int events = 0;

	link_open(&listener);
	link_subscribe(&listener);
	tenant_do("misuse");
	tenant_do("corrupt");
	expect_equal(-EUCLEAN, send_command(TLSF_CMD_ARENA_VERIFY, "open"));
	while (events < 2)
		link_listen(&listener, expect_no_address, &events);
	expect_none_about("open");
	expect_none_about("closed");
	expect_none_about(NULL);
}

static void hides_an_unloaded_caller(void)
{
	struct json_object *owners, *failure;
	char id[24];

	snprintf(id, sizeof(id), "@%llu", arena_value("closed", "id"));
	tenant_do("reset");
	expect_equal(0, run_op("open", ALLOC, 0, 1));
	tenant_do("abandon");
	expect_equal(0, unload("tenant"));
	/* The arena that it never destroyed has gone too, and our block with it. */
	expect(!arena_exists(&nl, "open"));
	expect_equal(0, quota("bytes"));
	expect(!arena_exists(&nl, "closed"));
	expect(arena_value(id, "destroyed"));
	expect_refusal(ENOENT, "destroyed", set_limit(id, TLSF_A_SIZE, MIB));

	expect_none_about(id);
	failure = json_object_object_get(query_arena(&nl, id), "last_failure");
	expect(!strcmp(get_text(failure, "caller"), "unknown"));
	owners = query_all(&nl, request_for(TLSF_CMD_OWNER_GET, id), owner_fields);
	expect(!strcmp(get_text(json_object_array_get_idx(owners, 0), "caller"), "unknown"));
}

/* The family's own ENOENT has a message; generic netlink's, once it is gone, has none. */
static void work_until_unloaded(void)
{
	struct tlsf_op op = { .code = TLSF_OP_ALLOC, .size = 16 };
	char name[16];
	int error;

	snprintf(name, sizeof(name), "own%d", getpid());
	do {
		op.handle = (op.handle + 1) % 256;
		try_create(name, 0, 0, 0);
		send_command(TLSF_CMD_ARENA_DEL, name);
		error = send_request(batch_request("a", &op, 1));
		expect(!error || error == -ENOENT);
	} while (!error || *nl.message);
}

static void count_ends(struct nlmsghdr *event, void *ends)
{
	if (nla_get_u32(link_attribute(event, TLSF_A_EVENT)) == TLSF_EVENT_DESTROYED &&
	    !strcmp(nla_get_string(link_attribute(event, TLSF_A_NAME)), "a"))
		++*(int *)ends;
}

static void is_pinned_by_a_dump(void)
{
	struct nl_sock *reader = allocated(nl_socket_alloc());
	char name[16];

	/* A socket that has never read gets a first page of 4 KiB. */
	for (int i = 0; i < 16; i++) {
		snprintf(name, sizeof(name), "page%d", i);
		create(name, 0, 0, 0);
	}
	expect_equal(0, genl_connect(reader));
	expect(nl_send_auto(reader, request_for(TLSF_CMD_ARENA_GET, NULL)) > 0);
	expect_equal(-EWOULDBLOCK, unload("tlsf"));
}

static void unloads_under_clients(void)
{
	__u64 ours, own_arena = charge_of(0, 0, 0);
	struct link listener;
	pid_t children[2];
	int ends = 0;

	create("a", MIB, 0, 0);
	expect_equal(0, run_op("a", ALLOC, 0, 1));
	ours = quota("bytes");
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		children[i] = spawn(work_until_unloaded);
	link_open(&listener);
	/* Until each child has a table of handles. */
	while ((quota("bytes") - ours) % own_arena < ARRAY_SIZE(children) * 4 * KIB)
		usleep(1000);
	link_subscribe(&listener);

	expect_equal(0, unload("tlsf"));
	while (!ends)
		link_listen(&listener, count_ends, &ends);
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		await_success(children[i]);
	expect_equal(-ENOENT, send_command(TLSF_CMD_ARENA_GET, "a"));
}

const struct test unload_tests[] = {
	{ "no reply or event holds a kernel address", shows_no_address },
	{ "a caller whose module is gone shows as unknown", hides_an_unloaded_caller },
	{ "rmmod is refused while a dump is half read", is_pinned_by_a_dump },
	{ "rmmod under busy clients deletes their arenas, and tells listeners",
	  unloads_under_clients },
	{}
};

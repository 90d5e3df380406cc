// SPDX-License-Identifier: GPL-2.0
#include "harness.h"

static void describes_configuration(void)
{
	struct json_object *arena;

	create("a", 64 * KIB, MIB, TLSF_FLAG_STRICT | TLSF_FLAG_DEBUG);
	arena = query_arena(&nl, "a");
	expect_equal(64 * KIB, get_number(arena, "size"));
	expect_equal(MIB, get_number(arena, "max_size"));
	expect_equal(64 * KIB, get_number(arena, "capacity"));
	expect(has_flag(arena, "strict") && has_flag(arena, "debug") && has_flag(arena, "user"));
	expect(!has_flag(arena, "zero"));
	expect(get_number(arena, "managed"));
	expect(!get_text(arena, "last_failure"));

	arena = query_arena(&nl, "closed");
	expect(!strcmp(get_text(arena, "module"), "tenant"));
	expect(!get_number(arena, "managed"));
}

static void names_each_cause(void)
{
	struct nl_msg *both = request_for(TLSF_CMD_ARENA_GET, "open");

	nla_put_u32(both, TLSF_A_ID, 1);
	expect_refusal(EINVAL, "name or its id", send_request(both));
	expect_refusal(EINVAL, "name or its id", send_command(TLSF_CMD_ARENA_TRIM, NULL));
	expect_refusal(ENOENT, "no such arena", send_command(TLSF_CMD_ARENA_GET, "absent"));
	expect_refusal(ENOENT, "no such arena", send_command(TLSF_CMD_ARENA_GET, "@0"));
	expect_refusal(ENOENT, "no such arena", send_command(TLSF_CMD_REGION_GET, "absent"));
	expect_refusal(EOPNOTSUPP, "only debug arenas", send_command(TLSF_CMD_OWNER_GET, "open"));
	expect_refusal(EINVAL, "needs a name and a size", send_command(TLSF_CMD_ARENA_NEW, "a"));
	expect_refusal(EEXIST, "exists", try_create("open", MIB, 0, 0));
	expect_refusal(EINVAL, "name", try_create("a/b", MIB, 0, 0));
	expect_refusal(EINVAL, "name", try_create("", MIB, 0, 0));
	expect_refusal(EINVAL, "below the size", try_create("a", MIB, 64 * KIB, 0));
	expect_refusal(EINVAL, "only strict, zero", try_create("a", MIB, 0, TLSF_FLAG_DMA));
	expect_equal(0, quota("bytes"));
}

static void sets_all_or_nothing(void)
{
	struct nl_msg *request;

	create("a", 64 * KIB, MIB, 0);
	request = request_for(TLSF_CMD_ARENA_SET, "a");
	nla_put_u64(request, TLSF_A_SIZE, 8 * MIB);
	nla_put_u32(request, TLSF_A_FAIL_EVERY, 1);
	expect_refusal(EINVAL, "below the size", send_request(request));
	expect_equal(0, arena_value("a", "fail_every"));
	expect_equal(charge_of(64 * KIB, MIB, 0), quota("bytes"));

	expect_equal(0, set_limit("a", TLSF_A_MAX_SIZE, 4 * MIB));
	expect_equal(0, set_limit("a", TLSF_A_SIZE, 2 * MIB));
	expect_equal(2 * MIB, arena_value("a", "capacity"));
	expect_equal(0, set_limit("a", TLSF_A_MAX_SIZE, 0));
	expect_equal(charge_of(2 * MIB, 0, 0), quota("bytes"));
}

static void keeps_an_administrators_ceiling(void)
{
	set_parameter("/sys/module/tlsf/parameters/arenas", "vast,max=1T");
	create("vast", 64 * KIB, 0, 0);
	set_parameter("/sys/module/tlsf/parameters/arenas", "\n");
	expect_equal(0, set_limit("vast", TLSF_A_RESERVE, 4 * KIB));
	expect_equal(0, set_limit("vast", TLSF_A_MAX_SIZE, 1ULL << 39));
	expect_refusal(EDQUOT, "half of", set_limit("vast", TLSF_A_MAX_SIZE, 1ULL << 40));
	expect_equal(charge_of(64 * KIB, 0, 0), quota("bytes"));
}

static void reports_last_failure(void)
{
	struct json_object *failure;
	struct nl_msg *request;

	create("a", 64 * KIB, 0, 0);
	expect_equal(-ENOMEM, run_op("a", ALLOC, 0, MIB));
	request = request_for(TLSF_CMD_ARENA_SET, "a");
	nla_put_u32(request, TLSF_A_FAIL_EVERY, 1);
	command(&nl, request);
	expect_equal(-ENOMEM, run_op("a", ALLOC, 0, 123));

	expect_equal(1, arena_value("a", "failed_full"));
	expect_equal(1, arena_value("a", "failed_injected"));
	failure = json_object_object_get(query_arena(&nl, "a"), "last_failure");
	expect_equal(123, get_number(failure, "size"));
	expect(get_number(failure, "time_ns"));
	expect(!strcmp(get_text(failure, "reason"), "injected"));
	expect(strstr(get_text(failure, "caller"), "[tlsf]"));
}

static void trims(void)
{
	struct json_object *reply;
	__u64 grown;

	create("a", 64 * KIB, 8 * MIB, 0);
	expect_equal(0, run_op("a", ALLOC, 0, MIB));
	grown = arena_value("a", "capacity");
	expect_equal(0, run_op("a", FREE, 0));
	reply = query(&nl, request_for(TLSF_CMD_ARENA_TRIM, "a"), trim_fields);
	expect(get_number(reply, "trimmed") >= MIB);
	expect(arena_value("a", "capacity") <= grown - MIB);
}

static void deletes_only_its_own_when_unused(void)
{
	create("a", 64 * KIB, 0, 0);
	expect_refusal(EPERM, "only the module", send_command(TLSF_CMD_ARENA_DEL, "open"));
	expect_equal(0, run_op("a", ALLOC, 0, 1));
	expect_refusal(EBUSY, "holds blocks", send_command(TLSF_CMD_ARENA_DEL, "a"));
	expect_equal(0, run_op("a", FREE, 0));
	expect_equal(0, send_command(TLSF_CMD_ARENA_DEL, "a"));
	expect(!arena_exists(&nl, "a"));
	expect_equal(0, quota("bytes"));
}

static void create_both_kinds(void)
{
	struct nl_msg *request = request_for(TLSF_CMD_ARENA_NEW, "lasting");

	nla_put_u64(request, TLSF_A_SIZE, 64 * KIB);
	command(&nl, request);
	create("transient", 64 * KIB, 0, 0);
	expect_equal(0, run_op("transient", ALLOC, 0, 1));
}

static void deletes_transient_arenas(void)
{
	create("ours", 64 * KIB, 0, 0);
	await_success(spawn(create_both_kinds));
	expect(!arena_exists(&nl, "transient"));
	expect(arena_exists(&nl, "ours"));
	expect_equal(0, send_command(TLSF_CMD_ARENA_DEL, "lasting"));
}

static void reports_corruption(void)
{
	expect_equal(0, send_command(TLSF_CMD_ARENA_VERIFY, "open"));
	tenant_do("corrupt");
	expect_refusal(EUCLEAN, "corrupt", send_command(TLSF_CMD_ARENA_VERIFY, "open"));
	expect_refusal(EUCLEAN, "corrupt", send_command(TLSF_CMD_CLASS_GET, "open"));
	expect(get_text(query_arena(&nl, "open"), "corruption"));
	expect_equal(-ENOMEM, run_op("open", ALLOC, 0, 1));
	tenant_do("reset");
	expect_equal(0, send_command(TLSF_CMD_ARENA_VERIFY, "open"));
}

const struct test arena_tests[] = {
	{ "an arena shows its configuration and its module", describes_configuration },
	{ "a refusal names its cause", names_each_cause },
	{ "limits change at once, or not at all", sets_all_or_nothing },
	{ "a ceiling from the module parameter can stay or fall, outside the quota",
	  keeps_an_administrators_ceiling },
	{ "failures show by reason, with the last one's details", reports_last_failure },
	{ "trim reports the bytes that it gave back", trims },
	{ "netlink deletes only its own arenas, when unused", deletes_only_its_own_when_unused },
	{ "a transient arena ends with its own socket", deletes_transient_arenas },
	{ "verify finds corruption, and the report can be read", reports_corruption },
	{}
};

// SPDX-License-Identifier: GPL-2.0
/* These need onchip.ko, from scripts/tests/tenant. */
#include "harness.h"

/* The upper halves of the CPU's and the device's addresses for its pool "sram". */
static const __u32 secrets[] = { 0x5eed5eed, 0x0d3a0d3a };

static void describes_a_pool(void)
{
	expect(arena_value("sram", "pool") && !arena_value("external", "pool"));
	expect_equal(64, arena_value("sram", "granule"));
	expect_equal(256 * KIB, arena_value("sram", "capacity"));
	expect_equal(256 * KIB, arena_value("sram", "max_capacity"));
	expect_equal(64 * KIB, arena_value("sram", "used"));
	expect_equal(0, send_command(TLSF_CMD_ARENA_VERIFY, "sram"));
}

static void keeps_clients_out(void)
{
	struct tlsf_op op = { .code = TLSF_OP_ALLOC, .size = 64 };

	expect_refusal(EPERM, "from a pool", send_request(batch_request("sram", &op, 1)));
	expect_refusal(EPERM, "only the module", send_command(TLSF_CMD_ARENA_DEL, "sram"));
	expect_equal(1, live_blocks("sram"));
}

static void adds_no_other_memory(void)
{
	static const char *const arenas[] = { "sram", "external" };

	for (size_t i = 0; i < ARRAY_SIZE(arenas); i++) {
		expect(arena_value(arenas[i], "external_only"));
		for (int limit = TLSF_A_SIZE; limit <= TLSF_A_RESERVE; limit++) {
			expect_refusal(EPERM, "adds itself", set_limit(arenas[i], limit, MIB));
			expect_refusal(EPERM, "adds itself", set_limit(arenas[i], limit, -1ULL));
		}
	}
}

static void expect_no_secret(struct nlmsghdr *message, void *count)
{
	for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
		expect(!memmem(message, message->nlmsg_len, &secrets[i], sizeof(secrets[i])));
	expect_no_address(message, count);
}

static void shows_no_address(void)
{
	static const int commands[] = {
		TLSF_CMD_ARENA_GET, TLSF_CMD_CLASS_GET, TLSF_CMD_REGION_GET, TLSF_CMD_OWNER_GET,
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		struct nl_msg *request = request_for(commands[i], "sram");
		int count = 0;

		expect_equal(0, link_call(&nl, request, expect_no_secret, &count));
		expect(count);
	}
}

const struct test pool_tests[] = {
	{ "a pool is marked, and counts the bytes that it manages", describes_a_pool },
	{ "no client can allocate from a pool, or delete it", keeps_clients_out },
	{ "what has only its driver's memory takes no limits", adds_no_other_memory },
	{ "no reply about a pool holds its addresses", shows_no_address },
	{}
};

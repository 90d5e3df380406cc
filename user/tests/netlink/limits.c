// SPDX-License-Identifier: GPL-2.0
/* Meant for a small guest, whose log would show the OOM killer. */
#include <sys/sysinfo.h>

#include "harness.h"

#define OVER_QUOTA	"half of the machine's memory"

/* Returns the result that ended it. */
static int fill(const char *arena, __u32 size, unsigned int step)
{
	struct tlsf_op op = { .code = TLSF_OP_ALLOC, .size = size };
	int result;

	while (!(result = run_many(arena, &op, 64, step)))
		op.handle += 64 * step;
	return result;
}

/* The highest ceiling for which the quota has room. */
static __u64 highest_ceiling(__u64 size)
{
	__u64 low = size, high = quota("max_bytes");

	while (high - low > 1) {
		__u64 middle = (low + high) / 2;

		if (try_create("probe", size, middle, 0)) {
			high = middle;
			continue;
		}
		expect_equal(0, send_command(TLSF_CMD_ARENA_DEL, "probe"));
		low = middle;
	}
	return low;
}

static void refuses_large_arenas(void)
{
	__u64 max = quota("max_bytes"), too_large[] = { max + 1, 1ULL << 40, -1ULL };
	struct sysinfo machine;

	sysinfo(&machine);
	expect(machine.totalram * machine.mem_unit / 2 - max < MIB);
	create("a", 0, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(too_large); i++) {
		expect_refusal(EDQUOT, OVER_QUOTA, try_create("b", too_large[i], 0, 0));
		expect_refusal(EDQUOT, OVER_QUOTA, try_create("b", 0, too_large[i], 0));
		expect_refusal(EDQUOT, OVER_QUOTA, set_limit("a", TLSF_A_SIZE, too_large[i]));
		expect_refusal(EDQUOT, OVER_QUOTA, set_limit("a", TLSF_A_MAX_SIZE, too_large[i]));
		expect_refusal(EDQUOT, OVER_QUOTA, set_limit("open", TLSF_A_SIZE, too_large[i]));
		expect_refusal(EDQUOT, OVER_QUOTA, set_limit("open", TLSF_A_RESERVE, too_large[i]));
	}
	expect_equal(0, arena_value("a", "peak_capacity"));
	create("b", 0, highest_ceiling(0), 0);
	expect(max - quota("bytes") < 8 * KIB);
	expect(arena_value("b", "max_size") > max - MIB);
	expect_refusal(EDQUOT, OVER_QUOTA, try_create("c", 0, 0, 0));
}

static void fill_the_quota(void)
{
	__u64 ceiling = highest_ceiling(0) - 256 * KIB;

	create("a", 0, ceiling, 0);
	expect_equal(-ENOMEM, fill("a", 60 * KIB, 1));
	expect(arena_value("a", "used") > ceiling - ceiling / 16);
}

static void survives_every_limit_at_once(void)
{
	char name[16];

	for (int i = 1; i < TLSF_ARENAS_MAX; i++) {
		snprintf(name, sizeof(name), "empty%d", i);
		create(name, 0, 0, 0);
	}
	fill_the_quota();
	expect_refusal(EDQUOT, "at most 2048 arenas", try_create("b", 0, 0, 0));
}

static void limits_handles(void)
{
	create("a", MIB, highest_ceiling(MIB) - MIB, 0);
	expect_refusal(EDQUOT, OVER_QUOTA, fill("a", 1, 256));
	expect(live_blocks("a") >= 256 && live_blocks("a") < 260);
}

static void limits_blocks_in_a_modules_arena(void)
{
	__u64 max = quota("max_bytes");

	expect(arena_value("open", "max_size") > 4 * max);
	create("a", 0, highest_ceiling(0) - 8 * MIB, 0);
	expect_refusal(EDQUOT, OVER_QUOTA, fill("open", 60 * KIB, 1));
	expect_refusal(EDQUOT, OVER_QUOTA, run_op("open", REALLOC, 0, MIB));
	expect(arena_value("open", "used") > 7 * MIB &&
	       arena_value("open", "used") < 8 * MIB + 64 * KIB);
	expect_equal(0, run_op("open", REALLOC, 0, 1));
	expect_equal(0, run_op("open", REALLOC, 0, 60 * KIB));
}

const struct test limit_tests[] = {
	{ "sizes past the quota are refused, and take no memory", refuses_large_arenas },
	{ "one arena can fill the whole quota", fill_the_quota },
	{ "so can the most arenas that there may be", survives_every_limit_at_once },
	{ "tables of handles count against the quota", limits_handles },
	{ "and so do blocks in a module's arena", limits_blocks_in_a_modules_arena },
	{}
};

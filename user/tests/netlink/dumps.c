// SPDX-License-Identifier: GPL-2.0
#include "harness.h"

static struct json_object *rows_of(int command, const char *arena, const struct field *fields)
{
	return query_all(&nl, request_for(command, arena), fields);
}

static __u64 cell(struct json_object *rows, size_t row, const char *key)
{
	return get_number(json_object_array_get_idx(rows, row), key);
}

static __u64 sum(struct json_object *rows, const char *key)
{
	__u64 total = 0;

	for (size_t row = 0; row < json_object_array_length(rows); row++)
		total += cell(rows, row, key);
	return total;
}

static void expect_totals(const char *arena)
{
	static const char *const states[] = { "used", "free", "cached", "garbage" };
	struct json_object *classes = rows_of(TLSF_CMD_CLASS_GET, arena, class_fields);
	struct json_object *regions = rows_of(TLSF_CMD_REGION_GET, arena, region_fields);

	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		expect_equal(arena_value(arena, states[i]), sum(classes, states[i]));
		expect_equal(arena_value(arena, states[i]), sum(regions, states[i]));
	}
	expect_equal(arena_value(arena, "capacity"), sum(regions, "size"));
	expect_equal(arena_value(arena, "regions"), json_object_array_length(regions));
	for (size_t row = 1; row < json_object_array_length(classes); row++)
		expect(cell(classes, row - 1, "size") < cell(classes, row, "size"));
}

static void adds_up(void)
{
	struct json_object *regions = rows_of(TLSF_CMD_REGION_GET, "closed", region_fields);

	expect_equal(1, sum(regions, "given"));
	expect_equal(4, sum(regions, "used_blocks"));
	expect_equal(1, sum(regions, "garbage_blocks"));
	expect_totals("closed");

	/* Enough classes to need several pages. */
	create("a", 16 * MIB, 0, 0);
	for (__u32 handle = 0, size = 8; size < 256 * KIB; size += size / 32 + 1)
		batch_add(&latest, (struct tlsf_op){ TLSF_OP_ALLOC, .handle = handle++, size });
	batch_run(&latest, &nl, "a");
	expect_equal(0, run_many("a", &(struct tlsf_op){ .code = TLSF_OP_FREE }, 100, 2));
	expect(arena_value("a", "cached"));
	expect_totals("a");
}

static void copy_map(struct nlmsghdr *reply, void *cells)
{
	const struct nlattr *map = link_attribute(reply, TLSF_A_REGION_MAP);

	expect_equal(4 * sizeof(struct tlsf_cell), nla_len(map));
	memcpy(cells, nla_data(map), nla_len(map));
}

static void draws_map(void)
{
	static const int used[] = { 100, 50, 0, 50 };
	struct tlsf_cell cells[ARRAY_SIZE(used)];
	struct nl_msg *request;

	/* In eighths: used, used, used, free, free, free, used, free. */
	create("a", 800 * KIB, 0, TLSF_FLAG_STRICT);
	expect_equal(0, run_op("a", ALLOC, 0, 300 * KIB));
	expect_equal(0, run_op("a", ALLOC, 1, 300 * KIB));
	expect_equal(0, run_op("a", ALLOC, 2, 100 * KIB));
	expect_equal(0, run_op("a", FREE, 1));
	request = request_for(TLSF_CMD_REGION_GET, "a");
	nla_put_u32(request, TLSF_A_CELLS, ARRAY_SIZE(cells));
	expect_equal(0, link_call(&nl, request, copy_map, cells));

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++) {
		expect(abs(cells[i].used - used[i]) <= 1);
		expect(abs(cells[i].free - (100 - used[i])) <= 1);
		expect_equal(0, cells[i].cached + cells[i].garbage);
	}
}

static void lists_owners(void)
{
	struct json_object *owners;

	usleep(100000);
	owners = rows_of(TLSF_CMD_OWNER_GET, "closed", owner_fields);
	expect_equal(2, json_object_array_length(owners));
	expect(strstr(get_text(json_object_array_get_idx(owners, 0), "caller"), "hold_large+"));
	expect_equal(5000, cell(owners, 0, "bytes"));
	expect_equal(3000, cell(owners, 1, "bytes"));
	expect_equal(3, cell(owners, 1, "blocks"));
	expect(cell(owners, 1, "oldest_ms") >= 80 && cell(owners, 1, "oldest_ms") < 3600000);
}

const struct test dump_tests[] = {
	{ "classes and regions add up to the stats", adds_up },
	{ "a region's map shows where its blocks are", draws_map },
	{ "owners lists bytes, blocks and age by caller", lists_owners },
	{}
};

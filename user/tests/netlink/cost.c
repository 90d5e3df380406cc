// SPDX-License-Identifier: GPL-2.0
/* Meant for a guest with many possible CPUs, in which most memory is movable. */
#include <stdio.h>

#include "harness.h"

/* The number after the first @label that follows @section in the file @path. */
static __u64 read_number(const char *path, const char *section, const char *label)
{
	FILE *file = fopen(path, "r");
	char *text = NULL, *found;
	size_t size;
	__u64 number;

	expect(file && getdelim(&text, &size, '\0', file) > 0);
	found = strstr(text, section);
	expect(found && strstr(found, label));
	number = strtoull(strstr(found, label) + strlen(label), NULL, 10);
	free(text);
	fclose(file);
	return number;
}

static __u64 machine_bytes(const char *label)
{
	return read_number("/proc/meminfo", "", label) * KIB;
}

static void leaves_out_movable_memory(void)
{
	__u64 movable = read_number("/proc/zoneinfo", "Movable", "managed") * getpagesize();
	__u64 normal = machine_bytes("MemTotal:") - movable;

	expect(movable > normal);
	expect(normal / 2 - quota("max_bytes") < MIB);
}

/* Each is used, so that it has a cache. */
static void charges_what_small_arenas_cost(void)
{
	__u64 before = machine_bytes("MemFree:"), footprints = 0;
	char name[16];
	int error = 0;

	for (int i = 0; !error; i++) {
		snprintf(name, sizeof(name), "small%d", i);
		error = try_create(name, 4 * KIB, 0, 0);
		if (!error && !run_op(name, ALLOC, 0, 16))
			expect_equal(0, run_op(name, FREE, 0));
		footprints += error ? 0 : arena_value(name, "footprint");
	}
	expect_equal(-EDQUOT, error);
	expect(footprints && footprints <= quota("bytes"));
	expect(before - machine_bytes("MemFree:") <= quota("bytes"));
}

static void charges_for_every_possible_cpu(void)
{
	expect(charge_of(4 * KIB, 0, 0) > charge_of(4 * KIB, 0, TLSF_FLAG_STRICT) + 64 * 512);
}

const struct test cost_tests[] = {
	{ "the quota leaves out movable memory", leaves_out_movable_memory },
	{ "small arenas take no more memory than they are charged",
	  charges_what_small_arenas_cost },
	{ "an arena with caches is charged for those of 64 CPUs", charges_for_every_possible_cpu },
	{}
};

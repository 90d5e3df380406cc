// SPDX-License-Identifier: GPL-2.0
/* The commands that look at every block of an arena: map, classes and owners. */
#include <string.h>

#include "advice.h"
#include "commands.h"
#include "print.h"
#include "query.h"

#define MAP_WIDTH	64
#define MAP_CELLS	(4 * MAP_WIDTH)

struct view {
	int command;
	const struct field *fields;
	void (*print)(const struct json_object *rows);
};

static void print_region(const struct json_object *region)
{
	const char *map = get_text(region, "map") ?: "";

	printf("region %llu: %s%s, %s used, %s cached, %s free in %s, the largest %s\n",
	       get_number(region, "index"), size_text(get_number(region, "size")).text,
	       get_number(region, "given") ? " (the driver's own)" : "",
	       size_text(get_number(region, "used")).text,
	       size_text(get_number(region, "cached")).text,
	       size_text(get_number(region, "free")).text,
	       count_text(get_number(region, "free_blocks"), "piece").text,
	       size_text(get_number(region, "largest")).text);
	for (size_t start = 0; start < strlen(map); start += MAP_WIDTH)
		printf("  |%.*s|\n", MAP_WIDTH, map + start);
}

static void print_map(const struct json_object *regions)
{
	for (size_t i = 0; i < json_object_array_length(regions); i++)
		print_region(json_object_array_get_idx(regions, i));
	puts(MAP_LEGEND);
}

static void print_classes(const struct json_object *classes)
{
	static const struct column columns[] = {
		{ "CLASS", "size", UNIT_COUNT },
		{ "USED", "used", UNIT_BYTES },
		{ "BLOCKS", "used_blocks", UNIT_COUNT },
		{ "FREE", "free", UNIT_BYTES },
		{ "BLOCKS", "free_blocks", UNIT_COUNT },
		{ "CACHED", "cached", UNIT_BYTES },
		{ "BLOCKS", "cached_blocks", UNIT_COUNT },
		{ "GARBAGE", "garbage", UNIT_BYTES },
		{ "BLOCKS", "garbage_blocks", UNIT_COUNT },
		{}
	};

	print_table(classes, columns, true);
}

static void print_owners(const struct json_object *owners)
{
	static const struct column columns[] = {
		{ "BYTES", "bytes", UNIT_BYTES },
		{ "BLOCKS", "blocks", UNIT_COUNT },
		{ "OLDEST", "oldest_ms", UNIT_MILLISECONDS },
		{ "CALLER", "caller", UNIT_TEXT },
		{}
	};

	print_table(owners, columns, true);
}

/* Only creation can turn debugging on, so the way there is worth spelling out. */
static void need_debug(const char *arena, const struct json_object *description)
{
	const char *name = get_text(description, "name");

	if (has_flag(description, "debug"))
		return;
	if (get_number(description, "destroyed"))
		errx(EXIT_FAILURE, "%s: it was no debug arena, so it recorded no owners", arena);
	warnx("%s: only a debug arena records its owners", arena);
	if (get_number(description, "managed"))
		errx(EXIT_FAILURE, "add it again with 'debug'");
	errx(EXIT_FAILURE, DEBUG_HINT, name, get_text(description, "module"));
}

static int show_view(const struct args *args, const struct view *view)
{
	const char *arena = arg_arena(args->words[0]);
	struct json_object *description, *rows;
	struct nl_msg *request;
	struct link link;

	link_open(&link);
	description = query_arena(&link, arena);
	if (view->command == TLSF_CMD_OWNER_GET)
		need_debug(arena, description);
	request = link_request(&link, view->command, NLM_F_DUMP, arena);
	if (view->command == TLSF_CMD_REGION_GET)
		nla_put_u32(request, TLSF_A_CELLS, MAP_CELLS);
	rows = query_all(&link, request, view->fields);
	if (!args->json)
		print_pool_heading(description);
	if (args->json)
		print_json(stdout, rows);
	else if (json_object_array_length(rows))
		view->print(rows);
	else
		warnx("%s holds no blocks", arena);
	json_object_put(rows);
	json_object_put(description);
	link_close(&link);
	return EXIT_SUCCESS;
}

int arena_map(const struct args *args)
{
	return show_view(args, &(struct view){ TLSF_CMD_REGION_GET, region_fields, print_map });
}

int arena_classes(const struct args *args)
{
	return show_view(args, &(struct view){ TLSF_CMD_CLASS_GET, class_fields, print_classes });
}

int arena_owners(const struct args *args)
{
	return show_view(args, &(struct view){ TLSF_CMD_OWNER_GET, owner_fields, print_owners });
}

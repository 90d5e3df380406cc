// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "clock.h"
#include "commands.h"
#include "print.h"
#include "query.h"

static const struct column list_columns[] = {
	{ "ID", "id", UNIT_COUNT },
	{ "NAME", "name", UNIT_TEXT },
	{ "MODULE", "module", UNIT_TEXT },
	{ "CAPACITY", "capacity", UNIT_BYTES },
	{ "MAX", "ceiling", UNIT_BYTES },
	{ "USED", "used", UNIT_BYTES },
	{ "FREE", "free", UNIT_BYTES },
	{ "LARGEST", "largest", UNIT_BYTES },
	{ "FAILURES", "failures", UNIT_COUNT },
	{ "FLAGS", "state", UNIT_TEXT },
	{}
};

#define STAT(attribute, name, type)	{ #attribute, #name, UNIT_##type },

/* One arena has these as rows. */
static const struct column details[] = {
	{ .key = "size", .unit = UNIT_BYTES },
	{ .key = "max_size", .unit = UNIT_BYTES },
	{ .key = "reserve", .unit = UNIT_BYTES },
	{ .key = "node", .unit = UNIT_COUNT },
	{ .key = "fail_every", .unit = UNIT_COUNT },
	TLSF_STATS(STAT)
	{}
};

static const struct column detail_columns[] = {
	{ "", "key", UNIT_TEXT },
	{ "", "value", UNIT_COUNT },
	{ "", "rounded", UNIT_TEXT },
	{}
};

static const struct cause {
	const char *counter;
	const char *meaning;
	const char *view;	/* the verb that shows more */
	const char *setting;	/* the one that helps */
} causes[] = {
	{ "failed_full", "too little was free, and it could not grow", "owners", "max SIZE" },
	{ "failed_fragmented", "enough was free, but not in one piece", "map", "max SIZE" },
	{ "failed_garbage", "the driver had yet to collect its garbage", "map", "max SIZE" },
	{ "failed_reserve", "the caller could not wait for it to grow", NULL, "reserve SIZE" },
	{ "failed_contended", "an NMI found it locked, which no limit can help", NULL, NULL },
	{ "failed_injected", "fail-every made them fail", NULL, "fail-every 0" },
	{}
};

/* The flags and conditions that the arena has, with commas between. */
static struct text state_of(const struct json_object *arena)
{
	const struct json_object *flags = json_object_object_get(arena, "flags");
	struct text out = {};
	FILE *file = allocated(fmemopen(out.text, sizeof(out.text) - 1, "w"));

	for (size_t i = 0; i < json_object_array_length(flags); i++)
		fprintf(file, "%s,", json_object_get_string(json_object_array_get_idx(flags, i)));
	if (get_number(arena, "destroyed"))
		fputs("destroyed,", file);
	if (get_text(arena, "corruption"))
		fputs("corrupt,", file);
	fclose(file);
	out.text[MAX(strlen(out.text), 1) - 1] = '\0';
	return out;
}

static void print_list(struct json_object *arenas)
{
	for (size_t i = 0; i < json_object_array_length(arenas); i++) {
		struct json_object *arena = json_object_array_get_idx(arenas, i);
		struct text state = state_of(arena);

		put_number(arena, "ceiling", get_number(arena, "max_size") ?:
					     get_number(arena, "size"));
		put_text(arena, "state", *state.text ? state.text : "-");
	}
	if (json_object_array_length(arenas))
		print_table(arenas, list_columns, true);
	else
		warnx("there are no arenas");
}

static struct json_object *detail_row(const struct column *detail, __u64 value)
{
	struct json_object *row = object_of("key", detail->key);

	put_number(row, "value", value);
	if (detail->unit == UNIT_BYTES && value >= 1024)
		put_text(row, "rounded", size_text(value).text);
	else if (!value && !strcmp(detail->key, "max_size"))
		put_text(row, "rounded", "fixed at size");
	else if (!value && !strcmp(detail->key, "reserve"))
		put_text(row, "rounded", "the default");
	return row;
}

/* print_failures() has the failures by reason. */
static void print_details(const struct json_object *arena)
{
	struct json_object *rows = allocated(json_object_new_array());
	struct text state = state_of(arena);

	printf("%s: id %llu, of module %s%s%s\n\n", get_text(arena, "name"),
	       get_number(arena, "id"), get_text(arena, "module"), *state.text ? ", " : "",
	       state.text);
	for (const struct column *detail = details; detail->key; detail++)
		if (get_text(arena, detail->key) && strncmp(detail->key, "failed_", 7))
			append(rows, detail_row(detail, get_number(arena, detail->key)));
	print_table(rows, detail_columns, false);
	json_object_put(rows);
}

static void print_cause(const struct json_object *arena, const struct cause *cause)
{
	const char *name = get_text(arena, "name");

	printf("\n%s %llu: %s.\n", cause->counter, get_number(arena, cause->counter),
	       cause->meaning);
	/* Its name may be another arena's by now. */
	if (get_number(arena, "destroyed"))
		return;
	if (cause->view)
		printf("  To see more:  tlsfctl arena %s %s\n", cause->view, name);
	if (cause->setting)
		printf("  To end it:    tlsfctl arena set %s %s\n", name, cause->setting);
}

static void print_failures(const struct json_object *arena)
{
	const struct json_object *last = json_object_object_get(arena, "last_failure");

	for (const struct cause *cause = causes; cause->counter; cause++)
		if (get_number(arena, cause->counter))
			print_cause(arena, cause);
	if (last)
		printf("\nLast failure: %llu bytes for %s, %s ago (%s).\n",
		       get_number(last, "size"), get_text(last, "caller") ?: "unknown",
		       age_text((now_ns() - get_number(last, "time_ns")) / 1000000).text,
		       get_text(last, "reason") ?: "unknown");
}

static void print_arena(const struct json_object *arena)
{
	print_details(arena);
	if (get_text(arena, "corruption"))
		printf("\nFrozen as corrupt: %s.\n  %s\n", get_text(arena, "corruption"),
		       "Every request fails, whatever the limits; dmesg has the report.");
	else
		print_failures(arena);
	if (get_number(arena, "misuses"))
		puts("\nCalls were refused as misuse: dmesg names their callers.");
	if (get_number(arena, "destroyed"))
		puts("\nDestroyed with live blocks: its memory goes when they are freed.");
}

int arena_show(const struct args *args)
{
	const char *name = args->words[0] ? arg_arena(args->words[0]) : NULL;
	struct json_object *arenas;
	struct link link;

	link_open(&link);
	arenas = query_all(&link, link_request(&link, TLSF_CMD_ARENA_GET, name ? 0 : NLM_F_DUMP,
					       name), arena_fields);
	if (args->json)
		print_json(stdout, arenas);
	else if (name)
		print_arena(json_object_array_get_idx(arenas, 0));
	else
		print_list(arenas);
	json_object_put(arenas);
	link_close(&link);
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "advice.h"
#include "commands.h"
#include "print.h"
#include "query.h"

static const struct column list_columns[] = {
	{ "ID", "id", UNIT_COUNT },
	{ "NAME", "name", UNIT_TEXT },
	{ "MODULE", "module", UNIT_TEXT },
	{ "CAPACITY", "capacity", UNIT_BYTES },
	{ "MAX", "max_capacity", UNIT_BYTES },
	{ "USED", "used", UNIT_BYTES },
	{ "USE%", "utilization", UNIT_RATIO },
	{ "FREE", "free", UNIT_BYTES },
	{ "LARGEST", "largest", UNIT_BYTES },
	{ "FAILURES", "failures", UNIT_COUNT },
	{ "FLAGS", "state", UNIT_TEXT },
	{}
};

#define STAT(attribute, name, type)	{ NULL, #name, UNIT_##type },

/* One arena has these as rows. A title is a note on the value. */
static const struct column details[] = {
	{ NULL, "granule", UNIT_BYTES },
	{ NULL, "size", UNIT_BYTES },
	{ NULL, "max_size", UNIT_BYTES },
	{ NULL, "reserve", UNIT_BYTES },
	{ NULL, "nmi_reserve", UNIT_BYTES },
	{ NULL, "node", UNIT_COUNT },
	{ NULL, "fail_every", UNIT_COUNT },
	{ NULL, "max_capacity", UNIT_BYTES },
	{ "of what its limits allow is used or garbage", "utilization", UNIT_RATIO },
	{ "of all calls took no lock", "hit_rate", UNIT_RATIO },
	{ "is all that it costs: capacity and metadata", "footprint", UNIT_BYTES },
	TLSF_STATS(STAT)
	{}
};

static const struct column detail_columns[] = {
	{ "", "key", UNIT_TEXT },
	{ "", "value", UNIT_COUNT },
	{ "", "note", UNIT_TEXT },
	{}
};

/* The flags and conditions that the arena has, with commas between. */
static struct text state_of(const struct json_object *arena)
{
	const struct json_object *flags = json_object_object_get(arena, "flags");
	struct text out = {};
	FILE *file = allocated(fmemopen(out.text, sizeof(out.text) - 1, "w"));

	if (get_number(arena, "pool"))
		fputs("pool,", file);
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

		put_text(arena, "state", *state.text ? state.text : "-");
	}
	if (json_object_array_length(arenas))
		print_table(arenas, list_columns, true);
	else
		warnx("there are no arenas");
}

static struct text note_on(const struct json_object *arena, const struct column *detail)
{
	__u64 value = get_number(arena, detail->key);
	const char *words = detail->title ?: "";
	struct text size = {}, note;

	if (detail->unit == UNIT_BYTES && value >= 1024)
		size = size_text(value);
	else if (!value && !strcmp(detail->key, "max_size"))
		words = get_number(arena, "external_only") ? "only its driver adds memory" :
							     "fixed at size";
	else if (!value && !strcmp(detail->key, "reserve"))
		words = "the default";
	snprintf(note.text, sizeof(note.text), "%.8s%s%s", size.text,
		 *size.text && *words ? " " : "", words);
	return note;
}

static struct json_object *detail_row(const struct json_object *arena, const struct column *detail)
{
	struct json_object *row = object_of("key", detail->key);

	if (detail->unit == UNIT_RATIO)
		put_text(row, "value", percent_text(get_ratio(arena, detail->key)).text);
	else
		put_number(row, "value", get_number(arena, detail->key));
	put_text(row, "note", note_on(arena, detail).text);
	return row;
}

/* print_advice() has the failures by reason. */
static void print_details(const struct json_object *arena)
{
	struct json_object *rows = allocated(json_object_new_array());
	struct text state = state_of(arena);

	printf("%s: id %llu, of module %s%s%s\n\n", get_text(arena, "name"),
	       get_number(arena, "id"), get_text(arena, "module"), *state.text ? ", " : "",
	       state.text);
	for (const struct column *detail = details; detail->key; detail++)
		if (get_text(arena, detail->key) && strncmp(detail->key, "failed_", 7))
			append(rows, detail_row(arena, detail));
	print_table(rows, detail_columns, false);
	json_object_put(rows);
}

static void print_arena(struct link *link, const struct json_object *arena)
{
	struct json_object *quota = query_quota(link);

	print_details(arena);
	if (get_text(arena, "corruption"))
		printf("\nFrozen as corrupt: %s.\n  %s\n", get_text(arena, "corruption"),
		       "Every request fails, whatever the limits; dmesg has the report.");
	else
		print_advice(arena, quota);
	if (get_number(arena, "misuses"))
		puts("\nCalls were refused as misuse: dmesg names their callers.");
	if (get_number(arena, "destroyed"))
		puts("\nDestroyed with live blocks: its memory goes when they are freed.");
	json_object_put(quota);
}

int arena_show(const struct args *args)
{
	const char *name = args->words[0] ? arg_arena(args->words[0]) : NULL;
	struct json_object *arenas;
	struct link link;

	link_open(&link);
	arenas = query_arenas(&link, name);
	if (args->json)
		print_json(stdout, arenas);
	else if (name)
		print_arena(&link, json_object_array_get_idx(arenas, 0));
	else
		print_list(arenas);
	json_object_put(arenas);
	link_close(&link);
	return EXIT_SUCCESS;
}

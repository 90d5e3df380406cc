// SPDX-License-Identifier: GPL-2.0
/* The commands that change or check one arena. */
#include <limits.h>
#include <string.h>

#include "commands.h"
#include "print.h"
#include "query.h"
#include "size.h"

enum { SIZE, MAX_SIZE, RESERVE, FAIL_EVERY, STRICT, ZERO, DEBUG, SETTINGS };

#define ONLY(type)	(1U << TLSF_CMD_ARENA_##type)
#define BOTH		(ONLY(NEW) | ONLY(SET))

static const struct keyword {
	const char *word;
	unsigned int commands;
	int attribute;
	__u32 flag;
	const char *alias;	/* its key in "arena show" */
} keywords[SETTINGS] = {
	[SIZE] = { "size", BOTH, TLSF_A_SIZE, 0, NULL },
	[MAX_SIZE] = { "max", BOTH, TLSF_A_MAX_SIZE, 0, "max_size" },
	[RESERVE] = { "reserve", BOTH, TLSF_A_RESERVE, 0, NULL },
	[FAIL_EVERY] = { "fail-every", ONLY(SET), TLSF_A_FAIL_EVERY, 0, "fail_every" },
	[STRICT] = { "strict", ONLY(NEW), 0, TLSF_FLAG_STRICT, NULL },
	[ZERO] = { "zero", ONLY(NEW), 0, TLSF_FLAG_ZERO, NULL },
	[DEBUG] = { "debug", ONLY(NEW), 0, TLSF_FLAG_DEBUG, NULL },
};

struct settings {
	bool given[SETTINGS];
	__u64 values[SETTINGS];
	__u32 flags;
};

static int find_keyword(const char *word, int type)
{
	for (int i = 0; i < SETTINGS; i++) {
		if (strcasecmp(word, keywords[i].word) &&
		    (!keywords[i].alias || strcasecmp(word, keywords[i].alias)))
			continue;
		if (keywords[i].commands >> type & 1)
			return i;
		usage_error("'%s' belongs to %s", keywords[i].word, type == TLSF_CMD_ARENA_NEW ?
			    "'arena set'" : "'arena add': it is fixed when an arena is created");
	}
	usage_error("unknown setting '%s'", printable(word));
}

/* Without quotes, the shell splits "4 MiB" in two. Returns the words taken. */
static int parse_size_words(const char *what, char **words, __u64 *size)
{
	bool split = words[1] && is_unit(words[1]);
	char *text;

	if (asprintf(&text, "%s%s%s", words[0], split ? " " : "", split ? words[1] : "") < 0)
		allocated(NULL);
	*size = arg_size(what, text);
	free(text);
	return 1 + split;
}

/* Returns the words that follow the setting. */
static char **parse_setting(struct settings *settings, char **words, int type)
{
	int i = find_keyword(*words++, type);
	const char *what = keywords[i].word;

	if (settings->given[i])
		usage_error("'%s' is given twice", what);
	settings->given[i] = true;
	settings->flags |= keywords[i].flag;
	if (keywords[i].flag)
		return words;
	if (!*words)
		usage_error("'%s' needs a value", what);
	if (i != FAIL_EVERY)
		return words + parse_size_words(what, words, &settings->values[i]);
	settings->values[i] = arg_number(what, *words, 0, UINT_MAX);
	return words + 1;
}

static void put_settings(struct nl_msg *request, const struct settings *settings)
{
	for (int i = SIZE; i <= RESERVE; i++)
		if (settings->given[i])
			nla_put_u64(request, keywords[i].attribute, settings->values[i]);
	if (settings->given[FAIL_EVERY])
		nla_put_u32(request, keywords[FAIL_EVERY].attribute, settings->values[FAIL_EVERY]);
	if (settings->flags)
		nla_put_u32(request, TLSF_A_FLAGS, settings->flags);
}

static int finish(const struct args *args, struct link *link, struct json_object *result)
{
	if (args->json)
		print_json(stdout, result);
	json_object_put(result);
	link_close(link);
	return EXIT_SUCCESS;
}

static int configure(const struct args *args, const char *arena, int type)
{
	struct settings settings = {};
	struct nl_msg *request;
	struct link link;

	for (char **words = args->words + 1; *words;)
		words = parse_setting(&settings, words, type);
	if (type == TLSF_CMD_ARENA_NEW && !settings.given[SIZE])
		usage_error("'arena add' needs a size: tlsfctl arena add %s size 4M", arena);
	if (!args->words[1])
		usage_error("'arena set' needs size, max, reserve or fail-every");

	link_open(&link);
	request = link_request(&link, type, 0, arena);
	put_settings(request, &settings);
	command(&link, request);
	return finish(args, &link, args->json ? query_arena(&link, arena) : NULL);
}

int arena_add(const struct args *args)
{
	return configure(args, arg_name(args->words[0]), TLSF_CMD_ARENA_NEW);
}

int arena_set(const struct args *args)
{
	return configure(args, arg_arena(args->words[0]), TLSF_CMD_ARENA_SET);
}

int arena_del(const struct args *args)
{
	const char *arena = arg_arena(args->words[0]);
	struct json_object *result = object_of("name", arena);
	struct link link;

	link_open(&link);
	command(&link, link_request(&link, TLSF_CMD_ARENA_DEL, 0, arena));
	put(result, "deleted", json_object_new_boolean(true));
	return finish(args, &link, result);
}

int arena_trim(const struct args *args)
{
	const char *arena = arg_arena(args->words[0]);
	struct json_object *result;
	struct link link;

	link_open(&link);
	result = query(&link, link_request(&link, TLSF_CMD_ARENA_TRIM, 0, arena), trim_fields);
	put_text(result, "name", arena);
	if (!args->json)
		printf("%s: gave back %s\n", arena, size_text(get_number(result, "trimmed")).text);
	return finish(args, &link, result);
}

int arena_verify(const struct args *args)
{
	const char *arena = arg_arena(args->words[0]);
	struct json_object *result = object_of("name", arena), *description, *corruption;
	int status = EXIT_SUCCESS;
	struct link link;

	link_open(&link);
	description = query_arena(&link, arena);
	if (get_number(description, "pool"))
		put(result, "pool", json_object_new_boolean(true));
	if (!args->json)
		print_pool_heading(description);
	json_object_put(description);

	corruption = query_corruption(&link, arena);
	put(result, "ok", json_object_new_boolean(!corruption));
	if (corruption) {
		put(result, "corruption", corruption);
		warnx("%s: corrupt, and now frozen: %s; dmesg has the full report", arena,
		      json_object_get_string(corruption));
		status = EXIT_FAILURE;
	} else if (!args->json) {
		printf("%s: ok\n", arena);
	}
	finish(args, &link, result);
	return status;
}

// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <linux/tlsf_netlink.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "args.h"
#include "print.h"
#include "size.h"

#define MAX_THREADS	256

static const struct option options[] = {
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ "arena", required_argument, NULL, OPTION_ARENA },
	{ "threads", required_argument, NULL, OPTION_THREADS },
	{ "ops", required_argument, NULL, OPTION_OPS },
	{ "seconds", required_argument, NULL, OPTION_SECONDS },
	{ "seed", required_argument, NULL, OPTION_SEED },
	{ "sizes", required_argument, NULL, OPTION_SIZES },
	{ "wait", no_argument, NULL, OPTION_WAIT },
	{ "atomic", no_argument, NULL, OPTION_ATOMIC },
	{ "cpus", required_argument, NULL, OPTION_CPUS },
	{ "burst", required_argument, NULL, OPTION_BURST },
	{ "granule", required_argument, NULL, OPTION_GRANULE },
	{}
};

static __u64 arg_value(const char *(*parse)(const char *, __u64 *), const char *what,
		       const char *text)
{
	__u64 value;
	const char *why = parse(text, &value);

	if (why)
		usage_error("%s '%s' %s", what, printable(text), why);
	return value;
}

__u64 arg_number(const char *what, const char *text, __u64 min, __u64 max)
{
	__u64 number = arg_value(parse_number, what, text);

	if (number < min || number > max)
		usage_error("%s must be from %llu to %llu", what, min, max);
	return number;
}

__u64 arg_size(const char *what, const char *text)
{
	return arg_value(parse_size, what, text);
}

/* The kernel checks names too, but "record" also puts one in a tracing filter. */
const char *arg_name(const char *text)
{
	const char *end = text;

	while (isascii(*end) && (isalnum(*end) || (*end && strchr("_.:-", *end))))
		end++;
	if (*end || end == text || end - text > TLSF_NAME_MAX || *text == '.')
		usage_error("'%s' is not an arena name: use 1 to %d of A-Z a-z 0-9 _ . : -, %s",
			    printable(text), TLSF_NAME_MAX, "with no leading dot");
	return text;
}

const char *arg_arena(const char *text)
{
	if (*text != '@')
		return arg_name(text);
	arg_number("the ID after @", text + 1, 0, UINT_MAX);
	return text;
}

static void parse_sizes(struct args *args, char *text)
{
	char *min = strsep(&text, ":");

	if (!text)
		usage_error("--sizes takes MIN:MAX, such as 16:4k");
	args->min_size = arg_size("--sizes", min);
	args->max_size = arg_size("--sizes", text);
	if (!args->min_size || args->min_size > args->max_size || args->max_size > TLSF_BLOCK_MAX)
		usage_error("--sizes needs 1 <= MIN <= MAX <= 1G");
}

static __u64 arg_granule(const char *text)
{
	__u64 granule = arg_size("--granule", text);

	if (!granule || !powerof2(granule))
		usage_error("--granule must be a power of two");
	return granule;
}

static void parse_command_option(struct args *args, enum option_bit option)
{
	args->given |= option;
	if (option == OPTION_ARENA)
		args->arena = arg_arena(optarg);
	else if (option == OPTION_THREADS)
		args->threads = arg_number("--threads", optarg, 1, MAX_THREADS);
	else if (option == OPTION_OPS)
		args->ops = arg_number("--ops", optarg, 1, LLONG_MAX);
	else if (option == OPTION_SECONDS)
		args->seconds = arg_number("--seconds", optarg, 1, INT_MAX);
	else if (option == OPTION_SEED)
		args->seed = arg_number("--seed", optarg, 0, UINT_MAX);
	else if (option == OPTION_SIZES)
		parse_sizes(args, optarg);
	else if (option == OPTION_CPUS)
		args->cpus = arg_number("--cpus", optarg, 1, CPU_SETSIZE);
	else if (option == OPTION_BURST)
		args->burst = arg_number("--burst", optarg, 1, TLSF_BATCH_OPS_MAX);
	else if (option == OPTION_GRANULE)
		args->granule = arg_granule(optarg);
}

static void refuse_option(int option, const char *word)
{
	const char letter[] = { '-', optopt, '\0' };

	if (option == ':')
		usage_error("%s needs a value", printable(word));
	if (optopt >= '0' && optopt <= '9')
		usage_error("a size or number must not be negative");
	if (optopt && optopt < OPTION_ARENA && !strchr("jhV", optopt))
		word = letter;
	usage_error("unknown option '%s'", printable(word));
}

void args_parse(struct args *args, int argc, char **argv)
{
	int option;

	while ((option = getopt_long(argc, argv, ":jhV", options, NULL)) != -1) {
		if (option == 'j')
			args->json = true;
		else if (option == 'h')
			args->help = true;
		else if (option == 'V')
			args->version = true;
		else if (option >= OPTION_ARENA)
			parse_command_option(args, option);
		else
			refuse_option(option, argv[optind - 1]);
	}
	args->words = argv + optind;
}

void args_allow(const struct args *args, unsigned int allowed, const char *command)
{
	for (const struct option *option = options; option->name; option++)
		if (args->given & ~allowed & option->val)
			usage_error("'%s' does not take --%s", command, option->name);
}

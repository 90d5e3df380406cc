// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "print.h"

static const struct command {
	const char *name;
	const char *synopsis;
	int (*run)(const struct args *args);
	int min_words, max_words;
	unsigned int options;
	const char *summary;
} commands[] = {
	{ "arena show", "[NAME]", arena_show, 0, 1, 0,
	  "List the arenas, or show all of one, why its requests fail and what would help." },
	{ "arena add", "NAME size SIZE [max SIZE] [reserve SIZE] [strict] [zero] [debug]",
	  arena_add, 1, INT_MAX, 0, "Create an arena for stress and replay." },
	{ "arena set", "NAME [size SIZE] [max SIZE] [reserve SIZE] [fail-every N]",
	  arena_set, 1, INT_MAX, 0, "Change any arena's limits, or make every Nth request fail." },
	{ "arena del", "NAME", arena_del, 1, 1, 0, "Delete an arena that 'arena add' made." },
	{ "arena verify", "NAME", arena_verify, 1, 1, 0, "Check every block and list." },
	{ "arena trim", "NAME", arena_trim, 1, 1, 0, "Give empty regions back to the system." },
	{ "arena map", "NAME", arena_map, 1, 1, 0, "Draw the used, free and cached space." },
	{ "arena classes", "NAME", arena_classes, 1, 1, 0, "Count the blocks of each size." },
	{ "arena owners", "NAME", arena_owners, 1, 1, 0, "Show who holds a debug arena's memory." },
	{ "stress",
	  "[--arena NAME] [--threads N] [--ops N | --seconds N] [--seed N] [--sizes MIN:MAX]",
	  stress_main, 0, 0,
	  OPTION_ARENA | OPTION_THREADS | OPTION_OPS | OPTION_SECONDS | OPTION_SEED | OPTION_SIZES,
	  "Run random operations in the kernel, and check each against a model." },
	{ "record", "NAME [--seconds N] [--wait]", record_main, 1, 1,
	  OPTION_SECONDS | OPTION_WAIT,
	  "Print an arena's calls as a trace. With --wait, it need not exist yet." },
	{ "fit", "[--granule SIZE] TRACE", fit_main, 1, 1, OPTION_GRANULE,
	  "Find the smallest arena or pool for a trace. Needs no module." },
	{ "replay", "[--arena NAME] [--atomic] [--cpus N] [--burst N] TRACE", replay_main, 1, 1,
	  OPTION_ARENA | OPTION_ATOMIC | OPTION_CPUS | OPTION_BURST,
	  "Run a trace in the kernel. With --atomic, no call may sleep." },
	{ "monitor", "[NAME]", monitor_main, 0, 1, 0,
	  "Print events as they happen: those of one arena, or of all." },
	{ "metrics", "", metrics_main, 0, 0, 0, "Print every arena's figures for Prometheus." },
	{}
};

static void describe(const struct command *command)
{
	printf("  %s%s%s\n      %s\n", command->name, *command->synopsis ? " " : "",
	       command->synopsis, command->summary);
}

/* Describes @only, or every command. */
static int print_usage(const struct command *only)
{
	puts("Usage: tlsfctl [-j] COMMAND\n\nInspect, tune and test the kernel's TLSF arenas.\n");
	for (const struct command *command = commands; command->name; command++)
		if (!only || command == only)
			describe(command);
	puts("\n  -j, --json     print JSON\n"
	     "  -h, --help     print this\n"
	     "  -V, --version  print the version\n\n"
	     "SIZE is bytes, or has a binary unit: 4194304, 0x400000, 4096k, 4M, 4MiB.\n"
	     "max_size is the same as max.\n"
	     "TRACE is a file, or - for standard input. See tlsfctl(8).");
	return EXIT_SUCCESS;
}

/* Returns the words that follow @name, or NULL if they do not start with it. */
static char **skip_name(const char *name, char **words)
{
	for (; *name; words++) {
		size_t length = strcspn(name, " ");

		if (!*words || strlen(*words) != length || strncasecmp(*words, name, length))
			return NULL;
		name += length + !!name[length];
	}
	return words;
}

static const struct command *find_command(char **words)
{
	for (const struct command *command = commands; command->name; command++)
		if (skip_name(command->name, words))
			return command;
	return NULL;
}

static void refuse_command(char **words)
{
	if (!*words)
		usage_error("a command is needed, such as 'arena show'");
	if (!skip_name("arena", words))
		usage_error("unknown command '%s'", printable(words[0]));
	if (!words[1])
		usage_error("'arena' needs a verb, such as 'arena show'");
	usage_error("unknown command 'arena %s'", printable(words[1]));
}

static int run(const struct command *command, struct args *args)
{
	int count = 0;

	args->words = skip_name(command->name, args->words);
	while (args->words[count])
		count++;
	if (count < command->min_words || count > command->max_words)
		usage_error("too %s operands for: tlsfctl %s %s",
			    count < command->min_words ? "few" : "many", command->name,
			    command->synopsis);
	args_allow(args, command->options, command->name);
	return command->run(args);
}

static int dispatch(struct args *args)
{
	const struct command *command = find_command(args->words);

	if (args->version)
		return puts("tlsfctl " TLSF_VERSION) < 0;
	if (args->help || skip_name("help", args->words) || skip_name("arena help", args->words))
		return print_usage(command);
	if (!command)
		refuse_command(args->words);
	return run(command, args);
}

/* Or a socket would take a closed stream's number, and be read or written in its place. */
static void plug_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH) != fd)
			err(EXIT_FAILURE, "descriptor %d is closed", fd);
}

int main(int argc, char **argv)
{
	struct args args = {};
	int status;

	plug_closed_streams();
	setlocale(LC_CTYPE, "");
	args_parse(&args, argc, argv);
	status = dispatch(&args);
	flush_output();
	return status;
}

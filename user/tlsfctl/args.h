/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. Whatever is wrong with it ends the program with EXIT_USAGE. */
#ifndef TLSFCTL_ARGS_H
#define TLSFCTL_ARGS_H

#include <err.h>
#include <linux/types.h>
#include <stdbool.h>

#define EXIT_USAGE	2

#define usage_error(format, ...) \
	errx(EXIT_USAGE, format "\nTry 'tlsfctl --help'.", ##__VA_ARGS__)

/* Above any character, so that they also serve as getopt_long()'s values. */
enum option_bit {
	OPTION_ARENA = 0x100,
	OPTION_THREADS = 0x200,
	OPTION_OPS = 0x400,
	OPTION_SECONDS = 0x800,
	OPTION_SEED = 0x1000,
	OPTION_SIZES = 0x2000,
	OPTION_WAIT = 0x4000,
	OPTION_ATOMIC = 0x8000,
	OPTION_CPUS = 0x10000,
	OPTION_BURST = 0x20000,
	OPTION_GRANULE = 0x40000,
};

struct args {
	char **words;		/* all that is not an option; ends with NULL */
	bool json, help, version;
	unsigned int given;	/* enum option_bit */
	const char *arena;
	__u64 threads, ops, seconds, seed, min_size, max_size, cpus, burst, granule;
};

void args_parse(struct args *args, int argc, char **argv);
void args_allow(const struct args *args, unsigned int options, const char *command);

/* Each checks @text, which the user gave as @what, and returns its value. */
__u64 arg_number(const char *what, const char *text, __u64 min, __u64 max);
__u64 arg_size(const char *what, const char *text);
const char *arg_name(const char *text);

/* An arena's name, or @ID. */
const char *arg_arena(const char *text);

#endif /* TLSFCTL_ARGS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Output: JSON, tables, and values as people read them. */
#ifndef TLSFCTL_PRINT_H
#define TLSFCTL_PRINT_H

#include <stdbool.h>
#include <stdio.h>

#include "util.h"

enum unit {
	UNIT_TEXT,
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_MILLISECONDS,
	UNIT_RATIO,
};

/* A list of these ends with an empty one. */
struct column {
	const char *title;
	const char *key;
	enum unit unit;
};

/* @rows is an array of objects. */
void print_table(const struct json_object *rows, const struct column *columns, bool titles);

/* Prints @value on one line. */
void print_json(FILE *file, struct json_object *value);

/* A run's "ops", "seconds" and "ops_per_second". */
void put_rate(struct json_object *result, __u64 ops, double seconds);
void print_rate(const char *command, const struct json_object *result);

/* A line that says so, if @arena is a pool. */
void print_pool_heading(const struct json_object *arena);

/* Ends the program if any output was lost. */
void flush_output(void);

/* 900, 64K, 1.5M: rounded to a tenth of the unit. */
struct text size_text(__u64 bytes);
struct text age_text(__u64 milliseconds);
struct text percent_text(double ratio);

/* In the largest unit that needs no rounding, for a command to be typed. */
struct text exact_size_text(__u64 bytes);

/* "1 block", "2 blocks". */
struct text count_text(__u64 count, const char *noun);

/* @text, with what a terminal would act on escaped. It lasts until the next call. */
const char *printable(const char *text);

#endif /* TLSFCTL_PRINT_H */

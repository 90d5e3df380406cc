// SPDX-License-Identifier: GPL-2.0
#include <libsmartcols.h>
#include <limits.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "print.h"

struct text size_text(__u64 bytes)
{
	const char *unit = "KMGTPE";
	double value = bytes / 1024.0;
	struct text out;

	for (; value >= 1023.95; value /= 1024)
		unit++;
	if (bytes < 1024)
		snprintf(out.text, sizeof(out.text), "%llu", bytes);
	else
		snprintf(out.text, sizeof(out.text), "%.*f%c", value != (__u64)value, value, *unit);
	return out;
}

struct text exact_size_text(__u64 bytes)
{
	static const char *const units[] = { "", "K", "M", "G", "T" };
	size_t unit = 0;
	struct text out;

	for (; bytes && !(bytes % 1024) && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	snprintf(out.text, sizeof(out.text), "%llu%s", bytes, units[unit]);
	return out;
}

struct text percent_text(double ratio)
{
	struct text out;

	snprintf(out.text, sizeof(out.text), "%.1f%%", 100 * ratio);
	return out;
}

struct text age_text(__u64 milliseconds)
{
	__u64 minutes = milliseconds / 60000;
	struct text out;

	if (!minutes)
		snprintf(out.text, sizeof(out.text), "%.1fs", milliseconds / 1000.0);
	else if (minutes < 60)
		snprintf(out.text, sizeof(out.text), "%llum%02llus", minutes,
			 milliseconds / 1000 % 60);
	else
		snprintf(out.text, sizeof(out.text), "%lluh%02llum", minutes / 60, minutes % 60);
	return out;
}

struct text count_text(__u64 count, const char *noun)
{
	struct text out;

	snprintf(out.text, sizeof(out.text), "%llu %s%s", count, noun, count == 1 ? "" : "s");
	return out;
}

const char *printable(const char *text)
{
	static char out[4096];
	char *to = out;

	while (*text && to + MB_LEN_MAX < out + sizeof(out)) {
		wchar_t c;
		int length = mbtowc(&c, text, MB_CUR_MAX);

		if (length > 0 && iswprint(c)) {
			to = mempcpy(to, text, length);
			text += length;
		} else {
			to += sprintf(to, "\\x%02x", (unsigned char)*text++);
		}
	}
	*to = '\0';
	return out;
}

static void set_cell(struct libscols_line *line, size_t index, const struct json_object *row,
		     const struct column *column)
{
	const char *text = get_text(row, column->key);
	struct text value;

	if (text && column->unit == UNIT_BYTES) {
		value = size_text(get_number(row, column->key));
		text = value.text;
	} else if (text && column->unit == UNIT_MILLISECONDS) {
		value = age_text(get_number(row, column->key));
		text = value.text;
	} else if (text && column->unit == UNIT_RATIO) {
		value = percent_text(get_ratio(row, column->key));
		text = value.text;
	}
	if (scols_line_set_data(line, index, text))
		allocated(NULL);
}

void print_table(const struct json_object *rows, const struct column *columns, bool titles)
{
	struct libscols_table *table = allocated(scols_new_table());

	/* To fit a terminal, it would cut names short or drop columns. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
	scols_table_enable_noheadings(table, !titles);
	for (const struct column *column = columns; column->key; column++)
		allocated(scols_table_new_column(table, column->title, 0,
						 column->unit == UNIT_TEXT ? 0 : SCOLS_FL_RIGHT));
	for (size_t row = 0; row < json_object_array_length(rows); row++) {
		struct libscols_line *line = allocated(scols_table_new_line(table, NULL));

		for (size_t i = 0; columns[i].key; i++)
			set_cell(line, i, json_object_array_get_idx(rows, row), &columns[i]);
	}
	scols_print_table(table);
	scols_unref_table(table);
}

void print_json(FILE *file, struct json_object *value)
{
	const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);

	fprintf(file, "%s\n", (char *)allocated((char *)text));
}

void put_rate(struct json_object *result, __u64 ops, double seconds)
{
	struct text rounded;

	snprintf(rounded.text, sizeof(rounded.text), "%.3f", seconds);
	put_number(result, "ops", ops);
	put(result, "seconds", json_object_new_double_s(seconds, rounded.text));
	put_number(result, "ops_per_second", seconds ? ops / seconds : 0);
}

void print_rate(const char *command, const struct json_object *result)
{
	printf("%s: %s in %s s, %llu per second\n", command,
	       count_text(get_number(result, "ops"), "operation").text, get_text(result, "seconds"),
	       get_number(result, "ops_per_second"));
}

void print_pool_heading(const struct json_object *arena)
{
	if (get_number(arena, "pool"))
		printf("%s: a pool, in granules of %s\n", get_text(arena, "name"),
		       count_text(get_number(arena, "granule"), "byte").text);
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the output");
}

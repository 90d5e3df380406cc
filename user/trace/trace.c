// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "size.h"
#include "trace.h"

#define MAX_WORDS	4
#define MAX_WORD	63
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

struct line {
	char words[MAX_WORDS][MAX_WORD + 1];
	unsigned int count;
	char comment[MAX_WORD + 1];	/* its start, with the '#' */
};

#define fail(where, format, ...) ({							\
	struct trace *_trace = (where);							\
											\
	snprintf(_trace->error, sizeof(_trace->error), "line %llu: " format,		\
		 _trace->line, ##__VA_ARGS__);						\
	-1;										\
})

/* Any line ending reads as '\n'. */
static int next_char(FILE *file)
{
	int c = getc_unlocked(file);

	if (c != '\r')
		return c;
	c = getc_unlocked(file);
	if (c != '\n')
		ungetc(c, file);
	return '\n';
}

/* Editors put one at the start of a file, and cat(1) moves it to the start of a line. */
static int first_char(FILE *file)
{
	const unsigned char *mark = (const unsigned char *)BYTE_ORDER_MARK;
	int c = next_char(file);

	if (c == mark[0] && next_char(file) == mark[1] && next_char(file) == mark[2])
		return next_char(file);
	return c;
}

static bool ends_line(int c)
{
	return c == '\n' || c == EOF;
}

/* Takes the word that starts with *@c, and leaves there the character after it. */
static int read_word(struct trace *trace, struct line *line, int *c)
{
	unsigned int length = 0;
	char *word;

	if (!isgraph(*c) || !isascii(*c))
		return fail(trace, "byte 0x%02x is not ASCII text; %s", *c,
			    "decompress the trace, or save it as plain text");
	if (line->count == MAX_WORDS)
		return fail(trace, "more than %d words", MAX_WORDS);
	word = line->words[line->count++];
	for (; *c > ' ' && *c <= '~' && *c != '#'; *c = next_char(trace->file)) {
		if (length == MAX_WORD)
			return fail(trace, "a word is longer than %d characters", MAX_WORD);
		word[length++] = *c;
	}
	word[length] = '\0';
	return 0;
}

/* Keeps only the words, so that no line, however long, takes more memory. */
static int read_line(struct trace *trace, struct line *line)
{
	int c = first_char(trace->file);
	unsigned int comment = 0;

	line->count = 0;
	trace->line++;
	while (!ends_line(c)) {
		if ((comment || c == '#') && comment < MAX_WORD)
			line->comment[comment++] = c;
		if (comment || c == ' ' || c == '\t')
			c = next_char(trace->file);
		else if (read_word(trace, line, &c))
			return -1;
	}
	line->comment[comment] = '\0';
	if (c == EOF && ferror(trace->file))
		return fail(trace, "%s", strerror(errno));
	return c != EOF || line->count;
}

static int parse_kind(struct trace *trace, const struct line *line, struct trace_op *op)
{
	const char *word = line->words[0];

	op->kind = word[1] ? 0 : tolower(word[0]);
	switch (op->kind) {
	case TRACE_ALLOC:
		return line->count >= 3 ? 0 : fail(trace, "expected 'a ID SIZE [ALIGN]'");
	case TRACE_REALLOC:
		return line->count == 3 ? 0 : fail(trace, "expected 'r ID SIZE'");
	case TRACE_FREE:
		return line->count == 2 ? 0 : fail(trace, "expected 'f ID'");
	}
	return fail(trace, "'%s' is not an operation: expected a, r or f, then a space", word);
}

static int parse_bytes(struct trace *trace, const char *what, const char *word, __u64 *bytes)
{
	const char *why = parse_size(word, bytes);

	if (!why && !*bytes)
		why = "must be at least 1";
	return why ? fail(trace, "%s '%s' %s", what, word, why) : 0;
}

static int parse_request(struct trace *trace, const struct line *line, struct trace_op *op)
{
	op->size = 0;
	op->align = 0;
	if (line->count > 2 && parse_bytes(trace, "size", line->words[2], &op->size))
		return -1;
	if (line->count > 3 && parse_bytes(trace, "alignment", line->words[3], &op->align))
		return -1;
	if (op->align & (op->align - 1))
		return fail(trace, "alignment '%s' is not a power of two", line->words[3]);
	return 0;
}

static int parse_slot(struct trace *trace, const char *word, struct trace_op *op)
{
	__u64 id;
	const char *why = parse_number(word, &id);

	if (why)
		return fail(trace, "ID '%s' %s", word, why);
	if (op->kind == TRACE_ALLOC)
		op->slot = slots_alloc(&trace->slots, id);
	else if (op->kind == TRACE_REALLOC)
		op->slot = slots_find(&trace->slots, id);
	else
		op->slot = slots_free(&trace->slots, id);
	if (op->slot != NO_SLOT)
		return 0;
	return fail(trace, "ID %s is %s allocated", word,
		    op->kind == TRACE_ALLOC ? "already" : "not");
}

/* Any other comment is just that, even one that starts alike. */
static void note_granule(struct trace *trace, const char *comment)
{
	static const char prefix[] = "# granule ";
	__u64 granule;

	if (!strncasecmp(comment, prefix, strlen(prefix)) &&
	    !parse_size(comment + strlen(prefix), &granule) && powerof2(granule))
		trace->granule = granule;
}

int trace_read(struct trace *trace, struct trace_op *op)
{
	struct line line;
	int status;

	do {
		status = read_line(trace, &line);
		if (status <= 0)
			return status;
		if (!line.count)
			note_granule(trace, line.comment);
	} while (!line.count);

	if (parse_kind(trace, &line, op) || parse_request(trace, &line, op) ||
	    parse_slot(trace, line.words[1], op))
		return -1;
	return 1;
}

void trace_release(struct trace *trace)
{
	slots_clear(&trace->slots);
}

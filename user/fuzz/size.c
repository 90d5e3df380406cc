// SPDX-License-Identifier: GPL-2.0
/* Fuzzes the size parser, against a pattern and floating-point arithmetic. */
#include <assert.h>
#include <math.h>
#include <regex.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "size.h"

#define SPACE	"[[:space:]]*"
#define UNIT	"([kmgt])i?|([kmgt])ib"

enum { NUMBER = 1, HEX, FRACTION = 4, SHORT_UNIT = 6, LONG_UNIT, GROUPS };

static bool matches(const char *text, regmatch_t groups[GROUPS])
{
	static const char source[] = "^" SPACE "((0x[[:xdigit:]]+)|([0-9]+)(\\.[0-9]+)?)" SPACE
				     "(" UNIT "|b)?" SPACE "$";
	static regex_t pattern;

	if (!pattern.re_nsub)
		assert(!regcomp(&pattern, source, REG_EXTENDED | REG_ICASE));
	return !regexec(&pattern, text, GROUPS, groups, 0);
}

/* What @text means, or a negative number if it is no size. */
static long double meaning(const char *text)
{
	long double value;
	regmatch_t groups[GROUPS];
	int unit;

	if (!matches(text, groups))
		return -1;
	value = strtold(text + groups[NUMBER].rm_so, NULL);
	unit = groups[SHORT_UNIT].rm_so >= 0 ? groups[SHORT_UNIT].rm_so : groups[LONG_UNIT].rm_so;
	if (unit < 0)
		return groups[FRACTION].rm_so < 0 ? value : -1;
	return ldexpl(value, 10 * (strcspn("kmgt", (char []){ text[unit] | ' ', '\0' }) + 1));
}

/* A long double holds 64 bits, so it is exact to within a byte. */
static void check(const char *text)
{
	long double wanted = meaning(text);
	__u64 size, number;

	if (parse_size(text, &size)) {
		assert(wanted < 0 || wanted >= 0x1p64L - 2);
		assert(parse_number(text, &number));
		return;
	}
	assert(wanted >= 0 && size >= wanted && size - wanted <= 1);
	assert(parse_number(text, &number) || number == size);
}

int fuzz_one(const char *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

int fuzz_one(const char *data, size_t size)
{
	char *text = strndup(data, size);

	check(text);
	free(text);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "size.h"

#define TOO_LARGE	"is too large"
#define NOT_A_NUMBER	"is not a whole number"
#define NOT_A_SIZE	"is not a size, such as 4096, 64k or 4MiB"

static const char ambiguous_unit[] = "could count in 1000s or in 1024s: write 4M or 4MiB, not 4MB";

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static bool is_hex(const char *text)
{
	return text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
}

/* Left to itself, strtoull() would take a minus sign, and 010 for eight. */
static const char *parse_digits(const char **text, __u64 *number, const char *if_none)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return **text == '-' ? "must not be negative" : if_none;
	errno = 0;
	*number = strtoull(*text, &end, is_hex(*text) ? 16 : 10);
	*text = end;
	return errno ? TOO_LARGE : NULL;
}

const char *parse_number(const char *text, __u64 *number)
{
	const char *why;

	text = skip_spaces(text);
	why = parse_digits(&text, number, NOT_A_NUMBER);
	return why ?: *skip_spaces(text) ? NOT_A_NUMBER : NULL;
}

static const char *parse_unit(const char *text, unsigned int *shift)
{
	static const char prefixes[] = "kmgt";
	const char *prefix = *text ? strchr(prefixes, tolower((unsigned char)*text)) : NULL;

	*shift = prefix ? 10 * (prefix - prefixes + 1) : 0;
	if (prefix) {
		text++;
		if (tolower((unsigned char)*text) == 'b' && !*skip_spaces(text + 1))
			return ambiguous_unit;
		text += tolower((unsigned char)*text) == 'i';
	}
	text += tolower((unsigned char)*text) == 'b';
	return *skip_spaces(text) ? NOT_A_SIZE : NULL;
}

bool is_unit(const char *text)
{
	unsigned int shift;
	const char *why = parse_unit(text, &shift);

	return *text && (!why || why == ambiguous_unit);
}

/* 0.DIGITS of a unit, rounded up to a byte. Working from the last digit keeps it exact. */
static __u64 fraction_of(__u64 unit, const char *digits, size_t count)
{
	__u64 bytes = 0;

	while (count--)
		bytes = (bytes + (digits[count] - '0') * unit + 9) / 10;
	return bytes;
}

const char *parse_size(const char *text, __u64 *size)
{
	const char *start = skip_spaces(text), *why;
	unsigned int shift;
	size_t decimals = 0;
	__u64 whole, unit;

	text = start;
	why = parse_digits(&text, &whole, NOT_A_SIZE);
	if (why)
		return why;
	if (*text == '.' && !is_hex(start) && isdigit((unsigned char)text[1]))
		decimals = strspn(++text, "0123456789");
	why = parse_unit(skip_spaces(text + decimals), &shift);
	if (why)
		return why;
	if (decimals && !shift)
		return "is not a whole number of bytes";

	unit = 1ULL << shift;
	if (__builtin_mul_overflow(whole, unit, size) ||
	    __builtin_add_overflow(*size, fraction_of(unit, text, decimals), size))
		return TOO_LARGE;
	return NULL;
}

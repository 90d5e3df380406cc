// SPDX-License-Identifier: GPL-2.0
/* Reporting a failed assertion. */
#include <stdarg.h>

#include "shim.h"

void shim_fail(struct kunit *test, const char *file, int line, const char *format, ...)
{
	va_list args;

	printf("# %s:%d: ", file, line);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	fflush(stdout);
	shim_end_case(test, KUNIT_FAILURE);
}

void shim_same_text(struct kunit *test, const char *file, int line, const char *got,
		    const char *wanted)
{
	if (strcmp(got, wanted))
		shim_fail(test, file, line, "got \"%s\", wanted \"%s\"", got, wanted);
}

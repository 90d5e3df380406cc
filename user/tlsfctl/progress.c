// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "clock.h"
#include "progress.h"

#define TERMINAL_PERIOD	(NSEC_PER_SEC / 5)
#define LOG_PERIOD	(2 * NSEC_PER_SEC)
#define ERASE_LINE	"\033[K"

static struct {
	bool terminal, quiet;
	__u64 start, shown;
} meter;

void progress_start(bool json)
{
	meter.terminal = isatty(STDERR_FILENO);
	meter.quiet = json && !meter.terminal;
	meter.start = now_ns();
	meter.shown = meter.start;
}

bool progress_due(void)
{
	__u64 now = now_ns();

	if (meter.quiet || now - meter.shown < (meter.terminal ? TERMINAL_PERIOD : LOG_PERIOD))
		return false;
	meter.shown = now;
	return true;
}

void progress_end_line(void)
{
	fputs(meter.terminal ? ERASE_LINE "\r" : "\n", stderr);
}

double progress_finish(void)
{
	if (meter.terminal && meter.shown != meter.start)
		fputs(ERASE_LINE, stderr);
	return (double)(now_ns() - meter.start) / NSEC_PER_SEC;
}

// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "clock.h"

#define TERMINAL_PERIOD	(NSEC_PER_SEC / 5)
#define LOG_PERIOD	(2 * NSEC_PER_SEC)
#define ERASE_LINE	"\033[K"

static struct {
	bool terminal, quiet;
	__u64 start, shown;
} meter;

static atomic_bool stop;

static __u64 read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

__u64 now_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

struct text wall_time(__u64 time_ns)
{
	__u64 wall_ns = read_clock(CLOCK_REALTIME) - (now_ns() - time_ns);
	time_t seconds = wall_ns / NSEC_PER_SEC;
	const struct tm *local = localtime(&seconds);
	struct text out;
	char zone[8];
	size_t length = strftime(out.text, sizeof(out.text), "%FT%T", local);

	strftime(zone, sizeof(zone), "%z", local);
	snprintf(out.text + length, sizeof(out.text) - length, ".%03llu%.3s:%s",
		 wall_ns % NSEC_PER_SEC / 1000000, zone, zone + 3);
	return out;
}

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

static void note_signal(int number)
{
	(void)number;
	stop = true;
}

void stop_on_signal(unsigned int seconds)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM };

	/* What nohup(1) ignores stays ignored. */
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signal(signals[i], note_signal) == SIG_IGN && signals[i] == SIGHUP)
			signal(SIGHUP, SIG_IGN);
	alarm(seconds);
}

bool stopped(void)
{
	return stop;
}

// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <time.h>

#include "clock.h"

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

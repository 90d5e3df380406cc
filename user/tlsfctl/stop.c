// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "stop.h"
#include "util.h"

static atomic_bool stop;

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

// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: simulate TRACE SIZE [strict]. Prints the peak_used that "fit" expects
 * of a replay on a machine with several CPUs, or 0 if it expects a failure.
 */
#include <stdlib.h>

#include "progress.h"
#include "simulate.h"

int main(int argc, char **argv)
{
	struct machine machine = { .cpus = argc == 3 };
	struct spool spool;
	struct simulator simulator = { .spool = &spool };

	progress_start(true);
	spool_load(&spool, argv[1]);
	printf("%llu\n", simulate(&simulator, strtoull(argv[2], NULL, 10), machine));
	return EXIT_SUCCESS;
}

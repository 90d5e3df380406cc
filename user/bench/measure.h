/* SPDX-License-Identifier: GPL-2.0 */
/* Each measure replays a script on an allocator, and prints one line of "name=value". */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "plugin.h"
#include "script.h"

void measure_once(const struct script *script, const struct plugin *allocator);
void measure_time(const struct script *script, const struct plugin *allocator);
void measure_pool(const struct script *script, const struct plugin *allocator);
void measure_worst(const struct script *script, const struct plugin *allocator);

/* These need an allocator that threads can share. A hand-off's script is a series of bursts. */
void measure_threads(const struct script *script, const struct plugin *allocator);
void measure_handoff(const struct script *script, const struct plugin *allocator);

#endif /* BENCH_MEASURE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Each command finds its operands in args->words, and returns the exit status. */
#ifndef TLSFCTL_COMMANDS_H
#define TLSFCTL_COMMANDS_H

#include <stdlib.h>

#include "args.h"

int arena_add(const struct args *args);
int arena_set(const struct args *args);
int arena_del(const struct args *args);
int arena_verify(const struct args *args);
int arena_trim(const struct args *args);
int arena_show(const struct args *args);
int arena_map(const struct args *args);
int arena_classes(const struct args *args);
int arena_owners(const struct args *args);
int stress_main(const struct args *args);
int replay_main(const struct args *args);
int record_main(const struct args *args);
int fit_main(const struct args *args);
int monitor_main(const struct args *args);
int metrics_main(const struct args *args);

#endif /* TLSFCTL_COMMANDS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* What an arena's figures mean, and which change would help. */
#ifndef TLSFCTL_ADVICE_H
#define TLSFCTL_ADVICE_H

#include <json.h>

/* How to make a driver's arena a debug one. It takes the arena's name, and the module's. */
#define DEBUG_HINT	"add '%s,debug' to /sys/module/tlsf/parameters/arenas, and reload %s"

/* Explains @arena's failures and a low hit rate. It suggests nothing that @quota rules out. */
void print_advice(const struct json_object *arena, const struct json_object *quota);

#endif /* TLSFCTL_ADVICE_H */

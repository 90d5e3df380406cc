/* SPDX-License-Identifier: GPL-2.0 */
/* An arena's floor, ceiling and reserve. inspect.h has the call that changes them. */
#ifndef TLSF_LIMITS_H
#define TLSF_LIMITS_H

#include "arena.h"

/* Why these limits make no sense, or NULL. */
const char *tlsf_limits_error(const struct tlsf_limits *limits);

/* Gives a new arena its limits and its first regions. */
int tlsf_limits_init(struct tlsf_arena *arena, const struct tlsf_limits *limits);

#endif /* TLSF_LIMITS_H */

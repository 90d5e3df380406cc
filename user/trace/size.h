/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers and sizes as people type them. */
#ifndef TRACE_SIZE_H
#define TRACE_SIZE_H

#include <linux/types.h>
#include <stdbool.h>

/*
 * Both return NULL, or what is wrong with @text, worded to follow it in a
 * sentence. Numbers are decimal, even with leading zeros, or 0x hexadecimal.
 * A size may add a binary unit: 4096k, 4M, "4 MiB", 1.5G.
 */
const char *parse_number(const char *text, __u64 *number);
const char *parse_size(const char *text, __u64 *size);

/* Whether @text is meant as a size's unit, even one that parse_size() refuses. */
bool is_unit(const char *text);

#endif /* TRACE_SIZE_H */

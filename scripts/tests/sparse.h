/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sparse sees a scope guard take its lock but never drop it, and so reports
 * every function that has one.  A guard cannot be unbalanced: hide guards from
 * sparse, and it still checks each lock that is taken by hand.
 */
#ifdef __CHECKER__
#include <linux/cleanup.h>

int sparse_guard(int unused, ...);
#define sparse_guard_args(...) sparse_guard(0, ##__VA_ARGS__)

#undef guard
#undef scoped_guard
#define guard(...) sparse_guard_args
#define scoped_guard(name, ...) for (; sparse_guard(sizeof(#name), ##__VA_ARGS__);)
#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What a file sees in a kernel without CONFIG_PREEMPT_COUNT. Lockdep selects that. */
#include <linux/preempt.h>

#undef preemptible
#define preemptible() 0

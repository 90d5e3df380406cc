// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <linux/siphash.h>

#define CREATE_TRACE_POINTS
#include "trace.h"

static siphash_key_t id_key __ro_after_init;

void __init tlsf_trace_init(void)
{
	get_random_bytes(&id_key, sizeof(id_key));
}

/* The trace buffer can be read raw, so hashing when it is printed would be too late. */
u64 tlsf_trace_id(const void *ptr)
{
	return siphash_1u64((unsigned long)ptr, &id_key);
}

// SPDX-License-Identifier: GPL-2.0
/* The core behind its cache, through the allocation that never flushes. */
#define tlsf_cache_alloc tlsf_cache_try_alloc
#include "cache.c"

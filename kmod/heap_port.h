/* SPDX-License-Identifier: GPL-2.0 */
/* The settings and hooks with which the kernel builds heap/. */
#ifndef TLSF_HEAP_PORT_H
#define TLSF_HEAP_PORT_H

#include <linux/atomic.h>
#include <linux/kernel.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/types.h>

#include "compat.h"

#define TLSF_PORT_HAS_TYPES

/* What kmalloc() gives; kernel code has no type that needs more. */
#define TLSF_ALIGN 8

/* Regions lie anywhere in the address space. */
#if BITS_PER_LONG == 64
#define TLSF_LINK_BITS 64
#endif

#define TLSF_COPY memmove
#define TLSF_CLEAR(to, n) memset(to, 0, n)

/* A second free may come after its region has been unmapped. */
#define TLSF_PEEK(value, address) tlsf_peek(&(value), address, sizeof(value))

/*
 * A call to UBSAN's handler, though never made, costs a hot function a sixth of its speed in
 * saved registers. An index that is clamped cannot pass its array, and needs no check.
 */
#if defined(CONFIG_UBSAN) && !defined(CONFIG_KASAN)
#define TLSF_ELEMENT(array, index) (*((array) + min_t(size_t, index, ARRAY_SIZE(array) - 1)))
#endif

/* A block's holders change its state without the arena's lock. */
#define TLSF_LOAD(word) READ_ONCE(word)
#define TLSF_STORE(word, value) WRITE_ONCE(word, value)
#define TLSF_SWAP(word, old, value) tlsf_swap((void *)&(word), old, value)
#define TLSF_WRITE_BARRIER() smp_wmb()	/* a cache carves a block, */
#define TLSF_READ_BARRIER() smp_rmb()	/* and a walk meets it */

/* The raw form, as KASAN has been told that headers are out of bounds. */
static __always_inline bool tlsf_swap(u32 *word, u32 old, u32 value)
{
	return raw_try_cmpxchg(word, &old, value);
}

#endif /* TLSF_HEAP_PORT_H */

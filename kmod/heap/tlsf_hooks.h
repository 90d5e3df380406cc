/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* What the core needs of its surroundings, with defaults that need nothing. */
#ifndef TLSF_HOOKS_H
#define TLSF_HOOKS_H

#include "tlsf_heap.h"

#ifndef TLSF_INLINE
#define TLSF_INLINE		__inline__ __attribute__((__always_inline__))
#endif
#define TLSF_OUTLINE		__attribute__((__noinline__))
#define TLSF_ALIASES		__attribute__((__may_alias__))
#define tlsf_likely(x)		__builtin_expect(!!(x), 1)
#define tlsf_unlikely(x)	__builtin_expect(!!(x), 0)
#define tlsf_known(x)		(__builtin_constant_p(x) && (x))
#define tlsf_assume(x)		((x) ? (void)0 : __builtin_unreachable())

/*
 * Keeps the compiler from turning a loop into a library call, and from holding in
 * registers what is cheaper to read again than to save and restore.
 */
#define tlsf_opaque()		({ __asm__ __volatile__("" : : : "memory"); })

/* Every object of the core has to agree on the settings too. */
static const char *const tlsf_settings __attribute__((__used__)) = &TLSF_SETTINGS;

/*
 * TLSF_COPY(to, from, n) must allow overlap when @to is below @from. For it
 * and for TLSF_CLEAR(to, n), addresses and lengths are multiples of a long.
 */
#ifdef TLSF_USE_LIBC
#include <string.h>
#define TLSF_COPY memmove
#define TLSF_CLEAR(to, n) memset(to, 0, n)
#endif

typedef unsigned long TLSF_ALIASES tlsf_chunk_t;

static inline void tlsf_copy(void *to, const void *from, size_t n)
{
#ifdef TLSF_COPY
	TLSF_COPY(to, from, n);
#else
	for (size_t i = 0; i < n / sizeof(long); i++) {
		((tlsf_chunk_t *)to)[i] = ((const tlsf_chunk_t *)from)[i];
		tlsf_opaque();
	}
#endif
}

static inline void tlsf_clear(void *to, size_t n)
{
#ifdef TLSF_CLEAR
	TLSF_CLEAR(to, n);
#else
	for (size_t i = 0; i < n / sizeof(long); i++) {
		((tlsf_chunk_t *)to)[i] = 0;
		tlsf_opaque();
	}
#endif
}

/* Where the diagnostic build stops. A debugger finds the report in @fault. */
#ifndef TLSF_TRAP
#define TLSF_TRAP(fault) \
	({ __asm__ __volatile__("" : : "r"(fault) : "memory"); __builtin_trap(); })
#endif

/*
 * Reads memory that a bad pointer or link leads to, and says whether it could.
 * The address lies within the heap's bounds, but maybe between two regions.
 */
#ifdef TLSF_PEEK
#define TLSF_PEEK_IS_SAFE true
#else
#define TLSF_PEEK_IS_SAFE false
#define TLSF_PEEK(value, address) ((value) = *(address), (void)(value), true)
#endif

/* For a port whose blocks' holders do without the lock: see tlsf_block.h. */
#ifndef TLSF_LOAD
#define TLSF_LOAD(word) (word)
#define TLSF_STORE(word, value) ((word) = (value))
#define TLSF_SWAP(word, old, value) ((void)(old), (word) = (value), true)
#endif

/* For a port whose caches run beside a walk, on CPUs that reorder accesses. */
#ifndef TLSF_WRITE_BARRIER
#define TLSF_WRITE_BARRIER() ((void)0)
#define TLSF_READ_BARRIER() ((void)0)
#endif

/* For a hot path's index that comes from a size, a bitmap or a sealed link, and so is in range. */
#ifndef TLSF_ELEMENT
#define TLSF_ELEMENT(array, index) ((array)[index])
#endif

/* A store that the compiler leaves apart: pairing it in a vector register costs more. */
#define tlsf_store_alone(field, value) (*(__volatile__ __typeof__(field) *)&(field) = (value))

/* A shift by this is in range by its form, so a sanitizer adds no check. CPUs mask for free. */
#define tlsf_shift(count) ((count) & (TLSF_LONG_BITS - 1))

/* The number of the highest bit set; @x is not 0. */
static TLSF_INLINE unsigned int tlsf_top_bit(unsigned long x)
{
#if TLSF_INTRINSICS
	return (TLSF_LONG_BITS - 1) ^ (unsigned int)__builtin_clzl(x);
#else
	unsigned int bit = 0;

	for (unsigned int step = TLSF_LONG_BITS / 2; step; step /= 2) {
		if (x >> step) {
			x >>= step;
			bit += step;
		}
	}
	return bit;
#endif
}

static TLSF_INLINE unsigned int tlsf_low_bit(unsigned long x)
{
#if TLSF_INTRINSICS
	return (unsigned int)__builtin_ctzl(x);
#else
	return tlsf_top_bit(x & -x);
#endif
}

/* Ends each public call that changes a heap. */
static TLSF_INLINE void tlsf_diagnose(struct tlsf_heap *heap)
{
	struct tlsf_fault fault;

	if (TLSF_DIAGNOSTIC && tlsf_heap_verify(heap, &fault))
		TLSF_TRAP(&fault);
}

#endif /* TLSF_HOOKS_H */

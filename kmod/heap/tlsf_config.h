/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Compile-time settings and hooks. README.md lists them with their values. */
#ifndef TLSF_CONFIG_H
#define TLSF_CONFIG_H

/* A header of your own, with settings and hooks; -D serves as well. */
#ifdef TLSF_PORT
#include TLSF_PORT
#endif

#ifndef TLSF_PORT_HAS_TYPES
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#if __SIZEOF_INT__ < 4 || __SIZEOF_SIZE_T__ < 4 || __SIZEOF_POINTER__ < 4
#error "the TLSF heap needs gcc or clang, and an int, a size_t and pointers of 32 bits or more"
#endif

#ifndef TLSF_HEADER_BITS
#define TLSF_HEADER_BITS 32
#endif
#ifndef TLSF_LINK_BITS
#define TLSF_LINK_BITS 32
#endif
/* That of max_align_t, as a plain number. Vector options raise the biggest alignment past it. */
#ifndef TLSF_ALIGN
#if __BIGGEST_ALIGNMENT__ >= 16 && __SIZEOF_LONG_DOUBLE__ > 8
#define TLSF_ALIGN 16
#else
#define TLSF_ALIGN 8
#endif
#endif
#ifndef TLSF_CLASSES
#define TLSF_CLASSES 24
#endif
#ifndef TLSF_SMALLEST_CLASS
#define TLSF_SMALLEST_CLASS 128
#endif
#ifndef TLSF_SUBDIVISIONS
#define TLSF_SUBDIVISIONS 16
#endif
#ifndef TLSF_DIAGNOSTIC
#define TLSF_DIAGNOSTIC 0
#endif

/* Elsewhere the compiler would turn its bit builtins into library calls. */
#ifndef TLSF_INTRINSICS
#if defined(__x86_64__) || defined(__i386__) || defined(__ARM_FEATURE_CLZ) || \
	defined(__riscv_zbb) || defined(__powerpc__) || defined(__s390x__)
#define TLSF_INTRINSICS 1
#else
#define TLSF_INTRINSICS 0
#endif
#endif

#if TLSF_HEADER_BITS == 32
typedef uint32_t tlsf_word_t;
#elif TLSF_HEADER_BITS == 64
typedef uint64_t tlsf_word_t;
#else
#error "TLSF_HEADER_BITS must be 32 or 64"
#endif

/* A link is a stored offset, and a count holds any sum of sizes that links reach. */
#if TLSF_LINK_BITS == 32
typedef int32_t tlsf_link_t;
typedef ptrdiff_t tlsf_off_t;
typedef uint32_t tlsf_count_t;
#elif TLSF_LINK_BITS == 64
typedef int64_t tlsf_link_t;
typedef int64_t tlsf_off_t;
typedef size_t tlsf_count_t;
#else
#error "TLSF_LINK_BITS must be 32 or 64"
#endif

#if TLSF_ALIGN != 8 && TLSF_ALIGN != 16
#error "TLSF_ALIGN must be 8 or 16"
#endif
#if TLSF_SUBDIVISIONS != 4 && TLSF_SUBDIVISIONS != 8 && TLSF_SUBDIVISIONS != 16 && \
	TLSF_SUBDIVISIONS != 32
#error "TLSF_SUBDIVISIONS must be 4, 8, 16 or 32"
#endif
#if TLSF_SMALLEST_CLASS & (TLSF_SMALLEST_CLASS - 1) || TLSF_SMALLEST_CLASS > 4096 || \
	TLSF_SMALLEST_CLASS < 32
#error "TLSF_SMALLEST_CLASS must be a power of two from 32 to 4096"
#endif
#if TLSF_CLASSES < 16 || TLSF_CLASSES > 32
#error "TLSF_CLASSES must be from 16 to 32"
#endif

/* The smallest index has narrow bounds and two lists less, to keep within 320 bytes. */
#if TLSF_CLASSES * TLSF_SUBDIVISIONS == 64
#define TLSF_LISTS	62
typedef tlsf_link_t tlsf_bound_t;
typedef tlsf_count_t tlsf_span_t;
#else
#define TLSF_LISTS	(TLSF_CLASSES * TLSF_SUBDIVISIONS)
typedef tlsf_off_t tlsf_bound_t;
typedef size_t tlsf_span_t;
#endif

#define TLSF_LONG_BITS	(8 * __SIZEOF_LONG__)
#define TLSF_MAP_WORDS	((TLSF_LISTS + TLSF_LONG_BITS - 1) / TLSF_LONG_BITS)

/* Block sizes are multiples of the grain, and payloads are aligned to it. */
#define TLSF_HEADER	(2 * sizeof(tlsf_word_t))
#define TLSF_GRAIN	(TLSF_HEADER_BITS == 64 ? (size_t)16 : (size_t)TLSF_ALIGN)
#define TLSF_ROUND(n)	(((n) + TLSF_GRAIN - 1) & ~(TLSF_GRAIN - 1))

/* A free block has to hold a header, two links and a footer. */
#define TLSF_MIN_BLOCK	TLSF_ROUND(TLSF_HEADER + 2 * sizeof(tlsf_link_t) + sizeof(tlsf_word_t))

/* A region spends this much before its first block, and on the marker after its last. */
#define TLSF_REGION_HEAD	(TLSF_ROUND(3 * sizeof(tlsf_link_t) + TLSF_HEADER) - TLSF_HEADER)
#define TLSF_REGION_END		(TLSF_HEADER + TLSF_ROUND(2 * sizeof(tlsf_link_t)))
#define TLSF_REGION_OVERHEAD	(TLSF_REGION_HEAD + TLSF_REGION_END)
#define TLSF_MIN_REGION		(TLSF_REGION_OVERHEAD + TLSF_MIN_BLOCK)

#if TLSF_HEADER_BITS == 64 && TLSF_LINK_BITS == 64 && __SIZEOF_SIZE_T__ == 8
#define TLSF_MAX_REGION	((size_t)1 << 62)
#else
#define TLSF_MAX_REGION	((size_t)1 << 31)
#endif

/* References that one block can have. */
#define TLSF_MAX_REFS	((1U << 20) - 4)

/* The most that one cache holds, in bytes; never more than 1/16 of its heap. */
#ifndef TLSF_CACHE_LIMIT
#define TLSF_CACHE_LIMIT (8UL << 20)
#endif

/*
 * The core defines one symbol named after the settings that shape its
 * structures. Code built with other settings asks for another, and fails to link.
 */
#define TLSF_PASTE(h, l, a, c, m, s) \
	tlsf_built_with_header##h##_link##l##_align##a##_classes##c##_from##m##_by##s
#define TLSF_EXPAND(...) TLSF_PASTE(__VA_ARGS__)
#define TLSF_SETTINGS TLSF_EXPAND(TLSF_HEADER_BITS, TLSF_LINK_BITS, TLSF_ALIGN, TLSF_CLASSES, \
				  TLSF_SMALLEST_CLASS, TLSF_SUBDIVISIONS)

#endif /* TLSF_CONFIG_H */

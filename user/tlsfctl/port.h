/* SPDX-License-Identifier: GPL-2.0 */
/* The settings that "fit" builds the core with: the kernel's, so that blocks land alike. */
#undef TLSF_ALIGN
#define TLSF_ALIGN		8
#if __SIZEOF_LONG__ == 8
#define TLSF_LINK_BITS		64
#endif

/* Nothing is stored in the blocks, so a realloc has nothing to move. */
#define TLSF_COPY(to, from, n)	((void)(to), (void)(from), (void)(n))

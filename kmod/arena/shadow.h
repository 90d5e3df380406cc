/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells generic KASAN which bytes of a region belong to a live payload. The
 * files that touch the other bytes are built without its checks.
 */
#ifndef TLSF_SHADOW_H
#define TLSF_SHADOW_H

#include <linux/align.h>
#include <linux/types.h>

#define TLSF_SHADOW (IS_ENABLED(CONFIG_KASAN_GENERIC) && IS_ENABLED(CONFIG_KASAN_VMALLOC))

/* From mm/kasan/kasan.h. They make reports say out-of-bounds or use-after-free. */
#define TLSF_SHADOW_GRANULE	8
#define TLSF_SHADOW_OPEN	0x00
#define TLSF_SHADOW_REDZONE	0xfe
#define TLSF_SHADOW_FREED	0xff

/* Exported, but declared in no public header. */
void kasan_poison(const void *addr, size_t size, u8 value, bool init);

/* @mem and @size are multiples of the granule. */
static inline void tlsf_shadow(const void *mem, size_t size, u8 value)
{
	if (TLSF_SHADOW)
		kasan_poison(mem, size, value, false);
}

/* Of @size bytes that are open, leaves only the first @open so. */
static inline void tlsf_shadow_fence(const void *mem, size_t open, size_t size)
{
	size_t whole = ALIGN_DOWN(open, TLSF_SHADOW_GRANULE);

	tlsf_shadow(mem + whole, size - whole, TLSF_SHADOW_REDZONE);
	if (open > whole)
		tlsf_shadow(mem + whole, TLSF_SHADOW_GRANULE, open - whole);
}

#endif /* TLSF_SHADOW_H */

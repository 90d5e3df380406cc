// SPDX-License-Identifier: GPL-2.0
/*
 * The size that a load of equal blocks needs. They lie on a grid, and so do the caches'
 * chunks, so every hole holds a whole number of them. What is left to allow for is the
 * places that caches keep, and the holes that a bounded search may not find.
 */
#include <linux/export.h>

#include "payload.h"

/*
 * What is left at the end of a full region is too small for a block, but may be on the same
 * list as the hole that one leaves. Enough of those hide that hole.
 */
static bool ends_look_like_holes(size_t region, size_t block, size_t align)
{
	size_t stride = ALIGN(block, align), lead = -(TLSF_REGION_HEAD + TLSF_HEADER) & (align - 1);
	size_t left = stride - TLSF_GRAIN;

	if (align <= PAGE_SIZE)
		left = (region - TLSF_REGION_OVERHEAD - lead - block) % stride;
	return tlsf_list_of(left) >= tlsf_list_of(2 * stride - block);
}

/**
 * tlsf_arena_size_for() - the size of an arena that holds so many equal blocks
 * @count: Blocks that are live at once.
 * @size: Bytes in each.
 * @align: Their alignment, or 0 for tlsf_alloc()'s.
 * @flags: The arena's flags.
 *
 * The result allows for headers, padding and what the caches may hold. A fixed
 * arena of that size, used for nothing else, has room for such a block whenever
 * fewer than @count are live or garbage: without sleeping, on any CPUs, and
 * however they have been freed.
 *
 * Context: Any.
 * Return: The size, or SIZE_MAX, which no arena can be created with, if it
 * overflows, if no region holds such a block, or if @align is no power of two.
 */
size_t tlsf_arena_size_for(size_t count, size_t size, size_t align, unsigned int flags)
{
	size_t region = tlsf_backing_max(flags), block, stride, ends, each, per_cached;

	if (!count || !size)
		return 0;
	if (size > TLSF_MAX_ALLOC || (align && !tlsf_serves_alignment(align)))
		return SIZE_MAX;
	align = tlsf_pad_alignment(flags, align);
	block = tlsf_size_for(tlsf_pad(flags, size));
	stride = ALIGN(block, align);
	ends = TLSF_REGION_OVERHEAD + align - TLSF_GRAIN;
	if (stride + ends > region)
		return SIZE_MAX;
	/* The first and last places of a region have less padding, so their holes may be missed. */
	if (stride != block && count > 1)
		ends = min(ends + 2 * stride, region - stride);
	each = (region - ends) / stride;

	/* Caches hold a sixteenth of the arena, which with padding can stand for an eighth. */
	per_cached = stride == block ? 14 : 7;
	/* With over half of the places free, some hole has two, and is on a later list. */
	if (count + count / per_cached >= TLSF_PROBES * each &&
	    ends_look_like_holes(region, block, align)) {
		count = size_mul(count, 2);
		per_cached /= 2;
	}
	if (!(flags & TLSF_ARENA_UNCACHED) && block <= TLSF_CACHE_MAX_BLOCK)
		count = size_add(count, count / per_cached);
	return size_add(size_mul((count - 1) / each, region),
			((count - 1) % each + 1) * stride + ends);
}
EXPORT_SYMBOL_GPL(tlsf_arena_size_for);

// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* What a heap reports: its accounts, and the names of its statuses. */
#include "tlsf_index.h"

void tlsf_heap_stats(const struct tlsf_heap *heap, struct tlsf_heap_stats *stats)
{
	size_t largest = tlsf_largest_block(heap);

	stats->capacity = heap->capacity;
	stats->used = heap->used - heap->garbage;
	stats->free = heap->usable - heap->used;
	stats->garbage = heap->garbage;
	stats->largest = largest < TLSF_MIN_BLOCK ? 0 : largest - TLSF_HEADER;
	stats->peak_used = heap->peak;
	stats->failures = heap->failures;
	stats->promoted = tlsf_heap_promoted(heap);
	stats->damage = (enum tlsf_status)heap->damage;
}

const char *tlsf_status_name(enum tlsf_status status)
{
	static const char *const names[] = {
		[TLSF_OK]		= "ok",
		[TLSF_TOO_SMALL]	= "too-small",
		[TLSF_TOO_LARGE]	= "too-large",
		[TLSF_OUT_OF_REACH]	= "out-of-reach",
		[TLSF_OVERLAP]		= "overlap",
		[TLSF_NO_REGION]	= "no-region",
		[TLSF_BUSY]		= "busy",
		[TLSF_NO_ROOM]		= "no-room",
		[TLSF_BAD_POINTER]	= "bad-pointer",
		[TLSF_DOUBLE_FREE]	= "double-free",
		[TLSF_SHARED]		= "shared",
		[TLSF_TOO_MANY_REFS]	= "too-many-refs",
		[TLSF_BAD_REGION]	= "bad-region",
		[TLSF_BAD_SIZE]		= "bad-size",
		[TLSF_BAD_TAG]		= "bad-tag",
		[TLSF_BAD_FLAG]		= "bad-flag",
		[TLSF_BAD_FOOTER]	= "bad-footer",
		[TLSF_UNMERGED]		= "unmerged",
		[TLSF_BAD_LINK]		= "bad-link",
		[TLSF_WRONG_LIST]	= "wrong-list",
		[TLSF_NOT_FREE]		= "not-free",
		[TLSF_UNLISTED]		= "unlisted",
		[TLSF_BAD_BITMAP]	= "bad-bitmap",
		[TLSF_BAD_TAIL]		= "bad-tail",
		[TLSF_BAD_COUNTER]	= "bad-counter",
	};

	return (unsigned int)status <= TLSF_BAD_COUNTER ? names[status] : "unknown";
}

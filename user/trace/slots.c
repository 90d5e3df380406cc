// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdlib.h>

#define uthash_fatal(message)	errx(EXIT_FAILURE, message)
#include <uthash.h>
#include <utlist.h>

#include "slots.h"

struct slot {
	__u64 key;
	__u32 number;
	struct slot *next;	/* while it is spare */
	UT_hash_handle hh;
};

static struct slot *lookup(const struct slots *slots, __u64 key)
{
	struct slot *slot;

	HASH_FIND(hh, slots->live, &key, sizeof(key), slot);
	return slot;
}

static struct slot *pop_spare(struct slots *slots)
{
	struct slot *slot = slots->spare;

	if (slot) {
		LL_DELETE(slots->spare, slot);
		return slot;
	}
	slot = malloc(sizeof(*slot));
	if (!slot || slots->count == NO_SLOT)
		uthash_fatal("out of memory");
	slot->number = slots->count++;
	return slot;
}

__u32 slots_alloc(struct slots *slots, __u64 key)
{
	struct slot *slot;

	if (lookup(slots, key))
		return NO_SLOT;
	slot = pop_spare(slots);
	slot->key = key;
	HASH_ADD(hh, slots->live, key, sizeof(key), slot);
	return slot->number;
}

__u32 slots_find(const struct slots *slots, __u64 key)
{
	const struct slot *slot = lookup(slots, key);

	return slot ? slot->number : NO_SLOT;
}

__u32 slots_free(struct slots *slots, __u64 key)
{
	struct slot *slot = lookup(slots, key);

	if (!slot)
		return NO_SLOT;
	HASH_DEL(slots->live, slot);
	LL_PREPEND(slots->spare, slot);
	return slot->number;
}

void slots_clear(struct slots *slots)
{
	struct slot *slot, *next;

	while (slots->live)
		slots_free(slots, slots->live->key);
	LL_FOREACH_SAFE(slots->spare, slot, next)
		free(slot);
	*slots = (struct slots){};
}

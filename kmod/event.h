/* SPDX-License-Identifier: GPL-2.0 */
/* What an arena tells whoever listens. */
#ifndef TLSF_EVENT_H
#define TLSF_EVENT_H

#include <linux/notifier.h>
#include <linux/types.h>

struct tlsf_arena;

enum tlsf_notice {
	/* Raised in any context, and delivered by a worker, at a limited rate. */
	TLSF_NOTICE_GROWN,	/* size: of the region */
	TLSF_NOTICE_SHRUNK,	/* size: of the region */
	TLSF_NOTICE_LOW,	/* size: bytes free; it cannot grow any more */
	TLSF_NOTICE_EXHAUSTED,	/* size: of the request; reason; caller */
	TLSF_NOTICE_MISUSE,	/* reason; caller */
	TLSF_NOTICE_CORRUPT,	/* reason */
	TLSF_NOTICES_RAISED,

	/* Delivered within the call that causes them. */
	TLSF_NOTICE_CREATED = TLSF_NOTICES_RAISED,
	TLSF_NOTICE_DESTROYED,	/* size: bytes still live; the name is not yet free */
	/*
	 * A reset or destroy is starting, and nobody is inside
	 * tlsf_arena_enter(): listeners free the blocks that they hold.
	 */
	TLSF_NOTICE_EVICT,
	/* A destroyed arena's last block has gone. Comes from a worker. */
	TLSF_NOTICE_DRAINED,
};

struct tlsf_event {
	struct tlsf_arena *arena;
	u64 time_ns;		/* CLOCK_MONOTONIC; 0 if it never happened */
	size_t size;
	const char *reason;	/* a constant string, or NULL */
	unsigned long caller;	/* a text address, or 0: show it only as a symbol */
	unsigned int missed;	/* earlier ones of this kind that were never delivered */
};

/*
 * Listeners get the notice as their action and a struct tlsf_event as their
 * data. They may sleep, but must not create, reset or destroy an arena.
 */
void tlsf_event_listen(struct notifier_block *listener);
void tlsf_event_unlisten(struct notifier_block *listener);

#endif /* TLSF_EVENT_H */

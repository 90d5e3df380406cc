/* SPDX-License-Identifier: GPL-2.0 */
/* How an arena raises the events of event.h. */
#ifndef TLSF_REPORT_H
#define TLSF_REPORT_H

#include "arena.h"

/* These three work in any context, and take no lock. */
void tlsf_raise(struct tlsf_arena *arena, enum tlsf_ev notice, size_t size,
		const char *reason, unsigned long caller);
void __cold tlsf_misuse(struct tlsf_arena *arena, const char *reason, unsigned long caller);
void __cold tlsf_failed(struct tlsf_arena *arena, enum tlsf_failure why, size_t size,
			unsigned long caller);

/* Counts @status as misuse unless it is TLSF_OK, and says whether it was. */
static __always_inline bool tlsf_misused(struct tlsf_arena *arena, enum tlsf_status status,
					 unsigned long caller)
{
	if (unlikely(status))
		tlsf_misuse(arena, tlsf_status_name(status), caller);
	return status;
}

void tlsf_last_event(struct tlsf_arena *arena, enum tlsf_ev notice, struct tlsf_event *event);

/* These two may sleep. The second says whether anything had been raised. */
void tlsf_notify(struct tlsf_arena *arena, enum tlsf_ev notice, size_t size);
bool tlsf_deliver(struct tlsf_arena *arena);

#endif /* TLSF_REPORT_H */

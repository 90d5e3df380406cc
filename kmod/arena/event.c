// SPDX-License-Identifier: GPL-2.0
/*
 * Events are raised in any context and in bounded time, so raising only notes
 * them in the arena. Logging them, and telling the listeners, is left to a worker.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/printk.h>
#include <linux/ktime.h>

#include "internal.h"
#include "trace.h"

static BLOCKING_NOTIFIER_HEAD(listeners);

void tlsf_event_listen(struct notifier_block *listener)
{
	blocking_notifier_chain_register(&listeners, listener);
}

void tlsf_event_unlisten(struct notifier_block *listener)
{
	blocking_notifier_chain_unregister(&listeners, listener);
}

void tlsf_record_event(struct tlsf_arena *arena, enum tlsf_ev type, size_t size,
		       const char *reason, unsigned long caller)
{
	struct tlsf_event_slot *slot = &arena->events.slots[type];
	int sequence;

	guard(preempt)();	/* readers spin while the sequence is odd */
	sequence = atomic_read(&slot->sequence) & ~1;
	if (atomic_try_cmpxchg(&slot->sequence, &sequence, sequence + 1)) {
		slot->event.size = tlsf_to_user(arena, size);
		slot->event.reason = reason;
		slot->event.caller = caller;
		slot->event.time_ns = ktime_get_mono_fast_ns();
		atomic_set_release(&slot->sequence, sequence + 2);
	}
	atomic_inc_return(&slot->undelivered);	/* ordered after the event */
}

void tlsf_raise(struct tlsf_arena *arena, enum tlsf_ev type, size_t size, const char *reason,
		unsigned long caller)
{
	tlsf_record_event(arena, type, size, reason, caller);
	tlsf_kick(arena, TLSF_JOB_EVENTS);
}

void tlsf_misuse(struct tlsf_arena *arena, const char *reason, unsigned long caller)
{
	atomic_long_inc(&arena->events.misuses);
	tlsf_raise(arena, TLSF_EV_MISUSE, 0, reason, caller);
}

void tlsf_failed(struct tlsf_arena *arena, enum tlsf_failure why, size_t size,
		 unsigned long caller)
{
	static const char *const reasons[TLSF_FAILURES] = {
		[TLSF_FAIL_FULL] = "full",
		[TLSF_FAIL_FRAGMENTED] = "fragmented",
		[TLSF_FAIL_GARBAGE] = "garbage",
		[TLSF_FAIL_RESERVE] = "reserve",
		[TLSF_FAIL_CONTENDED] = "contended",
		[TLSF_FAIL_INJECTED] = "injected",
	};
	const char *reason = tlsf_arena_frozen(arena) ? "frozen" : reasons[why];

	atomic_long_inc(&arena->events.failures[why]);
	trace_tlsf_failure(arena->name, tlsf_to_user(arena, size), reason);
	tlsf_raise(arena, TLSF_EV_EXHAUSTED, size, reason, caller);
}

void tlsf_last_event(struct tlsf_arena *arena, enum tlsf_ev type, struct tlsf_event *event)
{
	struct tlsf_event_slot *slot = &arena->events.slots[type];
	int sequence;

	do {
		sequence = atomic_cond_read_acquire(&slot->sequence, !(VAL & 1));
		*event = data_race(slot->event);	/* read again if it was being written */
		smp_rmb();	/* pairs with the writer's cmpxchg */
	} while (atomic_read(&slot->sequence) != sequence);
	event->arena = arena;
}

void tlsf_notify(struct tlsf_arena *arena, enum tlsf_ev type, size_t size)
{
	struct tlsf_event event = {
		.arena = arena,
		.time_ns = ktime_get_ns(),
		.size = tlsf_to_user(arena, size),
	};

	blocking_notifier_call_chain(&listeners, type, &event);
}

static void log_event(enum tlsf_ev type, const struct tlsf_event *event)
{
	if (type == TLSF_EV_MISUSE)
		pr_warn_ratelimited("%s: misuse: %s, by %pS (and %u before it)\n",
				    event->arena->name, event->reason, (void *)event->caller,
				    event->missed);
	if (type == TLSF_EV_CORRUPT)
		pr_err("%s: frozen, as its metadata is corrupt: %s\n", event->arena->name,
		       event->reason);
}

/* Says whether anything had been raised. */
bool tlsf_deliver(struct tlsf_arena *arena)
{
	bool any = false;

	guard(mutex)(&arena->events.lock);
	for (int type = 0; type < TLSF_EV_NR_RAISED; type++) {
		unsigned int raised = atomic_xchg(&arena->events.slots[type].undelivered, 0);
		struct tlsf_event event;

		if (!raised)
			continue;
		tlsf_last_event(arena, type, &event);
		event.missed = raised - 1;
		log_event(type, &event);
		blocking_notifier_call_chain(&listeners, type, &event);
		any = true;
	}
	return any;
}

/* Another module may be loaded at the same address, and would get the blame. */
void tlsf_events_forget_callers(struct tlsf_arena *arena, const struct module *mod)
{
	for (int type = 0; type < TLSF_EV_NR_RAISED; type++) {
		unsigned long *slot = &arena->events.slots[type].event.caller;
		unsigned long caller = READ_ONCE(*slot);

		if (tlsf_caller_is_going(caller, mod)) {
			tlsf_deliver(arena);
			cmpxchg(slot, caller, 0);
		}
	}
}

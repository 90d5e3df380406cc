// SPDX-License-Identifier: GPL-2.0
/*
 * Events are raised in any context and in bounded time, so raising only notes
 * them in the arena. Logging them, and telling the listeners, is left to a worker.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/printk.h>
#include <linux/ktime.h>

#include "report.h"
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

void tlsf_raise(struct tlsf_arena *arena, enum tlsf_ev notice, size_t size,
		const char *reason, unsigned long caller)
{
	struct tlsf_event_slot *slot = &arena->events[notice];
	int sequence;

	guard(preempt)();	/* readers spin while the sequence is odd */
	sequence = atomic_read(&slot->sequence) & ~1;
	if (atomic_try_cmpxchg(&slot->sequence, &sequence, sequence + 1)) {
		slot->event.time_ns = ktime_get_mono_fast_ns();
		slot->event.size = size;
		slot->event.reason = reason;
		slot->event.caller = caller;
		atomic_set_release(&slot->sequence, sequence + 2);
	}
	atomic_inc_return(&slot->undelivered);	/* ordered after the event */
	tlsf_arena_ask(arena, TLSF_JOB_EVENTS);
}

void tlsf_misuse(struct tlsf_arena *arena, const char *reason, unsigned long caller)
{
	atomic_long_inc(&arena->misuses);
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

	atomic_long_inc(&arena->failures[why]);
	trace_tlsf_failure(arena->name, size, reason);
	tlsf_raise(arena, TLSF_EV_EXHAUSTED, size, reason, caller);
}

void tlsf_last_event(struct tlsf_arena *arena, enum tlsf_ev notice, struct tlsf_event *event)
{
	struct tlsf_event_slot *slot = &arena->events[notice];
	int sequence;

	do {
		sequence = atomic_cond_read_acquire(&slot->sequence, !(VAL & 1));
		*event = data_race(slot->event);	/* read again if it was being written */
		smp_rmb();	/* pairs with the writer's cmpxchg */
	} while (atomic_read(&slot->sequence) != sequence);
	event->arena = arena;
}

void tlsf_notify(struct tlsf_arena *arena, enum tlsf_ev notice, size_t size)
{
	struct tlsf_event event = { .arena = arena, .time_ns = ktime_get_ns(), .size = size };

	blocking_notifier_call_chain(&listeners, notice, &event);
}

static void log_event(enum tlsf_ev notice, const struct tlsf_event *event)
{
	if (notice == TLSF_EV_MISUSE)
		pr_warn_ratelimited("%s: misuse: %s, by %pS (and %u before it)\n",
				    event->arena->name, event->reason, (void *)event->caller,
				    event->missed);
	if (notice == TLSF_EV_CORRUPT)
		pr_err("%s: frozen, as its metadata is corrupt: %s\n", event->arena->name,
		       event->reason);
}

bool tlsf_deliver(struct tlsf_arena *arena)
{
	bool any = false;

	for (int notice = 0; notice < TLSF_EV_NR_RAISED; notice++) {
		unsigned int raised = atomic_xchg(&arena->events[notice].undelivered, 0);
		struct tlsf_event event;

		if (!raised)
			continue;
		tlsf_last_event(arena, notice, &event);
		event.missed = raised - 1;
		log_event(notice, &event);
		blocking_notifier_call_chain(&listeners, notice, &event);
		any = true;
	}
	return any;
}

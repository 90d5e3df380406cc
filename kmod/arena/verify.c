// SPDX-License-Identifier: GPL-2.0
/* Runs the heap's verifier in slices, and logs what it finds. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/export.h>
#include <linux/printk.h>

#include "drain.h"
#include "tlsf_walk.h"

/* Steps with interrupts off. */
#define TLSF_VERIFY_SLICE 6

struct run {
	struct tlsf_verifier verifier;
	struct tlsf_fault fault;
	u64 locks;		/* the arena's count when it began */
};

static void slice(struct tlsf_arena *arena, struct run *run)
{
	enum tlsf_status status = TLSF_OK;

	guard(raw_spinlock_irqsave)(&arena->lock);
	run->verifier.changed = arena->locks != run->locks;
	for (int i = 0; i < TLSF_VERIFY_SLICE && !status && !run->verifier.done; i++)
		status = tlsf_verify_step(&arena->heap, &run->verifier);
	if (status)
		tlsf_verify_report(&arena->heap, &run->verifier, status, &run->fault);
}

static void log_fault(struct tlsf_arena *arena, const struct run *run)
{
	const struct tlsf_fault *fault = &run->fault;
	const char *reason = tlsf_status_name(fault->reason);

	if (fault->list >= 0)
		pr_err("%s: verifier: %s, on list %d\n", arena->name, reason, fault->list);
	else if (fault->place)
		pr_err("%s: verifier: %s, %#tx bytes into a region\n", arena->name, reason,
		       fault->place - run->verifier.walk.block.region);
	else
		pr_err("%s: verifier: %s\n", arena->name, reason);
	pr_err("%s: tag and size before: %08x %08x, there: %08x %08x, after: %08x %08x\n",
	       arena->name, fault->header[0][0], fault->header[0][1], fault->header[1][0],
	       fault->header[1][1], fault->header[2][0], fault->header[2][1]);
}

static void verify_heap(struct tlsf_arena *arena)
{
	struct run run = {};

	scoped_guard(raw_spinlock_irqsave, &arena->lock) {
		tlsf_verify_start(&arena->heap, &run.verifier);
		run.locks = arena->locks;
	}
	run.verifier.unlocked_states = true;
	while (!run.verifier.done && !run.fault.reason) {
		slice(arena, &run);
		cond_resched();
	}
	if (run.fault.reason) {
		tlsf_arena_freeze(arena, run.fault.reason);
		log_fault(arena, &run);
	}
}

/**
 * tlsf_arena_verify() - check an arena's metadata
 * @arena: The arena. Others may go on using it: each block is then still checked
 *	against its neighbours, but the totals are not.
 *
 * Corruption freezes the arena, and the report goes to the kernel log.
 *
 * Context: May sleep. Takes time in the number of blocks.
 * Return: 0, or -EUCLEAN if the arena is frozen.
 */
int tlsf_arena_verify(struct tlsf_arena *arena)
{
	guard(tlsf_mutex)(&arena->cursor_lock);
	if (arena->reported)
		return -EUCLEAN;
	verify_heap(arena);
	if (!tlsf_arena_frozen(arena))
		tlsf_caches_verify(arena);
	if (!tlsf_arena_frozen(arena))
		return 0;
	WRITE_ONCE(arena->reported, true);
	return -EUCLEAN;
}
EXPORT_SYMBOL_GPL(tlsf_arena_verify);

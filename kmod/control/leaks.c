// SPDX-License-Identifier: GPL-2.0
/* Logs who holds the blocks that are left when a debug arena is destroyed. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/printk.h>

#include "control.h"
#include "snapshot.h"

#define TLSF_CALLERS_SHOWN 10

static void log_owners(const char *name, const struct list_head *rows)
{
	const struct tlsf_row *row;
	unsigned int callers = 0;

	list_for_each_entry(row, rows, node) {
		if (callers++ < TLSF_CALLERS_SHOWN)
			pr_warn("%s: %llu bytes from %s, in %llu blocks\n", name,
				row->owner.requested, row->owner.caller,
				row->usage.blocks[TLSF_EXTENT_USED]);
	}
	if (callers > TLSF_CALLERS_SHOWN)
		pr_warn("%s: and less from each of %u more callers\n", name,
			callers - TLSF_CALLERS_SHOWN);
}

static int arena_event(struct notifier_block *block, unsigned long type, void *data)
{
	const struct tlsf_event *event = data;
	struct tlsf_snapshot *owners;

	if (type != TLSF_EV_DESTROYED || !event->size)
		return NOTIFY_DONE;
	owners = tlsf_snapshot(event->arena, TLSF_SNAPSHOT_OWNERS, 0);
	if (IS_ERR(owners))
		return NOTIFY_DONE;
	log_owners(tlsf_arena_name(event->arena), &owners->rows);
	tlsf_snapshot_free(owners);
	return NOTIFY_OK;
}

static struct notifier_block listener = { .notifier_call = arena_event };

/* It listens to the last: arenas that are reaped as the module unloads are reported too. */
void __init tlsf_leaks_init(void)
{
	tlsf_event_listen(&listener);
}

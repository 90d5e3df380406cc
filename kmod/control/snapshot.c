// SPDX-License-Identifier: GPL-2.0
#include <linux/jiffies.h>
#include <linux/list_sort.h>
#include <linux/math64.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "control/snapshot.h"

struct builder {
	struct tlsf_snapshot *snapshot;
	struct xarray rows;	/* by key */

	/* Offsets only rise, so only one cell of one map is unfinished. */
	unsigned int region;
	unsigned int cell;
	u64 cell_bytes[TLSF_EXTENT_STATES];
};

static struct tlsf_row *count_in_row(struct builder *builder, unsigned long key,
				     const struct tlsf_extent *extent)
{
	struct tlsf_row *row = xa_load(&builder->rows, key);

	if (!row) {
		row = kzalloc(struct_size(row, map, builder->snapshot->cells), GFP_KERNEL);
		if (!row)
			return NULL;
		row->key = key;
		list_add_tail(&row->node, &builder->snapshot->rows);
		if (xa_insert(&builder->rows, key, row, GFP_KERNEL))
			return NULL;
	}
	row->usage.bytes[extent->state] += extent->size;
	row->usage.blocks[extent->state]++;
	return row;
}

static void start_cell(struct builder *builder, unsigned int region, unsigned int cell)
{
	builder->region = region;
	builder->cell = cell;
	memset(builder->cell_bytes, 0, sizeof(builder->cell_bytes));
}

static void draw_extent(struct builder *builder, struct tlsf_row *row,
			const struct tlsf_extent *extent)
{
	unsigned int cells = builder->snapshot->cells;
	u64 *bytes = &builder->cell_bytes[extent->state];

	if (extent->region != builder->region)
		start_cell(builder, extent->region, 0);

	while (builder->cell < cells) {
		u64 left = div_u64(row->region.size * builder->cell, cells);
		u64 right = div_u64(row->region.size * (builder->cell + 1), cells);
		u64 from = max_t(u64, left, extent->offset);
		u64 to = min_t(u64, right, extent->offset + extent->size);

		if (from < to) {
			*bytes += to - from;
			row->map[builder->cell][extent->state] =
				DIV64_U64_ROUND_UP(100 * *bytes, right - left);
		}
		if (to < right)
			return;
		start_cell(builder, extent->region, builder->cell + 1);
	}
}

static int add_to_region(struct builder *builder, const struct tlsf_extent *extent)
{
	struct tlsf_row *row = count_in_row(builder, extent->region, extent);

	if (!row)
		return -ENOMEM;
	row->region.size = extent->region_size;
	row->region.external = extent->region_external;
	if (extent->state == TLSF_EXTENT_FREE)
		row->region.largest = max_t(u64, row->region.largest, extent->size);
	draw_extent(builder, row, extent);
	return 0;
}

static int add_to_owner(struct builder *builder, const struct tlsf_extent *extent)
{
	struct tlsf_row *row;

	if (extent->state != TLSF_EXTENT_USED)
		return 0;
	row = count_in_row(builder, extent->caller, extent);
	if (!row)
		return -ENOMEM;
	/* By the time that the row is read, another module may be at this address. */
	if (!*row->owner.caller)
		tlsf_caller_name(extent->caller, row->owner.caller);
	row->owner.requested += extent->requested;
	if (extent->caller)
		row->owner.oldest_ms = max(row->owner.oldest_ms,
					   jiffies64_to_msecs(jiffies - extent->born));
	return 0;
}

static int add_extent(const struct tlsf_extent *extent, void *ctx)
{
	struct builder *builder = ctx;

	if (fatal_signal_pending(current))
		return -EINTR;

	switch (builder->snapshot->kind) {
	case TLSF_SNAPSHOT_REGIONS:
		return add_to_region(builder, extent);
	case TLSF_SNAPSHOT_OWNERS:
		return add_to_owner(builder, extent);
	default:
		return count_in_row(builder, extent->class_size, extent) ? 0 : -ENOMEM;
	}
}

static int cmp_rows(void *priv, const struct list_head *first, const struct list_head *second)
{
	const struct tlsf_row *a = list_entry(first, struct tlsf_row, node);
	const struct tlsf_row *b = list_entry(second, struct tlsf_row, node);
	const struct tlsf_snapshot *snapshot = priv;

	if (snapshot->kind == TLSF_SNAPSHOT_OWNERS)
		return a->owner.requested < b->owner.requested;
	return a->key > b->key;
}

static int fill_snapshot(struct tlsf_snapshot *snapshot, struct tlsf_arena *arena)
{
	struct builder builder = { .snapshot = snapshot };
	int err;

	xa_init(&builder.rows);
	err = tlsf_arena_walk(arena, add_extent, &builder);
	xa_destroy(&builder.rows);
	list_sort(snapshot, &snapshot->rows, cmp_rows);
	return err;
}

struct tlsf_snapshot *tlsf_snapshot(struct tlsf_arena *arena, enum tlsf_snapshot_kind kind,
				    unsigned int cells)
{
	struct tlsf_snapshot *snapshot;
	struct tlsf_arena_info info;
	int err;

	tlsf_arena_info(arena, &info);
	if (kind == TLSF_SNAPSHOT_OWNERS && !(info.flags & TLSF_ARENA_DEBUG))
		return ERR_PTR(-EOPNOTSUPP);

	snapshot = kmalloc(sizeof(*snapshot), GFP_KERNEL);
	if (!snapshot)
		return ERR_PTR(-ENOMEM);
	snapshot->kind = kind;
	snapshot->cells = cells;
	INIT_LIST_HEAD(&snapshot->rows);

	err = fill_snapshot(snapshot, arena);
	if (err) {
		tlsf_snapshot_free(snapshot);
		return ERR_PTR(err);
	}
	return snapshot;
}

void tlsf_snapshot_free(struct tlsf_snapshot *snapshot)
{
	struct tlsf_row *row, *next;

	if (!snapshot)
		return;
	list_for_each_entry_safe(row, next, &snapshot->rows, node)
		kfree(row);
	kfree(snapshot);
}

const char *tlsf_caller_name(unsigned long caller, char name[TLSF_CALLER_LEN])
{
	/* %pS falls back to the address, as it does once the caller's module is unloaded. */
	snprintf(name, TLSF_CALLER_LEN, "%pS", (void *)caller);
	if (str_has_prefix(name, "0x"))
		strscpy(name, "unknown", TLSF_CALLER_LEN);
	return name;
}

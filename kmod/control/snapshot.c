// SPDX-License-Identifier: GPL-2.0
#include <linux/jiffies.h>
#include <linux/list_sort.h>
#include <linux/math64.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "control/snapshot.h"

struct surveyor {
	struct tlsf_snapshot *survey;
	struct xarray rows;	/* by key */

	/* Offsets only rise, so only one cell of one map is unfinished. */
	unsigned int region;
	unsigned int cell;
	u64 cell_bytes[TLSF_EXTENT_STATES];
};

static struct tlsf_row *count_in_row(struct surveyor *surveyor, unsigned long key,
				     const struct tlsf_extent *extent)
{
	struct tlsf_row *row = xa_load(&surveyor->rows, key);

	if (!row) {
		row = kzalloc(struct_size(row, map, surveyor->survey->cells), GFP_KERNEL);
		if (!row)
			return NULL;
		row->key = key;
		list_add_tail(&row->node, &surveyor->survey->rows);
		if (xa_insert(&surveyor->rows, key, row, GFP_KERNEL))
			return NULL;
	}
	row->usage.bytes[extent->state] += extent->size;
	row->usage.blocks[extent->state]++;
	return row;
}

static void start_cell(struct surveyor *surveyor, unsigned int region, unsigned int cell)
{
	surveyor->region = region;
	surveyor->cell = cell;
	memset(surveyor->cell_bytes, 0, sizeof(surveyor->cell_bytes));
}

static struct tlsf_cell cell_shares(const u64 *bytes, u64 width)
{
	return (struct tlsf_cell){
		.free = DIV64_U64_ROUND_UP(100 * bytes[TLSF_EXTENT_FREE], width),
		.used = DIV64_U64_ROUND_UP(100 * bytes[TLSF_EXTENT_USED], width),
		.cached = DIV64_U64_ROUND_UP(100 * bytes[TLSF_EXTENT_CACHED], width),
		.garbage = DIV64_U64_ROUND_UP(100 * bytes[TLSF_EXTENT_GARBAGE], width),
	};
}

static void draw_extent(struct surveyor *surveyor, struct tlsf_row *row,
			const struct tlsf_extent *extent)
{
	unsigned int cells = surveyor->survey->cells;

	if (extent->region != surveyor->region)
		start_cell(surveyor, extent->region, 0);

	while (surveyor->cell < cells) {
		u64 left = div_u64(row->region.size * surveyor->cell, cells);
		u64 right = div_u64(row->region.size * (surveyor->cell + 1), cells);
		u64 from = max_t(u64, left, extent->offset);
		u64 to = min_t(u64, right, extent->offset + extent->size);

		if (from < to) {
			surveyor->cell_bytes[extent->state] += to - from;
			row->map[surveyor->cell] = cell_shares(surveyor->cell_bytes, right - left);
		}
		if (to < right)
			return;
		start_cell(surveyor, extent->region, surveyor->cell + 1);
	}
}

static int add_to_region(struct surveyor *surveyor, const struct tlsf_extent *extent)
{
	struct tlsf_row *row = count_in_row(surveyor, extent->region, extent);

	if (!row)
		return -ENOMEM;
	row->region.size = extent->region_size;
	row->region.given = extent->region_external;
	if (extent->state == TLSF_EXTENT_FREE)
		row->region.largest = max_t(u64, row->region.largest, extent->size);
	draw_extent(surveyor, row, extent);
	return 0;
}

static int add_to_owner(struct surveyor *surveyor, const struct tlsf_extent *extent)
{
	struct tlsf_row *row;

	if (extent->state != TLSF_EXTENT_USED)
		return 0;
	row = count_in_row(surveyor, extent->caller, extent);
	if (!row)
		return -ENOMEM;
	row->owner.requested += extent->requested;
	if (extent->caller)
		row->owner.oldest_ms = max(row->owner.oldest_ms,
					   jiffies64_to_msecs(jiffies - extent->born));
	return 0;
}

static int add_extent(const struct tlsf_extent *extent, void *ctx)
{
	struct surveyor *surveyor = ctx;

	if (fatal_signal_pending(current))
		return -EINTR;

	switch (surveyor->survey->kind) {
	case TLSF_SNAPSHOT_REGIONS:
		return add_to_region(surveyor, extent);
	case TLSF_SNAPSHOT_OWNERS:
		return add_to_owner(surveyor, extent);
	default:
		return count_in_row(surveyor, extent->class_size, extent) ? 0 : -ENOMEM;
	}
}

static int comes_after(void *priv, const struct list_head *first, const struct list_head *second)
{
	const struct tlsf_row *a = list_entry(first, struct tlsf_row, node);
	const struct tlsf_row *b = list_entry(second, struct tlsf_row, node);
	const struct tlsf_snapshot *survey = priv;

	if (survey->kind == TLSF_SNAPSHOT_OWNERS)
		return a->owner.requested < b->owner.requested;
	return a->key > b->key;
}

static int fill_survey(struct tlsf_snapshot *survey, struct tlsf_arena *arena)
{
	struct surveyor surveyor = { .survey = survey };
	int err;

	xa_init(&surveyor.rows);
	err = tlsf_arena_walk(arena, add_extent, &surveyor);
	xa_destroy(&surveyor.rows);
	list_sort(survey, &survey->rows, comes_after);
	return err;
}

static bool records_owners(struct tlsf_arena *arena)
{
	struct tlsf_arena_info info;

	tlsf_arena_info(arena, &info);
	return info.flags & TLSF_ARENA_DEBUG;
}

struct tlsf_snapshot *tlsf_snapshot(struct tlsf_arena *arena, enum tlsf_snapshot_kind kind,
				unsigned int cells)
{
	struct tlsf_snapshot *survey;
	int err;

	if (kind == TLSF_SNAPSHOT_OWNERS && !records_owners(arena))
		return ERR_PTR(-EOPNOTSUPP);

	survey = kmalloc(sizeof(*survey), GFP_KERNEL);
	if (!survey)
		return ERR_PTR(-ENOMEM);
	survey->kind = kind;
	survey->cells = cells;
	INIT_LIST_HEAD(&survey->rows);

	err = fill_survey(survey, arena);
	if (err) {
		tlsf_snapshot_free(survey);
		return ERR_PTR(err);
	}
	return survey;
}

void tlsf_snapshot_free(struct tlsf_snapshot *survey)
{
	struct tlsf_row *row, *next;

	if (!survey)
		return;
	list_for_each_entry_safe(row, next, &survey->rows, node)
		kfree(row);
	kfree(survey);
}

const char *tlsf_caller_name(unsigned long caller, char name[TLSF_CALLER_LEN])
{
	/* %pS falls back to the address, as it does once the caller's module is unloaded. */
	snprintf(name, TLSF_CALLER_LEN, "%pS", (void *)caller);
	return str_has_prefix(name, "0x") ? "unknown" : name;
}

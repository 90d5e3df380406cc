// SPDX-License-Identifier: GPL-2.0
/* Read-only views, in tlsf/summary and tlsf/arenas/NAME/, of what netlink reports. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "control/debugfs.h"
#include "arena/admin.h"
#include "control/snapshot.h"

static struct dentry *root_dir, *arenas_dir;

static const char *arena_state(const struct tlsf_arena_info *info)
{
	if (info->corruption)
		return "corrupt";
	return info->destroyed ? "destroyed" : "ok";
}

static void show_summary_row(struct seq_file *seq, struct tlsf_arena *arena)
{
	struct tlsf_arena_info info;
	struct tlsf_stats stats;

	tlsf_arena_info(arena, &info);
	tlsf_arena_stats(arena, &stats);
	seq_printf(seq, "%-20s %-12s %11llu %11llu %11llu %11llu %12llu %8llu %s\n",
		   info.name, info.owner, stats.capacity, stats.used, stats.peak_used,
		   stats.largest, stats.allocs, stats.failures, arena_state(&info));
}

static int summary_show(struct seq_file *seq, void *unused)
{
	struct tlsf_arena *arena;
	unsigned long id;

	seq_printf(seq, "%-20s %-12s %11s %11s %11s %11s %12s %8s %s\n", "name", "module",
		   "capacity", "used", "peak_used", "largest", "allocs", "failures", "state");
	tlsf_for_each_arena(arena, id)
		show_summary_row(seq, arena);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(summary);

#define SHOW_STAT(attribute, name, ...) seq_printf(seq, "%s %llu\n", #name, stats.name);

static int stats_show(struct seq_file *seq, void *unused)
{
	struct tlsf_stats stats;

	tlsf_arena_stats(seq->private, &stats);
	TLSF_STATS(SHOW_STAT)
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(stats);

static const char * const state_names[TLSF_EXTENT_STATES] = {
	[TLSF_EXTENT_FREE] = "free",
	[TLSF_EXTENT_USED] = "used",
	[TLSF_EXTENT_CACHED] = "cached",
	[TLSF_EXTENT_GARBAGE] = "garbage",
};

static void show_usage_heading(struct seq_file *seq)
{
	for (int state = 0; state < TLSF_EXTENT_STATES; state++)
		seq_printf(seq, " %11s %7s_blocks", state_names[state], state_names[state]);
	seq_putc(seq, '\n');
}

static void show_usage(struct seq_file *seq, const struct tlsf_usage *usage)
{
	for (int state = 0; state < TLSF_EXTENT_STATES; state++)
		seq_printf(seq, " %11llu %14llu", usage->bytes[state], usage->blocks[state]);
	seq_putc(seq, '\n');
}

static void show_classes(struct seq_file *seq, const struct list_head *rows)
{
	const struct tlsf_row *row;

	seq_printf(seq, "%11s", "size");
	show_usage_heading(seq);
	list_for_each_entry(row, rows, node) {
		seq_printf(seq, "%11lu", row->key);
		show_usage(seq, &row->usage);
	}
}

static void show_regions(struct seq_file *seq, const struct list_head *rows)
{
	const struct tlsf_row *row;

	seq_printf(seq, "%5s %11s %5s %11s", "index", "size", "given", "largest");
	show_usage_heading(seq);
	list_for_each_entry(row, rows, node) {
		seq_printf(seq, "%5lu %11llu %5d %11llu", row->key, row->region.size,
			   row->region.given, row->region.largest);
		show_usage(seq, &row->usage);
	}
}

static void show_owners(struct seq_file *seq, const struct list_head *rows)
{
	char caller[TLSF_CALLER_LEN];
	const struct tlsf_row *row;

	seq_printf(seq, "%11s %9s %11s %s\n", "bytes", "blocks", "oldest_ms", "caller");
	list_for_each_entry(row, rows, node)
		seq_printf(seq, "%11llu %9llu %11llu %s\n", row->owner.requested,
			   row->usage.blocks[TLSF_EXTENT_USED], row->owner.oldest_ms,
			   tlsf_caller_name(row->key, caller));
}

static int survey_show(struct seq_file *seq, void *unused)
{
	const struct tlsf_snapshot *survey = seq->private;

	if (!survey)
		seq_puts(seq, "only debug arenas record their owners\n");
	else if (survey->kind == TLSF_SNAPSHOT_CLASSES)
		show_classes(seq, &survey->rows);
	else if (survey->kind == TLSF_SNAPSHOT_REGIONS)
		show_regions(seq, &survey->rows);
	else
		show_owners(seq, &survey->rows);
	return 0;
}

/* The walk is here because seq_file runs show() again each time its buffer overflows. */
static int survey_open(struct inode *inode, struct file *file, enum tlsf_snapshot_kind kind)
{
	struct tlsf_snapshot *survey = tlsf_snapshot(inode->i_private, kind, 0);
	int err;

	if (survey == ERR_PTR(-EOPNOTSUPP))
		return single_open(file, survey_show, NULL);
	if (IS_ERR(survey))
		return PTR_ERR(survey);

	err = single_open(file, survey_show, survey);
	if (err)
		tlsf_snapshot_free(survey);
	return err;
}

static int survey_release(struct inode *inode, struct file *file)
{
	struct seq_file *seq = file->private_data;

	tlsf_snapshot_free(seq->private);
	return single_release(inode, file);
}

#define DEFINE_SURVEY_FILE(name, kind)					\
static int name##_open(struct inode *inode, struct file *file)		\
{									\
	return survey_open(inode, file, kind);				\
}									\
									\
static const struct file_operations name##_fops = {			\
	.owner = THIS_MODULE,						\
	.open = name##_open,						\
	.read = seq_read,						\
	.llseek = seq_lseek,						\
	.release = survey_release,					\
}

DEFINE_SURVEY_FILE(classes, TLSF_SNAPSHOT_CLASSES);
DEFINE_SURVEY_FILE(regions, TLSF_SNAPSHOT_REGIONS);
DEFINE_SURVEY_FILE(owners, TLSF_SNAPSHOT_OWNERS);

static void add_arena_dir(struct tlsf_arena *arena)
{
	struct dentry *dir = debugfs_create_dir(tlsf_arena_name(arena), arenas_dir);

	debugfs_create_file("stats", 0400, dir, arena, &stats_fops);
	debugfs_create_file("classes", 0400, dir, arena, &classes_fops);
	debugfs_create_file("regions", 0400, dir, arena, &regions_fops);
	debugfs_create_file("owners", 0400, dir, arena, &owners_fops);
}

/* Removal waits for readers and fails later ones, so the files need no reference. */
static int follow_arenas(struct notifier_block *listener, unsigned long notice, void *data)
{
	const struct tlsf_event *event = data;

	if (notice == TLSF_EV_CREATED)
		add_arena_dir(event->arena);
	else if (notice == TLSF_EV_DESTROYED)
		debugfs_lookup_and_remove(tlsf_arena_name(event->arena), arenas_dir);
	return NOTIFY_DONE;
}

static struct notifier_block listener = { .notifier_call = follow_arenas };

void __init tlsf_debugfs_init(void)
{
	root_dir = debugfs_create_dir("tlsf", NULL);
	arenas_dir = debugfs_create_dir("arenas", root_dir);
	debugfs_create_file("summary", 0400, root_dir, NULL, &summary_fops);
	tlsf_event_listen(&listener);
}

void tlsf_debugfs_exit(void)
{
	tlsf_event_unlisten(&listener);
	debugfs_remove(root_dir);
}

// SPDX-License-Identifier: GPL-2.0
/* Read-only views, in tlsf/summary and tlsf/arenas/NAME/, of what netlink reports. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "control.h"
#include "snapshot.h"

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
	seq_printf(seq, "%-20s %-12s %11llu %11llu %11llu %11llu %12llu %8llu %-9s %s\n",
		   info.name, info.owner, stats.capacity, stats.used, stats.peak_used,
		   stats.largest, stats.allocs, stats.failures, arena_state(&info),
		   info.pool ? "pool" : "arena");
}

static void show_summary(struct seq_file *seq)
{
	struct tlsf_arena *arena;
	unsigned long id;

	seq_printf(seq, "%-20s %-12s %11s %11s %11s %11s %12s %8s %-9s %s\n", "name", "module",
		   "capacity", "used", "peak_used", "largest", "allocs", "failures", "state",
		   "kind");
	tlsf_for_each_arena(arena, id)
		show_summary_row(seq, arena);
}

#define STAT(field) { #field, offsetof(struct tlsf_stats, field) }

static const struct {
	const char *name;
	size_t offset;
} stat_fields[] = {
	STAT(capacity), STAT(peak_capacity), STAT(used), STAT(peak_used), STAT(free), STAT(cached),
	STAT(garbage), STAT(overhead), STAT(largest), STAT(allocs), STAT(frees), STAT(failures),
	STAT(misuses), STAT(grows), STAT(shrinks), STAT(regions), STAT(promoted), STAT(locks),
	STAT(failed_full), STAT(failed_fragmented), STAT(failed_garbage), STAT(failed_reserve),
	STAT(failed_contended), STAT(failed_injected), STAT(metadata),
};

static_assert(ARRAY_SIZE(stat_fields) * sizeof(u64) == sizeof(struct tlsf_stats));

static void show_stats(struct seq_file *seq)
{
	struct tlsf_stats stats;

	tlsf_arena_stats(file_inode(seq->file)->i_private, &stats);
	for (int i = 0; i < ARRAY_SIZE(stat_fields); i++)
		seq_printf(seq, "%s %llu\n", stat_fields[i].name,
			   *(u64 *)((void *)&stats + stat_fields[i].offset));
}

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

static void show_classes(struct seq_file *seq)
{
	const struct tlsf_snapshot *snapshot = seq->private;
	const struct tlsf_row *row;

	seq_printf(seq, "%11s", "size");
	show_usage_heading(seq);
	list_for_each_entry(row, &snapshot->rows, node) {
		seq_printf(seq, "%11lu", row->key);
		show_usage(seq, &row->usage);
	}
}

static void show_regions(struct seq_file *seq)
{
	const struct tlsf_snapshot *snapshot = seq->private;
	const struct tlsf_row *row;

	seq_printf(seq, "%5s %11s %5s %11s", "index", "size", "given", "largest");
	show_usage_heading(seq);
	list_for_each_entry(row, &snapshot->rows, node) {
		seq_printf(seq, "%5lu %11llu %5d %11llu", row->key, row->region.size,
			   row->region.external, row->region.largest);
		show_usage(seq, &row->usage);
	}
}

static void show_owners(struct seq_file *seq)
{
	const struct tlsf_snapshot *snapshot = seq->private;
	const struct tlsf_row *row;

	if (!snapshot) {
		seq_puts(seq, "only debug arenas record their owners\n");
		return;
	}
	seq_printf(seq, "%11s %9s %11s %s\n", "bytes", "blocks", "oldest_ms", "caller");
	list_for_each_entry(row, &snapshot->rows, node)
		seq_printf(seq, "%11llu %9llu %11llu %s\n", row->owner.requested,
			   row->usage.blocks[TLSF_EXTENT_USED], row->owner.oldest_ms,
			   row->owner.caller);
}

/* The first is in the top folder, and the others in each arena's. */
static const struct view {
	const char *name;
	void (*show)(struct seq_file *seq);
	bool walks;
	enum tlsf_snapshot_kind kind;
} views[] = {
	{ "summary", show_summary },
	{ "stats", show_stats },
	{ "classes", show_classes, true, TLSF_SNAPSHOT_CLASSES },
	{ "regions", show_regions, true, TLSF_SNAPSHOT_REGIONS },
	{ "owners", show_owners, true, TLSF_SNAPSHOT_OWNERS },
};

static const struct view *view_of(const struct file *file)
{
	const struct view *view = views;

	while (strcmp(view->name, file->f_path.dentry->d_name.name))
		view++;
	return view;
}

static int view_show(struct seq_file *seq, void *unused)
{
	int err = debugfs_file_get(seq->file->f_path.dentry);

	if (err)
		return err;
	view_of(seq->file)->show(seq);
	debugfs_file_put(seq->file->f_path.dentry);
	return 0;
}

/* The walk is here because seq_file runs show() again each time its buffer overflows. */
static int view_open(struct inode *inode, struct file *file)
{
	const struct view *view = view_of(file);
	struct tlsf_snapshot *snapshot;
	int err;

	snapshot = view->walks ? tlsf_snapshot(inode->i_private, view->kind, 0) : NULL;
	if (snapshot == ERR_PTR(-EOPNOTSUPP))
		snapshot = NULL;
	if (IS_ERR(snapshot))
		return PTR_ERR(snapshot);

	err = single_open(file, view_show, snapshot);
	if (err)
		tlsf_snapshot_free(snapshot);
	return err;
}

static int view_release(struct inode *inode, struct file *file)
{
	struct seq_file *seq = file->private_data;

	tlsf_snapshot_free(seq->private);
	return single_release(inode, file);
}

static const struct file_operations view_fops = {
	.owner = THIS_MODULE,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = view_release,
};

/*
 * rmmod drops a module's last reference before it marks the module as going, and
 * debugfs warns if it fails to pin a file's owner in between. So the files have
 * no owner until they are open. Their removal at exit waits for this function;
 * if it fails, the file must not be left pointing into the module.
 */
static int stub_open(struct inode *inode, struct file *file)
{
	bool pinned = try_module_get(THIS_MODULE);

	replace_fops(file, pinned ? &view_fops : inode->i_fop);
	return pinned ? view_open(inode, file) : -ENXIO;
}

static const struct file_operations stub_fops = { .open = stub_open };

static void add_arena_dir(struct tlsf_arena *arena)
{
	struct dentry *dir = debugfs_create_dir(tlsf_arena_name(arena), arenas_dir);

	for (int i = 1; i < ARRAY_SIZE(views); i++)
		debugfs_create_file_unsafe(views[i].name, 0400, dir, arena, &stub_fops);
}

/* Removal waits for readers and fails later ones, so the files need no reference. */
static int arena_event(struct notifier_block *listener, unsigned long type, void *data)
{
	const struct tlsf_event *event = data;

	if (type == TLSF_EV_CREATED)
		add_arena_dir(event->arena);
	else if (type == TLSF_EV_DESTROYED)
		debugfs_lookup_and_remove(tlsf_arena_name(event->arena), arenas_dir);
	return NOTIFY_DONE;
}

static struct notifier_block listener = { .notifier_call = arena_event };

void __init tlsf_debugfs_init(void)
{
	root_dir = debugfs_create_dir("tlsf", NULL);
	arenas_dir = debugfs_create_dir("arenas", root_dir);
	debugfs_create_file_unsafe(views[0].name, 0400, root_dir, NULL, &stub_fops);
	tlsf_event_listen(&listener);
}

void tlsf_debugfs_exit(void)
{
	tlsf_event_unlisten(&listener);
	debugfs_remove(root_dir);
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/tlsf_netlink.h>
#include <string.h>
#include <unistd.h>

#include "print.h"
#include "progress.h"
#include "spool.h"

#define utarray_oom()	allocated(NULL)
#include <utarray.h>

/* About the most that a header and rounding add to a block. */
#define BLOCK_PADDING	32

struct held {
	__u32 size, align;
};

struct loader {
	struct trace trace;
	const char *name;
	UT_array held;		/* by slot */
	__u64 live, padding;
};

/* The default is /var/tmp, because /tmp is often memory. */
static FILE *open_temporary(void)
{
	const char *folder = getenv("TMPDIR");
	char *path;
	int fd;

	if (!folder || !*folder)
		folder = access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
	if (asprintf(&path, "%s/tlsfctl.XXXXXX", folder) < 0)
		allocated(NULL);
	fd = mkstemp(path);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot create a file in %s; set TMPDIR", printable(folder));
	unlink(path);
	free(path);
	return allocated(fdopen(fd, "w+"));
}

/* Returns the block's alignment, which a realloc keeps. */
static __u32 count_live(struct spool *spool, struct loader *loader, const struct trace_op *op)
{
	struct held *held;

	if (op->slot == utarray_len(&loader->held))
		utarray_extend_back(&loader->held);
	held = allocated(utarray_eltptr(&loader->held, op->slot));
	loader->live += op->size - held->size;
	held->size = op->size;
	if (op->kind == TRACE_ALLOC) {
		held->align = MIN(op->align, TLSF_BLOCK_MAX);
		loader->padding += BLOCK_PADDING + held->align;
	} else if (op->kind == TRACE_FREE) {
		loader->padding -= BLOCK_PADDING + held->align;
	}
	spool->peak = MAX(spool->peak, loader->live);
	spool->peak_padded = MAX(spool->peak_padded, loader->live + loader->padding);
	return held->align;
}

static void check_written(bool written)
{
	if (!written)
		err(EXIT_FAILURE, "cannot set the trace aside; point TMPDIR at more space");
}

static void store(struct spool *spool, struct loader *loader, const struct trace_op *op)
{
	__u32 align = count_live(spool, loader, op);
	struct step step = {
		.line = loader->trace.line,
		.kind = op->kind,
		.align_shift = align ? __builtin_ctz(align) : 0,
		.slot = op->slot,
		.size = op->size,
	};

	if (op->size > TLSF_BLOCK_MAX - align)
		errx(EXIT_FAILURE, "%s: line %llu: a size, with its alignment, is 1G at most",
		     printable(loader->name), loader->trace.line);
	spool->max_align = MAX(spool->max_align, align);
	check_written(fwrite_unlocked(&step, sizeof(step), 1, spool->file));
	if (++spool->steps % (64 * SPOOL_CHUNK) == 0)
		progress("reading line %llu", loader->trace.line);
}

static void store_all(struct spool *spool, struct loader *loader)
{
	struct trace_op op;
	int status;

	while ((status = trace_read(&loader->trace, &op)) > 0)
		store(spool, loader, &op);
	if (status)
		errx(EXIT_FAILURE, "%s: %s", printable(loader->name), loader->trace.error);
	if (!spool->steps)
		errx(EXIT_FAILURE, "%s: the trace has no operations", printable(loader->name));
	check_written(!fflush(spool->file));
	spool->slots = loader->trace.slots.count;
}

void spool_load(struct spool *spool, const char *path)
{
	static const UT_icd held_type = { .sz = sizeof(struct held) };
	bool piped = !strcmp(path, "-");
	struct loader loader = {
		.trace.file = piped ? stdin : fopen(path, "r"),
		.name = piped ? "standard input" : path,
	};

	if (!loader.trace.file)
		err(EXIT_FAILURE, "%s", printable(path));
	*spool = (struct spool){ .file = open_temporary() };
	utarray_init(&loader.held, &held_type);
	store_all(spool, &loader);
	utarray_done(&loader.held);
	trace_release(&loader.trace);
	fclose(loader.trace.file);
}

void spool_close(struct spool *spool)
{
	fclose(spool->file);
}

size_t spool_read(const struct spool *spool, __u64 first, struct step steps[SPOOL_CHUNK])
{
	ssize_t size = pread(fileno(spool->file), steps, SPOOL_CHUNK * sizeof(*steps),
			     first * sizeof(*steps));

	if (size < 0)
		err(EXIT_FAILURE, "cannot read the trace back");
	return size / sizeof(*steps);
}

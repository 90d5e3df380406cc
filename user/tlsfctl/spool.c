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
	__u64 size;
	__u32 padded, align;
};

struct loader {
	struct trace trace;
	const char *name;
	UT_array held;		/* by slot */
	bool to_fit;
	__u64 live, padded;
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

/* @request is @op in the heap's terms. Returns the block's alignment, which a realloc keeps. */
static __u32 count_live(struct spool *spool, struct loader *loader, const struct trace_op *op,
			const struct trace_op *request)
{
	struct held *held;

	if (op->slot == utarray_len(&loader->held))
		utarray_extend_back(&loader->held);
	held = allocated(utarray_eltptr(&loader->held, op->slot));
	if (op->kind == TRACE_ALLOC)
		held->align = MIN(request->align, TLSF_BLOCK_MAX);
	loader->live += op->size - held->size;
	loader->padded -= held->padded;
	held->size = op->size;
	held->padded = op->size ? request->size + BLOCK_PADDING + held->align : 0;
	loader->padded += held->padded;
	spool->peak = MAX(spool->peak, loader->live);
	spool->peak_padded = MAX(spool->peak_padded, loader->padded);
	return held->align;
}

/* What a pool asks of its heap for @op. */
static struct trace_op in_shadow(const struct loader *loader, struct trace_op op, __u64 granule)
{
	__u64 granules = op.size ? (op.size - 1) / granule + 1 : 0;
	const char *why = NULL;

	if (op.kind == TRACE_REALLOC)
		why = "a pool cannot reallocate";
	else if (granules > TLSF_BLOCK_MAX / POOL_SLOT || op.align / granule > 1 << 21)
		why = "a pool serves up to 2^25 granules, aligned to up to 2^21";
	if (why)
		errx(EXIT_FAILURE, "%s: line %llu: %s", printable(loader->name), loader->trace.line,
		     why);
	op.size = granules ? granules * POOL_SLOT - POOL_HEADER : 0;
	op.align = op.align > granule ? op.align / granule * POOL_SLOT : 0;
	return op;
}

static void check_written(bool written)
{
	if (!written)
		err(EXIT_FAILURE, "cannot set the trace aside; point TMPDIR at more space");
}

static void store(struct spool *spool, struct loader *loader, const struct trace_op *op)
{
	struct trace_op request = spool->granule ? in_shadow(loader, *op, spool->granule) : *op;
	__u32 align = count_live(spool, loader, op, &request);
	struct step step = {
		.line = loader->trace.line,
		.kind = op->kind,
		.align_shift = align ? __builtin_ctz(align) : 0,
		.slot = op->slot,
		.size = request.size,
	};

	if (request.size > TLSF_BLOCK_MAX - align)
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

	while ((status = trace_read(&loader->trace, &op)) > 0) {
		if (loader->to_fit && !spool->steps && !spool->granule)
			spool->granule = loader->trace.granule;
		store(spool, loader, &op);
	}
	if (status)
		errx(EXIT_FAILURE, "%s: %s", printable(loader->name), loader->trace.error);
	if (!spool->steps)
		errx(EXIT_FAILURE, "%s: the trace has no operations", printable(loader->name));
	check_written(!fflush(spool->file));
	spool->slots = loader->trace.slots.count;
}

static void load(struct spool *spool, const char *path, bool to_fit, __u64 granule)
{
	static const UT_icd held_type = { .sz = sizeof(struct held) };
	bool piped = !strcmp(path, "-");
	struct loader loader = {
		.trace.file = piped ? stdin : fopen(path, "r"),
		.name = piped ? "standard input" : path,
		.to_fit = to_fit,
	};

	if (!loader.trace.file)
		err(EXIT_FAILURE, "%s", printable(path));
	*spool = (struct spool){ .file = open_temporary(), .granule = granule };
	utarray_init(&loader.held, &held_type);
	store_all(spool, &loader);
	utarray_done(&loader.held);
	trace_release(&loader.trace);
	fclose(loader.trace.file);
}

void spool_load(struct spool *spool, const char *path)
{
	load(spool, path, false, 0);
}

void spool_load_to_fit(struct spool *spool, const char *path, __u64 granule)
{
	load(spool, path, true, granule);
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

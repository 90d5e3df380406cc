// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "stop.h"
#include "util.h"
#include "worker.h"

/* The most that one read or write covers. Up to this size, blocks are checked whole. */
#define WINDOW		4096
/* The most that one visit to a block adds to a batch. */
#define VISIT_OPS	4
#define VISIT_BYTES	(2 * WINDOW)

static __u32 below(struct worker *worker, __u32 limit)
{
	return erand48(worker->random) * limit;
}

/* Each doubling of the size is about as likely as any other. */
static __u32 random_size(struct worker *worker)
{
	__u32 min = worker->load->min_size, max = worker->load->max_size;
	__u32 low = min << below(worker, 32 - __builtin_clz(MAX((max - 1) / min, 1)));

	return low + below(worker, MIN(2 * low, max) - low + 1);
}

static void *add(struct worker *worker, struct tlsf_op op)
{
	if (!worker->left)
		return NULL;
	worker->left--;
	return batch_add(&worker->batch, op);
}

/* In a large block, the two ends are where a neighbour would do harm. */
static struct tlsf_op window(struct worker *worker, __u8 code, __u32 handle, __u32 size)
{
	__u32 length = MIN(size, WINDOW), slack = size - length;
	__u32 offsets[] = { 0, slack, below(worker, slack + 1) };

	return (struct tlsf_op){ .code = code, .handle = handle, .size = length,
				 .offset = offsets[below(worker, ARRAY_SIZE(offsets))] };
}

static void add_read(struct worker *worker, __u32 handle, __u32 size)
{
	add(worker, window(worker, TLSF_OP_READ, handle, size));
}

/* The pattern differs between writes and along each, so misplaced bytes show too. */
static void add_write(struct worker *worker, __u32 handle, __u32 size)
{
	struct tlsf_op op = window(worker, TLSF_OP_WRITE, handle, size);
	__u64 word = jrand48(worker->random), pattern[WINDOW / sizeof(word)];
	void *data = add(worker, op);

	for (size_t i = 0; i < howmany(op.size, sizeof(word)); i++)
		pattern[i] = (word + i) * 0x9e3779b97f4a7c15ULL;
	if (data)
		memcpy(data, pattern, op.size);
}

/* The read proves that old bytes were kept, and new ones cleared. */
static void add_request(struct worker *worker, __u8 code, __u32 handle)
{
	struct tlsf_op op = { .code = code, .handle = handle, .size = random_size(worker) };

	if (code == TLSF_OP_ALLOC && !below(worker, 8))
		op.align_shift = 4 + below(worker, 9);
	add(worker, op);
	add_read(worker, handle, op.size);
	add_write(worker, handle, op.size);
}

/* Some of these, such as freeing a shared block, the kernel must refuse. */
static void visit(struct worker *worker, __u32 handle)
{
	static const __u8 codes[] = {
		TLSF_OP_FREE, TLSF_OP_FREE, TLSF_OP_FREE, TLSF_OP_PUT, TLSF_OP_PUT, TLSF_OP_GET,
		TLSF_OP_REALLOC, TLSF_OP_REALLOC, TLSF_OP_WRITE,
	};
	const struct block *block = &worker->model.blocks[handle];
	__u8 code = block->bytes ? codes[below(worker, ARRAY_SIZE(codes))] : TLSF_OP_ALLOC;

	if (block->bytes)
		add_read(worker, handle, block->size);
	if (code == TLSF_OP_ALLOC || code == TLSF_OP_REALLOC)
		add_request(worker, code, handle);
	else if (code == TLSF_OP_WRITE)
		add_write(worker, handle, block->size);
	else
		add(worker, (struct tlsf_op){ .code = code, .handle = handle });
}

static void flush(struct worker *worker)
{
	if (!worker->batch.count)
		return;
	batch_run(&worker->batch, &worker->link, worker->load->arena);
	if (!worker->model.mismatch[0] && !model_follow(&worker->model, &worker->batch))
		worker->load->failed = true;
	batch_clear(&worker->batch);
}

/* No block is visited twice in a batch, so the model is current for each. */
static void run_batch(struct worker *worker)
{
	__u32 count = worker->model.count, first = below(worker, count);

	for (__u32 i = 0; i < count && batch_has_room(&worker->batch, VISIT_OPS, VISIT_BYTES); i++)
		visit(worker, (first + i) % count);
	worker->load->done += worker->batch.count;
	flush(worker);
}

static void add_closing(struct worker *worker, struct tlsf_op op)
{
	if (!batch_has_room(&worker->batch, 1, op.size))
		flush(worker);
	batch_add(&worker->batch, op);
}

/* Reads every byte of a block that is left at the end, and drops it. */
static void close_block(struct worker *worker, __u32 handle)
{
	struct block block = worker->model.blocks[handle];
	struct tlsf_op read = { .code = TLSF_OP_READ, .handle = handle };

	for (; read.offset < block.size; read.offset += WINDOW) {
		read.size = MIN(block.size - read.offset, WINDOW);
		add_closing(worker, read);
	}
	while (block.references--)
		add_closing(worker, (struct tlsf_op){ .code = TLSF_OP_PUT, .handle = handle });
}

static void *run(void *context)
{
	struct worker *worker = context;

	while (worker->left && !stopped() && !worker->load->failed)
		run_batch(worker);
	for (__u32 handle = 0; handle < worker->model.count && !worker->load->failed; handle++)
		close_block(worker, handle);
	flush(worker);
	link_close(&worker->link);
	return NULL;
}

void worker_start(struct worker *worker, struct load *load, unsigned int index, __u64 ops)
{
	worker->load = load;
	worker->left = ops;
	worker->random[0] = load->seed;
	worker->random[1] = load->seed >> 16;
	worker->random[2] = index;
	/* The first call sets up libc's shared constants, which must not race. */
	erand48(worker->random);
	model_init(&worker->model, load->blocks);
	link_open(&worker->link);
	errno = pthread_create(&worker->thread, NULL, run, worker);
	if (errno)
		err(EXIT_FAILURE, "cannot start a thread");
}

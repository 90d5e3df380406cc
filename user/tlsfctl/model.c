// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "model.h"
#include "util.h"

static const char *const op_names[] = {
	[TLSF_OP_ALLOC] = "alloc",
	[TLSF_OP_REALLOC] = "realloc",
	[TLSF_OP_FREE] = "free",
	[TLSF_OP_READ] = "read",
	[TLSF_OP_WRITE] = "write",
	[TLSF_OP_GET] = "get",
	[TLSF_OP_PUT] = "put",
};

void model_init(struct model *model, __u32 count)
{
	*model = (struct model){
		.blocks = allocated(calloc(count, sizeof(*model->blocks))),
		.count = count,
	};
}

void model_release(struct model *model)
{
	for (__u32 i = 0; i < model->count; i++)
		free(model->blocks[i].bytes);
	free(model->blocks);
}

/* The result that @op must have, given enough memory. */
static int predict(const struct block *block, const struct tlsf_op *op)
{
	if (op->code == TLSF_OP_ALLOC)
		return block->bytes ? -EEXIST : 0;
	if (!block->bytes)
		return -EBADF;
	if (op->code == TLSF_OP_READ || op->code == TLSF_OP_WRITE)
		return (__u64)op->offset + op->size > block->size ? -ERANGE : 0;
	if (op->code == TLSF_OP_GET)
		return block->references == TLSF_REFS_MAX ? -EMLINK : block->references + 1;
	if (op->code == TLSF_OP_PUT)
		return block->references - 1;
	return block->references > 1 ? -EBUSY : 0;
}

static bool lacked_memory(const struct tlsf_op *op, int result)
{
	return (op->code == TLSF_OP_ALLOC || op->code == TLSF_OP_REALLOC) &&
	       (result == -ENOMEM || result == -EDQUOT);
}

static void resize(struct block *block, __u32 size)
{
	block->bytes = allocated(realloc(block->bytes, size));
	if (size > block->size)
		memset(block->bytes + block->size, 0, size - block->size);
	block->size = size;
	block->references = 1;
}

static void set_references(struct block *block, int references)
{
	block->references = references;
	if (!references) {
		free(block->bytes);
		*block = (struct block){};
	}
}

static bool compare(struct model *model, const struct tlsf_op *op, const __u8 *read)
{
	const struct block *block = &model->blocks[op->handle];
	const __u8 *wanted = block->bytes + op->offset;
	__u32 i = 0;

	model->compared += op->size;
	if (!memcmp(read, wanted, op->size))
		return true;
	while (read[i] == wanted[i])
		i++;
	snprintf(model->mismatch, sizeof(model->mismatch),
		 "block %u, of %u bytes, has 0x%02x at offset %u, not 0x%02x", op->handle,
		 block->size, read[i], op->offset + i, wanted[i]);
	return false;
}

/* Does what @op did in the kernel, where it succeeded. @data is what it read or wrote. */
static bool apply(struct model *model, const struct tlsf_op *op, int result, const __u8 *data)
{
	struct block *block = &model->blocks[op->handle];

	model->allocated += op->code == TLSF_OP_ALLOC;
	if (op->code == TLSF_OP_READ)
		return compare(model, op, data);
	if (op->code == TLSF_OP_WRITE)
		memcpy(block->bytes + op->offset, data, op->size);
	else if (op->code == TLSF_OP_ALLOC || op->code == TLSF_OP_REALLOC)
		resize(block, op->size);
	else
		set_references(block, result);
	return true;
}

static bool follow(struct model *model, const struct tlsf_op *op, int result, const __u8 *data)
{
	int wanted = predict(&model->blocks[op->handle], op);

	if (result == wanted)
		return result < 0 || apply(model, op, result, data);
	if (!wanted && lacked_memory(op, result)) {
		model->refused++;
		return true;
	}
	snprintf(model->mismatch, sizeof(model->mismatch), "%s of block %u gave %d (%s), not %d",
		 op_names[op->code], op->handle, result, strerror(MAX(-result, 0)), wanted);
	return false;
}

bool model_follow(struct model *model, const struct batch *batch)
{
	const __u8 *read = batch->read, *written = batch->written;

	for (unsigned int i = 0; i < batch->count; i++) {
		const struct tlsf_op *op = &batch->ops[i];
		const __u8 **data = op->code == TLSF_OP_READ ? &read : &written;

		if (!follow(model, op, batch->results[i], *data))
			return false;
		if (op->code == TLSF_OP_READ || op->code == TLSF_OP_WRITE)
			*data += op->size;
	}
	return true;
}

// SPDX-License-Identifier: GPL-2.0
#include "batch.h"
#include "util.h"

bool batch_has_room(const struct batch *batch, unsigned int ops, size_t bytes)
{
	return batch->count + ops <= TLSF_BATCH_OPS_MAX &&
	       MAX(batch->written_size, batch->read_size) + bytes <= TLSF_BATCH_DATA_MAX;
}

void *batch_add(struct batch *batch, struct tlsf_op op)
{
	void *data = batch->written + batch->written_size;

	batch->ops[batch->count++] = op;
	if (op.code == TLSF_OP_WRITE)
		batch->written_size += op.size;
	else if (op.code == TLSF_OP_READ)
		batch->read_size += op.size;
	return data;
}

static void copy_out(struct nlmsghdr *reply, int type, void *to, size_t size)
{
	struct nlattr *attribute = link_attribute(reply, type);

	if (size != (attribute ? (size_t)nla_len(attribute) : 0))
		errx(EXIT_FAILURE, "the kernel's reply does not match the batch");
	nla_memcpy(to, attribute, size);
}

static void copy_reply(struct nlmsghdr *reply, void *context)
{
	struct batch *batch = context;

	copy_out(reply, TLSF_A_RESULTS, batch->results, batch->count * sizeof(*batch->results));
	copy_out(reply, TLSF_A_DATA, batch->read, batch->read_size);
}

void batch_run(struct batch *batch, struct link *link, const char *arena)
{
	struct nl_msg *request = link_request(link, TLSF_CMD_BATCH, 0, arena);

	nla_put(request, TLSF_A_OPS, batch->count * sizeof(*batch->ops), batch->ops);
	if (batch->written_size)
		nla_put(request, TLSF_A_DATA, batch->written_size, batch->written);
	if (batch->atomic)
		nla_put_flag(request, TLSF_A_ATOMIC);
	link_check(link, link_call(link, request, copy_reply, batch));
}

void batch_clear(struct batch *batch)
{
	batch->count = 0;
	batch->written_size = 0;
	batch->read_size = 0;
}

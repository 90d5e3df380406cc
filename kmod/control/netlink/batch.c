// SPDX-License-Identifier: GPL-2.0
/* A batch of operations on blocks: checked whole, then run in order. */
#include <linux/sched/signal.h>

#include "netlink.h"

/* An atomic batch gives up the CPU each time that it has cleared or copied this much. */
#define ATOMIC_BYTES	SZ_64M

struct batch {
	const struct tlsf_op *ops;
	unsigned int count;
	bool atomic;
	void *data;		/* what the next write takes */
	void *out;		/* where the next read goes */
	u64 written, read;	/* bytes, by all operations */
	struct tlsf_client *client;
	int first_error;
};

static const char *fields_error(const struct tlsf_op *op)
{
	static const char unused[] = "an operation sets a field that it does not use";

	switch (op->code) {
	case TLSF_OP_ALLOC:
	case TLSF_OP_REALLOC:
		if (!op->size)
			return "a block's size must not be 0";
		if (op->align_shift > TLSF_ALIGN_SHIFT_MAX)
			return "an alignment may be at most 2^" __stringify(TLSF_ALIGN_SHIFT_MAX);
		return op->offset || (op->align_shift && op->code != TLSF_OP_ALLOC) ? unused : NULL;
	case TLSF_OP_READ:
	case TLSF_OP_WRITE:
		return op->align_shift ? unused : NULL;
	case TLSF_OP_FREE:
	case TLSF_OP_GET:
	case TLSF_OP_PUT:
		return op->align_shift || op->size || op->offset ? unused : NULL;
	default:
		return "an operation has an unknown code";
	}
}

static const char *op_error(const struct tlsf_op *op)
{
	if (op->reserved)
		return "an operation's reserved field is not 0";
	if (op->handle >= TLSF_HANDLES_MAX)
		return "a handle must be below " __stringify(TLSF_HANDLES_MAX);
	return fields_error(op);
}

/* Also adds up the bytes written and read. */
static const char *ops_error(struct batch *batch)
{
	for (const struct tlsf_op *op = batch->ops; op < batch->ops + batch->count; op++) {
		const char *why = op_error(op);

		if (why)
			return why;
		if (op->code == TLSF_OP_WRITE)
			batch->written += op->size;
		else if (op->code == TLSF_OP_READ)
			batch->read += op->size;
	}
	if (max(batch->written, batch->read) > TLSF_BATCH_DATA_MAX)
		return "a batch may write, and read, at most "
		       __stringify(TLSF_BATCH_DATA_MAX) " bytes";
	return NULL;
}

/* Returns why the request is malformed, or NULL. */
static const char *parse_batch(struct batch *batch, struct nlattr **attrs)
{
	const struct nlattr *ops = attrs[TLSF_A_OPS], *data = attrs[TLSF_A_DATA];
	const char *why;

	if (!ops || !nla_len(ops) || nla_len(ops) % sizeof(*batch->ops))
		return "a batch needs one or more whole operations";
	batch->ops = nla_data(ops);
	batch->count = nla_len(ops) / sizeof(*batch->ops);
	if (batch->count > TLSF_BATCH_OPS_MAX)
		return "a batch may have at most " __stringify(TLSF_BATCH_OPS_MAX) " operations";

	why = ops_error(batch);
	if (why)
		return why;
	if (batch->written != (data ? nla_len(data) : 0))
		return "the data's length is not the sum of the writes' sizes";
	batch->atomic = nla_get_flag(attrs[TLSF_A_ATOMIC]);
	batch->data = data ? nla_data(data) : NULL;
	return NULL;
}

static int run_op(struct batch *batch, const struct tlsf_op *op, int err, gfp_t gfp)
{
	void **data = op->code == TLSF_OP_READ ? &batch->out : &batch->data;
	int result = fatal_signal_pending(current) ? -EINTR :
		     err ?: tlsf_client_run(batch->client, op, *data, gfp);

	if (op->code == TLSF_OP_READ || op->code == TLSF_OP_WRITE)
		*data += op->size;
	if (unlikely(result < 0) && !batch->first_error)
		batch->first_error = result;
	return result;
}

static void run_sleeping(struct batch *batch, s32 *results)
{
	for (const struct tlsf_op *op = batch->ops; op < batch->ops + batch->count; op++) {
		*results++ = run_op(batch, op, tlsf_client_prepare(batch->client, op), GFP_KERNEL);
		cond_resched();
	}
}

/* As an interrupt's burst would be: nothing else, the arena's worker included, gets the CPU. */
static void run_atomic(struct batch *batch, s32 *results)
{
	for (unsigned int i = 0; i < batch->count; i++)
		results[i] = tlsf_client_prepare(batch->client, &batch->ops[i]);

	for (unsigned int i = 0; i < batch->count;) {
		preempt_disable();
		for (u64 bytes = 0; i < batch->count && bytes < ATOMIC_BYTES; i++) {
			results[i] = run_op(batch, &batch->ops[i], results[i], GFP_ATOMIC);
			bytes += results[i] ? 0 : batch->ops[i].size;
		}
		preempt_enable();
		cond_resched();
	}
}

/* The operations run only once their reply has its room, so no result is lost for want of it. */
static int put_results(struct sk_buff *skb, void *ctx)
{
	struct batch *batch = ctx;
	struct nlattr *results, *data;

	results = nla_reserve(skb, TLSF_A_RESULTS, batch->count * sizeof(s32));
	data = batch->read ? nla_reserve(skb, TLSF_A_DATA, batch->read) : NULL;
	if (!results || (batch->read && !data))
		return -EMSGSIZE;
	batch->out = data ? memset(nla_data(data), 0, batch->read) : NULL;
	if (batch->atomic)
		run_atomic(batch, nla_data(results));
	else
		run_sleeping(batch, nla_data(results));
	return 0;
}

static const char *error_message(int result)
{
	switch (result) {
	case -EBADF:
		return "no block has this handle; a reset or destroy of the arena voids them all";
	case -EEXIST:
		return "a block has this handle already";
	case -ENOMEM:
		return "the arena could not serve the request";
	case -EDQUOT:
		return TLSF_QUOTA_EXCEEDED;
	case -ERANGE:
		return "a read or write passes the end of its block";
	case -EBUSY:
		return "a block with more than one reference cannot be freed or reallocated";
	case -EMLINK:
		return "a block may have at most " __stringify(TLSF_REFS_MAX) " references";
	default:
		return "the client is being killed";
	}
}

static int run_batch(struct batch *batch, struct genl_info *info)
{
	size_t size = nla_total_size(batch->count * sizeof(s32)) + nla_total_size(batch->read);
	int err = tlsf_nl_reply(info, size, put_results, batch);

	if (!err && batch->first_error)
		return tlsf_nl_error(info->extack, 0, error_message(batch->first_error));
	return err;
}

int tlsf_nl_batch(struct sk_buff *request, struct genl_info *info)
{
	struct tlsf_arena_info arena;
	struct batch batch = {};
	const char *why;
	int err;

	why = parse_batch(&batch, info->attrs);
	if (why)
		return tlsf_nl_error(info->extack, -EINVAL, why);
	tlsf_arena_info(tlsf_nl_arena(info), &arena);
	if (arena.pool)
		return tlsf_nl_error(info->extack, -EPERM,
				     "only its driver may allocate from a pool");
	if (!(arena.flags & TLSF_ARENA_USER))
		return tlsf_nl_error(info->extack, -EPERM,
				     "the arena's module has not opened it to netlink clients");

	batch.client = tlsf_client_begin(request, tlsf_nl_arena(info), tlsf_nl_is_managed(&arena));
	if (batch.client == ERR_PTR(-ENOMEM))
		return tlsf_nl_no_memory(info->extack);
	if (IS_ERR(batch.client))
		return tlsf_nl_no_arena(info->extack);
	err = run_batch(&batch, info);
	tlsf_client_end(batch.client);
	return err;
}

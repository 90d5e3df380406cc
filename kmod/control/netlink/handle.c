// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>
#include <linux/slab.h>

#include "handle.h"
#include "quota.h"

/* Clearing on every call, realloc included, is what keeps old contents from clients. */
#define GFP_CLIENT	(GFP_KERNEL | __GFP_ZERO)

struct handle {
	void *ptr;	/* NULL if the number is unused */
	u32 size;	/* as requested: a client never reaches the slack */
	u8 refs;
	u8 align_shift;
};

static_assert(TLSF_REFS_MAX <= U8_MAX);

/* Handles come a table at a time, so that an operation seldom allocates one. */
#define TABLE_HANDLES	256

struct table {
	struct handle handles[TABLE_HANDLES];
};

void tlsf_handles_init(struct tlsf_handles *handles, struct tlsf_arena *arena, bool prepaid)
{
	handles->arena = arena;
	handles->prepaid = prepaid;
	handles->live = 0;
	xa_init(&handles->tables);
}

static void free_table(struct table *table)
{
	kfree(table);
	tlsf_quota_refund(sizeof(*table));
}

static struct table *add_table(struct tlsf_handles *handles, unsigned long index)
{
	struct table *table;

	if (!tlsf_quota_charge(sizeof(*table)))
		return ERR_PTR(-EDQUOT);
	table = kzalloc(sizeof(*table), GFP_KERNEL);
	if (table && !xa_insert(&handles->tables, index, table, GFP_KERNEL))
		return table;
	free_table(table);
	return ERR_PTR(-ENOMEM);
}

static bool charge(const struct tlsf_handles *handles, u64 bytes)
{
	return handles->prepaid || tlsf_quota_charge(bytes);
}

static void refund(const struct tlsf_handles *handles, unsigned long bytes)
{
	if (!handles->prepaid)
		tlsf_quota_refund(bytes);
}

/* Alignment counts, since its padding can make an arena grow as much as a payload. */
static u64 footprint(u32 size, u8 align_shift)
{
	return size + BIT_ULL(align_shift);
}

static int alloc_block(struct tlsf_handles *handles, struct handle *handle,
		       const struct tlsf_op *op)
{
	void *ptr;

	if (handle->ptr)
		return -EEXIST;
	if (!charge(handles, footprint(op->size, op->align_shift)))
		return -EDQUOT;

	if (op->align_shift)
		ptr = tlsf_alloc_aligned(handles->arena, op->size, BIT(op->align_shift),
					 GFP_CLIENT);
	else
		ptr = tlsf_alloc(handles->arena, op->size, GFP_CLIENT);
	if (!ptr) {
		refund(handles, footprint(op->size, op->align_shift));
		return -ENOMEM;
	}
	*handle = (struct handle){ ptr, op->size, 1, op->align_shift };
	handles->live++;
	return 0;
}

static int realloc_block(struct tlsf_handles *handles, struct handle *handle, u32 size)
{
	u32 held = max(handle->size, size);
	void *ptr;

	if (handle->refs > 1)
		return -EBUSY;
	if (held > handle->size && !charge(handles, held - handle->size))
		return -EDQUOT;

	ptr = tlsf_realloc(handles->arena, handle->ptr, size, GFP_CLIENT);
	if (ptr) {
		handle->ptr = ptr;
		handle->size = size;
	}
	refund(handles, held - handle->size);
	return ptr ? 0 : -ENOMEM;
}

static void forget_block(struct tlsf_handles *handles, struct handle *handle)
{
	refund(handles, footprint(handle->size, handle->align_shift));
	handle->ptr = NULL;
	handles->live--;
}

static int free_block(struct tlsf_handles *handles, struct handle *handle)
{
	if (handle->refs > 1)
		return -EBUSY;
	tlsf_free(handles->arena, handle->ptr);
	forget_block(handles, handle);
	return 0;
}

static int get_block(struct tlsf_handles *handles, struct handle *handle)
{
	if (handle->refs == TLSF_REFS_MAX)
		return -EMLINK;
	tlsf_get(handles->arena, handle->ptr);
	return ++handle->refs;
}

static int put_block(struct tlsf_handles *handles, struct handle *handle)
{
	tlsf_put(handles->arena, handle->ptr);
	if (!--handle->refs)
		forget_block(handles, handle);
	return handle->refs;
}

static int copy_bytes(struct handle *handle, const struct tlsf_op *op, void *data)
{
	if ((u64)op->offset + op->size > handle->size)
		return -ERANGE;
	if (op->code == TLSF_OP_READ)
		memcpy(data, handle->ptr + op->offset, op->size);
	else
		memcpy(handle->ptr + op->offset, data, op->size);
	return 0;
}

static int run_on_block(struct tlsf_handles *handles, struct handle *handle,
			const struct tlsf_op *op, void *data)
{
	switch (op->code) {
	case TLSF_OP_FREE:
		return free_block(handles, handle);
	case TLSF_OP_REALLOC:
		return realloc_block(handles, handle, op->size);
	case TLSF_OP_GET:
		return get_block(handles, handle);
	case TLSF_OP_PUT:
		return put_block(handles, handle);
	default:
		return copy_bytes(handle, op, data);
	}
}

int tlsf_handles_run(struct tlsf_handles *handles, const struct tlsf_op *op, void *data)
{
	unsigned int index = op->handle / TABLE_HANDLES, slot = op->handle % TABLE_HANDLES;
	struct table *table = xa_load(&handles->tables, index);

	if (op->code == TLSF_OP_ALLOC) {
		table = table ?: add_table(handles, index);
		if (IS_ERR(table))
			return PTR_ERR(table);
		return alloc_block(handles, &table->handles[slot], op);
	}
	if (!table || !table->handles[slot].ptr)
		return -EBADF;
	return run_on_block(handles, &table->handles[slot], op, data);
}

void tlsf_handles_release(struct tlsf_handles *handles)
{
	struct table *table;
	unsigned long index;

	xa_for_each(&handles->tables, index, table) {
		for (int slot = 0; handles->live && slot < TABLE_HANDLES; slot++)
			while (table->handles[slot].ptr)
				put_block(handles, &table->handles[slot]);
		free_table(table);
		cond_resched();
	}
	xa_destroy(&handles->tables);
}

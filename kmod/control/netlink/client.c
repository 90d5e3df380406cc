// SPDX-License-Identifier: GPL-2.0
/*
 * A client is one socket in one arena. It exists only while it has a block or
 * a batch under way, and so needs no reference to the arena: a destroy evicts
 * it first. Whoever unhashes a client frees it, and does so inside
 * tlsf_arena_enter() or an eviction, so no block outlives a reset.
 *
 * Lock order: tlsf_arena_enter(), then either a client's lock or clients_lock.
 */
#include <linux/hashtable.h>
#include <linux/netlink.h>
#include <linux/slab.h>
#include <net/sock.h>

#include "netlink.h"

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

struct tlsf_client {
	struct hlist_node node;
	/*
	 * A port id is free for reuse before we hear that its socket closed, so
	 * it is the socket, held, that tells clients apart.
	 */
	struct sock *sk;
	struct tlsf_arena *arena;
	bool precharged;	/* the arena's whole ceiling is charged to the quota */
	unsigned int batches;	/* under way; under clients_lock */
	struct mutex lock;	/* covers the rest, among threads that share @sk */
	unsigned int live;	/* blocks */
	struct xarray tables;
};

static DEFINE_MUTEX(clients_lock);
static DEFINE_HASHTABLE(clients, 8);	/* by port id */
static struct tlsf_arena *blocked;

static void free_table(struct table *table)
{
	kfree(table);
	tlsf_quota_uncharge(sizeof(*table));
}

/* Does all that @op needs to sleep for. */
int tlsf_client_prepare(struct tlsf_client *client, const struct tlsf_op *op)
{
	unsigned int index = op->handle / TABLE_HANDLES;
	struct table *table;

	if (op->code != TLSF_OP_ALLOC || xa_load(&client->tables, index))
		return 0;
	if (!tlsf_quota_charge(sizeof(*table)))
		return -EDQUOT;
	table = kzalloc(sizeof(*table), GFP_KERNEL);
	if (table && !xa_insert(&client->tables, index, table, GFP_KERNEL))
		return 0;
	free_table(table);
	return -ENOMEM;
}

static bool charge(const struct tlsf_client *client, u64 bytes)
{
	return client->precharged || tlsf_quota_charge(bytes);
}

static void uncharge(const struct tlsf_client *client, unsigned long bytes)
{
	if (!client->precharged)
		tlsf_quota_uncharge(bytes);
}

/* Alignment counts, since its padding can make an arena grow as much as a payload. */
static u64 footprint(u32 size, u8 align_shift)
{
	return size + BIT_ULL(align_shift);
}

static int alloc_block(struct tlsf_client *client, struct handle *handle,
		       const struct tlsf_op *op, gfp_t gfp)
{
	void *ptr;

	if (handle->ptr)
		return -EEXIST;
	if (!charge(client, footprint(op->size, op->align_shift)))
		return -EDQUOT;

	if (op->align_shift)
		ptr = tlsf_alloc_aligned(client->arena, op->size, BIT(op->align_shift), gfp);
	else
		ptr = tlsf_alloc(client->arena, op->size, gfp);
	if (!ptr) {
		uncharge(client, footprint(op->size, op->align_shift));
		return -ENOMEM;
	}
	*handle = (struct handle){ ptr, op->size, 1, op->align_shift };
	client->live++;
	return 0;
}

static int realloc_block(struct tlsf_client *client, struct handle *handle, u32 size, gfp_t gfp)
{
	u32 held = max(handle->size, size);
	void *ptr;

	if (handle->refs > 1)
		return -EBUSY;
	if (held > handle->size && !charge(client, held - handle->size))
		return -EDQUOT;

	ptr = tlsf_realloc(client->arena, handle->ptr, size, gfp);
	if (ptr) {
		handle->ptr = ptr;
		handle->size = size;
	}
	uncharge(client, held - handle->size);
	return ptr ? 0 : -ENOMEM;
}

static void clear_handle(struct tlsf_client *client, struct handle *handle)
{
	uncharge(client, footprint(handle->size, handle->align_shift));
	handle->ptr = NULL;
	client->live--;
}

static int free_block(struct tlsf_client *client, struct handle *handle)
{
	if (handle->refs > 1)
		return -EBUSY;
	tlsf_free(client->arena, handle->ptr);
	clear_handle(client, handle);
	return 0;
}

static int get_block(struct tlsf_client *client, struct handle *handle)
{
	if (handle->refs == TLSF_REFS_MAX)
		return -EMLINK;
	tlsf_get(client->arena, handle->ptr);
	return ++handle->refs;
}

static int put_block(struct tlsf_client *client, struct handle *handle)
{
	tlsf_put(client->arena, handle->ptr);
	if (!--handle->refs)
		clear_handle(client, handle);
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

/* @op is well formed and prepared, and @data is where it reads to or writes from. */
int tlsf_client_run(struct tlsf_client *client, const struct tlsf_op *op, void *data, gfp_t gfp)
{
	struct table *table = xa_load(&client->tables, op->handle / TABLE_HANDLES);
	struct handle *handle = table ? &table->handles[op->handle % TABLE_HANDLES] : NULL;

	if (!handle || (!handle->ptr && op->code != TLSF_OP_ALLOC))
		return -EBADF;

	/* Clearing on every call, realloc included, is what keeps old contents from clients. */
	gfp |= __GFP_ZERO;
	switch (op->code) {
	case TLSF_OP_ALLOC:
		return alloc_block(client, handle, op, gfp);
	case TLSF_OP_FREE:
		return free_block(client, handle);
	case TLSF_OP_REALLOC:
		return realloc_block(client, handle, op->size, gfp);
	case TLSF_OP_GET:
		return get_block(client, handle);
	case TLSF_OP_PUT:
		return put_block(client, handle);
	default:
		return copy_bytes(handle, op, data);
	}
}

static void release_handles(struct tlsf_client *client)
{
	struct table *table;
	unsigned long index;

	xa_for_each(&client->tables, index, table) {
		for (int slot = 0; client->live && slot < TABLE_HANDLES; slot++)
			while (table->handles[slot].ptr)
				put_block(client, &table->handles[slot]);
		free_table(table);
		cond_resched();
	}
	xa_destroy(&client->tables);
}

static struct tlsf_client *add_client(const struct netlink_skb_parms *sender,
				      struct tlsf_arena *arena, bool precharged)
{
	struct tlsf_client *client = kzalloc(sizeof(*client), GFP_KERNEL);

	if (!client)
		return ERR_PTR(-ENOMEM);
	client->sk = sender->sk;
	sock_hold(client->sk);
	client->arena = arena;
	client->precharged = precharged;
	client->batches = 1;
	mutex_init(&client->lock);
	xa_init(&client->tables);
	hash_add(clients, &client->node, sender->portid);
	return client;
}

static void free_client(struct tlsf_client *client)
{
	if (!client)
		return;
	release_handles(client);
	sock_put(client->sk);
	mutex_destroy(&client->lock);
	kfree(client);
}

static struct tlsf_client *get_client(const struct netlink_skb_parms *sender,
				      struct tlsf_arena *arena, bool precharged)
{
	struct tlsf_client *client;

	guard(mutex)(&clients_lock);
	if (arena == blocked)
		return ERR_PTR(-ENOENT);
	hash_for_each_possible(clients, client, node, sender->portid) {
		if (client->sk == sender->sk && client->arena == arena) {
			client->batches++;
			return client;
		}
	}
	return add_client(sender, arena, precharged);
}

/*
 * Until tlsf_client_end(), the caller has the sole use of the blocks that the
 * sender of @request holds in @arena, and the arena is neither reset nor
 * destroyed. Fails with ERR_PTR() of -ENOENT, if the arena is going, or -ENOMEM.
 */
struct tlsf_client *tlsf_client_begin(const struct sk_buff *request, struct tlsf_arena *arena,
				      bool precharged)
{
	struct tlsf_client *client;

	if (!tlsf_arena_enter(arena))
		return ERR_PTR(-ENOENT);
	client = get_client(&NETLINK_CB(request), arena, precharged);
	if (IS_ERR(client))
		tlsf_arena_leave(arena);
	else
		mutex_lock(&client->lock);
	return client;
}

static struct tlsf_client *unhash_if_idle(struct tlsf_client *client)
{
	guard(mutex)(&clients_lock);
	if (--client->batches || client->live)
		return NULL;
	hash_del(&client->node);
	return client;
}

void tlsf_client_end(struct tlsf_client *client)
{
	struct tlsf_arena *arena = client->arena;

	mutex_unlock(&client->lock);
	free_client(unhash_if_idle(client));
	tlsf_arena_leave(arena);
}

/* A NULL @arena matches any. */
static struct tlsf_client *find_closed(u32 portid, struct tlsf_arena *arena)
{
	struct tlsf_client *client;

	lockdep_assert_held(&clients_lock);
	hash_for_each_possible(clients, client, node, portid)
		if (sock_flag(client->sk, SOCK_DEAD) && (!arena || client->arena == arena))
			return client;
	return NULL;
}

static struct tlsf_arena *ref_arena_of_closed(u32 portid)
{
	struct tlsf_client *client;

	guard(mutex)(&clients_lock);
	client = find_closed(portid, NULL);
	if (!client)
		return NULL;
	tlsf_arena_ref(client->arena);
	return client->arena;
}

static struct tlsf_client *unhash_closed(u32 portid, struct tlsf_arena *arena)
{
	struct tlsf_client *client;

	guard(mutex)(&clients_lock);
	client = find_closed(portid, arena);
	if (client)
		hash_del(&client->node);
	return client;
}

/* Frees the blocks of the socket that had @portid. */
void tlsf_clients_close(u32 portid)
{
	struct tlsf_arena *arena;

	/* Entering fails only after an eviction, so each round loses a client. */
	while ((arena = ref_arena_of_closed(portid))) {
		if (tlsf_arena_enter(arena)) {
			free_client(unhash_closed(portid, arena));
			tlsf_arena_leave(arena);
		}
		tlsf_arena_unref(arena);
	}
}

static void unhash_all(struct tlsf_arena *arena, struct hlist_head *unhashed)
{
	struct hlist_node *next;
	struct tlsf_client *client;
	int bucket;

	guard(mutex)(&clients_lock);
	hash_for_each_safe(clients, bucket, next, client, node) {
		if (client->arena == arena) {
			hash_del(&client->node);
			hlist_add_head(&client->node, unhashed);
		}
	}
}

void tlsf_clients_evict(struct tlsf_arena *arena)
{
	struct hlist_node *next;
	struct tlsf_client *client;
	HLIST_HEAD(evicted);

	unhash_all(arena, &evicted);
	hlist_for_each_entry_safe(client, next, &evicted, node)
		free_client(client);
}

/* Keeps clients out of @arena, unless it has some. The caller blocks one arena at a time. */
bool tlsf_clients_block(struct tlsf_arena *arena)
{
	struct tlsf_client *client;
	int bucket;

	guard(mutex)(&clients_lock);
	hash_for_each(clients, bucket, client, node)
		if (client->arena == arena)
			return false;
	blocked = arena;
	return true;
}

void tlsf_clients_unblock(void)
{
	guard(mutex)(&clients_lock);
	blocked = NULL;
}

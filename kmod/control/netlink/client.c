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

#include "client.h"
#include "arena/admin.h"

struct client {
	struct hlist_node node;
	/*
	 * A port id is free for reuse before we hear that its socket closed, so
	 * it is the socket, held, that tells clients apart.
	 */
	struct sock *sk;
	unsigned int batches;	/* under way; under clients_lock */
	struct mutex lock;	/* covers @handles among threads that share @sk */
	struct tlsf_handles handles;
};

static DEFINE_MUTEX(clients_lock);
static DEFINE_HASHTABLE(clients, 8);	/* by port id */
static struct tlsf_arena *barred;

static struct client *add_client(const struct netlink_skb_parms *sender, struct tlsf_arena *arena,
				 bool prepaid)
{
	struct client *client = kzalloc(sizeof(*client), GFP_KERNEL);

	if (!client)
		return ERR_PTR(-ENOMEM);
	client->sk = sender->sk;
	sock_hold(client->sk);
	client->batches = 1;
	mutex_init(&client->lock);
	tlsf_handles_init(&client->handles, arena, prepaid);
	hash_add(clients, &client->node, sender->portid);
	return client;
}

static void free_client(struct client *client)
{
	if (!client)
		return;
	tlsf_handles_release(&client->handles);
	sock_put(client->sk);
	mutex_destroy(&client->lock);
	kfree(client);
}

static struct client *join_client(const struct netlink_skb_parms *sender, struct tlsf_arena *arena,
				  bool prepaid)
{
	struct client *client;

	guard(mutex)(&clients_lock);
	if (arena == barred)
		return ERR_PTR(-ENOENT);
	hash_for_each_possible(clients, client, node, sender->portid) {
		if (client->sk == sender->sk && client->handles.arena == arena) {
			client->batches++;
			return client;
		}
	}
	return add_client(sender, arena, prepaid);
}

struct tlsf_handles *tlsf_client_begin(const struct sk_buff *request, struct tlsf_arena *arena,
				       bool prepaid)
{
	struct client *client;

	if (!tlsf_arena_enter(arena))
		return ERR_PTR(-ENOENT);
	client = join_client(&NETLINK_CB(request), arena, prepaid);
	if (IS_ERR(client)) {
		tlsf_arena_leave(arena);
		return ERR_CAST(client);
	}
	mutex_lock(&client->lock);
	return &client->handles;
}

static struct client *unhash_if_idle(struct client *client)
{
	guard(mutex)(&clients_lock);
	if (--client->batches || client->handles.live)
		return NULL;
	hash_del(&client->node);
	return client;
}

void tlsf_client_end(struct tlsf_handles *handles)
{
	struct client *client = container_of(handles, struct client, handles);
	struct tlsf_arena *arena = handles->arena;

	mutex_unlock(&client->lock);
	free_client(unhash_if_idle(client));
	tlsf_arena_leave(arena);
}

/* A NULL @arena matches any. */
static struct client *find_closed(u32 portid, struct tlsf_arena *arena)
{
	struct client *client;

	lockdep_assert_held(&clients_lock);
	hash_for_each_possible(clients, client, node, portid)
		if (sock_flag(client->sk, SOCK_DEAD) && (!arena || client->handles.arena == arena))
			return client;
	return NULL;
}

static struct tlsf_arena *ref_arena_of_closed(u32 portid)
{
	struct client *client;

	guard(mutex)(&clients_lock);
	client = find_closed(portid, NULL);
	if (!client)
		return NULL;
	tlsf_arena_ref(client->handles.arena);
	return client->handles.arena;
}

static struct client *unhash_closed(u32 portid, struct tlsf_arena *arena)
{
	struct client *client;

	guard(mutex)(&clients_lock);
	client = find_closed(portid, arena);
	if (client)
		hash_del(&client->node);
	return client;
}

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
	struct client *client;
	int bucket;

	guard(mutex)(&clients_lock);
	hash_for_each_safe(clients, bucket, next, client, node) {
		if (client->handles.arena == arena) {
			hash_del(&client->node);
			hlist_add_head(&client->node, unhashed);
		}
	}
}

void tlsf_clients_evict(struct tlsf_arena *arena)
{
	struct hlist_node *next;
	struct client *client;
	HLIST_HEAD(evicted);

	unhash_all(arena, &evicted);
	hlist_for_each_entry_safe(client, next, &evicted, node)
		free_client(client);
}

bool tlsf_clients_bar(struct tlsf_arena *arena)
{
	struct client *client;
	int bucket;

	guard(mutex)(&clients_lock);
	hash_for_each(clients, bucket, client, node)
		if (client->handles.arena == arena)
			return false;
	barred = arena;
	return true;
}

void tlsf_clients_unbar(void)
{
	guard(mutex)(&clients_lock);
	barred = NULL;
}

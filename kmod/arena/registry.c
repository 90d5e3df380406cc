// SPDX-License-Identifier: GPL-2.0
/* The arenas that exist: their names, their order, and their creation and destruction. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/device.h>
#include <linux/export.h>
#include <linux/hashtable.h>
#include <linux/nodemask.h>
#include <linux/stringhash.h>
#include <linux/xarray.h>

#include "arena_limits.h"
#include "lifecycle.h"
#include "name.h"
#include "control/override.h"
#include "admin.h"
#include "report.h"
#include "worker.h"

#define TLSF_ARENA_FLAGS (TLSF_ARENA_STRICT | TLSF_ARENA_ZERO | TLSF_ARENA_DMA | \
			  TLSF_ARENA_NODE | TLSF_ARENA_USER | TLSF_ARENA_DEBUG)

/* The array's lock covers all four, and the array holds a reference to each arena. */
static DEFINE_XARRAY_ALLOC1(arenas);
static DEFINE_HASHTABLE(names, 10);
static unsigned int generation = 1;
static u32 next_id;

const char *tlsf_config_error(const struct tlsf_arena_config *config)
{
	struct tlsf_limits limits = { config->size, config->max_size, config->reserve };
	unsigned int node = config->node;

	if (config->flags & ~TLSF_ARENA_FLAGS)
		return "unknown flags";
	if (config->flags & TLSF_ARENA_NODE &&
	    (node >= MAX_NUMNODES || !node_state(node, N_MEMORY)))
		return "that node has no memory";
	return tlsf_name_error(config->name) ?: tlsf_limits_error(&limits);
}

static unsigned int hash(const char *name)
{
	return full_name_hash(NULL, name, strlen(name));
}

static struct tlsf_arena *lookup(const char *name)
{
	struct tlsf_arena *arena;

	lockdep_assert_held(&arenas.xa_lock);
	hash_for_each_possible(names, arena, name_node, hash(name)) {
		if (!strcmp(arena->name, name))
			return arena;
	}
	return NULL;
}

/* An arena is in the array, and so can be found, only once it has been announced. */
struct tlsf_arena *tlsf_arena_find(const char *name)
{
	struct tlsf_arena *arena;

	guard(spinlock)(&arenas.xa_lock);
	arena = lookup(name);
	if (!arena || READ_ONCE(arena->destroyed) || !xa_load(&arenas, arena->id))
		return NULL;
	tlsf_arena_ref(arena);
	return arena;
}

struct tlsf_arena *tlsf_arena_next(unsigned long *id)
{
	struct tlsf_arena *arena;

	guard(spinlock)(&arenas.xa_lock);
	arena = xa_find(&arenas, id, ULONG_MAX, XA_PRESENT);
	if (arena)
		tlsf_arena_ref(arena);
	return arena;
}

unsigned int tlsf_registry_generation(void)
{
	return READ_ONCE(generation);
}

/* Fills or, with NULL, frees a slot that is already there, so it cannot fail. */
static void store(u32 id, struct tlsf_arena *arena)
{
	guard(spinlock)(&arenas.xa_lock);
	if (arena)
		__xa_store(&arenas, id, arena, GFP_NOWAIT);
	else
		__xa_erase(&arenas, id);
	WRITE_ONCE(generation, generation + 1 ?: 1);
}

static bool name_taken(const char *name)
{
	guard(spinlock)(&arenas.xa_lock);
	return lookup(name);
}

/* Reserves an id and takes the name. */
static int enrol(struct tlsf_arena *arena)
{
	int err = xa_alloc_cyclic(&arenas, &arena->id, NULL, xa_limit_31b, &next_id, GFP_KERNEL);

	if (err < 0)
		return err;
	guard(spinlock)(&arenas.xa_lock);
	if (lookup(arena->name)) {
		__xa_erase(&arenas, arena->id);
		return -EEXIST;
	}
	hash_add(names, &arena->name_node, hash(arena->name));
	return 0;
}

static void discard(struct tlsf_arena *arena)
{
	tlsf_arena_dismantle(arena);
	tlsf_arena_unref(arena);
}

/* Use tlsf_arena_create(). */
struct tlsf_arena *__tlsf_arena_create(const struct tlsf_arena_config *asked, const char *owner)
{
	const char *why = asked ? tlsf_config_error(asked) : "no configuration";
	struct tlsf_arena_config config;
	struct tlsf_arena *arena;
	unsigned int fail_every;
	int err;

	if (why) {
		pr_warn_ratelimited("%s cannot create an arena: %s\n", owner, why);
		return ERR_PTR(-EINVAL);
	}
	if (name_taken(asked->name))
		return ERR_PTR(-EEXIST);
	config = *asked;
	fail_every = tlsf_override(&config);
	arena = tlsf_arena_new(&config, owner);
	if (IS_ERR(arena))
		return arena;
	err = enrol(arena);
	if (err) {
		discard(arena);
		return ERR_PTR(err);
	}
	tlsf_arena_fail_every(arena, fail_every);
	tlsf_notify(arena, TLSF_EV_CREATED, 0);
	store(arena->id, arena);
	if (config.reserve)
		tlsf_arena_ask(arena, TLSF_JOB_UPKEEP);
	return arena;
}
EXPORT_SYMBOL_GPL(__tlsf_arena_create);

/**
 * tlsf_arena_destroy() - destroy an arena
 * @arena: The arena, NULL or an ERR_PTR().
 *
 * Waits for pending RCU frees, frees the potential garbage, and releases the
 * name. Blocks in the caller's own regions are dropped, and must not be freed
 * afterwards. Any other live blocks are reported, and stay valid: @arena can
 * still be used to free them, and ends with the last. To drop them on purpose,
 * call tlsf_arena_reset() first.
 *
 * Context: May sleep.
 */
void tlsf_arena_destroy(struct tlsf_arena *arena)
{
	size_t live;

	if (IS_ERR_OR_NULL(arena))
		return;
	live = tlsf_arena_close(arena);
	tlsf_notify(arena, TLSF_EV_DESTROYED, live);
	scoped_guard(spinlock, &arenas.xa_lock)
		hash_del(&arena->name_node);
	if (live) {
		/* It may be reaped, and the last reference dropped, before this returns. */
		guard(rcu)();
		tlsf_arena_linger(arena);
		return;
	}
	store(arena->id, NULL);
	discard(arena);
}
EXPORT_SYMBOL_GPL(tlsf_arena_destroy);

static void destroy_action(void *arena)
{
	tlsf_arena_destroy(arena);
}

/* Use devm_tlsf_arena_create(). */
struct tlsf_arena *__devm_tlsf_arena_create(struct device *dev,
					    const struct tlsf_arena_config *asked,
					    const char *owner)
{
	char name[TLSF_ARENA_NAME_MAX + 1];
	struct tlsf_arena_config config;
	struct tlsf_arena *arena;
	int node = dev_to_node(dev);

	if (asked && !asked->name) {
		config = *asked;
		config.name = tlsf_name_from(name, dev_name(dev));
		if (!(config.flags & TLSF_ARENA_NODE) && node != NUMA_NO_NODE &&
		    node_state(node, N_MEMORY)) {
			config.flags |= TLSF_ARENA_NODE;
			config.node = node;
		}
		asked = &config;
	}
	arena = __tlsf_arena_create(asked, owner);
	if (!IS_ERR(arena) && devm_add_action_or_reset(dev, destroy_action, arena))
		return ERR_PTR(-ENOMEM);
	return arena;
}
EXPORT_SYMBOL_GPL(__devm_tlsf_arena_create);

/* The arena's own worker cannot stop itself, so it marks the arena for this one. */
static void reap(struct work_struct *work)
{
	struct tlsf_arena *arena;
	unsigned long id;

	xa_for_each_marked(&arenas, id, arena, XA_MARK_1) {
		store(id, NULL);
		discard(arena);
	}
}

static DECLARE_WORK(reap_work, reap);

static int on_notice(struct notifier_block *listener, unsigned long notice, void *data)
{
	const struct tlsf_event *event = data;

	if (notice == TLSF_EV_DRAINED) {
		xa_set_mark(&arenas, event->arena->id, XA_MARK_1);
		tlsf_queue_slow(&reap_work);
	}
	return NOTIFY_OK;
}

static struct notifier_block reaper = { .notifier_call = on_notice };

void __init tlsf_registry_init(void)
{
	tlsf_event_listen(&reaper);
}

/* Every module that could use an arena or free a block has been unloaded by now. */
void tlsf_registry_exit(void)
{
	struct tlsf_arena *arena;
	unsigned long id;

	tlsf_event_unlisten(&reaper);
	flush_work(&reap_work);
	xa_for_each(&arenas, id, arena) {
		if (!arena->destroyed) {
			pr_warn("%s: %s never destroyed it\n", arena->name, arena->owner);
			tlsf_arena_close(arena);
		}
		tlsf_arena_reset(arena);
		store(id, NULL);
		discard(arena);
	}
	xa_destroy(&arenas);
}

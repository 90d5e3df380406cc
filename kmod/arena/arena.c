// SPDX-License-Identifier: GPL-2.0
/* An arena's life: creation, reset and destruction. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/device.h>
#include <linux/export.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "cache.h"
#include "tlsf_region.h"

#define TLSF_ARENA_FLAGS (TLSF_ARENA_STRICT | TLSF_ARENA_ZERO | TLSF_ARENA_DMA | \
			  TLSF_ARENA_NODE | TLSF_ARENA_USER | TLSF_ARENA_DEBUG)

tlsf_override_fn tlsf_override_hook __ro_after_init;

static atomic_t nr_arenas;	/* that have not been freed */

static void free_arena(struct work_struct *work)
{
	struct tlsf_arena *arena = container_of(to_rcu_work(work), struct tlsf_arena, free_work);

	tlsf_work_cancel(arena);
	tlsf_caches_free(arena);
	tlsf_nmi_destroy(arena);
	kfree(arena);
	if (atomic_dec_and_test(&nr_arenas))
		wake_up_var(&nr_arenas);
}

/* The call that freed the last block may still be returning, with preemption off. */
static void free_after_rcu(struct kref *ref)
{
	struct tlsf_arena *arena = container_of(ref, struct tlsf_arena, entry.ref);

	INIT_RCU_WORK(&arena->free_work, free_arena);
	tlsf_queue_after_rcu(&arena->free_work);
}

void tlsf_arena_unref(struct tlsf_arena *arena)
{
	kref_put(&arena->entry.ref, free_after_rcu);
}

bool tlsf_arena_enter(struct tlsf_arena *arena)
{
	down_read(&arena->users);
	if (tlsf_arena_live(arena))
		return true;
	up_read(&arena->users);
	return false;
}

void tlsf_arena_leave(struct tlsf_arena *arena)
{
	up_read(&arena->users);
}

static void with_walks_excluded(struct tlsf_arena *arena, void (*change)(struct tlsf_arena *arena))
{
	guard(mutex)(&arena->walk_lock);
	guard(tlsf_noio)(&arena->regions.lock);
	change(arena);
}

/* Frees the pages, and drops the registry's reference. */
static void teardown(struct tlsf_arena *arena)
{
	tlsf_advance(arena, TLSF_DEAD);
	with_walks_excluded(arena, tlsf_regions_dispose_all);
	tlsf_arena_unref(arena);
}

static void release(struct tlsf_arena *arena)
{
	tlsf_deliver(arena);
	tlsf_publish(arena, false);
	teardown(arena);
}

static void release_dying(struct work_struct *work)
{
	release(container_of(work, struct tlsf_arena, work.release));
}

static struct tlsf_limits limits_of(const struct tlsf_arena_config *config)
{
	return (struct tlsf_limits){ config->size, config->max_size, config->reserve };
}

const char *tlsf_config_error(const struct tlsf_arena_config *config)
{
	struct tlsf_limits limits = limits_of(config);
	unsigned int node = config->node;

	if (config->flags & ~TLSF_ARENA_FLAGS)
		return "unknown flags";
	if (config->flags & TLSF_ARENA_NODE &&
	    (node >= MAX_NUMNODES || !node_state(node, N_NORMAL_MEMORY)))
		return "that node has no memory that the kernel can use";
	return tlsf_name_error(config->name) ?: tlsf_limits_error(&limits) ?:
	       tlsf_nmi_error(config);
}

static void init_fields(struct tlsf_arena *arena, const struct tlsf_arena_config *config)
{
	arena->flags = config->flags;
	arena->node = config->flags & TLSF_ARENA_NODE ? config->node : NUMA_NO_NODE;
	if (config->flags & TLSF_ARENA_ZERO || want_init_on_alloc(0))
		arena->gfp = __GFP_ZERO;
	strscpy(arena->name, config->name, sizeof(arena->name));
	tlsf_heap_setup(&arena->heap);
	raw_spin_lock_init(&arena->lock);
	init_rwsem(&arena->users);
	mutex_init(&arena->walk_lock);
	mutex_init(&arena->regions.lock);
	mutex_init(&arena->caches.lock);
	mutex_init(&arena->events.lock);
	mutex_init(&arena->garbage.deferred.lock);
	mutex_init(&arena->garbage.retired.lock);
	INIT_LIST_HEAD(&arena->regions.list);
	kref_init(&arena->entry.ref);
	tlsf_work_init(arena, release_dying);
}

/* Blocks from other memory than the driver's own might not reach its device. */
static unsigned int apply_overrides(struct tlsf_arena_config *config, bool external_only)
{
	unsigned int fail_every = tlsf_override_hook(config);

	if (external_only && (config->size || config->max_size)) {
		pr_warn("%s: size and max are ignored: its driver wants blocks only from the memory that it adds itself\n",
			config->name);
		config->size = 0;
		config->max_size = 0;
		config->reserve = 0;
	}
	return fail_every;
}

static int setup(struct tlsf_arena *arena, struct tlsf_arena_config config)
{
	struct tlsf_limits limits;

	/* Netlink, whose arenas are our own, adds no memory. */
	arena->external_only = !config.size && !config.max_size &&
			       strcmp(arena->owner, KBUILD_MODNAME);
	arena->fail_every = apply_overrides(&config, arena->external_only);
	limits = limits_of(&config);
	init_fields(arena, &config);
	return tlsf_caches_create(arena) ?: tlsf_nmi_create(arena, config.nmi_reserve) ?:
	       tlsf_limits_init(arena, &limits) ?: tlsf_register_name(arena);
}

/* Netlink, whose arenas are our own, tells its client instead. */
static void log_name_holder(const char *name, const char *owner)
{
	struct tlsf_arena *holder = tlsf_arena_find(name);

	if (!holder)
		return;
	if (strcmp(owner, KBUILD_MODNAME))
		pr_warn_ratelimited("%s cannot create an arena: the name %s is held by %s\n", owner,
				    name, holder->owner);
	tlsf_arena_unref(holder);
}

static int check_start(const char *name, const char *owner)
{
	/* Built-in code can run before our initcall. */
	if (!tlsf_override_hook) {
		pr_warn("%s cannot create %s before tlsf's subsys_initcall()\n", owner, name);
		return -EPROBE_DEFER;
	}
	if (!tlsf_name_taken(name))
		return 0;
	log_name_holder(name, owner);
	return -EEXIST;
}

/* Brings to life a zeroed @arena that has its shape and granule, or frees it. */
int tlsf_arena_start(struct tlsf_arena *arena, const struct tlsf_arena_config *config,
		     const char *owner, const struct device *dev)
{
	int err = check_start(config->name, owner);

	if (err) {
		kfree(arena);
		return err;
	}
	atomic_inc(&nr_arenas);
	strscpy(arena->owner, owner, sizeof(arena->owner));
	arena->device = dev;
	err = setup(arena, *config);
	if (err) {
		tlsf_nmi_destroy(arena);	/* now, as a pool's device may be about to go */
		teardown(arena);
		return err;
	}
	tlsf_notify(arena, TLSF_EV_CREATED, 0);
	tlsf_publish(arena, true);
	return 0;
}

static struct tlsf_arena *do_create(const struct tlsf_arena_config *config, const char *owner,
				    const struct device *dev)
{
	const char *why = config ? tlsf_config_error(config) : "no configuration";
	struct tlsf_arena *arena;
	int err;

	if (why) {
		pr_warn_ratelimited("%s cannot create an arena: %s\n", owner, why);
		return ERR_PTR(-EINVAL);
	}
	arena = kzalloc(sizeof(*arena), GFP_KERNEL);
	if (!arena)
		return ERR_PTR(-ENOMEM);
	arena->shape = (struct tlsf_shape){
		TLSF_REGION_OVERHEAD, PAGE_SIZE, tlsf_backing_max(config->flags)
	};
	err = tlsf_arena_start(arena, config, owner, dev);
	return err ? ERR_PTR(err) : arena;
}

/* Use tlsf_arena_create(). */
struct tlsf_arena *__tlsf_arena_create(const struct tlsf_arena_config *config, const char *owner)
{
	return do_create(config, owner, NULL);
}
EXPORT_SYMBOL_GPL(__tlsf_arena_create);

/* The nearest node with memory that the kernel can use. */
static int nearest_normal_node(int home)
{
	int node, best = first_node(node_states[N_NORMAL_MEMORY]);

	for_each_node_state(node, N_NORMAL_MEMORY) {
		if (node_distance(home, node) < node_distance(home, best))
			best = node;
	}
	return best;
}

static void destroy_action(void *arena)
{
	tlsf_arena_destroy(arena);
}

static struct tlsf_arena *create_for_device(struct device *dev, struct tlsf_arena_config config,
					    const char *owner)
{
	char name[TLSF_ARENA_NAME_MAX + 1];

	if (!(config.flags & TLSF_ARENA_NODE) && dev_to_node(dev) != NUMA_NO_NODE) {
		config.flags |= TLSF_ARENA_NODE;
		config.node = nearest_normal_node(dev_to_node(dev));
	}
	guard(mutex)(&tlsf_naming_lock);
	config.name = tlsf_name_for(name, dev, false);
	return do_create(&config, owner, dev);
}

/* Use devm_tlsf_arena_create(). */
struct tlsf_arena *__devm_tlsf_arena_create(struct device *dev,
					    const struct tlsf_arena_config *config,
					    const char *owner)
{
	struct tlsf_arena *arena = config && !config->name ?
					   create_for_device(dev, *config, owner) :
					   do_create(config, owner, dev);

	if (!IS_ERR(arena) && devm_add_action_or_reset(dev, destroy_action, arena))
		return ERR_PTR(-ENOMEM);
	return arena;
}
EXPORT_SYMBOL_GPL(__devm_tlsf_arena_create);

/* Blocks that are dropped count as freed, so that allocs - frees stays the live ones. */
static void drop_all(struct tlsf_arena *arena)
{
	struct tlsf_stats stats;

	tlsf_caches_forget(arena);
	tlsf_close_all(arena);
	tlsf_nmi_reset(arena);
	atomic_long_set(&arena->garbage.potential, 0);
	atomic_long_set(&arena->garbage.pending, 0);	/* any behind a broken link */
	tlsf_regions_rebuild(arena);
	tlsf_arena_stats(arena, &stats);
	guard(tlsf_lock)(arena);
	arena->frees += stats.allocs - stats.frees;
}

/**
 * tlsf_arena_reset() - drop every block at once
 * @arena: The arena. It keeps its regions, returns to bump mode, and thaws if
 *	it was frozen. The caller keeps all other users out meanwhile.
 *
 * Pending RCU frees are waited for. Freeing a dropped block is misuse.
 *
 * Context: May sleep. Takes time in the number of regions; in the number of
 * blocks if they must be wiped, or made known to a checker or a tracer.
 */
void tlsf_arena_reset(struct tlsf_arena *arena)
{
	/* A dying arena ends with this. */
	tlsf_arena_ref(arena);
	scoped_guard(rwsem_write, &arena->users) {
		tlsf_notify(arena, TLSF_EV_EVICT, 0);
		tlsf_finish_frees(arena);
		with_walks_excluded(arena, drop_all);
	}
	tlsf_arena_unref(arena);
}
EXPORT_SYMBOL_GPL(tlsf_arena_reset);

/**
 * tlsf_arena_trim() - give back the empty regions above an arena's size
 * @arena: The arena. Pending frees are finished and the caches flushed first.
 *	A reserve that was configured stays. Failures that the arena remembers are
 *	forgotten.
 *
 * Context: May sleep.
 * Return: The bytes given back.
 */
size_t tlsf_arena_trim(struct tlsf_arena *arena)
{
	tlsf_finish_frees(arena);
	tlsf_caches_flush(arena);
	return tlsf_to_user(arena, tlsf_shrink(arena));
}
EXPORT_SYMBOL_GPL(tlsf_arena_trim);

static void refuse_users(struct tlsf_arena *arena)
{
	guard(rwsem_write)(&arena->users);
	tlsf_notify(arena, TLSF_EV_EVICT, 0);

	guard(tlsf_noio)(&arena->regions.lock);
	tlsf_advance(arena, TLSF_CLOSING);
	tlsf_regions_set_limits(arena, &arena->regions.limits);
	smp_mb();	/* pairs with tlsf_free_potential() and tlsf_nmi_free() */
}

static size_t live_bytes(struct tlsf_arena *arena)
{
	guard(tlsf_lock)(arena);
	return tlsf_held_bytes(arena);
}

static void report_leaks(struct tlsf_arena *arena, size_t live)
{
	struct tlsf_stats stats;

	tlsf_arena_stats(arena, &stats);
	pr_warn("%s: destroyed with %llu live blocks, %zu bytes; its pages stay until they are freed\n",
		arena->name, stats.allocs - stats.frees, tlsf_to_user(arena, live));
}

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
	refuse_users(arena);
	tlsf_finish_frees(arena);
	tlsf_caches_flush(arena);
	tlsf_arena_collect(arena, NULL, NULL);
	if (tlsf_capacity(arena) > arena->regions.own_bytes)
		tlsf_drop_external(arena);
	tlsf_deliver(arena);
	if (tlsf_arena_frozen(arena))
		tlsf_arena_verify(arena);	/* for its report */
	with_walks_excluded(arena, tlsf_regions_return_external);
	live = live_bytes(arena);
	if (live)
		report_leaks(arena, live);
	tlsf_notify(arena, TLSF_EV_DESTROYED, live);
	tlsf_unregister_name(arena);
	if (live)
		tlsf_advance(arena, TLSF_DYING);
	else
		release(arena);
}
EXPORT_SYMBOL_GPL(tlsf_arena_destroy);

/* For an arena whose module has gone, and may have taken the external regions with it. */
void tlsf_arena_abandon(struct tlsf_arena *arena)
{
	pr_warn("%s: %s never destroyed it\n", arena->name, arena->owner);
	with_walks_excluded(arena, tlsf_regions_forget_external);
	tlsf_arena_destroy(arena);
}

/* Every module that could use an arena or free a block has been unloaded. */
void tlsf_arenas_reap(void)
{
	struct tlsf_arena *arena;
	unsigned long id;

	tlsf_for_each_arena(arena, id) {
		if (tlsf_arena_live(arena))
			tlsf_arena_abandon(arena);
		tlsf_arena_reset(arena);	/* a dying arena's last block goes with this */
	}
	wait_var_event(&nr_arenas, !atomic_read(&nr_arenas));
}

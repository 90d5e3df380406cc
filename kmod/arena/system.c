// SPDX-License-Identifier: GPL-2.0
/* Passes on to every arena what befalls the machine: reclaim, and CPUs and modules going. */
#include <linux/cpuhotplug.h>

#include "cache.h"
#include "compat.h"

static struct shrinker *shrinker;
static enum cpuhp_state hotplug_state;

static unsigned long count_pages(struct shrinker *unused, struct shrink_control *control)
{
	unsigned long id, pages = 0;
	struct tlsf_arena *arena;

	tlsf_for_each_arena(arena, id)
		pages += tlsf_to_user(arena, tlsf_reclaimable(arena)) >> PAGE_SHIFT;
	return pages ?: SHRINK_EMPTY;
}

/* Regions go whole, so this gives back all that it can, or has nothing more to give. */
static unsigned long scan_pages(struct shrinker *unused, struct shrink_control *control)
{
	unsigned long id, pages = 0;
	struct tlsf_arena *arena;

	tlsf_for_each_arena(arena, id) {
		if (tlsf_reclaimable(arena))
			pages += tlsf_to_user(arena, tlsf_shrink_for_reclaim(arena)) >> PAGE_SHIFT;
	}
	return pages ?: SHRINK_STOP;
}

/* An IPI still reaches the CPU. A flush takes a grace period for what it caches after this. */
static int cpu_leaving(unsigned int nr)
{
	struct tlsf_arena *arena;
	unsigned long id;

	tlsf_for_each_arena(arena, id)
		tlsf_cache_flush_cpu(arena, nr);
	return 0;
}

/* A module's init code goes once it is live, and all of it when it is going. */
static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	struct module *mod = data;
	struct tlsf_arena *arena;
	unsigned long id;

	if (!IS_ENABLED(CONFIG_MODULES) || state == MODULE_STATE_COMING)
		return NOTIFY_DONE;
	tlsf_for_each_arena(arena, id) {
		if (state == MODULE_STATE_GOING && !arena->device && tlsf_arena_live(arena) &&
		    !strcmp(arena->owner, module_name(mod)))
			tlsf_arena_abandon(arena);
		tlsf_events_forget_callers(arena, mod);
		tlsf_owners_forget_callers(arena, mod);
	}
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

int __init tlsf_arenas_init(tlsf_override_fn override)
{
	int err = tlsf_backing_init();

	if (err)
		return err;
	tlsf_override_hook = override;
	err = tlsf_caches_init();
	if (err)
		goto out_backing;
	err = tlsf_workers_init();
	if (err)
		goto out_caches;
	err = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "mm/tlsf:online", NULL, cpu_leaving);
	if (err < 0)
		goto out_workers;
	hotplug_state = err;
	shrinker = tlsf_shrinker_register(count_pages, scan_pages);
	if (shrinker)
		return register_module_notifier(&module_notifier);
	err = -ENOMEM;
	cpuhp_remove_state_nocalls(hotplug_state);
out_workers:
	tlsf_workers_exit();
out_caches:
	tlsf_caches_exit();
out_backing:
	tlsf_backing_exit();
	return err;
}

void tlsf_arenas_exit(void)
{
	unregister_module_notifier(&module_notifier);
	shrinker_free(shrinker);
	cpuhp_remove_state_nocalls(hotplug_state);
	tlsf_arenas_reap();
	tlsf_workers_exit();
	tlsf_caches_exit();
	tlsf_backing_exit();
}

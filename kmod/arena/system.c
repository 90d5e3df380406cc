// SPDX-License-Identifier: GPL-2.0
#include <linux/cpuhotplug.h>

#include "capacity.h"
#include "compat.h"
#include "drain.h"
#include "admin.h"
#include "system.h"

static struct shrinker *shrinker;
static enum cpuhp_state hotplug_state;

static unsigned long count_pages(struct shrinker *unused, struct shrink_control *control)
{
	unsigned long id, pages = 0;
	struct tlsf_arena *arena;

	tlsf_for_each_arena(arena, id)
		pages += tlsf_surplus(arena) >> PAGE_SHIFT;
	return pages ?: SHRINK_EMPTY;
}

/* Regions go whole, so this gives back all that it can, or has nothing more to give. */
static unsigned long scan_pages(struct shrinker *unused, struct shrink_control *control)
{
	unsigned long id, pages = 0;
	struct tlsf_arena *arena;

	tlsf_for_each_arena(arena, id) {
		if (tlsf_surplus(arena))
			pages += tlsf_shrink_for_reclaim(arena) >> PAGE_SHIFT;
	}
	return pages ?: SHRINK_STOP;
}

/* The CPU is still online, but no longer active, so its caches stay empty from here on. */
static int cpu_leaving(unsigned int nr)
{
	struct tlsf_arena *arena;
	unsigned long id;

	tlsf_for_each_arena(arena, id)
		tlsf_cache_flush_cpu(arena, nr);
	return 0;
}

int __init tlsf_system_init(void)
{
	int state;

	state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "mm/tlsf:online", NULL, cpu_leaving);
	if (state < 0)
		return state;
	hotplug_state = state;
	shrinker = tlsf_shrinker_register(count_pages, scan_pages);
	if (shrinker)
		return 0;
	cpuhp_remove_state_nocalls(hotplug_state);
	return -ENOMEM;
}

void tlsf_system_exit(void)
{
	shrinker_free(shrinker);
	cpuhp_remove_state_nocalls(hotplug_state);
}

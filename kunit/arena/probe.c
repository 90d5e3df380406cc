// SPDX-License-Identifier: GPL-2.0
/* Running a case's functions at the kernel's tracepoints. */
#include <kunit/resource.h>
#include <linux/tracepoint.h>

#include "fixture.h"

#ifdef CONFIG_TRACEPOINTS
struct attachment {
	const char *name;
	struct tracepoint *point;
	void *probe;
	void *data;
};

static void match(struct tracepoint *point, void *data)
{
	struct attachment *attachment = data;

	if (!strcmp(point->name, attachment->name))
		attachment->point = point;
}

static void detach(void *data)
{
	struct attachment *attachment = data;

	tracepoint_probe_unregister(attachment->point, attachment->probe, attachment->data);
	tracepoint_synchronize_unregister();
}

void arena_probe(struct kunit *test, const char *name, void *probe, void *data)
{
	struct attachment *attachment = arena_memory(test, sizeof(*attachment));

	*attachment = (struct attachment){ .name = name, .probe = probe, .data = data };
	for_each_kernel_tracepoint(match, attachment);
	if (!attachment->point)
		kunit_skip(test, "needs the tracepoint %s", name);
	KUNIT_ASSERT_EQ(test, tracepoint_probe_register(attachment->point, probe, data), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, detach, attachment), 0);
}
#else
void arena_probe(struct kunit *test, const char *name, void *probe, void *data)
{
	kunit_skip(test, "needs tracepoints");
}
#endif

struct lock_hook {
	struct task_struct *task;
	void (*function)(void *data);
	void *data;
};

static void run_hook(void *data, struct lockdep_map *map, unsigned long ip)
{
#ifdef CONFIG_LOCKDEP
	const struct lock_hook *hook = data;

	if (current == hook->task && in_task() && !strcmp(map->name ?: "", "&arena->lock"))
		hook->function(hook->data);
#endif
}

static void acquiring(void *data, struct lockdep_map *map, unsigned int subclass, int trylock,
		      int read, int check, struct lockdep_map *next, unsigned long ip)
{
	run_hook(data, map, ip);
}

static struct lock_hook *new_hook(struct kunit *test, void (*function)(void *data), void *data)
{
	struct lock_hook *hook = arena_memory(test, sizeof(*hook));

	*hook = (struct lock_hook){ current, function, data };
	return hook;
}

void arena_before_lock(struct kunit *test, void (*function)(void *data), void *data)
{
	arena_probe(test, "lock_acquire", acquiring, new_hook(test, function, data));
}

void arena_before_unlock(struct kunit *test, void (*function)(void *data), void *data)
{
	arena_probe(test, "lock_release", run_hook, new_hook(test, function, data));
}

// SPDX-License-Identifier: GPL-2.0
/* The arenas that exist: their names and their order. */
#include <linux/device.h>
#include <linux/hashtable.h>
#include <linux/stringhash.h>
#include <linux/xarray.h>

#include "internal.h"

/* Names go into paths, logs and terminals as they are. */
#define TLSF_NAME_CHARS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:-"

/* The array's lock covers all four, and the array holds a reference to each arena. */
static DEFINE_XARRAY_ALLOC1(arenas);
static DEFINE_HASHTABLE(names, 10);
static unsigned int generation = 1;
static u32 next_id;

/* Held from tlsf_name_for() until that name is registered. */
DEFINE_MUTEX(tlsf_naming_lock);

const char *tlsf_name_error(const char *name)
{
	if (!name || !*name || strnlen(name, TLSF_ARENA_NAME_MAX + 1) > TLSF_ARENA_NAME_MAX)
		return "a name has 1 to 63 characters";
	if (name[strspn(name, TLSF_NAME_CHARS)])
		return "a name has only letters, digits and _ . : -";
	return *name == '.' ? "a name does not start with a dot" : NULL;
}

/* Makes the @nth name for a device's, with '_' for each character that a name cannot have. */
static void name_from(char name[TLSF_ARENA_NAME_MAX + 1], const char *text, unsigned int nth)
{
	char suffix[12] = "";

	if (nth > 1)
		snprintf(suffix, sizeof(suffix), ":%u", nth);
	strscpy(name, text ?: "", TLSF_ARENA_NAME_MAX + 1 - strlen(suffix));
	strlcat(name, suffix, TLSF_ARENA_NAME_MAX + 1);
	for (char *c = name; *c; c++) {
		if (!strchr(TLSF_NAME_CHARS, *c) || (c == name && *c == '.'))
			*c = '_';
	}
}

static unsigned int hash(const char *name)
{
	return full_name_hash(NULL, name, strlen(name));
}

static struct tlsf_arena *lookup(const char *name)
{
	struct tlsf_arena *arena;

	lockdep_assert_held(&arenas.xa_lock);
	hash_for_each_possible(names, arena, entry.name_node, hash(name)) {
		if (!strcmp(arena->name, name))
			return arena;
	}
	return NULL;
}

/*
 * Gives @dev's name, or the first free one after it: devices on different buses can have one
 * name, and so can a device's pools. Only its second arena gets one that is taken.
 */
const char *tlsf_name_for(char name[TLSF_ARENA_NAME_MAX + 1], const struct device *dev, bool pool)
{
	lockdep_assert_held(&tlsf_naming_lock);
	for (unsigned int nth = 1;; nth++) {
		const struct tlsf_arena *holder;

		name_from(name, dev_name(dev), nth);
		guard(spinlock)(&arenas.xa_lock);
		holder = lookup(name);
		if (!holder || (!pool && !holder->granule && holder->device == dev))
			return name;
	}
}

void tlsf_arena_ref(struct tlsf_arena *arena)
{
	kref_get(&arena->entry.ref);
}

struct tlsf_arena *tlsf_arena_find(const char *name)
{
	struct tlsf_arena *arena;

	guard(spinlock)(&arenas.xa_lock);
	arena = lookup(name);
	if (!arena || !tlsf_arena_live(arena) || !xa_load(&arenas, arena->entry.id))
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

bool tlsf_name_taken(const char *name)
{
	guard(spinlock)(&arenas.xa_lock);
	return lookup(name);
}

/* Reserves an id and takes the name. */
int tlsf_register_name(struct tlsf_arena *arena)
{
	struct tlsf_entry *entry = &arena->entry;
	int err = xa_alloc_cyclic(&arenas, &entry->id, NULL, xa_limit_31b, &next_id, GFP_KERNEL);

	if (err < 0)
		return err;
	guard(spinlock)(&arenas.xa_lock);
	if (lookup(arena->name)) {
		__xa_erase(&arenas, entry->id);
		return -EEXIST;
	}
	hash_add(names, &entry->name_node, hash(arena->name));
	return 0;
}

void tlsf_unregister_name(struct tlsf_arena *arena)
{
	guard(spinlock)(&arenas.xa_lock);
	hash_del(&arena->entry.name_node);
}

/* Lets others find an arena, or no longer. Its slot is there already, so this cannot fail. */
void tlsf_publish(struct tlsf_arena *arena, bool visible)
{
	guard(spinlock)(&arenas.xa_lock);
	if (visible)
		__xa_store(&arenas, arena->entry.id, arena, GFP_NOWAIT);
	else
		__xa_erase(&arenas, arena->entry.id);
	WRITE_ONCE(generation, generation + 1 ?: 1);
}

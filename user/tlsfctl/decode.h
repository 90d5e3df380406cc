/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the kernel's messages into JSON objects, from which tables are printed too. */
#ifndef TLSFCTL_DECODE_H
#define TLSFCTL_DECODE_H

#include <json.h>
#include <linux/netlink.h>
#include <linux/types.h>
#include <stdbool.h>

/* Explains the symbols of a region's "map". */
#define MAP_LEGEND	"key: # used  + mostly used  - mostly free  . free  c cached  g garbage"

/* A list of these gives the order of an object's keys, and ends with one that has no attribute. */
struct field {
	int attribute;
	const char *key;	/* NULL: the nest's fields join their parent's */
	struct json_object *(*convert)(const struct nlattr *attribute);
	const struct field *nest;
	void (*derive)(struct json_object *object);	/* in the last: adds keys of its own */
};

extern const struct field arena_fields[], event_fields[], trim_fields[], quota_fields[];
extern const struct field class_fields[], region_fields[], owner_fields[];

struct json_object *decode(struct nlmsghdr *message, const struct field *fields);
bool has_flag(const struct json_object *arena, const char *flag);
__u64 usable_limit(const struct json_object *arena);

#endif /* TLSFCTL_DECODE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Whole exchanges with the kernel. A refusal ends the program; results are the caller's. */
#ifndef TLSFCTL_QUERY_H
#define TLSFCTL_QUERY_H

#include "decode.h"
#include "link.h"

/* For a request with no reply, with one, and with an array of them. */
void command(struct link *link, struct nl_msg *request);
struct json_object *query(struct link *link, struct nl_msg *request, const struct field *fields);
struct json_object *query_all(struct link *link, struct nl_msg *request,
			      const struct field *fields);

struct json_object *query_arena(struct link *link, const char *arena);
bool arena_exists(struct link *link, const char *arena);

/* An array that holds @arena or, if that is NULL, all arenas. */
struct json_object *query_arenas(struct link *link, const char *arena);

struct json_object *query_quota(struct link *link);

/* What a new or higher ceiling can have of @quota: metadata and handles need some too. */
__u64 quota_left(const struct json_object *quota);

/* Returns why the arena is corrupt, as a JSON string, or NULL if it is sound. */
struct json_object *query_corruption(struct link *link, const char *arena);

/*
 * Returns the arena for a client to allocate from: @chosen, if that allows it.
 * With no @chosen it creates one, which lasts as long as @link and holds well
 * over @peak bytes, as far as the kernel's quota allows: at once, if it is @fixed.
 */
const char *client_arena(struct link *link, const char *chosen, __u64 peak, bool fixed);

#endif /* TLSFCTL_QUERY_H */

// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "query.h"
#include "util.h"

#define DUMP_TRIES	5
#define SCRATCH_FLOOR	(256 << 10)
#define SCRATCH_SPARE	(4 << 20)

struct replies {
	const struct field *fields;
	struct json_object *array;
};

static void collect(struct nlmsghdr *reply, void *context)
{
	struct replies *replies = context;

	append(replies->array, decode(reply, replies->fields));
}

void command(struct link *link, struct nl_msg *request)
{
	link_check(link, link_call(link, request, NULL, NULL));
}

struct json_object *query_all(struct link *link, struct nl_msg *request, const struct field *fields)
{
	struct replies replies = { .fields = fields };
	int error = -EAGAIN;

	for (int try = 0; try < DUMP_TRIES && error == -EAGAIN; try++) {
		json_object_put(replies.array);
		replies.array = allocated(json_object_new_array());
		nlmsg_get(request);
		error = link_call(link, request, collect, &replies);
	}
	nlmsg_free(request);
	if (error == -EAGAIN)
		warnx("arenas keep coming and going: the list may be incomplete");
	else
		link_check(link, error);
	return replies.array;
}

struct json_object *query(struct link *link, struct nl_msg *request, const struct field *fields)
{
	struct json_object *replies = query_all(link, request, fields);
	struct json_object *reply = json_object_get(json_object_array_get_idx(replies, 0));

	json_object_put(replies);
	return reply;
}

struct json_object *query_arena(struct link *link, const char *arena)
{
	return query(link, link_request(link, TLSF_CMD_ARENA_GET, 0, arena), arena_fields);
}

struct json_object *query_arenas(struct link *link, const char *arena)
{
	int flags = arena ? 0 : NLM_F_DUMP;

	return query_all(link, link_request(link, TLSF_CMD_ARENA_GET, flags, arena), arena_fields);
}

/* Returns true if the request succeeded, and false if it failed with @tolerated. */
static bool try_command(struct link *link, int type, const char *arena, int tolerated)
{
	int error = link_call(link, link_request(link, type, 0, arena), NULL, NULL);

	if (error != tolerated)
		link_check(link, error);
	return !error;
}

bool arena_exists(struct link *link, const char *arena)
{
	return try_command(link, TLSF_CMD_ARENA_GET, arena, -ENOENT);
}

struct json_object *query_corruption(struct link *link, const char *arena)
{
	struct json_object *description, *report;

	if (try_command(link, TLSF_CMD_ARENA_VERIFY, arena, -EUCLEAN))
		return NULL;
	description = query_arena(link, arena);
	report = json_object_new_string(get_text(description, "corruption") ?: "no report");
	json_object_put(description);
	return allocated(report);
}

struct json_object *query_quota(struct link *link)
{
	return query(link, link_request(link, TLSF_CMD_QUOTA_GET, 0, NULL), quota_fields);
}

__u64 quota_left(const struct json_object *quota)
{
	__u64 max = get_number(quota, "max_bytes");
	__u64 left = max - MIN(max, get_number(quota, "bytes"));

	return left - left / 8;
}

static const char *scratch_arena(struct link *link, __u64 peak, bool fixed)
{
	struct json_object *quota = query_quota(link);
	__u64 ceiling = MAX(MIN(4 * peak + SCRATCH_SPARE, quota_left(quota)), SCRATCH_FLOOR);
	static char name[TLSF_NAME_MAX + 1];
	struct nl_msg *request;

	json_object_put(quota);
	snprintf(name, sizeof(name), "tlsfctl-%d", getpid());
	request = link_request(link, TLSF_CMD_ARENA_NEW, 0, name);
	nla_put_u64(request, TLSF_A_SIZE, fixed ? ceiling : SCRATCH_FLOOR);
	nla_put_u64(request, TLSF_A_MAX_SIZE, ceiling);
	nla_put_flag(request, TLSF_A_TRANSIENT);
	command(link, request);
	return name;
}

const char *client_arena(struct link *link, const char *chosen, __u64 peak, bool fixed)
{
	struct json_object *description;

	if (!chosen)
		return scratch_arena(link, peak, fixed);
	description = query_arena(link, chosen);
	if (!has_flag(description, "user"))
		errx(EXIT_FAILURE, "%s: only %s may allocate from it; %s", chosen,
		     get_text(description, "module"), "make another with 'tlsfctl arena add'");
	json_object_put(description);
	return chosen;
}

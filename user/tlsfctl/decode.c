// SPDX-License-Identifier: GPL-2.0
#include <linux/tlsf_netlink.h>
#include <netlink/genl/genl.h>
#include <string.h>

#include "clock.h"
#include "decode.h"
#include "util.h"

static struct json_object *from_u32(const struct nlattr *attribute)
{
	return json_object_new_uint64(nla_get_u32(attribute));
}

static struct json_object *from_u64(const struct nlattr *attribute)
{
	return json_object_new_uint64(nla_get_u64(attribute));
}

static struct json_object *from_string(const struct nlattr *attribute)
{
	return json_object_new_string(nla_get_string(attribute));
}

static struct json_object *from_flag(const struct nlattr *attribute)
{
	return json_object_new_boolean(!!attribute);
}

static struct json_object *from_arena_flags(const struct nlattr *attribute)
{
	static const char *const names[] = { "strict", "zero", "dma", "node", "user", "debug" };
	struct json_object *flags = allocated(json_object_new_array());

	for (size_t bit = 0; bit < ARRAY_SIZE(names); bit++)
		if (nla_get_u32(attribute) >> bit & 1)
			json_object_array_add(flags, json_object_new_string(names[bit]));
	return flags;
}

static struct json_object *from_event_type(const struct nlattr *attribute)
{
	static const char *const names[] = {
		[TLSF_EVENT_CREATED] = "created",
		[TLSF_EVENT_DESTROYED] = "destroyed",
		[TLSF_EVENT_GROWN] = "grown",
		[TLSF_EVENT_SHRUNK] = "shrunk",
		[TLSF_EVENT_LOW] = "low",
		[TLSF_EVENT_EXHAUSTED] = "exhausted",
		[TLSF_EVENT_MISUSE] = "misuse",
		[TLSF_EVENT_CORRUPT] = "corrupt",
	};
	__u32 type = nla_get_u32(attribute);

	return json_object_new_string(type < ARRAY_SIZE(names) ? names[type] : "unknown");
}

static struct json_object *from_time(const struct nlattr *attribute)
{
	return json_object_new_string(wall_time(nla_get_u64(attribute)).text);
}

static char cell_symbol(const struct tlsf_cell *cell)
{
	if (cell->cached > cell->used && cell->cached >= cell->garbage)
		return 'c';
	if (cell->garbage > cell->used)
		return 'g';
	if (!cell->used)
		return cell->free ? '.' : ' ';
	if (!cell->free)
		return '#';
	return cell->used >= cell->free ? '+' : '-';
}

static struct json_object *from_cells(const struct nlattr *attribute)
{
	const struct tlsf_cell *cells = nla_data(attribute);
	size_t count = MIN(nla_len(attribute) / sizeof(*cells), TLSF_MAP_CELLS_MAX);
	char map[TLSF_MAP_CELLS_MAX];

	for (size_t i = 0; i < count; i++)
		map[i] = cell_symbol(&cells[i]);
	return json_object_new_string_len(map, count);
}

static void put_ratio(struct json_object *object, const char *key, __u64 part, __u64 whole)
{
	double ratio = whole ? (double)part / whole : 0;
	struct text rounded;

	snprintf(rounded.text, sizeof(rounded.text), "%.4f", ratio);
	put(object, key, json_object_new_double_s(ratio, rounded.text));
}

/* No flag's name is part of another's. */
bool has_flag(const struct json_object *arena, const char *flag)
{
	return strstr(get_text(arena, "flags"), flag);
}

/* An arena is full for most callers while its NMI reserve is still empty. */
__u64 usable_limit(const struct json_object *arena)
{
	return get_number(arena, "max_capacity") - get_number(arena, "nmi_reserve");
}

static void derive_figures(struct json_object *arena)
{
	__u64 held = get_number(arena, "used") + get_number(arena, "garbage");
	__u64 calls = get_number(arena, "allocs") + get_number(arena, "frees") +
		      get_number(arena, "failures");

	put_number(arena, "footprint",
		   get_number(arena, "capacity") + get_number(arena, "metadata"));
	if (get_text(arena, "max_capacity"))
		put_ratio(arena, "utilization", MIN(held, usable_limit(arena)),
			  usable_limit(arena));
	if (calls && !has_flag(arena, "strict") && !has_flag(arena, "debug"))
		put_ratio(arena, "hit_rate", calls - MIN(calls, get_number(arena, "locks")), calls);
}

#define FIELD(type, name, from)	{ .attribute = TLSF_A_##type, .key = name, .convert = from }
#define NEST(type, name, list)	{ .attribute = TLSF_A_##type, .key = name, .nest = list }
#define STAT(type, name, ...)	FIELD(STAT_##type, #name, from_u64),

static const struct field stat_fields[] = {
	TLSF_STATS(STAT)
	{}
};

static const struct field incident_fields[] = {
	FIELD(INCIDENT_TIME, "time", from_time),
	FIELD(INCIDENT_TIME, "time_ns", from_u64),
	FIELD(INCIDENT_SIZE, "size", from_u64),
	FIELD(INCIDENT_REASON, "reason", from_string),
	FIELD(INCIDENT_CALLER, "caller", from_string),
	FIELD(INCIDENT_MISSED, "missed", from_u32),
	{}
};

static const struct field usage_fields[] = {
	FIELD(USAGE_USED, "used", from_u64),
	FIELD(USAGE_USED_BLOCKS, "used_blocks", from_u64),
	FIELD(USAGE_FREE, "free", from_u64),
	FIELD(USAGE_FREE_BLOCKS, "free_blocks", from_u64),
	FIELD(USAGE_CACHED, "cached", from_u64),
	FIELD(USAGE_CACHED_BLOCKS, "cached_blocks", from_u64),
	FIELD(USAGE_GARBAGE, "garbage", from_u64),
	FIELD(USAGE_GARBAGE_BLOCKS, "garbage_blocks", from_u64),
	{}
};

const struct field arena_fields[] = {
	FIELD(NAME, "name", from_string),
	FIELD(ID, "id", from_u32),
	FIELD(MODULE, "module", from_string),
	FIELD(POOL, "pool", from_flag),
	FIELD(GRANULE, "granule", from_u64),
	FIELD(SIZE, "size", from_u64),
	FIELD(MAX_SIZE, "max_size", from_u64),
	FIELD(RESERVE, "reserve", from_u64),
	FIELD(RESERVE_NOW, "reserve_now", from_u64),
	FIELD(NMI_RESERVE, "nmi_reserve", from_u64),
	FIELD(MAX_CAPACITY, "max_capacity", from_u64),
	FIELD(MAX_REQUEST, "max_request", from_u64),
	FIELD(LIMITS_TIME, "limits_time_ns", from_u64),
	FIELD(FLAGS, "flags", from_arena_flags),
	FIELD(NODE, "node", from_u32),
	FIELD(FAIL_EVERY, "fail_every", from_u32),
	FIELD(MANAGED, "managed", from_flag),
	FIELD(EXTERNAL_ONLY, "external_only", from_flag),
	FIELD(DESTROYED, "destroyed", from_flag),
	FIELD(CORRUPTION, "corruption", from_string),
	NEST(STATS, NULL, stat_fields),
	NEST(LAST_FAILURE, "last_failure", incident_fields),
	{ .derive = derive_figures }
};

const struct field event_fields[] = {
	FIELD(EVENT, "event", from_event_type),
	FIELD(NAME, "name", from_string),
	NEST(INCIDENT, NULL, incident_fields),
	{}
};

const struct field trim_fields[] = {
	FIELD(TRIMMED, "trimmed", from_u64),
	{}
};

const struct field quota_fields[] = {
	FIELD(QUOTA_BYTES, "bytes", from_u64),
	FIELD(QUOTA_MAX_BYTES, "max_bytes", from_u64),
	{}
};

const struct field class_fields[] = {
	FIELD(CLASS_SIZE, "size", from_u64),
	NEST(CLASS_USAGE, NULL, usage_fields),
	{}
};

const struct field region_fields[] = {
	FIELD(REGION_INDEX, "index", from_u32),
	FIELD(REGION_SIZE, "size", from_u64),
	FIELD(REGION_GIVEN, "given", from_flag),
	FIELD(REGION_LARGEST, "largest", from_u64),
	NEST(REGION_USAGE, NULL, usage_fields),
	FIELD(REGION_MAP, "map", from_cells),
	{}
};

const struct field owner_fields[] = {
	FIELD(OWNER_CALLER, "caller", from_string),
	FIELD(OWNER_BYTES, "bytes", from_u64),
	FIELD(OWNER_BLOCKS, "blocks", from_u64),
	FIELD(OWNER_OLDEST_MS, "oldest_ms", from_u64),
	{}
};

static struct json_object *fill(struct json_object *object, const struct nlattr *attributes,
				int length, const struct field *fields)
{
	const struct field *field;

	for (field = fields; field->attribute; field++) {
		struct nlattr *found = nla_find(attributes, length, field->attribute);

		/* A flag's absence is its value. */
		if (!found && field->convert != from_flag)
			continue;
		if (field->convert)
			put(object, field->key, field->convert(found));
		else if (field->key)
			put(object, field->key,
			    fill(new_object(), nla_data(found), nla_len(found), field->nest));
		else
			fill(object, nla_data(found), nla_len(found), field->nest);
	}
	if (field->derive)
		field->derive(object);
	return object;
}

struct json_object *decode(struct nlmsghdr *message, const struct field *fields)
{
	return fill(new_object(), nlmsg_attrdata(message, GENL_HDRLEN),
		    nlmsg_attrlen(message, GENL_HDRLEN), fields);
}

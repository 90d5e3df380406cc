// SPDX-License-Identifier: GPL-2.0
/*
 * The counts of failures never fall, but the limits may have changed since. So a
 * change is suggested only if the present limits would still be in the way.
 */
#include <string.h>
#include <sys/sysinfo.h>

#include "advice.h"
#include "clock.h"
#include "print.h"
#include "query.h"

#define KIB		1024ULL
#define MIB		(1024 * KIB)

/* More than a block's header and red zone, and the ends of a region. */
#define REQUEST_SLACK	KIB

/* A cache starts empty, so a rate over fewer calls says little. */
#define RATE_MIN_CALLS	10000
#define RATE_LOW	0.9

/* The caches hold 1/16 of the ceiling: so half of the peak use, and 64 KiB for each CPU. */
#define CEILING_PER_PEAK	8
#define CEILING_PER_CPU		MIB

struct facts {
	const struct json_object *arena;
	const char *name;
	struct text target;	/* how a command names the arena */
	__u64 ceiling;
	__u64 max_ceiling;	/* the highest that is worth setting, and would be accepted */
	__u64 max_commit;	/* likewise for a size or a reserve, which take memory at once */
	__u64 request;		/* the last that found no room, or 0 */
	bool cured;		/* nothing has failed since the limits were changed */
};

static __u64 value(const struct facts *facts, const char *key)
{
	return get_number(facts->arena, key);
}

static __u64 round_up_pow2(__u64 bytes)
{
	__u64 power = 4 * KIB;

	while (power < bytes && power << 1)
		power <<= 1;
	return power;
}

static __u64 round_down_mib(__u64 bytes)
{
	return bytes / MIB * MIB;
}

static void suggest(const struct facts *facts, const char *label, const char *setting, __u64 bytes)
{
	printf("  %-17stlsfctl arena set %s %s %s\n", label, facts->target.text, setting,
	       exact_size_text(bytes).text);
}

/* Suggests a ceiling of @wanted, or the highest there can be if that is @least or more. */
static void suggest_ceiling(const struct facts *facts, const char *label, __u64 least,
			    __u64 wanted)
{
	__u64 ceiling = MIN(round_up_pow2(wanted), facts->max_ceiling);

	if (value(facts, "external_only"))
		printf("  It has only the memory that %s adds to it, so no limit can help.\n",
		       get_text(facts->arena, "module"));
	else if (ceiling < least)
		puts("  A higher max cannot help: it would pass half of the machine's memory.");
	else
		suggest(facts, label, "max", ceiling);
}

static void suggest_growth(const struct facts *facts, const char *label)
{
	__u64 least = facts->ceiling + facts->request + REQUEST_SLACK;

	suggest_ceiling(facts, label, least, MAX(least, 2 * facts->ceiling));
}

/* Whether the request would fit in a new region, with the capacity at @capacity. */
static bool could_grow_from(const struct facts *facts, __u64 capacity)
{
	return capacity + facts->request + REQUEST_SLACK <= value(facts, "max_capacity");
}

static bool has_room_to_spare(const struct facts *facts)
{
	if (value(facts, "peak_used") + facts->request > usable_limit(facts->arena) / 4 * 3)
		return false;
	return facts->request <= value(facts, "largest") ||
	       could_grow_from(facts, value(facts, "capacity"));
}

static void explain_room(const struct facts *facts)
{
	printf("  The limits are not the cause now: it has used %s at most, and may use %s.\n",
	       size_text(value(facts, "peak_used")).text,
	       size_text(usable_limit(facts->arena)).text);
	if (value(facts, "capacity") < value(facts, "max_capacity"))
		puts("  If this count still rises, the machine is short of memory.");
}

static void explain_leaks(const struct facts *facts)
{
	printf("  %llu of its %s are still live. If that keeps rising, it is a leak.\n",
	       value(facts, "allocs") - MIN(value(facts, "allocs"), value(facts, "frees")),
	       count_text(value(facts, "allocs"), "block").text);
	if (has_flag(facts->arena, "debug"))
		printf("  To see whose:    tlsfctl arena owners %s\n", facts->target.text);
	else if (!value(facts, "managed"))
		printf("  To see whose:\n    " DEBUG_HINT "\n", facts->name,
		       get_text(facts->arena, "module"));
}

static void advise_full(const struct facts *facts)
{
	if (facts->request > value(facts, "max_request") && !value(facts, "external_only")) {
		printf("  No limit can help: its regions hold no block larger than %llu bytes.\n",
		       value(facts, "max_request"));
	} else if (has_room_to_spare(facts)) {
		explain_room(facts);
	} else if (value(facts, "used") > value(facts, "capacity") / 2) {
		explain_leaks(facts);
		suggest_growth(facts, "Otherwise:");
	} else {
		suggest_growth(facts, "To end it:");
	}
}

static void advise_fragmented(const struct facts *facts)
{
	if (facts->request > value(facts, "max_request") ||
	    could_grow_from(facts, value(facts, "peak_capacity"))) {
		advise_full(facts);
		return;
	}
	printf("  To see more:     tlsfctl arena map %s\n", facts->target.text);
	suggest_growth(facts, "To end it:");
}

static void advise_garbage(const struct facts *facts)
{
	if (has_room_to_spare(facts)) {
		explain_room(facts);
		return;
	}
	printf("  %s awaits collection now. If that keeps rising, the driver is at fault.\n",
	       size_text(value(facts, "garbage")).text);
	suggest_growth(facts, "Otherwise:");
}

/* A reserve has to cover a burst, which is at most all that failed, or all that it grew to. */
static void advise_reserve(const struct facts *facts)
{
	__u64 room = facts->ceiling - value(facts, "size");
	__u64 now = MAX(value(facts, "reserve"), value(facts, "reserve_now"));
	__u64 burst = MIN((double)value(facts, "failed_reserve") * facts->request,
			  value(facts, "peak_capacity"));
	__u64 reserve = round_up_pow2(MAX(burst, 2 * MAX(now, facts->request)));

	if (!room)
		puts("  It has all its memory from the start now, so that is over.");
	else if (reserve <= MIN(room, MIN(value(facts, "max_request"), facts->max_commit)))
		suggest(facts, "If it goes on:", "reserve", reserve);
	else if (value(facts, "size") < MIN(facts->ceiling, facts->max_commit))
		suggest(facts, "If it goes on:", "size",
			MIN(MIN(facts->ceiling, facts->max_commit),
			    round_up_pow2(value(facts, "peak_capacity") + reserve)));
	else
		puts("  A higher size cannot help: it would pass half of the machine's memory.");
}

static void advise_contended(const struct facts *facts)
{
	if (!value(facts, "nmi_reserve"))
		printf("  No limit can help: %s has to create it with an nmi_reserve.\n",
		       get_text(facts->arena, "module"));
	else
		printf("  No limit can help: %s has to raise its nmi_reserve from %s.\n",
		       get_text(facts->arena, "module"),
		       size_text(value(facts, "nmi_reserve")).text);
}

static void advise_injected(const struct facts *facts)
{
	if (value(facts, "fail_every"))
		suggest(facts, "To end it:", "fail-every", 0);
	else
		puts("  It is off now.");
}

static const struct cause {
	const char *counter;
	const char *meaning;
	void (*advise)(const struct facts *facts);
} causes[] = {
	{ "failed_full", "too little was free, and it could not grow", advise_full },
	{ "failed_fragmented", "enough was free, but not in one piece", advise_fragmented },
	{ "failed_garbage", "the driver had yet to collect its garbage", advise_garbage },
	{ "failed_reserve", "the caller could not wait for it to grow", advise_reserve },
	{ "failed_contended", "an NMI found it locked", advise_contended },
	{ "failed_injected", "fail-every made them fail", advise_injected },
	{}
};

/* A destroyed arena takes no change, and its name may be another arena's by now. */
static bool takes_advice(const struct facts *facts)
{
	return !value(facts, "destroyed") && get_text(facts->arena, "max_capacity");
}

static void print_failures(const struct facts *facts)
{
	const struct json_object *last = json_object_object_get(facts->arena, "last_failure");

	for (const struct cause *cause = causes; cause->counter; cause++) {
		if (!value(facts, cause->counter))
			continue;
		printf("\n%s %llu: %s.\n", cause->counter, value(facts, cause->counter),
		       cause->meaning);
		if (takes_advice(facts) && (!facts->cured || cause->advise == advise_injected))
			cause->advise(facts);
	}
	if (!last)
		return;
	printf("\nLast failure: %llu bytes for %s, %s ago (%s).\n", get_number(last, "size"),
	       get_text(last, "caller") ?: "unknown",
	       age_text((now_ns() - get_number(last, "time_ns")) / 1000000).text,
	       get_text(last, "reason") ?: "unknown");
	if (facts->cured)
		puts("No request has failed since its limits were changed.");
}

static void print_hit_rate(const struct facts *facts)
{
	__u64 wanted = MAX(CEILING_PER_PEAK * value(facts, "peak_used"),
			   CEILING_PER_CPU * get_nprocs());

	if (!get_text(facts->arena, "hit_rate") ||
	    get_ratio(facts->arena, "hit_rate") >= RATE_LOW ||
	    value(facts, "allocs") + value(facts, "frees") < RATE_MIN_CALLS)
		return;
	printf("\nThe hit rate is low: %s of all calls took the arena's lock.\n",
	       percent_text(1 - get_ratio(facts->arena, "hit_rate")).text);
	if (usable_limit(facts->arena) >= wanted) {
		puts("  The caches have room now. If it stays low, the blocks do not suit them.");
		return;
	}
	puts("  The caches get a share of the ceiling, which is small for this load.");
	suggest_ceiling(facts, "To raise it:", facts->ceiling + 1, wanted);
}

static __u64 last_request(const struct json_object *last)
{
	const char *reason = get_text(last, "reason") ?: "";

	return strcmp(reason, "injected") && strcmp(reason, "contended") ?
	       get_number(last, "size") : 0;
}

static struct facts gather(const struct json_object *arena, const struct json_object *quota)
{
	const struct json_object *last = json_object_object_get(arena, "last_failure");
	struct facts facts = {
		.arena = arena,
		.name = get_text(arena, "name"),
		.ceiling = MAX(get_number(arena, "size"), get_number(arena, "max_size")),
		.max_ceiling = round_down_mib(get_number(quota, "max_bytes")),
		.request = last_request(last),
		.cured = get_number(last, "time_ns") < get_number(arena, "limits_time_ns"),
	};

	facts.max_commit = facts.max_ceiling;
	if (get_number(arena, "managed"))
		facts.max_ceiling = round_down_mib(facts.ceiling + quota_left(quota));
	/* Such a name would be read as an option. */
	if (*facts.name == '-')
		snprintf(facts.target.text, sizeof(facts.target), "@%llu", get_number(arena, "id"));
	else
		snprintf(facts.target.text, sizeof(facts.target), "%s", facts.name);
	return facts;
}

void print_advice(const struct json_object *arena, const struct json_object *quota)
{
	struct facts facts = gather(arena, quota);

	print_failures(&facts);
	/* A full arena misses its caches too, and has had its advice. */
	if (takes_advice(&facts) &&
	    (!value(&facts, "failed_full") || facts.cured || has_room_to_spare(&facts)))
		print_hit_rate(&facts);
}

// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "clock.h"
#include "commands.h"
#include "print.h"
#include "progress.h"
#include "query.h"
#include "slots.h"
#include "stop.h"
#include "tracer.h"

#define IDLE_MICROSECONDS	20000
#define CALLS_PER_ROUND		4096

struct recording {
	struct slots slots;	/* a block's slot is its ID */
	__u64 ops;
	__u64 failures;
	__u64 unknown;		/* frees and reallocs of blocks whose alloc was not seen */
	__u64 lost;
	__u64 already_live, already_used;
	__u64 granule;		/* a pool's, or 0 */
};

static bool write_free(struct recording *recording, __u64 block)
{
	__u32 id = slots_free(&recording->slots, block);

	if (id == NO_SLOT)
		return false;
	printf("f %u\n", id);
	recording->ops++;
	return true;
}

/* If the address is still live here, a lost event hid its free. */
static void write_alloc(struct recording *recording, __u64 block, __u64 size, __u64 align)
{
	write_free(recording, block);
	printf("a %u %llu", slots_alloc(&recording->slots, block), size);
	if (align)
		printf(" %llu", align);
	putchar('\n');
	recording->ops++;
}

static void write_realloc(struct recording *recording, __u64 block, __u64 moved, __u64 size)
{
	if (slots_find(&recording->slots, block) == NO_SLOT) {
		recording->unknown++;
		write_alloc(recording, moved, size, 0);
		return;
	}
	if (moved != block)
		write_free(recording, moved);
	/* The slot released last is the next one taken, so the ID stays. */
	slots_free(&recording->slots, block);
	printf("r %u %llu\n", slots_alloc(&recording->slots, moved), size);
	recording->ops++;
}

static void write_call(struct recording *recording, const struct call *call)
{
	const __u64 *values = call->values;

	if (call->kind == CALL_ALLOC) {
		write_alloc(recording, values[CALL_BLOCK], values[CALL_SIZE], values[CALL_ALIGN]);
	} else if (call->kind == CALL_REALLOC) {
		write_realloc(recording, values[CALL_BLOCK], values[CALL_NEW_BLOCK],
			      values[CALL_SIZE]);
	} else if (call->kind == CALL_FREE) {
		recording->unknown += !write_free(recording, values[CALL_BLOCK]);
	} else {
		printf("# a request for %llu bytes failed\n", values[CALL_SIZE]);
		recording->failures++;
	}
}

/* Returns whether more may be waiting. */
static bool write_calls(struct recording *recording)
{
	struct call call;
	int left = CALLS_PER_ROUND;

	for (; left && tracer_next(&call); left--)
		write_call(recording, &call);
	flush_output();
	return !left;
}

/* Returns the name by which the tracepoints know the arena. */
static struct text count_live(struct recording *recording, const struct args *args)
{
	bool wait = args->given & OPTION_WAIT;
	const char *arena = wait ? arg_name(args->words[0]) : arg_arena(args->words[0]);
	struct json_object *description;
	struct text name;
	struct link link;

	link_open(&link);
	description = wait && !arena_exists(&link, arena) ? object_of("name", arena) :
							    query_arena(&link, arena);
	snprintf(name.text, sizeof(name.text), "%s", get_text(description, "name"));
	recording->granule = get_number(description, "granule");
	recording->already_used = get_number(description, "used");
	if (recording->already_used)
		recording->already_live = get_number(description, "allocs") -
					  get_number(description, "frees");
	json_object_put(description);
	link_close(&link);
	return name;
}

/* What the trace lacks is said in it too, for whoever gets only the file. */
static void describe(FILE *file, const char *prefix, const struct recording *recording)
{
	fprintf(file, "%srecorded %s\n", prefix, count_text(recording->ops, "operation").text);
	if (recording->already_used || (recording->unknown && !recording->lost))
		fprintf(file, "%sblocks were already live, and are left out: %llu, in %s; %s\n",
			prefix, MAX(recording->already_live, recording->unknown),
			size_text(recording->already_used).text, "add that to what 'fit' finds");
	if (recording->failures)
		fprintf(file, "%s%s failed, which the trace leaves out: %s\n", prefix,
			count_text(recording->failures, "request").text,
			"follow 'tlsfctl arena show NAME', and record again");
	if (recording->lost)
		fprintf(file, "%s%llu events were lost, so the trace is incomplete: %s\n", prefix,
			recording->lost, "record to faster storage, or at a higher priority");
}

static void print_summary(const char *arena, const struct recording *recording, double seconds)
{
	struct json_object *summary = object_of("arena", arena);

	put_rate(summary, recording->ops, seconds);
	put_number(summary, "already_live", recording->already_live);
	put_number(summary, "already_used", recording->already_used);
	put_number(summary, "unknown_blocks", recording->unknown);
	put_number(summary, "failures", recording->failures);
	put_number(summary, "lost", recording->lost);
	print_json(stderr, summary);
	json_object_put(summary);
}

static void write_until_stopped(struct recording *recording, bool show_progress)
{
	while (!stopped()) {
		if (!write_calls(recording))
			usleep(IDLE_MICROSECONDS);
		if (show_progress)
			progress("record: %llu operations; Ctrl-C stops", recording->ops);
	}
	tracer_stop();
	while (write_calls(recording))
		;
	recording->lost = tracer_lost();
}

int record_main(const struct args *args)
{
	struct recording recording = {};
	struct text arena = count_live(&recording, args);
	double seconds;

	stop_on_signal(0);
	tracer_start(arena.text);
	alarm(args->seconds);
	progress_start(args->json);
	printf("# arena %s, from %s\n", arena.text, wall_time(now_ns()).text);
	if (recording.granule)
		printf("# granule %llu\n", recording.granule);
	write_until_stopped(&recording, !isatty(STDOUT_FILENO));
	seconds = progress_finish();

	describe(stdout, "# ", &recording);
	flush_output();
	if (args->json)
		print_summary(arena.text, &recording, seconds);
	else
		describe(stderr, "tlsfctl: ", &recording);
	slots_clear(&recording.slots);
	return recording.lost ? EXIT_FAILURE : EXIT_SUCCESS;
}

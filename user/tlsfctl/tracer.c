// SPDX-License-Identifier: GPL-2.0
#include <kbuffer.h>
#include <sys/sysinfo.h>
#include <tracefs.h>
#include <unistd.h>

#include "tracer.h"
#include "util.h"

#define SYSTEM		"tlsf"
#define BUFFER_KIB	4096	/* for each CPU, unless all would pass BUFFERS_KIB */
#define BUFFERS_KIB	(128 << 10)

static const char *const event_names[CALL_KINDS] = {
	"tlsf_alloc", "tlsf_realloc", "tlsf_free", "tlsf_failure",
};

static const char *const value_names[CALL_VALUES] = { "block", "new_block", "size", "align" };

struct cpu {
	struct tracefs_cpu *pipe;
	struct kbuffer *reader;
	void *page;
	void *head;		/* its oldest unread event, or NULL */
	__u64 order;		/* that event's place among all CPUs' */
};

static struct {
	struct tracefs_instance *instance;
	int dead_man;		/* when it closes, the kernel frees the buffers */
	struct tep_handle *tep;
	struct tep_event *events[CALL_KINDS];
	struct tep_format_field *values[CALL_KINDS][CALL_VALUES];
	struct cpu *cpus;
	int count;
} tracer = { .dead_man = -1 };

static void remove_instance(void)
{
	for (int i = 0; i < tracer.count; i++) {
		tracefs_cpu_close(tracer.cpus[i].pipe);
		kbuffer_free(tracer.cpus[i].reader);
		free(tracer.cpus[i].page);
	}
	free(tracer.cpus);
	close(tracer.dead_man);
	tep_free(tracer.tep);
	if (tracefs_instance_destroy(tracer.instance))
		warn("cannot remove tracing instance %s",
		     tracefs_instance_get_name(tracer.instance));
	tracefs_instance_free(tracer.instance);
}

static void check(bool done, const char *what)
{
	if (!done)
		err(EXIT_FAILURE, "tracefs: cannot %s", what);
}

/* The "counter" clock gives the events of all CPUs one order, with no ties. */
static void create_instance(void)
{
	struct text name;

	if (!tracefs_tracing_dir())
		errx(EXIT_FAILURE, "cannot mount tracefs: 'record' needs CONFIG_EVENT_TRACING");
	snprintf(name.text, sizeof(name.text), "tlsfctl-%d", getpid());
	tracer.instance = tracefs_instance_create(name.text);
	check(tracer.instance, "create an instance (kernel lockdown can forbid that)");
	atexit(remove_instance);
	check(!tracefs_trace_off(tracer.instance), "pause tracing");
	check(tracefs_instance_file_write(tracer.instance, "trace_clock", "counter") > 0,
	      "choose the clock");
	tracer.dead_man = tracefs_instance_file_open(tracer.instance, "free_buffer", O_WRONLY);
	check(!tracefs_instance_set_buffer_size(tracer.instance,
						MIN(BUFFER_KIB, BUFFERS_KIB / get_nprocs()), -1),
	      "allocate the buffers");
}

/* Not tracefs_local_events(), which would also read all of kallsyms. */
static void load_page_format(void)
{
	int size;
	char *format = tracefs_instance_file_read(NULL, "events/header_page", &size);

	check(format, "read the page format");
	tracer.tep = allocated(tep_alloc());
	tep_set_file_bigendian(tracer.tep, tep_is_bigendian());
	tep_parse_header_page(tracer.tep, format, size, sizeof(long));
	tep_set_long_size(tracer.tep, tep_get_header_page_size(tracer.tep));
	free(format);
}

static void enable_event(enum call_kind kind, const char *arena)
{
	const char *name = event_names[kind];
	char filter[128];
	int size;
	char *format = tracefs_event_file_read(tracer.instance, SYSTEM, name, "format", &size);

	check(format && !tep_parse_format(tracer.tep, &tracer.events[kind], format, size, SYSTEM),
	      "read the tlsf tracepoints");
	free(format);
	for (int i = 0; i < CALL_VALUES; i++)
		tracer.values[kind][i] = tep_find_field(tracer.events[kind], value_names[i]);

	snprintf(filter, sizeof(filter), "arena == \"%s\"", arena);
	check(tracefs_event_file_write(tracer.instance, SYSTEM, name, "filter", filter) >= 0 &&
	      tracefs_event_file_write(tracer.instance, SYSTEM, name, "enable", "1") >= 0,
	      "enable the tlsf tracepoints");
}

static void open_cpus(void)
{
	int possible = get_nprocs_conf();

	tracer.cpus = allocated(calloc(possible, sizeof(*tracer.cpus)));
	for (int i = 0; i < possible; i++) {
		struct cpu *cpu = &tracer.cpus[tracer.count];

		cpu->pipe = tracefs_cpu_open(tracer.instance, i, true);
		check(cpu->pipe, "open a CPU's buffer");
		cpu->reader = allocated(tep_kbuffer(tracer.tep));
		cpu->page = allocated(malloc(tracefs_cpu_read_size(cpu->pipe)));
		tracer.count++;
	}
}

void tracer_start(const char *arena)
{
	create_instance();
	load_page_format();
	for (int kind = 0; kind < CALL_KINDS; kind++)
		enable_event(kind, arena);
	open_cpus();
	check(!tracefs_trace_on(tracer.instance), "start tracing");
}

void tracer_stop(void)
{
	check(!tracefs_trace_off(tracer.instance), "stop tracing");
}

static bool load_page(struct cpu *cpu)
{
	if (tracefs_cpu_read(cpu->pipe, cpu->page, true) <= 0)
		return false;
	kbuffer_load_subbuffer(cpu->reader, cpu->page);
	cpu->head = kbuffer_read_event(cpu->reader, &cpu->order);
	return true;
}

/*
 * A block's alloc is in one CPU's buffer before its free is in another's. So
 * once every CPU with no event in hand has been found empty after the last page
 * was loaded, nothing that the events in hand depend on is still to come.
 */
static void load_pages(void)
{
	bool loaded;

	do {
		loaded = false;
		for (int i = 0; i < tracer.count; i++)
			if (!tracer.cpus[i].head)
				loaded |= load_page(&tracer.cpus[i]);
	} while (loaded);
}

static struct cpu *oldest_cpu(void)
{
	struct cpu *oldest = NULL;

	for (struct cpu *cpu = tracer.cpus; cpu < tracer.cpus + tracer.count; cpu++)
		if (cpu->head && (!oldest || cpu->order < oldest->order))
			oldest = cpu;
	return oldest;
}

static bool read_call(void *data, struct call *call)
{
	int id = tep_data_type(tracer.tep, &(struct tep_record){ .data = data });

	*call = (struct call){};
	while (call->kind < CALL_KINDS && tracer.events[call->kind]->id != id)
		call->kind++;
	if (call->kind == CALL_KINDS)
		return false;
	for (int i = 0; i < CALL_VALUES; i++)
		if (tracer.values[call->kind][i])
			tep_read_number_field(tracer.values[call->kind][i], data, &call->values[i]);
	return true;
}

bool tracer_next(struct call *call)
{
	struct cpu *cpu;
	bool ours;

	if (!oldest_cpu())
		load_pages();
	do {
		cpu = oldest_cpu();
		if (!cpu)
			return false;
		ours = read_call(cpu->head, call);
		cpu->head = kbuffer_next_event(cpu->reader, &cpu->order);
		if (!cpu->head)
			load_pages();
	} while (!ours);
	return true;
}

static __u64 statistic(const char *stats, const char *label)
{
	const char *found = strstr(stats, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

__u64 tracer_lost(void)
{
	__u64 lost = 0;

	for (int i = 0; i < tracer.count; i++) {
		struct text path;
		char *stats;

		snprintf(path.text, sizeof(path.text), "per_cpu/cpu%d/stats", i);
		stats = tracefs_instance_file_read(tracer.instance, path.text, NULL);
		check(stats, "count the lost events");
		lost += statistic(stats, "\noverrun:") + statistic(stats, "\ncommit overrun:") +
			statistic(stats, "\ndropped events:");
		free(stats);
	}
	return lost;
}

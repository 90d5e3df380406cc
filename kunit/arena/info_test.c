// SPDX-License-Identifier: GPL-2.0
/*
 * An administrator looks at an arena while a failure is being noted. No call
 * stops halfway through that, so this suite alone reaches into the arena.
 */
#include <kunit/resource.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/irq.h>

#include "arena/internal.h"
#include "fixture.h"

/* The core's headers ask for this, and tlsf.ko does not export it. Both have one Kbuild's flags. */
const char TLSF_SETTINGS = 1;

struct meeting {
	struct tlsf_arena *arena;
	struct file *summary;
	long read;
	unsigned int seen;	/* interrupts that found the reader where it waits */
	bool waited, locked;	/* how the writer found the reader, and the lock */
};

/* A writer does this once as it starts, and again as it ends. */
static void step_sequence(struct tlsf_arena *arena)
{
	atomic_inc(&arena->events.slots[TLSF_EV_EXHAUSTED].sequence);
}

/* kernel_read() refuses debugfs, but a seek has the text made too. */
static void read_summary(struct meeting *meeting)
{
	WRITE_ONCE(meeting->read, vfs_llseek(meeting->summary, 1, SEEK_SET));
}

static void look_for_reader(void *data)
{
	struct meeting *meeting = data;
	char function[32];

	snprintf(function, sizeof(function), "%ps", (void *)instruction_pointer(get_irq_regs()));
	if (str_has_prefix(function, "tlsf_last_event"))
		WRITE_ONCE(meeting->seen, meeting->seen + 1);
}

static void finish_or_read(void *data, unsigned int index)
{
	struct meeting *meeting = data;

	if (index)
		return read_summary(meeting);
	meeting->waited = arena_await(READ_ONCE(meeting->seen) > 10 || READ_ONCE(meeting->read)) &&
			  !READ_ONCE(meeting->read);
	meeting->locked = raw_spin_is_locked(&meeting->arena->lock);
	step_sequence(meeting->arena);
}

KUNIT_DEFINE_ACTION_WRAPPER(close_file, fput, struct file *);

/* An interrupt of the writer may need the lock, and the two CPUs would wait for each other. */
static void a_reader_waits_for_the_last_failure_without_the_lock(struct kunit *test)
{
	struct meeting *meeting = arena_memory(test, sizeof(*meeting));

	meeting->arena = arena_new(test, .size = SZ_4K);
	arena_pin(test, 1);
	meeting->summary = arena_open("/sys/kernel/debug/tlsf/summary", O_RDONLY);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, meeting->summary);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_file, meeting->summary), 0);
	arena_tick(test, look_for_reader, meeting);
	step_sequence(meeting->arena);
	arena_crowd(test, 2, finish_or_read, meeting);
	KUNIT_EXPECT_TRUE(test, meeting->waited);
	KUNIT_EXPECT_FALSE(test, meeting->locked);
	KUNIT_EXPECT_EQ(test, meeting->read, 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_reader_waits_for_the_last_failure_without_the_lock),
	{}
};

ARENA_SUITE(tlsf_arena_irq_info, cases);

// SPDX-License-Identifier: GPL-2.0
/* Calls that meet another halfway, or come from where few would make them. */
#include <kunit/resource.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/workqueue.h>

#include "fixture.h"

#define LARGE 10000

/* An arena with a free block that has been written to, which nobody has noticed yet. */
static struct tlsf_arena *about_to_freeze(struct kunit *test, void **blocks, size_t count)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = TLSF_ARENA_STRICT);
	void *victim = arena_block(test, arena, LARGE);

	arena_disown(test, arena);
	for (size_t i = 0; i < count; i++)
		blocks[i] = arena_block(test, arena, 100);
	arena_block(test, arena, 100);
	tlsf_free(arena, victim);
	arena_scribble(victim, 16, 0x41);
	return arena;
}

static void a_frozen_arena_counts_each_block_once(struct kunit *test)
{
	void *blocks[20];
	struct tlsf_arena *arena = about_to_freeze(test, blocks, ARRAY_SIZE(blocks));
	struct page *page = arena_watch_page(test, blocks[0]);

	/* The first three frees come before anything that sleeps has seen the damage. */
	scoped_guard(irqsave) {
		KUNIT_EXPECT_NULL(test, tlsf_alloc(arena, LARGE, GFP_ATOMIC));
		for (int i = 0; i < 3; i++)
			tlsf_free(arena, blocks[0]);
	}
	KUNIT_EXPECT_EQ(test, tlsf_arena_verify(arena), -EUCLEAN);
	for (int i = 0; i < 2 * ARRAY_SIZE(blocks); i++)
		tlsf_free(arena, blocks[i / 2]);
	KUNIT_EXPECT_EQ(test, arena_stats(arena).frees, 1 + ARRAY_SIZE(blocks));
	KUNIT_EXPECT_EQ(test, arena_stats(arena).misuses, 3 + ARRAY_SIZE(blocks));
	tlsf_arena_reset(arena);
	tlsf_arena_destroy(arena);
	KUNIT_EXPECT_TRUE(test, arena_let_go(page));
}

static void second_frees_release_no_pages_under_a_live_block(struct kunit *test)
{
	void *blocks[2];
	struct tlsf_arena *arena = about_to_freeze(test, blocks, ARRAY_SIZE(blocks));
	struct page *page = arena_watch_page(test, blocks[0]);
	void *last = blocks[1] + (blocks[1] - blocks[0]);

	KUNIT_EXPECT_EQ(test, tlsf_arena_verify(arena), -EUCLEAN);
	for (int i = 0; i < 3; i++)
		tlsf_free(arena, blocks[0]);
	tlsf_arena_destroy(arena);
	KUNIT_ASSERT_FALSE(test, arena_let_go(page));
	tlsf_free(arena, blocks[1]);
	tlsf_free(arena, last);
	ARENA_EVENTUALLY(test, arena_let_go(page));
}

struct job {
	struct work_struct work;
	struct tlsf_arena *arena;
	void *block;
};

static void retire_a_block(struct tlsf_arena *arena)
{
	tlsf_free_rcu(arena, (struct arena_item *)tlsf_alloc(arena, 100, GFP_NOIO), rcu);
}

static void trim_reset_and_destroy(struct work_struct *work)
{
	struct tlsf_arena *arena = container_of(work, struct job, work)->arena;

	retire_a_block(arena);
	tlsf_arena_trim(arena);
	retire_a_block(arena);
	tlsf_arena_reset(arena);
	retire_a_block(arena);
	tlsf_arena_destroy(arena);
}

/* A flush of a workqueue that has no rescuer would warn, and the log fail the run. */
static void a_reclaim_worker_may_trim_reset_and_destroy(struct kunit *test)
{
	struct job *job = arena_memory(test, sizeof(*job));
	struct workqueue_struct *queue;
	struct page *page;

	job->arena = arena_new(test, .size = SZ_64K);
	page = arena_watch_page(test, arena_block(test, job->arena, 100));
	queue = alloc_workqueue("tlsf-kunit", WQ_MEM_RECLAIM | WQ_UNBOUND, 0);
	KUNIT_ASSERT_NOT_NULL(test, queue);
	arena_disown(test, job->arena);
	INIT_WORK(&job->work, trim_reset_and_destroy);
	queue_work(queue, &job->work);
	destroy_workqueue(queue);
	KUNIT_EXPECT_TRUE(test, arena_let_go(page));
}

/* The case stops at its first RCU read side, after a lock if one is named, while CPU 1 works. */
struct pause {
	struct job job;
	void (*function)(struct job *job);
	struct task_struct *task;
	const char *after;
	bool reached, done, done_meanwhile;
};

static void work_in_the_pause(struct work_struct *work)
{
	struct pause *pause = container_of(work, struct pause, job.work);

	while (!READ_ONCE(pause->reached))
		cond_resched();
	pause->function(&pause->job);
	WRITE_ONCE(pause->done, true);
}

static void pause_at_rcu(void *data, struct lockdep_map *map, unsigned int subclass, int trylock,
			 int read, int check, struct lockdep_map *next, unsigned long ip)
{
#ifdef CONFIG_LOCKDEP
	unsigned long limit = jiffies + 300 * HZ;	/* against a hang */
	struct pause *pause = data;

	if (current != READ_ONCE(pause->task) || !in_task() || pause->reached ||
	    strcmp(map->name ?: "", pause->after ?: "rcu_read_lock"))
		return;
	if (xchg(&pause->after, NULL))
		return;
	WRITE_ONCE(pause->reached, true);
	while (!READ_ONCE(pause->done) && time_before(jiffies, limit))
		cpu_relax();
	pause->done_meanwhile = READ_ONCE(pause->done);
#endif
}

static struct pause *start_pause(struct kunit *test, struct tlsf_arena *arena, const char *after,
				 void (*function)(struct job *job))
{
	struct pause *pause = arena_memory(test, sizeof(*pause));

	arena_pin(test, 1);
	arena_pin(test, 0);
	*pause = (struct pause){ .job.arena = arena, .function = function, .after = after };
	arena_probe(test, "lock_acquire", pause_at_rcu, pause);
	INIT_WORK(&pause->job.work, work_in_the_pause);
	queue_work_on(1, system_long_wq, &pause->job.work);
	WRITE_ONCE(pause->task, current);
	return pause;
}

static void end_pause(struct kunit *test, struct pause *pause)
{
	WRITE_ONCE(pause->reached, true);
	flush_work(&pause->job.work);
	KUNIT_EXPECT_TRUE(test, pause->done_meanwhile);
}

static void destroy(struct job *job)
{
	tlsf_arena_destroy(job->arena);
}

/* Kmemleak is told of the block between the look at the arena's state and the mark. */
static void garbage_that_is_marked_during_destroy_is_collected(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .size = SZ_64K, .flags = TLSF_ARENA_STRICT);
	void *block = arena_block(test, arena, 100);
	struct page *page = arena_watch_page(test, block);
	struct pause *pause;

	if (!IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))
		kunit_skip(test, "needs kmemleak");
	tlsf_free_potential(arena, arena_block(test, arena, 100));
	pause = start_pause(test, arena, NULL, destroy);
	tlsf_free_potential(arena, block);
	end_pause(test, pause);
	arena_disown(test, arena);
	ARENA_EVENTUALLY(test, arena_let_go(page));
}

static void grow(struct job *job)
{
	job->block = tlsf_alloc(job->arena, SZ_128K, GFP_KERNEL);
}

static void an_arena_grows_during_a_walk(struct kunit *test)
{
	struct tlsf_arena *arena = arena_new(test, .name = "kunit-walked", .size = SZ_64K,
					     .max_size = SZ_1M);
	struct pause *pause = start_pause(test, arena, "&arena->lock", grow);
	struct file *file =
		arena_open("/sys/kernel/debug/tlsf/arenas/kunit-walked/classes", O_RDONLY);

	end_pause(test, pause);
	KUNIT_EXPECT_NOT_NULL(test, pause->job.block);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, file);
	fput(file);
}

struct reentry {
	struct tlsf_arena *arena;
	struct task_struct *task;	/* until it has happened */
	void *freed, *got;
};

static void reenter(void *data)
{
	struct reentry *reentry = data;

	if (cmpxchg(&reentry->task, current, NULL) != current)
		return;
	reentry->got = tlsf_alloc(reentry->arena, 100, GFP_ATOMIC);
	tlsf_free(reentry->arena, reentry->freed);
}

static void reenter_on_ipi(void *data, unsigned int cpu, unsigned long callsite, void *callback)
{
	reenter(data);
}

static struct reentry *prepare_reentry(struct kunit *test)
{
	struct reentry *reentry = arena_memory(test, sizeof(*reentry));

	reentry->arena = arena_new(test, .size = SZ_256K, .max_size = SZ_1M,
				   .flags = TLSF_ARENA_STRICT);
	reentry->freed = arena_block(test, reentry->arena, 100);
	return reentry;
}

/* Using up the reserve queues an irq_work, and that is traced. */
static void a_probe_on_the_irq_work_can_allocate(struct kunit *test)
{
	struct reentry *reentry = prepare_reentry(test);

	arena_probe(test, "ipi_send_cpu", reenter_on_ipi, reentry);
	scoped_guard(irqsave) {
		reentry->task = current;
		KUNIT_EXPECT_NOT_NULL(test,
				      tlsf_alloc(reentry->arena, SZ_256K - SZ_4K, GFP_ATOMIC));
	}
	KUNIT_EXPECT_NOT_NULL(test, reentry->got);
}

static void a_probe_under_the_lock_is_refused(struct kunit *test)
{
	struct reentry *reentry = prepare_reentry(test);

	arena_before_unlock(test, reenter, reentry);
	reentry->task = current;
	arena_block(test, reentry->arena, 100);
	KUNIT_EXPECT_NULL(test, reentry->got);
	KUNIT_EXPECT_EQ(test, arena_stats(reentry->arena).failed_contended, 1);
	ARENA_EVENTUALLY(test, arena_stats(reentry->arena).frees == 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_frozen_arena_counts_each_block_once),
	KUNIT_CASE(second_frees_release_no_pages_under_a_live_block),
	KUNIT_CASE(a_reclaim_worker_may_trim_reset_and_destroy),
	KUNIT_CASE(garbage_that_is_marked_during_destroy_is_collected),
	KUNIT_CASE(an_arena_grows_during_a_walk),
	KUNIT_CASE(a_probe_on_the_irq_work_can_allocate),
	KUNIT_CASE(a_probe_under_the_lock_is_refused),
	{}
};

ARENA_SUITE(tlsf_arena_lifetime, cases);

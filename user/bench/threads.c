// SPDX-License-Identifier: GPL-2.0
/* One thread, and then two at once, in a heap of twice their peak. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>
#include <x86intrin.h>

#include "measure.h"
#include "run.h"

#define MIN_ROUNDS	3
#define MAX_ROUNDS	40
#define ENOUGH_NS	50e6	/* after which no further round starts */
#define MIN_POOL	(256UL << 10)	/* for each thread */

struct thread {
	alignas(128) atomic_size_t progress;	/* barriers and batches that it has passed */
	alignas(128) struct thread *peer;	/* itself, if it is alone */
	struct run run;
	void (*work)(struct thread *thread);
	pthread_t id;
	int nth;
	atomic_int rounds;	/* the first thread's count holds for both */
	double best;
};

static cpu_set_t nth_allowed_cpu(int nth)
{
	cpu_set_t allowed, one = {};

	if (sched_getaffinity(0, sizeof(allowed), &allowed) || CPU_COUNT(&allowed) < 2)
		errx(1, "two threads need two CPUs");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed) && !nth--)
			CPU_SET(cpu, &one);
	}
	return one;
}

/* It spins, so that both threads are on their CPUs when it ends. */
static void meet(struct thread *thread)
{
	size_t progress = ++thread->progress;

	while (thread->peer->progress < progress)
		_mm_pause();
}

static void replay_own(struct thread *thread)
{
	require(replay(&thread->run));
}

/* The first thread allocates a batch while the second frees the one before. */
static void hand_off(struct thread *thread)
{
	size_t size = thread->run.script->slots, batches = thread->run.script->count / size / 2;
	struct run runs[2];

	runs[thread->nth] = thread->run;
	runs[!thread->nth] = thread->peer->run;
	if (thread->nth)
		meet(thread);
	for (size_t i = 0; i < batches; i++) {
		require(replay_part(&runs[i % 2], (2 * i + thread->nth) * size, size));
		if (!thread->nth || i + 1 < batches)
			meet(thread);
	}
}

/* The fastest round is one in which no other program took either CPU. */
static void *run_rounds(void *data)
{
	struct thread *thread = data, *first = thread->nth ? thread->peer : thread;
	double end = now() + ENOUGH_NS;

	thread->best = __builtin_inf();
	for (int round = 1; round <= first->rounds; round++) {
		double time;

		meet(thread);
		time = now();
		if (thread == first && round >= MIN_ROUNDS && time > end)
			first->rounds = round;
		thread->work(thread);
		meet(thread);
		time = now() - time;
		thread->best = MIN(thread->best, time);
	}
	return NULL;
}

/* It starts on its own CPU, since its peer may be spinning on the other by then. */
static void spawn(struct thread *thread)
{
	cpu_set_t cpu = nth_allowed_cpu(thread->nth);
	pthread_attr_t attr;

	errno = pthread_attr_init(&attr) ?: pthread_attr_setaffinity_np(&attr, sizeof(cpu), &cpu) ?:
		pthread_create(&thread->id, &attr, run_rounds, thread);
	if (errno)
		err(1, "cannot start a thread");
	pthread_attr_destroy(&attr);
}

/* Returns the time of a round. */
static double time_threads(const struct script *script, const struct plugin *allocator, int count,
			   void (*work)(struct thread *thread))
{
	size_t pool_size = count * MAX(2 * script->peak, MIN_POOL);
	struct thread threads[2];

	for (int i = 0; i < count; i++)
		threads[i] = (struct thread){ .peer = &threads[count - 1 - i], .nth = i,
					      .run = prepare(script, allocator), .work = work };
	require(pool_size <= POOL_SIZE && start(&threads->run, pool_size));
	threads->rounds = MAX_ROUNDS;
	threads->peer->run.heap = threads->run.heap;
	for (int i = 0; i < count; i++)
		spawn(&threads[i]);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i].id, NULL);
	return MAX(threads->best, threads->peer->best);
}

/* Prints nanoseconds a pair, of all the threads together. */
static void compare(const struct script *script, const struct plugin *allocator,
		    void (*work)(struct thread *thread), int replays)
{
	double two = time_threads(script, allocator, 2, work) / replays;
	double one = time_threads(script, allocator, 1, replay_own);

	printf("one=%.3f two=%.3f\n", 2 * one / script->count, 2 * two / script->count);
}

void measure_threads(const struct script *script, const struct plugin *allocator)
{
	compare(script, allocator, replay_own, 2);
}

void measure_handoff(const struct script *script, const struct plugin *allocator)
{
	for (size_t i = 0; i < script->count; i++) {
		if (script->steps[i].kind != (i / script->slots % 2 ? STEP_FREE : STEP_ALLOC))
			errx(1, "a hand-off needs a trace of equal bursts");
	}
	compare(script, allocator, hand_off, 1);
}

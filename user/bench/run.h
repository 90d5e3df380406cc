/* SPDX-License-Identifier: GPL-2.0 */
/* Puts a script through an allocator. */
#ifndef BENCH_RUN_H
#define BENCH_RUN_H

#include <err.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <time.h>

#include "plugin.h"
#include "script.h"

#define POOL_SIZE	(128UL << 20)

struct run {
	const struct script *script;
	struct plugin allocator;
	void *pool;
	void *heap;
	void **blocks;
};

/* Not malloc(), which may be the allocator under test. */
static inline void *map(size_t size)
{
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mem == MAP_FAILED)
		err(1, "mmap");
	return mem;
}

static inline struct run prepare(const struct script *script, const struct plugin *allocator)
{
	return (struct run){
		.script = script,
		.allocator = *allocator,
		.pool = map(POOL_SIZE),
		.blocks = map(script->slots * sizeof(void *)),
	};
}

static inline bool start(struct run *run, size_t pool_size)
{
	if (!run->allocator.create)
		return true;
	run->heap = run->allocator.create(run->pool, pool_size);
	return run->heap;
}

static inline void require(bool enough)
{
	if (!enough)
		errx(1, "the trace does not fit in its pool");
}

static __always_inline bool run_step(const struct run *run, const struct step *step)
{
	const struct plugin *allocator = &run->allocator;
	void **block = &run->blocks[step->slot];
	size_t align = 1UL << step->align_shift;

	if (step->kind == STEP_FREE)
		allocator->free(run->heap, *block, step->old_size, align);
	else if (step->kind == STEP_ALLOC)
		*block = allocator->alloc(run->heap, step->size);
	else if (step->kind == STEP_ALIGNED)
		*block = allocator->alloc_aligned(run->heap, step->size, align);
	else
		*block = allocator->realloc(run->heap, *block, step->size, step->old_size, align);
	return *block;
}

static inline bool replay_part(const struct run *run, size_t first, size_t count)
{
	const struct step *step = run->script->steps + first, *end = step + count;

	while (step < end && run_step(run, step))
		step++;
	return step == end;
}

static inline bool replay(const struct run *run)
{
	return replay_part(run, 0, run->script->count);
}

static inline double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

#endif /* BENCH_RUN_H */

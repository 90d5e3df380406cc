// SPDX-License-Identifier: GPL-2.0
/* Each interface on a small and a large input. A NULL arena stands for kmalloc. */
#include <linux/ktime.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "bench.h"

#define BATCH		16
#define REPEATS		32
#define GROWTH_BLOCK	SZ_16K

struct block {
	struct rcu_head rcu;
	struct block *next;
	char payload[40];
};

static s64 since(u64 start)
{
	return ktime_get_ns() - start;
}

static void *alloc(struct tlsf_arena *arena, size_t size, gfp_t gfp)
{
	return arena ? tlsf_alloc(arena, size, gfp) : kmalloc(size, gfp);
}

static void release(struct tlsf_arena *arena, void *ptr)
{
	if (arena)
		tlsf_free(arena, ptr);
	else
		kfree(ptr);
}

/* Returns false if a block is missing. */
static bool release_batch(struct tlsf_arena *arena, void **blocks)
{
	bool whole = true;

	for (int i = 0; i < BATCH; i++) {
		whole &= !!blocks[i];
		release(arena, blocks[i]);
	}
	return whole;
}

/* The time of @fill and of the frees, for each block. */
static s64 time_batches(struct tlsf_arena *arena, size_t size, int repeats,
			void (*fill)(struct tlsf_arena *arena, void **blocks, size_t size))
{
	u64 start = ktime_get_ns();

	for (int i = 0; i < repeats; i++) {
		void *blocks[BATCH] = {};

		fill(arena, blocks, size);
		if (!release_batch(arena, blocks))
			return -ENOMEM;
	}
	return div_u64(since(start), repeats * BATCH);
}

/* kmalloc aligns a power of two to its size. */
static void fill_aligned(struct tlsf_arena *arena, void **blocks, size_t size)
{
	for (int i = 0; i < BATCH; i++)
		blocks[i] = arena ? tlsf_alloc_aligned(arena, size, size, GFP_KERNEL) :
				    kmalloc(size, GFP_KERNEL);
}

static s64 time_aligned(struct tlsf_arena *arena, size_t size)
{
	return time_batches(arena, size, REPEATS, fill_aligned);
}

static void fill_zeroed(struct tlsf_arena *arena, void **blocks, size_t size)
{
	for (int i = 0; i < BATCH; i++)
		blocks[i] = alloc(arena, size, GFP_KERNEL | __GFP_ZERO);
}

static s64 time_zalloc(struct tlsf_arena *arena, size_t size)
{
	return time_batches(arena, size, REPEATS, fill_zeroed);
}

/* The blocks grow by half in turn, so that each stands in another's way. */
static void fill_by_realloc(struct tlsf_arena *arena, void **blocks, size_t final)
{
	for (size_t size = 16; size <= final; size += size / 2) {
		for (int i = 0; i < BATCH; i++) {
			void *old = blocks[i];

			blocks[i] = arena ? tlsf_realloc(arena, old, size, GFP_KERNEL) :
					    krealloc(old, size, GFP_KERNEL);
			if (!blocks[i]) {
				release(arena, old);
				return;
			}
		}
	}
}

static s64 time_realloc(struct tlsf_arena *arena, size_t size)
{
	return time_batches(arena, size, 2, fill_by_realloc);
}

static void free_rcu(struct tlsf_arena *arena, struct block *block)
{
	if (arena)
		tlsf_free_rcu(arena, block, rcu);
	else
		kfree_rcu(block, rcu);
}

static void release_block(struct tlsf_arena *arena, struct block *block)
{
	release(arena, block);
}

static __always_inline void each_block(struct tlsf_arena *arena, struct block *block,
				       void (*visit)(struct tlsf_arena *, struct block *))
{
	while (block) {
		struct block *next = block->next;

		visit(arena, block);
		block = next;
	}
}

/* Returns a list of @count blocks, or NULL. */
static struct block *alloc_list(struct tlsf_arena *arena, size_t count, size_t size)
{
	struct block *list = NULL;

	while (count--) {
		struct block *block = alloc(arena, size, GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);

		if (!block) {
			each_block(arena, list, release_block);
			return NULL;
		}
		block->next = list;
		list = block;
		cond_resched();
	}
	return list;
}

static s64 time_growth(struct tlsf_arena *arena, size_t bytes)
{
	s64 time = ktime_get_ns();
	struct block *list = alloc_list(arena, bytes / GROWTH_BLOCK, GROWTH_BLOCK);

	time = since(time);
	each_block(arena, list, release_block);
	return list ? time : -ENOMEM;
}

/* The rest work on a list of blocks, which they free. */

static s64 time_free_rcu(struct tlsf_arena *arena, struct block *list)
{
	u64 start = ktime_get_ns();

	guard(preempt)();	/* keeps the deferred work out of the figure */
	each_block(arena, list, free_rcu);
	return since(start);
}

static void get_put(struct tlsf_arena *arena, struct block *block)
{
	tlsf_get(arena, block);
	tlsf_put(arena, block);
}

static s64 time_get_put(struct tlsf_arena *arena, struct block *list)
{
	s64 time = ktime_get_ns();

	each_block(arena, list, get_put);
	time = since(time);
	each_block(arena, list, release_block);
	return time;
}

static s64 time_reset(struct tlsf_arena *arena, struct block *list)
{
	u64 start = ktime_get_ns();

	tlsf_arena_reset(arena);
	return since(start);
}

static void free_potential(struct tlsf_arena *arena, struct block *block)
{
	tlsf_free_potential(arena, block);
}

static s64 time_collect(struct tlsf_arena *arena, struct block *list)
{
	u64 start;

	each_block(arena, list, free_potential);
	start = ktime_get_ns();
	return tlsf_arena_collect(arena, NULL, NULL) ? since(start) : -ENOENT;
}

static s64 time_verify(struct tlsf_arena *arena, struct block *list)
{
	s64 time = ktime_get_ns();

	time = tlsf_arena_verify(arena) ?: since(time);
	each_block(arena, list, release_block);
	return time;
}

static s64 time_stats(struct tlsf_arena *arena, struct block *list)
{
	struct tlsf_stats stats;
	s64 time = ktime_get_ns();

	for (int i = 0; i < REPEATS; i++)
		tlsf_arena_stats(arena, &stats);
	time = div_u64(since(time), REPEATS);
	each_block(arena, list, release_block);
	return time;
}

static const struct call {
	const char *name;
	size_t inputs[2];
	s64 (*with_size)(struct tlsf_arena *arena, size_t size);
	s64 (*with_blocks)(struct tlsf_arena *arena, struct block *list);
	bool kmalloc_too;
	bool grows;
} calls[] = {
	{ "aligned", { 64, SZ_64K }, time_aligned, .kmalloc_too = true },
	{ "zalloc", { 64, SZ_64K }, time_zalloc, .kmalloc_too = true },
	{ "realloc", { SZ_1K, SZ_1M }, time_realloc, .kmalloc_too = true },
	{ "growth", { SZ_4M, SZ_1G }, time_growth, .kmalloc_too = true, .grows = true },
	{ "free_rcu", { 1000, 100000 }, .with_blocks = time_free_rcu, .kmalloc_too = true },
	{ "get_put", { 1000, 1000000 }, .with_blocks = time_get_put },
	{ "reset", { 1000, 1000000 }, .with_blocks = time_reset },
	{ "collect", { 1000, 1000000 }, .with_blocks = time_collect },
	{ "verify", { 1000, 1000000 }, .with_blocks = time_verify },
	{ "stats", { 1000, 1000000 }, .with_blocks = time_stats },
};

static s64 time_call(const struct call *call, struct tlsf_arena *arena, size_t input)
{
	struct block *list;

	if (call->with_size)
		return call->with_size(arena, input);
	list = alloc_list(arena, input, sizeof(*list));
	return list ? call->with_blocks(arena, list) : -ENOMEM;
}

/* The best of several runs; an arena grows only once. */
static s64 time_best_call(const struct call *call, struct tlsf_arena *arena, size_t input)
{
	s64 time = time_call(call, arena, input);

	for (unsigned int round = 0; round < bench_rounds && !call->grows; round++)
		time = min(time, time_call(call, arena, input));
	return time;
}

static size_t room_for(const struct call *call, size_t input)
{
	if (call->grows)
		return input + input / 8;
	return max_t(size_t, SZ_64M, call->with_blocks ? input * 2 * sizeof(struct block) : 0);
}

static int call_row(struct seq_file *out, const struct bench_subject *subject,
		    const struct call *call, size_t input)
{
	size_t room = room_for(call, input);
	struct tlsf_arena *arena = NULL;
	s64 time;

	if (!bench_may_use(room) || (subject->kind != BENCH_TLSF && !call->kmalloc_too))
		return 0;
	if (subject->kind == BENCH_TLSF)
		arena = bench_arena(call->grows ? SZ_64K : room, room, subject->flags);
	if (IS_ERR(arena))
		return PTR_ERR(arena);
	time = time_best_call(call, arena, input);
	tlsf_arena_destroy(arena);
	seq_printf(out, "%s/%zu time=%lld\n", call->name, input, time);
	return min(time, 0LL);
}

int bench_calls(struct seq_file *out, const struct bench_subject *subject)
{
	int err = 0;

	for (const struct call *call = calls; !err && call < calls + ARRAY_SIZE(calls); call++)
		err = call_row(out, subject, call, call->inputs[0]) ?:
		      call_row(out, subject, call, call->inputs[1]);
	return err;
}

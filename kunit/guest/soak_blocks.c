// SPDX-License-Identifier: GPL-2.0
/* One random thing done to a block. Whoever takes one from a slot has a reference to it. */
#include <linux/sched.h>
#include <linux/string.h>

#include "soak.h"

struct soak_block {
	struct rcu_head rcu;
	u32 length;
	u32 align;
	bool shared;	/* it is or was in two slots, so it may only be read and put */
	u8 fill;
	u8 data[];
};

static u32 below(struct rnd_state *random, u32 limit)
{
	return prandom_u32_state(random) % limit;
}

/* Each power of two is as likely as another; now and then one is beyond the caches. */
static u32 random_length(struct rnd_state *random)
{
	return below(random, 16U << below(random, below(random, 16) ? 9 : 13));
}

static void check(const struct soak_block *block, u32 length)
{
	if (memchr_inv(block->data, block->fill, length) ||
	    !IS_ALIGNED((unsigned long)block, block->align))
		atomic_inc(&soak_faults);
}

static void fill(struct soak_block *block, u32 length, struct rnd_state *random)
{
	block->length = length;
	block->fill = prandom_u32_state(random);
	memset(block->data, block->fill, length);
}

static void drop(struct soak_pool *pool, struct soak_block *block)
{
	if (!block)
		return;
	check(block, block->length);
	tlsf_put(pool->arena, block);
}

static void deposit(struct soak_pool *pool, struct soak_block *block, struct rnd_state *random)
{
	if (block)
		drop(pool, xchg(&pool->slots[below(random, READ_ONCE(soak_open_slots))], block));
}

static struct soak_block *make(struct soak_pool *pool, struct rnd_state *random, gfp_t gfp)
{
	u32 length = random_length(random), align = below(random, 8) ? 8 : 16 << below(random, 7);
	struct soak_block *block;
	size_t size = struct_size(block, data, length);

	gfp |= below(random, 8) ? 0 : __GFP_ZERO;
	block = align == 8 ? tlsf_alloc(pool->arena, size, gfp) :
			     tlsf_alloc_aligned(pool->arena, size, align, gfp);
	atomic_long_inc(block ? &pool->allocs : &pool->failures);
	if (!block)
		return NULL;
	if (gfp & __GFP_ZERO && memchr_inv(block, 0, size))
		atomic_inc(&soak_faults);
	block->align = align;
	block->shared = false;
	fill(block, length, random);
	return block;
}

static struct soak_block *reshape(struct soak_pool *pool, struct soak_block *block,
				  struct rnd_state *random, gfp_t gfp)
{
	u32 length = random_length(random);
	size_t size = struct_size(block, data, length);
	struct soak_block *moved = block;

	if (below(random, 2) || !tlsf_resize(pool->arena, block, size))
		moved = tlsf_realloc(pool->arena, block, size, gfp);
	if (moved != block)
		atomic_long_inc(moved ? &pool->moves : &pool->failures);
	if (!moved)
		return block;
	check(moved, min(length, moved->length));
	fill(moved, length, random);
	return moved;
}

static void change(struct soak_pool *pool, struct soak_block *block, struct rnd_state *random,
		   gfp_t gfp)
{
	check(block, block->length);
	switch (below(random, 32)) {
	case 0:
		tlsf_free_rcu(pool->arena, block, rcu);
		break;
	case 1:
		tlsf_free_potential(pool->arena, block);
		break;
	case 2 ... 4:
		block->shared = true;
		tlsf_get(pool->arena, block);
		deposit(pool, block, random);
		deposit(pool, block, random);
		break;
	case 5 ... 12:
		deposit(pool, reshape(pool, block, random, gfp), random);
		break;
	default:
		tlsf_free(pool->arena, block);
	}
}

void soak_step(struct rnd_state *random, gfp_t gfp)
{
	struct soak_pool *pool = &soak_pools[below(random, SOAK_POOLS)];
	struct soak_block **slot = &pool->slots[below(random, READ_ONCE(soak_open_slots))];
	struct soak_block *block = xchg(slot, NULL);
	struct tlsf_stats stats;

	if (block && !block->shared)
		change(pool, block, random, gfp);
	else
		drop(pool, block);
	drop(pool, xchg(slot, make(pool, random, gfp)));
	if (!below(random, 64))
		tlsf_arena_stats(pool->arena, &stats);
}

void soak_drain(struct soak_pool *pool, unsigned int first_slot)
{
	for (unsigned int i = first_slot; i < SOAK_SLOTS; i++) {
		drop(pool, xchg(&pool->slots[i], NULL));
		cond_resched();
	}
}

static bool check_garbage(void *ptr, void *unused)
{
	const struct soak_block *block = ptr;

	check(block, block->length);
	return false;
}

void soak_collect(struct soak_pool *pool)
{
	tlsf_arena_collect(pool->arena, check_garbage, NULL);
}

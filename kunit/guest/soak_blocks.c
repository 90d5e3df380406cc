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

/* Each power of two is as likely as another; now and then one is beyond the caches. */
static u32 random_length(struct rnd_state *random)
{
	return soak_below(random, 16U << soak_below(random, soak_below(random, 16) ? 9 : 13));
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

static void drop(struct soak_arena *sa, struct soak_block *block)
{
	if (!block)
		return;
	check(block, block->length);
	tlsf_put(sa->arena, block);
}

static void deposit(struct soak_arena *sa, struct soak_block *block, struct rnd_state *random)
{
	if (block)
		drop(sa, xchg(&sa->slots[soak_below(random, READ_ONCE(soak_open_slots))], block));
}

static struct soak_block *make(struct soak_arena *sa, struct rnd_state *random, gfp_t gfp)
{
	u32 align = soak_below(random, 8) ? 8 : 16 << soak_below(random, 7);
	u32 length = random_length(random);
	struct soak_block *block;
	size_t size = struct_size(block, data, length);

	gfp |= soak_below(random, 8) ? 0 : __GFP_ZERO;
	block = align == 8 ? tlsf_alloc(sa->arena, size, gfp) :
			     tlsf_alloc_aligned(sa->arena, size, align, gfp);
	atomic_long_inc(block ? &sa->allocs : &sa->failures);
	if (!block)
		return NULL;
	if (gfp & __GFP_ZERO && memchr_inv(block, 0, size))
		atomic_inc(&soak_faults);
	block->align = align;
	block->shared = false;
	fill(block, length, random);
	return block;
}

static struct soak_block *reshape(struct soak_arena *sa, struct soak_block *block,
				  struct rnd_state *random, gfp_t gfp)
{
	u32 length = random_length(random);
	size_t size = struct_size(block, data, length);
	struct soak_block *moved = block;

	if (soak_below(random, 2) || !tlsf_resize(sa->arena, block, size))
		moved = tlsf_realloc(sa->arena, block, size, gfp);
	if (moved != block)
		atomic_long_inc(moved ? &sa->moves : &sa->failures);
	if (!moved)
		return block;
	check(moved, min(length, moved->length));
	fill(moved, length, random);
	return moved;
}

static void change(struct soak_arena *sa, struct soak_block *block, struct rnd_state *random,
		   gfp_t gfp)
{
	check(block, block->length);
	switch (soak_below(random, 32)) {
	case 0:
		tlsf_free_rcu(sa->arena, block, rcu);
		break;
	case 1:
		tlsf_free_potential(sa->arena, block);
		break;
	case 2 ... 4:
		block->shared = true;
		tlsf_get(sa->arena, block);
		deposit(sa, block, random);
		deposit(sa, block, random);
		break;
	case 5 ... 12:
		deposit(sa, reshape(sa, block, random, gfp), random);
		break;
	default:
		tlsf_free(sa->arena, block);
	}
}

void soak_step(struct rnd_state *random, gfp_t gfp)
{
	struct soak_arena *sa = &soak_arenas[soak_below(random, SOAK_ARENAS)];
	struct soak_block **slot = &sa->slots[soak_below(random, READ_ONCE(soak_open_slots))];
	struct soak_block *block = xchg(slot, NULL);
	struct tlsf_stats stats;

	if (block && !block->shared)
		change(sa, block, random, gfp);
	else
		drop(sa, block);
	drop(sa, xchg(slot, make(sa, random, gfp)));
	if (!soak_below(random, 64))
		tlsf_arena_stats(sa->arena, &stats);
}

void soak_drain(struct soak_arena *sa, unsigned int first_slot)
{
	for (unsigned int i = first_slot; i < SOAK_SLOTS; i++) {
		drop(sa, xchg(&sa->slots[i], NULL));
		cond_resched();
	}
}

static bool check_garbage(void *ptr, void *unused)
{
	const struct soak_block *block = ptr;

	check(block, block->length);
	return false;
}

void soak_collect(struct soak_arena *sa)
{
	tlsf_arena_collect(sa->arena, check_garbage, NULL);
}

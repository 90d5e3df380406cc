// SPDX-License-Identifier: GPL-2.0
/* The worst call to a pool, from 64 KiB to 64 GiB, and to gen_pool. */
#include <linux/vmalloc.h>

#include "hunt.h"
#include "pools.h"

#define MAX_RANGES	SZ_16K
#define CHURN_STEPS	6000

struct pool_hunt {
	struct bench_pool pool;
	size_t granule;
	u32 granules;
	u32 count;
	struct tlsf_range ranges[MAX_RANGES];
	struct hunt hunt;
};

static struct pool_hunt *pool_hunt_of(struct hunt *hunt)
{
	return container_of(hunt, struct pool_hunt, hunt);
}

/* Both are in granules. */
static bool alloc(struct pool_hunt *state, u32 size, u32 align)
{
	struct tlsf_range *range = &state->ranges[state->count];
	const struct bench_pool *pool = &state->pool;
	size_t bytes = size * state->granule, alignment = align * state->granule;
	bool got;

	if (state->count == MAX_RANGES)
		return false;
	TIME(&state->hunt, !got ? FAILED : align ? ALIGNED : ALLOC,
	     got = pool_alloc(pool, pool->kind, bytes, alignment, GFP_ATOMIC, range));
	state->count += got;
	return got;
}

static void free_nth(struct pool_hunt *state, u32 nth)
{
	TIME(&state->hunt, FREE, pool_free(&state->pool, state->pool.kind, &state->ranges[nth]));
	state->ranges[nth] = state->ranges[--state->count];
}

static void free_all(struct pool_hunt *state)
{
	while (state->count)
		free_nth(state, bench_below(&state->hunt.rnd, state->count));
}

/* Up to 1,500 ranges of up to 256 granules, some aligned, and a few of up to half the pool. */
static void churn(struct hunt *hunt)
{
	struct pool_hunt *state = pool_hunt_of(hunt);
	u32 live = min(1500U, state->granules / 64);

	for (u32 i = 0; i < CHURN_STEPS; i++) {
		if (state->count >= live)
			free_nth(state, bench_below(&hunt->rnd, state->count));
		alloc(state, bench_size(&hunt->rnd, 1, i % 512 ? 256 : state->granules / 2),
		      i % 8 ? 0 : 2 << bench_below(&hunt->rnd, 8));
	}
	free_all(state);
}

/* Fills the pool, frees every other range, and asks for what the holes may not hold. */
static void fragments(struct hunt *hunt)
{
	struct pool_hunt *state = pool_hunt_of(hunt);
	u32 unit = max(state->granules / (MAX_RANGES / 2), 1U);

	while (alloc(state, unit + bench_below(&hunt->rnd, unit + 1), 0))
		;
	for (u32 nth = state->count; nth >= 2; nth -= 2)
		free_nth(state, nth - 2);
	for (u32 i = 0; i < 200; i++)
		alloc(state, bench_size(&hunt->rnd, unit, 8 * unit), i % 2 ? 0 : 2 << i % 7);
	free_all(state);
}

/* Series of allocations and of frees, which outrun a cache. */
static void bursts(struct hunt *hunt)
{
	struct pool_hunt *state = pool_hunt_of(hunt);

	for (u32 round = 0; round < 4; round++) {
		while (state->count < 2000 &&
		       alloc(state, bench_size(&hunt->rnd, 1, 4 << 2 * round), 0))
			;
		while (round % 2 && state->count)
			free_nth(state, state->count - 1);
		free_all(state);
	}
}

struct geometry {
	u64 size;
	size_t granule;
	unsigned int spans;
};

static int hunt_in(struct seq_file *out, struct pool_hunt *state, enum pool_kind kind,
		   const struct geometry *geometry)
{
	/* One at a time, so that each row can start with the pool's description. */
	static const struct hunt_scenario scenarios[][2] = {
		{ { "churn", churn } }, { { "fragments", fragments } }, { { "bursts", bursts } },
	};
	int err = pool_open(&state->pool, kind, geometry->granule, geometry->size, geometry->spans);

	state->granule = geometry->granule;
	state->granules = div_u64(geometry->size, geometry->granule);
	for (int i = 0; i < ARRAY_SIZE(scenarios) && !err; i++) {
		seq_printf(out, "%llu/%zu/%u/%s/", geometry->size, geometry->granule,
			   geometry->spans, pool_names[kind]);
		hunt_rows(out, &state->hunt, scenarios[i], 0);
	}
	pool_close(&state->pool);
	return err;
}

int bench_pools_worst(struct seq_file *out, const struct bench_subject *subject)
{
	static const struct geometry geometries[] = {
		{ SZ_64K, 64, 1 },
		{ SZ_8M, 64, 1 },
		{ SZ_8M, 64, 256 },
		{ SZ_4G, SZ_4K, 1 },
		{ 4 * SZ_16G, SZ_4K, 1 },
	};
	struct pool_hunt *state = vzalloc(sizeof(*state));
	int err = state ? 0 : -ENOMEM;

	for (int i = 0; i < ARRAY_SIZE(geometries); i++) {
		const struct geometry *geometry = &geometries[i];
		/* Beyond that size, gen_pool's searches would take minutes. */
		enum pool_kind last = geometry->size <= SZ_8M ? POOL_GEN : POOL_STRICT;

		if (geometry->size > SIZE_MAX ||
		    !bench_may_use(div_u64(geometry->size, geometry->granule) * 32))
			continue;
		for (enum pool_kind kind = POOL_TLSF; kind <= last && !err; kind++)
			err = hunt_in(out, state, kind, geometry);
	}
	vfree(state);
	return err;
}

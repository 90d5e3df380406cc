// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>
#include <linux/sizes.h>

#include "bench.h"
#include "scale.h"

static const struct bench_scale scales[] = {
	{ SZ_64K, 10 },
	{ SZ_64M, 100000 },
	{ SZ_4G, 10000000 },
};

int bench_churn(struct tlsf_arena *arena, u32 count, bool pin)
{
	void **holes = NULL;

	for (u32 i = 0; i < count; i++) {
		void **hole = tlsf_alloc(arena, FRAGMENT_SIZE, GFP_KERNEL);

		if (!hole || (pin && !tlsf_alloc(arena, FRAGMENT_SIZE, GFP_KERNEL)))
			return -ENOMEM;
		*hole = holes;
		holes = hole;
		cond_resched();
	}
	while (holes) {
		void *next = *holes;

		tlsf_free(arena, holes);
		holes = next;
		cond_resched();
	}
	return 0;
}

int bench_each_scale(struct seq_file *out, const struct bench_subject *subject,
		     bench_scale_fn *rows)
{
	int err = 0;

	for (int i = 0; !err && i < ARRAY_SIZE(scales) && bench_may_use(scales[i].size); i++) {
		size_t size = scales[i].size;
		struct tlsf_arena *arena;

		arena = bench_arena(size, size + min_t(size_t, size, SZ_64M), subject->flags);
		if (IS_ERR(arena))
			return PTR_ERR(arena);
		err = bench_churn(arena, scales[i].blocks / 2, true) ?:
		      rows(out, arena, &scales[i]);
		tlsf_arena_reset(arena);
		tlsf_arena_destroy(arena);
	}
	return err;
}

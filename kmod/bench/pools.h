/* SPDX-License-Identifier: GPL-2.0 */
/* Pools, gen_pool and dma_pool behind one pair of calls. */
#ifndef TLSF_BENCH_POOLS_H
#define TLSF_BENCH_POOLS_H

#include <linux/dmapool.h>
#include <linux/genalloc.h>

#include "bench.h"

/* Nothing is mapped here. It is not 0, which gen_pool cannot hand out. */
#define POOL_START	((unsigned long)SZ_1G)

enum pool_kind { POOL_EMPTY, POOL_TLSF, POOL_STRICT, POOL_GEN, POOL_TLSF_DMA, POOL_DMA };

struct bench_pool {
	enum pool_kind kind;
	struct tlsf_pool *tlsf;
	struct gen_pool *gen;
	struct dma_pool *dma;
	struct device *dev;
};

extern const char *const pool_names[];

/* Over @spans equal spans, of @size in all. Close it even if this fails. */
int pool_open(struct bench_pool *pool, enum pool_kind kind, size_t granule, size_t size,
	      unsigned int spans);
void pool_close(struct bench_pool *pool);

/* @kind is the pool's, and a constant where the caller can make it one. */
static __always_inline bool pool_alloc(const struct bench_pool *pool, enum pool_kind kind,
				       size_t size, size_t align, gfp_t gfp,
				       struct tlsf_range *range)
{
	switch (kind) {
	case POOL_EMPTY:
		range->start = POOL_START;
		break;
	case POOL_TLSF:
	case POOL_STRICT:
		return !tlsf_pool_alloc(pool->tlsf, size, align, gfp, range);
	case POOL_GEN:
		range->start = !align ? gen_pool_alloc(pool->gen, size) :
			       gen_pool_alloc_algo(pool->gen, size, gen_pool_first_fit_align,
						   &(struct genpool_data_align){ align });
		range->size = size;
		break;
	case POOL_TLSF_DMA:
		range->start = (unsigned long)tlsf_dma_alloc(pool->tlsf, size, gfp, &range->dma);
		break;
	case POOL_DMA:
		range->start = (unsigned long)dma_pool_alloc(pool->dma, gfp, &range->dma);
		break;
	}
	return range->start;
}

static __always_inline void pool_free(const struct bench_pool *pool, enum pool_kind kind,
				      const struct tlsf_range *range)
{
	if (kind == POOL_TLSF || kind == POOL_STRICT)
		tlsf_pool_free(pool->tlsf, range->start);
	else if (kind == POOL_GEN)
		gen_pool_free(pool->gen, range->start, range->size);
	else if (kind == POOL_TLSF_DMA)
		tlsf_dma_free(pool->tlsf, (void *)range->start);
	else if (kind == POOL_DMA)
		dma_pool_free(pool->dma, (void *)range->start, range->dma);
}

#endif /* TLSF_BENCH_POOLS_H */

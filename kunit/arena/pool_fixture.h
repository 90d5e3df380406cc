/* SPDX-License-Identifier: GPL-2.0 */
/* What the pools' suites share. All that these make is undone when the case ends. */
#ifndef POOL_TEST_H
#define POOL_TEST_H

#include "fixture.h"

/* No kernel maps this, so a pool that touched its memory would fault. */
#define POOL_START	((unsigned long)SZ_256M)

/* Gives it a name if it has none. It must verify at the end, and is reset and destroyed. */
struct tlsf_pool *pool_from(struct kunit *test, struct tlsf_pool_config config);
#define pool_new(test, ...) pool_from(test, (struct tlsf_pool_config){ __VA_ARGS__ })

/* With one span of @size, at POOL_START for the device too. */
struct tlsf_pool *pool_of_size(struct kunit *test, size_t granule, size_t size, unsigned int flags);

/* A device with no IOMMU, and a DMA pool on a new one. */
struct device *dma_device(struct kunit *test);
struct tlsf_pool *dma_pool_from(struct kunit *test, struct tlsf_pool_config config);
#define dma_pool_new(test, ...) dma_pool_from(test, (struct tlsf_pool_config){ __VA_ARGS__ })

/* Leaves it to the case to destroy. */
void pool_disown(struct kunit *test, struct tlsf_pool *pool);

struct tlsf_stats pool_stats(struct tlsf_pool *pool);

/* Ends the case if it fails. */
struct tlsf_range pool_range(struct kunit *test, struct tlsf_pool *pool, size_t size, size_t align,
			     gfp_t gfp);

extern const struct arena_kind pool_kinds[3];

__maybe_unused KUNIT_ARRAY_PARAM_DESC(pool_kind, pool_kinds, name);

/* Runs a case on each kind of pool, whose flags arena_kind() gives. */
#define POOL_CASE_EACH_KIND(name) KUNIT_CASE_PARAM(name, pool_kind_gen_params)

#endif /* POOL_TEST_H */

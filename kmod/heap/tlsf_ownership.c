// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Blocks with several holders, or perhaps none. */
#include "tlsf_alloc.h"
#include "tlsf_ownership.h"

enum tlsf_status tlsf_heap_get(struct tlsf_heap *heap, void *ptr)
{
	enum tlsf_status status = tlsf_ref(heap, ptr);

	tlsf_diagnose(heap);
	return status;
}

enum tlsf_status tlsf_heap_put(struct tlsf_heap *heap, void *ptr, bool *freed)
{
	bool last;
	enum tlsf_status status = tlsf_unref(heap, ptr, &last);

	if (last)
		status = tlsf_block_free(heap, tlsf_block_of(ptr));
	if (freed)
		*freed = last && !status;
	tlsf_diagnose(heap);
	return status;
}

enum tlsf_status tlsf_heap_free_potential(struct tlsf_heap *heap, void *ptr)
{
	enum tlsf_status status;
	tlsf_word_t state;

	if (!ptr)
		return TLSF_OK;
	status = tlsf_check_sole(heap, ptr, &state);
	if (!status) {
		tlsf_set_use(heap, tlsf_block_of(ptr), TLSF_GARBAGE);
		heap->garbage += (tlsf_count_t)tlsf_size(tlsf_block_of(ptr));
	}
	tlsf_diagnose(heap);
	return status;
}

/* Returns the bytes freed. */
static size_t collect(struct tlsf_heap *heap, struct tlsf_block *block,
		      bool (*keep)(void *ptr, void *ctx), void *ctx)
{
	size_t size = tlsf_size(block);
	bool kept = keep && keep(tlsf_payload(block), ctx);

	tlsf_putback(heap, block);
	heap->garbage -= (tlsf_count_t)size;
	return kept || tlsf_block_free(heap, block) ? 0 : size;
}

size_t tlsf_heap_collect(struct tlsf_heap *heap, bool (*keep)(void *ptr, void *ctx), void *ctx)
{
	struct tlsf_walk walk;
	size_t freed = 0;

	for (tlsf_walk_start(heap, &walk); walk.region && heap->garbage;) {
		enum tlsf_status status = tlsf_walk_step(heap, &walk);
		struct tlsf_block *block;

		if (status) {
			tlsf_damaged(heap, status);
			break;
		}
		block = tlsf_isolate(heap, &walk);
		if (block)
			freed += collect(heap, block, keep, ctx);
	}
	tlsf_diagnose(heap);
	return freed;
}

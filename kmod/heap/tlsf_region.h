/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Adding and removing regions, in two steps each. The first takes time in the
 * number of regions, but reads only what the second writes; so a port needs its
 * lock for the second alone, if it keeps other changes of regions out.
 */
#ifndef TLSF_REGION_H
#define TLSF_REGION_H

#include "tlsf_block.h"

/* A region and its neighbours in the list, or 0 where it has none. */
struct tlsf_place {
	tlsf_off_t first, end;
	tlsf_off_t prev, next;
};

/* Makes a heap of no regions, with a key unrelated to any before. */
void tlsf_heap_setup(struct tlsf_heap *heap);

/* Forgets all regions and blocks, but not the peak and the failures. */
void tlsf_heap_forget(struct tlsf_heap *heap);

enum tlsf_status tlsf_region_plan(struct tlsf_heap *heap, void *mem, size_t size,
				  struct tlsf_place *place);
void tlsf_region_attach(struct tlsf_heap *heap, const struct tlsf_place *place);

enum tlsf_status tlsf_region_find(const struct tlsf_heap *heap, void *mem,
				  struct tlsf_place *place);
enum tlsf_status tlsf_region_detach(struct tlsf_heap *heap, const struct tlsf_place *place);

#endif /* TLSF_REGION_H */

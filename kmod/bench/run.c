// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "run.h"

#define ROOMY_SIZE	SZ_64M
#define FLOOR		SZ_256K
#define CEILING		SZ_4M

#ifdef kmalloc_nolock
#define HAVE_NOLOCK	true
#else
#define HAVE_NOLOCK	false
#define kmalloc_nolock(...)	NULL
#define kfree_nolock		kfree
#endif

const struct bench_heap bench_empty_heap = { .kind = BENCH_EMPTY };

bool bench_available(enum bench_kind kind)
{
	return kind != BENCH_NOLOCK || HAVE_NOLOCK;
}

struct tlsf_arena *bench_arena(size_t size, size_t max_size, unsigned int flags)
{
	struct tlsf_arena_config config = {
		.name = KBUILD_MODNAME, .size = size, .max_size = max_size, .flags = flags,
	};

	return tlsf_arena_create(&config);
}

static size_t ceiling(enum bench_room room, size_t peak, unsigned int cpus)
{
	size_t fixed = max_t(size_t, PAGE_ALIGN(2 * peak), cpus * FLOOR);

	if (room == BENCH_GROWING)
		return max_t(size_t, 4 * fixed, CEILING);
	return room == BENCH_ROOMY ? max_t(size_t, fixed, ROOMY_SIZE) : fixed;
}

int bench_heap_open(struct bench_heap *heap, const struct bench_subject *subject, size_t peak,
		    unsigned int cpus)
{
	*heap = (struct bench_heap){
		.kind = subject->kind,
		.gfp = GFP_KERNEL | __GFP_NOWARN,
		.ceiling = ceiling(subject->room, peak, cpus),
	};
	if (heap->kind == BENCH_TLSF)
		heap->arena = bench_arena(subject->room == BENCH_GROWING ? FLOOR : heap->ceiling,
					  heap->ceiling, subject->flags);
	return PTR_ERR_OR_ZERO(heap->arena);
}

static __always_inline void *alloc_block(const struct bench_heap *heap, enum bench_kind kind,
					 size_t size)
{
	if (kind == BENCH_TLSF)
		return tlsf_alloc(heap->arena, size, heap->gfp);
	if (kind == BENCH_NOLOCK && size <= KMALLOC_MAX_CACHE_SIZE)
		return kmalloc_nolock(size, 0, NUMA_NO_NODE);
	if (kind == BENCH_KMALLOC || kind == BENCH_NOLOCK)
		return kmalloc(size, heap->gfp);
	OPTIMIZER_HIDE_VAR(size);
	return (void *)size;
}

static __always_inline void free_block(const struct bench_heap *heap, enum bench_kind kind,
				       struct bench_slot *slot)
{
	if (kind == BENCH_TLSF)
		tlsf_free(heap->arena, slot->ptr);
	else if (kind == BENCH_NOLOCK && slot->size <= KMALLOC_MAX_CACHE_SIZE)
		kfree_nolock(slot->ptr);
	else if (kind == BENCH_KMALLOC || kind == BENCH_NOLOCK)
		kfree(slot->ptr);
	slot->ptr = NULL;
}

static __always_inline bool replay(const struct bench_run *run, enum bench_kind kind,
				   const struct bench_op *op, const struct bench_op *end)
{
	const struct bench_heap *heap = run->heap;
	struct bench_slot *slots = run->slots;

	for (; op < end; op++) {
		struct bench_slot *slot = &slots[op->slot];

		if (!op->size) {
			free_block(heap, kind, slot);
			continue;
		}
		slot->size = op->size;
		slot->ptr = alloc_block(heap, kind, op->size);
		if (!slot->ptr)
			return false;
	}
	return true;
}

/* Each allocator has its own copy of the loop, and is called directly, as by a driver. */
bool bench_replay(const struct bench_run *run, u32 first, u32 last)
{
	const struct bench_op *op = run->load->ops + first, *end = run->load->ops + last;

	switch (run->heap->kind) {
	case BENCH_TLSF:
		return replay(run, BENCH_TLSF, op, end);
	case BENCH_KMALLOC:
		return replay(run, BENCH_KMALLOC, op, end);
	case BENCH_NOLOCK:
		return replay(run, BENCH_NOLOCK, op, end);
	default:
		return replay(run, BENCH_EMPTY, op, end);
	}
}

int bench_run_open(struct bench_run *run, const struct bench_heap *heap,
		   const struct bench_load *load)
{
	*run = (struct bench_run){ .heap = heap, .load = load };
	run->slots = vcalloc(load->slots, sizeof(*run->slots));
	return run->slots ? 0 : -ENOMEM;
}

/* A run that failed leaves blocks behind. */
void bench_run_close(struct bench_run *run)
{
	for (u32 i = 0; run->slots && i < run->load->slots; i++) {
		if (run->slots[i].ptr)
			free_block(run->heap, run->heap->kind, &run->slots[i]);
	}
	vfree(run->slots);
}

int bench_each_load(struct seq_file *out, const struct bench_subject *subject, bench_row_fn *row)
{
	const struct bench_load *load;

	for_each_load(load) {
		struct bench_heap heap;
		struct bench_run run;
		int err = bench_heap_open(&heap, subject, load->peak, 1);

		if (err)
			return err;
		err = bench_run_open(&run, &heap, load) ?: row(out, &run);
		bench_run_close(&run);
		tlsf_arena_destroy(heap.arena);
		if (err)
			return err;
	}
	return 0;
}

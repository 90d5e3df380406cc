// SPDX-License-Identifier: GPL-2.0
/*
 * The steps and their conditions are the core's. Their order is that of the
 * kernel's alloc.c, realloc.c, free.c and cache.c, where locks come between
 * them; scripts/tests/tlsfctl.test fails if the two part ways.
 */
#include <assert.h>
#include <linux/tlsf_netlink.h>
#include <sys/mman.h>
#include <unistd.h>

#include "simulate.h"
#include "tlsf_cache.h"
#include "util.h"

static_assert(POOL_SLOT == TLSF_MIN_BLOCK && POOL_HEADER == TLSF_HEADER, "a slot is a block");

/* Larger arenas are mapped anew, or the few pages that each run touches would add up. */
#define MAX_KEPT	(64 << 20)

struct cpu {
	struct tlsf_cache cache;
	bool counted, attached;
};

struct arena {
	struct tlsf_heap heap;
	struct tlsf_cache_group group;	/* closed in a strict arena */
	struct machine machine;
	struct cpu *cpus, *cpu;		/* all, and the caller's */
	unsigned short random[3];
	__u32 stay;			/* steps until the caller moves to another CPU */
	struct tlsf_block **blocks;	/* by slot */
};

/* Follows a call that went to the heap without a cache. */
static void attach(struct arena *arena)
{
	struct cpu *cpu = arena->cpu;

	if (cpu->attached ||
	    (!cpu->cache.claim && !tlsf_cache_group_open(&arena->group, &arena->heap)))
		return;
	if (!cpu->counted) {
		cpu->counted = true;
		arena->group.users++;
		tlsf_cache_group_update(&arena->group, &arena->heap);
	}
	tlsf_cache_claim(&cpu->cache, &arena->group, &arena->heap);
	cpu->attached = true;
}

static bool suits_cache(const struct arena *arena, size_t size)
{
	return !arena->group.exact || tlsf_cache_suits(&arena->cpu->cache, &arena->heap, size);
}

static void free_block(struct arena *arena, struct tlsf_block *block, bool may_spill)
{
	struct tlsf_heap *heap = &arena->heap;
	struct cpu *cpu = arena->cpu;
	size_t size = tlsf_size(block);
	bool cached = cpu->attached && tlsf_may_cache(heap, block, size) &&
		      suits_cache(arena, size);

	if (cached && tlsf_cache_put(&cpu->cache, tlsf_freed(heap, tlsf_payload(block), size)))
		return;
	if (cached && may_spill) {
		tlsf_cache_overflow(&cpu->cache, &arena->group, heap, block);
		cpu->attached = cpu->cache.claim;
	} else {
		tlsf_block_free(heap, block);
		attach(arena);
	}
}

static bool goes_to_cache(const struct arena *arena, size_t size)
{
	return arena->cpu->attached && tlsf_cache_serves(size);
}

static struct tlsf_block *cached_block(struct arena *arena, size_t size, size_t align)
{
	if (align > TLSF_GRAIN)
		return tlsf_cache_get_aligned(&arena->cpu->cache, &arena->heap, size, align);
	return tlsf_cache_get(&arena->cpu->cache, &arena->heap, size);
}

/* As in range.c, a pool's cache may serve a request that it would not be refilled for. */
static struct tlsf_block *cached_range(struct arena *arena, size_t size, size_t align)
{
	struct tlsf_cache *cache = &arena->cpu->cache;
	struct tlsf_block *block;

	if (!arena->cpu->attached || size > TLSF_COMMON_REQUEST)
		return NULL;
	block = tlsf_cache_hit_exact(cache, &arena->heap, size, align);
	if (block || align > TLSF_GRAIN)
		return block;
	return tlsf_cache_count(cache, tlsf_cache_carve(cache, &arena->heap, size));
}

/* The last test is for the call that raises the low event. */
static bool skips_refill(const struct arena *arena, size_t size, size_t align)
{
	const struct tlsf_heap *heap = &arena->heap;

	return arena->group.exact && (align > TLSF_GRAIN || !suits_cache(arena, size) ||
				      heap->usable / 8 * 7 - heap->used < size);
}

static struct tlsf_block *alloc_block(struct arena *arena, size_t size, size_t align)
{
	struct cpu *cpu = arena->cpu;
	struct tlsf_block *block = NULL;

	if (arena->group.exact)
		block = cached_range(arena, tlsf_size_for(size), align);
	else if (goes_to_cache(arena, size))
		block = cached_block(arena, size, align);
	if (block)
		return block;
	if (!goes_to_cache(arena, size) || skips_refill(arena, tlsf_size_for(size), align)) {
		block = tlsf_block_alloc_aligned(&arena->heap, tlsf_size_for(size), align);
		attach(arena);
		return block;
	}
	block = tlsf_cache_refill(&cpu->cache, &arena->group, &arena->heap, size, align);
	cpu->attached = cpu->cache.claim;
	return block;
}

static struct tlsf_block *grow(struct arena *arena, struct tlsf_block *old, size_t size,
			       size_t align)
{
	struct tlsf_heap *heap = &arena->heap;
	enum tlsf_room room = TLSF_ROOM_ELSEWHERE;
	struct tlsf_block *block = NULL;

	if (goes_to_cache(arena, size - TLSF_HEADER) && !tlsf_might_grow(heap, old))
		block = tlsf_cache_get_for_move(&arena->cpu->cache, heap, size - TLSF_HEADER,
						align);
	if (!block) {
		block = old;
		room = tlsf_find_room(heap, &block, size, arena->machine.cpus, TLSF_ROOM_BELOW);
	}
	if (room == TLSF_ROOM_ELSEWHERE)
		free_block(arena, old, false);
	else if (room == TLSF_ROOM_BELOW)
		tlsf_block_resize(heap, block, size);
	return room == TLSF_ROOM_NONE ? NULL : block;
}

static struct tlsf_block *resize(struct arena *arena, struct tlsf_block *old, size_t request,
				 size_t align)
{
	size_t size = tlsf_size_for(request);

	if (size > tlsf_size(old))
		return grow(arena, old, size, align);
	if (!arena->machine.cpus || !tlsf_cache_close_enough(tlsf_size(old), size - TLSF_HEADER))
		tlsf_block_resize(&arena->heap, old, size);
	return old;
}

/* To the next CPU after a fixed number of steps, or to any after a random number. */
static void migrate(struct arena *arena)
{
	const struct machine *machine = &arena->machine;
	size_t next = machine->in_turn ? arena->cpu - arena->cpus + 1 : nrand48(arena->random);

	arena->cpu = &arena->cpus[next % machine->cpus];
	arena->stay = machine->in_turn ? machine->stay : 1 + nrand48(arena->random) % machine->stay;
}

static bool run_step(struct arena *arena, const struct step *step)
{
	struct tlsf_block **block = &arena->blocks[step->slot];

	if (arena->stay && !--arena->stay)
		migrate(arena);
	if (step->kind == TRACE_FREE)
		free_block(arena, *block, true);
	else if (step->kind == TRACE_ALLOC)
		*block = alloc_block(arena, step->size, 1UL << step->align_shift);
	else
		*block = resize(arena, *block, step->size, 1UL << step->align_shift);
	return *block;
}

static bool run_steps(struct arena *arena, const struct spool *spool)
{
	struct step steps[SPOOL_CHUNK];
	size_t count;

	for (__u64 done = 0; (count = spool_read(spool, done, steps)); done += count)
		for (size_t i = 0; i < count; i++)
			if (!run_step(arena, &steps[i]))
				return false;
	return true;
}

static __u64 run_arena(const struct spool *spool, char *memory, __u64 size, struct machine machine)
{
	struct arena arena = {
		.machine = machine,
		.cpus = allocated(calloc(machine.cpus ?: 1, sizeof(*arena.cpus))),
		.random = { machine.seed, machine.seed >> 16 },
		.stay = machine.cpus > 1 ? machine.stay + 1 : 0,
		.blocks = allocated(calloc(spool->slots, sizeof(*arena.blocks))),
	};
	__u64 region = TLSF_BLOCK_MAX + getpagesize();
	bool fits;

	tlsf_heap_init(&arena.heap, memory, MIN(size, region));
	for (__u64 start = region; start < size; start += region)
		tlsf_heap_add_region(&arena.heap, memory + start, MIN(size - start, region));
	arena.cpu = arena.cpus;
	arena.group = (struct tlsf_cache_group){ .ceiling = size, .paused = !machine.cpus };
	arena.group.exact = spool->granule;
	tlsf_cache_group_update(&arena.group, &arena.heap);
	fits = run_steps(&arena, spool);
	free(arena.cpus);
	free(arena.blocks);
	return fits ? arena.heap.peak : 0;
}

void simulator_release(struct simulator *simulator)
{
	if (simulator->length)
		munmap(simulator->memory, simulator->length);
}

static char *memory_for(struct simulator *simulator, __u64 length)
{
	if (length <= MIN(simulator->length, MAX_KEPT))
		return simulator->memory;
	simulator_release(simulator);
	simulator->length = MIN(length < MAX_KEPT ? 2 * length : length, SIZE_MAX);
	simulator->memory = mmap(NULL, simulator->length, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (simulator->memory == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map %llu bytes to run the trace in", length);
	return simulator->memory;
}

/* One span. With seed 0 it starts at a multiple of the trace's largest alignment. */
static __u64 simulate_pool(struct simulator *simulator, __u64 size, struct machine machine)
{
	const struct spool *spool = simulator->spool;
	size_t align = MAX(spool->max_align, POOL_SLOT), head = TLSF_REGION_HEAD + TLSF_HEADER;
	size_t offset = (machine.seed * 0x9e3779b9ULL * POOL_SLOT - head) % align;
	__u64 granules = size / spool->granule;
	char *memory;

	if (granules > TLSF_BLOCK_MAX / POOL_SLOT)
		errx(EXIT_FAILURE, "the trace needs a span of over 2^25 granules; try larger ones");
	size = granules * POOL_SLOT + TLSF_REGION_OVERHEAD;
	memory = memory_for(simulator, size + align + offset);
	return run_arena(spool, memory + -(size_t)memory % align + offset, size, machine) /
	       POOL_SLOT * spool->granule;
}

/*
 * The kernel aligns a region to a page and no more, so the seed also chooses
 * where it starts within the trace's largest alignment. Seed 0 wastes the most.
 */
static __u64 simulate_arena(struct simulator *simulator, __u64 size, struct machine machine)
{
	size_t page = getpagesize(), align = MAX(simulator->spool->max_align, page);
	size_t offset = (page + machine.seed * 0x9e3779b9ULL * page) % align;
	char *memory = memory_for(simulator, size + align + offset);

	return run_arena(simulator->spool, memory + -(size_t)memory % align + offset, size,
			 machine);
}

__u64 simulate(struct simulator *simulator, __u64 size, struct machine machine)
{
	return (simulator->spool->granule ? simulate_pool : simulate_arena)(simulator, size,
									    machine);
}

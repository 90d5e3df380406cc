// SPDX-License-Identifier: GPL-2.0
/*
 * The steps and their conditions are the core's. Their order is that of the
 * kernel's alloc.c, realloc.c, free.c and cpu_cache.c, where locks come between
 * them; scripts/tests/tlsfctl.test fails if the two part ways.
 */
#include <linux/tlsf_netlink.h>
#include <sys/mman.h>
#include <unistd.h>

#include "simulate.h"
#include "tlsf_cache.h"
#include "util.h"

#define MAX_STAY	4096

/* Larger arenas are mapped anew, or the few pages that each run touches would add up. */
#define MAX_KEPT	(64 << 20)

struct arena {
	struct tlsf_heap heap;
	unsigned int cpus;
	struct tlsf_cache *caches;	/* by CPU, and then the depot */
	struct tlsf_cache *cache;	/* the caller's; NULL in a strict arena */
	struct tlsf_cache *depot;	/* NULL with one CPU */
	size_t share, depot_share;
	unsigned short random[3];
	__u32 stay;			/* steps until the caller moves to another CPU */
	struct tlsf_block **blocks;	/* by slot */
};

/* The caller's cache, ready for a refill or a spill. */
static struct tlsf_cache *tuned_cache(struct arena *arena)
{
	bool idle = tlsf_heap_is_tight(&arena->heap);

	tlsf_cache_set_limit(arena->cache, idle ? 0 : arena->share);
	if (arena->depot)
		tlsf_cache_set_limit(arena->depot, idle ? 0 : arena->depot_share);
	arena->cache->rounds = true;
	return arena->cache;
}

static void give(struct arena *arena, struct tlsf_block *block, bool may_spill)
{
	size_t size = tlsf_size(block);
	bool cached = arena->cache && size <= TLSF_CACHE_MAX_BLOCK;

	if (cached && tlsf_cache_put(arena->cache, &arena->heap, tlsf_payload(block), size))
		return;
	if (cached && may_spill)
		tlsf_cache_overflow(tuned_cache(arena), arena->depot, &arena->heap, block);
	else
		tlsf_block_free(&arena->heap, block);
}

static void flush(struct tlsf_cache *cache, struct tlsf_heap *heap)
{
	if (!cache->limit && !cache->room)
		return;
	while (tlsf_cache_held(cache))
		tlsf_cache_spill(cache, heap);
	tlsf_cache_init(cache, heap);
}

static struct tlsf_block *search(struct arena *arena, size_t size, size_t align)
{
	void *found = tlsf_heap_search(&arena->heap, size, align);

	if (!found) {
		for (unsigned int i = 0; i <= arena->cpus; i++)
			flush(&arena->caches[i], &arena->heap);
		found = tlsf_heap_search(&arena->heap, size, align);
	}
	return found ? tlsf_block_of(found) : NULL;
}

static bool goes_to_cache(const struct arena *arena, size_t size)
{
	return arena->cache && tlsf_cache_serves(size);
}

static struct tlsf_block *take(struct arena *arena, size_t size, size_t align)
{
	struct tlsf_heap *heap = &arena->heap;
	struct tlsf_block *block;

	if (!goes_to_cache(arena, size))
		return search(arena, size, align);
	block = align > TLSF_GRAIN ? tlsf_cache_pop_aligned(arena->cache, heap, size, align) :
				     tlsf_cache_hit(arena->cache, heap, size);
	return block ?: tlsf_cache_miss(tuned_cache(arena), arena->depot, heap, size, align) ?:
	       search(arena, size, align);
}

/* Gives up @old if @block, which is to take its place, is not NULL. */
static struct tlsf_block *replace(struct arena *arena, struct tlsf_block *old,
				  struct tlsf_block *block)
{
	if (block)
		give(arena, old, false);
	return block;
}

static struct tlsf_block *make_room(struct arena *arena, struct tlsf_block *old, size_t size)
{
	size_t payload = size - TLSF_HEADER;
	size_t rounded = goes_to_cache(arena, payload) ? tlsf_cache_block_size(payload) : size;
	struct tlsf_block *block = old;
	enum tlsf_room room = tlsf_find_room(&arena->heap, &block, size, rounded, TLSF_ROOM_BELOW);

	if (room == TLSF_ROOM_ELSEWHERE)
		return replace(arena, old, block);
	if (room == TLSF_ROOM_BELOW)
		tlsf_block_resize(&arena->heap, block, size);
	return room == TLSF_ROOM_NONE ? NULL : block;
}

static struct tlsf_block *resize(struct arena *arena, struct tlsf_block *old, size_t request,
				 size_t align)
{
	size_t size = tlsf_size_for(request), payload = size - TLSF_HEADER;
	struct tlsf_heap *heap = &arena->heap;
	struct tlsf_block *block = NULL;

	if (size <= tlsf_size(old)) {
		if (!arena->cache || !tlsf_cache_close_enough(tlsf_size(old), payload))
			tlsf_block_resize(heap, old, size);
		return old;
	}
	if (goes_to_cache(arena, payload) && !tlsf_might_grow(heap, old))
		block = align > TLSF_GRAIN ?
			tlsf_cache_hit_aligned(arena->cache, heap, payload, align) :
			tlsf_cache_hit_above(arena->cache, heap, payload);
	return replace(arena, old, block) ?: make_room(arena, old, size) ?:
	       replace(arena, old, search(arena, request, align)) ?:
	       make_room(arena, old, size);
}

static void migrate(struct arena *arena)
{
	arena->cache = &arena->caches[nrand48(arena->random) % arena->cpus];
	arena->stay = 1 + nrand48(arena->random) % MAX_STAY;
}

static bool run_step(struct arena *arena, const struct step *step)
{
	struct tlsf_block **block = &arena->blocks[step->slot];

	if (arena->stay && !--arena->stay)
		migrate(arena);
	if (step->kind == TRACE_FREE)
		give(arena, *block, true);
	else if (step->kind == TRACE_ALLOC)
		*block = take(arena, step->size, 1UL << step->align_shift);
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

/* A machine with several CPUs holds an eighth back for those that have yet to use the arena. */
static size_t share(const struct arena *arena, unsigned int order, struct machine machine)
{
	size_t bytes = tlsf_cache_share(&arena->heap, order);

	return machine.uniprocessor ? bytes : bytes - howmany(bytes, 8);
}

static void add_caches(struct arena *arena, struct machine machine)
{
	arena->caches = allocated(calloc(machine.cpus + 1, sizeof(*arena->caches)));
	arena->cache = machine.cpus ? arena->caches : NULL;
	arena->share = share(arena, 0, machine);
	if (machine.cpus < 2)
		return;
	arena->share = share(arena, __builtin_ctz(machine.cpus) + 1, machine);
	arena->depot = &arena->caches[machine.cpus];
	arena->depot_share = share(arena, 1, machine);
	arena->stay = 1;
}

static __u64 run_arena(const struct spool *spool, char *memory, __u64 size, struct machine machine)
{
	struct arena arena = {
		.cpus = machine.cpus,
		.random = { machine.seed, machine.seed >> 16 },
		.blocks = allocated(calloc(spool->slots, sizeof(*arena.blocks))),
	};
	__u64 region = TLSF_BLOCK_MAX + getpagesize();
	bool fits;

	tlsf_heap_init(&arena.heap, memory, MIN(size, region));
	for (__u64 start = region; start < size; start += region)
		tlsf_heap_add_region(&arena.heap, memory + start, MIN(size - start, region));
	add_caches(&arena, machine);
	fits = run_steps(&arena, spool);
	free(arena.caches);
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

/*
 * The kernel aligns a region to a page and no more, so the seed also chooses
 * where it starts within the trace's largest alignment. Seed 0 wastes the most.
 */
__u64 simulate(struct simulator *simulator, __u64 size, struct machine machine)
{
	size_t page = getpagesize(), align = MAX(simulator->spool->max_align, page);
	size_t offset = (page + machine.seed * 0x9e3779b9ULL * page) % align;
	char *memory = memory_for(simulator, size + align + offset);

	return run_arena(simulator->spool, memory + -(size_t)memory % align + offset, size,
			 machine);
}

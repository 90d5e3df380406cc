// SPDX-License-Identifier: GPL-2.0
/*
 * A strict arena makes exactly these calls. For one with caches this is a
 * likeness, built from the same steps: close enough to show how much a trace's
 * needs vary, but not to place each block where the kernel does.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "args.h"
#include "simulate.h"
#include "tlsf_cache.h"
#include "util.h"

#define MAX_STAY	4096

struct arena {
	struct machine machine;
	unsigned short random[3];
	__u32 stay;			/* steps until the caller moves to another CPU */
	struct tlsf_heap heap;
	struct tlsf_cache *caches;	/* by CPU */
	struct tlsf_cache *cache;	/* the caller's; NULL in a strict arena */
	void **blocks;			/* by slot */
};

/* The caller's cache, ready for a refill or a spill. */
static struct tlsf_cache *tuned_cache(struct arena *arena)
{
	size_t share = tlsf_cache_share(&arena->heap, __builtin_ctz(arena->machine.cpus));

	tlsf_cache_set_limit(arena->cache, tlsf_heap_is_tight(&arena->heap) ? 0 : share);
	arena->cache->rounds = true;
	return arena->cache;
}

static struct tlsf_block *take_cached(struct arena *arena, size_t size, size_t align)
{
	struct tlsf_heap *heap = &arena->heap;

	if (align <= TLSF_GRAIN)
		return tlsf_cache_hit(arena->cache, heap, size) ?:
		       tlsf_cache_refill(tuned_cache(arena), heap, size);
	return tlsf_cache_dig(arena->cache, heap, size, align) ?:
	       tlsf_cache_take_aligned(tuned_cache(arena), heap, size, align);
}

static void give(struct arena *arena, void *block)
{
	size_t size = tlsf_size(tlsf_block_of(block));

	if (!arena->cache || size > TLSF_CACHE_MAX_BLOCK)
		tlsf_heap_free(&arena->heap, block);
	else if (!tlsf_cache_put(arena->cache, &arena->heap, block, size) &&
		 !tlsf_cache_put(tuned_cache(arena), &arena->heap, block, size))
		tlsf_cache_evict(arena->cache, &arena->heap, tlsf_block_of(block));
}

static void *try_request(struct arena *arena, const struct step *step, void *block)
{
	size_t align = 1UL << step->align_shift;

	if (step->kind == TRACE_REALLOC)
		return tlsf_heap_realloc(&arena->heap, block, step->size);
	if (arena->cache && tlsf_cache_serves(step->size))
		block = tlsf_hand_out(&arena->heap, take_cached(arena, step->size, align));
	else
		block = tlsf_heap_alloc_aligned(&arena->heap, step->size, align);
	return block ?: tlsf_heap_search(&arena->heap, step->size, align);
}

static void *request(struct arena *arena, const struct step *step, void *block)
{
	void *served = try_request(arena, step, block);

	if (served)
		return served;
	for (unsigned int cpu = 0; cpu < arena->machine.cpus; cpu++)
		tlsf_cache_flush(&arena->caches[cpu]);
	return try_request(arena, step, block);
}

static void migrate(struct arena *arena)
{
	arena->cache = &arena->caches[nrand48(arena->random) % arena->machine.cpus];
	arena->stay = 1 + nrand48(arena->random) % MAX_STAY;
}

static bool run_step(struct arena *arena, const struct step *step)
{
	void **block = &arena->blocks[step->slot];

	if (arena->stay && !--arena->stay)
		migrate(arena);
	if (step->kind == TRACE_FREE)
		give(arena, *block);
	else
		*block = request(arena, step, *block);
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

static void add_caches(struct arena *arena)
{
	unsigned int cpus = arena->machine.cpus;

	arena->caches = allocated(calloc(cpus, sizeof(*arena->caches)));
	arena->cache = arena->caches;
	arena->stay = !!arena->machine.seed;
	for (unsigned int cpu = 0; cpu < cpus; cpu++)
		tlsf_cache_init(&arena->caches[cpu], &arena->heap);
}

static bool run_arena(const struct spool *spool, char *memory, __u64 size, struct machine machine)
{
	struct arena arena = {
		.machine = machine,
		.random = { machine.seed, machine.seed >> 16 },
		.blocks = allocated(calloc(spool->slots, sizeof(*arena.blocks))),
	};
	__u64 region = MAX_REQUEST + getpagesize();
	bool fits;

	tlsf_heap_init(&arena.heap, memory, MIN(size, region));
	for (__u64 start = region; start < size; start += region)
		tlsf_heap_add_region(&arena.heap, memory + start, MIN(size - start, region));
	if (machine.cpus)
		add_caches(&arena);
	fits = run_steps(&arena, spool);
	free(arena.caches);
	free(arena.blocks);
	return fits;
}

/*
 * The kernel aligns a region to a page and no more, so the seed also chooses
 * where it starts within the trace's largest alignment. Seed 0 wastes the most.
 */
bool simulate(const struct spool *spool, __u64 size, struct machine machine)
{
	size_t page = getpagesize(), align = MAX(spool->max_align, page);
	size_t offset = (page + machine.seed * 0x9e3779b9ULL * page) % align;
	size_t length = size + align + offset;
	char *memory = mmap(NULL, length, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	bool fits;

	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map %llu bytes to run the trace in", size);
	fits = run_arena(spool, memory + -(size_t)memory % align + offset, size, machine);
	munmap(memory, length);
	return fits;
}

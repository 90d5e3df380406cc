// SPDX-License-Identifier: GPL-2.0
/* The tests' memory on the host: mappings between guard pages. */
#include <err.h>
#include <sys/mman.h>

#include "fixture.h"
#include "port.h"

enum access { GUARD, FENCED, OPEN };

/* A range comes after those that contain it. Each GUARD is a whole mapping. */
static struct range {
	void *start;
	size_t size;
	enum access access;
} ranges[64];
static size_t nr_ranges;

static void record(void *start, size_t size, enum access access)
{
	size_t i = 0;

	while (i < nr_ranges && (ranges[i].start != start || ranges[i].size != size))
		i++;
	if (i == ARRAY_SIZE(ranges))
		errx(1, "too many ranges");
	nr_ranges = max(nr_ranges, i + 1);
	ranges[i] = (struct range){ start, size, access };
}

static void protect(void *start, size_t size, enum access access)
{
	if (mprotect(start, size, access == OPEN ? PROT_READ | PROT_WRITE : PROT_NONE))
		err(1, "mprotect");
	record(start, size, access);
}

void heap_fence(void *mem, size_t size)
{
	protect(mem, size, FENCED);
}

void heap_unfence(void *mem, size_t size)
{
	protect(mem, size, OPEN);
}

bool shim_readable(const void *address)
{
	for (size_t i = nr_ranges; i--;)
		if ((uintptr_t)address - (uintptr_t)ranges[i].start < ranges[i].size)
			return ranges[i].access == OPEN;
	return false;
}

void *heap_map(struct kunit *test, size_t size)
{
	size_t whole = size + 3 * HEAP_MAP_ALIGN;
	u8 *mem = mmap(NULL, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (mem == MAP_FAILED && size > SZ_1G)
		kunit_skip(test, "not enough address space");
	KUNIT_ASSERT_TRUE(test, mem != MAP_FAILED);
	record(mem, whole, GUARD);
	mem += HEAP_MAP_ALIGN - (uintptr_t)mem % HEAP_MAP_ALIGN;
	heap_unfence(mem, size);
	return mem;
}

void *heap_map_at(struct kunit *test, uintptr_t address, size_t size)
{
	void *mem = mmap((void *)address, size + HEAP_MAP_ALIGN, PROT_NONE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	KUNIT_ASSERT_PTR_EQ(test, mem, (void *)address);
	record(mem, size + HEAP_MAP_ALIGN, GUARD);
	heap_unfence(mem, size);
	return mem;
}

void shim_unmap_all(void)
{
	while (nr_ranges) {
		const struct range *range = &ranges[--nr_ranges];

		if (range->access == GUARD)
			munmap(range->start, range->size);
	}
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps light reclaim going on the first NUMA node until it is killed, as reading a large
 * file would. A guest has no disk, so the clean pages come from MADV_FREE.
 */
#include <err.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHUNK (1 << 20)

int main(void)
{
	size_t page = getpagesize(), size = sysconf(_SC_PHYS_PAGES) * page / CHUNK * 2 * CHUNK;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	unsigned long nodes = 1;

	if (memory == MAP_FAILED)
		err(1, "mmap");
	if (syscall(SYS_mbind, memory, size, MPOL_BIND, &nodes, 2, 0))
		err(1, "mbind");
	for (size_t offset = 0;; offset = (offset + CHUNK) % size) {
		for (size_t i = 0; i < CHUNK; i += page)
			memory[offset + i] = 1;
		if (madvise(memory + offset, CHUNK, MADV_FREE))
			err(1, "madvise");
	}
}

// SPDX-License-Identifier: GPL-2.0
/* The hooks of port.h. */
#include <assert.h>
#include <string.h>

#include "port.h"

void port_copy(void *to, const void *from, size_t n)
{
	assert(((uintptr_t)to | (uintptr_t)from | n) % sizeof(long) == 0);
	assert(to <= from || to >= from + n);
	memmove(to, from, n);
}

void port_clear(void *to, size_t n)
{
	assert(((uintptr_t)to | n) % sizeof(long) == 0);
	memset(to, 0, n);
}

/* As if another holder came first, now and then. */
bool port_wins_race(uint64_t word, uint64_t old)
{
	static unsigned int races;

	assert(word == old);
	return ++races % 3;
}

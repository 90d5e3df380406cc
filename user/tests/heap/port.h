/* SPDX-License-Identifier: GPL-2.0 */
/* A port that sets every hook, as the kernel does, and holds the core to their terms. */
#ifndef PORT_H
#define PORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TLSF_COPY port_copy
#define TLSF_CLEAR port_clear
#define TLSF_PEEK(value, address) \
	(shim_readable(address) && ((value) = *(address), (void)(value), true))
#define TLSF_LOAD(word) (word)
#define TLSF_STORE(word, value) ((word) = (value))
#define TLSF_SWAP(word, old, value) (port_wins_race(word, old) && ((word) = (value), true))
#define TLSF_TRAP port_trap

struct tlsf_fault;

void port_trap(const struct tlsf_fault *fault);
void port_copy(void *to, const void *from, size_t n);
void port_clear(void *to, size_t n);
bool port_wins_race(uint64_t word, uint64_t old);

/* Whether @address is in the tests' memory, and not fenced off. */
bool shim_readable(const void *address);

#endif /* PORT_H */

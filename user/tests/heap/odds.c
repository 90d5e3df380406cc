// SPDX-License-Identifier: GPL-2.0
/*
 * Measures how often a pointer that is no block passes for one. It asks the checks
 * that the calls begin with, as a call that is fooled would wreck the heap.
 */
#include <math.h>
#include <stdio.h>

#include "tlsf_block.h"

#define PLACES	(1 << 13)
#define ROUNDS	(1 << 19)

static uint64_t memory[4 * PLACES];
static struct tlsf_heap heap, other;

struct tally {
	uint64_t trials, live, sole, plain;
};

static void try(struct tally *tally, const void *ptr)
{
	tlsf_word_t state;
	size_t size;

	tally->trials++;
	tally->live += !tlsf_check_live(&heap, ptr, &state);
	tally->sole += tlsf_is_sole(&heap, ptr, &size);
	tally->plain += tlsf_is_plain(&heap, ptr, &size);
}

static void print(const char *kind, const struct tally *tally)
{
	const uint64_t passed[] = { tally->live, tally->sole, tally->plain };

	printf("%-16s%6s2^%.0f", kind, "", log2(tally->trials));
	for (size_t i = 0; i < 3; i++)
		printf("%12llu %c 2^%-5.1f", (unsigned long long)passed[i], passed[i] ? '=' : '<',
		       log2((passed[i] ?: 1) / (double)tally->trials));
	putchar('\n');
}

static uint64_t random_bits(void)
{
	static uint64_t state;
	uint64_t x = state += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

static void into_random_data(void)
{
	struct tally tally = {};
	uint64_t *words;

	tlsf_heap_init(&heap, memory, sizeof(memory));
	words = tlsf_heap_alloc(&heap, (PLACES + 1) * sizeof(*words));
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < PLACES; i++) {
			words[i] = random_bits();
			try(&tally, &words[i + 1]);
		}
	}
	print("random data", &tally);
}

/* Blocks of one heap pass or fail together, so each trial takes a new key. */
static void from_before_a_reset(void)
{
	struct tally tally = {};

	tlsf_heap_init(&heap, memory, sizeof(memory));
	for (int round = 0; round < 64 * ROUNDS; round++) {
		void *ptr;

		tlsf_heap_alloc(&heap, 64 + 8 * (round % PLACES));
		ptr = tlsf_heap_alloc(&heap, 1);
		tlsf_heap_reset(&heap);
		try(&tally, ptr);
	}
	print("before a reset", &tally);
}

/* It lies inside one of our blocks, or the bounds alone would tell. */
static void from_another_heap(void)
{
	struct tally tally = {};
	void *region;

	tlsf_heap_init(&heap, memory, sizeof(memory));
	region = tlsf_heap_alloc(&heap, sizeof(memory) / 2);
	for (int round = 0; round < 64 * ROUNDS; round++) {
		tlsf_heap_init(&other, region, sizeof(memory) / 2);
		tlsf_heap_alloc(&other, 64 + 8 * (round % PLACES));
		try(&tally, tlsf_heap_alloc(&other, 1));
	}
	print("another heap", &tally);
}

int main(void)
{
	printf("%-16s%10s%22s%22s%22s\n", "pointer", "trials", "passes as live", "may be freed",
	       "may be cached");
	into_random_data();
	from_before_a_reset();
	from_another_heap();
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* Seeded random operations over the whole API, against the model. */
#include "model.h"

/* About five bytes make an operation. */
#define SCRIPT_LENGTH SZ_32K

static void random_operations_agree_with_the_model(struct kunit *test)
{
	u8 *script = heap_map(test, SCRIPT_LENGTH);
	u32 state = heap_seed();

	kunit_info(test, "seed %u\n", state);
	for (size_t i = 0; i < SCRIPT_LENGTH; i++)
		script[i] = heap_random(&state);
	model_run(test, script, SCRIPT_LENGTH);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(random_operations_agree_with_the_model),
	{}
};

HEAP_SUITE(tlsf_heap_random, cases);

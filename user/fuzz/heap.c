// SPDX-License-Identifier: GPL-2.0
/* A libFuzzer target: its input is a script of operations for the heap's model. */
#include <stdlib.h>

#include "model.h"

void shim_end_case(struct kunit *test, enum kunit_status status)
{
	test->status = status;
	abort();
}

int fuzz_one(const u8 *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

int fuzz_one(const u8 *data, size_t size)
{
	struct kunit test = {};

	heap_case_init(&test);
	model_run(&test, data, size);
	shim_unmap_all();
	return 0;
}

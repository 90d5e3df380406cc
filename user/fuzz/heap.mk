# SPDX-License-Identifier: GPL-2.0
#
# "make fuzz" runs the heap's model on libFuzzer's inputs for FUZZ_SECONDS.  What it
# finds, and an input that fails, stay in build/fuzz/.  FUZZ_SETTINGS takes -D flags.

FUZZ_SECONDS ?= 600

.PHONY: fuzz build/fuzz/heap
fuzz:
	@scripts/need build fuzz
	@$(MAKE) -s build/fuzz/heap
	@mkdir -p build/fuzz/heap-corpus
	build/fuzz/heap -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -len_control=10 -timeout=20 \
		-verbosity=0 -print_final_stats=1 -artifact_prefix=build/fuzz/heap- build/fuzz/heap-corpus

build/fuzz/heap:
	@mkdir -p $(@D)
	clang $(HEAP_TEST_CFLAGS) -O2 $(HEAP_INSTRUMENT) -fsanitize=fuzzer $(FUZZ_SETTINGS) \
		-fno-sanitize-coverage=trace-cmp -o $@ user/fuzz/heap.c $(HEAP_MODEL_SOURCES) $(HEAP_SOURCES)

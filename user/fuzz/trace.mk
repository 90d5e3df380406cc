# SPDX-License-Identifier: GPL-2.0
#
# "make fuzz-parsers" fuzzes the size parser and the trace reader, each for
# PARSER_SECONDS.  What they find, and an input that fails, stay in build/fuzz/.

PARSER_SECONDS ?= 300
PARSER_FUZZERS := build/fuzz/size build/fuzz/trace

.PHONY: fuzz-parsers
fuzz-parsers:
	@scripts/need build fuzz
	@$(MAKE) -s $(PARSER_FUZZERS)
	@mkdir -p $(PARSER_FUZZERS:=-corpus)
	@echo '1.5 MiB' >build/fuzz/size-corpus/seed
	@printf '# seed\na 7 0x40 16\nr 7 4k\na 2 1\nf 7\n' >build/fuzz/trace-corpus/seed
	set -e; for fuzzer in $(PARSER_FUZZERS); do \
		$$fuzzer -max_total_time=$(PARSER_SECONDS) -max_len=512 -verbosity=0 \
			-print_final_stats=1 -artifact_prefix=$$fuzzer- $$fuzzer-corpus; \
	done

$(PARSER_FUZZERS): build/fuzz/%: user/fuzz/%.c $(wildcard user/trace/*.[ch])
	@mkdir -p $(@D)
	clang $(USER_CFLAGS) -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-Iuser/trace -o $@ $(filter %.c,$^) -lm

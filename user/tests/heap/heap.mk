# SPDX-License-Identifier: GPL-2.0
#
# The core's KUnit suites on the host, under ASan and UBSan:
#
#   [TLSF_SEED=N] make heap-test [HEAP_CONFIG=ROW] [CASES=PATTERN]
#
# ROW is like one of user/tests/heap/matrix, with dashes for its tabs.  "make coverage"
# lists the branches that the suites miss, and "make odds" measures how often the
# misuse check is fooled.

HEAP_CONFIG ?= gcc-64-O1-32-32-8-24-128-16-1-none

heap-columns := $(subst -, ,$(HEAP_CONFIG))
heap-settings := HEADER_BITS LINK_BITS ALIGN CLASSES SMALLEST_CLASS SUBDIVISIONS INTRINSICS
heap-hooks := $(word 11,$(heap-columns))
heap-hooks-libc := -DTLSF_USE_LIBC
heap-hooks-port := -DTLSF_PORT='"port.h"'
heap-hooks-diagnostic := $(heap-hooks-port) -DTLSF_DIAGNOSTIC=1

HEAP_TEST_DIR := build/heap/$(HEAP_CONFIG)
HEAP_TEST_CFLAGS := $(USER_CFLAGS) -Werror -g -Ikmod/heap -Ikunit/heap -Iuser/tests/heap
HEAP_INSTRUMENT := -fsanitize=address,undefined -fno-sanitize-recover=all

HEAP_MODEL_SOURCES := $(wildcard kunit/heap/model*.c) kunit/heap/fixture.c \
	user/tests/heap/memory.c user/tests/heap/shim.c
HEAP_TEST_HEADERS := $(HEAP_HEADERS) $(wildcard kunit/heap/*.h user/tests/heap/*.h)

heap-sources := $(HEAP_SOURCES) $(HEAP_MODEL_SOURCES) user/tests/heap/main.c user/tests/heap/port.c
ifeq ($(heap-hooks),diagnostic)
heap-sources += kunit/heap/random_test.c user/tests/heap/diagnostic_test.c
else
heap-sources += $(wildcard kunit/heap/*_test.c kunit/heap/scene.c)
endif

# ASan's shadow lies where these cases put their regions.
ifeq ($(word 2,$(heap-columns))$(findstring address,$(HEAP_INSTRUMENT)),32)
heap-sources += user/tests/heap/address_test.c
endif

HEAP_CC ?= $(word 1,$(heap-columns)) -m$(word 2,$(heap-columns))
heap-cc := $(HEAP_CC) $(HEAP_TEST_CFLAGS) \
	$(join $(heap-settings:%=-DTLSF_%=),$(wordlist 4,10,$(heap-columns))) \
	$(heap-hooks-$(heap-hooks))

.PHONY: heap-test coverage odds

heap-test: $(HEAP_TEST_DIR)/heap-test
	@$< $(if $(CASES),'$(CASES)')

$(HEAP_TEST_DIR)/heap-test: $(heap-sources:%.c=$(HEAP_TEST_DIR)/%.o)
	$(heap-cc) $(HEAP_INSTRUMENT) -o $@ $^

$(HEAP_TEST_DIR)/kmod/%.o: kmod/%.c $(HEAP_HEADERS) user/tests/heap/port.h
	@mkdir -p $(@D)
	$(heap-cc) $(HEAP_INSTRUMENT) -$(word 3,$(heap-columns)) -c -o $@ $<

# Optimising the tests themselves would take longer than it saves.
$(HEAP_TEST_DIR)/%.o: %.c $(HEAP_TEST_HEADERS)
	@mkdir -p $(@D)
	$(heap-cc) $(HEAP_INSTRUMENT) -c -o $@ $<

# mmap() puts regions anywhere.
build/heap/preload.so: user/tests/heap/preload.c $(HEAP_SOURCES) $(HEAP_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(HEAP_TEST_CFLAGS) -O2 -fPIC -shared -fno-builtin-malloc -DTLSF_USE_LIBC \
		-DTLSF_LINK_BITS=64 -o $@ $(filter %.c,$^)

coverage:
	@user/tests/heap/coverage

odds: build/heap/odds
	@$<

# The smaller alignment has the worse odds.
build/heap/odds: user/tests/heap/odds.c $(HEAP_SOURCES) $(HEAP_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(HEAP_TEST_CFLAGS) -O2 -DTLSF_ALIGN=8 -o $@ $(filter %.c,$^) -lm

# SPDX-License-Identifier: GPL-2.0
#
# The core's KUnit suites on the host, under ASan and UBSan.  HEAP_CONFIG is a
# row of user/tests/matrix, with dashes for its spaces.

HEAP_CONFIG ?= gcc-64-O1-32-32-8-24-128-16-1-none

heap-column = $(word $(1),$(subst -, ,$(HEAP_CONFIG)))
heap-hooks-libc := -DTLSF_USE_LIBC
heap-hooks-port := -DTLSF_PORT='"port.h"'

HEAP_TEST_DIR := build/heap/$(HEAP_CONFIG)
HEAP_TEST_CPPFLAGS := -Ikmod/heap -Ikunit -Iuser/tests
HEAP_TEST_CFLAGS := $(USER_CFLAGS) -Werror -g
HEAP_SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

HEAP_MODEL_SOURCES := $(wildcard kunit/heap_model*.c) kunit/heap_fixture.c \
	user/tests/memory.c user/tests/port.c user/tests/shim.c
HEAP_TEST_SOURCES := $(HEAP_MODEL_SOURCES) $(wildcard kunit/heap_*_test.c) user/tests/main.c
HEAP_TEST_HEADERS := $(HEAP_HEADERS) $(wildcard kunit/heap*.h user/tests/*.h)

heap-cc = $(call heap-column,1) -m$(call heap-column,2) $(HEAP_TEST_CFLAGS) $(HEAP_SANITIZE) \
	$(HEAP_TEST_CPPFLAGS) $(heap-hooks-$(call heap-column,11)) \
	$(join $(patsubst %,-DTLSF_%=,HEADER_BITS LINK_BITS ALIGN CLASSES SMALLEST_CLASS \
		SUBDIVISIONS INTRINSICS),$(wordlist 4,10,$(subst -, ,$(HEAP_CONFIG))))

.PHONY: heap-test

heap-test: $(HEAP_TEST_DIR)/heap-test
	@$< $(if $(CASES),'$(CASES)')

$(HEAP_TEST_DIR)/heap-test: $(patsubst %.c,$(HEAP_TEST_DIR)/%.o,$(HEAP_SOURCES) $(HEAP_TEST_SOURCES))
	$(heap-cc) -o $@ $^

$(HEAP_TEST_DIR)/kmod/%.o: kmod/%.c $(HEAP_HEADERS) user/tests/port.h
	@mkdir -p $(@D)
	$(heap-cc) -$(call heap-column,3) -c -o $@ $<

# Optimising the tests themselves would take longer than it saves.
$(HEAP_TEST_DIR)/%.o: %.c $(HEAP_TEST_HEADERS)
	@mkdir -p $(@D)
	$(heap-cc) -c -o $@ $<

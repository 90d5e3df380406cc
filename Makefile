# SPDX-License-Identifier: GPL-2.0
#
# Documentation/contributing.rst describes the targets.  Everything that is
# built goes under build/.

TLSF_VERSION := $(file <VERSION)

KDIR ?= /lib/modules/$(shell uname -r)/build
MODULE_DIR ?= build/modules/default

ifneq ($(LLVM),)
CC = clang $(addprefix --target=,$(notdir $(CROSS_COMPILE:%-=%)))
else ifneq ($(CROSS_COMPILE),)
CC = $(CROSS_COMPILE)gcc
AR = $(CROSS_COMPILE)ar
endif

# CFLAGS, CPPFLAGS and LDFLAGS are the user's.  These two hold for all host code.
CFLAGS ?= -O2 -g
USER_CPPFLAGS := -Ikmod/heap -Iuapi -DTLSF_VERSION='"$(TLSF_VERSION)"'
USER_CFLAGS := -std=gnu11 -Wall -Wextra

HEAP_SOURCES := $(wildcard kmod/heap/*.c)
HEAP_HEADERS := $(wildcard kmod/heap/*.h)

.DELETE_ON_ERROR:
.PHONY: all modules programs guest-programs lib demo test clean

all: modules programs

# A fragment adds to PROGRAMS what "make" builds, and to GUEST_PROGRAMS what
# scripts/vm puts on the guest's PATH as well.
include $(wildcard user/*/*.mk)

programs: $(PROGRAMS)

guest-programs: $(PROGRAMS) $(GUEST_PROGRAMS)
	@mkdir -p build && echo $^ >build/guest-programs

modules:
	+@scripts/kbuild '$(KDIR)' '$(MODULE_DIR)' modules

lib: build/libtlsf.a

build/libtlsf.a: $(HEAP_SOURCES:kmod/heap/%.c=build/lib/%.o)
	$(RM) $@
	$(AR) rcs $@ $^

build/lib/%.o: kmod/heap/%.c $(HEAP_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) -O2 -fPIC -DTLSF_USE_LIBC -c -o $@ $<

demo:
	@scripts/demo

test:
	@scripts/run-tests $(TESTS)

clean:
	$(RM) -r build

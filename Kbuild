# SPDX-License-Identifier: GPL-2.0

# What $(src) is relative to differs between kernel versions.
tlsf-dir := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))

# Outside a kernel tree there is no Kconfig to ask.
ifneq ($(KBUILD_EXTMOD),)
CONFIG_TLSF := m
CONFIG_TLSF_SAMPLE := m
CONFIG_TLSF_BENCH := m
# The suites use the KUnit of Linux 6.12.  Distributions' kernels have it as a module, if at all.
ifeq ($(VERSION).$(PATCHLEVEL) $(CONFIG_KUNIT),6.12 y)
CONFIG_TLSF_KUNIT_TEST := m
endif
export CONFIG_TLSF_SAMPLE CONFIG_TLSF_BENCH CONFIG_TLSF_KUNIT_TEST
endif

subdir-ccflags-y += $(addprefix -I$(tlsf-dir)/,kmod/include kmod/heap kmod uapi)
subdir-ccflags-y += -DTLSF_PORT='"heap_port.h"'
subdir-ccflags-y += -DTLSF_VERSION='"$(shell cat $(tlsf-dir)/VERSION)"'

tlsf-sources := $(wildcard $(addprefix $(tlsf-dir)/kmod/,*.c heap/*.c netlink/*.c))
tlsf-y := $(patsubst $(tlsf-dir)/%.c,%.o,$(tlsf-sources))
obj-$(CONFIG_TLSF) += tlsf.o

# These touch headers and free space, which KASAN has been told are out of bounds.
tlsf-raw := $(filter kmod/heap/%,$(tlsf-y)) $(addprefix kmod/,alloc.o arena.o capacity.o \
	cpu_cache.o drain.o free.o ownership.o payload.o realloc.o regions.o shortage.o stats.o \
	walk.o)
$(foreach object,$(tlsf-raw),$(eval KASAN_SANITIZE_$(object) := n) \
	$(eval KASAN_SANITIZE_$(notdir $(object)) := n))

obj-$(CONFIG_TLSF_SAMPLE) += kmod/sample/
obj-$(CONFIG_TLSF_BENCH) += kmod/bench/
obj-$(CONFIG_TLSF_KUNIT_TEST) += kunit/

# Distributions' bounds checks would add a third to a cache hit, whose indexes come from sizes
# that the tag has vouched for. A kernel with KASAN is one for finding faults, and keeps them.
ifndef CONFIG_KASAN
$(foreach object,$(tlsf-raw),$(eval UBSAN_SANITIZE_$(object) := n) \
	$(eval UBSAN_SANITIZE_$(notdir $(object)) := n))
endif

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

obj-$(CONFIG_TLSF) += tlsf.o
obj-$(CONFIG_TLSF_SAMPLE) += kmod/sample/
obj-$(CONFIG_TLSF_BENCH) += kmod/bench/
obj-$(CONFIG_TLSF_KUNIT_TEST) += kunit/

# These touch headers and free space, which KASAN has been told are out of bounds.
tlsf-raw := $(addprefix kmod/heap/, tlsf_alloc.o tlsf_bins.o tlsf_free.o tlsf_region.o \
	tlsf_resize.o tlsf_stats.o tlsf_verify.o tlsf_walk.o)
tlsf-raw += $(addprefix kmod/arena/, alloc.o arena.o capacity.o cpu_cache.o drain.o free.o \
	ownership.o payload.o realloc.o regions.o shortage.o stats.o walk.o)

tlsf-y := $(tlsf-raw)
tlsf-y += kmod/module.o kmod/trace.o
tlsf-y += $(addprefix kmod/arena/, arena_limits.o backing.o lifecycle.o registry.o report.o \
	system.o verify.o worker.o)
tlsf-y += $(addprefix kmod/control/, debugfs.o override.o snapshot.o)
tlsf-y += $(addprefix kmod/control/netlink/, batch.o client.o describe.o family.o manage.o \
	quota.o)

# Some kernel versions look up an object's setting by its path, and others by its name.
tlsf-exempt = $(foreach object,$(tlsf-raw) $(notdir $(tlsf-raw)), \
	$(eval $(1)_SANITIZE_$(object) := n))

$(call tlsf-exempt,KASAN)

# Distributions' bounds checks would add a third to a cache hit, whose indexes come from sizes
# that the tag has vouched for. A kernel with KASAN is one for finding faults, and keeps them.
ifndef CONFIG_KASAN
$(call tlsf-exempt,UBSAN)
endif

# SPDX-License-Identifier: GPL-2.0

# What $(src) is relative to differs between kernel versions.
tlsf-dir := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))

# Outside a kernel tree there is no Kconfig to ask.
ifneq ($(KBUILD_EXTMOD),)
CONFIG_TLSF := m
CONFIG_TLSF_SAMPLE := m
CONFIG_TLSF_SAMPLE_EDU := $(if $(CONFIG_PCI_MSI),m)
CONFIG_TLSF_BENCH := m
# The suites need the KUnit of Linux 6.12 or later.  Distributions' is a module, if they have it.
tlsf-has-6.12 := $(shell expr $(VERSION) \* 100 + $(PATCHLEVEL) \>= 612)
ifeq ($(tlsf-has-6.12) $(CONFIG_KUNIT),1 y)
CONFIG_TLSF_KUNIT_TEST := m
endif
export CONFIG_TLSF_SAMPLE CONFIG_TLSF_SAMPLE_EDU CONFIG_TLSF_BENCH CONFIG_TLSF_KUNIT_TEST
endif

subdir-ccflags-y += $(addprefix -I$(tlsf-dir)/,kmod/include kmod/heap kmod uapi)
subdir-ccflags-y += -include $(tlsf-dir)/kmod/compat_range.h
subdir-ccflags-y += -DTLSF_PORT='"heap_port.h"'
subdir-ccflags-y += -DTLSF_VERSION='"$(shell cat $(tlsf-dir)/VERSION)"'

obj-$(CONFIG_TLSF) += tlsf.o
obj-$(CONFIG_TLSF_SAMPLE) += kmod/sample/
obj-$(CONFIG_TLSF_BENCH) += kmod/bench/
obj-$(CONFIG_TLSF_KUNIT_TEST) += kunit/

tlsf-heap := $(addprefix kmod/heap/, tlsf_alloc.o tlsf_bins.o tlsf_free.o tlsf_region.o \
	tlsf_resize.o tlsf_stats.o tlsf_verify.o tlsf_walk.o)

tlsf-y := $(tlsf-heap) kmod/module.o kmod/trace.o
tlsf-y += $(addprefix kmod/arena/, alloc.o arena.o backing.o cache.o event.o free.o grow.o \
	limits.o nmi.o payload.o realloc.o region.o registry.o shrink.o size_for.o state.o \
	stats.o system.o walk.o work.o)
tlsf-y += $(addprefix kmod/arena/, pool.o range.o span.o)
tlsf-y += $(addprefix kmod/control/, debugfs.o leaks.o override.o snapshot.o)
tlsf-y += $(addprefix kmod/control/netlink/, batch.o client.o describe.o family.o manage.o \
	quota.o)

# The heap works on headers and free space, which KASAN has been told are out of bounds.
# Some kernel versions look up an object's setting by its path, and others by its name.
$(foreach object,$(tlsf-heap) $(notdir $(tlsf-heap)),$(eval KASAN_SANITIZE_$(object) := n))

# SPDX-License-Identifier: GPL-2.0
#
# Documentation/contributing.rst describes the targets.  Everything that is
# built goes under build/.

TLSF_VERSION := $(file <VERSION)

KDIR ?= /lib/modules/$(shell uname -r)/build
MODULE_DIR ?= build/modules/default

prefix ?= /usr/local
bindir ?= $(prefix)/bin
includedir ?= $(prefix)/include
libdir ?= $(prefix)/lib
datadir ?= $(prefix)/share

# No prefix applies here: the kernel looks for modules in one place.
kernel_release = $(or $(shell cut -d '"' -f 2 '$(KDIR)/include/generated/utsrelease.h'), \
		      $(error no kernel headers in $(KDIR): name them with KDIR=))
moduledir = $(DESTDIR)/lib/modules/$(kernel_release)/tlsf
installed_modules := tlsf.ko kmod/sample/*.ko kmod/bench/tlsf_bench.ko
depmod = $(if $(DESTDIR),,PATH="$$PATH:/sbin" depmod $(kernel_release))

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
LIB_OBJECTS := $(HEAP_SOURCES:kmod/heap/%.c=build/lib/%.o)
LIB_HEADERS := tlsf_heap.h tlsf_config.h
LIB_CC = $(CC) -DTLSF_USE_LIBC $(CPPFLAGS) $(USER_CFLAGS) -fPIC $(CFLAGS)

quoted = '$(subst ','\'',$(1))'

.DELETE_ON_ERROR:
.PHONY: all modules programs lib clean FORCE
.PHONY: install install-modules install-programs install-lib uninstall uninstall-lib
.PHONY: demo soak test test-install test-fresh docs deb

all: modules programs

include $(wildcard user/*/*.mk user/tests/*/*.mk)

programs: build/tlsfctl

# Objects that were compiled for another machine would otherwise look up to date.
$(TLSFCTL_OBJECTS): build/machine

build/machine: FORCE
	@mkdir -p $(@D)
	@$(CC) -dumpmachine | cmp -s - $@ || $(CC) -dumpmachine >$@

modules:
	+@scripts/kbuild '$(KDIR)' '$(MODULE_DIR)' modules

lib: build/libtlsf.a

build/libtlsf.a: $(LIB_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

build/lib/%.o: kmod/heap/%.c $(HEAP_HEADERS) build/lib/settings
	$(LIB_CC) -c -o $@ $<

# The command, and each macro that the core starts with, even from a port's header.
build/lib/settings: FORCE
	@mkdir -p $(@D)
	@{ printf '%s\n' $(call quoted,$(LIB_CC)); $(LIB_CC) -E -dM kmod/heap/tlsf_config.h; } >$@.new
	@cmp -s $@.new $@ || cp $@.new $@

install: install-modules install-programs

# Not through modules_install, which fails noisily to sign with a distribution's
# key, and compresses the modules before their owner can sign them.
install-modules: modules
	install -Dm644 -t '$(moduledir)' $(addprefix $(MODULE_DIR)/,$(installed_modules))
	scripts/packaging/publish-interface '$(MODULE_DIR)/Module.symvers' '$(moduledir)'
	$(depmod)

install-programs: programs
	install -D build/tlsfctl '$(DESTDIR)$(bindir)/tlsfctl'
	install -Dm644 user/tlsfctl/tlsfctl.8 '$(DESTDIR)$(datadir)/man/man8/tlsfctl.8'
	install -Dm644 user/tlsfctl/tlsfctl.bash \
		'$(DESTDIR)$(datadir)/bash-completion/completions/tlsfctl'
	install -Dm644 uapi/linux/tlsf_netlink.h '$(DESTDIR)$(includedir)/linux/tlsf_netlink.h'
	install -Dm644 uapi/tlsf.yaml '$(DESTDIR)$(datadir)/tlsf/tlsf.yaml'
	install -Dm644 user/tlsfctl/alerts.yml '$(DESTDIR)$(datadir)/tlsf/alerts.yml'

# The pkg-config file passes on the settings that callers must share with the library.
install-lib: lib
	install -Dm644 -t '$(DESTDIR)$(includedir)' $(addprefix kmod/heap/,$(LIB_HEADERS))
	install -Dm644 -t '$(DESTDIR)$(libdir)' build/libtlsf.a
	scripts/packaging/pkg-config-file '$(prefix)' '$(includedir)' '$(libdir)' \
		<build/lib/settings >build/lib/tlsf.pc
	install -Dm644 -t '$(DESTDIR)$(libdir)/pkgconfig' build/lib/tlsf.pc

uninstall-lib:
	$(RM) $(foreach header,$(LIB_HEADERS),'$(DESTDIR)$(includedir)/$(header)') \
		'$(DESTDIR)$(libdir)/libtlsf.a' '$(DESTDIR)$(libdir)/pkgconfig/tlsf.pc'

uninstall:
	$(RM) '$(DESTDIR)$(bindir)/tlsfctl' '$(DESTDIR)$(datadir)/man/man8/tlsfctl.8' \
		'$(DESTDIR)$(datadir)/bash-completion/completions/tlsfctl' \
		'$(DESTDIR)$(includedir)/linux/tlsf_netlink.h'
	$(RM) -r '$(DESTDIR)$(datadir)/tlsf' '$(moduledir)'
	$(depmod)

deb:
	@scripts/packaging/make-debs

docs:
	@scripts/docs

demo:
	@scripts/demo

test:
	@scripts/run-tests $(TESTS)

soak:
	@scripts/soak $(SOAK_SECONDS)

test-install:
	@scripts/run-tests scripts/tests/install/*.test

test-fresh:
	@scripts/run-tests scripts/tests/fresh/*.test

clean:
	$(RM) -r build

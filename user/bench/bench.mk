# SPDX-License-Identifier: GPL-2.0
#
# The host's side of "make bench".  Its flags are fixed, so that figures compare.

# The peers align to 8, so the core does.
BENCH_CORE_FLAGS := -DTLSF_USE_LIBC -DTLSF_ALIGN=8
BENCH_CC = $(CC) $(USER_CPPFLAGS) $(USER_CFLAGS) -O2 -g
BENCH_PLUGINS := $(patsubst user/bench/plugins/%.c,build/bench/%.so,$(wildcard user/bench/plugins/*.c))
BENCH_TRACES := $(patsubst user/%.xz,build/%,$(wildcard user/bench/traces/*.xz))
BENCH_PACKED := $(addprefix build/bench/packed/,kernel-boot kernel-files)

.PHONY: bench bench-files

bench:
	@scripts/bench $(BENCH)

bench-files: build/bench/tlsf-bench $(BENCH_PLUGINS) $(BENCH_TRACES) $(BENCH_PACKED) \
	build/bench/tlsf-bench-control

build/bench/tlsf-bench: $(wildcard user/bench/*.[ch] user/trace/*.[ch]) kmod/bench/op.h
	@mkdir -p $(@D)
	$(BENCH_CC) -pthread -o $@ $(filter %.c,$^)

# It borrows tlsfctl's transport.
build/bench/tlsf-bench-control: user/bench/control/main.c build/tlsfctl
	@mkdir -p $(@D)
	$(BENCH_CC) $(TLSFCTL_CPPFLAGS) -pthread -o $@ $< $(filter-out %/main.o,$(TLSFCTL_OBJECTS)) \
		$(shell $(PKG_CONFIG) --libs $(TLSFCTL_LIBRARIES))

# As "make lib" builds it, but for the alignment.
build/bench/core/%.o: kmod/heap/%.c $(HEAP_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) -O2 -fPIC $(BENCH_CORE_FLAGS) -c -o $@ $<

build/bench/libtlsf.a: $(HEAP_SOURCES:kmod/heap/%.c=build/bench/core/%.o)
	$(RM) $@
	$(AR) rcs $@ $^

$(patsubst %,build/bench/%.so,heap cache bounded shared): build/bench/libtlsf.a
build/bench/bounded.so: user/bench/plugins/cache.c
build/bench/mimalloc.so: BENCH_LIBS := -lmimalloc

# The core's calls to itself stay direct, as in a program that links it.
build/bench/%.so: user/bench/plugins/%.c user/bench/plugin.h
	@mkdir -p $(@D)
	$(BENCH_CC) -Wno-unused-parameter $(BENCH_CORE_FLAGS) -shared -fPIC -fno-plt \
		-Wl,--exclude-libs,ALL -o $@ $< $(filter %.a,$^) $(BENCH_LIBS)

build/bench/traces/%: user/bench/traces/%.xz
	@mkdir -p $(@D)
	xzcat $< >$@

build/bench/packed/%: build/bench/traces/%.trace build/bench/tlsf-bench
	@mkdir -p $(@D)
	build/bench/tlsf-bench pack $< >$@

# SPDX-License-Identifier: GPL-2.0

PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config

TLSFCTL_LIBRARIES := libnl-genl-3.0 smartcols json-c libtracefs libtraceevent
TLSFCTL_SOURCES := $(wildcard user/tlsfctl/*.c user/trace/*.c) $(HEAP_SOURCES)
TLSFCTL_OBJECTS := $(TLSFCTL_SOURCES:%.c=build/tlsfctl-objects/%.o)

# As system headers, the libraries' own are not held to our warnings.
TLSFCTL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DTLSF_PORT='"port.h"' \
	-Iuser/tlsfctl -Iuser/trace \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(TLSFCTL_LIBRARIES)))
TLSFCTL_LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ \
	$(shell $(PKG_CONFIG) --libs $(TLSFCTL_LIBRARIES))

build/tlsfctl: $(TLSFCTL_OBJECTS)
	$(TLSFCTL_LINK)

build/tlsfctl-objects/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(CC) $(USER_CPPFLAGS) $(TLSFCTL_CPPFLAGS) $(CPPFLAGS) $(USER_CFLAGS) $(CFLAGS) -MMD -MP \
		-c -o $@ $<

-include $(TLSFCTL_OBJECTS:.o=.d) build/tlsfctl-objects/user/tests/tlsfctl/simulate.d

build/simulate: build/tlsfctl-objects/user/tests/tlsfctl/simulate.o \
		$(filter-out %/main.o,$(TLSFCTL_OBJECTS))
	$(TLSFCTL_LINK)

build/bitflip.so: user/tests/tlsfctl/bitflip.c uapi/linux/tlsf_netlink.h
	@mkdir -p $(@D)
	$(CC) $(USER_CPPFLAGS) $(TLSFCTL_CPPFLAGS) $(USER_CFLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

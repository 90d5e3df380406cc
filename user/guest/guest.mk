# SPDX-License-Identifier: GPL-2.0
#
# netlink-test checks the kernel's side of the family, through tlsfctl's transport.

NETLINK_TEST_SOURCES := $(wildcard user/guest/*.c user/trace/*.c) \
	$(addprefix user/tlsfctl/,args.c batch.c clock.c decode.c link.c print.c query.c)
NETLINK_TEST_OBJECTS := $(NETLINK_TEST_SOURCES:%.c=build/tlsfctl-objects/%.o)

build/netlink-test: $(NETLINK_TEST_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(TLSFCTL_LIBRARIES))

-include $(NETLINK_TEST_OBJECTS:.o=.d)

# SPDX-License-Identifier: GPL-2.0
#
# netlink-test checks the kernel's side of the family, through tlsfctl's transport.

NETLINK_TEST_SOURCES := $(wildcard user/tests/netlink/*.c) user/trace/size.c \
	$(addprefix user/tlsfctl/,batch.c clock.c decode.c link.c query.c)
NETLINK_TEST_OBJECTS := $(NETLINK_TEST_SOURCES:%.c=build/tlsfctl-objects/%.o)

build/netlink-test: $(NETLINK_TEST_OBJECTS)
	$(TLSFCTL_LINK)

-include $(NETLINK_TEST_OBJECTS:.o=.d)

# SPDX-License-Identifier: GPL-2.0

build/stream: user/tests/guest/stream.c
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(CFLAGS) -o $@ $<

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# Lets a test in a guest wait for a program that runs in the background.

# await COMMAND...: until it succeeds, or has failed so often that it never will.
await()
{
	tries=3000
	until "$@" 2>/dev/null; do
		[ $((tries -= 1)) != 0 ] || return
		sleep 0.1
	done
}

# subscribed PID: its generic netlink socket has joined a group.  libnl keeps
# the PID in the low 22 bits of the port.
subscribed()
{
	awk -v pid="$1" '$2 == 16 && $3 % 4194304 == pid && $4 != 0 { found = 1 } END { exit !found }' \
		/proc/net/netlink
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# For tests that work in a Debian root of their own, at $root.

root=$tmp/root
trap 'as_root rm -rf --one-file-system "$tmp"' EXIT

# enter [VARIABLE=VALUE]... COMMAND...: the mounts are private to it, and end with it.
# It cannot load or unload a module of the host's.
enter()
{
	# shellcheck disable=SC2016
	as_root unshare --mount --pid --fork --kill-child sh -ec '
		mount --bind "$0" "$0"
		mount --rbind /dev "$0/dev"
		mount -t proc proc "$0/proc"
		exec setpriv --bounding-set -sys_module \
			chroot "$0" env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin "$@"' "$root" "$@"
}

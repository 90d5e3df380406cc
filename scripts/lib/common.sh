# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Sourced by the scripts that run on the host.

set -euo pipefail
shopt -s inherit_errexit nullglob

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scripts=$top/scripts
cache=${XDG_CACHE_HOME:-~/.cache}/tlsf
export top scripts cache

# Debian keeps depmod and debootstrap off an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

complain()
{
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# Progress.  scripts/run-tests names a descriptor that bypasses its logs.
say()
{
	complain "$@" 2>&"${TLSF_PROGRESS_FD:-2}"
}

die()
{
	complain "$@"
	exit 1
}

# quietly COMMAND...: show COMMAND's output only if it fails.
quietly()
{
	local output

	output=$("$@" 2>&1) && return
	printf '%s\n' "$output" >&2
	return 1
}

as_root()
{
	if [ "$EUID" = 0 ]; then
		"$@"
	else
		sudo "$@"
	fi
}

# A make that must not inherit the variables and job slots of a calling one.
own_make()
{
	env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS -u KDIR -u ARCH -u CROSS_COMPILE -u LLVM \
		make --no-print-directory -j"$(nproc)" "$@"
}

# cached NAME FUNCTION: unless $cache/NAME exists, run FUNCTION in an empty
# folder, which then takes that name.  Checkouts share the cache, so one fills
# an entry while the others wait, and none ever sees half of it.
cached()
{
	local entry=$cache/$1 lock

	[ ! -d "$entry" ] || return 0
	mkdir -p "$cache"
	exec {lock}>"$entry.lock"
	flock -n "$lock" || { say "waiting for another process to prepare $1"; flock "$lock"; }
	if [ ! -d "$entry" ]; then
		rm -rf "$entry.new"
		mkdir "$entry.new"
		(cd "$entry.new"; "$2" >&2)
		mv "$entry.new" "$entry"
	fi
	exec {lock}>&-
}

# locked NAME COMMAND...: for scripts that run at once and build the same files.
locked()
{
	mkdir -p "$top/build"
	{
		flock 9
		"${@:2}"
	} 9>"$top/build/$1.lock"
}

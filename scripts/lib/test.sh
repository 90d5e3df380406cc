# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Sourced by each scripts/tests/*.test, which then runs in the checkout's top
# folder, under "set -euo pipefail", with a scratch folder in $tmp.

# shellcheck source=SCRIPTDIR/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=SCRIPTDIR/tap.sh
. "$scripts/lib/tap.sh"

cd "$top" || exit
tmp=$(mktemp -d --tmpdir tlsf-test.XXXXXX)
trap 'rm -rf "$tmp"' EXIT

# build TARGET...: make them, while no other test does.
build()
{
	locked programs own_make -s "$@" >&2
}

# in_guest KERNEL [VM OPTION]... -- SCRIPT [ARGUMENT]...: run a test in a guest,
# under scripts/guest/run-test.  A relative SCRIPT is in scripts/tests/.  The
# time limit is against a hang, and leaves room for a host that is ten times slower.
in_guest()
{
	local options=(--kernel "$1" --timeout 3600) prefix="$1: " script status=0

	shift
	while [ "$1" != -- ]; do
		options+=("$1")
		shift
	done
	script=$(cd "$scripts/tests" && realpath "$2")
	"$scripts/vm" "${options[@]}" --file "$script" -- \
		env TAP_PREFIX="$prefix" run-test "${script##*/}" "${@:3}" |
		/usr/bin/python3 -B "$scripts/lib/ktap.py" "$prefix" || status=$?
	verdict $status "${prefix}the guest ends in time, with a clean log"
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# Checks that print TAP, for tests on the host and in the guest alike.  A check
# that fails does not end the test: scripts/run-tests counts the lines.  They are
# ours because the guests have only busybox's sh, in which bats cannot run.

# verdict STATUS DESCRIPTION [DETAILS]: the details are shown after a failure.
verdict()
{
	if [ "$1" = 0 ]; then
		printf 'ok - %s\n' "${TAP_PREFIX:-}$2"
	else
		printf 'not ok - %s\n' "${TAP_PREFIX:-}$2"
		printf '%s\n' "${3:-}" | sed 's/^/# /'
	fi
}

# capture COMMAND...: sets tap_status, and tap_output to both of its streams.
capture()
{
	tap_status=0
	tap_output=$("$@" 2>&1) || tap_status=$?
}

# check DESCRIPTION COMMAND...: COMMAND succeeds.  It runs in a subshell, where
# "set -e" is off: join a function's steps with &&.
check()
{
	tap_name=$1
	shift
	capture "$@"
	verdict "$tap_status" "$tap_name" "status $tap_status from: $*
$tap_output"
}

# check_output DESCRIPTION STATUS REGEX COMMAND...: COMMAND exits with STATUS,
# and prints a line that matches REGEX.
check_output()
{
	tap_name=$1 tap_wanted=$2 tap_regex=$3 tap_wrong=0
	shift 3
	capture "$@"
	[ "$tap_status" = "$tap_wanted" ] &&
		[ "$(printf '%s\n' "$tap_output" | grep -cE -- "$tap_regex")" != 0 ] || tap_wrong=1
	verdict $tap_wrong "$tap_name" "wanted status $tap_wanted and /$tap_regex/, got $tap_status from: $*
$tap_output"
}

# check_equal DESCRIPTION WANTED GOT
check_equal()
{
	tap_wrong=0
	[ "$2" = "$3" ] || tap_wrong=1
	verdict $tap_wrong "$1" "wanted: $2
got:    $3"
}

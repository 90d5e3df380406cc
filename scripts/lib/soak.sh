# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# soak KERNEL SECONDS [MODULE PARAMETER]...: on four CPUs, and a fifth that is isolated.
soak()
{
	build build/stream
	in_guest "$1" --cpus 5 --append isolcpus=4 --nodes 2 --timeout $(($2 + 3600)) \
		--module kunit/guest --with build/stream --file scripts/tests/await.sh \
		-- soak.guest seconds="$2" "${@:3}"
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# The command line of scripts/vm.

usage()
{
	cat <<-'END'
	Usage: scripts/vm [OPTION]... [-- COMMAND]

	Boot a guest with tlsf.ko loaded and run COMMAND in sh, or give a shell.  One
	argument is a shell script; several are a program and its arguments.  Exit with
	COMMAND's status, or with 1 after a time-out or a fault in the kernel.

	  --kernel NAME      6.1, 6.12 (default), 6.12-rt, latest or latest-rt: Debian's
	                     debug or debug-rt: built here, with KUnit and the checkers
	                     debug-arm64: with KUnit; that guest has no tlsfctl
	                     debug-latest: the latest, with KUnit and lockdep
	                     or the path of a kernel's build folder
	  --cpus N           emulated in parallel; default 2
	  --memory SIZE      such as 256M or "2 GiB"; default 512M
	  --spare-cpus N     further CPUs, which stay offline
	  --one-thread       emulate the CPUs in turn, on one of the host's
	  --nodes N          split the memory into N NUMA nodes
	  --timeout SECONDS  from the end of the boot; default 300, but no limit for a
	                     shell; 0: no limit
	  --icount           one CPU, whose clock advances 1 ns an instruction

	These may be repeated:
	  --append ARGS      add ARGS to the kernel's command line
	  --device SPEC      add a QEMU device, such as edu or intel-iommu, but no network
	                     device; ivshmem-plain takes size=, by default 4M
	  --module DIR       build a kbuild folder against tlsf, and put its modules in
	                     the guest's working directory
	  --file PATH        copy a file or folder there
	  --with PATH        give the guest a program, on its PATH, or a folder, at the
	                     same path, with the shared libraries that they need
	END
}

bad_usage()
{
	complain "$* (see --help)"
	exit 2
}

# whole OPTION VALUE MIN MAX
whole()
{
	if [[ ! $2 =~ ^[0-9]{1,9}$ ]] || ((10#$2 < $3 || 10#$2 > $4)); then
		bad_usage "$1 takes a whole number from $3 to $4, not '$2'"
	fi
	echo $((10#$2))
}

# A number with no unit is MiB, as for QEMU, unless only bytes make sense of it.
mebibytes()
{
	local size=${1^^} bytes

	size=${size// /}
	if [[ $size =~ ^0X[0-9A-F]{1,15}$ ]]; then
		bytes=$((size))
	elif [[ $size =~ ^[0-9]{1,6}$ ]]; then
		bytes=$((10#$size << 20))
	elif [[ $size =~ ^([0-9]{1,15})B?$ || $size =~ ^([0-9]{1,9}(\.[0-9]+)?[KMG])I?B?$ ]]; then
		bytes=$(LC_ALL=C numfmt --from=iec "${BASH_REMATCH[1]}")
	else
		bad_usage "--memory takes a size such as 512M or 2GiB, not '$1'"
	fi
	((bytes >= 128 << 20)) || bad_usage "--memory must be at least 128M, not '$1'"
	echo $((bytes >> 20))
}

module_folder()
{
	[ -f "$1/Kbuild" ] || [ -f "$1/Makefile" ] ||
		bad_usage "--module: '$1' is not a folder with a Kbuild or a Makefile"
	realpath -- "$1"
}

readable()
{
	[ -r "$2" ] || bad_usage "$1: cannot read '$2'"
	realpath --no-symlinks -- "$2"
}

# QEMU would let a later driver= replace the name, and takes JSON too.
device()
{
	[[ $1 =~ ^[[:alnum:]][[:alnum:]_.-]*(,|$) && $1 != *,driver=* ]] ||
		bad_usage "--device takes NAME[,PROPERTY=VALUE]..., not '$1'"
	[[ $1 != vfio-* && $1 != usb-host* ]] ||
		bad_usage "--device: a guest gets none of the host's devices, so no ${1%%,*}"
	echo "$1"
}

parse_command()
{
	interactive=
	if [ $# = 1 ]; then
		command=$1
	elif [ $# != 0 ]; then
		command=${*@Q}
	elif [ -t 0 ]; then
		interactive=1
	else
		command=$(cat)
	fi
}

parse_options()
{
	local known=kernel:,cpus:,spare-cpus:,one-thread,memory:,nodes:,timeout:,icount
	local parsed

	known+=,append:,device:,module:,file:,with:,help
	kernel=6.12 cpus='' spare=0 threads=multi memory=512 nodes=1 timeout='' icount='' append=''
	devices=() modules=() files=() host_paths=()
	parsed=$(getopt --name vm --options +h --longoptions "$known" -- "$@") ||
		bad_usage "bad option"
	eval "set -- $parsed"
	while [ "$1" != -- ]; do
		case $1 in
		-h|--help)	usage; exit ;;
		--icount)	icount=1; shift; continue ;;
		--kernel)	kernel=$2 ;;
		--cpus)		cpus=$(whole "$1" "$2" 1 255) ;;
		--memory)	memory=$(mebibytes "$2") ;;
		--spare-cpus)	spare=$(whole "$1" "$2" 0 254) ;;
		--one-thread)	threads=single; shift; continue ;;
		--nodes)	nodes=$(whole "$1" "$2" 1 8) ;;
		--timeout)	timeout=$(whole "$1" "${2%s}" 0 999999) ;;
		--append)	append+=" $2" ;;
		--device)	devices+=("$(device "$2")") ;;
		--module)	modules+=("$(module_folder "$2")") ;;
		--file)		files+=("$(readable "$1" "$2")") ;;
		--with)		host_paths+=("$(readable "$1" "$(type -P -- "$2" || echo "$2")")") ;;
		esac
		shift 2
	done
	if [ -n "$icount" ] && [ "${cpus:=1}" != 1 ]; then
		bad_usage "--icount counts on one CPU only, not $cpus"
	fi
	parse_command "${@:2}"
	: "${cpus:=2}" "${timeout:=$((interactive ? 0 : 300))}"
}

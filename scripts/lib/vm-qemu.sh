# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# The guest's machine.  It has no network and no disk, and talks through four
# serial ports: the kernel's log, the command's standard output, its standard
# error, and a line as it starts and its exit status as it ends.

configured()
{
	grep -qx "CONFIG_$1=y" "$kdir/.config"
}

# Sets arch, image, and cross: the make variables that its modules need.
inspect_kernel()
{
	local option

	cross=()
	if configured ARM64; then
		"$scripts/need" arm64
		arch=arm64 image=$kdir/arch/arm64/boot/Image
		cross=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
	elif ! configured X86_64; then
		die "$kernel is built for neither x86-64 nor arm64"
	elif [ ! -d "$kdir/arch/x86/boot" ] && configured PVH; then
		# A stock kernel, decompressed in advance: QEMU starts it through PVH.
		arch=amd64 image=$kdir/vmlinux
	else
		arch=amd64 image=$kdir/arch/x86/boot/bzImage
	fi
	! configured CC_IS_CLANG || cross+=(LLVM=1)
	[ -f "$image" ] || die "$image is missing: build that kernel first"
	for option in BLK_DEV_INITRD BINFMT_ELF BINFMT_SCRIPT DEVTMPFS PROC_FS SYSFS \
		      SERIAL_8250_CONSOLE; do
		configured "$option" || die "the guest needs a kernel with CONFIG_$option=y"
	done
}

# /dev/kvm can exist and yet hang the guest where the CPU shows neither flag.
has_kvm()
{
	[ -w /dev/kvm ] && grep -qwE 'vmx|svm' /proc/cpuinfo
}

# A CPU that comes online would spin to calibrate it, at times for minutes when CPUs
# take turns.  x86 delays by the time-stamp counter, which -icount runs at 1 GHz.
preset_delay_loop()
{
	[ "$arch" != amd64 ] ||
		cmdline+=" lpj=$((10 ** 9 / $(sed -n 's/^CONFIG_HZ=//p' "$kdir/.config")))"
}

add_processor()
{
	# Without RDRAND the kernel's generator starts unseeded, and slows kmalloc.
	local cpu=qemu64,+rdrand

	[ "$arch" = amd64 ] || cpu=cortex-a57
	qemu+=(-smp "$((cpus + spare))")
	[ "$spare" = 0 ] || cmdline+=" maxcpus=$cpus"
	if [ -n "$icount" ]; then
		qemu+=(-accel tcg -cpu "$cpu" -icount "shift=0,sleep=off" -seed 1
		       -rtc "base=2020-01-01,clock=vm")
		cmdline+=" nokaslr"
		[ "$spare" = 0 ] || preset_delay_loop
	elif [ "$arch" = amd64 ] && has_kvm; then
		qemu+=(-accel kvm -cpu host)
	else
		qemu+=(-accel "tcg,thread=$threads" -cpu "$cpu")
	fi
}

add_memory()
{
	local node each=$((memory / nodes))

	qemu+=(-m "$((each * nodes))M")
	for ((node = 0; nodes > 1 && node < nodes; node++)); do
		qemu+=(-object "memory-backend-ram,id=ram$node,size=${each}M"
		       -numa "node,memdev=ram$node")
	done
}

add_ports()
{
	local port backends=("file,path=${run//,/,,}/log" "file,path=/dev/fd/3" "file,path=/dev/fd/4"
			     "file,path=${run//,/,,}/status") card=pci-serial-4x

	[ -z "$interactive" ] || backends[1]=stdio,signal=off
	for port in 0 1 2 3; do
		qemu+=(-chardev "${backends[port]},id=port$port")
		[ "$arch" = arm64 ] || qemu+=(-serial "chardev:port$port")
		card+=,chardev$((port + 1))=port$port
	done
	[ "$arch" = amd64 ] || qemu+=(-device "$card")
}

# Sets qemu to the emulator, with an empty machine.
choose_machine()
{
	local usr

	usr=$("$scripts/trixie-tools" qemu)
	export QEMU_MODULE_DIR=$usr/lib/x86_64-linux-gnu/qemu
	if [ "$arch" = arm64 ]; then
		qemu=("$usr/bin/qemu-system-aarch64" -machine virt)
	else
		qemu=("$usr/bin/qemu-system-x86_64")
	fi
	qemu+=(-L "$usr/share/qemu" -L "$usr/share/seabios")
	qemu+=(-nodefaults -no-user-config -nic none -display none -no-reboot)
}

# A network card takes a backend, and a switch has addresses for its ports.
is_network_device()
{
	[[ $("${qemu[@]}" -device "$1,help") =~ (netdev|macaddr)= ]]
}

# add_shared_memory SPEC: ivshmem-plain has no size of its own, only a backend's.
add_shared_memory()
{
	local spec=$1 size=4M backend=shared${#qemu[@]}

	if [[ $spec =~ ,size=([^,]*) ]]; then
		size=${BASH_REMATCH[1]} spec=${spec/"${BASH_REMATCH[0]}"}
	fi
	if [[ $spec =~ ,memdev=([^,]*) ]]; then
		backend=${BASH_REMATCH[1]}
	fi
	qemu+=(-object "memory-backend-ram,id=$backend,size=$size" -device "$spec,memdev=$backend")
}

# An IOMMU must precede the devices that it serves.
add_iommu()
{
	qemu=("${qemu[0]}" -machine "q35,kernel-irqchip=split" -device "$1" "${qemu[@]:1}")
	cmdline+=" intel_iommu=on"
}

add_devices()
{
	local spec name

	for spec in "${devices[@]}"; do
		name=${spec%%,*}
		! is_network_device "$name" ||
			bad_usage "--device: a guest has no network, and $name is a network device"
		case $name in
		intel-iommu)	add_iommu "$spec" ;;
		ivshmem-plain)	add_shared_memory "$spec" ;;
		*)		qemu+=(-device "$spec") ;;
		esac
	done
}

# With the last lines of the kernel's log, which usually say why.
die_with_log()
{
	tail -n 60 "$run/log" | tr -d '\r' >&2
	die "$@"
}

# count_down SECONDS [FILE]: fails if they pass before QEMU ends, or FILE gets a byte.
count_down()
{
	local left

	for ((left = $1; left > 0; left--)); do
		if [ -s "${2:-}" ] || ! kill -0 "$qemu_pid"; then
			return
		fi
		sleep 1
	done
	return 1
}

# The time limit is the command's alone, as a busy host can stretch a boot to minutes.
enforce_timeout()
{
	local boot_limit=$((timeout > 900 ? timeout : 900))

	if ! count_down $boot_limit "$run/status"; then
		echo "the guest did not boot in $boot_limit s" >"$run/late"
	elif ! count_down "$timeout"; then
		echo "timed out after $timeout s (see --timeout)" >"$run/late"
	else
		return
	fi
	kill "$qemu_pid"
}

# The kernel's detectors go by the host's clock, which runs on while the host keeps the
# guest waiting.  So they get their longest limits, and then end a guest that is stuck.
relax_detectors()
{
	cmdline+=" no_timer_check rcupdate.rcu_cpu_stall_timeout=300 watchdog_thresh=60"
	cmdline+=" sysctl.kernel.panic_on_rcu_stall=1 softlockup_panic=1"
	cmdline+=" sysctl.kernel.hung_task_timeout_secs=600 hung_task_panic=1"
}

# exit_with_result STATUS: as the command did, if QEMU and the kernel ended well.
exit_with_result()
{
	local status

	awk -f "$scripts/lib/reports.awk" "$run/log" >&2 || die "the kernel reported a fault"
	[ ! -e "$run/late" ] || die_with_log "$(<"$run/late")"
	[ "$1" = 0 ] || die "QEMU failed with status $1"
	status=$(tr -dc 0-9 <"$run/status")
	[ -n "$status" ] || die_with_log "the guest stopped before the command had ended"
	exit "$status"
}

# Boot $image with $run/initramfs, and exit.
boot()
{
	local qemu relays=() status=0
	local cmdline="console=ttyS0,115200 loglevel=5 printk.devkmsg=on oops=panic panic=-1"

	cmdline+=" cryptomgr.notests pty.legacy_count=0"	# these only cost time
	relax_detectors
	choose_machine
	add_devices
	add_processor
	add_memory
	add_ports
	touch "$run/log"

	exec 3> >(cat)
	relays+=($!)
	exec 4> >(cat >&2 3>&-)
	relays+=($!)
	[ -n "$interactive" ] || exec </dev/null
	"${qemu[@]}" -kernel "$image" -initrd "$run/initramfs" -append "$cmdline$append" <&0 &
	qemu_pid=$!
	exec 3>&- 4>&-
	[ "$timeout" = 0 ] || enforce_timeout &>/dev/null &
	wait "$qemu_pid" || status=$?
	qemu_pid=
	wait "${relays[@]}" || :
	exit_with_result $status
}

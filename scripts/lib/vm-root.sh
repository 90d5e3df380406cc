# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# The guest's files: builds what is stale, and packs it under $root.

# Sets run, the folder that lasts as long as this guest, and root.
prepare_guest()
{
	run=$(mktemp -d --tmpdir tlsf-vm.XXXXXX)
	trap '[ -z "${qemu_pid:-}" ] || kill "$qemu_pid"; rm -rf "$run"' EXIT
	root=$run/root
	mkdir -p "$root"/{root,usr/bin}
	cp -r "$scripts/guest/." "$scripts/lib/tap.sh" "$root/usr/bin"
	mv "$root/usr/bin/init" "$root"
	[ -n "$interactive" ] || printf '%s\n' "$command" >"$root/command"
}

# Debian's static busybox, unpacked rather than installed: installing it would
# rebuild the host's initramfs.
unpack_busybox()
{
	"$scripts/debian" "bookworm:$arch" update
	"$scripts/debian" "bookworm:$arch" unpack busybox-static
}

add_busybox()
{
	cached "busybox-$arch" unpack_busybox
	mkdir -p "$root"/{bin,sbin,dev,etc,proc,sys,tmp}
	cp "$cache/busybox-$arch/bin/busybox" "$root/bin"
	ln -s busybox "$root/bin/sh"
	ln -s ../bin/busybox "$root/sbin/modprobe"
	printf '%s\n' root::0:0::/root:/bin/sh nobody::65534:65534::/tmp:/bin/sh >"$root/etc/passwd"
	printf '%s\n' root::0: nogroup::65534: >"$root/etc/group"
}

add_libraries()
{
	{ ldd "$@" 2>/dev/null || :; } | sed -n 's|^\t[^/]*\(/.*\) (0x.*|\1|p' | sort -u |
		xargs -r -d '\n' cp --dereference --parents --target-directory "$root"
}

add_host_path()
{
	local objects=("$1")

	if [ -d "$1" ]; then
		mkdir -p "$root$1"
		cp --recursive --preserve=timestamps "$1/." "$root$1"
		mapfile -t objects < <(find "$1/" -name '*.so')
	else
		cp "$1" "$root/usr/bin"
	fi
	add_libraries "${objects[@]}"
}

build_tlsfctl()
{
	own_make -s -C "$top" build/tlsfctl >&2
	add_host_path "$top/build/tlsfctl"
}

add_tlsfctl()
{
	[ "$arch" != amd64 ] || locked programs build_tlsfctl
}

# collect_modules FOLDER: those that kbuild has just built there.  Kernel
# versions differ in how modules.order names them.
collect_modules()
{
	sed 's/\.o$/.ko/' "$1/modules.order" | env -C "$1" xargs -r cp -t "$root/root"
}

# Without what an earlier build left in the user's folder.
pack_sources()
{
	tar -c -C "$1" --dereference --sort=name --exclude-vcs \
		--exclude={'*.o','*.ko','*.mod','*.mod.c','.*.cmd',Module.symvers,modules.order} .
}

# A copy is built, and serves later guests too until the folder changes.
add_user_module()
{
	local name=${1##*/} copy

	copy=$built/user/${name//[^[:alnum:]]/_}
	pack_sources "$1" >"$run/module.tar"
	if ! cmp -s "$run/module.tar" "$copy.tar"; then
		say "building $1"
		rm -rf "$copy" "$copy.tar"
		mkdir -p "$copy"
		tar -x -C "$copy" -f "$run/module.tar"
		cp "$run/module.tar" "$copy.tar"
	fi
	# Kbuild does not notice that tlsf's symbols have changed.
	rm -f "$copy/Module.symvers"
	own_make -s -C "$kdir" M="$copy" "${cross[@]}" KCPPFLAGS="-I$top/kmod/include -I$top/uapi" \
		KBUILD_EXTRA_SYMBOLS="$built/Module.symvers" modules >&2
	[ -s "$copy/modules.order" ] || die "$1 builds no module: it needs an obj-m line"
	collect_modules "$copy"
}

build_modules()
{
	local built=$top/build/modules/${kdir##*/} folder

	[ -d "$built" ] || say "building the modules for $kernel"
	own_make -s -C "$top" KDIR="$kdir" MODULE_DIR="$built" "${cross[@]}" modules >&2
	collect_modules "$built"
	for folder in "${modules[@]}"; do
		add_user_module "$folder"
	done
}

index_modules()
{
	local release folder module

	release=$(cut -d '"' -f 2 "$kdir/include/generated/utsrelease.h")
	folder=$root/lib/modules/$release
	mkdir -p "$folder"
	for module in "$root"/root/*.ko; do
		ln "$module" "$folder"
	done
	touch "$folder"/modules.{order,builtin,builtin.modinfo}
	depmod --basedir "$root" "$release"
}

add_modules()
{
	locked "modules-${kdir##*/}" build_modules
	index_modules
}

add_files()
{
	local path

	for path in "${host_paths[@]}"; do
		add_host_path "$path"
	done
	for path in "${files[@]}"; do
		[ ! -e "$root/root/${path##*/}" ] ||
			die "--file $path: the guest's working directory has that name already"
		cp --recursive --dereference "$path" "$root/root"
	done
}

pack_root()
{
	chmod -R u+w,a+rX "$root"
	find "$root" -mindepth 1 -printf '%P\0' |
		cpio --directory "$root" --null --create --format=newc --owner=0:0 --quiet
}

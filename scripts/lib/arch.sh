# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # other scripts read these variables
# Cross builds and guests of a foreign architecture. Debian's libraries and programs for it are
# extracted into the cache, never installed: builds link against them, and the guest runs them.

# Packages of a foreign guest, in addition to the tool's libraries. The tests use the second line.
FOREIGN_PACKAGES=(busybox-static bash dash coreutils util-linux kmod libstdc++6
	python3 sqlite3 openssl)

# set_arch_variables ARCH: sets the names that Debian, GCC, Kbuild and QEMU use for ARCH.
set_arch_variables() {
	case $1 in
	x86_64 | amd64)
		GUEST_ARCH=x86_64 DEBIAN_ARCH=amd64 GNU_ARCH=x86_64 QEMU_PACKAGE=qemu-system-x86
		KBUILD_IMAGE_PATH=arch/x86/boot/bzImage
		;;
	arm64 | aarch64)
		GUEST_ARCH=arm64 DEBIAN_ARCH=arm64 GNU_ARCH=aarch64 QEMU_PACKAGE=qemu-system-arm
		KBUILD_IMAGE_PATH=arch/arm64/boot/Image
		;;
	*) exit_with_usage_error "unsupported architecture '$1': expected x86_64 or arm64" ;;
	esac
}

set_arch_variables "$(uname -m)"
HOST_DEBIAN_ARCH=$DEBIAN_ARCH
FOREIGN_ROOT=''

# fetch_foreign_root DIR PACKAGE...: extracts the packages and their dependencies into DIR.
fetch_foreign_root() {
	local sysroot=$1 packages link name

	prepare_apt "$sysroot/apt" 6.1
	mapfile -t packages < <(run_private_apt "$sysroot/apt" apt-get install -s \
		--no-install-recommends "${@:2}" |
		awk '$1 == "Inst" { print $2 }')
	((${#packages[@]})) || die "the package sources have no packages for $DEBIAN_ARCH"
	extract_packages "$sysroot" "${packages[@]}"

	# Make absolute symlinks relative, or the linker would resolve them to the host's files.
	find "$sysroot/usr" -lname '/*lib/*' | while read -r link; do
		ln -sfnr "$sysroot$(readlink "$link")" "$link"
	done
	for name in $(busybox --list); do
		[[ -e $sysroot/usr/bin/$name || -e $sysroot/usr/sbin/$name ]] ||
			ln -sf busybox "$sysroot/usr/bin/$name"
	done
}

# select_arch ARCH: configures all later builds and guests for ARCH.
select_arch() {
	local triplet flags package packages=("${FOREIGN_PACKAGES[@]}")

	set_arch_variables "$1"
	[[ $DEBIAN_ARCH != "$HOST_DEBIAN_ARCH" ]] || return 0
	triplet=$GNU_ARCH-linux-gnu
	install_packages busybox-static "gcc-${triplet/_/-}" "clang-$LLVM_VERSION"
	for package in "${BUILD_PACKAGES[@]}"; do
		[[ $package != *-dev ]] || packages+=("$package")
	done
	FOREIGN_ROOT=$CACHE/roots/$GUEST_ARCH-$(cksum <<<"${packages[*]}" | cut -d' ' -f1)
	ensure_cached "$FOREIGN_ROOT" fetch_foreign_root "${packages[@]}"

	# A cross compiler searches its bundled libc first, which may be from a different release.
	flags="--sysroot=$FOREIGN_ROOT -B$FOREIGN_ROOT/usr/lib/$triplet"
	flags+=" -isystem $FOREIGN_ROOT/usr/include/$triplet -isystem $FOREIGN_ROOT/usr/include"
	BUILD+=/$GUEST_ARCH
	MAKE_ENVIRONMENT=("ARCH=$GUEST_ARCH" "CROSS_COMPILE=$triplet-"
		"CC=$triplet-gcc $flags" "PKG_CONFIG_SYSROOT_DIR=$FOREIGN_ROOT"
		"PKG_CONFIG_LIBDIR=$FOREIGN_ROOT/usr/lib/$triplet/pkgconfig:$FOREIGN_ROOT/usr/share/pkgconfig")
	# Debian's cross GCC builds the module, but is too old for the tool, so clang builds that.
	flags+=" --gcc-install-dir=$(dirname "$("$triplet-gcc" -print-libgcc-file-name)")"
	TOOL_MAKE_ARGS=("CC=clang-$LLVM_VERSION --target=$triplet $flags")
}

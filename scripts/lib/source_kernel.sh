# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Builds guest kernels from Debian's source, each with the options in scripts/lib/NAME.config.

LINUX_SOURCE=linux-source-6.12

is_source_kernel() {
	[[ -f $ROOT/scripts/lib/$1.config ]]
}

# extract_linux_source DIR TAR_ARG...: extracts Debian's Linux 6.12 source, or a subset, into DIR.
extract_linux_source() {
	local dir=$1

	prepare_apt "$dir/apt" 6.12
	(cd "$dir/apt" && run_private_apt "$dir/apt" apt-get download -qq "$LINUX_SOURCE" >&2)
	dpkg-deb --fsys-tarfile "$dir"/apt/*.deb | tar -xO "./usr/src/$LINUX_SOURCE.tar.xz" |
		xz -dc -T0 | tar -x -C "$dir" "${@:2}"
	rm -rf "$dir/apt"
}

# build_source_kernel NAME TREE: builds NAME in TREE, unless TREE has the same configuration.
build_source_kernel() {
	local tree=$2 config=$ROOT/scripts/lib/$1.config config_arch=x86_64

	! grep -qx CONFIG_ARM64=y "$config" || config_arch=arm64
	[[ $GUEST_ARCH == "$config_arch" ]] || die "the $1 kernel requires --arch $config_arch"
	ensure_cached "$tree" extract_linux_source --strip-components=1
	(
		flock 9
		cmp -s <(grep CONFIG_ "$config") <(grep -s CONFIG_ "$tree/built.config") && exit
		install_packages gcc make libc6-dev libelf-dev flex bison bc
		print_notice "building the $1 kernel (first use only; up to 15 CPU minutes)"
		BUILD=$tree run_make -C "$tree" allnoconfig KCONFIG_ALLCONFIG="$config"
		! grep ^CONFIG_ "$config" | grep -vxFf "$tree/.config" >&2 ||
			die "Kconfig dropped the options above from the $1 kernel"
		BUILD=$tree run_make -C "$tree" "${KBUILD_IMAGE_PATH##*/}" modules
		cp "$config" "$tree/built.config"
	) 9>"$tree.lock"
}

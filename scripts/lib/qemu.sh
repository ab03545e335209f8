# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Finds a suitable QEMU. Before 8.1, QEMU can keep its translation of code that another CPU has just
# patched, and the guest then crashes on a stale int3 when a tracepoint is enabled or disabled.

# fetch_qemu DIR: extracts QEMU from bookworm-backports into DIR.
fetch_qemu() {
	mkdir -p "$1/apt/lists/partial"
	print_debian_sources bookworm-backports >"$1/apt/sources.list"
	# shellcheck disable=SC2034 # run_private_apt reads it
	local DEBIAN_ARCH=$HOST_DEBIAN_ARCH
	run_private_apt "$1/apt" apt-get update -qq >&2
	extract_packages "$1" "$QEMU_PACKAGE" qemu-system-{common,data} seabios
}

# find_qemu: sets QEMU to the emulator's command. Debian 12 has QEMU 7.2, so the backport is used
# there. The older package is still installed, for the shared libraries that both require.
find_qemu() {
	local dir=$CACHE/$QEMU_PACKAGE

	install_packages "$QEMU_PACKAGE"
	QEMU=qemu-system-$GNU_ARCH
	grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release || return 0
	ensure_cached "$dir" fetch_qemu
	QEMU=$dir/usr/bin/$QEMU
}

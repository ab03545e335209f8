#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Installs kflame into a clean Debian 12, boots that system, and uninstalls kflame. Compilation runs
# in a sandbox on the host, because it would take an hour on an emulated CPU.
set -euo pipefail

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$(realpath "$0")")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/kernel.sh
. "$ROOT/scripts/lib/kernel.sh"
# shellcheck source=scripts/lib/qemu.sh
. "$ROOT/scripts/lib/qemu.sh"

FIRST_KERNEL=(linux-image-cloud-amd64 linux-headers-cloud-amd64)
SECOND_KERNEL=(linux-image-6.12-cloud-amd64 linux-headers-6.12-cloud-amd64)
# Each STEP is run by check_STEP, in this order, and depends on the steps before it.
STEPS=(packages_build lintian_finds_no_error apt_installs_and_dkms_builds
	module_builds_for_second_kernel module_builds_for_oldest_kernel
	unsupported_kernel_is_skipped booted_system_profiles purge_removes_all_files
	make_install_from_a_clone make_uninstall_removes_all_files)

fetch_debian() {
	local packages=(systemd-sysv udev dkms ca-certificates "${FIRST_KERNEL[@]}")

	print_debian_sources bookworm bookworm-security |
		mmdebstrap --quiet --variant=apt --include="${packages[*]}" bookworm "$1/root.tar" -
}

# run_in_sandbox COMMAND...: runs COMMAND as root in $SYSTEM_ROOT, without the capabilities to
# modify the host's kernel.
run_in_sandbox() {
	local capability_args=() capability

	for capability in CHOWN DAC_OVERRIDE FOWNER FSETID SETFCAP SETGID SETUID; do
		capability_args+=(--cap-add "CAP_$capability")
	done
	run_as_root bwrap --bind "$SYSTEM_ROOT" / --proc /proc --dev /dev \
		--ro-bind /etc/resolv.conf /etc/resolv.conf \
		--ro-bind /etc/hosts /etc/hosts --unshare-pid --unshare-uts --unshare-ipc --die-with-parent \
		--cap-drop ALL "${capability_args[@]}" --chdir /root \
		--setenv PATH /usr/local/bin:/usr/sbin:/usr/bin --setenv HOME /root --unsetenv TMPDIR \
		--setenv DEBIAN_FRONTEND noninteractive "$@"
}

run_apt_get() {
	run_in_sandbox apt-get -qq --no-install-recommends "$@"
}

list_installed_files() {
	run_in_sandbox find / -xdev -iname '*kflame*' ! -path '/root/*' ! -path '/var/cache/apt/*'
}

# assert_module_count COUNT: checks that COUNT kernels have headers, and that each has a module that
# was built for it.
assert_module_count() {
	local count=0 path release

	for path in "$SYSTEM_ROOT"/usr/src/linux-headers-*-amd64; do
		release=${path##*/linux-headers-}
		[[ $(run_in_sandbox modinfo -k "$release" -F vermagic kflame) == "$release "* ]]
		count=$((count + 1))
	done
	((count == $1))
}

check_packages_build() {
	make -C "$ROOT" O="$WORK" deb
}

check_lintian_finds_no_error() {
	lintian --fail-on error "$WORK"/*.deb
}

check_apt_installs_and_dkms_builds() {
	run_as_root mkdir "$SYSTEM_ROOT" &&
		run_as_root tar -xf "$CACHE/debian-12/root.tar" -C "$SYSTEM_ROOT" --exclude './dev/*'
	run_as_root cp "$WORK"/*.deb "$SYSTEM_ROOT/root"
	run_in_sandbox apt-get update -qq
	run_in_sandbox sh -c 'apt-get install -qq --no-install-recommends ./*.deb'
	assert_module_count 1
	[[ $(run_in_sandbox systemctl is-enabled kflame) == disabled ]]
}

check_module_builds_for_second_kernel() {
	run_apt_get install "${SECOND_KERNEL[@]}"
	assert_module_count 2
}

# Installs Debian 11's kernel, with the compiler that its headers depend on.
check_module_builds_for_oldest_kernel() {
	local source_list=/etc/apt/sources.list.d/bullseye.list headers

	print_debian_sources bullseye bullseye-security | run_in_sandbox tee "$source_list"
	run_in_sandbox apt-get update -qq
	headers=$(run_in_sandbox apt-cache search --names-only \
		'^linux-headers-5\.10\.0-[0-9]+-cloud-amd64$' |
		cut -d' ' -f1 | sort -V | tail -n 1)
	run_apt_get install "$headers" "${headers/headers/image}"
	assert_module_count 3
	run_apt_get purge "$headers" "${headers/headers/image}"
	run_in_sandbox rm "$source_list"
	run_in_sandbox apt-get update -qq
	assert_module_count 2
}

# Simulates a kernel whose release number is supported, but whose headers still have set_fs(), which
# Linux 5.10 removed.
check_unsupported_kernel_is_skipped() {
	local release=5.10.0-1-amd64 output status=0
	local asm_dir=/lib/modules/$release/build/arch/x86/include/asm

	run_in_sandbox mkdir -p "/lib/modules/$release/build/include" "$asm_dir"
	echo 'static inline void set_fs(mm_segment_t fs)' | run_in_sandbox tee "$asm_dir/uaccess.h"
	output=$(run_in_sandbox /etc/kernel/postinst.d/dkms $release 2>&1)
	[[ $output == *"kflame requires Linux 5.10 or later"* ]]
	run_in_sandbox sh -c "dkms install \$(basename /usr/src/kflame-* | tr - /) -k $release" ||
		status=$?
	((status == 77))
	run_in_sandbox rm -r "/lib/modules/$release"
}

# Boots the kernel that was installed after the packages, as on a system after a kernel upgrade.
check_booted_system_profiles() {
	local image

	image=$(find "$SYSTEM_ROOT/boot" -name 'vmlinuz-*' | sort -V | tail -n 1)
	make -s -C "$ROOT/tests/workloads/names" O="$WORK" "$WORK/jit"
	run_as_root install "$ROOT/tests/install/smoke_test.sh" "$WORK/jit" "$SYSTEM_ROOT/root"
	run_as_root mke2fs -q -t ext4 -d "$SYSTEM_ROOT" "$WORK/disk" 3G
	run_as_root timeout 1200 "$QEMU" -nodefaults -display none -no-reboot -m 1024 -smp 2 \
		-cpu Nehalem -kernel "$image" -initrd "${image/vmlinuz/initrd.img}" -serial stdio \
		-drive "file=$WORK/disk,if=virtio,format=raw" -append "root=/dev/vda rw console=ttyS0 quiet \
			panic=-1 tsc=reliable no_timer_check cryptomgr.notests systemd.run=/root/smoke_test.sh" |
		tee "$WORK/console"
	grep -q '^all checks passed' "$WORK/console"
}

check_purge_removes_all_files() {
	run_apt_get purge kflame kflame-dkms
	! list_installed_files | grep .
}

check_make_install_from_a_clone() {
	run_apt_get install git lowdown "clang-$LLVM_VERSION" "${BUILD_PACKAGES[@]}"
	git -C "$ROOT" bundle create "$WORK/bundle" HEAD
	run_as_root cp "$WORK/bundle" "$SYSTEM_ROOT/root"
	run_in_sandbox git clone -q bundle clone
	[[ $(run_in_sandbox make -s -C clone tool 2>&1) == *"needs GCC 16"* ]]
	run_in_sandbox make -s -C clone -j"$(nproc)" CC="clang-$LLVM_VERSION" CFLAGS=-O0 tool
	run_in_sandbox make -s -C clone install
	run_in_sandbox kflame --version
	assert_module_count 2
}

check_make_uninstall_removes_all_files() {
	run_in_sandbox make -s -C clone uninstall
	! list_installed_files | grep .
}

PATH=$PATH:/usr/sbin:/sbin
install_packages "${BUILD_PACKAGES[@]}" build-essential debhelper dh-dkms lowdown lintian \
	mmdebstrap bubblewrap e2fsprogs git
find_qemu
ensure_cached "$CACHE/debian-12" fetch_debian
WORK=$(mktemp -d)
SYSTEM_ROOT=$WORK/system
trap 'run_as_root rm -rf "$WORK"' EXIT
for step in "${STEPS[@]}"; do
	# Under `if`, the shell would ignore the failures of all but a step's last command.
	set +e
	(
		set -e
		"check_$step"
	) >"$WORK/log" 2>&1 </dev/null
	status=$?
	set -e
	((status == 0)) || { echo "not ok - $step" && tail -n 60 "$WORK/log" | cut -c -200 | sed 's/^/#   /' && exit 1; }
	echo "ok - $step"
done

# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Finds guest kernels, and builds the module for them. Distribution kernels are extracted into the
# cache, never installed.

# shellcheck source=scripts/lib/arch.sh
. "$ROOT/scripts/lib/arch.sh"
# shellcheck source=scripts/lib/source_kernel.sh
. "$ROOT/scripts/lib/source_kernel.sh"

# Generating BTF for a module requires pahole and is slow, and guests do not use it.
NO_BTF=CONFIG_DEBUG_INFO_BTF_MODULES=

# get_kernel_flavor NAME: prints the SUFFIX of the linux-image-SUFFIX metapackage of kernel NAME.
# Fails if NAME is not a distribution kernel.
get_kernel_flavor() {
	case $1 in
	default) if grep -qs '^ID.*ubuntu' /etc/os-release; then echo generic; else echo amd64; fi ;;
	5.10 | 6.1) echo amd64 ;;
	6.12) echo 6.12-amd64 ;;
	6.12-rt) echo 6.12-rt-amd64 ;;
	7.3) echo amd64/trixie-backports ;;
	*) return 1 ;;
	esac
}

# print_debian_sources SUITE...: prints the sources.list entries for those Debian suites.
print_debian_sources() {
	local mirror=${KFLAME_MIRROR:-} keyring=/usr/share/keyrings/debian-archive-keyring.gpg suite

	# shellcheck disable=SC2016 # apt expands the field
	: "${mirror:=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}"
	[[ $mirror ]] || die "set KFLAME_MIRROR to a Debian mirror, or omit --kernel"
	install_packages debian-archive-keyring
	for suite; do
		case $suite in
		*-security) echo "deb [signed-by=$keyring] ${mirror%/}-security $suite main" ;;
		*) echo "deb [signed-by=$keyring] $mirror $suite main" ;;
		esac
	done
}

# Prints the sources.list entries for Debian 12's kernels, or nothing if the host's sources apply.
print_bookworm_sources() {
	[[ -z ${KFLAME_MIRROR:-} ]] && grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release && return
	install_packages gcc-12
	print_debian_sources bookworm bookworm-security
}

# run_private_apt DIR TOOL ARG...: runs the apt program TOOL with separate state in DIR, in which no
# package is installed.
run_private_apt() {
	local dir=$1 tool=$2 sources=()

	shift 2
	[[ -s $dir/sources.list ]] &&
		sources=(-o "Dir::Etc::SourceList=$dir/sources.list" -o Dir::Etc::SourceParts=/dev/null)
	"$tool" -o "Dir::State=$dir" -o "Dir::State::status=/dev/null" -o "Dir::Cache=$dir" \
		-o "APT::Architecture=$DEBIAN_ARCH" -o "APT::Architectures=$DEBIAN_ARCH,$HOST_DEBIAN_ARCH" \
		-o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)" "${sources[@]}" "$@"
}

# prepare_apt DIR NAME: initializes the apt state in DIR with the package lists for kernel NAME.
prepare_apt() {
	mkdir -p "$1/lists/partial" "$1/archives/partial"
	case $2 in
	default) ;;
	5.10) print_debian_sources bullseye bullseye-security >"$1/sources.list" ;;
	7.3) print_debian_sources trixie trixie-backports >"$1/sources.list" ;;
	*) print_bookworm_sources >"$1/sources.list" ;;
	esac
	run_private_apt "$1" apt-get update -qq >&2 ||
		print_notice "failed to update some package lists"
}

# ensure_cached DIR FETCH [ARG...]: unless DIR exists, runs `FETCH DIR.part ARG...` to fill an empty
# directory, and renames that to DIR.
ensure_cached() {
	local dest=$1

	mkdir -p "${dest%/*}"
	(
		flock 9
		[[ -d $dest ]] && exit
		print_notice "fetching $dest"
		rm -rf "$dest.part"
		mkdir "$dest.part"
		"$2" "$dest.part" "${@:3}"
		mv "$dest.part" "$dest"
	) 9>"$dest.lock"
}

# extract_packages DIR PACKAGE...: downloads the packages with the apt state in DIR/apt, extracts
# them into DIR, and removes DIR/apt.
extract_packages() {
	local dir=$1 deb subdir

	(cd "$dir/apt" && run_private_apt "$dir/apt" apt-get download -qq "${@:2}" >&2)
	for subdir in bin lib sbin; do
		mkdir -p "$dir/usr/$subdir"
		ln -s "usr/$subdir" "$dir/$subdir"
	done
	for deb in "$dir"/apt/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$dir"
	done
	rm -rf "$dir/apt"
}

# fetch_kernel DIR NAME: extracts the image, modules and headers of kernel NAME into DIR.
fetch_kernel() {
	local staging_dir=$1 name=$2 dest=${1%.part} flavor packages i release

	flavor=$(get_kernel_flavor "$name")
	flavor=${flavor/amd64/$DEBIAN_ARCH}
	command -v apt-get >/dev/null ||
		die "apt-get not found: specify a built kernel tree with --kernel PATH"
	prepare_apt "$staging_dir/apt" "$name"
	mapfile -t packages < <(run_private_apt "$staging_dir/apt" apt-get install -s \
		--no-install-recommends "linux-image-$flavor" "linux-headers-$flavor" |
		awk '$1 == "Inst" && $2 ~ /^linux-(image|base|binary|modules|headers|kbuild)-[0-9]/ { print $2 }')
	((${#packages[@]})) || die "the package sources have no linux-image-$flavor"
	# Kbuild's helper programs run on the host, so they must have its architecture.
	for i in "${!packages[@]}"; do
		[[ ${packages[i]} != linux-kbuild-* ]] || packages[i]=${packages[i]%:*}:$HOST_DEBIAN_ARCH
	done
	extract_packages "$staging_dir" "${packages[@]}"

	release=$(ls "$staging_dir/lib/modules")
	# Debian's header packages refer to each other by their installed paths.
	sed -i "s|\([ =]\)/usr/src/|\1$dest/usr/src/|" \
		"$staging_dir/usr/src/linux-headers-$release/Makefile"
	depmod -b "$staging_dir" "$release"
}

# fetch_suite_toolchain DIR SUITE LIBRARIES: fills DIR with the compiler that built the kernel of
# Debian's SUITE, and the comma-separated LIBRARIES that Kbuild's helper programs link against.
fetch_suite_toolchain() {
	install_packages mmdebstrap
	mkdir -p "$1/usr/libexec"
	# Debian 11 keeps /bin and /lib separate from /usr, so they are merged into it here. They
	# come first in the archive, so their files take precedence over the symlinks in /usr.
	print_debian_sources "$2" |
		mmdebstrap --quiet --variant=essential --format=tar \
			--include="gcc,make,libc6-dev,$3" "$2" - - |
		tar -x -C "$1" --skip-old-files --transform 's,^\./\(bin\|lib\|lib64\)/,./usr/\1/,S' \
			./usr ./bin ./lib ./lib64
}

# select_suite_toolchain SUITE LIBRARIES: makes run_kernel_make use the programs, headers and
# libraries of that toolchain. All other paths remain the host's.
select_suite_toolchain() {
	local toolchain=$CACHE/$1-tools subdir

	install_packages bubblewrap
	ensure_cached "$toolchain" fetch_suite_toolchain "$@"
	KERNEL_MAKE_WRAPPER=(bwrap --dev-bind / / --setenv PATH /usr/bin)
	for subdir in bin include lib lib64 libexec; do
		KERNEL_MAKE_WRAPPER+=(--ro-bind "$toolchain/usr/$subdir" "/usr/$subdir")
	done
}

# select_kernel_tree TREE: sets the KERNEL_* variables for a built kernel tree, and installs its
# modules into the cache in the layout that modprobe expects.
select_kernel_tree() {
	local tree=$1

	KERNEL_BUILD=$tree
	KERNEL_IMAGE=$tree/$KBUILD_IMAGE_PATH
	[[ -f $KERNEL_IMAGE ]] || die "$tree contains no built kernel ($KBUILD_IMAGE_PATH)"
	KERNEL_RELEASE=$(<"$tree/include/config/kernel.release")
	KERNEL_ROOT=$CACHE/kernels/tree-$(cksum <<<"$tree" | cut -d' ' -f1)
	if [[ $tree/modules.order -nt $KERNEL_ROOT/stamp || $KERNEL_IMAGE -nt $KERNEL_ROOT/stamp ]]; then
		rm -rf "$KERNEL_ROOT"
		run_make -C "$tree" modules_install INSTALL_MOD_PATH="$KERNEL_ROOT"
		touch "$KERNEL_ROOT/stamp"
	fi
}

# find_kernel NAME|PATH: sets KERNEL_ROOT, KERNEL_RELEASE, KERNEL_IMAGE and KERNEL_BUILD.
find_kernel() {
	local name=$1

	PATH=$PATH:/usr/sbin:/sbin
	KERNEL_MAKE_WRAPPER=()
	install_packages kmod xz-utils
	[[ $GUEST_ARCH == x86_64 || ! $name =~ ^(5\.10|7\.3|debug)$ ]] ||
		die "the $name kernel requires --arch x86_64"
	if is_source_kernel "$name"; then
		name=$CACHE/kernels/$1-$GUEST_ARCH
		build_source_kernel "$1" "$name"
	fi
	case $name in
	5.10) select_suite_toolchain bullseye libelf1,libssl1.1 ;;
	7.3) select_suite_toolchain trixie libelf1t64,libdw1t64,libssl3t64,libxxhash0 ;;
	esac
	if ! get_kernel_flavor "$name" >/dev/null; then
		[[ -d $name ]] ||
			die "unknown kernel '$name': expected 5.10, 6.1, 6.12, 6.12-rt, 7.3, debug or a built tree"
		select_kernel_tree "$(realpath "$name")"
		return
	fi
	[[ $name == default ]] && grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release && name=6.1

	KERNEL_ROOT=$CACHE/kernels/$name-$GUEST_ARCH
	ensure_cached "$KERNEL_ROOT" fetch_kernel "$name"
	KERNEL_RELEASE=$(ls "$KERNEL_ROOT/lib/modules")
	KERNEL_IMAGE=$KERNEL_ROOT/boot/vmlinuz-$KERNEL_RELEASE
	[[ -f $KERNEL_IMAGE ]] || KERNEL_IMAGE=$KERNEL_ROOT/lib/modules/$KERNEL_RELEASE/vmlinuz
	KERNEL_BUILD=$KERNEL_ROOT/usr/src/linux-headers-$KERNEL_RELEASE
}

# run_kernel_make ARG...: calls run_make with the toolchain for the kernel that find_kernel found.
run_kernel_make() {
	# shellcheck disable=SC2034 # run_make reads it
	local MAKE_WRAPPER=("${KERNEL_MAKE_WRAPPER[@]}")

	run_make "$@"
}

# build_module [MAKE_ARG...]: builds the module for the kernel that find_kernel found.
# shellcheck disable=SC2120
build_module() {
	run_kernel_make -C "$ROOT" O="$BUILD" KDIR="$KERNEL_BUILD" "$NO_BTF" "$@" module
}

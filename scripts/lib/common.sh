# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Paths, messages, package installation and make helpers that all scripts share.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${KFLAME_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kflame}
BUILD=$(cd "$ROOT" && realpath -m "${KFLAME_BUILD:-build}")
export ROOT CACHE
MAKE_WRAPPER=() MAKE_ENVIRONMENT=() TOOL_MAKE_ARGS=()
# shellcheck disable=SC2034 # for the linters, the fuzzers and cross builds
LLVM_VERSION=22

BUILD_PACKAGES=(gcc libc6-dev make pkg-config libelf-dev libdw-dev libnl-genl-3-dev libzstd-dev
	libiberty-dev libxxhash-dev libjson-c-dev libncurses-dev
	zlib1g-dev libdeflate-dev liblzma-dev libzydis-dev libcapstone-dev libtraceevent-dev
	libseccomp-dev libpfm4-dev libcurl4-openssl-dev)
# shellcheck disable=SC2034 # for the scripts that profile tests/workloads
WORKLOAD_PACKAGES=(g++ python3 sqlite3)

print_notice() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	print_notice "$@"
	exit 1
}

exit_with_usage_error() {
	print_notice "$@"
	exit 2
}

run_as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_packages PACKAGE...: installs the Debian packages that are missing.
install_packages() {
	local package missing=()

	if ! command -v apt-get >/dev/null; then
		print_notice "apt-get not found; install the equivalents of these Debian packages: $*"
		return
	fi
	for package; do
		[[ $(dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0

	print_notice "installing ${missing[*]}"
	# apt waits for only one of its locks, so flock serializes concurrent scripts.
	run_as_root flock /var/lib/apt apt-get update -qq >&2 ||
		print_notice "failed to update some package lists"
	run_as_root flock /var/lib/apt env DEBIAN_FRONTEND=noninteractive apt-get install -qq \
		--no-install-recommends -o DPkg::Lock::Timeout=600 "${missing[@]}" </dev/null >/dev/null ||
		die "failed to install ${missing[*]}"
}

# install_npm_packages: installs the packages of package-lock.json into node_modules.
install_npm_packages() {
	local stamp=$ROOT/node_modules/installed.json

	(
		flock 9
		cmp -s "$ROOT/package-lock.json" "$stamp" && exit
		npm ci --loglevel=error --engine-strict --ignore-scripts --no-audit --no-fund \
			--prefix "$ROOT" >&2 && cp "$ROOT/package-lock.json" "$stamp"
	) 9<"$ROOT/package.json" ||
		die "failed to install the npm packages, which require Node.js 26"
}

install_browsers() {
	install_packages chromium firefox-esr fonts-dejavu-core
	install_npm_packages
}

# run_make ARG...: runs make with a lock on $BUILD. Prints the output and exits only on failure.
run_make() {
	local log

	mkdir -p "$BUILD"
	log=$(flock "$BUILD" "${MAKE_WRAPPER[@]}" env "${MAKE_ENVIRONMENT[@]}" \
		make -s -j"$(nproc)" "$@" 2>&1 </dev/null) && return
	printf '%s\n' "$log" >&2
	die "the build failed"
}

# build_tool [MAKE_ARG...]: builds kflame and its preload library in $BUILD.
# shellcheck disable=SC2120
build_tool() {
	install_packages "${BUILD_PACKAGES[@]}"
	run_make -C "$ROOT" O="$BUILD" "${TOOL_MAKE_ARGS[@]}" "$@" tool
}

# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The linters of scripts/test. Each lint_NAME runs in the checkout, and fails on any finding.

# checkpatch message types that do not apply to userspace code. The first ones require kernel-only
# helpers, or forbid libc functions.
USERSPACE_IGNORES=CAMELCASE,NEW_TYPEDEFS,PREFER_DEFINED_ATTRIBUTE_MACRO,PREFER_KERNEL_TYPES
USERSPACE_IGNORES+=,STRCPY,STRLCPY,STRNCPY,VOLATILE,SSCANF_TO_KSTRTO,NAKED_SSCANF
# Programs test for ENOSYS, where the kernel must not return it for other errors.
USERSPACE_IGNORES+=,ENOSYS
# Kernel messages are one line each, but help and embedded text are not.
USERSPACE_IGNORES+=,SPLIT_STRING
# checkpatch parses declarations with ARRAY(type) or __cleanup as statements.
USERSPACE_IGNORES+=,LINE_SPACING
# A macro that each architecture defines has the arguments that any of them needs.
USERSPACE_IGNORES+=,MACRO_ARG_UNUSED
# Rows that tables of options share cannot be parenthesized.
USERSPACE_IGNORES+=,COMPLEX_MACRO

# These checks report the outputs of the kernel's inline assembly as uninitialized.
MODULE_TIDY_CHECKS='-clang-analyzer-core.uninitialized.*,-clang-analyzer-core.CallAndMessage'

# Tests run a shell, profile vfork(), and may crash where a call fails.
TEST_TIDY_CHECKS=-bugprone-command-processor,-bugprone-unsafe-functions
TEST_TIDY_CHECKS+=,-bugprone-suspicious-realloc-usage,-clang-analyzer-unix.Stream

# Its default of 225,000 takes over ten minutes.
ANALYZER_DEPTH=(-Xclang -analyzer-config -Xclang max-nodes=10000)

# A directory may include only the directories on earlier lines. The files directly in kmod/, and
# kmod/arch/, which implements parts of the others, are exempt. docs/design.md has the same table.
INCLUDE_LAYERS='include/uapi
	include/common
	kmod/compat
	kmod/ksym kmod/track
	kmod/unwind
	kmod/source
	user/base
	user/elf user/output user/preload user/profile
	user/arch
	user/analysis user/events user/unwind
	user/symbols
	user/debuginfo
	user/capture user/formats user/views
	user/recorder
	user/daemon user/doctor user/overhead
	user/cli'

# find_files DIRECTORY... -name PATTERN
find_files() {
	find "$@" -type f | sort
}

# Runs a command on the files that standard input names, a few at a time on every CPU.
run_on_files() {
	xargs -r -d '\n' -n 4 -P "$(nproc)" "$@"
}

lint_format() {
	install_packages "clang-format-$LLVM_VERSION"
	find_files include kmod user tests -regex '.*\.\(cc?\|h\)' |
		run_on_files "clang-format-$LLVM_VERSION" --dry-run --Werror
}

# run_clang_tidy CHECKS FLAG...: runs on the files that standard input names. CHECKS amends .clang-tidy.
run_clang_tidy() {
	xargs -r -d '\n' -P "$(nproc)" -I{} "clang-tidy-$LLVM_VERSION" --quiet \
		--config-file="$ROOT/.clang-tidy" --checks="$1" {} -- "${ANALYZER_DEPTH[@]}" "${@:2}" 2>&1 |
		sed '/^[0-9]* warnings\? generated/d'
}

# Prints the module's sources that the last build_module compiled.
list_module_sources() {
	tr ' ' '\n' <"$BUILD/kmod/$KERNEL_RELEASE/kflame.mod" | sed -n 's/\.o$/.c/p'
}

lint_tidy() {
	local flags status=0

	install_packages "clang-tidy-$LLVM_VERSION" "${BUILD_PACKAGES[@]}" libcmocka-dev
	read -ra flags < <(make -s cppflags)
	find_files user -name '*.c' ! -path 'user/preload/arm64/*' ! -path user/arch/arm64/cfa_state.c |
		run_clang_tidy '' "${flags[@]}" || status=1
	find_files tests -name '*.c' ! -path '*/kernel/*' |
		run_clang_tidy "$TEST_TIDY_CHECKS" "${flags[@]}" -Itests/workloads -Ikmod -Ikmod/arch/x86 ||
		status=1

	# The preprocessor's flags come from Kbuild. The rest are for gcc, and clang would refuse them.
	find_kernel 6.1
	build_module
	mapfile -t flags < <(head -n 1 "$BUILD/kmod/$KERNEL_RELEASE/.main.o.cmd" |
		grep -oP "(?<= )(-include \S+|-[ID]\S+)" | sed "s/^-include /-include\n/; s/'//g")
	cd "$KERNEL_BUILD" || return
	list_module_sources | run_clang_tidy "$MODULE_TIDY_CHECKS" -nostdinc -std=gnu11 -w "${flags[@]}" || status=1
	return "$status"
}

fetch_checkpatch() {
	extract_linux_source "$1" --strip-components=2 \
		"$LINUX_SOURCE"/scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch}
}

lint_checkpatch() {
	local status=0 checkpatch=(perl "$CACHE/checkpatch/checkpatch.pl" --no-tree --file --terse
		--quiet --no-summary --show-types --max-line-length=100)

	install_packages perl xz-utils
	ensure_cached "$CACHE/checkpatch" fetch_checkpatch
	find_files kmod -name '*.[ch]' | run_on_files "${checkpatch[@]}" || status=1
	find_files include user tests -name '*.[ch]' |
		run_on_files "${checkpatch[@]}" --ignore "$USERSPACE_IGNORES" \
			--typedefsfile scripts/lib/checkpatch-types || status=1
	return "$status"
}

# Prints "FILE HEADER" for each #include of a header in another directory of the project.
list_includes() {
	grep -rHoP '^#include ["<]\K(uapi|common)/\S+\.h' include kmod user | sed 's|:| include/|'
	grep -rHoP '^#include "\K(?!uapi/|common/)\w+/\S+\.h' kmod user | sed -E 's|^(\w+)(.*):|\1\2 \1/|'
}

lint_includes() {
	list_includes | LAYERS=$INCLUDE_LAYERS awk '
		BEGIN {
			for (i = split(ENVIRON["LAYERS"], lines, "\n"); i; i--)
				for (j = split(lines[i], names, " "); j; j--)
					layer[names[j]] = i
		}
		$1 !~ /^kmod\/(arch\/|[^\/]*$)/ {
			split($1, file, "/")
			split($2, header, "/")
			from = file[1] "/" file[2]
			to = header[1] "/" header[2]
			if (from != to && !(layer[to] && layer[to] < layer[from])) {
				print $1 " must not include " $2
				failed = 1
			}
		}
		END { exit failed }'
	# Subdirectories of one directory must not form a cycle.
	list_includes | sed -nE 's|^(user/\w+/)(\w+)/\S* \1(\w+)/.*|\1\2 \1\3|p' | tsort >/dev/null
}

lint_shellcheck() {
	install_packages shellcheck
	{
		find_files scripts .ci ! -name checkpatch-types ! -name '*.config'
		find_files dkms tests -name '*.sh'
		echo dkms/completions/bash
	} | run_on_files shellcheck --external-sources
}

lint_warnings() {
	local BUILD=$BUILD/warnings name

	install_packages "${BUILD_PACKAGES[@]}"
	run_make O="$BUILD" WERROR=1 tool
	for name in "${KERNELS[@]}"; do
		find_kernel "$name"
		build_module W=1 KCFLAGS=-Werror
	done
}

lint_sparse() {
	local log source

	install_packages sparse "${BUILD_PACKAGES[@]}"
	find_kernel 6.1
	# Kbuild may skip a checker that it finds too old, so each run leaves a mark.
	log=$(mktemp -p "$WORK")
	# shellcheck disable=SC2016 # the checker expands these
	printf '#!/bin/sh\nsparse -Wsparse-error "$@" && echo "$@" >>"%s"\n' "$log" >"$log.sh"
	build_module -k C=2 CHECK="sh $log.sh"
	for source in $(list_module_sources); do
		grep -qF "$source" "$log" || die "sparse did not check $source"
	done
	[[ -s $log ]]
}

lint_tsc() {
	install_npm_packages
	node_modules/.bin/tsc --project user/views/web/tsconfig.json --noEmit
}

lint_eslint() {
	install_npm_packages
	node_modules/.bin/eslint user/views/web tests/cli eslint.config.js
}

lint_python() {
	install_packages mypy pyflakes3
	pyflakes3 tests
	MYPYPATH=$ROOT mypy --strict --explicit-package-bases --cache-dir "$BUILD/mypy" \
		--no-error-summary tests/run.py tests/bench/*.py tests/workloads/{,chains/,tree/}*.py
}

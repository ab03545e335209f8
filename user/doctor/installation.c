// SPDX-License-Identifier: GPL-2.0-or-later
/* Checks of the kernel, its headers, DKMS, module signing and lockdown. */
#include "doctor/installation.h"

#include <sys/utsname.h>

#include "arch/arch.h"
#include "base/text.h"
#include "events/sysfs.h"

#define DKMS_TREE "/var/lib/dkms/kflame"
#define MODULES_DIR "/lib/modules/"

struct installation_state {
	check_results *results;
	struct utsname uts;
	enum check_status missing_status; /* status to report for a missing prerequisite */
	bool loaded;
};

static bool file_contains(const char *path, const char *text)
{
	__cleanup_free char *content = sysfs_read("%s", path);

	return content && strstr(content, text);
}

static bool has_headers(const char *release)
{
	__cleanup_free char *path = xasprintf(MODULES_DIR "%s/build/Makefile", release);

	return !access(path, F_OK);
}

/* Returns whether DKMS has installed the module for @release, which creates this symlink. */
static bool has_module(const struct installation_state *state, const char *release)
{
	__cleanup_free char *path =
		xasprintf(DKMS_TREE "/kernel-%s-%s", release, state->uts.machine);

	return !access(path, F_OK);
}

static void check_kernel(const struct installation_state *state)
{
	const char *release = state->uts.release;

	if (strverscmp(release, arch_get_native()->min_kernel_release) >= 0) {
		check_results_add(state->results, "kernel", CHECK_OK, "Linux %s", release);
		return;
	}
	check_results_add(state->results, "kernel", CHECK_FAILED, "Linux %s is too old", release);
	check_results_set_remedy(state->results, "boot Linux %s or later",
				 arch_get_native()->min_kernel_release);
}

static void check_headers(const struct installation_state *state)
{
	const char *release = state->uts.release;

	if (has_headers(release)) {
		check_results_add(state->results, "headers", CHECK_OK, "in " MODULES_DIR "%s/build",
				  release);
		return;
	}
	check_results_add(state->results, "headers", state->missing_status,
			  "none in " MODULES_DIR "%s/build", release);
	check_results_set_remedy(
		state->results,
		"install linux-headers-%s (Debian, Ubuntu), kernel-devel (Fedora) or "
		"linux-headers (Arch)",
		release);
}

/*
 * Returns an allocated list of the installed kernels that are newer than the running one and have
 * no module, or NULL. The next boot is likely to use one of them.
 */
static char *list_newer_kernels_without_module(const struct installation_state *state)
{
	__cleanup(globfree) glob_t matches;
	char *list = NULL;

	sysfs_glob(&matches, MODULES_DIR "*/modules.builtin");
	for (size_t i = 0; i < matches.gl_pathc; i++) {
		char *release = matches.gl_pathv[i] + strlen(MODULES_DIR);

		*strchr(release, '/') = '\0';
		if (strverscmp(release, state->uts.release) > 0 && !has_module(state, release))
			text_append(&list, "%s%s", list ? ", " : "", release);
	}
	return list;
}

static void check_dkms(const struct installation_state *state)
{
	__cleanup_free char *newer_kernels = list_newer_kernels_without_module(state);
	const char *log_path = DKMS_TREE "/" KFLAME_VERSION "/build/make.log";
	check_results *results = state->results;

	if (access(DKMS_TREE "/" KFLAME_VERSION, F_OK)) {
		check_results_add(results, "DKMS", state->missing_status,
				  "kflame " KFLAME_VERSION " is not registered");
		check_results_set_remedy(
			results, "install the package kflame-dkms, or run 'sudo make install'");
	} else if (!has_module(state, state->uts.release)) {
		check_results_add(results, "DKMS", state->missing_status,
				  "no module is installed for this kernel");
		if (access(log_path, F_OK))
			check_results_set_remedy(
				results, "run 'sudo dkms install kflame/" KFLAME_VERSION "'");
		else
			check_results_set_remedy(results, "a build failed: see %s", log_path);
	} else if (newer_kernels) {
		check_results_add(results, "DKMS", CHECK_WARNING, "no module is installed for %s",
				  newer_kernels);
		check_results_set_remedy(
			results,
			"install the headers, then run 'sudo dkms autoinstall -k RELEASE'");
	} else {
		check_results_add(results, "DKMS", CHECK_OK,
				  "the module is installed for this kernel");
	}
}

static void check_signing_and_lockdown(const struct installation_state *state)
{
	bool is_confidentiality =
		file_contains("/sys/kernel/security/lockdown", "[confidentiality]");
	bool is_locked_down =
		is_confidentiality || file_contains("/sys/kernel/security/lockdown", "[integrity]");
	bool needs_signature =
		is_locked_down || file_contains("/sys/module/module/parameters/sig_enforce", "Y");
	check_results *results = state->results;

	if (!needs_signature || state->loaded) {
		check_results_add(results, "signing", CHECK_OK, "%s",
				  needs_signature ? "the kernel accepted the module" :
						    "no signature is required");
	} else {
		check_results_add(results, "signing", CHECK_FAILED,
				  "the kernel loads only modules signed with a key that it trusts");
		check_results_set_remedy(
			results, "run 'sudo mokutil --import /var/lib/dkms/mok.pub', and confirm "
				 "at the next boot");
	}
	if (!is_confidentiality) {
		check_results_add(results, "lockdown", CHECK_OK, "%s",
				  is_locked_down ? "integrity, which does not limit profiling" :
						   "none");
		return;
	}
	check_results_add(results, "lockdown", CHECK_WARNING,
			  "confidentiality: no kernel frames, and new mappings are detected late");
	check_results_set_remedy(results, "boot with lockdown=integrity");
}

void installation_check(check_results *results, bool loaded)
{
	struct installation_state state = { results,
					    .missing_status = loaded ? CHECK_WARNING : CHECK_FAILED,
					    .loaded = loaded };

	uname(&state.uts);
	check_kernel(&state);
	check_headers(&state);
	check_dkms(&state);
	check_signing_and_lockdown(&state);
}

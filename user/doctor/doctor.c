// SPDX-License-Identifier: GPL-2.0-or-later
/* Checks permissions, the module and event support, and records a test profile. */
#include "events/trace_events.h"
#include "doctor/doctor.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/number_format.h"
#include "base/clock.h"
#include "capture/device/event_probe.h"
#include "doctor/installation.h"
#include "recorder/event_loop.h"

/* A slow machine throttles the clock, so the workload runs for a number of samples. */
#define WORKLOAD_SAMPLE_COUNT 400
#define MAX_WORKLOAD_CPU_TIME_NS (10 * NSEC_PER_SEC)
#define DRAIN_INTERVAL_MS 50
#define SWEEP_WAIT_MS 600
#define MAX_LOST_OR_TRUNCATED_PERCENT 5
#define SETCAP_REMEDY                                                                  \
	"use sudo, or run 'sudo setcap cap_perfmon,cap_syslog,cap_dac_read_search+ep " \
	"$(command -v kflame)'"

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool check_permission(check_results *results)
{
	if (!has_capability(CAP_PERFMON) && !has_capability(CAP_SYS_ADMIN)) {
		check_results_add(results, "permission", CHECK_FAILED,
				  "this user lacks CAP_PERFMON");
		check_results_set_remedy(results, SETCAP_REMEDY);
		return false;
	}
	if (has_capability(CAP_DAC_READ_SEARCH)) {
		check_results_add(results, "permission", CHECK_OK,
				  "this user may profile any process");
		return true;
	}
	check_results_add(
		results, "permission", CHECK_WARNING,
		"without CAP_DAC_READ_SEARCH, deleted files and containers have no symbols");
	check_results_set_remedy(results, SETCAP_REMEDY);
	return true;
}

/*
 * Checks the installation, permissions, module and ABI. Returns whether the module is usable. The
 * netlink client is opened first, because that loads the module.
 */
static bool check_module(check_results *results)
{
	struct netlink_client client __cleanup(netlink_close);
	bool usable = !netlink_open(&client), loaded = !access("/sys/module/" KFLAME_NAME, F_OK);
	__cleanup_free char *open_error = xstrdup(usable ? "" : error_get_message());
	u64 abi = netlink_get_u64(&client, KFLAME_ATTR_ABI);
	bool permitted;

	installation_check(results, loaded);
	permitted = check_permission(results);
	if (!loaded) {
		check_results_add(results, "module", CHECK_FAILED,
				  "it is not loaded, and loading it failed");
		check_results_set_remedy(
			results,
			"resolve any failed check above; 'sudo modprobe kflame' reports other errors");
	} else if (permitted && !abi) {
		check_results_add(results, "module", CHECK_FAILED,
				  "it is loaded, but not accessible");
		check_results_set_remedy(results, "%s", open_error);
	} else {
		check_results_add(results, "module", CHECK_OK, "it is loaded");
	}
	if (!abi) {
		check_results_add(results, "ABI", CHECK_SKIPPED, "the module cannot be queried");
	} else if (usable) {
		check_results_add(results, "ABI", CHECK_OK, "%llu, in the module and the tool",
				  abi);
	} else {
		check_results_add(results, "ABI", CHECK_FAILED,
				  "%llu in the module, and %d in the tool", abi, KFLAME_ABI);
		check_results_set_remedy(
			results,
			"install both from one release, then run 'sudo modprobe -r kflame'");
	}
	return usable;
}

static void check_pmu(check_results *results, const struct event_probe *probe)
{
	if (probe->has_pmu) {
		check_results_add(results, "PMU", CHECK_OK,
				  "hardware events can be counted and sampled");
		return;
	}
	check_results_add(results, "PMU", CHECK_WARNING, "none, so there are no hardware events");
	check_results_set_remedy(results,
				 "in a virtual machine, enable PMU virtualization on the host");
}

static void check_locks(check_results *results, const struct event_probe *probe)
{
	if (!probe->usable) {
		check_results_add(results, "locks", CHECK_SKIPPED,
				  "the module did not accept a session");
	} else if (probe->is_lock_source_missing) {
		check_results_add(results, "locks", CHECK_WARNING, NO_LOCK_EVENT_REASON);
		check_results_set_remedy(results,
					 "boot a newer kernel, or use 'kflame record --off-cpu'");
	} else {
		check_results_add(results, "locks", CHECK_OK,
				  "waits for kernel locks can be recorded");
	}
}

static void check_events(check_results *results)
{
	struct event_probe probe __cleanup(event_probe_deinit);

	event_probe_init(&probe);
	check_pmu(results, &probe);
	check_locks(results, &probe);
}

/* Consumes CPU time in both kernel and user mode, then exits. */
[[noreturn]] static void run_workload(void)
{
	int zero_fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);
	char buffer[4096];

	/*
	 * The module reads the mappings of a child of the session's owner only at its next sweep.
	 */
	usleep(SWEEP_WAIT_MS * 1000);
	while (clock_get_ns(CLOCK_PROCESS_CPUTIME_ID) < MAX_WORKLOAD_CPU_TIME_NS &&
	       read(zero_fd, buffer, sizeof(buffer)) > 0)
		;
	_exit(EXIT_SUCCESS);
}

struct counted_profile {
	const struct profile *profile;
	struct sample_counts *counts;
	size_t sample_count;
	pid_t child;
};

static void count_samples(void *context, const struct sample *samples, size_t count)
{
	struct counted_profile *counted_profile = context;

	counted_profile->sample_count += count;
	sample_counts_add(counted_profile->counts, counted_profile->profile, samples, count);
}

/* Kills the child once there are enough samples, and reaps it. Returns false while it runs. */
static bool try_reap_child(void *context)
{
	const struct counted_profile *counted_profile = context;

	if (counted_profile->sample_count >= WORKLOAD_SAMPLE_COUNT)
		kill(counted_profile->child, SIGKILL);
	return waitpid(counted_profile->child, NULL, WNOHANG) != 0;
}

static int sample_child(struct capture *capture, struct counted_profile *counted_profile)
{
	struct event_loop loop = {
		.capture = &capture,
		.fd = -1,
		.timeout_ms = DRAIN_INTERVAL_MS,
		.on_samples = count_samples,
		.samples_context = counted_profile,
		.is_done = try_reap_child,
		.context = counted_profile,
	};

	capture_preload_tables(capture, "/proc/self/exe");
	if (capture_start(capture))
		return -1;
	counted_profile->child = fork();
	if (counted_profile->child < 0)
		return fail("cannot start a process: %m");
	if (!counted_profile->child)
		run_workload();
	if (event_loop_run(&loop) || capture_stop(capture))
		return -1;
	capture_drain(capture, count_samples, counted_profile);
	return 0;
}

static void check_symbols(check_results *results, const struct profile *profile)
{
	size_t named_count = 0;

	array_for_each(frame, &profile->frames) {
		named_count += profile->objects.items[frame->object].kind == OBJECT_KERNEL &&
			       frame->name && *profile_get_string(profile, frame->name) != '[';
	}
	if (named_count) {
		check_results_add(results, "symbols", CHECK_OK, "kernel frames have symbols");
		return;
	}
	check_results_add(results, "symbols", CHECK_WARNING, "kernel frames have no symbols");
	check_results_set_remedy(
		results, "%s",
		has_capability(CAP_SYSLOG) ?
			"use a kernel with CONFIG_KALLSYMS that is not locked down" :
			"kernel symbols require CAP_SYSLOG: " SETCAP_REMEDY);
}

static void check_quality(check_results *results, const struct profile *profile,
			  const struct sample_counts *counts)
{
	struct quality quality;
	bool is_acceptable;

	quality_compute_from_counts(&quality, profile, counts);
	is_acceptable =
		quality.samples && get_percent(quality.truncated + quality.lost, quality.samples) <=
					   MAX_LOST_OR_TRUNCATED_PERCENT;

	__cleanup_free char *counters_text = quality_describe_counters(&quality, !is_acceptable);

	check_results_add(results, "profile", is_acceptable ? CHECK_OK : CHECK_FAILED,
			  "%s samples: %s", format_count(quality.samples).text, counters_text);
	if (!is_acceptable)
		check_results_set_remedy(
			results, "look for the module's messages in 'sudo dmesg', and report "
				 "them with this output");
}

static void check_profile(check_results *results, const struct capture_settings *settings)
{
	struct profile profile __cleanup(profile_deinit);
	struct sample_counts counts __cleanup(sample_counts_deinit) = {};
	struct capture *capture;

	profile_init(&profile);
	capture = capture_create(settings, &profile, print_notice);
	if (capture && !sample_child(capture, &(struct counted_profile){ &profile, &counts })) {
		check_symbols(results, &profile);
		check_quality(results, &profile, &counts);
	} else {
		check_results_add(results, "symbols", CHECK_SKIPPED, "there is no profile");
		check_results_add(results, "profile", CHECK_FAILED, "%s", error_get_message());
		check_results_set_remedy(results, "look for the module's messages in 'sudo dmesg'");
	}
	capture_destroy(capture);
}

void doctor_run_checks(check_results *results, const struct capture_settings *settings)
{
	static const char *const dependent_checks[] = { "PMU", "locks", "symbols", "profile" };

	if (check_module(results)) {
		check_events(results);
		check_profile(results, settings);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(dependent_checks); i++)
		check_results_add(results, dependent_checks[i], CHECK_SKIPPED,
				  "requires the module");
}

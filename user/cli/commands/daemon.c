// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame daemon`: parses its options, and runs the daemon or requests a flight recorder dump. */
#include "daemon/daemon.h"

#include "base/number_format.h"
#include "cli/sampling_options.h"
#include "daemon/control_socket.h"
#include "daemon/housekeeping_cpus.h"
#include "daemon/push/pyroscope.h"
#include "daemon/push/series_limit.h"

#define DEFAULT_DIRECTORY "/var/lib/kflame"
#define NSEC_PER_MINUTE (60 * NSEC_PER_SEC)
#define NSEC_PER_HOUR (60 * NSEC_PER_MINUTE)
#define NSEC_PER_DAY (24 * NSEC_PER_HOUR)
#define MIN_DIRECTORY_SIZE (64 << 10)
#define MAX_FLIGHT_SAMPLES 1000000 /* per CPU */

enum {
	KEY_MAX_SIZE = CLI_KEY_COMMAND,
	KEY_MAX_AGE,
	KEY_ROTATE,
	KEY_FLUSH,
	KEY_DUMP,
	KEY_FLIGHT,
	KEY_FLIGHT_FREQ,
	KEY_FLIGHT_CPU,
	KEY_PUSH,
	KEY_PUSH_INTERVAL,
	KEY_PUSH_SERVICE,
	KEY_PUSH_LABEL,
	KEY_PUSH_MAX_SERIES,
	KEY_PUSH_CREDENTIALS,
	KEY_PUSH_TENANT,
	KEY_PUSH_CA,
};

static const struct cli_option options[] = {
	{ 'o', "output", "DIR", "write the recordings to DIR (default: " DEFAULT_DIRECTORY ")" },
	{ 'F', "freq", "HZ", "sample at HZ samples per second (default: 19)" },
	{ 'C', "cpu", "CPUS",
	  "sample only on CPUS (default: all but isolated and nohz_full CPUs)" },
	{ KEY_MAX_SIZE, "max-size", "SIZE",
	  "delete the oldest files to keep the total under SIZE (default: 1G)" },
	{ KEY_MAX_AGE, "max-age", "TIME",
	  "delete the files that are older than TIME (default: 7d)" },
	{ KEY_ROTATE, "rotate", "TIME", "start a new recording file every TIME (default: 1h)" },
	{ KEY_FLUSH, "flush", "TIME",
	  "flush the samples to the recording file every TIME (default: 10s)" },
	{ KEY_FLIGHT, "flight", "TIME",
	  "enable the flight recorder, which keeps the last TIME in memory" },
	{ KEY_FLIGHT_FREQ, "flight-freq", "HZ",
	  "sample at HZ for the flight recorder (default: 999)" },
	{ KEY_FLIGHT_CPU, "flight-cpu", "PERCENT",
	  "dump the flight recorder when CPU utilization reaches PERCENT" },
	{ KEY_DUMP, "dump", NULL,
	  "dump the running daemon's flight recorder, and print the file's path" },
	{ KEY_PUSH, "push", "URL", "also push profiles to the Grafana Pyroscope server at URL" },
	{ KEY_PUSH_INTERVAL, "push-interval", "TIME", "push a profile every TIME (default: 15s)" },
	{ KEY_PUSH_SERVICE, "push-service", "NAME",
	  "push profiles with the service name NAME (default: kflame)" },
	{ KEY_PUSH_LABEL, "push-label", "KEY=VALUE",
	  "add the label KEY=VALUE to pushed profiles; repeatable" },
	{ KEY_PUSH_MAX_SERIES, "push-max-series", "N",
	  "keep at most N series active in the Pyroscope server (default: 500)" },
	{ KEY_PUSH_CREDENTIALS, "push-credentials", "FILE",
	  "authenticate pushes with the USER:PASSWORD or bearer token in FILE" },
	{ KEY_PUSH_TENANT, "push-tenant", "ID",
	  "push profiles to the tenant ID, which is sent as X-Scope-OrgID" },
	{ KEY_PUSH_CA, "push-ca", "FILE",
	  "verify the server with the CA certificates in FILE (default: system)" },
	{ 0 }
};

struct daemon_request {
	struct daemon_settings settings;
	u64 flight_frequency;
	struct id_list cpus;
	bool dump;
};

static int parse_bounded_duration(const char *text, u64 max_ns, u64 *duration_ns)
{
	if (parse_duration(text, duration_ns))
		return -1;
	if (*duration_ns < NSEC_PER_SEC || *duration_ns > max_ns)
		return fail("'%s' is not a duration from 1 to %s seconds", text,
			    format_count(max_ns / NSEC_PER_SEC).text);
	return 0;
}

static int set_push_option(struct push_settings *push, int key, const char *value)
{
	switch (key) {
	case KEY_PUSH:
		push->url = value;
		return 0;
	case KEY_PUSH_INTERVAL:
		return parse_bounded_duration(value, 10 * NSEC_PER_MINUTE, &push->interval);
	case KEY_PUSH_SERVICE:
		push->service = value;
		return pyroscope_check_value(value);
	case KEY_PUSH_LABEL:
		*array_push(&push->labels) = value;
		return pyroscope_check_label(value);
	case KEY_PUSH_MAX_SERIES:
		return parse_number(value, SERIES_MIN_LIMIT, UINT32_MAX, &push->max_series);
	case KEY_PUSH_CREDENTIALS:
		push->credentials_file = value;
		return 0;
	case KEY_PUSH_TENANT:
		push->tenant = value;
		return pyroscope_check_value(value);
	default:
		push->ca_file = value;
		return 0;
	}
}

static int set_option(void *context, int key, const char *value)
{
	struct daemon_request *request = context;
	struct daemon_settings *settings = &request->settings;

	switch (key) {
	case 'o':
		settings->directory = value;
		return 0;
	case 'F':
		return parse_number(value, 1, CAPTURE_MAX_FREQUENCY, &settings->frequency);
	case 'C':
		return id_list_parse(&request->cpus, value, KFLAME_MAX_CPUS - 1);
	case KEY_MAX_SIZE:
		return parse_size(value, MIN_DIRECTORY_SIZE, &settings->max_size);
	case KEY_MAX_AGE:
		return parse_bounded_duration(value, 36500 * NSEC_PER_DAY, &settings->max_age);
	case KEY_ROTATE:
		return parse_bounded_duration(value, NSEC_PER_DAY, &settings->rotate_interval);
	case KEY_FLUSH:
		return parse_bounded_duration(value, 10 * NSEC_PER_MINUTE,
					      &settings->flush_interval);
	case KEY_DUMP:
		request->dump = true;
		return 0;
	case KEY_FLIGHT:
		return parse_bounded_duration(value, 10 * NSEC_PER_MINUTE,
					      &settings->flight_duration);
	case KEY_FLIGHT_FREQ:
		return parse_number(value, 1, CAPTURE_MAX_FREQUENCY, &request->flight_frequency);
	case KEY_FLIGHT_CPU:
		return parse_percent(value, 1, 100, &settings->flight_cpu_percent);
	default:
		return set_push_option(&settings->push, key, value);
	}
}

/*
 * Fails if @setting has no effect: with --dump, or without the --push or --flight that it
 * configures. Relies on the order of the option keys.
 */
static int check_option_dependencies(const struct daemon_request *request,
				     const struct cli_setting *setting)
{
	const char *name = setting->option->name;

	if (request->dump && setting->key != KEY_DUMP && setting->key != 'o')
		return fail(
			"--dump cannot be used with --%s: it only sends a request to a running daemon",
			name);
	if (setting->key > KEY_PUSH && !request->settings.push.url)
		return fail("--%s requires --push", name);
	if (setting->key > KEY_FLIGHT && setting->key < KEY_PUSH &&
	    !request->settings.flight_duration)
		return fail("--%s requires --flight", name);
	return 0;
}

static int configure_capture(struct daemon_request *request, u64 frequency)
{
	struct capture_settings *capture = &request->settings.capture;

	if (sampling_init_clock(capture, frequency, true))
		return -1;
	capture->cpus = request->cpus;
	request->cpus = (struct id_list){};
	if (!capture->cpus.ids.count)
		housekeeping_get_cpus("/sys", &capture->cpus);
	return 0;
}

static int parse_arguments(struct daemon_request *request, const struct cli_arguments *arguments)
{
	struct daemon_settings *settings = &request->settings;

	if (cli_apply_settings(arguments, set_option, request))
		return -1;
	if (*arguments->operands)
		return fail("daemon accepts no operands: to set the output directory, use -o %s",
			    *arguments->operands);
	array_for_each(setting, &arguments->settings) {
		if (check_option_dependencies(request, setting))
			return -1;
	}
	if (!settings->flight_duration)
		return configure_capture(request, settings->frequency);
	if (request->flight_frequency < settings->frequency)
		return fail("--flight-freq must not be less than --freq");
	if (settings->flight_duration / NSEC_PER_SEC * request->flight_frequency >
	    MAX_FLIGHT_SAMPLES)
		return fail("--flight multiplied by --flight-freq exceeds %s samples per CPU",
			    format_count(MAX_FLIGHT_SAMPLES).text);
	return configure_capture(request, request->flight_frequency);
}

/* Requests a dump from the daemon that writes to @directory, and prints its path. */
static int request_dump(const char *directory)
{
	__cleanup_free char *path = control_request_dump(directory);

	if (path)
		puts(path);
	return path ? 0 : -1;
}

static int run_daemon(const struct cli_arguments *arguments)
{
	struct daemon_request request = {
		.settings = {
			.directory = DEFAULT_DIRECTORY,
			.frequency = 19,
			.max_size = 1 << 30,
			.max_age = 7 * NSEC_PER_DAY,
			.rotate_interval = NSEC_PER_HOUR,
			.flush_interval = 10 * NSEC_PER_SEC,
			.push = { .service = "kflame",
				  .interval = 15 * NSEC_PER_SEC,
				  .max_series = SERIES_DEFAULT_LIMIT },
		},
		.flight_frequency = CAPTURE_DEFAULT_FREQUENCY,
	};
	int status = EXIT_SUCCESS;

	if (parse_arguments(&request, arguments))
		status = cli_report_usage_error(arguments->command);
	else if (request.dump ? request_dump(request.settings.directory) :
				daemon_run(&request.settings))
		status = cli_report_failure();
	id_list_deinit(&request.cpus);
	array_deinit(&request.settings.push.labels);
	sampling_deinit(&request.settings.capture);
	return status;
}

const struct command daemon_command = {
	.name = "daemon",
	.summary = "Sample the system continuously, into a directory of recordings",
	.operands = "",
	.options = options,
	.run = run_daemon,
};

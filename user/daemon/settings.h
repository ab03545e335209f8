/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's settings. Durations are in nanoseconds. */
#ifndef DAEMON_SETTINGS_H
#define DAEMON_SETTINGS_H

#include "capture/capture.h"

struct push_settings {
	const char *url; /* server URL, or NULL if pushing is disabled */
	const char *service;
	const char *credentials_file; /* path of the credentials file, or NULL */
	const char *ca_file; /* path of the trusted CA certificates, or NULL */
	const char *tenant; /* tenant ID, or NULL */
	ARRAY(const char *) labels; /* KEY=VALUE */
	u64 interval;
	u64 max_series; /* limit on active series in the server */
};

struct daemon_settings {
	/* One clock event, at the flight recorder's frequency if it is enabled. */
	struct capture_settings capture;
	const char *directory;
	u64 frequency; /* frequency of the stored and pushed samples, in Hz */
	u64 max_size; /* limit on the total size of all files, in bytes */
	u64 max_age;
	u64 rotate_interval; /* interval between file rotations */
	u64 flush_interval; /* interval between writes */
	u64 flight_duration; /* duration that the flight recorder keeps, or 0 if it is disabled */
	double flight_cpu_percent; /* CPU load percentage that triggers a flight recording, or 0 */
	struct push_settings push;
};

#endif

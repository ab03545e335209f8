/* SPDX-License-Identifier: GPL-2.0-or-later */
/* HTTP client for Grafana Pyroscope's POST /ingest endpoint. */
#ifndef DAEMON_PUSH_PYROSCOPE_H
#define DAEMON_PUSH_PYROSCOPE_H

#include <stdatomic.h>

#include "base/time_parse.h"
#include "daemon/push/curl.h"
#include "daemon/settings.h"

struct pyroscope {
	const struct push_settings *settings;
	struct curl curl;
	CURL *easy;
	CURLU *url; /* ingest URL with all query parameters except "from" and "until" */
	/* CLOCK_MONOTONIC time in nanoseconds; any thread may lower it to abort a transfer. */
	atomic_ullong deadline;
};

enum push_result {
	PUSH_DELIVERED,
	PUSH_FAILED, /* a retry may succeed */
	PUSH_REJECTED, /* the server will never accept this profile */
};

/*
 * Validates @settings and initializes @client, without sending a request. Returns 0 or -1. Call
 * pyroscope_deinit() even after a failure.
 */
int pyroscope_init(struct pyroscope *client, const struct push_settings *settings);
void pyroscope_deinit(struct pyroscope *client);

/*
 * Uploads the @size bytes at @pprof as the profile for the range @dates. Sets the error message
 * unless the result is PUSH_DELIVERED.
 */
enum push_result pyroscope_send(struct pyroscope *client, const void *pprof, size_t size,
				struct date_range dates);

/* Validates a service name, tenant or label value. Returns 0 or -1. */
int pyroscope_check_value(const char *text);
/* Validates a label of the form KEY=VALUE. Returns 0 or -1. */
int pyroscope_check_label(const char *text);

#endif

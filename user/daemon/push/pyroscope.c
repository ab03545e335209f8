// SPDX-License-Identifier: GPL-2.0-or-later
/* HTTP client for Grafana Pyroscope's POST /ingest endpoint, using libcurl. */
#include "daemon/push/pyroscope.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "daemon/push/credentials.h"

#define KEY_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define VALUE_CHARS KEY_CHARS "-./"
#define TIMEOUT_SECONDS 60L
#define CONNECT_TIMEOUT_SECONDS 30L

/* The start of the response body, for error messages. */
struct response {
	char text[200];
	size_t length;
};

int pyroscope_check_value(const char *text)
{
	if (!*text || text[strspn(text, VALUE_CHARS)])
		return fail("'%s' must consist of letters, digits and _ - . /", text);
	return 0;
}

int pyroscope_check_label(const char *text)
{
	size_t length = strspn(text, KEY_CHARS);

	if (!isalpha((u8)*text) || text[length] != '=')
		return fail("'%s' is not KEY=VALUE, with letters, digits and _ in KEY", text);
	return pyroscope_check_value(text + length + 1);
}

/*
 * Returns the allocated query parameter that names the series, such as
 * "name=kflame{host=a,rack=7}". The host label defaults to the hostname.
 */
static char *format_name_parameter(const struct push_settings *settings)
{
	char *name = xasprintf("name=%s{", settings->service);
	bool has_host = false;
	struct utsname uts;

	array_for_each(label, &settings->labels) {
		has_host |= !strncmp(*label, "host=", strlen("host="));
		text_append(&name, "%s%s", label == settings->labels.items ? "" : ",", *label);
	}
	uname(&uts);
	for (char *c = uts.nodename; *c; c++)
		*c = strchr(VALUE_CHARS, *c) ? *c : '_';
	if (!has_host)
		text_append(&name, "%shost=%s", settings->labels.count ? "," : "", uts.nodename);
	text_append(&name, "}");
	return name;
}

/* Returns an allocated copy of @part of the URL, which is empty if the URL has no such part. */
static char *get_url_part(const struct pyroscope *client, CURLUPart part)
{
	char *text = NULL, *copy;

	client->curl.url_get(client->url, part, &text, 0);
	copy = xstrdup(text ?: "");
	client->curl.free(text);
	return copy;
}

static void add_query_parameter(const struct pyroscope *client, CURLU *url, const char *parameter)
{
	if (client->curl.url_set(url, CURLUPART_QUERY, parameter,
				 CURLU_APPENDQUERY | CURLU_URLENCODE))
		xmalloc_failed(strlen(parameter));
}

static bool is_loopback(const char *host)
{
	struct in_addr address;

	return !strcmp(host, "localhost") || !strcmp(host, "[::1]") ||
	       (inet_pton(AF_INET, host, &address) == 1 &&
		ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static int check_url(struct pyroscope *client)
{
	__cleanup_free char *scheme = get_url_part(client, CURLUPART_SCHEME);
	__cleanup_free char *host = get_url_part(client, CURLUPART_HOST);
	__cleanup_free char *user = get_url_part(client, CURLUPART_USER);
	__cleanup_free char *password = get_url_part(client, CURLUPART_PASSWORD);
	bool is_http = !strcmp(scheme, "http");

	if (!is_http && strcmp(scheme, "https") != 0)
		return fail("--push requires a URL that starts with https:// or http://");
	if (*user || *password)
		return fail("a password in --push is visible to all users: use --push-credentials");
	if (is_http && client->settings->credentials_file && !is_loopback(host))
		return fail("will not send credentials unencrypted: use https://");
	/*
	 * Bypass any proxy set in the environment: it has its own loopback address, and would see
	 * the credentials.
	 */
	if (is_loopback(host))
		client->curl.easy_setopt(client->easy, CURLOPT_PROXY, "");
	return 0;
}

static void build_ingest_url(struct pyroscope *client)
{
	__cleanup_free char *path = get_url_part(client, CURLUPART_PATH);
	__cleanup_free char *name = format_name_parameter(client->settings);

	for (size_t length = strlen(path); length && path[length - 1] == '/';)
		path[--length] = '\0';
	if (strcmp(lbasename(path), "ingest") != 0)
		text_append(&path, "/ingest");
	client->curl.url_set(client->url, CURLUPART_PATH, path, 0);
	add_query_parameter(client, client->url, name);
	add_query_parameter(client, client->url, "format=pprof");
	add_query_parameter(client, client->url, "spyName=kflame");
}

static size_t on_response_data(char *data, size_t size, size_t count, void *context)
{
	struct response *response = context;
	size_t copy_size = MIN(size * count, sizeof(response->text) - 1 - response->length);

	memcpy(response->text + response->length, data, copy_size);
	response->length += copy_size;
	return size * count;
}

/* Returns nonzero, which aborts the transfer, once the deadline has passed. */
static int on_transfer_progress(void *context, curl_off_t download_total, curl_off_t downloaded,
				curl_off_t upload_total, curl_off_t uploaded)
{
	return clock_get_ns(CLOCK_MONOTONIC) > ((struct pyroscope *)context)->deadline;
}

/*
 * Sets the options common to all requests. By default libcurl verifies the server's certificate and
 * does not follow redirects.
 */
static void set_transfer_options(struct pyroscope *client)
{
	auto set_option = client->curl.easy_setopt;
	CURL *easy = client->easy;

	set_option(easy, CURLOPT_USERAGENT, "kflame/" KFLAME_VERSION);
	set_option(easy, CURLOPT_NOSIGNAL, 1L);
	set_option(easy, CURLOPT_TIMEOUT, TIMEOUT_SECONDS);
	set_option(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
	set_option(easy, CURLOPT_WRITEFUNCTION, on_response_data);
	set_option(easy, CURLOPT_NOPROGRESS, 0L);
	set_option(easy, CURLOPT_XFERINFOFUNCTION, on_transfer_progress);
	set_option(easy, CURLOPT_XFERINFODATA, client);
	if (client->settings->ca_file) {
		set_option(easy, CURLOPT_CAINFO, client->settings->ca_file);
		set_option(easy, CURLOPT_CAPATH, NULL);
	}
}

/* Reads the credentials file for each request, so that a secret can change without a restart. */
static int set_credentials(struct pyroscope *client)
{
	auto set_option = client->curl.easy_setopt;
	__cleanup_free char *secret = NULL;
	bool is_token;

	if (!client->settings->credentials_file)
		return 0;
	secret = credentials_read(client->settings->credentials_file, &is_token);
	if (!secret)
		return -1;
	set_option(client->easy, CURLOPT_HTTPAUTH, is_token ? CURLAUTH_BEARER : CURLAUTH_BASIC);
	set_option(client->easy, CURLOPT_XOAUTH2_BEARER, is_token ? secret : NULL);
	set_option(client->easy, CURLOPT_USERPWD, is_token ? NULL : secret);
	return 0;
}

int pyroscope_init(struct pyroscope *client, const struct push_settings *settings)
{
	*client = (struct pyroscope){ settings, .deadline = UINT64_MAX };
	if (curl_load(&client->curl))
		return -1;
	client->easy = client->curl.easy_init();
	client->url = client->curl.url();
	if (!client->easy || !client->url)
		return fail("cannot set up libcurl");
	/* A URL that fails to parse has no scheme, which check_url() reports. */
	client->curl.url_set(client->url, CURLUPART_URL, settings->url, 0);
	if (check_url(client) || set_credentials(client))
		return -1;
	if (settings->ca_file && access(settings->ca_file, R_OK))
		return fail("cannot read %s: %m", settings->ca_file);
	build_ingest_url(client);
	set_transfer_options(client);
	return 0;
}

void pyroscope_deinit(struct pyroscope *client)
{
	if (client->easy)
		client->curl.easy_cleanup(client->easy);
	if (client->url)
		client->curl.url_cleanup(client->url);
}

static void set_url(struct pyroscope *client, struct date_range dates)
{
	__cleanup_free char *from = xasprintf("from=%llu", dates.since / NSEC_PER_SEC);
	__cleanup_free char *until = xasprintf("until=%llu", dates.until / NSEC_PER_SEC);
	CURLU *url = client->curl.url_dup(client->url);
	char *text = NULL;

	add_query_parameter(client, url, from);
	add_query_parameter(client, url, until);
	client->curl.url_get(url, CURLUPART_URL, &text, 0);
	client->curl.easy_setopt(client->easy, CURLOPT_URL, text);
	client->curl.free(text);
	client->curl.url_cleanup(url);
}

static struct curl_slist *make_headers(const struct pyroscope *client)
{
	const struct curl *curl = &client->curl;
	struct curl_slist *list =
		curl->slist_append(NULL, "Content-Type: application/octet-stream");
	__cleanup_free char *tenant =
		xasprintf("X-Scope-OrgID: %s", client->settings->tenant ?: "");

	return client->settings->tenant ? curl->slist_append(list, tenant) : list;
}

/*
 * Returns whether the response rejects the profile itself. Other errors, such as 401 and 404, stop
 * once the configuration is fixed.
 */
static bool is_permanent_failure(long status, const char *body)
{
	/* Older servers also report a rate limit or a missing ingester as 422. */
	if (status == 422)
		return !strstr(body, "resource_exhausted") && !strstr(body, "unavailable");
	return status == 400 || status == 413 || status == 415;
}

enum push_result pyroscope_send(struct pyroscope *client, const void *pprof, size_t size,
				struct date_range dates)
{
	auto set_option = client->curl.easy_setopt;
	char curl_error[CURL_ERROR_SIZE] = "";
	struct response response = { "" };
	struct curl_slist *headers;
	enum push_result result;
	long status = 0;
	CURLcode code;

	if (set_credentials(client))
		return PUSH_FAILED;
	set_url(client, dates);
	headers = make_headers(client);
	set_option(client->easy, CURLOPT_HTTPHEADER, headers);
	set_option(client->easy, CURLOPT_POSTFIELDS, pprof);
	set_option(client->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
	set_option(client->easy, CURLOPT_WRITEDATA, &response);
	set_option(client->easy, CURLOPT_ERRORBUFFER, curl_error);
	code = client->curl.easy_perform(client->easy);
	set_option(client->easy, CURLOPT_ERRORBUFFER, NULL);
	client->curl.easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &status);
	client->curl.slist_free_all(headers);

	if (status / 100 == 2)
		return PUSH_DELIVERED;
	result = is_permanent_failure(status, response.text) ? PUSH_REJECTED : PUSH_FAILED;
	response.text[strcspn(response.text, "\r\n")] = '\0';
	if (code)
		error_set("%s", *curl_error ? curl_error : client->curl.easy_strerror(code));
	else
		error_set("the server returned HTTP %ld %s", status, response.text);
	return result;
}

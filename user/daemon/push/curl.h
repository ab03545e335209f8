/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The libcurl functions that pushing uses. libcurl depends on about thirty other libraries, so it
 * is loaded only by a daemon that pushes.
 */
#ifndef DAEMON_PUSH_CURL_H
#define DAEMON_PUSH_CURL_H

#include <curl/curl.h>

struct curl {
	typeof(curl_easy_init) *easy_init;
	typeof(curl_easy_cleanup) *easy_cleanup;
	typeof(curl_easy_setopt) *easy_setopt;
	typeof(curl_easy_perform) *easy_perform;
	typeof(curl_easy_getinfo) *easy_getinfo;
	typeof(curl_easy_strerror) *easy_strerror;
	typeof(curl_slist_append) *slist_append;
	typeof(curl_slist_free_all) *slist_free_all;
	typeof(curl_url) *url;
	typeof(curl_url_cleanup) *url_cleanup;
	typeof(curl_url_get) *url_get;
	typeof(curl_url_set) *url_set;
	typeof(curl_url_dup) *url_dup;
	typeof(curl_free) *free;
};

/* Loads libcurl and fills in @curl. Returns 0 or -1. */
int curl_load(struct curl *curl);

#endif

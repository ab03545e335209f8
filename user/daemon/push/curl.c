// SPDX-License-Identifier: GPL-2.0-or-later
/* Loading of libcurl at run time. */
#include "daemon/push/curl.h"

#include "base/dynamic_library.h"

#define LOAD_FUNCTION(name) \
	(curl->name = dynamic_library_load_symbol("libcurl.so.4", "curl_" #name))

int curl_load(struct curl *curl)
{
	if (LOAD_FUNCTION(easy_init) && LOAD_FUNCTION(easy_cleanup) && LOAD_FUNCTION(easy_setopt) &&
	    LOAD_FUNCTION(easy_perform) && LOAD_FUNCTION(easy_getinfo) &&
	    LOAD_FUNCTION(easy_strerror) && LOAD_FUNCTION(slist_append) &&
	    LOAD_FUNCTION(slist_free_all) && LOAD_FUNCTION(url) && LOAD_FUNCTION(url_cleanup) &&
	    LOAD_FUNCTION(url_get) && LOAD_FUNCTION(url_set) && LOAD_FUNCTION(url_dup) &&
	    LOAD_FUNCTION(free))
		return 0;
	return fail("--push requires libcurl 7.62 or later (Debian: libcurl4): %s",
		    error_get_message());
}

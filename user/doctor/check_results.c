// SPDX-License-Identifier: GPL-2.0-or-later
/* Collects check results, and prints them as text or JSON. */
#include "doctor/check_results.h"

#include <stdarg.h>

#include "base/text.h"
#include "views/json.h"

static const char *const status_names[] = { "ok", "skipped", "warning", "failed" };

void check_results_deinit(check_results *results)
{
	array_for_each(result, results) {
		free(result->text);
		free(result->remedy);
	}
	array_deinit(results);
}

void check_results_add(check_results *results, const char *check, enum check_status status,
		       const char *format, ...)
{
	__cleanup_free char *text = NULL;
	va_list args;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	*array_push(results) =
		(struct check_result){ check, status, text_escape_unprintable(text) };
}

void check_results_set_remedy(check_results *results, const char *format, ...)
{
	__cleanup_free char *text = NULL;
	va_list args;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	results->items[results->count - 1].remedy = text_escape_unprintable(text);
}

bool check_results_have_failure(const check_results *results)
{
	array_for_each(result, results) {
		if (result->status == CHECK_FAILED)
			return true;
	}
	return false;
}

void check_results_print(FILE *out, const check_results *results)
{
	array_for_each(result, results) {
		fprintf(out, "%-8s %-11s %s\n", status_names[result->status], result->check,
			result->text);
		if (result->remedy)
			fprintf(out, "%20s Fix: %s\n", "", result->remedy);
	}
}

void check_results_print_json(FILE *out, const check_results *results)
{
	struct json_object *document = json_object_new_object();

	array_for_each(result, results) {
		struct json_object *object = json_object_new_object();

		json_add_text(object, "verdict", status_names[result->status]);
		json_add_text(object, "text", result->text);
		if (result->remedy)
			json_add_text(object, "cure", result->remedy);
		json_object_object_add(document, result->check, object);
	}
	json_print(out, document);
}

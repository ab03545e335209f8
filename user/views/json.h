/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Helpers on top of json-c for the JSON output of all views. */
#ifndef VIEWS_JSON_H
#define VIEWS_JSON_H

#include <json.h>
#include <stdio.h>

#include "profile/quality.h"

/* Returns a new JSON string for @text, with unprintable bytes escaped as in the text views. */
struct json_object *json_create_text(const char *text);

void json_add_text(struct json_object *object, const char *key, const char *text);
void json_add_number(struct json_object *object, const char *key, u64 value);
/* Adds the fixed-point @weight, which has @decimals decimal digits, without rounding. */
void json_add_weight(struct json_object *object, const char *key, u64 weight,
		     unsigned int decimals);
/* Adds @value with up to 15 significant digits. */
void json_add_real(struct json_object *object, const char *key, double value);
/* Adds @value with exactly @decimals decimal digits. */
void json_add_fixed(struct json_object *object, const char *key, double value, int decimals);
/* Adds @part as a percentage of @total, with two decimal digits. */
void json_add_percent(struct json_object *object, const char *key, u64 part, u64 total);

/* These functions add an empty object or array and return it. Its parent owns it. */
struct json_object *json_add_object(struct json_object *object, const char *key);
struct json_object *json_add_array(struct json_object *object, const char *key);
struct json_object *json_append_object(struct json_object *array);

/* Adds the comm, PID and TID of the thread with index @id. */
void json_add_thread(struct json_object *object, const struct profile *profile, u32 id);
/* Adds the time window, metadata, notices and warnings of @profile. */
void json_add_profile(struct json_object *object, const struct profile *profile);
/* Adds the sample counters of @quality, which may cover one event or several. */
void json_add_quality(struct json_object *object, const struct quality *quality);
/* Adds the name, unit, weight, period, rates and counters of the event with index @id. */
void json_add_event(struct json_object *object, const struct profile *profile, u32 id,
		    const struct quality *quality);

/* Prints @object to @out with indentation, and frees it. */
void json_print(FILE *out, struct json_object *object);
/* Prints @object to @out on a single line, and frees it. */
void json_print_line(FILE *out, struct json_object *object);

#endif

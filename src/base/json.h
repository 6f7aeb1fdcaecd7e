/*
 * Writes compact JSON: struct json json = {out}. Each call takes the member's `key`, which is
 * NULL in an array and at the top.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct json {
	GString *out;
	bool after_value;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* NULL is null. */
void json_string(struct json *json, const char *key, const char *value);
void json_uint(struct json *json, const char *key, uint64_t value);
void json_int(struct json *json, const char *key, int64_t value);
/* What is not finite is null. */
void json_double(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);

#include "base/json.h"

#include "base/escape.h"
#include "base/output.h"

#include <math.h>

static GString *begin_value(struct json *json, const char *key)
{
	if (json->after_value)
		g_string_append_c(json->out, ',');
	json->after_value = true;
	if (key) {
		escape_json(json->out, key);
		g_string_append_c(json->out, ':');
	}
	return json->out;
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
	g_string_append_c(begin_value(json, key), bracket);
	json->after_value = false;
}

static void close_bracket(struct json *json, char bracket)
{
	g_string_append_c(json->out, bracket);
	json->after_value = true;
}

void json_begin_object(struct json *json, const char *key)
{
	open_bracket(json, key, '{');
}

void json_end_object(struct json *json)
{
	close_bracket(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
	open_bracket(json, key, '[');
}

void json_end_array(struct json *json)
{
	close_bracket(json, ']');
}

void json_string(struct json *json, const char *key, const char *value)
{
	GString *out = begin_value(json, key);
	if (value)
		escape_json(out, value);
	else
		g_string_append(out, "null");
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	append_decimal(begin_value(json, key), value);
}

void json_int(struct json *json, const char *key, int64_t value)
{
	GString *out = begin_value(json, key);
	if (value < 0)
		g_string_append_c(out, '-');
	append_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_double(struct json *json, const char *key, double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE] = "null";
	if (isfinite(value))
		g_ascii_formatd(text, sizeof text, "%.15g", value);
	g_string_append(begin_value(json, key), text);
}

void json_bool(struct json *json, const char *key, bool value)
{
	g_string_append(begin_value(json, key), value ? "true" : "false");
}

/*
 * Names from profiled programs are untrusted bytes. These append them so that they stay text.
 * Each writes valid UTF-8, with a byte that is not shown as \xNN.
 */
#pragma once

#include <glib.h>

/* For binary formats, whose strings need only be UTF-8. */
void escape_utf8(GString *out, const char *text);

/* For terminals and line formats: control and direction-changing characters become \xNN too. */
void escape_text(GString *out, const char *text);

/* A JSON string with its quotes. It is also safe inside an HTML script element. */
void escape_json(GString *out, const char *text);

/* For HTML and SVG, in content or in a quoted attribute. */
void escape_xml(GString *out, const char *text);

/* One CSV field, which a spreadsheet does not take for a formula. */
void escape_csv(GString *out, const char *text);

/* Reads the text files of /proc and /sys, whose size is not known beforehand. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The whole file, to g_free, or NULL with errno set. The path is a format. */
char *text_file_read(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same for a file that may hold NUL bytes. */
char *text_file_read_sized(const char *path, size_t *size);

/* The decimal number that the file starts with, or `otherwise`. */
int64_t text_file_number(int64_t otherwise, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Cuts the next line off `*text` in place. NULL at the end, or if `*text` is NULL. */
char *text_next_line(char **text);

/* What follows "KEY:" and blanks at the start of a line, or "". */
const char *text_field(const char *text, const char *key);

/* Replaces the kernel's \NNN escapes of the characters in `escaped`, in place. */
void text_unescape_octal(char *text, const char *escaped);

/* The names in a folder, sorted; none if it cannot be read. Free with g_strfreev. */
char **folder_names(const char *format, ...) G_GNUC_PRINTF(1, 2);

/*
 * The fuzz targets. Each takes a file as Kiln would meet it and asks what Kiln's commands ask of
 * it. The sanitizers and libFuzzer's limits on time and memory are the checks.
 */
#pragma once

#include "base/bytes.h"
#include "views/text/page.h"

/* Any format that `kiln report` reads. */
void fuzz_profile(struct bytes input);

/* The contents of one chunk of a .kiln file, or a whole file. */
void fuzz_kiln(struct bytes input);

/* These take an ELF file. */
void fuzz_elf(struct bytes input);
void fuzz_dwarf(struct bytes input);
void fuzz_types(struct bytes input);
void fuzz_cfi(struct bytes input);
void fuzz_go(struct bytes input);

void fuzz_jitdump(struct bytes input);
void fuzz_perf_map(struct bytes input);

/* A linkage name, as a symbol table or a profile has it. */
void fuzz_demangle(struct bytes input);

/* Reads all of `text`, which may be NULL, so that the sanitizer sees a bad pointer. */
static inline void touch(const char *text)
{
	volatile size_t size G_GNUC_UNUSED = text ? strlen(text) : 0;
}

/* Frees the error, whose message is read. Returns whether there was one. */
static inline bool failed(struct kiln_error *error)
{
	bool is_error = error;
	if (error)
		touch(kiln_error_message(error));
	kiln_error_free(error);
	return is_error;
}

/* A terminal's page whose text is dropped, and JSON that goes the same way. */
struct blank_page {
	struct page page;
	struct json json;
};

void blank_page_init(struct blank_page *blank);
void blank_page_deinit(struct blank_page *blank);

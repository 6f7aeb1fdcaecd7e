/* A temporary folder for a test: CLEANUP(scratch_remove) char *folder = scratch_create(); */
#pragma once

#include "base/cleanup.h"
#include "test.h"

#include <ftw.h>
#include <stdio.h>

static inline char *scratch_create(void)
{
	char *folder = g_dir_make_tmp("kiln-unit-XXXXXX", NULL);
	assert_non_null(folder);
	return folder;
}

/* Makes the folders on the way too. */
static inline void scratch_write(const char *folder, const char *name, const char *text)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autofree char *parent = g_path_get_dirname(path);
	assert_int_equal(g_mkdir_with_parents(parent, 0700), 0);
	assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static inline int scratch_remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
				       int type G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
	return remove(path);
}

static inline void scratch_remove(char **folder)
{
	nftw(*folder, scratch_remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	g_free(*folder);
}

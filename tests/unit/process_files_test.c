#include "base/build_id_note.h"
#include "scratch_folder.h"
#include "system/process_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* Closes `fd`. */
static void assert_holds(int fd, const char *text)
{
	char got[32] = {0};
	assert_true(pread(fd, got, sizeof got - 1, 0) >= 0);
	assert_string_equal(got, text);
	close(fd);
}

TEST(paths_stay_under_their_root)
{
	CLEANUP(scratch_remove) char *folder = scratch_create();
	scratch_write(folder, "secret", "outside");
	scratch_write(folder, "root/secret", "inside");
	g_autofree char *outside = g_build_filename(folder, "secret", NULL);
	g_autofree char *path = g_build_filename(folder, "root", NULL);
	AUTO_CLOSE int root = open(path, O_PATH);
	assert_int_equal(symlinkat("../secret", root, "relative"), 0);
	assert_int_equal(symlinkat(outside, root, "absolute"), 0);
	assert_int_equal(symlinkat("loop", root, "loop"), 0);
	assert_int_equal(mkfifoat(root, "fifo", 0600), 0);
	assert_holds(root_open(root, "/../secret"), "inside");
	assert_holds(root_open(root, "/relative"), "inside");
	assert_int_equal(root_open(root, "/absolute"), -1);
	assert_int_equal(root_open(root, "/loop"), -1);
	assert_int_equal(root_open(root, "/fifo"), -1);
	assert_int_equal(errno, EINVAL);
}

TEST(devices_and_kernel_files_are_not_opened)
{
	AUTO_CLOSE int root = process_root_open(getpid());
	const char *const paths[] = {"/dev/null", "/proc/self/status", "/proc/self/exe"};
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		assert_int_equal(root_open(root, paths[i]), -1);
}

TEST(a_replaced_file_is_told_apart_by_its_inode)
{
	CLEANUP(scratch_remove) char *folder = scratch_create();
	scratch_write(folder, "library", "old");
	g_autofree char *path = g_build_filename(folder, "library", NULL);
	AUTO_CLOSE int held = open(path, O_RDONLY);
	struct stat status;
	assert_int_equal(fstat(held, &status), 0);
	struct mapped_file file = {INT_MAX, .path = path, .device = status.st_dev,
				   .inode = status.st_ino};
	assert_holds(mapped_file_open(&file, NULL), "old");

	unlink(path);
	scratch_write(folder, "library", "new");
	assert_int_equal(mapped_file_open(&file, NULL), -1);
	file.pid = getpid();
	assert_holds(mapped_file_open(&file, NULL), "old");
}

TEST(a_file_of_an_exited_process_needs_its_build_id)
{
	g_autofree char *path = g_file_read_link("/proc/self/exe", NULL);
	struct mapped_file file = {INT_MAX, .path = path};
	assert_int_equal(mapped_file_open(&file, NULL), -1);
	AUTO_CLOSE int self = open(path, O_RDONLY);
	file.build_id = build_id_from_file(self);
	AUTO_CLOSE int found = mapped_file_open(&file, NULL);
	assert_true(found >= 0);
	file.build_id.bytes[0] ^= 1;
	assert_int_equal(mapped_file_open(&file, NULL), -1);
}

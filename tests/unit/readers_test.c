#include "base/cleanup.h"
#include "formats/readers.h"
#include "test.h"

#include <stdio.h>
#include <sys/mman.h>

struct cutter {
	struct event_sink sink;
	int fd;
};

static void cut_file(struct event_sink *sink, const struct event *event G_GNUC_UNUSED)
{
	assert_int_equal(ftruncate(((struct cutter *)sink)->fd, 0), 0);
}

TEST(a_profile_that_is_cut_while_it_is_read_is_an_error)
{
	AUTO_CLOSE int fd = memfd_create("profile", MFD_CLOEXEC);
	for (int i = 0; i < 1000; i++)
		dprintf(fd, "app 1 %d.0: 1 cycles:\n\t10 main+0x1 (/nowhere)\n\n", i);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(Profile) profile = profile_create();
	struct cutter cutter = {{.emit = cut_file}, fd};
	assert_error(formats_read(path, profile, &cutter.sink, &(bool){false}), "cut short while");
}

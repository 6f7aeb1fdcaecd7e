#include "system/process_maps.h"

#include "system/permissions.h"
#include "system/process.h"
#include "system/text_file.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

/* A number and the one character after it. The end of the line counts as a space. */
static bool take_number(char **at, int base, char separator, uint64_t *number)
{
	if (!g_ascii_isxdigit(**at))
		return false;
	*number = strtoull(*at, at, base);
	return **at ? *(*at)++ == separator : separator == ' ';
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE   PATH */
static bool parse_line(char *at, struct process_map *map)
{
	if (!take_number(&at, 16, '-', &map->start) || !take_number(&at, 16, ' ', &map->end) ||
	    map->end <= map->start || strnlen(at, 5) < 5)
		return false;
	map->protection = (at[0] == 'r' ? PROT_READ : 0) | (at[1] == 'w' ? PROT_WRITE : 0) |
			  (at[2] == 'x' ? PROT_EXEC : 0);
	map->shared = at[3] == 's';
	at += 5;
	uint64_t major, minor;
	if (!take_number(&at, 16, ' ', &map->file_offset) || !take_number(&at, 16, ':', &major) ||
	    !take_number(&at, 16, ' ', &minor) || !take_number(&at, 10, ' ', &map->inode))
		return false;
	map->device = makedev(major, minor);
	at += strspn(at, " ");
	text_unescape_octal(at, "\n");
	map->path = at;
	return true;
}

static void adopt_text(struct process_maps *maps, char *text)
{
	g_free(maps->text);
	maps->text = text;
	maps->maps.count = 0;
	for (char *line; (line = text_next_line(&text));) {
		struct process_map map;
		if (!parse_line(line, &map))
			continue;
		/* The text is read in pieces, so a mapping that grew meanwhile comes twice. */
		while (maps->maps.count && vec_last(&maps->maps)->start >= map.start)
			maps->maps.count--;
		if (maps->maps.count)
			vec_last(&maps->maps)->end = MIN(vec_last(&maps->maps)->end, map.start);
		vec_push(&maps->maps, map);
	}
}

void process_maps_parse(struct bytes text, struct process_maps *maps)
{
	adopt_text(maps, g_strndup((const char *)text.data, text.size));
}

struct kiln_error *process_maps_read(pid_t pid, struct process_maps *maps)
{
	char *text = text_file_read("/proc/%d/maps", process_live_thread(pid));
	int errnum = errno == ENOENT ? ESRCH : errno;
	adopt_text(maps, text);
	if (text)
		return NULL;
	struct kiln_error *error = error_errno(errnum, "cannot read the maps of process %d", pid);
	if (kiln_error_code(error) == KILN_ERROR_PERMISSION)
		return permission_advise(error, ACCESS_OTHER_USERS);
	return error;
}

void process_maps_deinit(struct process_maps *maps)
{
	vec_deinit(&maps->maps);
	g_clear_pointer(&maps->text, g_free);
}

/*
 * Probes are defined through tracefs. The uprobe and kprobe PMUs would need no cleaning up, but
 * an inherited event reads its path again from the memory of the process that forks.
 */
#include "record/events/probes.h"

#include "base/cleanup.h"
#include "base/image.h"
#include "base/output.h"
#include "binary/symbols.h"
#include "record/events/pmu.h"
#include "record/events/tracepoints.h"
#include "record/ring.h"
#include "system/permissions.h"
#include "system/process_files.h"
#include "system/process_maps.h"
#include "system/text_file.h"
#include "system/tracefs.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <signal.h>
#include <sys/utsname.h>

#define PROBE_SYSTEM "kiln"

bool probe_has_prefix(const char *text)
{
	static const char *const prefixes[] = {
		"mem:", "uprobe:", "uretprobe:", "kprobe:", "kretprobe:"};
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(text, prefixes[i]))
			return true;
	return false;
}

/* "libc" stands for "libc.so.6". */
static int open_mapped(pid_t pid, const char *name)
{
	CLEANUP(process_maps_deinit) struct process_maps maps = {0};
	kiln_error_free(process_maps_read(pid, &maps));
	g_autofree char *library = g_strconcat(name, ".so", NULL);
	vec_for_each (map, &maps.maps) {
		g_autofree char *path = g_strndup(map->path, mapped_path_length(map->path));
		const char *slash = strrchr(path, '/');
		if (slash && (strcmp(path, name) == 0 || strcmp(slash + 1, name) == 0 ||
			      g_str_has_prefix(slash + 1, library)))
			return mapped_file_open(&(struct mapped_file){pid, map->start, map->end,
								      map->path, map->device,
								      map->inode},
						NULL);
	}
	return -1;
}

/* A path, a program in PATH, or a library such as "libc" or "libssl.so.3". NULL if none. */
static char *find_binary(const char *name)
{
	char *path = strchr(name, '/') ? g_strdup(name) : g_find_program_in_path(name);
	if (path || g_file_test(name, G_FILE_TEST_IS_REGULAR))
		return path ?: g_strdup(name);
	struct utsname system = {0};
	uname(&system);
	g_autofree char *pattern =
		g_strdup_printf("{/usr/local,/usr,}/lib{/%s-linux-*,64,}/%s%s", system.machine,
				name, strstr(name, ".so") ? "" : ".so.[0-9]*");
	glob_t found;
	if (glob(pattern, GLOB_BRACE, NULL, &found) == 0)
		path = g_strdup(found.gl_pathv[0]);
	globfree(&found);
	return path;
}

static struct kiln_error *open_binary(const struct event_lookup *lookup, const char *name, int *fd,
				      struct binary **binary)
{
	if (!name || !lookup->store)
		return error_new(KILN_ERROR_USAGE,
				 "without a command, name the file: uprobe:FILE:FUNCTION");
	*fd = lookup->pid ? open_mapped(lookup->pid, name) : -1;
	if (*fd < 0) {
		g_autofree char *path = find_binary(name);
		if (!path)
			return error_new(KILN_ERROR_NOT_FOUND, "no program or library '%s'", name);
		struct stat status;
		*fd = open_regular_file(path, &status);
		if (*fd < 0)
			return error_errno(errno, "cannot open %s", path);
	}
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", *fd);
	g_autofree char *path = g_file_read_link(link, NULL);
	return binary_store_adopt(lookup->store, *fd, path ?: name, binary);
}

static struct kiln_error *parse_access(const char *access, struct perf_event_attr *attr)
{
	attr->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
			(strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
			(strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
	if (!*access || access[strspn(access, "rwx")] ||
	    (attr->bp_type & HW_BREAKPOINT_X && attr->bp_type != HW_BREAKPOINT_X))
		return error_new(KILN_ERROR_USAGE, "the access is r, w, rw or x, not '%s'", access);
	return NULL;
}

/* ADDRESS[/LENGTH][:ACCESS] */
static struct kiln_error *parse_watchpoint(char *text, struct event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;
	char *length = strsep(&text, ":");
	const char *place = strsep(&length, "/");
	TRY(parse_access(text ?: "rw", attr));
	bool code = attr->bp_type == HW_BREAKPOINT_X;
	uint64_t address, size = code ? sizeof(long) : 4;
	if (!event_parse_number(place, &address))
		return error_new(KILN_ERROR_USAGE,
				 "'%s' is not an address such as 0x404040; `kiln maps -p PID NAME` "
				 "prints that of a variable",
				 place);
	while (!code && address % size)
		size /= 2;
	if (length && (!event_parse_number(length, &size) || !size))
		return error_new(KILN_ERROR_USAGE, "the length is 1, 2, 4 or 8, not '%s'", length);
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_addr = address;
	attr->bp_len = size;
	attr->sample_type |= code ? 0 : PERF_SAMPLE_ADDR;
	spec->needs_kernel = (int64_t)address < 0;
#ifdef __x86_64__
	/* The processor traps after the access. */
	spec->flags = code ? EVENT_PRECISE : EVENT_TIMER;
#endif
	return NULL;
}

/* Returns 0 or an errno. O_TRUNC would remove everyone's probes. */
static int write_command(int tracefs, const char *table, const char *command)
{
	AUTO_CLOSE int fd = openat(tracefs, table, O_WRONLY | O_APPEND | O_CLOEXEC);
	return fd < 0 ? errno : write_all(fd, command, strlen(command));
}

static void remove_probe(int tracefs, const char *table, const char *name)
{
	g_autofree char *command = g_strdup_printf("-:" PROBE_SYSTEM "/%s\n", name);
	(void)write_command(tracefs, table, command);
}

/* A run that was killed leaves its probes defined, though idle. The kernel keeps any in use. */
static void remove_abandoned(int tracefs, const char *table)
{
	g_auto(GStrv) names = folder_names("/proc/self/fd/%d/events/" PROBE_SYSTEM, tracefs);
	for (char **name = names; *name; name++) {
		pid_t owner =
			g_str_has_prefix(*name, "pid") ? (pid_t)strtol(*name + 3, NULL, 10) : 0;
		if (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH)
			remove_probe(tracefs, table, *name);
	}
}

/* Makes one event that fires at each of `places`. `kind` is the prefix without its colon. */
static struct kiln_error *define_probe(const char *kind, char **places, struct event_list *list,
				       struct event_spec *spec)
{
	const char *table = kind[0] == 'u' ? "uprobe_events" : "kprobe_events";
	AUTO_CLOSE int tracefs = tracefs_open();
	int errnum = tracefs < 0 || faccessat(tracefs, table, W_OK, AT_EACCESS) ? errno : 0;
	if (errnum == ENOENT || errnum == ENODEV)
		return error_new(KILN_ERROR_UNSUPPORTED, "this kernel lacks CONFIG_%cPROBE_EVENTS",
				 g_ascii_toupper(kind[0]));
	if (errnum)
		return permission_advise(error_errno(errnum, "cannot set a probe"), ACCESS_PROBES);
	remove_abandoned(tracefs, table);
	g_autofree char *name = g_strdup_printf("pid%d_%08x", getpid(), g_random_int());
	vec_push(&list->probes,
		 (struct probe){table, arena_copy(&list->strings, name, strlen(name))});
	for (; *places; places++) {
		g_autofree char *command = g_strdup_printf(
			"%c:" PROBE_SYSTEM "/%s %s\n", kind[1] == 'r' ? 'r' : 'p', name, *places);
		errnum = write_command(tracefs, table, command);
		if (errnum)
			return error_errno(errnum, "the kernel cannot set a probe there");
	}
	g_autofree char *tracepoint = g_strconcat(PROBE_SYSTEM ":", name, NULL);
	uint64_t id;
	TRY(tracepoint_id(tracepoint, &id));
	spec->attr.type = PERF_TYPE_TRACEPOINT;
	spec->attr.config = id;
	return NULL;
}

static bool file_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset)
{
	size_t count;
	const struct segment *segment = binary_segments(binary, &count);
	for (; count--; segment++) {
		*offset = address - segment->address + segment->file_offset;
		if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
		    address - segment->address < segment->file_size)
			return true;
	}
	return false;
}

/* A function's split-off parts and its PLT stub would count one call twice. */
static bool is_entry(const struct symbol *symbol, const char *asked)
{
	return symbol->kind == SYMBOL_CODE &&
	       (strcmp(symbol->name, asked) == 0 ||
		!(strstr(symbol->name, ".cold") || strstr(symbol->name, ".part.") ||
		  g_str_has_suffix(symbol->name, "@plt")));
}

/* [FILE:]FUNCTION, where a function's name may hold "::". */
static struct kiln_error *parse_uprobe(const char *kind, char *text,
				       const struct event_lookup *lookup, struct event_list *list,
				       struct event_spec *spec)
{
	const char *colon = strchr(text, ':');
	const char *file = colon && colon[1] != ':' ? strsep(&text, ":") : lookup->program;
	struct binary *binary = NULL;
	/* The kernel gets it by descriptor, since its command has no way to quote a path. */
	AUTO_CLOSE int fd = -1;
	TRY(open_binary(lookup, file, &fd, &binary));
	const char *path = binary_header(binary)->path;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	struct symbol_list found = {0};
	uint64_t address, offset;
	if (event_parse_number(text, &address))
		vec_push(&found.symbols, (struct symbol){.address = address, .name = text});
	else
		symbols_find_name(binary, text, &found);
	bool indirect = false;
	vec_for_each (symbol, &found.symbols) {
		indirect |= symbol->is_indirect;
		if (!is_entry(symbol, text) || !file_offset_of(binary, symbol->address, &offset))
			continue;
		g_autofree char *place = g_strdup_printf("/proc/self/fd/%d:0x%" PRIx64, fd, offset);
		g_strv_builder_add(builder, place);
	}
	vec_deinit(&found.symbols);
	if (indirect)
		return error_new(KILN_ERROR_UNSUPPORTED,
				 "'%s' only picks an implementation when %s is loaded; probe the "
				 "one that `kiln report` names",
				 text, path);
	g_auto(GStrv) places = g_strv_builder_end(builder);
	if (!*places)
		return error_new(
			KILN_ERROR_NOT_FOUND,
			"%s has no function '%s'; one that is always inlined has no address", path,
			text);
	list->has_uprobes = true;
	return define_probe(kind, places, list, spec);
}

struct kiln_error *probe_parse(const char *text, const struct event_lookup *lookup,
			       struct event_list *list, struct event_spec *spec)
{
	g_autofree char *copy = g_strdup(text);
	char *rest = copy;
	const char *kind = strsep(&rest, ":");
	spec->every_event = true;
	spec->flags = EVENT_PRECISE;
	if (kind[0] == 'm')
		return parse_watchpoint(rest, spec);
	if (kind[0] == 'u')
		return parse_uprobe(kind, rest, lookup, list, spec);
	if (!*rest || rest[strspn(rest, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.:+")])
		return error_new(KILN_ERROR_USAGE, "'%s' is not the name of a kernel function",
				 rest);
	spec->needs_kernel = true;
	return define_probe(kind, (char *[]){rest, NULL}, list, spec);
}

int event_list_anchor(const struct event_list *list, pid_t tid)
{
	if (!list->has_uprobes)
		return -1;
	/* Events that are inherited and read their counts in samples stay with their thread. */
	struct perf_event_attr attr = perf_dummy_attr();
	attr.inherit = true;
	attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	int fd = perf_event_open(&attr, tid, -1, -1, 0);
	if (fd >= 0)
		return fd;
	/* Before Linux 6.12 there are none. An event that children lack keeps them apart, once. */
	attr = perf_dummy_attr();
	return perf_event_open(&attr, tid, -1, -1, 0);
}

void probes_remove(struct event_list *list)
{
	AUTO_CLOSE int tracefs = list->probes.count ? tracefs_open() : -1;
	vec_for_each (probe, &list->probes)
		remove_probe(tracefs, probe->table, probe->name);
	vec_deinit(&list->probes);
}

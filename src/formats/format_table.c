#include "formats/format_table.h"

#include "formats/callgrind/callgrind_write.h"
#include "formats/csv/csv_write.h"
#include "formats/firefox/firefox_write.h"
#include "formats/folded/folded_write.h"
#include "formats/kiln/kiln_file.h"
#include "formats/perfetto/perfetto_write.h"
#include "formats/pprof/pprof_write.h"
#include "formats/script/script_write.h"
#include "formats/speedscope/speedscope_write.h"
#include "formats/svg/svg_write.h"
#include "formats/sysprof/sysprof_write.h"

const struct format format_table[] = {
	{"svg", "*.svg", "A flame graph", svg_write},
	{"pprof", "*.pprof *.pb.gz *.pb", "For pprof and Pyroscope", pprof_write,
	 FORMAT_BINARY | FORMAT_ALL_EVENTS},
	{"firefox", "*.firefox.json", "For the Firefox Profiler, with threads and time",
	 firefox_write},
	{"speedscope", "*.speedscope.json", "For speedscope", speedscope_write},
	{"perfetto", "*.pftrace *.perfetto-trace", "For Perfetto", perfetto_write, FORMAT_BINARY},
	{"callgrind", "*callgrind.out* *.callgrind", "For KCachegrind and callgrind_annotate",
	 callgrind_write},
	{"sysprof", "*.syscap", "For Sysprof", sysprof_write, FORMAT_BINARY},
	{"script", "*.perf *.script", "The text of `perf script`", script_write, FORMAT_ALL_EVENTS},
	{"folded", "*.folded *.collapsed", "Folded stacks, for flame graph tools", folded_write},
	{"csv", "*.csv", "The table of functions", csv_write},
	{"kiln", "*.kiln", "Kiln's own, with the names inside", kiln_file_write,
	 FORMAT_BINARY | FORMAT_ALL_EVENTS | FORMAT_PRIVATE},
	{0},
};

const struct format *format_named(const char *name)
{
	for (const struct format *format = format_table; format->name; format++)
		if (strcmp(format->name, name) == 0)
			return format;
	return NULL;
}

bool format_fits_path(const struct format *format, const char *path)
{
	g_auto(GStrv) patterns = g_strsplit(format->file_names, " ", -1);
	for (char **pattern = patterns; *pattern; pattern++)
		if (g_pattern_match_simple(*pattern, path))
			return true;
	return false;
}

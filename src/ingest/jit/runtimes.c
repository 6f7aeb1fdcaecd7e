#include "ingest/jit/runtimes.h"

static const char *file_name(const struct images *images, const struct mapping *mapping)
{
	const char *path = string_table_get(&images->paths, images_of(images, mapping)->path);
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

const char *runtime_remedy(const struct images *images, const struct address_space *space)
{
	static const char node[] =
		"run node with --perf-basic-prof --interpreted-frames-native-stack";
	static const struct {
		const char *prefix, *remedy;
	} runtimes[] = {
		{"libjvm.so",
		 "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
		 "-XX:+PreserveFramePointer, or run `jcmd PID Compiler.perfmap` while recording"},
		{"node", node},
		{"libnode.so", node},
		{"deno", "run deno with --v8-flags=--perf-basic-prof"},
		{"chrom", "run the browser with --no-sandbox --js-flags=--perf-basic-prof"},
		{"libcoreclr.so", "set DOTNET_PerfMapEnabled=1 in the program's environment"},
		{"beam.", "run erl with +JPperf true"},
		{"libjulia", "set ENABLE_JITPROFILING=1 in the program's environment"},
		{"wasmtime", "run wasmtime with --profile=perfmap"},
		{"ruby", "run ruby with --yjit-perf"},
		{"libruby", "run ruby with --yjit-perf"},
		{"opcache.so", "run php with -d opcache.jit_debug=0x10"},
	};
	for (const struct mapping *mapping = address_space_next(space, 0); mapping;
	     mapping = address_space_next(space, mapping->end))
		for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
			if (g_str_has_prefix(file_name(images, mapping), runtimes[i].prefix))
				return runtimes[i].remedy;
	return "have the program list its generated code in /tmp/perf-PID.map or a jitdump file";
}

void runtime_note_interpreter(const struct images *images, const struct address_space *space)
{
	for (const struct mapping *mapping = address_space_next(space, 0); mapping;
	     mapping = address_space_next(space, mapping->end)) {
		const char *name = file_name(images, mapping);
		if (g_str_has_prefix(name, "lib"))
			name += strlen("lib");
		if (g_str_has_prefix(name, "python3.") &&
		    g_ascii_strtoull(name + strlen("python3."), NULL, 10) >= 12) {
			profile_add_note(images->profile,
					 "stacks show the Python interpreter, but not the Python "
					 "functions that it ran",
					 "run python with -X perf, or set PYTHONPERFSUPPORT=1");
			return;
		}
	}
}

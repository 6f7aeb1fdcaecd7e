#include "record/events/generic.h"

#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id

const struct generic_event generic_events[] = {
	{"cpu-clock", SOFTWARE(CPU_CLOCK), "CPU time, by a timer"},
	{"task-clock", SOFTWARE(TASK_CLOCK), "CPU time, by each thread's own clock"},
	{"page-faults|faults", SOFTWARE(PAGE_FAULTS), "Page faults, with their addresses"},
	{"minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "Page faults that needed no I/O"},
	{"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for I/O"},
	{"context-switches|cs", SOFTWARE(CONTEXT_SWITCHES), "A thread leaves its CPU"},
	{"cpu-migrations|migrations", SOFTWARE(CPU_MIGRATIONS), "A thread moves to another CPU"},
	{"cgroup-switches", SOFTWARE(CGROUP_SWITCHES), "A CPU passes to another cgroup"},
	{"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS),
	 "Unaligned accesses that the kernel fixed"},
	{"emulation-faults", SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated"},
	{"dummy", SOFTWARE(DUMMY), "No samples, only processes and their maps"},
	{"cycles|cpu-cycles", HARDWARE(CPU_CYCLES), "Core clock cycles"},
	{"instructions", HARDWARE(INSTRUCTIONS), "Retired instructions"},
	{"cache-references", HARDWARE(CACHE_REFERENCES), "Cache accesses, usually last-level"},
	{"cache-misses", HARDWARE(CACHE_MISSES), "Cache misses, usually last-level"},
	{"branches|branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Retired branches"},
	{"branch-misses", HARDWARE(BRANCH_MISSES), "Mispredicted branches"},
	{"bus-cycles", HARDWARE(BUS_CYCLES), "Bus clock cycles"},
	{"ref-cycles", HARDWARE(REF_CPU_CYCLES), "Cycles of a clock with a fixed rate"},
	{"stalled-cycles-frontend|idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	 "Cycles without an instruction to issue"},
	{"stalled-cycles-backend|idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	 "Cycles in which issued instructions wait"},
	{0},
};

/* Each in the order of its enum in linux/perf_event.h. */
static const char *const caches[] = {
	"L1-dcache|l1-d|l1d|L1-data",
	"L1-icache|l1-i|l1i|L1-instruction",
	"LLC|L2",
	"dTLB|d-tlb|Data-TLB",
	"iTLB|i-tlb|Instruction-TLB",
	"branch|branches|bpu|btb|bpc",
	"node",
	NULL,
};
static const char *const operations[] = {
	"load|loads|read",
	"store|stores|write",
	"prefetch|prefetches|speculative-read|speculative-load",
	NULL,
};
static const char *const results[] = {"refs|Reference|ops|access", "misses|miss", NULL};

/* The length of the one of `names` that `text` starts with, up to `separator` or its end. */
static size_t match_name(const char *names, const char *text, char separator)
{
	for (size_t size; *names; names += size + (names[size] == '|')) {
		size = strcspn(names, "|");
		if (g_ascii_strncasecmp(names, text, size) == 0 &&
		    (!text[size] || text[size] == separator))
			return size;
	}
	return 0;
}

/* Moves past one of `words` and its dash, and returns its index, or -1. */
static int take_word(const char **text, const char *const *words)
{
	for (int i = 0; words[i]; i++) {
		size_t size = match_name(words[i], *text, '-');
		if (size) {
			*text += size + ((*text)[size] && (*text)[size + 1]);
			return i;
		}
	}
	return -1;
}

static bool find_cache_event(const char *name, struct perf_event_attr *attr)
{
	int cache = take_word(&name, caches);
	int operation = take_word(&name, operations);
	int result = take_word(&name, results);
	if (operation < 0)
		operation = take_word(&name, operations);
	if (cache < 0 || *name)
		return false;
	attr->type = PERF_TYPE_HW_CACHE;
	attr->config = cache | MAX(operation, 0) << 8 | MAX(result, 0) << 16;
	return true;
}

char **generic_cache_names(void)
{
	static const char *const endings[] = {"loads",	      "load-misses", "stores",
					      "store-misses", "prefetches",  "prefetch-misses"};
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	for (const char *const *cache = caches; *cache; cache++) {
		for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
			g_autofree char *name = g_strdup_printf(
				"%.*s-%s", (int)strcspn(*cache, "|"), *cache, endings[i]);
			g_strv_builder_add(names, name);
		}
	}
	return g_strv_builder_end(names);
}

static void describe_software(struct event_spec *spec)
{
	uint64_t config = spec->attr.config;
	bool clock = config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK;
	spec->flags = clock ? EVENT_TIMER : EVENT_PRECISE;
	if (clock)
		spec->unit = "nanoseconds";
	spec->needs_kernel = config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
			     config == PERF_COUNT_SW_CPU_MIGRATIONS ||
			     config == PERF_COUNT_SW_CGROUP_SWITCHES;
	if (!clock && !spec->needs_kernel && config != PERF_COUNT_SW_DUMMY)
		spec->attr.sample_type |= PERF_SAMPLE_ADDR;
}

bool generic_event_find(const char *name, struct event_spec *spec)
{
	for (const struct generic_event *event = generic_events; event->names; event++) {
		if (!match_name(event->names, name, 0))
			continue;
		spec->attr.type = event->type;
		spec->attr.config = event->config;
		if (event->type == PERF_TYPE_SOFTWARE)
			describe_software(spec);
		return true;
	}
	guint64 raw;
	if (name[0] == 'r' &&
	    g_ascii_string_to_unsigned(name + (g_str_has_prefix(name, "r0x") ? 3 : 1), 16, 0,
				       UINT64_MAX, &raw, NULL)) {
		spec->attr.type = PERF_TYPE_RAW;
		spec->attr.config = raw;
		return true;
	}
	return find_cache_event(name, &spec->attr);
}

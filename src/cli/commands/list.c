/* kiln list: the events that this machine has. */
#include "base/escape.h"
#include "base/json.h"
#include "base/output.h"
#include "cli/cli.h"
#include "record/events/catalog.h"

#include <fnmatch.h>
#include <string.h>

enum { KEY_JSON = 0x200, NAME_WIDTH = 32 };

static const struct {
	const char *name, *alias, *title;
} families[EVENT_FAMILIES] = {
	[FAMILY_SOFTWARE] = {"software", "sw", "Software events"},
	[FAMILY_HARDWARE] = {"hardware", "hw", "Hardware events"},
	[FAMILY_CACHE] = {"cache", "hwcache", "Cache events"},
	[FAMILY_PMU] = {"pmu", NULL, "PMU events"},
	[FAMILY_PROCESSOR] = {"processor", "pfm", "Events of this processor"},
	[FAMILY_PROBE] = {"probe", NULL, "Probes and watchpoints"},
	[FAMILY_TRACEPOINT] = {"tracepoint", NULL, "Tracepoints"},
};

struct listing {
	bool as_json;
	unsigned chosen; /* a bit for each family that was named */
	GPtrArray *patterns;
	struct json json;
	enum event_family family;
	size_t count, family_count;
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct listing *listing = state->input;
	if (key == KEY_JSON) {
		listing->as_json = true;
		return 0;
	}
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	for (int i = 0; i < EVENT_FAMILIES; i++) {
		if (strcmp(families[i].name, argument) == 0 ||
		    g_strcmp0(families[i].alias, argument) == 0) {
			listing->chosen |= 1U << i;
			return 0;
		}
	}
	g_ptr_array_add(listing->patterns,
			g_strdup_printf(strpbrk(argument, "*?[") ? "%s" : "*%s*", argument));
	return 0;
}

static const struct argp argp = {
	.options = (const struct argp_option[]){{"json", KEY_JSON, NULL, 0, "Print JSON", 0}, {0}},
	.parser = parse,
	.args_doc = "[KIND...] [PATTERN...]",
	.doc = "List the events that `kiln record -e` can sample here.\v"
	       "KIND is software, hardware, cache, pmu, processor, probe or tracepoint. PATTERN is "
	       "part of a name, or a whole name with wildcards such as 'sched:*'.",
};

static void print_event(void *context, const char *name, const char *description)
{
	struct listing *listing = context;
	bool matches = listing->patterns->len == 0;
	for (size_t i = 0; i < listing->patterns->len; i++)
		matches |= fnmatch(listing->patterns->pdata[i], name, FNM_CASEFOLD) == 0;
	if (!matches)
		return;
	GString *out = listing->json.out;
	if (listing->as_json) {
		json_begin_object(&listing->json, NULL);
		json_string(&listing->json, "name", name);
		json_string(&listing->json, "kind", families[listing->family].name);
		json_string(&listing->json, "description", description);
		json_end_object(&listing->json);
	} else {
		if (!listing->family_count)
			g_string_append_printf(out, "%s%s\n", listing->count ? "\n" : "",
					       families[listing->family].title);
		g_autofree char *line =
			g_strdup_printf("  %-*s  %s", NAME_WIDTH, name, description);
		escape_text(out, g_strchomp(line));
		g_string_append_c(out, '\n');
	}
	listing->count++;
	listing->family_count++;
}

static int run(int argc, char **argv)
{
	g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(g_free);
	struct listing listing = {.patterns = patterns};
	argp_parse(&argp, argc, argv, 0, NULL, &listing);
	struct output output;
	output_init(&output, fileno(stdout));
	listing.json.out = output.text;
	if (listing.as_json) {
		json_begin_object(&listing.json, NULL);
		json_begin_array(&listing.json, "events");
	}
	g_autoptr(GPtrArray) gaps = g_ptr_array_new_with_free_func(g_free);
	for (listing.family = 0; listing.family < EVENT_FAMILIES; listing.family++) {
		if (listing.chosen && !(listing.chosen >> listing.family & 1))
			continue;
		listing.family_count = 0;
		struct kiln_error *gap = event_catalog_visit(listing.family, print_event, &listing);
		if (gap && !g_ptr_array_find_with_equal_func(gaps, kiln_error_message(gap),
							     g_str_equal, NULL))
			g_ptr_array_add(gaps, g_strdup(kiln_error_message(gap)));
		kiln_error_free(gap);
	}
	if (listing.as_json) {
		json_end_array(&listing.json);
		json_end_object(&listing.json);
		g_string_append_c(output.text, '\n');
	}
	struct kiln_error *error = output_commit(&output);
	output_deinit(&output);
	for (size_t i = 0; i < gaps->len && !(patterns->len && listing.count); i++)
		cli_note("%s", (char *)gaps->pdata[i]);
	if (!error && !listing.count && patterns->len)
		error = error_new(KILN_ERROR_NOT_FOUND, "no event matches");
	return cli_finish(error);
}

COMMAND(.name = "list", .summary = "List the events that this machine has", .rank = 810,
	.argp = &argp, .run = run);

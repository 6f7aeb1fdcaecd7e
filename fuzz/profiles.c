/* Reads a profile, then shows and writes it: a file that reads and crashes a view is a fault too.
 */
#include "analysis/diff.h"
#include "analysis/merge.h"
#include "base/cleanup.h"
#include "formats/format_table.h"
#include "formats/kiln/kiln_file.h"
#include "formats/writers.h"
#include "fuzz/targets.h"
#include "session/load.h"
#include "views/html/html.h"
#include "views/text/info.h"
#include "views/text/report.h"

#include <xxhash.h>

static void show_info(const struct profile *profile)
{
	CLEANUP(selection_deinit) struct selection all = {0};
	CLEANUP(blank_page_deinit) struct blank_page blank;
	blank_page_init(&blank);
	if (failed(selection_init(&all, profile, &(struct query){.all_events = true})))
		return;
	info_print(&blank.page, &all);
	info_write_json(blank.page.output.text, &all);
}

static void show_report(const struct profile *profile, const struct query *query,
			const struct report_options *options)
{
	CLEANUP(selection_deinit) struct selection selection = {0};
	CLEANUP(report_deinit) struct report report = {0};
	CLEANUP(blank_page_deinit) struct blank_page blank;
	blank_page_init(&blank);
	if (failed(selection_init(&selection, profile, query)) ||
	    failed(report_init(&report, &selection, options)))
		return;
	report_write_json(&report, &blank.json, &blank.page.output);
	if (options->tree)
		report_fold_recursion(&report);
	page_heading(&blank.page, &selection);
	report_print(&report, &blank.page);
}

static void show_reports(const struct profile *profile, unsigned choice)
{
	static const struct report_options reports[] = {
		{.least_share = -1},
		{.tree = true},
		{.tree = true, .inverted = true, .grouping = {BY_FUNCTION | BY_THREAD}},
		{.grouping = {BY_LINE | BY_PROCESS | BY_CGROUP | BY_CPU | BY_STATE}},
		{.grouping = {BY_ADDRESS | BY_LABEL | BY_DATA, .no_inline = true},
		 .by_total = true},
		{.grouping = {BY_MODULE | BY_FILE | BY_THREAD_NAME}, .show_samples = true},
		{.callers = "a"},
	};
	static const struct query queries[] = {
		{0},
		{.from = {TIME_PERCENT, 10}, .to = {TIME_PERCENT, 90}},
		{.focus = "a", .ignore = "z.", .threads = "*", .processes = "*", .modules = "*"},
		{.labels = "tenant=*", .cgroups = "/", .cpus = "0-3"},
	};
	show_report(profile, &queries[choice % G_N_ELEMENTS(queries)], &reports[0]);
	show_report(profile, &queries[0], &reports[choice % G_N_ELEMENTS(reports)]);
}

static void merge_and_compare(const struct profile *profile)
{
	g_autoptr(Profile) merged = profile_create();
	CLEANUP(merger_deinit) struct merger merger = {merged};
	for (int i = 0; i < 2; i++)
		if (failed(merger_add(&merger, profile, NULL, 0)))
			return;
	CLEANUP(diff_deinit) struct diff diff;
	diff_init(&diff);
	for (enum side side = 0; side < 2; side++) {
		CLEANUP(selection_deinit) struct selection selection;
		selection_init_default(&selection, side ? merged : profile);
		diff_add_run(&diff, side, &selection, false);
	}
	diff_compare(&diff, false);
}

/* Formats without weights repeat a sample, up to a limit that takes minutes to reach. */
static bool takes_many_repeats(const struct profile *profile, const struct format *format)
{
	if (format != format_named("sysprof") && format != format_named("perfetto") &&
	    format != format_named("script"))
		return false;
	double repeats = 0;
	for (size_t i = 0; i < profile->samples.count; i++) {
		struct sample sample = samples_get(&profile->samples, i);
		repeats += (double)sample.count;
		if (profile->events.items[sample.event].flags & EVENT_WALL)
			repeats += (double)sample.weight /
				   (double)MIN(sampling_interval(profile, sample.event), 1000000);
	}
	return repeats > 10000;
}

/* Also checks that Kiln can read its own file. */
static void write_as(const struct profile *profile, const struct format *format)
{
	if (takes_many_repeats(profile, format))
		return;
	CLEANUP(output_deinit) struct output output;
	output_init(&output, -1);
	if (!format->name) {
		html_write(profile, "input", &(struct view_lookups){0}, &output);
	} else if (!failed(format->write(profile, &output)) && format->write == kiln_file_write) {
		g_autoptr(Profile) copy = profile_create();
		struct kiln_error *error = kiln_file_read(
			(struct bytes){(const uint8_t *)output.text->str, output.text->len}, copy);
		if (error)
			g_error("%s", kiln_error_message(error));
		g_assert_cmpuint(copy->samples.count, ==, profile->samples.count);
	}
}

void fuzz_profile(struct bytes input)
{
	g_autoptr(BinaryStore) store = binary_store_create(NULL);
	g_autoptr(Profile) profile = NULL;
	if (failed(session_load_bytes(input, store, &profile)))
		return;
	/* All views for each input would leave the readers little time, so its hash picks some. */
	uint64_t choice = XXH3_64bits(input.data, input.size);
	size_t formats = 0;
	while (format_table[formats].name)
		formats++;
	show_info(profile);
	show_reports(profile, (uint16_t)choice);
	merge_and_compare(profile);
	write_as(profile, &format_table[(choice >> 32) % (formats + 1)]);
}

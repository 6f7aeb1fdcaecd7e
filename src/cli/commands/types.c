/* kiln types: the types, fields and global variables that a program waits for. */
#include "views/types.h"
#include "analysis/sample_list.h"
#include "analysis/units.h"
#include "base/cleanup.h"
#include "cli/input.h"
#include "cli/pager.h"
#include "symbolize/types/report.h"
#include "symbolize/types/survey.h"

#include <inttypes.h>

enum { DEFAULT_LIMIT = 15, SHOWN_LAYOUTS = 3 };

struct types_options {
	const char *type, *binary;
	bool json, list;
	uint64_t limit;
	struct input_options input;
	struct pager_options pager;
};

enum { KEY_JSON = 0x200, KEY_TYPE, KEY_BINARY, KEY_LIST };

static const struct argp_option option_table[] = {
	{"type", KEY_TYPE, "NAME", 0, "Show the whole layout of this type, with every source line"},
	{"limit", 'n', "N", 0, "List N types and N globals, or all with 0 (default: 15)"},
	{"json", KEY_JSON, NULL, 0, "Print JSON"},
	{"binary", KEY_BINARY, "FILE", 0,
	 "Read no profile: say how much of a binary's code gets a type"},
	{"list", KEY_LIST, NULL, 0, "With --binary, list each instruction that touches memory"},
	{0},
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct types_options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->input;
		state->child_inputs[1] = &options->pager;
		return 0;
	case KEY_TYPE:
		options->type = argument;
		return 0;
	case 'n':
		if (!g_ascii_string_to_unsigned(argument, 10, 0, SIZE_MAX, &options->limit, NULL))
			argp_error(state, "--limit needs a count, not '%s'", argument);
		return 0;
	case KEY_JSON:
		options->json = options->pager.no_pager = true;
		return 0;
	case KEY_BINARY:
		options->binary = argument;
		return 0;
	case KEY_LIST:
		options->list = true;
		return 0;
	case ARGP_KEY_END:
		if (options->list && !options->binary)
			argp_error(state, "--list needs --binary");
		if (options->type && (options->binary || options->json))
			argp_error(state, "--type goes with neither --binary nor --json");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse,
	.args_doc = "[FILE]",
	.doc = "Shows which types, fields and global variables the samples waited for.",
	.children = (const struct argp_child[]){{&input_argp}, {&pager_argp}, {0}},
};

/* A name may leave out the keyword, the scopes and the template arguments. */
static bool type_matches(const struct hot_type *type, const char *wanted)
{
	size_t keyword = strlen(type->keyword);
	if (keyword && g_str_has_prefix(wanted, type->keyword) && wanted[keyword] == ' ')
		wanted += keyword + 1;
	g_autofree char *stem = g_strndup(type->name, strcspn(type->name, "<"));
	g_autofree char *scoped = g_strconcat("::", wanted, NULL);
	return strcmp(type->name, wanted) == 0 || strcmp(stem, wanted) == 0 ||
	       g_str_has_suffix(type->name, scoped) || g_str_has_suffix(stem, scoped);
}

static void print_report(struct page *page, const struct type_report *report,
			 const struct selection *selection, const struct types_options *options)
{
	page_heading(page, selection);
	page_end_line(page);
	if (!options->type)
		types_print_summary(page, report, options->limit ?: SIZE_MAX);
	for (size_t i = 0, shown = 0; i < report->type_count; i++) {
		const struct hot_type *type = &report->types[i];
		bool is_heavy = type->row_count && type->heat.weight >= report->weight / 100;
		if (options->type ? type_matches(type, options->type)
				  : is_heavy && (shown++ < SHOWN_LAYOUTS || type->finding_count)) {
			types_print_layout(page, report, type, options->type);
			page_end_line(page);
		}
	}
	types_print_misses(page, report);
	page_warnings(page, selection);
}

static struct kiln_error *show_report(const struct types_options *options)
{
	CLEANUP(input_close) struct input input = {0};
	TRY(input_open(&input, &options->input));
	sample_list samples = selection_samples(&input.selection);
	g_autofree uint32_t *indexes = samples.items;
	g_autoptr(TypeReport) report = NULL;
	TRY(type_report_create(input.profile, input.store, indexes, samples.count, &report));
	bool is_found = !options->type;
	for (size_t i = 0; !is_found && i < report->type_count; i++)
		is_found = type_matches(&report->types[i], options->type);
	if (!is_found)
		return error_new(
			KILN_ERROR_NOT_FOUND,
			"%s has no sample in a type named '%s'; `kiln types -n 0` lists them",
			input.path, options->type);
	struct page page;
	pager_begin(&page, &options->pager);
	if (options->json) {
		struct json json = {page.output.text};
		json_begin_object(&json, NULL);
		types_write_json(&json, report);
		json_quality(&json, &input.selection);
		json_end_object(&json);
		page_end_line(&page);
	} else {
		print_report(&page, report, &input.selection, options);
	}
	return pager_finish(&page, &options->pager);
}

static void print_access(void *page, const struct surveyed_access *access)
{
	page_print(page, STYLE_PLAIN, "%" PRIx64 " %s %s %s%s%s%s%s\n", access->address,
		   access->function, access_kind_name(access->kind),
		   access->type
			   ?: access->is_on_stack ? "(stack)"
						  : "(unknown)",
		   access->field ? "." : "", access->field ?: "", access->global ? " in " : "",
		   access->global ?: "");
}

static void write_access(void *json, const struct surveyed_access *access)
{
	json_begin_object(json, NULL);
	json_uint(json, "address", access->address);
	json_string(json, "function", access->function);
	json_string(json, "kind", access_kind_name(access->kind));
	json_string(json, "type", access->type);
	json_string(json, "field", access->field);
	json_string(json, "global", access->global);
	json_bool(json, "stack", access->is_on_stack);
	json_end_object(json);
}

static struct kiln_error *write_survey(struct page *page, struct binary *binary, bool list)
{
	struct survey survey;
	struct json json = {page->output.text};
	json_begin_object(&json, NULL);
	json_begin_array(&json, "accesses");
	TRY(survey_binary(binary, &survey, list ? write_access : NULL, &json));
	json_end_array(&json);
	json_uint(&json, "functions", survey.functions);
	json_uint(&json, "on_stack", survey.on_stack);
	json_uint(&json, "in_link_table", survey.in_link_table);
	json_uint(&json, "typed", survey.typed);
	json_uint(&json, "with_field", survey.with_field);
	json_uint(&json, "untyped", survey.untyped);
	json_end_object(&json);
	page_end_line(page);
	return NULL;
}

static struct kiln_error *print_survey(struct page *page, struct binary *binary, bool list)
{
	struct survey survey;
	TRY(survey_binary(binary, &survey, list ? print_access : NULL, page));
	uint64_t all = survey.typed + survey.untyped;
	page_print(page, STYLE_PLAIN,
		   "%s functions have %s instructions that touch data outside the stack.\n",
		   format_count(survey.functions).text, format_count(all).text);
	page_print(page, STYLE_PLAIN, "%s get a type, and %s a field.\n",
		   format_share(share_of(survey.typed, all)).text,
		   format_share(share_of(survey.with_field, all)).text);
	return NULL;
}

static struct kiln_error *show_survey(const struct types_options *options)
{
	g_autoptr(BinaryStore) store = search_options_create_store(&options->input.search);
	struct binary *binary;
	TRY(binary_store_open(store, options->binary, &binary));
	struct page page;
	pager_begin(&page, &options->pager);
	struct kiln_error *error =
		(options->json ? write_survey : print_survey)(&page, binary, options->list);
	if (!error)
		return pager_finish(&page, &options->pager);
	output_deinit(&page.output);
	return error;
}

static int run(int argc, char **argv)
{
	struct types_options options = {.limit = DEFAULT_LIMIT};
	argp_parse(&argp, argc, argv, 0, NULL, &options);
	return cli_finish(options.binary ? show_survey(&options) : show_report(&options));
}

COMMAND(.name = "types", .summary = "Show which types and fields the time went to", .rank = 60,
	.argp = &argp, .run = run);

#include "formats/callgrind/callgrind_write.h"

#include "base/cleanup.h"
#include "base/escape.h"
#include "config.h"

/* The cost of a line itself, or of the calls that it makes to one function. */
struct entry {
	uint32_t function, file, line;
	uint32_t callee; /* or 0 */
	uint64_t calls;
	struct cost cost;
};

typedef VEC(struct entry) entry_list;

struct callgrind_writer {
	const struct profile *profile;
	GString *out;
	bool weight_first;
	uint32_t *files;     /* by function: where it is defined, or else where a line of it is */
	struct id_map named; /* by kind and id */
};

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return COMPARE(a->function, b->function) ?: COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line) ?: COMPARE(a->callee, b->callee);
}

static struct entry *entry_at(entry_list *entries, struct intern_index *index,
			      const struct item *item, uint32_t callee)
{
	struct entry entry = {item->function, item->file, item->line, callee};
	uint32_t id = vec_intern(entries, index, &entry, offsetof(struct entry, calls));
	return &entries->items[id];
}

/* Readers add up the calls to a function for its total, so a recursive call has no cost. */
static entry_list collect(const struct call_tree *calls)
{
	entry_list entries = {0};
	CLEANUP(intern_index_deinit) struct intern_index index = {0};
	g_autofree uint32_t *outermost_ends = g_new0(uint32_t, calls->profile->functions.count);
	const struct tree_node *nodes = calls->tree.nodes;
	for (uint32_t i = 1; i < calls->tree.node_count; i++) {
		const struct item *item = &calls->items.items[nodes[i].key];
		bool recursive = i < outermost_ends[item->function];
		if (!recursive)
			outermost_ends[item->function] = nodes[i].end;
		if (nodes[i].self.samples)
			cost_add(&entry_at(&entries, &index, item, 0)->cost, nodes[i].self);
		if (!nodes[i].parent)
			continue;
		struct entry *call =
			entry_at(&entries, &index, &calls->items.items[nodes[nodes[i].parent].key],
				 item->function);
		call->calls += nodes[i].total.samples;
		if (!recursive)
			cost_add(&call->cost, nodes[i].total);
	}
	vec_sort(&entries, compare_entries);
	return entries;
}

enum name_kind { NAME_MODULE, NAME_FILE, NAME_FUNCTION };

/* A name is given with its number the first time, and by number alone after that. */
static void write_name(struct callgrind_writer *writer, const char *key, enum name_kind kind,
		       uint32_t string)
{
	append_decimal(g_string_append(g_string_append(writer->out, key), "=("), string + 1);
	g_string_append_c(writer->out, ')');
	if (!(*id_map_at(&writer->named, (uint64_t)kind << 32 | string))++)
		escape_text(g_string_append_c(writer->out, ' '),
			    string ? profile_string(writer->profile, string) : "???");
	g_string_append_c(writer->out, '\n');
}

static void write_function(struct callgrind_writer *writer, uint32_t id, bool called)
{
	const struct function *function = &writer->profile->functions.items[id];
	write_name(writer, called ? "cob" : "ob", NAME_MODULE,
		   writer->profile->modules.items[function->module].path);
	write_name(writer, called ? "cfi" : "fl", NAME_FILE, writer->files[id]);
	write_name(writer, called ? "cfn" : "fn", NAME_FUNCTION, function->name);
}

static void write_cost(const struct callgrind_writer *writer, struct cost cost)
{
	append_decimal(g_string_append_c(writer->out, ' '),
		       writer->weight_first ? cost.weight : cost.samples);
	append_decimal(g_string_append_c(writer->out, ' '),
		       writer->weight_first ? cost.samples : cost.weight);
	g_string_append_c(writer->out, '\n');
}

static void write_header(const struct callgrind_writer *writer, const struct selection *selection)
{
	const struct profile *profile = writer->profile;
	GString *out = writer->out;
	g_string_append(out,
			"# callgrind format\nversion: 1\ncreator: kiln " KILN_VERSION "\ncmd: ");
	escape_text(out, profile_title(profile));
	if (selection->event != ID_NONE) {
		const struct event_type *event = &profile->events.items[selection->event];
		escape_text(g_string_append(out, "\nevent: Weight : "),
			    profile_string(profile, event->name));
		escape_text(g_string_append(out, ", "), profile_string(profile, event->unit));
	}
	g_string_append_printf(out, "\npositions: line\nevents: %s\nsummary:",
			       writer->weight_first ? "Weight Samples" : "Samples Weight");
	write_cost(writer, selection->cost);
}

struct kiln_error *callgrind_write(const struct profile *profile, struct output *output)
{
	CLEANUP(selection_deinit) struct selection selection;
	selection_init_default(&selection, profile);
	CLEANUP(call_tree_deinit) struct call_tree calls;
	call_tree_build(&calls, &selection, &(struct grouping){BY_FUNCTION | BY_LINE});
	g_autofree uint32_t *files = g_new0(uint32_t, profile->functions.count);
	vec_for_each (item, &calls.items)
		files[item->function] = profile->functions.items[item->function].file ?: files[item->function] ?: item->file;
	struct callgrind_writer writer = {profile, output->text,
					  tally_of_event(profile, selection.event) != TALLY_SAMPLES,
					  files};
	write_header(&writer, &selection);
	entry_list entries = collect(&calls);
	uint32_t function = 0, file = 0;
	vec_for_each (entry, &entries) {
		if (entry->function != function) {
			g_string_append_c(output->text, '\n');
			write_function(&writer, function = entry->function, false);
			file = files[function];
		}
		if (entry->file != file)
			write_name(&writer, "fi", NAME_FILE, file = entry->file);
		if (entry->callee) {
			write_function(&writer, entry->callee, true);
			append_decimal(g_string_append(output->text, "calls="), entry->calls);
			append_decimal(g_string_append_c(output->text, ' '),
				       profile->functions.items[entry->callee].line);
			g_string_append_c(output->text, '\n');
		}
		append_decimal(output->text, entry->line);
		write_cost(&writer, entry->cost);
		output_flush_if_full(output);
	}
	vec_deinit(&entries);
	id_map_deinit(&writer.named);
	return NULL;
}

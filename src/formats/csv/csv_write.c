#include "formats/csv/csv_write.h"

#include "analysis/units.h"
#include "base/cleanup.h"
#include "base/escape.h"

static void write_row(GString *out, const struct selection *selection, const struct table_row *row)
{
	const struct profile *profile = selection->profile;
	const struct function *function = &profile->functions.items[row->key];
	const struct event_type *event = &profile->events.items[selection->event];
	uint32_t texts[] = {function->name,
			    function->module ? profile->modules.items[function->module].name : 0,
			    function->file};
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		escape_csv(out, profile_string(profile, texts[i]));
		g_string_append_c(out, ',');
	}
	if (function->line)
		append_decimal(out, function->line);
	uint64_t numbers[] = {row->self.samples, row->total.samples, row->self.weight,
			      row->total.weight};
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		append_decimal(g_string_append_c(out, ','), numbers[i]);
	g_string_append_printf(out, ",%.3f,%.3f,",
			       share_of(row->self.weight, selection->cost.weight) * 100,
			       share_of(row->total.weight, selection->cost.weight) * 100);
	escape_csv(out, profile_string(profile, event->name));
	escape_csv(g_string_append_c(out, ','), profile_string(profile, event->unit));
	g_string_append_c(out, '\n');
}

struct kiln_error *csv_write(const struct profile *profile, struct output *output)
{
	CLEANUP(selection_deinit) struct selection selection;
	selection_init_default(&selection, profile);
	CLEANUP(call_tree_deinit) struct call_tree calls;
	call_tree_build(&calls, &selection, NULL);
	g_string_append(output->text,
			"function,module,file,line,self_samples,total_samples,self_weight,total_"
			"weight,self_percent,total_percent,event,unit\n");
	table_rows rows = call_tree_table(&calls, false);
	vec_for_each (row, &rows) {
		write_row(output->text, &selection, row);
		output_flush_if_full(output);
	}
	vec_deinit(&rows);
	return NULL;
}

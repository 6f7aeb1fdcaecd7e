/* An event's type report, and what each sample touched, so that the page can sum a selection. */
#include "views/types.h"
#include "base/cleanup.h"
#include "views/html/page_data.h"

/* Indexes, or -1 for none. */
struct page_access {
	int32_t type, field, site, global, kind, miss;
};

static void write_accesses(struct page_data *data, const struct type_report *report,
			   const sample_list *samples, struct json *json)
{
	VEC(struct page_access) distinct = {0};
	CLEANUP(intern_index_deinit) struct intern_index index = {0};
	for (size_t i = 0; i < samples->count; i++) {
		const struct sample_access *from = &report->accesses[i];
		struct page_access access = {
			(int32_t)from->type, (int32_t)from->row,
			(int32_t)from->site, (int32_t)from->global,
			from->kind,	     from->miss < MISS_REASONS ? from->miss : -1,
		};
		data->access_of_sample[samples->items[i]] =
			vec_intern(&distinct, &index, &access, sizeof access);
	}
	json_begin_array(json, "accesses");
	vec_for_each (access, &distinct) {
		json_begin_object(json, NULL);
		json_int(json, "type", access->type);
		json_int(json, "field", access->field);
		json_int(json, "site", access->site);
		json_int(json, "global", access->global);
		json_int(json, "kind", access->kind);
		json_int(json, "miss", access->miss);
		json_end_object(json);
	}
	json_end_array(json);
	vec_deinit(&distinct);
}

static void write_report(struct page_data *data, const struct type_report *report,
			 const sample_list *samples, struct json *json)
{
	json_begin_object(json, "types");
	types_write_json(json, report);
	json_begin_array(json, "misses");
	for (enum miss_reason reason = 0; reason < MISS_REASONS; reason++)
		json_string(json, NULL, miss_reason_text(reason));
	json_end_array(json);
	write_accesses(data, report, samples, json);
	json_end_object(json);
}

void page_write_types(struct page_data *data, const struct selection *selection, struct json *json)
{
	const struct view_lookups *lookups = data->lookups;
	sample_list samples = selection_samples(selection);
	g_autoptr(TypeReport) report = NULL;
	struct kiln_error *error = lookups->types(lookups->context, data->profile, samples.items,
						  samples.count, &report);
	if (error)
		page_write_text(json, "typesProblem", kiln_error_message(error));
	else
		write_report(data, report, &samples, json);
	kiln_error_free(error);
	vec_deinit(&samples);
}

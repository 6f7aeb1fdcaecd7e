/* The layouts of an event's types, and what each sample touched. The page sums the heat. */
#include "base/cleanup.h"
#include "views/html/page_data.h"

static void write_field(struct json *json, const struct layout_row *row)
{
	json_begin_object(json, NULL);
	page_write_text(json, "path", row->path);
	page_write_text(json, "type", row->type_name);
	json_uint(json, "offset", row->offset);
	json_uint(json, "size", row->size);
	json_uint(json, "bitOffset", row->bit_offset);
	json_uint(json, "bitSize", row->bit_size);
	json_bool(json, "hole", row->is_hole);
	json_begin_array(json, "sites");
	for (size_t i = 0; i < row->site_count; i++) {
		json_begin_object(json, NULL);
		page_write_text(json, "function", row->sites[i].function);
		page_write_text(json, "file", row->sites[i].file);
		json_uint(json, "line", row->sites[i].line);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_type(struct json *json, const struct hot_type *type)
{
	json_begin_object(json, NULL);
	page_write_text(json, "name", type->name);
	page_write_text(json, "keyword", type->keyword);
	page_write_text(json, "module", type->module);
	page_write_text(json, "file", type->file);
	json_uint(json, "line", type->line);
	json_uint(json, "size", type->size);
	json_begin_array(json, "fields");
	for (size_t i = 0; i < type->row_count; i++)
		write_field(json, &type->rows[i]);
	json_end_array(json);
	json_begin_array(json, "findings");
	for (size_t i = 0; i < type->finding_count; i++)
		page_write_text(json, NULL, type->findings[i]);
	json_end_array(json);
	json_end_object(json);
}

static void write_global(struct json *json, const struct hot_global *global)
{
	json_begin_object(json, NULL);
	page_write_text(json, "name", global->name);
	page_write_text(json, "type", global->type_name);
	page_write_text(json, "module", global->module);
	json_bool(json, "threadLocal", global->thread_local);
	json_end_object(json);
}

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
	json_begin_array(json, "types");
	for (size_t i = 0; i < report->type_count; i++)
		write_type(json, &report->types[i]);
	json_end_array(json);
	json_begin_array(json, "globals");
	for (size_t i = 0; i < report->global_count; i++)
		write_global(json, &report->globals[i]);
	json_end_array(json);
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

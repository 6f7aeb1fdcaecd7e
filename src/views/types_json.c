#include "views/types.h"

const char *access_kind_name(enum access_kind kind)
{
	return (const char *const[]){"load", "store", "atomic"}[kind];
}

static void write_heat(struct json *json, const struct heat *heat)
{
	static const char *const keys[] = {"load_weight", "store_weight", "atomic_weight"};
	json_uint(json, "samples", heat->samples);
	json_uint(json, "weight", heat->weight);
	for (int kind = 0; kind < ACCESS_KINDS; kind++)
		json_uint(json, keys[kind], heat->access_weight[kind]);
}

static void write_row(struct json *json, const struct layout_row *row)
{
	json_string(json, "field", row->is_hole ? NULL : row->path);
	json_string(json, "field_type", row->is_hole ? NULL : row->type_name);
	json_uint(json, "offset", row->offset);
	json_uint(json, "size", row->size);
	if (row->bit_size) {
		json_uint(json, "bit_offset", row->bit_offset);
		json_uint(json, "bit_size", row->bit_size);
	}
	write_heat(json, &row->heat);
}

struct hot_field {
	const struct hot_type *type;
	const struct layout_row *row;
};

static int compare_fields(const void *a, const void *b)
{
	const struct hot_field *x = a, *y = b;
	return COMPARE(y->row->heat.weight, x->row->heat.weight) ?: COMPARE(x->type, y->type) ?: COMPARE(x->row, y->row);
}

static void write_sites(struct json *json, const struct layout_row *row)
{
	json_begin_array(json, "lines");
	for (size_t i = 0; i < row->site_count; i++) {
		json_begin_object(json, NULL);
		json_string(json, "function", row->sites[i].function);
		json_string(json, "file", row->sites[i].file);
		json_uint(json, "line", row->sites[i].line);
		write_heat(json, &row->sites[i].heat);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_fields(struct json *json, const struct type_report *report)
{
	VEC(struct hot_field) fields = {0};
	array_for_each (type, report->types, report->type_count)
		for (size_t i = 0; i < type->row_count; i++)
			if (type->rows[i].heat.samples)
				vec_push(&fields, (struct hot_field){type, &type->rows[i]});
	vec_sort(&fields, compare_fields);
	json_begin_array(json, "fields");
	vec_for_each (field, &fields) {
		json_begin_object(json, NULL);
		json_string(json, "type", field->type->name);
		json_uint(json, "type_index", field->type - report->types);
		write_row(json, field->row);
		write_sites(json, field->row);
		json_end_object(json);
	}
	json_end_array(json);
	vec_deinit(&fields);
}

static void write_type(struct json *json, const struct hot_type *type)
{
	json_begin_object(json, NULL);
	json_string(json, "name", type->name);
	json_string(json, "keyword", type->keyword);
	json_string(json, "module", type->module);
	json_string(json, "file", type->file);
	json_uint(json, "line", type->line);
	json_uint(json, "size", type->size);
	write_heat(json, &type->heat);
	json_begin_array(json, "layout");
	for (size_t i = 0; i < type->row_count; i++) {
		json_begin_object(json, NULL);
		write_row(json, &type->rows[i]);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "findings");
	for (size_t i = 0; i < type->finding_count; i++)
		json_string(json, NULL, type->findings[i]);
	json_end_array(json);
	json_end_object(json);
}

static void write_global(struct json *json, const struct hot_global *global)
{
	json_begin_object(json, NULL);
	json_string(json, "name", global->name);
	json_string(json, "type", global->type_name);
	json_string(json, "module", global->module);
	json_uint(json, "size", global->size);
	json_bool(json, "thread_local", global->thread_local);
	write_heat(json, &global->heat);
	json_end_object(json);
}

void types_write_json(struct json *json, const struct type_report *report)
{
	json_uint(json, "samples", report->samples);
	json_uint(json, "weight", report->weight);
	write_fields(json, report);
	json_begin_array(json, "types");
	for (size_t i = 0; i < report->type_count; i++)
		write_type(json, &report->types[i]);
	json_end_array(json);
	json_begin_array(json, "globals");
	for (size_t i = 0; i < report->global_count; i++)
		write_global(json, &report->globals[i]);
	json_end_array(json);
	json_begin_object(json, "unattributed");
	for (int reason = 0; reason < MISS_REASONS; reason++)
		json_uint(json, miss_reason_key(reason), report->missed[reason].samples);
	json_end_object(json);
	json_begin_object(json, "cross_check");
	json_uint(json, "samples", report->cross_checked);
	json_uint(json, "agreed", report->cross_check_agreed);
	json_end_object(json);
}

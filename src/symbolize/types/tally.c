#include "symbolize/types/tally.h"

uint32_t tally_node(struct tally *tally, struct type_table *table, const char *module,
		    const struct field_path *path)
{
	size_t key_size = offsetof(struct tally_node, type);
	struct tally_node node = {ID_NONE,	     0,	    type_signature(table, path->outer),
				  path->outer,	     table, module,
				  tally->nodes.count};
	uint32_t id = vec_intern(&tally->nodes, &tally->index.nodes, &node, key_size);
	struct data_type *type = path->outer;
	for (uint8_t i = 0; i < path->depth; i++) {
		node = (struct tally_node){id, path->steps[i] - type->members,
					   .root = tally->nodes.items[id].root, .result = ID_NONE};
		id = vec_intern(&tally->nodes, &tally->index.nodes, &node, key_size);
		type = type_element(path->steps[i]->type);
	}
	return id;
}

void tally_deinit(struct tally *tally)
{
	vec_deinit(&tally->nodes);
	vec_deinit(&tally->sites);
	vec_deinit(&tally->globals);
	vec_deinit(&tally->writers);
	intern_index_deinit(&tally->index.nodes);
	intern_index_deinit(&tally->index.sites);
	intern_index_deinit(&tally->index.globals);
	intern_index_deinit(&tally->index.writers);
	string_table_deinit(&tally->strings);
}

struct layout {
	struct tally *tally;
	struct type_table *table;
	struct arena *arena;
	const bool *has_children; /* by node */
	VEC(struct layout_row) rows;
	GString *path;
};

static void add_hole(struct layout *layout, int64_t start, int64_t end)
{
	if (start < end)
		vec_push(&layout->rows,
			 (struct layout_row){"", "", start, end - start, .is_hole = true});
}

static void add_row(struct layout *layout, const struct member *member, int64_t offset,
		    struct tally_node *node)
{
	g_autoptr(GString) text = g_string_new(layout->path->str);
	type_read_members(layout->table, member->type);
	if (member->is_base)
		g_string_append_printf(text, "%s(base class)", text->len ? "." : "");
	else
		field_path_append_step(text, member, true);
	struct layout_row row = {arena_text(layout->arena, text->str),
				 NULL,
				 offset,
				 member->size,
				 member->bit_offset,
				 member->bit_size};
	type_append_declared(g_string_truncate(text, 0), member->declared);
	row.type_name = arena_text(layout->arena, text->str);
	if (node) {
		node->result = layout->rows.count;
		row.heat = node->heat;
		row.site_count = node->site_count;
		row.sites = arena_new(layout->arena, struct field_site, row.site_count);
	}
	for (size_t i = 0; i < row.site_count; i++) {
		struct tally_site *site = &layout->tally->sites.items[node->first_site + i];
		const struct string_table *strings = &layout->tally->strings;
		site->result = i;
		row.sites[i] = (struct field_site){
			arena_text(layout->arena, string_table_get(strings, site->function)),
			arena_text(layout->arena, string_table_get(strings, site->file)),
			site->line, site->heat};
	}
	vec_push(&layout->rows, row);
}

/* It goes as deep as the nodes do, which is at most MAX_TYPE_DEPTH. */
static void add_members(struct layout *layout, struct data_type *type, int64_t base,
			uint32_t parent)
{
	struct tally *tally = layout->tally;
	type_read_members(layout->table, type);
	int64_t end = 0;
	for (uint32_t i = 0; i < type->member_count; i++) {
		const struct member *member = &type->members[i];
		struct tally_node key = {parent, i};
		uint32_t id = vec_find(&tally->nodes, &tally->index.nodes, &key,
				       offsetof(struct tally_node, type));
		struct tally_node *node = id == ID_NONE ? NULL : &tally->nodes.items[id];
		add_hole(layout, base + end, base + member->offset);
		end = MAX(end, member->offset + member->size);
		bool expands = node && layout->has_children[id];
		if (!expands || node->heat.samples)
			add_row(layout, member, base + member->offset, node);
		if (!expands)
			continue;
		size_t length = layout->path->len;
		field_path_append_step(layout->path, member, false);
		add_members(layout, type_element(member->type), base + member->offset, id);
		g_string_truncate(layout->path, length);
	}
	add_hole(layout, base + end, base + type->size);
}

static int compare_rows(const void *a, const void *b, void *rows)
{
	const struct layout_row *all = rows;
	return COMPARE(all[*(const uint32_t *)a].offset, all[*(const uint32_t *)b].offset);
}

/* Members of a union start again at its offset. Returns the new place of each row. */
static uint32_t *sort_rows(struct layout *layout, struct hot_type *type)
{
	size_t count = type->row_count = layout->rows.count;
	g_autofree uint32_t *order = g_new(uint32_t, count + 1);
	uint32_t *places = g_new(uint32_t, count + 1);
	for (size_t i = 0; i < count; i++)
		order[i] = i;
	g_qsort_with_data(order, (int)count, sizeof *order, compare_rows, layout->rows.items);
	type->rows = arena_new(layout->arena, struct layout_row, count);
	for (size_t i = 0; i < count; i++) {
		type->rows[i] = layout->rows.items[order[i]];
		places[order[i]] = i;
	}
	return places;
}

static uint32_t *describe_type(struct layout *layout, uint32_t root, struct hot_type *out)
{
	const struct tally_node *node = &layout->tally->nodes.items[root];
	struct data_type *type = node->type;
	uint16_t tag = type->kind == TYPE_RECORD ? type->entry.tag : 0;
	*out = (struct hot_type){
		.name = arena_text(layout->arena, type_name(node->table, type)),
		.keyword = !tag			      ? ""
			   : tag == DW_TAG_union_type ? "union"
			   : tag == DW_TAG_class_type ? "class"
						      : "struct",
		.module = arena_text(layout->arena, node->module),
		.file = arena_text(layout->arena,
				   dwarf_file(dwarf_attribute(&type->entry, DW_AT_decl_file))),
		.line = entry_constant(&type->entry, DW_AT_decl_line, 0),
		.size = type->size,
		.heat = node->heat};
	layout->table = node->table;
	layout->rows.count = 0;
	if (tag)
		add_members(layout, type, 0, root);
	return sort_rows(layout, out);
}

static int compare_sites(const void *a, const void *b)
{
	const struct tally_site *x = a, *y = b;
	return COMPARE(x->node, y->node) ?: COMPARE(y->heat.weight, x->heat.weight) ?: COMPARE(x->id, y->id);
}

static int compare_writers(const void *a, const void *b)
{
	const struct tally_writer *x = a, *y = b;
	return COMPARE(x->root, y->root) ?: COMPARE(y->samples, x->samples) ?: COMPARE(x->tid, y->tid);
}

struct ranked {
	uint64_t weight;
	uint32_t id;
};

typedef VEC(struct ranked) ranking;

static int compare_ranked(const void *a, const void *b)
{
	const struct ranked *x = a, *y = b;
	return COMPARE(y->weight, x->weight) ?: COMPARE(x->id, y->id);
}

static void add_findings(struct tally *tally, struct type_report *report)
{
	vec_for_each (writer, &tally->writers) {
		const struct tally_node *node = &tally->nodes.items[writer->node];
		writer->root = tally->nodes.items[node->root].result;
		writer->node = node->result;
	}
	vec_sort(&tally->writers, compare_writers);
	for (size_t i = 0, end = 0; i < report->type_count; i++) {
		size_t first = end;
		while (end < tally->writers.count && tally->writers.items[end].root == i)
			end++;
		type_add_findings(&report->types[i],
				  first < end ? &tally->writers.items[first] : NULL, end - first,
				  &report->arena);
	}
}

static void finish_types(struct tally *tally, struct type_report *report)
{
	vec_sort(&tally->sites, compare_sites);
	vec_for_each (site, &tally->sites) {
		struct tally_node *node = &tally->nodes.items[site->node];
		if (!node->site_count++)
			node->first_site = site - tally->sites.items;
	}
	g_autofree bool *has_children = g_new0(bool, tally->nodes.count + 1);
	ranking roots = {0};
	vec_for_each (node, &tally->nodes)
		if (node->parent != ID_NONE)
			has_children[node->parent] = true;
		else
			vec_push(&roots, (struct ranked){node->heat.weight, node->root});
	vec_sort(&roots, compare_ranked);

	struct layout layout = {tally, NULL, &report->arena, has_children,
				.path = g_string_new(NULL)};
	g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
	report->types = arena_new(&report->arena, struct hot_type, roots.count);
	vec_for_each (root, &roots) {
		tally->nodes.items[root->id].result = report->type_count;
		g_ptr_array_add(places, describe_type(&layout, root->id,
						      &report->types[report->type_count++]));
	}
	vec_for_each (node, &tally->nodes)
		if (node->parent != ID_NONE && node->result != ID_NONE)
			node->result = ((uint32_t *)places->pdata[tally->nodes.items[node->root]
									  .result])[node->result];
	g_string_free(layout.path, TRUE);
	vec_deinit(&layout.rows);
	vec_deinit(&roots);
}

static void finish_globals(struct tally *tally, struct type_report *report)
{
	ranking order = {0};
	vec_for_each (global, &tally->globals)
		vec_push(&order, (struct ranked){global->heat.weight, order.count});
	vec_sort(&order, compare_ranked);
	g_autoptr(GString) text = g_string_new(NULL);
	report->globals = arena_new(&report->arena, struct hot_global, order.count);
	vec_for_each (next, &order) {
		struct tally_global *from = &tally->globals.items[next->id];
		struct hot_global *out = &report->globals[from->result = report->global_count++];
		struct dwarf_value type = global_type_attribute(from->global);
		dwarf_qualified_name(&from->global->entry, g_string_truncate(text, 0));
		out->name = arena_text(&report->arena, text->str);
		type_append_declared(g_string_truncate(text, 0), type);
		out->type_name = arena_text(&report->arena, text->str);
		out->module = arena_text(&report->arena, from->module);
		out->size = type_from_attribute(from->table, type)->size;
		out->thread_local = from->global->is_thread_local;
		out->heat = from->heat;
	}
	vec_deinit(&order);
}

void tally_finish(struct tally *tally, struct type_report *report)
{
	finish_types(tally, report);
	add_findings(tally, report);
	finish_globals(tally, report);
}

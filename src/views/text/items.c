#include "views/text/items.h"

#include "base/cleanup.h"

#include <inttypes.h>

struct part {
	enum group_by by;
	const char *title;
	enum column_kind kind;
};

static const struct part parts[] = {
	{BY_LABEL, "Label", COLUMN_TEXT},	{BY_CGROUP, "Cgroup", COLUMN_PATH},
	{BY_PROCESS, "Process", COLUMN_TEXT},	{BY_THREAD_NAME, "Command", COLUMN_TEXT},
	{BY_THREAD, "Thread", COLUMN_TEXT},	{BY_CPU, "CPU", COLUMN_NUMBER},
	{BY_STATE, "State", COLUMN_TEXT},	{BY_DATA, "Data address", COLUMN_PATH},
	{BY_MODULE, "Module", COLUMN_TEXT},	{BY_ADDRESS, "Address", COLUMN_NUMBER},
	{BY_FILE, "File", COLUMN_PATH},		{BY_LINE, "Line", COLUMN_PATH},
	{BY_FUNCTION, "Function", COLUMN_NAME},
};

void item_names_init(struct item_names *names, const struct call_tree *calls)
{
	const struct profile *profile = calls->profile;
	*names = (struct item_names){calls, g_new0(bool, profile->functions.count)};
	CLEANUP(id_map_deinit) struct id_map first = {0};
	for (uint32_t key = 0; key < calls->tree.key_count; key++) {
		uint32_t id = calls->items.items[key].function;
		if (!id || !calls->tree.keys[key].first_node)
			continue;
		const struct function *function = &profile->functions.items[id];
		uint64_t *other =
			id_map_at(&first, (uint64_t)function->module << 32 | function->name);
		if (*other && *other != id)
			names->has_namesake[id] = names->has_namesake[*other] = true;
		*other = id;
	}
}

void item_names_deinit(struct item_names *names)
{
	g_free(names->has_namesake);
}

static uint32_t shown_parts(const struct call_tree *calls)
{
	uint32_t by = calls->grouping.by;
	return (by & (BY_FUNCTION | BY_ADDRESS) ? by | BY_MODULE : by) &
	       ~(by & BY_LINE ? BY_FILE : 0);
}

static void append_task(GString *out, const struct profile *profile, uint32_t name, int32_t id)
{
	g_string_append(out, name ? profile_string(profile, name) : "[unknown]");
	if (id >= 0)
		g_string_append_printf(out, " (%d)", id);
}

static void append_data(GString *out, const struct profile *profile, const struct group *group)
{
	if (group->data_module == ID_NONE) {
		g_string_append(out, "[none]");
		return;
	}
	if (group->data_module)
		g_string_append_printf(
			out, "%s+",
			profile_string(profile, profile->modules.items[group->data_module].name));
	append_hex(g_string_append(out, "0x"), group->data_offset);
}

static void append_group_part(GString *out, const struct call_tree *calls,
			      const struct group *group, enum group_by by)
{
	const struct profile *profile = calls->profile;
	const struct process *process = &profile->processes.items[group->process];
	if (by == BY_PROCESS)
		append_task(out, profile, process->name, process->pid);
	else if (by == BY_THREAD || by == BY_THREAD_NAME)
		append_task(out, profile, group->thread_name, by == BY_THREAD ? group->tid : -1);
	else if (by == BY_CGROUP)
		append_task(out, profile, group->cgroup, -1);
	else if (by == BY_LABEL)
		g_string_append(out, group->labels
					     ? string_table_get(&calls->label_texts, group->labels)
					     : "[none]");
	else if (by == BY_STATE)
		g_string_append(out, thread_state_name(group->state));
	else if (by == BY_DATA)
		append_data(out, profile, group);
	else if (group->cpu == CPU_UNKNOWN)
		g_string_append(out, "[unknown]");
	else
		append_decimal(out, group->cpu);
}

/* A static function's scope is its file, and an overload's is its parameters. */
static void append_function(GString *out, const struct item_names *names, uint32_t id)
{
	const struct profile *profile = names->calls->profile;
	const struct function *function = &profile->functions.items[id];
	const char *scope = profile_string(profile, function->scope), *slash = strrchr(scope, '/');
	g_string_append(out, profile_string(profile, function->name));
	if (names->has_namesake[id] && *scope == '(')
		g_string_append(out, scope);
	else if (names->has_namesake[id] && *scope)
		g_string_append_printf(out, " in %s", slash ? slash + 1 : scope);
}

static void append_part(GString *out, const struct item_names *names, const struct item *item,
			enum group_by by)
{
	const struct call_tree *calls = names->calls;
	const struct profile *profile = calls->profile;
	const char *module = profile_string(profile, profile->modules.items[item->module].name);
	bool has_function = calls->grouping.by & BY_FUNCTION;
	if (!(by & BY_FRAME)) {
		append_group_part(out, calls, &calls->groups.items[item->group], by);
	} else if (by == BY_FUNCTION || (item->function && !has_function && by != BY_ADDRESS)) {
		append_function(out, names, item->function);
	} else if (by == BY_MODULE) {
		g_string_append(out, item->module || !has_function ? module : "");
	} else if (by == BY_ADDRESS) {
		g_string_append_printf(out, "0x%" PRIx64, item->offset);
	} else if (item->file) {
		g_string_append(out, profile_string(profile, item->file));
		if (item->line)
			g_string_append_printf(out, ":%u", item->line);
	} else if (!has_function) {
		g_string_append_printf(out, "[no lines in %s]", module);
	}
}

void items_add_columns(const struct item_names *names, struct table *table)
{
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (shown_parts(names->calls) & parts[i].by)
			table_add_column(table, parts[i].title, parts[i].kind);
}

static void dress_function(struct cell *cell, const struct call_tree *calls,
			   const struct item *item, uint8_t marks)
{
	uint32_t flags = calls->profile->functions.items[item->function].flags;
	cell->style = flags & FUNCTION_PLACEHOLDER ? STYLE_DIM
		      : flags & FUNCTION_KERNEL	   ? STYLE_MAGENTA
		      : flags & FUNCTION_JIT	   ? STYLE_GREEN
						   : STYLE_PLAIN;
	if (marks & MARK_RECURSIVE)
		cell->after = " (recursive)";
	else if (marks == MARK_INLINED)
		cell->after = " (inlined)";
}

void items_add_cells(const struct item_names *names, struct table *table, uint32_t key,
		     uint8_t marks)
{
	const struct item *item = &names->calls->items.items[key];
	g_autoptr(GString) text = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		if (!(shown_parts(names->calls) & parts[i].by))
			continue;
		append_part(g_string_truncate(text, 0), names, item, parts[i].by);
		bool aside = parts[i].by == BY_MODULE && names->calls->grouping.by & BY_FUNCTION;
		struct cell *cell =
			table_add(table, aside ? STYLE_CYAN : STYLE_PLAIN, "%s", text->str);
		if (parts[i].by == BY_FUNCTION)
			dress_function(cell, names->calls, item, marks);
	}
}

struct cell *items_add_tree_cells(const struct item_names *names, struct table *table, uint32_t key,
				  uint8_t marks, bool with_group)
{
	const struct item *item = &names->calls->items.items[key];
	uint32_t by = shown_parts(names->calls);
	by &= item->is_group ? ~BY_FRAME : with_group ? ~0 : BY_FRAME;
	g_autoptr(GString) text = g_string_new(NULL);
	if (by & BY_FUNCTION) {
		append_part(text, names, item, BY_MODULE);
		by &= ~BY_MODULE;
	}
	table_add(table, STYLE_CYAN, "%s", text->str);
	g_string_truncate(text, 0);
	for (size_t i = G_N_ELEMENTS(parts); i--;) {
		if (!(by & parts[i].by))
			continue;
		g_string_append(text, text->len ? "  " : "");
		g_string_append(text, parts[i].by == BY_CPU ? "CPU " : "");
		append_part(text, names, item, parts[i].by);
	}
	struct cell *cell =
		table_add(table, item->is_group ? STYLE_BOLD : STYLE_PLAIN, "%s", text->str);
	if (by & BY_FUNCTION)
		dress_function(cell, names->calls, item, marks);
	return cell;
}

static void json_id(struct json *json, const char *key, int32_t id)
{
	if (id >= 0)
		json_int(json, key, id);
	else
		json_string(json, key, NULL);
}

static void write_group(const struct call_tree *calls, struct json *json, const struct group *group)
{
	const struct profile *profile = calls->profile;
	const struct process *process = &profile->processes.items[group->process];
	uint32_t by = calls->grouping.by;
	if (by & BY_LABEL)
		json_string(json, "label", string_table_get(&calls->label_texts, group->labels));
	if (by & BY_CGROUP)
		json_text(json, "cgroup", profile, group->cgroup);
	if (by & (BY_PROCESS | BY_THREAD)) {
		json_text(json, "process", profile, process->name);
		json_id(json, "pid", process->pid);
	}
	if (by & (BY_THREAD | BY_THREAD_NAME))
		json_text(json, "thread", profile, group->thread_name);
	if (by & BY_THREAD)
		json_id(json, "tid", group->tid);
	if (by & BY_CPU)
		json_id(json, "cpu", group->cpu == CPU_UNKNOWN ? -1 : (int32_t)group->cpu);
	if (by & BY_STATE)
		json_string(json, "state", thread_state_name(group->state));
	if (by & BY_DATA) {
		g_autoptr(GString) text = g_string_new(NULL);
		append_data(text, profile, group);
		json_string(json, "data", group->data_module == ID_NONE ? NULL : text->str);
	}
}

void items_write_json(const struct call_tree *calls, struct json *json, uint32_t key, uint8_t marks)
{
	const struct profile *profile = calls->profile;
	const struct item *item = &calls->items.items[key];
	const struct function *function = &profile->functions.items[item->function];
	uint32_t by = calls->grouping.by;
	if (by & ~BY_FRAME)
		write_group(calls, json, &calls->groups.items[item->group]);
	if (item->is_group)
		return;
	if (item->function) {
		json_text(json, "function", profile, function->name);
		json_text(json, "scope", profile, function->scope);
		json_bool(json, "inlined", marks == MARK_INLINED);
		json_bool(json, "kernel", function->flags & FUNCTION_KERNEL);
	}
	json_text(json, "module", profile,
		  item->module ? profile->modules.items[item->module].name : 0);
	if (by & BY_ADDRESS)
		json_uint(json, "address", item->offset);
	bool by_source = by & (BY_FILE | BY_LINE);
	if (by_source || by & BY_FUNCTION)
		json_text(json, "file", profile, by_source ? item->file : function->file);
	if (by & BY_LINE || (by & BY_FUNCTION && !by_source))
		json_uint(json, "line", by_source ? item->line : function->line);
}

void json_cost(struct json *json, const char *key, struct cost cost)
{
	char samples_key[64];
	g_snprintf(samples_key, sizeof samples_key, "%s_samples", key);
	json_uint(json, key, cost.weight);
	json_uint(json, samples_key, cost.samples);
}

#include "formats/kiln/schema.h"

static void add_column(struct table_view *view, void *first, size_t stride, size_t size,
		       enum column_coding coding, uint64_t limit)
{
	view->columns[view->column_count++] =
		(struct column){first, stride, (uint8_t)size, coding, limit};
}

/* Opens the description of a table. Its columns follow, in the order of the file. */
#define TABLE(table, predefined_rows, rows_change) \
	vec_resize(&profile->table, MAX(at_least, profile->table.count)); \
	vec_reserve(&profile->table, !profile->table.count); \
	__auto_type row = profile->table.items; \
	view = (struct table_view) \
	{ \
		#table, (char *)row, sizeof *row, profile->table.count, predefined_rows, \
			rows_change \
	}
#define COLUMN(member, coding, limit) \
	add_column(&view, &row->member, sizeof *row, sizeof row->member, coding, limit)
#define NUMBER(member) COLUMN(member, CODING_PLAIN, 0)
#define DELTA(member) COLUMN(member, CODING_DELTA, 0)
#define BELOW(member, limit) COLUMN(member, CODING_PLAIN, limit)
#define EARLIER(member) COLUMN(member, CODING_EARLIER, 0)
#define ROW_OF(member, table) COLUMN(member, CODING_REFERENCE, profile->table.count)
#define STRING(member) ROW_OF(member, strings.strings)

struct table_view table_view(struct profile *profile, enum table_tag tag, size_t at_least)
{
	struct table_view view = {0};
	switch (tag) {
	case TABLE_LABELS: {
		TABLE(labels, 1, false);
		EARLIER(next), STRING(key), STRING(value), STRING(unit);
		break;
	}
	case TABLE_EVENTS: {
		TABLE(events, 0, true);
		STRING(name), STRING(unit), NUMBER(flags), NUMBER(frequency), NUMBER(period);
		break;
	}
	case TABLE_MODULES: {
		TABLE(modules, 1, true);
		STRING(path), STRING(name), NUMBER(instance), BELOW(kind, MODULE_KINDS);
		BELOW(has_file_offsets, 2);
		BELOW(build_id.size, BUILD_ID_MAX + 1), BELOW(build_id.from_content, 2);
		for (size_t at = 0; at < BUILD_ID_MAX; at += 8)
			add_column(&view, row->build_id.bytes + at, sizeof *row, 8, CODING_PLAIN,
				   0);
		BELOW(symbol_status, SYMBOL_STATUSES), STRING(symbol_source), STRING(symbol_remedy);
		break;
	}
	case TABLE_FUNCTIONS: {
		TABLE(functions, 3, true);
		ROW_OF(module, modules), STRING(name), STRING(scope), STRING(linkage_name);
		STRING(file), NUMBER(line), NUMBER(flags);
		break;
	}
	case TABLE_FRAMES: {
		TABLE(frames, 3, false);
		EARLIER(caller), ROW_OF(function, functions), STRING(file), DELTA(line);
		break;
	}
	case TABLE_LOCATIONS: {
		TABLE(locations, 2, true);
		DELTA(offset), ROW_OF(module, modules), DELTA(variant);
		break;
	}
	case TABLE_SYMBOLS: {
		TABLE(symbols, 2, true);
		ROW_OF(frame, frames), NUMBER(offset);
		break;
	}
	case TABLE_STACKS: {
		TABLE(stacks, 1, false);
		EARLIER(parent), ROW_OF(location, locations);
		break;
	}
	case TABLE_PROCESSES: {
		TABLE(processes, 1, true);
		DELTA(pid), STRING(name), EARLIER(forked_from), ROW_OF(labels, labels);
		DELTA(start_time);
		break;
	}
	case TABLE_THREADS: {
		TABLE(threads, 1, true);
		ROW_OF(process, processes), DELTA(tid), STRING(name), STRING(cgroup);
		ROW_OF(labels, labels);
		break;
	}
	case TABLE_MAPPINGS: {
		TABLE(mappings, 0, false);
		DELTA(start), DELTA(end), NUMBER(file_offset), DELTA(bias), DELTA(time);
		ROW_OF(process, processes), ROW_OF(module, modules), NUMBER(protection);
		break;
	}
	case TABLE_NOTES: {
		TABLE(notes, 0, true);
		STRING(message), STRING(remedy);
		break;
	}
	case TABLE_INFO: {
		struct profile_info *row = &profile->info;
		view = (struct table_view){"info", (char *)row, sizeof *row, 1, 0, true};
		STRING(command), STRING(host), STRING(kernel_release), STRING(machine);
		STRING(recorder), STRING(capture), NUMBER(cpu_count);
		BELOW(default_event, MAX(profile->events.count, 1));
		NUMBER(start_time), NUMBER(end_time), NUMBER(start_realtime), NUMBER(lost);
		NUMBER(unsampled_time), NUMBER(skipped_records), BELOW(cut_short, 2);
		break;
	}
	default:
		g_assert_not_reached();
	}
	return view;
}

struct table_view samples_view(struct profile *profile)
{
	const struct samples *samples = &profile->samples;
	struct table_view view = {.name = "samples", .count = samples->count};
#define ARRAY(array, coding, limit) \
	add_column(&view, samples->array, sizeof *samples->array, sizeof *samples->array, coding, \
		   limit)
	ARRAY(time, CODING_DELTA, 0);
	ARRAY(weight, CODING_DELTA, 0);
	ARRAY(thread, CODING_REFERENCE, profile->threads.count);
	ARRAY(stack, CODING_REFERENCE, profile->stacks.count);
	ARRAY(event, CODING_PLAIN, profile->events.count);
	ARRAY(cpu, CODING_DELTA, 0);
	ARRAY(flags, CODING_PLAIN, 0);
	if (samples->counts || samples->data)
		ARRAY(counts, CODING_PLAIN, 0);
	struct data_address *row = samples->data;
	if (row)
		DELTA(offset), ROW_OF(module, modules);
	return view;
}

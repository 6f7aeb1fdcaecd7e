#include "ingest/jit/jit.h"

#include "base/cleanup.h"
#include "base/demangle.h"
#include "ingest/jit/listing.h"
#include "system/process.h"
#include "system/process_files.h"

#include <fcntl.h>

enum { MAX_ANCESTORS = 8 };

struct jit_location {
	uint64_t time;
	uint32_t id;
	const char *name; /* of the code that it was last named after */
};

struct jit {
	grefcount references;
	struct jit *parent;
	unsigned ancestor_count;
	int32_t pid;
	bool files_allowed, started, has_exited;
	uint64_t last_update;
	struct listing_owner owner;
	int mounts; /* keeps a container's /tmp in place for a file that is written at exit */
	struct listing listings[2]; /* jitdump, which knows more, then the perf map */
	VEC(struct jit_location) locations;
};

struct jit *jit_create(int32_t pid, uint64_t start_time, bool live, struct jit *parent)
{
	struct jit *jit = g_new(struct jit, 1);
	*jit = (struct jit){
		.pid = pid,
		.files_allowed = live || (parent && parent->files_allowed),
		.owner = {.root = -1, .user = geteuid(), .start_time = start_time, .live = live},
		.mounts = -1,
		.listings = {{.fd = -1, .is_jitdump = true}, {.fd = -1}},
	};
	g_ref_count_init(&jit->references);
	if (parent && parent->ancestor_count < MAX_ANCESTORS) {
		g_ref_count_inc(&parent->references);
		jit->parent = parent;
		jit->ancestor_count = parent->ancestor_count + 1;
	}
	return jit;
}

void jit_release(struct jit *jit)
{
	while (jit && g_ref_count_dec(&jit->references)) {
		struct jit *parent = jit->parent;
		close_if_open(&jit->owner.root);
		close_if_open(&jit->mounts);
		listing_deinit(&jit->listings[0]);
		listing_deinit(&jit->listings[1]);
		vec_deinit(&jit->locations);
		g_free(jit);
		jit = parent;
	}
}

void jit_allow_files(struct jit *jit, const char *jitdump_path)
{
	jit->files_allowed = true;
	if (jitdump_path && !jit->listings[0].path) {
		jit->listings[0].path = g_strdup(jitdump_path);
		jit->last_update = 0;
	}
}

/* A process that is gone is taken to have been this user's, outside any container. */
static void find_owner(struct jit *jit, const struct profile *profile)
{
	struct listing_owner *owner = &jit->owner;
	struct process_status status = {.namespace_pid = jit->pid, .user = owner->user};
	if (owner->live && !jit->has_exited) {
		kiln_error_free(process_status(jit->pid, &status));
		owner->user = status.user; /* it changes when a server drops its privileges */
	}
	if (jit->started)
		return;
	jit->started = true;
	if (owner->live) {
		jit->mounts = process_mounts_open(jit->pid);
		owner->root = process_root_open(jit->pid);
	}
	if (owner->root < 0) {
		owner->root = open("/", O_PATH | O_CLOEXEC);
		status.namespace_pid = jit->pid;
	}
	jit->listings[1].path = g_strdup_printf("/tmp/perf-%d.map", status.namespace_pid);
	if (owner->live)
		owner->realtime_offset = (g_get_real_time() - g_get_monotonic_time()) * 1000;
	else if (profile->info.start_realtime)
		owner->realtime_offset =
			(int64_t)(profile->info.start_realtime - profile->info.start_time);
}

static void update(struct jit *jit, const struct profile *profile, bool is_last)
{
	if (!jit->files_allowed || (jit->started && jit->owner.root < 0))
		return;
	if (!jit->started || (jit->listings[0].fd < 0 && jit->listings[1].fd < 0))
		find_owner(jit, profile);
	jit->last_update = jit->owner.live ? (uint64_t)g_get_monotonic_time() * 1000 : UINT64_MAX;
	for (size_t i = 0; i < G_N_ELEMENTS(jit->listings); i++)
		listing_update(&jit->listings[i], &jit->owner, jit->last_update,
			       is_last || !jit->owner.live);
}

bool jit_advance(struct jit *jit, const struct profile *profile, uint64_t time)
{
	if (time >= jit->last_update)
		update(jit, profile, false);
	bool changed = false;
	for (size_t i = 0; i < G_N_ELEMENTS(jit->listings); i++) {
		struct listing *listing = &jit->listings[i];
		while (listing->current_count < listing->table.codes.count &&
		       listing->table.codes.items[listing->current_count].time <= time) {
			listing->current_count++;
			changed = true;
		}
	}
	return changed;
}

/* `*number` tells it from other code at the address. */
static const struct jit_code *find_own(struct jit *jit, uint64_t address, uint64_t time,
				       uint32_t *number)
{
	for (uint32_t i = 0; i < G_N_ELEMENTS(jit->listings); i++) {
		struct jit_table *table = &jit->listings[i].table;
		const struct jit_code *code = jit_table_find(table, address, time);
		if (code) {
			*number = 1 + 2 * (uint32_t)(code - table->codes.items) + i;
			return code;
		}
	}
	return NULL;
}

static const struct jit_code *find_code(struct jit *jit, uint64_t address, uint64_t time)
{
	for (uint32_t number; jit; time = jit->owner.start_time, jit = jit->parent) {
		const struct jit_code *code = find_own(jit, address, time, &number);
		if (code)
			return code;
	}
	return NULL;
}

uint32_t jit_intern_location(struct jit *jit, struct profile *profile, uint32_t module,
			     uint64_t address, uint64_t time)
{
	struct location location = {address, module};
	find_own(jit, address, time, &location.variant);
	size_t count = profile->locations.count;
	uint32_t id = profile_intern_location(profile, location);
	if (id == count)
		vec_push(&jit->locations, (struct jit_location){time, id});
	return id;
}

static void name_location(struct profile *profile, uint32_t id, const struct jit_code *code)
{
	const struct location *location = &profile->locations.items[id];
	const struct jit_line *line = jit_code_line(code, location->offset);
	struct function function = {.module = location->module};
	function.name = profile_intern_string(profile, code->name);
	if (symbol_is_mangled(code->name)) {
		g_autoptr(GString) name = g_string_new(NULL);
		demangle_function(name, NULL, code->name);
		function.linkage_name = function.name;
		function.name = profile_intern_string(profile, name->str);
	}
	struct frame frame = {0};
	if (code->line_count) {
		function.file = profile_intern_string(profile, code->lines[0].file);
		frame.file = line ? profile_intern_string(profile, line->file) : function.file;
		frame.line = line ? line->line : 0;
	}
	frame.function = profile_intern_function(profile, function);
	profile->symbols.items[id] = (struct location_symbol){
		profile_intern_frame(profile, frame), (uint32_t)(location->offset - code->start)};
}

static void set_status(const struct jit *jit, struct profile *profile, enum symbol_status status,
		       const char *remedy)
{
	const struct listing *dump = &jit->listings[0], *map = &jit->listings[1];
	const struct listing *used = dump->table.codes.count || dump->refused ? dump : map;
	g_autofree char *refusal = NULL;
	if (status == SYMBOLS_NO_FILE && used->refused) {
		status = SYMBOLS_RESTRICTED;
		remedy = refusal = g_strdup_printf("%s was not used, as it does not belong to user "
						   "%u; have the program write it itself",
						   used->path, jit->owner.user);
	}
	bool named = status >= SYMBOLS_NAMES;
	uint32_t source = profile_intern_string(
		profile, named && used->table.codes.count ? used->path : NULL);
	struct module *module =
		&profile->modules
			 .items[profile->locations.items[jit->locations.items[0].id].module];
	module->symbol_status = status;
	module->symbol_source = source;
	module->symbol_remedy = profile_intern_string(profile, named ? NULL : remedy);
}

void jit_name_locations(struct jit *jit, struct profile *profile, const char *remedy,
			bool has_exited)
{
	jit->has_exited |= has_exited;
	bool has_children = !g_ref_count_compare(&jit->references, 1);
	if (jit->locations.count || (has_exited && has_children))
		update(jit, profile, has_exited);
	for (struct jit *parent = jit->parent; parent && jit->locations.count;
	     parent = parent->parent)
		update(parent, profile, false);
	enum symbol_status status = SYMBOLS_NO_FILE;
	vec_for_each (location, &jit->locations) {
		const struct jit_code *code = find_code(
			jit, profile->locations.items[location->id].offset, location->time);
		if (!code)
			continue;
		if (code->name != location->name)
			name_location(profile, location->id, code);
		location->name = code->name;
		status = MAX(status, code->line_count ? SYMBOLS_LINES : SYMBOLS_NAMES);
	}
	if (jit->locations.count)
		set_status(jit, profile, status, remedy);
	if (has_exited && jit->started) {
		listing_close(&jit->listings[0]);
		listing_close(&jit->listings[1]);
		close_if_open(&jit->owner.root);
		close_if_open(&jit->mounts);
		jit->owner.root = jit->mounts = -1;
	}
}

void jit_forget_locations(struct jit *jit)
{
	vec_deinit(&jit->locations);
}

#include "symbolize/addresses.h"

#include "base/parallel.h"
#include "binary/resolve.h"
#include "binary/symbols.h"
#include "symbolize/split_functions.h"

enum { ADDRESSES_PER_JOB = 256 };

enum knowledge { NOTHING, PLACEHOLDER, NAME, LINE };

struct answer {
	uint32_t frame_count, offset;
};

/* Neighbours share units and functions, so each job takes a run of addresses. */
struct job {
	struct answer answers[ADDRESSES_PER_JOB];
	VEC(struct source_frame) frames;
};

struct batch {
	struct binary *binary;
	const struct location_address *wanted;
	size_t count;
	struct job *jobs;
};

static enum knowledge known_of(const struct profile *profile, uint32_t location)
{
	uint32_t id = profile->symbols.items[location].frame;
	const struct frame *frame = &profile->frames.items[id];
	if (!id)
		return NOTHING;
	if (profile->functions.items[frame->function].flags & FUNCTION_PLACEHOLDER)
		return PLACEHOLDER;
	return frame->file ? LINE : NAME;
}

bool location_needs_symbol(const struct profile *profile, uint32_t location, bool update)
{
	enum knowledge known = known_of(profile, location);
	/* A location that arrived with its names may have no real offset. */
	if (known != NOTHING && profile->locations.items[location].variant)
		return update && known < LINE && profile->locations.items[location].offset;
	return known == NOTHING || (update && known < LINE);
}

static void run_job(void *context, size_t index)
{
	const struct batch *batch = context;
	struct job *job = &batch->jobs[index];
	struct resolution resolution = {0};
	size_t first = index * ADDRESSES_PER_JOB;
	for (size_t i = 0; i < MIN(batch->count - first, ADDRESSES_PER_JOB); i++) {
		uint64_t address = batch->wanted[first + i].address;
		resolve_address(batch->binary, address, &resolution);
		if (!resolution.frames.count || !vec_last(&resolution.frames)->function)
			continue;
		join_split_functions(batch->binary, address, &resolution);
		job->answers[i] = (struct answer){(uint32_t)resolution.frames.count,
						  (uint32_t)(address - resolution.start)};
		vec_for_each (frame, &resolution.frames)
			vec_push(&job->frames, *frame);
	}
	vec_deinit(&resolution.frames);
}

/* Turns the binary's functions and strings into the profile's, each once. */
struct interner {
	struct profile *profile;
	uint32_t module;
	struct id_map functions, files;
};

static uint32_t intern_file(struct interner *interner, const char *path)
{
	if (!path)
		return 0;
	uint64_t *id = id_map_at(&interner->files, (uintptr_t)path);
	if (!*id)
		*id = profile_intern_string(interner->profile, path);
	return (uint32_t)*id;
}

static uint32_t intern_function(struct interner *interner, const struct source_function *source)
{
	struct profile *profile = interner->profile;
	uint64_t *id = id_map_at(&interner->functions, (uintptr_t)source);
	if (*id)
		return (uint32_t)*id;
	/* The binary may have been found under another name than the module's. */
	const char *module = profile_string(profile, profile->modules.items[interner->module].name);
	g_autofree char *renamed =
		source->placeholder ? g_strconcat(module, strrchr(source->name, '+'), NULL) : NULL;
	struct function function = {
		.module = interner->module,
		.name = profile_intern_string(profile, renamed ? renamed : source->name),
		.scope = profile_intern_string(profile, source->scope),
		.flags = source->placeholder ? FUNCTION_PLACEHOLDER : 0,
	};
	*id = profile_intern_function(profile, function);
	struct function *row = &profile->functions.items[*id];
	if (!row->linkage_name && !source->placeholder)
		row->linkage_name = profile_intern_string(profile, source->linkage_name);
	if (!row->file) {
		row->file = intern_file(interner, source->file);
		row->line = source->line;
	}
	return (uint32_t)*id;
}

static uint32_t intern_frames(struct interner *interner, const struct source_frame *frames,
			      size_t count)
{
	uint32_t id = 0;
	while (count--) {
		struct frame frame = {id, intern_function(interner, frames[count].function)};
		frame.file = intern_file(interner, frames[count].file);
		frame.line = frames[count].line;
		id = profile_intern_frame(interner->profile, frame);
	}
	return id;
}

static enum knowledge knowledge_in(const struct source_frame *frames, size_t count)
{
	if (!count)
		return NOTHING;
	return frames->function->placeholder ? PLACEHOLDER : frames->file ? LINE : NAME;
}

static void raise_status(struct profile *profile, struct module *module, struct binary *binary,
			 const size_t tally[LINE + 1])
{
	struct binary *source = tally[LINE] ? binary_dwarf_file(binary) : symbols_source(binary);
	enum symbol_status status = SYMBOLS_NAMES;
	/* The names that a stripped file exports may be all that this profile needs. */
	if (tally[LINE])
		status = SYMBOLS_LINES;
	else if (!source && module->kind != MODULE_VDSO && (tally[NOTHING] || tally[PLACEHOLDER]))
		status = SYMBOLS_STRIPPED;
	if (status < module->symbol_status && status != SYMBOLS_STRIPPED)
		return;
	module->symbol_status = status;
	module->symbol_remedy = 0;
	module->symbol_source =
		profile_intern_string(profile, binary_header(source ? source : binary)->path);
}

static size_t store_answers(struct profile *profile, const struct batch *batch)
{
	struct interner interner = {profile,
				    profile->locations.items[batch->wanted->location].module};
	struct module *module = &profile->modules.items[interner.module];
	size_t changed = 0, tally[LINE + 1] = {0};
	for (size_t i = 0, used = 0; i < batch->count; i++) {
		const struct job *job = &batch->jobs[i / ADDRESSES_PER_JOB];
		struct answer answer = job->answers[i % ADDRESSES_PER_JOB];
		used = i % ADDRESSES_PER_JOB ? used : 0;
		const struct source_frame *frames =
			answer.frame_count ? job->frames.items + used : NULL;
		used += answer.frame_count;
		uint32_t location = batch->wanted[i].location;
		enum knowledge known = known_of(profile, location),
			       found = knowledge_in(frames, answer.frame_count);
		/* The vDSO's helpers are best shown as one row, under its name. */
		if (found == PLACEHOLDER && module->kind == MODULE_VDSO)
			found = NOTHING;
		tally[MAX(found, MIN(known, NAME))]++;
		if (!found || found < known || (found == known && found != PLACEHOLDER))
			continue;
		struct location_symbol *symbol = &profile->symbols.items[location];
		uint32_t frame = intern_frames(&interner, frames, answer.frame_count);
		changed += frame != symbol->frame;
		*symbol = (struct location_symbol){frame, answer.offset};
	}
	raise_status(profile, module, batch->binary, tally);
	id_map_deinit(&interner.functions);
	id_map_deinit(&interner.files);
	return changed;
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct location_address *)a)->address,
		       ((const struct location_address *)b)->address);
}

size_t symbolize_addresses(struct profile *profile, struct binary *binary,
			   struct location_address *wanted, size_t count)
{
	if (!count)
		return 0;
	qsort(wanted, count, sizeof *wanted, by_address);
	size_t job_count = (count + ADDRESSES_PER_JOB - 1) / ADDRESSES_PER_JOB, changed = 0;
	struct batch batch = {binary, wanted, count, g_new0(struct job, job_count)};
	resolve_prepare(binary);
	parallel_for(job_count, run_job, &batch);
	struct module *module =
		&profile->modules.items[profile->locations.items[wanted->location].module];
	if (binary_is_intact(binary))
		changed = store_answers(profile, &batch);
	else
		module->symbol_status = MAX(module->symbol_status, SYMBOLS_WRONG_FILE);
	for (size_t i = 0; i < job_count; i++)
		vec_deinit(&batch.jobs[i].frames);
	g_free(batch.jobs);
	return changed;
}

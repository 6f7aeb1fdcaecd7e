#include "analysis/pieces.h"

#include "base/cleanup.h"

struct place {
	const struct piece *piece;
	uint32_t head;	 /* the position of its recording's first piece */
	uint32_t labels; /* in a head: those of the recording's first process */
	uint64_t offset; /* from the start of the recording */
};

struct joiner {
	const struct pieces *pieces;
	struct profile *profile;
	struct profile old;	       /* its processes, threads and mappings only */
	uint32_t *processes, *threads; /* the new id of each old row */
	struct id_map latest;	       /* by head and pid: the last old process */
};

static int compare_places(const void *a, const void *b)
{
	const struct piece *x = ((const struct place *)a)->piece;
	const struct piece *y = ((const struct place *)b)->piece;
	return COMPARE(x->host, y->host) ?: COMPARE(x->start_time, y->start_time) ?:
	       COMPARE(x->end_time, y->end_time) ?: COMPARE(x, y);
}

/* Returns whether any piece continues another. */
static bool find_sequences(struct place *places, size_t count)
{
	CLEANUP(id_map_deinit) struct id_map by_end = {0};
	bool is_found = false;
	qsort(places, count, sizeof *places, compare_places);
	for (uint32_t i = 0; i < count; i++) {
		const struct piece *piece = places[i].piece;
		uint64_t *before = id_map_find(&by_end, piece->start_time);
		places[i].head = i;
		if (before && places[*before].piece->host == piece->host) {
			places[i].head = places[*before].head;
			is_found = true;
		}
		places[i].offset = piece->start_time - places[places[i].head].piece->start_time;
		if (piece->host && piece->end_time)
			*id_map_at(&by_end, piece->end_time) = i;
	}
	return is_found;
}

/* A renewed recording does not know when a process started that was there before it. */
static bool continues(const struct joiner *joiner, const struct piece *piece, uint32_t id,
		      uint32_t earlier)
{
	const struct process *all = joiner->old.processes.items;
	const uint64_t *starts = joiner->pieces->process_starts.items;
	bool is_other_piece = earlier < piece->processes.first || earlier >= piece->processes.end;
	return earlier && is_other_piece && all[id].labels == all[earlier].labels &&
	       starts[id] <= piece->start_time &&
	       (starts[id] == starts[earlier] || all[id].name == all[earlier].name);
}

static void join_processes(struct joiner *joiner, const struct place *place, struct place *head,
			   uint64_t shift)
{
	const struct piece *piece = place->piece;
	for (uint32_t i = piece->processes.first; i < piece->processes.end; i++) {
		struct process *process = &joiner->old.processes.items[i];
		head->labels = head->labels ?: process->labels;
		if (!piece->has_chosen_labels)
			process->labels = head->labels;
		process->start_time += shift;
		process->forked_from = joiner->processes[process->forked_from];
		uint64_t *latest = id_map_at(&joiner->latest,
					     (uint64_t)place->head << 32 | (uint32_t)process->pid);
		joiner->processes[i] = continues(joiner, piece, i, *latest)
					       ? joiner->processes[*latest]
					       : profile_add_process(joiner->profile, *process);
		*latest = i;
	}
}

static void move_rows(struct joiner *joiner, const struct piece *piece, uint64_t shift)
{
	struct profile *profile = joiner->profile;
	for (size_t i = piece->threads.first; i < piece->threads.end; i++) {
		struct thread thread = joiner->old.threads.items[i];
		thread.process = joiner->processes[thread.process];
		joiner->threads[i] = profile_intern_thread(profile, thread);
	}
	for (size_t i = piece->mappings.first; i < piece->mappings.end; i++) {
		struct mapping mapping = joiner->old.mappings.items[i];
		mapping.process = joiner->processes[mapping.process];
		mapping.time += shift;
		profile_add_mapping(profile, mapping);
	}
	for (size_t i = piece->samples.first; i < piece->samples.end; i++) {
		profile->samples.time[i] += shift;
		profile->samples.thread[i] = joiner->threads[profile->samples.thread[i]];
	}
}

static void take_tasks(struct joiner *joiner)
{
	struct profile *profile = joiner->profile, *old = &joiner->old;
	old->processes = profile->processes;
	old->threads = profile->threads;
	old->mappings = profile->mappings;
	profile->processes = (typeof(profile->processes)){0};
	profile->threads = (typeof(profile->threads)){0};
	profile->mappings = (typeof(profile->mappings)){0};
	intern_index_deinit(&profile->index.threads);
	profile->index.threads = (struct intern_index){0};
	vec_push(&profile->processes, old->processes.items[0]);
	vec_push(&profile->threads, old->threads.items[0]);
}

void pieces_join(const struct pieces *pieces, struct profile *profile)
{
	size_t count = pieces->inputs.count;
	g_autofree struct place *places = g_new0(struct place, count);
	for (size_t i = 0; i < count; i++)
		places[i].piece = &pieces->inputs.items[i];
	if (count < 2 || !find_sequences(places, count))
		return;
	/* The profile has the clock of its first input, which need not be a first piece. */
	uint64_t lead = 0;
	array_for_each (place, places, count)
		if (place->piece == pieces->inputs.items)
			lead = place->offset;
	struct profile_info *info = &profile->info;
	info->end_time = info->start_time -= lead;
	info->start_realtime -= lead;

	g_autofree uint32_t *processes = g_new0(uint32_t, profile->processes.count);
	g_autofree uint32_t *threads = g_new0(uint32_t, profile->threads.count);
	struct joiner joiner = {pieces, profile, .processes = processes, .threads = threads};
	take_tasks(&joiner);
	array_for_each (place, places, count) {
		const struct piece *piece = place->piece;
		join_processes(&joiner, place, &places[place->head], place->offset - lead);
		move_rows(&joiner, piece, place->offset - lead);
		uint64_t duration = MAX(piece->end_time, piece->start_time) - piece->start_time;
		info->end_time = MAX(info->end_time, info->start_time + place->offset + duration);
	}
	vec_deinit(&joiner.old.processes);
	vec_deinit(&joiner.old.threads);
	vec_deinit(&joiner.old.mappings);
	id_map_deinit(&joiner.latest);
}

void pieces_deinit(struct pieces *pieces)
{
	vec_deinit(&pieces->inputs);
	vec_deinit(&pieces->process_starts);
}

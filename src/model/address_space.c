#include "model/address_space.h"

/* Sorted from the highest address down: mmap hands out addresses that way, so most inserts append.
 */
struct mapping_set {
	VEC(struct mapping) mappings;
	gatomicrefcount references;
};

/* How many mappings end after `address`. They come first. */
static size_t count_above(const struct mapping_set *set, uint64_t address)
{
	size_t low = 0, high = set ? set->mappings.count : 0;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (set->mappings.items[middle].end > address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct mapping_set *own_set(struct address_space *space)
{
	struct mapping_set *shared = space->set;
	if (shared && g_atomic_ref_count_compare(&shared->references, 1))
		return shared;
	struct mapping_set *set = g_new0(struct mapping_set, 1);
	g_atomic_ref_count_init(&set->references);
	if (shared) {
		set->mappings.count = set->mappings.capacity = shared->mappings.count;
		set->mappings.items = g_memdup2(shared->mappings.items,
						shared->mappings.count * sizeof(struct mapping));
	}
	address_space_deinit(space);
	space->set = set;
	return set;
}

static void replace_range(struct address_space *space, uint64_t start, uint64_t end,
			  const struct mapping *replacement)
{
	if (start >= end)
		return;
	struct mapping pieces[3], middle = replacement ? *replacement : (struct mapping){0};
	struct mapping_set *set = own_set(space);
	vec_reserve(&set->mappings, 2);
	struct mapping *items = set->mappings.items;
	size_t past = count_above(set, start), first = past, count = 0;
	while (first > 0 && items[first - 1].start < end)
		first--;

	if (first < past && items[first].end > end) {
		pieces[count] = items[first];
		pieces[count].file_offset += end - pieces[count].start;
		pieces[count++].start = end;
	}
	if (replacement)
		pieces[count++] = middle;
	if (first < past && items[past - 1].start < start) {
		pieces[count] = items[past - 1];
		pieces[count++].end = start;
	}
	memmove(items + first + count, items + past, (set->mappings.count - past) * sizeof *items);
	memcpy(items + first, pieces, count * sizeof *items);
	set->mappings.count += count - (past - first);
}

void address_space_insert(struct address_space *space, const struct mapping *mapping)
{
	replace_range(space, mapping->start, mapping->end, mapping);
}

void address_space_remove(struct address_space *space, uint64_t start, uint64_t end)
{
	replace_range(space, start, end, NULL);
}

struct address_space address_space_clone(const struct address_space *space)
{
	if (space->set)
		g_atomic_ref_count_inc(&space->set->references);
	return *space;
}

void address_space_deinit(struct address_space *space)
{
	if (space->set && g_atomic_ref_count_dec(&space->set->references)) {
		vec_deinit(&space->set->mappings);
		g_free(space->set);
	}
	space->set = NULL;
}

const struct mapping *address_space_next(const struct address_space *space, uint64_t address)
{
	size_t above = count_above(space->set, address);
	return above ? &space->set->mappings.items[above - 1] : NULL;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	const struct mapping *mapping = address_space_next(space, address);
	return mapping && mapping->start <= address ? mapping : NULL;
}

const struct mapping *address_space_find_name(const struct address_space *space,
					      const struct profile *profile, const char *name)
{
	for (size_t i = count_above(space->set, 0); i-- > 0;) {
		const struct mapping *mapping = &space->set->mappings.items[i];
		const struct module *module = &profile->modules.items[mapping->module];
		if (strcmp(profile_string(profile, module->path), name) == 0 ||
		    strcmp(profile_string(profile, module->name), name) == 0)
			return mapping;
	}
	return NULL;
}

struct address_space address_space_of(const struct profile *profile, uint32_t process,
				      uint64_t time)
{
	/* An ancestor's mappings count up to the fork that led here. */
	struct id_map deadlines = {0};
	while (process) {
		*id_map_at(&deadlines, process) = time;
		time = MIN(time, profile->processes.items[process].start_time);
		process = profile->processes.items[process].forked_from;
	}
	struct address_space space = {0};
	vec_for_each (mapping, &profile->mappings) {
		const uint64_t *deadline = id_map_find(&deadlines, mapping->process);
		if (deadline && mapping->time <= *deadline)
			address_space_insert(&space, mapping);
	}
	id_map_deinit(&deadlines);
	return space;
}

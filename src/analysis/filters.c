#include "analysis/filters.h"

#include <fnmatch.h>

/* A comma-separated list. The whole is an item too, as a name may hold a comma. */
static char **split_list(const char *list)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) items = g_strsplit(list, ",", -1);
	g_strv_builder_add(builder, list);
	for (char **item = items; *item; item++)
		g_strv_builder_add(builder, g_strstrip(*item));
	return g_strv_builder_end(builder);
}

static bool name_matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 ||
	       (strpbrk(pattern, "*?") && fnmatch(pattern, name, FNM_NOESCAPE) == 0);
}

static bool id_matches(const char *pattern, int32_t id)
{
	guint64 number;
	return g_ascii_isdigit(*pattern) &&
	       g_ascii_string_to_unsigned(pattern, 10, 0, INT32_MAX, &number, NULL) &&
	       (int32_t)number == id;
}

/* A filter on one property of a thread. */
struct thread_filter {
	const char *what, *sort_key;
	bool (*matches)(const struct profile *, const struct thread *, const char *pattern);
};

static bool thread_matches(const struct profile *profile, const struct thread *thread,
			   const char *pattern)
{
	return id_matches(pattern, thread->tid) ||
	       name_matches(pattern, profile_string(profile, thread->name));
}

static bool process_matches(const struct profile *profile, const struct thread *thread,
			    const char *pattern)
{
	const struct process *process = &profile->processes.items[thread->process];
	return id_matches(pattern, process->pid) ||
	       name_matches(pattern, profile_string(profile, process->name));
}

/* The pattern is whole parts of the path: its first ones, if it starts with a slash. */
static bool cgroup_matches(const struct profile *profile, const struct thread *thread,
			   const char *pattern)
{
	const char *path = profile_string(profile, thread->cgroup);
	if (g_str_has_prefix(pattern, "/sys/fs/cgroup/"))
		pattern += strlen("/sys/fs/cgroup");
	g_autofree char *parts = g_strconcat("/", path + (*path == '/'), "/", NULL);
	g_autofree char *wanted = g_strconcat(*pattern == '/' ? "" : "/", pattern,
					      g_str_has_suffix(pattern, "/") ? "" : "/", NULL);
	g_autofree char *wildcard = g_strconcat(*pattern == '/' ? "" : "*", wanted, "*", NULL);
	return *path && ((*pattern == '/' ? g_str_has_prefix(parts, wanted)
					  : strstr(parts, wanted) != NULL) ||
			 (strpbrk(pattern, "*?") && name_matches(wildcard, parts)));
}

const char *thread_label(const struct profile *profile, const struct thread *thread,
			 const char *key)
{
	uint32_t lists[] = {thread->labels, profile->processes.items[thread->process].labels};
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		for (uint32_t id = lists[i]; id; id = profile->labels.items[id].next)
			if (!strcmp(profile_string(profile, profile->labels.items[id].key), key))
				return profile_string(profile, profile->labels.items[id].value);
	return NULL;
}

/* The pattern is KEY=VALUE. */
static bool label_matches(const struct profile *profile, const struct thread *thread,
			  const char *pattern)
{
	size_t key_size = strcspn(pattern, "=");
	g_autofree char *key = g_strndup(pattern, key_size);
	const char *value = thread_label(profile, thread, key);
	return value && name_matches(pattern + key_size + 1, value);
}

static struct kiln_error *narrow(const struct profile *profile, const struct thread_filter *filter,
				 char **patterns, bool **threads)
{
	if (!*threads)
		*threads = memset(g_new(bool, profile->threads.count), 1, profile->threads.count);
	bool found = false;
	for (size_t i = 0; i < profile->threads.count; i++) {
		bool matches = false;
		for (char **pattern = patterns; *pattern && !matches; pattern++)
			matches = filter->matches(profile, &profile->threads.items[i], *pattern);
		(*threads)[i] &= matches;
		found |= matches;
	}
	if (found)
		return NULL;
	return error_new(KILN_ERROR_NOT_FOUND,
			 "no %s matches '%s'; `kiln report --sort %s` lists them", filter->what,
			 patterns[0], filter->sort_key);
}

static struct kiln_error *narrow_by_labels(const struct profile *profile, const char *list,
					   bool **threads)
{
	static const struct thread_filter filter = {"label", "label", label_matches};
	g_auto(GStrv) items = g_strsplit(list, ",", -1);
	for (char **item = items; *item; item++)
		if (!strchr(*item, '='))
			return error_new(KILN_ERROR_USAGE, "a label is KEY=VALUE, not '%s'", *item);
	for (char **item = items; *item; item++) {
		g_autoptr(GPtrArray) same_key = g_ptr_array_new();
		for (char **other = items; *other; other++)
			if (strncmp(*other, *item, strcspn(*item, "=") + 1) == 0)
				g_ptr_array_add(same_key, *other);
		g_ptr_array_add(same_key, NULL);
		TRY(narrow(profile, &filter, (char **)same_key->pdata, threads));
	}
	return NULL;
}

struct kiln_error *filter_threads(const struct profile *profile, const struct query *query,
				  bool **threads)
{
	static const struct thread_filter filters[] = {{"thread", "thread", thread_matches},
						       {"process", "process", process_matches},
						       {"cgroup", "cgroup", cgroup_matches}};
	const char *lists[] = {query->threads, query->processes, query->cgroups};
	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
		g_auto(GStrv) patterns = lists[i] ? split_list(lists[i]) : NULL;
		if (patterns)
			TRY(narrow(profile, &filters[i], patterns, threads));
	}
	return query->labels ? narrow_by_labels(profile, query->labels, threads) : NULL;
}

enum { FOCUSED = 1, IGNORED = 2 };

/* Sets `mark` on each function whose name matches. */
static struct kiln_error *mark_functions(const struct profile *profile, const char *pattern,
					 uint8_t mark, uint8_t *marks)
{
	if (!pattern)
		return NULL;
	/* Names are bytes, and need not be UTF-8. */
	g_autoptr(GError) error = NULL;
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, &error);
	for (size_t i = 1; !error && i < profile->functions.count; i++) {
		const char *name = profile_string(profile, profile->functions.items[i].name);
		/* A name that is pasted whole, such as "operator[]", finds itself. */
		if (g_regex_match_full(regex, name, -1, 0, 0, NULL, &error) ||
		    strcmp(name, pattern) == 0)
			marks[i] |= mark;
	}
	return error ? error_new(KILN_ERROR_USAGE, "%s", error->message) : NULL;
}

static struct kiln_error *narrow_by_module(const struct profile *profile, const char *list,
					   bool *stacks)
{
	g_auto(GStrv) patterns = split_list(list);
	g_autofree bool *modules = g_new0(bool, profile->modules.count);
	bool found = false;
	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct module *module = &profile->modules.items[i];
		for (char **pattern = patterns; *pattern; pattern++)
			modules[i] |=
				name_matches(*pattern, profile_string(profile, module->name)) ||
				name_matches(*pattern, profile_string(profile, module->path));
		found |= modules[i];
	}
	for (size_t i = 0; i < profile->stacks.count; i++)
		stacks[i] &=
			modules[profile->locations.items[profile->stacks.items[i].location].module];
	return found ? NULL
		     : error_new(KILN_ERROR_NOT_FOUND,
				 "no module matches '%s'; `kiln report --sort module` lists them",
				 list);
}

struct kiln_error *filter_stacks(const struct profile *profile, const struct query *query,
				 bool **stacks)
{
	if (!query->focus && !query->ignore && !query->modules)
		return NULL;
	g_autofree uint8_t *functions = g_new0(uint8_t, profile->functions.count);
	TRY(mark_functions(profile, query->focus, FOCUSED, functions));
	TRY(mark_functions(profile, query->ignore, IGNORED, functions));
	g_autofree uint8_t *frames = g_new0(uint8_t, profile->frames.count);
	for (size_t i = 1; i < profile->frames.count; i++) {
		const struct frame *frame = &profile->frames.items[i];
		frames[i] = frames[frame->caller] | functions[frame->function];
	}
	g_autofree uint8_t *marks = g_new0(uint8_t, profile->stacks.count);
	*stacks = g_new(bool, profile->stacks.count);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		/* The empty stack shows as "[unknown]", but is no frame of those that it starts. */
		marks[i] = (stack->parent ? marks[stack->parent] : 0) |
			   frames[profile->symbols.items[stack->location].frame];
		(*stacks)[i] = marks[i] == (query->focus ? FOCUSED : 0);
	}
	return query->modules ? narrow_by_module(profile, query->modules, *stacks) : NULL;
}

struct kiln_error *filter_cpus(const struct profile *profile, const struct query *query,
			       bool **cpus)
{
	if (!query->cpus)
		return NULL;
	*cpus = g_new0(bool, CPU_UNKNOWN + 1);
	g_auto(GStrv) items = g_strsplit(query->cpus, ",", -1);
	for (char **item = items; *item; item++) {
		g_auto(GStrv) ends = g_strsplit(*item, "-", 2);
		guint64 first, last;
		if (!ends[0] ||
		    !g_ascii_string_to_unsigned(ends[0], 10, 0, CPU_UNKNOWN - 1, &first, NULL) ||
		    !g_ascii_string_to_unsigned(ends[1] ?: ends[0], 10, first, CPU_UNKNOWN - 1,
						&last, NULL))
			return error_new(KILN_ERROR_USAGE,
					 "'%s' is not a list of CPUs such as 0,2-3", query->cpus);
		memset(*cpus + first, 1, last - first + 1);
	}
	for (size_t i = 0; i < profile->samples.count; i++)
		if (profile->samples.cpu[i] != CPU_UNKNOWN)
			return NULL;
	return error_new(KILN_ERROR_NOT_FOUND, "the samples do not say which CPU they ran on");
}

#include "ingest/tasks.h"

#include "ingest/jit/jit.h"
#include "ingest/jit/runtimes.h"

/* A thread is sampled for a while after its exit record, as the kernel takes it apart. */
enum { EXIT_GRACE_NANOSECONDS = 1000000000, MAX_EXITED_THREADS = 4096 };

static void destroy_thread(void *pointer)
{
	struct task_thread *thread = pointer;
	thread->task->running_threads -= !thread->exited;
	g_free(thread->name);
	vec_deinit(&thread->last_stack);
	g_free(thread);
}

static void destroy_task(void *pointer)
{
	struct task *task = pointer;
	g_hash_table_destroy(task->threads);
	address_space_deinit(&task->space);
	address_space_deinit(&task->data_space);
	jit_release(task->jit);
	g_free(task->name);
	g_free(task);
}

void tasks_init(struct tasks *tasks, struct images *images, bool live)
{
	*tasks = (struct tasks){
		.images = images,
		.live = live,
		.by_pid = g_hash_table_new_full(NULL, NULL, NULL, destroy_task),
		.cgroups = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free),
	};
}

void tasks_deinit(struct tasks *tasks)
{
	g_hash_table_destroy(tasks->by_pid);
	g_hash_table_destroy(tasks->cgroups);
	g_queue_clear_full(&tasks->exited, g_free);
}

static void name_code(struct tasks *tasks, struct task *task, bool has_exited)
{
	if (task && task->jit)
		jit_name_locations(task->jit, tasks->images->profile,
				   task->jit_module ? runtime_remedy(tasks->images, &task->space)
						    : NULL,
				   has_exited);
}

void tasks_name_code(struct tasks *tasks)
{
	GHashTableIter each_task;
	void *task;
	g_hash_table_iter_init(&each_task, tasks->by_pid);
	while (g_hash_table_iter_next(&each_task, NULL, &task))
		name_code(tasks, task, false);
}

static void forget_data_space(struct task *task)
{
	address_space_deinit(&task->data_space);
	task->data_space_built = false;
}

void tasks_switch_profile(struct tasks *tasks)
{
	GHashTableIter each_task, each_thread;
	void *value;
	g_hash_table_iter_init(&each_task, tasks->by_pid);
	while (g_hash_table_iter_next(&each_task, NULL, &value)) {
		struct task *task = value;
		task->row = task->parent_row = task->jit_module = 0;
		task->version = tasks_draw_serial(tasks);
		task->is_past_start_up = false;
		if (task->jit)
			jit_forget_locations(task->jit);
		forget_data_space(task);
		g_hash_table_iter_init(&each_thread, task->threads);
		while (g_hash_table_iter_next(&each_thread, NULL, &value))
			((struct task_thread *)value)->row = 0;
	}
}

static struct task *find_task(const struct tasks *tasks, int32_t pid)
{
	return g_hash_table_lookup(tasks->by_pid, GINT_TO_POINTER(pid));
}

static struct task_thread *find_thread(const struct task *task, int32_t tid)
{
	return task ? g_hash_table_lookup(task->threads, GINT_TO_POINTER(tid)) : NULL;
}

/* Takes `name`, and replaces any thread with this tid. */
static struct task_thread *add_thread(struct tasks *tasks, struct task *task, int32_t tid,
				      char *name)
{
	struct task_thread *thread = g_new(struct task_thread, 1);
	*thread = (struct task_thread){task, tid, tasks_draw_serial(tasks), name};
	task->running_threads++;
	g_hash_table_insert(task->threads, GINT_TO_POINTER(tid), thread);
	return tasks->recent = thread;
}

/* Takes `name`, and replaces any process with this pid. The main thread keeps the task alive. */
static struct task *add_task(struct tasks *tasks, int32_t pid, char *name, uint64_t start_time)
{
	name_code(tasks, find_task(tasks, pid), true);
	struct task *task = g_new(struct task, 1);
	*task = (struct task){.pid = pid, .name = name, .start_time = start_time};
	task->version = task->code_version = task->serial = tasks_draw_serial(tasks);
	task->threads = g_hash_table_new_full(NULL, NULL, NULL, destroy_thread);
	g_hash_table_insert(tasks->by_pid, GINT_TO_POINTER(pid), task);
	add_thread(tasks, task, pid, g_strdup(name));
	return task;
}

struct task *tasks_process(struct tasks *tasks, int32_t pid)
{
	struct task *task = find_task(tasks, pid);
	return task ? task : add_task(tasks, pid, pid ? NULL : g_strdup("swapper"), 0);
}

struct task_thread *tasks_thread(struct tasks *tasks, const struct event *event)
{
	struct task_thread *thread = tasks->recent;
	if (thread && thread->tid == event->tid && thread->task->pid == event->pid)
		return thread;
	struct task *task = tasks_process(tasks, event->pid);
	thread = find_thread(task, event->tid);
	return tasks->recent = thread ? thread : add_thread(tasks, task, event->tid, NULL);
}

void tasks_fork(struct tasks *tasks, const struct event *event)
{
	struct task *parent =
		event->fork.parent_pid < 0 ? NULL : find_task(tasks, event->fork.parent_pid);
	struct task_thread *creator = find_thread(parent, event->fork.parent_tid);
	char *name = creator ? g_strdup(creator->name) : NULL;
	if (event->pid == event->fork.parent_pid || event->pid != event->tid) {
		add_thread(tasks, tasks_process(tasks, event->pid), event->tid, name);
		return;
	}
	struct task *task = add_task(tasks, event->pid, name, event->time);
	if (parent) {
		task->space = address_space_clone(&parent->space);
		task->parent_row = parent->row;
		if (parent->jit)
			task->jit = jit_create(task->pid, event->time, tasks->live, parent->jit);
	}
}

/* The other threads are gone, and the one that called exec has taken the main thread's tid. */
void tasks_exec(struct tasks *tasks, const struct event *event)
{
	add_task(tasks, event->pid, g_strdup(event->name), event->time)->came_from_exec = true;
}

static void reap(struct tasks *tasks, const struct exited_thread *exited)
{
	struct task *task = find_task(tasks, exited->pid);
	struct task_thread *thread = find_thread(task, exited->tid);
	if (!thread || thread->serial != exited->serial)
		return;
	tasks->recent = NULL;
	g_hash_table_remove(task->threads, GINT_TO_POINTER(exited->tid));
	if (g_hash_table_size(task->threads))
		return;
	name_code(tasks, task, true);
	g_hash_table_remove(tasks->by_pid, GINT_TO_POINTER(exited->pid));
}

void tasks_exit(struct tasks *tasks, const struct event *event)
{
	struct task_thread *thread = find_thread(find_task(tasks, event->pid), event->tid);
	if (thread && !thread->exited) {
		thread->exited = true;
		if (!--thread->task->running_threads)
			name_code(tasks, thread->task, true);
		struct exited_thread exited = {event->pid, event->tid, thread->serial, event->time};
		g_queue_push_tail(&tasks->exited, g_memdup2(&exited, sizeof exited));
	}
	for (struct exited_thread *oldest; (oldest = g_queue_peek_head(&tasks->exited));) {
		if (tasks->exited.length <= MAX_EXITED_THREADS &&
		    oldest->time + EXIT_GRACE_NANOSECONDS > event->time)
			break;
		reap(tasks, oldest);
		g_free(g_queue_pop_head(&tasks->exited));
	}
}

static void replace_name(char **name, const char *with)
{
	g_free(*name);
	*name = g_strdup(with);
}

void tasks_rename(struct tasks *tasks, const struct event *event)
{
	struct profile *profile = tasks->images->profile;
	struct task_thread *thread = tasks_thread(tasks, event);
	struct task *task = thread->task;
	/* Samples can come before the record of their thread's first name. */
	if (!thread->name && thread->row)
		profile->threads.items[thread->row].name =
			profile_intern_string(profile, event->name);
	else if (g_strcmp0(thread->name, event->name) != 0)
		thread->row = 0;
	replace_name(&thread->name, event->name);
	if (thread->tid != task->pid)
		return;
	replace_name(&task->name, event->name);
	if (task->row)
		profile->processes.items[task->row].name =
			profile_intern_string(profile, event->name);
}

void tasks_name_cgroup(struct tasks *tasks, uint64_t id, const char *path)
{
	g_hash_table_insert(tasks->cgroups, g_memdup2(&id, sizeof id), g_strdup(path));
}

uint32_t tasks_module(struct tasks *tasks, struct task *task, const struct mapping *mapping,
		      uint64_t *bias)
{
	struct images *images = tasks->images;
	struct mapped_image *image = images_of(images, mapping);
	*bias = 0;
	if (image->kind == MODULE_NONE)
		return images_module(images, image, false);
	if (image->kind == MODULE_JIT) {
		struct module module = {.instance = task->serial, .kind = MODULE_JIT};
		if (!task->jit_module) {
			module.path = profile_intern_string(images->profile, "[jit]");
			task->jit_module = profile_intern_module(images->profile, module);
		}
		return task->jit_module;
	}
	if (images_elf_bias(images, mapping, bias))
		return images_module(images, image, false);
	*bias = mapping->start - mapping->file_offset;
	return images_module(images, image, true);
}

static void publish_mapping(struct tasks *tasks, struct task *task, struct mapping mapping)
{
	if (is_kernel_address(mapping.start))
		return;
	mapping.module = tasks_module(tasks, task, &mapping, &mapping.bias);
	mapping.process = task->row;
	profile_add_mapping(tasks->images->profile, mapping);
}

static bool repeats(const struct mapping *old, const struct mapping *new, bool anonymous)
{
	return old->module == new->module && old->protection == new->protection &&
	       (anonymous || old->start - old->file_offset == new->start - new->file_offset);
}

static void prepare_jit(struct tasks *tasks, struct task *task, const struct map_event *map)
{
	if (!task->jit)
		task->jit = jit_create(task->pid, task->start_time, tasks->live, NULL);
	if (tasks->live || map->trust_path)
		jit_allow_files(task->jit, is_jitdump_path(map->path) ? map->path : NULL);
}

static uint32_t intern_image(struct tasks *tasks, const struct task *task, struct map_event map)
{
	if (!map.build_id.size && (tasks->live || map.trust_path) &&
	    g_strcmp0(map.path, "[vdso]") == 0)
		map.build_id =
			images_identify_vdso(tasks->images, &map, tasks->live ? task->pid : 0);
	return images_intern(tasks->images, &map, false);
}

void tasks_map(struct tasks *tasks, struct task *task, const struct event *event)
{
	const struct map_event *map = &event->map;
	struct mapping mapping = {
		.start = map->start,
		.end = map->start + MIN(map->size, UINT64_MAX - map->start),
		.file_offset = map->file_offset,
		.time = event->time,
		.process = task->serial,
		.protection = map->protection,
	};
	if (event->kind == EVENT_MAP && is_jitdump_path(map->path)) {
		prepare_jit(tasks, task, map);
		return;
	}
	const struct mapping *old = address_space_next(&task->space, mapping.start);
	bool overlaps = old && old->start < mapping.end, stays_generated = false;
	if (event->kind == EVENT_UNMAP) {
		address_space_remove(&task->space, mapping.start, mapping.end);
	} else {
		mapping.module = intern_image(tasks, task, *map);
		enum module_kind kind = images_of(tasks->images, &mapping)->kind;
		bool anonymous = kind == MODULE_JIT || kind == MODULE_NONE;
		if (kind == MODULE_JIT)
			prepare_jit(tasks, task, map);
		/* A JIT that flips protections reports the same range over and over. */
		if (overlaps && old->start <= mapping.start && old->end >= mapping.end &&
		    repeats(old, &mapping, anonymous))
			return;
		/* The kernel reports the whole of a range that has grown. */
		stays_generated = overlaps && kind == MODULE_JIT && repeats(old, &mapping, true) &&
				  old->end - old->start < map->size;
		if (anonymous)
			mapping.file_offset = 0;
		address_space_insert(&task->space, &mapping);
		if (task->row)
			publish_mapping(tasks, task, mapping);
	}
	if (overlaps || task->has_cached_gaps)
		task->version = tasks_draw_serial(tasks);
	if (overlaps && !stays_generated)
		task->code_version = tasks_draw_serial(tasks);
	task->has_cached_gaps = false;
	forget_data_space(task);
}

static int compare_times(const void *a, const void *b)
{
	const struct mapping *left = a, *right = b;
	return left->time != right->time ? COMPARE(left->time, right->time)
					 : COMPARE(left->start, right->start);
}

static uint32_t intern_name(struct profile *profile, const char *name, int32_t id)
{
	char unknown[16];
	g_snprintf(unknown, sizeof unknown, ":%d", id);
	return profile_intern_string(profile, name ? name : unknown);
}

static void publish_task(struct tasks *tasks, struct task *task)
{
	struct profile *profile = tasks->images->profile;
	task->row = profile_add_process(profile,
					(struct process){
						.pid = task->pid,
						.name = intern_name(profile, task->name, task->pid),
						.forked_from = task->parent_row,
						.start_time = task->start_time,
					});
	VEC(struct mapping) mappings = {0};
	for (const struct mapping *mapping = address_space_next(&task->space, 0); mapping;
	     mapping = address_space_next(&task->space, mapping->end))
		if (!task->parent_row || mapping->process == task->serial)
			vec_push(&mappings, *mapping);
	vec_sort(&mappings, compare_times);
	vec_for_each (mapping, &mappings)
		publish_mapping(tasks, task, *mapping);
	vec_deinit(&mappings);
}

uint32_t tasks_thread_row(struct tasks *tasks, struct task_thread *thread, uint64_t cgroup)
{
	if (G_LIKELY(thread->row && thread->row_cgroup == cgroup))
		return thread->row;
	struct profile *profile = tasks->images->profile;
	if (!thread->task->row)
		publish_task(tasks, thread->task);
	struct thread row = {.process = thread->task->row, .tid = thread->tid};
	row.name = intern_name(profile, thread->name, thread->tid);
	row.cgroup = profile_intern_string(profile, g_hash_table_lookup(tasks->cgroups, &cgroup));
	thread->row_cgroup = cgroup;
	return thread->row = profile_intern_thread(profile, row);
}

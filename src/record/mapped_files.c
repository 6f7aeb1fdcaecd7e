#include "record/mapped_files.h"

#include "base/cleanup.h"
#include "base/intern.h"
#include "record/thread.h"
#include "system/process_files.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Microseconds to wait for a file on a file system that does not answer. */
enum { PATIENCE = 5 * G_USEC_PER_SEC };

/* How many forks may wait for the thread before it is woken for them alone. */
enum { FORK_BACKLOG = 512 };

/* Files with one build ID differ if one is stripped, so the store gets to choose from a few. */
enum { MOST_COPIES = 4 };

struct request {
	uint64_t ticket; /* 0 for a fork, which has only `file.pid` and `parent` */
	pid_t parent;
	struct mapped_file file;
	char path[];
};

/* A file that the kernel gave no build ID for. The key ends before `build_id`. */
struct known_file {
	uint64_t device, inode, size;
	struct timespec changed;
	struct build_id build_id;
};

/* The key ends before `paths`. */
struct adopted_file {
	struct build_id build_id;
	uint32_t paths[MOST_COPIES]; /* hashes */
	uint32_t copies;
};

struct mapped_files {
	struct binary_store *store;
	struct build_id vdso;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t requested, opened;
	GQueue requests;
	uint64_t last_ticket, done, given_up;
	bool stopping;
	VEC(struct adopted_file) adopted;
	struct intern_index adopted_index;
	GHashTable *found; /* ticket to struct build_id */

	/* The thread's own. */
	struct process_roots *roots;
	VEC(struct known_file) known;
	struct intern_index known_index;
};

static bool is_adopted(struct mapped_files *files, const struct build_id *id, const char *path)
{
	uint32_t row = id->size ? vec_find(&files->adopted, &files->adopted_index, id, sizeof *id)
				: ID_NONE;
	if (row == ID_NONE)
		return false;
	const struct adopted_file *file = &files->adopted.items[row];
	uint32_t hash = g_str_hash(path);
	for (uint32_t i = 0; i < file->copies; i++)
		if (file->paths[i] == hash)
			return true;
	return file->copies == MOST_COPIES;
}

static void note_adopted(struct mapped_files *files, const struct mapped_file *mapped)
{
	struct adopted_file key = {mapped->build_id};
	uint32_t row =
		vec_intern(&files->adopted, &files->adopted_index, &key, sizeof key.build_id);
	struct adopted_file *file = &files->adopted.items[row];
	file->paths[file->copies++] = g_str_hash(mapped->path);
}

static int open_in_root(void *context, const char *path)
{
	int root = *(int *)context, fd = root_open(root, path);
	const char *inside = fd < 0 ? path_in_chroot(root, path) : NULL;
	return inside ? root_open(root, inside) : fd;
}

/* Executable files that are not ELF are common: some JIT runtimes map their code from one. */
static struct build_id adopt(struct mapped_files *files, int fd, const struct mapped_file *file)
{
	g_autofree char *path = g_strndup(file->path, mapped_path_length(file->path));
	struct binary *binary;
	int root = process_roots_foreign(files->roots, file->pid);
	struct file_opener opener = {open_in_root, &root};
	struct kiln_error *error =
		root < 0 ? binary_store_adopt(files->store, fd, path, &binary)
			 : binary_store_adopt_foreign(files->store, fd, path, opener, &binary);
	kiln_error_free(error);
	return error ? (struct build_id){0} : binary_header(binary)->build_id;
}

static struct build_id open_file(struct mapped_files *files, const struct mapped_file *file)
{
	AUTO_CLOSE int fd = mapped_file_open(file, files->roots);
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return (struct build_id){0};
	if (file->build_id.size)
		return adopt(files, fd, file);
	struct known_file key = {status.st_dev, status.st_ino, status.st_size, status.st_ctim};
	size_t count = files->known.count;
	uint32_t id = vec_intern(&files->known, &files->known_index, &key,
				 offsetof(struct known_file, build_id));
	if (id == count)
		files->known.items[id].build_id = adopt(files, fd, file);
	return files->known.items[id].build_id;
}

static void serve(struct mapped_files *files, const struct request *request)
{
	if (is_adopted(files, &request->file.build_id, request->path))
		return;
	pthread_mutex_unlock(&files->lock);
	struct build_id id = open_file(files, &request->file);
	pthread_mutex_lock(&files->lock);
	if (id.size && request->file.build_id.size)
		note_adopted(files, &request->file);
	else if (id.size)
		g_hash_table_insert(files->found, GSIZE_TO_POINTER(request->ticket),
				    g_memdup2(&id, sizeof id));
}

static void *run(void *context)
{
	struct mapped_files *files = context;
	thread_make_prompt();
	pthread_mutex_lock(&files->lock);
	while (!files->stopping) {
		g_autofree struct request *request = g_queue_pop_head(&files->requests);
		if (!request) {
			pthread_cond_wait(&files->requested, &files->lock);
			continue;
		}
		if (!request->ticket) {
			process_roots_fork(files->roots, request->file.pid, request->parent);
			continue;
		}
		serve(files, request);
		files->done = request->ticket;
		pthread_cond_signal(&files->opened);
	}
	pthread_mutex_unlock(&files->lock);
	return NULL;
}

static struct build_id adopt_vdso(struct binary_store *store)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(*int-to-ptr)
	if (!header)
		return (struct build_id){0};
	struct bytes image = {(const uint8_t *)header,
			      header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
	struct binary *binary;
	struct kiln_error *error = binary_store_adopt_image(store, image, "[vdso]", &binary);
	kiln_error_free(error);
	return error ? (struct build_id){0} : binary_header(binary)->build_id;
}

static void free_files(struct mapped_files *files)
{
	g_queue_clear_full(&files->requests, g_free);
	g_hash_table_destroy(files->found);
	vec_deinit(&files->adopted);
	intern_index_deinit(&files->adopted_index);
	vec_deinit(&files->known);
	intern_index_deinit(&files->known_index);
	process_roots_destroy(files->roots);
	g_free(files);
}

struct kiln_error *mapped_files_create(struct binary_store *store, struct mapped_files **created)
{
	struct mapped_files *files = g_new(struct mapped_files, 1);
	*files = (struct mapped_files){
		.store = store,
		.vdso = adopt_vdso(store),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.requested = PTHREAD_COND_INITIALIZER,
		.opened = PTHREAD_COND_INITIALIZER,
		.found = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.roots = process_roots_create(),
	};
	struct kiln_error *error = thread_start(&files->thread, "kiln-files", run, files);
	if (error)
		free_files(files);
	else
		*created = files;
	return error;
}

void mapped_files_destroy(struct mapped_files *files)
{
	if (!files)
		return;
	pthread_mutex_lock(&files->lock);
	files->stopping = true;
	pthread_cond_signal(&files->requested);
	pthread_mutex_unlock(&files->lock);
	pthread_join(files->thread, NULL);
	free_files(files);
}

uint64_t mapped_files_request(struct mapped_files *files, const struct event *event)
{
	const struct map_event *map = &event->map;
	if (event->pid == PID_KERNEL || !(map->protection & PROT_EXEC) ||
	    !(map->inode || map->build_id.size))
		return 0;
	uint64_t ticket = 0;
	pthread_mutex_lock(&files->lock);
	if (!is_adopted(files, &map->build_id, map->path)) {
		size_t path_size = strlen(map->path) + 1;
		struct request *request = g_malloc(sizeof *request + path_size);
		request->ticket = ticket = ++files->last_ticket;
		request->file = (struct mapped_file){
			.pid = event->pid,
			.start = map->start,
			.end = map->start + map->size,
			.path = memcpy(request->path, map->path, path_size),
			.device = map->device,
			.inode = map->inode,
			.inode_generation = map->inode_generation,
			.build_id = map->build_id,
		};
		g_queue_push_tail(&files->requests, request);
	}
	pthread_mutex_unlock(&files->lock);
	if (ticket)
		pthread_cond_signal(&files->requested);
	return ticket;
}

void mapped_files_note_fork(struct mapped_files *files, const struct event *event)
{
	struct request request = {.parent = event->fork.parent_pid, .file.pid = event->pid};
	pthread_mutex_lock(&files->lock);
	g_queue_push_tail(&files->requests, g_memdup2(&request, sizeof request));
	if (files->requests.length >= FORK_BACKLOG)
		pthread_cond_signal(&files->requested);
	pthread_mutex_unlock(&files->lock);
}

static void wait_for(struct mapped_files *files, uint64_t ticket)
{
	/* While the thread is stuck on one file, it is waited for only once. */
	while (files->done < ticket && files->given_up != files->done + 1) {
		uint64_t done = files->done;
		int64_t until = g_get_real_time() + PATIENCE;
		struct timespec deadline = {until / G_USEC_PER_SEC, until % G_USEC_PER_SEC * 1000};
		if (pthread_cond_timedwait(&files->opened, &files->lock, &deadline) &&
		    files->done == done)
			files->given_up = done + 1;
	}
}

void mapped_files_complete(struct mapped_files *files, uint64_t ticket, struct map_event *map)
{
	/* A 32-bit process has another vDSO than this one. */
	if (map->start > UINT32_MAX && g_str_equal(map->path, "[vdso]"))
		map->build_id = files->vdso;
	if (!ticket)
		return;
	pthread_mutex_lock(&files->lock);
	wait_for(files, ticket);
	const struct build_id *found = g_hash_table_lookup(files->found, GSIZE_TO_POINTER(ticket));
	if (found) {
		map->build_id = *found;
		g_hash_table_remove(files->found, GSIZE_TO_POINTER(ticket));
	}
	pthread_mutex_unlock(&files->lock);
}

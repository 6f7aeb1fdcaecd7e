#include "fleet/series.h"

#include "analysis/query.h"
#include "base/escape.h"
#include "formats/pprof/pprof_write.h"
#include "formats/protobuf.h"

/* Pyroscope's default limits: on a profile before compression, its stacks, and a label's value. */
enum { MAX_PROFILE_SIZE = 4 << 20, MAX_STACKS = 16000, MAX_LABEL_VALUE = 2048 };
enum { REQUEST_TARGET = 1 << 20, CONTAINER_ID_LENGTH = 64 };

/* Field numbers of push.v1 and types.v1. */
enum { REQUEST_SERIES = 1, SERIES_LABEL = 1, SERIES_SAMPLE = 2 };
enum { LABEL_NAME = 1, LABEL_VALUE = 2, SAMPLE_PROFILE = 1, SAMPLE_ID = 2 };

/* Interned by the members before `samples`. */
struct series {
	uint32_t event, state;
	uint32_t service, cgroup; /* in the encoder's `texts` */
	VEC(uint32_t) samples;
};

struct encoder {
	const struct profile *profile;
	const struct series_labels *labels;
	struct string_table texts;
	GString *request;
	struct kiln_error *(*deliver)(void *context, struct bytes request);
	void *context;
};

struct kiln_error *series_check_label(const char *text)
{
	if (g_regex_match_simple("^(?!__)[A-Za-z_][A-Za-z0-9_]*=.", text, G_REGEX_RAW, 0))
		return NULL;
	return error_new(KILN_ERROR_USAGE,
			 "'%s' is not NAME=VALUE with a name of letters, digits and underscores",
			 text);
}

/* Runtimes name a container's cgroup after its id: "docker-ID.scope", "kubepods/.../ID". */
static char *container_of(const char *cgroup)
{
	const char *last = NULL;
	for (const char *at = cgroup; *at;) {
		size_t length = strspn(at, "0123456789abcdef");
		if (length == CONTAINER_ID_LENGTH)
			last = at;
		at += MAX(length, 1);
	}
	return last ? g_strndup(last, CONTAINER_ID_LENGTH) : NULL;
}

/* The innermost systemd service, unless that only runs a container or a user's session. */
static char *unit_of(const char *cgroup)
{
	g_autofree char *container = container_of(cgroup);
	g_auto(GStrv) parts = g_strsplit(container ? strstr(cgroup, container) : cgroup, "/", -1);
	for (size_t i = g_strv_length(parts); i-- > 0;)
		if (g_str_has_suffix(parts[i], ".service") && !g_str_has_prefix(parts[i], "user@"))
			return g_strndup(parts[i], strlen(parts[i]) - strlen(".service"));
	return NULL;
}

static uint32_t intern_text(struct encoder *encoder, const char *text)
{
	return string_table_intern(&encoder->texts, text, strlen(text));
}

static struct series series_of_thread(struct encoder *encoder, const struct thread *thread)
{
	const struct profile *profile = encoder->profile;
	const char *cgroup = profile_string(profile, thread->cgroup);
	const char *process = profile_string(profile, profile->processes.items[thread->process].name
							      ?: thread->name);
	g_autofree char *unit = unit_of(cgroup);
	/* Kernel threads are numbered by CPU, as in "kworker/3:1", and make one service each kind.
	 */
	g_autofree char *kind = g_strndup(process, strcspn(process, "/"));
	const char *service = encoder->labels->service
				      ?: unit && *unit ? unit
				 : *kind	       ? kind
						       : "unknown";
	return (struct series){.service = intern_text(encoder, service),
			       .cgroup = intern_text(encoder, cgroup)};
}

/* Pyroscope's name for a kind of profile, and for its sample type, which may have no dash. */
static const char *profile_kind(const struct profile *profile, const struct event_type *event,
				char **type)
{
	const char *name = profile_string(profile, event->name);
	bool timed = strcmp(profile_string(profile, event->unit), "nanoseconds") == 0;
	if (event->flags & EVENT_WALL)
		return *type = g_strdup("wall");
	if (timed && (g_str_has_prefix(name, "cpu") || g_str_has_prefix(name, "task-clock"))) {
		*type = g_strdup("cpu");
		return "process_cpu";
	}
	*type = g_strconcat(g_ascii_isalpha(*name) ? "" : "event_", name, NULL);
	g_strcanon(*type, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
	return g_str_has_prefix(name, "alloc_") || g_str_has_prefix(name, "inuse_") ? "memory"
										    : *type;
}

static void set_label(GTree *labels, const char *name, size_t length, const char *value)
{
	if (!value || !*value)
		return;
	GString *text = g_string_new(NULL);
	escape_text(text, value);
	if (text->len > MAX_LABEL_VALUE)
		*g_utf8_find_prev_char(text->str, text->str + MAX_LABEL_VALUE + 1) = 0;
	g_tree_replace(labels, g_strndup(name, length), g_string_free(text, FALSE));
}

#define SET_LABEL(name, value) set_label(labels, name, sizeof(name) - 1, value)

static int compare_names(const void *a, const void *b, void *context G_GNUC_UNUSED)
{
	return strcmp(a, b);
}

static gboolean append_label(void *name, void *value, void *out)
{
	g_autoptr(GString) pair = g_string_new(NULL);
	protobuf_append_string(pair, LABEL_NAME, name);
	protobuf_append_string(pair, LABEL_VALUE, value);
	protobuf_append_message(out, SERIES_LABEL, pair);
	return FALSE;
}

static void append_labels(GString *out, const struct encoder *encoder, const struct series *series,
			  const char *kind)
{
	const struct profile *profile = encoder->profile;
	const char *cgroup = string_table_get(&encoder->texts, series->cgroup);
	g_autofree char *container = container_of(cgroup);
	g_autoptr(GTree) labels = g_tree_new_full(compare_names, NULL, g_free, g_free);
	SET_LABEL("__name__", kind);
	/* Without this the server subtracts the previous heap profile. */
	SET_LABEL("__delta__", strcmp(kind, "memory") == 0 ? "false" : NULL);
	SET_LABEL("service_name", string_table_get(&encoder->texts, series->service));
	SET_LABEL("host", profile_string(profile, profile->info.host));
	SET_LABEL("cgroup", cgroup);
	SET_LABEL("container", container);
	if (profile->events.items[series->event].flags & EVENT_WALL)
		SET_LABEL("state", thread_state_name(series->state));
	for (const char *const *text = encoder->labels->extra; text && *text; text++)
		set_label(labels, *text, strcspn(*text, "="), strchr(*text, '=') + 1);
	g_tree_foreach(labels, append_label, out);
}

static struct kiln_error *flush(struct encoder *encoder)
{
	GString *request = encoder->request;
	struct bytes bytes = {(const uint8_t *)request->str, request->len};
	struct kiln_error *error = bytes.size ? encoder->deliver(encoder->context, bytes) : NULL;
	g_string_truncate(request, 0);
	return error;
}

/* How many of these samples it takes to reach the limit on distinct stacks. */
static size_t within_stack_limit(const struct profile *profile, const uint32_t *rows, size_t count)
{
	struct id_map stacks = {0};
	size_t taken = count <= MAX_STACKS ? count : 0;
	while (taken < count && stacks.entries.count < MAX_STACKS)
		id_map_at(&stacks, profile->samples.stack[rows[taken++]]);
	id_map_deinit(&stacks);
	return taken;
}

/* A series that is too large for the server goes in several parts, which it adds up. */
static struct kiln_error *append_series(struct encoder *encoder, const struct series *series)
{
	const struct profile *profile = encoder->profile;
	g_autofree char *type = NULL;
	const char *kind = profile_kind(profile, &profile->events.items[series->event], &type);
	g_autoptr(GString) message = g_string_new(NULL);
	g_autoptr(GString) sample = g_string_new(NULL);
	for (size_t done = 0, most = SIZE_MAX; done < series->samples.count;) {
		struct pprof_part part = {series->samples.items + done, .type = type};
		part.count = within_stack_limit(profile, part.samples,
						MIN(series->samples.count - done, most));
		struct output pprof;
		output_init(&pprof, -1);
		bool fits = pprof_write_part(profile, &part, &pprof) <= MAX_PROFILE_SIZE ||
			    part.count == 1;
		if (fits) {
			g_autofree char *id = g_uuid_string_random();
			protobuf_append_message(sample, SAMPLE_PROFILE, pprof.text);
			protobuf_append_string(sample, SAMPLE_ID, id);
			append_labels(message, encoder, series, kind);
			protobuf_append_message(message, SERIES_SAMPLE, sample);
			protobuf_append_message(encoder->request, REQUEST_SERIES, message);
			done += part.count;
		} else {
			most = part.count / 2;
		}
		output_deinit(&pprof);
		if (encoder->request->len >= REQUEST_TARGET)
			TRY(flush(encoder));
	}
	return NULL;
}

struct kiln_error *series_encode(const struct profile *profile, const struct series_labels *labels,
				 struct kiln_error *(*deliver)(void *context, struct bytes request),
				 void *context)
{
	struct encoder encoder = {profile, labels, .request = g_string_new(NULL), deliver, context};
	string_table_init(&encoder.texts);
	g_autofree struct series *of_thread = g_new0(struct series, profile->threads.count);
	VEC(struct series) all = {0};
	struct intern_index index = {0};
	const struct samples *samples = &profile->samples;
	for (uint32_t i = 0; i < samples->count; i++) {
		struct series *key = &of_thread[samples->thread[i]];
		if (!key->service)
			*key = series_of_thread(&encoder,
						&profile->threads.items[samples->thread[i]]);
		key->event = samples->event[i];
		key->state = samples->flags[i] & SAMPLE_STATE_MASK;
		uint32_t id = vec_intern(&all, &index, key, offsetof(struct series, samples));
		vec_push(&all.items[id].samples, i);
	}
	struct kiln_error *error = NULL;
	vec_for_each (series, &all) {
		error = error ?: append_series(&encoder, series);
		vec_deinit(&series->samples);
	}
	error = error ?: flush(&encoder);
	vec_deinit(&all);
	intern_index_deinit(&index);
	string_table_deinit(&encoder.texts);
	g_string_free(encoder.request, TRUE);
	return error;
}

#include "cli/queries.h"

#include "base/parallel.h"
#include "binary/range_map.h"
#include "cli/ordered_output.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
	BUFFER_SIZE = 512 * 1024, /* also the longest line */
	BATCH_MEMORY =
		2560 * 1024, /* larger batches are faster, as they visit the tables less often */
	FIRST_BATCH = 8192,
	MOST_RESOLVED_PER_JOB = 512,
	TEXT_PER_JOB = 32 * 1024,
};

/* Lines are resolved in the order of their addresses, for the caches' sake, and printed in theirs.
 */
struct batch {
	const struct answerer *answerer;
	VEC(struct query) queries;
	VEC(struct range) by_address; /* the value is a position in `queries` */
	size_t per_job, unknown;
	size_t most_queries, printed_per_job; /* follow the size of recent answers */
	struct resolution *frames;	      /* of all the addresses of each job */
};

static bool parse_hex(const char *text, uint64_t *value)
{
	text += text[0] == '0' && (text[1] | 0x20) == 'x' ? 2 : 0;
	*value = 0;
	for (const char *at = text; *at; at++) {
		int digit = g_ascii_xdigit_value(*at);
		if (digit < 0 || *value >> 60)
			return false;
		*value = *value << 4 | (unsigned)digit;
	}
	return *text;
}

static void find_name(struct binary *binary, const char *text, struct symbol_list *matches)
{
	g_autofree char *name = g_strdup(text);
	char *plus = strrchr(name, '+');
	guint64 offset = 0;
	if (plus &&
	    (g_str_has_prefix(plus, "+0x")
		     ? parse_hex(plus + 1, &offset)
		     : g_ascii_string_to_unsigned(plus + 1, 10, 0, UINT64_MAX, &offset, NULL)))
		*plus = 0;
	/* perf follows each address with a lone comma, which must not cost a search. */
	if (g_ascii_isalpha(*name) || (*name && strchr("_(<$.", *name)) || !g_str_is_ascii(name))
		symbols_find_name(binary, name, matches);
	vec_for_each (match, &matches->symbols)
		match->address += offset;
}

static void add_query(struct batch *batch, char *line)
{
	const struct answerer *answerer = batch->answerer;
	struct query query = {g_strstrip(strncmp(line, "\xef\xbb\xbf", 3) == 0 ? line + 3 : line)};
	if (!*query.text && !answerer->answers_blank_lines)
		return;
	struct symbol_list matches = {0};
	bool is_hex = parse_hex(query.text, &query.address);
	if (!is_hex)
		find_name(answerer->binary, query.text, &matches);
	else if (!g_ascii_isdigit(*query.text) && strlen(query.text) < 8) /* "add", "f1" */
		symbols_find_linkage_name(answerer->binary, query.text, &matches);
	if (!is_hex || matches.symbols.count) {
		query.matches = g_memdup2(&matches, sizeof matches);
		query.address =
			matches.symbols.count ? matches.symbols.items->address - answerer->base : 0;
	}
	uint32_t position = (uint32_t)vec_push(&batch->queries, query);
	if (query_has_address(&query))
		vec_push(&batch->by_address,
			 (struct range){query.address + answerer->base, 0, position});
	else
		batch->unknown++;
}

static void find_symbol(struct binary *binary, uint64_t address,
			const struct resolution *resolution, struct query *query)
{
	bool is_code = resolution->frames.count;
	const struct source_function *function =
		is_code ? vec_last(&resolution->frames)->function : NULL;
	struct symbol symbol;
	if (is_code && (!function || function->placeholder))
		return;
	if (symbols_find_address(binary, is_code ? SYMBOL_CODE : SYMBOL_DATA, address,
				 is_code ? function->linkage_name : NULL, &symbol)) {
		query->symbol = symbol.name;
		query->symbol_offset = (uint32_t)(address - symbol.address);
	}
}

static void resolve_job(void *context, size_t job)
{
	struct batch *batch = context;
	const struct range *first = batch->by_address.items + job * batch->per_job;
	size_t count = MIN(batch->per_job, batch->by_address.count - job * batch->per_job);
	struct resolution one = {0}, all = {0};
	for (const struct range *at = first; at < first + count; at++) {
		struct query *query = &batch->queries.items[at->value];
		resolve_address(batch->answerer->binary, at->low, &one);
		find_symbol(batch->answerer->binary, at->low, &one, query);
		query->frame_count = (uint32_t)one.frames.count;
		vec_for_each (frame, &one.frames)
			vec_push(&all.frames, *frame);
	}
	vec_deinit(&one.frames);
	vec_shrink(&all.frames);
	for (size_t i = 0, used = 0; i < count && all.frames.count; i++) {
		struct query *query = &batch->queries.items[first[i].value];
		query->frames = all.frames.items + used;
		used += query->frame_count;
	}
	batch->frames[job] = all;
}

/* In the order of the input, nearly every string is a cache miss. */
static void prefetch(const struct query *later, const struct query *soon)
{
	__builtin_prefetch(later->frames);
	__builtin_prefetch(later->symbol);
	for (size_t i = 0; i < soon->frame_count; i++) {
		__builtin_prefetch(soon->frames[i].function);
		__builtin_prefetch(soon->frames[i].file);
	}
}

static void print_job(void *context, size_t job, GString *out)
{
	enum { AHEAD = 2 };
	struct batch *batch = context;
	const struct query *queries = batch->queries.items;
	size_t first = job * batch->printed_per_job,
	       end = MIN(batch->queries.count, first + batch->printed_per_job);
	for (size_t i = first; i < end; i++) {
		prefetch(&queries[MIN(i + 2 * AHEAD, end - 1)], &queries[MIN(i + AHEAD, end - 1)]);
		batch->answerer->answer(batch->answerer, &queries[i], out);
	}
}

static struct kiln_error *check_intact(const struct binary *binary)
{
	if (binary_is_intact(binary))
		return NULL;
	return error_new(KILN_ERROR_FORMAT,
			 "%s or its debug file changed while it was in use; start again",
			 binary_header(binary)->path);
}

static struct kiln_error *print_answers(struct batch *batch)
{
	size_t count = batch->queries.count, size = 1;
	if (!count)
		return NULL;
	TRY(check_intact(batch->answerer->binary));
	int errnum = ordered_output(STDOUT_FILENO, (count - 1) / batch->printed_per_job + 1,
				    print_job, batch, &size);
	if (errnum)
		return error_errno(errnum, "cannot write the output");
	batch->printed_per_job = CLAMP(TEXT_PER_JOB * count / size, 16, 1024);
	return NULL;
}

/* Answers the queries that have been added, and drops them. */
static struct kiln_error *answer_batch(struct batch *batch)
{
	size_t count = batch->by_address.count;
	batch->per_job = CLAMP(count / 64, 8, MOST_RESOLVED_PER_JOB);
	size_t jobs = (count + batch->per_job - 1) / batch->per_job;
	ranges_sort(batch->by_address.items, count);
	batch->frames = g_new(struct resolution, jobs);
	if (count)
		resolve_prepare(batch->answerer->binary);
	parallel_for(jobs, resolve_job, batch);
	struct kiln_error *error = print_answers(batch);
	size_t memory = count * (sizeof(struct query) + sizeof(struct range));
	for (size_t i = 0; i < jobs; i++) {
		memory += batch->frames[i].frames.count * sizeof(struct source_frame);
		vec_deinit(&batch->frames[i].frames);
	}
	if (count)
		batch->most_queries = MAX(BATCH_MEMORY / (memory / count), 64);
	g_free(batch->frames);
	vec_for_each (query, &batch->queries) {
		if (query->matches)
			vec_deinit(&query->matches->symbols);
		g_free(query->matches);
	}
	batch->queries.count = batch->by_address.count = 0;
	return error;
}

/* Answers the whole lines in `buffer` and moves what is left to its start. */
static struct kiln_error *answer_buffer(struct batch *batch, char *buffer, size_t *filled)
{
	if (memchr(buffer, 0, *filled))
		return error_new(KILN_ERROR_FORMAT,
				 "standard input holds NUL bytes, as UTF-16 does; "
				 "give addresses as UTF-8 text, one a line");
	char *at = buffer;
	buffer[*filled] = 0;
	for (char *end; (end = strpbrk(at, "\r\n")); at = end + 1) {
		if (*end == '\r' && end[1] == '\n')
			*end++ = 0;
		else if (*end == '\r' && !end[1])
			break;
		*end = 0;
		add_query(batch, at);
		if (batch->queries.count >= batch->most_queries)
			TRY(answer_batch(batch));
	}
	TRY(answer_batch(batch));
	*filled -= (size_t)(at - buffer);
	memmove(buffer, at, *filled);
	if (*filled == BUFFER_SIZE)
		return error_new(KILN_ERROR_LIMIT,
				 "standard input has a line of more than %d KB; "
				 "give one address or name a line",
				 BUFFER_SIZE / 1024);
	return NULL;
}

static bool more_is_waiting(void)
{
	return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0;
}

static struct kiln_error *answer_input(struct batch *batch)
{
	g_autofree char *buffer = g_malloc(BUFFER_SIZE + 2);
	for (size_t filled = 0;;) {
		ssize_t size = read(STDIN_FILENO, buffer + filled, BUFFER_SIZE - filled);
		if (size < 0 && errno != EINTR)
			return error_errno(errno, "cannot read standard input");
		if (!size && filled && buffer[filled - 1] != '\n')
			buffer[filled++] = '\n';
		filled += (size_t)MAX(size, 0);
		if (size && filled < BUFFER_SIZE && more_is_waiting())
			continue;
		TRY(answer_buffer(batch, buffer, &filled));
		if (!size)
			return NULL;
	}
}

struct kiln_error *queries_answer(const struct answerer *answerer, char **arguments, size_t count,
				  size_t *unknown)
{
	struct batch batch = {answerer, .most_queries = FIRST_BATCH, .printed_per_job = 16};
	for (size_t i = 0; i < count; i++)
		add_query(&batch, arguments[i]);
	struct kiln_error *error = count ? answer_batch(&batch) : answer_input(&batch);
	vec_deinit(&batch.queries);
	vec_deinit(&batch.by_address);
	*unknown = batch.unknown;
	return error;
}

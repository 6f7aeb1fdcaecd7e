#include "cli/queries.h"

#include "base/output.h"
#include "base/parallel.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

enum { QUERIES_PER_JOB = 32, LONGEST_LINE = 128 * 1024 };

struct batch {
	const struct answerer *answerer;
	char **lines;
	size_t count;
	VEC(GString *) answers; /* one for each job */
	atomic_size_t unknown;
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

static bool find_name(struct binary *binary, struct query *query)
{
	g_autofree char *name = g_strdup(query->text);
	char *plus = strrchr(name, '+');
	guint64 offset = 0;
	if (plus &&
	    (g_str_has_prefix(plus, "+0x")
		     ? parse_hex(plus + 1, &offset)
		     : g_ascii_string_to_unsigned(plus + 1, 10, 0, UINT64_MAX, &offset, NULL)))
		*plus = 0;
	if (strpbrk(name, "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") ||
	    !g_str_is_ascii(name))
		symbols_find_name(binary, name, &query->matches);
	vec_for_each (match, &query->matches.symbols)
		match->address += offset;
	return query->matches.symbols.count;
}

static void understand(const struct answerer *answerer, struct query *query)
{
	query->matches.symbols.count = query->resolution.frames.count = 0;
	query->understood = parse_hex(query->text, &query->address);
	/* "add" and "f1" are names if the binary has them. */
	if (query->understood && !g_ascii_isdigit(*query->text) && strlen(query->text) < 8)
		symbols_find_linkage_name(answerer->binary, query->text, &query->matches);
	else if (!query->understood)
		query->understood = find_name(answerer->binary, query);
	if (query->matches.symbols.count)
		query->address = query->matches.symbols.items->address - answerer->base;
	if (query->understood)
		resolve_address(answerer->binary, query->address + answerer->base,
				&query->resolution);
	else
		query->address = 0;
}

static void run_job(void *context, size_t job)
{
	struct batch *batch = context;
	GString *out = g_string_truncate(batch->answers.items[job], 0);
	struct query query = {0};
	for (size_t i = job * QUERIES_PER_JOB; i < MIN(batch->count, (job + 1) * QUERIES_PER_JOB);
	     i++) {
		char *line = batch->lines[i];
		query.text = g_strstrip(g_str_has_prefix(line, "\xef\xbb\xbf") ? line + 3 : line);
		if (!*query.text && !batch->answerer->answers_blank_lines)
			continue;
		understand(batch->answerer, &query);
		if (!query.understood)
			batch->unknown++;
		batch->answerer->answer(batch->answerer, &query, out);
	}
	vec_deinit(&query.matches.symbols);
	vec_deinit(&query.resolution.frames);
}

static struct kiln_error *answer_lines(struct batch *batch, char **lines, size_t count)
{
	struct binary *binary = batch->answerer->binary;
	size_t jobs = (count + QUERIES_PER_JOB - 1) / QUERIES_PER_JOB;
	batch->lines = lines;
	batch->count = count;
	while (batch->answers.count < jobs)
		vec_push(&batch->answers, g_string_new(NULL));
	resolve_prepare(binary);
	parallel_for(jobs, run_job, batch);
	if (!binary_is_intact(binary))
		return error_new(KILN_ERROR_FORMAT,
				 "%s or its debug file changed while it was in use; start again",
				 binary_header(binary)->path);
	for (size_t i = 0; i < jobs; i++) {
		const GString *out = batch->answers.items[i];
		int errnum = write_all(STDOUT_FILENO, out->str, out->len);
		if (errnum)
			return error_errno(errnum, "cannot write the output");
	}
	return NULL;
}

/* Answers the whole lines in `buffer` and moves what is left to its start. */
static struct kiln_error *answer_buffer(struct batch *batch, char *buffer, size_t *filled)
{
	if (memchr(buffer, 0, *filled))
		return error_new(KILN_ERROR_FORMAT,
				 "standard input holds NUL bytes, as UTF-16 does; "
				 "give addresses as UTF-8 text, one a line");
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	char *at = buffer;
	buffer[*filled] = 0;
	for (char *end; (end = strpbrk(at, "\r\n")); at = end + 1) {
		if (*end == '\r' && end[1] == '\n')
			*end++ = 0;
		else if (*end == '\r' && !end[1])
			break;
		*end = 0;
		g_ptr_array_add(lines, at);
	}
	if (lines->len)
		TRY(answer_lines(batch, (char **)lines->pdata, lines->len));
	*filled -= (size_t)(at - buffer);
	memmove(buffer, at, *filled);
	if (*filled == LONGEST_LINE)
		return error_new(KILN_ERROR_LIMIT,
				 "standard input has a line of more than %d KB; "
				 "give one address or name a line",
				 LONGEST_LINE / 1024);
	return NULL;
}

static struct kiln_error *answer_input(struct batch *batch)
{
	g_autofree char *buffer = g_malloc(LONGEST_LINE + 2);
	for (size_t filled = 0;;) {
		ssize_t size = read(STDIN_FILENO, buffer + filled, LONGEST_LINE - filled);
		if (size < 0 && errno != EINTR)
			return error_errno(errno, "cannot read standard input");
		if (!size && filled)
			buffer[filled++] = '\n';
		filled += (size_t)MAX(size, 0);
		TRY(answer_buffer(batch, buffer, &filled));
		if (!size)
			return NULL;
	}
}

struct kiln_error *queries_answer(const struct answerer *answerer, char **arguments, size_t count,
				  size_t *unknown)
{
	struct batch batch = {answerer};
	struct kiln_error *error =
		count ? answer_lines(&batch, arguments, count) : answer_input(&batch);
	vec_for_each (answer, &batch.answers)
		g_string_free(*answer, true);
	vec_deinit(&batch.answers);
	*unknown = batch.unknown;
	return error;
}

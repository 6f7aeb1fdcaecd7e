#include "base/demangle.h"

#include "base/demangle_guard.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

/* libiberty's stack grows with a symbol's length, and its output may grow exponentially. */
enum { LONGEST_SYMBOL = 8192, LONGEST_NAME = 256 * 1024, DEEPEST_PARENTHESES = 64 };

static size_t last_dot(const char *symbol, size_t length)
{
	const char *dot = memrchr(symbol, '.', length);
	return dot ? (size_t)(dot - symbol) : 0;
}

static bool is_one_of(const char *word, size_t length, const char *const *words)
{
	for (; *words; words++)
		if (strlen(*words) == length && memcmp(*words, word, length) == 0)
			return true;
	return false;
}

size_t symbol_stem_length(const char *symbol)
{
	static const char *const plain[] = {".cold", ".localalias", ".cfi", NULL};
	static const char *const numbered[] = {".cold",	  ".isra",   ".constprop",   ".lto_priv",
					       ".part",	  ".llvm",   ".clone",	     ".localalias",
					       ".__uniq", ".__part", ".specialized", NULL};
	size_t length = strcspn(symbol, "@");
	if (!length || strcmp(symbol + length, "@plt") == 0)
		return strlen(symbol);
	for (size_t dot; (dot = last_dot(symbol, length));) {
		size_t before = last_dot(symbol, dot);
		bool number = dot + 1 < length &&
			      dot + 1 + strspn(symbol + dot + 1, "0123456789") == length;
		if (number && before && is_one_of(symbol + before, dot - before, numbered))
			length = before;
		else if ((number && !before) || is_one_of(symbol + dot, length - dot, plain))
			length = dot;
		else
			break;
	}
	return length;
}

struct sink {
	GString *out;
	size_t limit;
	jmp_buf too_long;
};

static void collect(const char *text, size_t size, void *context)
{
	struct sink *sink = context;
	/* The callback forms of the demanglers hold no memory, so leaving them is safe. */
	if (sink->out->len + size > sink->limit)
		longjmp(sink->too_long, 1);
	g_string_append_len(sink->out, text, (gssize)size);
}

typedef int demangler(const char *, int, demangle_callbackref, void *);

static bool run(demangler *function, const char *symbol, int options, GString *out)
{
	struct sink sink = {out, out->len + LONGEST_NAME};
	if (!setjmp(sink.too_long))
		if (function(symbol, options, collect, &sink))
			return true;
	g_string_truncate(out, sink.limit - LONGEST_NAME);
	return false;
}

static bool run_rust(const char *symbol, GString *out)
{
	g_autofree char *trial = symbol[1] == 'R' ? rust_name_without_binders(symbol) : NULL;
	size_t start = out->len;
	if (trial && !run(rust_demangle_callback, trial, 0, out))
		return false;
	g_string_truncate(out, start);
	return (symbol[1] == 'R' || strstr(symbol, "17h")) &&
	       run(rust_demangle_callback, symbol, 0, out);
}

static bool run_cxx(const char *symbol, int options, GString *out)
{
	options |= DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
	return !cxx_name_is_endless(symbol, options) &&
	       run(cplus_demangle_v3_callback, symbol, options, out);
}

static const char *skip_qualifiers(const char *text)
{
	static const char *const words[] = {" const", " volatile", " restrict", " &&", " &"};
	for (size_t i = 0; i < G_N_ELEMENTS(words) && *text == ' '; i++)
		if (g_str_has_prefix(text, words[i]))
			text += strlen(words[i]);
	return text;
}

/* Whether a parenthesis after `length` bytes of `name` can open a function's parameters. */
static bool follows_function_name(const char *name, size_t length)
{
	if (length >= 8 && memcmp(name + length - 8, "operator", 8) == 0 &&
	    (length == 8 || name[length - 9] == ':'))
		return false;
	if (length && name[length - 1] == '<')
		return g_strrstr_len(name, (gssize)length, "operator<");
	return length && name[length - 1] != ':' && name[length - 1] != ' ';
}

/* Drops, in place, ABI tags and the parameters of the function and of those around it. */
static void drop_parameters(GString *text, size_t start, GString *signature)
{
	char *name = text->str + start;
	size_t opened[DEEPEST_PARENTHESES], depth = 0, length = 0;
	for (const char *at = name;;) {
		size_t plain = strcspn(at, "()[");
		memmove(name + length, at, plain);
		length += plain;
		at += plain;
		if (!*at)
			break;
		if (strncmp(at, "[abi:", 5) == 0 && strchr(at, ']')) {
			at = strchr(at, ']') + 1;
			continue;
		}
		char next = name[length++] = *at++;
		if (next == '(' && depth++ < DEEPEST_PARENTHESES)
			opened[depth - 1] = length - 1;
		if (next != ')' || !depth)
			continue;
		if (--depth >= DEEPEST_PARENTHESES)
			continue;
		const char *after = skip_qualifiers(at);
		size_t open = opened[depth];
		if ((*after && strncmp(after, "::", 2) != 0) || !follows_function_name(name, open))
			continue;
		if (!*after && signature) {
			g_string_append_len(signature, name + open, (gssize)(length - open));
			g_string_append(signature, at);
		}
		length = open;
		at = after;
	}
	g_string_truncate(text, start + length);
}

/* Other tools print a template function's return type: "void f<int>". */
static void drop_return_type(GString *text, size_t start)
{
	if (text->len == start || text->str[text->len - 1] != '>')
		return;
	size_t cut = start;
	int depth = 0;
	for (size_t i = start; i < text->len && !g_str_has_prefix(text->str + i, "operator"); i++) {
		depth += !!strchr("<({", text->str[i]) - !!strchr(">)}", text->str[i]);
		if (!depth && text->str[i] == ' ')
			cut = i + 1;
	}
	g_string_erase(text, (gssize)start, (gssize)(cut - start));
}

static void shorten_demangled(GString *name, GString *signature, const char *text)
{
	size_t start = name->len;
	const char *clone = strstr(text, " [clone ");
	g_string_append_len(name, text, clone ? clone - text : -1);
	size_t whole = name->len;
	drop_parameters(name, start, signature);
	if (name->len != whole)
		drop_return_type(name, start);
	const size_t hash = strlen("::h0123456789abcdef");
	if (name->len - start > hash && strncmp(name->str + name->len - hash, "::h", 3) == 0 &&
	    strspn(name->str + name->len - 16, "0123456789abcdef") == 16)
		g_string_truncate(name, name->len - hash);
}

static bool demangle_stem(GString *name, GString *signature, const char *stem)
{
	if (run_rust(stem, name))
		return true;
	size_t start = name->len;
	if (!run_cxx(stem, DMGL_PARAMS | DMGL_RET_DROP, name) && !run_cxx(stem, 0, name))
		return false;
	/* Any other suffix marks a piece or a variant too. Only OpenMP's regions stay apart. */
	const char *clone = strstr(name->str + start, " [clone "), *dot = strchr(stem, '.');
	if (clone)
		g_string_truncate(name, (size_t)(clone - name->str));
	drop_parameters(name, start, signature);
	if (dot && strstr(dot, "omp_"))
		g_string_append(name, dot);
	return true;
}

void demangle_function(GString *name, GString *signature, const char *symbol)
{
	if (g_str_has_suffix(symbol, "@plt")) {
		g_autofree char *target = g_strndup(symbol, strcspn(symbol, "@"));
		demangle_function(name, signature, target);
		g_string_append(name, "@plt");
		return;
	}
	if (strpbrk(symbol, "(:")) {
		shorten_demangled(name, signature, symbol);
		return;
	}
	size_t length = symbol_stem_length(symbol);
	if (symbol_is_mangled(symbol) && length <= LONGEST_SYMBOL) {
		g_autofree char *stem = g_strndup(symbol, length);
		if (demangle_stem(name, signature, stem))
			return;
	}
	/* glibc calls its own functions under this prefix. */
	size_t prefix = length > 5 && g_str_has_prefix(symbol, "__GI_") ? 5 : 0;
	g_string_append_len(name, symbol + prefix, (gssize)(length - prefix));
}

void demangle_whole(GString *name, const char *symbol)
{
	size_t length = strcspn(symbol, "@");
	if (symbol_is_mangled(symbol) && length <= LONGEST_SYMBOL) {
		g_autofree char *stem = g_strndup(symbol, length);
		if (run_rust(stem, name) || run_cxx(stem, DMGL_PARAMS, name))
			symbol += length;
	}
	g_string_append(name, symbol);
}

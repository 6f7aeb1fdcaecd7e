#include "analysis/names.h"

#include "base/escape.h"

#include <langinfo.h>

enum { LEAST_WIDTH_FOR_BOTH_ENDS = 24 };

static size_t character_width(const char *text)
{
	if ((guchar)*text < 0x80)
		return 1;
	gunichar character = g_utf8_get_char(text);
	return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

size_t text_width(const char *text)
{
	size_t width = 0;
	for (; *text; text = g_utf8_next_char(text))
		width += character_width(text);
	return width;
}

static const char *ellipsis(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? "…" : "..";
}

/* Appends `text`, less what does not fit. `start_share` of the room goes to its start. */
static size_t append_cut(GString *out, const char *text, size_t width, double start_share)
{
	size_t whole = text_width(text), start = out->len;
	if (whole <= width) {
		g_string_append(out, text);
		return whole;
	}
	const char *mark = width > text_width(ellipsis()) ? ellipsis() : "";
	size_t room = width - text_width(mark), used = 0;
	const char *head_end = text, *tail = text + strlen(text);
	for (; used + character_width(head_end) <= (size_t)((double)room * start_share);
	     head_end = g_utf8_next_char(head_end))
		used += character_width(head_end);
	while (start_share < 1 && used + character_width(g_utf8_prev_char(tail)) <= room)
		used += character_width(tail = g_utf8_prev_char(tail));
	g_string_append_len(out, text, head_end - text);
	g_string_append(g_string_append(out, mark), tail);
	return text_width(out->str + start);
}

static GString *escaped(const char *text)
{
	GString *result = g_string_new(NULL);
	escape_text(result, text);
	return result;
}

size_t path_append_fitted(GString *out, const char *path, size_t width)
{
	g_autoptr(GString) text = escaped(path);
	return append_cut(out, text->str, width, 0);
}

size_t text_append_fitted(GString *out, const char *text, size_t width)
{
	g_autoptr(GString) safe = escaped(text);
	return append_cut(out, safe->str, width, 1);
}

static bool is_word_character(char c)
{
	return g_ascii_isalnum(c) || c == '_' || (guchar)c >= 0x80;
}

/* The size of a name such as "operator<<" at `at`, whose brackets pair with nothing, or 0. */
static size_t operator_size(const char *name, const char *at)
{
	static const char *const symbols[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=",
					      ">=",  "->",  "()",  "[]",  "<",	">",  "/"};
	if (*at != 'o' || !g_str_has_prefix(at, "operator") ||
	    (at > name && is_word_character(at[-1])))
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
		if (g_str_has_prefix(at + strlen("operator"), symbols[i]))
			return strlen("operator") + strlen(symbols[i]);
	return 0;
}

/* How many brackets each byte is inside of. A bracket is outside itself. */
static uint32_t *bracket_depths(const char *name)
{
	uint32_t *depths = g_new0(uint32_t, strlen(name) + 1), depth = 0;
	for (size_t i = 0, literal_end = 0; name[i]; i++) {
		if (i >= literal_end)
			literal_end = i + (g_str_has_prefix(name + i, "->")
						   ? 2
						   : operator_size(name, name + i));
		if (i >= literal_end && depth && strchr(">)]", name[i]))
			depth--;
		depths[i] = depth;
		if (i >= literal_end && strchr("<([", name[i]))
			depth++;
	}
	return depths;
}

static void replace(GString *name, GString *with)
{
	g_string_assign(name, with->str);
}

static void drop_noise(GString *name)
{
	static const char *const noise[] = {
		"(anonymous namespace)::", "__cxx11::", "__1::", "[abi:cxx11]"};
	for (size_t i = 0; i < G_N_ELEMENTS(noise); i++) {
		g_auto(GStrv) parts = g_strsplit(name->str, noise[i], -1);
		g_autofree char *joined = g_strjoinv("", parts);
		g_string_assign(name, joined);
	}
}

/* Go's import paths, and the source paths in the names of scripts' functions. */
static void drop_folders(GString *name)
{
	g_autoptr(GString) result = g_string_new(NULL);
	for (const char *at = name->str; *at;) {
		size_t size = strcspn(at, " :<>()[],");
		const char *slash = memrchr(at, '/', size);
		if (slash && slash > at + 2 && !g_str_has_prefix(at, "operator")) {
			g_string_append(result, ellipsis());
			size -= (size_t)(slash - at);
			at = slash;
		}
		size += at[size] != 0;
		g_string_append_len(result, at, (gssize)size);
		at += size;
	}
	replace(name, result);
}

/* "f<std::vector<a::B>>" becomes "f<vector<B>>". */
static void drop_argument_scopes(GString *name)
{
	g_autofree uint32_t *depths = bracket_depths(name->str);
	g_autoptr(GString) result = g_string_new(NULL);
	for (size_t i = 0; i < name->len;) {
		size_t end = i;
		while (is_word_character(name->str[end]))
			end++;
		if (depths[i] && end > i && g_str_has_prefix(name->str + end, "::")) {
			i = end + 2;
			continue;
		}
		end = MAX(end, i + 1);
		g_string_append_len(result, name->str + i, (gssize)(end - i));
		i = end;
	}
	replace(name, result);
}

/* Rust's "<Type as Trait>::method" becomes "Type::method". */
static void drop_trait(GString *name)
{
	if (name->str[0] != '<')
		return;
	g_autofree uint32_t *depths = bracket_depths(name->str);
	size_t end = 1, type_end = 0;
	for (; depths[end]; end++)
		if (!type_end && depths[end] == 1 && g_str_has_prefix(name->str + end, " as "))
			type_end = end;
	if (!g_str_has_prefix(name->str + end, ">::"))
		return;
	type_end = type_end ?: end;
	g_string_erase(name, (gssize)type_end, (gssize)(end + 1 - type_end));
	g_string_erase(name, 0, 1);
}

/* Puts `mark` for what is inside more than `limit` brackets. */
static void collapse(GString *name, uint32_t limit, const char *mark)
{
	g_autofree uint32_t *depths = bracket_depths(name->str);
	g_autoptr(GString) result = g_string_new(NULL);
	for (size_t i = 0; i < name->len;) {
		size_t end = i;
		while (depths[end] > limit)
			end++;
		/* Go's "(*Type)" and a name such as "[libc.so.6]" are no argument lists. */
		bool keep = end <= i + strlen(mark) || i < 2 || name->str[i - 2] == '.';
		end = MAX(end, i + 1);
		g_string_append_len(result, keep ? name->str + i : mark,
				    keep ? (gssize)(end - i) : -1);
		i = end;
	}
	replace(name, result);
}

/* The name without what is in brackets, as people type it. */
static GString *bare_name(const char *name)
{
	GString *bare = g_string_new(name);
	drop_noise(bare);
	drop_trait(bare);
	g_autofree uint32_t *depths = bracket_depths(bare->str);
	size_t kept = 0;
	for (size_t i = 0; i < bare->len; i++)
		if (!depths[i] && !depths[i + 1] && !(i && depths[i - 1]))
			bare->str[kept++] = bare->str[i];
	return g_string_truncate(bare, kept);
}

/* Drops as few as make the name fit, but keeps its last `parts`. */
static void drop_scopes(GString *name, size_t width, size_t parts)
{
	const char *separator = strpbrk(name->str, ": ") ? "::" : ".";
	g_autofree uint32_t *depths = bracket_depths(name->str);
	VEC(size_t) starts = {0};
	for (size_t i = 0; *name->str != '[' && i < name->len; i++)
		if (!depths[i] && g_str_has_prefix(name->str + i, separator))
			vec_push(&starts, i + strlen(separator));
	size_t cut = 0, left = text_width(name->str);
	for (size_t i = 0; i + parts <= starts.count && left > width; i++) {
		g_autofree char *dropped = g_strndup(name->str + cut, starts.items[i] - cut);
		left = left - text_width(dropped) + (cut ? 0 : text_width(ellipsis()));
		cut = starts.items[i];
	}
	vec_deinit(&starts);
	if (cut)
		g_string_prepend(g_string_erase(name, 0, (gssize)cut), parts > 1 ? ellipsis() : "");
}

/* The escaped name, less as little as makes it fit, but with all its scopes. */
static GString *shorten(const char *name, size_t width)
{
	GString *text = escaped(name);
	void (*const steps[])(GString *) = {drop_noise, drop_folders, drop_argument_scopes,
					    drop_trait};
	for (size_t i = 0; i < G_N_ELEMENTS(steps) && text_width(text->str) > width; i++)
		steps[i](text);
	for (uint32_t limit = 4; limit-- && text_width(text->str) > width;)
		collapse(text, limit, ellipsis());
	return text;
}

size_t name_least_width(const char *name)
{
	g_autoptr(GString) text = shorten(name, 0);
	return text_width(text->str);
}

size_t name_append_fitted(GString *out, const char *name, size_t width)
{
	g_autoptr(GString) text = shorten(name, width);
	if (text_width(text->str) > width)
		drop_scopes(text, width, 2);
	if (text_width(text->str) <= width)
		return append_cut(out, text->str, width, 1);
	g_autoptr(GString) whole = shorten(name, 0);
	g_autoptr(GString) bare = bare_name(whole->str);
	GString *last = bare->len && *whole->str != '[' ? bare : whole;
	drop_scopes(last, width, 2);
	if (text_width(last->str) > width)
		drop_scopes(last, width, 1);
	return append_cut(out, last->str, width, width < LEAST_WIDTH_FOR_BOTH_ENDS ? 1 : 0.6);
}

bool names_are_alike(const char *a, const char *b)
{
	g_autoptr(GString) first = bare_name(a);
	g_autoptr(GString) second = bare_name(b);
	return first->len ? g_string_equal(first, second) : strcmp(a, b) == 0;
}

enum match { MATCH_NONE, MATCH_NEAR, MATCH_PART, MATCH_BARE, MATCH_WHOLE };

static bool ends_with_part(const char *name, const char *wanted)
{
	size_t size = strlen(name), wanted_size = strlen(wanted);
	return g_str_has_suffix(name, wanted) &&
	       (size == wanted_size || !is_word_character(name[size - wanted_size - 1]));
}

/* Whether the two differ by no more than case and two neighbouring characters. */
static bool is_near(const char *a, const char *b)
{
	while (*a && g_ascii_tolower(*a) == g_ascii_tolower(*b))
		a++, b++;
	size_t left = strlen(a), right = strlen(b);
	while (left && right && g_ascii_tolower(a[left - 1]) == g_ascii_tolower(b[right - 1]))
		left--, right--;
	return left <= 2 && right <= 2;
}

/* A match that is worse than `best` may be given as none. */
static enum match match_function(const struct profile *profile, const struct function *function,
				 const char *wanted, enum match best)
{
	const char *name = profile_string(profile, function->name);
	if (strcmp(name, wanted) == 0 ||
	    strcmp(profile_string(profile, function->linkage_name), wanted) == 0)
		return MATCH_WHOLE;
	if (best == MATCH_WHOLE)
		return MATCH_NONE;
	g_autoptr(GString) bare = bare_name(name);
	if (ends_with_part(bare->str, wanted) || ends_with_part(name, wanted))
		return MATCH_BARE;
	if (strstr(name, wanted) || strstr(bare->str, wanted))
		return MATCH_PART;
	const char *colon = strrchr(bare->str, ':');
	return strcasestr(name, wanted) || is_near(bare->str, wanted) ||
			       (colon && is_near(colon + 1, wanted))
		       ? MATCH_NEAR
		       : MATCH_NONE;
}

struct kiln_error *names_find_functions(const struct call_tree *calls, const char *wanted,
					table_rows *found)
{
	const struct profile *profile = calls->profile;
	table_rows rows = call_tree_table(calls, true);
	enum match best = MATCH_NEAR;
	/* With an exact match, no other name has to be taken apart. */
	vec_for_each (row, &rows) {
		uint32_t function = calls->items.items[row->key].function;
		if (*wanted && match_function(profile, &profile->functions.items[function], wanted,
					      MATCH_WHOLE))
			best = MATCH_WHOLE;
	}
	size_t kept = 0;
	vec_for_each (row, &rows) {
		uint32_t function = calls->items.items[row->key].function;
		enum match match =
			*wanted ? match_function(profile, &profile->functions.items[function],
						 wanted, best)
				: MATCH_NONE;
		if (match > best) {
			best = match;
			kept = 0;
		}
		if (match == best)
			rows.items[kept++] = *row;
	}
	struct kiln_error *error = NULL;
	if (best == MATCH_NEAR)
		error = error_new(KILN_ERROR_NOT_FOUND,
				  "no sample is in a function '%s'; `kiln report --all` lists them",
				  wanted);
	for (size_t i = 0; i < (error ? MIN(kept, 3) : kept); i++) {
		uint32_t function = calls->items.items[rows.items[i].key].function;
		if (error)
			error = error_advise(
				error, "Did you mean %s?",
				profile_string(profile, profile->functions.items[function].name));
		else
			vec_push(found, rows.items[i]);
	}
	vec_deinit(&rows);
	return error;
}

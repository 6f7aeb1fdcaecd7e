#include "record/events/pmu.h"

#include "base/cleanup.h"
#include "record/events/generic.h"
#include "system/text_file.h"

struct pmu_list pmu_list_read(const char *folder)
{
	folder = folder ?: "/sys/bus/event_source/devices";
	struct pmu_list list = {0};
	g_auto(GStrv) names = folder_names("%s", folder);
	for (char **name = names; *name; name++) {
		int64_t type = text_file_number(-1, "%s/%s/type", folder, *name);
		if (type < 0)
			continue;
		g_autofree char *cpus = text_file_read("%s/%s/cpus", folder, *name);
		struct pmu pmu = {g_strdup(*name), g_build_filename(folder, *name, NULL), type,
				  .core = cpus || strcmp(*name, "cpu") == 0};
		kiln_error_free(cpu_list_parse(cpus ?: "", &pmu.cpus));
		/* A kind of core that is all offline cannot be recorded. */
		pmu.core = pmu.core && (!cpus || pmu.cpus.cpus.count);
		list.core_count += pmu.core;
		vec_push(&list.pmus, pmu);
	}
	return list;
}

void pmu_list_deinit(struct pmu_list *list)
{
	vec_for_each (pmu, &list->pmus) {
		g_free(pmu->name);
		g_free(pmu->folder);
		cpu_list_deinit(&pmu->cpus);
	}
	vec_deinit(&list->pmus);
}

/* Files such as NAME.scale and NAME.unit describe the event NAME. */
char **pmu_event_names(const struct pmu *pmu)
{
	char **names = folder_names("%s/events", pmu->folder), **kept = names;
	for (char **name = names; *name; name++)
		if (strchr(*name, '.'))
			g_free(*name);
		else
			*kept++ = *name;
	*kept = NULL;
	return names;
}

static char *read_entry(const struct pmu *pmu, const char *kind, const char *name)
{
	if (!pmu || strpbrk(name, "/."))
		return NULL;
	g_autofree char *lower = g_ascii_strdown(name, -1);
	char *text = text_file_read("%s/%s/%s", pmu->folder, kind, name)
			     ?: text_file_read("%s/%s/%s", pmu->folder, kind, lower);
	return text ? g_strstrip(text) : NULL;
}

char *pmu_event_terms(const struct pmu *pmu, const char *name)
{
	return read_entry(pmu, "events", name);
}

bool event_parse_number(const char *text, uint64_t *number)
{
	bool hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
	return g_ascii_string_to_unsigned(text + (hex ? 2 : 0), hex ? 16 : 10, 0, UINT64_MAX,
					  number, NULL);
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
	if (strcmp(name, "config") == 0)
		return &attr->config;
	if (strcmp(name, "config1") == 0)
		return &attr->config1;
	return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* `format` is such as "config:0-7,32-35": the value's bits go to those, lowest first. */
static struct kiln_error *set_field(struct perf_event_attr *attr, const char *name, char *format,
				    uint64_t value)
{
	__u64 *word = config_word(attr, strsep(&format, ":"));
	CLEANUP(cpu_list_deinit) struct cpu_list bits = {0};
	kiln_error_free(cpu_list_parse(format ?: "", &bits));
	if (!word || !bits.cpus.count || *vec_last(&bits.cpus) > 63)
		return error_new(KILN_ERROR_UNSUPPORTED, "the format of term '%s' is unknown",
				 name);
	vec_for_each (bit, &bits.cpus) {
		*word = (*word & ~(1ULL << *bit)) | (value & 1) << *bit;
		value >>= 1;
	}
	return value ? error_new(KILN_ERROR_USAGE, "the value of '%s' does not fit its %zu bits",
				 name, bits.cpus.count)
		     : NULL;
}

static struct kiln_error *unknown_term(const struct pmu *pmu, const char *name)
{
	g_auto(GStrv) fields = pmu ? folder_names("%s/format", pmu->folder) : g_new0(char *, 1);
	g_autofree char *list = g_strjoinv(", ", fields);
	return error_new(KILN_ERROR_USAGE, "no term '%s'; there are %s%speriod, freq and name",
			 name, list, *list ? ", " : "");
}

/* `text` is NULL for a term without a value, which means 1. */
static struct kiln_error *apply_term(const struct pmu *pmu, const char *name, const char *text,
				     struct perf_event_attr *attr)
{
	uint64_t value = 1;
	if (text && !event_parse_number(text, &value))
		return error_new(KILN_ERROR_USAGE, "term '%s' takes a number, not '%s'", name,
				 text);
	if (strcmp(name, "period") == 0 || strcmp(name, "freq") == 0) {
		if (!text || !value || value > INT64_MAX)
			return error_new(KILN_ERROR_USAGE, "term '%s' takes a positive number",
					 name);
		attr->freq = name[0] == 'f';
		attr->sample_period = value;
		return NULL;
	}
	if (config_word(attr, name)) {
		*config_word(attr, name) = value;
		return NULL;
	}
	g_autofree char *format = read_entry(pmu, "format", name);
	if (format)
		return set_field(attr, name, format, value);
	struct event_spec generic = {0};
	if (!pmu || !pmu->core || text || !generic_event_find(name, &generic) ||
	    generic.attr.type == PERF_TYPE_SOFTWARE)
		return unknown_term(pmu, name);
	attr->config = generic.attr.config;
	if (generic.attr.type != PERF_TYPE_RAW)
		attr->type = generic.attr.type;
	return NULL;
}

static char *split_value(char *term)
{
	char *value = term;
	g_strstrip(strsep(&value, "="));
	return value ? g_strstrip(value) : NULL;
}

/* A value of "?" is for the user to give, in `given`. */
static struct kiln_error *apply_event(const struct pmu *pmu, char *terms, const char *given,
				      struct perf_event_attr *attr)
{
	for (char *term; (term = strsep(&terms, ","));) {
		const char *value = split_value(term);
		g_autofree char *assignment = g_strconcat(term, "=", NULL);
		if (g_strcmp0(value, "?") != 0)
			TRY(apply_term(pmu, term, value, attr));
		else if (!strstr(given, assignment))
			return error_new(KILN_ERROR_USAGE, "it needs the term %sVALUE", assignment);
	}
	return NULL;
}

struct kiln_error *pmu_apply_terms(const struct pmu *pmu, const char *terms,
				   struct event_spec *spec, struct arena *strings)
{
	g_auto(GStrv) list = g_strsplit(terms, ",", -1);
	/* Named events go first, so that other terms can change their fields. */
	for (char **term = list; *term; term++) {
		const char *name = g_strstrip(*term) + (g_str_has_prefix(*term, "event=") ? 6 : 0);
		g_autofree char *meaning = *name ? pmu_event_terms(pmu, name) : NULL;
		if (!meaning)
			continue;
		TRY(apply_event(pmu, meaning, terms, &spec->attr));
		/* These count only in precise mode. */
		spec->most_precise |= pmu->core && g_str_has_prefix(name, "mem-") &&
				      !g_str_has_suffix(name, "-aux");
		**term = 0;
	}
	for (char **term = list; *term; term++) {
		const char *value = split_value(*term);
		if (value && *value && strcmp(*term, "name") == 0) {
			size_t size = strlen(value);
			bool quoted = size > 2 && value[0] == '\'' && value[size - 1] == '\'';
			spec->name = arena_copy(strings, value + quoted, size - 2 * quoted);
		} else if (**term || value) {
			TRY(apply_term(pmu, *term, value, &spec->attr));
		}
	}
	return NULL;
}

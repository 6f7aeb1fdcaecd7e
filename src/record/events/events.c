#include "record/events/events.h"

#include "record/events/generic.h"
#include "record/events/pmu.h"
#include "record/events/probes.h"
#include "record/events/tracepoints.h"
#include "record/events/vendor.h"

#include "base/cleanup.h"

#define MODIFIERS "ukhIGHpPSDWe"

enum { MAX_SPECS = 4096 };

/* An event before it has its place in the list. */
struct member {
	struct event_spec spec;
	const struct pmu *core; /* on a hybrid CPU, the only kind of core that has it */
};

struct parser {
	struct event_list *list;
	const struct event_lookup *lookup;
	struct pmu_list pmus;
	VEC(struct member) members; /* of the current event or group */
};

static void parser_deinit(struct parser *parser)
{
	pmu_list_deinit(&parser->pmus);
	vec_deinit(&parser->members);
}

static struct event_spec new_spec(const struct parser *parser)
{
	return (struct event_spec){.attr.size = sizeof(struct perf_event_attr),
				   .unit = "count",
				   .flags = EVENT_TIMER,
				   .type_index = parser->list->type_count};
}

static bool is_generic_hardware(const struct event_spec *spec)
{
	return spec->attr.type == PERF_TYPE_HARDWARE || spec->attr.type == PERF_TYPE_HW_CACHE;
}

static void add_member(struct parser *parser, struct event_spec spec, const struct pmu *pmu)
{
	bool hybrid = pmu && pmu->core && parser->pmus.core_count > 1;
	/* Intel's kinds of core go by the top of config. Arm's go by the CPU it is opened on. */
	if (hybrid && is_generic_hardware(&spec) && g_str_has_prefix(pmu->name, "cpu_"))
		spec.attr.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	if (pmu && strcmp(pmu->name, "ibs_op") == 0)
		spec.attr.sample_type |= PERF_SAMPLE_ADDR;
	vec_push(&parser->members, (struct member){spec, hybrid ? pmu : NULL});
}

static void add_generic(struct parser *parser, struct event_spec spec)
{
	if (spec.attr.type == PERF_TYPE_SOFTWARE || parser->pmus.core_count < 2) {
		add_member(parser, spec, NULL);
		return;
	}
	vec_for_each (pmu, &parser->pmus.pmus) {
		if (!is_generic_hardware(&spec))
			spec.attr.type = pmu->type;
		if (pmu->core)
			add_member(parser, spec, pmu);
	}
}

static struct kiln_error *add_of_pmu(struct parser *parser, const struct pmu *pmu,
				     const char *terms)
{
	struct event_spec spec = new_spec(parser);
	spec.attr.type = pmu->type;
	TRY(pmu_apply_terms(pmu, terms, &spec, &parser->list->strings));
	add_member(parser, spec, pmu);
	return NULL;
}

/* Each tracepoint that matches is an event type of its own. */
static struct kiln_error *add_tracepoints(struct parser *parser, const char *pattern)
{
	g_auto(GStrv) names = NULL;
	TRY(tracepoints_match(pattern, &names));
	if (!*names)
		return error_new(KILN_ERROR_USAGE,
				 "no such tracepoint; `kiln list tracepoint` shows them");
	for (char **name = names; *name; name++) {
		uint64_t id;
		TRY(tracepoint_id(*name, &id));
		parser->list->type_count += name != names;
		struct event_spec spec = new_spec(parser);
		spec.attr.type = PERF_TYPE_TRACEPOINT;
		spec.attr.config = id;
		if (strcmp(*name, pattern) != 0)
			spec.name = arena_copy(&parser->list->strings, *name, strlen(*name));
		spec.flags = EVENT_PRECISE;
		spec.every_event = true;
		parser->list->has_uprobes |= g_str_has_prefix(*name, "probe_");
		/* System calls and `perf probe -x` report the user's registers. */
		spec.needs_kernel =
			!g_str_has_prefix(*name, "syscalls:") && !g_str_has_prefix(*name, "probe_");
		add_member(parser, spec, NULL);
	}
	return NULL;
}

static struct kiln_error *add_vendor_event(struct parser *parser, const char *name)
{
	if (!parser->pmus.core_count)
		return error_new(KILN_ERROR_NOT_FOUND, "this machine has no hardware counters");
	struct event_spec spec = new_spec(parser);
	TRY(vendor_event_find(name, &spec.attr));
	const struct pmu *owner = NULL;
	vec_for_each (pmu, &parser->pmus.pmus)
		if (pmu->type == spec.attr.type)
			owner = pmu;
	add_member(parser, spec, owner);
	return NULL;
}

/* A name that is not a PMU's. Its `terms` are only the common ones, unless a PMU lists it. */
static struct kiln_error *add_by_name(struct parser *parser, const char *name, const char *terms)
{
	size_t first = parser->members.count;
	struct event_spec spec = new_spec(parser);
	if (generic_event_find(name, &spec)) {
		add_generic(parser, spec);
	} else if (strchr(name, ':')) {
		struct kiln_error *error = add_tracepoints(parser, name);
		struct kiln_error *vendor_error = error ? add_vendor_event(parser, name) : NULL;
		kiln_error_free(vendor_error);
		if (vendor_error)
			return error;
		kiln_error_free(error);
	} else {
		g_autofree char *all_terms = g_strconcat(name, ",", terms, NULL);
		vec_for_each (pmu, &parser->pmus.pmus) {
			g_autofree char *meaning = pmu_event_terms(pmu, name);
			if (meaning)
				TRY(add_of_pmu(parser, pmu, all_terms));
		}
		if (parser->members.count > first)
			return NULL;
		struct kiln_error *cause = add_vendor_event(parser, name);
		if (cause) {
			struct kiln_error *error = error_new(
				KILN_ERROR_USAGE, "no such event (%s); `kiln list` shows them",
				kiln_error_message(cause));
			kiln_error_free(cause);
			return error;
		}
	}
	for (size_t i = first; i < parser->members.count; i++)
		TRY(pmu_apply_terms(NULL, terms, &parser->members.items[i].spec,
				    &parser->list->strings));
	return NULL;
}

/* NAME/TERMS/, where "cpu" stands for every kind of core that has no PMU of that name. */
static struct kiln_error *add_with_terms(struct parser *parser, const char *name, const char *terms)
{
	vec_for_each (pmu, &parser->pmus.pmus)
		if (strcmp(pmu->name, name) == 0)
			return add_of_pmu(parser, pmu, terms);
	if (strcmp(name, "cpu") != 0 || !parser->pmus.core_count)
		return add_by_name(parser, name, terms);
	vec_for_each (pmu, &parser->pmus.pmus)
		if (pmu->core)
			TRY(add_of_pmu(parser, pmu, terms));
	return NULL;
}

static struct kiln_error *apply_modifiers(struct event_spec *spec, const char *modifiers)
{
	struct perf_event_attr *attr = &spec->attr;
	if (modifiers[strspn(modifiers, MODIFIERS)])
		return error_new(KILN_ERROR_USAGE, "no modifier '%c'; the modifiers are " MODIFIERS,
				 modifiers[strspn(modifiers, MODIFIERS)]);
	if (strpbrk(modifiers, "ukh")) {
		if (!spec->explicit_levels)
			attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
		spec->explicit_levels = true;
		attr->exclude_user &= !strchr(modifiers, 'u');
		attr->exclude_kernel &= !strchr(modifiers, 'k');
		attr->exclude_hv &= !strchr(modifiers, 'h');
	}
	if (strpbrk(modifiers, "GH")) {
		attr->exclude_guest = !strchr(modifiers, 'G');
		attr->exclude_host = !strchr(modifiers, 'H');
	}
	attr->exclude_idle |= strchr(modifiers, 'I') != NULL;
	attr->pinned |= strchr(modifiers, 'D') != NULL;
	attr->exclusive |= strchr(modifiers, 'e') != NULL;
	unsigned precision = 0;
	for (const char *at = modifiers; *at; at++)
		precision += *at == 'p';
	if (precision > 3)
		return error_new(KILN_ERROR_USAGE, "the most precise is :ppp");
	spec->most_precise = strchr(modifiers, 'P') || (spec->most_precise && !precision);
	attr->precise_ip = spec->most_precise ? 3 : precision ?: attr->precise_ip;
	return NULL;
}

/* Cuts ":MODIFIERS" off the end of `text`, if that is what is there. */
static const char *cut_modifiers(char *text)
{
	char *colon = strrchr(text, ':');
	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, MODIFIERS)])
		return "";
	/* In "uprobe:peek", what follows the prefix is a function. */
	if (probe_has_prefix(text) && colon == strchr(text, ':'))
		return "";
	*colon = 0;
	return colon + 1;
}

static struct kiln_error *parse_event(struct parser *parser, const char *text)
{
	size_t first = parser->members.count;
	g_autofree char *name = g_strdup(text);
	char *terms = strchr(name, '/');
	const char *modifiers;
	if (probe_has_prefix(name)) {
		modifiers = cut_modifiers(name);
		struct event_spec spec = new_spec(parser);
		TRY(probe_parse(name, parser->lookup, parser->list, &spec));
		add_member(parser, spec, NULL);
	} else if (terms) {
		*terms++ = 0;
		char *end = strchr(terms, '/');
		if (!end)
			return error_new(KILN_ERROR_USAGE,
					 "its terms must end in '/', as in cpu/event=0x3c/; a "
					 "function is uprobe:FILE:FUNCTION");
		*end++ = 0;
		modifiers = end + (*end == ':');
		TRY(add_with_terms(parser, name, terms));
	} else {
		modifiers = cut_modifiers(name);
		char *colon = strchr(name, ':');
		g_autofree char *head = g_strndup(name, colon ? colon - name : 0);
		/* No tracepoint's system is named like an event, so the rest is a mistake. */
		if (colon && generic_event_find(head, &(struct event_spec){0}))
			return apply_modifiers(&(struct event_spec){0},
					       *colon && colon[1] ? colon + 1 : ":")
				       ?: error_new(KILN_ERROR_USAGE,
						    "write its modifiers together");
		TRY(add_by_name(parser, name, ""));
	}
	for (size_t i = first; i < parser->members.count; i++) {
		struct event_spec *spec = &parser->members.items[i].spec;
		TRY(apply_modifiers(spec, modifiers));
		spec->name = spec->name ?: arena_copy(&parser->list->strings, text, strlen(text));
	}
	parser->list->type_count++;
	return NULL;
}

/* Parses the event at `*text` and moves past it. Commas between slashes separate terms. */
static struct kiln_error *take_event(struct parser *parser, const char **text)
{
	*text += strspn(*text, " \t\r\n");
	const char *end = *text + strcspn(*text, "/,{}");
	if (*end == '/' && !probe_has_prefix(*text))
		end = strchr(end + 1, '/') ?: end;
	end += strcspn(end, ",{}");
	g_autofree char *event = g_strchomp(g_strndup(*text, end - *text));
	*text = end;
	if (!*event)
		return error_new(KILN_ERROR_USAGE,
				 "an event name is missing in the list of events");
	return error_wrap(parse_event(parser, event), "event '%s'", event);
}

static struct kiln_error *take_group(struct parser *parser, const char **text)
{
	do {
		++*text;
		TRY(take_event(parser, text));
	} while (**text == ',');
	if (**text != '}')
		return error_new(KILN_ERROR_USAGE, "a group of events must end in '}'");
	*text += (*text)[1] == ':' ? 2 : 1;
	g_autofree char *modifiers = g_strchomp(g_strndup(*text, strcspn(*text, ",")));
	*text += strcspn(*text, ",");
	vec_for_each (member, &parser->members)
		TRY(apply_modifiers(&member->spec, modifiers));
	return NULL;
}

static void append_spec(struct event_list *list, struct event_spec spec, const struct pmu *core,
			uint32_t leader)
{
	struct perf_event_attr *attr = &spec.attr;
	spec.leader = leader;
	/* The kernel takes these only on a group's leader. */
	if (leader != list->specs.count)
		attr->pinned = attr->exclusive = 0;
	if (attr->precise_ip && attr->type != PERF_TYPE_SOFTWARE) {
		spec.flags = EVENT_PRECISE;
		if (attr->type != PERF_TYPE_TRACEPOINT)
			attr->sample_type |= PERF_SAMPLE_ADDR;
	}
	if (attr->exclude_kernel)
		spec.flags |= EVENT_USER_ONLY;
	for (size_t i = 0; core && i < core->cpus.cpus.count; i++)
		vec_push(&spec.cpus.cpus, core->cpus.cpus.items[i]);
	vec_push(&list->specs, spec);
}

/* A group cannot span kinds of core, so each kind gets a group of its own. */
static void append_group(struct parser *parser)
{
	struct event_list *list = parser->list;
	bool split = false;
	vec_for_each (member, &parser->members)
		split |= member->core != NULL;
	for (size_t i = 0; i < (split ? parser->pmus.pmus.count : 1); i++) {
		const struct pmu *core = split ? &parser->pmus.pmus.items[i] : NULL;
		uint32_t leader = list->specs.count;
		vec_for_each (member, &parser->members) {
			if (member->core == core || (!member->core && core->core))
				append_spec(list, member->spec, core, leader);
		}
	}
}

struct kiln_error *event_list_parse(struct event_list *list, const char *text,
				    const struct event_lookup *lookup)
{
	const struct event_lookup defaults = {0};
	lookup = lookup ?: &defaults;
	CLEANUP(parser_deinit)
	struct parser parser = {list, lookup, pmu_list_read(lookup->pmu_folder)};
	do {
		parser.members.count = 0;
		text += strspn(text, " \t\r\n");
		if (*text == '{') {
			TRY(take_group(&parser, &text));
			append_group(&parser);
		} else {
			TRY(take_event(&parser, &text));
			vec_for_each (member, &parser.members) {
				append_spec(list, member->spec, member->core, list->specs.count);
			}
		}
		if (list->specs.count > MAX_SPECS)
			return error_new(KILN_ERROR_LIMIT, "more than %d events", MAX_SPECS);
		if (*text && *text != ',')
			return error_new(KILN_ERROR_USAGE, "stray '%c' in the list of events",
					 *text);
	} while (*text++);
	return NULL;
}

void event_list_add_default(struct event_list *list)
{
	CLEANUP(event_list_deinit) struct event_list trial = {0};
	CLEANUP(pmu_list_deinit) struct pmu_list pmus = pmu_list_read(NULL);
	if (pmus.core_count)
		kiln_error_free(event_list_parse(&trial, "cycles:u", NULL));
	bool has_cycles = trial.specs.count > 0;
	vec_for_each (spec, &trial.specs)
		has_cycles = has_cycles && event_try(spec, false) == 0;
	kiln_error_free(event_list_parse(list, has_cycles ? "cycles" : "cpu-clock", NULL));
}

void event_list_deinit(struct event_list *list)
{
	probes_remove(list);
	vec_for_each (spec, &list->specs)
		cpu_list_deinit(&spec->cpus);
	vec_deinit(&list->specs);
	arena_deinit(&list->strings);
	*list = (struct event_list){0};
}

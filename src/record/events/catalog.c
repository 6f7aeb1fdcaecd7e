#include "record/events/catalog.h"

#include "base/cleanup.h"
#include "record/events/generic.h"
#include "record/events/pmu.h"
#include "record/events/tracepoints.h"
#include "record/events/vendor.h"

#include <errno.h>

/* A refusal for lack of permission says nothing about the machine. */
static bool can_be_sampled(const char *name)
{
	CLEANUP(event_list_deinit) struct event_list list = {0};
	kiln_error_free(event_list_parse(&list, name, NULL));
	vec_for_each (spec, &list.specs) {
		spec->attr.exclude_kernel = 1;
		int errnum = event_try(spec, false);
		if (errnum == 0 || errnum == EACCES || errnum == EPERM)
			return true;
	}
	return false;
}

static void visit_generic(uint32_t type, event_visitor *visit, void *context)
{
	for (const struct generic_event *event = generic_events; event->names; event++) {
		g_auto(GStrv) names = g_strsplit(event->names, "|", 2);
		if (event->type != type || !can_be_sampled(names[0]))
			continue;
		g_autofree char *description =
			names[1] ? g_strdup_printf("%s (also %s)", event->description, names[1])
				 : g_strdup(event->description);
		visit(context, names[0], description);
	}
}

static void visit_caches(event_visitor *visit, void *context)
{
	g_auto(GStrv) names = generic_cache_names();
	for (char **name = names; *name; name++)
		if (can_be_sampled(*name))
			visit(context, *name, "");
}

/* Many units outside the cores can only count. One event speaks for its unit. */
static void visit_pmu(const struct pmu *pmu, event_visitor *visit, void *context)
{
	g_auto(GStrv) events = pmu_event_names(pmu);
	bool samples = pmu->core;
	for (char **event = events; *event; event++) {
		g_autofree char *name = g_strdup_printf("%s/%s/", pmu->name, *event);
		g_autofree char *terms = pmu_event_terms(pmu, *event);
		samples = samples || (event == events && can_be_sampled(name));
		g_autofree char *description =
			g_strconcat(terms ?: "", samples ? "" : " (cannot be sampled)", NULL);
		visit(context, name, description);
	}
}

static void visit_probes(const struct pmu_list *pmus, event_visitor *visit, void *context)
{
	static const struct {
		const char *pmu, *pattern, *description;
	} probes[] = {
		{"breakpoint", "mem:ADDRESS[/LENGTH][:rwx]", "Each access to an address"},
		{"uprobe", "uprobe:[FILE:]FUNCTION", "Each call of a function"},
		{"uprobe", "uretprobe:[FILE:]FUNCTION", "Each return from a function"},
		{"kprobe", "kprobe:FUNCTION", "Each call of a kernel function"},
		{"kprobe", "kretprobe:FUNCTION", "Each return from a kernel function"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(probes); i++)
		vec_for_each (pmu, &pmus->pmus)
			if (strcmp(pmu->name, probes[i].pmu) == 0)
				visit(context, probes[i].pattern, probes[i].description);
}

static struct kiln_error *visit_tracepoints(event_visitor *visit, void *context)
{
	g_auto(GStrv) names = NULL;
	TRY(tracepoints_match("*:*", &names));
	for (char **name = names; *name; name++)
		visit(context, *name, "");
	return NULL;
}

struct kiln_error *event_catalog_visit(enum event_family family, event_visitor *visit,
				       void *context)
{
	CLEANUP(pmu_list_deinit) struct pmu_list pmus = pmu_list_read(NULL);
	if (!pmus.core_count &&
	    (family == FAMILY_HARDWARE || family == FAMILY_CACHE || family == FAMILY_PROCESSOR))
		return error_new(KILN_ERROR_UNSUPPORTED, "this machine has no hardware counters");
	switch (family) {
	case FAMILY_SOFTWARE:
	case FAMILY_HARDWARE:
		visit_generic(family == FAMILY_SOFTWARE ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
			      visit, context);
		return NULL;
	case FAMILY_CACHE:
		visit_caches(visit, context);
		return NULL;
	case FAMILY_PMU:
		vec_for_each (pmu, &pmus.pmus)
			visit_pmu(pmu, visit, context);
		return NULL;
	case FAMILY_PROCESSOR:
		return vendor_event_for_each(visit, context);
	case FAMILY_PROBE:
		visit_probes(&pmus, visit, context);
		return NULL;
	default:
		return visit_tracepoints(visit, context);
	}
}

#include "record/events/vendor.h"

#include "base/dynlib.h"
#include "config.h"

#if HAVE_LIBPFM

#include <perfmon/pfmlib.h>
#include <stdbool.h>

#define PFM_FUNCTIONS(X) \
	X(pfm_initialize) \
	X(pfm_get_os_event_encoding) \
	X(pfm_get_pmu_info) \
	X(pfm_get_event_info) X(pfm_get_event_attr_info) X(pfm_get_event_next) X(pfm_strerror)

struct pfm {
	PFM_FUNCTIONS(DYNLIB_MEMBER)
};

/* pfm_perf_encode_arg_t, whose header clashes with linux/perf_event.h. */
struct pfm_encoding {
	struct perf_event_attr *attr;
	char **full_name;
	size_t size;
	int index, cpu, flags, padding;
};

static struct kiln_error *load(struct pfm *pfm)
{
	TRY(dynlib_load("libpfm.so.4", (const char *[]){PFM_FUNCTIONS(DYNLIB_NAME) NULL}, pfm));
	int status = pfm->pfm_initialize();
	return status == PFM_SUCCESS ? NULL
				     : error_new(KILN_ERROR_UNSUPPORTED, "libpfm4: %s",
						 pfm->pfm_strerror(status));
}

struct kiln_error *vendor_event_find(const char *name, struct perf_event_attr *attr)
{
	struct pfm pfm;
	TRY(load(&pfm));
	struct perf_event_attr found = {.size = sizeof found};
	struct pfm_encoding encoding = {.attr = &found, .size = sizeof encoding};
	int status = pfm.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						   &encoding);
	if (status != PFM_SUCCESS)
		return error_new(KILN_ERROR_NOT_FOUND, "libpfm4: %s", pfm.pfm_strerror(status));
	attr->type = found.type;
	attr->config = found.config;
	attr->config1 = found.config1;
	attr->config2 = found.config2;
	return NULL;
}

/* An event with unit masks is listed once for each. */
static void visit_event(const struct pfm *pfm, int index, event_visitor *visit, void *context)
{
	pfm_event_info_t event = {.size = sizeof event};
	if (pfm->pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return;
	bool has_masks = false;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = {.size = sizeof mask};
		if (pfm->pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) !=
			    PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		g_autofree char *name = g_strconcat(event.name, ".", mask.name, NULL);
		visit(context, name, mask.desc);
		has_masks = true;
	}
	if (!has_masks)
		visit(context, event.name, event.desc);
}

struct kiln_error *vendor_event_for_each(event_visitor *visit, void *context)
{
	struct pfm pfm;
	TRY(load(&pfm));
	for (pfm_pmu_t id = 0; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = {.size = sizeof pmu};
		if (pfm.pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = pmu.first_event; index != -1;
		     index = pfm.pfm_get_event_next(index))
			visit_event(&pfm, index, visit, context);
	}
	return NULL;
}

#else

struct kiln_error *vendor_event_find(const char *name G_GNUC_UNUSED,
				     struct perf_event_attr *attr G_GNUC_UNUSED)
{
	return vendor_event_for_each(NULL, NULL);
}

struct kiln_error *vendor_event_for_each(event_visitor *visit G_GNUC_UNUSED,
					 void *context G_GNUC_UNUSED)
{
	return error_new(KILN_ERROR_UNSUPPORTED,
			 "this build has no libpfm4, which knows the processor's own event names");
}

#endif

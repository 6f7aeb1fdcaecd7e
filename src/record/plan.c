#include "record/plan.h"

#include "arch/registers.h"
#include "base/cleanup.h"
#include "record/clock.h"
#include "record/ring.h"
#include "system/text_file.h"

#include <errno.h>

/* The kernel's timers fire no faster, whatever period was asked for. */
enum { SHORTEST_TIMER_PERIOD = 10000 };

enum { UNKNOWN_RATE = 10000 };

/* A record takes the room of a whole copy, so a burst of events needs smaller ones to fit. */
enum { BURST_STACK_COPY = 8192, PRIVILEGED_BURST_STACK_COPY = 32768 };

#define ID_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

static int try_open(struct perf_event_attr attr)
{
	attr.disabled = true;
	AUTO_CLOSE int fd = perf_event_open(&attr, 0, -1, -1, 0);
	return fd < 0 ? errno : 0;
}

static void probe_features(struct plan *plan)
{
	struct perf_event_attr attr = perf_dummy_attr();
	attr.exclude_kernel = false;
	plan->sees_kernel = !try_open(attr);

	attr = perf_dummy_attr();
	attr.mmap2 = attr.build_id = true;
	plan->tracking.build_id = !try_open(attr);

	attr = perf_dummy_attr();
	attr.ksymbol = true;
	plan->tracking.ksymbol = plan->sees_kernel && !try_open(attr);

	attr = perf_dummy_attr();
	attr.sample_type = PERF_SAMPLE_CGROUP;
	plan->tracking.cgroup = !try_open(attr);

	attr = perf_dummy_attr();
	attr.read_format = PERF_FORMAT_LOST;
	if (!try_open(attr))
		plan->tracking.read_format |= PERF_FORMAT_LOST;
}

static void plan_tracking(struct plan *plan)
{
	struct perf_event_attr *attr = &plan->tracking;
	*attr = perf_dummy_attr();
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
	attr->sample_id_all = true;
	attr->sample_type = ID_FIELDS;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	probe_features(plan);
	plan->tracking_layout = perf_layout_of(attr, 0, false);
	plan->sample_fields = ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN |
			      (attr->cgroup ? PERF_SAMPLE_CGROUP : 0);
}

static struct kiln_error *choose_events(struct plan *plan, const struct record_settings *settings,
					const struct event_lookup *lookup)
{
	if (settings->wall) {
		plan->reads_waits = !plan->sees_kernel;
		return event_list_parse(&plan->events,
					plan->reads_waits ? "cpu-clock"
							  : "cpu-clock,context-switches/period=1/",
					lookup);
	}
	for (const char *const *text = settings->events; text && *text; text++)
		TRY(event_list_parse(&plan->events, *text, lookup));
	if (!plan->events.specs.count)
		event_list_add_default(&plan->events);
	if (plan->events.type_count > MAX_EVENT_TYPES)
		return error_new(KILN_ERROR_LIMIT, "more than %d events", MAX_EVENT_TYPES);
	return NULL;
}

bool sampler_is_clock(const struct sampler *sampler)
{
	const struct perf_event_attr *attr = &sampler->attr;
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static void limit_frequency(struct perf_event_attr *attr, struct profile *profile)
{
	uint64_t limit = text_file_number(SECOND / SHORTEST_TIMER_PERIOD,
					  "/proc/sys/kernel/perf_event_max_sample_rate");
	if (attr->sample_freq == MAX_FREQUENCY)
		attr->sample_freq = limit;
	if (attr->sample_freq <= limit)
		return;
	g_autofree char *message =
		g_strdup_printf("Sampled at %" G_GUINT64_FORMAT " Hz, the kernel's limit.", limit);
	g_autofree char *remedy = g_strdup_printf(
		"sudo sysctl kernel.perf_event_max_sample_rate=%llu", attr->sample_freq);
	profile_add_note(profile, message, remedy);
	attr->sample_freq = limit;
}

static void choose_rate(struct sampler *sampler, const struct record_settings *settings,
			struct profile *profile)
{
	struct perf_event_attr *attr = &sampler->attr;
	if (!attr->sample_period) {
		bool by_period =
			settings->period || (!settings->frequency && sampler->spec->every_event);
		attr->freq = !by_period;
		attr->sample_period = by_period ? MAX(settings->period, 1)
						: settings->frequency ?: DEFAULT_FREQUENCY;
	}
	if (attr->freq)
		limit_frequency(attr, profile);
	else if (sampler_is_clock(sampler))
		attr->sample_period = MAX(attr->sample_period, SHORTEST_TIMER_PERIOD);
	/* Asked for its period, a software event with a fixed one would sample every time. */
	if (attr->freq)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static uint32_t expected_rate(const struct sampler *sampler)
{
	if (sampler->attr.freq)
		return sampler->attr.sample_freq;
	return sampler_is_clock(sampler) ? SECOND / sampler->attr.sample_period : UNKNOWN_RATE;
}

bool sampler_is_bursty(const struct sampler *sampler)
{
	return !sampler->attr.freq && !sampler_is_clock(sampler) &&
	       !sampler_needs_counter(sampler) && sampler->attr.sample_period < 100;
}

static uint32_t choose_copy_size(const struct plan *plan, const struct sampler *sampler,
				 const struct record_settings *settings)
{
	if (settings->stack_size)
		return MIN((settings->stack_size + 7) & ~7U, KERNEL_STACK_COPY_LIMIT);
	if (!sampler_is_bursty(sampler) || sampler->marks_waits)
		return KERNEL_STACK_COPY_LIMIT;
	return plan->sees_kernel ? PRIVILEGED_BURST_STACK_COPY : BURST_STACK_COPY;
}

static struct kiln_error *add_sampler(struct plan *plan, const struct event_spec *spec,
				      const struct record_settings *settings,
				      struct profile *profile)
{
	struct sampler sampler = {.spec = spec,
				  .attr = spec->attr,
				  .marks_waits = settings->wall && spec->type_index};
	struct perf_event_attr *attr = &sampler.attr;
	if (!plan->sees_kernel && !attr->exclude_kernel) {
		if (spec->explicit_levels || spec->needs_kernel)
			return event_open_error(spec, EACCES, false);
		attr->exclude_kernel = attr->exclude_hv = true;
	}
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->exclude_idle |= sampler_is_clock(&sampler);
	attr->sample_type |= plan->sample_fields | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = REGISTER_MASK_NATIVE;
	attr->read_format = plan->tracking.read_format;
	attr->sample_id_all = attr->use_clockid = true;
	attr->clockid = RECORD_CLOCK;
	attr->context_switch = settings->wall && !sampler.marks_waits;
	choose_rate(&sampler, settings, profile);
	attr->sample_stack_user = choose_copy_size(plan, &sampler, settings);

	sampler.layout = perf_layout_of(attr, spec->type_index, false);
	plan->tracking.mmap_data |= (attr->sample_type & PERF_SAMPLE_ADDR) != 0;
	if (spec->type_index == profile->events.count)
		plan->frequency += sampler.marks_waits ? 0 : expected_rate(&sampler);
	vec_push(&plan->samplers, sampler);
	return NULL;
}

static void add_event_type(const struct sampler *sampler, bool wall, struct profile *profile)
{
	const struct event_spec *spec = sampler->spec;
	const struct perf_event_attr *attr = &sampler->attr;
	g_autoptr(GString) name = g_string_new(wall ? "wall-clock" : spec->name);
	if (!wall && attr->exclude_kernel && !spec->attr.exclude_kernel)
		g_string_append(name, ":u");
	profile_add_event_type(profile,
			       (struct event_type){
				       .name = profile_intern_string(profile, name->str),
				       .unit = profile_intern_string(profile, spec->unit),
				       .flags = spec->flags |
						(attr->exclude_kernel ? EVENT_USER_ONLY : 0) |
						(wall ? EVENT_WALL : 0),
				       .frequency = attr->freq ? attr->sample_freq : 0,
				       .period = attr->freq ? 0 : attr->sample_period,
			       });
}

struct kiln_error *plan_make(struct plan *plan, const struct record_settings *settings,
			     const struct event_lookup *lookup, struct profile *profile)
{
	plan_tracking(plan);
	TRY(choose_events(plan, settings, lookup));
	int errnum = try_open(perf_dummy_attr());
	if (errnum)
		return event_open_error(plan->events.specs.items, errnum, false);
	vec_for_each (spec, &plan->events.specs) {
		TRY(add_sampler(plan, spec, settings, profile));
		const struct sampler *sampler = vec_last(&plan->samplers);
		if (spec->type_index == profile->events.count && !sampler->marks_waits)
			add_event_type(sampler, settings->wall, profile);
	}
	return NULL;
}

bool sampler_can_use_bpf(const struct sampler *sampler)
{
	/* Tracepoints and probes take other types of program. Probes have a type from sysfs. */
	uint32_t type = sampler->attr.type;
	return type != PERF_TYPE_TRACEPOINT &&
	       (type < PERF_TYPE_MAX || !sampler->spec->every_event);
}

bool sampler_needs_counter(const struct sampler *sampler)
{
	uint32_t type = sampler->attr.type;
	return sampler_can_use_bpf(sampler) && type != PERF_TYPE_SOFTWARE &&
	       type != PERF_TYPE_BREAKPOINT;
}

void plan_use_bpf(struct plan *plan)
{
	vec_for_each (sampler, &plan->samplers) {
		if (!sampler_can_use_bpf(sampler))
			continue;
		struct perf_event_attr *attr = &sampler->attr;
		sampler->uses_bpf = true;
		attr->sample_type &=
			ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD;
		attr->sample_regs_user = attr->sample_stack_user = 0;
		sampler->layout = perf_layout_of(attr, sampler->layout.event, false);
	}
}

void plan_deinit(struct plan *plan)
{
	event_list_deinit(&plan->events);
	vec_deinit(&plan->samplers);
}

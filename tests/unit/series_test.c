#include "fleet/series.h"
#include "formats/protobuf.h"
#include "test.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

/* Appends the strings of each series' labels, which are field 1 of field 1. */
static struct kiln_error *print_labels(void *out, struct bytes request)
{
	struct protobuf_field series, label, text;
	for (struct cursor a = protobuf_cursor(request); protobuf_next(&a, &series);)
		for (struct cursor b = protobuf_cursor(series.bytes);
		     protobuf_next(&b, &label) && label.number == 1;)
			for (struct cursor c = protobuf_cursor(label.bytes);
			     protobuf_next(&c, &text);)
				g_string_append_printf(out, "%.*s%s", (int)text.bytes.size,
						       text.bytes.data,
						       text.number == 1 ? "=" : " ");
	return NULL;
}

static void assert_labels(const char *process, const char *cgroup, const char *expected)
{
	g_autoptr(Profile) profile = profile_create();
	struct event_type event = {profile_intern_string(profile, "page-faults")};
	profile_add_event_type(profile, event);
	struct thread thread = {.cgroup = profile_intern_string(profile, cgroup)};
	thread.process = profile_add_process(
		profile, (struct process){.name = profile_intern_string(profile, process)});
	samples_add(
		&profile->samples,
		&(struct sample){.weight = 1, .thread = profile_intern_thread(profile, thread)});
	g_autoptr(GString) text = g_string_new(NULL);
	assert_ok(series_encode(profile, &(struct series_labels){0}, print_labels, text));
	assert_true(g_str_has_prefix(text->str, "__name__=page_faults "));
	assert_string_equal(strchr(text->str, ' ') + 1, expected);
}

TEST(series_are_named_after_units_containers_and_processes)
{
	assert_labels("worker", "/system.slice/nginx.service",
		      "cgroup=/system.slice/nginx.service service_name=nginx ");
	assert_labels("redis", "/containerd.service/docker-" ID ".scope",
		      "cgroup=/containerd.service/docker-" ID ".scope container=" ID
		      " service_name=redis ");
	assert_labels("vi\xff", "/user@1000.service/app.slice",
		      "cgroup=/user@1000.service/app.slice service_name=vi\\xff ");
	assert_labels("kworker/3:1", "", "service_name=kworker ");
	assert_labels("", "", "service_name=unknown ");
}

#include "system/cpus.h"

#include "system/text_file.h"

#include <errno.h>

static bool parse_cpu(const char *text, guint64 *cpu)
{
	return g_ascii_string_to_unsigned(text, 10, 0, MAX_CPU, cpu, NULL);
}

struct kiln_error *cpu_list_parse(const char *text, struct cpu_list *list)
{
	g_autofree char *copy = g_strstrip(g_strdup(text));
	g_auto(GStrv) parts = g_strsplit(copy, ",", -1);
	g_autoptr(GByteArray) chosen = g_byte_array_new();
	for (char **part = parts; *part; part++) {
		char *rest = g_strstrip(*part);
		const char *from = strsep(&rest, "-");
		guint64 first, last;
		if (!parse_cpu(from, &first) || !parse_cpu(rest ?: from, &last) || last < first)
			return error_new(KILN_ERROR_USAGE,
					 "'%s' is not a list of CPUs such as 0-3,8", copy);
		while (chosen->len <= last)
			g_byte_array_append(chosen, (const guint8 *)"", 1);
		memset(chosen->data + first, 1, last - first + 1);
	}
	list->cpus.count = 0;
	for (unsigned cpu = 0; cpu < chosen->len; cpu++)
		if (chosen->data[cpu])
			vec_push(&list->cpus, (int)cpu);
	return NULL;
}

struct kiln_error *cpu_list_online(struct cpu_list *list)
{
	static const char path[] = "/sys/devices/system/cpu/online";
	g_autofree char *text = text_file_read(path);
	if (!text)
		return error_advise(error_errno(errno, "cannot read %s", path),
				    "Mount it with: sudo mount -t sysfs sysfs /sys");
	return cpu_list_parse(text, list);
}

static int compare_cpus(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

bool cpu_list_contains(const struct cpu_list *list, int cpu)
{
	return list->cpus.count &&
	       bsearch(&cpu, list->cpus.items, list->cpus.count, sizeof cpu, compare_cpus);
}

void cpu_list_format(const struct cpu_list *list, GString *out)
{
	const int *cpus = list->cpus.items;
	for (size_t first = 0, last; first < list->cpus.count; first = last + 1) {
		last = first;
		while (last + 1 < list->cpus.count && cpus[last + 1] == cpus[last] + 1)
			last++;
		g_string_append_printf(out, "%s%d", first ? "," : "", cpus[first]);
		if (last > first)
			g_string_append_printf(out, "-%d", cpus[last]);
	}
}

void cpu_list_deinit(struct cpu_list *list)
{
	vec_deinit(&list->cpus);
}

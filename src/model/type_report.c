#include "model/type_report.h"

static const struct {
	const char *key, *text;
} reasons[MISS_REASONS] = {
	[MISS_NO_ACCESS] = {"no_access", "the instruction touches no memory"},
	[MISS_STACK] = {"stack", "a saved register or a scalar on the stack"},
	[MISS_AMBIGUOUS] = {"ambiguous", "several instructions lead to the sampled one"},
	[MISS_UNKNOWN_TYPE] = {"unknown_type", "the address has no known type"},
	[MISS_NO_DEBUG_INFO] = {"no_debug_info", "the code has no debug info (build with -g)"},
	[MISS_NO_CODE] = {"no_code",
			  "its binary or vmlinux is not at hand, or not x86-64 or arm64"},
	[MISS_NOT_RUNNING] = {"not_running", "the thread was not running"},
};

const char *miss_reason_key(enum miss_reason reason)
{
	return reasons[reason].key;
}

const char *miss_reason_text(enum miss_reason reason)
{
	return reasons[reason].text;
}

void type_report_destroy(struct type_report *report)
{
	if (!report)
		return;
	arena_deinit(&report->arena);
	g_free(report);
}

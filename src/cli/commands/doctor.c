/* kiln doctor: what this user can record here, and the commands that allow more. */
#include "base/cleanup.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/output.h"
#include "cli/cli.h"
#include "config.h"
#include "session/checkup.h"
#include "system/cpus.h"

#include <sys/utsname.h>

enum { KEY_JSON = 0x200, TITLE_WIDTH = 34 };

static error_t parse(int key, char *argument G_GNUC_UNUSED, struct argp_state *state)
{
	if (key != KEY_JSON)
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static const struct argp argp = {
	.options = (const struct argp_option[]){{"json", KEY_JSON, NULL, 0, "Print JSON", 0}, {0}},
	.parser = parse,
	.doc = "Say what this user can record here, what is missing, and how to fix it.\v"
	       "It changes nothing. The exit status is 1 if nothing can be recorded.",
};

static void write_text(GString *out, const struct checkup *checkup, const struct utsname *system,
		       const char *cpus)
{
	g_string_append_printf(out, "Kiln " KILN_VERSION " on Linux %s, %s, CPUs %s, user %u\n\n",
			       system->release, system->machine, cpus, geteuid());
	vec_for_each (check, &checkup->checks) {
		g_autofree char *line = g_strdup_printf(
			"  %-4s %-*s %s", check->ok ? "yes" : "no", TITLE_WIDTH, check->title,
			check->ok && check->detail ? check->detail : "");
		escape_text(out, g_strchomp(line));
		g_string_append_c(out, '\n');
		if (!check->ok)
			g_string_append_printf(out, "         Why: %s\n", check->detail);
		if (check->remedy)
			g_string_append_printf(out, "         Fix: %s\n", check->remedy);
	}
	g_string_append(out,
			checkup->checks.items[0].ok
				? "\n`kiln record -- COMMAND` works for this user.\n"
				: "\nNothing can be recorded until the first line is fixed.\n");
}

static void write_json(GString *out, const struct checkup *checkup, const struct utsname *system,
		       const char *cpus)
{
	struct json json = {out};
	json_begin_object(&json, NULL);
	json_string(&json, "kernel", system->release);
	json_string(&json, "machine", system->machine);
	json_string(&json, "cpus", cpus);
	json_begin_array(&json, "checks");
	vec_for_each (check, &checkup->checks) {
		json_begin_object(&json, NULL);
		json_string(&json, "name", check->name);
		json_bool(&json, "ok", check->ok);
		json_string(&json, "detail", check->detail);
		json_string(&json, "remedy", check->remedy);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	g_string_append_c(out, '\n');
}

static int run(int argc, char **argv)
{
	bool as_json = false;
	argp_parse(&argp, argc, argv, 0, NULL, &as_json);
	CLEANUP(checkup_deinit) struct checkup checkup = checkup_run();
	struct utsname system = {0};
	uname(&system);
	CLEANUP(cpu_list_deinit) struct cpu_list online = {0};
	kiln_error_free(cpu_list_online(&online));
	g_autoptr(GString) cpus = g_string_new(NULL);
	cpu_list_format(&online, cpus);

	CLEANUP(output_deinit) struct output output;
	output_init(&output, fileno(stdout));
	(as_json ? write_json : write_text)(output.text, &checkup, &system, cpus->str);
	return cli_finish(output_commit(&output)) ?: !checkup.checks.items[0].ok;
}

COMMAND(.name = "doctor", .summary = "Say what can be recorded here, and how to fix the rest",
	.rank = 820, .argp = &argp, .run = run);

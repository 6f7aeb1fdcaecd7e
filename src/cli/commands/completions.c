/* kiln completions: shell completion scripts, made from the commands' own option tables. */
#include "base/output.h"
#include "cli/cli.h"

#include <string.h>

struct shell {
	const char *name;
	void (*write)(GString *out, const struct command **commands);
};

static void collect_options(const struct argp *argp, GPtrArray *found)
{
	for (const struct argp_option *option = argp->options;
	     option && (option->name || option->key || option->doc || option->group); option++)
		if (option->name && !(option->flags & (OPTION_HIDDEN | OPTION_DOC)))
			g_ptr_array_add(found, (void *)option);
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		collect_options(child->argp, found);
}

/* NULL-terminated. Free with g_free. */
static const struct argp_option **options_of(const struct command *command)
{
	GPtrArray *found = g_ptr_array_new();
	collect_options(command->argp, found);
	g_ptr_array_add(found, NULL);
	return (const struct argp_option **)g_ptr_array_free(found, FALSE);
}

/* Appends a space and one quoted word; the three shells agree on single quotes. */
G_GNUC_PRINTF(2, 3) static void append_word(GString *out, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *word = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_autofree char *quoted = g_shell_quote(word);
	g_string_append_printf(out, " %s", quoted);
}

static void write_bash(GString *out, const struct command **commands)
{
	g_string_append(out, "_kiln() {\n\tlocal word=${COMP_WORDS[COMP_CWORD]} choices=\n"
			     "\tif ((COMP_CWORD == 1)); then\n\t\tchoices='");
	for (const struct command **command = commands; *command; command++)
		g_string_append_printf(out, "%s ", (*command)->name);
	g_string_append(out, "--help --version'\n\telif [[ $word == -* ]]; then\n"
			     "\t\tcase ${COMP_WORDS[1]} in\n");
	for (; *commands; commands++) {
		g_autofree const struct argp_option **options = options_of(*commands);
		g_string_append_printf(out, "\t\t%s) choices='", (*commands)->name);
		for (const struct argp_option **option = options; *option; option++)
			g_string_append_printf(out, "--%s ", (*option)->name);
		g_string_append(out, "--help' ;;\n");
	}
	g_string_append(out, "\t\tesac\n\tfi\n"
			     "\tmapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n}\n"
			     "complete -o default -F _kiln kiln\n");
}

static void write_zsh(GString *out, const struct command **commands)
{
	g_string_append(out,
			"#compdef kiln\nlocal -a choices\nif ((CURRENT == 2)); then\n\tchoices=(");
	for (const struct command **command = commands; *command; command++)
		append_word(out, "%s:%s", (*command)->name, (*command)->summary);
	g_string_append(out, ")\n\t_describe command choices\nelif [[ $PREFIX == -* ]]; then\n"
			     "\tcase $words[2] in\n");
	for (; *commands; commands++) {
		g_autofree const struct argp_option **options = options_of(*commands);
		g_string_append_printf(out, "\t%s) choices=(", (*commands)->name);
		for (const struct argp_option **option = options; *option; option++)
			append_word(out, "--%s:%s", (*option)->name, (*option)->doc ?: "");
		g_string_append(out, ") ;;\n");
	}
	g_string_append(out, "\tesac\n\t_describe option choices\nelse\n\t_files\nfi\n");
}

static void write_fish(GString *out, const struct command **commands)
{
	for (; *commands; commands++) {
		const char *name = (*commands)->name;
		g_string_append_printf(out, "complete -c kiln -f -n __fish_use_subcommand -a %s -d",
				       name);
		append_word(out, "%s", (*commands)->summary);
		g_string_append_c(out, '\n');
		g_autofree const struct argp_option **options = options_of(*commands);
		for (const struct argp_option **option = options; *option; option++) {
			g_string_append_printf(
				out,
				"complete -c kiln -n '__fish_seen_subcommand_from %s' -l %s%s -d",
				name, (*option)->name, (*option)->arg ? " -r" : "");
			append_word(out, "%s", (*option)->doc ?: "");
			g_string_append_c(out, '\n');
		}
	}
}

static const struct shell shells[] = {
	{"bash", write_bash}, {"zsh", write_zsh}, {"fish", write_fish}};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	const struct shell **shell = state->input;
	if (key == ARGP_KEY_ARG && !*shell)
		for (size_t i = 0; i < G_N_ELEMENTS(shells); i++)
			if (strcmp(shells[i].name, argument) == 0) {
				*shell = &shells[i];
				return 0;
			}
	if (key == ARGP_KEY_ARG || key == ARGP_KEY_NO_ARGS)
		argp_error(state, "name one shell: bash, zsh or fish");
	return ARGP_ERR_UNKNOWN;
}

static const struct argp argp = {
	.parser = parse, .args_doc = "bash|zsh|fish", .doc = "Print a shell's completion script."};

static int run(int argc, char **argv)
{
	const struct shell *shell = NULL;
	argp_parse(&argp, argc, argv, 0, NULL, (void *)&shell);
	g_autofree const struct command **commands = cli_commands();
	struct output output;
	output_init(&output, fileno(stdout));
	shell->write(output.text, commands);
	struct kiln_error *error = output_commit(&output);
	output_deinit(&output);
	return cli_finish(error);
}

COMMAND(.name = "completions", .summary = "Print a shell's completion script", .rank = 900,
	.argp = &argp, .run = run);

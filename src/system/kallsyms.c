#include "system/kallsyms.h"

#include "system/permissions.h"
#include "system/text_file.h"

bool kallsyms_parse_line(char *line, struct kernel_symbol *symbol)
{
	uint64_t address = 0;
	for (; g_ascii_isxdigit(*line); line++)
		address = address << 4 | ((*line & 15) + (*line > '9' ? 9 : 0));
	if (line[0] != ' ' || !line[1] || line[2] != ' ' || !line[3])
		return false;
	char *module = line + 3;
	const char *name = strsep(&module, "\t");
	*symbol = (struct kernel_symbol){address, name, module, line[1]};
	return true;
}

/* Of aliases, the kernel's own backtraces take the first in the text, so that one sorts last. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(b->name, a->name);
}

/* The image's symbols come sorted but for aliases, so only those and the rest need sorting. */
static void sort_symbols(struct kernel_symbol *symbols, size_t count)
{
	size_t sorted = MIN(count, 1);
	while (sorted < count && symbols[sorted - 1].address <= symbols[sorted].address)
		sorted++;
	for (size_t first = 0, end; first < sorted; first = end) {
		for (end = first + 1;
		     end < sorted && symbols[end].address == symbols[first].address;)
			end++;
		if (end - first > 1)
			qsort(symbols + first, end - first, sizeof *symbols, compare_symbols);
	}
	if (sorted == count)
		return;
	size_t rest_count = count - sorted;
	g_autofree struct kernel_symbol *rest =
		g_memdup2(symbols + sorted, rest_count * sizeof *rest);
	qsort(rest, rest_count, sizeof *rest, compare_symbols);
	while (rest_count) {
		bool from_image =
			sorted && compare_symbols(&symbols[sorted - 1], &rest[rest_count - 1]) > 0;
		symbols[--count] = from_image ? symbols[--sorted] : rest[--rest_count];
	}
}

static void adopt_text(struct kallsyms *table, char *text)
{
	kallsyms_deinit(table);
	table->text = text;
	struct kernel_symbol symbol;
	/* arm64 modules have mapping symbols, $x and $d, inside functions. */
	for (char *line; (line = text_next_line(&text));)
		if (kallsyms_parse_line(line, &symbol) && symbol.address && symbol.name[0] != '$' &&
		    strncmp(symbol.name, ".L", 2) != 0)
			vec_push(&table->symbols, symbol);
	sort_symbols(table->symbols.items, table->symbols.count);
}

void kallsyms_parse(struct bytes text, struct kallsyms *table)
{
	adopt_text(table, g_strndup((const char *)text.data, text.size));
}

struct kiln_error *kallsyms_read(struct kallsyms *table)
{
	adopt_text(table, text_file_read("/proc/kallsyms"));
	if (table->symbols.count)
		return NULL;
	return permission_advise(error_new(KILN_ERROR_PERMISSION, "cannot read kernel symbols"),
				 ACCESS_KERNEL_SYMBOLS);
}

void kallsyms_deinit(struct kallsyms *table)
{
	vec_deinit(&table->symbols);
	g_clear_pointer(&table->text, g_free);
}

const struct kernel_symbol *kallsyms_find(const struct kallsyms *table, uint64_t address)
{
	size_t low = 0, high = table->symbols.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (table->symbols.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &table->symbols.items[low - 1] : NULL;
}

const struct kernel_symbol *kallsyms_find_name(const struct kallsyms *table, const char *name,
					       const struct kernel_symbol *previous)
{
	for (size_t i = previous ? previous - table->symbols.items + 1 : 0;
	     i < table->symbols.count; i++)
		if (strcmp(table->symbols.items[i].name, name) == 0)
			return &table->symbols.items[i];
	return NULL;
}

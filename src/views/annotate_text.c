#include "analysis/names.h"
#include "analysis/units.h"
#include "views/annotate.h"
#include "views/annotate_arrows.h"

#include <inttypes.h>

enum {
	SHORT_SOURCE = 60, /* lines; a longer function shows only what is near its heat */
	SHORT_BODY = 150,  /* instructions */
	SOURCE_CONTEXT = 2,
	BODY_CONTEXT = 6,
	WARM_ONE_IN = 200,
	SHOWN_BODIES = 4,
	TEXT_COLUMN = 40,
	MARGIN = 2 * SHARE_WIDTH + 2,
};

struct printer {
	struct page *page;
	const struct annotation *annotation;
	const struct annotate_view *view;
	uint64_t whole; /* that shares are of: the function with its calls */
	size_t noted;	/* the text up to here has its items in the view's lines */
};

/* Ends a line, and says what it shows. Those before it show nothing. */
static void end_line(struct printer *printer, struct annotated_line line)
{
	page_end_line(printer->page);
	const GString *text = printer->page->output.text;
	for (; printer->view->lines && printer->noted < text->len; printer->noted++)
		if (text->str[printer->noted] == '\n')
			vec_push(printer->view->lines,
				 printer->noted + 1 == text->len
					 ? line
					 : (struct annotated_line){0, NO_INDEX, NO_INDEX});
}

static void blank_line(struct printer *printer)
{
	end_line(printer, (struct annotated_line){0, NO_INDEX, NO_INDEX});
}

static size_t room(const struct printer *printer, size_t used)
{
	return printer->page->width > used + 20 ? printer->page->width - used : 20;
}

static void print_weights(struct printer *printer, uint64_t weight, uint64_t call_weight)
{
	for (int i = 0; i < 2; i++, weight = call_weight) {
		if (weight)
			page_share(printer->page, share_of(weight, printer->whole));
		page_spaces(printer->page, weight ? 1 : SHARE_WIDTH + 1);
	}
}

static bool is_warm(const struct printer *printer, uint64_t weight)
{
	return weight && weight >= printer->whole / WARM_ONE_IN;
}

static void print_code(struct printer *printer, const char *code, size_t used)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (; *code; code++)
		do
			g_string_append_c(text, *code == '\t' ? ' ' : *code);
		while (*code == '\t' && text->len % 4);
	text_append_fitted(printer->page->output.text, text->str, room(printer, used));
}

static const struct source_file *source_of(const struct printer *printer, const char *path)
{
	return source_files_get(printer->view->sources, path, printer->annotation->binary_time);
}

static void print_source_line(struct printer *printer, const struct source_file *file,
			      struct line_weight line)
{
	print_weights(printer, line.weight, line.call_weight);
	page_print(printer->page, STYLE_DIM, "%6u  ", line.line);
	print_code(printer, line.line ? source_file_line(file, line.line) ?: "" : "(no line)",
		   MARGIN + 8);
	end_line(printer, (struct annotated_line){line.weight, NO_INDEX, NO_INDEX});
}

static void print_file(struct printer *printer, const struct line_weight *lines, size_t count)
{
	struct page *page = printer->page;
	const struct source_file *file = source_of(printer, lines->file);
	page_print(page, STYLE_BOLD, "  Self  Calls   Line  %s\n", file->path);
	if (file->problem)
		page_print(page, STYLE_YELLOW,
			   "! Cannot read it: %s. If it has moved, use --source-map FROM=TO.\n",
			   file->problem);
	else if (file->is_newer)
		page_print(page, STYLE_YELLOW,
			   "! The source is newer than the binary, so lines may have moved.\n");
	uint32_t first = lines[count > 1 && !lines->line].line;
	bool shows_all = printer->view->whole || lines[count - 1].line - first <= SHORT_SOURCE;
	uint64_t next = 0; /* the first line that is not yet printed */
	size_t at = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t line = lines[i].line, weight = lines[i].weight + lines[i].call_weight;
		bool has_text = source_file_line(file, line);
		if (shows_all ? !weight && !has_text : !is_warm(printer, weight))
			continue;
		uint64_t low = line, high = line;
		if (has_text) {
			low = MAX(line, SOURCE_CONTEXT + 1) - SOURCE_CONTEXT;
			high = MIN(line + (shows_all && i + 1 == count ? 0 : SOURCE_CONTEXT),
				   file->line_count);
			if (next > 1 && low <= next + (shows_all ? SHORT_SOURCE : 1))
				low = next;
		}
		if (has_text && next > 1 && low > next)
			page_print(page, STYLE_DIM, "%*s\n", MARGIN + 6, "...");
		for (next = MAX(next, low); next <= high; next++) {
			while (at + 1 < count && lines[at].line < next)
				at++;
			print_source_line(printer, file,
					  lines[at].line == next
						  ? lines[at]
						  : (struct line_weight){.line = next});
		}
	}
	blank_line(printer);
}

static void print_source(struct printer *printer)
{
	line_weights lines = annotation_line_weights(printer->annotation);
	for (size_t first = 0, end = 0; first < lines.count; first = end) {
		uint64_t weight = 0;
		for (; end < lines.count &&
		       strcmp(lines.items[end].file, lines.items[first].file) == 0;
		     end++)
			weight += lines.items[end].weight + lines.items[end].call_weight;
		if (weight || printer->view->whole)
			print_file(printer, &lines.items[first], end - first);
	}
	if (!lines.count)
		page_print(printer->page, STYLE_YELLOW,
			   "! It has no source lines. Build with -g, or install the debug "
			   "package.\n\n");
	vec_deinit(&lines);
}

static const char *last_part(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool is_within(const struct annotated_body *body, uint32_t place, uint32_t outer)
{
	while (place != NO_INDEX && place != outer)
		place = body->places[place].caller;
	return place == outer;
}

/* The line of an instruction, below the inlined calls that it does not share with the last one. */
static void print_places(struct printer *printer, const struct annotated_body *body,
			 const struct arrows *arrows, uint32_t index, uint32_t last, int indent)
{
	struct page *page = printer->page;
	VEC(uint32_t) chain = {0};
	for (uint32_t place = body->instructions[index].place; place != NO_INDEX;
	     place = body->places[place].caller)
		vec_push(&chain, place);
	for (size_t depth = 0; depth < chain.count; depth++) {
		uint32_t id = chain.items[chain.count - 1 - depth];
		const struct annotated_place *place = &body->places[id];
		if (!place->line || (depth + 1 < chain.count && is_within(body, last, id)))
			continue;
		size_t start = page->output.text->len;
		page_spaces(page, indent);
		arrows_append_above(page->output.text, arrows, index, page->unicode);
		page_spaces(page, 1 + MIN(depth, 8) * 2);
		page_style(page, STYLE_GREEN);
		if (depth || body->inlined) {
			name_append_fitted(page->output.text, place->function,
					   MIN(room(printer, 0) / 4, 4096));
			page_spaces(page, 1);
		}
		page_print(page, STYLE_GREEN, "%s:%u  ", last_part(place->file), place->line);
		const char *code =
			printer->view->no_source
				? NULL
				: source_file_line(source_of(printer, place->file), place->line);
		if (code) {
			page_style(page, STYLE_DIM);
			print_code(printer, code + strspn(code, " \t"),
				   page->output.text->len - start);
			page_style(page, STYLE_PLAIN);
		}
		blank_line(printer);
	}
	vec_deinit(&chain);
}

static void print_instruction(struct printer *printer, const struct annotated_body *body,
			      const struct arrows *arrows, uint32_t index, int digits)
{
	struct page *page = printer->page;
	const struct annotated_instruction *at = &body->instructions[index];
	print_weights(printer, at->weight, at->call_weight);
	page_print(page, STYLE_DIM, "%*" PRIx64 " ", digits, at->address);
	arrows_append(page->output.text, arrows, body, index, page->unicode);
	page_print(page, STYLE_PLAIN, " %-*s", TEXT_COLUMN, at->text);
	const char *notes[] = {at->field, at->symbol};
	for (size_t i = 0; i < G_N_ELEMENTS(notes); i++) {
		if (!*notes[i])
			continue;
		page_style(page, i ? STYLE_MAGENTA : STYLE_CYAN);
		g_string_append(page->output.text, i ? " <" : " ");
		name_append_fitted(
			page->output.text, notes[i],
			room(printer, MARGIN + digits + arrows->lane_count + TEXT_COLUMN + 6));
		g_string_append(page->output.text, i ? ">" : "");
		page_style(page, STYLE_PLAIN);
	}
	end_line(printer,
		 (struct annotated_line){at->weight, body - printer->annotation->bodies, index});
}

static bool *choose_instructions(const struct printer *printer, const struct annotated_body *body)
{
	size_t count = body->instruction_count;
	bool *shown = g_new0(bool, count + 1);
	uint64_t most = 0;
	for (size_t i = 0; i < count; i++)
		most = MAX(most, body->instructions[i].weight + body->instructions[i].call_weight);
	for (size_t i = 0; i < count; i++) {
		uint64_t weight = body->instructions[i].weight + body->instructions[i].call_weight;
		if (printer->view->whole || count <= SHORT_BODY || weight == most ||
		    is_warm(printer, weight))
			for (size_t near = i - MIN(i, BODY_CONTEXT);
			     near <= i + BODY_CONTEXT && near < count; near++)
				shown[near] = true;
	}
	return shown;
}

/* Returns whether it left anything out. */
static bool print_body(struct printer *printer, const struct annotated_body *body)
{
	struct page *page = printer->page;
	size_t count = body->instruction_count;
	int digits =
		MAX(g_bit_storage(count ? body->instructions[count - 1].address : 0) + 3, 28) / 4;
	page_print(page, STYLE_BOLD, "  Self  Calls %*s  %s", digits, "Address",
		   body->inlined ? "inlined into " : "");
	name_append_fitted(page->output.text, body->symbol, room(printer, 56));
	page_print(page, STYLE_DIM, " in %s\n", body->module);
	g_autofree bool *shown = choose_instructions(printer, body);
	struct arrows arrows;
	arrows_init(&arrows, body, shown);
	uint32_t last = NO_INDEX;
	bool is_cut = false;
	for (uint32_t i = 0; i < count; i++) {
		if (!shown[i]) {
			if (!i || shown[i - 1])
				page_print(page, STYLE_DIM, "%*s\n", MARGIN + digits, "...");
			last = NO_INDEX;
			is_cut = true;
			continue;
		}
		if (body->instructions[i].place != last)
			print_places(printer, body, &arrows, i, last, MARGIN + digits + 1);
		last = body->instructions[i].place;
		print_instruction(printer, body, &arrows, i, digits);
	}
	arrows_deinit(&arrows);
	blank_line(printer);
	return is_cut;
}

void annotation_print(struct page *page, const struct annotation *annotation,
		      const struct annotate_view *view)
{
	struct printer printer = {page, annotation, view, annotation->weight,
				  page->output.text->len};
	for (size_t i = 0; i < annotation->body_count; i++)
		for (size_t j = 0; j < annotation->bodies[i].instruction_count; j++)
			printer.whole += annotation->bodies[i].instructions[j].call_weight;
	/* Under recursion, calls hold the function's own weight too. */
	printer.whole = MIN(printer.whole, annotation->profile_weight);
	page_style(page, STYLE_BOLD);
	name_append_fitted(page->output.text, annotation->function, room(&printer, 40));
	page_style(page, STYLE_PLAIN);
	page_print(page, STYLE_PLAIN, ": %s samples, %s of the profile\n",
		   format_count(annotation->samples).text,
		   format_share(share_of(annotation->weight, annotation->profile_weight)).text);
	blank_line(&printer);
	if (!view->no_source)
		print_source(&printer);
	size_t count = view->no_assembly ? 0 : annotation->body_count;
	bool is_cut = !view->whole && count > SHOWN_BODIES;
	for (size_t i = 0; i < (view->whole ? count : MIN(count, SHOWN_BODIES)); i++)
		is_cut |= print_body(&printer, &annotation->bodies[i]);
	if (is_cut) {
		page_print(page, STYLE_DIM, "Cold code is left out; --all shows it.");
		blank_line(&printer);
	}
}

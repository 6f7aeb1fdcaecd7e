#include "views/annotate.h"

/* The outermost, if the function was inlined into itself. */
static const struct annotated_place *own_place(const struct annotation *annotation,
					       const struct annotated_body *body, uint32_t place)
{
	const struct annotated_place *own = NULL;
	for (; place != NO_INDEX; place = body->places[place].caller)
		if (strcmp(body->places[place].function, annotation->function) == 0 ||
		    (!own && !body->inlined && body->places[place].caller == NO_INDEX))
			own = &body->places[place];
	return own;
}

static int compare_lines(const void *a, const void *b)
{
	const struct line_weight *x = a, *y = b;
	return (x->file == y->file ? 0 : strcmp(x->file, y->file)) ?: COMPARE(x->line, y->line);
}

line_weights annotation_line_weights(const struct annotation *annotation)
{
	line_weights lines = {0};
	array_for_each (body, annotation->bodies, annotation->body_count)
		for (size_t i = 0; i < body->instruction_count; i++) {
			const struct annotated_instruction *at = &body->instructions[i];
			const struct annotated_place *place =
				own_place(annotation, body, at->place);
			if (place && *place->file)
				vec_push(&lines,
					 (struct line_weight){place->file, place->line, at->samples,
							      at->weight, at->call_weight});
		}
	vec_sort(&lines, compare_lines);
	size_t kept = 0;
	vec_for_each (line, &lines) {
		if (!kept || compare_lines(line, &lines.items[kept - 1])) {
			lines.items[kept++] = *line;
			continue;
		}
		lines.items[kept - 1].samples += line->samples;
		lines.items[kept - 1].weight += line->weight;
		lines.items[kept - 1].call_weight += line->call_weight;
	}
	lines.count = kept;
	return lines;
}

static void write_instruction(struct json *json, const struct annotated_body *body,
			      const struct annotated_instruction *at)
{
	json_begin_object(json, NULL);
	json_uint(json, "address", at->address);
	json_string(json, "text", at->text);
	json_uint(json, "samples", at->samples);
	json_uint(json, "weight", at->weight);
	json_uint(json, "call_weight", at->call_weight);
	if (*at->symbol)
		json_string(json, "symbol", at->symbol);
	if (*at->field)
		json_string(json, "field", at->field);
	if (at->jump != NO_INDEX)
		json_uint(json, "jump", body->instructions[at->jump].address);
	json_bool(json, "jump_target", at->is_jump_target);
	json_begin_array(json, "frames");
	for (uint32_t place = at->place; place != NO_INDEX; place = body->places[place].caller) {
		json_begin_object(json, NULL);
		json_string(json, "function", body->places[place].function);
		json_string(json, "file", body->places[place].file);
		json_uint(json, "line", body->places[place].line);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

void annotation_write_json(struct json *json, const struct annotation *annotation)
{
	json_string(json, "function", annotation->function);
	json_uint(json, "samples", annotation->samples);
	json_uint(json, "weight", annotation->weight);
	line_weights lines = annotation_line_weights(annotation);
	json_begin_array(json, "lines");
	vec_for_each (line, &lines) {
		json_begin_object(json, NULL);
		json_string(json, "file", line->file);
		json_uint(json, "line", line->line);
		json_uint(json, "samples", line->samples);
		json_uint(json, "weight", line->weight);
		json_uint(json, "call_weight", line->call_weight);
		json_end_object(json);
	}
	json_end_array(json);
	vec_deinit(&lines);
	json_begin_array(json, "bodies");
	array_for_each (body, annotation->bodies, annotation->body_count) {
		json_begin_object(json, NULL);
		json_string(json, "symbol", body->symbol);
		json_string(json, "module", body->module);
		json_bool(json, "inlined", body->inlined);
		json_uint(json, "samples", body->samples);
		json_uint(json, "weight", body->weight);
		json_begin_array(json, "instructions");
		for (size_t i = 0; i < body->instruction_count; i++)
			write_instruction(json, body, &body->instructions[i]);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

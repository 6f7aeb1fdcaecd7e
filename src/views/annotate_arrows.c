#include "views/annotate_arrows.h"

#include "base/vec.h"

/* Longer jumps would keep a lane for pages. */
enum { MAX_SPAN = 200 };

enum { UP = 1, DOWN = 2, RIGHT = 4, LEFT = 8 };

struct jump {
	uint32_t from, to, low, high;
};

static int compare_spans(const void *a, const void *b)
{
	const struct jump *x = a, *y = b;
	return COMPARE(x->high - x->low, y->high - y->low) ?: COMPARE(x->from, y->from);
}

/* `owners` has the target of the arrow in each cell, plus 1. Jumps to one place share a lane. */
static bool lane_is_free(uint32_t (*owners)[MAX_LANES], const bool *shown, struct jump jump,
			 unsigned lane)
{
	for (uint32_t i = jump.low; i <= jump.high; i++)
		if (!shown[i] || (owners[i][lane] && owners[i][lane] != jump.to + 1))
			return false;
	return true;
}

void arrows_init(struct arrows *arrows, const struct annotated_body *body, const bool *shown)
{
	size_t count = body->instruction_count;
	*arrows = (struct arrows){g_malloc0_n(count + 1, sizeof *arrows->cells)};
	uint32_t(*owners)[MAX_LANES] = g_malloc0_n(count + 1, sizeof *owners);
	VEC(struct jump) jumps = {0};
	for (uint32_t i = 0; i < count; i++) {
		uint32_t to = body->instructions[i].jump;
		if (to != NO_INDEX && shown[i] && MAX(i, to) - MIN(i, to) <= MAX_SPAN)
			vec_push(&jumps, (struct jump){i, to, MIN(i, to), MAX(i, to)});
	}
	vec_sort(&jumps, compare_spans);
	vec_for_each (jump, &jumps) {
		unsigned lane = 0;
		while (lane < MAX_LANES && !lane_is_free(owners, shown, *jump, lane))
			lane++;
		if (lane == MAX_LANES)
			continue;
		arrows->lane_count = MAX(arrows->lane_count, lane + 1);
		for (uint32_t i = jump->low; i <= jump->high; i++) {
			owners[i][lane] = jump->to + 1;
			arrows->cells[i][lane] |=
				(i > jump->low ? UP : 0) | (i < jump->high ? DOWN : 0);
		}
		arrows->cells[jump->from][lane] |= RIGHT;
		arrows->cells[jump->to][lane] |= RIGHT;
	}
	vec_deinit(&jumps);
	g_free(owners);
}

void arrows_deinit(struct arrows *arrows)
{
	g_free(arrows->cells);
}

static const char *glyph(unsigned cell, bool unicode)
{
	static const char *const lines[16] = {" ", "│", "│", "│", "─", "└", "┌", "├",
					      "─", "┘", "┐", "┤", "─", "┴", "┬", "┼"};
	static const char *const plain[16] = {" ", "|", "|", "|", "-", "`", ",", "+",
					      "-", "+", "+", "+", "-", "+", "+", "+"};
	return (unicode ? lines : plain)[cell];
}

void arrows_append(GString *out, const struct arrows *arrows, const struct annotated_body *body,
		   uint32_t index, bool unicode)
{
	bool crosses = false;
	for (unsigned lane = arrows->lane_count; lane-- > 0;) {
		unsigned cell = arrows->cells[index][lane] | (crosses ? LEFT | RIGHT : 0);
		crosses = cell & RIGHT;
		g_string_append(out, glyph(cell, unicode));
	}
	const struct annotated_instruction *at = &body->instructions[index];
	if (at->is_jump_target)
		g_string_append_c(out, '>');
	else if (crosses || at->jump == NO_INDEX)
		g_string_append(out, glyph(crosses ? RIGHT : 0, unicode));
	else
		g_string_append(out,
				at->jump > index ? (unicode ? "↓" : "v") : (unicode ? "↑" : "^"));
}

void arrows_append_above(GString *out, const struct arrows *arrows, uint32_t index, bool unicode)
{
	for (unsigned lane = arrows->lane_count; lane-- > 0;)
		g_string_append(out, glyph(arrows->cells[index][lane] & UP, unicode));
	g_string_append_c(out, ' ');
}

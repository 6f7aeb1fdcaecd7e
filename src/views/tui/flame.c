/* The flame graph, a cell high for each frame, with the root at the top. */
#include "analysis/names.h"
#include "analysis/units.h"
#include "views/tui/state.h"

#include <math.h>

struct box {
	uint32_t node;
	int left, right;
	double start; /* `left` before rounding */
};

typedef VEC(struct box) box_list;

/* The boxes of at least a cell, row by row, down to `last_depth`. Free with vec_deinit. */
static box_list lay_out(struct tui *tui, uint32_t last_depth)
{
	const struct tree *tree = tui_tree(tui);
	uint32_t zoomed = trail_find(tree, &tui->zoom);
	int width = screen_width(tui->screen);
	double scale = (double)width / (double)MAX(tree->nodes[zoomed].total.weight, 1);
	box_list boxes = {0};
	vec_resize(&boxes, tree->nodes[zoomed].depth + 1);
	for (uint32_t node = zoomed, depth = boxes.count; depth--; node = tree->nodes[node].parent)
		boxes.items[depth] = (struct box){node, 0, width, 0};
	for (size_t at = boxes.count - 1; at < boxes.count; at++) {
		struct box parent = boxes.items[at];
		if (tree->nodes[parent.node].depth >= last_depth)
			break;
		double start = parent.start;
		tree_for_each_child (child, tree, parent.node) {
			double end = start + (double)tree->nodes[child].total.weight * scale;
			struct box box = {child, (int)lround(start), (int)lround(end), start};
			if (end - start < 0.5)
				break;
			if (box.right > box.left)
				vec_push(&boxes, box);
			start = end;
		}
	}
	return boxes;
}

static unsigned look_of(const struct tui *tui, const struct tree_node *node)
{
	if (node->key == ID_NONE)
		return INK_UNKNOWN;
	uint32_t flags = tui->profile->functions.items[node->key].flags;
	return tui->matches && tui->matches[node->key] ? INK_MATCH
	       : flags & FUNCTION_KERNEL	       ? INK_KERNEL
	       : flags & FUNCTION_PLACEHOLDER	       ? INK_UNKNOWN
	       : flags & FUNCTION_JIT		       ? INK_JIT
	       : node->marks == MARK_INLINED	       ? INK_INLINED
						       : INK_USER + node->key % 3;
}

/* In a narrow box, the start of the name's last part says the most. */
static void append_label(GString *out, const char *name, size_t room)
{
	g_autoptr(GString) least = g_string_new(NULL);
	if (name_append_fitted(least, name, name_least_width(name)) <= room) {
		name_append_fitted(out, name, room);
		return;
	}
	const char *scope = g_strrstr(least->str, "::");
	text_append_fitted(out, scope ? scope + 2 : least->str, room);
}

static void draw_box(struct tui *tui, const struct box *box, bool selected)
{
	const struct tree_node *node = &tui_tree(tui)->nodes[box->node];
	unsigned look = selected ? INK_SELECTED | LOOK_BOLD : look_of(tui, node);
	int room = box->right - box->left - 1;
	screen_move(tui->screen, PANE_TOP + 1 + (int)(node->depth - tui->first_row), box->left);
	g_string_assign(tui->scratch, screen_has_unicode(tui->screen) ? "▏" : "|");
	if (room > 2)
		append_label(tui->scratch, box->node ? tui_function_name(tui, node->key) : "all",
			     room);
	screen_put(tui->screen, look, tui->scratch->str);
	screen_fill(tui->screen, look, box->right);
}

static void draw_heading(struct tui *tui, const struct tree_node *node)
{
	static const struct {
		const char *label;
		unsigned look;
	} legend[] = {{" called ", INK_USER}, {" inlined ", INK_INLINED}, {" kernel ", INK_KERNEL}};
	screen_move(tui->screen, PANE_TOP, 0);
	put_share(tui, 0, node->total.weight);
	screen_put(tui->screen, 0, " total");
	put_amount(tui, 0, node->total.weight);
	if (!tui->inverted)
		put_share(tui, 0, node->self.weight);
	screen_put(tui->screen, 0, tui->inverted ? "  inverted: callers are below" : " self");
	screen_fill(tui->screen, 0, screen_width(tui->screen) - 25);
	for (size_t i = 0; i < G_N_ELEMENTS(legend); i++)
		screen_put(tui->screen, legend[i].look, legend[i].label);
}

static void draw_flames(struct tui *tui)
{
	const struct tree *tree = tui_tree(tui);
	uint32_t selected = trail_find(tree, &tui->node);
	size_t height = pane_height(tui) - 1, depth = tree->nodes[selected].depth;
	size_t lowest = depth + height / 2;
	tui->first_row = CLAMP(tui->first_row, MAX(lowest + 1, height) - height, depth);
	draw_heading(tui, &tree->nodes[selected]);
	box_list boxes = lay_out(tui, tui->first_row + height - 1);
	vec_for_each (box, &boxes) {
		size_t row = tree->nodes[box->node].depth;
		if (row >= tui->first_row && row < tui->first_row + height)
			draw_box(tui, box, box->node == selected);
	}
	vec_deinit(&boxes);
}

/* The box beside a node's in its row, or 0. With a `step` of 0, the node if it has a box. */
static uint32_t neighbour(struct tui *tui, uint32_t node, int step)
{
	const struct tree *tree = tui_tree(tui);
	box_list boxes = lay_out(tui, tree->nodes[node].depth);
	uint32_t found = 0;
	for (size_t i = 1; i < boxes.count; i++)
		if (boxes.items[i].node == node && i + step < boxes.count)
			found = boxes.items[i + step].node;
	vec_deinit(&boxes);
	return tree->nodes[found].depth == tree->nodes[node].depth ? found : 0;
}

/* Zooms out, or in, until the selected node has a box. */
static void bring_into_sight(struct tui *tui)
{
	const struct tree *tree = tui_tree(tui);
	uint32_t node = trail_find(tree, &tui->node);
	if (node && !neighbour(tui, node, 0))
		tui->zoom.count = 0;
	if (node && !neighbour(tui, node, 0))
		trail_set(&tui->zoom, tree, node);
}

static void build_flames(struct tui *tui)
{
	tui_select_node(tui, trail_find(tui_tree(tui), &tui->node));
}

static bool flame_key(struct tui *tui, int key)
{
	const struct tree *tree = tui_tree(tui);
	uint32_t node = trail_find(tree, &tui->node), zoomed = trail_find(tree, &tui->zoom);
	uint32_t below = zoomed > node && zoomed < tree->nodes[node].end ? zoomed : node + 1;
	if (key == KEY_IS_UP || key == KEY_IS_HOME) {
		tui_select_node(tui, key == KEY_IS_UP && node ? tree->nodes[node].parent : 0);
	} else if (key == KEY_IS_DOWN && below < tree->nodes[node].end) {
		while (tree->nodes[below].parent != node)
			below = tree->nodes[below].parent;
		tui_select_node(tui, below);
	} else if (key == KEY_IS_END) {
		node = MAX(node, zoomed);
		while (node + 1 < tree->nodes[node].end &&
		       tree->nodes[node + 1].total.weight * 2 >= tree->nodes[node].total.weight)
			node++;
		tui_select_node(tui, node);
	} else if (key == KEY_IS_LEFT || key == KEY_IS_RIGHT) {
		tui_select_node(tui, neighbour(tui, node, key == KEY_IS_LEFT ? -1 : 1) ?: node);
	} else if (key == KEY_IS_ENTER) {
		trail_set(&tui->zoom, tree, node);
	} else if (key == KEY_IS_BACKSPACE) {
		trail_set(&tui->zoom, tree, zoomed ? tree->nodes[zoomed].parent : 0);
		return true;
	} else if (key == 'n' || key == 'N') {
		tui_select_match(tui, key == 'N');
	} else {
		return false;
	}
	bring_into_sight(tui);
	return true;
}

const struct pane flame_pane = {
	.title = "Flame",
	.hint = "/ search|Arrows move|Enter zoom|Esc reset|i invert|a annotate",
	.build = build_flames,
	.draw = draw_flames,
	.key = flame_key,
};

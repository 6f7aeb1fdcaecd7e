/* The call tree. Which nodes are open is kept by their trail, which outlasts a live tree. */
#include "views/tui/state.h"

enum { INDENT = 2, NUMBERS_WIDTH = 26, OPEN_FRACTION = 10, MOST_OPENED = 20000 };
enum { ROW_LEAF, ROW_CLOSED, ROW_OPEN };

static uint64_t extend_hash(uint64_t hash, uint32_t key)
{
	hash = (hash + key + 1) * 0x9e3779b97f4a7c15U;
	return hash ^ hash >> 29;
}

static bool is_open(struct tui *tui, const struct tree *tree, uint32_t node, uint64_t hash)
{
	const uint64_t *chosen = id_map_find(&tui->opened, hash);
	uint64_t heavy = tree->nodes[0].total.weight / OPEN_FRACTION;
	return chosen ? *chosen : !tui->inverted && tree->nodes[node].total.weight > heavy;
}

static void build_tree(struct tui *tui)
{
	const struct tree *tree = tui_tree(tui);
	uint32_t selected = trail_find(tree, &tui->node);
	VEC(uint64_t) hashes = {0}; /* by depth */
	vec_push(&hashes, tui->inverted);
	tui->cursor = 0;
	for (uint32_t id = 1; id < tree->node_count;) {
		const struct tree_node *node = &tree->nodes[id];
		hashes.count = node->depth;
		uint64_t hash = extend_hash(*vec_last(&hashes), node->key);
		vec_push(&hashes, hash);
		if (id < selected && selected < node->end)
			*id_map_at(&tui->opened, hash) = true;
		uint8_t kind = node->end == id + 1	      ? ROW_LEAF
			       : is_open(tui, tree, id, hash) ? ROW_OPEN
							      : ROW_CLOSED;
		/* In an inverted tree, the self cost is all in the first level. */
		struct cost self = !tui->inverted     ? node->self
				   : node->depth == 1 ? node->total
						      : (struct cost){0};
		size_t row = vec_push(&tui->rows, (struct row){id, node->key, self, node->total,
							       node->marks, kind, hash});
		tui->cursor = id == selected ? row : tui->cursor;
		id = kind == ROW_OPEN ? id + 1 : node->end;
	}
	vec_deinit(&hashes);
	if (tui->rows.count)
		tui->function = tui->rows.items[tui->cursor].function;
}

static int depth_of(struct tui *tui, const struct row *row)
{
	return (int)tui_tree(tui)->nodes[row->id].depth;
}

static void draw_node(struct tui *tui, const struct row *row, unsigned look)
{
	static const char *const signs[][3] = {{"  ", "+ ", "- "}, {"  ", "▸ ", "▾ "}};
	/* Deep rows move left together, so that the cursor's row always has room. */
	int room = (screen_width(tui->screen) - NUMBERS_WIDTH) / 3 / INDENT;
	int shift = MAX(depth_of(tui, &tui->rows.items[tui->cursor]) - room, 1);
	int level = depth_of(tui, row) - shift;
	put_share(tui, look, row->total.weight);
	put_amount(tui, look, row->total.weight);
	put_share(tui, look, row->self.weight);
	screen_put(tui->screen, look ?: LOOK_DIM,
		   level < 0		  ? " <"
		   : level > 3 * room / 2 ? " >"
					  : "");
	screen_fill(tui->screen, look, NUMBERS_WIDTH + CLAMP(level, 0, 3 * room / 2) * INDENT);
	screen_put(tui->screen, look ?: LOOK_DIM,
		   signs[screen_has_unicode(tui->screen)][row->kind]);
	put_function(tui, look, row->function, row->marks);
}

static void draw_tree(struct tui *tui)
{
	put_heading(tui,
		    tui->inverted ? "  Total             Self  Inverted: callers are below"
				  : "  Total             Self  Function",
		    true);
	draw_rows(tui, draw_node);
}

static void open_all_below(struct tui *tui, const struct row *row)
{
	const struct tree *tree = tui_tree(tui);
	uint32_t count = MIN(tree->nodes[row->id].end - row->id, MOST_OPENED);
	g_autofree uint64_t *hashes = g_new(uint64_t, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct tree_node *node = &tree->nodes[row->id + i];
		hashes[i] = i ? extend_hash(hashes[node->parent - row->id], node->key)
			      : row->trail_hash;
		*id_map_at(&tui->opened, hashes[i]) = true;
	}
}

static bool tree_key(struct tui *tui, int key)
{
	if (!tui->rows.count)
		return false;
	const struct row *row = &tui->rows.items[tui->cursor];
	uint32_t parent = tui_tree(tui)->nodes[row->id].parent;
	if (move_cursor(tui, key == KEY_IS_RIGHT && row->kind == ROW_OPEN ? KEY_IS_DOWN : key)) {
		tui_select_node(tui, tui->rows.items[tui->cursor].id);
		return true;
	}
	if (key == KEY_IS_LEFT && row->kind != ROW_OPEN)
		tui_select_node(tui, parent ?: row->id);
	else if (key == KEY_IS_LEFT || key == KEY_IS_RIGHT || key == KEY_IS_ENTER)
		*id_map_at(&tui->opened, row->trail_hash) = row->kind != ROW_OPEN;
	else if (key == '*')
		open_all_below(tui, row);
	else if (key == 'n' || key == 'N')
		tui_select_match(tui, key == 'N');
	else
		return false;
	tui_build_pane(tui);
	return true;
}

const struct pane tree_pane = {
	.title = "Tree",
	.hint = "/ search|Enter open|* open all|i invert|a annotate|c callers",
	.build = build_tree,
	.draw = draw_tree,
	.key = tree_key,
};

#include "formats/svg/flame_graph.h"

#include "analysis/names.h"
#include "analysis/units.h"
#include "base/escape.h"

/* In pixels. The picture fills its window, but names are fitted to USUAL_WIDTH. */
enum { USUAL_WIDTH = 1200, ROW = 17, TOP = 70, CHARACTER_WIDTH = 7 };

#define LEAST_SHARE 0.0001

static const char style[] =
	"<style>text{font:11.5px ui-monospace,'DejaVu Sans Mono',monospace;fill:#1c1917}"
	"#title{font:bold 15px sans-serif}#subtitle,#search,#detail{font:12px sans-serif}"
	"#search{text-anchor:end;fill:#1d4ed8}#search,#frames svg{cursor:pointer}"
	"#frames rect{stroke:#fff;stroke-width:.5}"
	"#frames svg:hover rect{stroke:#000;stroke-width:2}.found rect{fill:#e879f9}</style>\n";

/* Each frame is an inner svg element, which clips its text. Its title is its name, then a line. */
static const char script[] =
	"<script><![CDATA[\n"
	"const byId = id => document.getElementById(id);\n"
	"const frames = [...byId('frames').children].map(box => {\n"
	"  const [x, y, width] = ['x', 'y', 'width'].map(key => "
	"parseFloat(box.getAttribute(key)));\n"
	"  const [name, figures] = box.firstChild.textContent.split('\\n');\n"
	"  const frame = {box, x, y, width, name, label: box.lastChild.textContent};\n"
	"  box.onclick = () => zoom(frame);\n"
	"  box.onmouseover = () => byId('detail').textContent = figures + ' in ' + name;\n"
	"  return frame;\n"
	"});\n"
	"function zoom(to) {\n"
	"  for (const frame of frames) {\n"
	"    const left = Math.max(frame.x, to.x);\n"
	"    const width = Math.min(frame.x + frame.width, to.x + to.width) - left;\n"
	"    frame.box.style.display = width > 1e-5 ? '' : 'none';\n"
	"    if (width <= 1e-5) continue;\n"
	"    frame.box.setAttribute('x', (left - to.x) / to.width * 100 + '%');\n"
	"    frame.box.setAttribute('width', width / to.width * 100 + '%');\n"
	"    frame.box.lastChild.textContent = to.width < 100 ? frame.name : frame.label;\n"
	"  }\n"
	"}\n"
	"function search(text) {\n"
	"  let share = 0, end = 0;\n"
	"  for (const frame of frames.slice(1)) {\n"
	"    const found = Boolean(text) && frame.name.includes(text);\n"
	"    frame.box.classList.toggle('found', found);\n"
	"    if (found && frame.x > end - 1e-5) [share, end] = [share + frame.width, frame.x + "
	"frame.width];\n"
	"  }\n"
	"  byId('search').textContent = text ? `${text}: ${share.toFixed(1)}%` : 'Search';\n"
	"}\n"
	"byId('search').onclick = () => search(prompt('Mark the names that contain:'));\n"
	"onkeydown = event => event.key == 'Escape' && (zoom(frames[0]), search(''));\n"
	"]]></script>\n";

static void write_frame(const struct flame_graph *graph, GString *out, uint32_t id, uint64_t start)
{
	const struct tree_node *node = &graph->tree->nodes[id];
	uint64_t whole = graph->tree->nodes[0].total.weight;
	double share = id ? share_of(node->total.weight, whole) : 1;
	const char *name = id ? string_table_get(graph->names, node->key) : "all";
	g_autoptr(GString) text = g_string_new(NULL);
	uint32_t colour = graph->describe(graph, id, text);
	g_string_append_printf(
		out, "<svg x=\"%.6f%%\" y=\"%u\" width=\"%.6f%%\" height=\"%d\"><title>",
		share_of(start, whole) * 100, TOP + node->depth * ROW, share * 100, ROW);
	escape_xml(out, name);
	escape_xml(g_string_append_c(out, '\n'), text->str);
	g_string_append_printf(out,
			       "</title><rect width=\"100%%\" height=\"%d\" fill=\"#%06x\"/><text "
			       "x=\"3\" y=\"12\">",
			       ROW - 1, colour);
	size_t room = (size_t)(share * USUAL_WIDTH / CHARACTER_WIDTH);
	g_string_truncate(text, 0);
	if (room >= 4)
		name_append_fitted(text, name, room - 1);
	escape_xml(out, text->str);
	g_string_append(out, "</text></svg>\n");
}

void flame_graph_write(const struct flame_graph *graph, struct output *output)
{
	const struct tree *tree = graph->tree;
	GString *out = output->text;
	uint64_t least = MAX((uint64_t)((double)tree->nodes[0].total.weight * LEAST_SHARE), 1);
	uint32_t depth = 0;
	for (uint32_t i = 0; i < tree->node_count; i++)
		if (tree->nodes[i].total.weight >= least)
			depth = MAX(depth, tree->nodes[i].depth);
	g_string_append_printf(out,
			       "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg "
			       "xmlns=\"http://www.w3.org/2000/svg\" "
			       "width=\"%d\" height=\"%u\" style=\"width:100%%\">\n%s"
			       "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n<text "
			       "id=\"title\" x=\"8\" y=\"22\">",
			       USUAL_WIDTH, TOP + (depth + 2) * ROW, style);
	escape_xml(out, graph->title);
	escape_xml(g_string_append(out, "</text>\n<text id=\"subtitle\" x=\"8\" y=\"42\">"),
		   graph->subtitle);
	g_string_append(
		out, "</text>\n<text id=\"detail\" x=\"8\" y=\"61\"></text>\n"
		     "<text id=\"search\" x=\"99%\" y=\"42\">Search</text>\n<g id=\"frames\">\n");
	g_autofree uint64_t *starts =
		g_new0(uint64_t, depth + 2); /* of the next node at each depth */
	for (uint32_t i = 0; i < tree->node_count; i++) {
		const struct tree_node *node = &tree->nodes[i];
		if (i && node->total.weight < least)
			continue;
		write_frame(graph, out, i, starts[node->depth + 1] = starts[node->depth]);
		starts[node->depth] += node->total.weight;
		output_flush_if_full(output);
	}
	g_string_append_printf(out, "</g>\n%s</svg>\n", script);
}

// A source file with the weight of each line. Without its text, the sampled lines alone.
import { derived } from "../app.js";
import { hottestFile, sumLines } from "../model/sums.js";
import { button, fill, handleKey, make, meter, placeholder } from "../ui/dom.js";
import { List } from "../ui/list.js";

/**
 * @import { App, Part } from "../app.js"
 * @typedef {{number: number, text: string, self: number, total: number, own: boolean}} Line
 */

const LONGEST_LINE = 1000;
const KEYWORDS =
  "break|case|catch|class|const|constexpr|continue|def|default|do|else|enum|fn|for|func|goto|if|" +
  "impl|inline|let|loop|match|mut|namespace|pub|return|static|struct|switch|template|try|typedef|" +
  "typename|using|var|while";
const TOKENS = new RegExp(
  String.raw`(?<comment>//.*|/\*.*?(?:\*/|$)|^\s*\*(?:\s.*|/|$))|(?<string>"(?:\\.|[^"\\])*")|` +
    String.raw`(?<keyword>\b(?:${KEYWORDS})\b|^\s*#\s*\w+)|\w+|[^]`,
  "g",
);

/**
 * Colours what most languages write alike, going by one line alone.
 * @param {string} text
 */
function highlight(text) {
  const code = make("code", "");
  for (const { 0: token, groups = {} } of text.slice(0, LONGEST_LINE).matchAll(TOKENS)) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    code.append(kind ? make("span", kind, token) : token);
  }
  code.normalize();
  // The list would take the press to select the row, and the text could not be marked.
  code.onmousedown = (event) => event.stopPropagation();
  return code;
}

/** @type {(app: App, file: number, source: string | undefined, func: number) => Line[]} */
function linesOf(app, file, source, func) {
  const heat = sumLines(app.profile, app.selection(), file, func);
  const texts = source?.split("\n") ?? [];
  const cold = { self: 0, total: 0, own: false };
  const lines = texts.map((text, i) => ({ ...cold, ...heat.get(i + 1), number: i + 1, text }));
  for (const [number, line] of heat) {
    const text = `// in ${app.profile.functions[line.func].name}`;
    if (number < 1 || number > texts.length) lines.push({ ...line, number, text });
  }
  return lines.sort((a, b) => a.number - b.number);
}

/** @type {(app: App) => Part} */
export function sourceView(app) {
  let hottest = 1;
  const list = new List("source", (/** @type {Line} */ line) => {
    const whole = app.selection().weight;
    const row = make(
      "div",
      line.own ? "own" : "",
      meter(line.total ? app.share(line.total) : "", line.total / whole),
      meter(line.self ? app.share(line.self) : "", line.self / whole, "hot"),
      make("span", "number muted", line.number ? String(line.number) : "?"),
      highlight(line.text),
    );
    const heat = line.total && 0.06 + 0.34 * Math.min(line.total / hottest, 1);
    row.style.setProperty("--heat", String(heat));
    return row;
  });
  const heads = ["Total", "Self", "Line"].map((text) => make("span", "number", text));
  fill(list.head, ...heads, make("span", ""));

  /** @param {number} step */
  function stepByHeat(step) {
    const hot = list.items.filter((line) => line.total);
    hot.sort((a, b) => Number(b.own) - Number(a.own) || b.total - a.total);
    const at = Math.max(hot.indexOf(list.items[list.selected]), step > 0 ? -1 : 0);
    list.select(list.items.indexOf(hot[(at + step + hot.length) % hot.length]));
  }
  list.element.addEventListener("keydown", (event) =>
    handleKey(event, { n: () => stepByHeat(1), N: () => stepByHeat(-1) }),
  );

  const element = make("div", "column");
  const content = derived(
    () => [app.selection(), app.currentFunction()],
    () => {
      const func = app.currentFunction();
      const id = hottestFile(app.profile, app.selection(), func);
      if (!id) {
        const advice = "Build with -g, or install the debug package, and record again.";
        fill(element, placeholder("This function has no line numbers", advice));
        return;
      }
      const file = app.profile.sources.find((source) => source.file === id);
      const warning =
        file?.text === undefined
          ? (file?.problem ?? "This page has no source text. Export it with --with-source.")
          : file.newer && "The file is newer than the program, so its lines may have moved.";
      const hadFocus = element.contains(document.activeElement);
      fill(
        element,
        make(
          "div",
          "status top",
          make("b", "path", app.profile.files[id]),
          warning && make("span", "warning", warning),
          make("span", "spacer"),
          button("Next hot line", "Go through the lines, hottest first (n)", () => stepByHeat(1)),
        ),
        list.element,
      );
      if (hadFocus) list.element.focus();
      const lines = linesOf(app, id, file?.text, func);
      hottest = lines.reduce((most, line) => (line.own ? Math.max(most, line.total) : most), 1);
      list.show(lines);
      stepByHeat(1);
    },
  );
  function update() {
    content();
    list.reveal(list.selected);
  }
  return { element, update, focus: () => list.element.focus() };
}

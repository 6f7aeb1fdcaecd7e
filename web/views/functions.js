// The table of functions.
import { derived } from "../app.js";
import { fill, make, meter } from "../ui/dom.js";
import { List } from "../ui/list.js";
import { functionLabel } from "../ui/names.js";

/**
 * @import { App, Part } from "../app.js"
 * @import { FunctionRow } from "../model/sums.js"
 */

/** @type {(a: string, b: string) => number} */
const compareText = (a, b) => Number(a > b) - Number(a < b);

/** @type {(app: App) => Part} */
export function functionsView(app) {
  const { functions, modules } = app.profile;
  /** @param {FunctionRow} row */
  const moduleOf = (row) => modules[functions[row.func].module].name;
  /** @type {Map<string, (a: FunctionRow, b: FunctionRow) => number>} */
  const orders = new Map([
    ["self", (a, b) => b.self - a.self || b.total - a.total],
    ["total", (a, b) => b.total - a.total || b.self - a.self],
    ["function", (a, b) => compareText(functions[a.func].name, functions[b.func].name)],
    ["module", (a, b) => compareText(moduleOf(a), moduleOf(b)) || b.self - a.self],
  ]);

  const list = new List("functions", (/** @type {FunctionRow} */ row) => {
    const whole = app.selection().weight;
    return make(
      "div",
      "",
      meter(row.self ? app.share(row.self) : "", row.self / whole, "hot"),
      make("span", "number muted", row.self ? app.amount(row.self) : ""),
      meter(app.share(row.total), row.total / whole),
      make("span", "number muted", app.amount(row.total)),
      functionLabel(app.profile, row.func, row.marks),
      make("span", "muted", moduleOf(row)),
    );
  });
  list.onSelect = ({ func }) => app.set({ func, node: [] });
  list.onActivate = ({ func }) => app.go({ func, view: "source" });

  const sorted = derived(
    () => [app.functionRows(), app.state.sort],
    () => {
      const rows = app.functionRows().filter((row) => row.samples);
      rows.sort(orders.get(app.state.sort.replace("-", "")));
      return app.state.sort.startsWith("-") ? rows.reverse() : rows;
    },
  );

  /** @param {string} key */
  function heading(key) {
    const { sort } = app.state;
    const isNumber = key === "self" || key === "total";
    const direction = isNumber === (sort === key) ? "descending" : "ascending";
    return make(
      "button",
      {
        className: isNumber ? "number" : "",
        role: "columnheader",
        ariaSort: sort.replace("-", "") === key ? direction : null,
        onclick: () => app.set({ sort: sort === key ? `-${key}` : key }),
      },
      key[0].toUpperCase() + key.slice(1),
    );
  }

  let shownSort = app.state.sort;
  function update() {
    const gap = () => make("span", "");
    const [self, total, name, module] = [...orders.keys()].map(heading);
    fill(list.head, self, gap(), total, gap(), name, module);
    const matches = app.matches()?.functions;
    const rows = matches ? sorted().filter((row) => matches[row.func]) : sorted();
    const func = app.currentFunction();
    list.show(
      rows,
      rows.findIndex((row) => row.func === func),
    );
    // A new order is read from its top.
    list.reveal(app.state.sort === shownSort ? list.selected : 0);
    shownSort = app.state.sort;
  }
  return { element: list.element, update, focus: () => list.element.focus() };
}

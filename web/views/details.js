// One function: where it is, what it costs, who calls it and what it calls.
import { derived } from "../app.js";
import { sumCalls } from "../model/sums.js";
import { button, fill, make, meter } from "../ui/dom.js";
import { formatCount, plural } from "../ui/format.js";
import { functionLabel, parametersOf, placeOf, withoutArguments } from "../ui/names.js";

/**
 * @import { App } from "../app.js"
 * @import { Call } from "../model/sums.js"
 */

const CALLS_AT_FIRST = 12;
const CALLS_A_STEP = 200;

/** @type {(app: App, func: number) => HTMLElement[]} */
export const functionActions = (app, func) => [
  button("Source", "Show its lines (s)", () => app.go({ view: "source", func })),
  button("Focus", "Keep the stacks that have it, with it as the root (f)", () =>
    app.reshape({ root: func, func }),
  ),
  button("Hide", "Drop the stacks that have it (x)", () => app.hideFunction(func)),
];

/** @type {(app: App, title: string, calls: Call[], total: number) => HTMLElement} */
function callList(app, title, calls, total) {
  const section = make("section", title.toLowerCase());
  /** @param {number} count */
  function show(count) {
    const rows = calls.slice(0, count).map(({ func, weight }) => {
      const onclick = () => app.go({ func, node: [] });
      const cells = [meter(app.share(weight), weight / total), functionLabel(app.profile, func)];
      return make("button", { className: "call", onclick }, ...cells);
    });
    const more = `${formatCount(calls.length - count)} more`;
    fill(
      section,
      make("h3", "", title),
      ...rows,
      !calls.length && make("p", "muted", "none"),
      calls.length > count && button(more, "Show more", () => show(count + CALLS_A_STEP)),
    );
  }
  show(CALLS_AT_FIRST);
  return section;
}

/**
 * @param {App} app
 * @returns {import("../app.js").Part}
 */
export function detailsPanel(app) {
  const element = make("aside", { className: "details", ariaLabel: "Selected function" });
  function draw() {
    const id = app.currentFunction();
    if (id < 0) return fill(element);
    const func = app.profile.functions[id];
    const short = withoutArguments(func.name);
    const fullName = func.name + parametersOf(func);
    const { self, total, samples } = app.functionRows()[id];
    const { callers, callees } = sumCalls(app.selection(), id);
    /** @type {(label: string, weight: number) => HTMLElement} */
    const figure = (label, weight) =>
      make(
        "div",
        label,
        make("b", "", app.share(weight)),
        make("span", "muted", `${label} · ${app.amount(weight)}`),
      );
    fill(
      element,
      make("h2", "", short),
      fullName !== short && make("p", "full-name", fullName),
      make("p", "muted", `${app.profile.modules[func.module].name} · ${plural(samples, "sample")}`),
      make("p", "muted", placeOf(app.profile, func)),
      make("div", "figures", figure("total", total), figure("self", self)),
      make("div", "actions", ...functionActions(app, id)),
      callList(app, "Callers", callers, total),
      callList(app, "Callees", callees, total),
    );
  }
  return { element, update: derived(() => [app.selection(), app.currentFunction()], draw) };
}

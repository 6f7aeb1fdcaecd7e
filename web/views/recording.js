// What was recorded, and how far to trust it.
import { fill, make, meter } from "../ui/dom.js";

/** @import { App, Part } from "../app.js" */

/** @type {(app: App) => Part} */
export function recordingView(app) {
  const { facts, modules, functions } = app.profile;
  const element = make("div", { className: "sheet recording", tabIndex: 0 });

  function moduleRows() {
    const weights = new Float64Array(modules.length);
    for (const row of app.functionRows()) weights[functions[row.func].module] += row.self;
    const whole = app.selection().weight;
    return modules
      .map((module, id) => ({ ...module, weight: weights[id] }))
      .filter(({ path }) => path)
      .sort((a, b) => b.weight - a.weight)
      .map(({ weight, path, symbols, buildId }) =>
        make(
          "div",
          "module",
          meter(app.share(weight), weight / whole, "hot"),
          make("span", { title: path }, path),
          make("span", "", symbols),
          make("code", "muted", buildId),
        ),
      );
  }

  function update() {
    const notes = app.event.notes.map(({ message, remedy }) =>
      make("p", "note", make("b", "", message), remedy && make("span", "remedy", remedy)),
    );
    const heads = ["Module", "Symbols", "Build ID"].map((text) => make("span", "", text));
    fill(
      element,
      make("h3", "", "Quality"),
      ...notes,
      !notes.length && make("p", "", "Nothing is known to be missing from this recording."),
      make("h3", "", "Recording"),
      make(
        "dl",
        "",
        ...facts.flatMap(([key, value]) => [make("dt", "", key), make("dd", "", value)]),
      ),
      make("h3", "", "Modules"),
      make("div", "module head", make("span", "number", "Self"), ...heads),
      ...moduleRows(),
    );
  }
  return { element, update, focus: () => element.focus() };
}

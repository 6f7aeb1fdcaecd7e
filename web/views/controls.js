// The bars around the views: the title, the choice of samples, the search, and the filters in force.
import { describePattern } from "../model/patterns.js";
import { STATES } from "../model/profile.js";
import { button, fill, handleKey, legendItem, make } from "../ui/dom.js";
import { formatDuration, formatMoment, formatShare, plural } from "../ui/format.js";
import { threadName } from "./timeline.js";

/**
 * @import { App, Part } from "../app.js"
 * @import { State } from "../state.js"
 */

/** @type {(label: string, options: string[], choose: (index: number) => void) => HTMLSelectElement} */
function menu(label, options, choose) {
  const element = make("select", { ariaLabel: label, title: label });
  for (const text of options) element.append(make("option", "", text));
  element.onchange = () => choose(element.selectedIndex);
  return element;
}

export const systemDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {App} app */
export const themeOf = (app) => app.state.theme || (systemDark.matches ? "dark" : "light");

/** @param {App} app */
export const switchTheme = (app) => app.set({ theme: themeOf(app) === "dark" ? "light" : "dark" });

/** @type {(app: App, showHelp: () => void) => Part} */
export function titleBar(app, showHelp) {
  const { title, events, duration } = app.profile;
  const eventNames = events.map(({ name }) => name);
  const eventMenu = menu("Event", eventNames, (event) => app.go({ event, state: -1, type: -1 }));
  const stateMenu = menu("State", ["all states", ...STATES], (i) => app.go({ state: i - 1 }));
  eventMenu.disabled = events.length < 2;
  const summary = make("span", "muted summary");
  const legend = make("span", "legend", ...STATES.map((name) => legendItem(name, name)));
  const element = make(
    "header",
    "",
    make("b", "brand", "Kiln"),
    make("h1", { title }, title),
    summary,
    make("span", "spacer"),
    legend,
    stateMenu,
    eventMenu,
    button("Theme", "Switch between light and dark (d)", () => switchTheme(app)),
    button("Help", "Keys and mouse (?)", showHelp),
  );
  function update() {
    const { samples, weight, available } = app.selection();
    eventMenu.selectedIndex = app.state.event;
    stateMenu.selectedIndex = app.state.state + 1;
    stateMenu.hidden = legend.hidden = !app.event.wall;
    const parts = [plural(samples, "sample")];
    if (weight !== samples) parts.push(app.amount(weight));
    if (weight < available) parts.push(`${formatShare(weight / available)} of the profile`);
    else if (duration) parts.push(`recorded over ${formatDuration(duration)}`);
    summary.textContent = parts.join(" · ");
  }
  return { element, update };
}

/** @type {(app: App) => Part} */
export function notesBar(app) {
  const element = make("button", { className: "notes", title: "See what to do about it" });
  element.onclick = () => app.go({ view: "recording" });
  function update() {
    const { notes } = app.event;
    const more = notes.length > 1 ? plural(notes.length - 1, "more note") : "Details";
    element.hidden = !notes.length;
    fill(element, make("span", "name", notes[0]?.message), make("u", "", more));
  }
  return { element, update };
}

/** @type {(app: App, done: () => void) => Part & {focus: () => void}} */
export function searchBox(app, done) {
  const input = make("input", {
    type: "search",
    placeholder: "Search: text or regex  ( / )",
    ariaLabel: "Search",
    spellcheck: false,
  });
  input.oninput = () => app.set({ search: input.value });
  input.onkeydown = (event) =>
    handleKey(event, {
      Enter: done,
      Escape: () => {
        app.set({ search: "" });
        done();
      },
    });
  /** @param {"focus" | "ignore"} key */
  const filter = (key) => () =>
    app.go({ [key]: [...app.state[key], app.matches()?.pattern], search: "" });
  const matched = make("output", "matched");
  const result = make(
    "span",
    "search-result",
    matched,
    button("Keep", "Keep only the stacks that match", filter("focus")),
    button("Drop", "Drop the stacks that match", filter("ignore")),
  );
  function update() {
    const matches = app.matches();
    if (input.value !== app.state.search) input.value = app.state.search;
    result.hidden = !matches || app.state.view === "types";
    if (!matches) return;
    const weight = app.selection().weightOf(matches.paths);
    matched.textContent = weight ? `${app.share(weight)} matched` : "no match";
  }
  const element = make("span", "search", result, input);
  return { element, update, focus: () => input.select() };
}

/** @type {(app: App) => Part} */
export function filterBar(app) {
  const element = make("div", "filters");
  /** @type {(text: string, undo: Partial<State>) => HTMLElement} */
  const chip = (text, undo) =>
    make(
      "button",
      { className: "chip", title: `Remove: ${text}`, onclick: () => app.go(undo) },
      make("span", "name", text),
    );
  /** @param {number[]} range */
  const rangeText = ([from, to]) =>
    [from, to].map((time) => formatMoment(time, (to - from) / 20)).join(" to ");

  /** @type {(key: "focus" | "ignore", verb: string) => HTMLElement[]} */
  const patternChips = (key, verb) =>
    app.state[key].map((pattern, i, all) =>
      chip(`${verb} ${describePattern(pattern)}`, { [key]: all.toSpliced(i, 1) }),
    );

  function update() {
    const { range, span, threads, root } = app.state;
    const zoom = () => app.go({ span: range });
    const several = threads.length > 1;
    const chips = [
      span.length > 0 && chip(`timeline: ${rangeText(span)}`, { span: [] }),
      range.length > 0 && chip(rangeText(range), { range: [] }),
      range.length > 0 && `${range}` !== `${span}` && button("Zoom in", "Fill the timeline", zoom),
      threads.length > 0 &&
        chip(several ? plural(threads.length, "thread") : `thread ${threadName(app, threads[0])}`, {
          threads: [],
        }),
      root >= 0 &&
        chip(`focus on ${app.profile.functions[root].name}`, { root: -1, zoom: [], node: [] }),
      ...patternChips("focus", "with"),
      ...patternChips("ignore", "without"),
    ];
    element.hidden = !chips.some(Boolean);
    fill(element, make("span", "muted", "Only"), ...chips);
  }
  return { element, update };
}

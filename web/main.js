// Puts the page together.
import { App } from "./app.js";
import { loadProfile } from "./model/profile.js";
import { fill, handleKey, make, placeholder } from "./ui/dom.js";
import { hideTooltip } from "./ui/tooltip.js";
import { CallTreeView } from "./views/call_tree.js";
import {
  filterBar,
  notesBar,
  searchBox,
  switchTheme,
  systemDark,
  themeOf,
  titleBar,
} from "./views/controls.js";
import { detailsPanel } from "./views/details.js";
import { FlameView } from "./views/flame.js";
import { functionsView } from "./views/functions.js";
import { helpDialog } from "./views/help.js";
import { recordingView } from "./views/recording.js";
import { sourceView } from "./views/source.js";
import { Timeline } from "./views/timeline.js";
import { typesView } from "./views/types.js";

/**
 * @import { Part } from "./app.js"
 * @typedef {{id: string, label: string, part: Part, isTree?: true, hasDetails?: true}} Tab
 */

/** @type {(app: App) => Tab[]} */
const makeTabs = (app) => [
  { id: "flame", label: "Flame graph", part: new FlameView(app), isTree: true },
  { id: "tree", label: "Call tree", part: new CallTreeView(app), isTree: true, hasDetails: true },
  { id: "functions", label: "Functions", part: functionsView(app), hasDetails: true },
  { id: "source", label: "Source", part: sourceView(app), hasDetails: true },
  { id: "types", label: "Types", part: typesView(app) },
  { id: "recording", label: "Recording", part: recordingView(app) },
];

/** @type {(app: App, tabs: Tab[], current: () => Tab) => Part} */
function tabBar(app, tabs, current) {
  const buttons = tabs.map(({ id, label }) =>
    make("button", { role: "tab", onclick: () => app.go({ view: id }) }, label),
  );
  /** @type {(key: "inverted" | "inline") => HTMLInputElement} */
  const checkbox = (key) =>
    make("input", { type: "checkbox", onchange: () => app.reshape({ [key]: !app.state[key] }) });
  const [inverted, inline] = [checkbox("inverted"), checkbox("inline")];
  const invert = make("label", { title: "Start from where time is spent (i)" }, inverted, "Invert");
  const element = make(
    "nav",
    "",
    make("span", { role: "tablist" }, ...buttons),
    make("label", { title: "Show inlined functions as frames (l)" }, inline, "Inlined"),
    invert,
    make("span", "spacer"),
  );
  function update() {
    tabs.forEach((tab, i) => (buttons[i].ariaSelected = String(tab === current())));
    inverted.checked = app.state.inverted;
    inline.checked = app.state.inline;
    invert.hidden = !current().isTree;
  }
  return { element, update };
}

/**
 * Escape takes back one thing at a time.
 * @param {App} app
 */
function stepBack(app) {
  const { search, zoom, view } = app.state;
  if (search) return app.set({ search: "" });
  if (zoom.length && view === "flame") return app.go({ zoom: [] });
  app.reshape({ range: [], span: [], threads: [], focus: [], ignore: [], root: -1, func: -1 });
}

/** @type {(app: App, tabs: Tab[]) => Record<string, () => unknown>} */
function pageKeys(app, tabs) {
  /** @param {(func: number) => void} action */
  const onFunction = (action) => () => app.currentFunction() >= 0 && action(app.currentFunction());
  return {
    ...Object.fromEntries(tabs.map(({ id }, i) => [i + 1, () => app.go({ view: id })])),
    i: () => app.reshape({ inverted: !app.state.inverted }),
    l: () => app.reshape({ inline: !app.state.inline }),
    s: onFunction((func) => app.go({ view: "source", func })),
    f: onFunction((func) => app.reshape({ root: func, func })),
    x: onFunction((func) => app.hideFunction(func)),
    t: () => app.set({ timeline: !app.state.timeline }),
    d: () => switchTheme(app),
    Escape: () => stepBack(app),
  };
}

/** @param {App} app */
function start(app) {
  const tabs = makeTabs(app);
  const current = () => tabs.find(({ id }) => id === app.state.view) ?? tabs[0];
  const help = helpDialog();
  const search = searchBox(app, () => current().part.focus?.());
  const tabStrip = tabBar(app, tabs, current);
  const bars = [titleBar(app, () => help.showModal()), notesBar(app), new Timeline(app), tabStrip];
  bars.push(filterBar(app));
  const details = detailsPanel(app);
  const nothing = placeholder("No samples", "Nothing was sampled here, or the filters leave none.");
  /** @type {Part} */
  const empty = { element: nothing, update() {} };
  const main = make("main", { role: "tabpanel" });
  tabStrip.element.append(search.element);
  fill(document.body, ...bars.map(({ element }) => element), main, help);

  app.onChange = () => {
    document.documentElement.dataset.theme = themeOf(app);
    hideTooltip();
    for (const bar of [...bars, search]) bar.update();
    const { part, id, hasDetails } = current();
    const hasContent = app.selection().samples || id === "recording";
    const parts = !hasContent ? [empty] : hasDetails ? [part, details] : [part];
    const switched = main.firstChild !== parts[0].element;
    if (switched) fill(main, ...parts.map(({ element }) => element));
    for (const shown of parts) shown.update();
    const { activeElement } = document;
    const keepsFocus = activeElement?.matches("input[type=search], select, .timeline *");
    if ((switched && !keepsFocus) || activeElement === document.body) parts[0].focus?.();
  };
  systemDark.onchange = app.onChange;

  const keys = { ...pageKeys(app, tabs), "/": search.focus, "?": () => help.showModal() };
  addEventListener("keydown", (event) => {
    if (!help.open && !document.activeElement?.matches("input[type=search], select"))
      handleKey(event, keys);
  });
  document.title = `${app.profile.title} – Kiln`;
  app.onChange();
}

loadProfile().then(
  (profile) => start(new App(profile)),
  (error) => {
    const advice = "The file is damaged, or this browser is from before late 2023.";
    fill(document.body, placeholder("The profile cannot be read", `${advice} (${error})`));
  },
);

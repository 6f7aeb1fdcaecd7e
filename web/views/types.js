// Data types and global variables by weight, and the layout of one type.
import { derived } from "../app.js";
import { sumTypes } from "../model/type_heat.js";
import { fill, make, meter, placeholder } from "../ui/dom.js";
import { formatShare, plural } from "../ui/format.js";
import { List } from "../ui/list.js";
import { baseName, tableName } from "../ui/names.js";

/**
 * @import { App, Part } from "../app.js"
 * @import { Heat } from "../model/type_heat.js"
 * @typedef {ReturnType<typeof sumTypes>} TypeSums
 * @typedef {TypeSums["types"][number]} HotType
 */

const CACHE_LINE = 64;
const MOST_SITES = 3;
const MOST_GLOBALS = 30;

/** @type {<T extends Heat>(items: T[]) => T[]} */
const heaviest = (items) => items.filter((item) => item.weight).sort((a, b) => b.weight - a.weight);

/** @type {(app: App, type: HotType) => HTMLElement[]} */
function layoutRows(app, type) {
  const rows = [];
  let line = -1;
  for (const field of type.fields) {
    if (type.size > CACHE_LINE && Math.floor(field.offset / CACHE_LINE) > line) {
      line = Math.floor(field.offset / CACHE_LINE);
      rows.push(make("div", "cache-line", `cache line ${line}`));
    }
    const typeName = field.field_type ?? "";
    const [loads, stores, atomics] = field.kinds;
    const sites = heaviest(field.sites).map((site) => ({
      text: site.file ? `${baseName(site.file)}:${site.line}` : site.function,
      title: `${formatShare(site.weight / type.weight)} ${site.function} ${site.file}:${site.line}`,
    }));
    const siteTexts = sites.slice(0, MOST_SITES).map((site) => site.text);
    /** @type {(weight: number, kind?: string) => HTMLElement} */
    const cell = (weight, kind) =>
      meter(weight ? formatShare(weight / type.weight) : "", weight / type.weight, kind);
    rows.push(
      make(
        "div",
        field.field === null ? "field hole" : field.weight ? "field" : "field muted",
        cell(loads),
        cell(stores + atomics, "hot"),
        make("span", "number", `${field.offset}${field.bit_size ? `.${field.bit_offset}` : ""}`),
        make("span", "number", field.bit_size ? plural(field.bit_size, "bit") : `${field.size}`),
        make(
          "span",
          { title: field.field ?? "" },
          make(field.weight ? "b" : "span", "", field.field ?? "hole"),
          atomics > 0 && make("span", "badge", "atomic"),
        ),
        make("span", { className: "muted", title: typeName }, tableName(typeName)),
        make("span", { title: sites.map((site) => site.title).join("\n") }, siteTexts.join(", ")),
      ),
    );
  }
  const heads = ["Loads", "Stores", "Offset", "Size", "Field", "Type", "Touched at"];
  const cells = heads.map((text, i) => make("span", i < 4 ? "number" : "", text));
  return rows.length ? [make("div", "field head", ...cells), ...rows] : [];
}

/** @type {(app: App, type: HotType) => HTMLElement} */
function typeSection(app, type) {
  const place = type.file && `${type.file}:${type.line}`;
  const share = `${app.share(type.weight)} of the selected samples`;
  const facts = [share, plural(type.size, "byte"), type.module, place].filter(Boolean).join(" · ");
  return make(
    "section",
    "layout",
    make("h2", "", `${type.keyword} ${type.name}`.trim()),
    make("p", "muted", facts),
    ...type.findings.map((finding) => make("p", "note", finding)),
    ...layoutRows(app, type),
  );
}

/** @type {(app: App, title: string, rows: [Heat, string, string?][]) => HTMLElement | false} */
function shareSection(app, title, rows) {
  const whole = app.selection().weight;
  const lines = rows.map(([{ weight }, name, detail = ""]) =>
    make(
      "div",
      "share",
      meter(app.share(weight), weight / whole),
      make("span", "", name, " ", make("span", "muted", detail)),
    ),
  );
  return lines.length > 0 && make("section", "", make("h3", "", title), ...lines);
}

/** @type {(app: App) => Part} */
export function typesView(app) {
  const sums = derived(
    () => [app.selection()],
    () => app.event.types && sumTypes(app.profile, app.selection(), app.event.types),
  );
  const list = new List("types", (/** @type {HotType} */ type) =>
    make(
      "div",
      "",
      meter(app.share(type.weight), type.weight / app.selection().weight, "hot"),
      make("span", { title: type.name }, tableName(type.name)),
    ),
  );
  fill(list.head, make("span", "number", "Share"), make("span", "", "Type"));
  list.onSelect = (type) => app.set({ type: sums()?.types.indexOf(type) });
  const sheet = make("div", "sheet");
  const element = make("div", "split", list.element, sheet);

  function update() {
    const all = sums();
    const wanted = app.state.search.toLowerCase();
    const types = heaviest(all?.types ?? []).filter((t) => t.name.toLowerCase().includes(wanted));
    const selected = Math.max(all ? types.indexOf(all.types[app.state.type]) : 0, 0);
    list.show(types, selected);
    if (!all) {
      const problem = app.event.typesProblem ?? "This page was made without them.";
      return fill(sheet, placeholder("No data types", problem));
    }
    const globals = heaviest(all.globals).slice(0, MOST_GLOBALS);
    fill(
      sheet,
      types.length
        ? typeSection(app, types[selected])
        : make("h2", "", wanted ? "No type matches the search" : "No sample has a type"),
      shareSection(
        app,
        "Global variables",
        globals.map((global) => [
          global,
          global.name,
          `${global.thread_local ? "thread-local " : ""}${global.type} · ${global.module}`,
        ]),
      ),
      shareSection(
        app,
        "Samples without a type",
        heaviest(all.misses).map((miss) => [miss, miss.reason]),
      ),
    );
  }
  return { element, update, focus: () => list.element.focus() };
}

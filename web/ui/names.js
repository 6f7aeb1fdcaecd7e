// Showing a function: its name in the room there is, and what kind of code it is.
import { FunctionFlag } from "../model/profile.js";
import { Mark } from "../model/sums.js";
import { make } from "./dom.js";

/** @import { Func, Profile } from "../model/profile.js" */

const LONGEST_WHOLE_NAME = 44;

/**
 * Replaces template arguments by "…". A Rust name's leading `<T as Trait>` is no such list.
 * @param {string} name
 */
export function withoutArguments(name) {
  if (!name.includes("<")) return name;
  let short = "";
  let depth = 0;
  for (const [token] of name.matchAll(/operator ?(?:<=>|<<=?|>>=?|[<>]=?)|->|\w+|[^]/g)) {
    if (token === "<" && (depth || /[\w=<>)\]] ?$/.test(short.slice(-2)))) {
      if (depth++ === 0) short += "<…>";
    } else if (token === ">" && depth) depth--;
    else if (!depth) short += token;
  }
  return depth ? name : short;
}

/** @param {string} name */
export const tableName = (name) =>
  name.length > LONGEST_WHOLE_NAME ? withoutArguments(name) : name;

/**
 * Ever shorter forms of a name: whole, without template arguments, then without leading scopes.
 * @param {string} name
 */
export function* shorterForms(name) {
  yield name;
  const plain = withoutArguments(name);
  yield plain;
  let depth = 0;
  for (const { 0: token, index } of plain.matchAll(/::|[<({[\]})>/]/g)) {
    if ("<({[".includes(token)) depth++;
    else if ("]})>".includes(token)) depth = Math.max(depth - 1, 0);
    else if (!depth && !/^[{$]/.test(plain[index + token.length] ?? "{"))
      yield plain.slice(index + token.length);
  }
}

/**
 * @param {Profile} profile
 * @param {number} id
 */
export function kindOf({ functions, modules }, id) {
  const { flags, module } = functions[id];
  if (flags & FunctionFlag.KERNEL) return "kernel";
  if (flags & FunctionFlag.PLACEHOLDER) return "unknown";
  if (flags & FunctionFlag.JIT) return "jit";
  return /\.so(\.|$)|vdso/.test(modules[module].name) ? "library" : "user";
}

/**
 * The parameters that tell overloads apart, or "".
 * @param {Func} func
 */
export const parametersOf = ({ scope }) => (scope.startsWith("(") ? scope : "");

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/**
 * Where a function is defined, as "file.c:12", or "" if that is not known.
 * @type {(profile: Profile, func: Func) => string}
 */
export const placeOf = ({ files }, { file, line }) =>
  files[file] + (file && line ? `:${line}` : "");

/**
 * A name for a table's cell, with its kind. If room is short, its scopes give way first.
 * @type {(profile: Profile, id: number, marks?: number) => HTMLElement}
 */
export function functionLabel(profile, id, marks = 0) {
  const func = profile.functions[id];
  const kind = kindOf(profile, id);
  const name = tableName(func.name);
  const last = [...shorterForms(name)].findLast((form) => name.endsWith(form)) ?? name;
  return make(
    "span",
    { className: "function", title: func.name },
    make("i", `swatch ${kind}`),
    make(
      "span",
      "name parts",
      make("span", "muted", name.slice(0, -last.length)),
      make("span", "", last),
    ),
    marks === Mark.INLINED && make("span", "badge", "inlined"),
    kind === "kernel" && make("span", "badge", "kernel"),
  );
}

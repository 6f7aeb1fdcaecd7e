// Showing a function: its name in the room there is, and what kind of code it is.
import { FunctionFlag } from "../model/profile.js";
import { Mark } from "../model/sums.js";
import { make } from "./dom.js";

/** @import { Func, Profile } from "../model/profile.js" */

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

/** @param {Func} func */
export function kindOf({ flags }) {
  if (flags & FunctionFlag.KERNEL) return "kernel";
  if (flags & FunctionFlag.PLACEHOLDER) return "unknown";
  return flags & FunctionFlag.JIT ? "jit" : "user";
}

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/**
 * Where a function is defined, as "file.c:12", or "" if that is not known.
 * @type {(profile: Profile, func: Func) => string}
 */
export const placeOf = ({ files }, { file, line }) =>
  files[file] + (file && line ? `:${line}` : "");

/**
 * A name for a table's cell, with its kind.
 * @type {(profile: Profile, id: number, marks?: number) => HTMLElement}
 */
export function functionLabel(profile, id, marks = 0) {
  const func = profile.functions[id];
  const kind = kindOf(func);
  return make(
    "span",
    { className: "function", title: func.name },
    make("i", `swatch ${kind}`),
    make("span", "name", func.name.length > 60 ? withoutArguments(func.name) : func.name),
    marks === Mark.INLINED && make("span", "badge", "inlined"),
    kind === "kernel" && make("span", "badge", "kernel"),
  );
}

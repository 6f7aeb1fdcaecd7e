// Regular expressions over function names, written as --focus and --ignore take them.

/** @import { Profile } from "./profile.js" */

/** @param {string} text */
const quote = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** @param {string} pattern */
function compile(pattern) {
  const caseless = pattern.startsWith("(?i)");
  try {
    return new RegExp(pattern.slice(caseless ? 4 : 0), caseless ? "i" : "");
  } catch {
    return undefined;
  }
}

/** @param {string} name */
export const exactPattern = (name) => `^${quote(name)}$`;

/**
 * A search is a regular expression, or plain text where that occurs in a name, as `operator[]` may.
 * Case counts only if it has a capital.
 * @param {Profile} profile
 * @param {string} text
 */
export function searchPattern(profile, text) {
  const prefix = text === text.toLowerCase() ? "(?i)" : "";
  const plain = prefix + quote(text);
  if (quote(text) === text || !compile(text)) return plain;
  return matchFunctions(profile, plain).includes(1) ? plain : prefix + text;
}

/** @param {string} pattern */
export const describePattern = (pattern) =>
  pattern.replace(/^\(\?i\)|^\^(?=.*\$$)|(?<=^\^.*)\$$/g, "").replace(/\\(\W)/g, "$1");

/**
 * For each function, whether it matches. A name that is pasted whole finds itself.
 * @param {Profile} profile
 * @param {string} pattern
 */
export function matchFunctions({ functions }, pattern) {
  const regex = compile(pattern);
  return Uint8Array.from(functions, ({ name }) => (name === pattern || regex?.test(name) ? 1 : 0));
}

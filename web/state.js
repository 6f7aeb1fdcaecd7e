// All that the user has chosen. It lives in the URL's fragment, where defaults are left out.
import { STATES } from "./model/profile.js";

/**
 * @import { Profile } from "./model/profile.js"
 * @typedef {ReturnType<typeof defaultState>} State
 */

/** @param {Profile} profile */
export function defaultState(profile) {
  return {
    view: "flame",
    theme: "",
    event: profile.defaultEvent,
    state: -1,
    range: /** @type {number[]} */ ([]),
    /** The part of the recording that the timeline shows. */
    span: /** @type {number[]} */ ([]),
    threads: /** @type {number[]} */ ([]),
    focus: /** @type {string[]} */ ([]),
    ignore: /** @type {string[]} */ ([]),
    root: -1,
    search: "",
    inverted: false,
    inline: true,
    timeline: true,
    /** The functions on the way to the frame that fills the flame graph. */
    zoom: /** @type {number[]} */ ([]),
    /** The same for the selected node, in the flame graph and the call tree. */
    node: /** @type {number[]} */ ([]),
    func: -1,
    /** A column of the function table, with "-" before it for the reverse of its usual order. */
    sort: "self",
    type: -1,
  };
}

const TEXT_LISTS = ["focus", "ignore"];

/** @type {(profile: Profile, state: State) => string} */
export function stateToFragment(profile, state) {
  const defaults = new Map(Object.entries(defaultState(profile)));
  const params = new URLSearchParams();
  for (const [key, value] of Object.entries(state)) {
    if (!Array.isArray(value)) {
      if (value !== defaults.get(key)) params.set(key, String(value));
    } else if (TEXT_LISTS.includes(key)) {
      for (const item of value) params.append(key, String(item));
    } else if (value.length) {
      params.set(key, value.join("_"));
    }
  }
  return `#${params}`;
}

/**
 * What does not fit the profile keeps its default.
 * @type {(profile: Profile, fragment: string) => State}
 */
export function stateFromFragment(profile, fragment) {
  const params = new URLSearchParams(fragment.slice(1));
  const functionCount = profile.functions.length;
  /** @type {Record<string, number>} */
  const limits = {
    event: profile.events.length,
    state: STATES.length,
    threads: profile.threads.length,
    root: functionCount,
    func: functionCount,
    zoom: functionCount,
    node: functionCount,
  };
  /** @type {Record<string, unknown>} */
  const state = defaultState(profile);
  for (const [key, initial] of Object.entries(state)) {
    const text = params.get(key);
    if (!text) continue;
    const numbers = text.split("_").map(Number);
    const fits = numbers.every(
      (n) => Number.isInteger(n) && n >= 0 && n < (limits[key] ?? 2 ** 64),
    );
    if (TEXT_LISTS.includes(key)) state[key] = params.getAll(key);
    else if (typeof initial === "string") state[key] = text;
    else if (typeof initial === "boolean") state[key] = text === "true";
    else if (typeof initial === "number") state[key] = fits ? numbers[0] : initial;
    else if (key in limits) state[key] = fits ? numbers : initial;
    else if (fits && numbers.length === 2 && numbers[0] < numbers[1]) state[key] = numbers;
  }
  return /** @type {State} */ (state);
}

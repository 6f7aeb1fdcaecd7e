// The state, and what follows from it. Each result is worked out when a view first asks for it.
import { Paths } from "./model/paths.js";
import { exactPattern, matchFunctions, searchPattern } from "./model/patterns.js";
import { Selection } from "./model/selection.js";
import { sumFunctions } from "./model/sums.js";
import { Tree } from "./model/tree.js";
import { stateFromFragment, stateToFragment } from "./state.js";
import { formatShare, formatWeight } from "./ui/format.js";

/**
 * @import { Profile } from "./model/profile.js"
 * @import { TreeNode } from "./model/tree.js"
 * @import { State } from "./state.js"
 * @typedef {{element: HTMLElement, update: () => void, focus?: () => void}} Part
 */

/**
 * A function that calls `compute` again only when one of its `inputs` has changed.
 * @template T
 * @param {() => unknown[]} inputs
 * @param {() => T} compute
 */
export function derived(inputs, compute) {
  /** @type {{from: unknown[], value: T} | undefined} */
  let last;
  return () => {
    const from = inputs();
    if (!last?.from.every((input, i) => input === from[i])) last = { from, value: compute() };
    return last.value;
  };
}

/** Browsers limit how often a page may rewrite its URL. */
const URL_DELAY = 100;

export class App {
  onChange = () => {};
  #urlTimer = 0;

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.state = stateFromFragment(profile, location.hash);
    addEventListener("popstate", () => {
      clearTimeout(this.#urlTimer);
      this.state = stateFromFragment(profile, location.hash);
      this.onChange();
    });
  }

  /**
   * A small change, which takes the place of the current entry in the browser's history.
   * @param {Partial<State>} changes
   */
  set(changes) {
    this.state = { ...this.state, ...changes };
    clearTimeout(this.#urlTimer);
    this.#urlTimer = setTimeout(() => this.#writeUrl(), URL_DELAY);
    this.onChange();
  }

  /**
   * A change that the browser's Back button undoes.
   * @param {Partial<State>} changes
   */
  go(changes) {
    this.#writeUrl();
    this.state = { ...this.state, ...changes };
    history.pushState(null, "", stateToFragment(this.profile, this.state));
    this.onChange();
  }

  #writeUrl() {
    clearTimeout(this.#urlTimer);
    history.replaceState(null, "", stateToFragment(this.profile, this.state));
  }

  /** @param {TreeNode} node */
  selectNode(node) {
    this.set({ node: node.trail(), func: node.func });
  }

  /**
   * A change that gives the trees another shape, in which the old trails lead nowhere.
   * @param {Partial<State>} changes
   */
  reshape(changes) {
    this.go({ ...changes, zoom: [], node: [] });
  }

  /** @param {number} func */
  hideFunction(func) {
    const pattern = exactPattern(this.profile.functions[func].name);
    this.go({ ignore: [...this.state.ignore, pattern], func: -1 });
  }

  get event() {
    return this.profile.events[this.state.event];
  }

  /** @param {number} weight */
  share(weight) {
    return formatShare(weight / (this.selection().weight || 1));
  }

  /** @param {number} weight */
  amount(weight) {
    return formatWeight(this.event.unit, weight);
  }

  allPaths = derived(
    () => [],
    () => new Paths(this.profile, true),
  );

  paths = derived(
    () => [this.state.inline],
    () => (this.state.inline ? this.allPaths() : new Paths(this.profile, false)),
  );

  selection = derived(
    () => {
      const { event, state, range, threads, focus, ignore, root } = this.state;
      return [this.paths(), event, state, range, threads, focus, ignore, root];
    },
    () => new Selection(this.profile, this.paths(), this.allPaths(), this.state),
  );

  tree = derived(
    () => [this.selection(), this.state.inverted],
    () => new Tree(this.selection(), this.state.inverted, this.state.root),
  );

  functionRows = derived(
    () => [this.selection()],
    () => sumFunctions(this.selection()),
  );

  /** What the search finds, if there is one. */
  matches = derived(
    () => [this.state.search, this.paths()],
    () => {
      if (!this.state.search) return undefined;
      const pattern = searchPattern(this.profile, this.state.search);
      const functions = matchFunctions(this.profile, pattern);
      return { pattern, functions, paths: this.paths().containing(functions) };
    },
  );

  /** The selected function, or else the one with the most self weight. -1 if there is none. */
  currentFunction() {
    if (this.state.func >= 0) return this.state.func;
    const rows = this.functionRows();
    const best = rows.reduce((a, b) => (b.self > a.self ? b : a), rows[0]);
    return best?.samples ? best.func : -1;
  }
}

// Choosing samples, by the rules of src/analysis/query.c, and summing them by path.
import { matchFunctions } from "./patterns.js";

/**
 * @import { Profile } from "./profile.js"
 * @import { Paths } from "./paths.js"
 *
 * @typedef {object} Filter
 * @property {number} event
 * @property {number} state An index of STATES, or -1 for all.
 * @property {number[]} range Nanoseconds from and to, or empty for all.
 * @property {number[]} threads Empty for all.
 * @property {string[]} focus Each matches some function on the stack.
 * @property {string[]} ignore None does.
 * @property {number} root A function that is on the stack, or -1.
 */

/**
 * For each path, whether it passes the filters on functions. Undefined passes all.
 * @param {Profile} profile
 * @param {Paths} paths
 * @param {Filter} filter
 */
function passingPaths(profile, paths, { focus, ignore, root }) {
  if (!focus.length && !ignore.length && root < 0) return undefined;
  const passing = new Uint8Array(paths.count).fill(1);
  /** @type {(functions: Uint8Array, wanted: number) => void} */
  const narrow = (functions, wanted) => {
    const found = paths.containing(functions);
    for (let path = 0; path < paths.count; path++) if (found[path] !== wanted) passing[path] = 0;
  };
  for (const pattern of focus) narrow(matchFunctions(profile, pattern), 1);
  for (const pattern of ignore) narrow(matchFunctions(profile, pattern), 0);
  if (root >= 0) narrow(onlyFunction(profile, root), 1);
  return passing;
}

/** @type {(profile: Profile, func: number) => Uint8Array} */
export const onlyFunction = (profile, func) =>
  new Uint8Array(profile.functions.length).fill(1, func, func + 1);

export class Selection {
  /**
   * @param {Profile} profile
   * @param {Paths} paths
   * @param {Paths} allPaths With inlined frames, which filters always see.
   * @param {Filter} filter
   */
  constructor(profile, paths, allPaths, filter) {
    const { time, weight, count, thread, stack, event, state } = profile.samples;
    const passing = passingPaths(profile, allPaths, filter);
    const threads = new Uint8Array(profile.threads.length).fill(filter.threads.length ? 0 : 1);
    for (const id of filter.threads) threads[id] = 1;
    const [from, to] = filter.range;
    const timed = filter.range.length > 0;
    const wall = profile.events[filter.event].wall;

    const weights = new Float64Array(time.length);
    const self = new Float64Array(paths.count);
    const selfSamples = new Float64Array(paths.count);
    let available = 0;
    for (let i = 0; i < time.length; i++) {
      if (event[i] !== filter.event) continue;
      let part = weight[i];
      available += part;
      if (!threads[thread[i]] || (filter.state >= 0 && state[i] !== filter.state)) continue;
      if (passing && !passing[allPaths.ofStack[stack[i]]]) continue;
      if (timed && wall && part > 0) {
        part = Math.min(time[i] + part, to) - Math.max(time[i], from);
        if (part <= 0) continue;
      } else if (timed && (time[i] < from || time[i] >= to)) {
        continue;
      }
      const path = paths.ofStack[stack[i]];
      weights[i] = part;
      self[path] += part;
      selfSamples[path] += count[i];
    }

    const total = self.slice();
    const totalSamples = selfSamples.slice();
    for (let path = paths.count - 1; path > 0; path--) {
      total[paths.parent[path]] += total[path];
      totalSamples[paths.parent[path]] += totalSamples[path];
    }

    this.paths = paths;
    /** Of each sample, the weight that is selected. */
    this.weights = weights;
    this.self = self;
    this.selfSamples = selfSamples;
    this.total = total;
    this.totalSamples = totalSamples;
    this.weight = total[0];
    this.samples = totalSamples[0];
    /** The weight of all samples of the event. */
    this.available = available;
  }

  /**
   * The weight of the samples that end in marked paths.
   * @param {Uint8Array} marked
   */
  weightOf(marked) {
    let sum = 0;
    for (let path = 1; path < marked.length; path++) if (marked[path]) sum += this.self[path];
    return sum;
  }
}

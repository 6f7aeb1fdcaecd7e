// Samples summed over time, for the timeline.
import { FunctionFlag } from "./profile.js";

/** @import { Profile } from "./profile.js" */

/** From the bottom of a track up. The last two are the thread states after "running". */
export const LAYERS = ["marked", "user", "kernel", "runnable", "blocked"];

/**
 * The threads that have samples of an event, busiest first, each with its samples.
 * @param {Profile} profile
 * @param {number} event
 */
export function makeTracks({ samples, threads }, event) {
  const sizes = new Int32Array(threads.length);
  const weights = new Float64Array(threads.length);
  const running = new Float64Array(threads.length);
  for (let i = 0; i < samples.time.length; i++) {
    if (samples.event[i] !== event) continue;
    sizes[samples.thread[i]]++;
    weights[samples.thread[i]] += samples.weight[i];
    if (!samples.state[i]) running[samples.thread[i]] += samples.weight[i];
  }
  const all = new Int32Array(sizes.reduce((sum, size) => sum + size, 0));
  const next = new Int32Array(threads.length);
  const tracks = [];
  for (let thread = 0, start = 0; thread < threads.length; start += sizes[thread++]) {
    next[thread] = start;
    const own = all.subarray(start, start + sizes[thread]);
    if (own.length) tracks.push({ thread, samples: own, weight: weights[thread] });
  }
  for (let i = 0; i < samples.time.length; i++)
    if (samples.event[i] === event) all[next[samples.thread[i]]++] = i;
  tracks.sort((a, b) => running[b.thread] - running[a.thread] || b.weight - a.weight);
  const weight = weights.reduce((sum, part) => sum + part, 0);
  return tracks.length > 1 ? [{ thread: -1, samples: all, weight }, ...tracks] : tracks;
}

/**
 * For each stack, the layer of its running samples.
 * @param {Profile} profile
 */
export function stackLayers({ stacks, frames, functions }) {
  const ofFrame = frames.func.map((id) => (functions[id]?.flags & FunctionFlag.KERNEL ? 2 : 1));
  const layers = new Uint8Array(stacks.frame.length);
  for (let stack = 0; stack < layers.length; stack++) layers[stack] = ofFrame[stacks.frame[stack]];
  return layers;
}

/**
 * The same, with the stacks of marked paths in the first layer.
 * @type {(layers: Uint8Array, pathOfStack: Int32Array, marked: Uint8Array) => Uint8Array}
 */
export function markLayers(layers, pathOfStack, marked) {
  const result = new Uint8Array(layers.length);
  for (let stack = 0; stack < layers.length; stack++)
    result[stack] = layers[stack] * (1 - marked[pathOfStack[stack]]);
  return result;
}

/**
 * Weight by bin and layer. A sample whose weight is time is spread over that time.
 * @param {Profile} profile
 * @param {Int32Array} chosen Samples of one event.
 * @param {Uint8Array} layers
 * @param {number[]} span From and to.
 * @param {number} binCount
 */
export function binSamples({ samples, events }, chosen, layers, [from, to], binCount) {
  const depth = LAYERS.length;
  const bins = new Float64Array(binCount * depth);
  const { unit, wall } = events[samples.event[chosen[0]]];
  const { time, weight, stack, state } = samples;
  const scale = binCount / (to - from);
  const stretch = unit === "nanoseconds" ? scale : 0;
  for (let at = 0; at < chosen.length; at++) {
    const i = chosen[at];
    const ofStack = layers[stack[i]];
    const layer = state[i] && ofStack ? 2 + state[i] : ofStack;
    const length = weight[i] * stretch;
    const start = (time[i] - from) * scale - (wall ? 0 : length);
    const end = start + length;
    if (end < 0 || start > binCount) continue;
    const first = Math.min(Math.max(Math.floor(start), 0), binCount - 1);
    if (start >= first && end <= first + 1) {
      bins[first * depth + layer] += weight[i];
      continue;
    }
    for (let bin = first; bin < end && bin < binCount; bin++)
      bins[bin * depth + layer] += (Math.min(end, bin + 1) - Math.max(start, bin)) / scale;
  }
  return bins;
}

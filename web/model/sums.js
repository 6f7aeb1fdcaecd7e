// A selection summed by function, by call and by source line. A sample counts once in each total.

/**
 * @import { Profile } from "./profile.js"
 * @import { Selection } from "./selection.js"
 * @typedef {{func: number, self: number, total: number, samples: number, marks: number}} FunctionRow
 * @typedef {{func: number, weight: number}} Call
 */

/** A function that is inlined in some places only has both. */
export const Mark = { INLINED: 1, CALLED: 2 };

/**
 * A row for each function id. `samples` is 0 for one that is not in the selection.
 * @param {Selection} selection
 * @returns {FunctionRow[]}
 */
export function sumFunctions({ paths, self, total, totalSamples }) {
  const { outermost, func, inlined, functionCount } = paths;
  const [selves, totals, samples] = [0, 1, 2].map(() => new Float64Array(functionCount));
  const marks = new Uint8Array(functionCount);
  for (let path = 1; path < paths.count; path++) {
    if (!totalSamples[path]) continue;
    selves[func[path]] += self[path];
    marks[func[path]] |= inlined[path] ? Mark.INLINED : Mark.CALLED;
    if (!outermost[path]) continue;
    totals[func[path]] += total[path];
    samples[func[path]] += totalSamples[path];
  }
  return Array.from(marks, (_, id) => ({
    func: id,
    self: selves[id],
    total: totals[id],
    samples: samples[id],
    marks: marks[id],
  }));
}

/**
 * Totals by key, where key 0 is of no interest.
 * @param {Selection} selection
 * @param {Int32Array} keys One for each path.
 * @param {number} keyCount
 */
function sumKeys({ paths, total }, keys, keyCount) {
  const first = paths.firstOccurrences(keys, keyCount);
  const sums = new Float64Array(keyCount);
  for (let path = 1; path < paths.count; path++) if (first[path]) sums[keys[path]] += total[path];
  return sums;
}

/**
 * The direct callers and callees of a function, heaviest first.
 * @param {Selection} selection
 * @param {number} wanted
 */
export function sumCalls(selection, wanted) {
  const { parent, func, count, functionCount } = selection.paths;
  const keys = new Int32Array(count);
  for (let path = 1; path < count; path++) {
    if (!parent[path]) continue;
    if (func[path] === wanted) keys[path] = 1 + func[parent[path]];
    else if (func[parent[path]] === wanted) keys[path] = 1 + functionCount + func[path];
  }
  const sums = sumKeys(selection, keys, 1 + 2 * functionCount);
  sums[1 + functionCount + wanted] = sums[1 + wanted];
  /** @param {number} start */
  const calls = (start) => {
    /** @type {Call[]} */
    const found = [];
    for (let id = 0; id < functionCount; id++)
      if (sums[start + id]) found.push({ func: id, weight: sums[start + id] });
    return found.sort((a, b) => b.weight - a.weight);
  };
  return { callers: calls(1), callees: calls(1 + functionCount) };
}

/**
 * The file in which most of a function's own code ran.
 * @param {Profile} profile
 * @param {Selection} selection
 * @param {number} wanted
 */
export function hottestFile({ frames, functions, files }, { paths, total }, wanted) {
  const weights = new Float64Array(files.length);
  for (let path = 1; path < paths.count; path++)
    if (paths.func[path] === wanted) weights[frames.file[paths.frame[path]]] += total[path];
  weights[0] = 0;
  const file = weights.reduce((best, weight, id) => (weight > weights[best] ? id : best), 0);
  return file || functions[wanted].file;
}

/**
 * The sampled lines of a file, by number. `own` marks those of the function `wanted`.
 * @param {Profile} profile
 * @param {Selection} selection
 * @param {number} file
 * @param {number} wanted
 */
export function sumLines({ frames }, selection, file, wanted) {
  const { paths, self, totalSamples } = selection;
  /** @type {Map<number, {key: number, func: number, self: number, total: number, own: boolean}>} */
  const lines = new Map();
  const keys = new Int32Array(paths.count);
  for (let path = 1; path < paths.count; path++) {
    const frame = paths.frame[path];
    if (frames.file[frame] !== file || !totalSamples[path]) continue;
    let line = lines.get(frames.line[frame]);
    if (!line) {
      line = { key: lines.size + 1, func: paths.func[path], self: 0, total: 0, own: false };
      lines.set(frames.line[frame], line);
    }
    line.self += self[path];
    line.own ||= paths.func[path] === wanted;
    keys[path] = line.key;
  }
  const totals = sumKeys(selection, keys, lines.size + 1);
  for (const line of lines.values()) line.total = totals[line.key];
  return lines;
}

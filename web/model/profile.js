// The profile that src/views/html embeds: a JSON document and columns of integers, each gzipped.

export const FunctionFlag = { PLACEHOLDER: 1, KERNEL: 2, JIT: 4 };
export const STATES = ["running", "runnable", "blocked"];

/**
 * @import { TypeReport } from "./type_heat.js"
 * @typedef {{name: string, unit: string, wall: boolean, notes: Note[], types?: TypeReport,
 *   typesProblem?: string}} Event
 * @typedef {{message: string, remedy: string | null}} Note
 * @typedef {{name: string, process: string, pid: number, tid: number}} Thread
 * @typedef {{name: string, path: string, buildId: string, symbols: string}} Module
 * @typedef {{name: string, scope: string, module: number, file: number, line: number,
 *   flags: number}} Func `scope` tells namesakes apart: parameters, or a file.
 * @typedef {{file: number, text?: string, problem?: string, newer?: boolean}} SourceFile
 *
 * @typedef {object} Header
 * @property {string} title
 * @property {[string, string][]} facts
 * @property {number} duration Nanoseconds, or 0 if samples have no times.
 * @property {number} defaultEvent
 * @property {Event[]} events
 * @property {Thread[]} threads
 * @property {Module[]} modules
 * @property {Func[]} functions
 * @property {string[]} files Paths. File 0 is none.
 * @property {SourceFile[]} sources
 *
 * @typedef {Header & ReturnType<typeof readColumns>} Profile
 */

/** @param {string} id */
async function unpack(id) {
  const text = atob(document.getElementById(id)?.textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  return new Response(new Response(packed).body?.pipeThrough(new DecompressionStream("gzip")));
}

/**
 * A column is its length and then its values, all in LEB128.
 * @param {Uint8Array} bytes
 */
function readColumns(bytes) {
  let at = 0;
  /** @param {number} count */
  function numbers(count) {
    const values = new Float64Array(count);
    let next = at;
    for (let i = 0; i < count; i++) {
      let byte = bytes[next++];
      let value = byte & 127;
      for (let scale = 128; byte > 127; scale *= 128) {
        byte = bytes[next++];
        value += (byte & 127) * scale;
      }
      values[i] = value;
    }
    at = next;
    return values;
  }
  const wide = () => numbers(numbers(1)[0]);
  const ids = () => new Int32Array(wide());
  // Each value is the step from the one before, doubled, and odd if it is a step back.
  function steps() {
    const values = wide();
    for (let i = 0, sum = 0; i < values.length; i++) {
      sum += values[i] & 1 ? (1 - values[i]) / 2 : values[i] / 2;
      values[i] = sum;
    }
    return values;
  }
  return {
    // Row 0 of both is none. A frame with a `caller` was inlined into that frame.
    frames: { caller: ids(), func: ids(), file: ids(), line: ids() },
    stacks: { parentDistance: ids(), frame: ids() },
    samples: {
      time: steps(),
      weight: wide(),
      count: wide(),
      thread: ids(),
      stack: ids(),
      event: ids(),
      state: ids(),
      access: ids(),
    },
  };
}

/** @returns {Promise<Profile>} */
export async function loadProfile() {
  const [header, columns] = await Promise.all([
    unpack("header").then((response) => response.json()),
    unpack("columns").then((response) => response.arrayBuffer()),
  ]);
  return { ...header, ...readColumns(new Uint8Array(columns)) };
}

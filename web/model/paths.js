// A path is a stack with a row for each frame, inlined ones too. Path 0 is the empty one, and a
// path comes after its parent, so one pass in either direction visits a whole tree.

/** @import { Profile } from "./profile.js" */

export class Paths {
  /**
   * @param {Profile} profile
   * @param {boolean} inline Without it, inlined code counts as the function that it is in.
   */
  constructor({ frames, stacks, functions }, inline) {
    const outerFrame = new Int32Array(frames.func.length);
    const length = new Int32Array(frames.func.length);
    for (let frame = 1; frame < length.length; frame++) {
      const caller = frames.caller[frame];
      outerFrame[frame] = caller ? outerFrame[caller] : frame;
      length[frame] = inline ? length[caller] + 1 : 1;
    }
    let count = 1;
    for (let stack = 1; stack < stacks.frame.length; stack++) count += length[stacks.frame[stack]];

    this.count = count;
    this.functionCount = functions.length;
    this.parent = new Int32Array(count);
    this.frame = new Int32Array(count);
    this.func = new Int32Array(count);
    this.inlined = new Uint8Array(count);
    this.ofStack = new Int32Array(stacks.frame.length);
    for (let stack = 1, first = 1; stack < stacks.frame.length; stack++) {
      let frame = inline ? stacks.frame[stack] : outerFrame[stacks.frame[stack]];
      const last = first + length[frame] - 1;
      for (let path = last; path >= first; path--) {
        this.parent[path] = path - 1;
        this.frame[path] = frame;
        this.func[path] = frames.func[frame];
        this.inlined[path] = path > first ? 1 : 0;
        frame = frames.caller[frame];
      }
      this.parent[first] = this.ofStack[stack - stacks.parentDistance[stack]];
      this.ofStack[stack] = last;
      first = last + 1;
    }

    this.firstChild = new Int32Array(count);
    this.nextSibling = new Int32Array(count);
    for (let path = count - 1; path > 0; path--) {
      this.nextSibling[path] = this.firstChild[this.parent[path]];
      this.firstChild[this.parent[path]] = path;
    }
  }

  /** @type {Uint8Array | undefined} */
  #outermost;

  /** For each path, whether its function occurs nowhere above it. */
  get outermost() {
    return (this.#outermost ??= this.firstOccurrences(this.func, this.functionCount));
  }

  /**
   * Marks the paths whose key occurs nowhere above them. Their totals count recursion once.
   * @param {Int32Array} keys One for each path.
   * @param {number} keyCount
   */
  firstOccurrences(keys, keyCount) {
    const { parent, firstChild, nextSibling } = this;
    const first = new Uint8Array(this.count);
    const open = new Int32Array(keyCount);
    for (let path = firstChild[0]; path;) {
      if (open[keys[path]]++ === 0) first[path] = 1;
      let next = firstChild[path];
      for (; !next && path; path = parent[path]) {
        open[keys[path]]--;
        next = nextSibling[path];
      }
      path = next;
    }
    return first;
  }

  /**
   * For each path, whether it or a path above it is in a wanted function.
   * @param {Uint8Array} wanted By function.
   */
  containing(wanted) {
    const { parent, func, count } = this;
    const found = new Uint8Array(count);
    for (let path = 1; path < count; path++) found[path] = found[parent[path]] | wanted[func[path]];
    return found;
  }
}

// Call trees that grow as they are looked at. A node stands for a set of paths, and makes its
// children by grouping the next paths by function, so the cost follows what is on the screen.
import { Mark } from "./sums.js";

/** @import { Selection } from "./selection.js" */

export class TreeNode {
  self = 0;
  total = 0;
  samples = 0;
  marks = 0;
  /** Whether the call tree view shows its children. */
  open = false;
  /** @type {TreeNode[] | undefined} */
  children;
  /** @type {number[]} Until it has children: the paths that it stands for. */
  paths = [];
  /** @type {number[]} In an inverted tree: the path where each of those began. */
  origins = [];

  /**
   * @param {TreeNode | undefined} parent
   * @param {number} func -1 at the root.
   */
  constructor(parent, func) {
    this.parent = parent;
    this.func = func;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** The functions from the root to here. */
  trail() {
    const funcs = [];
    for (let node = /** @type {TreeNode} */ (this); node.parent; node = node.parent)
      funcs.push(node.func);
    return funcs.reverse();
  }
}

export class Tree {
  /**
   * @param {Selection} selection
   * @param {boolean} inverted
   * @param {number} rootFunc A function to start from, at its outermost places, or -1.
   */
  constructor(selection, inverted, rootFunc) {
    this.selection = selection;
    this.inverted = inverted;
    this.rootFunc = rootFunc;
    /** @type {(TreeNode | undefined)[]} By function, while one node's children are made. */
    this.siblings = new Array(selection.paths.functionCount).fill(undefined);
    this.root = new TreeNode(undefined, -1);
    this.root.total = selection.weight;
    this.root.samples = selection.samples;
    this.root.paths = [0];
    if (!inverted && rootFunc < 0) return;

    const { paths, selfSamples, totalSamples } = selection;
    /** @type {TreeNode[]} */
    const children = [];
    for (let path = 1; path < paths.count; path++) {
      const starts =
        rootFunc < 0
          ? selfSamples[path]
          : totalSamples[path] && paths.func[path] === rootFunc && paths.outermost[path];
      if (starts) this.#add(this.root, children, path, path);
    }
    this.#finish(this.root, children);
  }

  /** @type {(parent: TreeNode, children: TreeNode[], path: number, origin: number) => void} */
  #add(parent, children, path, origin) {
    const { paths, self, selfSamples, total, totalSamples } = this.selection;
    const func = paths.func[path];
    let node = this.siblings[func];
    if (!node) children.push((node = this.siblings[func] = new TreeNode(parent, func)));
    const fromLeaf = this.inverted && this.rootFunc < 0;
    node.total += fromLeaf ? self[origin] : total[origin];
    node.samples += fromLeaf ? selfSamples[origin] : totalSamples[origin];
    if (path === origin) node.self += self[path];
    node.marks |= paths.inlined[path] ? Mark.INLINED : Mark.CALLED;
    node.paths.push(path);
    if (this.inverted) node.origins.push(origin);
  }

  /** @type {(node: TreeNode, children: TreeNode[]) => TreeNode[]} */
  #finish(node, children) {
    for (const child of children) this.siblings[child.func] = undefined;
    node.paths = [];
    node.origins = [];
    return (node.children = children.sort((a, b) => b.total - a.total || a.func - b.func));
  }

  /**
   * Heaviest first.
   * @param {TreeNode} node
   */
  children(node) {
    if (node.children) return node.children;
    const { parent, firstChild, nextSibling } = this.selection.paths;
    const { totalSamples } = this.selection;
    /** @type {TreeNode[]} */
    const children = [];
    for (let i = 0; i < node.paths.length; i++) {
      const path = node.paths[i];
      if (this.inverted) {
        if (parent[path]) this.#add(node, children, parent[path], node.origins[i]);
        continue;
      }
      for (let child = firstChild[path]; child; child = nextSibling[child])
        if (totalSamples[child]) this.#add(node, children, child, child);
    }
    return this.#finish(node, children);
  }

  /**
   * Follows functions from the root as far as the tree has them.
   * @param {number[]} trail
   */
  find(trail) {
    let node = this.root;
    for (const func of trail) {
      const child = this.children(node).find((candidate) => candidate.func === func);
      if (!child) break;
      node = child;
    }
    return node;
  }

  /**
   * Nodes of the wanted functions that a search should show: the heaviest, up to `limit`.
   * @param {Uint8Array} wanted
   * @param {number} limit
   */
  findMatches(wanted, limit) {
    if (this.inverted) {
      return this.children(this.root)
        .filter((node) => wanted[node.func])
        .slice(0, limit);
    }
    const { paths, total } = this.selection;
    const below = paths.containing(wanted);
    const found = [];
    for (let path = 1; path < paths.count; path++)
      if (total[path] && below[path] && !below[paths.parent[path]]) found.push(path);
    const nodes = found
      .sort((a, b) => total[b] - total[a])
      .slice(0, limit)
      .map((leaf) => {
        const trail = [];
        for (let path = leaf; path; path = paths.parent[path]) trail.push(paths.func[path]);
        trail.reverse();
        return this.find(this.rootFunc < 0 ? trail : trail.slice(trail.indexOf(this.rootFunc)));
      });
    return [...new Set(nodes)].filter((node) => wanted[node.func]);
  }
}

// The call tree, whose heavy branches start open.
import { derived } from "../app.js";
import { fill, handleKey, make, meter } from "../ui/dom.js";
import { List } from "../ui/list.js";
import { functionLabel } from "../ui/names.js";

/**
 * @import { App } from "../app.js"
 * @import { TreeNode } from "../model/tree.js"
 */

const INDENT = 12;
const OPEN_SHARE = 0.1;
const MOST_OPENED = 20000;
const MOST_MATCHES = 50;

export class CallTreeView {
  /** @type {List<TreeNode>} */
  #list = new List("call-tree", (node, inSight) => this.#makeRow(node, inSight));
  element = this.#list.element;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const list = this.#list;
    list.element.role = "treegrid";
    list.onSelect = (node) => app.selectNode(node);
    list.onActivate = (node) => this.#setOpen(node, !node.open);
    list.element.addEventListener("keydown", (event) => {
      const node = list.items[list.selected] ?? app.tree().root;
      handleKey(event, {
        ArrowRight: () => (node.open ? list.select(list.selected + 1) : this.#setOpen(node, true)),
        ArrowLeft: () =>
          node.open && app.tree().children(node).length
            ? this.#setOpen(node, false)
            : node.parent?.parent && list.select(list.items.indexOf(node.parent)),
        "*": () => {
          this.#openBelow(node, 0);
          this.#showRows();
        },
      });
    });
  }

  focus() {
    this.element.focus();
  }

  /** @type {(top: TreeNode, leastWeight: number) => void} */
  #openBelow(top, leastWeight) {
    const queue = [top];
    for (let at = 0; at < queue.length && at < MOST_OPENED; at++) {
      queue[at].open = true;
      for (const child of this.app.tree().children(queue[at]))
        if (child.total >= leastWeight) queue.push(child);
    }
  }

  #openAtFirst = derived(
    () => [this.app.tree()],
    () => {
      const { root, inverted } = this.app.tree();
      const closed = inverted && this.app.state.root < 0;
      this.#openBelow(root, closed ? Infinity : root.total * OPEN_SHARE);
    },
  );

  #openMatches = derived(
    () => [this.app.tree(), this.app.matches()],
    () => {
      const matches = this.app.matches();
      const nodes = matches ? this.app.tree().findMatches(matches.functions, MOST_MATCHES) : [];
      nodes.forEach(openAbove);
      return nodes;
    },
  );

  /** @type {TreeNode[] | undefined} */
  #shownMatches;

  update() {
    const heads = ["Total", "", "Self", "Function", "Module"];
    if (this.app.state.inverted) heads[3] = "Function, and its callers below it";
    fill(this.#list.head, ...heads.map((text, i) => make("span", i < 3 ? "number" : "", text)));
    this.#openAtFirst();
    const matches = this.#openMatches();
    const selected = this.app.tree().find(this.app.state.node);
    openAbove(selected);
    this.#showRows();
    const wanted = (matches !== this.#shownMatches && matches[0]) || selected;
    this.#shownMatches = matches;
    this.#list.reveal(this.#list.items.indexOf(wanted));
  }

  /** @type {(node: TreeNode, open: boolean) => void} */
  #setOpen(node, open) {
    node.open = open || !node.parent;
    this.app.selectNode(node);
  }

  #showRows() {
    const tree = this.app.tree();
    const rows = [];
    const waiting = [tree.root];
    for (let node; (node = waiting.pop());) {
      if (node.parent) rows.push(node);
      const children = node.open ? tree.children(node) : [];
      for (let i = children.length - 1; i >= 0; i--) waiting.push(children[i]);
    }
    this.#list.show(rows, rows.indexOf(tree.find(this.app.state.node)));
  }

  /** @type {(node: TreeNode, inSight: TreeNode[]) => HTMLElement} */
  #makeRow(node, inSight) {
    const { app } = this;
    const whole = app.selection().weight;
    const isLeaf = !app.tree().children(node).length;
    // Rows that are all deep move left together, so that any depth fits.
    const depths = inSight.map(({ depth }) => depth);
    const levels = Math.floor(this.element.clientWidth / 3 / INDENT);
    const shift = Math.max(1, Math.min(Math.min(...depths), Math.max(...depths) - levels));
    const twisty = make("span", isLeaf ? "twisty leaf" : "twisty");
    twisty.style.marginLeft = `${Math.min(node.depth - shift, 1.5 * levels) * INDENT}px`;
    twisty.onmousedown = (event) => {
      event.preventDefault();
      this.focus();
      this.#setOpen(node, !node.open);
    };
    return make(
      "div",
      {
        className: app.matches()?.functions[node.func] ? "match" : "",
        ariaLevel: String(node.depth),
        ariaExpanded: isLeaf ? null : String(node.open),
      },
      meter(app.share(node.total), node.total / whole),
      make("span", "number muted", app.amount(node.total)),
      meter(node.self ? app.share(node.self) : "", node.self / whole, "hot"),
      make("span", "branch", twisty, functionLabel(app.profile, node.func, node.marks)),
      make("span", "muted", app.profile.modules[app.profile.functions[node.func].module].name),
    );
  }
}

/** @param {TreeNode} node */
function openAbove(node) {
  for (let above = node.parent; above; above = above.parent) above.open = true;
}

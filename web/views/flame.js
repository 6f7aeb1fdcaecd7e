// The flame graph. The root is at the top, and a frame's heaviest child is at its left.
import { derived } from "../app.js";
import { Mark } from "../model/sums.js";
import { button, fill, handleKey, legendItem, make, prepareCanvas } from "../ui/dom.js";
import { plural } from "../ui/format.js";
import { functionLabel, placeOf, withoutArguments } from "../ui/names.js";
import { hideTooltip, showTooltip } from "../ui/tooltip.js";
import { functionActions } from "./details.js";
import { BOX_HEIGHT, FlameLayout, paintFlames } from "./flame_layout.js";

/**
 * @import { App } from "../app.js"
 * @import { TreeNode } from "../model/tree.js"
 */

/** How many rows past those in sight are laid out, to learn where the graph ends. */
const ROWS_AHEAD = 60;

export class FlameView {
  #canvas = make("canvas", { role: "img", ariaLabel: "Flame graph" });
  #extent = make("div", "extent", this.#canvas);
  #scroller = make("div", { className: "flame", tabIndex: 0 }, this.#extent);
  #status = make("div", { className: "status", ariaLive: "polite" });
  element = make("div", "column", this.#scroller, this.#status);
  /** @type {FlameLayout | undefined} */
  #shown;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.#scroller.onscroll = () => this.#draw();
    new ResizeObserver(() => this.#draw()).observe(this.#scroller);
    this.#canvas.onmousemove = (event) => this.#hover(event);
    this.#canvas.onmouseleave = hideTooltip;
    this.#canvas.onclick = (event) => {
      const node = this.#nodeAt(event);
      hideTooltip();
      if (node) this.#zoomTo(node);
    };
    this.#scroller.onkeydown = (event) => this.#key(event);
  }

  #layout = derived(
    () => [this.app.tree(), this.app.state.zoom, this.#scroller.clientWidth],
    () => {
      const tree = this.app.tree();
      return new FlameLayout(tree, tree.find(this.app.state.zoom), this.#scroller.clientWidth);
    },
  );

  #deepest = derived(
    () => [this.app.paths()],
    () => {
      const { parent, count } = this.app.paths();
      const depths = new Int32Array(count);
      for (let path = 1; path < count; path++) depths[path] = depths[parent[path]] + 1;
      return depths.reduce((a, b) => Math.max(a, b));
    },
  );

  focus() {
    this.#scroller.focus();
  }

  update() {
    const layout = this.#layout();
    if (layout !== this.#shown) {
      this.#fitExtent();
      this.#reveal(layout.zoomed.depth, 8);
    }
    this.#shown = layout;
    this.#draw();
    this.#updateStatus();
  }

  #fitExtent() {
    const layout = this.#layout();
    const { scrollTop, clientHeight } = this.#scroller;
    layout.row(Math.ceil((scrollTop + clientHeight) / BOX_HEIGHT) + ROWS_AHEAD);
    const rows = layout.complete ? layout.rows.length : this.#deepest() + 1;
    this.#extent.style.height = `${rows * BOX_HEIGHT}px`;
  }

  #draw() {
    if (!this.element.isConnected) return;
    this.#fitExtent();
    const { scrollTop, clientWidth } = this.#scroller;
    const height = Math.min(this.#scroller.clientHeight, this.#extent.offsetHeight);
    const context = prepareCanvas(this.#canvas, clientWidth, height);
    paintFlames(this.app, context, this.#layout(), scrollTop, height);
  }

  /** @type {(depth: number, rowsBelow: number) => void} */
  #reveal(depth, rowsBelow) {
    const { scrollTop, clientHeight } = this.#scroller;
    const least = (depth + 1 + rowsBelow) * BOX_HEIGHT - clientHeight;
    this.#scroller.scrollTop = Math.min(Math.max(scrollTop, least), depth * BOX_HEIGHT);
  }

  #updateStatus() {
    const { app } = this;
    const node = app.tree().find(app.state.node);
    const reset = button("Reset zoom", "Show the whole graph (Esc)", () => app.go({ zoom: [] }));
    const chosen = node.parent
      ? [
          functionLabel(app.profile, node.func, node.marks),
          make("span", "figures", `${app.share(node.total)} total, ${app.share(node.self)} self`),
          ...functionActions(app, node.func),
        ]
      : [
          make(
            "span",
            "muted hint",
            "Click a frame to zoom in. Width is weight; callees are below.",
          ),
        ];
    if (!node.parent && app.state.inverted)
      chosen[0].textContent = "Inverted: the top row is where time is spent; callers are below.";
    const kinds = ["user", "library", "inlined", "kernel", "jit", "unknown"];
    const labels = ["program", "library", "inlined", "kernel", "JIT", "no symbol"];
    fill(
      this.#status,
      ...chosen,
      make("span", "spacer"),
      this.#layout().zoomed.parent && reset,
      make("span", "legend", ...kinds.map((kind, i) => legendItem(kind, labels[i]))),
    );
  }

  /** @param {MouseEvent} event */
  #nodeAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.#scroller.scrollTop) / BOX_HEIGHT);
    const row = this.#layout().row(depth);
    return row.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.node;
  }

  /** @param {MouseEvent} event */
  #hover(event) {
    const { app } = this;
    const node = this.#nodeAt(event);
    this.#canvas.style.cursor = node ? "pointer" : "";
    if (!node) return hideTooltip();
    const func = app.profile.functions[node.func];
    const name = func?.name ?? "all";
    const where = func ? [app.profile.modules[func.module].name, placeOf(app.profile, func)] : [];
    if (node.marks & Mark.INLINED)
      where.unshift(node.marks === Mark.INLINED ? "inlined" : "partly inlined");
    /** @type {(label: string, weight: number) => HTMLElement[]} */
    const line = (label, weight) => [
      make("span", "muted", label),
      make("b", "number", app.share(weight)),
      make("span", "number", app.amount(weight)),
    ];
    const short = withoutArguments(name);
    showTooltip(
      event,
      make("div", "title", short),
      short !== name && make("div", "full-name", name),
      make("div", "muted", where.filter(Boolean).join(" · ")),
      make("div", "figures", ...line("total", node.total), ...line("self", node.self)),
      make("div", "muted", plural(node.samples, "sample")),
    );
  }

  /** @param {TreeNode} node */
  #zoomTo(node) {
    const trail = node.trail();
    this.app.go({ zoom: trail, node: trail, func: node.func });
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const layout = this.#layout();
    const found = layout.tree.find(this.app.state.node);
    const at = layout.row(found.depth).findIndex((box) => box.node === found);
    const node = at < 0 ? layout.zoomed : found;
    /** @param {TreeNode | undefined} to */
    const move = (to) => {
      if (!to) return;
      this.#reveal(to.depth, 1);
      this.app.selectNode(to);
    };
    handleKey(event, {
      ArrowUp: () => move(node.parent),
      ArrowDown: () => move(layout.row(node.depth + 1).find((b) => b.node.parent === node)?.node),
      ArrowLeft: () => move(layout.row(node.depth)[at - 1]?.node),
      ArrowRight: () => move(layout.row(node.depth)[at + 1]?.node),
      Enter: () => this.#zoomTo(node),
      Backspace: () => this.#zoomTo(layout.zoomed.parent ?? layout.zoomed),
    });
  }
}

// Where the flame graph's boxes go, and how they are painted.
import { Mark } from "../model/sums.js";
import { themeValue } from "../ui/dom.js";
import { kindOf, shorterForms } from "../ui/names.js";

/**
 * @import { App } from "../app.js"
 * @import { Profile } from "../model/profile.js"
 * @import { Tree, TreeNode } from "../model/tree.js"
 * @typedef {{node: TreeNode, x: number, width: number}} Box
 */

export const BOX_HEIGHT = 19;
const LEAST_WIDTH = 0.6;
const LEAST_LABEL_WIDTH = 22;
const PADDING = 4;
/** A hue, and a share of the theme's saturation. */
const TINTS = {
  user: [26, 1],
  library: [47, 0.9],
  kernel: [205, 0.8],
  jit: [130, 0.55],
  unknown: [0, 0],
};

/** Rows of boxes, left to right. A row is worked out when it is first asked for. */
export class FlameLayout {
  /**
   * @param {Tree} tree
   * @param {TreeNode} zoomed Fills the width, as do the nodes above it.
   * @param {number} width
   */
  constructor(tree, zoomed, width) {
    this.tree = tree;
    this.zoomed = zoomed;
    this.scale = width / (zoomed.total || 1);
    /** @type {Box[][]} */
    this.rows = [];
    for (let node = /** @type {TreeNode | undefined} */ (zoomed); node; node = node.parent)
      this.rows.push([{ node, x: 0, width }]);
    this.rows.reverse();
    /** @type {{x: number, width: number}[][]} By depth, the runs of boxes too thin to draw. */
    this.crowds = [];
    this.complete = false;
  }

  /** @param {number} depth */
  row(depth) {
    while (this.rows.length <= depth && !this.complete) {
      const row = [];
      const crowds = [];
      for (const parent of this.rows[this.rows.length - 1]) {
        let x = parent.x;
        let rest = 0;
        for (const node of this.tree.children(parent.node)) {
          const width = node.total * this.scale;
          if (width < LEAST_WIDTH) rest += width;
          else row.push({ node, x, width });
          if (!rest) x += width;
        }
        if (rest >= LEAST_WIDTH) crowds.push({ x, width: rest });
      }
      this.crowds[this.rows.length] = crowds;
      if (row.length || crowds.length) this.rows.push(row);
      else this.complete = true;
    }
    return this.rows[depth] ?? [];
  }
}

/** @type {(context: CanvasRenderingContext2D, name: string, room: number) => string} */
function fitName(context, name, room) {
  /** @param {string} text */
  const fits = (text) => text.length < room / 2 && context.measureText(text).width <= room;
  let shortest = name;
  for (shortest of shorterForms(name)) if (fits(shortest)) return shortest;
  const letters = [...shortest.slice(0, room / 2)];
  let [low, high] = [0, letters.length];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (fits(`${letters.slice(0, middle).join("")}…`)) low = middle;
    else high = middle - 1;
  }
  return low > 1 ? `${letters.slice(0, low).join("")}…` : "";
}

/**
 * The hue tells the kind of code. Neighbours differ in shade.
 * @type {(profile: Profile, id: number, lightness: number, saturation: number) => string}
 */
function colorOf(profile, id, lightness, saturation) {
  const [hue, chroma] = TINTS[kindOf(profile, id)];
  const shade = (Math.imul(id + 1, 0x9e3779b1) >>> 24) / 255 - 0.5;
  return `hsl(${hue + 7 * shade} ${chroma * saturation}% ${lightness + 5 * shade}%)`;
}

/**
 * @param {App} app
 * @param {CanvasRenderingContext2D} context
 * @param {FlameLayout} layout
 * @param {number} top The part in sight, in pixels.
 * @param {number} height
 */
export function paintFlames(app, context, layout, top, height) {
  const [font, text, match, matchText, surface] = [
    "font",
    "flame-text",
    "match",
    "on-match",
    "line",
  ].map(themeValue);
  const [called, inlined, saturation] = ["called", "inlined", "saturation"].map((name) =>
    Number(themeValue(`flame-${name}`)),
  );
  const matches = app.matches()?.functions;
  const selected = app.state.node.length ? layout.tree.find(app.state.node) : undefined;
  context.textBaseline = "middle";
  context.strokeStyle = themeValue("text");
  context.lineWidth = 2;
  for (let depth = Math.floor(top / BOX_HEIGHT); depth * BOX_HEIGHT < top + height; depth++) {
    const y = depth * BOX_HEIGHT - top;
    const row = layout.row(depth);
    context.globalAlpha = 1;
    context.fillStyle = surface;
    for (const { x, width } of layout.crowds[depth] ?? [])
      context.fillRect(x, y, width, BOX_HEIGHT - 1);
    for (const { node, x, width } of row) {
      const func = app.profile.functions[node.func];
      const isInlined = node.marks === Mark.INLINED;
      const isMatch = matches?.[node.func];
      const faded = depth < layout.zoomed.depth || (matches && !isMatch);
      const left = Math.round(x * devicePixelRatio) / devicePixelRatio;
      const right = Math.round((x + width) * devicePixelRatio) / devicePixelRatio;
      const inner = Math.max(right - left - (width > 2.5 ? 1 : 0), 0.5);
      context.globalAlpha = faded ? 0.5 : 1;
      if (!func) context.fillStyle = surface;
      else if (isMatch) context.fillStyle = match;
      else
        context.fillStyle = colorOf(
          app.profile,
          node.func,
          isInlined ? inlined : called,
          saturation,
        );
      context.fillRect(left, y, inner, BOX_HEIGHT - 1);
      context.globalAlpha = 1;
      if (node === selected) context.strokeRect(left + 1, y + 1, inner - 2, BOX_HEIGHT - 3);
      if (width < LEAST_LABEL_WIDTH) continue;

      context.font = `${isInlined ? "italic " : ""}12px ${font}`;
      context.globalAlpha = faded ? 0.7 : 1;
      context.fillStyle = isMatch ? matchText : text;
      const name = func?.name ?? `all: ${app.amount(node.total)}`;
      const label = fitName(context, name, inner - 2 * PADDING + 2);
      context.fillText(label, left + PADDING, y + BOX_HEIGHT / 2);
    }
  }
}

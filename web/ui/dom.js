// Making elements. A string is always a text node, so names from a profile stay text.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties A string is the class.
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/** @type {(element: Element, ...children: Child[]) => void} */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
}

/** @type {(label: string, title: string, onclick: () => void) => HTMLButtonElement} */
export const button = (label, title, onclick) => make("button", { title, onclick }, label);

/**
 * A cell with a bar behind its text.
 * @type {(text: string, share: number, kind?: string) => HTMLElement}
 */
export function meter(text, share, kind = "") {
  const element = make("span", `number meter ${kind}`, text);
  element.style.setProperty("--share", `${100 * (share || 0)}%`);
  return element;
}

/** @type {(kind: string, label: string) => HTMLElement} */
export const legendItem = (kind, label) =>
  make("span", "legend-item", make("i", `swatch ${kind}`), label);

/** @type {(headline: string, ...advice: Child[]) => HTMLElement} */
export const placeholder = (headline, ...advice) =>
  make("div", "placeholder", make("strong", "", headline), make("p", "", ...advice));

/** @param {string} name Of a custom property in the style sheet, without its dashes. */
export const themeValue = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/**
 * Sizes and clears a canvas, and gives a context that counts in CSS pixels.
 * @type {(canvas: HTMLCanvasElement, width: number, height: number) => CanvasRenderingContext2D}
 */
export function prepareCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Runs the action for a key, if it has one. Keys held with Ctrl, Alt or Meta are the browser's.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => unknown>} actions
 */
export function handleKey(event, actions) {
  if (event.defaultPrevented || event.ctrlKey || event.altKey || event.metaKey) return;
  if (!Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}

// A list of any length, which has elements only for the rows in sight.
import { fill, handleKey, make } from "./dom.js";

const ROW_HEIGHT = 22;

/** @template Item */
export class List {
  /** @type {Item[]} */
  items = [];
  selected = -1;
  /** @type {(item: Item) => void} */
  onSelect = () => {};
  /** @type {(item: Item) => void} For Enter and a double click. */
  onActivate = () => {};
  #rows = make("div", { className: "rows", role: "rowgroup" });
  #extent = make("div", "extent", this.#rows);

  /**
   * @param {string} name Its class and label.
   * @param {(item: Item, inSight: Item[]) => HTMLElement} makeRow
   */
  constructor(name, makeRow) {
    this.makeRow = makeRow;
    this.head = make("div", { className: "row head", role: "row" });
    this.element = make(
      "div",
      { className: `list ${name}`, role: "grid", ariaLabel: name, tabIndex: 0 },
      this.head,
      this.#extent,
    );
    this.element.onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(this.element);
    // Selecting makes the rows anew, so the second press of a double click finds another element.
    this.#rows.onmousedown = (event) => {
      const top = this.#extent.getBoundingClientRect().top;
      const index = Math.floor((event.clientY - top) / ROW_HEIGHT);
      if (event.button || event.defaultPrevented || !(index in this.items)) return;
      this.element.focus();
      if (event.detail === 2) this.onActivate(this.items[index]);
      else this.select(index);
      event.preventDefault();
    };
    this.element.addEventListener("keydown", (event) => {
      if (event.target !== this.element) return;
      const page = Math.floor(this.#room() / ROW_HEIGHT);
      handleKey(event, {
        ArrowDown: () => this.select(this.selected + 1),
        ArrowUp: () => this.select(this.selected - 1),
        PageDown: () => this.select(this.selected + page),
        PageUp: () => this.select(this.selected - page),
        Home: () => this.select(0),
        End: () => this.select(this.items.length - 1),
        Enter: () => this.selected in this.items && this.onActivate(this.items[this.selected]),
      });
    });
  }

  #room() {
    return this.element.clientHeight - this.head.offsetHeight;
  }

  /** @param {number} index */
  select(index) {
    if (!this.items.length) return;
    this.selected = Math.max(0, Math.min(index, this.items.length - 1));
    this.reveal(this.selected);
    this.onSelect(this.items[this.selected]);
  }

  /**
   * Scrolls a row into sight: by the least if it is near, and otherwise to the middle.
   * @param {number} index
   */
  reveal(index) {
    const top = Math.max(index, 0) * ROW_HEIGHT;
    const least = top + ROW_HEIGHT - this.#room();
    const now = this.element.scrollTop;
    const near = Math.min(Math.max(now, least), top);
    this.element.scrollTop = Math.abs(near - now) > 2 * ROW_HEIGHT ? (least + top) / 2 : near;
    this.draw();
  }

  /** @type {(items: Item[], selected?: number) => void} */
  show(items, selected = -1) {
    this.items = items;
    this.selected = selected;
    this.#extent.style.height = `${items.length * ROW_HEIGHT}px`;
    this.draw();
  }

  draw() {
    if (!this.element.isConnected) return;
    const first = Math.floor(this.element.scrollTop / ROW_HEIGHT);
    const inSight = this.items.slice(first, first + Math.ceil(this.#room() / ROW_HEIGHT) + 1);
    const rows = inSight.map((item, i) => {
      const row = this.makeRow(item, inSight);
      row.classList.add("row");
      row.role = "row";
      row.ariaSelected = String(first + i === this.selected);
      for (const cell of row.children) cell.role ??= "gridcell";
      return row;
    });
    this.#rows.style.top = `${first * ROW_HEIGHT}px`;
    fill(this.#rows, ...rows);
  }
}

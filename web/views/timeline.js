// A track for each thread. Dragging over the tracks selects a time, and a name selects its thread.
import { derived } from "../app.js";
import { LAYERS, binSamples, makeTracks, markLayers, stackLayers } from "../model/activity.js";
import { onlyFunction } from "../model/selection.js";
import { fill, handleKey, make, prepareCanvas, themeValue } from "../ui/dom.js";
import { formatMoment, formatShare } from "../ui/format.js";
import { List } from "../ui/list.js";

/**
 * @import { App } from "../app.js"
 * @typedef {ReturnType<typeof makeTracks>[number]} Track
 */

const TRACK_HEIGHT = 20;
const BIN_WIDTH = 2;
/** Of its height, so that a lone sample can be seen. */
const LEAST_FILL = 0.1;
const TICK_SPACING = 90;
const LEAST_DRAG = 3;
const MARK_DELAY = 120;

/** @type {(app: App, id: number) => string} */
export function threadName(app, id) {
  const { name, process, tid } = app.profile.threads[id];
  return name || process || (tid < 0 ? "unnamed" : "thread");
}

export class Timeline {
  /** @type {List<Track>} */
  #list = new List("tracks", (track) => this.#makeRow(track));
  #axis = make("div", {
    className: "axis",
    tabIndex: 0,
    ariaLabel: "Time. Arrow keys move the selection, and with Shift resize it.",
  });
  #band = make("div", "band");
  #overlay = make("div", "overlay", this.#band);
  element = make("div", "timeline", this.#list.element, this.#overlay);

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const heading = make("span", "", "Thread");
    fill(this.#list.head, heading, this.#axis);
    this.#list.onActivate = (track) => this.#choose(track, false);
    this.#list.element.addEventListener("keydown", (event) => {
      const track = this.#list.items[this.#list.selected];
      handleKey(event, { " ": () => track && this.#choose(track, true) });
    });
    this.#list.element.addEventListener("mousedown", (event) => this.#drag(event), true);
    this.#axis.onkeydown = (event) =>
      handleKey(event, {
        ArrowLeft: () => this.#nudge(-1, event.shiftKey),
        ArrowRight: () => this.#nudge(1, event.shiftKey),
      });
    new ResizeObserver(() => this.update()).observe(this.#axis);
  }

  #span() {
    return this.app.state.span.length ? this.app.state.span : [0, this.app.profile.duration];
  }

  #tracks = derived(
    () => [this.app.state.event],
    () => makeTracks(this.app.profile, this.app.state.event),
  );

  #plainLayers = derived(
    () => [],
    () => stackLayers(this.app.profile),
  );

  /** The samples that the search finds stand out, or else those in the selected function. */
  #markedLayers = derived(
    () => [this.app.paths(), this.app.matches() ?? this.app.state.func],
    () => {
      const { profile, state } = this.app;
      const paths = this.app.paths();
      const marked =
        this.app.matches()?.paths ??
        (state.func < 0 ? undefined : paths.containing(onlyFunction(profile, state.func)));
      return marked && markLayers(this.#plainLayers(), paths.ofStack, marked);
    },
  );

  /** @type {Uint8Array | undefined} */
  #shownMarks;
  #markTimer = 0;

  #layers() {
    return this.#shownMarks ?? this.#plainLayers();
  }

  /** Marking visits every sample, so it waits for the view below to be drawn and for keys to rest. */
  #markSoon() {
    clearTimeout(this.#markTimer);
    this.#markTimer = setTimeout(() => {
      if (this.#shownMarks === this.#markedLayers()) return;
      this.#shownMarks = this.#markedLayers();
      this.#list.draw();
    }, MARK_DELAY);
  }

  /** @type {() => Map<Track, HTMLCanvasElement>} */
  #pictures = derived(
    () => {
      const { span } = this.app.state;
      return [this.#tracks(), this.#layers(), span, this.#axis.clientWidth, themeValue("text")];
    },
    () => new Map(),
  );

  update() {
    const { profile, state } = this.app;
    const hasTracks = profile.duration > 0 || this.#tracks().length > 1;
    this.element.hidden = !state.timeline || !hasTracks;
    if (this.element.hidden) return;
    this.#list.show(this.#tracks(), this.#list.selected);
    this.#markSoon();
    this.#drawAxis();
    this.#placeBand(state.range);
  }

  #drawAxis() {
    const [from, to] = this.#span();
    const width = this.#axis.clientWidth;
    if (to === from) return fill(this.#axis, "Share of the profile; its samples have no times");
    const least = Math.max(((to - from) * TICK_SPACING) / width, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const ticks = [];
    for (let time = Math.ceil(from / step) * step; time < to - least / 2; time += step) {
      const tick = make("span", "tick", formatMoment(time, step));
      tick.style.left = `${((time - from) / (to - from)) * width}px`;
      ticks.push(tick);
    }
    fill(this.#axis, ...ticks);
  }

  /** @param {number[]} range */
  #placeBand(range) {
    const [from, to] = this.#span();
    this.#overlay.hidden = !range.length;
    this.#overlay.style.left = `${this.#axis.offsetLeft}px`;
    this.#overlay.style.width = `${this.#axis.clientWidth}px`;
    this.#band.style.left = `${(100 * (range[0] - from)) / (to - from)}%`;
    this.#band.style.width = `${(100 * (range[1] - range[0])) / (to - from)}%`;
  }

  /** @param {Track} track */
  #paint(track) {
    const { profile, event } = this.app;
    const canvas = make("canvas", "");
    const width = this.#axis.clientWidth;
    const context = prepareCanvas(canvas, width, TRACK_HEIGHT);
    const colors = LAYERS.map(themeValue);
    if (!profile.duration) {
      context.fillStyle = colors[1];
      context.fillRect(0, 4, (width * track.weight) / this.#tracks()[0].weight, TRACK_HEIGHT - 6);
      return canvas;
    }
    const [from, to] = this.#span();
    const binCount = Math.max(Math.floor(width / BIN_WIDTH), 1);
    const bins = binSamples(profile, track.samples, this.#layers(), [from, to], binCount);
    const sums = new Float64Array(binCount);
    bins.forEach((weight, at) => (sums[Math.floor(at / LAYERS.length)] += weight));
    const peak = sums.reduce((a, b) => Math.max(a, b));
    // A full track of time is one busy CPU. Other tracks fill at their peak.
    const oneCpu = event.unit === "nanoseconds" ? (to - from) / binCount : 0;
    const full = track.thread >= 0 && oneCpu ? oneCpu : Math.max(peak, oneCpu);
    const tops = new Float64Array(binCount).fill(TRACK_HEIGHT);
    colors.forEach((color, layer) => {
      context.fillStyle = color;
      for (let bin = 0; bin < binCount; bin++) {
        const weight = bins[bin * LAYERS.length + layer];
        if (!weight) continue;
        const left = Math.round((bin * width) / binCount);
        const right = Math.round(((bin + 1) * width) / binCount);
        const height = Math.min(Math.max(sums[bin] / full, LEAST_FILL), 1) * TRACK_HEIGHT;
        const part = (height * weight) / sums[bin];
        context.fillRect(left, (tops[bin] -= part), right - left, part);
      }
    });
    return canvas;
  }

  /** @param {Track} track */
  #makeRow(track) {
    const { app } = this;
    const thread = app.profile.threads[track.thread];
    const chosen = app.state.threads;
    const ids = thread?.tid >= 0 ? `${thread.process}, pid ${thread.pid}, tid ${thread.tid}. ` : "";
    const label = make(
      "span",
      { className: "label", title: `${ids}Click to see it alone, Ctrl-click to add or remove it.` },
      make("span", "name", thread ? threadName(app, track.thread) : "All threads"),
      make("span", "muted", thread?.tid >= 0 ? String(thread.tid) : ""),
      make("span", "number", formatShare(track.weight / (this.#tracks()[0].weight || 1))),
    );
    label.onmousedown = (event) => {
      event.preventDefault();
      if (!event.button) this.#choose(track, event.ctrlKey || event.metaKey || event.shiftKey);
    };
    const pictures = this.#pictures();
    const picture = pictures.get(track) ?? this.#paint(track);
    pictures.set(track, picture);
    const look = chosen.includes(track.thread) ? "chosen" : chosen.length ? "left-out" : "";
    return make("div", look, label, picture);
  }

  /** @type {(track: Track, toggle: boolean) => void} */
  #choose({ thread }, toggle) {
    const chosen = this.app.state.threads;
    const others = chosen.filter((id) => id !== thread);
    let threads = toggle ? [...others, thread] : [thread];
    if (chosen.includes(thread) && (toggle || !others.length)) threads = others;
    this.app.go({ threads: thread < 0 ? [] : threads });
  }

  /** @param {MouseEvent} press */
  #drag(press) {
    const { left, width } = this.#axis.getBoundingClientRect();
    const inside = press.clientX >= left && press.clientX <= left + width;
    if (press.button || !inside || !this.app.profile.duration) return;
    press.preventDefault();
    const [from, to] = this.#span();
    /** @param {MouseEvent} event */
    const timeAt = ({ clientX }) =>
      Math.round(from + (to - from) * Math.min(Math.max((clientX - left) / width, 0), 1));
    const done = new AbortController();
    let moved = false;
    /** @param {MouseEvent} event */
    const move = (event) => {
      const range = [timeAt(press), timeAt(event)].sort((a, b) => a - b);
      if (range[0] === range[1] || Math.abs(event.clientX - press.clientX) < LEAST_DRAG) return;
      if (moved) this.app.set({ range });
      else this.app.go({ range });
      moved = true;
    };
    const release = () => {
      done.abort();
      if (!moved && this.app.state.range.length) this.app.go({ range: [] });
    };
    addEventListener("mousemove", move, { signal: done.signal });
    addEventListener("mouseup", release, { signal: done.signal });
  }

  /** @type {(direction: number, resize: boolean) => void} */
  #nudge(direction, resize) {
    const [from, to] = this.#span();
    const step = Math.ceil((to - from) / 20);
    const [start, end] = this.app.state.range;
    if (!step) return;
    if (end === undefined) return this.app.go({ range: [from, from + 2 * step] });
    const shift = Math.max(Math.min(direction * step, to - end), resize ? -step : from - start);
    const range = [resize ? start : start + shift, end + shift];
    if (range[0] < range[1]) this.app.set({ range });
  }
}

// The whole session at a glance: a lane for each agent, or a device's plots. A click goes to that point.

import { LANE } from "./chart.js";
import { $, clock, count, day, el, fill, svg } from "./dom.js";
import { drawLanes } from "./lanes.js";
import { MARKS } from "./marks.js";
import { drawPlots, PLOT } from "./plots.js";
import { rank } from "./trace.js";

const MARGIN = 10;
const PLOTS = 4; // In view at once; the others are scrolled to.
const REACH = 7; // A click this many pixels from a mark means that mark.

export class Overview {
  /** A click on a mark calls `choose` with its row. Any other click, and a drag, calls `jump`. */
  constructor({ choose, jump }) {
    this.captions = el("div", { class: "captions" });
    this.chart = svg("svg", { role: "img" });
    this.window = el("div", { class: "window" });
    this.cursor = el("div", { class: "cursor" });
    this.axis = el("div", { class: "axis", "aria-hidden": "true" });
    const point = (event) => {
      if (event.buttons !== 1) return;
      this.area.setPointerCapture(event.pointerId);
      const box = this.area.getBoundingClientRect(), left = event.clientX - box.left;
      if (event.type === "pointerdown") this.pressed = { left, mark: this.#markNear(left, event.clientY - box.top) };
      if (!this.pressed?.mark) jump(this.#rowUnder(left));
      else if (Math.abs(left - this.pressed.left) > REACH) this.pressed = null;
    };
    const release = () => this.pressed?.mark && choose(this.pressed.mark.row); // The details would move a held chart.
    this.area = el("div", { class: "area", pointerdown: point, pointermove: point, pointerup: release },
      this.window, this.chart, this.cursor);
    const charts = el("div", { class: "charts", style: { maxHeight: `${LANE + PLOTS * PLOT}px` } },
      this.captions, this.area);
    fill($("overview"), charts, this.axis);
    const redraw = () => this.trace && this.show(this.trace, this.chosen);
    new ResizeObserver(() => requestAnimationFrame(redraw)).observe(this.area);
  }

  #x = (row) => MARGIN + Math.round((row.x - this.trace.rows[0].x) * this.scale);

  /** Of marks that are equally near, the one that is drawn on top. */
  #markNear(left, top) {
    const distance = (point) => Math.round(Math.hypot(point.x - left, point.y - top));
    return this.points.filter((point) => distance(point) <= REACH).reverse().sort((a, b) => distance(a) - distance(b))[0];
  }

  #rowUnder(left) {
    const { rows } = this.trace, after = rank(rows, left, this.#x);
    const [before, next] = [rows[Math.max(0, after - 1)], rows[after]];
    return next && this.#x(next) - left < left - this.#x(before) ? next : before;
  }

  show(trace, chosen) {
    const width = this.area.clientWidth, look = `${trace.next} ${width}`;
    if (!trace.rows.length || !width) return;
    const stale = trace !== this.trace || look !== this.look;
    Object.assign(this, { trace, chosen, look });
    if (stale) this.#draw(trace, width);
    this.cursor.hidden = !chosen;
    if (chosen) this.cursor.style.left = `${this.#x(chosen)}px`;
  }

  empty() {
    Object.assign(this, { trace: null, points: [] });
    fill(this.captions);
  }

  #draw(trace, width) {
    const [first, last] = [trace.rows[0], trace.rows.at(-1)];
    this.scale = (width - 2 * MARGIN) / (last.x - first.x || 1);
    const { height, captions, shapes, points } = (trace.device ? drawPlots : drawLanes)(trace, this.#x, width);
    const tally = Object.entries(trace.marks).map(([kind, number]) => `${MARKS[kind].plural}: ${number}.`).join(" ");
    const subject = trace.device ? "Plots of the readings" : count(trace.lanes.size, "lane");
    this.chart.setAttribute("aria-label", `${subject}. ${tally}`);
    this.chart.setAttribute("height", height);
    this.points = points;
    fill(this.chart, shapes);
    fill(this.captions, captions);
    const word = last.time - first.time > 20 * 3600_000 ? day : clock, steps = Math.max(1, Math.floor(width / 190));
    fill(this.axis, Array.from({ length: steps + 1 }, (_, step) =>
      el("span", {}, word(this.#rowUnder(width * step / steps).time))));
  }

  /** Shades the part that the list shows. */
  looking(first, last) {
    this.window.hidden = !(first && this.trace);
    if (this.window.hidden) return;
    this.window.style.left = `${this.#x(first) - 6}px`;
    this.window.style.width = `${this.#x(last) - this.#x(first) + 12}px`;
  }
}

// The timeline's rows. Only those in view are in the document, so a long session costs no more than a short one.

import { $, clock, day, el, fill, highlight, svg } from "./dom.js";
import { chip, labelOf, MARKS, sideOf } from "./marks.js";
import { nameOf, rank } from "./trace.js";

const HEIGHT = 30; // Of a row, as in timeline.css.
const RAIL = 14;
const SPARE = 8; // Rows drawn beyond each edge.
const CHIPS = 3;
const GRAVITY = Object.keys(MARKS).reverse();

/** The lanes that pass a row, as in a graph of commits. A subagent's forks from the main lane and joins it again. */
function rails(trace, lanes, row) {
  const x = (lane) => RAIL / 2 + lane.slot * RAIL, main = RAIL / 2, middle = HEIGHT / 2;
  const passing = new Map(lanes.filter((lane) => lane.first <= row.number && row.number <= lane.last)
    .map((lane) => [lane.slot, lane])).set(row.lane.slot, row.lane);
  const paths = [...passing.values()].map((lane) => {
    const forks = lane.id ? `M${main} 0Q${main} ${middle} ${x(lane)} ${middle}` : `M${main} ${middle}`;
    const joins = row.type === "subagent.stopped" ? `Q${main} ${middle} ${main} ${HEIGHT}` : "";
    const above = lane.first === row.number ? forks : `M${x(lane)} 0V${middle}`;
    return svg("path", { class: lane.colour, d: above + (lane.last === row.number ? joins : `V${HEIGHT}`) });
  });
  const major = !row.tool && !trace.device;
  return svg("svg", { class: "rails", width: trace.slots * RAIL, height: HEIGHT, "aria-hidden": "true" }, paths,
    svg("circle", { class: row.lane.colour, cx: x(row.lane), cy: middle, r: major ? 4.5 : 3 }));
}

function chips(row) {
  const distinct = new Map(row.marks.map((mark) => [mark.kind + mark.label, mark]));
  const marks = [...distinct.values()].sort((a, b) => GRAVITY.indexOf(a.kind) - GRAVITY.indexOf(b.kind));
  const more = marks.length > CHIPS && el("span", { class: "chip" }, `+${marks.length - CHIPS}`);
  const flags = (row.flags ?? []).map((flag) => el("span", { class: "chip" }, flag));
  return el("span", { class: "chips" }, flags, marks.slice(0, CHIPS).map((mark) => chip(mark, row)), more);
}

/** A path gives way in its folders, so that the file's name stays in view. */
function summary(row, words) {
  const text = row.lane.id && row.type.startsWith("subagent.") ? nameOf(row.lane) : row.summary || (row.said ?? "");
  if (!row.is_path) return el("span", { class: "summary" }, highlight(text, words));
  const cut = text.lastIndexOf("/") + 1, room = text.length - cut + (cut ? 2 : 0);
  return el("span", { class: "summary path", title: text, style: { minWidth: `min(${room}ch, 55%)` } },
    el("span", { class: "folder" }, highlight(text.slice(0, cut), words)),
    el("span", { class: "file" }, highlight(text.slice(cut), words)));
}

export class List {
  rows = [];
  #following = false;
  #top = 0;
  #drawn = new Map();

  constructor({ choose, looked }) {
    this.choose = choose;
    this.looked = looked;
    this.box = $("list");
    this.box.addEventListener("scroll", () => this.#scrolled());
    new ResizeObserver(() => this.trace && this.#settle()).observe(this.box);
  }

  get following() {
    return this.#following;
  }

  set following(wanted) {
    this.#following = wanted;
    $("follow").setAttribute("aria-pressed", wanted);
    if (wanted && this.trace) this.#settle();
  }

  get pageRows() {
    return Math.max(1, Math.floor(this.box.clientHeight / HEIGHT) - 1);
  }

  get firstInView() {
    return Math.round(this.box.scrollTop / HEIGHT);
  }

  /** The row at the top stays where it is when rows come or go above it. */
  show(trace, rows, chosen, words) {
    const place = this.firstInView, anchor = trace === this.trace ? this.rows[place] : null;
    const top = anchor ? this.box.scrollTop + (this.#placeOf(anchor, rows) - place) * HEIGHT : 0;
    if (trace !== this.trace || String(words) !== String(this.words)) this.empty();
    Object.assign(this, { trace, rows, chosen, words });
    $("rows").style.height = `${rows.length * HEIGHT}px`;
    if (top !== this.box.scrollTop) this.#scrollTo(top);
    this.#settle();
  }

  empty() {
    Object.assign(this, { trace: null, rows: [], chosen: null, revealed: null });
    this.#drawn.clear();
    fill($("rows"));
  }

  #placeOf(row, rows = this.rows) {
    return rank(rows, row.number - 1, (other) => other.number);
  }

  placeOfChosen() {
    return this.chosen ? this.#placeOf(this.chosen) : -1;
  }

  /** The number of the row from which the reader goes on: the one last gone to, if it is in view, or else the view's edge. */
  startingPoint(forward) {
    const first = this.firstInView, last = Math.min(this.rows.length - 1, first + this.pageRows + 1);
    const inView = (row) => row && this.#placeOf(row) >= first - 1 && this.#placeOf(row) <= last;
    const start = [this.revealed, this.chosen].find(inView);
    if (start) return start.number;
    if (this.following || !this.rows.length) return forward ? -1 : Infinity;
    return forward ? this.rows[Math.min(first, last)].number - 1 : this.rows[last].number + 1;
  }

  reveal(row, { centre = false } = {}) {
    this.revealed = row;
    const top = this.#placeOf(row) * HEIGHT, { scrollTop, clientHeight } = this.box;
    const lowest = top + HEIGHT - clientHeight, near = scrollTop > lowest - 2 * HEIGHT && scrollTop < top + 2 * HEIGHT;
    this.following = false;
    this.#scrollTo(near && !centre ? Math.min(top, Math.max(lowest, scrollTop)) : top - clientHeight / 2);
    this.#draw();
  }

  #scrollTo(top) {
    this.box.scrollTop = top;
    this.#top = this.box.scrollTop;
  }

  #settle() {
    if (this.#following) this.#scrollTo(this.box.scrollHeight);
    this.#draw();
  }

  /** A person who scrolls to the end follows, and one who scrolls away does not. */
  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.box;
    if (scrollTop !== this.#top) this.following = scrollTop + clientHeight >= scrollHeight - 2;
    this.#top = scrollTop;
    if (this.trace) this.#draw();
  }

  #draw() {
    const first = this.firstInView, from = Math.max(0, first - SPARE);
    const rows = this.rows.slice(from, first + this.pageRows + 2 + SPARE), kept = new Set(rows);
    for (const [row, node] of this.#drawn) {
      if (!kept.has(row) && this.#drawn.delete(row)) node.remove();
    }
    const lanes = [...this.trace.lanes.values()]
      .filter((lane) => lane.first <= rows.at(-1)?.number && lane.last >= rows[0].number);
    let previous = null;
    for (const [offset, row] of rows.entries()) {
      let node = this.#drawn.get(row);
      if (!node) {
        this.#drawn.set(row, node = this.#option(row, lanes));
        $("rows").insertBefore(node, previous ? previous.nextSibling : $("rows").firstChild);
      } else if (node.asOf !== this.trace.next) {
        node.querySelector(".rails").replaceWith(rails(this.trace, lanes, row)); // A lane may have grown past it.
        node.querySelector(".chips").replaceWith(chips(row)); // Its reply may have been lost.
      }
      node.asOf = this.trace.next;
      node.style.top = `${(from + offset) * HEIGHT}px`;
      node.setAttribute("aria-posinset", from + offset + 1);
      node.setAttribute("aria-setsize", this.rows.length);
      node.setAttribute("aria-selected", row === this.chosen);
      previous = node;
    }
    if (kept.has(this.chosen)) this.box.setAttribute("aria-activedescendant", `row-${this.chosen.index}`);
    else this.box.removeAttribute("aria-activedescendant");
    this.looked(this.rows[first], this.rows[Math.min(this.rows.length - 1, first + this.pageRows)]);
  }

  #option(row, lanes) {
    const { lane } = row, side = sideOf(row);
    const attributes = { id: `row-${row.index}`, class: `row ${lane.colour}`, role: "option", "data-type": row.type };
    return el("div", { ...attributes, click: () => this.choose(row) },
      el("time", { title: day(row.time) }, clock(row.time)),
      rails(this.trace, lanes, row),
      el("span", { class: "label" }, labelOf(row)),
      side && el("span", { class: `side ${side}` }, side),
      summary(row, this.words),
      lane.id && !row.type.startsWith("subagent.") && el("span", { class: "agent", title: nameOf(lane) }, lane.task ?? lane.name),
      chips(row));
  }
}

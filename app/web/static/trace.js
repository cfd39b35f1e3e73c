// What the page knows of one session: its rows so far, and the lanes and counts that follow from them.

import { labelOf } from "./marks.js";

const SENT = ["claim", "guard", "violation", "held", "objected"]; // The marks that hold only if the reply arrives.
const SLOTS = 8; // Lanes side by side. One that has ended is used again.
const COLOURS = 5;

/** How many of the sorted items have a key of at most `value`. */
export function rank(items, value, key) {
  let low = 0, high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(items[middle]) <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A subagent goes by its task, since several can have one type. */
export const nameOf = (lane) => lane.task ? `${lane.task} (${lane.name})` : lane.name;

export class Trace {
  rows = [];
  lanes = new Map(); // By agent id; the main agent's is undefined.
  marks = {};
  rules = new Set();
  requests = new Map();
  slots = 1;
  next = 0;
  caughtUp = false; // It has been loaded to its end at least once.

  constructor(page) {
    this.device = page.session.summary.host === "device";
    this.start = page.start;
    this.lanes.set(undefined, { name: "main", first: 0, last: 0, slot: 0, colour: "lane-main", rows: 0 });
    this.add(page);
  }

  get loaded() {
    return this.next >= this.session.summary.events;
  }

  add(page) {
    this.session = page.session;
    this.next = page.next;
    for (const row of page.rows) this.#take(row);
    if (page.rows.length) this.#arrange();
    this.caughtUp ||= this.loaded;
  }

  #take(row) {
    row.marks ??= [];
    row.number = this.rows.length;
    // A device's chart advances with its readings, so that a burst of log lines leaves no hole in the plot.
    row.x = (this.rows.at(-1)?.x ?? 0) + (this.device && row.type === "device.logged" ? 0.01 : 1);
    row.lane = this.#laneOf(row);
    this.rows.push(row);
    if (row.use && row.type === "tool.requested") this.requests.set(row.use, row);
    else if (this.requests.has(row.use)) {
      row.pair = this.requests.get(row.use);
      row.pair.pair = row;
      this.requests.delete(row.use);
    }
    this.#count(row, 1);
    if (row.lost_call !== undefined) this.#loseReply(row);
  }

  /** Adds a row's marks to the tallies or, with a `sign` of -1, takes them off again. */
  #count(row, sign) {
    for (const { kind, label, number = 1 } of row.marks) {
      this.marks[kind] = (this.marks[kind] ?? 0) + sign * number;
      if (!this.marks[kind]) delete this.marks[kind];
      if (!this.device && kind !== "compaction") this.rules.add(label);
    }
  }

  #rowWithIndex(index) {
    const row = this.rows[rank(this.rows, index, (other) => other.index) - 1];
    return row?.index === index ? row : null;
  }

  /** Corrects the row of the call whose reply did not reach the host, and names that call in the loss's own row. */
  #loseReply(loss) {
    const call = this.#rowWithIndex(loss.lost_call);
    if (!call) return; // It is before the part of a long session that is shown.
    call.lost = true;
    this.#count(call, -1);
    const lost = ({ label, number }) => ({ kind: "lost", label, number });
    call.marks = call.marks.map((mark) => SENT.includes(mark.kind) ? lost(mark) : mark);
    call.flags = [...new Set(call.flags).add("reply lost")];
    this.#count(call, 1);
    loss.summary = `to ${labelOf(call)} ${call.summary}`;
  }

  #laneOf(row) {
    if (!this.lanes.has(row.agent)) {
      const colour = `lane-${(this.lanes.size - 1) % COLOURS}`;
      this.lanes.set(row.agent, { id: row.agent, name: row.agent.slice(0, 8), first: row.number, colour, rows: 0 });
    }
    const lane = this.lanes.get(row.agent);
    if (lane.id && row.agent_type) lane.name = row.agent_type;
    if (row.type === "subagent.started") lane.task ??= row.task ?? this.#rowWithIndex(row.launch)?.task;
    lane.last = row.number;
    lane.rows += 1;
    return lane;
  }

  #arrange() {
    const ends = [Infinity];
    for (const lane of this.lanes.values()) {
      if (!lane.id) continue;
      const free = ends.findIndex((end) => end < lane.first);
      lane.slot = free > 0 ? free : Math.min(ends.length, SLOTS - 1);
      ends[lane.slot] = Math.max(ends[lane.slot] ?? 0, lane.last);
    }
    this.slots = ends.length;
    this.lanes.get(undefined).last = this.rows.length - 1;
  }

  /** The row that holds a position: a call's, or one of its decisions'. */
  rowAt(position) {
    const after = rank(this.rows, position, (row) => row.position), row = this.rows[after - 1];
    return row && position - row.position < (this.rows[after]?.index ?? this.next) - row.index ? row : null;
  }

  /** The rows that a filter and a search leave. The chosen row is always among them. */
  shown(show, hits, chosen) {
    const rule = show.startsWith("rule:") ? show.slice(5) : null;
    const quiet = (row) => row.type === "hook.received" || (row.type === "tool.completed" && row.pair && !row.failed);
    const active = (row) => hits || row.marks.some((mark) => mark.kind !== "withheld") || !quiet(row);
    const wanted = (row) => {
      if (show === "all") return true;
      if (show.startsWith("agent:")) return (row.agent ?? "") === show.slice(6) && active(row);
      if (show) return row.marks.some((mark) => rule === null ? mark.kind === show : mark.label === rule);
      return active(row);
    };
    return this.rows.filter((row) => row === chosen || ((!hits || hits.has(row.index)) && wanted(row)));
  }
}

// The kinds of row and of mark. Each mark has a shape of its own, so that colour is never the only sign.

import { el, svg } from "./dom.js";

const DIAMOND = "m0-5 5 5-5 5-5-5z", CIRCLE = "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z", SQUARE = "m-4-4h8v8h-8z";
const TICK = "m-5 0 2-2 2 2 4-5 2 2-6 7z", FLAG = "m-4-5 9 3-7 3v4h-2z", BACK = "m-5 0 5-5v3h5v4h-5v3z";
const CROSS = "m-5-3 2-2 3 3 3-3 2 2-3 3 3 3-2 2-3-3-3 3-2-2 3-3z", BAR = "m-5-2h10v4h-10z";

// In the order of drawing: the graver lies on top.
export const MARKS = {
  withheld: { shape: "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0z", plural: "Withheld" },
  claim: { shape: CIRCLE, plural: "Delivered" },
  compaction: { shape: DIAMOND, plural: "Compactions" },
  opened: { shape: FLAG, plural: "Opened" },
  missed: { shape: BAR, plural: "Not met" },
  met: { shape: TICK, plural: "Met" },
  violation: { shape: "m0-5 5 9h-10z", plural: "Violations" },
  guard: { shape: SQUARE, plural: "Guards" },
  held: { shape: BACK, plural: "Held stops" },
  objected: { shape: "m-2-5h4v6h-4zm0 7h4v3h-4z", plural: "Objections" },
  unmet: { shape: "m0 5 5-9h-10z", plural: "Unmet" },
  changed: { shape: "m-5 4 4-8h6l-4 8z", plural: "Guards changed" },
  lost: { shape: CROSS, plural: "Lost" },
  reset: { shape: DIAMOND, plural: "Resets" },
  panic: { shape: SQUARE, plural: "Panics" },
};

const LABELS = {
  "session.started": "Start", "session.ended": "End", "prompt.submitted": "Prompt", "turn.stopped": "Stop",
  "compaction.started": "Compact", "subagent.started": "Subagent", "subagent.stopped": "Returned",
  "hook.received": "Hook", "note.recorded": "Note", "device.logged": "Log", "device.panicked": "Panic",
  "reply.lost": "Reply lost",
};

export function labelOf(row) {
  if (row.internal) return "Host";
  const word = row.tool || LABELS[row.type] || row.type.split(".").at(-1);
  return row.tool ? word : word.charAt(0).toUpperCase() + word.slice(1);
}

export const sideOf = (row) => row.failed ? "failed" : row.type === "tool.completed" ? "done" : "";

export const glyph = (kind) =>
  svg("svg", { class: `glyph ${kind}`, viewBox: "-6 -6 12 12", "aria-hidden": "true" },
    svg("path", { d: `M0 0${MARKS[kind].shape}` }));

/** What a rule did, in a word or two. For a guard, that includes whether the call ran after all. */
export const outcomeOf = ({ kind, note }, row) => kind === "guard" && row.pair?.ran ? `${note}, then ran` : note;

/** A guard that only asked looks less grave than one that denied. */
export const classOf = ({ kind, note }) => note === "asked" ? `${kind} asked` : kind;

export function chip(mark, row) {
  const outcome = outcomeOf(mark, row), words = outcome ?? (mark.kind === "claim" ? "delivered" : mark.kind);
  return el("span", { class: `chip ${classOf(mark)}`, title: `${words}: ${mark.label}` },
    glyph(mark.kind), el("span", { class: outcome ? "outcome" : "unseen" }, `${words} `),
    el("span", { class: "name" }, mark.label));
}

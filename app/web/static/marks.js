// The kinds of row and of mark. Each mark has a shape of its own, so that colour is never the only sign.

import { el, svg } from "./dom.js";

const DIAMOND = "m0-5 5 5-5 5-5-5z", CIRCLE = "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z", SQUARE = "m-4-4h8v8h-8z";

// In the order of drawing: the graver lies on top.
export const MARKS = {
  withheld: { shape: "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0z", plural: "Withheld" },
  claim: { shape: CIRCLE, plural: "Claims" },
  compaction: { shape: DIAMOND, plural: "Compactions" },
  violation: { shape: "m0-5 5 9h-10z", plural: "Violations" },
  guard: { shape: SQUARE, plural: "Guards" },
  lost: { shape: "m-5-3 2-2 3 3 3-3 2 2-3 3 3 3-2 2-3-3-3 3-2-2 3-3z", plural: "Lost" },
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
  const word = row.tool || LABELS[row.type] || row.type.split(".").at(-1);
  return row.tool ? word : word.charAt(0).toUpperCase() + word.slice(1);
}

export const sideOf = (row) => ({ "tool.completed": "done", "tool.failed": "failed" })[row.type] ?? "";

export const glyph = (kind) =>
  svg("svg", { class: `glyph ${kind}`, viewBox: "-6 -6 12 12", "aria-hidden": "true" },
    svg("path", { d: `M0 0${MARKS[kind].shape}` }));

export const chip = ({ kind, label }) =>
  el("span", { class: `chip ${kind}`, title: `${kind}: ${label}` },
    glyph(kind), el("span", { class: "unseen" }, `${kind} `), el("span", { class: "name" }, label));

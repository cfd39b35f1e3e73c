// A session as lanes, for the overview: one for each agent, and one for each obligation.

import { caption, cuts, LANE, marksOf } from "./chart.js";
import { count, el, svg } from "./dom.js";
import { go } from "./place.js";
import { nameOf } from "./trace.js";

const ACROSS = 100_000; // Wider than any screen, so that a point fits in one number.
const NAMED_LANES = 7; // With more, subagents that do not overlap share a line.
const STATES = ["opened", "met", "unmet"];
const ON_ITS_RULES_LANE = [...STATES, "missed"];

const filterCaption = (colour, name, show) =>
  caption(LANE, colour, el("b", { title: `${name}\nShows only its calls.`, click: () => go({ view: "", show }) }, name));

/** By rule, the rows at which its obligation changed its state. */
function obligationsOf(rows) {
  const changes = new Map();
  for (const row of rows) {
    for (const { kind, label } of row.marks.filter((mark) => STATES.includes(mark.kind))) {
      (changes.get(label) ?? changes.set(label, []).get(label)).push({ kind, row });
    }
  }
  return changes;
}

/** A band for each stretch in which an obligation was open, met or unmet. */
function bands(changes, x, y, last) {
  const stretch = ({ row }, at) => `M${x(row)} ${y}H${x(changes[at + 1]?.row ?? last)}`;
  return STATES.map((kind) => svg("path", {
    class: `span ${kind}`, d: changes.map((change, at) => change.kind === kind ? stretch(change, at) : "").join(""),
  }));
}

function agentShapes(trace, x, y) {
  const lanes = [...trace.lanes.values()];
  const strokes = new Map(lanes.map((lane) => [lane.colour, { spans: new Set(), ticks: new Set() }]));
  for (const lane of lanes) {
    const [first, last] = [trace.rows[lane.first], trace.rows[lane.last]];
    strokes.get(lane.colour).spans.add(`M${x(first)} ${y({ lane })}H${x(last)}`);
  }
  for (const row of trace.rows) strokes.get(row.lane.colour).ticks.add(x(row) + y(row) * ACROSS);
  const tick = (at) => `M${at % ACROSS} ${Math.floor(at / ACROSS) - 3}v6`;
  return [...strokes].flatMap(([colour, { spans, ticks }]) => [
    svg("path", { class: `span ${colour}`, d: [...spans].join("") }),
    svg("path", { class: `ticks ${colour}`, d: [...ticks].map(tick).join("") }),
  ]);
}

export function drawLanes(trace, x) {
  const lanes = [...trace.lanes.values()], named = lanes.length <= NAMED_LANES, agents = named ? lanes.length : trace.slots;
  const lines = new Map(lanes.map((lane, order) => [lane, named ? order : lane.slot]));
  const obligations = obligationsOf(trace.rows), rules = [...obligations.keys()];
  const ruleY = (rule) => (agents + rules.indexOf(rule) + 0.5) * LANE, height = (agents + rules.length) * LANE;
  const y = (row, mark) => ON_ITS_RULES_LANE.includes(mark?.kind) && obligations.has(mark.label)
    ? ruleY(mark.label) : (lines.get(row.lane) + 0.5) * LANE;
  const captions = [
    ...(named ? lanes : [lanes[0]]).map((lane) => filterCaption(lane.colour, nameOf(lane), `agent:${lane.id ?? ""}`)),
    !named && caption((agents - 1) * LANE, "", el("b", {}, count(lanes.length - 1, "subagent"))),
    ...rules.map((rule) => filterCaption(obligations.get(rule).at(-1).kind, rule, `rule:${rule}`)),
  ];
  const marks = marksOf(trace.rows, x, y);
  const states = rules.flatMap((rule) => bands(obligations.get(rule), x, ruleY(rule), trace.rows.at(-1)));
  const shapes = [agentShapes(trace, x, y), states, cuts(trace.rows, "compaction", x, height), marks.shapes];
  return { height, captions, shapes, points: marks.points };
}

// What stands above a session's rows: its title, the tabs and the filters.

import { $, count, day, el, fill, refill, safe, whole } from "./dom.js";
import { glyph, MARKS } from "./marks.js";
import { go, place } from "./place.js";
import { statusOf, titleOf, whereOf } from "./sidebar.js";
import { nameOf } from "./trace.js";

const VIEWS = { "": "Timeline", report: "Report", rules: "Rules", hits: "Search all sessions" };

/** The view that the address names. A device has no report and no rules. */
export function viewOf(trace) {
  const { view } = place();
  return Object.hasOwn(VIEWS, view) && (!trace?.device || view === "hits") ? view : "";
}

export function showHeading(trace) {
  const { session } = trace, { summary } = session, subagents = trace.lanes.size - 1, view = viewOf(trace);
  const facts = [
    ...whereOf(session), summary.host, day(summary.started),
    summary.calls ? count(summary.calls, "call") : count(summary.events, "event"),
    subagents && count(subagents, "subagent"), !trace.device && summary.session_id,
  ].filter(Boolean).join(" · ");
  document.title = safe(`${titleOf(session)} · hookledger`);
  refill($("title"), titleOf(session), () => titleOf(session));
  $("title").title = safe(`${titleOf(session)}\n${summary.project}`);
  fill($("status"), statusOf(summary)).dataset.status = statusOf(summary);
  refill($("facts"), facts, () => facts);
  const tab = ([value, words]) => el("button", {
    "data-key": `view-${value}`, "aria-current": value === view && "page", click: () => go({ view: value }, { step: true }),
  }, words);
  refill($("views"), [view, trace.device],
    () => Object.entries(VIEWS).filter(([value]) => !trace.device || ["", "hits"].includes(value)).map(tab));
}

function agentFilter(trace, show) {
  const option = (value, words) => el("option", { value, selected: value === show && "selected" }, words);
  return el("select", { "aria-label": "Agent", "data-key": "agent", change: ({ target }) => go({ show: target.value }) },
    option("", "All agents"), [...trace.lanes.values()].map((lane) => option(`agent:${lane.id ?? ""}`, nameOf(lane))));
}

export function showFilters(trace, show) {
  const button = (value, ...label) => el("button", {
    "data-key": `show-${value}`, "aria-pressed": String(value === show),
    click: () => go({ show: value === show ? "" : value }),
  }, label);
  const tally = (kind) => el("span", { class: "tally" }, whole(trace.marks[kind]));
  refill($("shows"), [show, trace.marks, trace.device], () => [
    button("", trace.device ? "Everything" : "Activity"),
    !trace.device && button("all", "Everything"),
    Object.keys(MARKS).filter((kind) => trace.marks[kind])
      .map((kind) => button(kind, glyph(kind), MARKS[kind].plural, tally(kind))),
    show.startsWith("rule:") && button(show, `${show.slice(5)} ✕`),
  ]);
  refill($("agents"), [show, trace.session.key, trace.lanes.size], () => trace.lanes.size > 1 && agentFilter(trace, show));
}

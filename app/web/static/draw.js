// Makes every part of the page show what is loaded, at the place that the address names.

import { showDetails } from "./details.js";
import { $, count, empty, prose, refill, whole } from "./dom.js";
import { showFilters, showHeading, viewOf } from "./heading.js";
import { showHits } from "./hits.js";
import { List } from "./list.js";
import { Overview } from "./overview.js";
import { go, place, wordsOf } from "./place.js";
import { showReport } from "./report.js";
import { showRules, showSpend } from "./rules.js";
import { showSessions } from "./sidebar.js";
import { state } from "./state.js";

let drawnView = "";
const overview = new Overview({
  choose: (row) => (choose(row), list.reveal(row, { centre: true })),
  jump: (row) => (place().view && go({ view: "" }), list.reveal(row, { centre: true })),
});
export const list = new List({ choose, looked: (first, last) => overview.looking(first, last) });

export function choose(row) {
  if (row) go({ at: row.position, rule: "" });
}

/** The line above the rows: how far loading or searching has come, or why there are none. */
function statusLine(rows, show) {
  const { trace, search, chosen } = state;
  if (!trace.loaded) return `Loading… ${Math.floor(100 * trace.next / trace.session.summary.events)}%`;
  if (place().at && !chosen) return `There is no position ${place().at} in this session.`;
  const hits = search && rows.filter((row) => search.hits.has(row.index)).length;
  if (search?.busy && !search.finished) return `Searching… ${whole(hits)} so far`;
  if (search) return `${hits ? count(hits, "match", "matches") : "No match"} in this ${show ? "view" : "session"}.`;
  if (!rows.length) return "Nothing of this kind has happened in this session.";
  return trace.start ? `The first ${count(trace.start, "event")} are left out. \`hookledger timeline\` has them.` : "";
}

/** Leaves nothing in the document of a session that is gone. */
function clear() {
  list.empty();
  overview.empty();
  for (const id of ["title", "facts", "shows", "agents"]) empty($(id));
  $("title").title = "";
}

export function draw() {
  const { at, q, show, rule } = place(), words = wordsOf(q);
  const { listing, trace, search, chosen: before } = state, view = viewOf(trace);
  const chosen = state.chosen = at && trace ? trace.rowAt(Number(at)) : null;
  if (listing) showSessions(listing, trace?.session.key);
  showSpend(trace);
  showReport(trace);
  showRules(trace);
  showHits(state.removals);
  showDetails(trace, view === "" || view === "report" ? chosen : null, rule, words, choose);
  $("session").hidden = !trace;
  if (!trace) return clear();
  $("notice").hidden = true;
  for (const id of ["timeline", "report", "rules", "hits"]) $(id).hidden = id !== (view || "timeline");
  $("overview").hidden = view === "rules" || view === "hits";
  const rows = trace.shown(show, search?.hits, chosen), status = statusLine(rows, show);
  showHeading(trace);
  showFilters(trace, show);
  refill($("found"), status, () => prose(status));
  $("everywhere").hidden = !search;
  overview.show(trace, chosen);
  list.show(trace, rows, chosen, words);
  if (chosen && (chosen !== before || view !== drawnView)) list.reveal(chosen);
  drawnView = view;
}

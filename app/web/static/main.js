// Joins the parts: keeps up with the ledger, and makes the page show the place that its address names.

import { ask, Refusal, takeToken } from "./api.js";
import { showDetails } from "./details.js";
import { $, count, el, empty, fill, prose, refill, sleep, whole } from "./dom.js";
import { showFilters, showHeading, viewOf } from "./heading.js";
import { showHits } from "./hits.js";
import { bindKeys } from "./keys.js";
import { List } from "./list.js";
import { Overview } from "./overview.js";
import { go, place, wordsOf } from "./place.js";
import { showReport } from "./report.js";
import { showRules, showSpend } from "./rules.js";
import { Search } from "./search.js";
import { chosenFilters, linkTo, showSessions } from "./sidebar.js";
import { nextTheme } from "./theme.js";
import { Trace } from "./trace.js";

const POLL = 700, TYPING = 180; // Milliseconds.
const EMPTY = ["No session yet", "Run `hookledger install` in a project and start your agent. Its calls will appear here.",
  "`hookledger import` reads past transcripts, and `hookledger device monitor PORT` records a board."];

let listing = null, opened = null, trace = null, search = null, chosen = null, drawnView = "";
let listed = "", removals = 0; // What the listing was asked for, and how often a session has left it.
const troubles = {};
const overview = new Overview({
  choose: (row) => (choose(row), list.reveal(row, { centre: true })),
  jump: (row) => (place().view && go({ view: "" }), list.reveal(row, { centre: true })),
});
const list = new List({ choose, looked: (first, last) => overview.looking(first, last) });

function choose(row) {
  if (row) go({ at: row.position, rule: "" });
}

function notice(title, ...lines) {
  $("notice").hidden = false;
  refill($("notice"), [title, lines], () => [el("h1", {}, title), lines.map((line) => el("p", {}, prose(line)))]);
}

/** Says what keeps one part of the page from being current, until that part works again. */
function report(part, error) {
  if (error && !(error instanceof Refusal)) throw error;
  troubles[part] = error?.status === 404 ? null : error; // A missing session has a notice of its own.
  const first = Object.values(troubles).find(Boolean), locked = first?.status === 401 && !trace;
  if (locked) notice("This page needs its token", first.message, "This tab will then go on by itself.");
  $("trouble").hidden = !first || locked;
  refill($("trouble"), first?.message ?? "", () => prose(first?.message ?? ""));
}

function progress(rows, show) {
  if (!trace.loaded) return `Loading… ${Math.floor(100 * trace.next / trace.session.summary.events)}%`;
  if (place().at && !chosen) return `There is no position ${place().at} in this session.`;
  const hits = search && rows.filter((row) => search.hits.has(row.index)).length;
  if (search?.busy && !search.finished) return `Searching… ${whole(hits)} so far`;
  if (search) return `${hits ? count(hits, "match", "matches") : "No match"} in this ${show ? "view" : "session"}.`;
  if (!rows.length) return "Nothing of this kind has happened in this session.";
  return trace.start ? `The first ${count(trace.start, "event")} are left out. \`hookledger timeline\` has them.` : "";
}

function draw() {
  const { at, q, show, rule } = place(), words = wordsOf(q), before = chosen;
  chosen = at && trace ? trace.rowAt(Number(at)) : null;
  if (listing) showSessions(listing, trace?.session.key);
  const view = viewOf(trace);
  showSpend(trace);
  showReport(trace);
  showRules(trace);
  showHits(removals);
  showDetails(trace, view === "" || view === "report" ? chosen : null, rule, words, choose);
  $("session").hidden = !trace;
  if (!trace) return clear();
  $("notice").hidden = true;
  for (const id of ["timeline", "report", "rules", "hits"]) $(id).hidden = id !== (view || "timeline");
  $("overview").hidden = view === "rules" || view === "hits";
  const rows = trace.shown(show, search?.hits, chosen), state = progress(rows, show);
  showHeading(trace);
  showFilters(trace, show);
  refill($("found"), state, () => prose(state));
  $("everywhere").hidden = !search;
  overview.show(trace, chosen);
  list.show(trace, rows, chosen, words);
  if (chosen && (chosen !== before || view !== drawnView)) list.reveal(chosen);
  drawnView = view;
}

/** Leaves nothing in the document of a session that is gone. */
function clear() {
  list.empty();
  overview.empty();
  for (const id of ["title", "facts", "shows", "agents"]) empty($(id));
  $("title").title = "";
}

async function keepSearching() {
  const { q } = place();
  if (search?.query !== q) search = trace && q.trim() ? new Search(trace.session.key, q) : null;
  const mine = search;
  if (!mine) report("search", null);
  if (!mine || mine.busy || mine.next >= trace.next) return;
  try {
    await mine.advance(() => mine === search && (draw(), true));
    mine.finished = true;
    report("search", null);
  } catch (error) {
    if (mine === search) report("search", error);
  }
}

function begin(page) {
  const { session_id: session, status } = page.session.summary, { at, q } = place();
  trace = new Trace(page);
  list.following = !at && !q && !["ended", "closed", "unplugged"].includes(status);
  opened.session = session; // A prefix, or `last`, may mean another session by the time the link is shared.
  opened.exact = "1";
  go({ session, exact: "1" });
}

/** Loads a session and follows it, until another is opened. One that is missing is waited for. */
async function keepReading({ session, stream, exact }) {
  const mine = opened = { session, stream, exact };
  trace = search = null;
  while (mine === opened) {
    try {
      const page = await ask("timeline", {
        session: mine.session, exact: mine.exact, stream: trace?.session.key ?? stream, from: trace?.next ?? 0,
      });
      if (mine !== opened) return;
      const renamed = trace && page.session.branch !== trace.session.branch;
      if (trace) trace.add(page);
      else begin(page);
      report("timeline", null);
      keepSearching();
      if (page.rows.length || renamed) draw();
      if (page.rows.length && !trace.loaded) continue;
    } catch (error) {
      if (mine !== opened) return;
      report("timeline", error);
      if (error.status === 404) {
        if (trace) mine.gone = error.message;
        trace = search = null;
        document.title = "hookledger";
        notice("This session is not in the ledger", mine.gone ?? error.message);
        draw();
      }
    }
    await rest();
  }
}

const wantedListing = () => ({ q: $("filter").value, ...chosenFilters() });

async function listSessions() {
  const wanted = wantedListing(), question = JSON.stringify(wanted), again = question === listed;
  listed = question;
  try {
    const answer = await ask("sessions", wanted);
    if (question !== JSON.stringify(wantedListing())) return;
    const keys = new Set(answer.sessions.map(({ key }) => key));
    if (again && listing?.sessions.some(({ key }) => !keys.has(key))) showHits(removals += 1);
    listing = answer;
    report("sessions", null);
  } catch (error) {
    return report("sessions", error);
  }
  const newest = listing.sessions.find(({ summary }) => summary.calls) ?? listing.sessions[0];
  if (!opened && newest) return go({ ...linkTo(newest, listing), view: place().view });
  if (!opened && !Object.values(wanted).some(Boolean)) notice(...EMPTY);
  showSessions(listing, trace?.session.key);
}

/** A page that nobody sees asks nothing. */
async function rest() {
  await sleep(POLL);
  if (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
}

function moved() {
  const now = place();
  if (!now.session && !now.stream) opened = trace = search = null;
  else if (now.session !== opened?.session || now.stream !== opened.stream) keepReading(now);
  if (!opened) report("timeline", null);
  if (listing && listed !== JSON.stringify(wantedListing())) listSessions();
  if (document.activeElement !== $("search")) $("search").value = now.q;
  keepSearching();
  draw();
}

function showSide(open) {
  $("menu").setAttribute("aria-expanded", open);
  document.body.classList.toggle("side-open", open);
}

function step(by) {
  if (!trace) return;
  const from = list.placeOfChosen(), start = list.following ? list.rows.length - 1 : list.firstInView;
  const to = from < 0 && Math.abs(by) === 1 ? start : (from < 0 ? start : from) + by;
  choose(list.rows[Math.max(0, Math.min(list.rows.length - 1, to))]);
  $("list").focus();
}

function stepToMark(forward) {
  const marked = (row) => row.marks.some((mark) => mark.kind !== "withheld");
  if (!trace) return;
  const from = viewOf(trace) ? chosen?.number ?? -1 : list.startingPoint(forward);
  choose(forward
    ? list.rows.find((row) => row.number > from && marked(row))
    : list.rows.findLast((row) => row.number < from && marked(row)));
}

function stepToSession(by) {
  const sessions = listing?.sessions ?? [];
  const next = sessions[sessions.findIndex(({ key }) => key === trace?.session.key) + by];
  if (next) go(linkTo(next, listing), { step: true });
}

function searchFor(q) {
  if (q === place().q) return;
  list.following = false;
  go({ q, view: place().view === "hits" ? "hits" : "" });
}

function closeDetails() {
  go({ at: "", rule: "" });
  $("list").focus();
}

function escape() {
  const typing = document.activeElement.matches("input");
  if (document.body.classList.contains("side-open")) showSide(false);
  if (document.activeElement === $("search") || (!typing && !chosen && place().q)) searchFor($("search").value = "");
  else if (!typing && chosen) closeDetails();
  else if (!typing) go({ show: "" });
  $("list").focus();
}

function whenTyped(input, act) {
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => act(input.value), TYPING);
  });
}

const showView = (view) => go({ view: place().view === view ? "" : view }, { step: true });
const toggleFollowing = () => list.following = !list.following;
const clicks = {
  menu: () => showSide(!document.body.classList.contains("side-open")),
  theme: nextTheme, follow: toggleFollowing, everywhere: () => showView("hits"), close: closeDetails,
};
for (const [id, action] of Object.entries(clicks)) $(id).addEventListener("click", action);
whenTyped($("search"), searchFor);
whenTyped($("filter"), listSessions);
$("when").addEventListener("change", () => go({ when: $("when").value.trim() }));
$("search").addEventListener("keydown", ({ key, isComposing }) => {
  if (isComposing || (key !== "Enter" && key !== "ArrowDown")) return;
  searchFor($("search").value);
  setTimeout(() => $("list").focus());
});
bindKeys([
  [["j", "ArrowDown"], "Next row", () => step(1)],
  [["k", "ArrowUp"], "Previous row", () => step(-1)],
  [["PageDown"], "A screen down", () => step(list.pageRows)],
  [["PageUp"], "A screen up", () => step(-list.pageRows)],
  [["g", "Home"], "First row", () => step(-Infinity)],
  [["G", "End"], "Last row", () => step(Infinity)],
  [["n"], "Next mark", () => stepToMark(true)],
  [["p"], "Previous mark", () => stepToMark(false)],
  [["Enter"], "Go to the details", () => chosen ? $("details").focus() : step(1)],
  [["w"], "Ask why not a rule", () => $("rule").focus()],
  [["]"], "Older session", () => stepToSession(1)],
  [["["], "Newer session", () => stepToSession(-1)],
  [["/"], "Search this session", () => $("search").select()],
  [["a"], "Search all sessions", () => (showView("hits"), $("search").select())],
  [["r"], "The report", () => showView("report")],
  [["u"], "The rules", () => showView("rules")],
  [["s"], "Filter the sessions", () => (showSide(true), $("filter").select())],
  [["f"], "Follow new events", toggleFollowing],
  [["t"], "Change the theme", nextTheme],
  [["Escape"], "Close, or clear", escape],
]);

await takeToken();
addEventListener("moved", moved);
addEventListener("picked", () => showSide(false));
moved();
for (;;) {
  await listSessions();
  await rest();
  await rest();
}

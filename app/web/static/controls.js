// What the buttons, the text boxes and the keys do.

import { $ } from "./dom.js";
import { choose, list } from "./draw.js";
import { viewOf } from "./heading.js";
import { bindKeys } from "./keys.js";
import { listSessions } from "./loading.js";
import { go, place } from "./place.js";
import { linkTo } from "./sidebar.js";
import { state } from "./state.js";
import { nextTheme } from "./theme.js";

const TYPING = 180; // Milliseconds without a key, after which a text box is read.

function showSide(open) {
  $("menu").setAttribute("aria-expanded", open);
  document.body.classList.toggle("side-open", open);
}

function step(by) {
  if (!state.trace) return;
  const from = list.placeOfChosen(), start = list.following ? list.rows.length - 1 : list.firstInView;
  const to = from < 0 && Math.abs(by) === 1 ? start : (from < 0 ? start : from) + by;
  choose(list.rows[Math.max(0, Math.min(list.rows.length - 1, to))]);
  $("list").focus();
}

function stepToMark(forward) {
  const { trace, chosen } = state, marked = (row) => row.marks.some((mark) => mark.kind !== "withheld");
  if (!trace) return;
  const from = viewOf(trace) ? chosen?.number ?? -1 : list.startingPoint(forward);
  choose(forward
    ? list.rows.find((row) => row.number > from && marked(row))
    : list.rows.findLast((row) => row.number < from && marked(row)));
}

function stepToSession(by) {
  const { listing, trace } = state, sessions = listing?.sessions ?? [];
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
  const { chosen } = state, typing = document.activeElement.matches("input");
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

const KEYS = [
  [["j", "ArrowDown"], "Next row", () => step(1)],
  [["k", "ArrowUp"], "Previous row", () => step(-1)],
  [["PageDown"], "A screen down", () => step(list.pageRows)],
  [["PageUp"], "A screen up", () => step(-list.pageRows)],
  [["g", "Home"], "First row", () => step(-Infinity)],
  [["G", "End"], "Last row", () => step(Infinity)],
  [["n"], "Next mark", () => stepToMark(true)],
  [["p"], "Previous mark", () => stepToMark(false)],
  [["Enter"], "Go to the details", () => state.chosen ? $("details").focus() : step(1)],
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
];

export function bindControls() {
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
  addEventListener("picked", () => showSide(false));
  bindKeys(KEYS);
}

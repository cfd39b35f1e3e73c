// The calls of all sessions that hold some words or meet a condition, from `hookledger search`.

import { ask } from "./api.js";
import { kept, noteOf } from "./asking.js";
import { $, count, day, el, fill, highlight, sleep } from "./dom.js";
import { linkAttributes, place, wordsOf } from "./place.js";
import { hostOf } from "./sidebar.js";

const TONES = { failed: "bad", denied: "bad", not_run: "doubt" };
const PROGRESS = 500; // Milliseconds between two looks at how far a search has come.
const SEARCHING = "Searching…";

function item({ key, hit }) {
  const words = wordsOf(place().q);
  const changes = { session: hit.session_id, stream: key, at: hit.position, view: "", q: "", show: "", rule: "" };
  const about = [
    day(hit.time), hit.person, hostOf(hit.machine), hit.project.split("/").at(-1), hit.host, hit.session_id.slice(0, 8),
  ];
  return el("li", { class: TONES[hit.result] }, el("a", { class: "hit", ...linkAttributes(changes) },
    el("span", { class: "subject" }, highlight(hit.text, words)),
    el("span", { class: "state" }, hit.result?.replace("_", " ")),
    hit.excerpt && el("span", { class: "detail" }, highlight(hit.excerpt, words)),
    el("span", { class: "note" }, about.filter(Boolean).join(" · "))));
}

function show({ hits, more, unjudged }) {
  const found = hits.length ? `${count(hits.length, "call")}, newest first.` : "No call matches. Only whole words count.";
  fill($("hit-list"),
    noteOf(more ? `The newest ${hits.length} calls. \`hookledger search --limit N\` lists more.` : found),
    unjudged > 0 && noteOf(`${count(unjudged, "call")} could not be judged, and may meet the condition too.`),
    el("ul", {}, hits.map(item)));
}

async function wait(note) {
  fill($("hit-list"), note);
  if (note?.textContent !== SEARCHING) return;
  for (await sleep(PROGRESS); note.isConnected; await sleep(PROGRESS)) {
    const { title, done, total } = await ask("progress").catch(() => ({})); // The search itself reports a failure.
    if (total) fill(note, `${title}… ${Math.floor(100 * done / total)}%`);
  }
}

const keep = kept("hits", { show, wait, waiting: SEARCHING });

/** `removals` rises when a session leaves the ledger, so that its hits go too. */
export function showHits(removals) {
  const { view, q, when } = place(), asked = Boolean(q.trim() || when.trim());
  if (document.activeElement !== $("when")) $("when").value = when;
  $("hits-hint").hidden = asked;
  keep(view === "hits" && asked ? { q, when } : null, removals);
}

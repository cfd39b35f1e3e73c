// One call: what it was, why each rule did what it did, and all that was recorded of it.

import { ask, Refusal } from "./api.js";
import { $, clock, day, el, fill, highlight, prose, refill, sleep } from "./dom.js";
import { glyph, labelOf, sideOf } from "./marks.js";
import { addressOf, go } from "./place.js";

const SUBJECTS = ["command", "prompt", "text", "reason"]; // The first of these that a call has says what it was.
const PLUMBING = /^(hook|cwd|kind|agent_id|agent_type|call_id|fingerprint|tool|tool_use_id|files access|extra\b.*)$/;
const OUTCOMES = { delivered: "claim", guarded: "guard", violation: "violation", reply_lost: "lost" };
const SENT = ["skill.claimed", "tool.guarded", "violation.found", "findings.reported"]; // What a reply carries.
const SHORT = 40; // A longer value gets a box of its own.

/** Asks one thing at a time and shows only the last, so that a held key leaves no queue at the server. */
function latest(route) {
  let wanted = null, busy = false;
  return async (parameters, show, fail) => {
    wanted = parameters && { parameters, show, fail };
    while (wanted && !busy) {
      const mine = wanted;
      busy = true;
      const answer = await ask(route, mine.parameters).catch((error) => error);
      busy = false;
      if (mine !== wanted) continue;
      wanted = null;
      if (answer instanceof Refusal) mine.fail(el("p", { class: "note" }, prose(answer.message)));
      else mine.show(answer);
    }
  };
}

const askCall = latest("call"), askWhy = latest("why"), askWhyNot = latest("why");
let shown = {};

function reason({ rule, outcome, reason: words, hint }) {
  const kind = OUTCOMES[outcome] ?? "withheld";
  if (!rule) return el("p", { class: "note" }, prose(words[0].toUpperCase() + words.slice(1).replace(/\.?$/, ".")));
  return el("div", { class: `reason ${kind}` },
    el("div", { class: "verdict" },
      glyph(kind), el("b", {}, rule), el("span", { class: "outcome" }, outcome.replaceAll("_", " "))),
    el("p", {}, words),
    hint && !words.includes(hint) && el("p", { class: "hint" }, "This would match: ", el("code", {}, hint)));
}

function table(fields, words, project) {
  const line = ([name, recorded]) => {
    const [label, text] = name === "files path" ? ["file", recorded.replace(`${project}/`, "")] : [name, recorded];
    const long = text.length > SHORT || text.includes("\n") || label.length > 16;
    return el("div", { class: long && "long" },
      el("dt", {}, label.replace(`${project}/`, "")), el("dd", {}, el("pre", {}, highlight(text, words))));
  };
  return el("dl", {}, fields.map(line));
}

function showRecorded([first, ...consequences], row, words, project) {
  const subject = SUBJECTS.map((name) => first.fields.find((field) => field[0] === name)).find(Boolean);
  const fields = first.fields.filter((field) => field !== subject);
  const plain = fields.filter(([name]) => !PLUMBING.test(name));
  const plumbing = fields.filter(([name]) => PLUMBING.test(name));
  const folded = (title, inner) => el("details", {}, el("summary", { title }, title), table(inner, words, project));
  const summaryOf = (part) => row.lost && SENT.includes(part.type) ? "did not reach the host" : part.summary;
  if (subject) fill($("subject"), el("pre", {}, highlight(subject[1], words)));
  fill($("recorded"),
    el("h3", {}, "Recorded"),
    table(plain, words, project),
    folded(`${first.position} ${first.type}`, [["time", new Date(row.time).toISOString()], ...plumbing]),
    consequences.map((part) => folded(`${part.position} ${part.type}: ${summaryOf(part)}`, part.fields)));
}

function showFacts(row, choose) {
  const other = row.type === "tool.requested" ? "Its result" : "Its request";
  const agent = row.lane.id && `${row.lane.name} ${row.lane.id.slice(0, 8)}`;
  const facts = [`Position ${row.position}`, clock(row.time), agent, ...row.flags ?? []].filter(Boolean).join(" · ");
  $("details-facts").title = day(row.time);
  refill($("details-facts"), [facts, row.pair?.position], () => [
    facts, row.pair && [" · ", el("button", { class: "link", "data-key": "pair", click: () => choose(row.pair) }, other)],
  ]);
}

function showCall(trace, row, words) {
  const { key: stream, summary } = trace.session;
  fill($("details-title"), `${labelOf(row)} ${sideOf(row)}`.trim());
  fill($("subject"), row.summary && el("pre", {}, row.summary));
  fill($("recorded"));
  askCall({ stream, index: row.index },
    (parts) => showRecorded(parts, row, words, summary.project), (note) => fill($("recorded"), note));
}

function showWhy(trace, row) {
  $("why").hidden = !trace.session.summary.calls;
  $("details").scrollTop = 0;
  fill($("reasons"), el("p", { class: "note" }, "Reading the session up to this call…"));
  refill($("rule-names"), [...trace.rules], () => [...trace.rules].sort().map((rule) => el("option", { value: rule })));
  askWhy($("why").hidden ? null : { stream: trace.session.key, at: row.position },
    (answers) => fill($("reasons"), answers.map(reason)), (note) => fill($("reasons"), note));
}

export function showDetails(trace, row, rule, words, choose) {
  const before = shown;
  shown = { row, lost: row?.lost, rule, words: String(words) };
  $("details").hidden = !row;
  if (!row) {
    for (const id of ["subject", "reasons", "answer", "recorded"]) fill($(id));
    for (const asking of [askCall, askWhy, askWhyNot]) asking(null);
    return;
  }
  showFacts(row, choose);
  const changed = row !== before.row || row.lost !== before.lost;
  if (changed || shown.words !== before.words) showCall(trace, row, words);
  if (changed) showWhy(trace, row);
  if (changed || rule !== before.rule) {
    $("rule").value = rule;
    fill($("answer"), rule && el("p", { class: "note" }, "Asking…"));
    askWhyNot(rule ? { stream: trace.session.key, at: row.position, rule } : null,
      (answers) => fill($("answer"), answers.map(reason)), (note) => fill($("answer"), note));
  }
}

$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  go({ rule: $("rule").value.trim() });
});

$("copy").addEventListener("click", async () => {
  const link = location.origin + addressOf();
  fill($("copy"), await navigator.clipboard.writeText(link).then(() => "Copied", () => "Use the address bar"));
  await sleep(1500);
  fill($("copy"), "Copy link");
});

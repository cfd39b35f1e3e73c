// One call: what it was, why each rule did what it did, and all that was recorded of it.

import { latest, noteOf } from "./asking.js";
import { $, clock, copyButton, day, el, empty, fill, highlight, refill } from "./dom.js";
import { classOf, glyph, labelOf, outcomeOf, sideOf } from "./marks.js";
import { addressOf, go } from "./place.js";
import { nameOf } from "./trace.js";

const SUBJECTS = ["command", "prompt", "text", "reason"]; // The first of these that a call has says what it was.
const PLUMBING = /^(hook|cwd|kind|agent_id|agent_type|call_id|fingerprint|tool|tool_use_id|files access|extra\b.*)$/;
const OUTCOMES = { delivered: "claim", guarded: "guard", violation: "violation", reply_lost: "lost" };
const SENT = ["skill.claimed", "tool.guarded", "violation.found", "findings.reported", "stop.held"]; // What a reply carries.
const CARDS = ["guard", "held", "objected"]; // The marks that add their outcome and files to a reason.
const SHORT = 40; // A longer value gets a box of its own.

const askCall = latest("call"), askWhy = latest("why"), askWhyNot = latest("why"), askState = latest("state");
let shown = {};

const fileLine = (name, path, project) =>
  path && el("p", { class: "hint" }, `${name} `, el("code", {}, path.replace(`${project}/`, "")));

function reason({ rule, outcome, reason: words, hint }, row, project) {
  if (!rule) return noteOf(words[0].toUpperCase() + words.slice(1).replace(/\.?$/, "."));
  const own = row.marks.filter((mark) => mark.label === rule && mark.note && mark.kind !== "changed");
  const card = !OUTCOMES[outcome] || outcome === "guarded" ? own.find((one) => CARDS.includes(one.kind)) ?? own[0] : null;
  const mark = card ?? { kind: OUTCOMES[outcome] ?? "withheld", note: outcome.replaceAll("_", " ") };
  return el("div", { class: `reason ${classOf(mark)}` },
    el("div", { class: "verdict" },
      glyph(mark.kind), el("b", {}, rule), el("span", { class: "outcome" }, outcomeOf(mark, row))),
    el("p", {}, words),
    hint && !words.includes(hint) && el("p", { class: "hint" }, "This would match: ", el("code", {}, hint)),
    mark.kind === "guard" && fileLine("On", mark.detail, project),
    fileLine("Rule", mark.source, project));
}

/** A guard that was weakened or removed is no decision about this call, so `why` does not speak of it. */
function guardChange({ label, note, source, detail }, project) {
  return el("div", { class: "reason changed" },
    el("div", { class: "verdict" }, glyph("changed"), el("b", {}, label), el("span", { class: "outcome" }, note)),
    el("p", {}, detail), fileLine("Rule", source, project));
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

/** On a team's store a position is written LEDGER:N, as the commands take it. */
function showFacts({ person, summary }, row, choose) {
  const other = row.type === "tool.requested" ? "Its result" : "Its request";
  const agent = row.lane.id && `${nameOf(row.lane)} ${row.lane.id.slice(0, 8)}`;
  const position = person ? `${summary.ledger_id.slice(0, 8)}:${row.position}` : row.position;
  const facts = [`Position ${position}`, clock(row.time), agent, ...row.flags ?? []].filter(Boolean).join(" · ");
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
  const { key: stream, summary: { project } } = trace.session;
  const changes = row.marks.filter((mark) => mark.kind === "changed").map((mark) => guardChange(mark, project));
  askWhy($("why").hidden ? null : { stream, at: row.position },
    (answers) => fill($("reasons"), changes, answers.map((answer) => reason(answer, row, project))),
    (note) => fill($("reasons"), note));
  fill($("context"));
  askState($("why").hidden ? null : { stream, index: row.index },
    (state) => showState(state, trace, row), (note) => fill($("context"), note));
}

function showState({ loaded, delivered, obligations }, trace, row) {
  const names = [...new Set([...loaded, ...trace.rules])].sort();
  refill($("rule-names"), names, () => names.map((value) => el("option", { value })));
  if (!names.length) return;
  const kindOf = (state) => state === "open" ? "opened" : state;
  const badge = (kind, words) => el("span", { class: `chip ${kind}` }, glyph(kind), words);
  fill($("context"),
    el("h3", {}, row.lane.id ? "Rules that this subagent has" : "Rules that the agent has"),
    delivered.length ? el("p", { class: "badges" }, delivered.map((rule) => badge("claim", rule))) : noteOf("None."),
    obligations.length > 0 && [el("h3", {}, "Obligations"),
      el("p", { class: "badges" }, obligations.map(({ rule, state }) => badge(kindOf(state), `${rule}: ${state}`)))]);
}

export function showDetails(trace, row, rule, words, choose) {
  const before = shown;
  shown = { row, lost: row?.lost, pair: row?.pair, rule, words: String(words) };
  $("details").hidden = !row;
  if (!row) {
    for (const id of ["subject", "reasons", "answer", "context", "recorded", "details-facts", "rule-names"]) empty($(id));
    for (const asking of [askCall, askWhy, askWhyNot, askState]) asking(null);
    return;
  }
  showFacts(trace.session, row, choose);
  const changed = row !== before.row || row.lost !== before.lost || row.pair !== before.pair;
  if (changed || shown.words !== before.words) showCall(trace, row, words);
  if (changed) showWhy(trace, row);
  if (changed || rule !== before.rule) {
    $("rule").value = rule;
    fill($("answer"), rule && el("p", { class: "note" }, "Asking…"));
    askWhyNot(rule ? { stream: trace.session.key, at: row.position, rule } : null,
      (answers) => fill($("answer"), answers.map((answer) => reason(answer, row, trace.session.summary.project))),
      (note) => fill($("answer"), note));
  }
}

$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  go({ rule: $("rule").value.trim() });
});

copyButton($("copy"), () => location.origin + addressOf());

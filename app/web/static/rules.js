// How each rule was kept and what it cost, from `hookledger rules stats`: as a table, and in the sidebar.

import { kept, noteOf } from "./asking.js";
import { $, bytes, count, el, fill, refill, whole } from "./dom.js";
import { go, place } from "./place.js";

const SCOPES = { "": "This session", project: "This project", all: "All projects" };
const HEADINGS = ["Rule", "Followed", "Broken", "Delivered", "Stepped in", "Cost"];
const totalOf = (rules) => rules.reduce((sum, rule) => sum + rule.bytes, 0);

/** Such as "2 held stops, 1 finding". */
function interventions({ guarded, held, objected, findings }) {
  const counts = { "guarded call": guarded, "held stop": held, "objection": objected, "finding": findings };
  return Object.entries(counts).filter(([, number]) => number).map(([noun, number]) => count(number, noun)).join(", ");
}

function remark(rule, stats) {
  const withheld = Object.values(rule.withheld).reduce((sum, number) => sum + number, 0);
  const trigger = stats.waits_for[rule.name] ? `applies ${stats.waits_for[rule.name]}` : "has no trigger";
  return [
    stats.never_fires.includes(rule.name) && `Never fired. It ${trigger}`,
    stats.fires_everywhere.includes(rule.name) && "Fires everywhere",
    withheld && `Withheld ${count(withheld, "time")}`, rule.lost && `${whole(rule.lost)} did not reach the host`,
  ].filter(Boolean).join(" · ");
}

function tableRow(rule, stats) {
  const click = () => go({ view: "", show: `rule:${rule.name}` });
  const hasCalls = !place().scope && !stats.imported && (rule.matched || rule.opened || rule.findings);
  const number = (value, tone) => el("td", { class: value ? tone : "none" }, value === null ? "–" : whole(value));
  return el("tr", { "data-rule": rule.name },
    el("th", { scope: "row" },
      hasCalls ? el("button", { class: "link", "data-key": rule.name, click }, rule.name) : rule.name,
      el("p", { class: "note" }, remark(rule, stats))),
    number(rule.followed, "good"), number(rule.broken, "bad"), number(rule.delivered),
    el("td", {}, interventions(rule)), el("td", { class: !rule.bytes && "none" }, bytes(rule.bytes)));
}

function table(stats) {
  if (!stats.rules.length) return noteOf("No rules were in force. `hookledger rules new` starts one.");
  const rules = stats.rules.toSorted((a, b) => b.broken - a.broken || b.followed - a.followed || b.bytes - a.bytes);
  const over = `${count(stats.calls, "call")} in ${count(stats.sessions, "session")}`;
  return [
    el("p", { class: "total" }, `${count(rules.length, "rule")} over ${over}: ${bytes(totalOf(rules))} delivered.`),
    stats.imported > 0 && noteOf(`Imported from transcripts: ${count(stats.imported, "call")}, decided by the current
      rules of the folder in which \`hookledger web\` runs.`),
    el("table", {},
      el("thead", {}, el("tr", {}, HEADINGS.map((heading) => el("th", { scope: "col" }, heading)))),
      el("tbody", {}, rules.map((rule) => tableRow(rule, stats)))),
    noteOf("A dash means that the ledger cannot tell, as for advice."),
  ];
}

const keepTable = kept("rules", {
  show: (stats) => refill($("rules-table"), stats, () => table(stats)),
  wait: (note) => refill($("rules-table"), note?.textContent ?? "", () => note),
  waiting: "Counting…",
});

export function showRules(trace) {
  const { view, scope } = place();
  refill($("scopes"), scope, () => Object.entries(SCOPES).map(([value, words]) => el("button", {
    "data-key": `scope-${value}`, "aria-pressed": String(value === scope), click: () => go({ scope: value }),
  }, words)));
  keepTable(trace && view === "rules" ? { stream: trace.session.key, scope } : null, trace?.session.summary.events);
}

let spent = [], spendNote = null;

function drawSpend() {
  const { show } = place();
  const line = (rule) => {
    const only = `rule:${rule.name}`, click = () => go({ view: "", show: show === only ? "" : only });
    const parts = [rule.delivered && count(rule.delivered, "delivery", "deliveries"), interventions(rule)];
    const title = `${count(rule.bytes, "byte")} in ${parts.filter(Boolean).join(", ")}. Shows this rule's calls.`;
    return el("li", {}, el("button", { "data-key": rule.name, "aria-pressed": String(show === only), title, click },
      el("span", { class: "name" }, rule.name),
      el("span", { class: "times" }, rule.delivered > 1 && `×${rule.delivered}`),
      el("span", { class: "size" }, bytes(rule.bytes)),
      el("span", { class: "meter", style: { width: `${100 * rule.bytes / spent[0].bytes}%` } })));
  };
  fill($("spend-total"), spent.length > 0 && bytes(totalOf(spent)));
  refill($("spend-rules"), [spent, show, spendNote?.textContent],
    () => spent.length ? spent.map(line) : el("li", {}, spendNote));
}

const keepSpend = kept("rules", {
  show: ({ rules }) => {
    spent = rules.filter((rule) => rule.bytes).sort((a, b) => b.bytes - a.bytes);
    spendNote = noteOf("No rule has been delivered.");
    drawSpend();
  },
  wait: (note) => {
    [spent, spendNote] = [[], note];
    drawSpend();
  },
  waiting: "Counting…",
});

/** A transcript spent nothing, since no hook ran. The count waits for the rows, which it would slow down. */
export function showSpend(trace) {
  $("spend").hidden = !trace || trace.device || (trace.session.summary.imported && !trace.rules.size);
  const wanted = !$("spend").hidden && trace.caughtUp;
  keepSpend(wanted ? { stream: trace.session.key } : null, trace?.session.summary.events);
  drawSpend();
}

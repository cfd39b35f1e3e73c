// A session's report, in the words of `hookledger report`.

import { kept, noteOf } from "./asking.js";
import { $, copyButton, el, refill, whole } from "./dom.js";
import { go, place } from "./place.js";

const SIGNS = { good: "✓", doubt: "!", bad: "✕", plain: "–" };

function line({ label, subject, note, detail, position, tone }) {
  const parts = [
    label && el("span", { class: "state" }, label),
    el("span", { class: label ? "subject" : "request" }, subject, note && el("span", { class: "note" }, ` ${note}`)),
    detail && el("span", { class: "detail" }, detail),
  ];
  const opens = { "data-key": `${position} ${subject}`, click: () => go({ at: position, rule: "" }) };
  return el("li", { class: tone }, el(position ? "button" : "div", { class: "line", ...position && opens }, parts));
}

function section({ title, rows, more, remark }) {
  return el("section", {}, el("h2", {}, title), el("ul", {}, rows.map(line)),
    more > 0 && noteOf(`And ${whole(more)} more, which \`hookledger report --json\` has.`), remark && noteOf(remark));
}

function usage({ models, tokens }) {
  const used = tokens && `${whole(tokens.input)} tokens in, ${whole(tokens.output)} out`;
  return [...models, used].filter(Boolean).join(" · ");
}

function draw({ report, verdicts, sections, caveats, markdown }) {
  return [
    el("div", { class: "verdicts" },
      verdicts.map(([text, tone]) => el("p", { class: tone }, el("span", { "aria-hidden": "true" }, SIGNS[tone]), text))),
    sections.map(section),
    el("footer", {}, el("p", { class: "note" }, usage(report)), caveats.map(noteOf),
      copyButton(el("button", { "data-key": "markdown" }, "Copy as Markdown"), () => markdown)),
  ];
}

const keep = kept("report", {
  show: (answer) => refill($("report"), answer, () => draw(answer)),
  wait: (note) => refill($("report"), note?.textContent ?? "", () => note),
  waiting: "Reading the session…",
});

export function showReport(trace) {
  keep(trace && place().view === "report" ? { stream: trace.session.key } : null, trace?.session.summary.events);
}

// The list of sessions, and what each rule has cost the open one.

import { $, bytes, count, day, el, fill, refill } from "./dom.js";
import { addressOf, go } from "./place.js";

export function titleOf({ host, project, session_id: id }) {
  return (host !== "device" && project.split("/").at(-1)) || id;
}

/** The changes of place that open a session. Its key is in the link only where its id alone could mean another. */
export function linkTo({ key, summary }, listing) {
  const twins = listing?.sessions.some((other) => other.key !== key && other.summary.session_id === summary.session_id);
  const unsure = twins || summary.imported || listing?.ledgers > 1 || summary.session_id === "last";
  return { session: summary.session_id, stream: unsure ? key : "", at: "", show: "", rule: "" };
}

function item(session, listing, open, hits) {
  const { key, summary } = session, changes = linkTo(session, listing);
  const click = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes, { step: true });
    dispatchEvent(new Event("picked"));
  };
  const size = summary.calls ? count(summary.calls, "call") : count(summary.events, "event");
  const ledger = listing.ledgers > 1 && summary.ledger_id.slice(0, 6);
  const about = [day(summary.updated), summary.host, summary.imported && "imported", ledger];
  const link = { href: addressOf(changes), "data-key": key, "aria-current": key === open && "page", click };
  const title = `${summary.session_id}\n${summary.project}`;
  return el("li", {}, el("a", { ...link, title, class: hits === 0 && "missed" },
    el("span", { class: "dot", "data-status": summary.status, role: "img", "aria-label": summary.status }),
    el("b", {}, titleOf(summary)),
    hits > 0 ? el("mark", {}, count(hits, "match", "matches")) : el("span", { class: "size" }, size),
    el("span", { class: "about" }, about.filter(Boolean).join(" · "))));
}

export function showSessions(listing, open, hits) {
  const { sessions, more } = listing;
  refill($("sessions"), [listing, open, [...hits], addressOf({ at: "", rule: "", show: "" })],
    () => sessions.map((session) => item(session, listing, open, hits.get(session.key))));
  const none = $("filter").value ? "No session matches the filter." : "None yet.";
  const older = `These are the newest ${sessions.length}. The filter finds older ones.`;
  fill($("sessions-note"), more ? older : !sessions.length && none);
}

export function showSpend(trace, show) {
  $("spend").hidden = !trace || trace.device;
  if (!trace) return refill($("spend-rules"), null, () => []);
  const spent = [...trace.spent.values()].sort((a, b) => b.size - a.size);
  fill($("spend-total"), bytes(spent.reduce((sum, { size }) => sum + size, 0)));
  const line = ({ rule, size, claims, reports }) => {
    const only = `rule:${rule}`, click = () => go({ show: show === only ? "" : only });
    const parts = [claims && count(claims, "claim"), reports && `${count(reports, "report")} of findings`];
    const title = `${count(size, "byte")} in ${parts.filter(Boolean).join(" and ")}. Shows this rule's calls.`;
    return el("li", {}, el("button", { "data-key": rule, "aria-pressed": String(show === only), title, click },
      el("span", { class: "name" }, rule),
      el("span", { class: "times" }, claims + reports > 1 && `×${claims + reports}`),
      el("span", { class: "size" }, bytes(size)),
      el("span", { class: "meter", style: { width: `${100 * size / (spent[0].size || 1)}%` } })));
  };
  refill($("spend-rules"), [spent, show],
    () => spent.length ? spent.map(line) : el("li", { class: "note" }, "No rule has been delivered."));
}

// The list of sessions, and a team's filters for it.

import { $, count, day, el, fill, refill } from "./dom.js";
import { addressOf, go, linkAttributes, place } from "./place.js";

const FILTERS = { person: "Everyone", machine: "All machines", repository: "All repositories" };
let revealed; // The session that was last scrolled to.

export function titleOf({ title, repository, summary }) {
  return (summary.host !== "device" && (title || repository)) || summary.session_id;
}

/** An import is a copy, and so is not live whatever its last event says. */
export const statusOf = (summary) => summary.imported ? "imported" : summary.status;

/** A machine is recorded as HOST:HOME. The folder would crowd out the rest of a line. */
export const hostOf = (machine) => machine?.split(":")[0];

/** Whose session it is and where it ran, as far as that is known and its title does not say it. */
export const whereOf = (session) => [session.person, hostOf(session.machine), session.repository, session.branch]
  .filter((words) => words && words !== titleOf(session));

export const chosenFilters = () => Object.fromEntries(Object.keys(FILTERS).map((name) => [name, place()[name]]));

/** The changes of place that open a session. Its key is in the link only where its id alone could mean another. */
export function linkTo({ key, summary }, listing) {
  const twins = listing?.sessions.some((other) => other.key !== key && other.summary.session_id === summary.session_id);
  const unsure = twins || summary.imported || listing?.ledgers > 1 || summary.session_id === "last";
  const view = place().view === "hits" ? "" : place().view;
  return { session: summary.session_id, exact: "1", stream: unsure ? key : "", view, at: "", show: "", rule: "" };
}

function item(session, listing, open) {
  const { key, summary } = session, where = whereOf(session).join(" · ");
  const size = summary.calls ? count(summary.calls, "call") : count(summary.events, "event");
  const about = [day(summary.updated), summary.host, summary.imported && "imported"];
  const link = { ...linkAttributes(linkTo(session, listing)), "data-key": key, "aria-current": key === open && "page" };
  const title = [titleOf(session), where, size, summary.session_id, summary.project].filter(Boolean).join("\n");
  return el("li", {}, el("a", { ...link, title },
    el("span", { class: "dot", "data-status": statusOf(summary), role: "img", "aria-label": statusOf(summary) }),
    el("b", {}, titleOf(session)),
    where && el("span", { class: "about" }, where),
    el("span", { class: "about" }, about.filter(Boolean).join(" · "))));
}

function filter([name, values]) {
  const chosen = place()[name];
  const option = (value) => el("option", { value, selected: value === chosen && "selected" }, value);
  const change = ({ target }) => go({ [name]: target.selectedIndex ? target.value : "" });
  return el("select", { "aria-label": name, "data-key": name, change },
    el("option", {}, FILTERS[name]), [...new Set([...values, chosen])].filter(Boolean).map(option));
}

export function showSessions(listing, open) {
  const { sessions, more, choices } = listing;
  refill($("sessions"), [listing, open, addressOf({ at: "", rule: "", show: "" })],
    () => sessions.map((session) => item(session, listing, open)));
  if (open !== revealed) $("sessions").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  revealed = open;
  refill($("team"), [choices, chosenFilters()], () => Object.entries(choices).map(filter));
  const filtered = $("filter").value || Object.values(chosenFilters()).some(Boolean);
  const none = filtered ? "No session matches the filter." : "None yet.";
  const older = `These are the newest ${sessions.length}. The filter finds older ones.`;
  fill($("sessions-note"), more ? older : !sessions.length && none);
}

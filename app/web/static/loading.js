// Keeps up with the ledger: the list of sessions, the open session, and the search within it.

import { ask } from "./api.js";
import { $, sleep } from "./dom.js";
import { draw, list } from "./draw.js";
import { showHits } from "./hits.js";
import { notice, setTrouble } from "./notices.js";
import { go, place } from "./place.js";
import { Search } from "./search.js";
import { chosenFilters, linkTo, showSessions } from "./sidebar.js";
import { state } from "./state.js";
import { Trace } from "./trace.js";

const POLL = 700; // Milliseconds.
const EMPTY = ["No session yet", "Run `hookledger install` in a project and start your agent. Its calls will appear here.",
  "`hookledger import` reads past transcripts, and `hookledger device monitor PORT` records a board."];

let listed = ""; // What the list of sessions was last asked for.

/** Waits until it is time to ask again. A page that nobody sees asks nothing. */
export async function rest() {
  await sleep(POLL);
  if (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
}

async function keepSearching() {
  const { q } = place(), { trace } = state;
  if (state.search?.query !== q) state.search = trace && q.trim() ? new Search(trace.session.key, q) : null;
  const mine = state.search;
  if (!mine) setTrouble("search", null);
  if (!mine || mine.busy || mine.next >= trace.next) return;
  try {
    await mine.advance(() => mine === state.search && (draw(), true));
    mine.finished = true;
    setTrouble("search", null);
  } catch (error) {
    if (mine === state.search) setTrouble("search", error);
  }
}

function begin(page) {
  const { session_id: session, status } = page.session.summary, { at, q } = place();
  state.trace = new Trace(page);
  list.following = !at && !q && !["ended", "closed", "unplugged"].includes(status);
  // A prefix, or `last`, may mean another session by the time the link is shared.
  Object.assign(state.opened, { session, exact: "1" });
  go({ session, exact: "1" });
}

function addPage(page) {
  const { trace } = state, renamed = trace && page.session.branch !== trace.session.branch;
  if (trace) trace.add(page);
  else begin(page);
  setTrouble("timeline", null);
  keepSearching();
  if (page.rows.length || renamed) draw();
}

function showMissing(message) {
  if (state.trace) state.opened.gone = message;
  state.trace = state.search = null;
  document.title = "hookledger";
  notice("This session is not in the ledger", state.opened.gone ?? message);
  draw();
}

/** Loads a session and follows it, until another is opened. One that is missing is waited for. */
async function keepReading({ session, stream, exact }) {
  const mine = state.opened = { session, stream, exact };
  state.trace = state.search = null;
  while (mine === state.opened) {
    try {
      const { trace } = state;
      const page = await ask("timeline", {
        session: mine.session, exact: mine.exact, stream: trace?.session.key ?? stream, from: trace?.next ?? 0,
      });
      if (mine !== state.opened) return;
      addPage(page);
      if (page.rows.length && !state.trace.loaded) continue;
    } catch (error) {
      if (mine !== state.opened) return;
      setTrouble("timeline", error);
      if (error.status === 404) showMissing(error.message);
    }
    await rest();
  }
}

const wantedListing = () => ({ q: $("filter").value, ...chosenFilters() });

/** Fetches the list of sessions, and opens the newest if none is open. */
export async function listSessions() {
  const wanted = wantedListing(), question = JSON.stringify(wanted), again = question === listed;
  listed = question;
  try {
    const answer = await ask("sessions", wanted);
    if (question !== JSON.stringify(wantedListing())) return;
    const keys = new Set(answer.sessions.map(({ key }) => key));
    if (again && state.listing?.sessions.some(({ key }) => !keys.has(key))) showHits(state.removals += 1);
    state.listing = answer;
    setTrouble("sessions", null);
  } catch (error) {
    return setTrouble("sessions", error);
  }
  const { listing, opened, trace } = state;
  const newest = listing.sessions.find(({ summary }) => summary.calls) ?? listing.sessions[0];
  if (!opened && newest) return go({ ...linkTo(newest, listing), view: place().view });
  if (!opened && !Object.values(wanted).some(Boolean)) notice(...EMPTY);
  showSessions(listing, trace?.session.key);
}

/** Starts to load whatever the address names and the page does not have yet. */
export function loadPlace() {
  const now = place(), { opened } = state;
  if (!now.session && !now.stream) state.opened = state.trace = state.search = null;
  else if (now.session !== opened?.session || now.stream !== opened.stream) keepReading(now);
  if (!state.opened) setTrouble("timeline", null);
  if (state.listing && listed !== JSON.stringify(wantedListing())) listSessions();
  keepSearching();
}

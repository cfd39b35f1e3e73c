// What the page says in place of a session, and when the server cannot answer.

import { Refusal } from "./api.js";
import { $, el, prose, refill } from "./dom.js";
import { state } from "./state.js";

const troubles = {};

export function notice(title, ...lines) {
  $("notice").hidden = false;
  refill($("notice"), [title, lines], () => [el("h1", {}, title), lines.map((line) => el("p", {}, prose(line)))]);
}

/** Says what keeps one part of the page from being current, until that part works again and passes null. */
export function setTrouble(part, error) {
  if (error && !(error instanceof Refusal)) throw error;
  troubles[part] = error?.status === 404 ? null : error; // A missing session has a notice of its own.
  const first = Object.values(troubles).find(Boolean), locked = first?.status === 401 && !state.trace;
  if (locked) notice("This page needs its token", first.message, "This tab will then go on by itself.");
  $("trouble").hidden = !first || locked;
  refill($("trouble"), first?.message ?? "", () => prose(first?.message ?? ""));
}

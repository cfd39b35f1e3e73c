// Questions whose answer fills one part of the page: only the last one counts, and one that failed is asked again.

import { ask, Refusal } from "./api.js";
import { el, prose, sleep } from "./dom.js";

const RETRY = 1500; // Milliseconds.
const PAUSE = 4; // A slow answer is renewed after this many times as long as it took.

export const noteOf = (text) => el("p", { class: "note" }, prose(text));

/** Asks one thing at a time and shows only the last, so that a held key leaves no queue at the server. */
export function latest(route) {
  let wanted = null, busy = false;
  return async (parameters, show, fail) => {
    wanted = parameters && { parameters, show, fail };
    while (wanted && !busy) {
      const mine = wanted;
      busy = true;
      const answer = await ask(route, mine.parameters).catch((error) => error);
      busy = false;
      if (mine !== wanted) continue;
      if (!(answer instanceof Refusal)) {
        wanted = null;
        mine.show(answer);
        continue;
      }
      mine.fail(noteOf(answer.message));
      if (answer.mayPass) await sleep(RETRY);
      else wanted = null;
    }
  };
}

/**
 * Keeps one answer current. Call the result at each drawing, with the parameters, or null while nobody looks, and
 * a `version` that changes when the answer may have. `show` gets the answer, and `wait` a note to show in its place.
 */
export function kept(route, { show, wait, waiting }) {
  const asking = latest(route);
  let question = "null", asked = null, wanted = null, resting = false;

  function renew() {
    if (resting || !wanted || wanted.version === asked) return;
    const began = Date.now(), mine = question;
    const rest = async (pause) => {
      await sleep(pause);
      if (mine !== question) return;
      resting = false;
      renew();
    };
    let failed = false;
    [resting, asked] = [true, wanted.version];
    asking(wanted.parameters, (answer) => {
      show(answer);
      rest(failed ? 0 : PAUSE * (Date.now() - began));
    }, (note) => {
      failed = true;
      wait(note);
    });
  }

  return (parameters, version) => {
    wanted = parameters && { parameters, version };
    if (JSON.stringify(parameters) !== question) {
      [question, asked, resting] = [JSON.stringify(parameters), null, false];
      asking(null);
      wait(parameters && noteOf(waiting));
    }
    renew();
  };
}

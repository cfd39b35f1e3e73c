// Where the reader is, mirrored in the address: session, view, call, search, filters and the rule asked about.

const NAMES = [
  "session", "exact", "stream", "view", "scope", "at", "q", "when", "show", "rule", "person", "machine", "repository",
];
// Browsers refuse a page that changes its address too often, as a held key would. Past a burst, it waits for a pause.
const BURST = 25, WINDOW = 10_000, PAUSE = 400;

let current = read(), written = 0, pending;

function read() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries(NAMES.map((name) => [name, query.get(name) ?? ""]));
}

function write(method) {
  history[method](null, "", addressOf());
  written += 1;
  setTimeout(() => written -= 1, WINDOW);
}

export const place = () => current;

export function addressOf(changes = {}) {
  const wanted = { ...current, ...changes };
  const query = String(new URLSearchParams(NAMES.filter((name) => wanted[name]).map((name) => [name, wanted[name]])));
  return query ? `/?${query}` : "/";
}

/** Only a change of session or of view is a step for the Back button. */
export function go(changes, { step = false } = {}) {
  const method = step ? "pushState" : "replaceState";
  current = { ...current, ...changes };
  clearTimeout(pending);
  if (written < BURST) write(method);
  else pending = setTimeout(() => write(method), PAUSE);
  dispatchEvent(new Event("moved"));
}

/** The attributes of a link to another place, which can also be opened in a new tab. */
export function linkAttributes(changes) {
  const click = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes, { step: true });
    dispatchEvent(new Event("picked"));
  };
  return { href: addressOf(changes), click };
}

addEventListener("popstate", () => {
  clearTimeout(pending);
  current = read();
  dispatchEvent(new Event("moved"));
});

/** The words of a search, as the server splits them: what stands in double quotes is one. */
export const wordsOf = (query) =>
  [...query.matchAll(/"([^"]+)"(?!\S)|\S+/g)].map(([word, phrase]) => phrase ?? word);

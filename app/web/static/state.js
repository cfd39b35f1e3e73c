// What the page has loaded. Where the reader is, is in place.js.

export const state = {
  listing: null, // The server's list of sessions.
  removals: 0, // How often a session has left that list.
  opened: null, // Which session is being read, as the address named it.
  trace: null, // Its rows, once the first have come.
  search: null, // The search within it.
  chosen: null, // The row whose details are shown.
};

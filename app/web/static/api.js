// Asking the server, with the token. It is taken out of the address at once, so that links can be shared.

const LONGEST_PRESS = 2000; // Milliseconds. A menu can swallow the release.
const held = new Map();
let released = null;

// Answers redraw the page, and a click is lost if its target is replaced or moved between the press and the release.
// So they wait while a button is down.
addEventListener("pointerdown", () => {
  released = new Promise((wake) => {
    addEventListener("pointerup", () => setTimeout(wake), { once: true, capture: true });
    setTimeout(wake, LONGEST_PRESS);
  });
}, { capture: true });

/** Storage belongs to one port, unlike a cookie. A browser that blocks it still works until the page is closed. */
export function remembered(name, value) {
  if (value) held.set(name, value);
  try {
    if (value) localStorage.setItem(name, value);
    return localStorage.getItem(name);
  } catch {
    return held.get(name);
  }
}

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
    this.mayPass = status !== 400 && status !== 404; // The server or its database may come back.
  }
}

async function send(route, parameters, token) {
  const headers = { authorization: `Bearer ${encodeURIComponent(token ?? "")}` };
  try {
    const response = await fetch(`/api/${route}?${new URLSearchParams(parameters)}`, { headers });
    return { status: response.status, body: await response.text() };
  } catch {
    throw new Refusal(0, "The server does not answer. Run `hookledger web` again, and open the address it prints.");
  }
}

export async function ask(route, parameters = {}) {
  const { status, body } = await send(route, parameters, remembered("token"));
  await released;
  if (status === 200) return JSON.parse(body);
  throw new Refusal(status, body.startsWith("{") ? JSON.parse(body).error : `The server answered ${status}: ${body}`);
}

/** An old address, with a token of an earlier run, must not replace one that works. */
export async function takeToken() {
  const address = new URL(location), token = address.searchParams.get("token");
  if (token === null) return;
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
  const refused = await send("sessions", {}, token).then(({ status }) => status === 401, () => false);
  if (!refused) remembered("token", token);
}

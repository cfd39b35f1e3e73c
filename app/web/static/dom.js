// Making elements and wording numbers. Every string that reaches the page goes through `safe`, and only as text.

// Controls other than newline and tab, and what reorders or hides text.
const UNSAFE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

export const $ = (id) => document.getElementById(id);

export function safe(text) {
  return String(text).replaceAll("\r\n", "\n").replace(UNSAFE, (character) => {
    const code = character.codePointAt(0), hex = code.toString(16);
    if (code > 0xffff) return `\\u{${hex}}`;
    return code > 0xff ? `\\u${hex.padStart(4, "0")}` : `\\x${hex.padStart(2, "0")}`;
  });
}

const present = (value) => value !== null && value !== undefined && value !== false && value !== "";

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter(present).map((child) => child instanceof Node ? child : safe(child)));
  return node;
}

function make(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (name === "style") Object.assign(node.style, value);
    else if (present(value)) node.setAttribute(name, safe(value));
  }
  return fill(node, ...children);
}

export const el = (tag, attributes = {}, ...children) => make(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  make(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Fills a node again only if `state` changed, and gives the focus back to the child with the same `data-key`. */
export function refill(node, state, children) {
  const drawn = JSON.stringify(state);
  if (node.drawn === drawn) return;
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.drawn = drawn;
  fill(node, ...[children()].flat());
  if (key) [...node.querySelectorAll("[data-key]")].find((child) => child.dataset.key === key)?.focus();
}

/** Empties a node, so that the next `refill` fills it whatever it held. */
export function empty(node) {
  fill(node).drawn = null;
}

/** One of our own messages, in which backticks mark commands. */
export const prose = (text) => text.split("`").map((part, odd) => odd % 2 ? el("code", {}, part) : part);

/** The text, with the words of a search marked. */
export function highlight(text, words) {
  if (!words.length) return text;
  const pattern = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  const parts = text.split(new RegExp(`(${pattern})`, "i"));
  const rest = parts.splice(101).join("");
  return [...parts.map((part, odd) => odd % 2 ? el("mark", {}, part) : part), rest];
}

const numbers = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const tenths = new Intl.NumberFormat("en", {
  minimumFractionDigits: 1, maximumFractionDigits: 1, roundingMode: "halfEven", useGrouping: false,
});
const clocks = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const days = new Intl.DateTimeFormat(undefined, {
  weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23",
});

export const figure = (value) => numbers.format(value);
export const whole = (value) => value.toLocaleString("en");
export const count = (value, noun, plural = `${noun}s`) => `${whole(value)} ${value === 1 ? noun : plural}`;
export const clock = (time) => clocks.format(time);
export const day = (time) => days.format(new Date(time));
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/** As the commands write a size: a KB has 1,024 bytes. */
export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 4);
  return power ? `${tenths.format(size / 1024 ** power)} ${"KMGT"[power - 1]}B` : `${size} B`;
}

/** Both ends in full, with enough decimals to show the difference between them. */
export function range(least, most) {
  const decimals = most > least ? 2 - Math.floor(Math.log10(most - least)) : 6;
  const format = (value) => value.toLocaleString("en", { maximumFractionDigits: Math.max(0, Math.min(decimals, 20)) });
  return most > least ? `${format(least)} to ${format(most)}` : format(least);
}

/** Makes a button copy what `text` returns, and say so for a moment. */
export function copyButton(button, text) {
  const label = button.textContent;
  button.addEventListener("click", async () => {
    fill(button, await navigator.clipboard.writeText(text()).then(() => "Copied", () => "The browser refused"));
    await sleep(1500);
    fill(button, label);
  });
  return button;
}

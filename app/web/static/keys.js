// The keyboard. One table both binds the keys and fills the help.

import { $, el, fill } from "./dom.js";

const NAMES = { ArrowDown: "↓", ArrowUp: "↑", PageDown: "PgDn", PageUp: "PgUp", Escape: "Esc" };
const SCROLLING = /^(Arrow|Page|Home|End)/;

/** Each binding is [keys, what they do, action]. */
export function bindKeys(bindings) {
  const help = $("help");
  const all = [...bindings, [["?"], "This help", () => help.showModal()]];
  fill($("help-keys"), all.map(([keys, words]) =>
    el("div", {}, el("dt", {}, keys.map((key) => el("kbd", {}, NAMES[key] ?? key))), el("dd", {}, words))));
  $("keys").addEventListener("click", () => help.showModal());
  $("help-close").addEventListener("click", () => help.close());
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    // AltGr, which many layouts need for brackets, can come as Ctrl and Alt together.
    const chord = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    if (help.open || chord || event.isComposing || (event.altKey && key.length > 1)) return;
    if (target.matches("input, select") && key !== "Escape") return;
    if ((SCROLLING.test(key) || key === "Enter") && !target.matches("body, #list")) return;
    const binding = all.find(([keys]) => keys.includes(key));
    if (!binding) return;
    event.preventDefault();
    binding[2]();
  });
}

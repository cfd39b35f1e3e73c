// Light, dark or the system's. The choice is remembered.

import { remembered } from "./api.js";
import { $, fill } from "./dom.js";

const THEMES = ["auto", "light", "dark"];

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  fill($("theme"), `Theme: ${theme}`);
}

export const nextTheme = () =>
  setTheme(remembered("theme", THEMES[(THEMES.indexOf(document.documentElement.dataset.theme) + 1) % THEMES.length]));

setTheme(THEMES.includes(remembered("theme")) ? remembered("theme") : "auto");

// Starts the page. Controls change the address; each change loads what it names, and draws the page again.

import { takeToken } from "./api.js";
import { bindControls } from "./controls.js";
import { $ } from "./dom.js";
import { draw } from "./draw.js";
import { listSessions, loadPlace, rest } from "./loading.js";
import { place } from "./place.js";

function moved() {
  loadPlace();
  if (document.activeElement !== $("search")) $("search").value = place().q;
  draw();
}

bindControls();
await takeToken();
addEventListener("moved", moved);
moved();
for (;;) {
  await listSessions();
  await rest();
  await rest();
}

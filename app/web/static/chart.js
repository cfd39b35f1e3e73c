// What the overview's lanes and plots are both made of.

import { el, svg } from "./dom.js";
import { classOf, MARKS } from "./marks.js";

export const LANE = 22;

/** One path for each kind, and the `points` at which they have a mark. Marks that would cover each other are drawn once. */
export function marksOf(rows, x, y) {
  const looks = Object.keys(MARKS).filter((kind) => kind !== "withheld")
    .flatMap((kind) => kind === "guard" ? ["guard asked", kind] : [kind]);
  const spots = new Map(looks.map((look) => [look, new Map()]));
  for (const row of rows) {
    for (const mark of row.marks) {
      const point = { x: x(row), y: y(row, mark), row, shape: MARKS[mark.kind].shape };
      spots.get(classOf(mark))?.set(`${Math.round(point.x / 10)} ${point.y}`, point);
    }
  }
  const drawn = [...spots].filter(([, points]) => points.size).map(([look, points]) => [look, [...points.values()]]);
  const path = ([look, points]) =>
    svg("path", { class: `marks ${look}`, d: points.map((point) => `M${point.x} ${point.y}${point.shape}`).join("") });
  return { shapes: drawn.map(path), points: drawn.flatMap(([, points]) => points) };
}

/** A line down the chart at each row that has this mark. */
export function cuts(rows, kind, x, height) {
  const at = new Set(rows.filter((row) => row.marks.some((mark) => mark.kind === kind)).map(x));
  const d = [...at].map((left) => `M${left} ${LANE / 2}V${height}`).join("");
  return at.size > 0 && at.size < 100 && svg("path", { class: `cut ${kind}`, d });
}

export const caption = (height, colour, ...text) =>
  el("div", { class: `caption ${colour}`, style: { height: `${height}px` } }, text);

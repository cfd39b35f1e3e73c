// A device's readings as plots, for the overview.

import { caption, cuts, LANE, marksOf } from "./chart.js";
import { el, figure, range, svg } from "./dom.js";

export const PLOT = 54;
const SERIES = 68; // The readings, and as many values as one event can name.
const READINGS = { score: "Deviation", rssi: "Signal, dBm", frames: "CSI frames", rejected: "Unreadable" };
const COUNTS = [READINGS.frames, READINGS.rejected]; // Drawn from zero, and only if they ever leave it.

/** By name, the least and greatest value in each column of pixels, so that no spike is lost. */
function seriesOf(trace, x) {
  const series = new Map(Object.values(READINGS).map((name) => [name, []]));
  let threshold = null, run = 0;
  const take = (name, [low, high], row) => {
    if (typeof low !== "number" || (!series.has(name) && series.size >= SERIES)) return;
    const columns = series.get(name) ?? series.set(name, []).get(name), last = columns.at(-1);
    if (last?.x === x(row) && last.threshold === threshold) {
      Object.assign(last, { low: Math.min(last.low, low), high: Math.max(last.high, high) });
    } else columns.push({ x: x(row), low, high, run, threshold });
  };
  for (const row of trace.rows) {
    if (row.type === "device.connected") run += 1;
    threshold = row.readings?.threshold ?? threshold;
    for (const [key, name] of Object.entries(READINGS)) take(name, [row.readings?.[key], row.readings?.[key]], row);
    for (const [name, ends] of Object.entries(row.ranges ?? {})) take(name, ends, row);
  }
  return [...series].filter(([name, columns]) => columns.some((column) => column.high || !COUNTS.includes(name)));
}

/** Each threshold, with the stretch of readings that were scored against it. */
function thresholdsOf(columns) {
  const stretches = [];
  for (const { x, threshold } of columns.filter((column) => column.threshold !== null)) {
    if (stretches.at(-1)?.value === threshold) stretches.at(-1).to = x;
    else stretches.push({ value: threshold, from: x, to: x });
  }
  return stretches;
}

function plot([name, columns], order, width) {
  const thresholds = name === READINGS.score ? thresholdsOf(columns) : [], limits = thresholds.map((one) => one.value);
  const least = Math.min(...columns.map((column) => column.low)), most = Math.max(...columns.map((column) => column.high));
  const low = Math.min(least, ...limits, COUNTS.includes(name) ? 0 : least), high = Math.max(most, ...limits);
  const top = LANE + order * PLOT, colour = `lane-${order % 5}`;
  const y = (value) => (top + 7 + (PLOT - 14) * (high > low ? (high - value) / (high - low) : 0.5)).toFixed(1);
  const d = columns.map((column, at) =>
    `${column.run === columns[at - 1]?.run ? "L" : "M"}${column.x} ${y(column.low)}V${y(column.high)}`).join("");
  const lines = [range(least, most), limits.length > 0 && `threshold ${limits.map(figure).join(", ")}`].filter(Boolean);
  return {
    caption: caption(PLOT, colour, el("b", { title: name }, name), ...lines.map((title) => el("span", { title }, title))),
    shapes: [
      svg("path", { class: "rule", d: `M0 ${top + 0.5}H${width}` }),
      ...thresholds.map(({ value, from, to }) =>
        svg("path", { class: "cut violation", d: `M${from - 3} ${y(value)}H${to + 3}` })),
      svg("path", { class: `plot ${colour}`, d }),
    ],
  };
}

export function drawPlots(trace, x, width) {
  const plots = seriesOf(trace, x).map((series, order) => plot(series, order, width));
  const height = LANE + plots.length * PLOT, marks = marksOf(trace.rows, x, () => LANE / 2);
  const lines = ["reset", "panic"].map((kind) => cuts(trace.rows, kind, x, height));
  const events = caption(LANE, "lane-main", el("b", {}, plots.length ? "Events" : "No readings"));
  return {
    height, captions: [events, ...plots.map((one) => one.caption)], points: marks.points,
    shapes: [plots.flatMap((one) => one.shapes), lines, marks.shapes],
  };
}

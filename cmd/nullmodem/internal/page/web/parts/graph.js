// The overlay that plots ping, delay and rollback depth.

import { h } from "../view.js";

/** @typedef {import("../store.js").Meter} Meter */

/** The node sends five a second. */
const samples = 100;
const height = 24;

/** @type {Meter[]} */
let history = [];

/** @param {Meter | null} meter null when the game is over */
export function plot(meter) {
  history = meter ? [...history.slice(1 - samples), meter] : [];
}

/**
 * @param {string} label
 * @param {keyof Meter} name
 * @param {number} least the smallest top of the scale
 * @param {string} unit
 * @param {number} colour
 */
function trace(label, name, least, unit, colour) {
  const values = history.map((meter) => Math.max(meter[name], 0));
  const top = Math.max(least, ...values);
  const points = values.map(
    (value, i) => `${samples - values.length + i + 1},${(1 + (height - 2) * (1 - value / top)).toFixed(1)}`,
  );
  return h(
    "div",
    { class: `seat${colour}` },
    h("span", {}, label),
    h("b", {}, `${Math.round(values.at(-1) ?? 0)} ${unit}`),
    h(
      "svg",
      { viewBox: `0 0 ${samples} ${height}`, preserveAspectRatio: "none", "aria-hidden": true },
      h("polyline", { points: points.join(" ") }),
    ),
  );
}

export function graph() {
  return h(
    "div.graph",
    {},
    trace("Ping", "ping", 50, "ms", 1),
    trace("Delay", "delay", 6, "fr", 3),
    trace("Rollback", "rollback", 8, "fr", 0),
  );
}

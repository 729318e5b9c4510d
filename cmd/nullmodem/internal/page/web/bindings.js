// Which key, or sensor of a gamepad, does what. The node stores the choices with its settings,
// since a browser would forget them whenever the page's port changed.
//
// A gamepad's sensor is "b3" for a button, "a1+" or "a1-" for half an axis, or "h9:2" for
// one of the eight directions of a hat, which browsers report as a single axis.

import { tell } from "./socket.js";
import { redraw, state } from "./store.js";

/**
 * @typedef {Record<string, string>} Layout a key's code or a gamepad's sensor for each action
 * @typedef {object} Controls
 * @property {number} [version]
 * @property {Record<number, Layout>} [keys] by local player
 * @property {Record<string, Layout>} [gamepads] by model
 * @property {Record<string, number>} [owners] the local player of each gamepad
 * @property {boolean} [stickOnly] the left stick does not also press the directions
 * @property {number} [volume] from 0 to 1
 * @property {boolean} [muted]
 * @property {boolean} [crt] the picture has scanlines
 * @property {boolean} [wholeScale] it is enlarged only by whole numbers
 * @property {boolean} [graph] the overlay is shown
 */

export const maxLocals = 4;

/** In the order of their bits in emu.Buttons. */
export const buttons = "b y select start up down left right a x l r l2 r2 l3 r3".split(" ");
/** For each axis of the two sticks, its negative and its positive half. */
export const axes = [
  ["leftLeft", "leftRight"],
  ["leftUp", "leftDown"],
  ["rightLeft", "rightRight"],
  ["rightUp", "rightDown"],
];

/** @type {Layout[]} */
const usualKeys = [
  { up: "ArrowUp", down: "ArrowDown", left: "ArrowLeft", right: "ArrowRight", a: "KeyX", b: "KeyZ",
    x: "KeyS", y: "KeyA", l: "KeyQ", r: "KeyW", start: "Enter", select: "ShiftRight" },
  { up: "KeyI", down: "KeyK", left: "KeyJ", right: "KeyL", a: "KeyO", b: "KeyU",
    x: "Digit9", y: "Digit8", start: "Digit0", select: "Digit7" },
];

/** @type {Layout} */
const plainGamepad = { b: "b0", a: "b1", y: "b2", x: "b3", l: "b4", r: "b5", l2: "b6", r2: "b7",
  select: "b8", start: "b9", leftLeft: "a0-", leftRight: "a0+", leftUp: "a1-", leftDown: "a1+" };
/** @type {Layout} */
const standardGamepad = { ...plainGamepad, l3: "b10", r3: "b11", up: "b12", down: "b13", left: "b14", right: "b15",
  rightLeft: "a2-", rightRight: "a2+", rightUp: "a3-", rightDown: "a3+" };

const deadZone = 0.15;
/** A hat at rest reads as more than this. */
const hatRest = 1.1;

/**
 * @param {number} player
 * @returns {Layout}
 */
export function keysOf(player) {
  return state.controls?.keys?.[player] ?? usualKeys[player] ?? {};
}

/**
 * @param {Gamepad} gamepad
 * @returns {Layout}
 */
export function layoutOf(gamepad) {
  const usual = gamepad.mapping === "standard" ? standardGamepad : plainGamepad;
  return state.controls?.gamepads?.[gamepad.id] ?? { ...usual, ...hatOf(gamepad) };
}

/** @type {Map<string, Layout>} */
const hats = new Map();

/** @param {Gamepad} gamepad */
function hatOf(gamepad) {
  const axis = gamepad.axes.findIndex((value) => value > hatRest);
  if (axis >= 0) hats.set(gamepad.id, { up: `h${axis}:0`, right: `h${axis}:2`, down: `h${axis}:4`, left: `h${axis}:6` });
  return hats.get(gamepad.id);
}

/** Lists the gamepads that are plugged in, each with a name that tells twins apart and its player. */
export function gamepads() {
  const plugged = (navigator.getGamepads?.() ?? []).filter((gamepad) => gamepad !== null);
  return plugged.map((gamepad, index) => {
    const twins = plugged.slice(0, index).filter((other) => other.id === gamepad.id).length;
    const name = `${gamepad.id} #${twins + 1}`;
    return { gamepad, name, player: state.controls?.owners?.[name] ?? index % maxLocals };
  });
}

/** @param {number} value */
const hatDirection = (value) => Math.round((value + 1) * 3.5);

/**
 * Says how far a sensor is pressed, from 0 to 1.
 * @param {Gamepad} gamepad
 * @param {string | undefined} sensor
 */
export function pressure(gamepad, sensor) {
  if (!sensor) return 0;
  const index = parseInt(sensor.slice(1));
  if (sensor[0] === "b") return gamepad.buttons[index]?.pressed ? 1 : 0;
  const value = gamepad.axes[index] ?? 0;
  if (sensor[0] === "a") return Math.min(Math.max(((sensor.endsWith("-") ? -value : value) - deadZone) / (1 - deadZone), 0), 1);
  // No direction reads as 0, which is what a hat gives before its first report.
  if (value > hatRest || value === 0) return 0;
  return [0, 1, 7].includes((hatDirection(value) - Number(sensor.at(-1)) + 8) % 8) ? 1 : 0;
}

/**
 * Names the sensor that has moved from where it rests, if any.
 * @param {Gamepad} gamepad
 * @param {{pressed: boolean[], axes: readonly number[]}} rest
 */
export function movedSensor(gamepad, rest) {
  const button = gamepad.buttons.findIndex(({ pressed }, i) => pressed && !rest.pressed[i]);
  if (button >= 0) return `b${button}`;
  for (const [i, value] of gamepad.axes.entries()) {
    if (Math.abs(value) > hatRest) continue;
    if (rest.axes[i] > hatRest) return `h${i}:${hatDirection(value)}`;
    if (Math.abs(value) > 0.6 && Math.abs(value - rest.axes[i]) > 0.5) return `a${i}${value < 0 ? "-" : "+"}`;
  }
  return undefined;
}

/**
 * Returns a layout in which input does action, and nothing else.
 * @param {Layout} layout
 * @param {string} action
 * @param {string} input empty to leave the action without one
 * @returns {Layout}
 */
export function rebound(layout, action, input) {
  const others = Object.entries(layout).filter(([name, used]) => name !== action && used !== input);
  return Object.fromEntries(input ? [...others, [action, input]] : others);
}

/** @param {Controls} change */
export function saveControls(change) {
  const controls = { ...change, version: 1 };
  state.controls = { ...state.controls, ...controls };
  tell("controls", { controls });
  redraw();
}

/** @param {string} code */
export function keyName(code) {
  const arrow = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→" }[code];
  return arrow ?? code.replace(/^(Key|Digit)/, "").replace(/^(Shift|Control|Alt|Meta)(Left|Right)$/, "$2 $1");
}

/** @param {string} sensor */
export function sensorName(sensor) {
  const index = parseInt(sensor.slice(1));
  if (sensor[0] === "b") return `Button ${index}`;
  if (sensor[0] === "a") return `Axis ${index} ${sensor.endsWith("-") ? "−" : "+"}`;
  return `Hat ${"↑↗→↘↓↙←↖"[Number(sensor.at(-1))]}`;
}

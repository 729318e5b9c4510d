// Reads one player's pad from the keys that are held and the player's gamepads.

import { axes, buttons, keysOf, layoutOf, pressure } from "./bindings.js";
import { state } from "./store.js";

/** Buttons, then four axes. */
export const padWords = 5;
export const fullTilt = 32767;
/** Gamepads have no events. Browsers read them about this often. */
export const pollMillis = 4;
/** @type {Record<string, string>} */
const stickDirections = { up: "leftUp", down: "leftDown", left: "leftLeft", right: "leftRight" };

/**
 * @param {number} player
 * @param {Set<string>} held the codes of keys
 * @param {Gamepad[]} own
 */
export function readPad(player, held, own) {
  const keys = keysOf(player);
  const layouts = own.map(layoutOf);
  const read = (/** @type {string} */ action) =>
    Math.max(held.has(keys[action]) ? 1 : 0, ...own.map((gamepad, i) => pressure(gamepad, layouts[i][action])));
  const words = new Int16Array(padWords);
  buttons.forEach((action, bit) => {
    const stick = state.controls?.stickOnly ? undefined : stickDirections[action];
    if (read(action) > 0.4 || (stick && read(stick) > 0.4)) words[0] |= 1 << bit;
  });
  axes.forEach(([less, more], axis) => (words[1 + axis] = Math.round((read(more) - read(less)) * fullTilt)));
  return words;
}

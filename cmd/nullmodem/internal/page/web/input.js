// Reads the keyboard and the gamepads, and sends every change of the pads at once. The
// node keeps short taps and cancels opposite directions.

import { axes, buttons, gamepads, keysOf, layoutOf, maxLocals, pressure } from "./bindings.js";
import { send } from "./socket.js";
import { page, state } from "./store.js";

const padsKind = 2;
/** Buttons, then four axes. */
const padWords = 5;
/** Gamepads have no events. Browsers read them about this often. */
const pollMillis = 4;
/** @type {Record<string, string>} */
const stickDirections = { up: "leftUp", down: "leftDown", left: "leftLeft", right: "leftRight" };

/** @type {Set<string>} */
const held = new Set();
let sent = "";
/** @type {number | undefined} */
let poller;

function playing() {
  return page.screen === "game" && !page.dialog && document.hasFocus();
}

/** @param {KeyboardEvent} event */
export function isTyping(event) {
  return event.target instanceof Element && event.target.matches("input, select, textarea");
}

/**
 * Says whether one of this machine's players uses a key.
 * @param {string} code
 */
export function isBound(code) {
  const players = Array.from({ length: state.game?.locals ?? 0 }, (_, player) => keysOf(player));
  return players.some((keys) => Object.values(keys).includes(code));
}

/**
 * Returns how far a player presses each action, from 0 to 1.
 * @param {number} player
 * @param {Gamepad[]} own the player's gamepads
 */
function reader(player, own) {
  const keys = keysOf(player);
  const layouts = own.map(layoutOf);
  return (/** @type {string} */ action) =>
    Math.max(held.has(keys[action]) ? 1 : 0, ...own.map((gamepad, i) => pressure(gamepad, layouts[i][action])));
}

export function sendPads() {
  const words = new Int16Array(1 + maxLocals * padWords);
  words[0] = padsKind;
  const locals = playing() ? Math.min(state.game?.locals ?? 0, maxLocals) : 0;
  const plugged = locals ? gamepads() : [];
  for (let player = 0; player < locals; player++) {
    // A lone player may pick up any gamepad.
    const own = plugged.filter((owned) => locals === 1 || owned.player === player).map((owned) => owned.gamepad);
    const read = reader(player, own);
    const at = 1 + player * padWords;
    buttons.forEach((action, bit) => {
      const stick = state.controls?.stickOnly ? undefined : stickDirections[action];
      if (read(action) > 0.4 || (stick && read(stick) > 0.4)) words[at] |= 1 << bit;
    });
    axes.forEach(([less, more], axis) => (words[at + 1 + axis] = Math.round((read(more) - read(less)) * 32767)));
  }
  if (words.join() !== sent) send(words.buffer);
  sent = words.join();

  if (plugged.length) poller ??= setInterval(sendPads, pollMillis);
  else poller = void clearInterval(poller);
}

export function releaseAll() {
  held.clear();
  sent = "";
  sendPads();
}

addEventListener("keydown", (event) => {
  if (!playing() || isTyping(event) || !isBound(event.code)) return;
  // These two keys still work the button that Tab has reached.
  if (event.target instanceof HTMLButtonElement && ["Enter", "Space"].includes(event.code)) return;
  const browsers = (event.ctrlKey && !held.has("ControlLeft") && !held.has("ControlRight")) || event.metaKey;
  if (browsers && !event.code.startsWith("Control")) return;
  event.preventDefault();
  held.add(event.code);
  sendPads();
});

addEventListener("keyup", (event) => {
  // macOS reports no release of keys while Command is down.
  if (event.key === "Meta") held.clear();
  held.delete(event.code);
  sendPads();
});

addEventListener("blur", releaseAll);
for (const name of ["focus", "gamepadconnected", "gamepaddisconnected"]) addEventListener(name, sendPads);

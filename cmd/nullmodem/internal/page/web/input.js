// Reads the keyboard and the gamepads, and sends every change of the pads at once. The
// node keeps short taps and cancels opposite directions.

import { gamepads, keysOf, maxLocals } from "./bindings.js";
import { padWords, pollMillis, readPad } from "./pad.js";
import { send } from "./socket.js";
import { page, state } from "./store.js";

const padsKind = 2;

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

export function sendPads() {
  const words = new Int16Array(1 + maxLocals * padWords);
  words[0] = padsKind;
  const locals = playing() ? Math.min(state.game?.locals ?? 0, maxLocals) : 0;
  const plugged = locals ? gamepads() : [];
  for (let player = 0; player < locals; player++) {
    // A lone player may pick up any gamepad.
    const own = plugged.filter((owned) => locals === 1 || owned.player === player).map((owned) => owned.gamepad);
    words.set(readPad(player, held, own), 1 + player * padWords);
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

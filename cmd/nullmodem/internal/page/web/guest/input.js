// Makes one pad of fingers, keys and gamepads, and sends it at every change. It is repeated
// too, since the node lets go of the buttons of a page that falls silent.

import { buttons, gamepads, keysOf } from "../bindings.js";
import { fullTilt, pollMillis, readPad } from "../pad.js";
import { send } from "../socket.js";
import { page, redraw } from "../store.js";
import { layoutFor } from "./layouts.js";
import { room, session } from "./session.js";
import { liftFingers, touched, touches } from "./touch.js";

const padKind = 0x11;
const repeatMillis = 100;

/** @type {Set<string>} */
const held = new Set();
let sent = new Int16Array(5);
/** @type {number | undefined} */
let poller;

/** @param {string} action */
export const isDown = (action) => (sent[0] & (1 << buttons.indexOf(action))) !== 0;

const playing = () => session.status === "open" && !page.dialog && !document.hidden;

/** @param {boolean} [repeat] sends the pad even if it has not changed */
function sendPad(repeat) {
  if (session.status !== "open") return;
  const plugged = playing() ? gamepads().map(({ gamepad }) => gamepad) : [];
  const pad = playing() ? readPad(0, held, plugged) : new Int16Array(5);
  if (playing()) {
    for (const action of touched.actions) pad[0] |= 1 << buttons.indexOf(action);
    if (layoutFor(room.party.console).analog && (touched.x || touched.y)) pad.set([touched.x * fullTilt, touched.y * fullTilt], 1);
  }
  if (repeat || pad.join() !== sent.join()) send(Uint8Array.of(padKind, ...new Uint8Array(pad.buffer)).buffer);
  if (pad[0] !== sent[0]) redraw();
  sent = pad;

  if (plugged.length) poller ??= setInterval(sendPad, pollMillis);
  else poller = void clearInterval(poller);
}

function releaseAll() {
  held.clear();
  liftFingers();
}

addEventListener("keydown", (event) => {
  if (!playing() || event.ctrlKey || event.metaKey || !Object.values(keysOf(0)).includes(event.code)) return;
  // Enter still works the button that Tab has reached.
  if (event.code === "Enter" && event.target instanceof Element && event.target.matches("button")) return;
  event.preventDefault();
  held.add(event.code);
  sendPad();
});

addEventListener("keyup", (event) => {
  // macOS reports no release of keys while Command is down.
  if (event.key === "Meta") held.clear();
  held.delete(event.code);
  sendPad();
});

touches.addEventListener("change", () => sendPad());
// A dialog hands the focus back to its button, where Enter would open it again.
addEventListener("close", () => /** @type {HTMLElement} */ (document.activeElement).blur(), { capture: true });
addEventListener("blur", releaseAll);
document.addEventListener("visibilitychange", releaseAll);
setInterval(sendPad, repeatMillis, true);

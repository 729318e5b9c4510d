// The guests' page: a phone or laptop that plays through a member's node.

import { notices } from "../parts/notices.js";
import { blank } from "../picture.js";
import { send } from "../socket.js";
import { changes, page, redraw } from "../store.js";
import { patch } from "../view.js";
import { stayAwake } from "./awake.js";
import { canPlay, startSound } from "./buffers.js";
import { consoleScreen } from "./console.js";
import { absence, entrance } from "./entrance.js";
import { restartFrames, takeFrame } from "./frames.js";
import { begin, kept, room, session } from "./session.js";

const inRoom = () => session.status === "open" || (session.status === "lost" && !!room.self);

let received = "";
let phase = "";

/** Tells the node what this page wants to be sent. */
function receive() {
  const picture = kept.picture && !document.hidden;
  const message = JSON.stringify({ do: "receive", picture, sound: picture && !kept.muted && canPlay() });
  if (session.status !== "open" || message === received) return;
  send(message);
  received = message;
}

function screen() {
  if (inRoom()) return [consoleScreen(), notices(), page.dialog?.()];
  return [session.status === "nameNeeded" ? entrance() : absence(session.status)];
}

changes.addEventListener("redraw", () => {
  document.documentElement.classList.toggle("in-room", inRoom());
  if (room.party?.phase === "lobby" && phase !== "lobby") blank();
  phase = room.party?.phase;
  patch(/** @type {Element} */ (document.getElementById("app")), screen());
  stayAwake(inRoom());
  receive();
});

for (const name of ["pointerup", "touchend", "keydown"]) addEventListener(name, () => inRoom() && kept.picture && startSound());
for (const name of ["gamepadconnected", "gamepaddisconnected"]) addEventListener(name, redraw);
document.addEventListener("visibilitychange", redraw);

begin({
  frame: takeFrame,
  connecting() {
    received = "";
    restartFrames();
  },
});

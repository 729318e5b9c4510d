// What a guest sees in the room: the picture, the touch pad around it, and who else is there.

import { gamepads, keyName, keysOf } from "../bindings.js";
import { chat, chatLine } from "../parts/chat.js";
import { closeDialog, confirmFirst, dialog } from "../parts/dialogs.js";
import { connector, icon, iconButton, isolated, seatColour } from "../parts/widgets.js";
import { showOn } from "../picture.js";
import { tell } from "../socket.js";
import { openDialog, page, state } from "../store.js";
import { h } from "../view.js";
import { canPlay } from "./buffers.js";
import { isDown } from "./input.js";
import { layoutFor } from "./layouts.js";
import { keep, kept, room, session } from "./session.js";

/** @typedef {import("./layouts.js").Key} Key */

const directions = ["up", "down", "left", "right"];
const phases = { lobby: "Waiting for the game to start", waiting: "Waiting for the others", paused: "Paused", playing: "" };

/** The last line of chat that was on show, so that only later ones float over the game. */
let lastRead = 0;

export function consoleScreen() {
  const { self, party } = room;
  const layout = layoutFor(party.console);
  const touchable = matchMedia("(any-pointer: coarse)").matches && !gamepads().length;
  const showsPad = self.plays && (touchable || !kept.picture);
  if (page.dialog) lastRead = state.chat.at(-1)?.id ?? 0;
  const unread = state.chat.filter((line) => line.id > lastRead);
  return h(
    "main.console",
    { key: "console", class: [seatColour(self.seat), showsPad && "with-pad", !kept.picture && "pad-only"].filter(Boolean).join(" ") },
    h("div.who", {}, h("b", {}, seatName(self.seat)), isolated(self.name)),
    tools(unread.length > 0),
    h("div.screen", {}, kept.picture && party.phase !== "lobby" && picture(), status(), h("div.heard", {}, unread.slice(-3).map(chatLine))),
    showsPad && pad(layout),
    self.plays && !showsPad && !gamepads().length && legend(layout),
  );
}

/** @param {number} seat */
const seatName = (seat) => (seat < 0 ? icon("people") : `P${seat + 1}`);

function picture() {
  return h("canvas", { key: "picture", drawn: (/** @type {HTMLCanvasElement} */ canvas, /** @type {boolean} */ first) => first && showOn(canvas) });
}

function status() {
  const { self, party } = room;
  const hold = session.status === "open" ? phases[party.phase] : "Reconnecting…";
  const seatButton = !self.plays && party.freeSeat && h("button.primary", { onclick: () => tell("seat", { plays: true }) }, "Take a seat");
  if (kept.picture && !hold) return h("div.corner", {}, seatButton, !kept.muted && !canPlay() && h("span", {}, "Touch or press a key for sound"));
  const role = self.plays ? "Your seat is on its way" : party.freeSeat ? "You are watching" : "You are watching: every seat is taken";
  return h(
    "div.status",
    { key: "status", role: "status" },
    connector(seatColour(self.seat) || "vacant"),
    h("h1", {}, isolated(party.game)),
    h("p", {}, self.seat < 0 ? role : `You are player ${self.seat + 1}`),
    hold && h("p.faint", {}, hold),
    seatButton,
  );
}

/** @param {boolean} unread */
function tools(unread) {
  const fullScreen = () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen());
  // After a click, Enter belongs to the game again.
  const onclick = (/** @type {MouseEvent} */ event) => event.detail > 0 && !page.dialog && /** @type {HTMLElement} */ (document.activeElement).blur();
  return h(
    "div.switches",
    { role: "toolbar", onclick },
    iconButton("screen", "Picture", { "aria-pressed": kept.picture, onclick: () => keep({ picture: !kept.picture }) }),
    kept.picture && iconButton(kept.muted ? "mute" : "sound", "Sound", { "aria-pressed": !kept.muted, onclick: () => keep({ muted: !kept.muted }) }),
    iconButton("chat", "Players and chat", { class: unread && "unread", onclick: () => openDialog(roomDialog) }),
    document.fullscreenEnabled && iconButton("full", "Full screen", { onclick: fullScreen }),
  );
}

/** @param {import("./layouts.js").Layout} layout */
function pad({ face, left = [], right = [], menu }) {
  const keys = (/** @type {string} */ place, /** @type {Key[]} */ some) =>
    h(
      "div",
      { key: place, class: place, "data-count": some.length },
      some.map(([action, label]) => h("span.key", { key: action, "data-action": action, class: [isDown(action) && "down", label.length > 2 && "word"].filter(Boolean).join(" ") }, label)),
    );
  const arms = directions.map((direction) => h("i", { class: `to-${direction}${isDown(direction) ? " down" : ""}` }));
  return [
    keys("shoulders left", left),
    keys("shoulders right", right),
    h("div.cross", { key: "cross" }, arms),
    keys("face", face),
    keys("menu left", menu.slice(0, -1)),
    keys("menu right", menu.slice(-1)),
  ];
}

/** @param {import("./layouts.js").Layout} layout */
function legend({ face, left = [], right = [], menu }) {
  const codes = keysOf(0);
  const entry = (/** @type {string[]} */ actions, /** @type {string} */ label) =>
    h("span", {}, actions.map((action) => h("kbd", { class: isDown(action) && "down" }, keyName(codes[action]))), label);
  const bound = [...face, ...left, ...right, ...menu].filter(([action]) => codes[action]);
  return h("div.keys", { key: "keys" }, entry(directions, "Move"), bound.map(([action, label]) => entry([action], label)));
}

function roomDialog() {
  const { self, party } = room;
  const seat = () => {
    closeDialog();
    tell("seat", { plays: !self.plays });
  };
  const leave = () => confirmFirst("Leave the room?", self.plays ? "Somebody else can have your seat." : "You stop watching.", "Leave", () => tell("goodbye"));
  return dialog(
    party.name,
    h("ul.people", {}, party.people.map(({ name, seat }) => h("li.who", { class: seatColour(seat) }, h("b", {}, seatName(seat)), isolated(name)))),
    chat(undefined, "chat"),
    h(
      "footer",
      {},
      h("button", { disabled: !self.plays && !party.freeSeat, onclick: seat }, self.plays ? "Only watch" : "Take a seat"),
      h("button.danger", { onclick: leave }, "Leave"),
    ),
  );
}

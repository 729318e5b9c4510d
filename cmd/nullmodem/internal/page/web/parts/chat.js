// A room's chat, on the room's screen and beside the game.

import { tell } from "../socket.js";
import { state } from "../store.js";
import { h, submitted } from "../view.js";
import { isolated, seatColour } from "./widgets.js";

/** @type {WeakMap<Element, number | undefined>} */
const lastSeen = new WeakMap();

/** @param {HTMLElement} log */
function follow(log) {
  const last = state.chat.at(-1)?.id;
  if (lastSeen.get(log) !== last) log.scrollTop = log.scrollHeight;
  lastSeen.set(log, last);
}

/** @param {import("../store.js").Line} line */
export function chatLine(line) {
  return h("p.line", { key: line.id }, h("b", { class: seatColour(line.seat) }, isolated(line.name)), " ", isolated(line.text));
}

/**
 * @param {() => void} [after] is called once Enter has been pressed
 * @param {string} command
 */
export function chat(after, command = "say") {
  const onsubmit = submitted(async ({ text }, form) => {
    form.reset();
    after?.();
    const box = /** @type {HTMLInputElement} */ (form.elements[0]);
    const refused = text.trim() && !(await tell(command, { text }));
    if (refused) box.value ||= text;
  });
  return h(
    "div.chat",
    {},
    h(
      "div.log",
      { role: "log", tabindex: 0, "aria-label": "Chat so far", drawn: follow },
      state.chat.length ? state.chat.map(chatLine) : h("p.faint", {}, "Nothing has been said since you came."),
    ),
    h(
      "form.joined",
      { onsubmit },
      h("input", { name: "text", "aria-label": "Say something", placeholder: "Say something", autocomplete: "off" }),
      h("button", {}, "Send"),
    ),
  );
}
